/* Scans: chooses the kernels' shape, and runs them or the plugin's slot. */
#include "barrier/device.h"

#include "base/error.h"

enum {
    TILE_THREADS = 256,
    /* Groups that share one of NVIDIA's multiprocessors, so that some load while others wait to look back. */
    TILE_RESIDENT = 5,
    /* The least local memory that OpenCL promises, in which a tile must fit. */
    TILE_LOCAL_BYTES = 32768,

    WALK_THREADS = 128,
    GPU_BATCH = 8,     /* loads in flight from each work-item */
    CPU_COLUMNS = 128, /* several cache lines of each row, with the totals still in the first-level cache */
    /* With fewer walkers than this, the axis is cut into chunks, at the price of reading it twice. The
     * numbers are fixed, not the device's, because they decide the order of a sum. */
    GPU_WALKERS = 32768,
    CPU_WALKERS = 16,
    /* The shortest chunks that are worth it. */
    GPU_CHUNK = 64,
    CPU_CHUNK = 32768,
    /* Steps that a CPU's group takes at the least, to make up for starting it. */
    CPU_GROUP_STEPS = 1024
};

/* One scan cut into parts, whose totals a first launch collects. */
typedef struct plan {
    const kiln_device_scan *scan;
    kiln_builtin program;
    kiln_extents parts;
    bool segmented; /* the totals come with heads */
    int64_t groups, threads, chunk_length;
    kiln_buffer *totals, *total_heads;
    kiln_status (*launch)(kiln_device *device, const struct plan *plan, bool only_totals);
} plan;

static bool is_float(const kiln_device_scan *scan, kiln_op op)
{
    return scan->op == op && kiln_dtype_is(scan->dtype, KILN_CLASS_FLOAT);
}

/* A kernel gets some buffer for each parameter, even one that it does not use. */
static kiln_buffer *or_output(const plan *plan, kiln_buffer *buffer)
{
    return buffer ? buffer : plan->scan->output;
}

#define SCAN_BUFFERS(plan)                                                                                   \
    KILN_SPAN((plan)->scan->input), KILN_MEMORY((plan)->scan->output),                                       \
        KILN_MEMORY(or_output(plan, (plan)->scan->heads.buffer)), KILN_WORD((plan)->scan->heads.offset),     \
        KILN_MEMORY(or_output(plan, (plan)->totals)), KILN_MEMORY(or_output(plan, (plan)->total_heads))

static kiln_status launch_tiles(kiln_device *device, const plan *plan, bool only_totals)
{
    const kiln_device_scan *scan = plan->scan;
    return KILN_BUILTIN_LAUNCH(device, &plan->program, "scan_tiles", plan->groups, plan->threads,
                               SCAN_BUFFERS(plan), KILN_WORD(scan->extents.outer * scan->extents.length),
                               KILN_WORD(scan->extents.length), KILN_WORD(scan->heads.buffer != NULL),
                               KILN_WORD(scan->exclusive), KILN_WORD(only_totals));
}

static kiln_status launch_walk(kiln_device *device, const plan *plan, bool only_totals)
{
    const kiln_extents *extents = &plan->scan->extents;
    return KILN_BUILTIN_LAUNCH(device, &plan->program, "scan_walk", plan->groups, plan->threads,
                               SCAN_BUFFERS(plan), KILN_WORD(extents->outer), KILN_WORD(extents->length),
                               KILN_WORD(extents->inner), KILN_WORD(plan->chunk_length),
                               KILN_WORD(plan->scan->exclusive), KILN_WORD(only_totals));
}

static plan plan_tiles(const kiln_device *device, const kiln_device_scan *scan)
{
    /* The largest odd number that keeps a group within TILE_LOCAL_BYTES. */
    int64_t items = (kiln_dtypes[scan->dtype].size == 8 ? 15 : kiln_device_is_nvidia(device) ? 31 : 29);
    int64_t tiles = kiln_divide_up(scan->extents.outer * scan->extents.length, items * TILE_THREADS);
    bool segmented = scan->extents.outer > 1 || scan->heads.buffer;
    kiln_builtin program = {{kiln_source_scan_tiles},
                            scan->dtype,
                            true,
                            scan->op,
                            {{"THREADS", TILE_THREADS},
                             {"ITEMS", items},
                             {"RESIDENT", TILE_RESIDENT - segmented},
                             {"SEGMENTED", segmented},
                             {"NEUTRAL", (int64_t)kiln_op_neutral(scan->op, scan->dtype)},
                             {"BOARD_HEADER", KILN_BOARD_HEADER_BYTES / 8}}};
    return (plan){.scan = scan,
                  .program = program,
                  .parts = {1, tiles, 1},
                  .segmented = segmented,
                  .groups = tiles,
                  .threads = TILE_THREADS,
                  .launch = launch_tiles};
}

static int64_t choose_chunk_length(const kiln_device_scan *scan, int64_t walkers, bool gpu)
{
    int64_t length = scan->extents.length, enough = gpu ? GPU_WALKERS : CPU_WALKERS;
    /* A chunk's own product can overflow where the running one does not. */
    if (walkers >= enough || (!gpu && is_float(scan, KILN_OP_MULTIPLY)))
        return length;
    int64_t chunk = kiln_divide_up(length, kiln_divide_up(4 * enough, walkers));
    int64_t least = gpu ? GPU_CHUNK : CPU_CHUNK;
    return chunk < least ? least : chunk;
}

static plan plan_walk(const kiln_device *device, const kiln_device_scan *scan)
{
    const kiln_extents *extents = &scan->extents;
    bool gpu = kiln_device_suits_groups(device, WALK_THREADS, 0), keyed = scan->heads.buffer != NULL;
    int64_t columns = gpu || extents->inner == 1 ? 1 : CPU_COLUMNS;
    int64_t walkers = extents->outer * kiln_divide_up(extents->inner, columns);
    int64_t chunk_length = choose_chunk_length(scan, walkers, gpu);
    int64_t chunks = kiln_divide_up(extents->length, chunk_length);
    bool brief =
        columns == 1 && extents->length < CPU_GROUP_STEPS && device->info.max_group_size >= WALK_THREADS;
    int64_t threads = gpu || (brief && walkers >= WALK_THREADS * CPU_WALKERS) ? WALK_THREADS : 1;
    kiln_builtin program = {{kiln_source_scan_walk},
                            scan->dtype,
                            true,
                            scan->op,
                            {{"THREADS", threads},
                             {"COLUMNS", columns},
                             {"BATCH", gpu ? GPU_BATCH : 1},
                             {"KEYED", keyed},
                             {"NEUTRAL", (int64_t)kiln_op_neutral(scan->op, scan->dtype)},
                             {"FOLD", is_float(scan, KILN_OP_ADD) ? KILN_SCAN_FOLD_STEPS : 0}}};
    return (plan){.scan = scan,
                  .program = program,
                  .parts = {extents->outer, chunks, extents->inner},
                  .segmented = keyed,
                  .groups = kiln_divide_up(walkers * chunks, threads),
                  .threads = threads,
                  .chunk_length = chunk_length,
                  .launch = launch_walk};
}

/* Collects the parts' totals and scans them. Each level of this recursion has far fewer elements. */
static kiln_status scan_totals(kiln_device *device, plan *plan)
{
    const kiln_device_scan *scan = plan->scan;
    size_t count = (size_t)(plan->parts.outer * plan->parts.length * plan->parts.inner);
    if (!(plan->totals = kiln_buffer_new(device, count * kiln_dtypes[scan->dtype].size)) ||
        (plan->segmented && !(plan->total_heads = kiln_buffer_new(device, count))))
        return kiln_failure_code();
    kiln_status status = plan->launch(device, plan, true);
    kiln_device_scan totals = {
        {plan->totals, 0}, {plan->total_heads, 0}, plan->totals, plan->parts, scan->dtype, scan->op, false};
    return status == KILN_OK ? kiln_device_run_scan(device, &totals) : status;
}

/* The tree over the tiles has fewer than tiles / 16 inner nodes, and a total takes twice its size. */
static kiln_status prepare_look_back(kiln_device *device, plan *plan)
{
    int64_t nodes = plan->groups + plan->groups / 16;
    plan->totals =
        kiln_board_new(device, KILN_BOARD_HEADER_BYTES + nodes * 2 * kiln_dtypes[plan->scan->dtype].size);
    return plan->totals ? KILN_OK : kiln_failure_code();
}

kiln_status kiln_device_run_scan(kiln_device *device, const kiln_device_scan *scan)
{
    bool tiled = scan->extents.inner == 1 && kiln_device_suits_groups(device, TILE_THREADS, TILE_LOCAL_BYTES);
    plan plan = tiled ? plan_tiles(device, scan) : plan_walk(device, scan);
    kiln_status status = KILN_OK;
    if (plan.parts.length > 1)
        status = tiled && kiln_device_is_nvidia(device) ? prepare_look_back(device, &plan)
                                                        : scan_totals(device, &plan);
    if (status == KILN_OK)
        status = plan.launch(device, &plan, false);
    kiln_buffer_release(plan.totals);
    kiln_buffer_release(plan.total_heads);
    return status;
}

static kiln_status run(const kiln_node *input, const kiln_node *heads, const kiln_node *output, int axis,
                       kiln_op op, bool exclusive)
{
    kiln_extents extents = {1, input->shape.size[axis], 1};
    for (int a = 0; a < input->shape.rank; a++)
        if (a != axis)
            *(a < axis ? &extents.outer : &extents.inner) *= input->shape.size[a];
    kiln_device *device = input->device;
    if (device->info.host_memory && device->plugin->scan) {
        kiln_scan_job job = {kiln_host_address(input),
                             kiln_host_address(output),
                             heads ? kiln_host_address(heads) : NULL,
                             extents,
                             input->dtype,
                             op,
                             exclusive};
        return device->plugin->scan(device->state, &job);
    }
    kiln_device_scan scan = {kiln_span_of(input),
                             heads ? kiln_span_of(heads) : (kiln_span){0},
                             output->storage.buffer,
                             extents,
                             input->dtype,
                             op,
                             exclusive};
    return kiln_device_run_scan(device, &scan);
}

kiln_node *kiln_barrier_scan(kiln_node *values, kiln_node *heads, int axis, kiln_op op, bool exclusive)
{
    if (!values || values->count == 0)
        return values;
    kiln_node *input = kiln_barrier_operand(values), *output = NULL;
    kiln_node *marks = input && heads ? kiln_eval_contiguous(kiln_node_retain(heads)) : NULL;
    if (input && (marks || !heads))
        output = kiln_barrier_result(input);
    if (output && run(input, marks, output, axis, op, exclusive) != KILN_OK) {
        kiln_node_release(output);
        output = NULL;
    }
    kiln_node_release(input);
    kiln_node_release(marks);
    return output;
}
