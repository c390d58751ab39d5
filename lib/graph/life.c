/* The life of a node: making it, storing it and freeing it. */
#include "graph/life.h"

#include "base/error.h"

#include <pthread.h>
#include <string.h>

unsigned char kiln_process_mark = 1;

static void change_mark(void)
{
    kiln_process_mark = (unsigned char)(kiln_process_mark % UINT8_MAX + 1);
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, change_mark);
}

kiln_status kiln_node_await_writer(const kiln_node *node)
{
    unsigned char mark;
    while ((mark = atomic_load_explicit(&node->writing, memory_order_acquire)) == kiln_process_mark)
        sched_yield();
    if (mark == 0 || kiln_node_is_stored(node))
        return KILN_OK;
    return kiln_fail(KILN_ERROR_DEVICE, "another thread was half way through computing this array at fork(); "
                                        "evaluate it before forking");
}

KILN_INLINE kiln_node *new_leaf(kiln_node_kind kind, kiln_device *device, kiln_dtype dtype,
                                const kiln_shape *shape)
{
    if (!device)
        return NULL;
    if (!device->info.has_f64 && kiln_dtypes[dtype].lane == KILN_F64) {
        kiln_fail(KILN_ERROR_UNSUPPORTED,
                  "%s has no double precision, which %s needs; use f32 or another backend", device->info.name,
                  kiln_dtype_name(dtype));
        return NULL;
    }
    int first_axis = 0;
    while (first_axis < shape->rank && shape->size[first_axis] == 1)
        first_axis++;
    int64_t count = 1;
    for (int d = first_axis; d < shape->rank; d++)
        count *= shape->size[d];
    kiln_node *node = kiln_node_start(kind, device, dtype, shape, first_axis, count);
    if (node)
        node->burden = (kiln_burden){.nodes = 1};
    return node;
}

kiln_node *kiln_node_new(kiln_node_kind kind, kiln_device *device, kiln_dtype dtype, const kiln_shape *shape)
{
    return new_leaf(kind, device, dtype, shape);
}

kiln_node *kiln_node_like(kiln_node_kind kind, const kiln_node *model)
{
    kiln_node *node =
        kiln_node_start(kind, model->device, model->dtype, &model->shape, model->first_axis, model->count);
    if (node)
        node->burden = (kiln_burden){.nodes = 1};
    return node;
}

kiln_node *kiln_node_number(kiln_device *device, kiln_dtype dtype, uint64_t bits)
{
    static const kiln_shape no_axes;
    kiln_node *node = new_leaf(KILN_NODE_SCALAR, device, dtype, &no_axes);
    if (node)
        node->bits = bits;
    return node;
}

/* Counts the nodes that the thread makes, from a start far from any other thread's. */
KILN_INLINE uint64_t next_count(void)
{
    enum { THREAD_SHIFT = 40 };
    static _Atomic(uint64_t) threads;
    static _Thread_local uint64_t count;
    if (count % (UINT64_C(1) << THREAD_SHIFT) == 0)
        count = (atomic_fetch_add(&threads, 1) + 1) << THREAD_SHIFT;
    return ++count;
}

/* A sum over the inputs counts shared nodes again and again, and a loop shares most. But a graph that one
 * thread made has no more nodes than the thread made meanwhile. */
KILN_INLINE kiln_burden burden_over(int count, kiln_node *const *inputs)
{
    kiln_burden sum = {0};
    uint64_t made = next_count(), nodes = 1, age = 0;
#pragma GCC unroll 3
    for (int i = 0; i < count; i++) {
        if (i > 0 && (inputs[i] == inputs[0] || inputs[i] == inputs[i - 1]))
            continue;
        kiln_burden part = kiln_node_burden(inputs[i]);
        nodes += part.nodes;
        age = part.nodes > 1 && made - part.oldest > age ? made - part.oldest : age;
        if (part.traits & KILN_BURDEN_WRITES)
            sum.write = sum.traits & KILN_BURDEN_WRITES && sum.write != part.write ? NULL : part.write;
        sum.traits |= part.traits & ~(uint32_t)KILN_BURDEN_GREW;
        if ((sum.buffers & ~part.buffers) && (part.buffers & ~sum.buffers))
            sum.traits |= KILN_BURDEN_GREW;
        sum.buffers |= part.buffers;
        sum.heaviest = sum.heaviest > part.heaviest ? sum.heaviest : part.heaviest;
    }
    sum.oldest = age < UINT32_MAX ? made - age : 0;
    age = age < UINT32_MAX - 4 ? age + 1 + (uint64_t)count : UINT32_MAX;
    sum.nodes = (uint32_t)(nodes < age ? nodes : age);
    return sum;
}

static kiln_burden burden_over_any(int count, kiln_node *const *inputs)
{
    return burden_over(count < 3 ? count : 3, inputs);
}

void kiln_node_reweigh(kiln_node *node)
{
    kiln_node_lock(node);
    if (node->inputs > 0) {
        kiln_burden burden = burden_over_any(node->inputs, node->in);
        burden.traits |= KILN_BURDEN_GET(&node->burden, traits) & KILN_BURDEN_LOOPED;
        kiln_burden_write(&node->burden, burden);
    }
    kiln_node_unlock(node);
}

bool kiln_nodes_can_meet(int count, kiln_node *const *inputs)
{
    for (int i = 0; i < count; i++) {
        if (!inputs[i])
            return false;
        if (inputs[i]->device != inputs[0]->device) {
            kiln_fail(KILN_ERROR_ARGUMENT,
                      "the operands are on different devices, %s (%s) and %s (%s); move one",
                      inputs[0]->device->info.name, inputs[0]->device->plugin->name,
                      inputs[i]->device->info.name, inputs[i]->device->plugin->name);
            return false;
        }
    }
    return true;
}

kiln_node *kiln_node_derive(kiln_node_kind kind, kiln_dtype dtype, const kiln_shape *shape, int count,
                            kiln_node *const *inputs)
{
    kiln_node *node = shape && kiln_nodes_can_meet(count, inputs)
                          ? kiln_node_new(kind, inputs[0]->device, dtype, shape)
                          : NULL;
    if (node && node->count > 0) {
        node->burden = burden_over_any(count, inputs);
        for (; node->inputs < count; node->inputs++)
            node->in[node->inputs] = inputs[node->inputs];
        return node;
    }
    kiln_node *empty = node ? kiln_node_allocate(node->device, dtype, shape) : NULL;
    kiln_node_release(node);
    for (int i = 0; i < count; i++)
        kiln_node_release(inputs[i]);
    return empty;
}

KILN_INLINE kiln_node *derive_alike(kiln_node_kind kind, kiln_dtype dtype, const kiln_node *widest, int count,
                                    kiln_node *const *inputs)
{
    kiln_node *node =
        kiln_node_start(kind, widest->device, dtype, &widest->shape, widest->first_axis, widest->count);
    if (!node)
        return kiln_node_derive(kind, dtype, NULL, count, inputs);
    node->burden = burden_over(count, inputs);
    node->inputs = (uint8_t)count;
    for (int i = 0; i < count; i++)
        node->in[i] = inputs[i];
    return node;
}

kiln_node *kiln_node_derive_alike(kiln_node_kind kind, kiln_dtype dtype, const kiln_node *widest, int count,
                                  kiln_node *const *inputs)
{
    if (count == 2)
        return derive_alike(kind, dtype, widest, 2, inputs);
    return derive_alike(kind, dtype, widest, 1, inputs);
}

void kiln_node_free(kiln_node *node)
{
    while (node) {
        kiln_node *next = node->next_dead;
        for (int i = 0, inputs = node->inputs; i < inputs; i++) {
            kiln_node *input = node->in[i];
            if (input && kiln_count_drop(&input->references)) {
                input->next_dead = next;
                next = input;
            }
        }
        if (kiln_node_is_stored(node))
            kiln_buffer_release(node->storage.buffer);
        kiln_block_give(KILN_BLOCK_NODE, node);
        node = next;
    }
}

void kiln_node_release(kiln_node *node)
{
    if (!node || !kiln_count_drop(&node->references))
        return;
    node->next_dead = NULL;
    kiln_node_free(node);
}

void kiln_node_settle(kiln_node *node, kiln_buffer *buffer, int64_t offset, kiln_order order)
{
    kiln_node_lock(node);
    int inputs = node->inputs;
    if (!kiln_node_is_stored(node)) {
        node->storage.buffer = buffer;
        node->storage.offset = offset;
        kiln_shape_strides_in(&node->shape, order, node->storage.stride);
        atomic_store_explicit(&node->stored, true, memory_order_release);
        atomic_signal_fence(
            memory_order_seq_cst); /* a forked child must not find it lazy and without inputs */
        node->inputs = 0;
        buffer = NULL;
    }
    kiln_node_unlock(node);
    kiln_buffer_release(buffer);
    for (int i = 0; i < inputs; i++)
        kiln_node_release(node->in[i]);
}

kiln_node *kiln_node_over(const kiln_storage *storage, kiln_dtype dtype, const kiln_shape *shape)
{
    if (!storage->buffer)
        return NULL;
    kiln_node *node = kiln_node_new(KILN_NODE_STORED, storage->buffer->device, dtype, shape);
    if (!node) {
        kiln_buffer_release(storage->buffer);
        return NULL;
    }
    node->storage = *storage;
    atomic_init(&node->stored, true);
    return node;
}

kiln_node *kiln_node_allocate(kiln_device *device, kiln_dtype dtype, const kiln_shape *shape)
{
    if (!device || kiln_shape_check("allocate", shape, dtype) != KILN_OK)
        return NULL;
    kiln_storage storage = {0};
    storage.buffer = kiln_buffer_new(device, (size_t)kiln_shape_count(shape) * kiln_dtypes[dtype].size);
    kiln_shape_strides(shape, storage.stride);
    return kiln_node_over(&storage, dtype, shape);
}

bool kiln_node_is_contiguous(const kiln_node *node)
{
    if (!kiln_node_is_stored(node))
        return false;
    int64_t expected = 1;
    for (int d = node->shape.rank - 1; d >= node->first_axis && node->count > 0; d--) {
        if (node->shape.size[d] != 1 && node->storage.stride[d] != expected)
            return false;
        expected *= node->shape.size[d];
    }
    return true;
}
