/* The statement for each kind of step; access.c has those with a place. */
#include "codegen/step.h"

kiln_phrase kiln_step_bits(const kiln_emitter *e, kiln_dtype type, const char *bits)
{
    if (type == KILN_BOOL)
        return kiln_phrase_of("SPLAT(%s, (%s & 0xff) ? -1 : 0)", kiln_dtypes[e->mask].name, bits);
    if (kiln_dtype_is(type, KILN_CLASS_FLOAT))
        return kiln_phrase_of("BITCAST(%s, SPLAT(u%d, %s))", kiln_dtypes[type].name,
                              8 * kiln_dtypes[type].size, bits);
    return kiln_phrase_of("SPLAT(%s, %s)", kiln_dtypes[type].name, bits);
}

static kiln_phrase apply(const kiln_emitter *e, const kiln_step *step)
{
    kiln_dtype type = e->kernel->steps[step->in[step->inputs - 1]].type;
    kiln_phrase call =
        kiln_phrase_of("%s_%s(v%d", kiln_ops[step->op].name, kiln_emit_vector(e, type).text, step->in[0]);
    for (int i = 1; i < step->inputs; i++)
        call = kiln_phrase_of("%s, v%d", call.text, step->in[i]);
    return kiln_phrase_of("%s)", call.text);
}

/* The draw of part of a block that a step gives, or NULL. One of up to 4 bytes is given by the step that cuts
 * it down from 64 bits. */
static const kiln_step *draw_of(const kiln_kernel *kernel, const kiln_step *step)
{
    if (step->kind == KILN_STEP_APPLY)
        return step->op == KILN_OP_PHILOX_8 ? step : NULL;
    if (step->kind != KILN_STEP_CONVERT || !kiln_dtype_is(step->type, KILN_CLASS_INTEGER))
        return NULL;
    const kiln_step *draw = &kernel->steps[step->in[0]];
    return kiln_kind_is_short_draw(draw->kind, draw->op) &&
                   kiln_dtypes[step->type].size <= 1 << (draw->op - KILN_OP_PHILOX_1)
               ? draw
               : NULL;
}

/* The POSITION that such a step draws for, if its lanes count up in one stream; or NULL. */
static const kiln_step *drawn_position(const kiln_kernel *kernel, const kiln_step *step)
{
    const kiln_step *draw = draw_of(kernel, step);
    if (!draw || kernel->steps[draw->in[1]].kind != KILN_STEP_SCALAR ||
        kernel->steps[draw->in[2]].kind != KILN_STEP_SCALAR ||
        kernel->steps[draw->in[0]].kind != KILN_STEP_BITCAST)
        return NULL;
    const kiln_step *position = &kernel->steps[kernel->steps[draw->in[0]].in[0]];
    if (position->kind == KILN_STEP_CONVERT)
        position = &kernel->steps[position->in[0]];
    return position->kind == KILN_STEP_POSITION && position->steady ? position : NULL;
}

bool kiln_step_recalls(const kiln_emitter *e, int s)
{
    enum { MOST_RECALLING = 6 }; /* each takes 4 KiB of the first-level cache */
    const kiln_kernel *kernel = e->kernel;
    bool runs = kernel->passes == 0 || kernel->layout != KILN_LAYOUT_ACROSS;
    if (e->gpu || !runs || !drawn_position(kernel, &kernel->steps[s]))
        return false;
    int earlier = 0;
    while (s-- > 0)
        earlier += drawn_position(kernel, &kernel->steps[s]) != NULL;
    return earlier < MOST_RECALLING;
}

static kiln_phrase recall(const kiln_emitter *e, int s)
{
    const kiln_step *step = &e->kernel->steps[s], *draw = draw_of(e->kernel, step);
    return kiln_phrase_of("CONVERT(%s, RECALL_PHILOX(%s, blocks%d, %d, %s, stop - i%d, v%d, v%d))",
                          kiln_step_type(e, s), draw == step ? "u64" : "u32", s, draw->op - KILN_OP_PHILOX_1,
                          kiln_step_first_position(e, drawn_position(e->kernel, step)).text,
                          kiln_kernel_lane_axis(e->kernel), draw->in[1], draw->in[2]);
}

static kiln_phrase value_of(kiln_emitter *e, int s)
{
    const kiln_step *step = &e->kernel->steps[s];
    if (e->fill == KILN_FILL_ALL && kiln_step_recalls(e, s))
        return recall(e, s);
    switch (step->kind) {
    case KILN_STEP_CONSTANT:
        return kiln_emit_constant(e, step->type, step->literal);
    case KILN_STEP_SCALAR:
        return kiln_step_bits(e, step->type, kiln_phrase_of("WORD(%d)", step->word).text);
    case KILN_STEP_POSITION:
        return kiln_step_position(e, s);
    case KILN_STEP_LOAD:
        if (step->turned)
            return kiln_step_turned(e, s);
        if (step->staged)
            return kiln_phrase_of("load_staged_%s(tile%d + (i%d - top) * %d, i%d - left)",
                                  kiln_emit_vector(e, step->type).text, s, e->kernel->outer - 2,
                                  KILN_STAGE_PITCH, e->kernel->outer - 1);
        return kiln_step_load(e, s);
    case KILN_STEP_APPLY:
        if (e->clear && step->seldom)
            return kiln_phrase_of("v%d + SPLAT(%s, moved%d)", step->in[0], kiln_step_type(e, s), s);
        return apply(e, step);
    case KILN_STEP_CHECK:
        return kiln_phrase_of("check_%s(v%d, (i64)WORD(%d), p%d, %s)", kiln_emit_vector(e, step->type).text,
                              step->in[0], step->word, s, kiln_step_lanes(e, step));
    default:
        if (kiln_step_widens_load(e, step))
            return kiln_phrase_of("CONVERT(%s, %s)", kiln_step_type(e, s),
                                  kiln_step_load_widened(e, step->in[0]).text);
        return kiln_phrase_of("%s(%s, v%d)", step->kind == KILN_STEP_CONVERT ? "CONVERT" : "BITCAST",
                              kiln_step_type(e, s), step->in[0]);
    }
}

void kiln_step_emit(kiln_emitter *e, int s)
{
    const kiln_step *step = &e->kernel->steps[s];
    if (step->kind == KILN_STEP_STORE && step->turned) {
        kiln_emit_line(e, "%s = v%d;", kiln_step_turned(e, s).text, step->in[0]);
    } else if (step->kind == KILN_STEP_STORE) {
        kiln_step_store(e, s);
    } else if (step->kind == KILN_STEP_PACK) {
        kiln_step_pack(e, s);
    } else {
        kiln_phrase value = value_of(e, s);
        kiln_emit_line(e, "const %s v%d = %s;", kiln_emit_vector(e, step->type).text, s, value.text);
    }
}
