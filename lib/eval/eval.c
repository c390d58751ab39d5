/* Evaluation from end to end: walk, plan, run. */
#include "eval/eval.h"

#include "base/error.h"
#include "eval/counters.h"
#include "eval/plan.h"
#include "eval/write.h"
#include "graph/life.h"

#include <stdlib.h>

_Thread_local kiln_counters kiln_thread_counters;

kiln_counters kiln_get_counters(void)
{
    return kiln_thread_counters;
}

kiln_status kiln_evaluate_walk(kiln_walk *walk, const kiln_evaluation *how)
{
    if (how->target)
        kiln_walk_redirect(walk, how->target);
    walk->in_rows = how->in_rows;
    walk->has_history |= how->cuts;
    bool shortens = (!how->repeats && kiln_walk_want_reused(walk)) || how->cuts;
    if (kiln_walk_resolve_views(walk) != KILN_OK)
        return kiln_failure_code();
    kiln_walk_make_key(walk);
    kiln_plan *plan = kiln_plan_for(walk);
    kiln_status status = plan ? kiln_plan_run(plan, walk) : kiln_failure_code();
    const kiln_vertex *end = walk->vertices + (status == KILN_OK ? walk->count : 0);
    for (const kiln_vertex *vertex = walk->vertices; vertex < end; vertex++)
        if (vertex->inputs > 0 && !vertex->idle)
            atomic_store_explicit(&vertex->node->seen, true, memory_order_relaxed);
    for (const kiln_vertex *vertex = walk->vertices; shortens && vertex < end; vertex++)
        if (vertex->lasts && vertex->inputs > 0)
            kiln_node_reweigh(vertex->node);
    kiln_thread_counters.evaluations++;
    return status;
}

/* Sets `*too_many` instead if the nodes' graphs are too large for one walk. */
static kiln_status try_together(size_t count, kiln_node *const *nodes, const kiln_evaluation *how,
                                bool *too_many)
{
    kiln_walk *walk = kiln_walk_past_writes(count, nodes);
    if (!walk)
        return kiln_failure_code();
    *too_many = walk->overflowed;
    kiln_status status = *too_many ? KILN_OK : kiln_evaluate_walk(walk, how);
    kiln_walk_end(walk);
    return status;
}

kiln_node *kiln_with_shortcut(kiln_node *node, kiln_shortcut *take, kiln_node *a, kiln_node *b,
                              const int64_t *words)
{
    if (!node)
        return NULL;
    kiln_node *inputs[] = {node, kiln_node_retain(a), kiln_node_retain(b)};
    node = kiln_node_derive(KILN_NODE_RESHAPE, node->dtype, &node->shape, b ? 3 : 2, inputs);
    if (node) {
        node->shortcut.take = take;
        memcpy(node->shortcut.words, words, sizeof node->shortcut.words);
    }
    return node;
}

static kiln_status take_shortcut(kiln_node *node)
{
    kiln_node_lock(node);
    kiln_node *a = node->inputs > 1 ? kiln_node_retain(node->in[1]) : NULL;
    kiln_node *b = node->inputs > 2 ? kiln_node_retain(node->in[2]) : NULL;
    kiln_node_unlock(node);
    if (!a)
        return KILN_OK;
    kiln_node *made = node->shortcut.take(node, a, b);
    kiln_node_release(a);
    kiln_node_release(b);
    if (!made)
        return kiln_failure_code();
    kiln_thread_counters.evaluations++;
    kiln_thread_counters.bytes_stored += (uint64_t)node->count * kiln_dtypes[node->dtype].size;
    kiln_node_settle(node, kiln_buffer_retain(made->storage.buffer), 0, KILN_ORDER_ROWS);
    kiln_node_release(made);
    return KILN_OK;
}

kiln_status kiln_evaluate(size_t count, kiln_node *const *nodes, const kiln_evaluation *how)
{
    kiln_status status = KILN_OK;
    for (size_t i = 0; i < count && status == KILN_OK; i++)
        if (nodes[i]->kind == KILN_NODE_RESHAPE && nodes[i]->shortcut.take && !how->target)
            status = take_shortcut(nodes[i]);
    size_t most = count;
    while (count > 0 && status == KILN_OK) {
        size_t batch = 0;
        bool lazy = how->target != NULL, too_many = false;
        for (; batch < count && batch < most && nodes[batch]->device == nodes[0]->device; batch++)
            lazy |= !kiln_node_is_stored(nodes[batch]);
        if (lazy)
            status = try_together(batch, nodes, how, &too_many);
        if (too_many && batch == 1)
            return kiln_walk_refuse();
        most = too_many ? batch / 2 : most;
        nodes += too_many ? 0 : batch;
        count -= too_many ? 0 : batch;
    }
    return status;
}

kiln_status kiln_eval_nodes(size_t count, kiln_node *const *nodes)
{
    return kiln_evaluate(count, nodes, &(kiln_evaluation){0});
}

kiln_status kiln_eval_in_rows(size_t count, kiln_node *const *nodes)
{
    return kiln_evaluate(count, nodes, &(kiln_evaluation){.in_rows = true});
}

kiln_status kiln_eval_into(kiln_node *target, kiln_node *value)
{
    if (!target || !value)
        return kiln_failure_code();
    if (target->device != value->device)
        return kiln_fail(KILN_ERROR_ARGUMENT, "the value and its target are on different devices; move one");
    return target->count ? kiln_evaluate(1, &value, &(kiln_evaluation){.target = target}) : KILN_OK;
}

kiln_node *kiln_eval_copy(kiln_node *node)
{
    kiln_node *copy = node ? kiln_node_allocate(node->device, node->dtype, &node->shape) : NULL;
    kiln_status status = kiln_eval_into(copy, node);
    kiln_node_release(node);
    if (status == KILN_OK)
        return copy;
    kiln_node_release(copy);
    return NULL;
}

kiln_node *kiln_eval_contiguous(kiln_node *node)
{
    if (node && kiln_eval_in_rows(1, &node) != KILN_OK) {
        kiln_node_release(node);
        return NULL;
    }
    return !node || kiln_node_is_contiguous(node) ? node : kiln_eval_copy(node);
}

kiln_status kiln_eval_list(size_t count, const kiln_array *const *arrays)
{
    enum { FEW = 16 };
    kiln_node *few[FEW];
    if (count > 0 && !arrays)
        return kiln_fail_null("eval");
    kiln_node **nodes = count <= FEW ? few : (kiln_node **)calloc(count, sizeof(kiln_node *));
    if (!nodes)
        return kiln_fail_memory();
    size_t found = 0;
    while (found < count && (nodes[found] = kiln_handle_peek("eval", arrays[found])) != NULL)
        found++;
    kiln_status status = found == count ? kiln_eval_nodes(count, nodes) : kiln_failure_code();
    if (nodes != few)
        free((void *)nodes);
    return status;
}

kiln_status kiln_sync(void)
{
    kiln_device *device = kiln_device_current();
    return device ? kiln_device_wait(device) : kiln_failure_code();
}
