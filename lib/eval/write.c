/* Writes into part of an array: in place when nothing else can see it, and otherwise into a copy.
 *
 * A write waits in a KILN_NODE_WRITE, whose inputs hold no other waiting write. So making one never has to
 * make another. */
#include "eval/write.h"

#include "base/error.h"
#include "eval/eval.h"
#include "graph/life.h"

enum { BASE, VALUE, INDEX };

static bool is_private(const kiln_node *node)
{
    return atomic_load(&node->references) == 1 && kiln_node_is_contiguous(node) &&
           !node->storage.buffer->foreign && atomic_load(&node->storage.buffer->references) == 1;
}

/* Replaces an operand that may read the base's buffer with a copy, which does not. */
static kiln_status detach(kiln_node **operand, const kiln_node *base)
{
    if (kiln_node_is_stored(*operand) && (*operand)->storage.buffer != base->storage.buffer)
        return KILN_OK;
    kiln_node *copy = kiln_eval_copy(kiln_node_retain(*operand));
    if (!copy)
        return kiln_failure_code();
    kiln_node_release(*operand);
    *operand = copy;
    return KILN_OK;
}

/* Stores the small lazy views through which the value reads the base. They then let go of it, even if the
 * program still holds them. */
static kiln_status store_views(kiln_node *value, const kiln_node *base)
{
    enum { MOST_VIEWS = 16, LEAST_SHARE = 16 };
    kiln_walk *walk = kiln_walk_past_writes(1, &value);
    if (!walk)
        return kiln_failure_code();
    kiln_node *views[MOST_VIEWS];
    size_t count = 0;
    bool held = false;
    for (int v = walk->count - 1; v >= 0 && count < MOST_VIEWS; v--) {
        const kiln_vertex *vertex = &walk->vertices[v];
        held |= vertex->inputs > 0 &&
                atomic_load(&vertex->node->references) > vertex->uses + 1 + (vertex->node == value);
        if (vertex->kind == KILN_NODE_VIEW && walk->vertices[vertex->in[0]].node == base &&
            vertex->node->count <= base->count / LEAST_SHARE)
            views[count++] = kiln_node_retain(vertex->node);
    }
    kiln_walk_end(walk);
    kiln_status status = kiln_eval_nodes(held ? count : 0, views);
    while (count > 0)
        kiln_node_release(views[--count]);
    return status;
}

/* Makes the base private. If the operands are what shares it, and are the smaller, they are the ones copied.
 */
static __attribute__((noinline)) kiln_status take_base(kiln_node *write)
{
    kiln_node **base = &write->in[BASE];
    if (!is_private(*base) && !kiln_node_is_stored(write->in[VALUE]) &&
        store_views(write->in[VALUE], *base) != KILN_OK)
        return kiln_failure_code();
    for (int i = VALUE; i < write->inputs && !is_private(*base); i++)
        if (kiln_node_is_contiguous(*base) && write->in[i]->count <= (*base)->count / 2 &&
            detach(&write->in[i], *base) != KILN_OK)
            return kiln_failure_code();
    if (is_private(*base))
        return KILN_OK;
    kiln_node *copy = kiln_eval_copy(kiln_node_retain(*base));
    if (!copy)
        return kiln_failure_code();
    kiln_node_release(*base);
    *base = copy;
    return KILN_OK;
}

/* The first and the last element of its buffer that a stored node reaches; or, given one, a view of it. */
typedef struct reach {
    int64_t first, last;
} reach;

static reach reach_of(const kiln_node *node, const kiln_node *view)
{
    const kiln_node *outer = view && !kiln_view_has_edges(&view->view) ? view : node;
    const int64_t *stride = node->storage.stride;
    reach sum = {node->storage.offset, node->storage.offset};
    for (int d = node->first_axis; outer == view && d < node->shape.rank; d++)
        sum.last = sum.first += view->view.start[d] * stride[d];
    for (int a = outer->first_axis; a < outer->shape.rank; a++) {
        int64_t step = outer == view ? view->view.step[a] * stride[view->view.source[a]] : stride[a];
        *(step < 0 ? &sum.first : &sum.last) += step * (outer->shape.size[a] - 1);
    }
    return sum;
}

/* Whether only the write, its `part` of the base and the walk of its value can see the base's buffer, and the
 * value reads nothing of that part. */
static bool reads_beside(kiln_walk *walk, const kiln_node *base, const kiln_node *part)
{
    const kiln_buffer *buffer = base->storage.buffer;
    reach written = reach_of(part, NULL);
    unsigned sharers = 2, base_references = 1;
    kiln_vertex *const first = walk->vertices, *const end = first + walk->count;
    for (kiln_vertex *vertex = first; vertex < end; vertex++) {
        bool marked = vertex->kind == KILN_NODE_STORED && vertex->node->storage.buffer == buffer;
        if (marked && vertex->node == base)
            base_references += vertex->uses + 1;
        else
            sharers += marked;
        for (int i = 0, inputs = vertex->inputs; i < inputs; i++) {
            const kiln_vertex *input = first + vertex->in[i];
            if (!input->marked)
                continue;
            marked = true;
            if (input->kind != KILN_NODE_STORED)
                continue;
            reach read = reach_of(input->node, vertex->kind == KILN_NODE_VIEW ? vertex->node : NULL);
            if (input->node->dtype != base->dtype ||
                (read.first <= written.last && read.last >= written.first))
                return false;
        }
        vertex->marked = marked;
    }
    /* Downwards, as another thread's walk takes its references. */
    for (int v = walk->count - 1; v >= 0; v--) {
        const kiln_vertex *vertex = &walk->vertices[v];
        if (vertex->marked && vertex->node != base &&
            atomic_load(&vertex->node->references) != vertex->uses + 1 + (v == walk->first_root))
            return false;
    }
    return walk->vertices[walk->first_root].inputs > 0 && atomic_load(&base->references) == base_references &&
           atomic_load(&buffer->references) == sharers && kiln_walk_is_current(walk);
}

/* Computes one part of an array from other parts straight into its place, if that is safe, and then sets
 * `*done`. */
static kiln_status write_beside(kiln_node *write, bool *done)
{
    kiln_node *base = write->in[BASE], *value = write->in[VALUE];
    if (write->writer != kiln_write_region || is_private(base) || !kiln_node_is_contiguous(base) ||
        base->storage.buffer->foreign || kiln_node_is_stored(value))
        return KILN_OK;
    kiln_node *part = kiln_node_slice(base, value, &write->view);
    kiln_walk *walk = part ? kiln_walk_past_writes(1, &value) : NULL;
    kiln_status status = walk ? KILN_OK : kiln_failure_code();
    *done = walk && !walk->overflowed && reads_beside(walk, base, part);
    if (*done)
        status = kiln_evaluate_walk(walk, &(kiln_evaluation){.target = part});
    if (walk)
        kiln_walk_end(walk);
    kiln_node_release(part);
    return status;
}

static bool claim(kiln_node *write)
{
    kiln_node_lock(write);
    bool unclaimed = atomic_load_explicit(&write->writing, memory_order_acquire) == 0;
    if (unclaimed)
        atomic_store_explicit(&write->writing, kiln_process_mark, memory_order_relaxed);
    kiln_node_unlock(write);
    return unclaimed;
}

/* No walk looks beneath a waiting write, so the thread that claims it has its inputs to itself. */
static kiln_status make_write(kiln_node *write)
{
    while (KILN_UNLIKELY(!claim(write))) {
        if (kiln_node_await_writer(write) != KILN_OK)
            return kiln_failure_code();
        if (kiln_node_is_stored(write))
            return KILN_OK;
    }
    kiln_status status = KILN_OK;
    if (!kiln_node_is_stored(write)) {
        bool done = false;
        status = write_beside(write, &done);
        if (status == KILN_OK && !done)
            status = take_base(write);
        kiln_node *base = write->in[BASE];
        if (status == KILN_OK && !done)
            status = write->writer(base, write->in[VALUE], write->inputs > INDEX ? write->in[INDEX] : NULL,
                                   &write->view);
        if (status == KILN_OK)
            kiln_node_settle(write, kiln_buffer_retain(base->storage.buffer), base->storage.offset,
                             KILN_ORDER_ROWS);
    }
    atomic_store_explicit(&write->writing, 0, memory_order_release);
    return status;
}

kiln_walk *kiln_walk_past_writes(size_t count, kiln_node *const *roots)
{
    for (;;) {
        kiln_walk *walk = kiln_walk_begin(count, roots);
        if (!walk || !walk->write)
            return walk;
        kiln_node *write = kiln_node_retain(walk->write);
        kiln_walk_end(walk);
        kiln_status status = make_write(write);
        kiln_node_release(write);
        if (status != KILN_OK)
            return NULL;
    }
}

/* In a loop the base is the last turn's write, and the value holds no other, so nothing needs a walk. */
static kiln_status make_earlier_writes(int count, kiln_node *const *operands)
{
    for (int i = 0; i < count; i++) {
        if (!operands[i])
            return kiln_failure_code();
        kiln_burden burden = kiln_node_burden(operands[i]);
        if (!(burden.traits & KILN_BURDEN_WRITES) || (i != BASE && burden.write == operands[BASE]))
            continue;
        if (operands[i]->kind == KILN_NODE_WRITE) {
            if (make_write(operands[i]) != KILN_OK)
                return kiln_failure_code();
            continue;
        }
        kiln_walk *walk = kiln_walk_past_writes(1, &operands[i]);
        if (!walk)
            return kiln_failure_code();
        kiln_walk_end(walk);
    }
    return KILN_OK;
}

kiln_node *kiln_eval_write(kiln_node *base, kiln_node *value, kiln_node *index, const kiln_view *region,
                           kiln_writer *writer)
{
    kiln_node *operands[] = {base, value, index};
    int count = index ? 3 : 2;
    bool ready = make_earlier_writes(count, operands) == KILN_OK && kiln_nodes_can_meet(count, operands);
    kiln_node *write = ready && base->count > 0 ? kiln_node_like(KILN_NODE_WRITE, base) : NULL;
    if (!write) {
        kiln_node *empty = ready && base->count == 0 ? kiln_node_retain(base) : NULL;
        for (int i = 0; i < count; i++)
            kiln_node_release(operands[i]);
        return empty;
    }
    memcpy((void *)write->in, (void *)operands, sizeof operands);
    write->inputs = (uint8_t)count;
    if (region)
        write->view = *region;
    else
        kiln_view_clear(&write->view);
    write->writer = writer;
    write->burden = (kiln_burden){.nodes = 1, .traits = KILN_BURDEN_WRITES, .write = write};
    return write;
}

kiln_status kiln_write_region(kiln_node *target, kiln_node *value, kiln_node *index, const kiln_view *region)
{
    (void)index;
    kiln_node *part = kiln_node_view(kiln_node_retain(target), &value->shape, region);
    kiln_status status = kiln_eval_into(part, value);
    kiln_node_release(part);
    return status;
}
