/* Puts a program together: the dialect, then for each number of lanes the types and operations in use, then
 * the kernels. */
#include "codegen/generate.h"

#include "base/error.h"
#include "codegen/emit.h"
#include "kernel_sources.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* What the kernels of one number of lanes use. */
typedef struct section {
    int lanes;
    kiln_dtype mask;
    kiln_dtype index; /* of loads' computed positions; KILN_BOOL if there are none */
    bool draws;
    bool types[KILN_DTYPE_COUNT], checks[KILN_DTYPE_COUNT];
    bool ops[KILN_DTYPE_COUNT][KILN_OP_COUNT];
} section;

/* One for each size of element. */
enum { SECTIONS = 4 };

kiln_name kiln_generated_name(int index)
{
    kiln_name name;
    snprintf(name.text, sizeof name.text, "fused_%d", index);
    return name;
}

/* A truth is as wide as a lane, so that comparing and choosing need no conversion. */
static kiln_dtype mask_type(const kiln_device_info *device, int lanes)
{
    static const kiln_dtype of_size[] = {[1] = KILN_I8, [2] = KILN_I16, [4] = KILN_I32, [8] = KILN_I64};
    return device->schedule == KILN_SCHEDULE_CPU ? of_size[(int)device->vector_bytes / lanes] : KILN_I32;
}

/* The section with that number of lanes, or else the first free one. */
static section *section_of(section *sections, const kiln_device_info *device, int lanes)
{
    while (sections->lanes && sections->lanes != lanes)
        sections++;
    sections->lanes = lanes;
    sections->mask = mask_type(device, lanes);
    return sections;
}

static bool draws(const kiln_kernel *kernel)
{
    for (const kiln_step *step = kernel->steps; step < kernel->steps + kernel->step_count; step++)
        if (step->kind == KILN_STEP_APPLY && step->op >= KILN_OP_PHILOX_1 && step->op <= KILN_OP_PHILOX_BACK)
            return true;
    return false;
}

static void survey(section *used, const kiln_kernel *kernel)
{
    for (const kiln_step *step = kernel->steps; step < kernel->steps + kernel->step_count; step++) {
        used->types[step->type == KILN_BOOL ? KILN_U8 : step->type] = true;
        used->checks[step->type] |= step->kind == KILN_STEP_CHECK;
        if (step->kind == KILN_STEP_LOAD && step->inputs)
            used->index = kernel->steps[step->in[0]].type;
        if (step->kind != KILN_STEP_APPLY && !kiln_step_is_reduction(step))
            continue;
        kiln_dtype type = kernel->steps[step->in[step->kind == KILN_STEP_APPLY ? step->inputs - 1 : 0]].type;
        used->ops[type == KILN_BOOL ? used->mask : type][step->op] = true;
        if (step->kind == KILN_STEP_SEARCH)
            used->ops[type][kiln_op_extreme(step->op)] = used->ops[step->type][KILN_OP_MINIMUM] = true;
    }
    used->draws |= draws(kernel);
}

/* The plainest operations only compare and choose. If no truth goes in or out, theirs can be as wide as their
 * type, which saves converting it to the kernel's width and back. */
static bool keeps_its_truths(const kiln_op_info *info)
{
    return info->cost == 1 && info->signature != KILN_SIGNATURE_COMPARE &&
           info->signature != KILN_SIGNATURE_CHOOSE;
}

static void write_operation(kiln_text *text, kiln_op op, kiln_dtype type, const section *used)
{
    static const char *const parameters[] = {"V a", "V a, V b", "V a, V b, V c", "V a, V b",
                                             "TRUTH a, V b, V c"};
    static const char *const sources[] = {"", "EXACT", "VECTOR", "SCALAR"};
    static const char *const owns[] = {"NEVER", "SPARE", "ALWAYS"};
    const kiln_op_info *info = &kiln_ops[op];
    bool own_truths = keeps_its_truths(info) && kiln_dtypes[type].size != kiln_dtypes[used->mask].size;
    if (own_truths)
        kiln_text_print(text, "#undef MASK\n#define MASK ST\n");
    kiln_text_print(text, "INLINE %s %s_%sx%d(%s) { ",
                    info->signature == KILN_SIGNATURE_COMPARE ? "TRUTH" : "V", info->name,
                    kiln_dtypes[type].name, used->lanes, parameters[info->signature]);
    if (info->source == KILN_SOURCE_TABLE)
        kiln_text_print(text, "%s }\n", kiln_op_body(op, type));
    else
        kiln_text_print(text, "OWN_%s(%s, %d, %s) }\n", owns[info->own], sources[info->source],
                        kiln_op_arity(op), info->name);
    if (own_truths)
        kiln_text_print(text, "#undef MASK\n#define MASK %s\n", kiln_dtypes[used->mask].name);
}

static void write_own_maths(kiln_text *text, const bool *ops)
{
    bool wanted = false;
    for (kiln_op op = 0; op < KILN_OP_COUNT; op++)
        wanted |= ops[op] && kiln_ops[op].own != KILN_OWN_NEVER;
    if (wanted)
        kiln_text_print(text, "#ifdef OWN_MATHS\n%s%s%s%s%s#endif\n", kiln_source_maths,
                        kiln_source_maths_exp, kiln_source_maths_log, kiln_source_maths_sin,
                        kiln_source_maths_special);
}

static void write_type(kiln_text *text, const kiln_device_info *device, const section *used, kiln_dtype type)
{
    int size = kiln_dtypes[type].size;
    kiln_text_print(text,
                    "#define T %s\n#define UT u%d\n#define ST i%d\n#define WIDTH %d\n#define SUFFIX "
                    "%s\n#define NATIVE_LANES %d\n%s",
                    kiln_dtypes[type].name, 8 * size, 8 * size, 8 * size, type == KILN_F32 ? "f" : "",
                    (int)device->vector_bytes / size, used->checks[type] ? "#define CHECKS\n" : "");
    kiln_text_append(text, kiln_source_vector, strlen(kiln_source_vector));
    if (used->draws && type == KILN_U64)
        kiln_text_append(text, kiln_source_philox, strlen(kiln_source_philox));
    if (device->schedule == KILN_SCHEDULE_CPU)
        write_own_maths(text, used->ops[type]);
    for (kiln_op op = 0; op < KILN_OP_COUNT; op++)
        if (used->ops[type][op])
            write_operation(text, op, type, used);
    kiln_text_print(
        text,
        "#undef T\n#undef UT\n#undef ST\n#undef WIDTH\n#undef SUFFIX\n#undef NATIVE_LANES\n#undef CHECKS\n");
}

static void enter_section(kiln_text *text, const section *used)
{
    kiln_text_print(text, "#undef LANES\n#undef MASK\n#undef INDEX\n#define LANES %d\n#define MASK %s\n",
                    used->lanes, kiln_dtypes[used->mask].name);
    if (used->index != KILN_BOOL)
        kiln_text_print(text, "#define INDEX %s\n", kiln_dtypes[used->index].name);
}

static void write_section(kiln_text *text, const kiln_device_info *device, const section *used)
{
    enter_section(text, used);
    for (kiln_dtype type = KILN_I8; type <= KILN_F64; type++)
        if (used->types[type] || kiln_dtype_is(type, KILN_CLASS_INTEGER))
            kiln_text_print(text, "DECLARE(%s)\n", kiln_dtypes[type].name);
    for (kiln_dtype type = KILN_I8; type <= KILN_F64; type++)
        if (used->types[type] || type == used->mask)
            write_type(text, device, used, type);
}

static void write_kernel(kiln_text *text, const kiln_device_info *device, const kiln_kernel *kernel,
                         int index)
{
    kiln_emitter e = {.text = text,
                      .kernel = kernel,
                      .gpu = device->schedule == KILN_SCHEDULE_GPU,
                      .mask = mask_type(device, kernel->lanes),
                      .marks = calloc(kernel->step_count, sizeof *e.marks)};
    text->failed |= !e.marks;
    if (!e.marks)
        return;
    kiln_emit_head(&e, index);
    if (e.gpu)
        kiln_emit_gpu(&e);
    else
        kiln_emit_cpu(&e);
    kiln_emit_close(&e);
    free(e.marks);
}

char *kiln_generate(const kiln_device_info *device, const kiln_kernel *const *kernels, int count,
                    size_t *own_part)
{
    const char *const dialects[] = {[KILN_DIALECT_OPENCL] = kiln_source_dialect_opencl,
                                    [KILN_DIALECT_CUDA] = kiln_source_dialect_cuda,
                                    [KILN_DIALECT_HOST] = kiln_source_dialect_host};
    section sections[SECTIONS] = {0};
    kiln_text text = {0};
    kiln_text_print(&text, "#define GPU_SCHEDULE %d\n#define VECTOR_BYTES %u\n%s%s",
                    device->schedule == KILN_SCHEDULE_GPU, device->vector_bytes, dialects[device->dialect],
                    kiln_source_vocabulary);
    /* A CPU draws in lanes of 64 bits, whatever the kernel's are, so their section comes first. */
    for (int k = 0; k < count; k++)
        if (device->schedule == KILN_SCHEDULE_CPU && draws(kernels[k]))
            section_of(sections, device, (int)device->vector_bytes / 8)->draws = sections->types[KILN_U64] =
                true;
    for (int k = 0; k < count; k++)
        survey(section_of(sections, device, kernels[k]->lanes), kernels[k]);
    for (int i = 0; i < SECTIONS && sections[i].lanes; i++)
        write_section(&text, device, &sections[i]);
    *own_part = text.length;
    for (int k = 0; k < count; k++) {
        enter_section(&text, section_of(sections, device, kernels[k]->lanes));
        write_kernel(&text, device, kernels[k], k);
    }
    return kiln_text_take(&text);
}
