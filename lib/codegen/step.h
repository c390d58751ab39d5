/* The text of single steps, for emit.c. */
#ifndef KILN_CODEGEN_STEP_H
#define KILN_CODEGEN_STEP_H

#include "codegen/emit.h"

/* Writes the statement for a step that is not a reduction. Its inputs are in scope. */
void kiln_step_emit(kiln_emitter *e, int s);

/* A vector of `type` whose lanes have the low bits of the integer expression `bits`. */
kiln_phrase kiln_step_bits(const kiln_emitter *e, kiln_dtype type, const char *bits);

/* What is added to a step's buffer, or to 0, before any position is: " + ..." or nothing. */
kiln_phrase kiln_step_origin(const kiln_step *step);

static inline kiln_dtype kiln_step_in_memory(const kiln_step *step)
{
    return step->kind == KILN_STEP_CHECK ? KILN_I64 : step->type == KILN_BOOL ? KILN_U8 : step->type;
}

static inline bool kiln_kernel_stages(const kiln_kernel *kernel)
{
    for (int s = 0; s < kernel->step_count; s++)
        if (kernel->steps[s].staged)
            return true;
    return false;
}

/* Vectors in a row of a staged strip: one more than a tile's width, since rows lean to the right. */
#define KILN_STAGE_PITCH (KILN_STAGE_WIDTH + 1)

#define KILN_MAX_CHANNELS 8

/* Lists the stores, this one among them, that fill one another's gaps as the parts of a complex number or of
 * a pixel do. Returns their number, or 0 if this is no such store. */
int kiln_step_channels(const kiln_emitter *e, const kiln_step *step, int *stores);

static inline const char *kiln_step_type(const kiln_emitter *e, int s)
{
    return kiln_dtypes[kiln_emit_held(e, e->kernel->steps[s].type)].name;
}

/* How many of its lanes exist. */
static inline const char *kiln_step_lanes(const kiln_emitter *e, const kiln_step *step)
{
    return e->fill == KILN_FILL_ALL || !step->varying ? "LANES" : "n";
}

/* access.c: the value of a load, after any lines that it needs; and the statements for the effects. */
kiln_phrase kiln_step_load(kiln_emitter *e, int s);
void kiln_step_store(kiln_emitter *e, int s);
void kiln_step_pack(kiln_emitter *e, int s);

/* access.c: whether a step converts a channel of narrow integers to the lanes' width; and that load, so
 * widened. */
bool kiln_step_widens_load(const kiln_emitter *e, const kiln_step *step);
kiln_phrase kiln_step_load_widened(const kiln_emitter *e, int s);

/* turn.c: the vector that stands for a turned load or store. */
kiln_phrase kiln_step_turned(const kiln_emitter *e, int s);

/* A step's place at the first lane, as a scalar. */
kiln_phrase kiln_step_first_position(const kiln_emitter *e, const kiln_step *step);

/* The value of a POSITION, at the present position of each axis. */
kiln_phrase kiln_step_position(const kiln_emitter *e, int s);

/* Whether the step keeps its recent Philox blocks, in a variable blocks<s> that the schedule declares. */
bool kiln_step_recalls(const kiln_emitter *e, int s);

#endif
