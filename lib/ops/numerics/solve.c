/* Square linear systems and inverses. */
#include "ops/numerics/lone.h"
#include "ops/numerics/problem.h"

static const kiln_complaint singular = {
    "is singular: diagonal element ",
    " of its triangle, counted from 1, is zero; kiln_lstsq takes such a matrix"};

/* For a triangle that the caller supplied. */
static bool has_full_diagonal(const kiln_problem *p)
{
    if (!p->a || p->rows == 0 || kiln_diagonal_is_plainly_full(p->a->node))
        return p->a != NULL;
    kiln_array *zero = kiln_equal(kiln_diagonal(p->a, 0), 0);
    kiln_array *place = kiln_where(zero, kiln_add(kiln_positions_along(zero, -1), 1), 0);
    return kiln_problem_succeeded(p, kiln_cast(kiln_max(place, KILN_AXIS(-1)), KILN_I32), &singular);
}

/* Applies each of the tasks to the right side, or to the identity if there is none. It reads `factors` where
 * they lie, if it can. */
static kiln_array *substitute(kiln_problem *p, const kiln_array *factors, size_t count, kiln_task *tasks)
{
    if (!factors)
        return kiln_problem_return_solution(p, NULL);
    bool host = kiln_problem_is_on_host(p), a_by_rows = host && kiln_lies(factors, KILN_BY_ROWS);
    bool b_by_rows =
        host && kiln_layout_of_sides(p->rows, p->b ? kiln_length(p->b, -1) : p->rows) == KILN_BY_ROWS;
    kiln_layout layout = b_by_rows ? KILN_BY_ROWS : KILN_BY_COLUMNS;
    const kiln_array *a =
        a_by_rows || kiln_lies(factors, KILN_BY_COLUMNS) ? factors : kiln_copy_of(factors, KILN_BY_COLUMNS);
    kiln_array *x =
        p->b ? kiln_copy_of(p->b, layout) : kiln_problem_identity_operand(p, p->rows, p->rows, layout);
    for (kiln_task *task = tasks; x && task < tasks + count; task++) {
        task->a = a;
        task->b = x;
        task->a_by_rows = a_by_rows;
        task->b_by_rows = b_by_rows;
        x = kiln_problem_run(p, task) ? x : NULL;
    }
    return kiln_problem_return_solution(p, x);
}

static kiln_array *solve(kiln_problem *p)
{
    kiln_lu_parts lu = kiln_problem_lu(p, &singular);
    return substitute(p, lu.packed, 1, &(kiln_task){KILN_GETRS, .values = lu.pivots});
}

kiln_array *kiln_solve(const kiln_array *a, const kiln_array *b)
{
    kiln_array *x;
    if (kiln_lone_solve(a, b, &x))
        return x;
    kiln_problem p;
    kiln_problem_open(&p, "solve", a, b, KILN_SQUARE | KILN_WITH_RIGHT_SIDE);
    return solve(&p);
}

kiln_array *kiln_inverse(const kiln_array *a)
{
    kiln_problem p;
    kiln_problem_open(&p, "inverse", a, NULL, KILN_SQUARE);
    return solve(&p);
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
    kiln_problem p;
    kiln_problem_open(&p, "lu_solve", factors, b, KILN_SQUARE | KILN_WITH_RIGHT_SIDE);
    kiln_array *exchanges = pivots_from_one(&p, pivots);
    return substitute(&p, exchanges && has_full_diagonal(&p) ? p.a : NULL, 1,
                      &(kiln_task){KILN_GETRS, .values = exchanges});
}

kiln_array *kiln_solve_triangular(const kiln_array *a, const kiln_array *b, kiln_triangle triangle,
                                  kiln_diagonal_kind diagonal)
{
    static const char operation[] = "solve_triangular";
    kiln_array *x;
    if (kiln_lone_solve_triangular(a, b, triangle, diagonal, &x))
        return x;
    bool known = kiln_is_choice(operation, "kiln_triangle", triangle, KILN_UPPER) &&
                 kiln_is_choice(operation, "kiln_diagonal_kind", diagonal, KILN_UNIT_DIAGONAL);
    kiln_problem p;
    kiln_problem_open(&p, operation, known ? a : NULL, b, KILN_SQUARE | KILN_WITH_RIGHT_SIDE);
    kiln_task task = {KILN_TRSM, .upper = triangle == KILN_UPPER, .unit = diagonal == KILN_UNIT_DIAGONAL};
    return substitute(&p, task.unit || has_full_diagonal(&p) ? p.a : NULL, 1, &task);
}

kiln_array *kiln_cholesky_solve(const kiln_array *factor, kiln_triangle triangle, const kiln_array *b)
{
    bool known = kiln_is_choice("cholesky_solve", "kiln_triangle", triangle, KILN_UPPER),
         upper = triangle == KILN_UPPER;
    kiln_problem p;
    kiln_problem_open(&p, "cholesky_solve", known ? factor : NULL, b, KILN_SQUARE | KILN_WITH_RIGHT_SIDE);
    kiln_task tasks[] = {{KILN_TRSM, .upper = upper, .adjoint = upper},
                         {KILN_TRSM, .upper = upper, .adjoint = !upper}};
    return substitute(&p, has_full_diagonal(&p) ? p.a : NULL, 2, tasks);
}
