/* A stand-in for cuBLAS on the simulated driver: column-major products by the definition, with BLAS's checks
 * of the arguments. SIMULATED_FAULT may name cublasCreate or cublasGemm. */
#include "simulator.h"

#include "cuda/cublas.h"

#include <stdint.h>
#include <stdlib.h>

enum { NOT_INITIALIZED = 1, INVALID_VALUE = 7 };

KILN_CUDA_FUNCTIONS(SIMULATED_DECLARATION)
SIMULATED_EXPORT kiln_cublas_create cublasCreate_v2;
SIMULATED_EXPORT kiln_cublas_set_stream cublasSetStream_v2;

struct cublasContext {
    kiln_cuda_context context;
    kiln_cuda_stream stream;
};

kiln_cublas_status cublasCreate_v2(kiln_cublas_handle *handle)
{
    kiln_cublas_status error = simulated_fault("cublasCreate");
    *handle = error || simulated_room() ? NULL : calloc(1, sizeof **handle);
    if (!*handle)
        return error ? error : NOT_INITIALIZED;
    cuCtxGetCurrent(&(*handle)->context);
    return (*handle)->context ? 0 : simulated_complaint(NOT_INITIALIZED, "cublasCreate has no context");
}

kiln_cublas_status cublasSetStream_v2(kiln_cublas_handle handle, kiln_cuda_stream stream)
{
    handle->stream = stream;
    return 0;
}

/* Whether a stored matrix has a legal pitch, and starts in the device's memory. */
static bool is_matrix(const void *start, int pitch, int column_length)
{
    int ordinal = 0;
    return pitch >= column_length &&
           !cuPointerGetAttribute(&ordinal, KILN_CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, (uintptr_t)start);
}

/* The product is done at once, so the work before it has to be. */
static kiln_cublas_status catch_up(kiln_cublas_handle handle, bool valid)
{
    kiln_cuda_context current = NULL;
    cuCtxGetCurrent(&current);
    if (!valid || current != handle->context || !handle->stream || cuStreamSynchronize(handle->stream))
        return simulated_complaint(INVALID_VALUE, "a product has a bad matrix, context or stream");
    return simulated_fault("cublasGemm");
}

#define DEFINE_PRODUCTS(letter, type)                                                                        \
    SIMULATED_EXPORT kiln_cublas_gemm cublas##letter##gemm_v2;                                               \
    SIMULATED_EXPORT kiln_cublas_batched cublas##letter##gemmStridedBatched;                                 \
    kiln_cublas_status cublas##letter##gemmStridedBatched(                                                   \
        kiln_cublas_handle handle, unsigned a_form, unsigned b_form, int m, int n, int k, const void *alpha, \
        const void *a, int a_pitch, long long a_stride, const void *b, int b_pitch, long long b_stride,      \
        const void *beta, void *c, int c_pitch, long long c_stride, int batches)                             \
    {                                                                                                        \
        kiln_cublas_status error =                                                                           \
            catch_up(handle, is_matrix(a, a_pitch, a_form ? k : m) &&                                        \
                                 is_matrix(b, b_pitch, b_form ? n : k) && is_matrix(c, c_pitch, m));         \
        if (error && error != SIMULATED_WRONG)                                                               \
            return error;                                                                                    \
        for (long long at = 0; at < (long long)batches * n * m; at++) {                                      \
            long long i = at % m, j = at / m % n, batch = at / m / n;                                        \
            const type *row = (const type *)a + batch * a_stride + (a_form ? i * a_pitch : i);               \
            const type *column = (const type *)b + batch * b_stride + (b_form ? j : j * b_pitch);            \
            type *out = (type *)c + batch * c_stride + j * c_pitch + i, sum = error ? 1 : 0;                 \
            for (long long p = 0; p < k; p++)                                                                \
                sum += row[a_form ? p : p * a_pitch] * column[b_form ? p * b_pitch : p];                     \
            *out = *(const type *)alpha * sum + (*(const type *)beta == 0 ? 0 : *(const type *)beta * *out); \
        }                                                                                                    \
        return 0;                                                                                            \
    }                                                                                                        \
    kiln_cublas_status cublas##letter##gemm_v2(                                                              \
        kiln_cublas_handle handle, unsigned a_form, unsigned b_form, int m, int n, int k, const void *alpha, \
        const void *a, int a_pitch, const void *b, int b_pitch, const void *beta, void *c, int c_pitch)      \
    {                                                                                                        \
        return cublas##letter##gemmStridedBatched(handle, a_form, b_form, m, n, k, alpha, a, a_pitch, 0, b,  \
                                                  b_pitch, 0, beta, c, c_pitch, 0, 1);                       \
    }

DEFINE_PRODUCTS(S, float)
DEFINE_PRODUCTS(D, double)
DEFINE_PRODUCTS(C, float _Complex)
DEFINE_PRODUCTS(Z, double _Complex)
