/* Scans, whole and by key, reductions by key, and differences. */
#include <kiln.h>

#include "base/error.h"
#include "ops/combining.h"

typedef struct scan {
    const char *operation;
    int axis;
    kiln_combiner combiner;
    kiln_scan_kind kind;
} scan;

/* Consumes `values`; borrows `heads`, which may be NULL. */
static kiln_node *scan_real(const scan *how, kiln_node *values, kiln_node *heads)
{
    if (!values)
        return NULL;
    kiln_op op = kiln_combiner_op(how->combiner);
    kiln_dtype dtype = how->combiner <= KILN_PRODUCT ? kiln_dtype_total(values->dtype) : values->dtype;
    kiln_dtype wide = kiln_dtype_widened(dtype);
    kiln_node *result =
        kiln_barrier_scan(kiln_convert(values, wide), heads, how->axis, op, how->kind == KILN_EXCLUSIVE);
    /* The wider type's starting value must become the narrower one's. */
    if (result && how->kind == KILN_EXCLUSIVE && wide == KILN_I32 && dtype != wide) {
        kiln_node *start =
            kiln_node_scalar(result->device, dtype, &(kiln_shape){0}, kiln_op_identity(op, dtype));
        result = kiln_node_apply(how->operation, op, result, kiln_convert(start, wide), NULL);
    }
    return kiln_convert(result, dtype);
}

/* The parts of a complex product do not separate, so it doubles its reach in each of a few steps. */
static kiln_array *complex_products(const scan *how, const kiln_array *values, const kiln_array *heads)
{
    kiln_array *product = kiln_share(values), *complete = kiln_share(heads);
    for (int64_t reach = 1; reach < kiln_length(values, how->axis); reach *= 2) {
        kiln_scope *step = kiln_scope_open();
        kiln_assign(&product, kiln_where(complete, product,
                                         kiln_mul(kiln_shifted(product, how->axis, reach), product)));
        kiln_assign(&complete, kiln_logical_or(complete, kiln_shifted(complete, how->axis, reach)));
        kiln_scope_close(step);
        if (kiln_eval(product, complete) != KILN_OK)
            return NULL;
    }
    return how->kind == KILN_EXCLUSIVE ? kiln_where(heads, 1, kiln_shifted(product, how->axis, 1))
                                       : kiln_share(product);
}

/* Leaves handles in the caller's scope. `keys` is NULL, or has been checked. */
static kiln_array *scanned(const scan *how, const kiln_array *values, const kiln_array *keys)
{
    kiln_node *node = kiln_handle_peek(how->operation, values), *heads = NULL;
    if (keys) {
        bool along = kiln_rank(keys) == 1;
        heads = kiln_handle_node(how->operation, kiln_run_edges(keys, along ? 0 : how->axis, false));
        heads = kiln_padded_rank(heads, 0, along ? node->shape.rank - 1 - how->axis : 0);
        heads = kiln_handle_peek(how->operation, kiln_handle_new(kiln_node_broadcast(heads, &node->shape)));
        if (!heads)
            return NULL;
    }
    if (!kiln_dtype_is(node->dtype, KILN_CLASS_COMPLEX))
        return kiln_result(scan_real(how, kiln_node_retain(node), heads));
    if (how->combiner == KILN_PRODUCT)
        return complex_products(
            how, values, heads ? kiln_handle_new(kiln_node_retain(heads)) : kiln_is_at(node, how->axis, 0));
    kiln_node *real = scan_real(how, kiln_node_part(kiln_node_retain(node), 0), heads);
    return kiln_result(kiln_node_complex(how->operation, real,
                                         scan_real(how, kiln_node_part(kiln_node_retain(node), 1), heads)));
}

/* Checks the arguments, resolves the axis, and opens a scope; NULL with an error. */
static kiln_scope *begin(scan *how, const kiln_array *values, const kiln_array *keys, bool keyed)
{
    const kiln_node *node = kiln_peek_axis(how->operation, values, &how->axis);
    bool valid = node && kiln_combiner_require(how->operation, how->combiner, node->dtype) == KILN_OK &&
                 kiln_choice_require(how->operation, "kiln_scan_kind", (int)how->kind, KILN_EXCLUSIVE + 1) ==
                     KILN_OK &&
                 (!keyed || kiln_peek_keys(how->operation, keys, node, how->axis));
    return valid ? kiln_scope_open() : NULL;
}

static kiln_array *scan_whole(scan how, const kiln_array *array)
{
    kiln_scope *scope = begin(&how, array, NULL, false);
    return scope ? kiln_scope_return(scope, scanned(&how, array, NULL)) : NULL;
}

kiln_array *kiln_scan(const kiln_array *array, int axis, kiln_combiner combiner, kiln_scan_kind kind)
{
    return scan_whole((scan){"scan", axis, combiner, kind}, array);
}

kiln_array *kiln_cumsum(const kiln_array *array, int axis)
{
    return scan_whole((scan){"cumsum", axis, KILN_SUM, KILN_INCLUSIVE}, array);
}

kiln_array *kiln_cumprod(const kiln_array *array, int axis)
{
    return scan_whole((scan){"cumprod", axis, KILN_PRODUCT, KILN_INCLUSIVE}, array);
}

kiln_array *kiln_cummin(const kiln_array *array, int axis)
{
    return scan_whole((scan){"cummin", axis, KILN_MIN, KILN_INCLUSIVE}, array);
}

kiln_array *kiln_cummax(const kiln_array *array, int axis)
{
    return scan_whole((scan){"cummax", axis, KILN_MAX, KILN_INCLUSIVE}, array);
}

kiln_array *kiln_scan_by_key(const kiln_array *keys, const kiln_array *values, int axis,
                             kiln_combiner combiner, kiln_scan_kind kind)
{
    scan how = {"scan_by_key", axis, combiner, kind};
    kiln_scope *scope = begin(&how, values, keys, true);
    return scope ? kiln_scope_return(scope, scanned(&how, values, keys)) : NULL;
}

kiln_array *kiln_reduce_by_key(const kiln_array *keys, const kiln_array *values, int axis,
                               kiln_combiner combiner, kiln_array **run_keys)
{
    scan how = {"reduce_by_key", axis, combiner, KILN_INCLUSIVE};
    kiln_scope *scope = begin(&how, values, keys, true);
    kiln_array *totals = NULL, *kept = NULL;
    if (scope && kiln_rank(keys) != 1) {
        kiln_fail(KILN_ERROR_SHAPE, "reduce_by_key: the keys must have one axis, not %d", kiln_rank(keys));
    } else if (scope) {
        kiln_array *ends = kiln_nonzero(kiln_run_edges(keys, 0, true));
        totals = kiln_take(scanned(&how, values, keys), ends, how.axis);
        kept = kiln_take(keys, ends, 0);
        /* Left lazy, it would hold on to the whole scan. */
        totals = kiln_eval(totals) == KILN_OK ? totals : NULL;
    }
    return kiln_return_several(scope, totals, 1, &kept, &run_keys);
}

kiln_array *kiln_diff(const kiln_array *array, int order, int axis)
{
    kiln_node *node = kiln_peek_axis("diff", array, &axis);
    if (node && order < 0)
        kiln_fail(KILN_ERROR_ARGUMENT, "diff: the order must be 0 or more, not %d", order);
    if (!node || order < 0)
        return NULL;
    int64_t length = node->shape.size[axis];
    if (order >= length)
        return kiln_result(kiln_narrowed(kiln_node_retain(node), axis, 0, 0));
    kiln_array *result = kiln_share(array);
    for (int step = 1; result && step <= order; step++) {
        kiln_scope *scope = kiln_scope_open();
        kiln_array *earlier =
            kiln_result(kiln_narrowed(kiln_handle_node("diff", result), axis, 0, length - step));
        kiln_array *later =
            kiln_result(kiln_narrowed(kiln_handle_node("diff", result), axis, 1, length - step));
        kiln_release(result);
        result = kiln_scope_return(scope, node->dtype == KILN_BOOL ? kiln_not_equal(later, earlier)
                                                                   : kiln_sub(later, earlier));
    }
    return result;
}
