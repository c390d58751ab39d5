/* The numerical functions through Kiln's own API. cases.py has their inputs and their peers. */
#include "calls.h"

#define A (job->in[0])
#define B (job->in[1])
#define C (job->in[2])
#define SECOND (&job->out[1])
#define THIRD (&job->out[2])
#define LAST KILN_AXIS(-1)
#define PLANE KILN_AXES(-2, -1)
#define STEP(n) ((kiln_layer_options){.stride = {n, n}, .padding = {1, 1}})

static kiln_array *qr(job *job)
{
    kiln_array *q = NULL;
    kiln_qr(A, KILN_THIN, &q, SECOND);
    return q;
}

static kiln_array *lu(job *job)
{
    kiln_array *lower = NULL;
    kiln_lu(A, &lower, SECOND, THIRD);
    return lower;
}

static kiln_array *svd(job *job, bool vectors)
{
    kiln_array *s = NULL;
    kiln_svd(A, KILN_THIN, vectors ? SECOND : NULL, &s, vectors ? THIRD : NULL);
    return s;
}

/* clang-format off */
#define CALLS(CALL) \
    CALL(matmul, kiln_matmul(A, B)) \
    CALL(matmul_at, kiln_matmul(kiln_swap_axes(A, -1, -2), B)) \
    CALL(matmul_bt, kiln_matmul(A, kiln_swap_axes(B, -1, -2))) \
    CALL(gram, kiln_matmul(kiln_swap_axes(A, -1, -2), A)) \
    CALL(lu_factor, kiln_lu_factor(A, SECOND)) \
    CALL(lu, lu(job)) \
    CALL(qr, qr(job)) \
    CALL(cholesky, kiln_cholesky(A, KILN_LOWER)) \
    CALL(svd, svd(job, true)) \
    CALL(svdvals, svd(job, false)) \
    CALL(eigh, kiln_eigh(A, KILN_LOWER, SECOND)) \
    CALL(eigvalsh, kiln_eigh(A, KILN_LOWER, NULL)) \
    CALL(solve, kiln_solve(A, B)) \
    CALL(solve_triangular, kiln_solve_triangular(A, B, KILN_LOWER, KILN_STORED_DIAGONAL)) \
    CALL(cholesky_solve, kiln_cholesky_solve(A, KILN_LOWER, B)) \
    CALL(lstsq, kiln_lstsq(A, B, KILN_DEFAULT_CUTOFF)) \
    CALL(lstsq_tall, kiln_lstsq(A, B, KILN_DEFAULT_CUTOFF)) \
    CALL(inverse, kiln_inverse(A)) \
    CALL(pinv, kiln_pinv(A, KILN_DEFAULT_CUTOFF)) \
    CALL(pinv_truncated, kiln_pinv(A, 1e-8)) \
    CALL(qr_tall, qr(job)) \
    CALL(det, kiln_det(A)) \
    CALL(rank, kiln_matrix_rank(A, KILN_DEFAULT_CUTOFF)) \
    CALL(norm, kiln_vector_norm(A, 2, LAST)) \
    CALL(norm_one, kiln_matrix_norm(A, KILN_NORM_ONE)) \
    CALL(fft, kiln_fft(A, LAST)) \
    CALL(fft2, kiln_fft(A, PLANE)) \
    CALL(fft3, kiln_fft(A, KILN_ALL)) \
    CALL(fft_columns, kiln_fft(A, KILN_AXIS(0))) \
    CALL(rfft, kiln_rfft(A, LAST)) \
    CALL(rfft2, kiln_rfft(A, PLANE)) \
    CALL(irfft, kiln_irfft(A, LAST, 0)) \
    CALL(irfft2, kiln_irfft(A, PLANE, 0)) \
    CALL(weighted_mean, kiln_weighted_mean(A, B, LAST)) \
    CALL(weighted_var, kiln_weighted_var(A, B, LAST, 0)) \
    CALL(covariance, kiln_covariance(A, B, LAST, 1)) \
    CALL(correlation, kiln_correlation(A, B, LAST)) \
    CALL(cov, kiln_cov(A, 1)) \
    CALL(cov_columns, kiln_cov(kiln_transpose(A), 1)) \
    CALL(corrcoef, kiln_corrcoef(A)) \
    CALL(median, kiln_median(A, LAST)) \
    CALL(median_columns, kiln_median(A, KILN_AXIS(0))) \
    CALL(nanmedian, kiln_nanmedian(A, LAST)) \
    CALL(quantile, kiln_quantile(A, 0.99, LAST)) \
    CALL(quartiles, kiln_quantiles(A, 3, (const double[]){0.25, 0.5, 0.75}, LAST)) \
    CALL(convolve, kiln_convolve(A, B, KILN_CONVOLVE_SAME)) \
    CALL(blur, kiln_convolve(A, B, KILN_CONVOLVE_SAME)) \
    CALL(separable, kiln_convolve_separable(A, 2, (const kiln_array *[]){B, B}, (kiln_convolve_options){.mode = KILN_CONVOLVE_SAME})) \
    CALL(fir, kiln_fir(B, A)) \
    CALL(iir, kiln_iir(B, C, A)) \
    CALL(median_filter_5, kiln_median_filter(A, KILN_SHAPE(5), KILN_PAD_ZERO)) \
    CALL(median_filter_101, kiln_median_filter(A, KILN_SHAPE(101), KILN_PAD_EDGE)) \
    CALL(median_filter_3x3, kiln_median_filter(A, KILN_SHAPE(3, 3), KILN_PAD_EDGE)) \
    CALL(median_filter_5x5, kiln_median_filter(A, KILN_SHAPE(5, 5), KILN_PAD_EDGE)) \
    CALL(median_filter_7x7, kiln_median_filter(A, KILN_SHAPE(7, 7), KILN_PAD_EDGE)) \
    CALL(median_filter_15x15, kiln_median_filter(A, KILN_SHAPE(15, 15), KILN_PAD_EDGE)) \
    CALL(interp, kiln_interp(A, B, C)) \
    CALL(bilinear, kiln_interpolate(A, PLANE, (const kiln_array *[]){B, C}, KILN_INTERPOLATE_LINEAR, 0)) \
    CALL(layer, kiln_conv_layer(A, B, STEP(1))) \
    CALL(layer_input, kiln_conv_layer_input_gradient(C, B, kiln_shape_of(A), STEP(1))) \
    CALL(layer_weights, kiln_conv_layer_weight_gradient(C, A, kiln_shape_of(B), STEP(1))) \
    CALL(strided, kiln_conv_layer(A, B, STEP(2))) \
    CALL(strided_input, kiln_conv_layer_input_gradient(C, B, kiln_shape_of(A), STEP(2))) \
    CALL(strided_weights, kiln_conv_layer_weight_gradient(C, A, kiln_shape_of(B), STEP(2)))
/* clang-format on */

#define DEFINE(id, ...)                                                                                      \
    static void build_##id(job *job)                                                                         \
    {                                                                                                        \
        job->out[0] = __VA_ARGS__;                                                                           \
    }
CALLS(DEFINE)

#define ROW(id, ...) {.name = #id, .build = build_##id},
const workload native_calls[] = {CALLS(ROW){0}};
