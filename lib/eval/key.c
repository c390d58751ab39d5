/* Writes a walk's key: all that its plan depends on, and nothing that is bound at each run. */
#include "eval/walk.h"

#include <stdlib.h>
#include <string.h>

KILN_INLINE uint64_t *append(uint64_t *key, const int64_t *values, int count)
{
    for (int i = 0; i < count; i++)
        key[i] = (uint64_t)values[i];
    return key + count;
}

/* Only a few shifts qualify, so that a window that slides does not make a plan for each place. */
static bool is_shift_of(const kiln_node *node, const kiln_node *other)
{
    enum { MOST_ROWS = 6, MOST_COLUMNS = 6 };

    if (other->storage.buffer != node->storage.buffer || other->dtype != node->dtype)
        return false;
    int64_t shift = llabs(node->storage.offset - other->storage.offset);
    int64_t pitch = llabs(node->storage.stride[node->shape.rank - 2]);
    int64_t rows = pitch ? (shift + pitch / 2) / pitch : 0;
    return rows <= MOST_ROWS && llabs(shift - rows * pitch) <= MOST_COLUMNS;
}

static __attribute__((noinline)) int twin_of(const kiln_walk *walk, int v)
{
    bool reads_only = walk->vertices[walk->count - 1].kind != KILN_NODE_WRITE;
    for (int w = 0; reads_only && w < v; w++)
        if (walk->vertices[w].kind == KILN_NODE_STORED && walk->vertices[w].twin == w &&
            is_shift_of(walk->vertices[v].node, walk->vertices[w].node))
            return w;
    return v;
}

/* A vertex's first word; `links` holds its inputs, or its twin. */
KILN_INLINE uint64_t heading(const kiln_vertex *vertex, uint64_t op, uint64_t links)
{
    const kiln_node *node = vertex->node;
    return vertex->kind | (uint64_t)node->dtype << 4 | (uint64_t)node->shape.rank << 8 | op << 12 |
           (uint64_t)vertex->wanted << 20 | links << 22;
}

KILN_INLINE uint64_t links_of(const kiln_vertex *vertex)
{
    return (uint64_t)vertex->in[0] | (uint64_t)vertex->in[1] << 14 | (uint64_t)vertex->in[2] << 28;
}

/* Its offset is left out, as a scalar's value is: they are bound at each run. */
KILN_INLINE uint64_t *append_stored(uint64_t *key, const kiln_walk *walk, kiln_vertex *vertex)
{
    enum { FEWEST_FOR_TWINS = 1 << 16 };
    const kiln_node *node = vertex->node;
    int rank = node->shape.rank, v = vertex->twin;
    bool twins = rank > 1 && node->count >= FEWEST_FOR_TWINS;
    if (twins)
        vertex->twin = twin_of(walk, v);
    /* Axes of size 1 are left out: their strides matter only as a twin's pitch. */
    uint64_t *first = key++, listed = 0;
    for (int d = twins && node->first_axis > rank - 2 ? rank - 2 : node->first_axis; d < rank; d++) {
        if (node->shape.size[d] == 1 && !twins)
            continue;
        listed |= UINT64_C(1) << d;
        *key++ = (uint64_t)node->shape.size[d];
        *key++ = (uint64_t)node->storage.stride[d];
    }
    *first = heading(vertex, 0, (uint64_t)vertex->twin | listed << 14);
    if (vertex->twin != v)
        *key++ = (uint64_t)(node->storage.offset - walk->vertices[vertex->twin].node->storage.offset);
    if (walk->device->info.schedule == KILN_SCHEDULE_GPU)
        *key++ = node->storage.buffer->unaligned ? 4 : (uint64_t)node->storage.offset & 3;
    return key;
}

/* What the plan takes from any other node besides its inputs and its shape. */
KILN_INLINE uint64_t *append_parameters(uint64_t *key, const kiln_walk *walk, const kiln_vertex *vertex)
{
    const kiln_node *node = vertex->node;
    switch (vertex->kind) {
    case KILN_NODE_VIEW:
        memcpy(key++, node->view.source, sizeof *key);
        memcpy(key++, node->view.edge, sizeof *key);
        key = append(key, node->view.step, node->shape.rank);
        return append(key, node->view.start, walk->vertices[vertex->in[0]].node->shape.rank);
    case KILN_NODE_INSIDE:
        return append(key, (const int64_t[]){node->inside.first, node->inside.length}, 2);
    case KILN_NODE_PART:
    case KILN_NODE_GATHER:
    case KILN_NODE_REDUCE:
    case KILN_NODE_BLOCK_COUNT:
    case KILN_NODE_PACK:
        *key++ = node->bits;
        return key;
    default:
        return key;
    }
}

void kiln_walk_make_key(kiln_walk *walk)
{
    uint64_t *key = walk->key;
    *key++ = (uintptr_t)walk->device | walk->in_rows;
    kiln_vertex *vertex = walk->vertices;
    for (int v = 0, count = walk->count; v < count; v++, vertex++) {
        const kiln_node *node = vertex->node;
        vertex->twin = v;
        if (vertex->kind == KILN_NODE_APPLY || vertex->kind == KILN_NODE_CAST) {
            *key++ = heading(vertex, node->op, links_of(vertex));
        } else if (vertex->kind == KILN_NODE_STORED) {
            key = append_stored(key, walk, vertex);
        } else {
            *key++ = heading(vertex, vertex->kind == KILN_NODE_REDUCE ? node->op : 0, links_of(vertex));
            /* A write has the shape of its target. */
            key = append(key, node->shape.size, vertex->kind == KILN_NODE_WRITE ? 0 : node->shape.rank);
            key = vertex->kind == KILN_NODE_SCALAR ? key : append_parameters(key, walk, vertex);
        }
    }
    walk->key_length = (size_t)(key - walk->key);
}
