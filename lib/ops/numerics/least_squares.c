/* Least squares and the pseudo-inverse. The SVD with its vectors takes six times a square matrix, so it is
 * the last resort. */
#include "ops/numerics/pieces.h"
#include "ops/numerics/problem.h"

#include <float.h>
#include <math.h>

static bool on_host(const kiln_problem *p)
{
    return kiln_device_of(p->a)->info.host_memory;
}

/* v diag(1 / s) x, with zero for the singular values that do not count. */
static kiln_array *undo_scaling(const kiln_svd_parts *svd, const kiln_array *x, double cutoff)
{
    kiln_array *counts = kiln_expand_dims(kiln_significant(svd->s, cutoff), -1);
    return kiln_stored(
        kiln_matmul(kiln_adjoint(svd->vh), kiln_where(counts, kiln_div(x, kiln_expand_dims(svd->s, -1)), 0)));
}

/* The problem whose matrix is the r of these packed factors. */
static kiln_problem triangular(const kiln_problem *p, const kiln_array *packed)
{
    kiln_problem square = *p;
    kiln_shape shape = kiln_shape_with(kiln_shape_with(p->batch, p->columns), p->columns);
    square.rows = p->columns;
    square.a =
        kiln_triangle_of(kiln_reframe(kiln_transposed(packed), NULL, shape, KILN_PAD_ZERO), KILN_UPPER);
    return square;
}

/* A tall problem has the solution of a square one, r x = q^H b, and the QR factors of [a b] hold both sides
 * of that. It spares the SVD its tall vectors, provided that `b` is narrow. */
static kiln_problem shortened(const kiln_problem *p)
{
    kiln_problem both = *p;
    both.columns = both.least = p->columns + kiln_length(p->b, -1);
    if (p->rows < 2 * both.columns || both.columns > 2 * p->columns)
        return *p;
    both.a = kiln_concatenate(KILN_ARRAYS(p->a, p->b), -1);
    kiln_array *tau, *packed = kiln_problem_qr(&both, &tau);
    kiln_problem square = triangular(p, packed);
    square.b = kiln_range_along(kiln_range_along(kiln_transposed(packed), -2, 0, p->columns), -1, p->columns,
                                both.columns);
    return square;
}

static kiln_array *through_vectors(const kiln_problem *p, double cutoff)
{
    kiln_problem reduced = shortened(p);
    kiln_svd_parts svd = kiln_problem_svd(&reduced, true, KILN_THIN);
    return undo_scaling(&svd, kiln_matmul(kiln_adjoint(svd.u), reduced.b), cutoff);
}

/* The host's LAPACK has a routine that never forms the vectors. It scales all right sides by the largest
 * element, so those that are not finite are left out. */
static kiln_array *by_routine(const kiln_problem *p, double cutoff)
{
    int64_t longer = kiln_larger(p->rows, p->columns);
    kiln_array *copy = kiln_column_major(p->a);
    kiln_factor_arrays arrays = {.a = copy};
    if (!kiln_problem_is_finite(p, arrays.a))
        return NULL;
    if (cutoff >= 1)
        return kiln_full_beside(
            p->a, 0, p->dtype, kiln_shape_with(kiln_shape_with(p->batch, p->columns), kiln_length(p->b, -1)));
    bool finite = false;
    arrays.b = kiln_column_major(longer > p->rows ? kiln_range_along(p->b, -2, 0, longer) : p->b);
    if (kiln_all_finite(arrays.b, &finite) != KILN_OK)
        return NULL;
    kiln_array *sound = finite ? NULL : kiln_stored(kiln_all(kiln_isfinite(p->b), KILN_KEEP(KILN_AXIS(-2))));
    if (!finite && kiln_fill(kiln_transposed(arrays.b),
                             kiln_range_along(kiln_where(sound, p->b, 0), -2, 0, longer)) != KILN_OK)
        return NULL;
    arrays.values = kiln_problem_allocate(p, kiln_dtype_part(p->dtype), kiln_shape_with(p->batch, p->least));
    kiln_factor_job job = {.routine = KILN_GELSD, .cutoff = fmax(cutoff, DBL_MIN)};
    if (!kiln_problem_converged(p, kiln_problem_run(p, job, arrays)))
        return NULL;
    kiln_release(copy);
    kiln_array *x = kiln_transposed(arrays.b);
    x = longer > p->columns ? kiln_range_along(x, -2, 0, p->columns) : x;
    if (!finite)
        return kiln_stored(kiln_where(sound, x, NAN));
    /* A view would keep the longer right sides alive. */
    return longer > p->columns ? kiln_transposed(kiln_column_major(x)) : x;
}

kiln_array *kiln_lstsq(const kiln_array *a, const kiln_array *b, double cutoff)
{
    kiln_problem p = kiln_problem_open("lstsq", a, b, KILN_WITH_RIGHT_SIDE);
    kiln_array *x = NULL;
    if (kiln_problem_settle_cutoff(&p, &cutoff))
        x = on_host(&p) && kiln_size(p.a) > 0 ? by_routine(&p, cutoff) : through_vectors(&p, cutoff);
    return kiln_problem_return_solution(&p, x);
}

static kiln_array *inverse_by_vectors(const kiln_problem *p, double cutoff)
{
    kiln_svd_parts svd = kiln_problem_svd(p, true, KILN_THIN);
    return undo_scaling(&svd, kiln_adjoint(svd.u), cutoff);
}

static kiln_array *plain_inverse(const kiln_problem *triangle)
{
    kiln_array *columns = kiln_column_major(triangle->a);
    kiln_array *x = kiln_problem_identity_operand(triangle);
    kiln_factor_job job = {.routine = KILN_TRSM, .upper = true};
    bool solved = kiln_problem_run(triangle, job, (kiln_factor_arrays){.a = columns, .b = x}) != NULL;
    kiln_release(columns);
    return solved ? kiln_transposed(x) : NULL;
}

/* Finds whether no singular value is near the cutoff. The product of the Frobenius norms of a matrix and its
 * inverse lies between the condition number and n times that, which mostly settles it. */
static kiln_status is_well_conditioned(const kiln_problem *p, const kiln_array *packed,
                                       const kiln_array *inverse, double cutoff, bool *well)
{
    enum { MARGIN = 2 }; /* for the rounding of the factors */
    kiln_array *bound =
        kiln_mul(kiln_matrix_norm(p->a, KILN_NORM_FROBENIUS), kiln_matrix_norm(inverse, KILN_NORM_FROBENIUS));
    double worst = 0;
    kiln_status status = kiln_item(kiln_size(bound) == 1 ? bound : kiln_max(bound, KILN_ALL), &worst);
    *well = worst * cutoff * MARGIN < 1;
    if (status != KILN_OK || *well || !(worst * cutoff < (double)p->columns))
        return status;
    kiln_problem triangle = triangular(p, packed);
    kiln_array *s = kiln_problem_svd(&triangle, false, KILN_THIN).s;
    return kiln_holds(kiln_significant(s, cutoff), well);
}

/* The pseudo-inverse of a tall matrix. With conj(a) = q r, it is that of conj(r) times the transpose of q. If
 * r needs its SVD, that fits twice the operands only for a very tall or a small matrix; for others
 * `*declined` is set. */
static kiln_array *inverse_by_factors(const kiln_problem *p, double cutoff, bool *declined)
{
    enum { VERY_TALL = 4, COPIES_FOR_SVD = 12 };
    kiln_problem conjugate = *p;
    conjugate.a = kiln_is_complex(p->a) ? kiln_conj(p->a) : p->a;
    kiln_array *tau, *packed = kiln_problem_qr(&conjugate, &tau);
    kiln_problem triangle = triangular(p, packed);
    kiln_scope *scope = kiln_scope_open();
    /* The diagonal lies between the extreme singular values. */
    kiln_array *diagonal = kiln_abs(kiln_diagonal(packed, 0));
    kiln_array *spread =
        kiln_greater(diagonal, kiln_mul(kiln_max(diagonal, KILN_KEEP(KILN_AXIS(-1))), cutoff));
    bool well = false, known = kiln_holds(spread, &well) == KILN_OK;
    kiln_array *inverse = well ? plain_inverse(&triangle) : NULL;
    known &= !well || is_well_conditioned(p, packed, inverse, cutoff, &well) == KILN_OK;
    inverse = kiln_scope_return(scope, known && well ? inverse : NULL);
    *declined = known && !well && on_host(p) && p->rows / VERY_TALL < p->columns &&
                COPIES_FOR_SVD * kiln_bytes_of(triangle.a) > KILN_FREE_SCRATCH_BYTES;
    if (known && !well && !*declined)
        inverse = inverse_by_vectors(&triangle, cutoff);
    kiln_factor_job job = {.routine = KILN_ORGQR, .width = (int)p->columns};
    if (!inverse || !kiln_problem_run(p, job, (kiln_factor_arrays){.a = packed, .values = tau}))
        return NULL;
    return kiln_stored(kiln_matmul(kiln_is_complex(inverse) ? kiln_conj(inverse) : inverse, packed));
}

static kiln_problem transposed(const kiln_problem *p)
{
    kiln_problem other = *p;
    other.a = kiln_transposed(p->a);
    other.rows = p->columns;
    other.columns = p->rows;
    return other;
}

static kiln_array *inverse_of_tall(const kiln_problem *p, double cutoff)
{
    bool declined = false;
    kiln_scope *scope = kiln_scope_open();
    kiln_array *inverse = kiln_scope_return(scope, p->a ? inverse_by_factors(p, cutoff, &declined) : NULL);
    if (!declined)
        return inverse;
    kiln_problem wide = transposed(p);
    wide.b = kiln_problem_identity(&wide, wide.rows, wide.rows);
    return wide.b ? kiln_transposed(by_routine(&wide, cutoff)) : NULL;
}

kiln_array *kiln_pinv(const kiln_array *a, double cutoff)
{
    kiln_problem p = kiln_problem_open("pinv", a, NULL, KILN_ANY_MATRIX);
    if (!kiln_problem_settle_cutoff(&p, &cutoff))
        return kiln_problem_return(&p, NULL, NULL, NULL);
    if (kiln_size(p.a) == 0)
        return kiln_problem_return(&p, kiln_transposed(p.a), NULL, NULL);
    if (p.rows >= p.columns)
        return kiln_problem_return(&p, inverse_of_tall(&p, cutoff), NULL, NULL);
    kiln_problem tall = transposed(&p);
    return kiln_problem_return(&p, kiln_transposed(inverse_of_tall(&tall, cutoff)), NULL, NULL);
}
