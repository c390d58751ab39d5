/* The work that a plugin's optional `gemm` slot takes: result = a b, for each of a batch of matrices. */
#ifndef KILN_KERNEL_GEMM_H
#define KILN_KERNEL_GEMM_H

#include "kernel/dtype.h"

/* Row-major matrices in a plugin's memory. The numbers count elements and none is negative. */
typedef struct kiln_matrices {
    void *memory;
    int64_t offset;
    int64_t pitch;        /* from one stored row to the next; at least a stored row's length */
    int64_t batch_stride; /* 0 if the batch shares one matrix */
    bool transposed;      /* what is stored is the operand's transpose; never so for the result */
} kiln_matrices;

/* Sizes are at least 1, and they and the pitches fit an int. The result's memory may hold anything, NaN
 * included, and overlaps no operand. */
typedef struct kiln_gemm_job {
    kiln_dtype dtype; /* f32, f64, c64 or c128 */
    int64_t element_bytes;
    int64_t rows, columns, depth, batches;
    kiln_matrices a, b, result;
} kiln_gemm_job;

/* Multiplications in one product, below which a library's call costs more than the arithmetic. */
enum { KILN_LEAST_LIBRARY_WORK = 4096 };

/* The work of the `multiply_small` slot: one product in f32 or f64, of matrices with any steps, in elements,
 * down their columns and across their rows. The result is row-major with no gaps. No size is 0. */
enum { KILN_LONGEST_SMALL_SIDE = 64 };
typedef struct kiln_small_product {
    kiln_dtype dtype;
    int64_t rows, columns, depth;
    const void *a, *b;
    void *result;
    int64_t a_down, a_across, b_down, b_across;
} kiln_small_product;

/* BLAS's four types, numbered in the order of its letters S, D, C and Z. */
enum { KILN_BLAS_TYPES = 4 };
_Static_assert(KILN_C128 == KILN_F32 + KILN_BLAS_TYPES - 1, "BLAS's types are consecutive");

static inline int kiln_blas_type(kiln_dtype dtype)
{
    return (int)dtype - KILN_F32;
}

/* One and zero in any of those types, for alpha and beta. */
static inline const void *kiln_blas_one(kiln_dtype dtype)
{
    static _Alignas(16) const float single[2] = {1, 0};
    static _Alignas(16) const double twice[2] = {1, 0};
    return dtype == KILN_F32 || dtype == KILN_C64 ? (const void *)single : (const void *)twice;
}

static inline const void *kiln_blas_zero(void)
{
    static _Alignas(16) const double zero[2] = {0, 0};
    return zero;
}

#endif
