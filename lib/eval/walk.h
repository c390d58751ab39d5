/* A snapshot of the lazy graph under some nodes, in topological order, with a key that is equal for any two
 * graphs that one plan can run. The walk holds a reference to each node, so other threads may evaluate them
 * meanwhile. Each thread has one walk, whose memory is reused. */
#ifndef KILN_EVAL_WALK_H
#define KILN_EVAL_WALK_H

#include "graph/node.h"

/* Keeps planning time small, and a vertex's number within its field of the key. */
#define KILN_MAX_VERTICES 8000

typedef struct kiln_vertex {
    kiln_node *node;
    int in[3];
    uint8_t kind; /* KILN_NODE_STORED if it was stored when met; then its `storage` is valid */
    uint8_t inputs;
    bool wanted; /* the evaluation must store it */
    bool fresh;  /* read by something that no earlier evaluation computed */
    bool lasts;  /* the program can still reach it after the evaluation */
    bool whole;  /* the evaluation computes most of its elements anyway */
    bool idle;   /* nothing that is wanted needs it */
    bool marked; /* scratch for a pass over the walk */
    /* With the key: a large slice that is an earlier vertex moved by a few rows and columns is read through
     * that one, so that a stencil's loads are seen to overlap. Otherwise it is its own twin. */
    int twin;
    int depth;       /* the longest chain of lazy nodes under it */
    unsigned uses;   /* references held by the graph's own nodes */
    int64_t largest; /* elements in the largest data under it; 0 if it is made of constants */
} kiln_vertex;

typedef struct kiln_walk {
    kiln_device *device;
    kiln_vertex *vertices;
    int count;
    int first_root;   /* its vertex; those before are the graph under it */
    kiln_node *write; /* a waiting write that stopped the walk, and that it holds */
    bool overflowed;  /* stopped at KILN_MAX_VERTICES */
    bool in_rows;     /* what is wanted must be stored in row-major order */
    bool has_views;
    bool has_history; /* some vertex was computed before, stored on a guess, or is a variable's lazy value */
    uint64_t *key;
    size_t key_length;
} kiln_walk;

/* Walks from the roots, which become `wanted`. NULL with an error on failure. A walk that met a write
 * or overflowed is incomplete and can only be ended. */
kiln_walk *kiln_walk_begin(size_t count, kiln_node *const *roots);

/* The error for a walk from one root that overflowed. */
kiln_status kiln_walk_refuse(void);

/* Makes the last root, which has `target`'s shape, unwanted, and adds a KILN_NODE_WRITE vertex that puts it
 * into `target`: its inputs are the target and the value. */
void kiln_walk_redirect(kiln_walk *walk, kiln_node *target);

/* reuse.c: also wants the values that would otherwise be computed again. Returns whether there were any. It
 * works out `lasts` too, unless the walk has no history. */
bool kiln_walk_want_reused(kiln_walk *walk);

/* A hash, never 0, of what stays the same from turn to turn of a loop whether or not the inputs are stored.
 */
uint16_t kiln_vertex_look(const kiln_walk *walk, const kiln_vertex *vertex);

/* Reads each unwanted slice of what has been stored since it was cut as a stored array, whose place is bound
 * at each run. Otherwise a loop over rows would make a plan for every row. */
kiln_status kiln_walk_resolve_views(kiln_walk *walk);

/* key.c: fills in the key, with at most this many words for a vertex, as a view has. */
#define KILN_KEY_WORDS (4 + 3 * KILN_MAX_RANK)
void kiln_walk_make_key(kiln_walk *walk);

void kiln_walk_end(kiln_walk *walk);

/* Whether anything but the walk and the graph's own nodes refers to it. */
static inline bool kiln_vertex_is_held(const kiln_vertex *vertex)
{
    return atomic_load(&vertex->node->references) != vertex->uses + 1;
}

/* False if another thread has stored a vertex since the walk. That has let go of its inputs, and a handle
 * could pass for one of those references: so ask this after counting them. */
static inline bool kiln_walk_is_current(const kiln_walk *walk)
{
    for (const kiln_vertex *vertex = walk->vertices; vertex < walk->vertices + walk->count; vertex++)
        if (vertex->inputs > 0 && kiln_node_is_stored(vertex->node))
            return false;
    return true;
}

/* Whether storing it takes no more room than its inputs do. */
static inline bool kiln_vertex_is_modest(const kiln_vertex *vertex)
{
    return vertex->largest == 0 || vertex->node->count <= vertex->largest;
}

/* Whether each of its elements comes from the inputs' elements at the same place. */
static inline bool kiln_vertex_is_elementwise(const kiln_vertex *vertex)
{
    return vertex->kind >= KILN_NODE_APPLY && vertex->kind <= KILN_NODE_PART;
}

/* Whether it does arithmetic, rather than supply or rearrange values. */
static inline bool kiln_vertex_computes(const kiln_vertex *vertex)
{
    return vertex->kind == KILN_NODE_APPLY || vertex->kind == KILN_NODE_CAST ||
           vertex->kind == KILN_NODE_GATHER || vertex->kind == KILN_NODE_REDUCE;
}

#endif
