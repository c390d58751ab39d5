/* The CPU schedule: each group runs its share of the tiles, in explicit vectors. */
#include "codegen/step.h"

/* Lining stores up with cache lines costs one short vector, which a run of this many repays. */
enum { ALIGNED_RUN_VECTORS = 8 };

/* Binds the lanes' axis, writes one vector of a pass, or of an elementwise kernel for pass 0, and ends the
 * block. */
static void emit_vector(kiln_emitter *e, int pass, kiln_fill fill, const char *slot)
{
    unsigned bound = e->bound;
    e->bound |= 1U << kiln_kernel_lane_axis(e->kernel);
    e->fill = fill;
    if (pass) {
        kiln_emit_inner(e, pass);
        kiln_fold_vector(e, pass, slot);
    } else {
        kiln_emit_outer(e);
    }
    e->bound = bound;
    e->abreast = 0;
    kiln_emit_close(e);
}

/* The whole vectors before `stop`: several abreast while there are enough, then singly. `turn` counts them.
 */
static void emit_whole_vectors(kiln_emitter *e, int pass, const char *slot)
{
    int a = kiln_kernel_lane_axis(e->kernel), abreast = e->kernel->abreast;
    if (abreast > 1) {
        kiln_emit_open(e, "for (; i%d + %d * LANES <= stop; i%d += %d * LANES, turn += %d)", a, abreast, a,
                       abreast, abreast);
        kiln_emit_line(e, "const idx first = i%d, first_turn = turn;", a);
        e->abreast = e->depth;
        emit_vector(e, pass, KILN_FILL_ALL, slot);
    }
    kiln_emit_open(e, "for (; i%d + LANES <= stop; i%d += LANES, turn++)", a, a);
    emit_vector(e, pass, KILN_FILL_ALL, slot);
}

/* A pass over the lanes' axis from `first` to `end`: whole vectors, then the rest. */
static void emit_run(kiln_emitter *e, int pass, const char *first, const char *end, const char *slot)
{
    int a = kiln_kernel_lane_axis(e->kernel);
    kiln_emit_open(e, "/* pass %d */", pass);
    kiln_emit_line(e, "const idx stop = %s;", end);
    kiln_emit_line(e, "idx i%d = %s, turn = 0;", a, first);
    emit_whole_vectors(e, pass, slot);
    kiln_emit_open(e, "if (i%d < stop)", a);
    kiln_emit_line(e, "const i32 n = (i32)(stop - i%d);", a);
    emit_vector(e, pass, KILN_FILL_SOME, slot);
    kiln_emit_close(e);
}

static void emit_stages(kiln_emitter *e)
{
    int column = e->kernel->outer - 1;
    for (int s = 0; s < e->kernel->step_count; s++) {
        const kiln_step *step = &e->kernel->steps[s];
        if (!step->staged)
            continue;
        kiln_phrase vector = kiln_emit_vector(e, step->type);
        kiln_emit_line(e, "%s tile%d[%d * LANES + 1];", vector.text, s, KILN_STAGE_HEIGHT * KILN_STAGE_WIDTH);
        kiln_emit_open(e, "/* from the tile's corner */");
        kiln_emit_line(e, "const idx i%d = top, i%d = begin;", column - 1, column);
        kiln_emit_line(e, "stage_%s(tile%d, %d, %s, s%d, (i32)(bottom - top), (i32)(end - begin));",
                       vector.text, s, KILN_STAGE_WIDTH, kiln_emit_address(e, s).text, step->stride[column]);
        kiln_emit_close(e);
    }
}

static void emit_elementwise(kiln_emitter *e)
{
    const kiln_kernel *kernel = e->kernel;
    int a = kernel->outer - 1, last = kernel->step_count - 1;
    kiln_emit_open(e, "for (idx i%d = begin; i%d < end;)", a, a);
    kiln_emit_line(e, "i32 n = (i32)LEAST(end - i%d, LANES);", a);
    if (kernel->steps[last].stride[a] == KILN_STRIDE_UNIT)
        kiln_emit_line(e, "if (%send - i%d >= %d * LANES) n -= (i32)((u64)(%s) / sizeof *p%d %% LANES);",
                       kiln_kernel_stages(kernel) ? "streaming && " : "", a, ALIGNED_RUN_VECTORS,
                       kiln_emit_address(e, last).text, last);
    kiln_emit_open(e, "if (n == LANES)");
    kiln_emit_line(e, "idx stop = end, turn = 0;");
    emit_whole_vectors(e, 0, NULL);
    kiln_emit_close(e);
    kiln_emit_open(e, "else for (const idx stop = i%d + n; i%d < stop; i%d = stop)", a, a, a);
    emit_vector(e, 0, KILN_FILL_SOME, NULL);
    kiln_emit_close(e);
}

static void open_vectors(kiln_emitter *e)
{
    int a = e->kernel->outer - 1;
    kiln_emit_open(e, "for (idx i%d = begin, turn = 0; i%d < end; i%d += LANES, turn++)", a, a, a);
    kiln_emit_line(e, "const i32 n = (i32)LEAST(end - i%d, LANES);", a);
    e->bound |= 1U << a;
    e->fill = KILN_FILL_EITHER;
}

static void emit_across(kiln_emitter *e)
{
    open_vectors(e);
    kiln_emit_outer(e);
    for (int pass = 1; pass <= e->kernel->passes; pass++) {
        kiln_fold_begin(e, pass, 1, "1");
        for (kiln_fill fill = KILN_FILL_ALL; fill <= KILN_FILL_SOME; fill++) {
            e->fill = fill;
            kiln_emit_open(e, fill == KILN_FILL_ALL ? "if (n == LANES)" : "else");
            kiln_emit_open_inner(e, pass, e->kernel->axes);
            kiln_fold_vector(e, pass, "0");
            kiln_emit_close_inner(e, e->kernel->axes);
            kiln_emit_close(e);
        }
        e->fill = KILN_FILL_EITHER;
        kiln_fold_end(e, pass, "0");
        kiln_emit_outer(e);
    }
    kiln_emit_close(e);
}

static void emit_columns(kiln_emitter *e)
{
    unsigned bound = e->bound;
    if (kiln_emit_kept(e, KILN_MAX_TILE_COLUMNS / e->kernel->lanes)) {
        open_vectors(e);
        kiln_emit_outer(e);
        kiln_emit_close(e);
        kiln_emit_end_pass(e);
        e->bound = bound;
    }
    kiln_fold_begin(e, 1, KILN_MAX_TILE_COLUMNS / e->kernel->lanes, "(end - begin + LANES - 1) / LANES");
    kiln_emit_open_inner(e, 1, e->kernel->axes);
    emit_run(e, 1, "begin", "end", "turn");
    kiln_emit_close_inner(e, e->kernel->axes);
    open_vectors(e);
    kiln_fold_end(e, 1, "turn");
    kiln_emit_outer(e);
    kiln_emit_close(e);
}

static void emit_along(kiln_emitter *e)
{
    const kiln_kernel *kernel = e->kernel;
    int a = kernel->outer - 1, last = kernel->axes - 1;
    kiln_emit_open(e, "for (idx i%d = begin; i%d < end; i%d++)", a, a, a);
    e->bound |= 1U << a;
    kiln_emit_outer(e);
    kiln_emit_kept(e, KILN_MAX_KEPT_ROW / kernel->lanes);
    for (int pass = 1; pass <= kernel->passes; pass++) {
        kiln_fold_begin(e, pass, kernel->accumulators, kiln_phrase_of("%d", kernel->accumulators).text);
        kiln_emit_open_inner(e, pass, last);
        emit_run(e, pass, "0", kiln_emit_extent(e, last).text, NULL);
        kiln_emit_close_inner(e, last);
        kiln_emit_end_pass(e);
        kiln_fold_merge(e, pass);
        kiln_fold_end(e, pass, "0");
        kiln_emit_outer(e);
    }
    kiln_emit_close(e);
}

/* The counter that holds a task's place along an outer axis, and where it wraps. */
static kiln_phrase task_counter(const kiln_emitter *e, int axis)
{
    int from_last = e->kernel->outer - 1 - axis;
    return from_last > 1 ? kiln_phrase_of("i%d", axis)
                         : kiln_phrase_of(from_last ? "tile_row" : "tile_column");
}

static kiln_phrase task_limit(const kiln_emitter *e, int axis)
{
    int from_last = e->kernel->outer - 1 - axis;
    return from_last > 1 ? kiln_phrase_of("n%d", axis) : kiln_phrase_of(from_last ? "down" : "across");
}

/* Tiles can be tiny, so only the first is found by division, and the others by counting with carries. */
static void open_tasks(kiln_emitter *e)
{
    int column = e->kernel->outer - 1;
    kiln_emit_line(e, "idx task = tasks * (idx)GROUP / (idx)GROUPS, rest = task;");
    for (int a = column; a > 0; a--)
        kiln_emit_line(e, "idx %s = rest %% %s; rest /= %s;", task_counter(e, a).text, task_limit(e, a).text,
                       task_limit(e, a).text);
    kiln_emit_line(e, "idx %s = rest;", task_counter(e, 0).text);
    kiln_emit_open(e, "for (; task < last_task; task++, tile_column++)");
    for (int a = column; a > 0; a--)
        kiln_emit_line(e, "if (%s == %s) { %s = 0; %s++; }", task_counter(e, a).text, task_limit(e, a).text,
                       task_counter(e, a).text, task_counter(e, a - 1).text);
}

/* Opens the loop over tasks, and the one over a tile's rows; the tile's columns are `begin` to `end`. */
static void open_tiles(kiln_emitter *e)
{
    const kiln_kernel *kernel = e->kernel;
    int column = kernel->outer - 1, row = column - 1;
    kiln_emit_line(e, "const idx width = (idx)WORD(%d), across = (n%d + width - 1) / width;",
                   kiln_kernel_word(kernel, KILN_WORD_TILE_COLUMNS), column);
    if (row >= 0)
        kiln_emit_line(e, "const idx height = (idx)WORD(%d), down = (n%d + height - 1) / height;",
                       kiln_kernel_word(kernel, KILN_WORD_TILE_ROWS), row);
    kiln_phrase tasks = {"across"};
    for (int a = 0; a <= row; a++)
        tasks =
            a == row ? kiln_phrase_of("%s * down", tasks.text) : kiln_phrase_of("%s * n%d", tasks.text, a);
    kiln_emit_line(e, "const idx tasks = %s, last_task = tasks * ((idx)GROUP + 1) / (idx)GROUPS;",
                   tasks.text);
    open_tasks(e);
    kiln_emit_line(e, "const idx begin = tile_column * width, end = LEAST(begin + width, n%d);", column);
    if (row < 0)
        return;
    kiln_emit_line(e, "const idx top = tile_row * height, bottom = LEAST(top + height, n%d);", row);
    emit_stages(e);
    kiln_emit_open(e, "for (idx i%d = top; i%d < bottom; i%d++)", row, row, row);
    e->bound = (1U << column) - 1;
    kiln_emit_outer(e);
}

void kiln_emit_cpu(kiln_emitter *e)
{
    const kiln_kernel *kernel = e->kernel;
    int depth = e->depth;
    kiln_emit_line(e, "const i32 streaming = (i32)WORD(%d);", kiln_kernel_word(kernel, KILN_WORD_STREAM));
    for (int s = 0; s < kernel->step_count; s++)
        if (kiln_step_recalls(e, s))
            kiln_emit_line(e, "philox_blocks blocks%d; blocks%d.first = NO_BLOCKS;", s, s);
    kiln_emit_outer(e);
    open_tiles(e);
    if (kernel->passes == 0)
        emit_elementwise(e);
    else if (kernel->layout == KILN_LAYOUT_ACROSS)
        emit_across(e);
    else if (kernel->layout == KILN_LAYOUT_COLUMNS)
        emit_columns(e);
    else
        emit_along(e);
    while (e->depth > depth)
        kiln_emit_close(e);
    kiln_emit_line(e, "if (streaming) { END_STREAMS; }");
}
