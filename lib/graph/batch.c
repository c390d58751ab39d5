/* New stored nodes that have the batch of another: the results of products and factorisations. */
#include "graph/life.h"

/* A stored node with all but the last two axes of `model`, and then `columns`, after `rows` if `inner` is 2.
 * It reads nothing back from the node, since a small call would wait for that. */
KILN_INLINE kiln_node *allocate_in_batch(const kiln_node *model, kiln_dtype dtype, int inner, int64_t rows,
                                         int64_t columns, bool by_rows, int64_t margin)
{
    int outer = model->shape.rank - 2, last = outer + inner - 1;
    int first_axis = model->first_axis < outer ? model->first_axis
                     : rows != 1               ? outer
                                               : last + (columns == 1);
    kiln_node *node = kiln_node_start(KILN_NODE_STORED, model->device, dtype, &model->shape, first_axis, 0);
    if (!node)
        return NULL;
    int64_t *stride = memset(node->storage.stride, 0, sizeof node->storage.stride), count = 0;
    node->shape.rank = last + 1;
    node->shape.size[outer + 1] = 0;
    node->shape.size[outer] = rows;
    node->shape.size[last] = columns;
    stride[outer] = by_rows ? columns : 1;
    stride[last] = by_rows ? 1 : rows;
    bool overflow = __builtin_mul_overflow(rows, columns, &count);
    for (int d = outer - 1; d >= 0; d--) {
        stride[d] = count;
        overflow |= __builtin_mul_overflow(count, model->shape.size[d], &count);
    }
    /* Only a shape that is empty or enormous can be one that no array may have. */
    bool usual = !overflow && count > 0 && count < INT64_C(1) << 48;
    kiln_buffer *buffer =
        KILN_LIKELY(usual) || kiln_shape_check("allocate", &node->shape, dtype) == KILN_OK
            ? kiln_buffer_new(model->device, (size_t)(count + margin) * kiln_dtypes[dtype].size)
            : NULL;
    if (KILN_UNLIKELY(!buffer)) {
        kiln_node_release(node);
        return NULL;
    }
    node->count = count;
    node->burden = (kiln_burden){.nodes = 1};
    node->storage.buffer = buffer;
    node->storage.offset = 0;
    atomic_init(&node->stored, true);
    return node;
}

kiln_node *kiln_node_allocate_matrices(const kiln_node *model, int64_t rows, int64_t columns, bool by_rows,
                                       int64_t margin)
{
    return allocate_in_batch(model, model->dtype, 2, rows, columns, by_rows, margin);
}

kiln_node *kiln_node_allocate_vectors(const kiln_node *model, kiln_dtype dtype, int64_t length)
{
    return allocate_in_batch(model, dtype, 1, 1, length, true, 0);
}
