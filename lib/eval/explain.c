/* KILN_TRACE=fusion: one line for each launch, saying what was fused and how it runs. */
#include "eval/plan.h"

#include "base/text.h"
#include "base/trace.h"

#include <inttypes.h>
#include <stdlib.h>

static void print_extents(kiln_text *text, const uint64_t *words, int first, int end)
{
    for (int a = first; a < end; a++)
        kiln_text_print(text, "%s%" PRIu64, a > first ? " x " : "", words[a]);
}

void kiln_job_trace(const kiln_job *job, const uint64_t *words, bool interpreted)
{
    static const char *const layouts[] = {"across", "columns", "along"};
    const kiln_kernel *kernel = job->kernel;
    kiln_text text = {0};
    int loads = 0, stores = 0;
    kiln_text_print(&text, "kernel %u [", job->routine->number);
    size_t start = text.length;
    for (const kiln_step *step = kernel->steps; step < kernel->steps + kernel->step_count; step++) {
        loads += step->kind == KILN_STEP_LOAD;
        stores += kiln_step_is_effect(step);
        if (step->kind == KILN_STEP_APPLY || kiln_step_is_reduction(step))
            kiln_text_print(&text, step->kind == KILN_STEP_APPLY ? "%s%s" : "%sreduce(%s)",
                            text.length > start ? " " : "", kiln_ops[step->op].name);
    }
    kiln_text_print(&text, "] loads %d, stores %d, over ", loads, stores);
    print_extents(&text, words, 0, kernel->outer);
    if (kernel->passes) {
        kiln_text_print(&text, ", %d pass%s of ", kernel->passes, kernel->passes > 1 ? "es" : "");
        print_extents(&text, words, kernel->outer, kernel->axes);
    }
    kiln_text_print(&text, "; %d lanes %s%s%s%s%s, %" PRIu64 " groups of %d", kernel->lanes,
                    layouts[kernel->layout], kernel->striped ? " striped" : "", kernel->tiled ? " tiled" : "",
                    kernel->staggered ? " staggered" : "", kernel->mirrored ? " mirrored" : "", job->groups,
                    kernel->group_size);
    if (kernel->team > 1)
        kiln_text_print(&text, " in teams of %d", kernel->team);
    if (!text.failed)
        kiln_trace(KILN_TRACE_FUSION, "%s, %s", text.data, interpreted ? "interpreted" : "compiled");
    free(text.data);
}
