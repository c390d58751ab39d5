/* Short cuts for one small square matrix that is stored in host memory. Its factors take a microsecond or so,
 * to which a problem and its scope would add a third.
 *
 * Each is false, with nothing done, unless the operands are such and LAPACK's code is 0. A problem then does
 * the work, or says what is wrong. Otherwise the results are NULL on failure. */
#ifndef KILN_OPS_NUMERICS_LONE_H
#define KILN_OPS_NUMERICS_LONE_H

#include <kiln.h>

/* The pivots count from 1. */
bool kiln_lone_lu(const kiln_array *a, kiln_array **factors, kiln_array **pivots);
bool kiln_lone_cholesky(const kiln_array *a, kiln_triangle triangle, kiln_array **factor);
bool kiln_lone_solve(const kiln_array *a, const kiln_array *b, kiln_array **x);

/* Here only `b` need be small. */
bool kiln_lone_solve_triangular(const kiln_array *a, const kiln_array *b, kiln_triangle triangle,
                                kiln_diagonal_kind diagonal, kiln_array **x);

#endif
