/* The shared pool. Free blocks wait in their class, newest first, and leave for the driver oldest first.
 *
 * Two bounds hold. Free memory is at most a share of the device's. And before the driver is asked for more,
 * enough is given back that the total stays near the most that arrays have ever needed at once, so changing
 * shapes cannot pile up memory. The driver is never called under the lock. */
#include "backend/pool.h"

#include "base/error.h"
#include "base/trace.h"

#include <pthread.h>
#include <stdlib.h>

/* What a CPU's pool may add to the program's peak, besides a sixteenth: room for the temporaries of a loop
 * over mid-sized arrays, whose pages would otherwise be faulted in again at each step. */
#define HOST_SLACK_BYTES ((uint64_t)32 << 20)

/* For a device that does not say. */
#define ASSUMED_MEMORY_BYTES ((uint64_t)4 << 30)

enum {
    /* Free memory is at most this fraction of the device's. */
    FREE_DIVISOR = 4,
    /* Freeing stalls a GPU, so there the slack is this fraction of its memory. */
    CARD_SLACK_DIVISOR = 8,
    PEAK_DIVISOR = 16,
    /* A driver spends about a kilobyte on a buffer of any size. */
    MAX_FREE_BLOCKS = 8192,
    /* From here on, rounding up to the class can cost a whole huge page. So a block has the size asked for,
       and is replaced by one of its class's full size if it ever proves too small. */
    EXACT_FROM_BYTES = 4 << 20,
    PAGE_BYTES = 4096
};

enum { BY_CLASS, BY_AGE };

typedef struct chain {
    kiln_block *newest, *oldest;
} chain;

struct kiln_pool {
    pthread_mutex_t lock;
    kiln_device *device;
    kiln_memory_usage usage;
    uint64_t most_used, max_free, slack;
    chain all, classes[KILN_CLASSES];
    kiln_pool *next;
};

static _Atomic(kiln_pool *) pools;

/* The pools that the forking thread has locked; one created meanwhile is not among them. */
static _Thread_local kiln_pool *locked;

static void lock_all(void)
{
    locked = pools;
    for (kiln_pool *pool = locked; pool; pool = pool->next)
        pthread_mutex_lock(&pool->lock);
}

static void unlock_all(void)
{
    for (kiln_pool *pool = locked; pool; pool = pool->next)
        pthread_mutex_unlock(&pool->lock);
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(lock_all, unlock_all, unlock_all);
}

static uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

kiln_pool *kiln_pool_new(kiln_device *device)
{
    kiln_pool *pool = calloc(1, sizeof *pool);
    if (!pool) {
        kiln_fail_memory();
        return NULL;
    }
    uint64_t memory = device->info.memory_bytes ? device->info.memory_bytes : ASSUMED_MEMORY_BYTES;
    pthread_mutex_init(&pool->lock, NULL);
    pool->device = device;
    pool->max_free = memory / FREE_DIVISOR - smaller(KILN_SHELF_BYTES, memory / FREE_DIVISOR / 2);
    pool->slack = device->info.kind == KILN_DEVICE_CPU ? HOST_SLACK_BYTES - KILN_SHELF_BYTES
                                                       : memory / CARD_SLACK_DIVISOR;
    pool->next = pools;
    pools = pool;
    return pool;
}

static void link_newest(chain *list, int which, kiln_block *block)
{
    block->links[which] = (kiln_links){.older = list->newest};
    *(list->newest ? &list->newest->links[which].newer : &list->oldest) = block;
    list->newest = block;
}

static void unlink_from(chain *list, int which, kiln_block *block)
{
    kiln_links links = block->links[which];
    *(links.newer ? &links.newer->links[which].older : &list->newest) = links.older;
    *(links.older ? &links.older->links[which].newer : &list->oldest) = links.newer;
}

static void withdraw(kiln_pool *pool, kiln_block *block)
{
    unlink_from(&pool->classes[block->size_class], BY_CLASS, block);
    unlink_from(&pool->all, BY_AGE, block);
    pool->usage.pooled_bytes -= block->buffer.bytes;
    pool->usage.pooled_buffers--;
}

static void count_as_used(kiln_pool *pool, const kiln_block *block)
{
    kiln_memory_usage *usage = &pool->usage;
    usage->used_bytes += block->buffer.bytes;
    usage->used_buffers++;
    usage->peak_bytes = larger(usage->peak_bytes, usage->used_bytes + usage->pooled_bytes);
    pool->most_used = larger(pool->most_used, usage->used_bytes);
}

static void discard(kiln_device *device, kiln_block *block)
{
    kiln_trace(KILN_TRACE_MEMORY, "%s: freed %zu bytes", device->description.selector, block->buffer.bytes);
    if (kiln_device_is_alive(device))
        device->plugin->release(device->state, block->buffer.memory, block->buffer.bytes);
    free(block);
}

/* Lets go of the oldest blocks until at most `bytes` are free. Called with the lock, which it gives up. */
static void shrink_and_unlock(kiln_pool *pool, uint64_t bytes)
{
    kiln_block *evicted = NULL, *next = pool->all.oldest;
    while (next && (pool->usage.pooled_bytes > bytes || pool->usage.pooled_buffers > MAX_FREE_BLOCKS)) {
        kiln_block *block = next;
        next = block->links[BY_AGE].newer;
        withdraw(pool, block);
        block->links[BY_AGE].older = evicted;
        evicted = block;
    }
    pthread_mutex_unlock(&pool->lock);
    while (evicted) {
        kiln_block *block = evicted;
        evicted = block->links[BY_AGE].older;
        discard(pool->device, block);
    }
}

void kiln_pool_trim(kiln_pool *pool, bool all)
{
    pthread_mutex_lock(&pool->lock);
    shrink_and_unlock(pool, all ? 0 : pool->max_free);
}

void kiln_pool_put(kiln_pool *pool, kiln_block *block)
{
    pthread_mutex_lock(&pool->lock);
    link_newest(&pool->classes[block->size_class], BY_CLASS, block);
    link_newest(&pool->all, BY_AGE, block);
    pool->usage.used_bytes -= block->buffer.bytes;
    pool->usage.used_buffers--;
    pool->usage.pooled_bytes += block->buffer.bytes;
    pool->usage.pooled_buffers++;
    pthread_mutex_unlock(&pool->lock);
}

static kiln_block *allocate(kiln_pool *pool, kiln_size_class size)
{
    kiln_device *device = pool->device;
    kiln_block *block = malloc(sizeof *block);
    if (!block) {
        kiln_fail_memory();
        return NULL;
    }
    *block = (kiln_block){.buffer = {.device = device, .bytes = size.bytes}, .size_class = size.index};
    if (kiln_device_check(device) != KILN_OK ||
        device->plugin->allocate(device->state, size.bytes, &block->buffer.memory) != KILN_OK) {
        free(block);
        return NULL;
    }
    kiln_trace(KILN_TRACE_MEMORY, "%s: allocated %zu bytes", device->description.selector, size.bytes);
    pthread_mutex_lock(&pool->lock);
    pool->usage.allocations++;
    count_as_used(pool, block);
    pthread_mutex_unlock(&pool->lock);
    return block;
}

kiln_block *kiln_pool_take(kiln_pool *pool, kiln_size_class size, size_t bytes)
{
    pthread_mutex_lock(&pool->lock);
    kiln_block *block = pool->classes[size.index].newest;
    if (block)
        withdraw(pool, block);
    if (block && block->buffer.bytes >= bytes) {
        count_as_used(pool, block);
        pthread_mutex_unlock(&pool->lock);
        return block;
    }
    if (!block && bytes >= EXACT_FROM_BYTES)
        size.bytes = smaller(size.bytes, (bytes + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES);
    uint64_t used = pool->usage.used_bytes + size.bytes, peak = larger(pool->most_used, used);
    uint64_t room = peak - used + peak / PEAK_DIVISOR + pool->slack;
    shrink_and_unlock(pool, smaller(room, pool->max_free));
    if (block)
        discard(pool->device, block);
    return allocate(pool, size);
}

kiln_memory_usage kiln_pool_usage(kiln_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    kiln_memory_usage usage = pool->usage;
    pthread_mutex_unlock(&pool->lock);
    return usage;
}
