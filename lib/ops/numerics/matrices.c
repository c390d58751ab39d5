/* Copies and checks matrices: by an evaluation, or by a plain loop if they are small and in host memory. */
#include "ops/numerics/matrices.h"

#include <math.h>
#include <string.h>

/* A loop is through this many elements in about the time that an evaluation takes to start. */
enum { MOST_LOOPED_ELEMENTS = 1024 };

/* OpenBLAS 0.3.21's complex gemv reads one element past the end of a strided vector. For a matrix's row that
 * is up to a column past the matrix, so every complex array that a routine works on is followed by one. */
kiln_array *kiln_routine_operand(kiln_device *device, kiln_dtype dtype, const kiln_shape *shape)
{
    int64_t count = kiln_shape_count(shape),
            margin = count > 0 && shape->rank > 1 && kiln_dtype_parts(dtype) == 2
                         ? shape->size[shape->rank - 1]
                         : 0;
    kiln_storage storage = {.buffer =
                                kiln_buffer_new(device, (size_t)(count + margin) * kiln_dtypes[dtype].size)};
    kiln_shape_strides(shape, storage.stride);
    return storage.buffer ? kiln_handle_new(kiln_node_over(&storage, dtype, shape)) : NULL;
}

static bool is_one_host_matrix(const kiln_node *node)
{
    const int64_t *size = node->shape.size + node->shape.rank;
    return node->count > 0 && node->count == size[-1] * size[-2] && kiln_host_elements(node);
}

static bool suits_loop(const kiln_node *node)
{
    return node && node->count <= MOST_LOOPED_ELEMENTS && is_one_host_matrix(node);
}

/* `triangle` is NULL for all of the matrix. */
__attribute__((always_inline)) static inline void copy_columns(char *to, const kiln_node *node,
                                                               const kiln_triangle *triangle, int64_t size)
{
    int last = node->shape.rank - 1;
    int64_t rows = node->shape.size[last - 1], columns = node->shape.size[last];
    int64_t down = node->storage.stride[last - 1] * size, across = node->storage.stride[last] * size;
    const char *from = kiln_host_elements(node);
    bool lower = triangle && *triangle == KILN_LOWER, upper = triangle && !lower;
    if (triangle)
        memset(to, 0, (size_t)(node->count * size));
    for (int64_t column = 0; column < columns; column++, from += across, to += rows * size) {
        int64_t end = upper ? kiln_lesser(column + 1, rows) : rows;
#pragma GCC unroll 4
        for (int64_t row = lower ? column : 0; row < end; row++)
            memcpy(to + row * size, from + row * down, (size_t)size);
    }
}

static kiln_array *column_major(const kiln_array *matrices, const kiln_triangle *triangle)
{
    kiln_node *node = kiln_handle_peek("transpose", matrices);
    if (!node)
        return NULL;
    kiln_shape shape = node->shape;
    shape.size[shape.rank - 1] = node->shape.size[shape.rank - 2];
    shape.size[shape.rank - 2] = node->shape.size[shape.rank - 1];
    kiln_array *result = kiln_routine_operand(node->device, node->dtype, &shape);
    kiln_node *copy = kiln_handle_peek("transpose", result);
    if (!copy || !suits_loop(node)) {
        kiln_array *value = kiln_transposed(triangle ? kiln_triangle_of(matrices, *triangle) : matrices);
        return kiln_eval_into(copy, kiln_handle_peek("transpose", value)) == KILN_OK ? result : NULL;
    }
    if (node->dtype == KILN_F32)
        copy_columns(copy->storage.buffer->memory, node, triangle, 4);
    else if (node->dtype == KILN_C128)
        copy_columns(copy->storage.buffer->memory, node, triangle, 16);
    else
        copy_columns(copy->storage.buffer->memory, node, triangle, 8);
    return result;
}

kiln_array *kiln_column_major(const kiln_array *matrices)
{
    return column_major(matrices, NULL);
}

kiln_array *kiln_column_major_triangle(const kiln_array *matrices, kiln_triangle triangle)
{
    return column_major(matrices, &triangle);
}

kiln_array *kiln_triangle_of(const kiln_array *matrices, kiln_triangle triangle)
{
    if (suits_loop(kiln_handle_peek("tril", matrices)))
        return kiln_transposed(column_major(matrices, &triangle));
    return triangle == KILN_UPPER ? kiln_triu(matrices, 0) : kiln_tril(matrices, 0);
}

kiln_status kiln_all_finite(const kiln_array *array, bool *finite)
{
    const kiln_node *node = kiln_handle_peek("isfinite", array);
    const void *elements = kiln_host_elements(node);
    if (!elements || node->count > MOST_LOOPED_ELEMENTS || !kiln_node_is_contiguous(node)) {
        kiln_scope *scope = kiln_scope_open();
        kiln_status status = kiln_holds(kiln_isfinite(array), finite);
        kiln_scope_close(scope);
        return status;
    }
    int64_t place = node->count * kiln_dtype_parts(node->dtype);
    while (place > 0 && isfinite(kiln_real_at(elements, node->dtype, place - 1)))
        place--;
    *finite = place == 0;
    return KILN_OK;
}

bool kiln_diagonal_is_plainly_full(const kiln_array *matrices)
{
    const kiln_node *node = kiln_handle_peek("diagonal", matrices);
    if (!node || !is_one_host_matrix(node))
        return false;
    const void *elements = kiln_host_elements(node);
    int last = node->shape.rank - 1;
    int64_t parts = kiln_dtype_parts(node->dtype),
            step = (node->storage.stride[last] + node->storage.stride[last - 1]) * parts;
    for (int64_t i = 0; i < node->shape.size[last]; i++)
        if (kiln_real_at(elements, node->dtype, i * step) == 0 &&
            kiln_real_at(elements, node->dtype, i * step + parts - 1) == 0)
            return false;
    return true;
}
