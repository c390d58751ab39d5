/* Convolutions, filters and interpolation: the rest of ArrayFire's group "signal", and "ml". */
#include "convention.h"

static kiln_convolve_options options_for(af_conv_mode mode, af_conv_domain domain, const kiln_array *signal)
{
    /* Results that are cut to integers must not carry a transform's noise, unless the caller asks for one. */
    bool direct = domain == AF_CONV_SPATIAL || holds(signal, EXACT);
    return (kiln_convolve_options){.mode =
                                       mode == AF_CONV_EXPAND ? KILN_CONVOLVE_FULL : KILN_CONVOLVE_CENTERED,
                                   .method = domain == AF_CONV_FREQ ? KILN_CONVOLVE_FFT
                                             : direct               ? KILN_CONVOLVE_DIRECT
                                                                    : KILN_CONVOLVE_AUTO};
}

/* The result has the signal's type, unless only the filter is complex. */
static kiln_dtype convolution_type(const kiln_array *signal, const kiln_array *filter)
{
    kiln_dtype dtype = kiln_dtype_of(signal);
    return holds(filter, COMPLEX) && !holds(signal, COMPLEX) ? kiln_af_promote(dtype, kiln_dtype_of(filter))
                                                             : dtype;
}

static kiln_array *convolve(kiln_array *signal, kiln_array *filter, int rank, af_conv_mode mode,
                            af_conv_domain domain)
{
    if (!signal || !filter || is_empty(signal) || is_empty(filter))
        return filter ? signal : NULL;
    for (int dim = rank; dim < AF_MAX_DIMS; dim++)
        if (!REQUIRE(size_of(signal, dim) == size_of(filter, dim) || size_of(signal, dim) == 1 ||
                         size_of(filter, dim) == 1,
                     AF_ERR_ARG, "the batches of %s and %s differ", DIMS_TEXT(signal), DIMS_TEXT(filter)))
            return NULL;
    kiln_dtype dtype = convolution_type(signal, filter), computed = inexact_type(dtype);
    kiln_convolve_options options = options_for(mode, domain, signal);
    options.dimensions = rank;
    kiln_array *result = kiln_convolve_with(as_type(signal, computed), as_type(filter, computed), options);
    return as_type(dtype != computed && domain == AF_CONV_FREQ ? kiln_round(result) : result, dtype);
}

/* ArrayFire convolves over no more dimensions than both operands have, and in its FFT forms, than either has.
 */
static int rank_for(int rank, af_array signal, af_array filter, bool either)
{
    int a = kiln_af_rank(value_of(signal)), b = kiln_af_rank(value_of(filter)),
        most = (a > b) == either ? a : b;
    return most < rank ? most : rank;
}

#define CONVOLUTIONS(rank)                                                                                   \
    af_err af_convolve##rank(af_array *out, af_array signal, af_array filter, af_conv_mode mode,             \
                             af_conv_domain domain)                                                          \
    {                                                                                                        \
        return ANSWER_DUE(out, convolve(value_of(signal), value_of(filter),                                  \
                                        rank_for(rank, signal, filter, false), mode, domain));               \
    }                                                                                                        \
    af_err af_fft_convolve##rank(af_array *out, af_array signal, af_array filter, af_conv_mode mode)         \
    {                                                                                                        \
        return ANSWER_DUE(out, convolve(value_of(signal), value_of(filter),                                  \
                                        rank_for(rank, signal, filter, true), mode, AF_CONV_FREQ));          \
    }
CONVOLUTIONS(1)
CONVOLUTIONS(2)
CONVOLUTIONS(3)

static kiln_array *taps(kiln_array *filter, kiln_dtype dtype)
{
    return filter && REQUIRE(kiln_af_is_vector(filter) || kiln_size(filter) == 1, AF_ERR_ARG,
                             "a filter has dimensions %s, and must be a vector", DIMS_TEXT(filter))
               ? kiln_flatten(as_type(filter, dtype))
               : NULL;
}

static kiln_array *convolve_separable(kiln_array *down, kiln_array *across, kiln_array *signal,
                                      af_conv_mode mode)
{
    if (!signal || !REQUIRE(kiln_af_rank(signal) >= 2, AF_ERR_ARG, "dimensions %s are not an image's",
                            DIMS_TEXT(signal)))
        return NULL;
    kiln_dtype dtype = kiln_dtype_of(signal), computed = inexact_type(dtype);
    const kiln_array *const filters[] = {taps(across, computed), taps(down, computed)};
    return as_type(kiln_convolve_separable(as_type(signal, computed), 2, filters,
                                           options_for(mode, AF_CONV_AUTO, signal)),
                   dtype);
}

af_err af_convolve2_sep(af_array *out, af_array column_filter, af_array row_filter, af_array signal,
                        af_conv_mode mode)
{
    return ANSWER_DUE(
        out, convolve_separable(value_of(column_filter), value_of(row_filter), value_of(signal), mode));
}

static void read_pair(int64_t *pair, const char *what, unsigned count, const dim_t *given, dim_t least)
{
    /* Callers pass a dim4's numdims, which leaves out a trailing 1. */
    if (count == 1)
        pair[0] = 1;
    for (unsigned dim = 0; dim < count && GIVEN(given); dim++) {
        bool valid = dim < 2 ? given[dim] >= least : dim < AF_MAX_DIMS && given[dim] <= 1;
        if (!REQUIRE(valid, AF_ERR_ARG, "the %s of dimension %u is out of range", what, dim))
            return;
        if (dim < 2)
            pair[1 - dim] = given[dim];
    }
}

static kiln_layer_options layer_options(unsigned stride_count, const dim_t *strides, unsigned padding_count,
                                        const dim_t *paddings, unsigned dilation_count,
                                        const dim_t *dilations)
{
    kiln_layer_options options = {0};
    read_pair(options.stride, "stride", stride_count, strides, 1);
    read_pair(options.padding, "padding", padding_count, paddings, 0);
    read_pair(options.dilation, "dilation", dilation_count, dilations, 1);
    return options;
}

/* ArrayFire's layers convolve, and Kiln's correlate. */
static kiln_array *reversed(const kiln_array *filter)
{
    return kiln_flip(filter, KILN_AXES(-2, -1));
}

static bool is_layer(const kiln_array *signal, const kiln_array *filter)
{
    return kiln_af_takes(signal, FLOAT, AF_ERR_TYPE) && filter &&
           REQUIRE(size_of(signal, 2) == size_of(filter, 2), AF_ERR_SIZE,
                   "%s and %s differ in their channels", DIMS_TEXT(signal), DIMS_TEXT(filter)) &&
           !kiln_af_refused();
}

static kiln_array *layer(kiln_array *signal, kiln_array *filter, kiln_layer_options options)
{
    return is_layer(signal, filter)
               ? kiln_conv_layer(signal, reversed(as_type(filter, kiln_dtype_of(signal))), options)
               : NULL;
}

af_err af_convolve2_nn(af_array *out, af_array signal, af_array filter, unsigned stride_count,
                       const dim_t *strides, unsigned padding_count, const dim_t *paddings,
                       unsigned dilation_count, const dim_t *dilations)
{
    return ANSWER_DUE(
        out, layer(value_of(signal), value_of(filter),
                   layer_options(stride_count, strides, padding_count, paddings, dilation_count, dilations)));
}

static kiln_array *layer_gradient(kiln_array *gradient, kiln_array *signal, kiln_array *filter,
                                  kiln_array *output, kiln_layer_options options,
                                  af_conv_gradient_type wanted)
{
    if (!is_layer(signal, filter) || !kiln_af_same_dims(gradient, output, AF_ERR_SIZE))
        return NULL;
    if (wanted == AF_CONV_GRADIENT_BIAS)
        return kiln_sum(gradient, KILN_KEEP(KILN_AXES(0, 2, 3)));
    if (wanted == AF_CONV_GRADIENT_FILTER)
        return reversed(kiln_conv_layer_weight_gradient(gradient, signal, kiln_shape_of(filter), options));
    return kiln_conv_layer_input_gradient(gradient, reversed(filter), kiln_shape_of(signal), options);
}

af_err af_convolve2_gradient_nn(af_array *out, af_array gradient, af_array signal, af_array filter,
                                af_array output, unsigned stride_count, const dim_t *strides,
                                unsigned padding_count, const dim_t *paddings, unsigned dilation_count,
                                const dim_t *dilations, af_conv_gradient_type wanted)
{
    return ANSWER_DUE(out,
                      layer_gradient(value_of(gradient), value_of(signal), value_of(filter), value_of(output),
                                     layer_options(stride_count, strides, padding_count, paddings,
                                                   dilation_count, dilations),
                                     wanted));
}

static kiln_array *fir(kiln_array *b, kiln_array *x)
{
    kiln_dtype dtype = convolution_type(x, b), computed = inexact_type(dtype);
    return is_empty(x) ? x : as_type(kiln_fir(as_type(b, computed), as_type(x, computed)), dtype);
}

af_err af_fir(af_array *out, af_array b, af_array x)
{
    return ANSWER_DUE(out, fir(value_of(b), value_of(x)));
}

static kiln_array *iir(kiln_array *b, kiln_array *a, kiln_array *x)
{
    if (!kiln_af_same_type(a, x, AF_ERR_ARG) || !kiln_af_same_type(b, x, AF_ERR_ARG) ||
        !kiln_af_takes(x, INEXACT, AF_ERR_TYPE))
        return NULL;
    return is_empty(x) ? x : kiln_iir(b, a, x);
}

af_err af_iir(af_array *out, af_array b, af_array a, af_array x)
{
    return ANSWER_DUE(out, iir(value_of(b), value_of(a), value_of(x)));
}

/* A window of an even count gives the mean of the middle two. */
static kiln_array *median_filter(kiln_array *x, dim_t down, dim_t across, af_border_type border)
{
    if (!REQUIRE(down > 0 && across > 0, AF_ERR_ARG, "the window is %lld by %lld", down, across) ||
        !REQUIRE(border == AF_PAD_ZERO || border == AF_PAD_SYM, AF_ERR_ARG,
                 "border %d is not AF_PAD_ZERO or AF_PAD_SYM", (int)border) ||
        !kiln_af_takes(x, REAL, AF_ERR_TYPE) || !REQUIRE(!is_empty(x), AF_ERR_SIZE, "the array is empty"))
        return NULL;
    kiln_pad_mode edge = border == AF_PAD_ZERO ? KILN_PAD_ZERO : KILN_PAD_REFLECT;
    kiln_shape window = across == 1 ? KILN_SHAPE(down) : KILN_SHAPE(across, down);
    if (down % 2 != 0 && across % 2 != 0)
        return kiln_median_filter(x, window, edge);
    kiln_array *real = as_type(x, holds(x, FLOAT) ? kiln_dtype_of(x) : KILN_F64);
    kiln_array *twice = kiln_sub(kiln_median_filter(real, window, edge),
                                 kiln_median_filter(kiln_negative(real), window, edge));
    return as_type(kiln_mul(twice, 0.5), kiln_dtype_of(x));
}

af_err af_medfilt1(af_array *out, af_array in, dim_t width, af_border_type border)
{
    return ANSWER_DUE(out, median_filter(value_of(in), width, 1, border));
}

static kiln_array *square_median_filter(kiln_array *x, dim_t length, dim_t width, af_border_type border)
{
    if (!REQUIRE(length == width, AF_ERR_ARG, "the window is %lld by %lld, and must be square", length,
                 width))
        return NULL;
    return median_filter(x, length, kiln_af_rank(x) == 1 ? 1 : width, border);
}

af_err af_medfilt2(af_array *out, af_array in, dim_t length, dim_t width, af_border_type border)
{
    return ANSWER_DUE(out, square_median_filter(value_of(in), length, width, border));
}

af_err af_medfilt(af_array *out, af_array in, dim_t length, dim_t width, af_border_type border)
{
    return ANSWER_DUE(out, square_median_filter(value_of(in), length, width, border));
}
