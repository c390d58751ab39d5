/* Walks the lazy graph without recursion, and writes its key. */
#include "eval/walk.h"

#include "base/error.h"
#include "base/thread_exit.h"
#include "graph/life.h"

#include <stdlib.h>
#include <string.h>

enum {
    FIRST_CAPACITY = 64,
    KEY_WORDS_PER_VERTEX = 4 + 3 * KILN_MAX_RANK, /* a view's, the longest */
    SLOTS_PER_VERTEX = 4                          /* keeps the table of visited nodes sparse */
};

/* A node on the way down. Each input is first a reference that waits to be visited, and then a vertex. */
typedef struct frame {
    kiln_node *node, *waiting[3];
    int in[3];
    int inputs, visited;
    bool shared; /* may be met again */
} frame;

typedef struct slot {
    const kiln_node *node;
    int vertex;
    uint32_t walk; /* the slot is in use if this is the current walk's number */
} slot;

static _Thread_local struct {
    kiln_walk walk;
    frame *frames;
    slot *slots;
    int capacity, depth, last_root;
    uint32_t number;
    kiln_exit_hook hook;
} space;

static void free_space(void)
{
    free(space.walk.vertices);
    free(space.walk.key);
    free(space.frames);
    free(space.slots);
    memset(&space, 0, sizeof space);
}

static inline slot *slot_of(const kiln_node *node)
{
    size_t mask = (size_t)space.capacity * SLOTS_PER_VERTEX - 1;
    size_t i = (size_t)((uintptr_t)node * UINT64_C(0x9e3779b97f4a7c15) >> 40) & mask;
    while (space.slots[i].walk == space.number && space.slots[i].node != node)
        i = (i + 1) & mask;
    return &space.slots[i];
}

static bool resize(void *pointer, size_t bytes)
{
    void *larger = realloc(*(void **)pointer, bytes);
    if (larger)
        *(void **)pointer = larger;
    return larger != NULL;
}

static kiln_status grow(void)
{
    kiln_at_thread_exit(&space.hook, free_space);
    size_t capacity = space.capacity ? 2 * (size_t)space.capacity : FIRST_CAPACITY;
    slot *slots = calloc(capacity * SLOTS_PER_VERTEX, sizeof *slots);
    if (!slots || !resize(&space.walk.vertices, capacity * sizeof(kiln_vertex)) ||
        !resize(&space.walk.key, (1 + capacity * KEY_WORDS_PER_VERTEX) * sizeof(uint64_t)) ||
        !resize(&space.frames, capacity * sizeof(frame))) {
        free(slots);
        return kiln_fail_memory();
    }
    free(space.slots);
    space.slots = slots;
    space.capacity = (int)capacity;
    for (int v = 0; v < space.walk.count; v++)
        *slot_of(space.walk.vertices[v].node) = (slot){space.walk.vertices[v].node, v, space.number};
    return KILN_OK;
}

static kiln_status make_room(void)
{
    return space.walk.count + space.depth < space.capacity ? KILN_OK : grow();
}

/* Takes references to a lazy node's inputs, at a moment when no thread is writing it. Leaves the frame with
 * no inputs if the node has none, or is stored by then. False if the walk must stop. */
static inline bool look(kiln_node *node, frame *into)
{
    while (!kiln_node_is_stored(node)) {
        if (node->kind == KILN_NODE_WRITE) {
            space.walk.write = node;
            return false;
        }
        kiln_node_lock(node);
        bool lazy = !kiln_node_is_stored(node) && !atomic_load_explicit(&node->writing, memory_order_acquire);
        into->inputs = lazy ? node->inputs : 0;
        for (int i = 0; i < into->inputs; i++)
            into->waiting[i] = kiln_node_retain(node->in[i]);
        kiln_node_unlock(node);
        if (lazy)
            return true;
        if (kiln_node_await_writer(node) != KILN_OK)
            return false;
    }
    return true;
}

/* A stored broadcast, or a view of windows, holds fewer elements than it shows. */
static inline int64_t elements_held(const kiln_node *node)
{
    int64_t span = 1;
    for (int d = 0; d < node->shape.rank; d++)
        span += llabs(node->storage.stride[d]) * (node->shape.size[d] - 1);
    return span < node->count ? span : node->count;
}

static inline int add_vertex(kiln_node *node, uint8_t kind, bool shared)
{
    kiln_walk *walk = &space.walk;
    int64_t data = kind == KILN_NODE_STORED ? elements_held(node) : kind == KILN_NODE_IOTA ? node->count : 0;
    walk->vertices[walk->count] = (kiln_vertex){.node = node, .kind = kind, .largest = data};
    if (shared)
        *slot_of(node) = (slot){node, walk->count, space.number};
    return walk->count++;
}

static inline int add_leaf(kiln_node *node, bool shared)
{
    return add_vertex(node, kiln_node_is_stored(node) ? KILN_NODE_STORED : node->kind, shared);
}

static inline int finish(const frame *done, uint8_t kind)
{
    int number = add_vertex(done->node, kind, done->shared);
    kiln_vertex *vertex = &space.walk.vertices[number];
    int64_t largest = 0;
    int depth = 0;
    for (int i = 0; i < done->inputs; i++) {
        kiln_vertex *input = &space.walk.vertices[vertex->in[i] = done->in[i]];
        input->uses++;
        largest = input->largest > largest ? input->largest : largest;
        depth = input->depth > depth ? input->depth : depth;
    }
    vertex->inputs = (uint8_t)done->inputs;
    vertex->largest = largest;
    vertex->depth = depth + 1;
    return number;
}

enum { STOPPED = -1, ENTERED = -2 };

/* Takes the reference to a node, and returns its vertex if that needs no visit to its inputs. Most nodes are
 * held only by one reader and by this walk, and so skip the table. (Should another thread make a node seem
 * so, it is computed twice.) */
static inline int meet(kiln_node *node, bool root)
{
    kiln_walk *walk = &space.walk;
    bool shared = root || atomic_load_explicit(&node->references, memory_order_relaxed) > 2;
    const slot *known = shared ? slot_of(node) : NULL;
    if (known && known->walk == space.number) {
        kiln_count_add(&node->references, -1U);
        return known->vertex;
    }
    walk->overflowed = walk->count + space.depth >= KILN_MAX_VERTICES;
    if (walk->overflowed || make_room() != KILN_OK) {
        kiln_node_release(node);
        return STOPPED;
    }
    if (node->kind == KILN_NODE_SCALAR || kiln_node_is_stored(node))
        return add_leaf(node, shared);
    frame *next = &space.frames[space.depth++];
    next->node = node;
    next->shared = shared;
    next->inputs = next->visited = 0;
    if (!look(node, next))
        return STOPPED;
    if (next->inputs > 0)
        return ENTERED;
    space.depth--;
    return add_leaf(node, shared);
}

/* Visits all that is new under `node`, whose reference it takes. Returns its vertex, or STOPPED. */
static int visit(kiln_node *node)
{
    int vertex = meet(node, true);
    while (vertex != STOPPED && space.depth > 0) {
        frame *top = &space.frames[space.depth - 1];
        if (vertex != ENTERED)
            top->in[top->visited - 1] = vertex;
        if (top->visited < top->inputs) {
            vertex = meet(top->waiting[top->visited++], false);
        } else {
            vertex = finish(top, top->node->kind);
            space.depth--;
        }
    }
    return vertex;
}

kiln_walk *kiln_walk_begin(size_t count, kiln_node *const *roots)
{
    kiln_walk *walk = &space.walk;
    if (++space.number == 0) {
        memset(space.slots, 0, (size_t)space.capacity * SLOTS_PER_VERTEX * sizeof(slot));
        space.number = 1;
    }
    walk->device = roots[0]->device;
    walk->write = NULL;
    walk->overflowed = false;
    if (make_room() != KILN_OK)
        return NULL;
    for (size_t r = 0; r < count; r++) {
        space.last_root = visit(kiln_node_retain(roots[r]));
        if (space.last_root < 0) {
            if (walk->write || walk->overflowed)
                return walk;
            kiln_walk_end(walk);
            return NULL;
        }
        kiln_vertex *root = &walk->vertices[space.last_root];
        root->wanted = root->kind != KILN_NODE_STORED;
        root->fresh = true;
        walk->first_root = r ? walk->first_root : space.last_root;
    }
    return walk;
}

kiln_status kiln_walk_refuse(void)
{
    return kiln_fail(KILN_ERROR_UNSUPPORTED, "eval: one expression has more than %d operations",
                     KILN_MAX_VERTICES);
}

kiln_status kiln_walk_redirect(kiln_walk *walk, kiln_node *target)
{
    walk->vertices[space.last_root].wanted = false;
    int destination = visit(kiln_node_retain(target));
    if (destination < 0 || make_room() != KILN_OK)
        return kiln_fail_memory();
    finish(&(frame){.node = kiln_node_retain(target), .in = {destination, space.last_root}, .inputs = 2},
           KILN_NODE_WRITE);
    return KILN_OK;
}

kiln_status kiln_walk_resolve_views(kiln_walk *walk)
{
    static const uint8_t no_edges[KILN_MAX_RANK];
    for (kiln_vertex *vertex = walk->vertices; vertex < walk->vertices + walk->count; vertex++) {
        kiln_node *view = vertex->node;
        if (vertex->kind != KILN_NODE_VIEW || vertex->wanted ||
            walk->vertices[vertex->in[0]].kind != KILN_NODE_STORED ||
            memcmp(view->view.edge, no_edges, sizeof no_edges) != 0)
            continue;
        kiln_node *source = kiln_node_retain(walk->vertices[vertex->in[0]].node);
        kiln_node *stored = kiln_node_view(source, &view->shape, &view->view);
        if (!stored)
            return kiln_failure_code();
        *vertex = (kiln_vertex){.node = stored, .kind = KILN_NODE_STORED, .largest = elements_held(stored)};
        kiln_node_release(view);
    }
    return KILN_OK;
}

static uint64_t *append(uint64_t *key, const int64_t *values, int count)
{
    for (int i = 0; i < count; i++)
        *key++ = (uint64_t)values[i];
    return key;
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

static int twin_of(const kiln_walk *walk, int v)
{
    enum { FEWEST_ELEMENTS = 1 << 16 };
    const kiln_node *node = walk->vertices[v].node;
    for (int w = 0; node->count >= FEWEST_ELEMENTS && node->shape.rank > 1 && w < v; w++)
        if (walk->vertices[w].kind == KILN_NODE_STORED && walk->vertices[w].twin == w &&
            is_shift_of(node, walk->vertices[w].node))
            return w;
    return v;
}

/* What the plan takes from a node besides its inputs. A scalar's value and a stored array's offset are left
 * out: they are bound at each run. */
static uint64_t *append_parameters(uint64_t *key, const kiln_walk *walk, const kiln_vertex *vertex)
{
    const kiln_node *node = vertex->node;
    if (vertex->kind == KILN_NODE_APPLY || vertex->kind == KILN_NODE_CAST)
        return key;
    key = append(key, node->shape.size, node->shape.rank);
    switch (vertex->kind) {
    case KILN_NODE_STORED:
        if (&walk->vertices[vertex->twin] != vertex)
            *key++ = (uint64_t)(node->storage.offset - walk->vertices[vertex->twin].node->storage.offset);
        if (walk->device->info.schedule == KILN_SCHEDULE_GPU)
            *key++ = node->storage.buffer->unaligned ? 4 : (uint64_t)node->storage.offset & 3;
        return append(key, node->storage.stride, node->shape.rank);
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
    *key++ = (uintptr_t)walk->device;
    bool reads_only = walk->vertices[walk->count - 1].kind != KILN_NODE_WRITE;
    for (int v = 0; v < walk->count; v++) {
        kiln_vertex *vertex = &walk->vertices[v];
        const kiln_node *node = vertex->node;
        vertex->twin = vertex->kind == KILN_NODE_STORED && reads_only ? twin_of(walk, v) : v;
        uint64_t first = (uint64_t)(vertex->inputs ? vertex->in[0] : vertex->twin);
        uint64_t op = vertex->inputs && vertex->kind != KILN_NODE_WRITE ? node->op : 0;
        *key++ = vertex->kind | (uint64_t)node->dtype << 4 | (uint64_t)node->shape.rank << 8 | op << 12 |
                 (uint64_t)vertex->wanted << 20 | first << 22 | (uint64_t)vertex->in[1] << 36 |
                 (uint64_t)vertex->in[2] << 50;
        key = append_parameters(key, walk, vertex);
    }
    walk->key_length = (size_t)(key - walk->key);
}

void kiln_walk_end(kiln_walk *walk)
{
    while (space.depth > 0) {
        frame *top = &space.frames[--space.depth];
        for (int i = top->visited; i < top->inputs; i++)
            kiln_node_release(top->waiting[i]);
        kiln_node_release(top->node);
    }
    while (walk->count > 0)
        kiln_node_release(walk->vertices[--walk->count].node);
}
