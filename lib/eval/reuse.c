/* Chooses the values that an evaluation stores though nobody asked for them, since they would be computed
 * again.
 *
 * A variable's value is one. Any other shows it by being needed a second time. In a loop that would compute
 * each turn's state twice, so the thread remembers what such values look like, and stores the next ones at
 * once for as long as they are read again. */
#include "eval/walk.h"

enum {
    /* Values that one evaluation stores on a guess: the state of a loop, but not all its history. */
    MOST_REUSED = 8,
    HABITS = 32
};

/* A look, and how many more values with it may be stored unread. */
static _Thread_local uint8_t habit_looks[HABITS], habit_credits[HABITS];
static _Thread_local bool has_habits;

uint16_t kiln_vertex_look(const kiln_walk *walk, const kiln_vertex *vertex)
{
    uint64_t hash = (uint64_t)vertex->node->count * 64 + vertex->node->dtype;
    for (int i = -1; i < vertex->inputs; i++) {
        const kiln_node *node = i < 0 ? vertex->node : walk->vertices[vertex->in[i]].node;
        hash = (hash + node->kind + 16U * node->op) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 32;
    }
    return (uint16_t)hash | 0x80;
}

static void learn(uint16_t look)
{
    habit_looks[look % HABITS] = (uint8_t)(look >> 8);
    habit_credits[look % HABITS] = MOST_REUSED;
}

static bool foresee(kiln_node *node, uint16_t look)
{
    if (habit_looks[look % HABITS] != look >> 8 || habit_credits[look % HABITS] == 0)
        return false;
    habit_credits[look % HABITS]--;
    atomic_store_explicit(&node->foreseen, look, memory_order_relaxed);
    return true;
}

static void confirm(kiln_node *node)
{
    uint16_t look = atomic_load_explicit(&node->foreseen, memory_order_relaxed);
    if (!look)
        return;
    learn(look);
    atomic_store_explicit(&node->foreseen, 0, memory_order_relaxed);
}

/* Whether all of a vertex needs about all of an input. */
static bool reads_all(const kiln_walk *walk, const kiln_vertex *vertex, int input)
{
    if (vertex->kind == KILN_NODE_GATHER)
        return input == 1;
    return vertex->kind != KILN_NODE_VIEW ||
           vertex->node->count >= walk->vertices[vertex->in[0]].node->count / 2;
}

static bool is_worth_storing(const kiln_vertex *vertex)
{
    return (kiln_vertex_computes(vertex) || vertex->kind == KILN_NODE_COMPLEX) &&
           kiln_vertex_is_modest(vertex);
}

static bool is_reused(const kiln_walk *walk, const kiln_vertex *vertex, bool seen, int *room)
{
    if (atomic_load_explicit(&vertex->node->variables, memory_order_relaxed) > 0)
        return is_worth_storing(vertex);
    bool again = seen && vertex->fresh && vertex->lasts;
    if (!(again || (has_habits && !seen && vertex->whole && kiln_vertex_is_held(vertex))) || *room == 0 ||
        !is_worth_storing(vertex))
        return false;
    uint16_t look = kiln_vertex_look(walk, vertex);
    if (again)
        learn(look);
    else if (!foresee(vertex->node, look))
        return false;
    has_habits = true;
    --*room;
    return true;
}

bool kiln_walk_want_reused(kiln_walk *walk)
{
    if (!walk->has_history && !has_habits)
        return false;
    int room = MOST_REUSED;
    bool any = false;
    kiln_vertex *const first = walk->vertices;
    for (kiln_vertex *vertex = first + walk->count; vertex-- > first;) {
        int inputs = vertex->inputs;
        if (inputs == 0) {
            confirm(vertex->node);
            continue;
        }
        bool seen = atomic_load_explicit(&vertex->node->seen, memory_order_relaxed);
        vertex->lasts = vertex->lasts || kiln_vertex_is_held(vertex);
        if (!vertex->idle && !vertex->wanted && is_reused(walk, vertex, seen, &room))
            any = vertex->wanted = true;
        bool fresh = !vertex->idle && (!seen || (vertex->fresh && !vertex->wanted));
        bool whole = vertex->whole || vertex->wanted, lasts = vertex->lasts && !vertex->wanted;
        for (int i = 0; i < inputs; i++) {
            kiln_vertex *input = first + vertex->in[i];
            input->whole |= whole && reads_all(walk, vertex, i);
            input->fresh |= fresh;
            input->lasts |= lasts;
        }
    }
    return any;
}
