/* Work on matrices so small that a library's call, or an evaluation, would cost more than the arithmetic: the
 * loops of the `multiply_small` and `copy_small` slots, from each instruction set. */
#ifndef KILN_CPU_MATRICES_H
#define KILN_CPU_MATRICES_H

#include "kernel/factor.h"
#include "kernel/gemm.h"

/* `x` becomes the solution for a real triangle with these steps, of which one is 1. Unless that is `across`,
 * the side is a small vector's. */
typedef struct kiln_substitution {
    kiln_dtype dtype;
    const void *a;
    void *x;
    int64_t side, down, across;
    bool upper, unit;
} kiln_substitution;

typedef void kiln_small_multiplier(const kiln_small_product *job);

/* The products are by whether the type is complex. */
typedef struct kiln_matrix_loops {
    /* The result's rows are at least a vector long, unless that has 16 bytes. */
    kiln_small_multiplier *by_tiles[2];
    /* Of any size, with one column. The rows of `a`, and `b`, have no gaps and are at least a vector long. */
    kiln_small_multiplier *by_rows[2];
    /* The same where the columns of `a` are so. */
    kiln_small_multiplier *by_columns[2];
    /* Both sides are at least a vector long, and one of the steps is 1. */
    void (*copy)(const kiln_small_copy *job);
    void (*substitute)(const kiln_substitution *job);
} kiln_matrix_loops;

/* By whether a real number has 8 bytes, and not 4. */
extern const kiln_matrix_loops *const kiln_matrix_loops_16[], *const kiln_matrix_loops_32[],
                                                                  *const kiln_matrix_loops_64[];

/* The `multiply_small` slot leaves some products to OpenBLAS, and gives the rest to the loops. */
bool kiln_cpu_library_is_faster(const kiln_small_product *job);
void kiln_cpu_multiply_in_loops(const kiln_small_product *job);

void kiln_cpu_substitute(const kiln_substitution *job);

#endif
