/* Products of vectors, matrices and tensors, and the parts of a matrix. Types promote as in arithmetic;
 * integers wrap, bools combine by "and" and "or", an f16 is accumulated in f32, and nothing is conjugated. */
#ifndef KILN_PRODUCT_H
#define KILN_PRODUCT_H

#include <kiln/types.h>

/* NumPy's a @ b. The last two axes hold the matrices and the others broadcast. A vector counts as a row on
 * the left and a column on the right, and that axis is dropped from the result. Transposed and sliced views
 * are read where they lie. A large float product is started at once, and on the CPU so is a small one of
 * stored matrices; any other is lazy, and fuses. */
KILN_API kiln_array *kiln_matmul(const kiln_array *a, const kiln_array *b);

/* NumPy's dot: sums over the last axis of `a` and the last but one of `b`, or its only one. If either has
 * rank 0 it is the plain product. */
KILN_API kiln_array *kiln_dot(const kiln_array *a, const kiln_array *b);

/* The matrix of a[i] * b[j], with both flattened. */
KILN_API kiln_array *kiln_outer(const kiln_array *a, const kiln_array *b);

/* Sums the products over each pair of axes a_axes.axis[i] and b_axes.axis[i]. The result has the other axes
 * of `a` and then those of `b`. */
KILN_API kiln_array *kiln_tensordot(const kiln_array *a, const kiln_array *b, kiln_axes a_axes,
                                    kiln_axes b_axes);

/* The rest work on the matrices in the last two axes. Diagonal `offset` holds the elements (i, i + offset),
 * so a positive one lies above the main diagonal. */

/* That diagonal, as the last axis: a view. */
KILN_API kiln_array *kiln_diagonal(const kiln_array *array, int64_t offset);

/* Its sum, in the type that kiln_sum gives. */
KILN_API kiln_array *kiln_matrix_trace(const kiln_array *array, int64_t offset);

/* Square matrices that hold the last axis of `values` on that diagonal, and zero elsewhere. */
KILN_API kiln_array *kiln_from_diagonal(const kiln_array *values, int64_t offset);

/* The array with zeros above that diagonal, or below it. */
KILN_API kiln_array *kiln_tril(const kiln_array *array, int64_t offset);
KILN_API kiln_array *kiln_triu(const kiln_array *array, int64_t offset);

/* Matrices with ones on that diagonal and zeros elsewhere; kiln_identity is the square one of size n. */
KILN_API kiln_array *kiln_eye(kiln_dtype dtype, kiln_shape shape, int64_t offset);
KILN_API kiln_array *kiln_identity(kiln_dtype dtype, int64_t n);

#endif
