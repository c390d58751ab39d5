/* The text for short rows that are turned round in registers, one row for each lane. Accesses with one number
 * in `turned` share the array of that number, which has a vector for each element of the rows. */
#include "codegen/step.h"

#include <inttypes.h>

/* The accesses that share an array: the earliest with the least literal, and how far past it the greatest is.
 */
typedef struct neighbours {
    int first;
    int64_t spread;
} neighbours;

static neighbours neighbours_of(const kiln_kernel *kernel, int s)
{
    const kiln_step *steps = kernel->steps;
    if (!steps[s].turned)
        return (neighbours){-1, 0};
    int first = s, last = s;
    for (int other = kernel->step_count - 1; other >= 0; other--)
        if (steps[other].turned == steps[s].turned) {
            first = (int64_t)steps[other].literal <= (int64_t)steps[first].literal ? other : first;
            last = (int64_t)steps[other].literal > (int64_t)steps[last].literal ? other : last;
        }
    return (neighbours){first, (int64_t)(steps[last].literal - steps[first].literal)};
}

kiln_phrase kiln_step_turned(const kiln_emitter *e, int s)
{
    const kiln_step *step = &e->kernel->steps[s];
    int64_t lead = (int64_t)(step->literal - e->kernel->steps[neighbours_of(e->kernel, s).first].literal);
    return step->inner ? kiln_phrase_of("turned%d[i%d + %" PRId64 "]", step->turned, e->kernel->outer, lead)
                       : kiln_phrase_of("turned%d[%" PRId64 "]", step->turned, lead);
}

static void emit_turn(kiln_emitter *e, int s, const char *verb, int64_t spread)
{
    const kiln_step *step = &e->kernel->steps[s];
    int along = e->kernel->outer - 1;
    kiln_phrase length = step->inner ? kiln_phrase_of("(i32)n%d", along + 1) : (kiln_phrase){"1"};
    kiln_emit_open(e, "/* the rows of step %d */", s);
    if (step->inner)
        kiln_emit_line(e, "const idx i%d = 0;", along + 1);
    kiln_emit_line(e, "%s_rows_%s(turned%d, %s, s%d, %s + %" PRId64 ", %s);", verb,
                   kiln_emit_vector(e, step->type).text, step->turned, kiln_emit_address(e, s).text,
                   step->stride[along], length.text, spread, e->fill == KILN_FILL_ALL ? "LANES" : "n");
    kiln_emit_close(e);
}

void kiln_emit_turn_in(kiln_emitter *e)
{
    for (int s = 0; s < e->kernel->step_count; s++) {
        const kiln_step *step = &e->kernel->steps[s];
        neighbours near = neighbours_of(e->kernel, s);
        if (near.first != s)
            continue;
        kiln_emit_line(e, "%s turned%d[%d];", kiln_emit_vector(e, step->type).text, step->turned,
                       KILN_MAX_TURNED_ROW);
        if (step->kind == KILN_STEP_LOAD)
            emit_turn(e, s, "load", near.spread);
    }
}

void kiln_emit_turn_out(kiln_emitter *e)
{
    for (int s = 0; s < e->kernel->step_count; s++)
        if (e->kernel->steps[s].kind == KILN_STEP_STORE && neighbours_of(e->kernel, s).first == s)
            emit_turn(e, s, "store", neighbours_of(e->kernel, s).spread);
}
