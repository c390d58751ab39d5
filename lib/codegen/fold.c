/* The text of reductions: accumulators, and folding vectors, lanes and threads into them, in the order that
 * kernel/kernel.h defines. */
#include "codegen/step.h"

/* A reduction step, with the names of its types. A search has a second accumulator, for positions. */
typedef struct fold {
    int s;
    const kiln_step *step;
    bool search;
    bool rising; /* a search that meets its positions in order, so that no tie in the sweep needs breaking */
    kiln_dtype type;
    kiln_phrase values, positions;
} fold;

/* Moves to the next reduction of the pass; start with `s` at -1. */
static bool next_fold(const kiln_emitter *e, int pass, fold *f)
{
    while (++f->s < e->kernel->step_count) {
        f->step = &e->kernel->steps[f->s];
        if (!kiln_step_is_reduction(f->step) || f->step->pass != pass)
            continue;
        f->search = f->step->kind == KILN_STEP_SEARCH;
        const kiln_step *position = &e->kernel->steps[f->step->in[1]];
        f->rising = f->search && !e->gpu && e->kernel->axes == e->kernel->outer + 1 &&
                    position->kind == KILN_STEP_POSITION &&
                    position->stride[e->kernel->outer] == KILN_STRIDE_UNIT;
        f->type = e->kernel->steps[f->step->in[0]].type;
        f->values = kiln_emit_vector(e, f->type);
        f->positions = kiln_emit_vector(e, f->step->type);
        return true;
    }
    return false;
}

void kiln_fold_begin(kiln_emitter *e, int pass, int count, const char *used)
{
    for (fold f = {.s = -1}; next_fold(e, pass, &f);) {
        kiln_emit_line(e, "%s a%d[%d];", f.values.text, f.s, count);
        kiln_emit_line(e, "for (i32 k = 0; k < %s; k++) a%d[k] = %s;", used, f.s,
                       kiln_emit_constant(e, f.type, kiln_op_identity(f.step->op, f.type)).text);
        if (!f.search)
            continue;
        kiln_emit_line(e, "%s x%d[%d];", f.positions.text, f.s, count);
        kiln_emit_line(e, "for (i32 k = 0; k < %s; k++) x%d[k] = %s;", used, f.s,
                       kiln_emit_constant(e, f.step->type, kiln_dtypes[f.step->type].highest).text);
    }
    for (const kiln_step *step = e->kernel->steps; step < e->kernel->steps + e->kernel->step_count; step++)
        if (step->kind == KILN_STEP_PACK && step->pass == pass)
            kiln_emit_line(e, "i64 cursor = LANE(i64, v%d, 0), limit = (%s)[1];", step->in[2],
                           kiln_emit_address(e, step->in[2]).text);
}

/* Whether a sweep does so little else that a search is held up by its own comparisons. The best value is then
 * kept by an operation of its own, which takes more steps but does not wait for them. */
static bool waits_for_itself(const kiln_kernel *kernel)
{
    enum { FEW_STEPS = 12 };
    int steps = 0;
    for (int s = 0; s < kernel->step_count; s++)
        steps += kernel->steps[s].inner;
    return kernel->layout != KILN_LAYOUT_COLUMNS && kernel->accumulators <= 2 && steps <= FEW_STEPS;
}

/* Folds `value`, found at `position`, into an accumulator: in the first n lanes only, if `masked`. */
static void combine(kiln_emitter *e, const fold *f, const char *slot, const char *value, const char *position,
                    bool masked)
{
    const char *op = kiln_ops[f->step->op].name, *values = f->values.text, *positions = f->positions.text;
    kiln_phrase total = kiln_phrase_of("a%d[%s]", f->s, slot), found = kiln_phrase_of("x%d[%s]", f->s, slot);
    if (!f->search) {
        kiln_phrase sum = kiln_phrase_of("%s_%s(%s, %s)", op, values, total.text, value);
        if (masked)
            sum = kiln_phrase_of("pick_%s(FIRST_LANES(n), %s, %s)", values, sum.text, total.text);
        kiln_emit_line(e, "%s = %s;", total.text, sum.text);
        return;
    }
    kiln_emit_open(e, "/* the better, or of equals the earlier */");
    kiln_emit_line(e, "const %s value = %s;", values, value);
    kiln_emit_line(e, "const %s place = %s;", positions, position);
    kiln_phrase tie =
        kiln_phrase_of(" | (NOT(%s_%s(%s, value)) & LT(place, %s))", op, values, total.text, found.text);
    kiln_emit_line(e, "const TRUTH taken = (%s_%s(value, %s)%s)%s;", op, values, total.text,
                   f->rising ? "" : tie.text, masked ? " & FIRST_LANES(n)" : "");
    if (f->rising && !masked && waits_for_itself(e->kernel))
        kiln_emit_line(e, "%s = %s_%s(%s, value);", total.text, kiln_ops[kiln_op_extreme(f->step->op)].name,
                       values, total.text);
    else
        kiln_emit_line(e, "%s = pick_%s(taken, value, %s);", total.text, values, total.text);
    kiln_emit_line(e, "%s = pick_%s(taken, place, %s);", found.text, positions, found.text);
    kiln_emit_close(e);
}

/* Moves the head of a queue to its back; the compiler makes that a renaming of registers. */
static void rotate(kiln_emitter *e, char name, int s, const char *vector)
{
    int last = e->kernel->accumulators - 1;
    kiln_phrase moves = {""};
    for (int k = 0; k < last; k++)
        moves = kiln_phrase_of("%s%c%d[%d] = %c%d[%d]; ", moves.text, name, s, k, name, s, k + 1);
    if (last > 0)
        kiln_emit_line(e, "{ const %s head = %c%d[0]; %s%c%d[%d] = head; }", vector, name, s, moves.text,
                       name, s, last);
}

void kiln_fold_vector(kiln_emitter *e, int pass, const char *slot)
{
    bool masked = e->kernel->layout == KILN_LAYOUT_ALONG && e->fill != KILN_FILL_ALL;
    for (fold f = {.s = -1}; next_fold(e, pass, &f);) {
        kiln_emit_open_each(e, f.s);
        combine(e, &f, slot ? slot : "0", kiln_phrase_of("v%d", f.step->in[0]).text,
                kiln_phrase_of("v%d", f.step->in[1]).text, masked);
        if (!slot)
            rotate(e, 'a', f.s, f.values.text);
        if (!slot && f.search)
            rotate(e, 'x', f.s, f.positions.text);
        kiln_emit_close_each(e);
    }
}

/* Folds into the first accumulator the result of `function` on itself. */
static void combine_with_own(kiln_emitter *e, const fold *f, const char *function, const char *arguments)
{
    combine(e, f, "0", kiln_phrase_of("%s_%s(a%d[0], %s)", function, f->values.text, f->s, arguments).text,
            kiln_phrase_of("%s_%s(x%d[0], %s)", function, f->positions.text, f->s, arguments).text, false);
}

/* Folds an array of accumulators, and then its lanes, into every lane of its first. */
static void fold_whole(kiln_emitter *e, kiln_op op, const char *vector, const char *array)
{
    const char *name = kiln_ops[op].name;
    for (int half = e->kernel->accumulators / 2; half > 0; half /= 2)
        for (int k = 0; k < half; k++)
            kiln_emit_line(e, "%s[%d] = %s_%s(%s[%d], %s[%d]);", array, k, name, vector, array, k, array,
                           k + half);
    for (int half = e->kernel->lanes / 2; half > 0; half /= 2)
        kiln_emit_line(e, "%s[0] = %s_%s(%s[0], swap_%s(%s[0], %d));", array, name, vector, array, vector,
                       array, half);
}

/* The best value first, and then the least position that has it, takes fewer steps than both at once. */
static void merge_search(kiln_emitter *e, const fold *f)
{
    const char *values = f->values.text, *positions = f->positions.text;
    int count = e->kernel->accumulators;
    kiln_emit_open(e, "/* the best, and the first of its places */");
    kiln_emit_line(e, "%s best[%d];", values, count);
    kiln_emit_line(e, "UNROLLED for (i32 k = 0; k < %d; k++) best[k] = a%d[k];", count, f->s);
    fold_whole(e, kiln_op_extreme(f->step->op), values, "best");
    kiln_emit_line(
        e, "UNROLLED for (i32 k = 0; k < %d; k++) x%d[k] = pick_%s(%s_%s(best[0], a%d[k]), %s, x%d[k]);",
        count, f->s, positions, kiln_ops[f->step->op].name, values, f->s,
        kiln_emit_constant(e, f->step->type, kiln_dtypes[f->step->type].highest).text, f->s);
    fold_whole(e, KILN_OP_MINIMUM, positions, kiln_phrase_of("x%d", f->s).text);
    kiln_emit_line(e, "a%d[0] = best[0];", f->s);
    kiln_emit_close(e);
}

void kiln_fold_merge(kiln_emitter *e, int pass)
{
    const kiln_kernel *kernel = e->kernel;
    bool along = kernel->layout == KILN_LAYOUT_ALONG;
    int nearest = along ? 1 : kernel->group_size / kernel->team; /* between a team's threads */
    for (fold f = {.s = -1}; along && next_fold(e, pass, &f);)
        if (f.search)
            merge_search(e, &f);
        else
            fold_whole(e, f.step->op, f.values.text, kiln_phrase_of("a%d", f.s).text);
    if (kernel->team == 1)
        return;
    kiln_phrase arguments =
        kiln_phrase_of("distance, %d, scratch, %d", along ? 1 : kernel->lanes, kernel->group_size);
    kiln_emit_open(e, "EXCHANGES for (i32 distance = %d; distance < %d; distance *= 2)", nearest,
                   nearest * kernel->team);
    for (fold f = {.s = -1}; next_fold(e, pass, &f);)
        combine_with_own(e, &f, "exchange", arguments.text);
    kiln_emit_close(e);
}

/* A rising search finds nothing if every value is the identity, and then the first position is the answer. */
static void default_to_first(kiln_emitter *e, const fold *f, const char *slot)
{
    kiln_emit_open(e, "/* the first, if none was better */");
    kiln_emit_line(e, "const idx i%d = 0;", e->kernel->outer);
    kiln_emit_line(e, "x%d[%s] = pick_%s(EQ(x%d[%s], %s), %s, x%d[%s]);", f->s, slot, f->positions.text, f->s,
                   slot, kiln_emit_constant(e, f->step->type, kiln_dtypes[f->step->type].highest).text,
                   kiln_step_position(e, f->step->in[1]).text, f->s, slot);
    kiln_emit_close(e);
}

void kiln_fold_end(kiln_emitter *e, int pass, const char *slot)
{
    for (fold f = {.s = -1}; next_fold(e, pass, &f);) {
        if (f.rising)
            default_to_first(e, &f, slot);
        const char *type = kiln_dtypes[kiln_emit_held(e, f.step->type)].name;
        kiln_phrase result = kiln_phrase_of("%c%d[%s]", f.search ? 'x' : 'a', f.s, slot);
        if (e->kernel->layout == KILN_LAYOUT_ALONG)
            result = kiln_phrase_of("SPLAT(%s, LANE(%s, %s, 0))", type, type, result.text);
        kiln_emit_line(e, "const %s v%d = %s;", f.positions.text, f.s, result.text);
        e->marks[f.s].depth = (uint8_t)e->depth;
    }
}
