/* Matrix products. A GPU gets CLBlast. On a device that is the host's CPU, CLBlast's kernels are slower than
 * Kiln's generated ones, and mapping a buffer costs no copy, so there the work goes to OpenBLAS. */
#include "opencl/opencl.h"

#include "common/tiles.h"

#include <sched.h>
#include <stdlib.h>

/* Multiplications that take about a hundred microseconds, which pays for starting a thread. */
enum { LEAST_GROUP_WORK = 1 << 23 };

static bool uses_host(const kiln_opencl_device *device)
{
    return device->card->info.kind == KILN_DEVICE_CPU && device->card->info.schedule == KILN_SCHEDULE_CPU &&
           device->api->clEnqueueMapBuffer && device->api->clEnqueueUnmapMemObject;
}

const char *kiln_opencl_gemm_library(void *state)
{
    return uses_host(state) ? kiln_openblas_load(kiln_core) : kiln_clblast_find();
}

typedef struct crew {
    int64_t groups;
    _Atomic int64_t next;
    kiln_group_work *work;
    const void *context;
} crew;

static void *take_groups(void *shared)
{
    crew *team = shared;
    for (int64_t group; (group = atomic_fetch_add(&team->next, 1)) < team->groups;)
        team->work(team->context, group, 0);
    return NULL;
}

/* Threads that end with the product, since a pool's idle ones would spin beside the driver's. The caller does
 * the share of any that cannot start. */
static void run_groups(int64_t groups, kiln_group_work *work, const void *context)
{
    crew team = {.groups = groups, .work = work, .context = context};
    cpu_set_t cores;
    int64_t wanted = sched_getaffinity(0, sizeof cores, &cores) == 0 && CPU_COUNT(&cores) < groups
                         ? CPU_COUNT(&cores)
                         : groups;
    pthread_t *threads = calloc((size_t)wanted, sizeof(pthread_t));
    int64_t started = 0;
    while (threads && started < wanted - 1 &&
           pthread_create(&threads[started], NULL, take_groups, &team) == 0)
        started++;
    take_groups(&team);
    while (started > 0)
        pthread_join(threads[--started], NULL);
    free(threads);
}

/* The elements from the first of some matrices to the end of the last. */
static int64_t reach_of(const kiln_gemm_job *job, const kiln_matrices *matrices, int64_t rows,
                        int64_t columns)
{
    return (job->batches - 1) * matrices->batch_stride +
           ((matrices->transposed ? columns : rows) - 1) * matrices->pitch +
           (matrices->transposed ? rows : columns);
}

static kiln_status multiply_on_host(kiln_opencl_device *device, const kiln_gemm_job *job)
{
    enum { RESULT = 2 };
    kiln_gemm_job mapped = *job;
    const kiln_matrices *const given[] = {&job->a, &job->b, &job->result};
    kiln_matrices *const on_host[] = {&mapped.a, &mapped.b, &mapped.result};
    const int64_t reaches[] = {reach_of(job, &job->a, job->rows, job->depth),
                               reach_of(job, &job->b, job->depth, job->columns),
                               reach_of(job, &job->result, job->rows, job->columns)};
    cl_int error = CL_SUCCESS;
    int count = 0;
    /* The queue is in order, so waiting for the last waits for all. */
    for (; count <= RESULT; count++) {
        on_host[count]->offset = 0;
        on_host[count]->memory = device->api->clEnqueueMapBuffer(
            device->commands, given[count]->memory, count == RESULT,
            count == RESULT ? CL_MAP_WRITE : CL_MAP_READ, (size_t)(given[count]->offset * job->element_bytes),
            (size_t)(reaches[count] * job->element_bytes), 0, NULL, NULL, &error);
        if (error != CL_SUCCESS)
            break;
    }
    bool done = error == CL_SUCCESS && kiln_multiply_tiles(&mapped, LEAST_GROUP_WORK, run_groups);
    while (count-- > 0) {
        cl_int unmapped = device->api->clEnqueueUnmapMemObject(device->commands, given[count]->memory,
                                                               on_host[count]->memory, 0, NULL, NULL);
        error = error == CL_SUCCESS ? unmapped : error;
    }
    if (error != CL_SUCCESS)
        return kiln_opencl_fail(device, "clEnqueueMapBuffer", error);
    return done ? KILN_OK : kiln_out_of_memory();
}

kiln_status kiln_opencl_gemm(void *state, const kiln_gemm_job *job)
{
    kiln_opencl_device *device = state;
    kiln_status status = kiln_queue_check(&device->queue);
    if (status != KILN_OK)
        return status;
    return uses_host(device) ? multiply_on_host(device, job) : kiln_clblast_multiply(device, job);
}
