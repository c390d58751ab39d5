/* Reductions that accumulate: sums, products, counts, means and variances. */
#include <kiln/reduce.h>

#include "base/error.h"
#include "ops/reduction.h"
#include "ops/subscript.h"

#include <math.h>

kiln_status kiln_reduction_open(kiln_reduction *r, const char *operation, const kiln_array *array,
                                const kiln_axes *axes, bool skip_nan)
{
    r->source = kiln_peek_axes(operation, array, axes, &r->axes);
    if (!r->source)
        return kiln_failure_code();
    r->keep = axes->keep;
    r->skip_nan = skip_nan && kiln_dtype_is(r->source->dtype, KILN_CLASS_INEXACT);
    r->length = 1;
    for (int axis = 0; axis < r->source->shape.rank; axis++)
        r->length *= r->axes >> axis & 1 ? r->source->shape.size[axis] : 1;
    kiln_formula_open(&r->formula, operation, r->source->device, r->source->dtype);
    return KILN_OK;
}

kiln_array *kiln_reduction_close(kiln_reduction *r, kiln_node *result, kiln_dtype dtype)
{
    return kiln_result(kiln_convert(kiln_formula_close(&r->formula, result), dtype));
}

kiln_node *kiln_reduction_fold(kiln_reduction *r, kiln_op op, kiln_node *x, bool keep)
{
    return kiln_formula_hold(&r->formula, kiln_node_reduce(op, kiln_node_retain(x), r->axes, keep));
}

kiln_pair kiln_reduction_values(kiln_reduction *r)
{
    kiln_formula *f = &r->formula;
    if (kiln_dtype_is(r->source->dtype, KILN_CLASS_COMPLEX))
        return kiln_pair_split(f, r->source);
    return real_only(r->source->dtype == f->type ? r->source : converted(f, r->source, f->type));
}

/* Counts in 32 bits where they suffice, which doubles the lanes of a vector. */
static kiln_node *count_true(kiln_reduction *r, kiln_node *truth, bool keep)
{
    return kiln_reduction_fold(
        r, KILN_OP_ADD, converted(&r->formula, truth, r->length <= INT32_MAX ? KILN_I32 : KILN_I64), keep);
}

/* `z`, with `identity` wherever the array has a NaN to skip. */
static kiln_pair without_nan(kiln_reduction *r, kiln_pair z, kiln_pair values, double identity)
{
    kiln_formula *f = &r->formula;
    if (!r->skip_nan)
        return z;
    return pair_pick(f, pair_is_nan(f, values), z.im ? pair_of(f, identity) : real_only(number(f, identity)),
                     z);
}

static kiln_pair total(kiln_reduction *r, kiln_pair z, bool keep)
{
    return (kiln_pair){kiln_reduction_fold(r, KILN_OP_ADD, z.re, keep),
                       z.im ? kiln_reduction_fold(r, KILN_OP_ADD, z.im, keep) : NULL};
}

static kiln_array *sum(const char *operation, const kiln_array *array, const kiln_axes *axes, bool skip_nan)
{
    kiln_reduction r;
    if (kiln_reduction_open(&r, operation, array, axes, skip_nan) != KILN_OK)
        return NULL;
    if (r.source->dtype == KILN_BOOL)
        return kiln_reduction_close(&r, count_true(&r, r.source, r.keep), KILN_I64);
    r.formula.type = kiln_dtype_total(r.formula.type);
    kiln_pair values = kiln_reduction_values(&r);
    kiln_node *result = kiln_pair_join(&r.formula, total(&r, without_nan(&r, values, values, 0), r.keep));
    return kiln_reduction_close(&r, result, kiln_dtype_total(r.source->dtype));
}

/* The products of the two halves of each row, stored; the middle element of an odd row is multiplied by 1. */
static kiln_node *multiply_halves(const char *operation, kiln_node *rows)
{
    int64_t length = rows->shape.size[1], half = (length + 1) / 2;
    kiln_shape shape = {2, {rows->shape.size[0], half}};
    kiln_view upper = kiln_view_identity();
    upper.start[1] = half;
    upper.edge[1] = KILN_EDGE_CLAMP;
    kiln_formula f;
    kiln_formula_open(&f, operation, rows->device, rows->dtype);
    kiln_pair a =
        kiln_pair_split(&f, kiln_formula_hold(&f, kiln_narrowed(kiln_node_retain(rows), 1, 0, half)));
    kiln_pair b = kiln_pair_split(&f, kiln_formula_hold(&f, kiln_node_view(rows, &shape, &upper)));
    kiln_node *positions =
        converted(&f, kiln_formula_hold(&f, kiln_positions(f.device, &shape, 1)), KILN_I64);
    kiln_node *paired = less(&f, positions, whole(&f, KILN_I64, length - half));
    kiln_pair product = pair_pick(&f, paired, kiln_complex_multiply(&f, a, b), a);
    return kiln_eval_contiguous(kiln_formula_close(&f, kiln_pair_join(&f, product)));
}

/* Kernels fold only real numbers, so a complex product is a tree with one evaluation for each level. */
static kiln_node *complex_product(kiln_reduction *r, kiln_node *values)
{
    const kiln_shape *shape = &r->source->shape;
    kiln_shape result = {0};
    int order[KILN_MAX_RANK], placed = 0;
    for (unsigned folded = 0; folded < 2; folded++)
        for (int axis = 0; axis < shape->rank; axis++)
            if ((r->axes >> axis & 1) == folded)
                order[placed++] = axis;
    for (int axis = 0; axis < shape->rank; axis++)
        if (r->keep || !(r->axes >> axis & 1))
            result.size[result.rank++] = r->axes >> axis & 1 ? 1 : shape->size[axis];
    if (r->source->count == 0)
        return kiln_node_broadcast(kiln_constant(r->source->device, r->source->dtype, 1), &result);
    kiln_node *rows = kiln_node_reshape(kiln_permuted(kiln_node_retain(values), order),
                                        &(kiln_shape){2, {r->source->count / r->length, r->length}});
    while (rows && rows->shape.size[1] > 1)
        rows = multiply_halves(r->formula.operation, rows);
    return kiln_node_reshape(rows, &result);
}

static kiln_array *product(const char *operation, const kiln_array *array, const kiln_axes *axes,
                           bool skip_nan)
{
    kiln_reduction r;
    if (kiln_reduction_open(&r, operation, array, axes, skip_nan) != KILN_OK)
        return NULL;
    kiln_formula *f = &r.formula;
    f->type = kiln_dtype_total(f->type);
    kiln_pair values = kiln_reduction_values(&r);
    kiln_node *factors = kiln_pair_join(f, without_nan(&r, values, values, 1));
    kiln_node *result = values.im ? kiln_formula_hold(f, complex_product(&r, factors))
                                  : kiln_reduction_fold(&r, KILN_OP_MULTIPLY, factors, r.keep);
    return kiln_reduction_close(&r, result, kiln_dtype_total(r.source->dtype));
}

kiln_array *kiln_count(const kiln_array *array, kiln_axes axes)
{
    kiln_reduction r;
    if (kiln_reduction_open(&r, "count", array, &axes, false) != KILN_OK)
        return NULL;
    return kiln_reduction_close(&r, count_true(&r, converted(&r.formula, r.source, KILN_BOOL), r.keep),
                                KILN_I64);
}

static kiln_array *logical(const char *operation, const kiln_array *array, const kiln_axes *axes, kiln_op op)
{
    unsigned set;
    kiln_node *node = kiln_node_retain(kiln_peek_axes(operation, array, axes, &set));
    return node ? kiln_result(kiln_node_reduce(op, kiln_convert(node, KILN_BOOL), set, axes->keep)) : NULL;
}

/* Bools and integers are averaged in f64. Returns the type of the mean. */
static kiln_dtype begin_averaging(kiln_reduction *r)
{
    if (kiln_dtype_is(r->source->dtype, KILN_CLASS_INEXACT))
        return r->source->dtype;
    return r->formula.type = KILN_F64;
}

/* The number of elements that count towards each result, less `ddof`, and at least 0. */
static kiln_node *freedom(kiln_reduction *r, kiln_pair values, double ddof, bool keep)
{
    kiln_formula *f = &r->formula;
    if (!r->skip_nan)
        return number(f, fmax((double)r->length - ddof, 0));
    kiln_node *count = converted(f, count_true(r, inverted(f, pair_is_nan(f, values)), keep), f->type);
    return ddof == 0 ? count : larger(f, minus(f, count, number(f, ddof)), number(f, 0));
}

static kiln_pair average(kiln_reduction *r, kiln_pair values, bool keep)
{
    kiln_formula *f = &r->formula;
    kiln_pair sums = total(r, without_nan(r, values, values, 0), keep);
    kiln_node *count = freedom(r, values, 0, keep);
    return (kiln_pair){over(f, sums.re, count), sums.im ? over(f, sums.im, count) : NULL};
}

static kiln_array *mean(const char *operation, const kiln_array *array, const kiln_axes *axes, bool skip_nan)
{
    kiln_reduction r;
    if (kiln_reduction_open(&r, operation, array, axes, skip_nan) != KILN_OK)
        return NULL;
    kiln_dtype dtype = begin_averaging(&r);
    return kiln_reduction_close(
        &r, kiln_pair_join(&r.formula, average(&r, kiln_reduction_values(&r), r.keep)), dtype);
}

/* The mean of the `count` elements of `part` that go into each result. It is found from the first element's
 * distances, since a sum of the elements themselves can be rounded by far more than their spread. */
static kiln_node *centre_of(kiln_reduction *r, kiln_pair values, kiln_node *part, kiln_node *count)
{
    kiln_formula *f = &r->formula;
    kiln_node *first = kiln_node_retain(part);
    for (int axis = 0; first && r->length > 0 && axis < first->shape.rank; axis++)
        if (r->axes >> axis & 1)
            first = kiln_narrowed(first, axis, 0, 1);
    first = kiln_formula_hold(f, first);
    kiln_node *base = r->length > 0 ? pick(f, is_finite(f, first), first, number(f, 0)) : number(f, 0);
    kiln_node *sum = total(r, without_nan(r, real_only(minus(f, part, base)), values, 0), true).re;
    return plus(f, base, over(f, sum, count));
}

/* One part's distances from its mean, or for a large array from the mean of its middle, which saves a pass
 * through memory. If the middle is one k-th of the whole, the two means are at most sqrt(k) deviations apart,
 * and the second pass makes up for that. */
static kiln_node *distances(kiln_reduction *r, kiln_pair values, kiln_node *part)
{
    enum { FEWEST_ELEMENTS = 1 << 20, SHORTEST_AXIS = 2048, MIDDLE_SHARE = 16 };
    kiln_formula *f = &r->formula;
    const kiln_shape *shape = &r->source->shape;
    int axis = 0;
    while (axis < shape->rank && !(r->axes >> axis & 1 && shape->size[axis] >= SHORTEST_AXIS))
        axis++;
    if (axis == shape->rank || r->source->count < FEWEST_ELEMENTS || r->skip_nan)
        return minus(f, part, centre_of(r, values, part, freedom(r, values, 0, true)));
    int64_t whole = shape->size[axis], length = whole / MIDDLE_SHARE, count = r->length / whole * length;
    kiln_node *middle =
        kiln_formula_hold(f, kiln_narrowed(kiln_node_retain(part), axis, (whole - length) / 2, length));
    kiln_node *distance = minus(f, part, centre_of(r, values, middle, number(f, (double)count)));
    /* An infinity outside the middle must give NaN too. */
    return plus(f, distance, minus(f, part, part));
}

/* The sum of the squares of those. That takes a second pass, because the difference of two large sums would
 * lose the digits of a small spread. The mean is itself rounded; the sum of the distances, taken in the same
 * pass, says by how much. */
static kiln_node *scatter(kiln_reduction *r, kiln_pair values, kiln_node *distance)
{
    kiln_formula *f = &r->formula;
    kiln_pair counted = without_nan(r, real_only(distance), values, 0);
    kiln_node *squares = total(r, real_only(squared(f, counted.re)), r->keep).re,
              *drift = total(r, counted, r->keep).re;
    kiln_node *excess = times(f, drift, over(f, drift, freedom(r, values, 0, r->keep)));
    return pick(f, is_finite(f, excess), larger(f, minus(f, squares, excess), number(f, 0)), squares);
}

static kiln_array *spread(const char *operation, const kiln_array *array, const kiln_axes *axes,
                          bool skip_nan, double ddof, bool root)
{
    kiln_reduction r;
    if (kiln_reduction_open(&r, operation, array, axes, skip_nan) != KILN_OK)
        return NULL;
    if (!isfinite(ddof)) {
        kiln_fail(KILN_ERROR_ARGUMENT, "%s: ddof must be finite: 0 for a population, 1 for a sample",
                  operation);
        return kiln_reduction_close(&r, NULL, KILN_BOOL);
    }
    kiln_formula *f = &r.formula;
    kiln_dtype dtype = kiln_dtype_part(begin_averaging(&r));
    kiln_pair values = kiln_reduction_values(&r);
    kiln_node *squares = scatter(&r, values, distances(&r, values, values.re));
    if (values.im)
        squares = plus(f, squares, scatter(&r, values, distances(&r, values, values.im)));
    kiln_node *divisor = freedom(&r, values, ddof, r.keep);
    if (r.skip_nan)
        divisor = pick(f, is_zero(f, divisor), number(f, NAN), divisor);
    kiln_node *variance = over(f, squares, divisor);
    return kiln_reduction_close(&r, root ? unary(f, KILN_OP_SQRT, variance) : variance, dtype);
}

#define REDUCTION(id, body, argument)                                                                        \
    kiln_array *kiln_##id(const kiln_array *array, kiln_axes axes)                                           \
    {                                                                                                        \
        return body(#id, array, &axes, argument);                                                            \
    }
#define SPREAD(id, skip_nan, root)                                                                           \
    kiln_array *kiln_##id(const kiln_array *array, kiln_axes axes, double ddof)                              \
    {                                                                                                        \
        return spread(#id, array, &axes, skip_nan, ddof, root);                                              \
    }

REDUCTION(sum, sum, false)
REDUCTION(nansum, sum, true)
REDUCTION(prod, product, false)
REDUCTION(nanprod, product, true)
REDUCTION(mean, mean, false)
REDUCTION(nanmean, mean, true)
REDUCTION(any, logical, KILN_OP_OR)
REDUCTION(all, logical, KILN_OP_AND)
SPREAD(var, false, false)
SPREAD(std, false, true)
SPREAD(nanvar, true, false)
SPREAD(nanstd, true, true)
