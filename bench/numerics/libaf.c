/* The numerical functions that ArrayFire has with the same meaning, through libaf. */
#include "calls.h"

#define A (in[0])
#define B (in[1])
#define C (in[2])

/* Of a call with further results, which are evaluated and left to the collector. */
static af_array with_rest(af_err status, const af_array *first, af_array *rest)
{
    must(status);
    for (int i = 0; i < 2 && rest[i]; i++)
        must(af_eval(collected(status, &rest[i])));
    return collected(status, first);
}

static af_array lu(const af_array *in)
{
    af_array lower = NULL, rest[2] = {NULL};
    return with_rest(af_lu(&lower, &rest[0], &rest[1], A), &lower, rest);
}

static af_array qr(const af_array *in)
{
    af_array q = NULL, rest[2] = {NULL};
    return with_rest(af_qr(&q, &rest[0], &rest[1], A), &q, rest);
}

static af_array svd(const af_array *in)
{
    af_array s = NULL, rest[2] = {NULL};
    return with_rest(af_svd(&rest[0], &s, &rest[1], A), &s, rest);
}

static const dim_t ONES[] = {1, 1};

/* clang-format off */
#define CALLS(CALL) \
    CALL(matmul, true, AF(matmul, A, B, AF_MAT_NONE, AF_MAT_NONE)) \
    CALL(lu, true, lu(in)) \
    CALL(qr, true, qr(in)) \
    CALL(pinv_truncated, true, AF(pinverse, A, 1e-8 / (double)length(A, 0), AF_MAT_NONE)) \
    CALL(cholesky, true, AF(cholesky, &(int){0}, A, false)) \
    CALL(svd, true, svd(in)) \
    CALL(solve, true, AF(solve, A, B, AF_MAT_NONE)) \
    CALL(solve_triangular, true, AF(solve, A, B, AF_MAT_LOWER)) \
    CALL(lstsq_tall, true, AF(solve, A, B, AF_MAT_NONE)) \
    CALL(inverse, true, AF(inverse, A, AF_MAT_NONE)) \
    CALL(fft, false, AF(fft, A, 1, 0)) \
    CALL(fft2, false, AF(fft2, A, 1, 0, 0)) \
    CALL(fft3, false, AF(fft3, A, 1, 0, 0, 0)) \
    CALL(rfft, false, AF(fft_r2c, A, 1, 0)) \
    CALL(rfft2, false, AF(fft2_r2c, A, 1, 0, 0)) \
    CALL(irfft, false, AF(fft_c2r, A, 0.5 / (double)(length(A, 0) - 1), false)) \
    CALL(irfft2, false, AF(fft2_c2r, A, 0.5 / (double)((length(A, 0) - 1) * length(A, 1)), false)) \
    CALL(weighted_mean, false, AF(mean_weighted, A, B, 0)) \
    CALL(weighted_var, false, AF(var_weighted, A, B, 0)) \
    CALL(covariance, false, AF(cov_v2, A, B, AF_VARIANCE_SAMPLE)) \
    CALL(median, false, AF(median, A, 0)) \
    CALL(median_columns, false, AF(median, A, 1)) \
    CALL(convolve, false, AF(convolve3, A, B, AF_CONV_DEFAULT, AF_CONV_AUTO)) \
    CALL(blur, false, AF(convolve2, A, B, AF_CONV_DEFAULT, AF_CONV_AUTO)) \
    CALL(separable, false, AF(convolve2_sep, B, B, A, AF_CONV_DEFAULT)) \
    CALL(fir, false, AF(fir, B, A)) \
    CALL(iir, false, AF(iir, B, C, A)) \
    CALL(median_filter_5, false, AF(medfilt1, A, 5, AF_PAD_ZERO)) \
    CALL(bilinear, false, AF(approx2, A, C, B, AF_INTERP_BILINEAR, 0)) \
    CALL(layer, false, AF(convolve2_nn, A, AF(flip, AF(flip, B, 0), 1), 2, ONES, 2, ONES, 2, ONES))
/* clang-format on */

#define DEFINE(id, matrices, ...)                                                                            \
    static af_array call_##id(const af_array *in)                                                            \
    {                                                                                                        \
        return __VA_ARGS__;                                                                                  \
    }
CALLS(DEFINE)

#define ROW(id, matrices, ...) {#id, call_##id, matrices},
const libaf_call libaf_calls[] = {CALLS(ROW){0}};
