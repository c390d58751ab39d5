/* A kernel while it is being planned: the steps of kernel/kernel.h, but with real sizes and strides, axes in
 * no particular order, and steps that may stand for ones not yet made. Equal steps are made once.
 *
 * If memory runs out, `failed` is set and every new step is step 0, so only the end needs a check. */
#ifndef KILN_EVAL_DRAFT_H
#define KILN_EVAL_DRAFT_H

#include "kernel/kernel.h"

/* A further kind of step: the same value as in[0], which is filled in later. */
enum { KILN_STEP_ALIAS = KILN_STEP_PACK + 1 };

/* A slot names something that is bound when a plan runs. The first are the walk's vertices; scratch follows.
 */
enum { KILN_NO_SLOT = -1 };

typedef struct kiln_draft_step {
    uint64_t hash;
    int64_t stride[KILN_MAX_AXES];
    int64_t offset; /* the word: of a place, of a scalar with no slot, or a CHECK's length */
    uint64_t literal;
    int in[3];
    int slot;
    uint8_t kind, op, type, inputs;
    uint32_t padding;
} kiln_draft_step;

typedef struct kiln_draft {
    kiln_draft_step *steps;
    int count, capacity;
    int axes;
    int64_t extent[KILN_MAX_AXES];
    unsigned inner;    /* the set of inner axes */
    int part_axis;     /* with `last_part`, as in kiln_kernel */
    int64_t last_part; /* 0 unless ragged */
    bool failed;
} kiln_draft;

/* A position along one dimension: constant + literal + the sum of step times axis + scale times a computed
 * value. The literal comes from unrolling and is written into the kernel; the constant is an argument. */
typedef struct kiln_place {
    int64_t constant, literal;
    int64_t step[KILN_MAX_AXES];
    int64_t value, scale; /* a step's number; there is none if `scale` is 0 */
} kiln_place;

/* An empty draft over the same axes as `like`, or over none for NULL. False if memory ran out. */
bool kiln_draft_open(kiln_draft *draft, const kiln_draft *like);
void kiln_draft_close(kiln_draft *draft);

/* Each of these returns a step's number. */
int kiln_draft_add(kiln_draft *draft, kiln_draft_step step);
int kiln_draft_alias(kiln_draft *draft, kiln_dtype type);
int kiln_draft_constant(kiln_draft *draft, kiln_dtype type, uint64_t bits);
int kiln_draft_argument(kiln_draft *draft, kiln_dtype type, int64_t value);
int kiln_draft_apply(kiln_draft *draft, kiln_op op, int a, int b, int c);
int kiln_draft_retype(kiln_draft *draft, kiln_step_kind kind, int value, kiln_dtype type);

/* The value of a place, as an integer of `type`, which is that of its computed value too. */
int kiln_draft_position(kiln_draft *draft, const kiln_place *place, kiln_dtype type);

/* A cast between any two real element types, with Kiln's defined results. */
int kiln_draft_cast(kiln_draft *draft, int value, kiln_dtype from, kiln_dtype to);

typedef struct kiln_range {
    int64_t low, high;
} kiln_range;

/* The least and the greatest of `start` plus a step along each axis, with the axes in `fixed` at 0. */
kiln_range kiln_draft_range(const kiln_draft *draft, int64_t start, const int64_t *step, unsigned fixed);

/* Adds `scale` times `place` to `sum`. */
void kiln_place_add(kiln_draft *draft, kiln_place *sum, const kiln_place *place, int64_t scale);

/* Copies `step` and all that it needs to the end of `to`, in order and without aliases, and returns the copy.
 * `copies` has an entry for each step of `from`: -1, or the step of `to` that stands for it. */
int kiln_draft_copy(kiln_draft *to, const kiln_draft *from, int step, int *copies);

/* Opens `to` as a copy of what the effects of `from` need. False if memory ran out, now or for `from`. */
bool kiln_draft_clean(kiln_draft *to, const kiln_draft *from);

/* A table of -1 for kiln_draft_copy, to be freed; NULL if memory ran out. */
int *kiln_draft_no_copies(const kiln_draft *from);

/* The product of the extents of a set of axes. */
int64_t kiln_draft_points(const kiln_draft *draft, unsigned axes);

static inline unsigned kiln_draft_outer(const kiln_draft *draft)
{
    return ((1U << draft->axes) - 1) & ~draft->inner;
}

#endif
