/* The prefetches of the CPU schedule. */
#include "codegen/step.h"

/* The pass that computes the most, and so leaves memory idle longest. */
static int busiest_pass(const kiln_kernel *kernel)
{
    int busiest = 0;
    unsigned most = 0;
    for (int pass = 1; pass <= kernel->passes; pass++) {
        unsigned cost = 0;
        for (const kiln_step *step = kernel->steps; step < kernel->steps + kernel->step_count; step++)
            if (step->kind == KILN_STEP_APPLY && step->inner && step->pass == pass)
                cost += kiln_ops[step->op].cost;
        busiest = cost >= most ? pass : busiest;
        most = cost >= most ? cost : most;
    }
    return busiest;
}

/* How many elements ahead to prefetch for a step, or "". In squares, that is its place in the next. */
static kiln_phrase distance_ahead(const kiln_emitter *e, const kiln_step *step)
{
    int column = e->kernel->outer - 1;
    if (step->ahead)
        return kiln_phrase_of("s%d", step->ahead);
    bool plain = step->kind == KILN_STEP_LOAD ? !step->inputs : step->kind == KILN_STEP_STORE;
    if (!plain || !kiln_kernel_stages(e->kernel) || step->stride[column] != KILN_STRIDE_UNIT ||
        step->stride[column - 1] <= 0)
        return (kiln_phrase){""};
    return kiln_phrase_of("((next_corner - corner) * s%d + next_left - left)", step->stride[column - 1]);
}

void kiln_emit_prefetches(kiln_emitter *e, int pass)
{
    const kiln_kernel *kernel = e->kernel;
    int busiest = busiest_pass(kernel);
    for (int s = 0; s < kernel->step_count; s++) {
        const kiln_step *step = &kernel->steps[s];
        kiln_phrase distance = distance_ahead(e, step);
        if (!distance.text[0] || pass != (kernel->staggered ? step->pass : busiest))
            continue;
        kiln_emit_open_each(e, KILN_NO_STEP);
        kiln_emit_line(e, "%sPREFETCH%s(%s + %s);",
                       step->kind == KILN_STEP_STORE && !step->ahead ? "if (!streaming) " : "",
                       kernel->close_ahead ? "" : "_FAR", kiln_emit_address(e, s).text, distance.text);
        kiln_emit_close_each(e);
    }
}
