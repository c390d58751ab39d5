/* Copies and checks matrices: by an evaluation, or by a plain loop if they are small and in host memory. */
#include "ops/numerics/matrices.h"

#include "ops/numerics/pieces.h"

#include <math.h>
#include <string.h>

/* A loop is through this many elements in about the time that an evaluation takes to start. */
enum { MOST_LOOPED_ELEMENTS = 1024 };

bool kiln_lies(const kiln_array *matrices, kiln_layout layout)
{
    const kiln_node *node = kiln_handle_value(matrices);
    if (!node || !kiln_node_is_stored(node) || (node->storage.offset != 0 && !node->device->info.host_memory))
        return false;
    int64_t expected = 1;
    for (int last = node->shape.rank - 1, i = 0; i <= last; i++) {
        int axis = last - (layout == KILN_BY_COLUMNS && i < 2 ? 1 - i : i);
        if (node->shape.size[axis] != 1 && node->storage.stride[axis] != expected)
            return false;
        expected *= node->shape.size[axis];
    }
    return true;
}

kiln_array *kiln_blank_matrices(const kiln_array *like, int64_t rows, int64_t columns, kiln_layout layout)
{
    const kiln_node *model = kiln_handle_peek("allocate", like);
    return model ? kiln_handle_new(kiln_blank_node(model, rows, columns, layout)) : NULL;
}

/* It leaves no handle that would keep the source alive. */
static bool evaluate_part(const kiln_array *copy, const kiln_array *matrices, kiln_line_part part)
{
    kiln_scope *scope = kiln_scope_open();
    kiln_status status = kiln_fill(copy, part == KILN_WHOLE_LINES     ? matrices
                                         : part == KILN_FROM_DIAGONAL ? kiln_tril(matrices, 0)
                                                                      : kiln_triu(matrices, 0));
    kiln_scope_close(scope);
    return status == KILN_OK;
}

/* An evaluation is slow to turn matrices that are smaller than its vectors. False for any others. */
static bool turn_tiny_matrices(const kiln_array *copy, const kiln_array *matrices, kiln_layout layout,
                               kiln_line_part part)
{
    enum { LONGEST_SIDE = 16 };
    const kiln_node *node = matrices->node;
    const kiln_device *device = node->device;
    if (!device->plugin->copy_small || layout != KILN_BY_COLUMNS || !kiln_lies(matrices, KILN_BY_ROWS))
        return false;
    kiln_small_copy job = kiln_copy_job(node, layout, part);
    if (kiln_larger(job.lines, job.length) > LONGEST_SIDE || kiln_lesser(job.lines, job.length) < 2)
        return false;
    job.to = kiln_host_elements(copy->node);
    for (int64_t count = job.lines * job.length, left = node->count; left > 0; left -= count) {
        device->plugin->copy_small(device->state, &job);
        job.to = (char *)job.to + count * job.size;
        job.from = (const char *)job.from + count * job.size;
    }
    return true;
}

static kiln_array *copy_part(const kiln_array *matrices, kiln_layout layout, kiln_line_part part)
{
    const kiln_node *node = kiln_handle_peek("copy", matrices);
    if (!node)
        return NULL;
    if (kiln_is_small_matrix(node))
        return kiln_handle_new(kiln_small_copy_of(node, layout, part));
    kiln_array *copy =
        kiln_blank_matrices(matrices, kiln_length(matrices, -2), kiln_length(matrices, -1), layout);
    return copy && (turn_tiny_matrices(copy, matrices, layout, part) || evaluate_part(copy, matrices, part))
               ? copy
               : NULL;
}

kiln_array *kiln_copy_of(const kiln_array *matrices, kiln_layout layout)
{
    return copy_part(matrices, layout, KILN_WHOLE_LINES);
}

kiln_array *kiln_copy_of_triangle(const kiln_array *matrices, kiln_triangle triangle)
{
    return copy_part(matrices, KILN_BY_COLUMNS, kiln_part_of(triangle));
}

kiln_array *kiln_triangle_of(const kiln_array *matrices, kiln_triangle triangle)
{
    enum { MOST_STORED_TRIANGLE = 4096 }; /* a larger one would count as scratch memory */
    if (kiln_handle_value(matrices) && matrices->node->count <= MOST_STORED_TRIANGLE &&
        kiln_is_small_matrix(matrices->node))
        return kiln_copy_of_triangle(matrices, triangle);
    return triangle == KILN_UPPER ? kiln_triu(matrices, 0) : kiln_tril(matrices, 0);
}

kiln_status kiln_all_finite(const kiln_array *array, bool *finite)
{
    const kiln_node *node = kiln_handle_peek("isfinite", array);
    const void *elements = kiln_host_elements(node);
    if (!elements || node->count > MOST_LOOPED_ELEMENTS || !kiln_lies(array, KILN_BY_COLUMNS)) {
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

KILN_INLINE bool has_no_zero(const void *elements, kiln_dtype part, int64_t count, int64_t step, int parts)
{
    for (int64_t at = 0; count > 0; count--, at += step)
        if (kiln_real_at(elements, part, at) == 0 && kiln_real_at(elements, part, at + parts - 1) == 0)
            return false;
    return true;
}

bool kiln_diagonal_is_plainly_full(const kiln_node *node)
{
    if (!kiln_is_one_host_matrix(node))
        return false;
    const void *elements = kiln_host_elements(node);
    int last = node->shape.rank - 1, parts = kiln_dtype_parts(node->dtype);
    int64_t count = node->shape.size[last],
            step = (node->storage.stride[last] + node->storage.stride[last - 1]) * parts;
    return kiln_dtype_part(node->dtype) == KILN_F32 ? has_no_zero(elements, KILN_F32, count, step, parts)
                                                    : has_no_zero(elements, KILN_F64, count, step, parts);
}
