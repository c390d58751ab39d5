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

static kiln_status check_library(const char *operation, kiln_device *device)
{
    const char *file = NULL;
    if (!device || kiln_device_check(device) != KILN_OK)
        return kiln_failure_code();
    if (device->plugin->factor_library(device->state, &file) != KILN_OK ||
        kiln_library_prove(device, KILN_FACTOR_CHECK, (const char *[]){file, NULL}) != KILN_OK)
        return kiln_fail(kiln_failure_code(), "%s: %s", operation, kiln_failure_message());
    return KILN_OK;
}

static kiln_device *choose_device(const kiln_problem *p)
{
    kiln_device *device = p->home->plugin->factor ? p->home : kiln_host_for(p->operation, p->home);
    if (device && !device->info.host_memory && kiln_shape_count(&p->batch) >= FEWEST_FOR_HOST &&
        kiln_larger(p->rows, p->columns) <= WIDEST_FOR_HOST) {
        kiln_failure saved = kiln_failure_set_aside();
        kiln_device *host = kiln_host_for(p->operation, device);
        device = check_library(p->operation, host) == KILN_OK ? host : device;
        kiln_failure_restore(saved);
    }
    return check_library(p->operation, device) == KILN_OK ? device : NULL;
}

static kiln_status check_matrix(kiln_problem *p, const kiln_node *a, unsigned demands)
{
    const kiln_shape *shape = &a->shape;
    if (shape->rank < 2 ||
        (demands & KILN_SQUARE && shape->size[shape->rank - 1] != shape->size[shape->rank - 2]))
        return kiln_fail(KILN_ERROR_SHAPE, "%s: needs %smatrices in the last two axes; found shape %s",
                         p->operation, demands & KILN_SQUARE ? "square " : "", kiln_shape_text(shape).text);
    p->dtype = a->dtype;
    p->batch = kiln_shape_leading(*shape, 2);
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
    p->dtype = kiln_promote(p->dtype, kiln_dtype_of(b));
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

kiln_problem kiln_problem_open(const char *operation, const kiln_array *a, const kiln_array *b,
                               unsigned demands)
{
    kiln_problem p = {.operation = operation, .scope = kiln_scope_open()};
    const kiln_node *node = kiln_handle_peek(operation, a);
    if (!node)
        return p;
    kiln_shape right = {0};
    p.home = node->device;
    if (check_matrix(&p, node, demands) != KILN_OK ||
        (demands & KILN_WITH_RIGHT_SIDE && check_right_side(&p, a, b, &right) != KILN_OK))
        return p;
    kiln_device *device = choose_device(&p);
    if (!device)
        return p;
    p.dtype = kiln_dtype_computed(p.dtype);
    if (demands & KILN_WITH_RIGHT_SIDE) {
        b = converted(&p, b, device);
        b = p.b_is_vector ? kiln_expand_dims(b, 1) : b;
        p.given_b = right.rank == 2 ? b : kiln_broadcast_to(b, right);
        p.b = folded(&p);
        if (!p.b)
            return p;
    }
    p.a = converted(&p, a, device);
    return p;
}

kiln_status kiln_problem_close(kiln_problem *p, size_t count, const kiln_outcome *outcomes)
{
    bool failed = !p->a;
    for (size_t i = 0; i < count; i++)
        if (outcomes[i].place) {
            kiln_array *value = failed ? NULL : outcomes[i].value;
            *outcomes[i].place =
                !value || kiln_device_of(value) == p->home ? value : kiln_to_device(value, p->home);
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

kiln_array *kiln_problem_identity_operand(const kiln_problem *p)
{
    if (!p->a || !kiln_device_of(p->a)->info.host_memory)
        return kiln_column_major(kiln_problem_identity(p, p->rows, p->rows));
    kiln_array *result =
        kiln_problem_allocate(p, p->dtype, kiln_shape_with(kiln_shape_with(p->batch, p->rows), p->rows));
    char *elements = result ? kiln_host_elements(kiln_handle_peek(p->operation, result)) : NULL;
    size_t size = kiln_dtype_size(p->dtype), side = (size_t)p->rows;
    for (size_t column = 0; elements && column * side < (size_t)kiln_size(result); column++) {
        memset(elements + column * side * size, 0, side * size);
        memcpy(elements + (column * side + column % side) * size, kiln_blas_one(p->dtype), size);
    }
    return result;
}

kiln_array *kiln_problem_allocate(const kiln_problem *p, kiln_dtype dtype, kiln_shape shape)
{
    if (!p->a || kiln_shape_check(p->operation, &shape, dtype) != KILN_OK)
        return NULL;
    return kiln_routine_operand(kiln_device_of(p->a), dtype, &shape);
}

/* False if it has more elements for each matrix than LAPACK can count. `rank` is how many axes those have. */
static bool bind(const char *operation, kiln_factor_operand *operand, const kiln_array *array, int rank)
{
    if (!array)
        return true;
    const kiln_node *node = kiln_handle_peek(operation, array);
    int64_t count = 1;
    for (int axis = node->shape.rank - rank; axis < node->shape.rank; axis++)
        count *= node->shape.size[axis];
    operand->memory = node->storage.buffer->memory;
    operand->pitch = (size_t)count * kiln_dtypes[node->dtype].size;
    if (count > INT32_MAX)
        kiln_fail(KILN_ERROR_UNSUPPORTED,
                  "%s: needs a matrix of %" PRId64 " elements, but LAPACK counts to 2^31 - 1", operation,
                  count);
    return count <= INT32_MAX;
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

kiln_array *kiln_problem_run(const kiln_problem *p, kiln_factor_job job, kiln_factor_arrays arrays)
{
    bool solves = job.routine == KILN_GETRS || job.routine == KILN_TRSM || job.routine == KILN_GELSD;
    bool has_vectors = job.routine == KILN_GESVD && job.width > 0;
    if (!arrays.a || (!arrays.values && job.routine != KILN_POTRF && job.routine != KILN_TRSM) ||
        (!arrays.b && (solves || has_vectors)) || (!arrays.c && has_vectors))
        return NULL;
    if (kiln_size(arrays.a) == 0 || (solves && kiln_size(arrays.b) == 0))
        return kiln_full_beside(p->a, 0, KILN_I32, p->batch);
    kiln_array *info = kiln_problem_allocate(p, KILN_I32, p->batch);
    if (!info || !bind(p->operation, &job.a, arrays.a, 2) || !bind(p->operation, &job.b, arrays.b, 2) ||
        !bind(p->operation, &job.c, arrays.c, 2) || !bind(p->operation, &job.values, arrays.values, 1) ||
        !bind(p->operation, &job.info, info, 0))
        return NULL;
    job.dtype = p->dtype;
    job.batches = kiln_shape_count(&p->batch);
    job.rows = (int)kiln_length(arrays.a, -1);
    job.columns = (int)kiln_length(arrays.a, -2);
    if (solves)
        job.width = (int)kiln_length(arrays.b, -2);
    return submit(kiln_device_of(p->a), &job) == KILN_OK ? info : NULL;
}

bool kiln_problem_succeeded(const kiln_problem *p, const kiln_array *info, const char *before,
                            const char *after)
{
    const int32_t *at_hand = kiln_host_elements(kiln_handle_peek(p->operation, info));
    int32_t *fetched = info && !at_hand ? kiln_download(info) : NULL;
    const int32_t *codes = at_hand ? at_hand : fetched;
    if (!codes)
        return false;
    int64_t count = kiln_size(info), first = 0;
    while (first < count && codes[first] == 0)
        first++;
    if (first < count) {
        char which[64] = "the matrix";
        if (kiln_rank(info) > 0)
            snprintf(which, sizeof which, "matrix %" PRId64 " of the batch", first);
        kiln_fail(KILN_ERROR_NUMERIC, "%s: %s %s%d%s", p->operation, which, before, codes[first], after);
    }
    free(fetched);
    return first == count;
}
