/* LU and Cholesky factors, and substitution, in plain loops. For the smallest matrices these are through
 * before LAPACK has taken its buffer, and they hold no lock. */
#ifndef KILN_CPU_TINY_H
#define KILN_CPU_TINY_H

#include "matrices.h"

typedef struct kiln_tiny_loops {
    /* As getrf and potrf, of a matrix by columns with no gaps. They return LAPACK's code. */
    int (*lu)(void *matrix, int64_t rows, int64_t columns, int *pivots);
    int (*cholesky)(void *matrix, int64_t side, bool upper);
    /* For any steps, a triangle that may be conjugated, and a right side whose elements are `step` apart. */
    void (*substitute)(const kiln_substitution *job, bool conjugate, int64_t step);
} kiln_tiny_loops;

extern const kiln_tiny_loops *const kiln_tiny[KILN_BLAS_TYPES];

#endif
