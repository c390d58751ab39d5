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

const kiln_complaint kiln_unconverged = {"did not converge (LAPACK's code is ", ")"};

/* The routine takes tall matrices. A wide one's rows are the columns of its transpose, whose u and vh are
 * then the transposes of the vh and u that are wanted. */
kiln_svd_parts kiln_problem_svd(const kiln_problem *p, bool vectors, kiln_basis basis)
{
    bool wide = p->rows < p->columns;
    int64_t longer = kiln_larger(p->rows, p->columns), width = basis == KILN_FULL ? longer : p->least;
    kiln_array *copy = kiln_copy_of(wide ? kiln_transposed(p->a) : p->a, KILN_BY_COLUMNS);
    if (!copy || !kiln_problem_is_finite(p, copy))
        return (kiln_svd_parts){0};
    kiln_array *s = kiln_problem_vectors(p, kiln_dtype_part(p->dtype)), *left = NULL, *right = NULL;
    if (vectors) {
        left = p->least == 0 ? kiln_problem_identity(p, longer, width)
                             : kiln_blank_matrices(copy, longer, width, KILN_BY_COLUMNS);
        right = kiln_blank_matrices(copy, p->least, p->least, KILN_BY_COLUMNS);
    }
    kiln_task task = {KILN_GESVD,  vectors ? (int)width : 0,      .a = copy, .b = left, .c = right,
                      .values = s, .complaint = &kiln_unconverged};
    bool found = kiln_problem_run(p, &task);
    kiln_release(copy);
    if (!found)
        return (kiln_svd_parts){0};
    return wide && vectors ? (kiln_svd_parts){kiln_transposed(right), s, kiln_transposed(left)}
                           : (kiln_svd_parts){left, s, right};
}

kiln_status kiln_svd(const kiln_array *a, kiln_basis basis, kiln_array **u, kiln_array **s, kiln_array **vh)
{
    bool known = kiln_is_choice("svd", "kiln_basis", basis, KILN_FULL);
    kiln_problem p;
    kiln_problem_open(&p, "svd", known ? a : NULL, NULL, KILN_ANY_MATRIX);
    kiln_svd_parts parts = kiln_problem_svd(&p, u || vh, basis);
    return kiln_problem_close(&p, 3, (const kiln_outcome[]){{parts.u, u}, {parts.s, s}, {parts.vh, vh}});
}

kiln_array *kiln_eigh(const kiln_array *a, kiln_triangle triangle, kiln_array **vectors)
{
    bool known = kiln_is_choice("eigh", "kiln_triangle", triangle, KILN_UPPER);
    kiln_problem p;
    kiln_problem_open(&p, "eigh", known ? a : NULL, NULL, KILN_SQUARE);
    kiln_array *packed = kiln_copy_of_triangle(p.a, triangle),
               *values = kiln_problem_vectors(&p, kiln_dtype_part(p.dtype));
    kiln_task task = {KILN_SYEVD,  vectors ? (int)p.rows : 0, .upper = triangle == KILN_UPPER,
                      .a = packed, .values = values,          .complaint = &kiln_unconverged};
    bool found = kiln_problem_is_finite(&p, packed) && kiln_problem_run(&p, &task);
    return kiln_problem_return(&p, found ? values : NULL, packed, vectors);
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
    kiln_problem p;
    kiln_problem_open(&p, "matrix_rank", a, NULL, KILN_ANY_MATRIX);
    bool absolute = tolerance >= 0;
    kiln_array *s =
        kiln_problem_settle_cutoff(&p, &tolerance) ? kiln_problem_svd(&p, false, KILN_THIN).s : NULL;
    kiln_array *counts = absolute ? kiln_greater(s, tolerance) : kiln_significant(s, tolerance);
    return kiln_problem_return(&p, kiln_count(counts, KILN_AXIS(-1)), NULL, NULL);
}
