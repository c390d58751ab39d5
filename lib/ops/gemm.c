/* Decides whether a product goes to the device's library, and describes its operands to it where they lie. */
#include "ops/gemm.h"

#include "backend/library.h"
#include "base/error.h"
#include "base/trace.h"
#include "eval/eval.h"
#include "kernel/gemm.h"

#include <limits.h>

enum {
    /* With a side shorter than this the work is bound by memory, and a fused kernel saves a pass over it. */
    LEAST_SIDE = 3,
    /* Multiplications in the whole batch that a fused kernel does in the time of a launch. It spares small
     * programs the seconds that a device's library takes to load and to compile. */
    LEAST_DEVICE_WORK = 1 << 20
};

static bool suits_library(const kiln_device *device, const kiln_gemm_job *job)
{
    const int64_t sides[] = {job->rows, job->columns, job->depth};
    double work = 1;
    for (int i = 0; i < 3; i++) {
        if (sides[i] < LEAST_SIDE || sides[i] > INT_MAX)
            return false;
        work *= (double)sides[i];
    }
    return device->plugin->gemm && kiln_dtype_is(job->dtype, KILN_CLASS_FLOAT | KILN_CLASS_COMPLEX) &&
           job->batches > 0 && job->batches <= INT_MAX && work >= KILN_LEAST_LIBRARY_WORK &&
           (device->info.host_memory || work * (double)job->batches >= LEAST_DEVICE_WORK);
}

/* A library that does not work costs only time, so its error is traced and taken back. */
static kiln_status settle(kiln_failure saved, kiln_status status)
{
    if (status == KILN_ERROR_UNSUPPORTED)
        kiln_trace(KILN_TRACE_BACKEND, "matmul uses a generated kernel: %s", kiln_failure_message());
    kiln_failure_settle(saved, status == KILN_OK || status == KILN_ERROR_UNSUPPORTED);
    return status;
}

static kiln_status require_library(kiln_device *device)
{
    kiln_status status = kiln_device_check(device);
    if (status != KILN_OK)
        return status;
    const char *files[] = {device->plugin->gemm_library(device->state), NULL};
    if (!files[0])
        return kiln_fail(KILN_ERROR_UNSUPPORTED, "no matrix library is installed for %s", device->info.name);
    return kiln_library_prove(device, KILN_GEMM_CHECK, files);
}

/* Fills in how a stored node's matrices lie, if a library can read them so. */
static bool describe(const kiln_node *node, kiln_matrices *matrices)
{
    int last = node->shape.rank - 1;
    const int64_t *stride = node->storage.stride;
    bool transposed = stride[last] != 1;
    int along = last - transposed;
    *matrices = (kiln_matrices){.memory = node->storage.buffer->memory,
                                .offset = node->storage.offset,
                                .pitch = stride[last - !transposed],
                                .transposed = transposed};
    for (int axis = 0; axis < last - 1; axis++)
        if (node->shape.size[axis] > 1 && stride[axis] < 0)
            return false;
    return stride[along] == 1 && matrices->pitch >= node->shape.size[along] && matrices->pitch <= INT_MAX;
}

/* A new reference to a stored node that `matrices` describes: the node itself if that can be. */
static kiln_node *readable(kiln_node *node, kiln_matrices *matrices)
{
    if (describe(node, matrices))
        return kiln_node_retain(node);
    kiln_node *copy = kiln_eval_copy(kiln_node_retain(node));
    if (copy)
        describe(copy, matrices);
    return copy;
}

/* A stored node's stride along an axis of the result's batch; 0 where it is broadcast. */
static int64_t batch_stride(const kiln_node *node, const kiln_shape *shape, int axis)
{
    axis -= shape->rank - node->shape.rank;
    return axis < 0 || node->shape.size[axis] == 1 ? 0 : node->storage.stride[axis];
}

/* Makes the job's batch the last of the batch's axes, as many as are evenly spaced in all three nodes.
 * Returns the number of axes before them. */
static int merge_batch(kiln_gemm_job *job, kiln_node *const nodes[3])
{
    const kiln_shape *shape = &nodes[2]->shape;
    kiln_matrices *const sides[] = {&job->a, &job->b, &job->result};
    int axes = shape->rank - 2;
    for (job->batches = 1; axes > 0; job->batches *= shape->size[--axes]) {
        for (int i = 0; i < 3 && shape->size[axes - 1] > 1; i++) {
            int64_t stride = batch_stride(nodes[i], shape, axes - 1);
            if (job->batches == 1)
                sides[i]->batch_stride = stride;
            else if (stride != sides[i]->batch_stride * job->batches)
                return axes;
        }
    }
    return 0;
}

static kiln_status run_batches(kiln_gemm_job *job, kiln_node *const nodes[3])
{
    kiln_device *device = nodes[2]->device;
    const kiln_shape *shape = &nodes[2]->shape;
    kiln_matrices *const sides[] = {&job->a, &job->b, &job->result};
    int64_t total = job->batches;
    if (total == 1)
        return device->plugin->gemm(device->state, job);
    int axes = merge_batch(job, nodes);
    kiln_status status = KILN_OK;
    for (int64_t call = 0; call < total / job->batches && status == KILN_OK; call++) {
        for (int i = 0; i < 3; i++) {
            sides[i]->offset = nodes[i]->storage.offset;
            int64_t rest = call;
            for (int axis = axes - 1; axis >= 0; rest /= shape->size[axis--])
                sides[i]->offset += rest % shape->size[axis] * batch_stride(nodes[i], shape, axis);
        }
        status = device->plugin->gemm(device->state, job);
    }
    return status;
}

static kiln_status multiply(kiln_gemm_job *job, kiln_node *a, kiln_node *b, const kiln_shape *shape,
                            kiln_node **result)
{
    kiln_node *nodes[3] = {0};
    if (kiln_eval_nodes(2, (kiln_node *[]){a, b}) == KILN_OK && (nodes[0] = readable(a, &job->a)) != NULL &&
        (nodes[1] = readable(b, &job->b)) != NULL)
        nodes[2] = kiln_node_allocate(a->device, a->dtype, shape);
    if (nodes[2])
        describe(nodes[2], &job->result);
    kiln_status status = nodes[2] ? run_batches(job, nodes) : kiln_failure_code();
    *result = status == KILN_OK ? kiln_node_retain(nodes[2]) : NULL;
    for (int i = 0; i < 3; i++)
        kiln_node_release(nodes[i]);
    return status;
}

static kiln_gemm_job job_for(const kiln_node *a, const kiln_shape *shape)
{
    kiln_gemm_job job = {.dtype = a->dtype,
                         .element_bytes = kiln_dtypes[a->dtype].size,
                         .rows = shape->size[shape->rank - 2],
                         .columns = shape->size[shape->rank - 1],
                         .depth = a->shape.size[a->shape.rank - 1],
                         .batches = 1};
    for (int axis = 0; axis < shape->rank - 2; axis++)
        job.batches *= shape->size[axis];
    return job;
}

kiln_status kiln_gemm(kiln_node *a, kiln_node *b, const kiln_shape *shape, kiln_node **result)
{
    kiln_gemm_job job = job_for(a, shape);
    *result = NULL;
    if (!suits_library(a->device, &job))
        return KILN_OK;
    kiln_failure saved = kiln_failure_set_aside();
    kiln_status status = require_library(a->device);
    if (status == KILN_OK)
        status = multiply(&job, a, b, shape, result);
    return settle(saved, status) == KILN_ERROR_UNSUPPORTED ? KILN_OK : status;
}

/* A stored matrix that is small enough. A vector is one row. Borrowed memory is not read before an
 * evaluation. */
typedef struct small_operand {
    const void *first;
    int64_t rows, columns, down, across;
} small_operand;

KILN_INLINE bool is_small(const kiln_node *node, int rank, small_operand *found)
{
    if (KILN_UNLIKELY(rank == 0 || node->count == 0 || !kiln_node_is_stored(node) ||
                      node->storage.buffer->borrowed))
        return false;
    const kiln_storage *storage = &node->storage;
    int64_t size = node->dtype == KILN_F32 ? sizeof(float) : sizeof(double);
    *found = (small_operand){(char *)storage->buffer->memory + storage->offset * size,
                             rank > 1 ? node->shape.size[rank - 2] : 1, node->shape.size[rank - 1],
                             rank > 1 ? storage->stride[rank - 2] : 0, storage->stride[rank - 1]};
    return KILN_LIKELY(found->rows <= KILN_LONGEST_SMALL_SIDE && found->columns <= KILN_LONGEST_SMALL_SIDE &&
                       (rank <= 2 || node->count == found->rows * found->columns));
}

/* The ranks are given again, as constants where both are 2. */
KILN_INLINE bool multiply_small(const kiln_node *a, int a_rank, const kiln_node *b, int b_rank,
                                kiln_node **result)
{
    small_operand left, right;
    if (!is_small(a, a_rank, &left) || !is_small(b, b_rank, &right))
        return false;
    if (b_rank == 1)
        right = (small_operand){right.first, right.columns, 1, right.across, 1};
    if (KILN_UNLIKELY(left.columns != right.rows))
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
                      (a->dtype != KILN_F32 && a->dtype != KILN_F64)))
        return false;
    return KILN_LIKELY(a->shape.rank == 2 && b->shape.rank == 2) ? multiply_small(a, 2, b, 2, result)
                                                                 : multiply_small_of_any_rank(a, b, result);
}

/* Sums of these are exact in f32 and not in TF32, whose 11 bits cannot hold the larger ones. */
static float check_element(int number)
{
    return (float)(number % 7 == 0 ? 4097 + 2 * number : number % 5 - 2);
}

kiln_status kiln_gemm_check(void)
{
    enum { SIDE = 64, COUNT = SIDE * SIDE };
    kiln_device *device = kiln_device_current();
    kiln_status status = device ? require_library(device) : kiln_failure_code();
    kiln_buffer *buffer = status == KILN_OK ? kiln_buffer_new(device, sizeof(float[3][COUNT])) : NULL;
    if (!buffer)
        return kiln_failure_code();
    float values[3][COUNT];
    for (int i = 0; i < COUNT; i++) {
        values[0][i] = check_element(i);
        values[1][i] = (float)(i % 3 - 1);
        values[2][i] = __builtin_nanf("");
    }
    kiln_gemm_job job = {.dtype = KILN_F32,
                         .element_bytes = sizeof(float),
                         .rows = SIDE,
                         .columns = SIDE,
                         .depth = SIDE,
                         .batches = 1,
                         .a = {.memory = buffer->memory, .pitch = SIDE},
                         .b = {.memory = buffer->memory, .offset = COUNT, .pitch = SIDE},
                         .result = {.memory = buffer->memory, .offset = 2 * COUNT, .pitch = SIDE}};
    status = kiln_buffer_write(buffer, 0, values, sizeof values);
    if (status == KILN_OK)
        status = device->plugin->gemm(device->state, &job);
    if (status == KILN_OK)
        status = kiln_buffer_read(buffer, 0, values, sizeof values);
    kiln_buffer_release(buffer);
    for (int i = 0; i < COUNT && status == KILN_OK; i++) {
        float sum = 0;
        for (int k = 0; k < SIDE; k++)
            sum += values[0][i / SIDE * SIDE + k] * values[1][k * SIDE + i % SIDE];
        if (values[2][i] != sum)
            status = kiln_fail(KILN_ERROR_UNSUPPORTED, "%s gave a wrong product; reinstall it",
                               device->plugin->gemm_library(device->state));
    }
    return status;
}
