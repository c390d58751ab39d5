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

/* The same for stored matrices or vectors of any shapes, types and devices, if they meet and are small enough
 * for the plugin's `multiply_small`. False if they are not; otherwise `*result` is NULL on failure. */
bool kiln_gemm_small(const kiln_node *a, const kiln_node *b, kiln_node **result);

/* Multiplies two matrices with the library of the calling thread's device, and verifies the values. */
kiln_status kiln_gemm_check(void);

#endif
