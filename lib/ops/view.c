/* Views that read only positions inside their source: reshaping, reordering, slicing and repeating. */
#include <kiln/view.h>

#include "base/error.h"
#include "ops/operand.h"
#include "ops/subscript.h"

#include <inttypes.h>

kiln_node *kiln_peek_axis(const char *operation, const kiln_array *array, int *axis)
{
    kiln_node *node = kiln_handle_peek(operation, array);
    return node && kiln_axis_resolve(operation, node->shape.rank, axis) == KILN_OK ? node : NULL;
}

kiln_node *kiln_peek_axes(const char *operation, const kiln_array *array, const kiln_axes *axes,
                          unsigned *set)
{
    kiln_node *node = kiln_handle_peek(operation, array);
    return node && kiln_axes_resolve(operation, node->shape.rank, axes, set) == KILN_OK ? node : NULL;
}

static kiln_array *view_of(kiln_node *node, const kiln_shape *shape, const kiln_view *view)
{
    return kiln_result(kiln_node_view(kiln_node_retain(node), shape, view));
}

kiln_array *kiln_reshape(const kiln_array *array, kiln_shape shape)
{
    kiln_node *node = kiln_handle_peek("reshape", array);
    kiln_shape known = shape;
    int open = -1;
    for (int axis = 0; axis < shape.rank && axis < KILN_MAX_RANK && open < 0; axis++)
        if (shape.size[axis] == -1)
            known.size[open = axis] = 1;
    if (!node || kiln_shape_check("reshape", &known, node->dtype) != KILN_OK)
        return NULL;
    int64_t count = kiln_shape_count(&known);
    if (open < 0 ? count != node->count : count == 0 || node->count % count != 0) {
        kiln_fail(KILN_ERROR_SHAPE, "reshape: the %" PRId64 " elements of shape %s do not make shape %s",
                  node->count, kiln_shape_text(&node->shape).text, kiln_shape_text(&shape).text);
        return NULL;
    }
    if (open >= 0)
        known.size[open] = node->count / count;
    return kiln_result(kiln_node_reshape(kiln_node_retain(node), &known));
}

kiln_array *kiln_flatten(const kiln_array *array)
{
    kiln_node *node = kiln_handle_node("flatten", array);
    return node ? kiln_result(kiln_node_reshape(node, &(kiln_shape){1, {node->count}})) : NULL;
}

kiln_array *kiln_squeeze(const kiln_array *array, kiln_axes axes)
{
    unsigned set;
    kiln_node *node = kiln_peek_axes("squeeze", array, &axes, &set);
    if (!node)
        return NULL;
    kiln_shape shape = {0};
    kiln_view view = kiln_view_identity();
    for (int axis = 0; axis < node->shape.rank; axis++) {
        bool named = set >> axis & 1;
        if (named && node->shape.size[axis] == 1)
            continue;
        if (named && axes.count >= 0) {
            kiln_fail(KILN_ERROR_SHAPE, "squeeze: axis %d of shape %s is not of size 1", axis,
                      kiln_shape_text(&node->shape).text);
            return NULL;
        }
        view.source[shape.rank] = (uint8_t)axis;
        shape.size[shape.rank++] = node->shape.size[axis];
    }
    return view_of(node, &shape, &view);
}

void kiln_view_insert(kiln_view *view, kiln_shape *shape, int axis, int64_t size)
{
    for (int moved = shape->rank++; moved > axis; moved--) {
        shape->size[moved] = shape->size[moved - 1];
        view->step[moved] = view->step[moved - 1];
        view->source[moved] = view->source[moved - 1];
    }
    shape->size[axis] = size;
    view->step[axis] = 0;
    view->source[axis] = 0;
}

kiln_array *kiln_expand_dims(const kiln_array *array, int axis)
{
    kiln_node *node = kiln_handle_peek("expand_dims", array);
    if (!node || kiln_rank_require("expand_dims", node->shape.rank + 1) != KILN_OK ||
        kiln_axis_resolve("expand_dims", node->shape.rank + 1, &axis) != KILN_OK)
        return NULL;
    kiln_shape shape = node->shape;
    kiln_view view = kiln_view_identity();
    kiln_view_insert(&view, &shape, axis, 1);
    return view_of(node, &shape, &view);
}

kiln_node *kiln_permuted(kiln_node *node, const int *order)
{
    if (!node)
        return NULL;
    kiln_shape shape = node->shape;
    kiln_view view = kiln_view_identity();
    for (int axis = 0; axis < shape.rank; axis++) {
        shape.size[axis] = node->shape.size[order[axis]];
        view.source[axis] = (uint8_t)order[axis];
    }
    return kiln_node_view(node, &shape, &view);
}

kiln_node *kiln_transposed(kiln_node *node)
{
    int order[KILN_MAX_RANK] = {0};
    for (int axis = 0; node && axis < node->shape.rank; axis++)
        order[axis] = node->shape.rank - 1 - axis;
    return kiln_permuted(node, order);
}

kiln_node *kiln_narrowed(kiln_node *node, int axis, int64_t start, int64_t size)
{
    if (!node)
        return NULL;
    kiln_shape shape = node->shape;
    kiln_view view = kiln_view_identity();
    shape.size[axis] = size;
    view.start[axis] = start;
    return kiln_node_view(node, &shape, &view);
}

kiln_array *kiln_permute(const kiln_array *array, kiln_axes order)
{
    unsigned set;
    kiln_node *node = kiln_peek_axes("permute", array, &order, &set);
    if (!node)
        return NULL;
    if (order.count != node->shape.rank) {
        kiln_fail(KILN_ERROR_SHAPE, "permute: the order must name each of the %d axes of shape %s",
                  node->shape.rank, kiln_shape_text(&node->shape).text);
        return NULL;
    }
    for (int i = 0; i < order.count; i++)
        order.axis[i] += order.axis[i] < 0 ? order.count : 0;
    return kiln_result(kiln_permuted(kiln_node_retain(node), order.axis));
}

kiln_array *kiln_transpose(const kiln_array *array)
{
    return kiln_result(kiln_transposed(kiln_handle_node("transpose", array)));
}

kiln_array *kiln_swap_axes(const kiln_array *array, int first, int second)
{
    kiln_node *node = kiln_peek_axis("swap_axes", array, &first);
    if (!node || kiln_axis_resolve("swap_axes", node->shape.rank, &second) != KILN_OK)
        return NULL;
    int order[KILN_MAX_RANK] = {0, 1, 2, 3, 4, 5, 6, 7};
    order[first] = second;
    order[second] = first;
    return kiln_result(kiln_permuted(kiln_node_retain(node), order));
}

kiln_array *kiln_move_axis(const kiln_array *array, int from, int to)
{
    kiln_node *node = kiln_peek_axis("move_axis", array, &from);
    if (!node || kiln_axis_resolve("move_axis", node->shape.rank, &to) != KILN_OK)
        return NULL;
    int order[KILN_MAX_RANK];
    for (int axis = 0; axis < KILN_MAX_RANK; axis++)
        order[axis] = axis + (from <= axis && axis < to) - (to < axis && axis <= from);
    order[to] = from;
    return kiln_result(kiln_permuted(kiln_node_retain(node), order));
}

kiln_node *kiln_stretch(const char *operation, kiln_node *node, const kiln_shape *shape)
{
    if (!node)
        return NULL;
    int added = shape->rank - node->shape.rank;
    bool fits = added >= 0;
    for (int axis = 0; fits && axis < node->shape.rank; axis++)
        fits = node->shape.size[axis] == 1 || node->shape.size[axis] == shape->size[axis + added];
    if (fits)
        return kiln_node_broadcast(node, shape);
    kiln_fail(KILN_ERROR_SHAPE, "%s: shape %s does not broadcast to %s", operation,
              kiln_shape_text(&node->shape).text, kiln_shape_text(shape).text);
    kiln_node_release(node);
    return NULL;
}

kiln_array *kiln_broadcast_to(const kiln_array *array, kiln_shape shape)
{
    kiln_node *node = kiln_handle_peek("broadcast_to", array);
    if (!node || kiln_shape_check("broadcast_to", &shape, node->dtype) != KILN_OK)
        return NULL;
    return kiln_result(kiln_stretch("broadcast_to", kiln_node_retain(node), &shape));
}

kiln_array *kiln_slice_at(const kiln_array *array, const kiln_index *index)
{
    if (!index) {
        kiln_fail(KILN_ERROR_ARGUMENT, "slice: the index is NULL");
        return NULL;
    }
    kiln_node *node = kiln_handle_peek("slice", array);
    kiln_selection selection;
    if (!node || kiln_index_resolve("slice", &node->shape, index, &selection) != KILN_OK)
        return NULL;
    if (selection.arrays > 0) {
        kiln_fail(KILN_ERROR_ARGUMENT, "slice: the index holds an array; use kiln_get");
        return NULL;
    }
    return view_of(node, &selection.shape, &selection.view);
}

kiln_array *kiln_slice(const kiln_array *array, kiln_index index)
{
    return kiln_slice_at(array, &index);
}

kiln_array *kiln_slice_box(const kiln_array *array, const int64_t *start, const int64_t *size)
{
    kiln_node *node = kiln_handle_peek("slice_box", array);
    kiln_selection box;
    if (!node || kiln_box_resolve("slice_box", &node->shape, start, size, &box) != KILN_OK)
        return NULL;
    return view_of(node, &box.shape, &box.view);
}

kiln_array *kiln_flip(const kiln_array *array, kiln_axes axes)
{
    unsigned set;
    kiln_node *node = kiln_peek_axes("flip", array, &axes, &set);
    if (!node)
        return NULL;
    kiln_view view = kiln_view_identity();
    for (int axis = 0; axis < node->shape.rank; axis++) {
        if ((set >> axis & 1) && node->shape.size[axis] > 1) {
            view.start[axis] = node->shape.size[axis] - 1;
            view.step[axis] = -1;
        }
    }
    return view_of(node, &node->shape, &view);
}

kiln_array *kiln_repeat(const kiln_array *array, int64_t count, int axis)
{
    kiln_node *node = kiln_peek_axis("repeat", array, &axis);
    if (!node)
        return NULL;
    kiln_shape result = node->shape, shape = node->shape;
    if (kiln_size_multiply("repeat", &result.size[axis], count) != KILN_OK ||
        kiln_shape_check("repeat", &result, node->dtype) != KILN_OK)
        return NULL;
    kiln_node_retain(node);
    if (shape.rank == KILN_MAX_RANK) {
        /* The copies need an axis of their own: join the axes before them, and those after. */
        shape = (kiln_shape){2, {1, 1}};
        for (int i = 0; i < KILN_MAX_RANK; i++)
            shape.size[i > axis] *= node->shape.size[i];
        node = kiln_node_reshape(node, &shape);
        axis = 0;
    }
    kiln_view view = kiln_view_identity();
    kiln_view_insert(&view, &shape, axis + 1, count);
    return kiln_result(kiln_node_reshape(kiln_node_view(node, &shape, &view), &result));
}

kiln_array *kiln_sliding_windows(const kiln_array *array, int64_t size, int64_t step, int axis)
{
    kiln_node *node = kiln_peek_axis("sliding_windows", array, &axis);
    if (!node || kiln_rank_require("sliding_windows", node->shape.rank + 1) != KILN_OK)
        return NULL;
    kiln_shape shape = node->shape;
    if (size < 1 || size > shape.size[axis] || step < 1) {
        kiln_fail(KILN_ERROR_ARGUMENT,
                  "sliding_windows: size %" PRId64 " and step %" PRId64
                  " must be positive, and the size fit axis %d of shape %s",
                  size, step, axis, kiln_shape_text(&shape).text);
        return NULL;
    }
    kiln_view view = kiln_view_identity();
    shape.size[axis] = (shape.size[axis] - size) / step + 1;
    view.step[axis] = shape.size[axis] > 1 ? step : 1;
    view.source[shape.rank] = (uint8_t)axis;
    shape.size[shape.rank++] = size;
    return kiln_shape_check("sliding_windows", &shape, node->dtype) == KILN_OK ? view_of(node, &shape, &view)
                                                                               : NULL;
}
