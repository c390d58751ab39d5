/* Square linear systems and inverses. */
#include "ops/numerics/problem.h"

static bool is_regular(const kiln_problem *p, const kiln_array *info)
{
    return kiln_problem_succeeded(
        p, info, "is singular: diagonal element ",
        " of its triangle, counted from 1, is zero; kiln_lstsq takes such a matrix");
}

/* For a triangle that the caller supplied. */
static bool has_full_diagonal(const kiln_problem *p)
{
    if (!p->a || p->rows == 0 || kiln_diagonal_is_plainly_full(p->a))
        return p->a != NULL;
    kiln_array *zero = kiln_equal(kiln_diagonal(p->a, 0), 0);
    kiln_array *place = kiln_where(zero, kiln_add(kiln_positions_along(zero, -1), 1), 0);
    return is_regular(p, kiln_cast(kiln_max(place, KILN_AXIS(-1)), KILN_I32));
}

/* Applies each of the jobs to the right side, or to the identity if there is none. `packed` is column-major.
 */
static kiln_array *substitute(kiln_problem *p, const kiln_array *packed, const kiln_array *pivots,
                              size_t count, const kiln_factor_job *jobs)
{
    kiln_array *x = !packed ? NULL : p->b ? kiln_column_major(p->b) : kiln_problem_identity_operand(p);
    for (size_t i = 0; x && i < count; i++)
        x = kiln_problem_run(p, jobs[i], (kiln_factor_arrays){.a = packed, .b = x, .values = pivots}) ? x
                                                                                                      : NULL;
    return kiln_problem_return_solution(p, kiln_transposed(x));
}

static kiln_array *solve(kiln_problem *p)
{
    kiln_lu_parts lu = kiln_problem_lu(p);
    return substitute(p, is_regular(p, lu.info) ? lu.packed : NULL, lu.pivots, 1,
                      &(kiln_factor_job){.routine = KILN_GETRS});
}

kiln_array *kiln_solve(const kiln_array *a, const kiln_array *b)
{
    kiln_problem p = kiln_problem_open("solve", a, b, KILN_SQUARE | KILN_WITH_RIGHT_SIDE);
    return solve(&p);
}

kiln_array *kiln_inverse(const kiln_array *a)
{
    kiln_problem p = kiln_problem_open("inverse", a, NULL, KILN_SQUARE);
    return solve(&p);
}

/* The caller's matrices, column-major, to be read only; the factors that Kiln returns already are. */
static kiln_array *as_columns(const kiln_problem *p)
{
    return kiln_contiguous(kiln_transposed(p->a));
}

/* Real rows are the columns of the transpose, which the jobs can undo for nothing. */
static kiln_array *as_triangle(const kiln_problem *p, size_t count, kiln_factor_job *jobs)
{
    if (!p->a || kiln_is_complex(p->a) || !kiln_node_is_contiguous(kiln_handle_peek(p->operation, p->a)))
        return as_columns(p);
    for (size_t i = 0; i < count; i++) {
        jobs[i].upper = !jobs[i].upper;
        jobs[i].adjoint = !jobs[i].adjoint;
    }
    return kiln_contiguous(p->a);
}

static kiln_array *pivots_from_one(const kiln_problem *p, const kiln_array *pivots)
{
    if (!p->a || !kiln_pivots_fit(p->operation, pivots, p->rows))
        return NULL;
    kiln_shape found = kiln_shape_of(pivots), wanted = kiln_shape_with(p->batch, p->rows);
    if (!kiln_shape_equal(&found, &wanted))
        return KILN_REFUSE(KILN_ERROR_SHAPE, "%s: the factors need pivots of shape %s; found %s",
                           p->operation, kiln_shape_text(&wanted).text, kiln_shape_text(&found).text);
    return kiln_contiguous(kiln_add(kiln_cast(kiln_to_device(pivots, kiln_device_of(p->a)), KILN_I32), 1));
}

kiln_array *kiln_lu_solve(const kiln_array *factors, const kiln_array *pivots, const kiln_array *b)
{
    kiln_problem p = kiln_problem_open("lu_solve", factors, b, KILN_SQUARE | KILN_WITH_RIGHT_SIDE);
    kiln_array *exchanges = pivots_from_one(&p, pivots);
    return substitute(&p, exchanges && has_full_diagonal(&p) ? as_columns(&p) : NULL, exchanges, 1,
                      &(kiln_factor_job){.routine = KILN_GETRS});
}

kiln_array *kiln_solve_triangular(const kiln_array *a, const kiln_array *b, kiln_triangle triangle,
                                  kiln_diagonal_kind diagonal)
{
    static const char operation[] = "solve_triangular";
    bool known = kiln_is_choice(operation, "kiln_triangle", triangle, KILN_UPPER) &&
                 kiln_is_choice(operation, "kiln_diagonal_kind", diagonal, KILN_UNIT_DIAGONAL);
    kiln_problem p = kiln_problem_open(operation, known ? a : NULL, b, KILN_SQUARE | KILN_WITH_RIGHT_SIDE);
    kiln_factor_job job = {
        .routine = KILN_TRSM, .upper = triangle == KILN_UPPER, .unit = diagonal == KILN_UNIT_DIAGONAL};
    return substitute(&p, job.unit || has_full_diagonal(&p) ? as_triangle(&p, 1, &job) : NULL, NULL, 1, &job);
}

kiln_array *kiln_cholesky_solve(const kiln_array *factor, kiln_triangle triangle, const kiln_array *b)
{
    bool known = kiln_is_choice("cholesky_solve", "kiln_triangle", triangle, KILN_UPPER),
         upper = triangle == KILN_UPPER;
    kiln_problem p =
        kiln_problem_open("cholesky_solve", known ? factor : NULL, b, KILN_SQUARE | KILN_WITH_RIGHT_SIDE);
    kiln_factor_job jobs[] = {{.routine = KILN_TRSM, .upper = upper, .adjoint = upper},
                              {.routine = KILN_TRSM, .upper = upper, .adjoint = !upper}};
    return substitute(&p, has_full_diagonal(&p) ? as_triangle(&p, 2, jobs) : NULL, NULL, 2, jobs);
}
