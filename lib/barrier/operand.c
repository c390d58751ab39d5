/* Gives a barrier an operand that its result can take the place of. */
#include "barrier/device.h"

/* Below this a second buffer is no burden, and the operand is better kept for whoever reads it next. */
enum { SPARED_BYTES = 1 << 20 };

kiln_node *kiln_barrier_operand(kiln_node *node)
{
    /* A handle is only a hint, so one that holds a lazy value goes on holding it so. But a value that has
     * been computed before, or is a variable's, would be stored anyway. */
    bool stays_lazy = node && !kiln_node_is_stored(node) && node->kind != KILN_NODE_WRITE &&
                      node->count * kiln_dtypes[node->dtype].size >= SPARED_BYTES &&
                      atomic_load(&node->references) > 1 && !atomic_load(&node->seen) &&
                      !atomic_load(&node->variables);
    return stays_lazy ? kiln_eval_copy(node) : kiln_eval_contiguous(node);
}

kiln_node *kiln_barrier_result(kiln_node *operand)
{
    kiln_buffer *buffer = operand->storage.buffer;
    bool unseen = atomic_load(&operand->references) == 1 && atomic_load(&buffer->references) == 1 &&
                  !buffer->foreign && operand->storage.offset == 0;
    return unseen ? kiln_node_retain(operand)
                  : kiln_node_allocate(operand->device, operand->dtype, &operand->shape);
}
