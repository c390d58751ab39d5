/* What the moments share with the matrices of them. */
#ifndef KILN_OPS_NUMERICS_MOMENTS_H
#define KILN_OPS_NUMERICS_MOMENTS_H

#include "ops/numerics/common.h"

/* The distances from the mean along the axes. NULL stands for equal weights. */
kiln_array *kiln_centred(const kiln_array *x, const kiln_array *weights, kiln_axes axes);

/* Clips a correlation, which rounding can take just past 1. */
kiln_array *kiln_within_one(kiln_array *r);

static inline double kiln_degrees_of_freedom(double count, double ddof)
{
    return count > ddof ? count - ddof : 0;
}

#endif
