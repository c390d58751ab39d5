/* Sizes a layer's tasks for the caches and the threads, and lists the offsets that all of them use. */
#include "layer_plan.h"

#include "loops.h"

#include <stdlib.h>

enum {
    RANK = KILN_LAYER_RANK,
    LAST = RANK - 1,
    /* A thread's frame and sums, which share its second-level cache with the panels. */
    FRAME_BYTES = 256 << 10,
    SUM_BYTES = 400 << 10,
    /* Enough that copying the frame costs little beside its products. */
    GROUP_VECTORS = 8,
    /* Enough that packing the weights does. In a gradient they are the terms of one sweep. */
    MOST_POSITIONS = 1024,
    MOST_GRADIENT_POSITIONS = 512,
    /* Terms in one sweep of a layer, unless a channel has more. */
    MOST_DEPTH = 288,
    /* Turning a vector of sums round costs as much as this many more terms. */
    TURNING_TERMS = 8,
    /* Lanes follow a row only if it splits into this many phases or fewer. */
    MOST_PHASES = 8,
    /* Multiplications that pay for a thread's wake-up. */
    LEAST_TASK_WORK = 1 << 19
};

typedef kiln_layer_plan plan;

int64_t kiln_list_offsets(int64_t *offsets, const int64_t *sizes, const int64_t *steps, int rank)
{
    int64_t count = 1;
    offsets[0] = 0;
    for (int i = rank - 1; i >= 0; count *= sizes[i--])
        for (int64_t n = 1; n < sizes[i]; n++)
            for (int64_t j = 0; j < count; j++)
                offsets[n * count + j] = offsets[j] + n * steps[i];
    return count;
}

static bool suits_rows(const plan *p)
{
    const kiln_layer_job *job = p->job;
    int64_t width = job->axis[LAST].count;
    double depth = (double)(job->channels * p->taps);
    /* Vectors along a row straddle cache lines, which costs them an eighth. */
    double along_rows =
        1.125 * depth * (double)job->filters * (double)kiln_whole_vectors(p, width) / (double)width;
    return !job->shares && job->axis[LAST].stride <= MOST_PHASES &&
           along_rows < (depth + TURNING_TERMS) * (double)kiln_whole_vectors(p, job->filters);
}

/* Sets the boxes, of up to so many positions, and returns the elements that one covers of a channel. */
static double size_boxes(plan *p, int64_t positions)
{
    p->boxes = 1;
    double covered = 1;
    for (int i = RANK; i >= 0; i--) {
        int64_t count = kiln_count_along(p->job, i);
        p->most[i] = kiln_even_piece(count, positions);
        p->boxes *= kiln_divide_up(count, p->most[i]);
        positions /= i == RANK && p->along_rows ? kiln_whole_vectors(p, count) : count;
        covered *= (double)(i ? kiln_extent_of(&p->job->axis[i - 1], p->most[i]) : p->most[i]);
    }
    return covered;
}

static void size_frame(plan *p)
{
    const kiln_layer_axis *axis = p->job->axis;
    p->phases = p->along_rows ? axis[LAST].stride : 1;
    p->phase_length = kiln_divide_up(kiln_extent_of(&axis[LAST], p->most[RANK]), p->phases);
    p->pitch[RANK] = 1;
    p->pitch[LAST] = p->phases * p->phase_length;
    for (int i = LAST - 1; i >= 0; i--)
        p->pitch[i] = p->pitch[i + 1] * kiln_extent_of(&axis[i], p->most[i + 1]);
    /* An odd number of vectors spreads the channels over the cache's sets. */
    p->channel_pitch = (kiln_divide_up(p->most[0] * p->pitch[0], p->loops->lanes) | 1) * p->loops->lanes;
}

static void size_groups(plan *p)
{
    const kiln_layer_job *job = p->job;
    int64_t lanes = p->loops->lanes, sums = SUM_BYTES / p->loops->size, frame = FRAME_BYTES / p->loops->size;
    p->filters = lanes * kiln_even_piece(kiln_divide_up(job->filters, lanes),
                                         kiln_lesser(GROUP_VECTORS, sums / lanes / p->taps));
    p->filter_groups = kiln_divide_up(job->filters, p->filters);
    int64_t positions =
        job->shares ? MOST_GRADIENT_POSITIONS : kiln_lesser(MOST_POSITIONS, sums / p->filters);
    while (size_boxes(p, positions) > (double)frame && positions > 1)
        positions /= 2;
    size_frame(p);
    int64_t terms = job->shares ? sums / p->filters : MOST_DEPTH;
    p->channels = kiln_even_piece(job->channels, kiln_lesser(terms / p->taps, frame / p->channel_pitch));
}

static int64_t count_tasks(plan *p)
{
    const kiln_layer_job *job = p->job;
    return p->tasks = p->filter_groups *
                      (job->shares ? job->shares * kiln_divide_up(job->channels, p->channels) : p->boxes);
}

/* The threads have a say only in what does not change the order of a sum: a layer's boxes, and a gradient's
 * groups of channels. */
static void balance(plan *p)
{
    const kiln_layer_job *job = p->job;
    double worth = (double)job->filters * (double)(job->channels * p->taps) / LEAST_TASK_WORK;
    for (int i = 0; i <= RANK; i++)
        worth *= (double)kiln_count_along(job, i);
    int64_t threads = worth < kiln_cpu.threads ? 1 + (int64_t)worth : kiln_cpu.threads;
    while (!kiln_is_balanced(count_tasks(p), threads)) {
        if (job->shares && p->channels > 1)
            p->channels = kiln_even_piece(job->channels, p->channels - 1);
        else if (!job->shares && kiln_volume(p->most, 1 + RANK) > p->loops->lanes)
            size_boxes(p, kiln_volume(p->most, 1 + RANK) - 1);
        else
            break;
    }
    size_frame(p);
}

static bool list_terms(plan *p)
{
    const kiln_layer_job *job = p->job;
    int64_t terms = p->channels * p->taps, rows = job->shares ? kiln_volume(p->most, 1 + RANK) : terms;
    p->in_frame = malloc((size_t)(2 * terms + rows) * sizeof(int64_t));
    if (!p->in_frame)
        return false;
    p->in_weights = p->in_frame + terms;
    p->in_panel = p->in_weights + terms;
    int64_t sizes[1 + RANK] = {p->channels}, steps[1 + RANK] = {p->channel_pitch};
    for (int i = 0; i < RANK; i++) {
        sizes[1 + i] = job->axis[i].taps;
        steps[1 + i] = job->axis[i].dilation * p->pitch[1 + i];
    }
    kiln_list_offsets(p->in_weights, sizes, job->weights.stride + 1, 1 + RANK);
    kiln_list_offsets(p->in_frame, sizes, steps, 1 + RANK);
    for (int64_t term = 0; term < terms && p->phases > 1; term++) {
        int64_t reach = term % sizes[RANK] * steps[RANK];
        p->in_frame[term] += reach % p->phases * p->phase_length + reach / p->phases - reach;
    }
    kiln_list_offsets(p->in_panel, &rows, &p->loops->lanes, 1);
    return true;
}

bool kiln_layer_plan_make(plan *p, const kiln_layer_job *job)
{
    *p = (plan){job, kiln_cpu.isa->loops->products[job->dtype == KILN_F64],
                .taps = job->axis[0].taps * job->axis[1].taps * job->axis[2].taps};
    p->along_rows = suits_rows(p);
    size_groups(p);
    balance(p);
    return list_terms(p);
}
