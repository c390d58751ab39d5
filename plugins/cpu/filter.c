/* Filters of images. A thread pads a patch at a time in a frame of its own, and takes that through every pass
 * while it is in the cache. The inside of a wide patch is read where it lies. */
#include "loops.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* A patch's rows and its bytes across, for one band of taps. Its frame overlaps the next, so for more
     * bands it is taller and narrower. */
    PATCH_ROWS = 4 * KILN_FILTER_LEAST_ROWS,
    PATCH_BYTES = 8192,
    /* A smaller image is likely to be in a core's cache. */
    LEAST_FETCHED_BYTES = 1 << 19,
    /* Rows that are a multiple of this apart compete for the same few sets of the first cache. */
    COLLIDING_BYTES = 2048,
    /* Sparing so many a copy repays padding the ends of the rows apart. */
    LEAST_INSIDE_UNITS = 8,
    /* Padding and storing a vector cost as much as this many taps. */
    MOVING_TAPS = 6,
    /* Products of vectors that take some three microseconds, which pays for another thread. */
    LEAST_GROUP_WORK = 1 << 14
};

typedef struct patches {
    const kiln_filter_job *job;
    const kiln_filter_loops *loops;
    int64_t unit[2];  /* a patch is whole ones, but for the last, which also takes what is left */
    int64_t count[2]; /* how many go down and across an image */
    int64_t most[2], groups;
    atomic_bool failed;
} patches;

static void *element_at(const patches *p, const void *first, int64_t offset)
{
    return (char *)first + offset * p->loops->size;
}

static int64_t frame_height(const patches *p)
{
    return p->most[0] + p->job->axis[0].taps - 1;
}

static int64_t patch_start(const patches *p, int i, int64_t number)
{
    int64_t count = p->job->axis[i].count;
    return number == p->count[i] ? count
                                 : kiln_cpu_share(count / p->unit[i], number, p->count[i]) * p->unit[i];
}

/* Results of one image. */
typedef struct box {
    int64_t image, first[2], size[2];
} box;

static kiln_plane input_at(const patches *p, int64_t image, int64_t row, int64_t column)
{
    const kiln_filter_job *job = p->job;
    return (kiln_plane){
        element_at(p, job->input.first, image * job->image_stride + row * job->input.down + column),
        job->input.down, 1};
}

/* `from` holds what the filter meets in the box. */
static void filter_box(const patches *p, const box *b, kiln_plane from, kiln_plane between, kiln_plane ahead)
{
    const kiln_filter_job *job = p->job;
    const kiln_filter_axis *axis = job->axis;
    void *corner =
        element_at(p, job->result, (b->image * axis[0].count + b->first[0]) * axis[1].count + b->first[1]);
    kiln_filter_pass pass = {{corner, axis[1].count, 1},
                             from,
                             job->weights,
                             b->size[0],
                             b->size[1],
                             axis[0].taps,
                             axis[1].taps,
                             ahead};
    if (job->across.first) {
        p->loops->correlate(&(kiln_filter_pass){between, from, job->weights, b->size[0],
                                                b->size[1] + axis[1].taps - 1, pass.height, .width = 1});
        pass.from = between;
        pass.weights = job->across;
        pass.height = 1;
    }
    (job->weights.first ? p->loops->correlate : p->loops->median)(&pass);
}

/* Integers are padded as they are, in a frame of their own just after this one, and converted from there. */
static void pad(const patches *p, const box *b, const int64_t *reach, kiln_plane frame)
{
    static const kiln_dtype of_size[] = {[1] = KILN_U8, [2] = KILN_U16, [4] = KILN_F32, [8] = KILN_F64};
    const kiln_filter_job *job = p->job;
    const kiln_loops *all = kiln_cpu.isa->loops;
    bool converts = job->input_dtype != job->dtype;
    void *own = converts ? element_at(p, frame.first, frame_height(p) * frame.down) : frame.first;
    all->filters[of_size[kiln_dtypes[job->input_dtype].size]]->pad(job, b->image, b->first, reach,
                                                                   (kiln_plane){own, frame.down, 1});
    if (converts)
        all->typed[job->input_dtype]->convert[job->dtype](frame.first, own, own, own,
                                                          (size_t)(reach[0] * frame.down));
}

static void filter_padded(const patches *p, const box *b, kiln_plane frame, kiln_plane between)
{
    const kiln_filter_axis *axis = p->job->axis;
    const int64_t reach[] = {b->size[0] + axis[0].taps - 1, b->size[1] + axis[1].taps - 1};
    pad(p, b, reach, frame);
    /* The patch below is fetched meanwhile, or padding it would wait for memory. */
    int64_t below = b->first[0] + reach[0] - axis[0].lead;
    bool fetches = p->job->input_dtype == p->job->dtype && below < axis[0].length &&
                   axis[0].length * axis[1].length * p->loops->size >= LEAST_FETCHED_BYTES;
    filter_box(p, b, frame, between, fetches ? input_at(p, b->image, below, b->first[1]) : (kiln_plane){0});
}

/* The columns of a patch that need no padding, in whole units; or none, where they are better copied too. */
static box inside_of(const patches *p, box b)
{
    const kiln_filter_axis *down = &p->job->axis[0], *across = &p->job->axis[1];
    int64_t unit = p->unit[1], end = b.first[1] + b.size[1], top = b.first[0] - down->lead;
    int64_t last = across->length + across->lead - across->taps + 1;
    b.first[1] += kiln_divide_up(kiln_larger(across->lead - b.first[1], 0), unit) * unit;
    b.size[1] = end <= last ? end - b.first[1]
                            : (kiln_lesser(last, end - p->loops->lanes) - b.first[1]) / unit * unit;
    bool collides = (llabs(p->job->input.down) * p->loops->size + KILN_CPU_ALIGNMENT / 2) % COLLIDING_BYTES <
                    KILN_CPU_ALIGNMENT;
    if (top < 0 || top + b.size[0] + down->taps - 1 > down->length || collides || !p->job->weights.first ||
        p->job->input_dtype != p->job->dtype || b.size[1] < LEAST_INSIDE_UNITS * unit)
        b.size[1] = 0;
    return b;
}

static void filter_patch(const patches *p, int64_t number, kiln_plane frame, kiln_plane between)
{
    box b;
    for (int i = 1; i >= 0; number /= p->count[i--]) {
        b.first[i] = patch_start(p, i, number % p->count[i]);
        b.size[i] = patch_start(p, i, number % p->count[i] + 1) - b.first[i];
    }
    b.image = number;
    box inside = inside_of(p, b);
    if (inside.size[1] > 0) {
        int64_t end = b.first[1] + b.size[1];
        if ((b.size[1] = inside.first[1] - b.first[1]) > 0)
            filter_padded(p, &b, frame, between);
        const kiln_filter_axis *axis = p->job->axis;
        filter_box(p, &inside, input_at(p, number, b.first[0] - axis[0].lead, inside.first[1] - axis[1].lead),
                   between, (kiln_plane){0});
        b.first[1] = inside.first[1] + inside.size[1];
        b.size[1] = end - b.first[1];
    }
    if (b.size[1] > 0)
        filter_padded(p, &b, frame, between);
}

static void filter_share(const void *context, int64_t group, int worker KILN_CPU_UNUSED)
{
    patches *p = (patches *)context;
    const kiln_filter_job *job = p->job;
    int64_t lanes = p->loops->lanes, count = job->images * p->count[0] * p->count[1];
    /* An odd number of vectors spreads the rows over the cache's sets. */
    int64_t pitch =
        (kiln_divide_up(kiln_larger(p->most[1], lanes) + job->axis[1].taps - 1, lanes) | 1) * lanes;
    int64_t height = frame_height(p);
    if (job->input_dtype != job->dtype)
        height += kiln_divide_up(height * kiln_dtypes[job->input_dtype].size, p->loops->size);
    int64_t rows = height + (job->across.first ? p->most[0] : 0);
    size_t bytes = (size_t)(rows * pitch * p->loops->size);
    char *memory = malloc(bytes + KILN_CPU_ALIGNMENT);
    if (!memory) {
        p->failed = true;
        return;
    }
    void *aligned = memory + -(uintptr_t)memory % KILN_CPU_ALIGNMENT;
    /* Lanes beyond a narrow image are multiplied too, and stray numbers could be slow. */
    if (p->most[1] < lanes)
        memset(aligned, 0, bytes);
    kiln_plane frame = {aligned, pitch, 1}, between = {element_at(p, aligned, height * pitch), pitch, 1};
    for (int64_t number = kiln_cpu_share(count, group, p->groups);
         number < kiln_cpu_share(count, group + 1, p->groups); number++)
        filter_patch(p, number, frame, between);
    free(memory);
}

static double work_of(const patches *p)
{
    const kiln_filter_job *job = p->job;
    const kiln_filter_axis *axis = job->axis;
    int64_t taps = job->across.first ? axis[0].taps + 2 * axis[1].taps : axis[0].taps * axis[1].taps;
    return (double)(job->images * axis[0].count * kiln_divide_up(axis[1].count, p->loops->lanes)) *
           (double)(taps * (job->weights.first ? 1 : axis[1].taps) + MOVING_TAPS);
}

kiln_status kiln_cpu_filter(void *device KILN_CPU_UNUSED, const kiln_filter_job *job)
{
    const kiln_filter_loops *loops = kiln_cpu.isa->loops->filters[job->dtype];
    patches p = {job, loops, .unit = {KILN_FILTER_LEAST_ROWS, 2 * loops->lanes}};
    int64_t bands = kiln_divide_up(job->axis[0].taps, KILN_FILTER_BAND);
    const int64_t most[] = {PATCH_ROWS * bands, PATCH_BYTES / bands / loops->size};
    double worth = work_of(&p) / LEAST_GROUP_WORK;
    p.groups = worth < kiln_cpu.threads ? kiln_larger((int64_t)worth, 1) : kiln_cpu.threads;
    for (int i = 1; i >= 0; i--) {
        int64_t units = kiln_larger(job->axis[i].count / p.unit[i], 1);
        p.count[i] = kiln_divide_up(units, kiln_larger(most[i] / p.unit[i], 1));
        while (i == 0 && p.count[0] < units &&
               !kiln_is_balanced(job->images * p.count[0] * p.count[1], p.groups))
            p.count[0]++;
        p.most[i] = kiln_lesser((kiln_divide_up(units, p.count[i]) + 1) * p.unit[i], job->axis[i].count);
    }
    kiln_cpu_run_groups(p.groups, filter_share, &p);
    return p.failed ? kiln_cpu_fail_memory() : KILN_OK;
}
