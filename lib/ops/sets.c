/* Searching sorted arrays, distinct elements, and the set operations. */
#include <kiln.h>

#include "base/error.h"
#include "ops/combining.h"
#include "ops/formula.h"

enum {
    /* Up to here, comparing whole vectors with every member of a set beats a search. */
    SMALL_SET = 128,
    /* Searching a large set for one element takes about as long as sorting this many. */
    SEARCH_COST = 32
};

static kiln_node *part_of(kiln_formula *f, kiln_node *z, int part)
{
    return kiln_formula_hold(f, kiln_node_part(kiln_node_retain(z), part));
}

/* Whether `a` comes strictly before `b` in a sort. */
static kiln_node *precedes(kiln_formula *f, kiln_node *a, kiln_node *b)
{
    if (!a || !kiln_dtype_is(a->dtype, KILN_CLASS_COMPLEX))
        return binary(f, KILN_OP_ABOVE, b, a);
    kiln_node *before = whole(f, KILN_BOOL, 0);
    for (int field = 0; field < 4; field++) { /* from the least significant, as in a sort */
        kiln_node *x = part_of(f, a, 1 - field % 2), *y = part_of(f, b, 1 - field % 2);
        if (field >= 2) {
            x = converted(f, is_nan(f, x), KILN_U8);
            y = converted(f, is_nan(f, y), KILN_U8);
        }
        before = either(f, binary(f, KILN_OP_ABOVE, y, x),
                        both(f, before, inverted(f, binary(f, KILN_OP_ABOVE, x, y))));
    }
    return before;
}

/* One step of a binary search: `base` plus `advance` where the element at `base + offset` goes before the
 * value. Consumes `base`. */
static kiln_node *search_step(kiln_node *sorted, kiln_node *values, kiln_side side, kiln_node *base,
                              int64_t offset, int64_t advance)
{
    kiln_formula formula, *f = &formula;
    kiln_formula_open(f, "searchsorted", sorted->device, KILN_I64);
    kiln_formula_hold(f, base);
    kiln_node *probe = offset ? plus(f, base, whole(f, KILN_I64, offset)) : base;
    kiln_node *moved = advance == offset ? probe : plus(f, base, whole(f, KILN_I64, advance));
    kiln_node *element =
        kiln_node_gather("searchsorted", kiln_node_retain(sorted), kiln_node_retain(probe), 0, false);
    element = kiln_formula_hold(f, kiln_convert(element, values->dtype));
    return kiln_formula_close(f, side == KILN_LEFT ? pick(f, precedes(f, element, values), moved, base)
                                                   : pick(f, precedes(f, values, element), base, moved));
}

/* Every value takes the same steps, with no branch, so the whole search is gathers in one fused kernel.
 * Consumes the values. */
static kiln_node *search(kiln_node *sorted, kiln_node *values, kiln_side side)
{
    if (!values || kiln_eval_nodes(1, &sorted) != KILN_OK) {
        kiln_node_release(values);
        return NULL;
    }
    kiln_shape shape = values->shape;
    values = kiln_flattened(values);
    kiln_node *base = values ? kiln_node_scalar(sorted->device, KILN_I64, &values->shape, 0) : NULL;
    for (int64_t left = sorted->count; base && left > 1; left -= left / 2)
        base = search_step(sorted, values, side, base, left / 2, left / 2);
    if (base && sorted->count > 0)
        base = search_step(sorted, values, side, base, 0, 1);
    kiln_node_release(values);
    return kiln_node_reshape(base, &shape);
}

kiln_array *(kiln_searchsorted)(const kiln_array *sorted, kiln_operand values, kiln_side side)
{
    const char *operation = "searchsorted";
    kiln_node *node = kiln_handle_peek(operation, sorted);
    kiln_dtype dtype;
    kiln_device *device;
    if (!node || kiln_choice_require(operation, "kiln_side", (int)side, KILN_RIGHT + 1) != KILN_OK ||
        kiln_operands_promote(operation, 2, (kiln_operand[]){kiln_operand_array(sorted), values}, &dtype,
                              &device) != KILN_OK)
        return NULL;
    if (node->shape.rank != 1) {
        kiln_fail(KILN_ERROR_SHAPE, "searchsorted: the sorted array must have one axis, not shape %s",
                  kiln_shape_text(&node->shape).text);
        return NULL;
    }
    bool integers = kiln_operand_is_whole(values) && kiln_dtype_is(dtype, KILN_CLASS_INTEGER);
    int beyond = integers ? kiln_operand_beyond(values, dtype) : 0;
    if (beyond)
        return kiln_result(kiln_constant_integer(device, KILN_I64, beyond < 0 ? 0 : node->count));
    kiln_node *sought =
        kiln_convert(kiln_operand_node(operation, values, dtype, device), kiln_dtype_widened(dtype));
    return kiln_result(search(node, sought, side));
}

/* For each element, which run of the sorted array it is in. */
static kiln_array *run_numbers(const kiln_array *heads, const kiln_array *order)
{
    kiln_array *runs = kiln_sub(kiln_cumsum(heads, 0), 1);
    return kiln_set(kiln_mul(order, 0), KILN_INDEX(order), runs);
}

static kiln_array *run_lengths(const kiln_array *starts, int64_t total)
{
    return kiln_diff(kiln_pad_constant(starts, KILN_SHAPE(0), KILN_SHAPE(1), total), 1, 0);
}

kiln_array *kiln_unique_all(const kiln_array *array, kiln_array **first, kiln_array **inverse,
                            kiln_array **counts)
{
    kiln_scope *scope = kiln_handle_peek("unique", array) ? kiln_scope_open() : NULL;
    kiln_array *others[3] = {NULL}, *result = NULL;
    if (scope) {
        kiln_array *flat = kiln_flatten(array), *order = NULL;
        kiln_array *sorted = first || inverse ? kiln_top_k(flat, kiln_size(array), 0, KILN_ASCENDING, &order)
                                              : kiln_sort(flat, 0, KILN_ASCENDING);
        kiln_array *heads = kiln_run_edges(sorted, 0, false);
        result = kiln_filter(sorted, heads);
        others[0] = first ? kiln_filter(order, heads) : NULL;
        others[1] = inverse ? kiln_reshape(run_numbers(heads, order), kiln_shape_of(array)) : NULL;
        others[2] = counts ? run_lengths(kiln_nonzero(heads), kiln_size(array)) : NULL;
    }
    return kiln_return_several(scope, result, 3, others, (kiln_array * *const[]){first, inverse, counts});
}

kiln_array *kiln_unique(const kiln_array *array)
{
    return kiln_unique_all(array, NULL, NULL, NULL);
}

/* Whether each element is in `sorted`, which has one axis. */
static kiln_array *found_in(const kiln_array *array, const kiln_array *sorted)
{
    int64_t count = kiln_size(sorted);
    if (count == 0)
        return kiln_logical_and(array, false);
    kiln_array *nearest = kiln_minimum(kiln_searchsorted(sorted, array, KILN_LEFT), count - 1);
    return kiln_equal(kiln_take(sorted, nearest, 0), array);
}

static kiln_array *members(const kiln_array *array, const kiln_array *set)
{
    if (kiln_size(set) <= SMALL_SET && kiln_rank(array) < KILN_MAX_RANK)
        return kiln_any(kiln_equal(kiln_expand_dims(array, -1), kiln_flatten(set)), KILN_AXIS(-1));
    return found_in(array, kiln_sort(kiln_flatten(set), 0, KILN_ASCENDING));
}

static kiln_array *in_either(const kiln_array *a, const kiln_array *b)
{
    return kiln_unique(kiln_concatenate(KILN_ARRAYS(kiln_flatten(a), kiln_flatten(b)), 0));
}

static kiln_array *distinct_as_both(const kiln_array *a, const kiln_array *b)
{
    return kiln_unique(kiln_cast(a, kiln_promote(kiln_dtype_of(a), kiln_dtype_of(b))));
}

/* The elements that are in both or in only one of two sets, which are of one type and not both empty. Sorted
 * together, an element of both is next to its twin. */
static kiln_array *by_merging(const kiln_array *a, const kiln_array *b, bool shared)
{
    kiln_array *merged = kiln_sort(kiln_concatenate(KILN_ARRAYS(a, b), 0), 0, KILN_ASCENDING);
    kiln_array *earlier = kiln_slice(merged, KILN_INDEX(KILN_UNTIL(-1)));
    kiln_array *twins = kiln_equal(earlier, kiln_slice(merged, KILN_INDEX(KILN_FROM(1))));
    if (shared)
        return kiln_filter(earlier, twins);
    kiln_array *paired = kiln_logical_or(kiln_pad(twins, KILN_SHAPE(1), KILN_SHAPE(0), KILN_PAD_ZERO),
                                         kiln_pad(twins, KILN_SHAPE(0), KILN_SHAPE(1), KILN_PAD_ZERO));
    return kiln_filter(merged, kiln_logical_not(paired));
}

static bool is_worth_merging(const kiln_array *distinct, const kiln_array *set)
{
    return kiln_size(set) > SMALL_SET && kiln_size(distinct) > kiln_size(set) / SEARCH_COST &&
           kiln_dtype_of(distinct) == kiln_promote(kiln_dtype_of(distinct), kiln_dtype_of(set));
}

static kiln_array *also_in(const kiln_array *distinct, const kiln_array *set)
{
    return is_worth_merging(distinct, set) ? by_merging(distinct, distinct_as_both(set, distinct), true)
                                           : kiln_filter(distinct, members(distinct, set));
}

static kiln_array *in_both(const kiln_array *a, const kiln_array *b)
{
    return also_in(distinct_as_both(a, b), b);
}

static kiln_array *in_first_only(const kiln_array *a, const kiln_array *b)
{
    kiln_array *distinct = kiln_unique(a);
    return is_worth_merging(distinct, b) ? by_merging(distinct, also_in(distinct, b), false)
                                         : kiln_filter(distinct, kiln_logical_not(members(distinct, b)));
}

static kiln_array *in_one_only(const kiln_array *a, const kiln_array *b)
{
    kiln_array *from_a = distinct_as_both(a, b), *from_b = distinct_as_both(b, a);
    return kiln_size(a) == 0 ? from_b : by_merging(from_a, from_b, false);
}

static kiln_array *on_sets(const char *operation, kiln_array *(*rule)(const kiln_array *, const kiln_array *),
                           const kiln_array *a, const kiln_array *b)
{
    kiln_scope *scope =
        kiln_handle_peek(operation, a) && kiln_handle_peek(operation, b) ? kiln_scope_open() : NULL;
    return scope ? kiln_scope_return(scope, rule(a, b)) : NULL;
}

kiln_array *kiln_isin(const kiln_array *array, const kiln_array *set)
{
    return on_sets("isin", members, array, set);
}

kiln_array *kiln_union(const kiln_array *a, const kiln_array *b)
{
    return on_sets("union", in_either, a, b);
}

kiln_array *kiln_intersection(const kiln_array *a, const kiln_array *b)
{
    return on_sets("intersection", in_both, a, b);
}

kiln_array *kiln_difference(const kiln_array *a, const kiln_array *b)
{
    return on_sets("difference", in_first_only, a, b);
}

kiln_array *kiln_symmetric_difference(const kiln_array *a, const kiln_array *b)
{
    return on_sets("symmetric_difference", in_one_only, a, b);
}
