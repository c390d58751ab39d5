/* Gathers what fusion needs to know about each vertex, from the inputs forward, and merges equal vertices. */
#include "eval/fusion.h"

#include <stdlib.h>
#include <string.h>

enum {
    LOAD_COST = 4,
    EDGE_COST = 4,
    MOST_COST = 1 << 20, /* far past any threshold; keeps sums over shared inputs from overflowing */
    MERGE_WINDOW = 256   /* how far back an equal vertex is sought, so that the search stays linear */
};

/* Positions, and sums of two of them, must fit the index type. */
#define NARROW_INDEX_LIMIT (INT64_C(1) << 30)

int kiln_beneath_reshapes(const kiln_fusion *fusion, int vertex)
{
    while (fusion->walk->vertices[vertex].kind == KILN_NODE_RESHAPE)
        vertex = fusion->facts[vertex].in[0];
    return vertex;
}

int kiln_reduction_input(const kiln_fusion *fusion, int vertex, unsigned *axes)
{
    const kiln_node *node = kiln_fusion_node(fusion, vertex);
    int input = fusion->facts[vertex].in[0];
    *axes = node->axes;
    if (node->count > 1)
        return input;
    *axes = ~0U;
    return kiln_beneath_reshapes(fusion, input);
}

static bool is_same(const kiln_fusion *fusion, int v, int w)
{
    const kiln_vertex *a = &fusion->walk->vertices[v], *b = &fusion->walk->vertices[w];
    if (a->kind != b->kind || memcmp(fusion->facts[v].in, fusion->facts[w].in, sizeof a->in) != 0 ||
        a->node->op != b->node->op || a->node->dtype != b->node->dtype ||
        !kiln_shape_equal(&a->node->shape, &b->node->shape))
        return false;
    if (a->kind == KILN_NODE_VIEW)
        return memcmp(&a->node->view, &b->node->view, sizeof a->node->view) == 0;
    return a->node->bits == b->node->bits;
}

/* The earliest vertex that computes the same. Leaves stay apart: their values differ from run to run. */
static int first_equal(const kiln_fusion *fusion, int v)
{
    const kiln_vertex *vertex = &fusion->walk->vertices[v];
    if (vertex->inputs == 0 || vertex->wanted || vertex->kind == KILN_NODE_WRITE)
        return v;
    for (int w = v > MERGE_WINDOW ? v - MERGE_WINDOW : 0; w < v; w++)
        if (is_same(fusion, v, w))
            return w;
    return v;
}

/* How far positions in or around the vertex reach. */
static int64_t reach(const kiln_fusion *fusion, const kiln_vertex *vertex)
{
    const kiln_node *node = vertex->node;
    int64_t span = 0;
    for (int d = 0; d < node->shape.rank; d++) {
        if (vertex->kind == KILN_NODE_STORED)
            span += llabs(node->storage.stride[d]) * (node->shape.size[d] - 1);
        if (vertex->kind == KILN_NODE_VIEW)
            span += llabs(node->view.step[d]) * (node->shape.size[d] - 1);
    }
    if (vertex->kind == KILN_NODE_VIEW)
        for (int d = 0; d < kiln_fusion_node(fusion, vertex->in[0])->shape.rank; d++)
            span += llabs(node->view.start[d]);
    span = span > node->count ? span : node->count;
    return kiln_dtype_is(node->dtype, KILN_CLASS_COMPLEX) ? 2 * span : span;
}

static unsigned own_cost(const kiln_vertex *vertex)
{
    switch (vertex->kind) {
    case KILN_NODE_STORED:
        return LOAD_COST;
    case KILN_NODE_APPLY:
        return kiln_op_cost(vertex->node->op, vertex->node->dtype);
    case KILN_NODE_GATHER:
        return 4 * LOAD_COST;
    case KILN_NODE_VIEW:
        for (int d = 0; d < KILN_MAX_RANK; d++)
            if (vertex->node->view.edge[d] != KILN_EDGE_NONE)
                return EDGE_COST;
        return 0;
    default:
        return vertex->kind == KILN_NODE_CAST || vertex->kind == KILN_NODE_IOTA;
    }
}

/* Those of an input's joined dimensions that the vertex keeps, as its own. */
static unsigned joined_through(const kiln_vertex *vertex, const kiln_node *input, unsigned joined)
{
    const kiln_node *node = vertex->node;
    unsigned kept = 0;
    if (vertex->kind != KILN_NODE_VIEW)
        return kiln_vertex_is_elementwise(vertex) ? joined << (node->shape.rank - input->shape.rank) : 0;
    for (int a = 0; a < node->shape.rank; a++)
        kept |= (node->view.step[a] ? joined >> node->view.source[a] & 1 : 0) << a;
    return kept;
}

/* A row that is reduced and broadcast back must stay whole, to be swept where it is used. */
static int64_t common_piece(int64_t piece, const kiln_facts *from, bool broadcast)
{
    if ((broadcast && from->reduction >= 0) || (piece && from->piece && piece != from->piece))
        return -1;
    return piece ? piece : from->piece;
}

static void add_input(const kiln_fusion *fusion, int v, int input)
{
    const kiln_vertex *vertex = &fusion->walk->vertices[v];
    const kiln_facts *from = &fusion->facts[input];
    kiln_facts *facts = &fusion->facts[v];
    int64_t count = kiln_fusion_node(fusion, input)->count;
    bool constant =
        fusion->walk->vertices[input].kind == KILN_NODE_SCALAR || (count == 1 && vertex->node->count > 1);
    bool broadcast = count < vertex->node->count && vertex->kind != KILN_NODE_VIEW;
    /* What is costly under a broadcast, or is a reduction, will be stored or computed once on its own
     * account. */
    if (!constant)
        facts->cost +=
            broadcast || fusion->walk->vertices[input].kind == KILN_NODE_REDUCE ? LOAD_COST : from->cost;
    facts->cost = facts->cost < MOST_COST ? facts->cost : MOST_COST;
    facts->size = facts->size + from->size < MOST_COST ? facts->size + from->size : MOST_COST;
    facts->joined |= joined_through(vertex, kiln_fusion_node(fusion, input), from->joined);
    if (kiln_vertex_is_elementwise(vertex))
        facts->piece = common_piece(facts->piece, from, broadcast);
    facts->flat &= constant || (from->flat && !broadcast);
    if (facts->reduction < 0 && count == vertex->node->count && vertex->kind != KILN_NODE_GATHER)
        facts->reduction = from->reduction;
}

static void survey_vertex(kiln_fusion *fusion, int v)
{
    const kiln_vertex *vertex = &fusion->walk->vertices[v];
    kiln_facts *facts = &fusion->facts[v];
    facts->cost = own_cost(vertex);
    facts->size = 1;
    for (int d = 0; vertex->kind == KILN_NODE_INSIDE && d < vertex->node->shape.rank; d++)
        facts->joined |= (unsigned)(vertex->node->shape.size[d] > 1) << d;
    if (vertex->kind == KILN_NODE_INSIDE) {
        int64_t length = vertex->node->inside.length;
        facts->piece = length > 0 && vertex->node->inside.first % length == 0 ? length : -1;
    }
    facts->order = kiln_choose_order(fusion, v);
    facts->reduction = vertex->kind == KILN_NODE_REDUCE ? v : -1;
    facts->flat = vertex->kind == KILN_NODE_STORED
                      ? kiln_node_is_contiguous(vertex->node)
                      : vertex->kind != KILN_NODE_VIEW && vertex->kind != KILN_NODE_GATHER &&
                            vertex->kind != KILN_NODE_REDUCE;
    for (int i = 0; i < vertex->inputs; i++)
        if (i == 0 || facts->in[i] != facts->in[i - 1])
            add_input(fusion, v, facts->in[i]);
    if (reach(fusion, vertex) >= NARROW_INDEX_LIMIT)
        fusion->index_type = KILN_I64;
    int64_t held = vertex->wanted                     ? vertex->node->count
                   : vertex->kind == KILN_NODE_STORED ? vertex->largest
                                                      : 0;
    fusion->largest = held > fusion->largest ? held : fusion->largest;
}

void kiln_survey(kiln_fusion *fusion)
{
    const kiln_walk *walk = fusion->walk;
    int *merged = malloc((size_t)walk->count * sizeof *merged);
    fusion->failed |= !merged;
    fusion->index_type = KILN_I32;
    for (int v = 0; merged && v < walk->count; v++) {
        for (int i = 0; i < walk->vertices[v].inputs; i++)
            fusion->facts[v].in[i] = merged[walk->vertices[v].in[i]];
        int equal = first_equal(fusion, v);
        merged[v] = equal == v ? v : merged[equal];
        survey_vertex(fusion, v);
    }
    free(merged);
}
