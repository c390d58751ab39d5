/* Checks a linear algebra call, chooses where it runs, and hands its matrices to the plugin. */
#include "ops/numerics/problem.h"

#include "backend/library.h"
#include "kernel/gemm.h"
#include "ops/numerics/proofs.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* A device's library takes tens of microseconds for each matrix, however small, and the host's far less.
     * So this many matrices of at most this side repay the journey. */
    FEWEST_FOR_HOST = 16,
    WIDEST_FOR_HOST = 64
};

_Atomic(kiln_device *) kiln_factorising_host;

static kiln_status require_library(const char *operation, kiln_device *device)
{
    const char *file = NULL;
    if (!device || (!kiln_device_is_alive(device) && kiln_device_check(device) != KILN_OK))
        return kiln_failure_code();
    if (device->plugin->factor_library(device->state, &file) != KILN_OK ||
        kiln_library_prove(device, KILN_FACTOR_CHECK, (const char *[]){file, NULL}) != KILN_OK)
        return kiln_fail(kiln_failure_code(), "%s: %s", operation, kiln_failure_message());
    if (device->plugin->copy_small && device != kiln_factorising_host)
        kiln_factorising_host = device;
    return KILN_OK;
}

static kiln_device *choose_device(const kiln_problem *p)
{
    kiln_device *device = p->home->plugin->factor ? p->home : kiln_host_for(p->operation, p->home);
    if (device && !device->info.host_memory && kiln_shape_count(&p->batch) >= FEWEST_FOR_HOST &&
        kiln_larger(p->rows, p->columns) <= WIDEST_FOR_HOST) {
        kiln_failure saved = kiln_failure_set_aside();
        kiln_device *host = kiln_host_for(p->operation, device);
        device = require_library(p->operation, host) == KILN_OK ? host : device;
        kiln_failure_restore(saved);
    }
    return require_library(p->operation, device) == KILN_OK ? device : NULL;
}

static kiln_status check_matrix(kiln_problem *p, const kiln_node *a, unsigned demands)
{
    const kiln_shape *shape = &a->shape;
    if (shape->rank < 2 ||
        (demands & KILN_SQUARE && shape->size[shape->rank - 1] != shape->size[shape->rank - 2]))
        return kiln_fail(KILN_ERROR_SHAPE, "%s: needs %smatrices in the last two axes; found shape %s",
                         p->operation, demands & KILN_SQUARE ? "square " : "", kiln_shape_text(shape).text);
    p->home = a->device;
    p->dtype = a->dtype >= KILN_F32 ? a->dtype : kiln_dtype_computed(a->dtype);
    p->batch = *shape;
    p->batch.rank -= 2;
    p->batch.size[shape->rank - 2] = p->batch.size[shape->rank - 1] = 0;
    p->rows = shape->size[shape->rank - 2];
    p->columns = shape->size[shape->rank - 1];
    p->least = kiln_lesser(p->rows, p->columns);
    return KILN_OK;
}

/* Gives the shape that `b` is stretched to. */
static kiln_status check_right_side(kiln_problem *p, const kiln_array *a, const kiln_array *b,
                                    kiln_shape *shape)
{
    if (!kiln_both_usable(p->operation, a, b))
        return kiln_failure_code();
    kiln_shape given = kiln_shape_of(b), left = kiln_shape_of(a);
    p->b_is_vector = given.rank == 1;
    *shape = p->b_is_vector ? kiln_shape_with(given, 1) : given;
    if (shape->rank == 0 || shape->size[shape->rank - 2] != p->rows)
        return kiln_fail(KILN_ERROR_SHAPE,
                         "%s: shapes %s and %s do not meet; the right side needs %" PRId64 " rows",
                         p->operation, kiln_shape_text(&left).text, kiln_shape_text(&given).text, p->rows);
    p->dtype = kiln_dtype_computed(kiln_promote(kiln_dtype_of(a), kiln_dtype_of(b)));
    left.size[left.rank - 1] = 1;
    return kiln_shape_broadcast(p->operation, shape, &left);
}

static const kiln_array *converted(const kiln_problem *p, const kiln_array *array, kiln_device *device)
{
    return kiln_as_type(device == p->home ? array : kiln_to_device(array, device), p->dtype);
}

/* The axes of `given_b` with those of the batch along which `a` is shared moved next to the columns. */
static kiln_axes folding_order(const kiln_problem *p)
{
    int rank = kiln_rank(p->given_b), missing = rank - 2 - p->batch.rank;
    kiln_axes last = KILN_AXIS(rank - 2);
    for (int axis = 0; axis < rank - 2; axis++)
        if (axis < missing || p->batch.size[axis - missing] == 1)
            last.axis[last.count++] = axis;
    last.axis[last.count++] = rank - 1;
    return kiln_order_ending_with(rank, &last);
}

static const kiln_array *folded(const kiln_problem *p)
{
    kiln_shape shape = kiln_shape_of(p->given_b), batch = kiln_shape_leading(shape, 2);
    if (!p->given_b || kiln_shape_equal(&batch, &p->batch))
        return p->given_b;
    int64_t matrices = kiln_shape_count(&p->batch);
    int64_t columns = matrices ? kiln_shape_count(&batch) / matrices * shape.size[shape.rank - 1] : 0;
    return kiln_reshape(kiln_permute(p->given_b, folding_order(p)),
                        kiln_shape_with(kiln_shape_with(p->batch, p->rows), columns));
}

kiln_array *kiln_problem_return_solution(kiln_problem *p, kiln_array *x)
{
    if (x && p->given_b && p->given_b != p->b) {
        kiln_shape given = kiln_shape_of(p->given_b), shape = given;
        kiln_axes order = folding_order(p), back = order;
        given.size[given.rank - 2] = p->columns;
        for (int i = 0; i < order.count; i++) {
            shape.size[i] = given.size[order.axis[i]];
            back.axis[order.axis[i]] = i;
        }
        x = kiln_permute(kiln_reshape(x, shape), back);
    }
    return kiln_problem_return(p, p->b_is_vector ? kiln_squeeze(x, KILN_AXIS(-1)) : x, NULL, NULL);
}

static __attribute__((noinline)) kiln_device *take_right_side(kiln_problem *p, const kiln_array *a,
                                                              const kiln_array *b)
{
    kiln_shape shape = {0};
    kiln_device *device = check_right_side(p, a, b, &shape) == KILN_OK ? choose_device(p) : NULL;
    if (!device)
        return NULL;
    b = converted(p, b, device);
    b = p->b_is_vector ? kiln_expand_dims(b, 1) : b;
    p->given_b = shape.rank == 2 ? b : kiln_broadcast_to(b, shape);
    p->b = folded(p);
    return p->b ? device : NULL;
}

/* Member by member: gcc would clear the whole with a string instruction, which is slow to start. */
void kiln_problem_open(kiln_problem *p, const char *operation, const kiln_array *a, const kiln_array *b,
                       unsigned demands)
{
    p->operation = operation;
    p->scope = kiln_scope_open();
    p->a = p->b = p->given_b = NULL;
    p->b_is_vector = false;
    const kiln_node *node = p->scope ? kiln_handle_peek(operation, a) : NULL;
    if (!node || check_matrix(p, node, demands) != KILN_OK) {
        *p = (kiln_problem){.operation = operation, .scope = p->scope};
        return;
    }
    kiln_device *device = demands & KILN_WITH_RIGHT_SIDE ? take_right_side(p, a, b) : choose_device(p);
    if (device)
        p->a = device == p->home && node->dtype == p->dtype ? a : converted(p, a, device);
}

kiln_status kiln_problem_close(kiln_problem *p, size_t count, const kiln_outcome *outcomes)
{
    bool failed = !p->a;
    for (size_t i = 0; i < count; i++)
        if (outcomes[i].place) {
            kiln_array *value = failed ? NULL : outcomes[i].value;
            *outcomes[i].place =
                !value || value->node->device == p->home ? value : kiln_to_device(value, p->home);
            failed |= !*outcomes[i].place;
        }
    for (size_t i = 0; i < count; i++)
        if (outcomes[i].place)
            *outcomes[i].place = failed ? NULL : kiln_keep(*outcomes[i].place);
    kiln_scope_close(p->scope);
    return failed ? kiln_failure_code() : KILN_OK;
}

kiln_array *kiln_problem_return(kiln_problem *p, kiln_array *result, kiln_array *second, kiln_array **place)
{
    kiln_problem_close(p, 2, (const kiln_outcome[]){{result, &result}, {second, place}});
    return result;
}

kiln_array *kiln_problem_identity(const kiln_problem *p, int64_t rows, int64_t columns)
{
    kiln_array *ones =
        kiln_full_beside(p->a, 1, p->dtype, kiln_shape_with(kiln_shape_with(p->batch, rows), columns));
    return kiln_where(kiln_equal(kiln_positions_along(ones, -2), kiln_positions_along(ones, -1)), ones, 0);
}

kiln_array *kiln_problem_identity_operand(const kiln_problem *p, int64_t rows, int64_t columns,
                                          kiln_layout layout)
{
    if (!p->a || !kiln_problem_is_on_host(p))
        return kiln_copy_of(kiln_problem_identity(p, rows, columns), layout);
    kiln_array *result = kiln_blank_matrices(p->a, rows, columns, layout);
    char *elements = kiln_host_elements(kiln_handle_value(result));
    size_t size = kiln_dtype_size(p->dtype), step = (size_t)(layout == KILN_BY_ROWS ? columns : rows) + 1;
    for (int64_t first = 0; elements && first < result->node->count; first += rows * columns) {
        char *matrix = memset(elements + (size_t)first * size, 0, (size_t)(rows * columns) * size);
        for (size_t i = 0; i < (size_t)kiln_lesser(rows, columns); i++)
            memcpy(matrix + i * step * size, kiln_blas_one(p->dtype), size);
    }
    return result;
}

kiln_array *kiln_problem_vectors(const kiln_problem *p, kiln_dtype dtype)
{
    return p->a ? kiln_handle_new(kiln_node_allocate_vectors(p->a->node, dtype, p->least)) : NULL;
}

/* `rank` is how many axes belong to one matrix. Keeps the greatest count of their elements. */
KILN_INLINE kiln_factor_operand operand_of(const kiln_array *array, int rank, int64_t *most)
{
    if (!array)
        return (kiln_factor_operand){0};
    const kiln_node *node = array->node;
    const int64_t *size = node->shape.size + node->shape.rank;
    int64_t count = rank == 2   ? size[-1] * size[-2]
                    : rank == 1 ? size[-1]
                                : 1,
            bytes = kiln_dtypes[node->dtype].size;
    *most = kiln_larger(*most, count);
    return (kiln_factor_operand){(char *)node->storage.buffer->memory + node->storage.offset * bytes,
                                 (size_t)(count * bytes)};
}

static kiln_status submit(kiln_device *device, kiln_factor_job *job)
{
    const kiln_plugin *plugin = device->plugin;
    if (!plugin->factor_scratch)
        return plugin->factor(device->state, job);
    size_t bytes = 0;
    kiln_status status = plugin->factor_scratch(device->state, job, &bytes);
    if (status == KILN_OK && bytes == 0)
        return plugin->factor(device->state, job);
    kiln_buffer *scratch = status == KILN_OK ? kiln_buffer_new(device, bytes) : NULL;
    if (!scratch)
        return kiln_failure_code();
    job->scratch = scratch->memory;
    status = plugin->factor(device->state, job);
    kiln_buffer_release(scratch);
    return status;
}

static bool solves(const kiln_task *task)
{
    return task->routine == KILN_GETRS || task->routine == KILN_TRSM || task->routine >= KILN_GELSD;
}

static bool has_its_arrays(const kiln_task *task)
{
    bool has_vectors = task->routine == KILN_GESVD && task->width > 0;
    bool has_values = task->routine != KILN_POTRF && task->routine != KILN_TRSM;
    return task->a && (task->values || !has_values) && (task->b || !(solves(task) || has_vectors)) &&
           (task->c || !has_vectors);
}

/* `codes` is NULL for a lone matrix on the host, whose code goes to `*code`. */
static kiln_status run_task(const kiln_problem *p, const kiln_task *task, const kiln_array *codes,
                            int32_t *code)
{
    const kiln_node *a = task->a->node;
    const kiln_shape *right = solves(task) ? &task->b->node->shape : NULL;
    int64_t most = 0;
    kiln_factor_job job = {.routine = task->routine,
                           .dtype = p->dtype,
                           .batches = codes ? codes->node->count : 1,
                           .rows = (int)a->shape.size[a->shape.rank - 2],
                           .columns = (int)a->shape.size[a->shape.rank - 1],
                           .width = right ? (int)right->size[right->rank - 1] : task->width,
                           .upper = task->upper,
                           .unit = task->unit,
                           .adjoint = task->adjoint,
                           .a_by_rows = task->a_by_rows,
                           .b_by_rows = task->b_by_rows,
                           .a = operand_of(task->a, 2, &most),
                           .b = operand_of(task->b, 2, &most),
                           .c = operand_of(task->c, 2, &most),
                           .values = operand_of(task->values, 1, &most),
                           .info = codes ? operand_of(codes, 0, &most) : (kiln_factor_operand){code, 0},
                           .scratch = NULL,
                           .cutoff = task->cutoff};
    if (most > INT32_MAX)
        return kiln_fail(KILN_ERROR_UNSUPPORTED,
                         "%s: needs a matrix of %" PRId64 " elements, but LAPACK counts to 2^31 - 1",
                         p->operation, most);
    return submit(a->device, &job);
}

static bool complain(const kiln_problem *p, int64_t matrix, int32_t code, const kiln_complaint *complaint)
{
    char which[64] = "the matrix";
    if (p->batch.rank > 0)
        snprintf(which, sizeof which, "matrix %" PRId64 " of the batch", matrix);
    kiln_fail(KILN_ERROR_NUMERIC, "%s: %s %s%d%s", p->operation, which, complaint->before, code,
              complaint->after);
    return false;
}

bool kiln_problem_run(const kiln_problem *p, const kiln_task *task)
{
    if (!has_its_arrays(task))
        return false;
    const kiln_node *a = task->a->node;
    if (a->count == 0 || (solves(task) && task->b->node->count == 0))
        return !task->codes || (*task->codes = kiln_full_beside(p->a, 0, KILN_I32, p->batch)) != NULL;
    int32_t code = 0;
    kiln_array *codes = NULL;
    bool lone = !task->codes && a->device->info.host_memory && kiln_shape_count(&p->batch) == 1;
    if ((!lone && !(codes = kiln_handle_new(kiln_node_allocate(a->device, KILN_I32, &p->batch)))) ||
        run_task(p, task, codes, &code) != KILN_OK)
        return false;
    if (lone)
        return code == 0 || !task->complaint || complain(p, 0, code, task->complaint);
    bool succeeded = !task->complaint || kiln_problem_succeeded(p, codes, task->complaint);
    if (task->codes)
        *task->codes = codes;
    else
        kiln_release(codes);
    return succeeded;
}

bool kiln_problem_succeeded(const kiln_problem *p, const kiln_array *codes, const kiln_complaint *complaint)
{
    const int32_t *at_hand = kiln_host_elements(kiln_handle_peek(p->operation, codes));
    int32_t *fetched = codes && !at_hand ? kiln_download(codes) : NULL;
    const int32_t *found = at_hand ? at_hand : fetched;
    if (!found)
        return false;
    int64_t count = kiln_size(codes), first = 0;
    while (first < count && found[first] == 0)
        first++;
    bool succeeded = first == count || complain(p, first, found[first], complaint);
    free(fetched);
    return succeeded;
}
