/* Singular values and eigenvalues, and the rank. */
#include "ops/numerics/problem.h"

#include <float.h>
#include <math.h>

/* On anything else the iterations may not end, and LAPACK may print. */
bool kiln_problem_is_finite(const kiln_problem *p, const kiln_array *matrices)
{
    bool finite = false;
    if (kiln_all_finite(matrices, &finite) == KILN_OK && !finite)
        kiln_fail(KILN_ERROR_NUMERIC, "%s: the matrix holds a NaN or an infinity", p->operation);
    return finite;
}

bool kiln_problem_converged(const kiln_problem *p, const kiln_array *info)
{
    return kiln_problem_succeeded(p, info, "did not converge (LAPACK's code is ", ")");
}

/* The routine takes tall matrices. A wide one's rows are the columns of its transpose, whose u and vh are
 * then the transposes of the vh and u that are wanted. */
kiln_svd_parts kiln_problem_svd(const kiln_problem *p, bool vectors, kiln_basis basis)
{
    bool wide = p->rows < p->columns;
    int64_t longer = kiln_larger(p->rows, p->columns), width = basis == KILN_FULL ? longer : p->least;
    kiln_array *copy = kiln_column_major(wide ? kiln_transposed(p->a) : p->a);
    if (!copy || !kiln_problem_is_finite(p, copy))
        return (kiln_svd_parts){0};
    kiln_array *s = kiln_problem_allocate(p, kiln_dtype_part(p->dtype), kiln_shape_with(p->batch, p->least));
    kiln_array *left = NULL, *right = NULL;
    if (vectors) {
        left = p->least == 0 ? kiln_problem_identity(p, width, longer)
                             : kiln_problem_allocate(
                                   p, p->dtype, kiln_shape_with(kiln_shape_with(p->batch, width), longer));
        right = kiln_problem_allocate(p, p->dtype,
                                      kiln_shape_with(kiln_shape_with(p->batch, p->least), p->least));
    }
    kiln_factor_job job = {.routine = KILN_GESVD, .width = vectors ? (int)width : 0};
    kiln_array *info = kiln_problem_run(p, job, (kiln_factor_arrays){copy, left, right, s});
    kiln_release(copy);
    if (!kiln_problem_converged(p, info))
        return (kiln_svd_parts){0};
    if (wide || !vectors)
        return (kiln_svd_parts){right, s, left};
    return (kiln_svd_parts){kiln_transposed(left), s, kiln_transposed(right)};
}

kiln_status kiln_svd(const kiln_array *a, kiln_basis basis, kiln_array **u, kiln_array **s, kiln_array **vh)
{
    bool known = kiln_is_choice("svd", "kiln_basis", basis, KILN_FULL);
    kiln_problem p = kiln_problem_open("svd", known ? a : NULL, NULL, KILN_ANY_MATRIX);
    kiln_svd_parts parts = kiln_problem_svd(&p, u || vh, basis);
    return kiln_problem_close(&p, 3, (const kiln_outcome[]){{parts.u, u}, {parts.s, s}, {parts.vh, vh}});
}

kiln_array *kiln_eigh(const kiln_array *a, kiln_triangle triangle, kiln_array **vectors)
{
    bool known = kiln_is_choice("eigh", "kiln_triangle", triangle, KILN_UPPER);
    kiln_problem p = kiln_problem_open("eigh", known ? a : NULL, NULL, KILN_SQUARE);
    kiln_array *packed = kiln_column_major_triangle(p.a, triangle);
    kiln_array *values =
        kiln_problem_allocate(&p, kiln_dtype_part(p.dtype), kiln_shape_with(p.batch, p.rows));
    kiln_factor_job job = {
        .routine = KILN_SYEVD, .upper = triangle == KILN_UPPER, .width = vectors ? (int)p.rows : 0};
    bool found = kiln_problem_is_finite(&p, packed) &&
                 kiln_problem_converged(
                     &p, kiln_problem_run(&p, job, (kiln_factor_arrays){.a = packed, .values = values}));
    return kiln_problem_return(&p, found ? values : NULL, kiln_transposed(packed), vectors);
}

bool kiln_problem_settle_cutoff(const kiln_problem *p, double *cutoff)
{
    double epsilon = kiln_dtype_part(p->dtype) == KILN_F32 ? FLT_EPSILON : DBL_EPSILON;
    if (*cutoff < 0)
        *cutoff = (double)kiln_larger(p->rows, p->columns) * epsilon;
    if (p->a && isnan(*cutoff))
        kiln_fail(KILN_ERROR_ARGUMENT, "%s: the cutoff is NaN; pass a number, or KILN_DEFAULT_CUTOFF",
                  p->operation);
    return p->a && !isnan(*cutoff);
}

kiln_array *kiln_significant(const kiln_array *s, double cutoff)
{
    return kiln_greater(s, kiln_mul(kiln_range_along(s, -1, 0, 1), cutoff));
}

kiln_array *kiln_matrix_rank(const kiln_array *a, double tolerance)
{
    kiln_problem p = kiln_problem_open("matrix_rank", a, NULL, KILN_ANY_MATRIX);
    bool absolute = tolerance >= 0;
    kiln_array *s =
        kiln_problem_settle_cutoff(&p, &tolerance) ? kiln_problem_svd(&p, false, KILN_THIN).s : NULL;
    kiln_array *counts = absolute ? kiln_greater(s, tolerance) : kiln_significant(s, tolerance);
    return kiln_problem_return(&p, kiln_count(counts, KILN_AXIS(-1)), NULL, NULL);
}
