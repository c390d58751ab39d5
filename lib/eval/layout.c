/* Chooses the order in memory of what an evaluation stores. A result follows its operands when they agree, as
 * NumPy's do, so work on transposed or column-major data transposes nothing. */
#include "eval/fusion.h"

#include <stdlib.h>

/* Lists the long dimensions from the greatest weight to the least. Ties keep row-major order. */
static kiln_order by_weight(const kiln_shape *shape, const int64_t *weight)
{
    int sorted[KILN_MAX_RANK], count = 0;
    for (int d = 0; d < shape->rank; d++) {
        if (shape->size[d] == 1)
            continue;
        if (weight[d] == 0)
            return KILN_ORDER_ANY;
        int at = count++;
        for (; at > 0 && weight[sorted[at - 1]] < weight[d]; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = d;
    }
    kiln_order order = 0;
    bool rising = true;
    for (int i = 0; i < count; i++) {
        order = order << KILN_ORDER_BITS | (kiln_order)(sorted[i] + 1);
        rising &= i == 0 || sorted[i - 1] < sorted[i];
    }
    return rising ? KILN_ORDER_ROWS : order;
}

static kiln_order of_stored(const kiln_node *node)
{
    int64_t weight[KILN_MAX_RANK];
    for (int d = 0; d < node->shape.rank; d++)
        weight[d] = llabs(node->storage.stride[d]);
    return by_weight(&node->shape, weight);
}

/* Only a view that gives each of its long axes a source of its own has an order. */
static kiln_order of_view(const kiln_node *node, const kiln_shape *source, kiln_order source_order)
{
    if (source_order == KILN_ORDER_ANY)
        return KILN_ORDER_ANY;
    int64_t stride[KILN_MAX_RANK], weight[KILN_MAX_RANK] = {0};
    kiln_shape_strides_in(source, source_order, stride);
    unsigned used = 0;
    for (int a = 0; a < node->shape.rank; a++) {
        int d = node->view.source[a];
        if (node->shape.size[a] == 1 || node->view.step[a] == 0 || source->size[d] == 1)
            continue;
        if (used >> d & 1)
            return KILN_ORDER_ROWS;
        used |= 1U << d;
        weight[a] = stride[d];
    }
    return by_weight(&node->shape, weight);
}

/* Operands that are broadcast have no say. */
static kiln_order of_operands(const kiln_fusion *fusion, int v)
{
    const kiln_vertex *vertex = &fusion->walk->vertices[v];
    kiln_order order = KILN_ORDER_ANY;
    for (int i = 0; i < vertex->inputs; i++) {
        int input = fusion->facts[v].in[i];
        kiln_order other = fusion->facts[input].order;
        if (other == KILN_ORDER_ANY || kiln_fusion_node(fusion, input)->count < vertex->node->count)
            continue;
        if (kiln_fusion_node(fusion, input)->shape.rank != vertex->node->shape.rank ||
            (order != KILN_ORDER_ANY && other != order))
            return KILN_ORDER_ROWS;
        order = other;
    }
    return order;
}

kiln_order kiln_choose_order(const kiln_fusion *fusion, int v)
{
    const kiln_vertex *vertex = &fusion->walk->vertices[v];
    int first = fusion->facts[v].in[0];
    if (vertex->wanted && fusion->walk->in_rows)
        return KILN_ORDER_ROWS;
    if (vertex->kind == KILN_NODE_STORED)
        return of_stored(vertex->node);
    if (vertex->kind == KILN_NODE_VIEW)
        return of_view(vertex->node, &kiln_fusion_node(fusion, first)->shape, fusion->facts[first].order);
    if (kiln_vertex_is_elementwise(vertex))
        return of_operands(fusion, v);
    return vertex->inputs > 0 ? KILN_ORDER_ROWS : KILN_ORDER_ANY;
}
