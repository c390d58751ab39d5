/* Reductions along a dimension, over a whole array and by key, from ArrayFire's group "algorithm". */
#include "convention.h"
#include "promise.h"

#include <math.h>

typedef enum fold { SUM, PRODUCT, MIN, MAX, COUNT, ALL_TRUE, ANY_TRUE } fold;

/* In place of a dimension. */
enum { WHOLE = -1 };

static kiln_array *without_nan(kiln_array *x, double instead)
{
    return holds(x, INEXACT) ? kiln_where(kiln_isnan(x), instead, x) : x;
}

/* What a least or a greatest element is judged by. NaN never wins. */
static kiln_array *merit(kiln_array *x, fold kind)
{
    x = holds(x, COMPLEX) ? kiln_abs(x) : x;
    if (!holds(x, FLOAT))
        return x;
    return kind == MIN ? kiln_fmin(INFINITY, x) : kiln_fmax(-INFINITY, x);
}

/* Of equals, the least is the last and the greatest is the first. */
static kiln_array *position_of(kiln_array *x, fold kind, int dim)
{
    if (kind == MAX)
        return kiln_argmax(merit(x, kind), along(dim));
    kiln_array *from_end = kiln_argmin(kiln_flip(merit(x, kind), KILN_AXIS(axis_of(dim))), along(dim));
    /* Arithmetic in 64 bits would halve the lanes of the whole kernel. */
    return kiln_sub(size_of(x, dim) - 1,
                    size_of(x, dim) <= UINT32_MAX ? kiln_cast(from_end, KILN_U32) : from_end);
}

static kiln_array *extreme(kiln_array *x, fold kind, int dim)
{
    if (!not_empty(x))
        return NULL;
    if (!holds(x, COMPLEX))
        return (kind == MIN ? kiln_min : kiln_max)(merit(x, kind), dim == WHOLE ? EVERY_DIM : along(dim));
    if (dim == WHOLE)
        x = column_of(x), dim = 0;
    return kiln_take_along_axis(x, position_of(x, kind, dim), axis_of(dim));
}

static kiln_dtype result_type(const kiln_array *x, fold kind)
{
    kiln_dtype dtype = kiln_dtype_of(x);
    if (kind == SUM || (kind == PRODUCT && !is_b8(x)))
        return kiln_af_widened(dtype);
    return kind == COUNT ? KILN_U32 : kind == MIN || kind == MAX ? dtype : KILN_BOOL;
}

/* Integers come out with 64 bits. */
static kiln_array *folded_wide(kiln_array *x, fold kind, int dim)
{
    static kiln_array *(*const functions[])(const kiln_array *, kiln_axes) = {[SUM] = kiln_sum,
                                                                              [PRODUCT] = kiln_prod,
                                                                              [COUNT] = kiln_count,
                                                                              [ALL_TRUE] = kiln_all,
                                                                              [ANY_TRUE] = kiln_any};
    if (kind == MIN || kind == MAX)
        return extreme(x, kind, dim);
    return functions[kind](holds(x, TYPE(F16)) ? kiln_cast(x, KILN_F32) : b8_as_truth(x),
                           dim == WHOLE ? EVERY_DIM : along(dim));
}

static kiln_array *folded(kiln_array *x, fold kind, int dim)
{
    return as_type(folded_wide(x, kind, dim), result_type(x, kind));
}

/* Along a dimension that the array does not have, ArrayFire gives it back as it is. */
static kiln_array *reduce(kiln_array *x, fold kind, int dim)
{
    return !valid_dim(dim) ? NULL : dim >= kiln_af_rank(x) ? x : folded(x, kind, dim);
}

/* `dim` is NULL for the whole array. The commonest reduction, a sum of floats, is one call of Kiln's. */
static bool give_reduced(af_array *out, kiln_af_cell *cell, fold kind, const int *dim)
{
    kiln_array *x = value_in(cell);
    if (!x)
        return false;
    if (kind != SUM || !is_among(cell->form.dtype, TYPE(F32) | TYPE(F64)) ||
        (dim && (*dim < 0 || *dim >= kiln_af_rank_of_dims(cell->form.dims))))
        return with_scope() && kiln_af_give(out, dim ? reduce(x, kind, *dim) : folded(x, kind, WHOLE));
    static const kiln_axes whole = {-1, {0}, true},
                           lines[] = {{1, {3}, true}, {1, {2}, true}, {1, {1}, true}, {1, {0}, true}};
    if (!kiln_af_give_formed(out, kiln_sum(x, dim ? lines[*dim] : whole), &cell->form))
        return false;
    dim_t *dims = cell_behind(*out)->form.dims;
    if (dim)
        dims[*dim] = 1;
    else
        dims[0] = dims[1] = dims[2] = dims[3] = 1;
    return true;
}

/* A double holds a sum or a count that 32 bits would not. */
static bool read_fold(double *real, double *imaginary, kiln_array *x, fold kind)
{
    return kiln_af_read(real, imaginary,
                        kind == PRODUCT ? folded(x, kind, WHOLE) : folded_wide(x, kind, WHOLE));
}

/* Bindings count a mask more than once on the way to indexing by it, so the count is kept. */
static bool read_whole(double *real, double *imaginary, kiln_af_cell *cell, fold kind)
{
    bool counts =
        cell && !(cell->traits & LENT) && (kind == COUNT || (kind == SUM && cell->form.dtype == KILN_BOOL));
    if (counts && cell->counted > 0)
        return PUT(real, (double)(cell->counted - 1)) && (!imaginary || PUT(imaginary, 0));
    bool read = read_fold(real, imaginary, value_in(cell), kind);
    if (read && counts)
        cell->counted = (int64_t)*real + 1;
    return read;
}

/* For each run, the last position whose magnitude equals the best so far, which is then the best of the run.
 */
static kiln_array *complex_extremes(kiln_array *keys, kiln_array *x, fold kind, int dim,
                                    kiln_array **run_keys)
{
    kiln_array *own = merit(x, kind);
    kiln_array *best =
        kiln_scan_by_key(keys, own, axis_of(dim), kind == MIN ? KILN_MIN : KILN_MAX, KILN_INCLUSIVE);
    kiln_array *leaders =
        kiln_where(kiln_equal(own, best), kiln_af_iota_beside(x, line_along(dim, size_of(x, dim))), 0);
    return kiln_take_along_axis(x, kiln_reduce_by_key(keys, leaders, axis_of(dim), KILN_MAX, run_keys),
                                axis_of(dim));
}

/* Keys and values that are still to be sorted are grouped instead. */
static bool reduce_by_key(af_array *keys_out, af_array *values_out, af_array given_keys,
                          af_array given_values, fold kind, int dim, const double *for_nan)
{
    static const kiln_combiner combiners[] = {
        [SUM] = KILN_SUM,   [PRODUCT] = KILN_PRODUCT, [MIN] = KILN_MIN,     [MAX] = KILN_MAX,
        [COUNT] = KILN_SUM, [ALL_TRUE] = KILN_MIN,    [ANY_TRUE] = KILN_MAX};
    kiln_array *keys = NULL, *x = NULL;
    kiln_af_cell *cell = peek(given_values);
    bool grouped = cell && !is_among(cell->form.dtype, COMPLEX) &&
                   kiln_af_promised_sort(peek(given_keys), cell, dim, &keys, &x);
    if (!grouped)
        keys = value_of(given_keys), x = value_in(cell);
    x = for_nan ? without_nan(x, *for_nan) : x;
    if (!x || !valid_dim(dim) || !kiln_af_takes(keys, INTEGER, AF_ERR_TYPE) ||
        !REQUIRE(kiln_size(keys) == size_of(x, dim) && (kiln_af_is_vector(keys) || kiln_size(keys) == 1),
                 AF_ERR_ARG, "keys of dimensions %s do not match dimension %d of %s", DIMS_TEXT(keys), dim,
                 DIMS_TEXT(x)))
        return false;
    kiln_dtype dtype = result_type(x, kind);
    kiln_array *run_keys = NULL, *values = NULL;
    bool ordering = kind == MIN || kind == MAX;
    keys = kiln_flatten(keys);
    if (ordering && holds(x, COMPLEX))
        values = complex_extremes(keys, x, kind, dim, &run_keys);
    else
        values = (grouped ? kiln_group_by : kiln_reduce_by_key)(
            keys, ordering ? merit(x, kind) : as_type(b8_as_truth(x), kind == COUNT ? KILN_BOOL : dtype),
            axis_of(dim), combiners[kind], &run_keys);
    return give_two(keys_out, column_of(run_keys), values_out, as_type(values, dtype));
}

#define REDUCTION(name, kind)                                                                                \
    af_err af_##name(af_array *out, af_array in, int dim)                                                    \
    {                                                                                                        \
        return QUERY(give_reduced(out, peek(in), kind, &dim) && kiln_af_list_due(*out, NULL));               \
    }                                                                                                        \
    af_err af_##name##_all(double *real, double *imaginary, af_array in)                                     \
    {                                                                                                        \
        return CALL(read_whole(real, imaginary, peek(in), kind));                                            \
    }                                                                                                        \
    af_err af_##name##_all_array(af_array *out, af_array in)                                                 \
    {                                                                                                        \
        return QUERY(give_reduced(out, peek(in), kind, NULL) && kiln_af_list_due(*out, NULL));               \
    }                                                                                                        \
    af_err af_##name##_by_key(af_array *keys_out, af_array *values_out, af_array keys, af_array values,      \
                              int dim)                                                                       \
    {                                                                                                        \
        return CALL(reduce_by_key(keys_out, values_out, keys, values, kind, dim, NULL));                     \
    }
REDUCTION(sum, SUM)
REDUCTION(product, PRODUCT)
REDUCTION(min, MIN)
REDUCTION(max, MAX)
REDUCTION(count, COUNT)
REDUCTION(all_true, ALL_TRUE)
REDUCTION(any_true, ANY_TRUE)

#define REPLACING_NAN(name, kind)                                                                            \
    af_err af_##name##_nan(af_array *out, af_array in, int dim, double instead)                              \
    {                                                                                                        \
        return ANSWER_DUE(out, reduce(without_nan(value_of(in), instead), kind, dim));                       \
    }                                                                                                        \
    af_err af_##name##_nan_all(double *real, double *imaginary, af_array in, double instead)                 \
    {                                                                                                        \
        return CALL(read_fold(real, imaginary, without_nan(value_of(in), instead), kind));                   \
    }                                                                                                        \
    af_err af_##name##_nan_all_array(af_array *out, af_array in, double instead)                             \
    {                                                                                                        \
        return ANSWER_DUE(out, folded(without_nan(value_of(in), instead), kind, WHOLE));                     \
    }                                                                                                        \
    af_err af_##name##_by_key_nan(af_array *keys_out, af_array *values_out, af_array keys, af_array values,  \
                                  int dim, double instead)                                                   \
    {                                                                                                        \
        return CALL(reduce_by_key(keys_out, values_out, keys, values, kind, dim, &instead));                 \
    }
REPLACING_NAN(sum, SUM)
REPLACING_NAN(product, PRODUCT)

static bool give_extreme(af_array *out, af_array *positions, kiln_array *x, fold kind, int dim)
{
    return valid_dim(dim) && not_empty(x) &&
           give_two(out, extreme(x, kind, dim), positions, kiln_cast(position_of(x, kind, dim), KILN_U32));
}

static bool read_extreme(double *real, double *imaginary, unsigned *position, kiln_array *x, fold kind)
{
    if (!not_empty(x))
        return false;
    kiln_array *value = extreme(x, kind, WHOLE), *place = position_of(column_of(x), kind, 0);
    uint64_t found = 0;
    return kiln_eval(value, place) == KILN_OK && kiln_item_u64(place, &found) == KILN_OK &&
           PUT(position, (unsigned)found) && kiln_af_read(real, imaginary, value);
}

#define WITH_POSITION(name, kind)                                                                            \
    af_err name(af_array *out, af_array *positions, af_array in, int dim)                                    \
    {                                                                                                        \
        return CALL(give_extreme(out, positions, value_of(in), kind, dim));                                  \
    }                                                                                                        \
    af_err name##_all(double *real, double *imaginary, unsigned *position, af_array in)                      \
    {                                                                                                        \
        return CALL(read_extreme(real, imaginary, position, value_of(in), kind));                            \
    }
WITH_POSITION(af_imin, MIN)
WITH_POSITION(af_imax, MAX)

/* Elements past a line's length become copies of its first, which wins a tie. */
static kiln_array *cut_short(kiln_array *x, kiln_array *lengths, int dim)
{
    if (!valid_dim(dim) || !not_empty(x) || !kiln_af_takes(lengths, TYPE(U32), AF_ERR_TYPE))
        return NULL;
    kiln_index index = KILN_INDEX(KILN_WHOLE, KILN_WHOLE, KILN_WHOLE, KILN_WHOLE);
    index.item[axis_of(dim)] = KILN_UNTIL(1);
    kiln_array *first = kiln_slice(x, index);
    if (!kiln_af_same_dims(first, lengths, AF_ERR_ARG))
        return NULL;
    return kiln_where(kiln_less(kiln_af_iota_beside(x, line_along(dim, size_of(x, dim))), lengths), x, first);
}

af_err af_max_ragged(af_array *out, af_array *positions, af_array in, af_array lengths, int dim)
{
    return CALL(give_extreme(out, positions, cut_short(value_of(in), value_of(lengths), dim), MAX, dim));
}
