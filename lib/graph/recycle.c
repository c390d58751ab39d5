/* Thread-local free lists. */
#include "graph/recycle.h"

#include "base/error.h"
#include "base/thread_exit.h"

#include <stdlib.h>

/* Enough for the largest lazy graph. None under AddressSanitizer, which must see each free. */
#ifdef __SANITIZE_ADDRESS__
enum { MOST_SPARE_BLOCKS = 0 };
#else
enum { MOST_SPARE_BLOCKS = 1024 };
#endif

_Thread_local kiln_spares kiln_thread_spares[KILN_BLOCK_KINDS];
static _Thread_local kiln_exit_hook exit_hook;

static void free_spares(void)
{
    for (int kind = 0; kind < KILN_BLOCK_KINDS; kind++) {
        while (kiln_thread_spares[kind].first)
            free(kiln_block_take((kiln_block_kind)kind, sizeof(void *)));
        kiln_thread_spares[kind].room = 0;
    }
}

void *kiln_block_allocate(size_t bytes)
{
    void *block = malloc(bytes);
    if (!block)
        kiln_fail_memory();
    return block;
}

void kiln_block_overflow(kiln_block_kind kind, void *block)
{
    free(block);
    if (kiln_thread_spares[kind].first || MOST_SPARE_BLOCKS == 0)
        return;
    kiln_at_thread_exit(&exit_hook, free_spares);
    kiln_thread_spares[kind].room = MOST_SPARE_BLOCKS;
}
