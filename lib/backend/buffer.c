/* Buffers. Small ones come from a shelf that each thread keeps, with no lock; the rest from the device's
 * pool. */
#include "backend/pool.h"

#include "base/error.h"
#include "base/thread_exit.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    /* Up to 512 KiB. A kernel that fills more takes long enough for dozens of threads to share the pool's
       lock. */
    SHELF_CLASSES = KILN_COARSE_CLASSES + ((19 - KILN_FINE_FROM) << KILN_FINE_BITS),
    /* The least that a block counts for, since a driver spends that much on one of any size. */
    LEAST_CHARGE = 1024
};

/* Free blocks of one device. The pool counts them as used. */
typedef struct shelf {
    kiln_device *device;
    size_t bytes;
    kiln_block *blocks[SHELF_CLASSES];
} shelf;

static _Thread_local shelf *own_shelf;
static _Thread_local kiln_exit_hook thread_end;

static size_t charge(const kiln_block *block)
{
    return block->buffer.bytes > LEAST_CHARGE ? block->buffer.bytes : LEAST_CHARGE;
}

static void clear_shelf(void)
{
    shelf *own = own_shelf;
    for (int i = 0; own && own->bytes > 0; i++) {
        while (own->blocks[i]) {
            kiln_block *block = own->blocks[i];
            own->blocks[i] = block->links[0].older;
            own->bytes -= charge(block);
            kiln_pool_put(own->device->pool, block);
        }
    }
}

/* The driver's own state for this thread may be gone, so the pool is left for another thread to trim. */
static void remove_shelf(void)
{
    clear_shelf();
    free(own_shelf);
    own_shelf = NULL;
}

/* Makes an empty shelf for the device, so that it follows what the thread is doing now. NULL is no error. */
static __attribute__((noinline)) shelf *renew_shelf(kiln_device *device)
{
    if (!own_shelf) {
        own_shelf = calloc(1, sizeof *own_shelf);
        kiln_at_thread_exit(&thread_end, remove_shelf);
    } else if (own_shelf->bytes > 0) {
        clear_shelf();
        kiln_pool_trim(own_shelf->device->pool, false);
    }
    if (own_shelf)
        own_shelf->device = device;
    return own_shelf;
}

void kiln_device_empty_pool(kiln_device *device)
{
    if (!device)
        return;
    clear_shelf();
    kiln_pool_trim(device->pool, true);
}

kiln_memory_usage kiln_device_memory(kiln_device *device)
{
    if (!device)
        return (kiln_memory_usage){0};
    clear_shelf();
    return kiln_pool_usage(device->pool);
}

static __attribute__((noinline)) kiln_block *take_from_pool(kiln_device *device, size_t bytes)
{
    uint64_t limit = device->info.max_allocation_bytes;
    if (limit == 0 || limit >> KILN_LARGEST_BITS)
        limit = (uint64_t)1 << KILN_LARGEST_BITS;
    if (bytes > limit) {
        kiln_fail(KILN_ERROR_MEMORY,
                  "out of memory: %zu bytes were asked for, and the largest buffer of %s has %" PRIu64, bytes,
                  device->info.name, limit);
        return NULL;
    }
    kiln_size_class size = kiln_size_class_of(bytes);
    if (size.bytes > limit)
        size.bytes = limit;
    kiln_failure saved = kiln_failure_set_aside();
    kiln_block *block = kiln_pool_take(device->pool, size, bytes);
    if (!block && kiln_device_make_room(device, kiln_failure_code()))
        block = kiln_pool_take(device->pool, size, bytes);
    kiln_failure_settle(saved, block != NULL);
    return block;
}

static kiln_block *take_from_shelf(const kiln_device *device, size_t bytes)
{
    shelf *own = own_shelf;
    if (bytes > KILN_SHELF_BYTES || !own || own->device != device)
        return NULL;
    int index = kiln_size_class_of(bytes).index;
    kiln_block *block = index < SHELF_CLASSES ? own->blocks[index] : NULL;
    if (block) {
        own->blocks[index] = block->links[0].older;
        own->bytes -= charge(block);
    }
    return block;
}

/* Steps of the golden ratio, so that no loop's period gives its buffers all one tag. */
static uint8_t next_tag(void)
{
    static _Thread_local uint32_t turn;
    turn += 0x9e3779b9;
    return (uint8_t)(turn >> 26);
}

kiln_buffer *kiln_buffer_new(kiln_device *device, size_t bytes)
{
    kiln_block *block = take_from_shelf(device, bytes);
    if (!block && !(block = take_from_pool(device, bytes)))
        return NULL;
    atomic_store_explicit(&block->buffer.references, 1, memory_order_relaxed);
    block->buffer.foreign = block->buffer.unaligned = false;
    block->buffer.tag = next_tag();
    return &block->buffer;
}

kiln_buffer *kiln_buffer_over(kiln_device *device, void *memory, size_t bytes, void (*release)(void *context),
                              void *context)
{
    kiln_block *block = malloc(sizeof *block);
    if (!block) {
        kiln_fail_memory();
        return NULL;
    }
    /* An OpenCL handle is no address, and says nothing of the memory behind it. */
    bool aligned =
        device->info.dialect != KILN_DIALECT_OPENCL && (uintptr_t)memory % KILN_SMALLEST_BYTES == 0;
    *block = (kiln_block){.buffer = {.references = 1,
                                     .foreign = true,
                                     .unaligned = !aligned,
                                     .tag = next_tag(),
                                     .device = device,
                                     .memory = memory,
                                     .bytes = bytes},
                          .size_class = KILN_NO_CLASS,
                          .owner = {release, context}};
    return &block->buffer;
}

static __attribute__((noinline)) void return_to_owner(kiln_block *block)
{
    if (!block->buffer.device->info.host_memory) {
        kiln_failure saved = kiln_failure_set_aside();
        kiln_device_wait(block->buffer.device);
        kiln_failure_restore(saved);
    }
    if (block->owner.release)
        block->owner.release(block->owner.context);
    free(block);
}

static bool put_on_shelf(kiln_block *block)
{
    shelf *own = own_shelf;
    if (block->size_class >= SHELF_CLASSES)
        return false;
    if (!own || own->device != block->buffer.device || own->bytes + charge(block) > KILN_SHELF_BYTES)
        own = renew_shelf(block->buffer.device);
    if (!own)
        return false;
    block->links[0].older = own->blocks[block->size_class];
    own->blocks[block->size_class] = block;
    own->bytes += charge(block);
    return true;
}

void kiln_buffer_release(kiln_buffer *buffer)
{
    if (!buffer || !kiln_count_drop(&buffer->references))
        return;
    kiln_block *block = (kiln_block *)buffer;
    if (block->size_class == KILN_NO_CLASS) {
        return_to_owner(block);
    } else if (!put_on_shelf(block)) {
        kiln_pool *pool = buffer->device->pool;
        kiln_pool_put(pool, block);
        kiln_pool_trim(pool, false);
    }
}

kiln_status kiln_buffer_write(kiln_buffer *buffer, size_t offset, const void *data, size_t bytes)
{
    kiln_device *device = buffer->device;
    kiln_status status = kiln_device_check(device);
    if (status != KILN_OK || bytes == 0)
        return status;
    return device->plugin->write(device->state, buffer->memory, offset, data, bytes);
}

kiln_status kiln_buffer_read(kiln_buffer *buffer, size_t offset, void *data, size_t bytes)
{
    kiln_device *device = buffer->device;
    kiln_status status = kiln_device_check(device);
    if (status != KILN_OK || bytes == 0)
        return status;
    return kiln_device_waited(device,
                              device->plugin->read(device->state, buffer->memory, offset, data, bytes));
}
