/* Scatters. A CPU goes through the values in order. A GPU may add integers atomically, since their order does
 * not show; for anything else that can collide it sorts the positions, combines each run of equal ones with a
 * scan, and puts the ends of the runs. */
#include "barrier/device.h"

#include "base/error.h"

enum {
    THREADS = 256,
    /* Targets of up to this many elements are counted in local memory first, by groups that each take at
     * least FEW_BINS_REUSE values for each element. */
    FEW_BINS = 2048,
    FEW_BINS_REUSE = 8,
    /* A CPU's threads each read every position, so they pay only if a row is at least this many elements. */
    CPU_SHARED_ROW = 16
};

typedef struct scatter {
    kiln_node *target, *values, *index; /* the last two are owned */
    int64_t inner;                      /* elements of the target's type in a row */
    kiln_op op;
    bool replace, distinct;
} scatter;

static bool is_counting(const scatter *work)
{
    return !work->replace && work->op == KILN_OP_ADD &&
           kiln_dtype_is(work->target->dtype, KILN_CLASS_INTEGER);
}

/* What the elements are handled as: parts of complex numbers, and plain bits if they are only copied. */
static kiln_dtype unit_type(const scatter *work)
{
    kiln_dtype lane = kiln_dtypes[work->target->dtype].lane;
    if (!work->replace)
        return lane;
    size_t size = kiln_dtypes[lane].size;
    return size == 1 ? KILN_U8 : size == 2 ? KILN_U16 : size == 4 ? KILN_U32 : KILN_U64;
}

static kiln_status launch(const scatter *work, const kiln_scatter_job *job, bool gpu, int64_t parts)
{
    kiln_device *device = work->target->device;
    int64_t size = job->rows * job->inner, count = job->count * job->inner, threads = gpu ? THREADS : 1;
    int64_t groups = gpu                            ? kiln_divide_up(count, THREADS)
                     : job->inner >= CPU_SHARED_ROW ? device->info.units
                                                    : 1;
    const char *kernel = !gpu                ? "scatter_in_order"
                         : is_counting(work) ? "scatter_counts"
                                             : "scatter_run_ends";
    if (gpu && is_counting(work) && size <= FEW_BINS) {
        kernel = "scatter_few_counts";
        groups = kiln_divide_up(count, FEW_BINS * FEW_BINS_REUSE);
    }
    kiln_builtin program = {{kiln_source_scatter},
                            job->dtype,
                            !job->replace,
                            job->op,
                            {{"REPLACE", job->replace},
                             {"WIDE_INDEX", job->index_dtype == KILN_I64},
                             {"COUNTING", is_counting(work)},
                             {"THREADS", threads},
                             {"FEW_BINS", FEW_BINS}}};
    const kiln_storage *target = &work->target->storage, *values = &work->values->storage;
    return KILN_BUILTIN_LAUNCH(device, &program, kernel, groups, threads, KILN_MEMORY(target->buffer),
                               KILN_WORD(target->offset * parts), KILN_MEMORY(values->buffer),
                               KILN_WORD(values->offset * parts), KILN_SPAN(kiln_span_of(work->index)),
                               KILN_WORD(job->rows), KILN_WORD(job->inner), KILN_WORD(job->count),
                               KILN_WORD(job->repeated));
}

/* Stores the values and the positions, and puts them. */
static kiln_status put(scatter *work, bool gpu)
{
    kiln_node *both[] = {work->values, work->index};
    if (!work->values || !work->index || kiln_eval_in_rows(2, both) != KILN_OK ||
        !(work->values = kiln_eval_contiguous(work->values)) ||
        !(work->index = kiln_eval_contiguous(work->index)))
        return kiln_failure_code();
    int64_t parts = kiln_dtype_is(work->target->dtype, KILN_CLASS_COMPLEX) ? 2 : 1;
    kiln_scatter_job job = {.rows = work->target->count / work->inner,
                            .inner = work->inner * parts,
                            .count = work->index->count,
                            .index_dtype = kiln_dtypes[work->index->dtype].size == 4 ? KILN_I32 : KILN_I64,
                            .dtype = unit_type(work),
                            .op = work->op,
                            .replace = work->replace,
                            .repeated = work->values->shape.rank == 0};
    kiln_device *device = work->target->device;
    if (!device->info.host_memory || !device->plugin->scatter)
        return launch(work, &job, gpu, parts);
    job.target = kiln_host_address(work->target);
    job.values = kiln_host_address(work->values);
    job.index = kiln_host_address(work->index);
    return device->plugin->scatter(device->state, &job);
}

/* Which rows of the values start a run of equal positions, spread over the values' shape. */
static kiln_node *run_heads(kiln_node *sorted, const kiln_shape *shape)
{
    kiln_view own = {.step = {1}}, before = {.step = {1}, .start = {-1}, .edge = {KILN_EDGE_CLAMP}};
    return kiln_node_apply("scatter", KILN_OP_NOT_EQUAL,
                           kiln_node_view(kiln_node_retain(sorted), shape, &own),
                           kiln_node_view(kiln_node_retain(sorted), shape, &before), NULL);
}

/* Combines the values along each run. Consumes them. */
static kiln_node *scan_runs(kiln_node *values, kiln_node *heads, kiln_op op)
{
    if (!values || !kiln_dtype_is(values->dtype, KILN_CLASS_COMPLEX))
        return kiln_barrier_scan(values, heads, 0, op, false);
    kiln_node *real = kiln_barrier_scan(kiln_node_part(kiln_node_retain(values), 0), heads, 0, op, false);
    return kiln_node_complex("scatter", real,
                             kiln_barrier_scan(kiln_node_part(values, 1), heads, 0, op, false));
}

/* Rewrites the work so that equal positions are neighbours, and the last of each run has the value to put. */
static kiln_status group_positions(scatter *work, const kiln_shape *shape)
{
    kiln_device *device = work->target->device;
    int64_t rows = work->target->count / work->inner;
    kiln_dtype dtype = rows <= INT32_MAX / 2 ? KILN_I32 : KILN_I64;
    kiln_node *length = kiln_node_scalar(device, dtype, &(kiln_shape){0}, (uint64_t)rows), *order = NULL;
    kiln_sort_request request = {.ordered = true, .bits = 64 - __builtin_clzll((uint64_t)(rows - 1) | 1)};
    work->index = kiln_node_apply("scatter", KILN_OP_WRAP, kiln_node_cast(work->index, dtype), length, NULL);
    work->index = kiln_barrier_sort(kiln_node_bitcast(work->index, dtype == KILN_I32 ? KILN_U32 : KILN_U64),
                                    &request, &order);
    order = kiln_node_reshape(order, &(kiln_shape){2, {shape->size[0], 1}});
    work->values = kiln_node_gather("scatter", kiln_node_broadcast(work->values, shape), order, 0, false);
    if (!work->values)
        return kiln_failure_code();
    if (work->replace)
        return KILN_OK;
    kiln_node *heads = run_heads(work->index, shape);
    if (!heads)
        return kiln_failure_code();
    work->values = scan_runs(work->values, heads, work->op);
    kiln_node_release(heads);
    return KILN_OK;
}

static kiln_status run(scatter work, kiln_node *value, kiln_node *index)
{
    if (index->count == 0 || work.target->count == 0)
        return KILN_OK;
    kiln_shape shape = {2, {index->count, work.inner}};
    work.index = kiln_node_retain(index);
    work.values = kiln_node_retain(value);
    if (kiln_dtype_is(value->dtype, KILN_CLASS_COMPLEX))
        work.values = kiln_node_broadcast(work.values, &shape);
    bool gpu = kiln_device_suits_groups(work.target->device, THREADS, FEW_BINS * sizeof(uint64_t));
    bool collides = !work.distinct && !is_counting(&work) && !(work.replace && value->shape.rank == 0);
    kiln_status status = gpu && collides ? group_positions(&work, &shape) : KILN_OK;
    if (status == KILN_OK)
        status = put(&work, gpu);
    kiln_node_release(work.values);
    kiln_node_release(work.index);
    return status;
}

#define WRITER(name, ...)                                                                                    \
    kiln_status name(kiln_node *target, kiln_node *value, kiln_node *index, const kiln_view *region)         \
    {                                                                                                        \
        return run((scatter){.target = target, .inner = region->step[0], __VA_ARGS__}, value, index);        \
    }

WRITER(kiln_write_rows, .replace = true)
WRITER(kiln_write_distinct_rows, .replace = true, .distinct = true)
WRITER(kiln_add_rows, .op = KILN_OP_ADD)
WRITER(kiln_multiply_rows, .op = KILN_OP_MULTIPLY)
WRITER(kiln_minimize_rows, .op = KILN_OP_MINIMUM)
WRITER(kiln_maximize_rows, .op = KILN_OP_MAXIMUM)
