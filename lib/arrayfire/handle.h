/* Handles and the cells that they share, which make ArrayFire's mutable arrays out of Kiln's values.
 *
 * A cell always knows its form. Its value may have to be made first, since ArrayFire's API spells several
 * things in two steps that Kiln does in one: a number as a constant, a broadcast as a tile, a filter as a
 * list of positions, a grouping as a sort. The second step then looks at the cell, and never asks for the
 * value. */
#ifndef KILN_ARRAYFIRE_HANDLE_H
#define KILN_ARRAYFIRE_HANDLE_H

#include "call.h"

#include <stdatomic.h>

/* Traits of an array, which a call collects from all that it reads. */
enum {
    /* ArrayFire's b8 is a char. One that may hold more than 0 and 1 is an i8 here, and so is any i8 that a
     * call makes from it, unless the call has met a true s8. */
    BYTES_OF_B8 = 1,
    TRUE_S8 = 2,
    LENT = 4, /* the program holds a pointer to its elements, and may change them between calls */
    MAYBE_EMPTY = 8
};

typedef struct kiln_af_form {
    dim_t dims[AF_MAX_DIMS];
    kiln_device *device;
    kiln_dtype dtype;
} kiln_af_form;

/* Word by word: a wider load of what was just stored in parts must wait for every store before it. */
static inline void set_form(kiln_af_form *form, const kiln_af_form *like, kiln_dtype dtype)
{
#pragma GCC unroll 4
    for (int dim = 0; dim < AF_MAX_DIMS; dim++)
        form->dims[dim] = like->dims[dim];
    form->device = like->device;
    form->dtype = dtype;
}

/* Where an array was cut from. A slice does not keep its parent's value alive, only the cell. */
typedef struct kiln_af_slice {
    struct kiln_af_cell *parent; /* or NULL, and then the rest means nothing */
    bool flat;                   /* the index is into the parent as one column */
    int64_t start[AF_MAX_DIMS], step[AF_MAX_DIMS];
} kiln_af_slice;

/* What retained handles share. A write replaces `value`, so earlier expressions keep theirs. */
typedef struct kiln_af_cell {
    kiln_af_form form;
    kiln_array *_Atomic value; /* of rank 4; NULL until it is made from one of the next three */
    kiln_array *narrow;        /* what it is a broadcast of, or NULL */
    kiln_operand number;       /* what it holds everywhere; or an array, which is the value of a plain cell */
    struct kiln_af_promise *_Atomic promise;
    unsigned traits;
    atomic_uchar plain;      /* see plain_type */
    atomic_uchar due;        /* the number of the list of due.c that it is on, or 0 */
    bool is_positions;       /* it began as a promise of positions, so dimension 0 came with the value */
    bool is_strided;         /* the program chose its strides */
    _Atomic int64_t bound;   /* if above 0, its elements are positions below this */
    _Atomic int64_t counted; /* if above 0, one more than the number of them that are not zero */
    void *loan;              /* the device pointer that the program holds, until it unlocks the array */
    kiln_af_slice slice;
    uint64_t claims; /* see below; changed by kiln_atomic_add */
} kiln_af_cell;

/* A cell is allocated with its first handle, and nearly always freed with it. */
typedef struct kiln_af_handle {
    kiln_af_cell *cell;
    uint32_t mark;        /* LIVE, which tells it from most other pointers */
    uint32_t complicated; /* 0 if it lies with its cell, which was made with nothing to undo but a value */
    kiln_af_cell own;     /* a retained handle uses only the claims */
} kiln_af_handle;

/* A cell's claims are two counts. One is of its handles. The other is of holds on its memory: one for the
 * handle that lies there, one for all its handles together, and one for each slice of it. */
static const uint64_t ONE_HANDLE = 1, ONE_HOLD = UINT64_C(1) << 32;

static inline uint64_t claims_of(const kiln_af_cell *cell)
{
    return __atomic_load_n(&cell->claims, __ATOMIC_ACQUIRE);
}

static inline int handles_to(const kiln_af_cell *cell)
{
    return (int)(claims_of(cell) % ONE_HOLD);
}

enum { LIVE = 0x4b696c6e };

static inline bool is_handle(af_array array)
{
    return LIKELY(array && ((const kiln_af_handle *)array)->mark == LIVE);
}

/* For a handle that this call has made. */
static inline void complicate(af_array made)
{
    ((kiln_af_handle *)made)->complicated = true;
}

static inline kiln_af_cell *cell_behind(af_array handle)
{
    return ((kiln_af_handle *)handle)->cell;
}

/* Records why the pointer is not a handle. */
void kiln_af_refuse_handle(af_array array) __attribute__((cold));

/* The cell, whose value may not be made yet. NULL, with an error, for what is not a handle. */
static inline kiln_af_cell *peek(af_array array)
{
    if (!is_handle(array)) {
        kiln_af_refuse_handle(array);
        return NULL;
    }
    kiln_af_this_call.met |= cell_behind(array)->traits;
    return cell_behind(array);
}

/* Gives a cell the value that it lacks, and returns that. */
kiln_array *kiln_af_realise(kiln_af_cell *cell);

/* Lists one or two new handles as due; takes a cell off that list; and starts computing all that are on it.
 * The two that return are always true. */
bool kiln_af_list_due(af_array first, af_array second);
void kiln_af_excuse(const kiln_af_cell *cell);
bool kiln_af_start_due(void);

static inline kiln_array *value_in(kiln_af_cell *cell)
{
    if (cell && cell->due)
        kiln_af_excuse(cell);
    kiln_array *value = cell ? atomic_load_explicit(&cell->value, memory_order_acquire) : NULL;
    return LIKELY(value || !cell) ? value : kiln_af_realise(cell);
}

static inline kiln_array *value_of(af_array array)
{
    return value_in(peek(array));
}

/* The value, or a smaller array that broadcasts to it. */
static inline kiln_array *narrowest(kiln_af_cell *cell)
{
    return cell && cell->narrow ? cell->narrow : value_in(cell);
}

/* The cell, with its value made. */
static inline kiln_af_cell *cell_of(af_array array)
{
    kiln_af_cell *cell = peek(array);
    return value_in(cell) ? cell : NULL;
}

/* The cell, with its form complete. */
static inline kiln_af_cell *formed(af_array array)
{
    kiln_af_cell *cell = peek(array);
    return cell && cell->is_positions && !value_in(cell) ? NULL : cell;
}

static inline bool is_constant(const kiln_af_cell *cell)
{
    return cell->number.kind != KILN_OPERAND_ARRAY;
}

/* The type of a plain cell, and 0 for any other. That is one of floats with no traits, and a number or a
 * value that can be read with no further step. Whatever may change this ends with reassess. */
static inline kiln_dtype plain_type(const kiln_af_cell *cell)
{
    return atomic_load_explicit(&cell->plain, memory_order_acquire);
}

static inline void set_plain_type(kiln_af_cell *cell, kiln_dtype dtype)
{
    atomic_store_explicit(&cell->plain, (unsigned char)dtype, memory_order_release);
}

static inline void reassess(kiln_af_cell *cell)
{
    bool plain =
        (cell->form.dtype == KILN_F32 || cell->form.dtype == KILN_F64) && !cell->traits && !cell->narrow;
    if (plain && !is_constant(cell))
        cell->number.as.array = cell->value;
    set_plain_type(cell, plain ? cell->form.dtype : 0);
}

/* Whether the i8 arrays of this call are ArrayFire's b8. */
static inline bool i8_is_b8(void)
{
    return (kiln_af_this_call.met & (BYTES_OF_B8 | TRUE_S8)) == BYTES_OF_B8;
}

kiln_af_form kiln_af_form_of(const kiln_array *array);

/* Makes a handle to a cell that has only a form, for the caller to complete. NULL on failure. */
kiln_af_cell *kiln_af_give_cell(af_array *out, const kiln_af_form *form);

/* Makes a handle to the array. */
bool kiln_af_give(af_array *out, kiln_array *array);
#define ANSWER(out, array) CALL(kiln_af_give(out, array))

/* The same for a result that ArrayFire would have computed at the call. */
#define ANSWER_DUE(out, array) CALL(kiln_af_give(out, array) && kiln_af_list_due(*(out), NULL))

/* The same for a new array of a known form. It is consumed, so the call needs no scope. */
bool kiln_af_give_formed(af_array *out, kiln_array *array, const kiln_af_form *form);

/* The same for an array that broadcasts to an ordinary form. It is not consumed. */
bool kiln_af_give_narrow(af_array *out, const kiln_array *array, const kiln_af_form *form);

/* The same for the array broadcast to `dims`. */
bool kiln_af_give_stretched(af_array *out, kiln_array *array, const dim_t *dims);

/* Makes a handle for each of up to three arrays, or for none of them. */
bool kiln_af_give_all(int count, af_array *const *outs, kiln_array *const *arrays);

/* Calls with two results are all of the kind that is due. */
static inline bool give_two(af_array *first_out, kiln_array *first, af_array *second_out, kiln_array *second)
{
    return kiln_af_give_all(2, (af_array *[]){first_out, second_out}, (kiln_array *[]){first, second}) &&
           kiln_af_list_due(*first_out, *second_out);
}

/* The subscript for `count` positions. */
static inline kiln_subscript range_of(int64_t start, int64_t count, int64_t step)
{
    int64_t stop = start + (count - 1) * step + (step > 0 ? 1 : -1);
    return step == 1 ? KILN_RANGE(start, start + count) : KILN_STEP(start, stop < 0 ? KILN_OPEN : stop, step);
}

/* Records that a new cell's value was cut from `parent`, for the caller to say where; and forgets it. */
kiln_af_slice *kiln_af_link(af_array made, kiln_af_cell *parent, bool flat);
void kiln_af_unlink(kiln_af_cell *cell);

/* The handle's cell, once it has been given one of its own if it shared one. */
kiln_af_cell *kiln_af_detach(af_array array);

/* Drops what a cell knows about its elements beside its value, as they are about to change. */
void kiln_af_forget(kiln_af_cell *cell);

/* Replaces the cell's value with one of the same dimensions. A failure leaves it as it was. */
bool kiln_af_store(kiln_af_cell *cell, kiln_array *array);

/* The same for a call that works in place, so that the array which a slice was cut from changes too. */
bool kiln_af_write(kiln_af_cell *cell, kiln_array *array);

/* For an output that the caller may have made: writes into `*out`, or makes a handle if that is NULL. */
bool kiln_af_fill(af_array *out, kiln_array *array);

#endif
