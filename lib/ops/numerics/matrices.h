/* Copies and checks of the matrices that LAPACK's routines work on. */
#ifndef KILN_OPS_NUMERICS_MATRICES_H
#define KILN_OPS_NUMERICS_MATRICES_H

#include "ops/numerics/common.h"

static inline kiln_array *kiln_transposed(const kiln_array *matrices)
{
    return kiln_swap_axes(matrices, -1, -2);
}

static inline kiln_array *kiln_adjoint(const kiln_array *matrices)
{
    return kiln_transposed(kiln_is_complex(matrices) ? kiln_conj(matrices) : matrices);
}

static inline int kiln_dtype_parts(kiln_dtype dtype)
{
    return dtype == kiln_dtype_part(dtype) ? 1 : 2;
}

/* Of elements of one of LAPACK's types in host memory; a complex one takes two places. */
static inline double kiln_real_at(const void *elements, kiln_dtype dtype, int64_t place)
{
    return kiln_dtype_part(dtype) == KILN_F32 ? ((const float *)elements)[place]
                                              : ((const double *)elements)[place];
}

/* An uninitialised array that a routine may write. */
kiln_array *kiln_routine_operand(kiln_device *device, kiln_dtype dtype, const kiln_shape *shape);

/* A column-major copy that a routine may overwrite, of whole matrices, or of a triangle among zeros. Its
 * shape is that of the transpose. */
kiln_array *kiln_column_major(const kiln_array *matrices);
kiln_array *kiln_column_major_triangle(const kiln_array *matrices, kiln_triangle triangle);

/* That triangle among zeros, which may be lazy. */
kiln_array *kiln_triangle_of(const kiln_array *matrices, kiln_triangle triangle);

/* Finds whether every element is finite. */
kiln_status kiln_all_finite(const kiln_array *array, bool *finite);

/* Whether it is one matrix in host memory whose diagonal has no zero. It evaluates nothing. */
bool kiln_diagonal_is_plainly_full(const kiln_array *matrices);

#endif
