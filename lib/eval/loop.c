/* Finds a loop's state, and the moment to evaluate it. */
#include "eval/loop.h"

#include "base/error.h"
#include "eval/write.h"
#include "graph/life.h"
#include "graph/roster.h"

_Thread_local kiln_rhythm kiln_loop_rhythm;

/* What the thread has seen since it last cut a loop. */
static _Thread_local struct {
    int fewest;       /* values on its roster; 0 before the first look */
    uint32_t refused; /* nodes in a graph that had no place to cut; it is tried again at twice that */
} stretch;

/* A huge value that is made of positions and draws may never be meant to exist, as when only its mean is. */
static bool is_affordable(const kiln_vertex *vertex)
{
    enum { ANY_BYTES = 64 << 20 };
    kiln_node *node = vertex->node;
    return kiln_vertex_is_modest(vertex) && (node->count <= ANY_BYTES / kiln_dtypes[node->dtype].size ||
                                             (uint64_t)node->count <= kiln_node_burden(node).heaviest);
}

static bool is_variable(const kiln_vertex *vertex)
{
    return atomic_load_explicit(&vertex->node->variables, memory_order_relaxed) > 0;
}

/* Whether a held value has had all the readers that its like had in earlier turns. */
static bool is_spent(const kiln_walk *walk, const kiln_vertex *vertex)
{
    uint16_t look = kiln_vertex_look(walk, vertex);
    bool precedent = false;
    for (const kiln_vertex *earlier = walk->vertices; earlier < vertex; earlier++) {
        if (earlier->kind != vertex->kind || earlier->node->op != vertex->node->op || earlier->wanted ||
            kiln_vertex_look(walk, earlier) != look)
            continue;
        if (earlier->uses > vertex->uses)
            return false;
        precedent = true;
    }
    return precedent;
}

/* A program holds the temporaries that it has named until their next turn. Those that only the rest of the
 * state reads need not be stored; after a wrong guess, reuse.c learns to. `marked` is for what is read other
 * than through the state. */
static void drop_temporaries(kiln_walk *walk)
{
    for (int v = 0; v < walk->count; v++)
        walk->vertices[v].marked = walk->vertices[v].uses == 0 || v == walk->first_root;
    for (int v = walk->count - 1; v >= 0; v--) {
        kiln_vertex *vertex = &walk->vertices[v];
        if (vertex->wanted && !vertex->marked && !is_variable(vertex) && is_spent(walk, vertex))
            vertex->wanted = vertex->fresh = false;
        for (int i = 0; i < vertex->inputs && vertex->marked && !vertex->wanted; i++)
            walk->vertices[vertex->in[i]].marked = true;
    }
}

/* The walk went from the value, and then from the roster, whose values it wants. Keeps those that share work
 * with the value, and adds the value's variables. Returns whether any is left. */
static bool choose_state(kiln_walk *walk)
{
    int top = walk->first_root;
    bool any = false;
    for (int v = 0; v < walk->count; v++) {
        kiln_vertex *vertex = &walk->vertices[v];
        /* What is far shallower has been evaluated lately, and will be again without this. */
        bool listed = vertex->wanted && v != top && 3 * vertex->depth >= walk->vertices[top].depth;
        vertex->marked = vertex->inputs > 0 && v < top;
        for (int i = 0; i < vertex->inputs && v > top; i++)
            vertex->marked |= walk->vertices[vertex->in[i]].marked;
        if (vertex->wanted && v != top && !vertex->marked)
            kiln_roster_forget(vertex->node);
        bool variable = is_variable(vertex) &&
                        (v < top || (listed && vertex->node->count <= walk->vertices[top].node->count));
        vertex->wanted = vertex->marked && (variable || (listed && is_affordable(vertex)));
        vertex->fresh = vertex->wanted;
        vertex->idle = !vertex->wanted;
        any |= vertex->wanted;
    }
    for (int v = walk->count - 1; v >= 0; v--)
        for (int i = 0; i < walk->vertices[v].inputs && !walk->vertices[v].idle; i++)
            walk->vertices[walk->vertices[v].in[i]].idle = false;
    drop_temporaries(walk);
    return any;
}

/* Walks from `value`, and from the roster too if `widely`. Values that would set off another write stay out.
 */
static kiln_walk *walk_state(kiln_node *value, bool widely)
{
    kiln_node *listed[KILN_ROSTER_LENGTH], *roots[1 + KILN_ROSTER_LENGTH] = {value};
    int count = widely ? kiln_roster_read(listed) : 0;
    size_t root_count = 1;
    const kiln_node *own_write = kiln_node_burden(value).write;
    for (int i = 0; i < count; i++) {
        kiln_burden burden = kiln_node_burden(listed[i]);
        if (listed[i]->device == value->device &&
            (!(burden.traits & KILN_BURDEN_WRITES) || (burden.write && burden.write == own_write)))
            roots[root_count++] = listed[i];
    }
    kiln_walk *walk = kiln_walk_past_writes(root_count, roots);
    while (count > 0)
        kiln_node_release(listed[--count]);
    return walk;
}

/* An evaluation leaves the burdens above it too high. If that is why the value seemed heavy, this corrects
 * them. */
static bool proves_light(const kiln_walk *walk)
{
    if (walk->first_root > KILN_LOOP_NODES / 2 ||
        kiln_node_burden(walk->vertices[walk->first_root].node).nodes <= KILN_LOOP_NODES)
        return false;
    for (int v = 0; v < walk->count; v++)
        kiln_node_reweigh(walk->vertices[v].node);
    return true;
}

/* Sets `*done` if it made the value lighter. */
static kiln_status cut(kiln_node *value, bool widely, bool *done)
{
    kiln_walk *walk = walk_state(value, widely);
    if (!walk)
        return kiln_failure_code();
    bool light = !walk->overflowed && proves_light(walk),
         chosen = !walk->overflowed && !light && choose_state(walk);
    *done = light || chosen;
    kiln_status status = chosen ? kiln_evaluate_walk(walk, &(kiln_evaluation){.cuts = true}) : KILN_OK;

    kiln_walk_end(walk);
    return status;
}

/* The rest of the state is a guess, so what goes wrong with it is not this value's failure. */
static bool cut_widely(kiln_node *value)
{
    kiln_failure users_error = kiln_failure_set_aside();
    bool done = false;
    kiln_status status = cut(value, true, &done);
    kiln_failure_restore(users_error);
    return done && status == KILN_OK;
}

kiln_status kiln_loop_cut(kiln_node *value)
{
    bool done = cut_widely(value);
    return done ? KILN_OK : cut(value, false, &done);
}

static __attribute__((noinline)) void cut_stretch(kiln_node *value, uint32_t nodes)
{
    bool done = cut_widely(value);
    stretch.refused = done ? 0 : nodes;
    stretch.fewest = 0;
    if (done && kiln_loop_rhythm.beat != kiln_loop_rhythm.trail)
        kiln_loop_rhythm = (kiln_rhythm){kiln_loop_rhythm.trail, kiln_loop_rhythm.trail, 0, KILN_LOOP_NODES};
}

/* Whether the program holds as few values as it has in this stretch. */
static bool is_low_ebb(uint32_t nodes)
{
    int live = kiln_roster_count();
    if (live == 0 || live == KILN_ROSTER_LENGTH)
        return false;
    if (stretch.fewest == 0 || live < stretch.fewest)
        stretch.fewest = live;
    /* A turn that outlasts a stretch may not come as low again, so each further stretch allows one more. */
    return live < stretch.fewest + (int)(nodes / KILN_LOOP_NODES);
}

void kiln_loop_notice(kiln_node *value)
{
    uint32_t nodes = KILN_BURDEN_GET(&value->burden, nodes);
    if ((kiln_loop_is_steady() || is_low_ebb(nodes)) &&
        (nodes < stretch.refused || nodes >= 2 * stretch.refused))
        cut_stretch(value, nodes);
}
