/* How nodes are made, locked and given their storage: for lib/graph's constructors and for lib/eval. */
#ifndef KILN_GRAPH_LIFE_H
#define KILN_GRAPH_LIFE_H

#include "graph/node.h"

#include <sched.h>

/* A node with no inputs and no parameters yet. Refuses a type that the device lacks. */
kiln_node *kiln_node_new(kiln_node_kind kind, kiln_device *device, kiln_dtype dtype, const kiln_shape *shape);

/* A node over `count` inputs, which it consumes; NULL if any is, or if they are on different devices. A NULL
 * `shape` means that the caller has failed and only wants the inputs released. An empty result is a stored
 * node, whose parameters may be set all the same. */
kiln_node *kiln_node_derive(kiln_node_kind kind, kiln_dtype dtype, const kiln_shape *shape, int count,
                            kiln_node *const *inputs);

/* What a node's `busy` and `writing` hold when they are set. A forked child has another mark, so it never
 * waits for a thread that it does not have. */
extern unsigned char kiln_process_mark;

/* Waits until no thread is writing the node. Fails if one was when this process was forked. */
kiln_status kiln_node_await_writer(const kiln_node *node);

/* A lock that is held for a few instructions. */
static inline void kiln_spin_lock(atomic_uchar *busy)
{
    if (kiln_solo_enter())
        return;
    while (atomic_exchange_explicit(busy, kiln_process_mark, memory_order_acquire) == kiln_process_mark)
        sched_yield();
}

static inline void kiln_spin_unlock(atomic_uchar *busy)
{
    if (atomic_load_explicit(busy, memory_order_relaxed) == kiln_process_mark)
        atomic_store_explicit(busy, 0, memory_order_release);
    else
        kiln_solo_leave();
}

/* To read or change `in` and `burden` of a node that other threads may share. */
static inline void kiln_node_lock(kiln_node *node)
{
    kiln_spin_lock(&node->busy);
}

static inline void kiln_node_unlock(kiln_node *node)
{
    kiln_spin_unlock(&node->busy);
}

/* What evaluating the node now would involve. */
static inline kiln_burden kiln_node_burden(kiln_node *node)
{
    if (kiln_node_is_stored(node)) {
        const kiln_buffer *buffer = node->storage.buffer;
        return (kiln_burden){.nodes = 1,
                             .borrows = buffer->borrowed,
                             .buffers = UINT64_C(1) << buffer->tag,
                             .heaviest = buffer->bytes};
    }
    if (node->kind == KILN_NODE_SCALAR)
        return (kiln_burden){.nodes = 1};
    kiln_node_lock(node);
    kiln_burden burden = node->burden;
    kiln_node_unlock(node);
    return burden;
}

/* Whether a lazy node is far smaller than a buffer that it keeps alive, as a sum is. */
static inline bool kiln_node_is_summary(const kiln_node *node, const kiln_burden *burden)
{
    enum { FEWEST_BYTES = 4096, SHARE = 16 };
    return burden->heaviest >= FEWEST_BYTES && !burden->writes &&
           (uint64_t)node->count * kiln_dtypes[node->dtype].size <= burden->heaviest / SHARE;
}

/* Works out a node's burden afresh from its inputs', after part of its graph has been evaluated. It then
 * counts as newly made. */
void kiln_node_reweigh(kiln_node *node);

/* Gives a lazy node its row-major storage and lets go of its inputs. Consumes the buffer. If another thread
 * got there first, its result stands. */
void kiln_node_settle(kiln_node *node, kiln_buffer *buffer, int64_t offset);

#endif
