/* Copies and checks of the matrices that LAPACK's routines work on. */
#ifndef KILN_OPS_NUMERICS_MATRICES_H
#define KILN_OPS_NUMERICS_MATRICES_H

#include "kernel/factor.h"
#include "ops/numerics/common.h"

static inline kiln_array *kiln_transposed(const kiln_array *matrices)
{
    return kiln_swap_axes(matrices, -1, -2);
}

static inline const kiln_array *kiln_conjugated(const kiln_array *x)
{
    return kiln_is_complex(x) ? kiln_conj(x) : x;
}

static inline kiln_array *kiln_adjoint(const kiln_array *matrices)
{
    return kiln_transposed(kiln_conjugated(matrices));
}

static inline int kiln_dtype_parts(kiln_dtype dtype)
{
    return dtype == kiln_dtype_part(dtype) ? 1 : 2;
}

/* Of elements of one of LAPACK's types in host memory; a complex one takes two places. */
static inline double kiln_real_at(const void *elements, kiln_dtype dtype, int64_t place)
{
    return kiln_dtype_part(dtype) == KILN_F32 ? ((const float *)elements)[place]
                                              : ((const double *)elements)[place];
}

/* How matrices without gaps lie in memory. */
typedef enum kiln_layout { KILN_BY_COLUMNS, KILN_BY_ROWS } kiln_layout;

/* OpenBLAS solves several right sides up to 2.5 times as fast if they lie by rows. But threads that share
 * short rows fight over their cache lines. */
static inline kiln_layout kiln_layout_of_sides(int64_t rows, int64_t count)
{
    enum { FEWEST = 8, MOST_ROWS_FOR_ONE_THREAD = 80, FEWEST_TO_SHARE = 512 };
    return count >= (rows <= MOST_ROWS_FOR_ONE_THREAD ? FEWEST : FEWEST_TO_SHARE) ? KILN_BY_ROWS
                                                                                  : KILN_BY_COLUMNS;
}

/* Whether they are stored so, where a routine of their device can read them. */
bool kiln_lies(const kiln_array *matrices, kiln_layout layout);

/* OpenBLAS 0.3.21's complex gemv reads one element past the end of a strided vector. Such vectors are the
 * rows that meet a matrix's diagonal, so every complex matrix is followed by an element for each. */
static inline kiln_node *kiln_blank_node(const kiln_node *model, int64_t rows, int64_t columns,
                                         kiln_layout layout)
{
    int64_t margin = model->dtype >= KILN_C64 ? kiln_lesser(rows, columns) : 0;
    return kiln_node_allocate_matrices(model, rows, columns, layout == KILN_BY_ROWS, margin);
}

static inline bool kiln_is_one_host_matrix(const kiln_node *node)
{
    const int64_t *size = node->shape.size + node->shape.rank;
    return node->count > 0 && node->count == size[-1] * size[-2] && node->device->info.host_memory &&
           kiln_node_is_stored(node);
}

/* Whether it is one stored matrix that the plugin copies sooner than an evaluation would, and into the cache
 * of the one core that will factorise it. */
enum {
    KILN_SMALL_SQUARE_SIDE = 384,
    KILN_MOST_SMALL_ELEMENTS = KILN_SMALL_SQUARE_SIDE * KILN_SMALL_SQUARE_SIDE
};
static inline bool kiln_is_small_matrix(const kiln_node *node)
{
    return node->count <= KILN_MOST_SMALL_ELEMENTS && node->device->plugin->copy_small &&
           kiln_is_one_host_matrix(node);
}

static inline kiln_line_part kiln_part_of(kiln_triangle triangle)
{
    return triangle == KILN_UPPER ? KILN_UP_TO_DIAGONAL : KILN_FROM_DIAGONAL;
}

/* The job for a stored node's first matrix, but for its target. The lines of a triangle are columns. */
KILN_INLINE kiln_small_copy kiln_copy_job(const kiln_node *node, kiln_layout layout, kiln_line_part part)
{
    const int64_t *size = node->shape.size + node->shape.rank,
                  *stride = node->storage.stride + node->shape.rank;
    int along = layout == KILN_BY_ROWS ? -1 : -2, across = -3 - along;
    return (kiln_small_copy){NULL,
                             kiln_host_elements(node),
                             kiln_dtypes[node->dtype].size,
                             size[across],
                             size[along],
                             stride[across],
                             stride[along],
                             part};
}

KILN_INLINE kiln_node *kiln_small_copy_of(const kiln_node *node, kiln_layout layout, kiln_line_part part)
{
    kiln_small_copy job = kiln_copy_job(node, layout, part);
    const int64_t *size = node->shape.size + node->shape.rank;
    kiln_node *copy = kiln_blank_node(node, size[-2], size[-1], layout);
    if (KILN_UNLIKELY(!copy))
        return NULL;
    job.to = copy->storage.buffer->memory;
    node->device->plugin->copy_small(node->device->state, &job);
    return copy;
}

/* Uninitialised matrices that a routine may write, with the type, the device and the batch of `like`. */
kiln_array *kiln_blank_matrices(const kiln_array *like, int64_t rows, int64_t columns, kiln_layout layout);

/* A copy that a routine may overwrite: of whole matrices, or of a triangle among zeros, by columns. */
kiln_array *kiln_copy_of(const kiln_array *matrices, kiln_layout layout);
kiln_array *kiln_copy_of_triangle(const kiln_array *matrices, kiln_triangle triangle);

/* That triangle among zeros, which may be lazy. */
kiln_array *kiln_triangle_of(const kiln_array *matrices, kiln_triangle triangle);

/* Finds whether every element of some matrices is finite. */
kiln_status kiln_all_finite(const kiln_array *array, bool *finite);

/* Whether it is one matrix in host memory whose diagonal has no zero. It evaluates nothing. */
bool kiln_diagonal_is_plainly_full(const kiln_node *node);

#endif
