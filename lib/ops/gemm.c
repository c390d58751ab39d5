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
    /* Multiplications in one product, below which a library's call costs more than the arithmetic. */
    LEAST_WORK = 4096,
    /* The same for each product of a batch, where the plugin has loops of its own for small ones. */
    LEAST_LOOPED_WORK = 512,
    LEAST_LOOPED_COMPLEX_WORK = 16,
    /* On the host, a real matrix with sides this long takes so long to read that fusing its product with a
     * vector saves nothing. Fused complex products are slow at any size. */
    LEAST_SIDE_WITH_VECTOR = 16,
    /* Multiplications in the whole batch that a fused kernel does in the time of a launch. It spares small
     * programs the seconds that a device's library takes to load and to compile. */
    LEAST_DEVICE_WORK = 1 << 20
};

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

/* Fills in how a stored node's matrices lie, if a library can read them so. A vector may have no gaps. */
static bool describe(const kiln_node *node, kiln_matrices *matrices)
{
    int last = node->shape.rank - 1;
    const int64_t *size = node->shape.size, *stride = node->storage.stride;
    int64_t across = size[last] == 1 ? 1 : stride[last],
            down = size[last - 1] == 1 ? size[last] : stride[last - 1];
    bool transposed = across != 1;
    *matrices = (kiln_matrices){.memory = node->storage.buffer->memory,
                                .offset = node->storage.offset,
                                .pitch = transposed ? across : down,
                                .transposed = transposed};
    for (int axis = 0; axis < last - 1; axis++)
        if (size[axis] > 1 && stride[axis] < 0)
            return false;
    return (down == 1 || (!transposed && size[last] > 1)) && matrices->pitch >= size[last - transposed] &&
           matrices->pitch <= INT_MAX;
}

/* A lazy matrix is better fused, which never stores it. */
static bool suits_product_with_vector(const kiln_node *matrix)
{
    const int64_t *size = matrix->shape.size + matrix->shape.rank;
    kiln_matrices unused;
    int64_t least = matrix->dtype >= KILN_C64 ? LEAST_SIDE : LEAST_SIDE_WITH_VECTOR;
    return matrix->device->info.host_memory && size[-1] >= least && size[-2] >= least &&
           kiln_node_is_stored(matrix) && !matrix->storage.buffer->borrowed && describe(matrix, &unused);
}

static bool suits_library(const kiln_node *a, const kiln_node *b, const kiln_gemm_job *job)
{
    const kiln_device *device = a->device;
    const int64_t sides[] = {job->rows, job->columns, job->depth};
    int64_t least =
        kiln_has_vector(job) && suits_product_with_vector(job->rows == 1 ? b : a) ? 1 : LEAST_SIDE;
    double work = 1;
    for (int i = 0; i < 3; i++) {
        if (sides[i] < least || sides[i] > INT_MAX)
            return false;
        work *= (double)sides[i];
    }
    double total = work * (double)job->batches;
    bool looped = device->plugin->multiply_small &&
                  work >= (job->dtype >= KILN_C64 ? LEAST_LOOPED_COMPLEX_WORK : LEAST_LOOPED_WORK);
    return device->plugin->gemm && kiln_dtype_is(job->dtype, KILN_CLASS_FLOAT | KILN_CLASS_COMPLEX) &&
           job->batches > 0 && job->batches <= INT_MAX && (looped ? total : work) >= LEAST_WORK &&
           (device->info.host_memory || total >= LEAST_DEVICE_WORK);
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
    if (!suits_library(a, b, &job))
        return KILN_OK;
    kiln_failure saved = kiln_failure_set_aside();
    kiln_status status = require_library(a->device);
    if (status == KILN_OK)
        status = multiply(&job, a, b, shape, result);
    return settle(saved, status) == KILN_ERROR_UNSUPPORTED ? KILN_OK : status;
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
