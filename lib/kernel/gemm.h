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

static inline bool kiln_has_vector(const kiln_gemm_job *job)
{
    return job->rows == 1 || job->columns == 1;
}

/* The work of the `multiply_small` slot: one product that kiln_is_small_product accepts, of matrices with any
 * steps, in elements, down their columns and across their rows. The result is row-major with no gaps. No size
 * is 0. */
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

/* The time of a multiplication, beside one in f32. */
static inline int kiln_blas_cost(kiln_dtype dtype)
{
    return 1 << kiln_blas_type(dtype);
}

/* Whether its operands stay in the nearest caches, and it is over before a second thread would help. */
enum { KILN_LONGEST_SMALL_SIDE = 128, KILN_LONGEST_SMALL_VECTOR = 512 };
static inline bool kiln_is_small_product(kiln_dtype dtype, int64_t rows, int64_t columns, int64_t depth)
{
    enum { MOST_WORK = 1 << 19, MOST_VECTOR_WORK = 1 << 17 };
    bool has_vector = rows == 1 || columns == 1;
    int64_t longest = has_vector ? KILN_LONGEST_SMALL_VECTOR : KILN_LONGEST_SMALL_SIDE;
    return rows <= longest && columns <= longest && depth <= KILN_LONGEST_SMALL_VECTOR &&
           rows * columns * depth * kiln_blas_cost(dtype) <= (has_vector ? MOST_VECTOR_WORK : MOST_WORK);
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
