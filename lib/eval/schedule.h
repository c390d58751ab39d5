/* Scheduling: lays a fused draft over the machine and turns it into launches. arrange.c orders, merges and
 * splits its axes, mapping*.c choose lanes, threads and tiles, jam.c joins rows, and assemble.c writes the
 * kernel and its words. Whatever affects a result's bits depends on shapes, strides and the device alone. */
#ifndef KILN_EVAL_SCHEDULE_H
#define KILN_EVAL_SCHEDULE_H

#include "eval/plan.h"
#include "kernel/counting.h"

/* The most terms that one lane adds up in turn, which keeps float sums accurate. */
#define KILN_LONGEST_COLUMN 512

/* Rows that jam.c does together: enough to hide a multiply-add's latency; more would run out of registers. */
#define KILN_JAMMED_ROWS 4

/* A CPU sweeps a row of this many vectors in about the time that folding its lanes takes. */
#define KILN_SHORT_ROW_VECTORS 16

/* Where a step stands among the loops; as in kiln_step. */
typedef struct kiln_level {
    uint8_t pass;
    bool inner;
} kiln_level;

/* A draft with no aliases and no dead steps, and what has been decided about it. */
typedef struct kiln_sketch {
    kiln_draft draft;
    const kiln_walk *walk;
    kiln_level *levels;
    int reductions;
    bool jammed;
    kiln_kernel form; /* all but the steps and the counts */
} kiln_sketch;

/* Append the launches for `draft` to the plan: for each of the boxes that partition.c cuts it into, or for
 * the whole. */
kiln_status kiln_schedule_boxes(kiln_plan *plan, const kiln_walk *walk, const kiln_draft *draft);
kiln_status kiln_schedule_draft(kiln_plan *plan, const kiln_walk *walk, const kiln_draft *draft);

/* Chooses `lanes` and `layout`, and returns the axis that the lanes run along. */
int kiln_choose_lanes(kiln_sketch *sketch);

/* With the axes in their final order: chooses the GPU's team, and returns the most inner points that one part
 * should hold, or 0 if the reduction need not be split. */
int64_t kiln_choose_part(kiln_sketch *sketch);

/* Fills in `levels`, `reductions` and the number of passes. False if memory ran out. */
bool kiln_find_levels(kiln_sketch *sketch);

/* cost.c: rough cycles for the whole kernel on one thread, with its lanes along `axis`; and for one turn of
 * its innermost loop. */
double kiln_kernel_cycles(const kiln_sketch *sketch, int axis, int lanes);
double kiln_innermost_cycles(const kiln_sketch *sketch);

/* Rough cycles for one vector of an access whose lanes lie apart along `axis`: moved by itself (cost.c), and
 * as a share of turning whole rows round, which is infinite if that cannot be done (turn.c). */
double kiln_spaced_cycles(const kiln_sketch *sketch, const kiln_draft_step *step, int axis, int lanes);
double kiln_turned_cycles(const kiln_sketch *sketch, const kiln_draft_step *step, int axis, int lanes);

/* turn.c: sets `turned` in the steps where that is the cheaper. */
void kiln_mark_turned(const kiln_sketch *sketch, kiln_kernel *kernel);

/* jam.c, with all else decided. If several rows at a time pay, moves most of the sketch's rows to `jammed`,
 * which may leave none, and returns 1. Otherwise 0, or -1 if memory ran out. `jammed` must be closed in any
 * case. */
int kiln_jam_rows(kiln_sketch *sketch, kiln_sketch *jammed);

/* Chooses tiles and groups, for a job whose kernel and words are complete otherwise. */
void kiln_choose_groups(const kiln_sketch *sketch, kiln_job *job);

/* Those two choices, for each kind of machine. */
int64_t kiln_cpu_part(kiln_sketch *sketch);
int64_t kiln_gpu_part(kiln_sketch *sketch);
void kiln_cpu_groups(const kiln_sketch *sketch, kiln_job *job);
void kiln_gpu_groups(const kiln_sketch *sketch, kiln_job *job);

/* Whether a CPU gains by running the passes together; see kiln_kernel's `staggered`. */
bool kiln_may_stagger(const kiln_sketch *sketch);

/* align.c, with the groups chosen: sets the kernel's `anchor` and its steps' `shift`. */
void kiln_align_runs(const kiln_sketch *sketch, kiln_job *job);

/* Where in its buffer an access starts, for the arrays that the plan is being made for. */
int64_t kiln_first_element(const kiln_sketch *sketch, const kiln_draft_step *step);

/* Whether a kernel reads at places that are not a run. */
bool kiln_kernel_gathers(const kiln_kernel *kernel);

/* foresee.c, with the groups chosen: the kernel's `close_ahead`; and then how many elements ahead of step `s`
 * to prefetch, or 0. */
bool kiln_prefetches_close(const kiln_sketch *sketch, const kiln_job *job);
int64_t kiln_distance_ahead(const kiln_sketch *sketch, const kiln_job *job, int s);

/* Whether some reduction is a search, or the extreme of floats. */
bool kiln_sketch_compares(const kiln_sketch *sketch);

/* Whether some array is contiguous down the rows, and not along them. */
bool kiln_sketch_transposes(const kiln_sketch *sketch);

kiln_status kiln_assemble(const kiln_sketch *sketch, kiln_job *job);

static inline bool kiln_sketch_on_gpu(const kiln_sketch *sketch)
{
    return sketch->walk->device->info.schedule == KILN_SCHEDULE_GPU;
}

/* See kiln_step's `near`. Each step of the stride costs a load and a shuffle, which without AVX-512 takes
 * several instructions. */
static inline bool kiln_stride_is_near(const kiln_sketch *sketch, int64_t stride, int lanes)
{
    int most = sketch->walk->device->info.vector_bytes >= 64 && lanes == 8 ? lanes : lanes / 2;
    return !kiln_sketch_on_gpu(sketch) && (stride == -1 || (stride > 1 && stride <= most));
}

/* Whether it is worth a kernel for each number of channels. */
static inline bool kiln_sketch_may_have_channels(const kiln_sketch *sketch)
{
    enum { FEWEST_POINTS = 4096 };
    return sketch->form.passes == 0 && kiln_draft_points(&sketch->draft, ~0U) >= FEWEST_POINTS;
}

static inline bool kiln_kind_is_access(int kind)
{
    return kind == KILN_STEP_LOAD || kind == KILN_STEP_STORE;
}

#endif
