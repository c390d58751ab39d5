/* Shares a kernel among a GPU's threads, teams and groups. */
#include "eval/schedule.h"

enum {
    GPU_GROUP = 256,
    GPU_WARP = 32,
    GPU_THREADS_PER_UNIT = 2048,
    GPU_FEWEST_SWEEPS = 8, /* vectors that a thread folds: fewer do not pay for its team's exchange */
    GPU_MOST_SWEEPS = 64,
    GPU_MOST_KEPT_SWEEPS = 8 /* kept vectors live in registers */
};

/* The largest power of two that the device allows in a group, up to `wanted`. */
static uint16_t group_of(const kiln_sketch *sketch, unsigned wanted)
{
    while (wanted > 1 && wanted > sketch->walk->device->info.max_group_size)
        wanted /= 2;
    return (uint16_t)wanted;
}

static unsigned row_team(const kiln_sketch *sketch, int64_t points, int64_t machine)
{
    int64_t vectors = kiln_divide_up(sketch->draft.extent[sketch->draft.axes - 1], sketch->form.lanes);
    if (sketch->draft.last_part)
        return GPU_WARP;
    if (points == 1 || vectors > (int64_t)GPU_WARP * GPU_MOST_KEPT_SWEEPS ||
        (vectors >= GPU_GROUP / 2 && points * GPU_WARP < machine / 4))
        return GPU_GROUP;
    return vectors > GPU_WARP ? GPU_WARP : vectors > 4 ? 8 : 2;
}

static unsigned column_team(int64_t vectors, int64_t length, int64_t machine)
{
    enum { SHORT_COLUMN = 32, FEW_VECTORS = 512 };
    if (length <= SHORT_COLUMN || vectors >= machine / 2)
        return 1;
    return vectors < 8 || (vectors < FEW_VECTORS && length <= (int64_t)64 * 2 * GPU_FEWEST_SWEEPS) ? 64 : 8;
}

int64_t kiln_gpu_part(kiln_sketch *sketch)
{
    enum { WAVES = 4, LONGEST_SUM = 1024 };
    const kiln_draft *draft = &sketch->draft;
    kiln_kernel *form = &sketch->form;
    bool along = form->layout == KILN_LAYOUT_ALONG;
    int64_t machine = (int64_t)sketch->walk->device->info.units * GPU_THREADS_PER_UNIT;
    int64_t points = kiln_divide_up(kiln_draft_points(draft, ~draft->inner), along ? 1 : form->lanes);
    int64_t length = kiln_draft_points(draft, draft->inner), last = draft->extent[draft->axes - 1];
    form->team = group_of(sketch, along ? row_team(sketch, points, machine)
                                        : column_team(points, draft->inner ? last : 1, machine));
    /* Threads that loop alone are few and slow; smaller groups spread them over the whole chip. */
    form->group_size = group_of(sketch, form->team == 1 && draft->inner ? GPU_GROUP / 4 : GPU_GROUP);
    int64_t stride = (int64_t)form->team * (along ? form->lanes : 1);
    int64_t sweeps = length / last * kiln_divide_up(last, stride);
    if (along && form->passes > 1 && length == last && sweeps <= GPU_MOST_KEPT_SWEEPS)
        for (form->sweeps = 1; form->sweeps < sweeps;)
            form->sweeps *= 2;
    if (sweeps <= (int64_t)(form->team == 1 ? 8 : 2) * GPU_FEWEST_SWEEPS ||
        (sweeps <= LONGEST_SUM && points * form->team >= machine))
        return 0;
    int64_t each = sweeps * points * form->team / (machine * WAVES);
    each = each < GPU_FEWEST_SWEEPS ? GPU_FEWEST_SWEEPS : each > GPU_MOST_SWEEPS ? GPU_MOST_SWEEPS : each;
    int64_t row_sweeps = kiln_divide_up(last, stride);
    return row_sweeps > each ? each * stride : each / row_sweeps * last;
}

void kiln_gpu_groups(const kiln_sketch *sketch, kiln_job *job)
{
    kiln_kernel *kernel = job->kernel;
    int64_t columns = sketch->draft.extent[kernel->outer - 1];
    int64_t lines = kiln_draft_points(&sketch->draft, ~sketch->draft.inner) / columns;
    int64_t vectors = kernel->layout == KILN_LAYOUT_ALONG ? columns : kiln_divide_up(columns, kernel->lanes);
    int64_t height = kernel->group_size / KILN_GPU_TILE_VECTORS;
    int64_t rows = kernel->outer > 1 ? sketch->draft.extent[kernel->outer - 2] : 1;
    kernel->tiled = kiln_sketch_transposes(sketch) && height > 0 && rows >= height;
    kernel->striped &= !kernel->tiled;
    if (kernel->tiled)
        job->groups = (uint64_t)(lines / rows * kiln_divide_up(rows, height) *
                                 kiln_divide_up(vectors, KILN_GPU_TILE_VECTORS));
    else
        job->groups = (uint64_t)kiln_divide_up(lines * vectors, kernel->group_size / kernel->team);
    kernel->wide |= job->groups * kernel->group_size > INT32_MAX / 2;
}
