/* How a layer's job is cut into tasks, and where a task finds each term of its sums. */
#ifndef KILN_CPU_LAYER_PLAN_H
#define KILN_CPU_LAYER_PLAN_H

#include "products.h"

#include <stdatomic.h>

typedef struct kiln_layer_plan {
    const kiln_layer_job *job;
    const kiln_product_loops *loops;
    bool along_rows; /* which way the lanes lie */
    int64_t taps, tasks;
    int64_t most[1 + KILN_LAYER_RANK],
        boxes;                 /* a whole box of images and positions, and how many there are */
    int64_t filters, channels; /* taken at once */
    int64_t filter_groups;
    /* The frame is (channels, images, space...). Where lanes follow a row, the elements that lie a stride
     * apart are stored together, as one of its phases. */
    int64_t channel_pitch, pitch[1 + KILN_LAYER_RANK], phases, phase_length;
    /* The offset of each of those channels' taps in the frame and in the weights, and of a panel's rows. */
    int64_t *in_frame, *in_weights, *in_panel;
    atomic_bool failed;
} kiln_layer_plan;

/* False if memory ran out. Otherwise the caller frees `in_frame`. */
bool kiln_layer_plan_make(kiln_layer_plan *plan, const kiln_layer_job *job);

/* Lists the offset of each element of a box, in row-major order, and returns their number. */
int64_t kiln_list_offsets(int64_t *offsets, const int64_t *sizes, const int64_t *steps, int rank);

static inline int64_t kiln_volume(const int64_t *sizes, int rank)
{
    int64_t volume = 1;
    for (int i = 0; i < rank; i++)
        volume *= sizes[i];
    return volume;
}

static inline int64_t kiln_whole_vectors(const kiln_layer_plan *plan, int64_t count)
{
    return kiln_divide_up(count, plan->loops->lanes) * plan->loops->lanes;
}

/* What so many windows cover. */
static inline int64_t kiln_extent_of(const kiln_layer_axis *axis, int64_t count)
{
    return (count - 1) * axis->stride + (axis->taps - 1) * axis->dilation + 1;
}

/* The images, and then the positions along each axis. */
static inline int64_t kiln_count_along(const kiln_layer_job *job, int i)
{
    return i ? job->axis[i - 1].count : job->images;
}

#endif
