/* Matrix products by the device's library: OpenBLAS, CLBlast or cuBLAS. */
#ifndef KILN_OPS_GEMM_H
#define KILN_OPS_GEMM_H

#include "graph/node.h"

/* The name of kiln_gemm_check among the guard's checks. */
#define KILN_GEMM_CHECK "the matrix library"

/* Queues the product of `a` and `b`, which it borrows, and sets `*result` to a stored node of `shape`. They
 * have one type, one device and at least two axes, and their shapes meet. If the product does not suit a
 * library, or there is none that works, `*result` is NULL and that is no error. */
kiln_status kiln_gemm(kiln_node *a, kiln_node *b, const kiln_shape *shape, kiln_node **result);

/* On the host, a product of real matrices whose right side is never written out. `b` is a stored view with a
 * stride of 0 down its contiguous rows, and row i really starts `row_starts[i]` elements further on. `target`
 * is stored, with contiguous rows. `*done` is false, and that is no error, if there is no library for it. */
kiln_status kiln_gemm_of_rows(kiln_node *target, kiln_node *a, kiln_node *b, const int64_t *row_starts,
                              bool *done);

/* Multiplies two matrices with the library of the calling thread's device, and verifies the values. */
kiln_status kiln_gemm_check(void);

#endif
