/* Medians and quantiles, read from rows that are in order at the places that matter. */
#include "ops/combining.h"
#include "ops/numerics/pieces.h"

#include <math.h>
#include <stdlib.h>

enum {
    /* From this length on, one row is narrowed down by a sample before it is sorted. */
    LEAST_SAMPLED_LENGTH = 1 << 16,
    /* Shorter rows are sorted whole in any case. */
    LEAST_SELECTED_LENGTH = 256,
    /* A sort widens its keys to this size, so a long row of narrower numbers is searched by counting. */
    LEAST_KEY_BYTES = 4,
    LEAST_COUNTED_LENGTH = 1 << 17
};

typedef struct rows {
    kiln_array *values; /* (rows, length) */
    int64_t count, length;
    kiln_shape shape; /* of the result for one fraction */
    kiln_dtype dtype;
} rows;

/* Lays the array out with the axes as each row. On failure `values` is NULL. */
static rows rows_of(const char *operation, const kiln_array *array, kiln_axes axes, size_t count,
                    const double *fractions)
{
    const kiln_node *node = kiln_handle_peek(operation, array);
    if (!node || kiln_dtype_require(operation, node->dtype, KILN_CLASS_REAL) != KILN_OK ||
        kiln_axes_spell_out(operation, node->shape.rank, &axes) != KILN_OK)
        return (rows){0};
    for (size_t i = 0; i < count; i++)
        if (!fractions || !(fractions[i] >= 0 && fractions[i] <= 1)) {
            kiln_fail(KILN_ERROR_ARGUMENT, "%s: fraction number %zu is not from 0 to 1", operation, i);
            return (rows){0};
        }
    rows r = {.length = 1, .shape = node->shape, .dtype = kiln_dtype_fractional(node->dtype)};
    kiln_axes order = kiln_order_ending_with(node->shape.rank, &axes);
    for (int i = 0; i < axes.count; i++) {
        r.length *= r.shape.size[axes.axis[i]];
        r.shape.size[axes.axis[i]] = 1;
    }
    r.count = kiln_shape_count(&r.shape);
    if (!axes.keep) {
        r.shape.rank -= axes.count;
        for (int axis = 0; axis < r.shape.rank; axis++)
            r.shape.size[axis] = node->shape.size[order.axis[axis]];
    }
    r.values = kiln_reshape(kiln_permute(array, order), KILN_SHAPE(r.count, r.length));
    return r;
}

/* Exact at the ends and between equal neighbours, infinite ones too. */
static kiln_array *between(const rows *r, const kiln_array *below, const kiln_array *above,
                           const kiln_array *t)
{
    kiln_dtype working = kiln_dtype_working(r->dtype);
    kiln_array *low = kiln_cast(below, working), *high = kiln_cast(above, working),
               *share = kiln_cast(t, working);
    kiln_array *blend = kiln_add(kiln_mul(low, kiln_sub(1, share)), kiln_mul(high, share));
    return kiln_where(kiln_logical_or(kiln_equal(share, 0), kiln_equal(low, high)), low,
                      kiln_clip(blend, low, high));
}

static kiln_array *column(const kiln_array *sorted, int64_t position)
{
    return kiln_range_along(sorted, 1, position, position + 1);
}

/* `sorted` holds each row's sorted elements from place `first` on, and ends with a NaN if the row has one. */
static kiln_array *quantile_of_sorted(const rows *r, const kiln_array *sorted, int64_t first, double fraction)
{
    if (r->length == 0)
        return kiln_full_beside(sorted, NAN, r->dtype, KILN_SHAPE(r->count, 1));
    double place = fraction * (double)(r->length - 1);
    int64_t below = (int64_t)place, last = kiln_length(sorted, 1) - 1;
    kiln_array *t =
        kiln_full_beside(sorted, place - (double)below, kiln_dtype_working(r->dtype), KILN_SCALAR);
    kiln_array *value =
        between(r, column(sorted, below - first), column(sorted, kiln_lesser(below - first + 1, last)), t);
    return kiln_where(kiln_isnan(column(sorted, last)), NAN, value);
}

/* NaN sorts last, so each row has its own place among the numbers before it. */
static kiln_array *quantile_of_numbers(const rows *r, const kiln_array *sorted, double fraction)
{
    kiln_array *last =
        kiln_maximum(kiln_sub(r->length - 1, kiln_count(kiln_isnan(sorted), KILN_KEEP(KILN_AXIS(1)))), 0);
    kiln_array *place =
        kiln_mul(kiln_cast(last, kiln_device_of(r->values)->info.has_f64 ? KILN_F64 : KILN_F32), fraction);
    kiln_array *below = kiln_minimum(kiln_cast(place, KILN_I64), last);
    return between(r, kiln_take_along_axis(sorted, below, 1),
                   kiln_take_along_axis(sorted, kiln_minimum(kiln_add(below, 1), last), 1),
                   kiln_sub(place, kiln_floor(place)));
}

/* Floyd and Rivest's selection. A sorted sample gives two values that the quantile all but surely lies
 * between, and only the few elements between those are kept; `*first` is how many lie below. If the sample
 * misled, it gives the whole row. */
static kiln_array *narrowed(const rows *r, double fraction, int64_t *first)
{
    enum { DEVIATIONS = 4 };
    kiln_array *row = kiln_stored(kiln_flatten(r->values));
    /* An odd step keeps clear of the commonest periods. */
    int64_t step = (int64_t)cbrt((double)r->length) * 2 + 1, size = (r->length + step - 1) / step;
    kiln_array *sample =
        kiln_sort(kiln_slice(row, KILN_INDEX(KILN_STEP(0, KILN_OPEN, step))), 0, KILN_ASCENDING);
    double centre = fraction * (double)size, margin = DEVIATIONS * (sqrt(centre * (1 - fraction)) + 1);
    if (centre < margin || centre + margin >= (double)size)
        return r->values;
    kiln_array *too_low = kiln_less(row, kiln_slice(sample, KILN_INDEX((int64_t)(centre - margin))));
    kiln_array *too_high = kiln_greater(row, kiln_slice(sample, KILN_INDEX((int64_t)(centre + margin))));
    kiln_array *kept = kiln_filter(row, kiln_logical_not(kiln_logical_or(too_low, too_high)));
    if (!kept || kiln_item_i64(kiln_count(too_low, KILN_ALL), first) != KILN_OK)
        return NULL;
    int64_t below = (int64_t)(fraction * (double)(r->length - 1));
    if (below >= *first && below + 1 < *first + kiln_size(kept))
        return kiln_expand_dims(kept, 0);
    *first = 0;
    return r->values;
}

/* The values of a narrow type are numbered in order; an f16's number is its bits, with its sign. */
static double value_numbered(kiln_dtype dtype, int number)
{
    enum { FRACTION_BITS = 10, ONE = 1 << FRACTION_BITS, INFINITE = 0x7c00, LEAST_EXPONENT = -24 };
    if (dtype != KILN_F16)
        return number;
    int bits = abs(number), exponent = bits >> FRACTION_BITS;
    double size =
        exponent ? ldexp(ONE + bits % ONE, exponent - 1 + LEAST_EXPONENT) : ldexp(bits, LEAST_EXPONENT);
    return copysign(bits >= INFINITE ? INFINITY : size, number);
}

/* The element at `place` in the sorted row, and how many are no greater, by bisection over the values. */
static kiln_status select_by_counting(const kiln_array *row, int64_t place, float *value, int64_t *reach)
{
    kiln_dtype dtype = kiln_dtype_of(row);
    int values = 1 << 8 * kiln_dtype_size(dtype);
    int low = kiln_dtype_is(dtype, KILN_CLASS_SIGNED | KILN_CLASS_FLOAT) ? -values / 2 : 0,
        high = low + values - 1;
    kiln_status status = KILN_OK;
    for (*reach = INT64_MAX; low < high && status == KILN_OK;) {
        int middle = low + (high - low) / 2;
        int64_t count = 0;
        kiln_scope *scope = kiln_scope_open();
        kiln_array *within = dtype == KILN_F16 ? kiln_less_equal(row, value_numbered(dtype, middle))
                                               : kiln_less_equal(row, middle);
        status = kiln_item_i64(kiln_count(within, KILN_ALL), &count);
        kiln_scope_close(scope);
        *(count > place ? &high : &low) = middle + (count <= place);
        *reach = count > place ? count : *reach;
    }
    *value = (float)value_numbered(dtype, low);
    return status;
}

static kiln_array *quantile_by_counting(rows r, double fraction, bool skips_nan)
{
    int64_t nans = 0, reach = 0;
    if (r.dtype == KILN_F16 && kiln_item_i64(kiln_count(kiln_isnan(r.values), KILN_ALL), &nans) != KILN_OK)
        return NULL;
    r.length -= nans;
    if (r.length == 0 || (nans && !skips_nan))
        return kiln_full_beside(r.values, NAN, r.dtype, KILN_SHAPE(1, 1));
    int64_t below = (int64_t)(fraction * (double)(r.length - 1));
    float pair[2];
    kiln_status status = select_by_counting(r.values, below, &pair[0], &reach);
    pair[1] = pair[0];
    if (status == KILN_OK && reach == below + 1 && reach < r.length)
        status = select_by_counting(r.values, reach, &pair[1], &reach);
    kiln_array *sorted =
        status == KILN_OK ? kiln_upload_beside(r.values, pair, KILN_F32, KILN_SHAPE(1, 2)) : NULL;
    return sorted ? quantile_of_sorted(&r, sorted, below, fraction) : NULL;
}

typedef struct request {
    size_t count;
    const double *fractions;
    bool skips_nan;
    bool stacked; /* the result has an axis for the fractions */
    rows rows;
    kiln_array *result; /* (rows, count) */
} request;

/* Sorts the rows as far as the quantiles need. They start at place `first` of the whole rows. */
static kiln_array *put_in_order(const request *q, const kiln_array *values, int64_t first)
{
    double least = 1, most = 0, last = (double)(q->rows.length - 1);
    for (size_t i = 0; i < q->count; i++) {
        least = fmin(least, q->fractions[i]);
        most = fmax(most, q->fractions[i]);
    }
    return kiln_sort_places(values, (int64_t)(least * last) - first, (int64_t)(most * last) + 2 - first);
}

/* Rows without NaN have their quantiles at known places, and on the host it costs little to look. */
static kiln_status find_nan(const rows *r, bool *possible)
{
    if (!*possible || r->length < LEAST_SELECTED_LENGTH || !kiln_device_of(r->values)->info.host_memory)
        return KILN_OK;
    bool numbers = false;
    kiln_status status = kiln_holds(kiln_equal(r->values, r->values), &numbers);
    *possible = !numbers;
    return status;
}

static kiln_status answer_rows(void *context, const kiln_box *box)
{
    const request *q = context;
    rows r = q->rows;
    r.count = box->shape.size[0];
    r.values = kiln_range_along(r.values, 0, box->first[0], box->first[0] + r.count);
    bool skips_nan = q->skips_nan;
    if (!r.values || find_nan(&r, &skips_nan) != KILN_OK)
        return kiln_failure_code();
    int64_t first = 0;
    bool counted = r.count == 1 && r.length >= LEAST_COUNTED_LENGTH &&
                   kiln_dtype_size(kiln_dtype_of(r.values)) < LEAST_KEY_BYTES;
    bool sampled = q->count == 1 && !skips_nan && r.count == 1 && r.length >= LEAST_SAMPLED_LENGTH;
    kiln_array *ready = counted   ? (r.values = kiln_contiguous(r.values))
                        : sampled ? narrowed(&r, q->fractions[0], &first)
                                  : r.values;
    if (!counted)
        ready = skips_nan ? kiln_sort(ready, 1, KILN_ASCENDING) : put_in_order(q, ready, first);
    kiln_status status = ready ? KILN_OK : kiln_failure_code();
    for (size_t i = 0; i < q->count && status == KILN_OK; i++) {
        kiln_box place = {{box->first[0], (int64_t)i}, KILN_SHAPE(r.count, 1)};
        status = kiln_fill(kiln_box_of(q->result, &place),
                           counted     ? quantile_by_counting(r, q->fractions[i], skips_nan)
                           : skips_nan ? quantile_of_numbers(&r, ready, q->fractions[i])
                                       : quantile_of_sorted(&r, ready, first, q->fractions[i]));
    }
    return status;
}

static kiln_array *answer(request *q)
{
    const rows *r = &q->rows;
    kiln_array *table = kiln_blank_beside(r->values, r->dtype, KILN_SHAPE((int64_t)q->count, r->count));
    q->result = kiln_transpose(table);
    if (!q->result)
        return NULL;
    /* A row is copied and sorted. */
    double key_bytes =
        (double)kiln_larger((int64_t)kiln_dtype_size(kiln_dtype_of(r->values)), LEAST_KEY_BYTES);
    kiln_pieces pieces = {.device = kiln_device_of(table),
                          .space = KILN_SHAPE(r->count),
                          .bytes_each = 2 * key_bytes * (double)r->length,
                          .operand_bytes = kiln_bytes_of(r->values)};
    kiln_shape shape = q->stacked ? KILN_SHAPE((int64_t)q->count) : KILN_SCALAR;
    for (int axis = 0; axis < r->shape.rank; axis++)
        shape = kiln_shape_with(shape, r->shape.size[axis]);
    return kiln_in_pieces(&pieces, answer_rows, q) == KILN_OK ? kiln_reshape(table, shape) : NULL;
}

static kiln_array *quantiles(const char *operation, const kiln_array *array, kiln_axes axes, request *q)
{
    kiln_scope *scope = kiln_scope_open();
    q->rows = rows_of(operation, array, axes, q->count, q->fractions);
    q->skips_nan &= q->rows.length > 0 && kiln_dtype_is(kiln_dtype_of(array), KILN_CLASS_FLOAT);
    return kiln_scope_return(scope, answer(q));
}

kiln_array *kiln_median(const kiln_array *array, kiln_axes axes)
{
    return quantiles("median", array, axes, &(request){1, .fractions = &(double){0.5}});
}

kiln_array *kiln_quantile(const kiln_array *array, double fraction, kiln_axes axes)
{
    return quantiles("quantile", array, axes, &(request){1, .fractions = &fraction});
}

kiln_array *kiln_quantiles(const kiln_array *array, size_t count, const double *fractions, kiln_axes axes)
{
    if (count == 0)
        return KILN_REFUSE(KILN_ERROR_ARGUMENT, "quantiles: needs at least one fraction");
    return quantiles("quantiles", array, axes, &(request){count, fractions, .stacked = true});
}

kiln_array *kiln_nanmedian(const kiln_array *array, kiln_axes axes)
{
    return quantiles("nanmedian", array, axes, &(request){1, &(double){0.5}, .skips_nan = true});
}

kiln_array *kiln_nanquantile(const kiln_array *array, double fraction, kiln_axes axes)
{
    return quantiles("nanquantile", array, axes, &(request){1, &fraction, .skips_nan = true});
}
