/* The pseudo-inverse, by the cheapest factors that can be shown to give the SVD's answer. Matrices are tall
 * here, and the functions give the transpose of the pseudo-inverse, which has their shape. With conj(a) = q
 * r, that is q times the same for conj(r), and it is made where the factors lie. */
#include "ops/numerics/least_squares.h"
#include "ops/numerics/pieces.h"

#include <float.h>
#include <math.h>

typedef struct inversion {
    const kiln_problem *p;
    double cutoff;
    kiln_array *packed, *tau;
    kiln_array
        *diagonal; /* r's magnitudes, over the greatest; they lie between the extreme singular values */
    bool failed;
} inversion;

static bool holds(inversion *v, const kiln_array *condition)
{
    bool everywhere = false;
    v->failed |= kiln_holds(condition, &everywhere) != KILN_OK;
    return everywhere && !v->failed;
}

static void factorise(inversion *v)
{
    kiln_problem conjugate = *v->p;
    conjugate.a = kiln_conjugated(v->p->a);
    v->packed = kiln_problem_qr(&conjugate, &v->tau);
}

/* The problem of conj(r). It may be lazy, and must be read before the factors become q. */
static kiln_problem triangle_of(const inversion *v)
{
    kiln_problem triangle = kiln_problem_triangle(v->p, v->packed);
    triangle.a = kiln_conjugated(triangle.a);
    return triangle;
}

/* The product of the Frobenius norms of a matrix and its pseudo-inverse lies between the condition number and
 * n times that. This is the greatest of the batch, times the cutoff; NaN on failure. */
static double nearness_to_cutoff(inversion *v, const kiln_array *a, const kiln_array *inverse)
{
    enum { MARGIN = 2 }; /* for the rounding of the factors */
    kiln_scope *scope = kiln_scope_open();
    kiln_array *bound =
        kiln_mul(kiln_matrix_norm(a, KILN_NORM_FROBENIUS), kiln_matrix_norm(inverse, KILN_NORM_FROBENIUS));
    double worst = NAN;
    v->failed |= kiln_item(kiln_size(bound) == 1 ? bound : kiln_max(bound, KILN_ALL), &worst) != KILN_OK;
    kiln_scope_close(scope);
    return worst * v->cutoff * MARGIN;
}

/* Spoils the factors. NULL unless a bound, or else the singular values, show that none is cut off. */
static kiln_array *if_of_full_rank(inversion *v)
{
    const kiln_problem *p = v->p;
    bool host = kiln_problem_is_on_host(p);
    kiln_array *r = kiln_copy_of(triangle_of(v).a, KILN_BY_COLUMNS);
    kiln_array *x = r && kiln_problem_make_basis(p, v->packed, v->tau) ? kiln_transposed(v->packed) : NULL;
    x = host ? x : kiln_copy_of(x, KILN_BY_COLUMNS);
    v->failed |=
        !kiln_problem_run(p, &(kiln_task){KILN_TRSM, .upper = true, .b_by_rows = host, .a = r, .b = x});
    double nearness = v->failed ? NAN : nearness_to_cutoff(v, r, x);
    if (nearness < 1)
        return kiln_transposed(x);
    if (!(nearness < 2 * (double)p->columns))
        return NULL;
    kiln_array *s = kiln_problem_vectors(p, kiln_dtype_part(p->dtype));
    v->failed |=
        !kiln_problem_run(p, &(kiln_task){KILN_GESVD, .a = r, .values = s, .complaint = &kiln_unconverged});
    return !v->failed && holds(v, kiln_significant(s, v->cutoff)) ? kiln_transposed(x) : NULL;
}

/* Whether r's diagonal falls from far above rounding to near it, with nothing between. */
static bool suggests_gap(inversion *v)
{
    double root = cbrt(kiln_dtype_part(v->p->dtype) == KILN_F32 ? FLT_EPSILON : DBL_EPSILON);
    kiln_array *large = kiln_greater(v->diagonal, root), *small = kiln_less(v->diagonal, root * root);
    return holds(v, kiln_logical_and(kiln_logical_or(large, small), kiln_any(small, KILN_ALL)));
}

/* As the least-squares solution for the identity. If what is cut off is mere rounding, pivoted QR factors
 * give the same in a third of the time. */
static kiln_array *by_fitting(inversion *v, const kiln_problem *tall)
{
    kiln_problem wide = kiln_problem_transposed(tall);
    for (bool pivoted = v->cutoff < 1 && suggests_gap(v); !v->failed; pivoted = false) {
        kiln_array *codes = NULL,
                   *x = kiln_problem_identity_operand(tall, tall->rows, tall->columns, KILN_BY_COLUMNS);
        v->failed |= !kiln_problem_fit(&wide, x, v->cutoff, pivoted ? &codes : NULL);
        if (!v->failed &&
            (!pivoted || (holds(v, kiln_equal(codes, 0)) && nearness_to_cutoff(v, tall->a, x) < 1)))
            return x;
        kiln_release(x);
    }
    return NULL;
}

static kiln_array *by_vectors(const kiln_problem *p, double cutoff)
{
    kiln_svd_parts svd = kiln_problem_svd(p, true, KILN_THIN);
    return kiln_transposed(kiln_stored(kiln_matmul(kiln_adjoint(svd.vh), kiln_scaled_adjoint(&svd, cutoff))));
}

typedef struct product_in_place {
    const kiln_array *left, *right;
} product_in_place;

static kiln_status multiply_rows(void *context, const kiln_box *box)
{
    const product_in_place *factors = context;
    kiln_array *rows = kiln_range_along(factors->left, -2, box->first[0], box->first[0] + box->shape.size[0]);
    /* The transposed product lies as the rows do. */
    kiln_array *columns = kiln_transposed(rows);
    return kiln_fill(columns, kiln_stored(kiln_matmul(kiln_transposed(factors->right), columns)));
}

/* Through the pseudo-inverse of the triangle. */
static kiln_array *through_triangle(inversion *v, bool by_svd)
{
    /* The product overwrites q a piece at a time. The triangle's work has left little room for one. */
    enum { MOST_PIECES = 16, FEWEST_ELEMENTS = 8192 };
    const kiln_problem *p = v->p;
    if (!v->packed)
        factorise(v);
    kiln_scope *scope = kiln_scope_open();
    kiln_problem triangle = triangle_of(v);
    kiln_array *inverse = !triangle.a ? NULL
                          : by_svd    ? by_vectors(&triangle, v->cutoff)
                                      : by_fitting(v, &triangle);
    product_in_place factors = {v->packed, kiln_scope_return(scope, inverse)};
    int64_t pieces = kiln_lesser(MOST_PIECES, kiln_divide_up(p->rows * p->columns, FEWEST_ELEMENTS));
    kiln_shape rows = KILN_SHAPE(p->rows), piece = KILN_SHAPE(kiln_divide_up(p->rows, pieces));
    return factors.right && kiln_problem_make_basis(p, v->packed, v->tau) &&
                   kiln_in_boxes(&rows, piece, multiply_rows, &factors) == KILN_OK
               ? v->packed
               : NULL;
}

static kiln_array *of_any_rank(inversion *v)
{
    /* The copies of the triangle that its SVD takes. */
    enum { COPIES_FOR_SVD = 9 };
    const kiln_problem *p = v->p;
    double bytes = kiln_bytes_of(p->a),
           svd_bytes = COPIES_FOR_SVD * bytes * (double)p->columns / (double)p->rows;
    bool by_svd =
        !kiln_problem_is_on_host(p) || svd_bytes <= fmax(1.5 * bytes, KILN_FREE_SCRATCH_BYTES - bytes);
    if (by_svd || p->rows >= 2 * p->columns)
        return through_triangle(v, by_svd);
    kiln_release(v->packed);
    return by_fitting(v, p);
}

static kiln_array *invert(const kiln_problem *p, double cutoff)
{
    inversion v = {.p = p, .cutoff = cutoff};
    factorise(&v);
    kiln_scope *scope = kiln_scope_open();
    kiln_array *magnitudes = kiln_abs(kiln_diagonal(v.packed, 0));
    v.diagonal = kiln_scope_return(
        scope, kiln_stored(kiln_div(magnitudes, kiln_max(magnitudes, KILN_KEEP(KILN_AXIS(-1))))));
    if (holds(&v, kiln_greater(v.diagonal, cutoff))) {
        scope = kiln_scope_open();
        kiln_array *inverse = kiln_scope_return(scope, if_of_full_rank(&v));
        if (inverse)
            return inverse;
        kiln_release(v.packed);
        v.packed = NULL;
    }
    return v.failed ? NULL : of_any_rank(&v);
}

typedef struct piecewise {
    const kiln_problem *p;
    double cutoff;
    kiln_array *result;
} piecewise;

static kiln_status invert_piece(void *context, const kiln_box *box)
{
    const piecewise *all = context;
    kiln_problem piece = *all->p;
    kiln_box matrices = *box;
    matrices.shape = kiln_shape_with(kiln_shape_with(box->shape, piece.rows), piece.columns);
    piece.batch = box->shape;
    piece.a = kiln_box_of(piece.a, &matrices);
    kiln_array *inverses = piece.a ? invert(&piece, all->cutoff) : NULL;
    return inverses ? kiln_fill(kiln_box_of(all->result, &matrices), inverses) : kiln_failure_code();
}

/* Small matrices take their SVD, and middling ones much work space, so a batch goes a piece at a time. */
static kiln_array *invert_batch(const kiln_problem *p, double cutoff)
{
    enum { COPIES = 7, NUMBERS_BESIDE = 8 };
    double bytes = kiln_bytes_of(p->a), each = (double)((COPIES * p->rows * p->columns + NUMBERS_BESIDE) *
                                                        (int64_t)kiln_dtype_size(p->dtype));
    if (!kiln_problem_is_on_host(p) || kiln_shape_count(&p->batch) == 1 ||
        each * (double)kiln_shape_count(&p->batch) <= KILN_FREE_SCRATCH_BYTES)
        return invert(p, cutoff);
    piecewise all = {p, cutoff, kiln_blank_matrices(p->a, p->rows, p->columns, KILN_BY_COLUMNS)};
    kiln_pieces pieces = {kiln_device_of(p->a), p->batch, each, 2 * bytes};
    return all.result && kiln_in_pieces(&pieces, invert_piece, &all) == KILN_OK ? all.result : NULL;
}

kiln_array *kiln_pinv(const kiln_array *a, double cutoff)
{
    kiln_problem p;
    kiln_problem_open(&p, "pinv", a, NULL, KILN_ANY_MATRIX);
    if (!kiln_problem_settle_cutoff(&p, &cutoff))
        return kiln_problem_return(&p, NULL, NULL, NULL);
    if (kiln_size(p.a) == 0)
        return kiln_problem_return(&p, kiln_transposed(p.a), NULL, NULL);
    if (p.rows >= p.columns)
        return kiln_problem_return(&p, kiln_transposed(invert_batch(&p, cutoff)), NULL, NULL);
    kiln_problem tall = kiln_problem_transposed(&p);
    return kiln_problem_return(&p, tall.a ? invert_batch(&tall, cutoff) : NULL, NULL, NULL);
}
