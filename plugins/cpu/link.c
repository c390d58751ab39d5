/* Joins a routine's arithmetic on blocks of floats into chains, and writes their links.
 *
 * A chain runs at its last instruction. Others that lie among its own have run by then, so it ends before one
 * that reads its values or writes to memory. */
#include "routine.h"

#include <stdlib.h>

enum {
    /* Further values that a chain keeps to itself get registers. */
    MAX_TEMPORARIES = 12,
    /* For one instruction: the start of a chain, three prefetches, a load, the operation, a store and the
       end. */
    MAX_LINKS_FOR_INSTRUCTION = 8
};

typedef struct usage {
    uint32_t readers, last_reader;
    uint32_t temporary; /* the value that stands for it, or 0 */
    bool changes;       /* it holds totals */
    bool escapes;       /* something outside its chain reads it */
} usage;

typedef struct linker {
    kiln_routine *routine;
    kiln_instruction *instructions;
    usage *uses;
    uint32_t link_count;
    uint32_t held;                        /* the value that is in the strip */
    uint32_t busy_until[MAX_TEMPORARIES]; /* the last reader of each */
    bool fetched[UINT8_MAX + 1];          /* by buffer */
} linker;

#define CODE(id) [KILN_OP_##id] = KILN_LINK_##id,
static const kiln_link_code codes[KILN_OP_COUNT] = {KILN_UNARY_LINKS(CODE) KILN_BINARY_LINKS(CODE) CODE(FMA)};
#define FOLDING_CODE(id) [KILN_OP_##id] = KILN_LINK_FOLD_##id,
static const kiln_link_code folding_codes[KILN_OP_COUNT] = {KILN_FOLDING_LINKS(FOLDING_CODE)};

static bool is_single(const linker *self, uint32_t value)
{
    return self->instructions[value].span != KILN_SPAN_BLOCK;
}

/* Whether a float's ring is whole vectors, and its operation one that folds. */
static bool has_plain_ring(const kiln_routine *routine, const kiln_instruction *fold)
{
    return folding_codes[fold->op] != KILN_LINK_END && routine->kernel->accumulators <= 4 &&
           routine->kernel->lanes * (uint32_t)fold->size == kiln_cpu.isa->vector_bytes;
}

static bool is_float(const kiln_instruction *instruction)
{
    return instruction->type == KILN_F32 || instruction->type == KILN_F64;
}

static bool has_links(const kiln_routine *routine, const kiln_instruction *instruction)
{
    if (instruction->span != KILN_SPAN_BLOCK || !is_float(instruction))
        return false;
    if (instruction->action == KILN_ACTION_FOLD && routine->ring)
        return has_plain_ring(routine, instruction);
    return codes[instruction->op] != KILN_LINK_END;
}

/* Whether an instruction cannot run ahead of the chain that began at `first`. */
static bool must_wait(const linker *self, const kiln_instruction *instruction, uint32_t first)
{
    kiln_action action = instruction->action;
    bool waits = action == KILN_ACTION_APPLY_AT || action == KILN_ACTION_STORE || action == KILN_ACTION_PACK;
    for (int i = 0; i < KILN_INSTRUCTION_INPUTS; i++)
        waits |= self->instructions[instruction->in[i]].chain_end == first;
    return waits;
}

/* Marks the instructions of the chain that starts at `first`, and returns the last. */
static uint32_t find_chain(linker *self, uint32_t first, uint32_t end)
{
    kiln_instruction *instructions = self->instructions;
    uint32_t last = first;
    for (uint32_t number = first; number < end; number++) {
        kiln_instruction *instruction = &instructions[number];
        bool stores = instruction->action == KILN_ACTION_STORE &&
                      instructions[instruction->in[0]].chain_end == first &&
                      instruction->place.stride[self->routine->lane_axis] == KILN_STRIDE_UNIT;
        if (stores ||
            (has_links(self->routine, instruction) && instruction->type == instructions[first].type)) {
            instruction->type = instructions[first].type;
            instruction->chain_end = first;
            last = number;
        } else if (has_links(self->routine, instruction) || must_wait(self, instruction, first)) {
            break;
        }
    }
    for (uint32_t number = first; number <= last; number++)
        if (instructions[number].chain_end)
            instructions[number].chain_end = last;
    return last;
}

/* Links take a single value as it is, so they read past its copies; but not for both factors of an fma. */
static void count_readers(linker *self)
{
    for (uint32_t number = 1; number < self->routine->count; number++) {
        kiln_instruction *reader = &self->instructions[number];
        self->uses[reader->in[0]].changes |=
            reader->action == KILN_ACTION_FOLD || reader->action == KILN_ACTION_SEARCH;
        self->uses[reader->in[1]].changes |= reader->action == KILN_ACTION_SEARCH;
        for (int i = 0; i < KILN_INSTRUCTION_INPUTS; i++) {
            const kiln_instruction *source = &self->instructions[reader->in[i]];
            bool second_factor = reader->op == KILN_OP_FMA && i == 1 && is_single(self, reader->in[0]);
            if (reader->chain_end && source->action == KILN_ACTION_SPREAD &&
                !self->uses[reader->in[i]].changes && !second_factor)
                reader->in[i] = source->in[0];
            usage *used = &self->uses[reader->in[i]];
            used->readers += used->last_reader != number;
            used->last_reader = number;
            used->escapes |= reader->chain_end != self->instructions[reader->in[i]].chain_end;
        }
    }
}

static kiln_link_operand operand_of(const linker *self, uint32_t value)
{
    uint32_t temporary = self->uses[value].temporary;
    bool moves = !temporary && !is_single(self, value);
    return (kiln_link_operand){temporary ? temporary : value, moves ? -1 : 0};
}

static kiln_link *add_link(linker *self, int code, uint32_t value)
{
    kiln_link *link = &self->routine->links[self->link_count++];
    *link = (kiln_link){.code = (kiln_link_code)code, .operand = operand_of(self, value)};
    return link;
}

/* A link whose operand may be a single value. */
static kiln_link *add_reading(linker *self, int code, uint32_t value)
{
    return add_link(self, code + (is_single(self, value) ? KILN_LINK_SINGLE : 0), value);
}

static void hold(linker *self, uint32_t value)
{
    if (self->held != value)
        add_reading(self, KILN_LINK_LOAD, value);
    self->held = value;
}

static void link_binary(linker *self, kiln_op op, uint32_t a, uint32_t b)
{
    bool reversed = self->held != a && (self->held == b || is_single(self, a));
    hold(self, reversed ? b : a);
    if (a == b && op == KILN_OP_MULTIPLY)
        add_link(self, KILN_LINK_SQUARE, 0);
    else
        add_reading(self, (int)codes[op] + (reversed ? KILN_LINK_REVERSED : 0), reversed ? a : b);
}

static void link_operation(linker *self, const kiln_instruction *instruction)
{
    const uint32_t *in = instruction->in;
    if (instruction->op == KILN_OP_FMA) {
        bool swapped = is_single(self, in[0]);
        hold(self, in[2]);
        add_reading(self, KILN_LINK_FMA, in[!swapped])->other = operand_of(self, in[swapped]);
    } else if (kiln_op_arity(instruction->op) == 2) {
        link_binary(self, instruction->op, in[0], in[1]);
    } else {
        hold(self, in[0]);
        add_link(self, codes[instruction->op], 0);
    }
}

static void link_fold(linker *self, const kiln_instruction *fold)
{
    if (self->routine->ring) {
        hold(self, fold->in[1]);
        add_link(self, folding_codes[fold->op], fold->in[0]);
        return;
    }
    link_binary(self, fold->op, fold->in[0], fold->in[1]);
    add_link(self, KILN_LINK_STORE, fold->in[0]);
    self->held = 0;
}

/* Whether a value's only reader comes next in the chain, and finds it in the strip alone. */
static bool stays_in_strip(const linker *self, uint32_t value)
{
    const usage *used = &self->uses[value];
    if (used->readers != 1 || used->escapes)
        return used->readers == 0;
    for (uint32_t number = value + 1; number < used->last_reader; number++)
        if (self->instructions[number].chain_end)
            return false;
    const kiln_instruction *reader = &self->instructions[used->last_reader];
    if (reader->action == KILN_ACTION_STORE || reader->action == KILN_ACTION_FOLD)
        return true;
    if (reader->op == KILN_OP_FMA)
        return reader->in[0] != value && reader->in[1] != value;
    return reader->in[0] != reader->in[1] || reader->op == KILN_OP_MULTIPLY || kiln_op_arity(reader->op) == 1;
}

static bool take_temporary(linker *self, uint32_t value)
{
    usage *used = &self->uses[value];
    uint32_t slot = 0;
    while (slot < MAX_TEMPORARIES && self->busy_until[slot] > value)
        slot++;
    if (used->escapes || slot == MAX_TEMPORARIES)
        return false;
    self->busy_until[slot] = used->last_reader;
    used->temporary = self->routine->count + slot;
    if (slot == self->routine->temporaries)
        self->routine->temporaries++;
    return true;
}

/* Writes the strip to wherever the instruction's value is wanted, and returns the action that is left. */
static kiln_action link_result(linker *self, uint32_t number)
{
    const kiln_instruction *instruction = &self->instructions[number];
    bool stays = stays_in_strip(self, number);
    if (instruction->action != KILN_ACTION_APPLY) {
        add_link(self, stays && !instruction->place.row ? KILN_LINK_OUTPUT : KILN_LINK_STORE, number);
        return KILN_ACTION_LINK_AT;
    }
    if (stays)
        return KILN_ACTION_NONE;
    bool temporary = take_temporary(self, number);
    add_link(self, KILN_LINK_STORE, number);
    return temporary ? KILN_ACTION_NONE : KILN_ACTION_LINK;
}

/* The axes along which a block that is read where it lies moves; none for any other instruction. */
static uint32_t axes_of_load(const kiln_instruction *load)
{
    uint32_t axes = 0;
    if (load->action == KILN_ACTION_POINT && load->span == KILN_SPAN_BLOCK && !load->place.row)
        for (int axis = 0; axis < KILN_MAX_AXES; axis++)
            axes |= (uint32_t)(load->place.stride[axis] != KILN_STRIDE_NONE) << axis;
    return axes;
}

/* Only the first load of a buffer, since the others are mostly its neighbours; and none that is broadcast. */
static void fetch_ahead(linker *self, uint32_t value)
{
    const kiln_instruction *load = &self->instructions[value];
    uint32_t axes = axes_of_load(load);
    if (!axes || axes != self->routine->fetched_axes || self->fetched[load->place.buffer])
        return;
    self->fetched[load->place.buffer] = true;
    self->routine->fetched_bytes += load->size;
    add_link(self, KILN_LINK_PREFETCH, value);
}

static kiln_action link_instruction(linker *self, uint32_t number)
{
    const kiln_instruction *instruction = &self->instructions[number];
    for (int i = 0; i < KILN_INSTRUCTION_INPUTS; i++)
        fetch_ahead(self, instruction->in[i]);
    if (instruction->action == KILN_ACTION_FOLD) {
        link_fold(self, instruction);
        return KILN_ACTION_NONE;
    }
    if (instruction->action == KILN_ACTION_STORE) {
        hold(self, instruction->in[0]);
    } else {
        link_operation(self, instruction);
        self->held = number;
    }
    return link_result(self, number);
}

static void link_chain(linker *self, uint32_t first, uint32_t last)
{
    self->instructions[last].first_link = self->link_count;
    kiln_link *head = add_link(self, KILN_LINK_END, 0);
    self->held = 0;
    for (uint32_t number = first; number <= last; number++) {
        kiln_instruction *instruction = &self->instructions[number];
        if (!instruction->chain_end)
            continue;
        instruction->action = (uint8_t)link_instruction(self, number);
        /* A ring counts its vectors from the start of the row. */
        if (instruction->action == KILN_ACTION_LINK_AT && !self->routine->ring)
            head->operand = operand_of(self, number);
    }
    add_link(self, KILN_LINK_END, 0);
}

static void skip_idle_instructions(linker *self)
{
    uint32_t next = self->routine->count;
    for (uint32_t number = next - 1; number > 0; number--) {
        kiln_instruction *instruction = &self->instructions[number];
        if (instruction->action == KILN_ACTION_SPREAD && !self->uses[number].readers)
            instruction->action = KILN_ACTION_NONE;
        instruction->next = next;
        if (instruction->action != KILN_ACTION_NONE || instruction->chain_end == number)
            next = number;
    }
}

static void link_all(linker *self)
{
    const kiln_routine *routine = self->routine;
    for (uint32_t section = 0; section < routine->section_count; section++) {
        uint32_t end = routine->section_start[section + 1];
        for (uint32_t number = routine->section_start[section]; number < end; number++)
            if (has_links(routine, &self->instructions[number]))
                number = find_chain(self, number, end);
    }
    count_readers(self);
    for (uint32_t number = 1; number < routine->count; number++) {
        kiln_instruction *instruction = &self->instructions[number];
        self->routine->fetched_axes |= axes_of_load(instruction);
        if (instruction->action == KILN_ACTION_FINISH_FOLD && is_float(instruction) &&
            has_plain_ring(routine, instruction))
            instruction->finish = kiln_cpu.isa->loops->chain[instruction->type]->finish[instruction->op];
    }
    for (uint32_t number = 1; number < routine->count; number++) {
        uint32_t last = self->instructions[number].chain_end;
        if (last) {
            link_chain(self, number, last);
            number = last;
        }
    }
    skip_idle_instructions(self);
}

bool kiln_routine_link(kiln_routine *routine)
{
    usage *uses = calloc(routine->count, sizeof *uses);
    routine->links = calloc(routine->count, MAX_LINKS_FOR_INSTRUCTION * sizeof *routine->links);
    bool ready = uses && routine->links;
    if (ready)
        link_all(&(linker){.routine = routine, .instructions = routine->instructions, .uses = uses});
    free(uses);
    return ready;
}
