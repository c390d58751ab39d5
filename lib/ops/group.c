/* Combines the values of equal keys: in a table with a place for each key, or else by sorting. */
#include <kiln.h>

#include "base/error.h"
#include "ops/combining.h"

enum {
    /* A table with more places than this for each value costs more to sweep than the values do to sort. */
    MOST_PLACES_PER_VALUE = 4,
    /* A place takes its values one by one, so f32 serves only for few on average, and for a count that it
     * holds.
     */
    MOST_F32_TERMS = 1024,
    MOST_F32_VALUES = 1 << 24
};

/* The keys from `first` up that have a place, and the type that the places hold. */
typedef struct table {
    int64_t first, places;
    kiln_dtype dtype;
} table;

/* No places if sorting is better. */
static kiln_status plan_table(table *plan, kiln_node *keys, const kiln_node *values, kiln_combiner combiner)
{
    int64_t least = 0, greatest = 0;
    *plan = (table){.dtype = combiner <= KILN_PRODUCT ? kiln_dtype_total(values->dtype) : values->dtype};
    if (!kiln_dtype_is(keys->dtype, KILN_CLASS_INTEGER) || keys->dtype == KILN_U64 || keys->count == 0 ||
        values->count != keys->count || !kiln_dtype_is(values->dtype, KILN_CLASS_REAL))
        return KILN_OK;
    if (kiln_position_range("group_by", keys, &least, &greatest) != KILN_OK)
        return kiln_failure_code();
    uint64_t span = (uint64_t)greatest - (uint64_t)least;
    if (span / MOST_PLACES_PER_VALUE >= (uint64_t)keys->count || span >= INT32_MAX / 2)
        return KILN_OK;
    bool long_sums = combiner == KILN_SUM && kiln_dtype_widened(plan->dtype) == KILN_F32 &&
                     (keys->count > MOST_F32_VALUES || keys->count / MOST_F32_TERMS > (int64_t)span);
    if (long_sums && !keys->device->info.has_f64)
        return KILN_OK;
    plan->first = least >= 0 && least <= (int64_t)span ? 0 : least;
    plan->places = greatest - plan->first + 1;
    plan->dtype = long_sums ? KILN_F64 : plan->dtype;
    return KILN_OK;
}

/* One element of the type, which combining leaves as it is. */
static kiln_node *neutral(kiln_device *device, kiln_dtype dtype, kiln_combiner combiner)
{
    return kiln_node_scalar(device, dtype, &(kiln_shape){0},
                            kiln_op_identity(kiln_combiner_op(combiner), dtype));
}

/* Consumes `values`, which have rank 0 or are a column. */
static kiln_array *filled_table(const table *plan, const kiln_array *places, kiln_node *values,
                                kiln_combiner combiner)
{
    kiln_node *empty = values ? neutral(values->device, values->dtype, combiner) : NULL;
    return kiln_result(kiln_combine_rows(kiln_node_broadcast(empty, &(kiln_shape){1, {plan->places}}), values,
                                         kiln_handle_node("group_by", places), 1, combiner));
}

/* Keeps the places that were used, of the totals and of their keys. One that no longer holds the neutral
 * element was, so only if another is left are the keys read again. */
static void keep_used(const table *plan, const kiln_array *places, kiln_combiner combiner,
                      kiln_array **totals, kiln_array **keys)
{
    kiln_device *device = kiln_device_of(*totals);
    kiln_array *untouched = kiln_handle_new(neutral(device, kiln_dtype_of(*totals), combiner));
    int64_t doubtful = 0;
    if (kiln_item_i64(kiln_any(kiln_equal(*totals, untouched), KILN_ALL), &doubtful) != KILN_OK)
        *totals = NULL;
    if (!doubtful)
        return;
    kiln_array *used = filled_table(plan, places, kiln_constant_integer(device, KILN_U32, 1), KILN_MAX);
    *totals = kiln_filter(*totals, used);
    *keys = kiln_filter(*keys, used);
}

static kiln_array *by_table(const table *plan, const kiln_array *keys, const kiln_array *values, int axis,
                            kiln_combiner combiner, kiln_array **distinct)
{
    kiln_dtype dtype = kiln_dtype_of(values);
    kiln_shape shape = kiln_shape_of(values);
    const kiln_array *places = plan->first ? kiln_sub(kiln_cast(keys, KILN_I64), plan->first) : keys;
    if (plan->first || kiln_dtype_of(keys) != KILN_I64)
        places = kiln_cast(places, KILN_I32);
    kiln_node *column =
        kiln_node_reshape(kiln_handle_node("group_by", values), &(kiln_shape){2, {shape.size[axis], 1}});
    kiln_array *totals =
        filled_table(plan, places, kiln_convert(column, kiln_dtype_widened(plan->dtype)), combiner);
    if (!totals)
        return NULL;
    kiln_node *every = kiln_node_iota(kiln_device_of(totals), KILN_I32, &(kiln_shape){1, {plan->places}});
    *distinct = kiln_cast(kiln_handle_new(every), kiln_dtype_of(keys));
    if (plan->first)
        *distinct = kiln_add(*distinct, plan->first);
    keep_used(plan, places, combiner, &totals, distinct);
    totals = kiln_cast(totals, combiner <= KILN_PRODUCT ? kiln_dtype_total(dtype) : dtype);
    shape.size[axis] = kiln_size(totals);
    return totals ? kiln_reshape(totals, shape) : NULL;
}

static kiln_array *by_sorting(const kiln_array *keys, const kiln_array *values, int axis,
                              kiln_combiner combiner, kiln_array **distinct)
{
    kiln_array *sorted = NULL, *in_order = kiln_sort_by_key(keys, values, axis, KILN_ASCENDING, &sorted);
    return kiln_reduce_by_key(sorted, in_order, axis, combiner, distinct);
}

kiln_array *kiln_group_by(const kiln_array *keys, const kiln_array *values, int axis, kiln_combiner combiner,
                          kiln_array **distinct_keys)
{
    const char *operation = "group_by";
    const kiln_node *node = kiln_peek_axis(operation, values, &axis);
    bool valid = node && kiln_combiner_require(operation, combiner, node->dtype) == KILN_OK;
    kiln_node *given = valid ? kiln_peek_keys(operation, keys, node, axis) : NULL;
    kiln_scope *scope = given ? kiln_scope_open() : NULL;
    kiln_array *totals = NULL, *distinct = NULL;
    table plan;
    if (scope && given->shape.rank != 1)
        kiln_fail(KILN_ERROR_SHAPE, "group_by: the keys must have one axis, not %d", given->shape.rank);
    else if (scope && plan_table(&plan, given, node, combiner) == KILN_OK)
        totals = plan.places ? by_table(&plan, keys, values, axis, combiner, &distinct)
                             : by_sorting(keys, values, axis, combiner, &distinct);
    return kiln_return_several(scope, totals, 1, &distinct, &distinct_keys);
}
