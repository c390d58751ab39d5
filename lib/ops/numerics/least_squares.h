/* The parts of least squares that the pseudo-inverse uses too. */
#ifndef KILN_OPS_NUMERICS_LEAST_SQUARES_H
#define KILN_OPS_NUMERICS_LEAST_SQUARES_H

#include "ops/numerics/problem.h"

/* diag(1 / s) u^H, with zero for the singular values that do not count. Times v, it is the pseudo-inverse. */
kiln_array *kiln_scaled_adjoint(const kiln_svd_parts *svd, double cutoff);

/* The problem whose matrices are the transposes. */
kiln_problem kiln_problem_transposed(const kiln_problem *p);

/* The problem whose matrix is the r of a tall problem's packed QR factors. */
kiln_problem kiln_problem_triangle(const kiln_problem *p, const kiln_array *packed);

/* On the host, makes `sides` the solutions, as KILN_GELSD does. With a place for its codes it is KILN_GELSY,
 * and the cutoff is below 1. */
bool kiln_problem_fit(const kiln_problem *p, kiln_array *sides, double cutoff, kiln_array **codes);

#endif
