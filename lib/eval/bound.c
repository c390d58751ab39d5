/* Keeps lazy graphs bounded in a program that never evaluates: in nodes, and in the memory that they pin. */
#include "eval/eval.h"

#include "base/error.h"
#include "eval/loop.h"
#include "eval/write.h"
#include "graph/life.h"
#include "graph/roster.h"

enum {
    /* Above the size of any one formula. A broadcast larger than its inputs may grow to twice this. */
    MOST_NODES = 768,
    /* Memory that only the graph keeps alive is tolerated up to this much, or twice the result. */
    TOLERATED_BYTES = 64 << 20,
    /* More than one formula holds at a time, and under half a roster. */
    MOST_SUMMARIES = 12
};

static uint64_t tolerated(const kiln_node *node)
{
    uint64_t twice = 2 * (uint64_t)node->count * kiln_dtypes[node->dtype].size;
    return twice > TOLERATED_BYTES ? twice : TOLERATED_BYTES;
}

KILN_INLINE bool may_pin_too_much(const kiln_node *node)
{
    uint64_t heaviest = KILN_BURDEN_GET(&node->burden, heaviest);
    return KILN_UNLIKELY(heaviest > TOLERATED_BYTES / 64) &&
           (double)heaviest * __builtin_popcountll(KILN_BURDEN_GET(&node->burden, buffers)) >
               (double)tolerated(node);
}

/* The memory that only the walk's graph keeps alive. */
static uint64_t orphaned_bytes(const kiln_walk *walk)
{
    uint64_t orphaned = 0;
    for (const kiln_vertex *vertex = walk->vertices; vertex < walk->vertices + walk->count; vertex++)
        if (vertex->kind == KILN_NODE_STORED && !kiln_vertex_is_held(vertex) &&
            atomic_load(&vertex->node->storage.buffer->references) == 1)
            orphaned += vertex->node->storage.buffer->bytes;
    return orphaned;
}

static bool is_heavy(const kiln_walk *walk)
{
    const kiln_vertex *root = &walk->vertices[walk->first_root];
    return kiln_vertex_is_modest(root)
               ? walk->count > MOST_NODES || orphaned_bytes(walk) > tolerated(root->node)
               : walk->count > 2 * MOST_NODES;
}

/* A long graph is a loop's, whose next turn is likely to read the root's operands again. */
static void want_operands(kiln_walk *walk)
{
    const kiln_vertex *root = &walk->vertices[walk->first_root];
    for (int i = 0; i < root->inputs && walk->count > MOST_NODES; i++) {
        kiln_vertex *input = &walk->vertices[root->in[i]];
        input->wanted |=
            kiln_vertex_computes(input) && kiln_vertex_is_held(input) && kiln_vertex_is_modest(input);
    }
}

/* A node's burden overstates its graph. This walks it, and evaluates it if it is really too heavy. */
static __attribute__((noinline)) kiln_status weigh(kiln_node *node)
{
    kiln_walk *walk = kiln_walk_past_writes(1, &node);
    if (!walk)
        return kiln_failure_code();
    kiln_status status = KILN_OK;
    if (walk->overflowed) {
        status = kiln_walk_refuse();
    } else if (is_heavy(walk)) {
        want_operands(walk);
        status = kiln_evaluate_walk(walk, &(kiln_evaluation){0});
    } else {
        KILN_BURDEN_SET(&node->burden, nodes, (uint32_t)walk->count);
    }
    kiln_walk_end(walk);
    return status;
}

/* Evaluates the summaries that the thread holds: all of them if `piled`, else only if the program has let go
 * of their data. A failure is met again by whatever needs the value. */
static void settle_summaries(const kiln_device *device, bool piled, bool heavy)
{
    kiln_node *nodes[KILN_ROSTER_LENGTH];
    size_t count = 0;
    for (int i = 0, listed = kiln_roster_read(nodes); i < listed; i++) {
        kiln_burden burden = kiln_node_burden(nodes[i]);
        if (nodes[i]->device == device && kiln_node_is_summary(nodes[i], &burden))
            nodes[count++] = nodes[i];
        else
            kiln_node_release(nodes[i]);
    }
    kiln_failure users_error = kiln_failure_set_aside();
    bool wanted = piled && count >= MOST_SUMMARIES;
    kiln_walk *walk = count > 0 && heavy && !wanted ? kiln_walk_past_writes(count, nodes) : NULL;
    if (walk) {
        wanted = orphaned_bytes(walk) > TOLERATED_BYTES;
        kiln_walk_end(walk);
    }
    /* One at a time, so that the plans repeat. */
    for (size_t i = 0; i < count; i++) {
        if (wanted && kiln_eval_nodes(1, &nodes[i]) != KILN_OK)
            kiln_roster_forget(nodes[i]);
        kiln_node_release(nodes[i]);
    }
    kiln_failure_restore(users_error);
}

/* A list of sums, one for each batch of data, would keep every batch alive. */
static __attribute__((noinline)) void count_summary(const kiln_node *node, uint64_t bytes)
{
    static _Thread_local uint64_t summarised; /* bytes, since the last look */
    static _Thread_local uint8_t made;
    summarised += bytes;
    bool piled = ++made % (MOST_SUMMARIES / 4) == 0 && kiln_roster_summaries() >= MOST_SUMMARIES,
         heavy = summarised > TOLERATED_BYTES;
    summarised = heavy ? 0 : summarised;
    if (piled || heavy)
        settle_summaries(node->device, piled, heavy);
}

KILN_INLINE void watch_summaries(const kiln_node *node, const kiln_burden *burden)
{
    if (kiln_node_is_summary(node, burden) && burden->nodes > 1)
        count_summary(node, burden->heaviest);
}

/* What few values need, before they get a handle of the program's own. */
static __attribute__((noinline)) void attend(kiln_node *node, bool may_cut)
{
    kiln_burden burden = kiln_burden_read(&node->burden);
    if (may_cut)
        kiln_loop_notice(node);
    watch_summaries(node, &burden);
}

static __attribute__((noinline)) kiln_array *attended_handle(kiln_node *node, bool may_cut)
{
    attend(node, may_cut);
    return kiln_handle_unscoped(node);
}

/* For a node that was lazy when this call began. */
KILN_INLINE kiln_array *own_handle(kiln_node *node)
{
    kiln_burden burden = {.nodes = KILN_BURDEN_GET(&node->burden, nodes),
                          .traits = KILN_BURDEN_GET(&node->burden, traits),
                          .heaviest = KILN_BURDEN_GET(&node->burden, heaviest)};
    bool may_cut = kiln_loop_follow(node, burden.nodes);
    if (KILN_UNLIKELY(may_cut || kiln_node_is_summary(node, &burden) ||
                      !kiln_handle_is_at_hand(burden.nodes)))
        return attended_handle(node, may_cut);
    kiln_array *array = kiln_handle_unlisted(node);
    kiln_handle_enlist(array, &burden, false);
    return array;
}

KILN_INLINE bool is_light(const kiln_node *node)
{
    return KILN_LIKELY(
        KILN_BURDEN_GET(&node->burden, nodes) <= MOST_NODES &&
        !(KILN_BURDEN_GET(&node->burden, traits) & KILN_BURDEN_GREW && may_pin_too_much(node)));
}

kiln_node *kiln_eval_bounded(kiln_node *node)
{
    if (!node || kiln_node_is_stored(node) || is_light(node) || weigh(node) == KILN_OK)
        return node;
    kiln_node_release(node);
    return NULL;
}

static __attribute__((noinline)) kiln_array *any_own_handle(kiln_node *node)
{
    return kiln_node_is_stored(node) ? kiln_handle_unlisted(node) : own_handle(node);
}

static __attribute__((noinline)) kiln_array *any_result(kiln_node *node)
{
    node = kiln_eval_bounded(node);
    return node && !kiln_innermost_scope ? any_own_handle(node) : kiln_handle_new(node);
}

kiln_array *kiln_result(kiln_node *node)
{
    if (KILN_UNLIKELY(!node || kiln_node_is_stored(node) || !is_light(node)))
        return any_result(node);
    return kiln_innermost_scope ? kiln_handle_new(node) : own_handle(node);
}

kiln_array *kiln_retain(const kiln_array *array)
{
    kiln_node *node = kiln_handle_node("retain", array);
    return node ? any_own_handle(node) : NULL;
}

static __attribute__((noinline)) kiln_array *claim(kiln_array *array)
{
    kiln_node *node = array->node;
    if (node && !kiln_node_is_stored(node))
        attend(node, kiln_loop_follow(node, KILN_BURDEN_GET(&node->burden, nodes)));
    return kiln_handle_claim(array);
}

kiln_array *kiln_claim(kiln_array *array)
{
    return KILN_UNLIKELY(array && array->scope) ? claim(array) : array;
}

kiln_status kiln_eval_assign(kiln_array **variable, kiln_node *node)
{
    kiln_burden burden = node ? kiln_node_burden(node) : (kiln_burden){0};
    if (burden.traits & KILN_BURDEN_LOOPED && (burden.nodes > KILN_LOOP_NODES || may_pin_too_much(node)) &&
        kiln_loop_cut(node) != KILN_OK) {
        kiln_node_release(node);
        node = NULL;
    }
    if (node) {
        watch_summaries(node, &burden);
        KILN_BURDEN_SET(&node->burden, traits, KILN_BURDEN_GET(&node->burden, traits) | KILN_BURDEN_LOOPED);
    }
    return kiln_handle_assign(variable, node);
}

kiln_status kiln_assign(kiln_array **variable, const kiln_array *value)
{
    return kiln_eval_assign(variable, kiln_handle_node("assign", value));
}
