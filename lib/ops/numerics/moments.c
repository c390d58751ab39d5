/* Weighted moments, covariance and correlation. Each subtracts the mean before it multiplies. */
#include "ops/numerics/moments.h"

enum {
    /* The mean of so few all but surely lies within a deviation of the true one. More are taken if that is
       cheap. */
    FEWEST_SAMPLES = 32,
    MOST_SAMPLES = 256,
    SAMPLE_STEP = 128,
    /* With fewer elements for each result, the sample touches most cache lines. */
    LEAST_SAMPLED_COUNT = 1024,
    /* A pass over this many elements costs more than the further nodes that save it. */
    LEAST_LARGE_SIZE = 1 << 16
};

/* With equal weights for NULL; otherwise `total` is their sum. */
static kiln_array *mean_of(const kiln_array *x, const kiln_array *weights, const kiln_array *total,
                           kiln_axes axes)
{
    return weights ? kiln_div(kiln_sum(kiln_mul(x, weights), axes), total) : kiln_mean(x, axes);
}

/* A result over these axes, which are spelled out, in a shape that broadcasts against `x`. */
static kiln_array *spread_over(const kiln_array *x, kiln_array *result, kiln_axes axes)
{
    if (axes.keep || kiln_rank(result) <= 0)
        return result;
    kiln_shape shape = kiln_shape_of(x);
    for (int i = 0; i < axes.count; i++)
        shape.size[axes.axis[i]] = 1;
    return kiln_reshape(result, shape);
}

/* Under a large offset the distances from a rounded mean are exact, and their own mean is its error. */
static kiln_array *refined_mean(const kiln_array *x, const kiln_array *weights, kiln_axes axes)
{
    kiln_array *total = weights ? kiln_sum(weights, axes) : NULL;
    kiln_array *rough = mean_of(x, weights, total, axes);
    kiln_array *mean =
        kiln_add(rough, mean_of(kiln_sub(x, spread_over(x, rough, axes)), weights, total, axes));
    return kiln_where(kiln_equal(mean, mean), mean, rough);
}

/* Even the refined mean can be further from the true one than the spread, so it is subtracted in two parts.
 */
kiln_array *kiln_centred(const kiln_array *x, const kiln_array *weights, kiln_axes axes)
{
    kiln_array *total = weights ? kiln_sum(weights, KILN_KEEP(axes)) : NULL;
    kiln_array *distance = kiln_sub(x, mean_of(x, weights, total, KILN_KEEP(axes)));
    return kiln_sub(distance, mean_of(distance, weights, total, KILN_KEEP(axes)));
}

kiln_array *kiln_within_one(kiln_array *r)
{
    if (!kiln_is_complex(r))
        return kiln_clip(r, -1, 1);
    return kiln_complex(kiln_clip(kiln_real(r), -1, 1), kiln_clip(kiln_imag(r), -1, 1));
}

/* Two operands of one shape, in the type that they are computed in; a real one stays real. */
typedef struct pair {
    const kiln_array *x, *y;
    kiln_dtype dtype; /* of a mean */
    kiln_axes axes;   /* spelled out */
    double count;     /* of the elements that go into each result */
} pair;

static const kiln_array *stretched(const kiln_array *array, kiln_dtype dtype, const kiln_shape *shape)
{
    const kiln_node *node = kiln_handle_peek("mean", array);
    kiln_dtype working = kiln_dtype_working(dtype);
    working = kiln_dtype_is(node->dtype, KILN_CLASS_COMPLEX) ? working : kiln_dtype_part(working);
    if (node->dtype == working && kiln_shape_equal(&node->shape, shape))
        return array;
    return kiln_broadcast_to(kiln_cast(array, working), *shape);
}

/* On failure the pair's arrays are NULL. */
static pair pair_of(const char *operation, const kiln_array *x, const kiln_array *y, kiln_axes axes)
{
    kiln_shape shape = kiln_shape_of(x), other = kiln_shape_of(y);
    if (!kiln_both_usable(operation, x, y) || kiln_shape_broadcast(operation, &shape, &other) != KILN_OK ||
        kiln_axes_spell_out(operation, shape.rank, &axes) != KILN_OK)
        return (pair){0};
    pair both = {.dtype = kiln_dtype_fractional(kiln_promote(kiln_dtype_of(x), kiln_dtype_of(y))),
                 .axes = axes,
                 .count = 1};
    both.x = stretched(x, both.dtype, &shape);
    both.y = stretched(y, both.dtype, &shape);
    for (int i = 0; i < axes.count; i++)
        both.count *= (double)shape.size[axes.axis[i]];
    return both;
}

static pair with_weights(const char *operation, const kiln_array *array, const kiln_array *weights,
                         kiln_axes axes)
{
    if (!kiln_both_usable(operation, array, weights) ||
        kiln_dtype_require(operation, kiln_dtype_of(weights), KILN_CLASS_REAL) != KILN_OK)
        return (pair){0};
    int rank = kiln_rank(array), axis = axes.axis[0];
    if (axes.count == 1 && kiln_rank(weights) == 1 && axis >= -rank && axis < rank)
        for (int after = (axis + rank) % rank + 1; after < rank; after++)
            weights = kiln_expand_dims(weights, -1);
    return pair_of(operation, array, weights, axes);
}

static bool is_large(const pair *p)
{
    return p->x && p->y && kiln_size(p->x) >= LEAST_LARGE_SIZE;
}

/* Large sums are bound by memory, and on the host it costs nothing to look at a result. So there one pass
 * takes the distances from the mean of a sample, and the usual passes follow only if that proves too far off.
 */
static bool suits_one_pass(const pair *p)
{
    return is_large(p) && p->count >= LEAST_SAMPLED_COUNT && kiln_device_of(p->x)->info.host_memory;
}

/* Evenly spread over the axes, by odd steps, which keep clear of the commonest periods. */
static kiln_array *sample_of(const pair *p, const kiln_array *x)
{
    kiln_index index = {.count = kiln_rank(x)};
    for (int axis = 0; axis < index.count; axis++)
        index.item[axis] = KILN_WHOLE;
    int64_t count = (int64_t)p->count;
    int64_t excess = kiln_larger(count / MOST_SAMPLES, kiln_lesser(count / FEWEST_SAMPLES, SAMPLE_STEP));
    for (int i = 0; i < p->axes.count; i++) {
        int64_t step = kiln_lesser(kiln_larger(excess, 1), kiln_length(x, p->axes.axis[i]));
        index.item[p->axes.axis[i]] = KILN_STEP(0, KILN_OPEN, step | 1);
        excess /= step;
    }
    return kiln_slice(x, index);
}

typedef struct estimate {
    kiln_array *distance; /* of each element from the sample's mean */
    kiln_array *drift;    /* from there to the true mean */
    kiln_array *squares;  /* the weighted sum of squared distances from the true mean */
    kiln_array *sound;    /* whether that lost at most a bit */
} estimate;

static estimate estimate_of(const pair *p, const kiln_array *x, const kiln_array *weights)
{
    kiln_array *centre =
        refined_mean(sample_of(p, x), weights ? sample_of(p, weights) : NULL, KILN_KEEP(p->axes));
    estimate e = {.distance = kiln_sub(x, kiln_stored(centre))};
    kiln_array *each = kiln_squared_magnitude(e.distance);
    kiln_array *squares = kiln_sum(weights ? kiln_mul(each, weights) : each, p->axes);
    kiln_array *sum = kiln_sum(weights ? kiln_mul(e.distance, weights) : e.distance, p->axes);
    e.drift = weights ? kiln_div(sum, kiln_sum(weights, p->axes)) : kiln_div(sum, p->count);
    kiln_array *excess = kiln_real(kiln_mul(sum, kiln_conj(e.drift)));
    e.squares = kiln_sub(squares, excess);
    e.sound = kiln_logical_and(kiln_isfinite(squares), kiln_less_equal(kiln_abs(excess), e.squares));
    return e;
}

static kiln_array *first_of(const pair *p, const kiln_array *x)
{
    kiln_shape shape = kiln_shape_of(x);
    for (int i = 0; i < p->axes.count; i++)
        shape.size[p->axes.axis[i]] = 1;
    return kiln_reframe(x, NULL, shape, KILN_PAD_ZERO);
}

/* One pass sums the elements, and their distances from the first. Those lose less, if that is near the mean.
 */
static kiln_array *mean_in_one_pass(const pair *p)
{
    kiln_array *first = first_of(p, p->x), *total = kiln_sum(p->y, p->axes);
    kiln_array *plain = mean_of(p->x, p->y, total, p->axes),
               *drift = mean_of(kiln_sub(p->x, first), p->y, total, p->axes);
    if (!plain)
        return NULL;
    return kiln_where(kiln_less(kiln_mul(kiln_abs(drift), 2), kiln_abs(plain)),
                      kiln_add(kiln_reshape(first, kiln_shape_of(plain)), drift), plain);
}

/* Evaluates the result together with its condition. False if it must be computed in the usual way. */
static bool settles(kiln_array **result, const kiln_array *sound)
{
    bool holds = false;
    if (kiln_eval(*result, sound) == KILN_OK && kiln_holds(sound, &holds) == KILN_OK)
        return holds;
    *result = NULL;
    return true;
}

static kiln_array *weighted_mean(const pair *p)
{
    return is_large(p) ? mean_in_one_pass(p) : p->y ? refined_mean(p->x, p->y, p->axes) : NULL;
}

kiln_array *kiln_weighted_mean(const kiln_array *array, const kiln_array *weights, kiln_axes axes)
{
    kiln_scope *scope = kiln_scope_open();
    pair p = with_weights("weighted_mean", array, weights, axes);
    return kiln_scope_return(scope, kiln_cast(weighted_mean(&p), p.dtype));
}

static kiln_array *weighted_var(const pair *p, double ddof)
{
    kiln_array *freedom = kiln_maximum(kiln_sub(kiln_sum(p->y, p->axes), ddof), 0);
    if (suits_one_pass(p)) {
        estimate e = estimate_of(p, p->x, p->y);
        kiln_array *variance = kiln_div(e.squares, freedom);
        if (settles(&variance, e.sound))
            return variance;
    }
    return kiln_div(
        kiln_sum(kiln_mul(kiln_squared_magnitude(kiln_centred(p->x, p->y, p->axes)), p->y), p->axes),
        freedom);
}

kiln_array *kiln_weighted_var(const kiln_array *array, const kiln_array *weights, kiln_axes axes, double ddof)
{
    kiln_scope *scope = kiln_scope_open();
    pair p = with_weights("weighted_var", array, weights, axes);
    return kiln_scope_return(scope, kiln_cast(weighted_var(&p, ddof), kiln_dtype_part(p.dtype)));
}

static kiln_array *sum_of_products(const pair *p, const kiln_array *x, const kiln_array *y)
{
    return kiln_sum(kiln_mul(x, kiln_conj(y)), p->axes);
}

static kiln_array *scatter_from(const pair *p, estimate x, estimate y, bool relative)
{
    kiln_array *sum = kiln_sub(sum_of_products(p, x.distance, y.distance),
                               kiln_mul(kiln_mul(x.drift, kiln_conj(y.drift)), p->count));
    return relative ? kiln_div(sum, kiln_mul(kiln_sqrt(x.squares), kiln_sqrt(y.squares))) : sum;
}

/* The sum of the products of the distances from the means; if `relative`, over the lengths of those. */
static kiln_array *joint_scatter(const pair *p, bool relative)
{
    if (suits_one_pass(p)) {
        estimate x = estimate_of(p, p->x, NULL), y = estimate_of(p, p->y, NULL);
        kiln_array *sum = scatter_from(p, x, y, relative);
        if (settles(&sum, kiln_logical_and(x.sound, y.sound)))
            return sum;
    }
    kiln_array *x = kiln_centred(p->x, NULL, p->axes), *y = kiln_centred(p->y, NULL, p->axes),
               *sum = sum_of_products(p, x, y);
    if (!relative)
        return sum;
    return kiln_div(sum, kiln_mul(kiln_sqrt(kiln_sum(kiln_squared_magnitude(x), p->axes)),
                                  kiln_sqrt(kiln_sum(kiln_squared_magnitude(y), p->axes))));
}

kiln_array *kiln_covariance(const kiln_array *x, const kiln_array *y, kiln_axes axes, double ddof)
{
    kiln_scope *scope = kiln_scope_open();
    pair p = pair_of("covariance", x, y, axes);
    kiln_array *products = joint_scatter(&p, false);
    return kiln_scope_return(scope,
                             kiln_cast(kiln_div(products, kiln_degrees_of_freedom(p.count, ddof)), p.dtype));
}

kiln_array *kiln_correlation(const kiln_array *x, const kiln_array *y, kiln_axes axes)
{
    kiln_scope *scope = kiln_scope_open();
    pair p = pair_of("correlation", x, y, axes);
    return kiln_scope_return(scope, kiln_cast(kiln_within_one(joint_scatter(&p, true)), p.dtype));
}
