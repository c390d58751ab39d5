/* The text of a kernel: lines, blocks and names, its head, and which steps go where. */
#include "codegen/emit.h"
#include "codegen/step.h"

#include <inttypes.h>
#include <stdio.h>

kiln_phrase kiln_phrase_of(const char *format, ...)
{
    kiln_phrase phrase;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(phrase.text, sizeof phrase.text, format, arguments);
    va_end(arguments);
    return phrase;
}

void kiln_emit_line(kiln_emitter *e, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    kiln_text_print(e->text, "%*s", 4 * e->depth, "");
    kiln_text_vprint(e->text, format, arguments);
    kiln_text_append(e->text, "\n", 1);
    va_end(arguments);
}

void kiln_emit_open(kiln_emitter *e, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    kiln_text_print(e->text, "%*s", 4 * e->depth++, "");
    kiln_text_vprint(e->text, format, arguments);
    kiln_text_append(e->text, " {\n", 3);
    va_end(arguments);
}

void kiln_emit_close(kiln_emitter *e)
{
    for (int s = 0; s < e->kernel->step_count; s++)
        if (e->marks[s].depth == e->depth)
            e->marks[s].depth = 0;
    e->depth--;
    kiln_emit_line(e, "}");
}

kiln_dtype kiln_emit_held(const kiln_emitter *e, kiln_dtype type)
{
    return type == KILN_BOOL ? e->mask : type;
}

kiln_phrase kiln_emit_vector(const kiln_emitter *e, kiln_dtype type)
{
    return kiln_phrase_of("%sx%d", kiln_dtypes[kiln_emit_held(e, type)].name, e->kernel->lanes);
}

kiln_phrase kiln_emit_constant(const kiln_emitter *e, kiln_dtype type, uint64_t bits)
{
    return kiln_step_bits(e, type, kiln_phrase_of("0x%" PRIx64, bits).text);
}

kiln_phrase kiln_emit_extent(const kiln_emitter *e, int axis)
{
    const kiln_kernel *kernel = e->kernel;
    if (!kernel->ragged || axis != kernel->outer)
        return kiln_phrase_of("n%d", axis);
    return kiln_phrase_of("(i%d == n%d - 1 ? last_part : n%d)", kernel->part_axis, kernel->part_axis, axis);
}

static bool touches_memory(const kiln_step *step)
{
    return step->kind == KILN_STEP_LOAD || step->kind == KILN_STEP_CHECK || kiln_step_is_effect(step);
}

static kiln_phrase pointer_type(const kiln_kernel *kernel, int buffer)
{
    kiln_dtype type = KILN_U8;
    bool written = false;
    for (const kiln_step *step = kernel->steps; step < kernel->steps + kernel->step_count; step++)
        if (touches_memory(step) && step->buffer == buffer) {
            type = kiln_step_in_memory(step);
            written |= step->kind != KILN_STEP_LOAD;
        }
    return kiln_phrase_of("GLOBAL %s%s *", written ? "" : "const ", kiln_dtypes[type].name);
}

static bool is_stride(const kiln_kernel *kernel, int word)
{
    for (const kiln_step *step = kernel->steps; step < kernel->steps + kernel->step_count; step++)
        for (int a = 0; a < kernel->axes; a++)
            if (step->stride[a] == word || step->ahead == word)
                return true;
    return false;
}

void kiln_emit_head(kiln_emitter *e, int index)
{
    const kiln_kernel *kernel = e->kernel;
    kiln_emit_line(e, "typedef struct { u64 at[%d]; } words_%d;", kernel->word_count, index);
    kiln_emit_line(e, "KERNEL(%d) %s(", kernel->group_size, kiln_generated_name(index).text);
    for (int b = 0; b < kernel->buffer_count; b++)
        kiln_emit_line(e, "    %sRESTRICT b%d,", pointer_type(kernel, b).text, b);
    kiln_emit_open(e, "    WORDS(words_%d))", index);
    kiln_emit_line(e, "typedef %s idx;", e->gpu && !kernel->wide ? "i32" : "i64");
    for (int a = 0; a < kernel->axes; a++)
        kiln_emit_line(e, "const idx n%d = (idx)WORD(%d);", a, a);
    if (kernel->ragged)
        kiln_emit_line(e, "const idx last_part = (idx)WORD(%d);",
                       kiln_kernel_word(kernel, KILN_WORD_LAST_PART));
    for (int w = kiln_kernel_word(kernel, KILN_FIXED_WORDS); w < kernel->word_count; w++)
        if (is_stride(kernel, w))
            kiln_emit_line(e, "const idx s%d = (idx)WORD(%d);", w, w);
    for (int s = 0; s < kernel->step_count; s++) {
        const kiln_step *step = &kernel->steps[s];
        if (touches_memory(step))
            kiln_emit_line(e, "%sp%d = b%d%s;", pointer_type(kernel, step->buffer).text, s, step->buffer,
                           kiln_step_origin(step).text);
    }
}

static bool is_ready(const kiln_emitter *e, int s)
{
    const kiln_step *step = &e->kernel->steps[s];
    unsigned axes =
        kiln_step_is_effect(step) ? (1U << (step->inner ? e->kernel->axes : e->kernel->outer)) - 1 : 0;
    axes |= (unsigned)e->marks[s].saved
            << (step->inner ? e->kernel->axes - 1 : kiln_kernel_lane_axis(e->kernel));
    for (int a = 0; a < e->kernel->axes; a++)
        axes |= step->stride[a] != KILN_STRIDE_NONE ? 1U << a : 0;
    for (int i = 0; i < step->inputs && !e->marks[s].saved; i++)
        if (!e->marks[step->in[i]].depth)
            return false;
    return !kiln_step_is_reduction(step) && (axes & ~e->bound) == 0;
}

void kiln_emit_open_each(kiln_emitter *e, int s)
{
    if (!e->abreast)
        return;
    kiln_emit_open(e, "UNROLLED for (i32 each = 0; each < %d; each++)", e->kernel->abreast);
    kiln_emit_line(e, "const idx i%d = first + each * LANES, turn = first_turn + each;",
                   kiln_kernel_lane_axis(e->kernel));
    if (s == KILN_NO_STEP)
        return;
    const kiln_step *step = &e->kernel->steps[s];
    int inputs[KILN_MAX_CHANNELS], channels = kiln_step_channels(e, step, inputs);
    for (int i = 0; i < (channels ? channels : step->inputs); i++) {
        inputs[i] = channels ? e->kernel->steps[inputs[i]].in[0] : step->in[i];
        int first = 0;
        while (inputs[first] != inputs[i])
            first++;
        if (first == i && e->marks[inputs[i]].depth == e->abreast)
            kiln_emit_line(e, "const %s v%d = w%d[each];",
                           kiln_emit_vector(e, e->kernel->steps[inputs[i]].type).text, inputs[i], inputs[i]);
    }
}

void kiln_emit_close_each(kiln_emitter *e)
{
    if (e->abreast)
        kiln_emit_close(e);
}

static void emit_needed(kiln_emitter *e)
{
    for (int s = 0; s < e->kernel->step_count; s++) {
        kiln_mark *mark = &e->marks[s];
        if (!mark->needed || mark->depth || !is_ready(e, s))
            continue;
        bool several = e->abreast && !kiln_step_is_effect(&e->kernel->steps[s]);
        if (several)
            kiln_emit_line(e, "%s w%d[%d];", kiln_emit_vector(e, e->kernel->steps[s].type).text, s,
                           e->kernel->abreast);
        kiln_emit_open_each(e, s);
        if (mark->saved)
            kiln_emit_line(e, "const %s v%d = kept%d[turn];",
                           kiln_emit_vector(e, e->kernel->steps[s].type).text, s, s);
        else
            kiln_step_emit(e, s);
        if (e->kernel->steps[s].kept && !mark->saved)
            kiln_emit_line(e, "kept%d[turn] = v%d;", s, s);
        if (several)
            kiln_emit_line(e, "w%d[each] = v%d;", s, s);
        kiln_emit_close_each(e);
        mark->depth = (uint8_t)e->depth;
    }
}

void kiln_emit_outer(kiln_emitter *e)
{
    for (int s = 0; s < e->kernel->step_count; s++)
        e->marks[s].needed = !e->kernel->steps[s].inner;
    emit_needed(e);
}

void kiln_emit_inner(kiln_emitter *e, int pass)
{
    const kiln_kernel *kernel = e->kernel;
    for (int s = 0; s < kernel->step_count; s++) {
        const kiln_step *step = &kernel->steps[s];
        bool sink = kiln_step_is_reduction(step) || (kiln_step_is_effect(step) && step->inner);
        e->marks[s].needed =
            pass ? sink && step->pass == pass : step->kept && step->kind == KILN_STEP_LOAD && !step->inputs;
    }
    for (int s = kernel->step_count - 1; s >= 0; s--) {
        const kiln_step *step = &kernel->steps[s];
        bool at_hand =
            e->marks[s].depth || e->marks[s].saved || (kiln_step_is_reduction(step) && step->pass != pass);
        for (int i = 0; i < step->inputs && e->marks[s].needed && !at_hand; i++)
            e->marks[step->in[i]].needed = true;
    }
    emit_needed(e);
}

void kiln_emit_end_pass(kiln_emitter *e)
{
    for (int s = 0; s < e->kernel->step_count; s++)
        e->marks[s].saved |= e->kernel->steps[s].kept && e->marks[s].needed;
}

bool kiln_emit_kept(kiln_emitter *e, int turns)
{
    size_t length = e->text->length;
    for (int s = 0; s < e->kernel->step_count; s++)
        if (e->kernel->steps[s].kept)
            kiln_emit_line(e, "%s kept%d[%d];", kiln_emit_vector(e, e->kernel->steps[s].type).text, s, turns);
    return e->text->length > length;
}

void kiln_emit_open_inner(kiln_emitter *e, int pass, int end)
{
    for (int a = e->kernel->outer; a < end; a++) {
        kiln_emit_open(e, "for (idx i%d = 0; i%d < %s; i%d++)", a, a, kiln_emit_extent(e, a).text, a);
        if (!e->gpu && e->kernel->layout == KILN_LAYOUT_ACROSS)
            kiln_emit_line(e, "const idx turn = i%d;", a);
        e->bound |= 1U << a;
        kiln_emit_inner(e, pass);
    }
}

void kiln_emit_close_inner(kiln_emitter *e, int end)
{
    for (int a = e->kernel->outer; a < end; a++)
        kiln_emit_close(e);
    e->bound &= (1U << e->kernel->outer) - 1;
}
