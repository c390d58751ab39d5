/* The loops of the `multiply_small` and `copy_small` slots, from each instruction set. */
#ifndef KILN_CPU_MATRICES_H
#define KILN_CPU_MATRICES_H

#include "kernel/factor.h"
#include "kernel/gemm.h"

typedef struct kiln_matrix_loops {
    /* The result's rows are at least a vector long, unless that has 16 bytes. */
    void (*multiply)(const kiln_small_product *job);
    /* Both sides are at least a vector long, and one of the steps is 1. */
    void (*copy)(const kiln_small_copy *job);
} kiln_matrix_loops;

/* By whether an element has 8 bytes, and not 4. */
extern const kiln_matrix_loops *const kiln_matrix_loops_16[], *const kiln_matrix_loops_32[],
                                                                  *const kiln_matrix_loops_64[];

#endif
