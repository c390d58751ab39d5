/* Turns a kernel's steps into the interpreter's instructions. */
#include "routine.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* Constants that get a block of copies for the whole launch. More would push the working blocks out of
     * the cache, so the rest are spread where they are used. */
    MAX_STANDING_BLOCKS = 16,
    /* Further kept values are computed again. */
    MAX_KEPT_ROWS = 16,
    /* A bound on the instructions for one step: a load with three indices to convert, add and spread, kept.
     */
    MAX_INSTRUCTIONS_FOR_STEP = 12
};

/* What is known about a step. */
typedef struct note {
    uint32_t value;
    uint32_t standing;  /* a block of copies of it that lasts for the launch */
    uint32_t state[2];  /* the totals of a reduction; the cursor of a PACK */
    uint8_t row;        /* where it has been kept */
    uint8_t inputs_met; /* while the steps are being ordered */
    bool ordered, varying, constant, meets_block, needed;
} note;

typedef struct decoder {
    const kiln_kernel *kernel;
    kiln_routine *routine;
    note *notes;
    uint16_t *order; /* the steps, as they are decoded */
    uint32_t capacity;
    uint32_t last_read; /* the latest instruction that reads a buffer */
    int lane_axis;
} decoder;

static kiln_instruction *instruction_at(const decoder *self, uint32_t number)
{
    return &self->routine->instructions[number];
}

static bool reserve(decoder *self)
{
    if (self->routine->count + MAX_INSTRUCTIONS_FOR_STEP <= self->capacity)
        return true;
    self->capacity = 2 * self->capacity + 2 * MAX_INSTRUCTIONS_FOR_STEP;
    kiln_instruction *grown = realloc(self->routine->instructions, self->capacity * sizeof *grown);
    if (grown)
        self->routine->instructions = grown;
    return grown != NULL;
}

static uint32_t emit(decoder *self, kiln_action action, kiln_span span, size_t size, kiln_instruction rest)
{
    rest.action = (uint8_t)action;
    rest.span = (uint8_t)span;
    rest.size = (uint8_t)size;
    rest.move = kiln_cpu.isa->loops->move[size];
    *instruction_at(self, self->routine->count) = rest;
    return self->routine->count++;
}

static void start_section(decoder *self)
{
    self->routine->section_start[self->routine->section_count++] = self->routine->count;
}

static size_t size_of(kiln_dtype type)
{
    return kiln_dtypes[type].size;
}

static kiln_dtype input_type(const decoder *self, const kiln_step *step, int input)
{
    return self->kernel->steps[step->in[input]].type;
}

static kiln_span span_of(bool varying)
{
    return varying ? KILN_SPAN_BLOCK : KILN_SPAN_ONE;
}

static kiln_place place_of(const kiln_step *step)
{
    kiln_place place = {.literal = step->literal, .word = step->word, .buffer = step->buffer};
    memcpy(place.stride, step->stride, sizeof place.stride);
    return place;
}

static kiln_place kept_place(const decoder *self, uint8_t row)
{
    kiln_place place = {.row = row};
    place.stride[self->lane_axis] = KILN_STRIDE_UNIT;
    return place;
}

static uint32_t emit_spread(decoder *self, uint32_t value, kiln_span span, kiln_dtype type)
{
    return emit(self, KILN_ACTION_SPREAD, span, size_of(type), (kiln_instruction){.in = {value}});
}

/* The value of an input, as a block if `span` asks for one. */
static uint32_t operand(decoder *self, const kiln_step *step, int input, kiln_span span)
{
    const note *source = &self->notes[step->in[input]];
    if (span == KILN_SPAN_ONE || source->varying)
        return source->value;
    return source->standing ? source->standing
                            : emit_spread(self, source->value, span, input_type(self, step, input));
}

static uint32_t emit_apply(decoder *self, kiln_apply_loop *loop, kiln_span span, kiln_dtype type,
                           const uint32_t in[3])
{
    kiln_instruction rest = {.in = {in[0], in[1] ? in[1] : in[0], in[2] ? in[2] : in[0]}, .apply = loop};
    return emit(self, KILN_ACTION_APPLY, span, size_of(type), rest);
}

static uint32_t emit_convert(decoder *self, uint32_t value, kiln_span span, kiln_dtype from, kiln_dtype to)
{
    bool floats = kiln_dtype_is(from, KILN_CLASS_FLOAT) || kiln_dtype_is(to, KILN_CLASS_FLOAT);
    if (from == to || (!floats && size_of(from) == size_of(to)))
        return value;
    const kiln_typed_loops *loops = kiln_cpu.isa->loops->typed[from == KILN_BOOL ? KILN_U8 : from];
    return emit_apply(self, loops->convert[to], span, to, (uint32_t[3]){value});
}

/* The sum, as i64, of a load's indices that vary, or of those that do not; 0 if there are none. */
static uint32_t sum_indices(decoder *self, const kiln_step *step, bool varying)
{
    kiln_apply_loop *add = kiln_cpu.isa->loops->typed[KILN_I64]->apply[KILN_OP_ADD];
    uint32_t sum = 0;
    for (int i = 0; i < step->inputs; i++) {
        const note *index = &self->notes[step->in[i]];
        if (index->varying != varying)
            continue;
        uint32_t wide =
            emit_convert(self, index->value, span_of(varying), input_type(self, step, i), KILN_I64);
        sum = sum ? emit_apply(self, add, span_of(varying), KILN_I64, (uint32_t[3]){sum, wide}) : wide;
    }
    return sum;
}

static uint32_t emit_load(decoder *self, const kiln_step *step, kiln_span span)
{
    kiln_instruction rest = {.in = {sum_indices(self, step, false)}, .place = place_of(step)};
    int16_t stride = step->stride[self->lane_axis];
    int indices = 0;
    uint16_t index = 0;
    for (int i = 0; i < step->inputs; i++) {
        if (self->notes[step->in[i]].varying) {
            indices++;
            index = step->in[i];
        }
    }
    kiln_action action = KILN_ACTION_GATHER;
    if (indices == 0) {
        action = span == KILN_SPAN_ONE || stride == KILN_STRIDE_UNIT ? KILN_ACTION_POINT : KILN_ACTION_LOAD;
    } else if (indices == 1) {
        rest.in[1] = self->notes[index].value;
        rest.index_size = (uint8_t)size_of(self->kernel->steps[index].type);
        rest.steady = self->kernel->steps[index].steady && stride == KILN_STRIDE_NONE &&
                      self->lane_axis == kiln_kernel_lane_axis(self->kernel);
    } else {
        rest.in[1] = sum_indices(self, step, true);
        rest.index_size = sizeof(int64_t);
    }
    self->last_read = emit(self, action, span, size_of(step->type), rest);
    return self->last_read;
}

/* An operation writes its result to memory itself, unless that would move the write ahead of a read. */
static void emit_store(decoder *self, uint32_t value, kiln_span span, kiln_dtype type, kiln_place place)
{
    kiln_instruction *producer = instruction_at(self, value);
    bool in_section = value >= self->routine->section_start[self->routine->section_count - 1];
    if (producer->action == KILN_ACTION_APPLY && in_section && value > self->last_read &&
        (span == KILN_SPAN_ONE || place.stride[self->lane_axis] == KILN_STRIDE_UNIT)) {
        producer->action = KILN_ACTION_APPLY_AT;
        producer->place = place;
    } else {
        emit(self, KILN_ACTION_STORE, span, size_of(type), (kiln_instruction){.in = {value}, .place = place});
    }
}

static uint32_t emit_operation(decoder *self, const kiln_step *step, kiln_span span)
{
    uint32_t in[3] = {0};
    for (int i = 0; i < step->inputs; i++)
        in[i] = operand(self, step, i, span);
    kiln_dtype type = input_type(self, step, step->inputs - 1);
    kiln_apply_loop *loop = kiln_cpu.isa->loops->typed[type]->apply[step->op];
    uint32_t value =
        emit_apply(self, loop ? loop : kiln_cpu.isa->loops->maths[type][step->op], span, step->type, in);
    instruction_at(self, value)->op = step->op;
    instruction_at(self, value)->type = (uint8_t)type;
    return value;
}

/* Any step but a reduction. Returns its value. */
static uint32_t emit_step(decoder *self, const kiln_step *step, const note *known)
{
    kiln_span span = span_of(known->varying);
    size_t size = size_of(step->type);
    kiln_instruction rest = {.place = place_of(step)};
    switch (step->kind) {
    case KILN_STEP_CONSTANT:
        return emit(self, KILN_ACTION_CONSTANT, span, size, rest);
    case KILN_STEP_SCALAR:
        return emit(self, KILN_ACTION_SCALAR, span, size, rest);
    case KILN_STEP_POSITION:
        return emit(self, KILN_ACTION_POSITION, span, size, rest);
    case KILN_STEP_LOAD:
        return emit_load(self, step, span);
    case KILN_STEP_APPLY:
        return emit_operation(self, step, span);
    case KILN_STEP_CONVERT:
        return emit_convert(self, operand(self, step, 0, span), span, input_type(self, step, 0), step->type);
    case KILN_STEP_CHECK:
        rest.in[0] = operand(self, step, 0, span);
        return emit(self, KILN_ACTION_CHECK, span, size, rest);
    case KILN_STEP_STORE:
        emit_store(self, operand(self, step, 0, span), span, step->type, rest.place);
        return 0;
    case KILN_STEP_PACK:
        rest.in[0] = operand(self, step, 0, KILN_SPAN_BLOCK);
        rest.in[1] = operand(self, step, 1, KILN_SPAN_BLOCK);
        rest.in[2] = known->state[0];
        return emit(self, KILN_ACTION_PACK, KILN_SPAN_BLOCK, size, rest);
    default: /* BITCAST */
        return operand(self, step, 0, span);
    }
}

static uint32_t emit_totals(decoder *self, kiln_span span, kiln_op op, kiln_dtype type)
{
    kiln_instruction start = {.place.literal = kiln_op_identity(op, type)};
    return emit_spread(self, emit(self, KILN_ACTION_CONSTANT, KILN_SPAN_ONE, size_of(type), start), span,
                       type);
}

/* What a reduction or a PACK sets up before its sweep. */
static void begin_sweep(decoder *self, const kiln_step *step, note *known)
{
    if (step->kind == KILN_STEP_PACK) {
        known->state[0] = emit_spread(self, self->notes[step->in[2]].value, KILN_SPAN_ONE, KILN_I64);
        return;
    }
    kiln_span span = self->routine->ring ? KILN_SPAN_RING : span_of(known->varying);
    known->state[0] = emit_totals(self, span, step->op, input_type(self, step, 0));
    if (step->kind == KILN_STEP_SEARCH)
        known->state[1] = emit_totals(self, span, KILN_OP_MINIMUM, input_type(self, step, 1));
}

/* The loop of a reduction, with its totals as the first inputs. */
static kiln_instruction reduction_of(const decoder *self, const kiln_step *step, const note *known)
{
    const kiln_typed_loops *loops = kiln_cpu.isa->loops->typed[input_type(self, step, 0)];
    kiln_instruction rest = {.in = {known->state[0], known->state[1]}};
    if (step->kind == KILN_STEP_REDUCE) {
        rest.apply = loops->apply[step->op];
        rest.op = step->op;
        rest.type = (uint8_t)input_type(self, step, 0);
        size_t ring_bytes = self->routine->ring * size_of(input_type(self, step, 0));
        rest.fold = ring_bytes >= kiln_cpu.isa->vector_bytes ? loops->fold[step->op] : NULL;
    } else {
        rest.index_size = (uint8_t)size_of(input_type(self, step, 1));
        rest.search =
            (step->op == KILN_OP_ABOVE ? loops->above : loops->below)[rest.index_size / sizeof(int64_t)];
    }
    return rest;
}

static void emit_fold(decoder *self, const kiln_step *step, const note *known)
{
    kiln_span span = span_of(self->routine->ring || known->varying);
    kiln_instruction rest = reduction_of(self, step, known);
    bool search = step->kind == KILN_STEP_SEARCH;
    rest.in[search ? 2 : 1] = operand(self, step, 0, span);
    if (search)
        rest.in[3] = operand(self, step, 1, span);
    emit(self, search ? KILN_ACTION_SEARCH : KILN_ACTION_FOLD, span, size_of(input_type(self, step, 0)),
         rest);
}

/* The value of a reduction, after its sweep. */
static uint32_t emit_result(decoder *self, const kiln_step *step, const note *known)
{
    bool search = step->kind == KILN_STEP_SEARCH;
    uint32_t value = known->state[search];
    if (self->routine->ring)
        value = emit(self, search ? KILN_ACTION_FINISH_SEARCH : KILN_ACTION_FINISH_FOLD, KILN_SPAN_RING,
                     size_of(input_type(self, step, 0)), reduction_of(self, step, known));
    return emit_convert(self, value, span_of(known->varying), input_type(self, step, search), step->type);
}

static void classify(decoder *self)
{
    const kiln_kernel *kernel = self->kernel;
    for (int number = 0; number < kernel->step_count; number++) {
        const kiln_step *step = &kernel->steps[number];
        note *known = &self->notes[number];
        bool reduction = kiln_step_is_reduction(step);
        known->varying = step->stride[self->lane_axis] != KILN_STRIDE_NONE;
        known->constant = !step->inner && !reduction && !kiln_step_is_effect(step);
        for (int axis = 0; axis < kernel->axes; axis++)
            known->constant &= step->stride[axis] == KILN_STRIDE_NONE;
        for (int i = 0; i < step->inputs; i++) {
            known->varying |= self->notes[step->in[i]].varying;
            known->constant &= self->notes[step->in[i]].constant;
        }
        for (int i = 0; i < step->inputs && step->kind != KILN_STEP_LOAD; i++)
            self->notes[step->in[i]].meets_block |= known->varying;
        if (reduction && self->routine->ring)
            known->varying = false;
    }
}

/* Adds a step to the order, after whatever it needs. The way back waits at the order's far end. */
static int order_from(decoder *self, uint16_t root, int count)
{
    const kiln_kernel *kernel = self->kernel;
    int top = kernel->step_count;
    if (!self->notes[root].ordered)
        self->order[--top] = root;
    while (top < kernel->step_count) {
        uint16_t number = self->order[top];
        note *known = &self->notes[number];
        if (known->inputs_met < kernel->steps[number].inputs) {
            uint16_t input = kernel->steps[number].in[known->inputs_met++];
            if (!self->notes[input].ordered)
                self->order[--top] = input;
        } else {
            known->ordered = true;
            self->order[count++] = number;
            top++;
        }
    }
    return count;
}

/* A kernel may take turns among several results, which suits a compiler. A chain does best to finish each
 * before it starts the next. The effects stay last, behind every load. */
static void order_steps(decoder *self)
{
    const kiln_kernel *kernel = self->kernel;
    int count = 0;
    for (uint16_t number = 0; number < kernel->step_count; number++) {
        const kiln_step *step = &kernel->steps[number];
        if (kiln_step_is_reduction(step))
            count = order_from(self, number, count);
        for (int i = 0; i < step->inputs && kiln_step_is_effect(step); i++)
            count = order_from(self, step->in[i], count);
    }
    for (uint16_t number = 0; number < kernel->step_count; number++)
        count = order_from(self, number, count);
}

static bool decode_constants(decoder *self)
{
    int standing = 0;
    start_section(self);
    for (int number = 0; number < self->kernel->step_count; number++) {
        const kiln_step *step = &self->kernel->steps[number];
        note *known = &self->notes[number];
        if (!known->constant)
            continue;
        if (!reserve(self))
            return false;
        known->value = emit_step(self, step, known);
        if (known->meets_block && standing++ < MAX_STANDING_BLOCKS)
            known->standing = emit_spread(self, known->value, KILN_SPAN_BLOCK, step->type);
    }
    return true;
}

/* The outer steps of a pass, and then the start of the next one. */
static bool decode_outer(decoder *self, int pass)
{
    const kiln_kernel *kernel = self->kernel;
    start_section(self);
    for (int i = 0; i < kernel->step_count; i++) {
        const kiln_step *step = &kernel->steps[self->order[i]];
        note *known = &self->notes[self->order[i]];
        if (step->inner || step->pass != pass || known->constant)
            continue;
        if (!reserve(self))
            return false;
        known->value =
            kiln_step_is_reduction(step) ? emit_result(self, step, known) : emit_step(self, step, known);
    }
    for (int number = 0; number < kernel->step_count; number++) {
        const kiln_step *step = &kernel->steps[number];
        if (step->pass != pass + 1 || !(kiln_step_is_reduction(step) || step->kind == KILN_STEP_PACK))
            continue;
        if (!reserve(self))
            return false;
        begin_sweep(self, step, &self->notes[number]);
    }
    return true;
}

static void mark_needed(decoder *self, int pass)
{
    const kiln_kernel *kernel = self->kernel;
    for (int number = 0; number < kernel->step_count; number++) {
        const kiln_step *step = &kernel->steps[number];
        self->notes[number].needed = step->pass == pass && (kiln_step_is_reduction(step) ||
                                                            (step->inner && kiln_step_is_effect(step)));
    }
    for (int number = kernel->step_count - 1; number >= 0; number--) {
        const kiln_step *step = &kernel->steps[number];
        if (self->notes[number].needed && !self->notes[number].row)
            for (int i = 0; i < step->inputs; i++)
                self->notes[step->in[i]].needed |= kernel->steps[step->in[i]].inner;
    }
}

static void emit_inner(decoder *self, const kiln_step *step, note *known)
{
    const kiln_kernel *kernel = self->kernel;
    if (known->row) {
        kiln_instruction rest = {.place = kept_place(self, known->row)};
        known->value = emit(self, KILN_ACTION_POINT, KILN_SPAN_BLOCK, size_of(step->type), rest);
        return;
    }
    known->value = emit_step(self, step, known);
    bool one_row = kernel->layout == KILN_LAYOUT_ALONG && kernel->axes == kernel->outer + 1;
    if (step->kept && known->varying && one_row && self->routine->kept_rows < MAX_KEPT_ROWS) {
        known->row = (uint8_t)++self->routine->kept_rows;
        emit_store(self, known->value, KILN_SPAN_BLOCK, step->type, kept_place(self, known->row));
    }
}

static bool decode_sweep(decoder *self, int pass)
{
    start_section(self);
    mark_needed(self, pass);
    for (int i = 0; i < self->kernel->step_count; i++) {
        const kiln_step *step = &self->kernel->steps[self->order[i]];
        note *known = &self->notes[self->order[i]];
        if (!known->needed)
            continue;
        if (!reserve(self))
            return false;
        if (kiln_step_is_reduction(step))
            emit_fold(self, step, known);
        else
            emit_inner(self, step, known);
    }
    return true;
}

static bool decode(decoder *self)
{
    const kiln_kernel *kernel = self->kernel;
    kiln_routine *routine = self->routine;
    routine->kernel = kernel;
    routine->lane_axis = self->lane_axis;
    if (self->lane_axis >= kernel->outer)
        routine->ring = (uint32_t)kernel->lanes * (kernel->accumulators ? kernel->accumulators : 1);
    if (!reserve(self))
        return false;
    emit(self, KILN_ACTION_CONSTANT, KILN_SPAN_ONE, sizeof(int64_t), (kiln_instruction){0});
    classify(self);
    order_steps(self);
    bool decoded = decode_constants(self) && decode_outer(self, 0);
    for (int pass = 1; decoded && pass <= kernel->passes; pass++)
        decoded = decode_sweep(self, pass) && decode_outer(self, pass);
    routine->section_start[routine->section_count] = routine->count;
    return decoded && kiln_routine_link(routine) && kiln_routine_assign_registers(routine);
}

static void free_routine(kiln_routine *routine)
{
    if (routine) {
        free(routine->instructions);
        free(routine->links);
    }
    free(routine);
}

kiln_routine *kiln_routine_decode(const kiln_kernel *kernel, int lane_axis)
{
    size_t boundaries = 2 * (size_t)kernel->passes + 3;
    note *notes = calloc(kernel->step_count + 1U, sizeof *notes);
    uint16_t *order = calloc(kernel->step_count + 1U, sizeof *order);
    decoder self = {.kernel = kernel,
                    .routine = calloc(1, sizeof(kiln_routine) + boundaries * sizeof(uint32_t)),
                    .notes = notes,
                    .order = order,
                    .lane_axis = lane_axis};
    bool decoded = self.routine && notes && order && decode(&self);
    free(notes);
    free(order);
    if (!decoded)
        free_routine(self.routine);
    return decoded ? self.routine : NULL;
}

kiln_status kiln_cpu_prepare(void *device KILN_CPU_UNUSED, const kiln_kernel *kernel, void **handle)
{
    *handle = kiln_routine_decode(kernel, kiln_kernel_lane_axis(kernel));
    return *handle ? KILN_OK : kiln_cpu_fail_memory();
}

void kiln_cpu_discard(void *device KILN_CPU_UNUSED, void *handle)
{
    kiln_routine *routine = handle;
    for (int axis = 0; routine && axis < KILN_MAX_AXES; axis++)
        free_routine(routine->sideways[axis]);
    free_routine(routine);
}
