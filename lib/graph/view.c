/* Constructors of the nodes that only rearrange: views, reshapes and gathers. */
#include "graph/life.h"

/* The same value under another shape, when the node is a constant. Consumes the node. */
static kiln_node *reshaped_scalar(kiln_node *node, const kiln_shape *shape)
{
    kiln_node *result = kiln_node_scalar(node->device, node->dtype, shape, node->bits);
    kiln_node_release(node);
    return result;
}

/* Puts a new node over the buffer of a stored one, at its offset, with strides of 0. Passes NULL on. */
KILN_INLINE kiln_node *sharing(kiln_node *result, const kiln_node *node)
{
    if (result) {
        result->storage = (kiln_storage){kiln_buffer_retain(node->storage.buffer), node->storage.offset, {0}};
        atomic_init(&result->stored, true);
    }
    return result;
}

void kiln_view_range(const kiln_view *view, const kiln_shape *shape, int source, int64_t *low, int64_t *high)
{
    *low = *high = view->start[source];
    for (int a = 0; a < shape->rank; a++)
        if (view->source[a] == source)
            *(view->step[a] < 0 ? low : high) += view->step[a] * (shape->size[a] - 1);
}

/* Fills in the edges that some position reaches, and returns whether there are any. */
static bool reach_edges(const kiln_view *view, const kiln_shape *shape, const kiln_shape *source,
                        uint8_t *edge)
{
    bool any = false;
    if (!kiln_view_has_edges(view))
        return false;
    for (int d = 0; d < source->rank; d++) {
        int64_t low = 0, high = 0;
        if (view->edge[d] == KILN_EDGE_NONE)
            continue;
        kiln_view_range(view, shape, d, &low, &high);
        edge[d] = low >= 0 && high < source->size[d] ? KILN_EDGE_NONE : view->edge[d];
        any |= edge[d] != KILN_EDGE_NONE;
    }
    return any;
}

/* The same, as a view of it. */
KILN_INLINE kiln_node *viewing(kiln_node *result, const kiln_node *node, const kiln_view *view)
{
    if (!sharing(result, node))
        return NULL;
    const int64_t *stride = node->storage.stride;
    for (int d = node->first_axis; d < node->shape.rank; d++)
        result->storage.offset += view->start[d] * stride[d];
    for (int a = result->first_axis; a < result->shape.rank; a++)
        if (view->step[a] && result->shape.size[a] > 1)
            result->storage.stride[a] = view->step[a] * stride[view->source[a]];
    return result;
}

kiln_node *kiln_node_slice(const kiln_node *node, const kiln_node *model, const kiln_view *view)
{
    return viewing(kiln_node_like(KILN_NODE_STORED, model), node, view);
}

kiln_node *kiln_node_view(kiln_node *node, const kiln_shape *shape, const kiln_view *view)
{
    if (!node)
        return NULL;
    if (kiln_node_is_constant(node))
        return reshaped_scalar(node, shape);
    uint8_t edge[KILN_MAX_RANK] = {0};
    if (!reach_edges(view, shape, &node->shape, edge) && kiln_node_is_stored(node) &&
        kiln_shape_count(shape) > 0) {
        kiln_node *slice =
            viewing(kiln_node_new(KILN_NODE_STORED, node->device, node->dtype, shape), node, view);
        kiln_node_release(node);
        return slice;
    }
    kiln_node *result = kiln_node_derive(KILN_NODE_VIEW, node->dtype, shape, 1, &node);
    if (result) {
        result->view = *view;
        memcpy(result->view.edge, edge, sizeof edge);
    }
    return result;
}

/* Strides that read a stored node in row-major order under another shape, if there are any. */
static bool reshape_strides(const kiln_node *node, const kiln_shape *shape, int64_t *stride)
{
    int d = node->shape.rank;
    int64_t left = 1, step = 0; /* the evenly spaced run of the source that is still to be handed out */
    for (int a = shape->rank - 1; a >= 0; a--) {
        while (left % shape->size[a] != 0) {
            d--;
            if (left == 1)
                step = node->storage.stride[d];
            else if (node->shape.size[d] != 1 && node->storage.stride[d] != step * left)
                return false;
            left *= node->shape.size[d];
        }
        stride[a] = step;
        left /= shape->size[a];
        step *= shape->size[a];
    }
    return true;
}

kiln_node *kiln_node_reshape(kiln_node *node, const kiln_shape *shape)
{
    if (!node || kiln_shape_equal(&node->shape, shape))
        return node;
    if (kiln_node_is_constant(node))
        return reshaped_scalar(node, shape);
    int64_t stride[KILN_MAX_RANK] = {0};
    if (node->count == 0 || !kiln_node_is_stored(node) || !reshape_strides(node, shape, stride))
        return kiln_node_derive(KILN_NODE_RESHAPE, node->dtype, shape, 1, &node);
    kiln_node *result = sharing(kiln_node_new(KILN_NODE_STORED, node->device, node->dtype, shape), node);
    if (result)
        memcpy(result->storage.stride, stride, sizeof stride);
    kiln_node_release(node);
    return result;
}

kiln_node *kiln_node_broadcast(kiln_node *node, const kiln_shape *shape)
{
    if (!node || kiln_shape_equal(&node->shape, shape))
        return node;
    kiln_view view;
    kiln_view_clear(&view);
    for (int d = 0; d < node->shape.rank; d++) {
        int a = shape->rank - node->shape.rank + d;
        view.source[a] = (uint8_t)d;
        view.step[a] = node->shape.size[d] != 1;
    }
    return kiln_node_view(node, shape, &view);
}

kiln_node *kiln_node_gather(const char *operation, kiln_node *node, kiln_node *index, int axis, bool checked)
{
    kiln_node *inputs[] = {node, index};
    kiln_shape shape = {0};
    bool fits = node && index;
    if (fits) {
        shape = node->shape;
        shape.size[axis] = index->shape.size[axis];
        fits = kiln_shape_broadcast(operation, &shape, &index->shape) == KILN_OK;
    }
    kiln_node *result =
        kiln_node_derive(KILN_NODE_GATHER, fits ? node->dtype : KILN_BOOL, fits ? &shape : NULL, 2, inputs);
    if (result) {
        result->gather.axis = axis;
        result->gather.checked = checked;
    }
    return result;
}
