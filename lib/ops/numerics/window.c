/* Sliding windows as views. */
#include "ops/numerics/window.h"

#include "graph/life.h"
#include "ops/subscript.h"

#include <string.h>

/* Up to this size, copying rows among zeros on one thread is faster than a kernel that tests for edges. */
enum { MOST_FRAMED_BYTES = 1 << 18 };

int64_t kiln_window_taps(const kiln_window *window)
{
    kiln_shape taps = kiln_shape_from(window->rank, window->taps);
    return kiln_shape_count(&taps);
}

int64_t kiln_window_count(const kiln_window *window)
{
    kiln_shape count = kiln_shape_from(window->rank, window->count);
    return kiln_shape_count(&count);
}

static int64_t reach_along(const kiln_window *window, int i)
{
    return kiln_larger(window->count[i] - 1, 0) * window->stride[i] +
           (window->taps[i] - 1) * window->dilation[i] + 1;
}

kiln_array *kiln_window_cover(const kiln_array *array, const kiln_window *window)
{
    kiln_shape shape = kiln_shape_of(array);
    int64_t first[KILN_MAX_RANK] = {0};
    for (int i = 0, axis = shape.rank - window->rank; axis >= 0 && i < window->rank; i++, axis++) {
        first[axis] = -window->lead[i];
        shape.size[axis] = reach_along(window, i);
    }
    return kiln_reframe(array, first, shape, window->edge);
}

/* Copies from `axis` on. Both are stored in host memory, with their rows contiguous. */
static void copy_rows(const kiln_node *frame, char *to, const kiln_node *node, const char *from, int axis)
{
    int64_t size = kiln_dtypes[node->dtype].size, count = node->shape.size[axis];
    int64_t written = frame->storage.stride[axis] * size, read = node->storage.stride[axis] * size;
    int below = node->shape.rank - 1 - axis;
    if (below == 0)
        memcpy(to, from, (size_t)(count * size));
    for (int64_t i = 0; below == 1 && i < count; i++)
        memcpy(to + i * written, from + i * read, (size_t)(node->shape.size[axis + 1] * size));
    for (int64_t i = 0; below > 1 && i < count; i++)
        copy_rows(frame, to + i * written, node, from + i * read, axis + 1);
}

/* Whether the cover, whose shape this sets, is small and is all of a stored array with zeros round it. */
static bool is_small_frame(const kiln_node *node, const kiln_window *window, kiln_shape *shape)
{
    if (!kiln_host_elements(node) || window->edge != KILN_PAD_ZERO ||
        node->storage.stride[node->shape.rank - 1] != 1)
        return false;
    *shape = node->shape;
    double count = (double)node->count;
    for (int i = 0, axis = shape->rank - window->rank; i < window->rank; i++, axis++) {
        shape->size[axis] = reach_along(window, i);
        if (window->lead[i] < 0 || shape->size[axis] - window->lead[i] < node->shape.size[axis])
            return false;
        count *= (double)shape->size[axis] / (double)node->shape.size[axis];
    }
    return count > (double)node->count && count * kiln_dtypes[node->dtype].size <= MOST_FRAMED_BYTES;
}

kiln_array *kiln_window_stored_cover(const kiln_array *array, const kiln_window *window)
{
    const kiln_node *node = kiln_handle_peek("pad", array);
    kiln_shape shape;
    if (!is_small_frame(node, window, &shape))
        return kiln_stored(kiln_window_cover(array, window));
    kiln_node *frame = kiln_node_allocate(node->device, node->dtype, &shape);
    char *corner = kiln_host_elements(frame);
    if (!corner)
        return NULL;
    int64_t size = kiln_dtypes[node->dtype].size;
    memset(corner, 0, (size_t)(frame->count * size));
    for (int i = 0; i < window->rank; i++)
        corner += window->lead[i] * frame->storage.stride[shape.rank - window->rank + i] * size;
    copy_rows(frame, corner, node, kiln_host_elements(node), 0);
    return kiln_handle_new(frame);
}

kiln_array *kiln_as_one_operand(const kiln_array *array)
{
    kiln_node *node = kiln_handle_node("slice", array);
    return node ? kiln_result(kiln_node_derive(KILN_NODE_RESHAPE, node->dtype, &node->shape, 1, &node))
                : NULL;
}

kiln_node *kiln_window_tap(kiln_node *cover, const kiln_window *window, int64_t tap)
{
    kiln_shape shape = cover->shape;
    kiln_view view = kiln_view_identity();
    for (int i = window->rank - 1, axis = shape.rank - 1; i >= 0; i--, axis--) {
        view.start[axis] = tap % window->taps[i] * window->dilation[i];
        view.step[axis] = window->stride[i];
        shape.size[axis] = window->count[i];
        tap /= window->taps[i];
    }
    return kiln_node_view(kiln_node_retain(cover), &shape, &view);
}

kiln_array *kiln_window_unfold(const char *operation, const kiln_array *cover, const kiln_window *window)
{
    kiln_node *node = kiln_handle_peek(operation, cover);
    if (!node)
        return NULL;
    kiln_shape shape = node->shape;
    kiln_view view = kiln_view_identity();
    for (int i = 0, axis = node->shape.rank - window->rank; i < window->rank; i++, axis++) {
        shape.size[axis] = window->taps[i];
        view.step[axis] = window->dilation[i];
        view.source[shape.rank] = (uint8_t)axis;
        view.step[shape.rank] = window->stride[i];
        shape = kiln_shape_with(shape, window->count[i]);
    }
    if (kiln_shape_check(operation, &shape, node->dtype) != KILN_OK)
        return NULL;
    return kiln_result(kiln_node_view(kiln_node_retain(node), &shape, &view));
}

kiln_shape kiln_shape_in_batch(const kiln_array *array, kiln_shape batch, int rank)
{
    kiln_shape own = kiln_shape_of(array);
    for (int axis = own.rank - rank; axis >= 0 && axis < own.rank; axis++)
        batch = kiln_shape_with(batch, own.size[axis]);
    return batch;
}

kiln_array *kiln_batch_as_one_axis(const kiln_array *array, kiln_shape batch, int rank)
{
    return kiln_reshape(kiln_broadcast_to(array, kiln_shape_in_batch(array, batch, rank)),
                        kiln_shape_in_batch(array, KILN_SHAPE(kiln_shape_count(&batch)), rank));
}
