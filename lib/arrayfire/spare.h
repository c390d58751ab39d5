/* Each thread's freed handles. Every call makes one, and malloc would be most of its cost. */
#ifndef KILN_ARRAYFIRE_SPARE_H
#define KILN_ARRAYFIRE_SPARE_H

#include "handle.h"

#include <string.h>

typedef struct kiln_af_spares {
    kiln_af_handle *first; /* each has the next in place of a cell */
    int room;              /* for how many more; 0 until the thread has arranged to free them */
} kiln_af_spares;

extern KILN_AF_PRIVATE _Thread_local kiln_af_spares kiln_af_spare;

/* Frees a handle for which the list had no room, and makes room if this is the thread's first. */
void kiln_af_free_unspared(kiln_af_handle *handle) __attribute__((cold));

/* NULL if there is none. */
static inline kiln_af_handle *take_spare(void)
{
    kiln_af_handle *handle = kiln_af_spare.first;
    if (handle) {
        kiln_af_spare.first = (kiln_af_handle *)handle->cell;
        kiln_af_spare.room++;
    }
    return handle;
}

static inline void give_spare(kiln_af_handle *handle)
{
    if (kiln_af_spare.room == 0) {
        kiln_af_free_unspared(handle);
        return;
    }
    handle->cell = (kiln_af_cell *)kiln_af_spare.first;
    kiln_af_spare.first = handle;
    kiln_af_spare.room--;
}

/* Makes the memory a handle to its own cell, which is blank but for its form, which is not yet set. */
static inline kiln_af_cell *open_handle(kiln_af_handle *handle)
{
    kiln_af_cell *cell = &handle->own;
    handle->cell = cell;
    handle->mark = LIVE;
    handle->complicated = false;
    memset((char *)cell + sizeof cell->form, 0, offsetof(kiln_af_cell, slice.flat) - sizeof cell->form);
    cell->claims = ONE_HANDLE + 2 * ONE_HOLD;
    return cell;
}

/* Makes a spare, of which there is one, a handle to a number or an array of floats, or to a mask. */
ALWAYS_INLINE af_array plain_handle(const kiln_af_form *like, kiln_dtype dtype, kiln_operand operand)
{
    kiln_af_handle *made = take_spare();
    kiln_af_cell *cell = open_handle(made);
    set_form(&cell->form, like, dtype);
    cell->number = operand;
    if (operand.kind == KILN_OPERAND_ARRAY)
        atomic_init(&cell->value, (kiln_array *)operand.as.array);
    set_plain_type(cell, dtype);
    return made;
}

af_err kiln_af_answer_unspared(af_array *out, kiln_array *array, kiln_af_form form, kiln_dtype dtype,
                               const char *function) __attribute__((cold));

/* The end of a call whose result is `array`, with the dimensions and the device of a plain form, and its type
 * or bool. */
ALWAYS_INLINE af_err answer_like(af_array *out, kiln_array *array, const kiln_af_form *like, kiln_dtype dtype,
                                 const char *function)
{
    if (!array || !out || !kiln_af_spare.first)
        return kiln_af_answer_unspared(out, array, *like, dtype, function);
    *out = plain_handle(like, dtype, kiln_operand_array(array));
    kiln_claim(array);
    return AF_SUCCESS;
}

#endif
