/* What a fused kernel is: a list of steps in SSA form over a space of axes, and how that space is laid over
 * the machine. The planner writes it; the generator and the CPU interpreter read it.
 *
 * A kernel holds no size, stride, offset or user's scalar. Those are 64-bit "words", given at each launch, so
 * one kernel serves every length. It is launched with its buffers, then one block argument of all its words.
 * Unused fields and padding are zero: kernels are compared as bytes.
 *
 * The outer axes are independent points. For each point, the inner axes are swept once for each pass:
 *
 *     for each outer point
 *         the outer steps of pass 0
 *         for pass = 1 .. passes
 *             for each inner point, last axis fastest
 *                 the inner effects and the reductions of this pass, and the inner values that they need
 *             the outer steps of this pass */
#ifndef KILN_KERNEL_KERNEL_H
#define KILN_KERNEL_KERNEL_H

#include "kernel/operation.h"

/* An array's axes, an outer one if all of those are folded, and one that counts the parts of a split. */
#define KILN_MAX_AXES (KILN_MAX_RANK + 2)

/* The word at index `a` is the extent of axis `a`; extents are at least 1. These words follow the extents. */
typedef enum kiln_fixed_word {
    KILN_WORD_TILE_ROWS,    /* CPU: a task's extent along the last outer axis but one */
    KILN_WORD_TILE_COLUMNS, /* CPU: and along the last */
    KILN_WORD_STREAM,       /* CPU: non-zero if results are too large to be worth caching */
    KILN_WORD_LAST_PART,    /* ragged: the first inner axis's extent at the last position of `part_axis` */
    KILN_FIXED_WORDS
} kiln_fixed_word;

/* A stride is one of these, or the index of the word that holds it. (Word 0 is an extent.) */
enum { KILN_STRIDE_NONE = 0, KILN_STRIDE_UNIT = -1 };

/* A step's "place" is words[word] + literal + the sum over the axes of position times stride, counted in
 * elements of its type. A `word` of 0 adds nothing. */
typedef enum kiln_step_kind {
    KILN_STEP_CONSTANT, /* the bits in `literal` */
    KILN_STEP_SCALAR,   /* the low bits of words[word] */
    KILN_STEP_POSITION, /* its place, as an i32 or an i64 */
    KILN_STEP_LOAD,     /* the buffer at its place plus the values of its inputs (i32 or i64), if any */
    KILN_STEP_APPLY,    /* `op` at the type of its last input */
    KILN_STEP_CONVERT,  /* C's conversion between number types; a float's value fits the integer type */
    KILN_STEP_BITCAST,  /* between number types of one width */
    /* in[0], an i32 or an i64, as an index into an axis of length words[word]: a negative one counts from the
     * end. One out of range gives 0, and is written to element `literal` of the buffer, an i64 that starts at
     * 0 (which is never out of range). */
    KILN_STEP_CHECK,
    /* in[0] folded over the inner space by `op`, as op(total, value), from kiln_op_identity. */
    KILN_STEP_REDUCE,
    /* The least in[1] (i32 or i64) among the inner points whose in[0] no other displaces, by `op`, which is
     * ABOVE or BELOW. */
    KILN_STEP_SEARCH,
    /* The effects. `type` is that of in[0]. */
    KILN_STEP_STORE, /* in[0] to its place in the buffer */
    /* At the inner points where in[1] holds, in[0] goes to consecutive elements of the buffer, from element
     * in[2], an outer LOAD of an i64; the i64 after that one is where they end. Only with KILN_LAYOUT_ALONG
     * and one inner axis. */
    KILN_STEP_PACK
} kiln_step_kind;

typedef struct kiln_step {
    uint64_t literal;
    uint16_t in[3]; /* earlier steps */
    int16_t word;
    int16_t stride[KILN_MAX_AXES];
    int16_t ahead; /* CPU: if not 0, the word that says how many elements past its place to prefetch */
    uint8_t kind, op, type, inputs, buffer;
    /* For an outer step, the pass after which it can be computed: a reduction's is the pass that folds it.
     * For an inner step, the first pass that can compute it; an effect happens in exactly that pass. */
    uint8_t pass;
    bool inner;   /* differs between inner points; a reduction's result does not */
    bool varying; /* differs between lanes */
    /* An index that rises by at most 1 from lane to lane: if its ends are n - 1 apart, n lanes are a run. */
    bool steady;
    /* CPU: a steady edge whose position it leaves alone, or moves by one length, for long stretches of a run.
     */
    bool seldom;
    /* Worth saving, though recomputing is the same: an inner value from its first pass for later ones, or in
     * KILN_LAYOUT_COLUMNS an outer value for the sweep. This is the number of that pass, or 0. */
    uint8_t kept;
    /* CPU: if not 0, the stride along the lanes, which is -1 or so small that whole vectors are moved and
     * shuffled. */
    int8_t near;
    /* CPU: if not 0, a load lies this few elements past another that is likely to be a whole cache line. */
    int8_t shift;
    /* CPU, KILN_LAYOUT_ACROSS: if not 0, each lane's elements lie in a short row, which is best moved whole.
     * Steps with one number here differ only in their literals. */
    uint8_t turned;
    bool staged;  /* CPU: a load that is contiguous down the rows, best turned round a tile at a time */
    bool aligned; /* GPU: a full vector at its place starts on a multiple of its own size */
} kiln_step;

/* Which axis the vector lanes run along.
 *
 * On a CPU this fixes the order of a reduction, for both tiers. ACROSS and COLUMNS fold the inner points in
 * order. ALONG keeps a queue of `accumulators` vectors. Each row of the last inner axis is cut into vectors
 * of `lanes` from its start; each is folded into the vector at the head of the queue (a short one into its
 * first lanes), which then moves to the back. At the end the queue is read as one array t, head first, and
 * halved until one value is left: t[i] = op(t[i], t[i + half]). */
typedef enum kiln_layout {
    KILN_LAYOUT_ACROSS,  /* the last outer axis; each vector sweeps the inner space alone */
    KILN_LAYOUT_COLUMNS, /* the last outer axis; neighbouring vectors sweep the inner space together */
    KILN_LAYOUT_ALONG    /* the last inner axis */
} kiln_layout;

/* CPU: the widest tile of KILN_LAYOUT_COLUMNS, and the longest row that has kept values. Both are sized so
 * that the scratch stays in the first-level cache and on a small stack. */
#define KILN_MAX_TILE_COLUMNS 1024
#define KILN_MAX_KEPT_ROW 4096

/* CPU: the longest row of a turned step. Longer ones fill their own vectors well. */
#define KILN_MAX_TURNED_ROW 64

/* CPU: the height and the greatest width of a strip that has staged loads, in vectors' lengths. */
#define KILN_STAGE_HEIGHT 2
#define KILN_STAGE_WIDTH 12

/* GPU: the width of a tile, in vectors; 128 bytes, a whole cache line. */
#define KILN_GPU_TILE_VECTORS 8

/* On a CPU the outer space is cut into tasks: tiles of its last two axes, numbered row-major together with
 * the axes before them. Group g of n runs the tasks from tasks * g / n up to tasks * (g + 1) / n. */
typedef struct kiln_kernel {
    uint16_t step_count, word_count;
    uint16_t group_size, team; /* GPU: threads in a group, and threads that share an outer point */
    uint16_t anchor;           /* CPU, with no passes: the access that long runs are lined up with */
    uint8_t outer, axes;       /* axes [0, outer) are outer, at least one; [outer, axes) are inner */
    uint8_t buffer_count, passes;
    uint8_t layout, lanes, accumulators;
    uint8_t part_axis;
    uint8_t sweeps;   /* GPU: if not 0, a thread meets at most this many vectors in a pass */
    bool ragged;      /* see KILN_WORD_LAST_PART */
    bool wide;        /* GPU: addresses need 64 bits */
    bool striped;     /* GPU: a thread's lanes lie apart, and neighbouring threads together */
    bool whole;       /* GPU, with `sweeps`: rows are whole vectors */
    bool tiled;       /* GPU: a group covers a tile of the last two outer axes */
    bool mirrored;    /* CPU: the last two outer axes are equal, and an array is read both ways round */
    bool close_ahead; /* CPU: prefetches are for the first-level cache, not the second */
    bool staggered;   /* CPU: the passes may run together, each a row behind the one before */
    uint8_t deep; /* CPU, KILN_LAYOUT_COLUMNS: rows that a vector folds while its totals are in registers */
    uint8_t abreast; /* CPU: vectors that take each step together, so that none waits for itself */
    kiln_step steps[];
} kiln_kernel;

static inline size_t kiln_kernel_bytes(const kiln_kernel *kernel)
{
    return sizeof *kernel + kernel->step_count * sizeof *kernel->steps;
}

static inline int kiln_kernel_word(const kiln_kernel *kernel, kiln_fixed_word word)
{
    return kernel->axes + (int)word;
}

static inline int kiln_kernel_lane_axis(const kiln_kernel *kernel)
{
    return (kernel->layout == KILN_LAYOUT_ALONG ? kernel->axes : kernel->outer) - 1;
}

static inline bool kiln_kind_is_effect(int kind)
{
    return kind == KILN_STEP_STORE || kind == KILN_STEP_PACK;
}

static inline bool kiln_kind_is_reduction(int kind)
{
    return kind == KILN_STEP_REDUCE || kind == KILN_STEP_SEARCH;
}

/* The reduction that gives the value which a search finds. */
static inline kiln_op kiln_op_extreme(int search)
{
    return search == KILN_OP_ABOVE ? KILN_OP_MAXIMUM : KILN_OP_MINIMUM;
}

/* Whether a step brings a position back from beyond the ends of an axis. */
static inline bool kiln_kind_is_edge(int kind, int op)
{
    return kind == KILN_STEP_APPLY && op >= KILN_OP_CLAMP && op <= KILN_OP_REFLECT;
}

/* Whether a step draws up to 4 random bytes, into a u64. */
static inline bool kiln_kind_is_short_draw(int kind, int op)
{
    return kind == KILN_STEP_APPLY && op >= KILN_OP_PHILOX_1 && op <= KILN_OP_PHILOX_4;
}

static inline bool kiln_step_is_effect(const kiln_step *step)
{
    return kiln_kind_is_effect(step->kind);
}

static inline bool kiln_step_is_reduction(const kiln_step *step)
{
    return kiln_kind_is_reduction(step->kind);
}

#endif
