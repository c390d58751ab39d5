/* Factorisations, linear systems and norms: ArrayFire's group "lapack". Matrices are transposed on the way in
 * and out, which moves nothing. */
#include "convention.h"

#include <float.h>
#include <math.h>

enum { SQUARE = 1, BATCHED = 2 };

/* The matrix as Kiln sees it. */
static kiln_array *matrix(af_array handle, unsigned rules)
{
    const kiln_array *x = value_of(handle);
    bool valid = x &&
                 REQUIRE(rules & BATCHED || kiln_af_rank(x) <= 2, AF_ERR_BATCH, "dimensions %s are a batch",
                         DIMS_TEXT(x)) &&
                 REQUIRE(!(rules & SQUARE) || is_empty(x) || size_of(x, 0) == size_of(x, 1), AF_ERR_SIZE,
                         "dimensions %s are not square", DIMS_TEXT(x)) &&
                 kiln_af_takes(x, INEXACT, AF_ERR_ARG);
    return !valid ? NULL : is_empty(x) ? kiln_reshape(x, dims_of(0, 0, 1, 1)) : transposed(x);
}

static bool no_options(af_mat_prop options)
{
    return REQUIRE(options == AF_MAT_NONE, AF_ERR_NOT_SUPPORTED,
                   "the options are %d, and only AF_MAT_NONE is taken", (int)options);
}

static bool give_three(af_array *a_out, kiln_array *a, af_array *b_out, kiln_array *b, af_array *c_out,
                       kiln_array *c)
{
    return kiln_af_give_all(3, (af_array *[]){a_out, b_out, c_out}, (kiln_array *[]){a, b, c});
}

static bool lu(af_array *lower_out, af_array *upper_out, af_array *pivot_out, const kiln_array *a)
{
    kiln_array *lower = NULL, *upper = NULL, *permutation = NULL;
    return kiln_lu(a, &lower, &upper, &permutation) == KILN_OK &&
           give_three(lower_out, transposed(lower), upper_out, transposed(upper), pivot_out,
                      column_of(permutation));
}

af_err af_lu(af_array *lower, af_array *upper, af_array *pivot, af_array in)
{
    return CALL(lu(lower, upper, pivot, matrix(in, 0)));
}

/* Replaces a matrix with its packed factors, and hands out the vector that goes with them. */
static bool store_factors(af_array in, const kiln_array *factors, af_array *out, const kiln_array *vector)
{
    return vector && GIVEN(out) && kiln_af_write(cell_of(in), transposed(factors)) &&
           kiln_af_give(out, column_of(vector));
}

static bool lu_in_place(af_array *pivot_out, af_array in, bool lapack_pivots)
{
    kiln_array *pivots = NULL, *factors = kiln_lu_factor(matrix(in, 0), &pivots);
    return factors && store_factors(in, factors, pivot_out,
                                    lapack_pivots ? kiln_add(pivots, 1)
                                                  : kiln_lu_permutation(pivots, kiln_length(factors, -2)));
}

af_err af_lu_inplace(af_array *pivot, af_array in, bool lapack_pivots)
{
    return CALL(lu_in_place(pivot, in, lapack_pivots));
}

static bool qr(af_array *q_out, af_array *r_out, af_array *tau_out, const kiln_array *a)
{
    kiln_array *tau = NULL, *factors = kiln_qr_factor(a, &tau);
    return factors && give_three(q_out, transposed(kiln_qr_basis(factors, tau, KILN_FULL)), r_out,
                                 kiln_tril(transposed(factors), 0), tau_out, column_of(tau));
}

af_err af_qr(af_array *q, af_array *r, af_array *tau, af_array in)
{
    return CALL(qr(q, r, tau, matrix(in, 0)));
}

af_err af_qr_inplace(af_array *tau, af_array in)
{
    kiln_array *scales = NULL, *factors = NULL;
    return CALL((factors = kiln_qr_factor(matrix(in, 0), &scales)) &&
                store_factors(in, factors, tau, scales));
}

static kiln_array *cholesky(int *info, const kiln_array *a, bool upper)
{
    kiln_array *failing = NULL, *factor = kiln_cholesky_attempt(a, upper ? KILN_UPPER : KILN_LOWER, &failing);
    int64_t minor = 0;
    return factor && kiln_item_i64(failing, &minor) == KILN_OK && PUT(info, (int)minor) ? transposed(factor)
                                                                                        : NULL;
}

af_err af_cholesky(af_array *out, int *info, af_array in, bool upper)
{
    return ANSWER(out, cholesky(info, matrix(in, SQUARE), upper));
}

/* The other triangle stays as it was. */
static bool cholesky_in_place(int *info, af_array in, bool upper)
{
    kiln_array *factor = cholesky(info, matrix(in, SQUARE), upper);
    if (!factor || is_empty(factor))
        return factor != NULL;
    return kiln_af_write(cell_of(in),
                         kiln_add(factor, upper ? kiln_triu(value_of(in), 1) : kiln_tril(value_of(in), -1)));
}

af_err af_cholesky_inplace(int *info, af_array in, bool upper)
{
    return CALL(cholesky_in_place(info, in, upper));
}

static bool svd(af_array *u_out, af_array *s_out, af_array *vt_out, af_array in)
{
    kiln_array *u = NULL, *s = NULL, *vh = NULL;
    return REQUIRE(kiln_af_rank(value_of(in)) <= 2, AF_ERR_ARG, "dimensions %s are a batch",
                   DIMS_TEXT(value_of(in))) &&
           kiln_af_takes(value_of(in), LAPACK, AF_ERR_TYPE) &&
           kiln_svd(matrix(in, 0), KILN_FULL, &u, &s, &vh) == KILN_OK &&
           give_three(u_out, transposed(u), s_out, column_of(s), vt_out, transposed(vh));
}

af_err af_svd(af_array *u, af_array *s, af_array *vt, af_array in)
{
    return CALL(svd(u, s, vt, in));
}

/* The caller only allows its input to be spoiled. */
af_err af_svd_inplace(af_array *u, af_array *s, af_array *vt, af_array in)
{
    return CALL(REQUIRE(is_empty(value_of(in)) || size_of(value_of(in), 0) >= size_of(value_of(in), 1),
                        AF_ERR_SIZE, "dimensions %s are wider than they are tall", DIMS_TEXT(value_of(in))) &&
                svd(u, s, vt, in));
}

static bool is_system(const kiln_array *a, const kiln_array *b)
{
    if (!kiln_af_same_type(a, b, AF_ERR_DIFF_TYPE))
        return false;
    kiln_shape left = kiln_shape_of(a), right = kiln_shape_of(b);
    left.size[3] = right.size[3];
    return REQUIRE(kiln_af_equal_shapes(left, right), AF_ERR_SIZE,
                   "dimensions %s and %s differ in their rows or batches", DIMS_TEXT(transposed(a)),
                   DIMS_TEXT(transposed(b)));
}

static kiln_array *adjoint(const kiln_array *x)
{
    return transposed(holds(x, COMPLEX) ? kiln_conj(x) : x);
}

/* The first `rows` rows of some columns of each matrix. */
static kiln_array *part_of(const kiln_array *x, int64_t rows, int64_t first, int64_t columns)
{
    return kiln_slice(x, KILN_INDEX(KILN_ELLIPSIS, KILN_RANGE(0, rows), KILN_RANGE(first, first + columns)));
}

/* Whether the diagonal of one of these triangles comes near rounding. False on failure. */
static bool may_be_deficient(const kiln_array *r)
{
    kiln_array *sizes = kiln_abs(kiln_diagonal(r, 0));
    double root = sqrt(holds(sizes, TYPE(F32)) ? FLT_EPSILON : DBL_EPSILON), all = 0;
    kiln_array *least = kiln_mul(kiln_max(sizes, KILN_KEEP(KILN_AXIS(-1))), root);
    return kiln_item(kiln_all(kiln_greater(sizes, least), KILN_ALL), &all) == KILN_OK && all == 0;
}

/* By QR factors, as ArrayFire does, in a fifth of the SVD's time. Those of a tall [a b] hold both r and q^H
 * b. A matrix that may be deficient still takes the SVD, and gets the shortest solution. */
static kiln_array *least_squares(const kiln_array *a, const kiln_array *b)
{
    enum { LEAST_SIDE = 5 }; /* below which the SVD is over sooner than these steps */
    int64_t rows = size_of(a, 1), columns = size_of(a, 0), sides = size_of(b, 0);
    bool tall = rows > columns, joined = tall && sides <= columns;
    int64_t least = tall ? columns : rows;
    if (least < LEAST_SIDE || is_empty(b) || !holds(a, LAPACK))
        return kiln_lstsq(a, b, KILN_DEFAULT_CUTOFF);
    kiln_scope *scope = kiln_scope_open();
    kiln_array *tau = NULL, *x = NULL;
    kiln_array *factors = kiln_qr_factor(joined ? kiln_concatenate(KILN_ARRAYS(a, b), -1)
                                         : tall ? a
                                                : adjoint(a),
                                         &tau);
    kiln_array *r = part_of(factors, least, 0, least);
    bool deficient = may_be_deficient(r);
    kiln_array *q = deficient || joined ? NULL : kiln_qr_basis(factors, tau, KILN_THIN);
    if (!deficient && tall)
        x = kiln_solve_triangular(
            r, joined ? part_of(factors, least, columns, sides) : kiln_matmul(adjoint(q), b), KILN_UPPER,
            KILN_STORED_DIAGONAL);
    else if (!deficient)
        x = kiln_matmul(q, kiln_solve_triangular(adjoint(r), b, KILN_LOWER, KILN_STORED_DIAGONAL));
    x = kiln_scope_return(scope, x);
    return deficient ? kiln_lstsq(a, b, KILN_DEFAULT_CUTOFF) : x;
}

static kiln_array *solve(const kiln_array *a, const kiln_array *b, af_mat_prop options)
{
    if (!is_system(a, b))
        return NULL;
    if (options & (AF_MAT_LOWER | AF_MAT_UPPER) && !(options & (AF_MAT_TRANS | AF_MAT_CTRANS)))
        return kiln_solve_triangular(a, b, options & AF_MAT_UPPER ? KILN_UPPER : KILN_LOWER,
                                     options & AF_MAT_DIAG_UNIT ? KILN_UNIT_DIAGONAL : KILN_STORED_DIAGONAL);
    if (!no_options(options))
        return NULL;
    return size_of(a, 0) == size_of(a, 1) ? kiln_solve(a, b) : least_squares(a, b);
}

af_err af_solve(af_array *out, af_array a, af_array b, af_mat_prop options)
{
    return ANSWER(out, transposed(solve(matrix(a, BATCHED), matrix(b, BATCHED), options)));
}

/* The pivots are LAPACK's, which count from 1. */
static kiln_array *solve_factored(kiln_array *factors, kiln_array *pivots, const kiln_array *b)
{
    if (is_empty(factors))
        return factors;
    if (!is_system(factors, b) || !kiln_af_takes(pivots, TYPE(I32), AF_ERR_DIFF_TYPE))
        return NULL;
    return kiln_lu_solve(factors, kiln_sub(kiln_squeeze(column_of(pivots), KILN_AXIS(0)), 1), b);
}

af_err af_solve_lu(af_array *out, af_array a, af_array pivot, af_array b, af_mat_prop options)
{
    return ANSWER(out, no_options(options)
                           ? transposed(solve_factored(matrix(a, SQUARE), value_of(pivot), matrix(b, 0)))
                           : NULL);
}

af_err af_inverse(af_array *out, af_array in, af_mat_prop options)
{
    return ANSWER(out, no_options(options) ? transposed(kiln_inverse(matrix(in, SQUARE))) : NULL);
}

static kiln_array *pseudo_inverse(const kiln_array *a, double tolerance)
{
    if (!a || !REQUIRE(tolerance >= 0, AF_ERR_ARG, "the tolerance is negative or NaN"))
        return NULL;
    return transposed(kiln_pinv(a, tolerance * fmax((double)size_of(a, 0), (double)size_of(a, 1))));
}

af_err af_pinverse(af_array *out, af_array in, double tolerance, af_mat_prop options)
{
    return ANSWER(out, no_options(options) ? pseudo_inverse(matrix(in, BATCHED), tolerance) : NULL);
}

af_err af_det(double *real, double *imaginary, af_array in)
{
    return CALL(kiln_af_read(real, imaginary, kiln_det(matrix(in, SQUARE))));
}

af_err af_rank(unsigned *rank, af_array in, double tolerance)
{
    int64_t count = 0;
    return CALL(kiln_item_i64(kiln_matrix_rank(matrix(in, 0), tolerance), &count) == KILN_OK &&
                PUT(rank, (unsigned)count));
}

static kiln_array *norm(kiln_array *a, af_norm_type type, double p, double q)
{
    a = holds(a, TYPE(F16)) ? kiln_cast(a, KILN_F32) : a;
    if (is_empty(a))
        return kiln_sum(kiln_abs(a), KILN_ALL);
    switch (type) {
    case AF_NORM_VECTOR_1:
        return kiln_vector_norm(a, 1, KILN_ALL);
    case AF_NORM_VECTOR_INF:
        return kiln_vector_norm(a, INFINITY, KILN_ALL);
    case AF_NORM_VECTOR_2:
        return kiln_vector_norm(a, 2, KILN_ALL);
    case AF_NORM_VECTOR_P:
        return kiln_vector_norm(a, p, KILN_ALL);
    case AF_NORM_MATRIX_1:
        return kiln_matrix_norm(a, KILN_NORM_ONE);
    case AF_NORM_MATRIX_INF:
        return kiln_matrix_norm(a, KILN_NORM_INFINITY);
    case AF_NORM_MATRIX_2:
        return kiln_matrix_norm(a, KILN_NORM_SPECTRAL);
    case AF_NORM_MATRIX_L_PQ:
        return kiln_vector_norm(kiln_vector_norm(a, p, KILN_AXIS(-2)), q, KILN_ALL);
    default:
        kiln_af_refuse(AF_ERR_ARG, "%d is not a type of norm", (int)type);
        return NULL;
    }
}

af_err af_norm(double *out, af_array in, af_norm_type type, double p, double q)
{
    return CALL(kiln_af_read(out, NULL, norm(matrix(in, 0), type, p, q)));
}

/* The library loads on first use, so the way to know is to use it. */
static bool has_lapack(void)
{
    bool works = kiln_lu_factor(kiln_ones(KILN_F32, kiln_af_shape(2, (dim_t[]){2, 2})), NULL) != NULL;
    kiln_error();
    return works;
}

af_err af_is_lapack_available(bool *available)
{
    return CALL(PUT(available, has_lapack()));
}
