/* Products of small stored matrices, which the plugin computes in less time than a kernel takes to start. */
#include "kernel/gemm.h"
#include "ops/gemm.h"

/* One stored matrix. A vector is one row. Borrowed memory is not read before an
 * evaluation. */
typedef struct small_operand {
    const void *first;
    int64_t rows, columns, down, across;
} small_operand;

KILN_INLINE bool is_one_matrix(const kiln_node *node, int rank, small_operand *found)
{
    if (KILN_UNLIKELY(rank == 0 || node->count == 0 || !kiln_node_is_stored(node) ||
                      node->storage.buffer->borrowed))
        return false;
    const kiln_storage *storage = &node->storage;
    int64_t size = kiln_dtypes[node->dtype].size;
    *found = (small_operand){(char *)storage->buffer->memory + storage->offset * size,
                             rank > 1 ? node->shape.size[rank - 2] : 1, node->shape.size[rank - 1],
                             rank > 1 ? storage->stride[rank - 2] : 0, storage->stride[rank - 1]};
    return rank <= 2 || node->count == found->rows * found->columns;
}

/* The ranks are given again, as constants where both are 2. */
KILN_INLINE bool multiply_small(const kiln_node *a, int a_rank, const kiln_node *b, int b_rank,
                                kiln_node **result)
{
    small_operand left, right;
    if (!is_one_matrix(a, a_rank, &left) || !is_one_matrix(b, b_rank, &right))
        return false;
    if (b_rank == 1)
        right = (small_operand){right.first, right.columns, 1, right.across, 1};
    if (KILN_UNLIKELY(left.columns != right.rows ||
                      !kiln_is_small_product(a->dtype, left.rows, right.columns, left.columns)))
        return false;
    kiln_small_product job = {a->dtype, left.rows, right.columns, left.columns, left.first,  right.first,
                              NULL,     left.down, left.across,   right.down,   right.across};
    const kiln_node *model = a_rank < b_rank ? b : a;
    kiln_node *product =
        a_rank > 1 && b_rank > 1   ? kiln_node_allocate_matrices(model, job.rows, job.columns, true, 0)
        : a_rank > 1 || b_rank > 1 ? kiln_node_allocate_vectors(model, a->dtype, job.rows * job.columns)
                                   : kiln_node_allocate(a->device, a->dtype, &(kiln_shape){0});
    *result = product;
    if (KILN_LIKELY(product)) {
        job.result = product->storage.buffer->memory;
        a->device->plugin->multiply_small(a->device->state, &job);
    }
    return true;
}

static __attribute__((noinline)) bool multiply_small_of_any_rank(const kiln_node *a, const kiln_node *b,
                                                                 kiln_node **result)
{
    return multiply_small(a, a->shape.rank, b, b->shape.rank, result);
}

bool kiln_gemm_small(const kiln_node *a, const kiln_node *b, kiln_node **result)
{
    if (KILN_UNLIKELY(!a->device->plugin->multiply_small || b->device != a->device || a->dtype != b->dtype ||
                      a->dtype < KILN_F32))
        return false;
    return KILN_LIKELY(a->shape.rank == 2 && b->shape.rank == 2) ? multiply_small(a, 2, b, 2, result)
                                                                 : multiply_small_of_any_rank(a, b, result);
}
