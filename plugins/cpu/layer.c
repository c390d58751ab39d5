/* Layers and the gradient of their weights. A thread takes a box of positions, copies what its windows cover
 * of a few channels into a padded frame, and multiplies that where it lies. Vector lanes follow the filters,
 * which wastes nothing on strides or narrow images; with few filters they follow the rows of positions. */
#include "barriers.h"
#include "layer_plan.h"

#include <stdlib.h>
#include <string.h>

enum { RANK = KILN_LAYER_RANK, LAST = RANK - 1 };

/* Images and then positions. */
typedef struct box {
    int64_t first[1 + RANK], size[1 + RANK];
} box;

typedef kiln_layer_plan plan;

/* What one task works in. */
typedef struct room {
    void *frame, *panels, *sums;
    int64_t *starts;
} room;

/* Where the box's windows start in the frame, along its first `rank` axes. */
static int64_t list_windows(const plan *p, const box *b, int rank, int64_t *starts)
{
    int64_t steps[1 + RANK] = {p->pitch[0]};
    for (int i = 0; i < RANK; i++)
        steps[1 + i] = p->pitch[1 + i] * p->job->axis[i].stride;
    return kiln_list_offsets(starts, b->size, steps, rank);
}

static box box_at(const plan *p, int64_t number)
{
    box b;
    for (int i = RANK; i >= 0; i--) {
        int64_t count = kiln_count_along(p->job, i), boxes = kiln_divide_up(count, p->most[i]);
        b.first[i] = number % boxes * p->most[i];
        b.size[i] = kiln_lesser(p->most[i], count - b.first[i]);
        number /= boxes;
    }
    return b;
}

/* Copies the part of the input that the box's windows cover. The rest of the frame keeps its zeros. */
static void fill_frame(const plan *p, const box *b, void *frame, int64_t channel, int64_t channels)
{
    const kiln_layer_job *job = p->job;
    const int64_t *stride = job->input.stride;
    for (int64_t phase = 0; phase < p->phases; phase++) {
        int64_t from = b->first[0] * stride[0] + channel * stride[1], to = phase * p->phase_length,
                size[RANK];
        for (int i = 0; i < RANK; i++) {
            const kiln_layer_axis *axis = &job->axis[i];
            int64_t step = i == LAST ? p->phases : 1, corner = b->first[1 + i] * axis->stride - axis->lead;
            int64_t end = kiln_lesser(corner + kiln_extent_of(axis, b->size[1 + i]), axis->length);
            corner += i == LAST ? phase : 0;
            int64_t skipped = kiln_divide_up(kiln_larger(-corner, 0), step);
            size[i] = kiln_divide_up(kiln_larger(end - corner - skipped * step, 0), step);
            from += (corner + skipped * step) * stride[2 + i];
            to += skipped * p->pitch[1 + i];
        }
        for (int64_t c = 0; c < channels && kiln_volume(size, RANK) > 0; c++)
            for (int64_t n = 0; n < b->size[0]; n++)
                for (int64_t z = 0; z < size[0]; z++) {
                    int64_t written = to + c * p->channel_pitch + n * p->pitch[0] + z * p->pitch[1];
                    int64_t read = from + n * stride[0] + c * stride[1] + z * stride[2];
                    p->loops->copy((kiln_plane){kiln_element_at(p->loops, frame, written), p->pitch[2], 1},
                                   (kiln_plane){kiln_element_at(p->loops, job->input.first, read), stride[3],
                                                stride[4] * p->phases},
                                   size[1], size[2]);
                }
    }
}

static void clear_frame(const plan *p, void *frame)
{
    memset(frame, 0, (size_t)((p->channels * p->channel_pitch + p->loops->lanes) * p->loops->size));
}

/* The outputs of a box lie in runs, each along as many of its last axes as are evenly spaced. Lists where
 * those start and returns their length; `width` is that of a row in the thread's own memory. */
static int64_t list_runs(const plan *p, const box *b, int64_t width, int64_t filter, int64_t *starts,
                         int64_t *count)
{
    const int64_t *stride = p->job->outputs.stride, steps[] = {stride[0], stride[2], stride[3], stride[4]};
    int64_t length = b->size[RANK], first = filter * stride[1];
    int rank = RANK;
    while (rank > 0 && width == b->size[RANK] &&
           (b->size[rank - 1] == 1 || steps[rank - 1] == length * steps[RANK]))
        length *= b->size[--rank];
    *count = kiln_list_offsets(starts, b->size, steps, rank);
    for (int i = 0; i <= RANK; i++)
        first += b->first[i] * steps[i];
    for (int64_t run = 0; run < *count; run++)
        starts[run] += first;
    return length;
}

static bool has_contiguous_terms(const plan *p)
{
    for (int64_t term = 0; term < p->channels * p->taps; term++)
        if (p->in_weights[term] != term)
            return false;
    return true;
}

/* Contiguous terms are turned round in one go, and others a tap at a time. */
static void pack_weights(const plan *p, const kiln_block *block, const void *weights, int64_t filters)
{
    const int64_t *stride = p->job->weights.stride;
    bool contiguous = has_contiguous_terms(p);
    int64_t lanes = p->loops->lanes, taps = contiguous ? 1 : p->taps;
    for (int64_t filter = 0; filter < filters; filter += lanes)
        for (int64_t tap = 0; tap < taps; tap++) {
            void *to = kiln_element_at(p->loops, block->b, filter / lanes * block->b_step + tap * lanes);
            void *from = kiln_element_at(p->loops, weights, filter * stride[0] + p->in_weights[tap]);
            p->loops->copy((kiln_plane){to, taps * lanes, 1},
                           (kiln_plane){from, contiguous ? 1 : stride[1], stride[0]}, block->depth / taps,
                           kiln_lesser(lanes, filters - filter));
        }
}

/* The sums are (filters, rows of positions, whole vectors) if lanes follow the rows, else (positions,
 * filters).
 */
static kiln_block block_of_layer(const plan *p, const box *b, const room *r, int64_t filters)
{
    int64_t lanes = p->loops->lanes, vectors = kiln_divide_up(p->along_rows ? b->size[RANK] : filters, lanes);
    if (!p->along_rows)
        return (kiln_block){.rows = list_windows(p, b, 1 + RANK, r->starts),
                            .vectors = vectors,
                            .a = r->frame,
                            .b = r->panels,
                            .a_rows = r->starts,
                            .a_terms = p->in_frame,
                            .b_terms = p->in_panel,
                            .b_step = p->channels * p->taps * lanes,
                            .sums = r->sums,
                            .pitch = vectors * lanes};
    kiln_list_offsets(r->starts, &filters, p->job->weights.stride, 1);
    return (kiln_block){.rows = filters,
                        .vectors = vectors,
                        .a_rows = r->starts,
                        .a_terms = p->in_weights,
                        .b_terms = p->in_frame,
                        .b_step = lanes,
                        .pitch = list_windows(p, b, RANK, r->starts + filters) * vectors * lanes};
}

static void multiply_rows(const plan *p, const box *b, const room *r, kiln_block block, const void *weights)
{
    block.a = weights;
    for (int64_t row = 0; row < kiln_volume(b->size, RANK); row++) {
        block.b = kiln_element_at(p->loops, r->frame, r->starts[block.rows + row]);
        block.sums = kiln_element_at(p->loops, r->sums, row * block.vectors * p->loops->lanes);
        p->loops->multiply(&block);
    }
}

/* With few terms, copying the sums would cost as much as making them, so they go straight to the outputs. The
 * last vectors of a row overlap those before. */
static void multiply_rows_in_place(const plan *p, const box *b, const room *r, kiln_block block,
                                   const void *weights, int64_t filter)
{
    const kiln_layer_array *outputs = &p->job->outputs;
    int64_t lanes = p->loops->lanes, width = b->size[RANK], *windows = r->starts + block.rows,
            rows = kiln_volume(b->size, RANK);
    /* A tile of one vector is slow, so the last two go together. */
    int64_t leading = width / lanes - (width % lanes && width / lanes % 2 && width > 2 * lanes);
    int64_t *places = windows + rows;
    list_runs(p, b, 0, filter, places, &rows);
    block.a = weights;
    block.pitch = outputs->stride[1];
    for (int64_t row = 0; row < rows; row++)
        for (int64_t left = width; left > 0; left -= block.vectors * lanes) {
            block.vectors = left == width ? leading : kiln_divide_up(left, lanes);
            int64_t first = left == width ? 0 : width - block.vectors * lanes;
            block.b = kiln_element_at(p->loops, r->frame, windows[row] + first);
            block.sums = kiln_element_at(p->loops, outputs->first, places[row] + first);
            p->loops->multiply(&block);
        }
}

/* A box, for a group of filters. */
static void respond(const plan *p, int64_t task, const room *r)
{
    const kiln_layer_job *job = p->job;
    const kiln_product_loops *loops = p->loops;
    box b = box_at(p, task / p->filter_groups);
    int64_t filter = task % p->filter_groups * p->filters;
    int64_t filters = kiln_lesser(p->filters, job->filters - filter);
    kiln_block block = block_of_layer(p, &b, r, filters);
    clear_frame(p, r->frame);
    for (int64_t channel = 0; channel < job->channels; channel += p->channels, block.accumulate = true) {
        int64_t channels = kiln_lesser(p->channels, job->channels - channel);
        const void *weights = kiln_element_at(
            loops, job->weights.first, filter * job->weights.stride[0] + channel * job->weights.stride[1]);
        block.depth = channels * p->taps;
        fill_frame(p, &b, r->frame, channel, channels);
        if (p->along_rows && channels == job->channels && job->outputs.stride[2 + LAST] == 1 &&
            b.size[RANK] >= loops->lanes) {
            multiply_rows_in_place(p, &b, r, block, weights, filter);
            return;
        }
        if (p->along_rows) {
            multiply_rows(p, &b, r, block, weights);
        } else {
            pack_weights(p, &block, weights, filters);
            loops->multiply(&block);
        }
    }
    int64_t width = p->along_rows ? kiln_whole_vectors(p, b.size[RANK]) : b.size[RANK];
    int64_t runs, length = list_runs(p, &b, width, filter, r->starts, &runs);
    kiln_plane from = {.down = p->along_rows ? block.pitch : 1, .across = p->along_rows ? 1 : block.pitch};
    for (int64_t run = 0; run < runs; run++) {
        from.first = kiln_element_at(loops, r->sums, run * kiln_larger(length, width) * from.across);
        loops->copy((kiln_plane){kiln_element_at(loops, job->outputs.first, r->starts[run]),
                                 job->outputs.stride[1], job->outputs.stride[2 + LAST]},
                    from, filters, length);
    }
}

static void pack_gradient(const plan *p, const box *b, const room *r, int64_t filter, int64_t filters)
{
    const kiln_layer_array *outputs = &p->job->outputs;
    int64_t lanes = p->loops->lanes, runs, length = list_runs(p, b, b->size[RANK], filter, r->starts, &runs);
    for (int64_t lane = 0; lane < filters; lane += lanes)
        for (int64_t run = 0; run < runs; run++) {
            int64_t written = lane * kiln_volume(p->most, 1 + RANK) + run * length * lanes;
            int64_t read = r->starts[run] + lane * outputs->stride[1];
            p->loops->copy((kiln_plane){kiln_element_at(p->loops, r->panels, written), lanes, 1},
                           (kiln_plane){kiln_element_at(p->loops, outputs->first, read),
                                        outputs->stride[2 + LAST], outputs->stride[1]},
                           length, kiln_lesser(lanes, filters - lane));
        }
}

/* One share of the boxes, for a group of channels and one of filters. */
static void credit(const plan *p, int64_t task, const room *r)
{
    const kiln_layer_job *job = p->job;
    const kiln_product_loops *loops = p->loops;
    int64_t share = task % job->shares, group = task / job->shares;
    int64_t filter = group % p->filter_groups * p->filters, channel = group / p->filter_groups * p->channels;
    int64_t filters = kiln_lesser(p->filters, job->filters - filter);
    int64_t channels = kiln_lesser(p->channels, job->channels - channel), depth = job->channels * p->taps;
    kiln_block block = {.rows = channels * p->taps,
                        .vectors = kiln_divide_up(filters, loops->lanes),
                        .a = r->frame,
                        .b = r->panels,
                        .a_rows = p->in_frame,
                        .a_terms = r->starts,
                        .b_terms = p->in_panel,
                        .b_step = kiln_volume(p->most, 1 + RANK) * loops->lanes,
                        .sums = r->sums,
                        .pitch = kiln_whole_vectors(p, filters),
                        .accumulate = true};
    memset(r->sums, 0, (size_t)(block.rows * block.pitch * loops->size));
    for (int64_t number = kiln_cpu_share(p->boxes, share, job->shares);
         number < kiln_cpu_share(p->boxes, share + 1, job->shares); number++) {
        box b = box_at(p, number);
        clear_frame(p, r->frame);
        fill_frame(p, &b, r->frame, channel, channels);
        pack_gradient(p, &b, r, filter, filters);
        block.depth = list_windows(p, &b, 1 + RANK, r->starts);
        loops->multiply(&block);
    }
    int64_t written = (share * job->filters + filter) * depth + channel * p->taps;
    loops->copy((kiln_plane){kiln_element_at(loops, job->weights.first, written), depth, 1},
                (kiln_plane){r->sums, 1, block.pitch}, filters, block.rows);
}

static size_t bytes_for(const plan *p, int64_t elements)
{
    return kiln_cpu_round_up((size_t)(elements * p->loops->size), KILN_CPU_ALIGNMENT);
}

static void run_task(const void *context, int64_t task, int worker KILN_CPU_UNUSED)
{
    plan *p = (plan *)context;
    int64_t positions =
        kiln_volume(p->most, RANK) * (p->along_rows ? kiln_whole_vectors(p, p->most[RANK]) : p->most[RANK]);
    size_t frame = bytes_for(p, p->channels * p->channel_pitch + p->loops->lanes);
    size_t outputs = bytes_for(p, positions * p->filters);
    size_t weights = p->along_rows ? 0 : bytes_for(p, p->channels * p->taps * p->filters);
    size_t starts = kiln_cpu_round_up((size_t)(positions + p->filters) * sizeof(int64_t), KILN_CPU_ALIGNMENT);
    char *memory = aligned_alloc(KILN_CPU_ALIGNMENT, frame + outputs + weights + starts);
    if (!memory) {
        p->failed = true;
        return;
    }
    bool credits = p->job->shares > 0;
    room r = {memory, memory + frame, memory + frame + (credits ? outputs : weights),
              (void *)(memory + frame + outputs + weights)};
    /* Lanes beyond the filters are multiplied too, and stray numbers could be slow. */
    if (p->job->filters % p->loops->lanes)
        memset(r.panels, 0, credits ? outputs : weights);
    (credits ? credit : respond)(p, task, &r);
    free(memory);
}

kiln_status kiln_cpu_layer(void *device KILN_CPU_UNUSED, const kiln_layer_job *job)
{
    plan p;
    if (!kiln_layer_plan_make(&p, job))
        return kiln_cpu_fail_memory();
    kiln_cpu_run_groups(p.tasks, run_task, &p);
    free(p.in_frame);
    return p.failed ? kiln_cpu_fail_memory() : KILN_OK;
}
