/* How nodes are made, locked and given their storage: for lib/graph's constructors and for lib/eval. */
#ifndef KILN_GRAPH_LIFE_H
#define KILN_GRAPH_LIFE_H

#include "graph/node.h"
#include "graph/recycle.h"

#include <sched.h>

/* The first step of every constructor. It checks nothing, and leaves the burden to the caller. */
KILN_INLINE kiln_node *kiln_node_start(kiln_node_kind kind, kiln_device *device, kiln_dtype dtype,
                                       const kiln_shape *shape, int first_axis, int64_t count)
{
    kiln_node *node = kiln_block_take(KILN_BLOCK_NODE, sizeof *node);
    if (!node)
        return NULL;
    memset(node, 0, offsetof(kiln_node, device));
    atomic_init(&node->references, 1);
    node->kind = (uint8_t)kind;
    node->dtype = (uint8_t)dtype;
    node->first_axis = (uint8_t)first_axis;
    node->device = device;
    node->shape = *shape;
    node->count = count;
    node->bits = 0;
    return node;
}

/* A node with no inputs and no parameters yet. Refuses a type that the device lacks. */
kiln_node *kiln_node_new(kiln_node_kind kind, kiln_device *device, kiln_dtype dtype, const kiln_shape *shape);

/* The same with the device, the type and the shape of another. */
kiln_node *kiln_node_like(kiln_node_kind kind, const kiln_node *model);

/* Whether the inputs are all there, and on one device. If not, the thread has an error. */
bool kiln_nodes_can_meet(int count, kiln_node *const *inputs);

/* A node over `count` inputs, which it consumes; NULL if any is, or if they are on different devices. A NULL
 * `shape` means that the caller has failed and only wants the inputs released. An empty result is a stored
 * node, whose parameters may be set all the same. */
kiln_node *kiln_node_derive(kiln_node_kind kind, kiln_dtype dtype, const kiln_shape *shape, int count,
                            kiln_node *const *inputs);

/* The same for one or two inputs that are on one device and broadcast to the shape of `widest`, which is one
 * of them and not empty. `dtype` is bool or one of theirs. */
kiln_node *kiln_node_derive_alike(kiln_node_kind kind, kiln_dtype dtype, const kiln_node *widest, int count,
                                  kiln_node *const *inputs);

/* What a node's `busy` and `writing` hold when they are set. A forked child has another mark, so it never
 * waits for a thread that it does not have. */
extern unsigned char kiln_process_mark;

/* Waits until no thread is writing the node. Fails if one was when this process was forked. */
kiln_status kiln_node_await_writer(const kiln_node *node);

/* A lock that is held for a few instructions, within a section of solo.h. */
KILN_INLINE void kiln_spin_lock_as(bool solo, atomic_uchar *busy)
{
    while (!solo &&
           atomic_exchange_explicit(busy, kiln_process_mark, memory_order_acquire) == kiln_process_mark)
        sched_yield();
}

KILN_INLINE void kiln_spin_unlock_as(bool solo, atomic_uchar *busy)
{
    if (!solo)
        atomic_store_explicit(busy, 0, memory_order_release);
}

/* To read or change `in` of a node that other threads may share. */
static inline void kiln_node_lock(kiln_node *node)
{
    kiln_spin_lock_as(kiln_solo_enter(), &node->busy);
}

static inline void kiln_node_unlock(kiln_node *node)
{
    bool solo = atomic_load_explicit(&node->busy, memory_order_relaxed) != kiln_process_mark;
    kiln_spin_unlock_as(solo, &node->busy);
    kiln_solo_leave(solo);
}

/* What evaluating the node now would involve. */
KILN_INLINE kiln_burden kiln_node_burden(const kiln_node *node)
{
    if (!kiln_node_is_stored(node))
        return kiln_burden_read(&node->burden);
    const kiln_buffer *buffer = node->storage.buffer;
    return (kiln_burden){.nodes = 1,
                         .traits = buffer->borrowed ? KILN_BURDEN_BORROWS : 0,
                         .buffers = UINT64_C(1) << buffer->tag,
                         .heaviest = buffer->bytes};
}

/* Whether a lazy node is far smaller than a buffer that it keeps alive, as a sum is. */
static inline bool kiln_node_is_summary(const kiln_node *node, const kiln_burden *burden)
{
    enum { FEWEST_BYTES = 4096, SHARE = 16 };
    return burden->heaviest >= FEWEST_BYTES && !(burden->traits & KILN_BURDEN_WRITES) &&
           (uint64_t)node->count * kiln_dtypes[node->dtype].size <= burden->heaviest / SHARE;
}

/* Works out a node's burden afresh from its inputs', after part of its graph has been evaluated. It then
 * counts as newly made. */
void kiln_node_reweigh(kiln_node *node);

/* Gives a lazy node its storage and lets go of its inputs. Consumes the buffer. If another thread
 * got there first, its result stands. */
void kiln_node_settle(kiln_node *node, kiln_buffer *buffer, int64_t offset, kiln_order order);

#endif
