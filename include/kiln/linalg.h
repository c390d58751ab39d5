/* Factorisations, linear systems and norms, with NumPy's and SciPy's meanings.
 *
 * The last two axes are the matrix, of m rows and n columns, and k is the lesser of those; leading axes are a
 * batch, and broadcast between operands. f16 is computed as f32, and bools and integers as f64. These calls
 * run at once and wait for the device. A matrix that is singular or indefinite where that matters, or an
 * iteration that does not converge, is KILN_ERROR_NUMERIC; a missing library is KILN_ERROR_UNSUPPORTED.
 *
 * Where results come through pointers, NULL means that one is not wanted, and on failure each receives NULL.
 */
#ifndef KILN_LINALG_H
#define KILN_LINALG_H

#include <kiln/types.h>

/* Which triangle of a matrix is read or made; the other is ignored, or zero. */
typedef enum kiln_triangle { KILN_LOWER, KILN_UPPER } kiln_triangle;

/* Whether a triangle's diagonal is read, or taken as ones. */
typedef enum kiln_diagonal_kind { KILN_STORED_DIAGONAL, KILN_UNIT_DIAGONAL } kiln_diagonal_kind;

/* Whether unitary factors have only the k vectors that the product needs, or are square. */
typedef enum kiln_basis { KILN_THIN, KILN_FULL } kiln_basis;

/* a[permutation] = lower @ upper, with partial pivoting. `lower` is m by k with ones on its diagonal, `upper`
 * is k by n, and `permutation` holds m row numbers as i32. A singular matrix is no error. */
KILN_API kiln_status kiln_lu(const kiln_array *a, kiln_array **lower, kiln_array **upper,
                             kiln_array **permutation);

/* Both factors in one matrix, without the ones. `pivots` holds k numbers from 0, as i32: row i was exchanged
 * with row pivots[i], in order. */
KILN_API kiln_array *kiln_lu_factor(const kiln_array *a, kiln_array **pivots);

/* The permutation of `rows` rows that those exchanges add up to. A pivot out of range is an error. */
KILN_API kiln_array *kiln_lu_permutation(const kiln_array *pivots, int64_t rows);

/* kiln_solve, from the results of kiln_lu_factor. */
KILN_API kiln_array *kiln_lu_solve(const kiln_array *factors, const kiln_array *pivots, const kiln_array *b);

/* a = q @ r, with orthonormal columns in `q`, and `r` upper triangular. */
KILN_API kiln_status kiln_qr(const kiln_array *a, kiln_basis basis, kiln_array **q, kiln_array **r);

/* The same as LAPACK's geqrf leaves it: r on and above the diagonal, the Householder vectors below, and their
 * k factors in `tau`. */
KILN_API kiln_array *kiln_qr_factor(const kiln_array *a, kiln_array **tau);

/* The q of kiln_qr, from the results of kiln_qr_factor. */
KILN_API kiln_array *kiln_qr_basis(const kiln_array *factors, const kiln_array *tau, kiln_basis basis);

/* The factor l of a = l @ l^H, or u of a = u^H @ u, from that triangle of a positive definite matrix. */
KILN_API kiln_array *kiln_cholesky(const kiln_array *a, kiln_triangle triangle);

/* The same, but an indefinite matrix is no error. `failing_minor` has an i32 for each matrix: 0, or the order
 * of the first leading minor that is not positive, in which case the factor is unfinished. */
KILN_API kiln_array *kiln_cholesky_attempt(const kiln_array *a, kiln_triangle triangle,
                                           kiln_array **failing_minor);

/* kiln_solve, from the result of kiln_cholesky. */
KILN_API kiln_array *kiln_cholesky_solve(const kiln_array *factor, kiln_triangle triangle,
                                         const kiln_array *b);

/* a = u @ diag(s) @ vh. The k singular values are real and descend. With neither `u` nor `vh` wanted, no
 * vectors are computed. A NaN or an infinity in `a` is an error. */
KILN_API kiln_status kiln_svd(const kiln_array *a, kiln_basis basis, kiln_array **u, kiln_array **s,
                              kiln_array **vh);

/* The eigenvalues, real and ascending, of the symmetric or Hermitian matrix that has this triangle. Column i
 * of `vectors` belongs to the i-th. A NaN or an infinity in the triangle is an error. */
KILN_API kiln_array *kiln_eigh(const kiln_array *a, kiln_triangle triangle, kiln_array **vectors);

/* The x of a @ x = b, for a square `a`. Here and below, `b` is one vector if it has one axis, and otherwise
 * matrices. */
KILN_API kiln_array *kiln_solve(const kiln_array *a, const kiln_array *b);

/* The same for one triangle of `a`. */
KILN_API kiln_array *kiln_solve_triangular(const kiln_array *a, const kiln_array *b, kiln_triangle triangle,
                                           kiln_diagonal_kind diagonal);

/* For `cutoff` and `tolerance` below: max(m, n) times the type's epsilon, times the largest singular value.
 */
#define KILN_DEFAULT_CUTOFF (-1.0)

/* The shortest x that minimises |a @ x - b|, for `a` of any shape and rank. Singular values up to `cutoff`
 * times the largest count as zero. */
KILN_API kiln_array *kiln_lstsq(const kiln_array *a, const kiln_array *b, double cutoff);

/* The inverse of a square matrix. */
KILN_API kiln_array *kiln_inverse(const kiln_array *a);

/* The pseudo-inverse, n by m; `cutoff` is as for kiln_lstsq. */
KILN_API kiln_array *kiln_pinv(const kiln_array *a, double cutoff);

/* The determinant of a square matrix. */
KILN_API kiln_array *kiln_det(const kiln_array *a);

/* The logarithm of its magnitude, which does not overflow. `sign` is the determinant over that magnitude, and
 * 0 for a singular matrix. */
KILN_API kiln_array *kiln_slogdet(const kiln_array *a, kiln_array **sign);

/* How many singular values exceed `tolerance`, as i64. */
KILN_API kiln_array *kiln_matrix_rank(const kiln_array *a, double tolerance);

/* sum(|x|^order)^(1 / order) over the axes, without overflow or underflow on the way. An order of 0 counts
 * what is not zero, and INFINITY and -INFINITY give the greatest and the least magnitude. It is lazy, and
 * fuses, except that the CPU computes one Euclidean length of a stored array at once. */
KILN_API kiln_array *kiln_vector_norm(const kiln_array *x, double order, kiln_axes axes);

typedef enum kiln_norm_kind {
    KILN_NORM_FROBENIUS,
    KILN_NORM_ONE,      /* the greatest sum of magnitudes down a column */
    KILN_NORM_INFINITY, /* and along a row */
    KILN_NORM_SPECTRAL, /* the largest singular value */
    KILN_NORM_NUCLEAR   /* the sum of the singular values */
} kiln_norm_kind;

/* A norm of each matrix. */
KILN_API kiln_array *kiln_matrix_norm(const kiln_array *a, kiln_norm_kind kind);

#endif
