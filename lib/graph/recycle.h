/* Each thread's free lists of nodes and handles, so that building an expression calls no malloc. A block may
 * be given back on any thread. */
#ifndef KILN_GRAPH_RECYCLE_H
#define KILN_GRAPH_RECYCLE_H

#include <stddef.h>

typedef enum kiln_block_kind {
    KILN_BLOCK_NODE,
    KILN_BLOCK_HANDLE,
    KILN_BLOCK_SCOPE,
    KILN_BLOCK_KINDS
} kiln_block_kind;

typedef struct kiln_spares {
    void *first; /* each holds the address of the next */
    int room;    /* for more; 0 too before the thread has arranged to free them */
} kiln_spares;

extern _Thread_local kiln_spares kiln_thread_spares[KILN_BLOCK_KINDS];

/* For when the list is empty, and when it has no room. */
__attribute__((cold)) void *kiln_block_allocate(size_t bytes);
__attribute__((cold)) void kiln_block_overflow(kiln_block_kind kind, void *block);

/* Uninitialised memory, or NULL with an error. Every block of a kind has the same size. */
static inline void *kiln_block_take(kiln_block_kind kind, size_t bytes)
{
    kiln_spares *spares = &kiln_thread_spares[kind];
    void *block = spares->first;
    if (!block)
        return kiln_block_allocate(bytes);
    spares->first = *(void **)block;
    spares->room++;
    return block;
}

static inline void kiln_block_give(kiln_block_kind kind, void *block)
{
    kiln_spares *spares = &kiln_thread_spares[kind];
    if (spares->room == 0) {
        kiln_block_overflow(kind, block);
        return;
    }
    *(void **)block = spares->first;
    spares->first = block;
    spares->room--;
}

#endif
