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
void kiln_af_free_unspared(kiln_af_handle *handle);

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
    handle->mark = SIMPLE;
    memset((char *)cell + sizeof cell->form, 0, offsetof(kiln_af_cell, slice.flat) - sizeof cell->form);
    atomic_init(&cell->claims, ONE_HANDLE + 2 * ONE_HOLD);
    return cell;
}

af_err kiln_af_answer_unspared(af_array *out, kiln_array *array, const kiln_af_cell *like, kiln_dtype dtype,
                               const char *function);

/* The end of a call whose result is `array`, with the dimensions and the device of a plain cell, and its type
 * or bool. */
static inline af_err answer_like(af_array *out, kiln_array *array, const kiln_af_cell *like, kiln_dtype dtype,
                                 const char *function)
{
    if (!array || !out || !kiln_af_spare.first)
        return kiln_af_answer_unspared(out, array, like, dtype, function);
    kiln_af_handle *made = take_spare();
    kiln_af_cell *cell = open_handle(made);
    cell->form = like->form;
    cell->form.dtype = dtype;
    atomic_init(&cell->value, array);
    set_plain_type(cell, dtype);
    *out = made;
    kiln_claim(array);
    return AF_SUCCESS;
}

#endif
