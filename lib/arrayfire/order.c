/* Scans, differences, sorts and sets, from ArrayFire's group "algorithm". */
#include "convention.h"
#include "promise.h"

/* `keys` is NULL for a plain scan. */
static kiln_array *scan(const af_array *keys, kiln_array *x, int dim, af_binary_op operation, bool inclusive)
{
    static const kiln_combiner combiners[] = {[AF_BINARY_ADD] = KILN_SUM,
                                              [AF_BINARY_MUL] = KILN_PRODUCT,
                                              [AF_BINARY_MIN] = KILN_MIN,
                                              [AF_BINARY_MAX] = KILN_MAX};
    if (!x || !valid_dim(dim) ||
        !REQUIRE((unsigned)operation < COUNT_OF(combiners), AF_ERR_ARG, "%d is not an operation",
                 (int)operation))
        return NULL;
    if (is_empty(x) || (dim >= kiln_af_rank(x) && inclusive))
        return x;
    kiln_dtype dtype = kiln_af_widened(kiln_dtype_of(x));
    kiln_scan_kind kind = inclusive ? KILN_INCLUSIVE : KILN_EXCLUSIVE;
    x = as_type(x, dtype);
    if (!keys)
        return as_type(kiln_scan(x, axis_of(dim), combiners[operation], kind), dtype);
    if (!kiln_af_same_dims(value_of(*keys), x, AF_ERR_ARG) ||
        !kiln_af_takes(value_of(*keys), INTEGER, AF_ERR_TYPE))
        return NULL;
    return as_type(kiln_scan_by_key(value_of(*keys), x, axis_of(dim), combiners[operation], kind), dtype);
}

af_err af_accum(af_array *out, af_array in, int dim)
{
    return ANSWER(out, scan(NULL, b8_as_truth(value_of(in)), dim, AF_BINARY_ADD, true));
}

af_err af_scan(af_array *out, af_array in, int dim, af_binary_op operation, bool inclusive)
{
    return ANSWER(out, scan(NULL, value_of(in), dim, operation, inclusive));
}

af_err af_scan_by_key(af_array *out, af_array keys, af_array in, int dim, af_binary_op operation,
                      bool inclusive)
{
    return ANSWER(out, scan(&keys, value_of(in), dim, operation, inclusive));
}

static kiln_array *differences(kiln_array *x, int order, int dim)
{
    if (!valid_dim(dim))
        return NULL;
    if (size_of(x, dim) <= order)
        return nothing_beside(x, kiln_dtype_of(x));
    return kiln_diff(is_b8(x) ? as_bytes(x) : x, order, axis_of(dim));
}

af_err af_diff1(af_array *out, af_array in, int dim)
{
    return ANSWER(out, differences(value_of(in), 1, dim));
}

af_err af_diff2(af_array *out, af_array in, int dim)
{
    return ANSWER(out, differences(value_of(in), 2, dim));
}

af_err af_where(af_array *out, af_array in)
{
    return CALL(kiln_af_promise_positions(out, cell_of(in)));
}

static kiln_direction direction_of(bool ascending)
{
    return ascending ? KILN_ASCENDING : KILN_DESCENDING;
}

static bool sortable(const kiln_array *keys, unsigned dim)
{
    return valid_dim(dim) && kiln_af_takes(keys, REAL, AF_ERR_TYPE);
}

af_err af_sort(af_array *out, af_array in, unsigned dim, bool ascending)
{
    return ANSWER(out, sortable(value_of(in), dim)
                           ? kiln_sort(value_of(in), axis_of(dim), direction_of(ascending))
                           : NULL);
}

static bool sort_pairs(af_array *keys_out, af_array *values_out, kiln_array *keys, kiln_array *values,
                       unsigned dim, bool ascending)
{
    return sortable(keys, dim) && kiln_af_same_dims(keys, values, AF_ERR_SIZE) &&
           kiln_af_promise_sort(keys_out, values_out, keys, values, (int)dim, direction_of(ascending));
}

af_err af_sort_by_key(af_array *keys_out, af_array *values_out, af_array keys, af_array values, unsigned dim,
                      bool ascending)
{
    return CALL(sort_pairs(keys_out, values_out, value_of(keys), value_of(values), dim, ascending));
}

static kiln_array *positions_along(const kiln_array *x, unsigned dim)
{
    kiln_array *line = valid_dim(dim) ? kiln_af_iota_beside(x, line_along(dim, size_of(x, dim))) : NULL;
    return kiln_broadcast_to(kiln_cast(line, KILN_U32), kiln_shape_of(x));
}

af_err af_sort_index(af_array *out, af_array *positions, af_array in, unsigned dim, bool ascending)
{
    return CALL(sort_pairs(out, positions, value_of(in), positions_along(value_of(in), dim), dim, ascending));
}

static bool is_set(const kiln_array *x)
{
    return kiln_af_takes(x, REAL, AF_ERR_TYPE) &&
           REQUIRE(kiln_size(x) <= 1 || kiln_af_is_vector(x), AF_ERR_ARG, "a set is a vector, not %s",
                   DIMS_TEXT(x));
}

/* If the caller says that it is sorted, only neighbours are compared. */
static kiln_array *distinct(kiln_array *x, bool sorted)
{
    if (!is_set(x))
        return NULL;
    if (!sorted || kiln_size(x) <= 1)
        return column_of(kiln_unique(x));
    x = kiln_flatten(x);
    kiln_array *changes =
        kiln_not_equal(kiln_slice(x, KILN_INDEX(KILN_FROM(1))), kiln_slice(x, KILN_INDEX(KILN_UNTIL(-1))));
    return column_of(kiln_filter(x, kiln_pad_constant(changes, KILN_SHAPE(1), KILN_SHAPE(0), (bool)true)));
}

af_err af_set_unique(af_array *out, af_array in, bool sorted)
{
    return ANSWER(out, distinct(value_of(in), sorted));
}

/* An empty set may have any type. */
static kiln_array *combine_sets(kiln_array *(*operation)(const kiln_array *, const kiln_array *),
                                kiln_array *a, kiln_array *b)
{
    if (!is_set(a) || !is_set(b))
        return NULL;
    a = is_empty(a) ? as_type(a, kiln_dtype_of(b)) : a;
    b = is_empty(b) ? as_type(b, kiln_dtype_of(a)) : b;
    return kiln_af_same_type(a, b, AF_ERR_ARG) ? column_of(operation(a, b)) : NULL;
}

af_err af_set_union(af_array *out, af_array first, af_array second, bool unique)
{
    (void)unique;
    return ANSWER(out, combine_sets(kiln_union, value_of(first), value_of(second)));
}

af_err af_set_intersect(af_array *out, af_array first, af_array second, bool unique)
{
    (void)unique;
    return ANSWER(out, combine_sets(kiln_intersection, value_of(first), value_of(second)));
}
