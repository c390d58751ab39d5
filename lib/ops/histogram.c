/* Counting into bins: a scatter-add onto zeros. */
#include <kiln.h>

#include "base/error.h"
#include "ops/combining.h"
#include "ops/formula.h"

#include <inttypes.h>
#include <math.h>

/* From this many bins, a CPU's own sort of the values takes less than a search of the edges for each. */
enum { BINS_WORTH_SORTING = 4 };

/* The sum of the weights for each of `length` bins. Consumes both; the weights have rank 0 or the bins'
 * shape. */
static kiln_node *summed(const char *operation, kiln_node *bins, kiln_node *weights, int64_t length)
{
    kiln_shape shape = {1, {length}};
    kiln_node *zeros = NULL;
    if (bins && weights && kiln_shape_check(operation, &shape, weights->dtype) == KILN_OK) {
        zeros = kiln_node_broadcast(kiln_constant(bins->device, weights->dtype, 0), &shape);
        if (weights->shape.rank > 0)
            weights = kiln_node_reshape(weights, &(kiln_shape){2, {bins->count, 1}});
        if (bins->dtype != KILN_I64)
            bins = kiln_convert(bins, length <= INT32_MAX ? KILN_I32 : KILN_I64);
    }
    return kiln_combine_rows(zeros, weights, kiln_flattened(bins), 1, KILN_SUM);
}

static kiln_array *count_bins(kiln_node *bins, kiln_node *weights, int64_t min_length)
{
    int64_t least = 0, greatest = -1;
    kiln_status status = weights ? KILN_OK : kiln_failure_code();
    if (status == KILN_OK && min_length < 0)
        status = kiln_fail(KILN_ERROR_ARGUMENT, "bincount: min_length must be 0 or more, not %" PRId64,
                           min_length);
    if (status == KILN_OK && bins->count > 0)
        status = kiln_position_range("bincount", bins, &least, &greatest);
    if (status == KILN_OK && least < 0)
        status = kiln_fail(KILN_ERROR_INDEX,
                           "bincount: bin %" PRId64 " is out of range: none may be negative", least);
    if (status == KILN_OK)
        status = kiln_size_add("bincount", &greatest, 1);
    return kiln_result(summed("bincount", status == KILN_OK ? kiln_node_retain(bins) : NULL, weights,
                              greatest > min_length ? greatest : min_length));
}

kiln_array *kiln_bincount(const kiln_array *bins, int64_t min_length)
{
    kiln_node *node = kiln_peek_positions("bincount", bins);
    return node ? count_bins(node, kiln_constant_integer(node->device, KILN_I64, 1), min_length) : NULL;
}

kiln_array *kiln_bincount_weighted(const kiln_array *bins, const kiln_array *weights, int64_t min_length)
{
    kiln_node *node = kiln_peek_positions("bincount", bins),
              *given = node ? kiln_handle_node("bincount", weights) : NULL;
    if (!given)
        return NULL;
    given = kiln_convert(given, kiln_dtype_is(given->dtype, KILN_CLASS_INEXACT) ? given->dtype : KILN_F64);
    return count_bins(node, kiln_stretch("bincount", given, &node->shape), min_length);
}

/* Counts elements by their bin, from 0 to `bins`; those in that last one are dropped. Consumes `bin`. */
static kiln_array *count_all_but_last(kiln_node *bin, int64_t bins)
{
    kiln_node *one = bin ? kiln_constant_integer(bin->device, KILN_I64, 1) : NULL;
    return kiln_result(kiln_narrowed(summed("histogram", bin, one, bins + 1), 0, 0, bins));
}

/* The lower edge of a bin, computed as kiln_linspace does and rounded to the formula's type. */
static kiln_node *edge_of(kiln_formula *f, kiln_node *bin, double low, double width)
{
    kiln_dtype exact = f->device->info.has_f64 ? KILN_F64 : f->type;
    kiln_node *rise =
        times(f, converted(f, bin, exact), kiln_formula_hold(f, kiln_constant(f->device, exact, width)));
    return converted(f, plus(f, rise, kiln_formula_hold(f, kiln_constant(f->device, exact, low))), f->type);
}

/* Scaling finds the bin to within one, and the rounded edges themselves decide. */
static kiln_node *equal_bins(kiln_node *values, kiln_dtype dtype, int64_t bins, double low, double high)
{
    kiln_formula formula, *f = &formula;
    kiln_formula_open(f, "histogram", values->device, dtype);
    kiln_dtype index = bins < INT32_MAX ? KILN_I32 : KILN_I64;
    double width = (high - low) / (double)bins;
    kiln_node *x = converted(f, values, dtype), *last = whole(f, index, bins - 1);
    kiln_node *bin = smaller(f, converted(f, scaled(f, minus(f, x, number(f, low)), 1 / width), index), last);
    kiln_node *next = plus(f, bin, whole(f, index, 1));
    bin = minus(f, pick(f, at_most(f, edge_of(f, next, low, width), x), next, bin),
                converted(f, less(f, x, edge_of(f, bin, low, width)), index));
    kiln_node *inside = both(f, at_most(f, number(f, low), x), at_most(f, x, number(f, high)));
    bin = larger(f, smaller(f, bin, last), whole(f, index, 0));
    return kiln_formula_close(f, pick(f, inside, bin, whole(f, index, bins)));
}

kiln_array *kiln_histogram(const kiln_array *array, int64_t bins, double low, double high)
{
    kiln_node *values = kiln_handle_peek("histogram", array);
    if (!values || kiln_dtype_require("histogram", values->dtype, KILN_CLASS_REAL) != KILN_OK)
        return NULL;
    if (bins < 1 || !(low < high) || !isfinite(high - low)) {
        kiln_fail(KILN_ERROR_ARGUMENT, "histogram: %s",
                  bins < 1 ? "there must be at least one bin"
                           : "low must be less than high, and both finite");
        return NULL;
    }
    if (kiln_shape_check("histogram", &(kiln_shape){2, {bins, 2}}, KILN_I64) != KILN_OK)
        return NULL;
    bool narrow = values->dtype == KILN_F16 || values->dtype == KILN_F32 ||
                  (!values->device->info.has_f64 && kiln_dtypes[values->dtype].size < 4);
    return count_all_but_last(equal_bins(values, narrow ? KILN_F32 : KILN_F64, bins, low, high), bins);
}

static kiln_status check_edges(const kiln_array *edges, const kiln_node *node)
{
    if (node->shape.rank != 1 || node->count < 2)
        return kiln_fail(KILN_ERROR_SHAPE,
                         "histogram: the edges must be one axis of at least 2 numbers, not shape %s",
                         kiln_shape_text(&node->shape).text);
    int64_t rising = 0;
    kiln_array *pairs = kiln_less_equal(kiln_slice(edges, KILN_INDEX(KILN_UNTIL(-1))),
                                        kiln_slice(edges, KILN_INDEX(KILN_FROM(1))));
    if (kiln_item_i64(kiln_all(pairs, KILN_ALL), &rising) != KILN_OK)
        return kiln_failure_code();
    return rising ? KILN_OK
                  : kiln_fail(KILN_ERROR_ARGUMENT,
                              "histogram: an edge is NaN, or below the one before; sort them");
}

static kiln_array *count_by_sorting(const kiln_array *array, const kiln_array *edges)
{
    kiln_array *sorted = kiln_sort(kiln_flatten(array), 0, KILN_ASCENDING);
    kiln_array *starts = kiln_searchsorted(sorted, kiln_slice(edges, KILN_INDEX(KILN_UNTIL(-1))), KILN_LEFT);
    kiln_array *end = kiln_searchsorted(sorted, kiln_slice(edges, KILN_INDEX(KILN_FROM(-1))), KILN_RIGHT);
    /* Left lazy, they would hold on to the sorted values. */
    if (kiln_eval(starts, end) != KILN_OK)
        return NULL;
    return kiln_diff(kiln_concatenate(KILN_ARRAYS(starts, end), 0), 1, 0);
}

kiln_array *kiln_histogram_edges(const kiln_array *array, const kiln_array *edges)
{
    const kiln_node *values = kiln_handle_peek("histogram", array);
    const kiln_node *node = values ? kiln_handle_peek("histogram", edges) : NULL;
    bool real = node && kiln_dtype_require("histogram", kiln_promote(values->dtype, node->dtype),
                                           KILN_CLASS_REAL) == KILN_OK;
    kiln_scope *scope = real ? kiln_scope_open() : NULL;
    if (!scope || check_edges(edges, node) != KILN_OK)
        return kiln_scope_return(scope, NULL);
    int64_t bins = node->count - 1;
    if (values->device->plugin->sort && bins >= BINS_WORTH_SORTING)
        return kiln_scope_return(scope, count_by_sorting(array, edges));
    kiln_array *bin = kiln_searchsorted(kiln_slice(edges, KILN_INDEX(KILN_RANGE(1, -1))), array, KILN_RIGHT);
    kiln_array *inside = kiln_logical_and(kiln_less_equal(kiln_slice(edges, KILN_INDEX(0)), array),
                                          kiln_less_equal(array, kiln_slice(edges, KILN_INDEX(-1))));
    return kiln_scope_return(
        scope, count_all_but_last(kiln_handle_node("histogram", kiln_where(inside, bin, bins)), bins));
}
