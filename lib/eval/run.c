/* Runs a plan: binds the walk's buffers and scalars, launches, and gives the results to their nodes. */
#include "eval/plan.h"

#include "base/error.h"
#include "base/trace.h"
#include "eval/counters.h"
#include "graph/life.h"

#include <inttypes.h>
#include <stdlib.h>

/* Compiles all of the plan's kernels that need it as one program: a driver's cost is mostly for each program.
 */
static kiln_status make_ready(const kiln_plan *plan)
{
    kiln_routine **missing = NULL;
    int count = 0;
    for (int j = 0; j < plan->job_count; j++) {
        kiln_routine *routine = plan->jobs[j].routine;
        if (kiln_routine_is_ready(routine))
            continue;
        if (!missing)
            missing = (kiln_routine **)calloc((size_t)plan->job_count, sizeof(kiln_routine *));
        if (!missing)
            return kiln_fail_memory();
        int i = 0;
        while (i < count && missing[i] != routine)
            i++;
        missing[i] = routine;
        count += i == count;
    }
    kiln_status status = count ? kiln_routines_compile(missing, count) : KILN_OK;
    free((void *)missing);
    return status;
}

static void set_claims(const kiln_plan *plan, const kiln_walk *walk, bool claimed)
{
    for (int v = 0; v < walk->count; v++)
        if (plan->slots[v].published) {
            kiln_node_lock(walk->vertices[v].node);
            atomic_store_explicit(&walk->vertices[v].node->writing, claimed ? kiln_process_mark : 0,
                                  memory_order_release);
            kiln_node_unlock(walk->vertices[v].node);
        }
}

/* Whether the donor's buffer dies with this evaluation: nothing outside the walk refers to the donor, or to
 * any lazy node above it that stays lazy. Another thread's walk counts as such a reference. */
static bool is_dying(const kiln_plan *plan, const kiln_walk *walk, int donor)
{
    const kiln_buffer *buffer = walk->vertices[donor].node->storage.buffer;
    if (buffer->foreign || walk->vertices[donor].node->storage.offset != 0 ||
        atomic_load(&buffer->references) != 1)
        return false;
    /* Marks the donor and what stays lazy above it. */
    for (int v = donor; v < walk->count; v++) {
        kiln_vertex *vertex = &walk->vertices[v];
        vertex->marked = v == donor;
        for (int i = 0; i < vertex->inputs; i++)
            vertex->marked |= vertex->in[i] >= donor && walk->vertices[vertex->in[i]].marked;
        vertex->marked &= !plan->slots[v].published;
    }
    /* Downwards, as another thread's walk takes its references. */
    for (int v = walk->count - 1; v >= donor; v--) {
        const kiln_vertex *vertex = &walk->vertices[v];
        if (vertex->marked && kiln_vertex_is_held(vertex))
            return false;
    }
    return kiln_walk_is_current(walk);
}

/* Hands the donor's buffer to the heir if nothing will miss it. Other threads then wait for the results
 * instead of walking down to the donor. */
static bool donate(kiln_plan *plan, const kiln_walk *walk, const kiln_job *job)
{
    kiln_buffer *buffer = walk->vertices[job->donor].node->storage.buffer;
    size_t bytes = plan->slots[job->heir].bytes;
    if (buffer->bytes > bytes + bytes / 2 || !is_dying(plan, walk, job->donor))
        return false;
    set_claims(plan, walk, true);
    if (is_dying(plan, walk, job->donor))
        plan->buffers[job->heir] = kiln_buffer_retain(buffer);
    return true;
}

KILN_INLINE kiln_buffer *buffer_of(kiln_plan *plan, const kiln_walk *walk, int slot)
{
    size_t bytes = plan->slots[slot].bytes;
    if (bytes == 0)
        return walk->vertices[slot].node->storage.buffer;
    if (!plan->buffers[slot]) {
        plan->buffers[slot] = kiln_buffer_new(walk->device, bytes);
        kiln_thread_counters.bytes_stored += bytes;
    }
    return plan->buffers[slot];
}

static kiln_status start(kiln_device *device, const kiln_job *job, const kiln_launch *launch)
{
    kiln_routine *routine = job->routine;
    void *function = atomic_load_explicit(&routine->function, memory_order_acquire);
    if (!function) {
        kiln_routine_warm(routine, job->cycles);
        function = atomic_load_explicit(&routine->function, memory_order_acquire);
    }
    if (kiln_tracing(KILN_TRACE_FUSION))
        kiln_job_trace(job, job->words, !function);
    kiln_thread_counters.launches++;
    kiln_thread_counters.interpreted += !function;
    return function ? kiln_device_launch(device, function, launch)
                    : device->plugin->interpret(device->state, routine->interpreted, launch);
}

static kiln_status run_job(kiln_plan *plan, const kiln_walk *walk, int j)
{
    const kiln_job *job = &plan->jobs[j];
    uint32_t buffers = job->kernel->buffer_count;
    for (uint32_t b = 0; b < buffers; b++) {
        const kiln_buffer *buffer = buffer_of(plan, walk, job->slots[b]);
        if (!buffer)
            return kiln_failure_code();
        job->arguments[b].data = buffer->memory;
    }
    for (const kiln_binding *binding = job->bindings, *end = binding + job->binding_count; binding < end;
         binding++) {
        const kiln_node *node = walk->vertices[binding->vertex].node;
        job->words[binding->word] =
            binding->base + (binding->scale ? (uint64_t)(node->storage.offset * binding->scale) : node->bits);
    }
    kiln_status status = start(
        walk->device, job, &(kiln_launch){job->groups, job->kernel->group_size, buffers + 1, job->arguments});
    for (uint32_t b = 0; b < buffers && j + 1 < plan->job_count; b++) {
        int slot = job->slots[b];
        if (plan->buffers[slot] && plan->slots[slot].last_job == j && !plan->slots[slot].published) {
            kiln_buffer_release(plan->buffers[slot]);
            plan->buffers[slot] = NULL;
        }
    }
    return status;
}

/* Before the launches, clears the status of the index checks; after them, waits and reports a bad index. */
static __attribute__((noinline, cold)) kiln_status exchange_checks(kiln_plan *plan, const kiln_walk *walk,
                                                                   bool after)
{
    size_t bytes = plan->slots[walk->count].bytes;
    kiln_buffer *buffer = buffer_of(plan, walk, walk->count);
    int64_t *bad = buffer ? calloc((size_t)plan->check_count, sizeof *bad) : NULL;
    if (!bad)
        return buffer ? kiln_fail_memory() : kiln_failure_code();
    kiln_status status =
        after ? kiln_buffer_read(buffer, 0, bad, bytes) : kiln_buffer_write(buffer, 0, bad, bytes);
    for (int i = 0; i < plan->check_count && status == KILN_OK; i++)
        if (bad[i])
            status = kiln_fail(KILN_ERROR_INDEX,
                               "index %" PRId64 " is out of range for an axis of length %" PRId64, bad[i],
                               plan->check_lengths[i]);
    free(bad);
    return status;
}

kiln_status kiln_plan_run(kiln_plan *plan, const kiln_walk *walk)
{
    kiln_status status = make_ready(plan);
    bool claimed = false;
    if (status == KILN_OK && plan->check_count)
        status = exchange_checks(plan, walk, false);
    for (int j = 0; j < plan->job_count && status == KILN_OK; j++) {
        claimed = plan->jobs[j].donor >= 0 && donate(plan, walk, &plan->jobs[j]);
        status = run_job(plan, walk, j);
    }
    if (status == KILN_OK && plan->check_count)
        status = exchange_checks(plan, walk, true);
    for (int i = 0, slot; (slot = plan->owned[i]) >= 0; i++) {
        if (!plan->buffers[slot])
            continue;
        if (status == KILN_OK && slot < walk->count && plan->slots[slot].published)
            kiln_node_settle(walk->vertices[slot].node, plan->buffers[slot], 0, plan->slots[slot].order);
        else
            kiln_buffer_release(plan->buffers[slot]);
        plan->buffers[slot] = NULL;
    }
    if (claimed)
        set_claims(plan, walk, false);
    return status;
}
