/* Sorting along any axis and at any type, and what is made of a sort: top-k and shuffles. */
#include <kiln.h>

#include "base/error.h"
#include "ops/combining.h"

#include <inttypes.h>

/* The node with `axis` and its last axis exchanged. Consumes it. */
static kiln_node *swapped(kiln_node *node, int axis)
{
    if (!node || axis == node->shape.rank - 1)
        return node;
    int order[KILN_MAX_RANK] = {0, 1, 2, 3, 4, 5, 6, 7};
    order[axis] = node->shape.rank - 1;
    order[node->shape.rank - 1] = axis;
    return kiln_permuted(node, order);
}

static kiln_node *along_last(kiln_node *node, kiln_node *order)
{
    return kiln_node_gather("sort", node, order, order ? order->shape.rank - 1 : 0, false);
}

static kiln_node *is_nan_part(kiln_node *keys, int part)
{
    kiln_node *x = kiln_node_part(kiln_node_retain(keys), part);
    return kiln_convert(kiln_node_apply("sort", KILN_OP_NOT_EQUAL, x, kiln_node_retain(x), NULL), KILN_U32);
}

/* Stable sorts from the least significant field to the most: the imaginary part, the real part, and then
 * whether each of them is NaN, which is NumPy's order. Borrows the keys. */
static kiln_node *complex_order(kiln_node *keys, bool descending)
{
    kiln_node *fields[] = {kiln_node_part(kiln_node_retain(keys), 1),
                           kiln_node_part(kiln_node_retain(keys), 0), is_nan_part(keys, 1),
                           is_nan_part(keys, 0)};
    kiln_node *order = NULL;
    for (int i = 0; i < 4; i++) {
        kiln_sort_request request = {
            .descending = descending && i < 2, .ordered = true, .bits = i < 2 ? 0 : 1};
        kiln_node *step = NULL;
        kiln_node_release(kiln_barrier_sort(i ? along_last(fields[i], kiln_node_retain(order)) : fields[i],
                                            &request, &step));
        order = i ? kiln_eval_contiguous(along_last(order, step)) : step;
    }
    return order;
}

/* The keys, which it borrows, in order along the axis; and their positions, unless `order` is NULL. This
 * fills in the request's `ordered` and `bits`. */
static kiln_node *sorted_along(kiln_node *keys, int axis, kiln_sort_request request, kiln_node **order)
{
    kiln_dtype dtype = keys->dtype, wide = kiln_dtype_widened(dtype);
    kiln_node *rows = swapped(kiln_node_retain(keys), axis), *positions = NULL;
    if (kiln_dtype_is(dtype, KILN_CLASS_COMPLEX)) {
        positions = complex_order(rows, request.descending);
        rows = along_last(rows, kiln_node_retain(positions));
    } else {
        request.ordered = order != NULL;
        request.bits = wide == KILN_F32 ? 0 : 8 * kiln_dtypes[dtype].size;
        rows = kiln_convert(kiln_barrier_sort(kiln_convert(rows, wide), &request, &positions), dtype);
    }
    if (order)
        *order = swapped(positions, axis);
    else
        kiln_node_release(positions);
    return swapped(rows, axis);
}

static kiln_sort_request request_for(kiln_direction direction, int64_t wanted)
{
    return (kiln_sort_request){direction == KILN_DESCENDING, .wanted = wanted};
}

kiln_array *kiln_sort_places(const kiln_array *rows, int64_t first, int64_t end)
{
    kiln_node *keys = kiln_handle_peek("sort", rows);
    return keys ? kiln_result(sorted_along(keys, keys->shape.rank - 1,
                                           (kiln_sort_request){.focus = {first, end}}, NULL))
                : NULL;
}

static kiln_node *peek_sortable(const char *operation, const kiln_array *array, int *axis,
                                kiln_direction direction)
{
    kiln_node *node = kiln_peek_axis(operation, array, axis);
    bool valid = node && kiln_choice_require(operation, "kiln_direction", (int)direction,
                                             KILN_DESCENDING + 1) == KILN_OK;
    return valid ? node : NULL;
}

kiln_array *kiln_sort(const kiln_array *array, int axis, kiln_direction direction)
{
    kiln_node *keys = peek_sortable("sort", array, &axis, direction);
    return keys ? kiln_result(sorted_along(keys, axis, request_for(direction, 0), NULL)) : NULL;
}

kiln_array *kiln_argsort(const kiln_array *array, int axis, kiln_direction direction)
{
    kiln_node *keys = peek_sortable("argsort", array, &axis, direction), *order = NULL;
    if (keys)
        kiln_node_release(sorted_along(keys, axis, request_for(direction, 0), &order));
    return kiln_result(order);
}

kiln_array *kiln_sort_by_key(const kiln_array *keys, const kiln_array *values, int axis,
                             kiln_direction direction, kiln_array **sorted_keys)
{
    const char *operation = "sort_by_key";
    kiln_node *payload = peek_sortable(operation, values, &axis, direction);
    kiln_node *node = kiln_peek_keys(operation, keys, payload, axis), *order = NULL;
    kiln_scope *scope = node ? kiln_scope_open() : NULL;
    kiln_array *sorted = NULL, *result = NULL;
    if (scope) {
        bool along = node->shape.rank == 1;
        sorted = kiln_result(sorted_along(node, along ? 0 : axis, request_for(direction, 0), &order));
        order = along ? kiln_padded_rank(order, axis, payload->shape.rank - 1 - axis) : order;
        result = kiln_result(kiln_node_gather(operation, kiln_node_retain(payload), order, axis, false));
    }
    return kiln_return_several(scope, result, 1, &sorted, &sorted_keys);
}

kiln_array *kiln_top_k(const kiln_array *array, int64_t k, int axis, kiln_direction direction,
                       kiln_array **positions)
{
    kiln_node *keys = peek_sortable("top_k", array, &axis, direction), *order = NULL;
    kiln_scope *scope = keys ? kiln_scope_open() : NULL;
    kiln_array *found = NULL, *result = NULL;
    if (scope && (k < 0 || k > keys->shape.size[axis])) {
        kiln_fail(KILN_ERROR_ARGUMENT,
                  "top_k: k must be from 0 to the axis's size, %" PRId64 ", not %" PRId64,
                  keys->shape.size[axis], k);
    } else if (scope) {
        /* Copies, since views would hold on to the whole sort. */
        kiln_node *sorted = sorted_along(keys, axis, request_for(direction, k), positions ? &order : NULL);
        result = kiln_result(kiln_eval_copy(kiln_narrowed(sorted, axis, 0, k)));
        found = kiln_result(kiln_eval_copy(kiln_narrowed(order, axis, 0, k)));
    }
    return kiln_return_several(scope, result, 1, &found, &positions);
}

/* Random keys of 64 bits tie so seldom that the order of ties makes no difference. */
kiln_array *kiln_random_permutation(kiln_generator *generator, int64_t count)
{
    kiln_shape shape = {1, {count}};
    if (kiln_shape_check("random_permutation", &shape, KILN_I64) != KILN_OK)
        return NULL;
    kiln_array *keys = kiln_random_bits(generator, KILN_U64, shape),
               *order = kiln_argsort(keys, 0, KILN_ASCENDING);
    kiln_release(keys);
    return order;
}

kiln_array *kiln_shuffle(kiln_generator *generator, const kiln_array *array, int axis)
{
    kiln_node *node = kiln_peek_axis("shuffle", array, &axis);
    kiln_device *current = node ? kiln_get_device() : NULL;
    if (!current || kiln_set_device(node->device) != KILN_OK)
        return NULL;
    kiln_array *order = kiln_random_permutation(generator, node->shape.size[axis]);
    kiln_set_device(current);
    kiln_node *result =
        kiln_taken("shuffle", kiln_node_retain(node), kiln_handle_node("shuffle", order), axis, false);
    kiln_release(order);
    return kiln_result(result);
}
