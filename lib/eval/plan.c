/* Makes a plan: fuses, schedules each group, and works out when each buffer is needed. */
#include "eval/plan.h"

#include "base/error.h"
#include "eval/fusion.h"
#include "eval/schedule.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* Counting aliases. Past this, compile time and spills cost more than a trip through memory. */
    MOST_STEPS = 2048,
    MOST_PASSES = 24,
    /* Overwriting an input saves cache and memory; below this size the check costs more than that. */
    FEWEST_DONATED_BYTES = 32768
};

kiln_job *kiln_plan_add_job(kiln_plan *plan)
{
    kiln_job *jobs = reallocarray(plan->jobs, (size_t)plan->job_count + 1, sizeof *jobs);
    if (!jobs) {
        kiln_fail_memory();
        return NULL;
    }
    plan->jobs = jobs;
    jobs[plan->job_count] = (kiln_job){.heir = -1, .donor = -1};
    return &jobs[plan->job_count++];
}

int kiln_plan_add_slot(kiln_plan *plan, size_t bytes)
{
    kiln_slot *slots = reallocarray(plan->slots, (size_t)plan->slot_count + 1, sizeof *slots);
    if (!slots) {
        kiln_fail_memory();
        return -1;
    }
    plan->slots = slots;
    slots[plan->slot_count] = (kiln_slot){.bytes = bytes};
    return plan->slot_count++;
}

void kiln_plan_free(kiln_plan *plan)
{
    if (!plan)
        return;
    for (kiln_job *job = plan->jobs; job && job < plan->jobs + plan->job_count; job++) {
        if (job->routine)
            kiln_routine_release(job->routine);
        else
            free(job->kernel);
        free(job->words);
        free(job->arguments);
        free(job->slots);
        free(job->bindings);
    }
    free(plan->jobs);
    free(plan->slots);
    free(plan->owned);
    free(plan->check_lengths);
    free((void *)plan->buffers);
    free(plan);
}

static kiln_status describe_slots(kiln_plan *plan, const kiln_fusion *fusion)
{
    const kiln_walk *walk = fusion->walk;
    plan->slot_count = walk->count + 1;
    plan->check_count = fusion->check_count;
    plan->slots = calloc((size_t)plan->slot_count, sizeof *plan->slots);
    plan->check_lengths = calloc((size_t)plan->check_count + 1, sizeof *plan->check_lengths);
    if (!plan->slots || !plan->check_lengths)
        return kiln_fail_memory();
    for (int v = 0; v < walk->count; v++) {
        const kiln_vertex *vertex = &walk->vertices[v];
        if (!fusion->facts[v].stored)
            continue;
        if (kiln_shape_check("eval", &vertex->node->shape, vertex->node->dtype) != KILN_OK)
            return kiln_failure_code();
        plan->slots[v].bytes = (size_t)vertex->node->count * kiln_dtypes[vertex->node->dtype].size;
        plan->slots[v].order = fusion->facts[v].order;
        /* A summary much smaller than its data costs little to keep, and much to compute again. */
        plan->slots[v].published = vertex->wanted || vertex->node->count <= vertex->largest / 16;
    }
    plan->slots[walk->count] =
        (kiln_slot){.bytes = (size_t)plan->check_count * sizeof(int64_t), .published = true};
    for (const kiln_group *group = fusion->groups; group < fusion->groups + fusion->group_count; group++)
        for (int s = 0; s < group->draft.count; s++)
            if (group->draft.steps[s].kind == KILN_STEP_CHECK)
                plan->check_lengths[group->draft.steps[s].literal] = group->draft.steps[s].offset;
    return KILN_OK;
}

static kiln_status draft_plan(kiln_plan *plan, const kiln_walk *walk, int most_steps)
{
    kiln_fusion fusion;
    kiln_status status = kiln_fuse(&fusion, walk, most_steps);
    if (status == KILN_OK)
        status = describe_slots(plan, &fusion);
    for (int g = fusion.group_count - 1; g >= 0 && status == KILN_OK; g--)
        status = kiln_schedule_boxes(plan, walk, &fusion.groups[g].draft);
    kiln_fusion_close(&fusion);
    return status;
}

static bool fits_device(const kiln_plan *plan, const kiln_device *device)
{
    for (const kiln_job *job = plan->jobs; job < plan->jobs + plan->job_count; job++) {
        const kiln_kernel *kernel = job->kernel;
        size_t by_value = device->info.dialect == KILN_DIALECT_HOST ? 1 : kernel->word_count;
        if (kernel->buffer_count > KILN_MAX_BUFFERS || kernel->word_count > KILN_MAX_WORDS ||
            kernel->passes > MOST_PASSES ||
            (kernel->buffer_count + by_value) * sizeof(uint64_t) > device->info.max_argument_bytes)
            return false;
    }
    return true;
}

/* Whether `store` is the only effect, and every read of `buffer` is of the very element that it then writes.
 */
static bool reads_in_step(const kiln_kernel *kernel, int buffer, const kiln_step *store, const kiln_job *job)
{
    for (const kiln_step *step = kernel->steps; step < store; step++)
        if (kiln_step_is_effect(step) ||
            (step->kind == KILN_STEP_LOAD && step->buffer == buffer &&
             (step->inputs || step->type != store->type || step->literal || job->words[step->word] ||
              memcmp(step->stride, store->stride, sizeof step->stride) != 0)))
            return false;
    return true;
}

/* Finds an input that the last kernel could overwrite with its result, should nothing else see it. Nothing
 * can fail after that kernel, so the graph stays fit to retry. */
static void find_donor(kiln_plan *plan, const kiln_walk *walk)
{
    kiln_job *job = &plan->jobs[plan->job_count - 1];
    const kiln_kernel *kernel = job->kernel;
    const kiln_step *store = &kernel->steps[kernel->step_count - 1];
    int heir = job->slots[store->buffer];
    if (kernel->passes || plan->check_count || plan->slots[heir].bytes < FEWEST_DONATED_BYTES ||
        !plan->slots[heir].published || walk->vertices[heir].node->dtype != store->type)
        return;
    for (const kiln_job *earlier = plan->jobs; earlier < job; earlier++)
        for (int buffer = 0; buffer < earlier->kernel->buffer_count; buffer++)
            if (earlier->slots[buffer] == heir)
                return; /* this kernel makes only one box of it */
    for (int buffer = 0; buffer < kernel->buffer_count; buffer++) {
        int slot = job->slots[buffer];
        if (slot < walk->count && walk->vertices[slot].kind == KILN_NODE_STORED &&
            walk->vertices[walk->count - 1].kind != KILN_NODE_WRITE &&
            reads_in_step(kernel, buffer, store, job)) {
            job->heir = heir;
            job->donor = slot;
            return;
        }
    }
}

static kiln_status prepare_arguments(kiln_job *job)
{
    int buffers = job->kernel->buffer_count;
    job->arguments = calloc((size_t)buffers + 1, sizeof *job->arguments);
    if (!job->arguments)
        return kiln_fail_memory();
    for (int b = 0; b < buffers; b++)
        job->arguments[b].kind = KILN_ARGUMENT_MEMORY;
    job->arguments[buffers] = (kiln_argument){.kind = KILN_ARGUMENT_BLOCK,
                                              .bytes = job->kernel->word_count * sizeof *job->words,
                                              .data = job->words};
    return KILN_OK;
}

static kiln_status complete(kiln_plan *plan, const kiln_walk *walk)
{
    plan->buffers = (kiln_buffer **)calloc((size_t)plan->slot_count, sizeof(kiln_buffer *));
    plan->owned = calloc((size_t)plan->slot_count + 1, sizeof *plan->owned);
    if (!plan->buffers || !plan->owned)
        return kiln_fail_memory();
    int *owned = plan->owned;
    for (int slot = 0; slot < plan->slot_count; slot++)
        if (plan->slots[slot].bytes > 0)
            *owned++ = slot;
    *owned = -1;
    if (plan->job_count > 0)
        find_donor(plan, walk);
    for (int j = 0; j < plan->job_count; j++) {
        kiln_job *job = &plan->jobs[j];
        for (int buffer = 0; buffer < job->kernel->buffer_count; buffer++)
            plan->slots[job->slots[buffer]].last_job = j;
        job->routine = kiln_routine_for(walk->device, &job->kernel);
        if (!job->routine || prepare_arguments(job) != KILN_OK)
            return kiln_failure_code();
    }
    return KILN_OK;
}

kiln_plan *kiln_plan_make(const kiln_walk *walk)
{
    /* How many arguments a kernel needs is known only at the end, so one that needs too many is made again,
     * smaller. */
    for (int most_steps = MOST_STEPS; most_steps > 0; most_steps /= 2) {
        kiln_plan *plan = calloc(1, sizeof *plan);
        kiln_status status = plan ? draft_plan(plan, walk, most_steps) : kiln_fail_memory();
        bool fits = plan && status == KILN_OK && fits_device(plan, walk->device);
        if (fits && complete(plan, walk) == KILN_OK)
            return plan;
        kiln_plan_free(plan);
        if (fits || status != KILN_OK)
            return NULL;
    }
    kiln_fail(KILN_ERROR_UNSUPPORTED,
              "eval: %s takes only %u bytes of kernel arguments, too few for one operation",
              walk->device->info.name, walk->device->info.max_argument_bytes);
    return NULL;
}
