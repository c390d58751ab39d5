/* A plan: the launches that evaluate a walk. It runs any walk with the same key. */
#ifndef KILN_EVAL_PLAN_H
#define KILN_EVAL_PLAN_H

#include "eval/draft.h"
#include "eval/routine.h"
#include "eval/walk.h"

/* More would not fit a CUDA kernel's 4 KiB of arguments; OpenCL's least limit is lower still. */
#define KILN_MAX_BUFFERS 96
#define KILN_MAX_WORDS 400

/* A word that is taken from a vertex at each run: a scalar's bits, or `scale` times a stored array's offset,
 * added to `base`. */
typedef struct kiln_binding {
    int word, vertex;
    int scale; /* 0 for a scalar */
    uint64_t base;
} kiln_binding;

typedef struct kiln_job {
    kiln_kernel *kernel; /* its own until the plan is complete, then the routine's */
    kiln_routine *routine;
    uint64_t *words;
    kiln_argument *arguments; /* the buffers, then the words; both are bound in place */
    int *slots;               /* one for each buffer */
    kiln_binding *bindings;
    int binding_count;
    uint64_t groups;
    double cycles; /* a rough estimate, for one thread */
    /* A result, and a stored vertex that it may overwrite element by element; or both -1. */
    int heir, donor;
} kiln_job;

/* A vertex or a piece of scratch. */
typedef struct kiln_slot {
    size_t bytes; /* 0 unless the plan allocates it */
    int last_job; /* after which it is freed, unless it is published */
    kiln_order order;
    bool published;
} kiln_slot;

typedef struct kiln_plan {
    kiln_job *jobs;
    int job_count;
    kiln_slot *slots; /* the walk's vertices, the status of the checks, then partial results */
    int slot_count;
    int *owned; /* the slots that it allocates, then -1 */
    int64_t *check_lengths;
    int check_count;
    kiln_buffer **buffers; /* one for each slot; all NULL between runs */
} kiln_plan;

/* NULL with an error on failure. */
kiln_plan *kiln_plan_make(const kiln_walk *walk);
void kiln_plan_free(kiln_plan *plan);

/* For the scheduler: a new job, and the number of a new slot or -1. Both record an error on failure. */
kiln_job *kiln_plan_add_job(kiln_plan *plan);
int kiln_plan_add_slot(kiln_plan *plan, size_t bytes);

/* The plan for a walk whose key is made, from the calling thread's cache; valid until the thread's next call.
 */
kiln_plan *kiln_plan_for(const kiln_walk *walk);

/* Runs the plan and stores the published vertices in their nodes. A failure changes no node. */
kiln_status kiln_plan_run(kiln_plan *plan, const kiln_walk *walk);

/* A line of KILN_TRACE=fusion. */
void kiln_job_trace(const kiln_job *job, const uint64_t *words, bool interpreted);

#endif
