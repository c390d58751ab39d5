/* Fourier transforms, from ArrayFire's group "signal". They scale by the caller's factor and nothing else. */
#include "convention.h"

/* `lengths` go by dimension, and 0 leaves one as it is. */
static kiln_array *transform(kiln_array *x, kiln_fft_kind kind, unsigned types, int rank, double factor,
                             const dim_t *lengths)
{
    if (!x || is_empty(x))
        return x;
    if (!REQUIRE(kiln_af_rank(x) >= rank, AF_ERR_SIZE, "dimensions %s are fewer than %d", DIMS_TEXT(x),
                 rank) ||
        !kiln_af_takes(x, types, AF_ERR_TYPE))
        return NULL;
    kiln_axes axes = {.count = rank};
    kiln_shape shape = {.rank = rank};
    double points = 1;
    for (int dim = 0; dim < rank; dim++) {
        axes.axis[rank - 1 - dim] = axis_of(dim);
        shape.size[rank - 1 - dim] = lengths[dim] > 0 ? lengths[dim] : size_of(x, dim);
        points *= (double)shape.size[rank - 1 - dim];
    }
    if (factor == 1 / points)
        return kiln_fourier(x, kind, axes, shape, KILN_FFT_AVERAGED);
    x = kiln_fourier(x, kind, axes, shape, KILN_FFT_UNSCALED);
    return factor == 1 ? x : kiln_mul(x, factor);
}

static kiln_array *to_real(kiln_array *x, int rank, double factor, bool odd)
{
    return transform(x, KILN_FFT_REAL_INVERSE, COMPLEX, rank, factor,
                     (dim_t[]){2 * (size_of(x, 0) - 1) + odd, 0, 0});
}

static bool in_place(af_array in, kiln_fft_kind kind, int rank, double factor)
{
    return kiln_af_write(cell_of(in),
                         transform(value_of(in), kind, COMPLEX, rank, factor, (dim_t[]){0, 0, 0}));
}

#define PADDED(name, kind, types, rank, parameters, lengths)                                                 \
    af_err name(af_array *out, af_array in, double factor, LIST parameters)                                  \
    {                                                                                                        \
        return ANSWER(out, transform(value_of(in), kind, types, rank, factor, (dim_t[]){LIST lengths}));     \
    }
#define TRANSFORMS(digit, rank, parameters, lengths)                                                         \
    PADDED(af_fft##digit, KILN_FFT_FORWARD, LAPACK, rank, parameters, lengths)                               \
    PADDED(af_ifft##digit, KILN_FFT_INVERSE, LAPACK, rank, parameters, lengths)                              \
    PADDED(af_fft##digit##_r2c, KILN_FFT_REAL_FORWARD, LAPACK &FLOAT, rank, parameters, lengths)             \
    af_err af_fft##digit##_c2r(af_array *out, af_array in, double factor, bool odd)                          \
    {                                                                                                        \
        return ANSWER(out, to_real(value_of(in), rank, factor, odd));                                        \
    }                                                                                                        \
    af_err af_fft##digit##_inplace(af_array in, double factor)                                               \
    {                                                                                                        \
        return CALL(in_place(in, KILN_FFT_FORWARD, rank, factor));                                           \
    }                                                                                                        \
    af_err af_ifft##digit##_inplace(af_array in, double factor)                                              \
    {                                                                                                        \
        return CALL(in_place(in, KILN_FFT_INVERSE, rank, factor));                                           \
    }
TRANSFORMS(, 1, (dim_t length0), (length0))
TRANSFORMS(2, 2, (dim_t length0, dim_t length1), (length0, length1))
TRANSFORMS(3, 3, (dim_t length0, dim_t length1, dim_t length2), (length0, length1, length2))

af_err af_set_fft_plan_cache_size(size_t plans)
{
    kiln_set_fft_plan_limit(plans);
    return AF_SUCCESS;
}
