/* The CPU schedule: each group runs its share of the tiles, in explicit vectors. */
#include "codegen/step.h"

/* Lining accesses up with cache lines costs one short vector, which a run of this many repays. */
enum { ALIGNED_RUN_VECTORS = 8 };

/* Whether a step is an outer value that changes from row to row, and so is handed from pass to pass. */
static bool is_carried(const kiln_emitter *e, int s)
{
    const kiln_step *step = &e->kernel->steps[s];
    return e->marks[s].of_row && !kiln_step_is_effect(step);
}

/* Opens a block for the row that a pass of a staggered kernel has reached, with what earlier passes found.
 * Before the first row and after the last, a pass works on the nearest one and stores nothing. */
static void open_staggered(kiln_emitter *e, int pass)
{
    int a = e->kernel->outer - 1, lag = pass > 0 ? pass - 1 : 0;
    kiln_emit_open(e, "/* the row of pass %d */", pass);
    kiln_emit_line(e, "const idx i%d = lead - %d < begin ? begin : LEAST(lead - %d, end - 1);", a, lag, lag);
    kiln_emit_line(e, "const i32 live = i%d == lead - %d;", a, lag);
    for (int s = 0; s < e->kernel->step_count; s++) {
        const kiln_step *step = &e->kernel->steps[s];
        e->marks[s].saved = step->kept && step->kept < pass;
        if (!e->marks[s].of_row || step->pass >= pass)
            continue;
        e->marks[s].depth = (uint8_t)e->depth;
        if (is_carried(e, s))
            kiln_emit_line(e, "const %s v%d = carried%d[%d];", kiln_emit_vector(e, step->type).text, s, s,
                           pass - 1);
    }
}

/* Writes the outer steps that a pass has made possible, hands its row to the next pass, and ends the block.
 */
static void close_staggered(kiln_emitter *e, int pass)
{
    kiln_emit_outer(e);
    for (int s = 0; s < e->kernel->step_count; s++)
        if (is_carried(e, s) && e->kernel->steps[s].pass <= pass)
            kiln_emit_line(e, "carried%d[%d] = v%d;", s, pass, s);
    kiln_emit_close(e);
}

/* Binds the lanes' axis, writes one vector of a pass, or of an elementwise kernel for pass 0, and ends the
 * block. */
static void emit_pass(kiln_emitter *e, int pass, bool abreast, const char *slot)
{
    unsigned bound = e->bound;
    e->bound |= 1U << kiln_kernel_lane_axis(e->kernel);
    e->abreast = abreast ? e->depth : 0;
    kiln_emit_prefetches(e, pass);
    if (pass) {
        kiln_emit_inner(e, pass);
        kiln_fold_vector(e, pass, slot);
    } else {
        kiln_emit_turn_in(e);
        kiln_emit_outer(e);
        kiln_emit_turn_out(e);
    }
    e->bound = bound;
    e->abreast = 0;
    kiln_emit_close(e);
}

/* The same for all passes of a staggered kernel. Each reads a kept value before the one before replaces it.
 */
static void emit_vector(kiln_emitter *e, int pass, kiln_fill fill, bool abreast, const char *slot)
{
    e->fill = fill;
    if (!e->kernel->staggered) {
        emit_pass(e, pass, abreast, slot);
        return;
    }
    for (pass = e->kernel->passes; pass > 0; pass--) {
        open_staggered(e, pass);
        kiln_emit_open(e, "/* its vectors */");
        emit_pass(e, pass, abreast, slot);
        kiln_emit_close(e);
    }
    kiln_emit_close(e);
}

/* The whole vectors before `end`, `abreast` at a time while there are as many. `turn` counts them. */
static void emit_abreast(kiln_emitter *e, int pass, int abreast, const char *end, const char *slot)
{
    int a = kiln_kernel_lane_axis(e->kernel);
    kiln_emit_open(e, "for (; i%d + %d * LANES <= %s; i%d += %d * LANES, turn += %d)", a, abreast, end, a,
                   abreast, abreast);
    if (abreast > 1)
        kiln_emit_line(e, "const idx first = i%d, first_turn = turn;", a);
    emit_vector(e, pass, KILN_FILL_ALL, abreast > 1, slot);
}

/* The vectors from here to the next crossing of a seldom edge, whose loads are plain. */
static void emit_clear_stretch(kiln_emitter *e, int pass, const char *slot)
{
    const kiln_kernel *kernel = e->kernel;
    int a = kiln_kernel_lane_axis(kernel);
    kiln_emit_line(e, "idx clear = stop;");
    for (int s = 0; s < kernel->step_count; s++) {
        const kiln_step *edge = &kernel->steps[s];
        if (!edge->seldom)
            continue;
        kiln_emit_line(e, "const idx at%d = %s, length%d = LANE(%s, v%d, 0);", s,
                       kiln_step_first_position(e, &kernel->steps[edge->in[0]]).text, s, kiln_step_type(e, s),
                       edge->in[1]);
        kiln_emit_line(e, "const idx moved%d = %s;", s,
                       edge->op == KILN_OP_WRAP ? kiln_phrase_of("WRAPPING(at%d, length%d)", s, s).text
                                                : "0");
        kiln_emit_line(e, "clear = LEAST(clear, i%d + ROOM_WITHIN(at%d + moved%d, length%d));", a, s, s, s);
    }
    e->clear = true;
    emit_abreast(e, pass, kernel->abreast, "clear", slot);
    e->clear = false;
    kiln_emit_line(e, "if (i%d + LANES > stop) break;", a);
}

/* The whole vectors before `stop`. */
static void emit_whole_vectors(kiln_emitter *e, int pass, const char *slot)
{
    int a = kiln_kernel_lane_axis(e->kernel);
    bool stretches = false;
    for (int s = 0; s < e->kernel->step_count; s++)
        stretches |= e->kernel->steps[s].seldom;
    if (e->kernel->abreast > 1 && !stretches)
        emit_abreast(e, pass, e->kernel->abreast, "stop", slot);
    kiln_emit_open(e, "for (; i%d + LANES <= stop; i%d += LANES, turn++)", a, a);
    if (stretches)
        emit_clear_stretch(e, pass, slot);
    emit_vector(e, pass, KILN_FILL_ALL, false, slot);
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
    emit_vector(e, pass, KILN_FILL_SOME, false, slot);
    kiln_emit_close(e);
}

static void emit_elementwise(kiln_emitter *e)
{
    const kiln_kernel *kernel = e->kernel;
    int a = kernel->outer - 1, anchor = kernel->anchor;
    kiln_emit_open(e, "for (idx i%d = begin; i%d < end;)", a, a);
    kiln_emit_line(e, "i32 n = (i32)LEAST(end - i%d, LANES);", a);
    if (kernel->steps[anchor].stride[a] == KILN_STRIDE_UNIT)
        kiln_emit_line(e, "if (end - i%d >= %d * LANES) n -= (i32)((u64)(%s) / sizeof *p%d %% LANES);", a,
                       ALIGNED_RUN_VECTORS, kiln_emit_address(e, anchor).text, anchor);
    kiln_emit_open(e, "if (n == LANES)");
    kiln_emit_line(e, "idx stop = end, turn = 0;");
    emit_whole_vectors(e, 0, NULL);
    kiln_emit_close(e);
    kiln_emit_open(e, "else for (const idx stop = i%d + n; i%d < stop; i%d = stop)", a, a, a);
    emit_vector(e, 0, KILN_FILL_SOME, false, NULL);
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
    kiln_emit_kept(e, KILN_MAX_TURNED_ROW);
    kiln_emit_turn_in(e);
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
        kiln_emit_end_pass(e);
        kiln_fold_end(e, pass, "0");
        kiln_emit_outer(e);
    }
    kiln_emit_turn_out(e);
    kiln_emit_close(e);
}

/* Sweeps the last inner axis several rows at a time, in their usual order for each vector of columns. */
static void emit_deep_runs(kiln_emitter *e)
{
    int last = e->kernel->axes - 1, a = e->kernel->outer - 1, deep = e->kernel->deep;
    e->bound |= 1U << last;
    kiln_emit_open(e, "for (idx row = 0, rows = %s; row < rows; row += %d)", kiln_emit_extent(e, last).text,
                   deep);
    kiln_emit_line(e, "const idx stop = row + %d <= rows ? end : begin;", deep);
    kiln_emit_line(e, "idx i%d = begin, turn = 0;", a);
    kiln_emit_open(e, "for (; i%d + LANES <= stop; i%d += LANES, turn++)", a, a);
    kiln_emit_open(e, "UNROLLED for (i32 down = 0; down < %d; down++)", deep);
    kiln_emit_line(e, "const idx i%d = row + down;", last);
    emit_vector(e, 1, KILN_FILL_ALL, false, "turn");
    kiln_emit_close(e);
    kiln_emit_open(e, "for (; i%d < end; i%d += LANES, turn++)", a, a);
    kiln_emit_line(e, "const i32 n = (i32)LEAST(end - i%d, LANES);", a);
    kiln_emit_open(e, "for (idx i%d = row; i%d < LEAST(row + %d, rows); i%d++)", last, last, deep, last);
    emit_vector(e, 1, KILN_FILL_EITHER, false, "turn");
    kiln_emit_close(e);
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
    int looped = e->kernel->axes - (e->kernel->deep > 1);
    kiln_emit_open_inner(e, 1, looped);
    if (e->kernel->deep > 1)
        emit_deep_runs(e);
    else
        emit_run(e, 1, "begin", "end", "turn");
    kiln_emit_close_inner(e, looped);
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

/* All passes in one loop, each a row behind the one before. */
static void emit_staggered(kiln_emitter *e)
{
    const kiln_kernel *kernel = e->kernel;
    kiln_emit_kept(e, KILN_MAX_KEPT_ROW / kernel->lanes);
    for (int s = 0; s < kernel->step_count; s++) {
        const kiln_step *step = &kernel->steps[s];
        kiln_phrase one = kiln_emit_constant(e, step->type, kiln_dtypes[step->type].one);
        e->marks[s].of_row = !step->inner && !e->marks[s].depth;
        if (step->kept)
            kiln_emit_line(e, "for (idx k = 0; k * LANES < n%d; k++) kept%d[k] = %s;", kernel->outer, s,
                           one.text);
        if (!is_carried(e, s))
            continue;
        kiln_emit_line(e, "%s carried%d[%d];", kiln_emit_vector(e, step->type).text, s, kernel->passes + 1);
        kiln_emit_line(e, "UNROLLED for (i32 k = 0; k < %d; k++) carried%d[k] = %s;", kernel->passes, s,
                       one.text);
    }
    kiln_emit_open(e, "for (idx lead = begin; lead < end + %d; lead++)", kernel->passes - 1);
    e->bound |= 1U << (kernel->outer - 1);
    e->inner_guard = e->outer_guard = "live";
    open_staggered(e, 0);
    close_staggered(e, 0);
    for (int pass = 1; pass <= kernel->passes; pass++)
        kiln_fold_begin(e, pass, kernel->accumulators, kiln_phrase_of("%d", kernel->accumulators).text);
    emit_run(e, kernel->passes, "0", kiln_emit_extent(e, kernel->outer).text, NULL);
    for (int pass = kernel->passes; pass > 0; pass--) {
        open_staggered(e, pass);
        kiln_fold_merge(e, pass);
        kiln_fold_end(e, pass, "0");
        close_staggered(e, pass);
    }
    kiln_emit_close(e);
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
    kiln_emit_open_tiles(e);
    if (kernel->passes == 0)
        emit_elementwise(e);
    else if (kernel->layout == KILN_LAYOUT_ACROSS)
        emit_across(e);
    else if (kernel->layout == KILN_LAYOUT_COLUMNS)
        emit_columns(e);
    else if (kernel->staggered)
        emit_staggered(e);
    else
        emit_along(e);
    while (e->depth > depth)
        kiln_emit_close(e);
    kiln_emit_line(e, "if (streaming) { END_STREAMS; }");
}
