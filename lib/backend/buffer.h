/* Counted device memory, recycled through each device's pool. */
#ifndef KILN_BACKEND_BUFFER_H
#define KILN_BACKEND_BUFFER_H

#include "backend/device.h"
#include "base/solo.h"

#include <stdatomic.h>

typedef struct kiln_buffer {
    atomic_uint references;
    bool foreign;   /* someone else's memory, or lent out: never written in place */
    bool unaligned; /* not known to start on a 64-byte boundary */
    bool borrowed;  /* foreign, and `memory` changes when the loan ends */
    uint8_t tag;    /* from 0 to 63; tells most buffers apart, and is the same in every run of a program */
    kiln_device *device;
    void *memory; /* the plugin's handle; never NULL */
    size_t bytes; /* at least what was asked for */
} kiln_buffer;

/* Uninitialised memory with one reference; `bytes` may be 0. On a full device this empties the pool and tries
 * again before it returns NULL with an error. A warm call takes no malloc and no driver call. */
kiln_buffer *kiln_buffer_new(kiln_device *device, size_t bytes);

/* A foreign buffer over `memory`, a handle of the device's plugin that someone else owns. Once the last
 * reference is gone and the device has finished with it, `release` is called if it is not NULL. On failure it
 * is not. */
kiln_buffer *kiln_buffer_over(kiln_device *device, void *memory, size_t bytes, void (*release)(void *context),
                              void *context);

static inline kiln_buffer *kiln_buffer_retain(kiln_buffer *buffer)
{
    kiln_count_add(&buffer->references, 1);
    return buffer;
}

/* NULL is allowed. */
void kiln_buffer_release(kiln_buffer *buffer);

/* Offsets are in bytes. Reading waits for the device. */
kiln_status kiln_buffer_write(kiln_buffer *buffer, size_t offset, const void *data, size_t bytes);
kiln_status kiln_buffer_read(kiln_buffer *buffer, size_t offset, void *data, size_t bytes);

#endif
