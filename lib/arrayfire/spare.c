/* Opens each thread's lists of spare blocks, and frees them when it ends. */
#include "spare.h"

#include <pthread.h>
#include <stdlib.h>

/* More than a long formula makes. None under AddressSanitizer, which must see each free. */
#ifdef __SANITIZE_ADDRESS__
enum { MOST_SPARES = 0 };
#else
enum { MOST_SPARES = 256 };
#endif

KILN_AF_AT_HAND kiln_af_spares kiln_af_spare_lists[SPARE_KINDS];

static pthread_key_t ending;
static _Thread_local bool opened;

/* The lists stay closed, since another destructor may yet release an array. */
static void close_lists(void *unused)
{
    (void)unused;
    for (spare_kind kind = 0; kind < SPARE_KINDS; kind++) {
        while (kiln_af_spare_lists[kind].first)
            free(take_spare(kind, 0));
        kiln_af_spare_lists[kind].room = 0;
    }
}

__attribute__((constructor)) static void make_key(void)
{
    pthread_key_create(&ending, close_lists);
}

void kiln_af_free_unspared(void *block)
{
    free(block);
    if (opened || pthread_setspecific(ending, &ending) != 0)
        return;
    opened = true;
    for (spare_kind kind = 0; kind < SPARE_KINDS; kind++)
        kiln_af_spare_lists[kind].room = MOST_SPARES;
}
