/* Builds and copies the steps of a draft. */
#include "eval/draft.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 32 };

bool kiln_draft_open(kiln_draft *draft, const kiln_draft *like)
{
    *draft = like ? *like : (kiln_draft){0};
    draft->count = 0;
    draft->capacity = FIRST_CAPACITY;
    draft->steps = calloc(FIRST_CAPACITY, sizeof *draft->steps);
    draft->failed = !draft->steps;
    return !draft->failed;
}

void kiln_draft_close(kiln_draft *draft)
{
    free(draft->steps);
    draft->steps = NULL;
}

static int append(kiln_draft *draft, const kiln_draft_step *step)
{
    if (draft->count == draft->capacity) {
        kiln_draft_step *steps = realloc(draft->steps, 2 * (size_t)draft->capacity * sizeof *steps);
        draft->failed |= !steps;
        if (!steps)
            return 0;
        draft->steps = steps;
        draft->capacity *= 2;
    }
    draft->steps[draft->count] = *step;
    return draft->count++;
}

int kiln_draft_add(kiln_draft *draft, kiln_draft_step step)
{
    step.hash = step.literal * 31 + (uint64_t)step.offset * 1009 + (uint64_t)step.slot * 65537 + step.op;
    for (int i = 0; i < 3; i++) {
        step.in[i] = i < step.inputs ? step.in[i] : 0;
        step.hash = step.hash * 8191 + (uint64_t)step.in[i];
    }
    for (int s = 0; s < draft->count; s++)
        if (draft->steps[s].hash == step.hash && memcmp(&draft->steps[s], &step, sizeof step) == 0)
            return s;
    return append(draft, &step);
}

int kiln_draft_alias(kiln_draft *draft, kiln_dtype type)
{
    return append(draft, &(kiln_draft_step){.kind = KILN_STEP_ALIAS, .type = (uint8_t)type, .inputs = 1});
}

int kiln_draft_constant(kiln_draft *draft, kiln_dtype type, uint64_t bits)
{
    return kiln_draft_add(
        draft, (kiln_draft_step){.kind = KILN_STEP_CONSTANT, .type = (uint8_t)type, .literal = bits});
}

int kiln_draft_argument(kiln_draft *draft, kiln_dtype type, int64_t value)
{
    return kiln_draft_add(
        draft, (kiln_draft_step){
                   .kind = KILN_STEP_SCALAR, .type = (uint8_t)type, .offset = value, .slot = KILN_NO_SLOT});
}

int kiln_draft_apply(kiln_draft *draft, kiln_op op, int a, int b, int c)
{
    kiln_draft_step step = {
        .kind = KILN_STEP_APPLY, .op = (uint8_t)op, .inputs = (uint8_t)kiln_op_arity(op), .in = {a, b, c}};
    bool truth = kiln_ops[op].signature == KILN_SIGNATURE_COMPARE;
    step.type = truth ? KILN_BOOL : draft->steps[step.in[step.inputs - 1]].type;
    return kiln_draft_add(draft, step);
}

int kiln_draft_retype(kiln_draft *draft, kiln_step_kind kind, int value, kiln_dtype type)
{
    if (draft->steps[value].type == type)
        return value;
    return kiln_draft_add(
        draft, (kiln_draft_step){.kind = (uint8_t)kind, .type = (uint8_t)type, .inputs = 1, .in = {value}});
}

static int scaled_value(kiln_draft *draft, const kiln_place *place, int64_t scale)
{
    int value = (int)place->value;
    if (place->scale * scale == 1)
        return value;
    int factor = kiln_draft_argument(draft, draft->steps[value].type, place->scale * scale);
    return kiln_draft_apply(draft, KILN_OP_MULTIPLY, value, factor, 0);
}

kiln_range kiln_draft_range(const kiln_draft *draft, int64_t start, const int64_t *step, unsigned fixed)
{
    kiln_range range = {start, start};
    for (int a = 0; a < draft->axes; a++)
        if (!(fixed >> a & 1))
            *(step[a] < 0 ? &range.low : &range.high) += step[a] * (draft->extent[a] - 1);
    return range;
}

void kiln_place_add(kiln_draft *draft, kiln_place *sum, const kiln_place *place, int64_t scale)
{
    /* A larger scale is a stride, and so depends on a length. */
    bool fixed = scale == 1 || scale == 2;
    sum->constant += (place->constant + (fixed ? 0 : place->literal)) * scale;
    sum->literal += fixed ? place->literal * scale : 0;
    for (int a = 0; a < KILN_MAX_AXES; a++)
        sum->step[a] += place->step[a] * scale;
    if (place->scale == 0 || scale == 0)
        return;
    if (sum->scale == 0) {
        sum->value = place->value;
        sum->scale = place->scale * scale;
        return;
    }
    int first = scaled_value(draft, sum, 1), second = scaled_value(draft, place, scale);
    sum->value = kiln_draft_apply(draft, KILN_OP_ADD, first, second, 0);
    sum->scale = 1;
}

int kiln_draft_position(kiln_draft *draft, const kiln_place *place, kiln_dtype type)
{
    kiln_draft_step step = {.kind = KILN_STEP_POSITION,
                            .type = (uint8_t)type,
                            .offset = place->constant,
                            .literal = (uint64_t)place->literal,
                            .slot = KILN_NO_SLOT};
    bool affine = place->constant || place->literal || !place->scale;
    for (int a = 0; a < KILN_MAX_AXES; a++) {
        step.stride[a] = place->step[a];
        affine |= place->step[a] != 0;
    }
    if (!affine)
        return scaled_value(draft, place, 1);
    int position = kiln_draft_add(draft, step);
    return place->scale ? kiln_draft_apply(draft, KILN_OP_ADD, position, scaled_value(draft, place, 1), 0)
                        : position;
}

int *kiln_draft_no_copies(const kiln_draft *from)
{
    /* The second half is kiln_draft_copy's stack. */
    size_t bytes = 2 * (size_t)from->count * sizeof(int);
    int *copies = malloc(bytes);
    if (copies)
        memset(copies, -1, bytes);
    return copies;
}

static bool keeps_value(kiln_dtype from, kiln_dtype to)
{
    return kiln_dtype_is(from, KILN_CLASS_INTEGER) && kiln_dtype_is(to, KILN_CLASS_SIGNED) &&
           kiln_dtypes[from].size < kiln_dtypes[to].size;
}

/* A conversion skips a widening before it, which would halve the lanes of the whole kernel. */
static int add_copy(kiln_draft *draft, const kiln_draft_step *step)
{
    if (step->kind == KILN_STEP_ALIAS)
        return step->in[0];
    const kiln_draft_step *input = step->kind == KILN_STEP_CONVERT ? &draft->steps[step->in[0]] : NULL;
    if (input && input->kind == KILN_STEP_CONVERT &&
        keeps_value(draft->steps[input->in[0]].type, input->type))
        return kiln_draft_retype(draft, KILN_STEP_CONVERT, input->in[0], step->type);
    return kiln_draft_add(draft, *step);
}

int kiln_draft_copy(kiln_draft *to, const kiln_draft *from, int step, int *copies)
{
    int *stack = copies + from->count, depth = 0;
    stack[depth++] = step;
    while (depth > 0 && copies[step] < 0) {
        kiln_draft_step copy = from->steps[stack[depth - 1]];
        int ready = 0;
        for (; ready < copy.inputs && copies[copy.in[ready]] >= 0; ready++)
            copy.in[ready] = copies[copy.in[ready]];
        if (ready < copy.inputs)
            stack[depth++] = copy.in[ready];
        else
            copies[stack[--depth]] = add_copy(to, &copy);
    }
    return copies[step];
}

bool kiln_draft_clean(kiln_draft *to, const kiln_draft *from)
{
    int *copies = kiln_draft_no_copies(from);
    bool ready = kiln_draft_open(to, from) && copies && !from->failed;
    for (int s = 0; ready && s < from->count; s++)
        if (kiln_kind_is_effect(from->steps[s].kind))
            kiln_draft_copy(to, from, s, copies);
    free(copies);
    return ready && !to->failed;
}

int64_t kiln_draft_points(const kiln_draft *draft, unsigned axes)
{
    int64_t points = 1;
    for (int a = 0; a < draft->axes; a++)
        points *= axes >> a & 1 ? draft->extent[a] : 1;
    return points;
}
