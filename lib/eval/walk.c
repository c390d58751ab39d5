/* Walks the lazy graph without recursion. */
#include "eval/walk.h"

#include "base/error.h"
#include "base/thread_exit.h"
#include "graph/life.h"

#include <stdlib.h>
#include <string.h>

enum {
    FIRST_CAPACITY = 64,
    SLOTS_PER_VERTEX = 4, /* keeps the table of visited nodes sparse */
    REDIRECT_VERTICES = 2
};

typedef struct slot {
    const kiln_node *node;
    int vertex;
    uint32_t walk; /* the slot is in use if this is the current walk's number */
} slot;

/* A node on the way down. Each input is first a reference that waits to be visited, and then a vertex. */
typedef struct frame {
    kiln_node *node, *waiting[3];
    slot *slot; /* NULL if it cannot be met again */
    int in[3];
    int inputs, visited;
} frame;

static _Thread_local struct {
    kiln_walk walk;
    frame *frames;
    slot *slots;
    int capacity, last_root;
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
        !resize(&space.walk.key, (1 + capacity * KILN_KEY_WORDS) * sizeof(uint64_t)) ||
        !resize(&space.frames, capacity * sizeof(frame))) {
        free(slots);
        return kiln_fail_memory();
    }
    free(space.slots);
    space.slots = slots;
    space.capacity = (int)capacity;
    return KILN_OK;
}

/* The thread's space as one visit uses it, where the compiler can keep it in registers. */
typedef struct cursor {
    bool solo;
    kiln_vertex *vertices;
    int count, room;
    unsigned kinds, history;
    frame *top; /* the first free one */
} cursor;

KILN_INLINE slot *slot_of(const kiln_node *node)
{
    size_t mask = (size_t)space.capacity * SLOTS_PER_VERTEX - 1;
    size_t i = (size_t)((uintptr_t)node * UINT64_C(0x9e3779b97f4a7c15) >> 40) & mask;
    while (space.slots[i].walk == space.number && space.slots[i].node != node)
        i = (i + 1) & mask;
    return &space.slots[i];
}

enum { STOPPED = -1, ENTERED = -2 };

/* Takes references to a lazy node's inputs, at a moment when no thread is writing it. Returns how many, which
 * is 0 if the node is stored by then, or STOPPED. */
KILN_INLINE int look(bool solo, kiln_node *node, kiln_node **waiting)
{
    do {
        if (node->kind == KILN_NODE_WRITE) {
            space.walk.write = kiln_node_retain(node);
            return STOPPED;
        }
        kiln_spin_lock_as(solo, &node->busy);
        bool lazy = solo || (!kiln_node_is_stored(node) &&
                             !atomic_load_explicit(&node->writing, memory_order_acquire));
        int inputs = !lazy ? 0 : node->kind == KILN_NODE_RESHAPE ? 1 : node->inputs;
        for (int i = 0; i < inputs; i++) {
            waiting[i] = node->in[i];
            kiln_count_add_as(solo, &waiting[i]->references, 1);
        }
        kiln_spin_unlock_as(solo, &node->busy);
        if (lazy)
            return inputs;
        if (kiln_node_await_writer(node) != KILN_OK)
            return STOPPED;
    } while (!kiln_node_is_stored(node));
    return 0;
}

/* A stored broadcast, or a view of windows, holds fewer elements than it shows. */
static inline int64_t elements_held(const kiln_node *node)
{
    int64_t span = 1;
    for (int d = node->first_axis; d < node->shape.rank; d++)
        span += llabs(node->storage.stride[d]) * (node->shape.size[d] - 1);
    return span < node->count ? span : node->count;
}

KILN_INLINE int add_leaf(cursor *at, kiln_node *node, slot *listed)
{
    uint8_t kind = kiln_node_is_stored(node) ? KILN_NODE_STORED : node->kind;
    int64_t data = kind == KILN_NODE_STORED ? elements_held(node) : kind == KILN_NODE_IOTA ? node->count : 0;
    at->vertices[at->count] = (kiln_vertex){.node = node, .kind = kind, .largest = data};
    at->history |= atomic_load_explicit(&node->foreseen, memory_order_relaxed);
    if (listed)
        listed->vertex = at->count;
    return at->count++;
}

KILN_INLINE int finish(cursor *at, const frame *done, uint8_t kind)
{
    kiln_vertex *vertex = &at->vertices[at->count];
    *vertex = (kiln_vertex){.node = done->node, .kind = kind, .inputs = (uint8_t)done->inputs};
    int64_t largest = 0;
    int depth = 0;
    for (int i = 0, inputs = done->inputs; i < inputs; i++) {
        kiln_vertex *input = &at->vertices[vertex->in[i] = done->in[i]];
        input->uses++;
        largest = input->largest > largest ? input->largest : largest;
        depth = input->depth > depth ? input->depth : depth;
    }
    vertex->largest = largest;
    vertex->depth = depth + 1;
    at->kinds |= 1U << kind;
    at->history |= atomic_load_explicit(&done->node->seen, memory_order_relaxed) |
                   atomic_load_explicit(&done->node->variables, memory_order_relaxed);
    if (done->slot)
        done->slot->vertex = at->count;
    return at->count++;
}

/* Takes the reference to a node, unless it stops, and returns its vertex if that needs no visit to its
 * inputs. Most nodes are held only by one reader and by this walk, and so skip the table. (Should another
 * thread make a node seem so, it is computed twice.) */
KILN_INLINE int meet(cursor *at, kiln_node *node, bool root)
{
    slot *listed = NULL;
    if (root || atomic_load_explicit(&node->references, memory_order_relaxed) > 2) {
        listed = slot_of(node);
        if (listed->walk == space.number) {
            kiln_count_add_as(at->solo, &node->references, -1U);
            return listed->vertex;
        }
        listed->node = node;
        listed->walk = space.number;
    }
    if (at->room-- == 0) {
        space.walk.overflowed = true;
        return STOPPED;
    }
    int inputs = node->kind == KILN_NODE_SCALAR || kiln_node_is_stored(node)
                     ? 0
                     : look(at->solo, node, at->top->waiting);
    if (inputs <= 0)
        return inputs == 0 ? add_leaf(at, node, listed) : STOPPED;
    frame *next = at->top++;
    next->node = node;
    next->slot = listed;
    next->inputs = inputs;
    next->visited = 0;
    return ENTERED;
}

/* Lets go of the node that stopped a visit, and of all that it had yet to finish. */
static void abandon(kiln_node *node, const frame *top)
{
    kiln_node_release(node);
    while (top-- > space.frames) {
        for (int i = top->visited + 1; i < top->inputs; i++)
            kiln_node_release(top->waiting[i]);
        kiln_node_release(top->node);
    }
}

KILN_INLINE int visit_as(bool solo, kiln_node *node, int room)
{
    frame *const bottom = space.frames;
    cursor at = {solo, space.walk.vertices, space.walk.count, room - space.walk.count, 0, 0, bottom};
    kiln_count_add_as(solo, &node->references, 1);
    int vertex;
    while ((vertex = meet(&at, node, at.top == bottom)) != STOPPED) {
        while (vertex != ENTERED && at.top != bottom) {
            frame *reader = at.top - 1;
            reader->in[reader->visited++] = vertex;
            vertex = reader->visited < reader->inputs ? ENTERED : finish(&at, --at.top, reader->node->kind);
        }
        if (vertex != ENTERED)
            break;
        node = at.top[-1].waiting[at.top[-1].visited];
    }
    kiln_solo_leave(solo);
    space.walk.count = at.count;
    space.walk.has_views |= at.kinds >> KILN_NODE_VIEW & 1;
    space.walk.has_history |= at.history != 0;
    if (vertex == STOPPED)
        abandon(node, at.top);
    return vertex;
}

/* Visits all that is new under `node`, up to `room` vertices in all. Returns its vertex, or STOPPED. */
static int visit(kiln_node *node, int room)
{
    return kiln_solo_enter() ? visit_as(true, node, room) : visit_as(false, node, room);
}

/* False if it stopped. */
static bool visit_roots(size_t count, kiln_node *const *roots, int room)
{
    kiln_walk *walk = &space.walk;
    if (++space.number == 0) {
        memset(space.slots, 0, (size_t)space.capacity * SLOTS_PER_VERTEX * sizeof(slot));
        space.number = 1;
    }
    walk->device = roots[0]->device;
    walk->overflowed = walk->has_views = walk->has_history = false;
    for (size_t r = 0; r < count; r++) {
        space.last_root = visit(roots[r], room);
        if (space.last_root == STOPPED)
            return false;
        kiln_vertex *root = &walk->vertices[space.last_root];
        root->wanted = root->kind != KILN_NODE_STORED;
        root->fresh = true;
        walk->first_root = r ? walk->first_root : space.last_root;
    }
    return true;
}

/* A walk that outgrows the thread's space starts again in twice as much. */
kiln_walk *kiln_walk_begin(size_t count, kiln_node *const *roots)
{
    kiln_walk *walk = &space.walk;
    for (bool cramped = space.capacity == 0; !cramped || grow() == KILN_OK;) {
        int room = space.capacity - REDIRECT_VERTICES;
        if (visit_roots(count, roots, room < KILN_MAX_VERTICES ? room : KILN_MAX_VERTICES) || walk->write ||
            (walk->overflowed && room >= KILN_MAX_VERTICES))
            return walk;
        kiln_walk_end(walk);
        cramped = walk->overflowed;
        if (!cramped)
            break;
    }
    return NULL;
}

kiln_status kiln_walk_refuse(void)
{
    return kiln_fail(KILN_ERROR_UNSUPPORTED, "eval: one expression has more than %d operations",
                     KILN_MAX_VERTICES);
}

void kiln_walk_redirect(kiln_walk *walk, kiln_node *target)
{
    walk->vertices[space.last_root].wanted = false;
    frame write = {.node = kiln_node_retain(target),
                   .in = {visit(target, space.capacity), space.last_root},
                   .inputs = 2};
    finish(&(cursor){.vertices = walk->vertices, .count = walk->count++}, &write, KILN_NODE_WRITE);
}

kiln_status kiln_walk_resolve_views(kiln_walk *walk)
{
    for (kiln_vertex *vertex = walk->vertices; walk->has_views && vertex < walk->vertices + walk->count;
         vertex++) {
        kiln_node *view = vertex->node;
        if (vertex->kind != KILN_NODE_VIEW || vertex->wanted ||
            walk->vertices[vertex->in[0]].kind != KILN_NODE_STORED || kiln_view_has_edges(&view->view))
            continue;
        kiln_node *stored = kiln_node_slice(walk->vertices[vertex->in[0]].node, view, &view->view);
        if (!stored)
            return kiln_failure_code();
        *vertex = (kiln_vertex){.node = stored, .kind = KILN_NODE_STORED, .largest = elements_held(stored)};
        kiln_node_release(view);
    }
    return KILN_OK;
}

/* Freeing comes last, since a buffer's owner may call Kiln when it gets its memory back. */
void kiln_walk_end(kiln_walk *walk)
{
    kiln_node *dead = NULL, *write = walk->write;
    bool solo = kiln_solo_enter();
    for (const kiln_vertex *vertex = walk->vertices, *end = vertex + walk->count; vertex < end; vertex++) {
        kiln_node *node = vertex->node;
        if (kiln_count_add_as(solo, &node->references, -1U) == 1) {
            node->next_dead = dead;
            dead = node;
        }
    }
    kiln_solo_leave(solo);
    walk->count = 0;
    walk->write = NULL;
    if (dead)
        kiln_node_free(dead);
    if (write)
        kiln_node_release(write);
}
