/* A kernel as the interpreter runs it: straight-line sections of instructions, each of which works on a block
 * of positions along the lane axis, or on one value for all of them.
 *
 * An instruction's number names its value. Number 0 is no instruction; as an input it reads as zero. */
#ifndef KILN_CPU_ROUTINE_H
#define KILN_CPU_ROUTINE_H

#include "cpu.h"
#include "kernel/kernel.h"
#include "loops.h"

typedef enum kiln_action {
    KILN_ACTION_CONSTANT, /* place.literal */
    KILN_ACTION_SCALAR,   /* words[place.word] */
    KILN_ACTION_POSITION, /* the place itself */
    KILN_ACTION_POINT,    /* the memory at the place plus in[0], an i64, where it lies */
    KILN_ACTION_LOAD,     /* a copy of that, at any stride */
    KILN_ACTION_GATHER,   /* and with the block of indices in[1] added */
    KILN_ACTION_SPREAD,   /* copies of the single value in[0] */
    KILN_ACTION_APPLY,
    KILN_ACTION_APPLY_AT, /* the same, computed straight into memory at the place */
    KILN_ACTION_CHECK,
    KILN_ACTION_STORE,
    KILN_ACTION_PACK,          /* in[0] where in[1] holds, to element in[2], which it advances */
    KILN_ACTION_FOLD,          /* in[1] into the totals in[0] */
    KILN_ACTION_SEARCH,        /* values in[2] at indices in[3] into the best in[0] and their indices in[1] */
    KILN_ACTION_FINISH_FOLD,   /* the one total of the ring in[0] */
    KILN_ACTION_FINISH_SEARCH, /* the one index of the rings in[0] and in[1] */
    KILN_ACTION_NONE,          /* nothing needs its value, or a chain keeps that to itself */
    KILN_ACTION_LINK,          /* a chain computes it, into its register */
    KILN_ACTION_LINK_AT        /* or into memory at the place */
} kiln_action;

/* How many elements an instruction works on. The ring is KILN_LAYOUT_ALONG's queue of vectors, which stay
 * where they are while a cursor goes round. */
typedef enum kiln_span { KILN_SPAN_ONE, KILN_SPAN_BLOCK, KILN_SPAN_RING, KILN_SPANS } kiln_span;

/* As in a kiln_step. A `row` other than 0 stands for the buffer: it counts the rows of kept values from 1. */
typedef struct kiln_place {
    uint64_t literal;
    int16_t word, stride[KILN_MAX_AXES];
    uint8_t buffer, row;
} kiln_place;

#define KILN_INSTRUCTION_INPUTS 4

typedef struct kiln_instruction {
    uint8_t action, span;
    uint8_t size, index_size; /* bytes in an element, and in an index of GATHER or SEARCH */
    bool steady;              /* GATHER: see kiln_step */
    uint8_t op, type;         /* APPLY and FOLD: the operation, if `type` is a float */
    uint32_t in[KILN_INSTRUCTION_INPUTS];
    uint32_t home; /* where its register starts, in bytes for each element that a register holds */
    uint32_t next; /* the next instruction that has something to do */
    /* For part of a chain: the chain's last instruction, after which it runs; and for that one, its first
     * link. */
    uint32_t chain_end, first_link;
    union {
        kiln_apply_loop *apply;
        kiln_search_loop *search;
    };
    kiln_fold_loop *fold;     /* FOLD: NULL, or a quicker way for whole turns of the ring */
    kiln_finish_loop *finish; /* FINISH_FOLD: NULL, or a quicker way */
    const kiln_move_loops *move;
    kiln_place place;
} kiln_instruction;

/* Section 0 holds what is the same for the whole launch. Section 2 p is the sweep of pass p, and 2 p + 1 has
 * the outer steps that follow it. */
typedef struct kiln_routine {
    const kiln_kernel *kernel;
    kiln_instruction *instructions;
    kiln_link *links;
    uint32_t temporaries; /* strips that chains use; their values follow those of the instructions */
    /* The loads that chains fetch ahead: the set of axes along which they move, and their bytes for a point.
     */
    uint32_t fetched_axes, fetched_bytes;
    uint32_t count;          /* of instructions, number 0 included */
    uint32_t register_bytes; /* for each element that a register holds */
    uint32_t block;          /* most elements in a block */
    uint32_t ring;           /* elements in a ring; 0 if totals have one for each position of the block */
    uint32_t kept_rows;
    int lane_axis;
    /* The same kernel with its blocks along each other outer axis, for rows too short to pay for their
     * instructions. The first launch that needs one makes it. */
    struct kiln_routine *_Atomic sideways[KILN_MAX_AXES];
    uint32_t section_count;
    uint32_t section_start[]; /* and the end of the last */
} kiln_routine;

/* Scratch up to this size is on the stack. It fits the first-level cache, and the smallest usual stack. */
#define KILN_STACK_SCRATCH 32768

/* The scratch starts with the values and then the temporaries. */
static inline size_t kiln_routine_value_bytes(const kiln_routine *routine)
{
    return kiln_cpu_round_up((routine->count + routine->temporaries) * sizeof(kiln_value),
                             KILN_CPU_ALIGNMENT);
}

static inline size_t kiln_routine_fixed_bytes(const kiln_routine *routine)
{
    return kiln_routine_value_bytes(routine) + routine->temporaries * (size_t)KILN_STRIP_BYTES;
}

/* NULL if memory ran out. Free it with kiln_cpu_discard. Lanes that lie along an outer axis may take any
 * other outer axis instead, with the same bits. */
kiln_routine *kiln_routine_decode(const kiln_kernel *kernel, int lane_axis);

/* Joins the arithmetic on blocks of floats into chains. False if memory ran out. */
bool kiln_routine_link(kiln_routine *routine);

/* Gives the instructions their registers and chooses the block's length. False if memory ran out. */
bool kiln_routine_assign_registers(kiln_routine *routine);

#endif
