/* Opens each thread's list of spare handles, and frees them when it ends. */
#include "spare.h"

#include <pthread.h>
#include <stdlib.h>

/* More than a long formula makes. None under AddressSanitizer, which must see each free. */
#ifdef __SANITIZE_ADDRESS__
enum { MOST_SPARES = 0 };
#else
enum { MOST_SPARES = 256 };
#endif

_Thread_local kiln_af_spares kiln_af_spare;

static pthread_key_t ending;
static _Thread_local bool opened;

/* The list stays closed, since another destructor may yet release an array. */
static void close_list(void *unused)
{
    (void)unused;
    while (kiln_af_spare.first)
        free(take_spare());
    kiln_af_spare.room = 0;
}

__attribute__((constructor)) static void make_key(void)
{
    pthread_key_create(&ending, close_list);
}

void kiln_af_free_unspared(kiln_af_handle *handle)
{
    free(handle);
    if (opened || pthread_setspecific(ending, &ending) != 0)
        return;
    opened = true;
    kiln_af_spare.room = MOST_SPARES;
}
