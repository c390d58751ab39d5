/* What each of the interpreter's instructions does. Single values are read from the start of their word,
 * which takes a little-endian machine. */
#include "execute.h"

#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the interpreter needs a little-endian machine");

static inline int64_t stride_along(const kiln_frame *frame, const kiln_place *place, int axis)
{
    int16_t stride = place->stride[axis];
    return stride > 0 ? frame->words[stride] : stride == KILN_STRIDE_UNIT;
}

static inline int64_t lane_stride(const kiln_frame *frame, const kiln_instruction *instruction)
{
    return stride_along(frame, &instruction->place, frame->lane_axis);
}

static inline int64_t element_at(const kiln_frame *frame, const kiln_place *place)
{
    int64_t element = (int64_t)place->literal + (place->word ? frame->words[place->word] : 0);
    for (int axis = 0; axis < frame->axes; axis++)
        element += frame->position[axis] * stride_along(frame, place, axis);
    return element;
}

static inline char *buffer_of(const kiln_frame *frame, const kiln_place *place)
{
    return place->row ? frame->kept + (place->row - 1U) * frame->kept_row_bytes
                      : frame->buffers[place->buffer].data;
}

static inline char *address_of(const kiln_frame *frame, const kiln_instruction *instruction, int64_t offset)
{
    const kiln_place *place = &instruction->place;
    return buffer_of(frame, place) + (element_at(frame, place) + offset) * instruction->size;
}

static inline char *input(const kiln_frame *frame, const kiln_instruction *instruction, int which)
{
    return frame->values[instruction->in[which]].data;
}

static inline char *load_address(const kiln_frame *frame, const kiln_instruction *instruction)
{
    return address_of(frame, instruction, *(const int64_t *)input(frame, instruction, 0));
}

static int64_t index_at(const char *indices, size_t size, size_t lane)
{
    return size == sizeof(int64_t) ? ((const int64_t *)indices)[lane] : ((const int32_t *)indices)[lane];
}

static void gather(const kiln_frame *frame, const kiln_instruction *instruction, char *out, size_t count)
{
    const char *from = load_address(frame, instruction);
    const char *indices = input(frame, instruction, 1);
    size_t size = instruction->index_size;
    int64_t first = index_at(indices, size, 0);
    if (instruction->steady && index_at(indices, size, count - 1) - first == (int64_t)count - 1)
        memcpy(out, from + first * instruction->size, count * instruction->size);
    else
        instruction->move->gather[size / sizeof(int64_t)](out, from, lane_stride(frame, instruction), indices,
                                                          count);
}

static void check(const kiln_frame *frame, const kiln_instruction *instruction, char *out, size_t count)
{
    const kiln_place *place = &instruction->place;
    int64_t bad = kiln_cpu.isa->loops->check[instruction->size == sizeof(int64_t)](
        out, input(frame, instruction, 0), frame->words[place->word], count);
    if (bad)
        __atomic_store_n((int64_t *)buffer_of(frame, place) + place->literal, bad, __ATOMIC_RELAXED);
}

/* By way of a register, since the element after the last one belongs to another task. */
static void pack(const kiln_frame *frame, const kiln_instruction *instruction, char *spare, size_t count)
{
    int64_t *cursor = (int64_t *)input(frame, instruction, 2);
    const uint8_t *keep = (const uint8_t *)input(frame, instruction, 1);
    size_t kept = instruction->move->compress(spare, input(frame, instruction, 0), keep, count);
    memcpy(buffer_of(frame, &instruction->place) + *cursor * instruction->size, spare,
           kept * instruction->size);
    *cursor += (int64_t)kept;
}

/* Folds a block into its totals: all at once, or in the pieces that take it round a ring. */
static void fold(const kiln_frame *frame, const kiln_instruction *instruction, size_t count)
{
    size_t ring = frame->count[KILN_SPAN_RING];
    size_t size = instruction->size;
    size_t index_size = instruction->index_size;
    size_t slot = frame->cursor;
    for (size_t done = 0, piece; done < count; done += piece, slot = 0) {
        piece = ring && ring - slot < count - done ? ring - slot : count - done;
        char *totals = input(frame, instruction, 0) + slot * size;
        if (instruction->fold && piece == ring) {
            piece = (count - done) & ~(ring - 1);
            instruction->fold(totals, input(frame, instruction, 1) + done * size, ring, piece);
        } else if (instruction->action == KILN_ACTION_FOLD) {
            instruction->apply(totals, totals, input(frame, instruction, 1) + done * size, totals, piece);
        } else {
            instruction->search(totals, input(frame, instruction, 1) + slot * index_size,
                                input(frame, instruction, 2) + done * size,
                                input(frame, instruction, 3) + done * index_size, piece);
        }
    }
}

static void finish_fold(const kiln_frame *frame, const kiln_instruction *instruction, char *out, size_t ring)
{
    const char *totals = input(frame, instruction, 0);
    if (instruction->finish) {
        instruction->finish(out, totals, ring, frame->cursor);
        return;
    }
    size_t size = instruction->size;
    size_t head = frame->cursor * size;
    memcpy(out, totals + head, ring * size - head);
    memcpy(out + ring * size - head, totals, head);
    for (size_t half = ring / 2; half > 0; half /= 2)
        instruction->apply(out, out, out + half * size, out, half);
}

/* A search has the same result in any order. */
static void finish_search(const kiln_frame *frame, const kiln_instruction *instruction, kiln_value *result,
                          size_t ring)
{
    char *best = input(frame, instruction, 0);
    char *where = input(frame, instruction, 1);
    for (size_t half = ring / 2; half > 0; half /= 2)
        instruction->search(best, where, best + half * instruction->size,
                            where + half * instruction->index_size, half);
    result->cell = (uint64_t)index_at(where, instruction->index_size, 0);
    result->data = (char *)&result->cell;
}

static inline void execute(const kiln_frame *frame, const kiln_instruction *instruction, kiln_value *result)
{
    size_t count = frame->count[instruction->span];
    char *out = instruction->span == KILN_SPAN_ONE
                    ? (char *)&result->cell
                    : frame->registers + instruction->home * frame->register_length;
    result->data = out;
    switch ((kiln_action)instruction->action) {
    case KILN_ACTION_CONSTANT:
        result->cell = instruction->place.literal;
        break;
    case KILN_ACTION_SCALAR:
        result->cell = (uint64_t)frame->words[instruction->place.word];
        break;
    case KILN_ACTION_POSITION:
        instruction->move->count_up(out, element_at(frame, &instruction->place),
                                    lane_stride(frame, instruction), count);
        break;
    case KILN_ACTION_POINT:
        result->data = load_address(frame, instruction);
        break;
    case KILN_ACTION_LOAD:
        instruction->move->load(out, load_address(frame, instruction), lane_stride(frame, instruction),
                                count);
        break;
    case KILN_ACTION_GATHER:
        gather(frame, instruction, out, count);
        break;
    case KILN_ACTION_SPREAD:
        instruction->move->spread(out, input(frame, instruction, 0), count);
        break;
    case KILN_ACTION_APPLY_AT:
        result->data = address_of(frame, instruction, 0);
        __attribute__((fallthrough));
    case KILN_ACTION_APPLY:
        instruction->apply(result->data, input(frame, instruction, 0), input(frame, instruction, 1),
                           input(frame, instruction, 2), count);
        break;
    case KILN_ACTION_NONE:
    case KILN_ACTION_LINK:
        break;
    case KILN_ACTION_LINK_AT:
        result->data = address_of(frame, instruction, 0);
        break;
    case KILN_ACTION_CHECK:
        check(frame, instruction, out, count);
        break;
    case KILN_ACTION_STORE:
        instruction->move->store(address_of(frame, instruction, 0), lane_stride(frame, instruction),
                                 input(frame, instruction, 0), count);
        break;
    case KILN_ACTION_PACK:
        pack(frame, instruction, out, count);
        break;
    case KILN_ACTION_FOLD:
    case KILN_ACTION_SEARCH:
        fold(frame, instruction, count);
        break;
    case KILN_ACTION_FINISH_FOLD:
        finish_fold(frame, instruction, out, count);
        break;
    case KILN_ACTION_FINISH_SEARCH:
        finish_search(frame, instruction, result, count);
        break;
    }
}

static void run_chain(const kiln_frame *frame, const kiln_instruction *last)
{
    kiln_cpu.isa->loops->chain[last->type]->run(frame->routine->links + last->first_link, frame->values,
                                                frame->count[KILN_SPAN_BLOCK], frame->count[KILN_SPAN_RING],
                                                frame->cursor, frame->traffic);
}

void kiln_execute_section(kiln_frame *frame, uint32_t section)
{
    const kiln_routine *routine = frame->routine;
    uint32_t end = routine->section_start[section + 1];
    for (uint32_t number = routine->section_start[section]; number < end;) {
        const kiln_instruction *instruction = &routine->instructions[number];
        execute(frame, instruction, &frame->values[number]);
        if (instruction->chain_end == number)
            run_chain(frame, instruction);
        number = instruction->next;
    }
}
