/* Factorisations and systems, judged by their residuals in long double, and by answers known in closed form.
 */
#include "grid.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Roundings for each row of a matrix that a residual may hold. */
enum { UNITS = 6 };

static grid matrices(grid like, int64_t rows, int64_t columns)
{
    like.shape.size[like.shape.rank - 2] = rows;
    like.shape.size[like.shape.rank - 1] = columns;
    return zero_grid(like.shape);
}

static int64_t batches(grid a)
{
    return (int64_t)element_count(kiln_shape_from(a.shape.rank - 2, a.shape.size));
}

/* One matrix serves a whole batch. */
static test_number *cell(grid a, int64_t batch, int64_t row, int64_t column)
{
    return &a.at[(batch % batches(a) * side(a, 2) + row) * side(a, 1) + column];
}

#define EACH(a)                                                                                              \
    for (int64_t at = 0, batch, i, j;                                                                        \
         at < (int64_t)element_count((a).shape) &&                                                           \
         (j = at % side(a, 1), i = at / side(a, 1) % side(a, 2), batch = at / side(a, 1) / side(a, 2)) >= 0; \
         at++)

static grid product(grid a, grid b)
{
    assert_int_equal(side(a, 1), side(b, 2));
    grid c = matrices(batches(a) > batches(b) ? a : b, side(a, 2), side(b, 1));
    EACH (c)
        for (int64_t p = 0; p < side(a, 1); p++)
            c.at[at] += *cell(a, batch, i, p) * *cell(b, batch, p, j);
    return c;
}

static grid adjoint(grid a)
{
    grid h = matrices(a, side(a, 1), side(a, 2));
    EACH (h)
        h.at[at] = conjl(*cell(a, batch, j, i));
    return h;
}

/* With `values` on the diagonal, or ones if there are none. */
static grid diagonal(grid like, int64_t rows, int64_t columns, const grid *values)
{
    grid d = matrices(like, rows, columns);
    EACH (d)
        d.at[at] = i != j ? 0 : values ? values->at[batch * side(*values, 1) + i] : 1;
    return d;
}

static grid triangle_of(grid a, kiln_triangle triangle, test_number elsewhere)
{
    grid t = zero_grid(a.shape);
    EACH (t)
        t.at[at] = (triangle == KILN_UPPER ? j >= i : j <= i) ? a.at[at] : elsewhere;
    return t;
}

static void assert_near(const char *what, grid found, grid wanted, double bound)
{
    assert_int_equal(found.shape.rank, wanted.shape.rank);
    assert_memory_equal(found.shape.size, wanted.shape.size, (size_t)found.shape.rank * sizeof(int64_t));
    long double largest = 1;
    for (size_t i = 0; i < element_count(wanted.shape); i++)
        largest = fmaxl(largest, cabsl(wanted.at[i]));
    for (size_t i = 0; i < element_count(wanted.shape); i++)
        if (!(cabsl(found.at[i] - wanted.at[i]) <= bound * largest))
            fail_msg("%s: element %zu is off by %Lg, of %g allowed", what, i,
                     cabsl(found.at[i] - wanted.at[i]), bound * (double)largest);
}

static void assert_orthonormal(const char *what, grid q, double bound)
{
    assert_near(what, product(adjoint(q), q), diagonal(q, side(q, 1), side(q, 1), NULL), bound);
}

typedef struct sample {
    kiln_dtype dtype;
    grid a;
    kiln_array *array;
    int64_t rows, columns, least;
    double bound;
    int variant; /* 0 or 1, for a triangle or a basis */
} sample;

static sample sample_of(kiln_dtype dtype, grid a, int variant)
{
    int64_t rows = side(a, 2), columns = side(a, 1);
    kiln_array *array = array_from(dtype, a);
    return (sample){dtype,
                    grid_of(array),
                    array,
                    rows,
                    columns,
                    rows < columns ? rows : columns,
                    UNITS * (double)(rows + columns) * epsilon_of(dtype),
                    variant};
}

/* The last shape of each list is wider than the libraries' blocks, and the one before is a batch for the
 * host. */
static void for_samples(bool square, void (*check)(sample s))
{
    const kiln_shape squares[] = {KILN_SHAPE(2, 5, 5), KILN_SHAPE(1, 1), KILN_SHAPE(20, 3, 3),
                                  KILN_SHAPE(70, 70)};
    const kiln_shape others[] = {KILN_SHAPE(2, 13, 4), KILN_SHAPE(3, 6), KILN_SHAPE(20, 3, 3),
                                 KILN_SHAPE(75, 40)};
    /* A simulated card or pocl compiles for each shape, so there a test takes one: a different one each time.
     */
    static size_t turn;
    bool sparing = getenv("TEST_SAMPLE") && !harness_full();
    for (size_t i = 0; i < 16; i++)
        if (!sparing || harness_sampled(i + 5 * turn, 16)) {
            kiln_dtype dtype = inexact_types[i % 4];
            check(sample_of(dtype, random_grid(dtype, (square ? squares : others)[i / 4], -1, 1),
                            (int)(i + i / 4) % 2));
        }
    turn++;
}

static void check_lu(sample s)
{
    kiln_array *lower, *upper, *permutation;
    kiln_lu(s.array, &lower, &upper, &permutation);
    grid l = grid_of(lower), u = grid_of(upper), order = grid_of(permutation),
         permuted = zero_grid(s.a.shape);
    assert_int_equal(kiln_dtype_of(permutation), KILN_I32);
    EACH (permuted)
        permuted.at[at] = *cell(s.a, batch, (int64_t)creall(order.at[batch * s.rows + i]), j);
    assert_near("l u", product(l, u), permuted, s.bound);
    assert_near("u", u, triangle_of(u, KILN_UPPER, 0), 0);
    assert_near("l", triangle_of(l, KILN_UPPER, 0), diagonal(l, s.rows, s.least, NULL), 0);
}

static void check_qr(sample s)
{
    kiln_array *orthonormal, *upper;
    kiln_qr(s.array, (kiln_basis)s.variant, &orthonormal, &upper);
    grid q = grid_of(orthonormal), r = grid_of(upper);
    assert_int_equal(side(q, 1), s.variant == KILN_FULL ? s.rows : s.least);
    assert_near("q r", product(q, r), s.a, s.bound);
    assert_near("r", r, triangle_of(r, KILN_UPPER, 0), 0);
    assert_orthonormal("q", q, s.bound);
    kiln_array *tau, *packed = kiln_qr_factor(s.array, &tau);
    assert_near("qr_basis", grid_of(kiln_qr_basis(packed, tau, (kiln_basis)s.variant)), q, s.bound);
}

static void check_svd(sample s)
{
    kiln_array *left, *values, *right, *alone;
    kiln_svd(s.array, (kiln_basis)s.variant, &left, &values, &right);
    grid u = grid_of(left), sigma = grid_of(values), vh = grid_of(right);
    assert_int_equal(kiln_dtype_of(values), part_type(s.dtype));
    assert_int_equal(side(u, 1) + side(vh, 2), s.variant == KILN_FULL ? s.rows + s.columns : 2 * s.least);
    assert_near("u s vh", product(product(u, diagonal(u, side(u, 1), side(vh, 2), &sigma)), vh), s.a,
                s.bound);
    assert_orthonormal("u", u, s.bound);
    assert_orthonormal("v", adjoint(vh), s.bound);
    for (int64_t i = 1; i < s.least; i++)
        assert_true(creall(sigma.at[i - 1]) >= creall(sigma.at[i]));
    kiln_svd(s.array, KILN_THIN, NULL, &alone, NULL);
    assert_near("s alone", grid_of(alone), sigma, s.bound);
}

/* The residual is orthogonal to the columns; and Penrose's first condition. */
static void check_least_squares(sample s)
{
    grid b = random_grid(s.dtype, matrices(s.a, s.rows, 2).shape, -1, 1);
    grid x = grid_of(kiln_lstsq(s.array, array_from(s.dtype, b), KILN_DEFAULT_CUTOFF));
    grid inverse = grid_of(kiln_pinv(s.array, KILN_DEFAULT_CUTOFF));
    double condition = 100;
    assert_near("normal equations", product(adjoint(s.a), product(s.a, x)), product(adjoint(s.a), b),
                condition * s.bound);
    assert_near("a pinv a", product(product(s.a, inverse), s.a), s.a, condition * s.bound);
    assert_near("shortest", x, product(inverse, b), condition * s.bound);
}

/* Hermitian, with its eigenvalues between n and a few times n. */
static sample made_definite(sample s)
{
    grid a = product(s.a, adjoint(s.a));
    EACH (a)
        a.at[at] = i == j ? creall(a.at[at]) + s.rows : a.at[at];
    return sample_of(s.dtype, a, s.variant);
}

static void check_cholesky(sample general)
{
    sample s = made_definite(general);
    kiln_triangle triangle = (kiln_triangle)s.variant;
    kiln_array *factor = kiln_cholesky(array_from(s.dtype, triangle_of(s.a, triangle, NAN)), triangle);
    grid f = grid_of(factor), b = random_grid(s.dtype, matrices(s.a, s.rows, 3).shape, -1, 1);
    assert_near("factors", triangle == KILN_UPPER ? product(adjoint(f), f) : product(f, adjoint(f)), s.a,
                s.bound);
    assert_near("triangle", f, triangle_of(f, triangle, 0), 0);
    assert_near("solve", product(s.a, grid_of(kiln_cholesky_solve(factor, triangle, array_from(s.dtype, b)))),
                b, s.bound);
}

static void check_eigh(sample general)
{
    sample s = made_definite(general);
    kiln_array *half = array_from(s.dtype, triangle_of(s.a, (kiln_triangle)s.variant, NAN)), *vectors;
    grid w = grid_of(kiln_eigh(half, (kiln_triangle)s.variant, &vectors)), v = grid_of(vectors);
    assert_near("v w vh", product(product(v, diagonal(v, s.rows, s.rows, &w)), adjoint(v)), s.a, s.bound);
    assert_orthonormal("v", v, s.bound);
    for (int64_t i = 1; i < s.rows; i++)
        assert_true(creall(w.at[i - 1]) <= creall(w.at[i]));
    assert_near("w alone", grid_of(kiln_eigh(half, (kiln_triangle)s.variant, NULL)), w, s.bound);
}

/* Large elements off the diagonal keep the matrix well conditioned, and make the pivots matter. */
static void check_solves(sample general)
{
    grid a = general.a;
    EACH (a)
        a.at[at] += j == (i + 1) % general.rows ? 2 * general.rows : 0;
    sample s = sample_of(general.dtype, a, general.variant);
    grid b = random_grid(s.dtype, matrices(s.a, s.rows, 3).shape, -1, 1);
    kiln_array *right = array_from(s.dtype, b), *pivots, *factors = kiln_lu_factor(s.array, &pivots);
    assert_near("solve", product(s.a, grid_of(kiln_solve(s.array, right))), b, s.bound);
    assert_near("lu_solve", product(s.a, grid_of(kiln_lu_solve(factors, pivots, right))), b, s.bound);
    assert_near("inverse", product(s.a, grid_of(kiln_inverse(s.array))), diagonal(a, s.rows, s.rows, NULL),
                s.bound);
}

static void check_triangular(sample general)
{
    sample s = made_definite(general);
    kiln_triangle triangle = (kiln_triangle)s.variant;
    grid b = random_grid(s.dtype, matrices(s.a, s.rows, 2).shape, -1, 1);
    kiln_array *x = kiln_solve_triangular(s.array, array_from(s.dtype, b), triangle, KILN_STORED_DIAGONAL);
    assert_near("triangular", product(triangle_of(s.a, triangle, 0), grid_of(x)), b, s.bound);
}

#define SAMPLED(name, square)                                                                                \
    static void name(void)                                                                                   \
    {                                                                                                        \
        for_samples(square, check_##name);                                                                   \
    }
SAMPLED(lu, false)
SAMPLED(qr, false)
SAMPLED(svd, false)
SAMPLED(least_squares, false)
SAMPLED(cholesky, true)
SAMPLED(eigh, true)
SAMPLED(solves, true)
SAMPLED(triangular, true)

/* Where the package is not installed, the error says so and nothing else can be tested. */
static void the_library_is_there(void)
{
    enum { SKIPPED = 77 };
    kiln_array *inverse = kiln_inverse(ARRAY(KILN_F32, KILN_SHAPE(1, 1), 4));
    if (!inverse && kiln_error_code() == KILN_ERROR_UNSUPPORTED &&
        strstr(kiln_error(), "install the package libopenblas0")) {
        printf("skipped: %s\n", kiln_error());
        exit(SKIPPED);
    }
    WANT_VALUES(inverse, KILN_F32, KILN_SHAPE(1, 1), 0.25);
}

static void answers_in_closed_form(void)
{
    kiln_array *a = ARRAY(KILN_F64, KILN_SHAPE(2, 2), 1, 2, 3, 4),
               *b = ARRAY(KILN_F64, KILN_SHAPE(2, 2, 1), 5, 11, 1, 3);
    kiln_array *sign, *logarithm = kiln_slogdet(a, &sign);
    WANT_CLOSE(kiln_det(a), KILN_F64, KILN_SCALAR, 8, -2);
    WANT_CLOSE(logarithm, KILN_F64, KILN_SCALAR, 16, logl(2));
    WANT_VALUES(sign, KILN_F64, KILN_SCALAR, -1);
    want_near("one matrix, two sides", kiln_solve(a, b), KILN_F64,
              (grid){KILN_SHAPE(2, 2, 1), (test_number[]){1, 2, 1, 0}}, 16);
    WANT_VALUES(
        kiln_solve_triangular(a, ARRAY(KILN_F64, KILN_SHAPE(2), 1, 5), KILN_LOWER, KILN_UNIT_DIAGONAL),
        KILN_F64, KILN_SHAPE(2), 1, 2);
    WANT_VALUES(
        kiln_matrix_rank(ARRAY(KILN_F64, KILN_SHAPE(3, 3), 0, 1, 2, 0, 2, 4, 0, 1, 3), KILN_DEFAULT_CUTOFF),
        KILN_I64, KILN_SCALAR, 2);
    WANT_CLOSE(kiln_matrix_norm(a, KILN_NORM_NUCLEAR), KILN_F64, KILN_SCALAR, 16, sqrtl(34));
    WANT_VALUES(kiln_matrix_norm(a, KILN_NORM_ONE), KILN_F64, KILN_SCALAR, 6);
    WANT_CLOSE(kiln_vector_norm(ARRAY(KILN_F64, KILN_SHAPE(6, 2), -0x3p1021, 0x4p1021, 0x3p510, -0x4p510,
                                      0x3p-452, 0x4p-452, 0x3p-530, 0x4p-530, 0x3p-1074, 0x4p-1074, 0, 0),
                                2, KILN_AXIS(1)),
               KILN_F64, KILN_SHAPE(6), 1, 0x5p1021, 0x5p510, 0x5p-452, 0x5p-530, 0x5p-1074, 0);
    kiln_array *extremes = ARRAY(KILN_F32, KILN_SHAPE(3, 2), 3e30, 4e30, 3, 4, 3e-30, 4e-30);
    WANT_CLOSE(kiln_vector_norm(extremes, 2, KILN_AXIS(1)), KILN_F32, KILN_SHAPE(3), 8, 5e30, 5, 5e-30);
}

static void singular_and_indefinite_matrices_are_named(void)
{
    kiln_array *a = ARRAY(KILN_F64, KILN_SHAPE(2, 2, 2), 2, 1, 1, 2, 1, 2, 2, 4),
               *b = ARRAY(KILN_F64, KILN_SHAPE(2), 1, 1);
    kiln_array *minor = NULL, *u = b;
    WANT_ERROR(kiln_solve(a, b), KILN_ERROR_NUMERIC, "matrix 1 of the batch is singular");
    WANT_ERROR(kiln_cholesky(a, KILN_LOWER), KILN_ERROR_NUMERIC, "minor of order 2");
    assert_non_null(kiln_cholesky_attempt(a, KILN_LOWER, &minor));
    WANT_VALUES(minor, KILN_I32, KILN_SHAPE(2), 0, 2);
    WANT_STATUS(kiln_svd(ARRAY(KILN_F64, KILN_SHAPE(2, 2), 1, NAN, 0, 1), KILN_THIN, &u, NULL, NULL),
                KILN_ERROR_NUMERIC, "NaN");
    assert_null(u);
    WANT_ERROR(kiln_qr_basis(a, b, KILN_THIN), KILN_ERROR_SHAPE, "tau of shape");
    WANT_ERROR(kiln_qr_basis(kiln_slice(a, KILN_INDEX(0)), kiln_cast(b, KILN_I8), KILN_THIN), KILN_ERROR_TYPE,
               "tau of type");
    WANT_ERROR(kiln_inverse(b), KILN_ERROR_SHAPE, "(2,)");
    WANT_ERROR(kiln_solve(a, kiln_zeros(KILN_F64, KILN_SHAPE(3))), KILN_ERROR_SHAPE, "needs 2 rows");
    WANT_ERROR(kiln_lu_permutation(ARRAY(KILN_I64, KILN_SHAPE(2), 0, 2), 2), KILN_ERROR_INDEX, "pivot 2");
    WANT_ERROR(kiln_cholesky(a, (kiln_triangle)7), KILN_ERROR_ARGUMENT, "kiln_triangle");
    WANT_ERROR(kiln_solve(a, NULL), KILN_ERROR_ARGUMENT, "NULL");
}

TEST_PROGRAM(TEST(the_library_is_there), TEST(lu), TEST(qr), TEST(svd), TEST(least_squares), TEST(cholesky),
             TEST(eigh), TEST(solves), TEST(triangular), TEST(answers_in_closed_form),
             TEST(singular_and_indefinite_matrices_are_named))
