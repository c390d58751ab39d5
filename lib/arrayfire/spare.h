/* Each thread's freed handles, cells and slices. Every call makes some, and malloc would be most of its cost.
 */
#ifndef KILN_ARRAYFIRE_SPARE_H
#define KILN_ARRAYFIRE_SPARE_H

#include "convention.h"

typedef enum spare_kind { SPARE_HANDLE, SPARE_CELL, SPARE_SLICE, SPARE_KINDS } spare_kind;

typedef struct kiln_af_spares {
    void *first; /* each starts with a pointer to the next */
    int room;    /* for how many more; 0 until the thread has arranged to free them */
} kiln_af_spares;

extern KILN_AF_AT_HAND kiln_af_spares kiln_af_spare_lists[SPARE_KINDS];

/* Frees a block for which a list had no room, and makes room if this is the thread's first. */
void kiln_af_free_unspared(void *block);

/* NULL, with an error, on failure. */
static inline void *take_spare(spare_kind kind, size_t bytes)
{
    kiln_af_spares *list = &kiln_af_spare_lists[kind];
    void *block = list->first;
    if (!block)
        return kiln_af_allocate(bytes);
    __builtin_memcpy(&list->first, block, sizeof(void *));
    list->room++;
    return block;
}

static inline void give_spare(spare_kind kind, void *block)
{
    kiln_af_spares *list = &kiln_af_spare_lists[kind];
    if (list->room == 0) {
        kiln_af_free_unspared(block);
        return;
    }
    __builtin_memcpy(block, &list->first, sizeof(void *));
    list->first = block;
    list->room--;
}

#endif
