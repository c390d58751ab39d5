/* The outer loops of the CPU schedule: a group's share of the tiles, and the rows of each. */
#include "codegen/step.h"

/* How far ahead staging prefetches, in runs: far enough to hide memory's latency. */
enum { RUNS_AHEAD = 32 };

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

/* Names the corner of the square that is `later` tasks on. Mirrored squares go in pairs, outwards from the
 * diagonal and round the edge, so that the second of each finds its memory in the cache. */
static void emit_corner(kiln_emitter *e, const char *top, const char *left, int later)
{
    kiln_emit_line(e, "idx %s, %s;", top, left);
    kiln_emit_open(e, "/* %d tasks on */", later);
    kiln_emit_line(e, "const idx on = tile_column + %d, row = tile_row + on / across, turn = on %% across;",
                   later);
    if (e->kernel->mirrored) {
        kiln_emit_line(e, "const idx other = (row + (turn + 1) / 2) %% across;");
        kiln_emit_line(e, "%s = (turn %% 2 ? row : other) * width; %s = (turn %% 2 ? other : row) * width;",
                       top, left);
    } else {
        kiln_emit_line(e, "%s = row * width; %s = turn * width;", top, left);
    }
    kiln_emit_close(e);
}

static void emit_stage(kiln_emitter *e, int s)
{
    const kiln_step *step = &e->kernel->steps[s];
    int column = e->kernel->outer - 1;
    kiln_phrase vector = kiln_emit_vector(e, step->type);
    kiln_emit_line(e, "%s tile%d[%d * LANES + 1];", vector.text, s, KILN_STAGE_HEIGHT * KILN_STAGE_PITCH);
    kiln_emit_open(e, "/* from the strip's corner */");
    kiln_emit_line(e, "const idx i%d = top, i%d = left;", column - 1, column);
    kiln_emit_line(e, "stage_%s(tile%d, %d, %s, s%d, (i32)(bottom - top), (i32)(right - left), %d);",
                   vector.text, s, KILN_STAGE_PITCH, kiln_emit_address(e, s).text, step->stride[column],
                   e->kernel->mirrored ? 0 : RUNS_AHEAD);
    kiln_emit_close(e);
}

/* A kernel with staged loads takes squares, a strip of rows at a time. Each row starts and ends where the
 * last store meets a whole vector of memory, so that no two tasks write parts of one cache line; `lean` says
 * whether that moves any row to the right. */
static void open_strips(kiln_emitter *e)
{
    const kiln_kernel *kernel = e->kernel;
    int column = kernel->outer - 1, row = column - 1, last = kernel->step_count - 1;
    emit_corner(e, "corner", "left", 0);
    emit_corner(e, "next_corner", "next_left", kernel->mirrored ? 2 : 1);
    kiln_emit_line(e, "const idx foot = LEAST(corner + width, n%d);", row);
    kiln_emit_open(e, "for (idx top = corner; top < foot; top += height)");
    kiln_emit_line(e, "const idx bottom = LEAST(top + height, foot);");
    kiln_emit_line(e, "idx lean = 0;");
    kiln_phrase shift = {"0"};
    if (kernel->steps[last].stride[column] == KILN_STRIDE_UNIT)
        shift =
            kiln_phrase_of("(idx)(-(u64)(%s) / sizeof *p%d %% LANES)", kiln_emit_address(e, last).text, last);
    kiln_emit_line(e, "for (idx i%d = top, i%d = left; i%d < top + 2; i%d++) lean |= %s;", row, column, row,
                   row, shift.text);
    kiln_emit_line(e, "const idx right = LEAST(left + width + (lean ? LANES : 0), n%d);", column);
    for (int s = 0; s < kernel->step_count; s++)
        if (kernel->steps[s].staged)
            emit_stage(e, s);
    kiln_emit_open(e, "for (idx i%d = top; i%d < bottom; i%d++)", row, row, row);
    kiln_emit_line(e, "const idx i%d = left, shift = %s;", column, shift.text);
    kiln_emit_prefetches(e, 0);
    kiln_emit_line(e, "const idx begin = left ? left + shift : 0, end = LEAST(left + width + shift, n%d);",
                   column);
}

void kiln_emit_open_tiles(kiln_emitter *e)
{
    const kiln_kernel *kernel = e->kernel;
    int column = kernel->outer - 1, row = column - 1;
    kiln_emit_line(e, "const idx width = (idx)WORD(%d), across = (n%d + width - 1) / width;",
                   kiln_kernel_word(kernel, KILN_WORD_TILE_COLUMNS), column);
    bool squares = kiln_kernel_stages(kernel);
    if (row >= 0)
        kiln_emit_line(e, "const idx height = (idx)WORD(%d), down = (n%d - 1) / %s + 1;",
                       kiln_kernel_word(kernel, KILN_WORD_TILE_ROWS), row, squares ? "width" : "height");
    kiln_phrase tasks = {"across"};
    for (int a = 0; a <= row; a++)
        tasks =
            a == row ? kiln_phrase_of("%s * down", tasks.text) : kiln_phrase_of("%s * n%d", tasks.text, a);
    kiln_emit_line(e, "const idx tasks = %s, last_task = tasks * ((idx)GROUP + 1) / (idx)GROUPS;",
                   tasks.text);
    open_tasks(e);
    if (squares) {
        open_strips(e);
    } else {
        kiln_emit_line(e, "const idx begin = tile_column * width, end = LEAST(begin + width, n%d);", column);
        if (row < 0)
            return;
        kiln_emit_line(e, "const idx top = tile_row * height, bottom = LEAST(top + height, n%d);", row);
        kiln_emit_open(e, "for (idx i%d = top; i%d < bottom; i%d++)", row, row, row);
    }
    e->bound = (1U << column) - 1;
    kiln_emit_outer(e);
}
