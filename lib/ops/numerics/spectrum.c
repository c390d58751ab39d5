/* Singular values and eigenvalues, and what is made from them: least squares, the pseudo-inverse and the
 * rank. */
#include "ops/numerics/problem.h"

#include <float.h>
#include <math.h>

/* On anything else the iterations may not end, and LAPACK may print. */
static bool is_finite(const kiln_problem *p, const kiln_array *matrices)
{
    bool finite = false;
    kiln_scope *scope = kiln_scope_open();
    if (kiln_holds(kiln_isfinite(matrices), &finite) == KILN_OK && !finite)
        kiln_fail(KILN_ERROR_NUMERIC, "%s: the matrix holds a NaN or an infinity", p->operation);
    kiln_scope_close(scope);
    return finite;
}

static bool converged(const kiln_problem *p, const kiln_array *info)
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
    if (!copy || !is_finite(p, copy))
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
    if (!converged(p, info))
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
    kiln_array *packed = kiln_column_major(kiln_triangle_of(p.a, triangle));
    kiln_array *values =
        kiln_problem_allocate(&p, kiln_dtype_part(p.dtype), kiln_shape_with(p.batch, p.rows));
    kiln_factor_job job = {
        .routine = KILN_SYEVD, .upper = triangle == KILN_UPPER, .width = vectors ? (int)p.rows : 0};
    bool found =
        is_finite(&p, packed) &&
        converged(&p, kiln_problem_run(&p, job, (kiln_factor_arrays){.a = packed, .values = values}));
    return kiln_problem_return(&p, found ? values : NULL, kiln_transposed(packed), vectors);
}

static double or_default(const kiln_problem *p, double cutoff)
{
    double epsilon = kiln_dtype_part(p->dtype) == KILN_F32 ? FLT_EPSILON : DBL_EPSILON;
    return cutoff < 0 ? (double)kiln_larger(p->rows, p->columns) * epsilon : cutoff;
}

/* Which singular values exceed `cutoff` times the largest. */
static kiln_array *significant(const kiln_problem *p, const kiln_array *s, double cutoff)
{
    if (isnan(cutoff))
        return KILN_REFUSE(KILN_ERROR_ARGUMENT,
                           "%s: the cutoff is NaN; pass a number, or KILN_DEFAULT_CUTOFF", p->operation);
    return kiln_greater(s, kiln_mul(kiln_range_along(s, -1, 0, 1), or_default(p, cutoff)));
}

/* v diag(1 / s) x, with zero for the singular values that do not count. */
static kiln_array *undo_scaling(const kiln_problem *p, const kiln_svd_parts *svd, const kiln_array *x,
                                double cutoff)
{
    kiln_array *counts = kiln_expand_dims(significant(p, svd->s, cutoff), -1);
    return kiln_matmul(kiln_adjoint(svd->vh),
                       kiln_where(counts, kiln_div(x, kiln_expand_dims(svd->s, -1)), 0));
}

/* A tall problem has the solution of a square one, r x = q^H b, and the QR factors of [a b] hold both sides
 * of that. It spares the SVD its tall vectors, provided that `b` is narrow and has the batch of `a`. */
static kiln_problem shortened(const kiln_problem *p)
{
    if (!p->a)
        return *p;
    kiln_shape batch = kiln_shape_leading(kiln_shape_of(p->b), 2);
    kiln_problem both = *p, square = *p;
    both.columns = both.least = p->columns + kiln_length(p->b, -1);
    if (p->rows < 2 * both.columns || both.columns > 2 * p->columns || !kiln_shape_equal(&batch, &p->batch))
        return *p;
    both.a = kiln_concatenate(KILN_ARRAYS(p->a, p->b), -1);
    kiln_array *tau,
        *top = kiln_range_along(kiln_transposed(kiln_problem_qr(&both, &tau)), -2, 0, p->columns);
    square.rows = p->columns;
    square.a = kiln_triu(kiln_range_along(top, -1, 0, p->columns), 0);
    square.b = kiln_range_along(top, -1, p->columns, both.columns);
    return square;
}

static kiln_array *through_vectors(const kiln_problem *p, double cutoff)
{
    kiln_problem reduced = shortened(p);
    kiln_svd_parts svd = kiln_problem_svd(&reduced, true, KILN_THIN);
    return kiln_stored(undo_scaling(p, &svd, kiln_matmul(kiln_adjoint(svd.u), reduced.b), cutoff));
}

/* The host's LAPACK has a routine that never forms the vectors. It reads no other cutoffs than these as they
 * are meant, and scales all right sides by the largest element. */
static bool suits_routine(const kiln_problem *p, double cutoff)
{
    if (!p->a || !kiln_device_of(p->a)->info.host_memory || !(cutoff > 0 && cutoff < 1) ||
        kiln_size(p->a) == 0 || kiln_size(p->b) == 0)
        return false;
    kiln_shape batch = kiln_shape_leading(kiln_shape_of(p->b), 2);
    bool finite = false;
    return kiln_shape_count(&batch) == kiln_shape_count(&p->batch) &&
           kiln_holds(kiln_isfinite(p->b), &finite) == KILN_OK && finite;
}

static kiln_array *by_routine(const kiln_problem *p, double cutoff)
{
    kiln_factor_arrays arrays = {.a = kiln_column_major(p->a)};
    if (!arrays.a || !is_finite(p, arrays.a))
        return NULL;
    arrays.b = kiln_column_major(kiln_range_along(p->b, -2, 0, kiln_larger(p->rows, p->columns)));
    arrays.values = kiln_problem_allocate(p, kiln_dtype_part(p->dtype), kiln_shape_with(p->batch, p->least));
    if (!converged(p,
                   kiln_problem_run(p, (kiln_factor_job){.routine = KILN_GELSD, .cutoff = cutoff}, arrays)))
        return NULL;
    kiln_array *x = kiln_range_along(kiln_transposed(arrays.b), -2, 0, p->columns);
    /* A view would keep the longer right sides alive. */
    return p->rows > p->columns ? kiln_result(kiln_eval_copy(kiln_handle_node(p->operation, x))) : x;
}

kiln_array *kiln_lstsq(const kiln_array *a, const kiln_array *b, double cutoff)
{
    kiln_problem p = kiln_problem_open("lstsq", a, b, KILN_WITH_RIGHT_SIDE);
    cutoff = or_default(&p, cutoff);
    kiln_array *x = suits_routine(&p, cutoff) ? by_routine(&p, cutoff) : through_vectors(&p, cutoff);
    return kiln_problem_return(&p, p.b_is_vector ? kiln_squeeze(x, KILN_AXIS(-1)) : x, NULL, NULL);
}

kiln_array *kiln_pinv(const kiln_array *a, double cutoff)
{
    kiln_problem p = kiln_problem_open("pinv", a, NULL, KILN_ANY_MATRIX);
    kiln_svd_parts svd = kiln_problem_svd(&p, true, KILN_THIN);
    return kiln_problem_return(&p, kiln_stored(undo_scaling(&p, &svd, kiln_adjoint(svd.u), cutoff)), NULL,
                               NULL);
}

kiln_array *kiln_matrix_rank(const kiln_array *a, double tolerance)
{
    kiln_problem p = kiln_problem_open("matrix_rank", a, NULL, KILN_ANY_MATRIX);
    kiln_array *s = kiln_problem_svd(&p, false, KILN_THIN).s;
    kiln_array *counts = tolerance >= 0 ? kiln_greater(s, tolerance) : significant(&p, s, tolerance);
    return kiln_problem_return(&p, kiln_count(counts, KILN_AXIS(-1)), NULL, NULL);
}
