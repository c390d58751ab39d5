/* Keeps the elements that a mask selects. One kernel counts them block by block, and a second computes the
 * mask again and packs each block at its offset; neither stores the mask. */
#include "eval/eval.h"

#include "base/error.h"
#include "eval/write.h"
#include "graph/life.h"

#include <stdlib.h>

enum {
    SHORTEST_SPAN = 2048, /* a multiple of every device's step through a block */
    MOST_BLOCKS = 16384   /* enough to fill a GPU; their counts visit the host */
};

/* Consumes the inputs. */
static kiln_node *run_blocks(kiln_node_kind kind, kiln_dtype dtype, int64_t length, int64_t span, int count,
                             kiln_node *const *inputs)
{
    kiln_node *node = kiln_node_derive(kind, dtype, &(kiln_shape){1, {length}}, count, inputs);
    if (!node)
        return NULL;
    node->span = span;
    if (kiln_evaluate(1, &node, &(kiln_evaluation){.repeats = kind == KILN_NODE_PACK}) == KILN_OK)
        return node;
    kiln_node_release(node);
    return NULL;
}

/* Where each block's selection starts and then where the last one ends, which is `*total`, as a stored node.
 */
static kiln_node *block_offsets(kiln_node *mask, int64_t span, int64_t *total)
{
    int64_t blocks = (mask->count + span - 1) / span;
    kiln_node *counted =
        run_blocks(KILN_NODE_BLOCK_COUNT, KILN_I32, blocks, span, 1, (kiln_node *[]){kiln_node_retain(mask)});
    kiln_node *offsets =
        counted ? kiln_node_allocate(mask->device, KILN_I64, &(kiln_shape){1, {blocks + 1}}) : NULL;
    int32_t *counts = calloc((size_t)blocks, sizeof *counts);
    int64_t *starts = calloc((size_t)blocks + 1, sizeof *starts);
    bool ready = offsets && counts && starts;
    if (offsets && !ready)
        kiln_fail_memory();
    ready = ready &&
            kiln_buffer_read(counted->storage.buffer, 0, counts, (size_t)blocks * sizeof *counts) == KILN_OK;
    for (int64_t block = 0; ready && block < blocks; block++)
        starts[block + 1] = *total += counts[block];
    if (!ready || kiln_buffer_write(offsets->storage.buffer, 0, starts,
                                    ((size_t)blocks + 1) * sizeof *starts) != KILN_OK) {
        kiln_node_release(offsets);
        offsets = NULL;
    }
    free(counts);
    free(starts);
    kiln_node_release(counted);
    return offsets;
}

static kiln_node *pack(kiln_node *values, kiln_node *mask, kiln_node *offsets, int64_t span, int64_t total)
{
    kiln_node *inputs[] = {values, kiln_node_retain(mask), kiln_node_retain(offsets)};
    return run_blocks(KILN_NODE_PACK, values ? values->dtype : KILN_BOOL, total, span, 3, inputs);
}

kiln_node *kiln_eval_compact(kiln_node *values, kiln_node *mask)
{
    kiln_node *result = NULL, *offsets = NULL;
    int64_t total = 0, span = SHORTEST_SPAN;
    if (values && mask && values->count == 0) {
        result = kiln_node_retain(values);
    } else if (values && mask) {
        while (values->count / span > MOST_BLOCKS && span < INT32_MAX / 2)
            span *= 2;
        offsets = block_offsets(mask, span, &total);
    }
    if (offsets && kiln_dtype_is(values->dtype, KILN_CLASS_COMPLEX)) {
        kiln_node *real = pack(kiln_node_part(kiln_node_retain(values), 0), mask, offsets, span, total);
        kiln_node *imaginary = pack(kiln_node_part(kiln_node_retain(values), 1), mask, offsets, span, total);
        result = kiln_eval_contiguous(kiln_node_complex("compact", real, imaginary));
    } else if (offsets) {
        result = pack(kiln_node_retain(values), mask, offsets, span, total);
    }
    kiln_node_release(offsets);
    kiln_node_release(values);
    kiln_node_release(mask);
    return result;
}
