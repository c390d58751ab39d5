/* A device's pool of free buffers, in size classes, shared by all threads. */
#ifndef KILN_BACKEND_POOL_H
#define KILN_BACKEND_POOL_H

#include "backend/buffer.h"

/* Sizes up to 256 bytes are multiples of 64. Each doubling above that has 4 classes up to 256 KiB, and then
 * 32, which waste at most 3.1%. */
enum {
    KILN_SMALLEST_BYTES = 64,
    KILN_COARSE_BITS = 2,
    KILN_COARSE_FROM = 8,
    KILN_FINE_BITS = 5,
    KILN_FINE_FROM = 18,
    KILN_LARGEST_BITS = 60,
    KILN_COARSE_CLASSES = (1 + KILN_FINE_FROM - KILN_COARSE_FROM) << KILN_COARSE_BITS,
    KILN_CLASSES = KILN_COARSE_CLASSES + ((KILN_LARGEST_BITS - KILN_FINE_FROM) << KILN_FINE_BITS),
    KILN_NO_CLASS = -1
};

/* The free memory that each thread keeps for itself: about what a core caches. The pool's bounds leave room
 * for one such shelf. */
enum { KILN_SHELF_BYTES = 1 << 20 };

typedef struct kiln_links {
    struct kiln_block *newer, *older;
} kiln_links;

/* What every kiln_buffer is the start of. */
typedef struct kiln_block {
    kiln_buffer buffer;
    int size_class; /* KILN_NO_CLASS for memory that is not the pool's */
    union {
        kiln_links links[2]; /* while it is free: among its class, and among all */
        struct {
            void (*release)(void *context);
            void *context;
        } owner;
    };
} kiln_block;

typedef struct kiln_size_class {
    int index;
    size_t bytes;
} kiln_size_class;

/* `bytes` is at most 2 to the power KILN_LARGEST_BITS. */
static inline kiln_size_class kiln_size_class_of(size_t bytes)
{
    size_t last = bytes ? bytes - 1 : 0;
    if (last >> KILN_COARSE_FROM == 0)
        return (kiln_size_class){(int)(last / KILN_SMALLEST_BYTES), (last | (KILN_SMALLEST_BYTES - 1)) + 1};
    int top = 63 - __builtin_clzll(last);
    bool fine = top >= KILN_FINE_FROM;
    int bits = fine ? KILN_FINE_BITS : KILN_COARSE_BITS, shift = top - bits;
    int first =
        fine ? KILN_COARSE_CLASSES + ((top - KILN_FINE_FROM) << bits) : (1 + top - KILN_COARSE_FROM) << bits;
    size_t steps = last >> shift;
    return (kiln_size_class){first + (int)steps - (1 << bits), (steps + 1) << shift};
}

typedef struct kiln_pool kiln_pool;

/* NULL with an error. The caller holds the registry's lock. */
kiln_pool *kiln_pool_new(kiln_device *device);

/* A block of the class that holds `bytes`: a free one, or a new one. NULL with an error. */
kiln_block *kiln_pool_take(kiln_pool *pool, kiln_size_class size, size_t bytes);

/* Takes a block back, and calls no driver. */
void kiln_pool_put(kiln_pool *pool, kiln_block *block);

/* Gives the driver what is beyond the pool's bounds, or with `all` everything. */
void kiln_pool_trim(kiln_pool *pool, bool all);

kiln_memory_usage kiln_pool_usage(kiln_pool *pool);

#endif
