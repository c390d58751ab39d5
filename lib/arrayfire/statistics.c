/* Means, variances, medians and the like: ArrayFire's group "statistics". */
#include "convention.h"

/* In place of a dimension. */
static const dim_t WHOLE = INT64_MIN;

/* The axes for a dimension or for WHOLE. A bad dimension is refused. */
static kiln_axes axes_for(dim_t dim)
{
    return dim != WHOLE && valid_dim(dim) ? along(dim) : EVERY_DIM;
}

/* In the type that it is computed in: integers as f32, or as f64 if they have 64 bits. */
static kiln_array *sample(kiln_array *x)
{
    if (holds(x, LAPACK))
        return x;
    return kiln_cast(x, holds(x, TYPE(I64) | TYPE(U64)) ? KILN_F64 : KILN_F32);
}

/* A result along a dimension has the sample's type, even where that is complex or f16. */
static kiln_array *typed_like(kiln_array *result, kiln_array *x)
{
    return holds(x, INEXACT) ? as_type(result, kiln_dtype_of(x)) : result;
}

static kiln_array *weights_for(kiln_array *x, kiln_array *weights)
{
    if (!kiln_af_takes(weights, TYPE(F32) | TYPE(F64), AF_ERR_ARG) ||
        !kiln_af_stretchable(x, weights, AF_ERR_ARG))
        return NULL;
    bool wide = holds(sample(x), TYPE(F64) | TYPE(C128));
    return kiln_broadcast_to(as_type(weights, wide ? KILN_F64 : KILN_F32), kiln_shape_of(x));
}

static kiln_array *mean(kiln_array *x, dim_t dim)
{
    return kiln_mean(sample(x), axes_for(dim));
}

static kiln_array *weighted_mean(kiln_array *x, kiln_array *weights, dim_t dim)
{
    return kiln_weighted_mean(sample(x), weights_for(x, weights), axes_for(dim));
}

/* What is taken from the count. The default differs from function to function. */
static double lost_freedom(af_var_bias bias, af_var_bias by_default)
{
    if (!REQUIRE((unsigned)bias <= AF_VARIANCE_POPULATION, AF_ERR_ARG, "%d is not a bias", (int)bias))
        return 0;
    return (bias == AF_VARIANCE_DEFAULT ? by_default : bias) == AF_VARIANCE_SAMPLE;
}

/* ArrayFire's flag is the wrong way round: "biased" divides by N - 1. */
static af_var_bias bias_of(bool biased)
{
    return biased ? AF_VARIANCE_SAMPLE : AF_VARIANCE_POPULATION;
}

static kiln_array *variance(kiln_array *x, af_var_bias bias, dim_t dim)
{
    return kiln_var(sample(x), axes_for(dim),
                    lost_freedom(bias, dim == WHOLE ? AF_VARIANCE_POPULATION : AF_VARIANCE_SAMPLE));
}

static kiln_array *weighted_variance(kiln_array *x, kiln_array *weights, af_var_bias bias, dim_t dim)
{
    return kiln_weighted_var(sample(x), weights_for(x, weights), axes_for(dim),
                             lost_freedom(bias, AF_VARIANCE_POPULATION));
}

static kiln_array *deviation(kiln_array *x, af_var_bias bias, dim_t dim)
{
    return kiln_std(sample(x), axes_for(dim), lost_freedom(bias, AF_VARIANCE_POPULATION));
}

static kiln_array *median(kiln_array *x, dim_t dim)
{
    return not_empty(x) ? kiln_median(holds(x, EXACT) ? kiln_cast(x, KILN_F32) : x, axes_for(dim)) : NULL;
}

/* A statistic of `x` along `dim`, and of the whole array. Both take `parameters` after the array. */
#define STATISTIC(name, whole_name, parameters, expression)                                                  \
    af_err name(af_array *out, af_array in LIST parameters, dim_t dim)                                       \
    {                                                                                                        \
        kiln_array *x = NULL;                                                                                \
        return ANSWER_DUE(out, (x = value_of(in)) && valid_dim(dim) ? typed_like(expression, x) : NULL);     \
    }                                                                                                        \
    af_err whole_name(double *real, double *imaginary, af_array in LIST parameters)                          \
    {                                                                                                        \
        kiln_array *x = NULL;                                                                                \
        const dim_t dim = WHOLE;                                                                             \
        return CALL((x = value_of(in)) && kiln_af_read(real, imaginary, expression));                        \
    }
STATISTIC(af_mean, af_mean_all, (), mean(x, dim))
STATISTIC(af_mean_weighted, af_mean_all_weighted, (, af_array weights),
          weighted_mean(x, value_of(weights), dim))
STATISTIC(af_var, af_var_all, (, bool biased), variance(x, bias_of(biased), dim))
STATISTIC(af_var_v2, af_var_all_v2, (, af_var_bias bias), variance(x, bias, dim))
STATISTIC(af_var_weighted, af_var_all_weighted, (, af_array weights),
          weighted_variance(x, value_of(weights), AF_VARIANCE_DEFAULT, dim))
STATISTIC(af_stdev, af_stdev_all, (), deviation(x, AF_VARIANCE_DEFAULT, dim))
STATISTIC(af_stdev_v2, af_stdev_all_v2, (, af_var_bias bias), deviation(x, bias, dim))
STATISTIC(af_median, af_median_all, (), median(x, dim))

/* No weights are NULL or an empty array. */
static bool give_moments(af_array *mean_out, af_array *variance_out, kiln_array *x, af_array weights,
                         af_var_bias bias, dim_t dim)
{
    kiln_array *given = weights ? value_of(weights) : NULL;
    bool weighted = given && !is_empty(given);
    return x && valid_dim(dim) &&
           give_two(
               mean_out, typed_like(weighted ? weighted_mean(x, given, dim) : mean(x, dim), x), variance_out,
               typed_like(weighted ? weighted_variance(x, given, bias, dim) : variance(x, bias, dim), x));
}

af_err af_meanvar(af_array *mean_out, af_array *variance_out, af_array in, af_array weights, af_var_bias bias,
                  dim_t dim)
{
    return CALL(give_moments(mean_out, variance_out, value_of(in), weights, bias, dim));
}

static bool paired(const kiln_array *x, const kiln_array *y)
{
    return kiln_af_same_dims(x, y, AF_ERR_ARG) && kiln_af_same_type(x, y, AF_ERR_ARG) &&
           kiln_af_takes(x, REAL, AF_ERR_TYPE);
}

static kiln_array *covariance(kiln_array *x, kiln_array *y, af_var_bias bias)
{
    return paired(x, y)
               ? kiln_covariance(sample(x), sample(y), along(0), lost_freedom(bias, AF_VARIANCE_POPULATION))
               : NULL;
}

af_err af_cov(af_array *out, af_array x, af_array y, bool biased)
{
    return ANSWER_DUE(out, covariance(value_of(x), value_of(y), bias_of(biased)));
}

af_err af_cov_v2(af_array *out, af_array x, af_array y, af_var_bias bias)
{
    return ANSWER_DUE(out, covariance(value_of(x), value_of(y), bias));
}

af_err af_corrcoef(double *real, double *imaginary, af_array x, af_array y)
{
    return CALL(
        paired(value_of(x), value_of(y)) &&
        kiln_af_read(real, imaginary, kiln_correlation(sample(value_of(x)), sample(value_of(y)), KILN_ALL)));
}

/* A dimension of -1 means the first that is not 1. */
static bool give_top(af_array *values_out, af_array *positions_out, kiln_array *x, int k, int dim,
                     af_topk_function order)
{
    if (!not_empty(x) || !kiln_af_takes(x, REAL, AF_ERR_TYPE))
        return false;
    if (dim == -1)
        for (dim = 0; dim < kiln_af_rank(x) - 1 && size_of(x, dim) == 1;)
            dim++;
    if (!valid_dim(dim) || !REQUIRE(k > 0 && k <= size_of(x, dim), AF_ERR_ARG,
                                    "k is %d, for dimension %d of %s", k, dim, DIMS_TEXT(x)))
        return false;
    kiln_array *positions = NULL;
    kiln_array *values =
        kiln_top_k(x, k, axis_of(dim), order & AF_TOPK_MIN ? KILN_ASCENDING : KILN_DESCENDING, &positions);
    return give_two(values_out, values, positions_out, kiln_cast(positions, KILN_U32));
}

af_err af_topk(af_array *values, af_array *positions, af_array in, int k, int dim, af_topk_function order)
{
    return CALL(give_top(values, positions, value_of(in), k, dim, order));
}
