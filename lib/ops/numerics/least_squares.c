/* Least squares. The SVD with its vectors takes six times a square matrix, so it is the last resort. */
#include "ops/numerics/least_squares.h"

#include "ops/numerics/pieces.h"

#include <float.h>
#include <math.h>

kiln_array *kiln_scaled_adjoint(const kiln_svd_parts *svd, double cutoff)
{
    kiln_array *counts = kiln_expand_dims(kiln_significant(svd->s, cutoff), -1);
    return kiln_where(counts, kiln_div(kiln_adjoint(svd->u), kiln_expand_dims(svd->s, -1)), 0);
}

kiln_problem kiln_problem_transposed(const kiln_problem *p)
{
    kiln_problem other = *p;
    other.a = kiln_transposed(p->a);
    other.rows = p->columns;
    other.columns = p->rows;
    return other;
}

kiln_problem kiln_problem_triangle(const kiln_problem *p, const kiln_array *packed)
{
    kiln_problem square = *p;
    kiln_shape shape = kiln_shape_with(kiln_shape_with(p->batch, p->columns), p->columns);
    square.rows = p->columns;
    square.a = kiln_triangle_of(kiln_reframe(packed, NULL, shape, KILN_PAD_ZERO), KILN_UPPER);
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
    kiln_problem square = kiln_problem_triangle(p, packed);
    square.b = kiln_range_along(kiln_range_along(packed, -2, 0, p->columns), -1, p->columns, both.columns);
    return square;
}

/* `sound` is NULL, or says which right sides are finite. */
static kiln_array *through_vectors(const kiln_problem *p, double cutoff, const kiln_array *sound)
{
    kiln_problem reduced = sound ? *p : shortened(p);
    kiln_svd_parts svd = kiln_problem_svd(&reduced, true, KILN_THIN);
    kiln_scope *scope = kiln_scope_open();
    kiln_array *y = kiln_matmul(kiln_scaled_adjoint(&svd, cutoff), reduced.b);
    y = kiln_stored(kiln_scope_return(scope, sound ? kiln_where(sound, y, NAN) : y));
    return kiln_stored(kiln_matmul(kiln_adjoint(svd.vh), y));
}

bool kiln_problem_fit(const kiln_problem *p, kiln_array *sides, double cutoff, kiln_array **codes)
{
    kiln_array *copy = kiln_copy_of(p->a, KILN_BY_COLUMNS);
    kiln_task task = {codes ? KILN_GELSY : KILN_GELSD,
                      .cutoff = fmax(cutoff, DBL_MIN),
                      .a = copy,
                      .b = sides,
                      .values = kiln_problem_vectors(p, kiln_dtype_part(p->dtype)),
                      .complaint = codes ? NULL : &kiln_unconverged,
                      .codes = codes};
    bool solved =
        kiln_problem_is_finite(p, copy) &&
        (cutoff < 1
             ? kiln_problem_run(p, &task)
             : kiln_fill(sides, kiln_full_beside(sides, 0, p->dtype, kiln_shape_of(sides))) == KILN_OK);
    kiln_release(copy);
    return solved;
}

/* The host's LAPACK has a routine that never forms the vectors. It scales all right sides by the largest
 * element, so those that are not finite are left out. */
static kiln_array *by_routine(const kiln_problem *p, double cutoff, const kiln_array *sound)
{
    int64_t longer = kiln_larger(p->rows, p->columns);
    const kiln_array *b = sound ? kiln_where(sound, p->b, 0) : p->b;
    kiln_array *sides =
        kiln_copy_of(longer > p->rows ? kiln_range_along(b, -2, 0, longer) : b, KILN_BY_COLUMNS);
    if (!kiln_problem_fit(p, sides, cutoff, NULL))
        return NULL;
    kiln_array *x = longer > p->columns ? kiln_range_along(sides, -2, 0, p->columns) : sides;
    if (sound)
        return kiln_where(sound, x, NAN);
    /* A view would keep the longer right sides alive. */
    return longer > p->columns ? kiln_copy_of(x, KILN_BY_COLUMNS) : x;
}

static kiln_array *fit_on_host(const kiln_problem *p, double cutoff)
{
    /* Beside this many right sides for each singular value the vectors are small, and products apply them
     * fastest. */
    enum { MANY_SIDES = 8 };
    bool finite = false, many = kiln_length(p->b, -1) >= MANY_SIDES * p->least;
    if (kiln_all_finite(p->b, &finite) != KILN_OK)
        return NULL;
    kiln_scope *scope = kiln_scope_open();
    kiln_array *sound = finite ? NULL : kiln_all(kiln_isfinite(p->b), KILN_KEEP(KILN_AXIS(-2)));
    kiln_array *x = !finite && !sound ? NULL
                    : many            ? through_vectors(p, cutoff, sound)
                                      : by_routine(p, cutoff, sound);
    return kiln_stored(kiln_scope_return(scope, x));
}

/* With a^H = q r, the shortest solution is q times that of r^H y = b. The routine would want work space as
 * long as the rows for each right side. */
static kiln_array *fit_wide(const kiln_problem *p, double cutoff)
{
    kiln_problem tall = kiln_problem_transposed(p);
    tall.a = kiln_conjugated(tall.a);
    kiln_array *tau, *packed = kiln_problem_qr(&tall, &tau);
    kiln_problem square = kiln_problem_triangle(&tall, packed);
    square.a = kiln_adjoint(square.a);
    kiln_array *y = square.a ? fit_on_host(&square, cutoff) : NULL;
    return y && kiln_problem_make_basis(&tall, packed, tau) ? kiln_stored(kiln_matmul(packed, y)) : NULL;
}

static kiln_array *fit(const kiln_problem *p, double cutoff)
{
    /* A solution shorter than this makes the routine's work space no burden. */
    enum { FEWEST_WIDE_ELEMENTS = 4096 };
    if (!kiln_problem_is_on_host(p) || kiln_size(p->a) == 0)
        return through_vectors(p, cutoff, NULL);
    bool wide = p->columns >= 2 * p->rows && p->columns * kiln_length(p->b, -1) >= FEWEST_WIDE_ELEMENTS;
    return wide ? fit_wide(p, cutoff) : fit_on_host(p, cutoff);
}

kiln_array *kiln_lstsq(const kiln_array *a, const kiln_array *b, double cutoff)
{
    kiln_problem p;
    kiln_problem_open(&p, "lstsq", a, b, KILN_WITH_RIGHT_SIDE);
    return kiln_problem_return_solution(&p, kiln_problem_settle_cutoff(&p, &cutoff) ? fit(&p, cutoff) : NULL);
}
