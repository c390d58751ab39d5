/* What the barriers share among themselves: places in memory, and work on buffers. */
#ifndef KILN_BARRIER_DEVICE_H
#define KILN_BARRIER_DEVICE_H

#include "barrier/barrier.h"
#include "codegen/builtin.h"
#include "kernel/counting.h"

/* Elements of a buffer, from `offset`. */
typedef struct kiln_span {
    kiln_buffer *buffer;
    int64_t offset;
} kiln_span;

static inline kiln_span kiln_span_of(const kiln_node *stored)
{
    return (kiln_span){stored->storage.buffer, stored->storage.offset};
}

/* The two arguments by which a kernel takes a span. */
#define KILN_SPAN(span) KILN_MEMORY((span).buffer), KILN_WORD((span).offset)

/* The first element of a stored node on a device with host memory. */
static inline void *kiln_host_address(const kiln_node *stored)
{
    return (char *)stored->storage.buffer->memory + stored->storage.offset * kiln_dtypes[stored->dtype].size;
}

/* kiln_eval_contiguous, but where it can, in a node that nothing else sees. */
kiln_node *kiln_barrier_operand(kiln_node *node);

/* A node for a result like `operand`: the operand itself, if nothing else sees it. NULL with an error. */
kiln_node *kiln_barrier_result(kiln_node *operand);

/* The start of a board is left to counters, on a cache line of their own. */
enum { KILN_BOARD_HEADER_BYTES = 128 };

/* Zeroed scratch memory, through which the groups of one launch talk; NULL with an error. */
kiln_buffer *kiln_board_new(kiln_device *device, int64_t bytes);

/* A scan by the kernels; the fields are those of kiln_scan_job. */
typedef struct kiln_device_scan {
    kiln_span input, heads;
    kiln_buffer *output;
    kiln_extents extents;
    kiln_dtype dtype;
    kiln_op op;
    bool exclusive;
} kiln_device_scan;

kiln_status kiln_device_run_scan(kiln_device *device, const kiln_device_scan *scan);

#endif
