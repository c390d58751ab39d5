/* Starts and ends the solo, through Linux's membarrier. */
#include "base/solo.h"

#include <kiln/array.h>
#include <linux/membarrier.h>
#include <pthread.h>
#include <sched.h>
#include <sys/single_threaded.h>
#include <sys/syscall.h>
#include <unistd.h>

_Thread_local unsigned char kiln_thread_role;
struct kiln_solo kiln_solo;

static atomic_bool taken, fenced;

static bool membarrier(int command)
{
    return syscall(SYS_membarrier, command, 0, 0) == 0;
}

/* A forked child has no thread to wait for. */
static void end_at_once(void)
{
    atomic_store(&kiln_solo.depth, 0);
    atomic_store(&kiln_solo.ended, true);
    atomic_store(&fenced, true);
    atomic_store(&taken, true);
}

/* With other threads alive, registering takes milliseconds. */
__attribute__((constructor)) static void offer_solo(void)
{
    pthread_atfork(NULL, NULL, end_at_once);
    if (!__libc_single_threaded || !membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED))
        end_at_once();
}

bool kiln_solo_join(void)
{
    enum {
        DRAIN_MICROSECONDS = 10000
    }; /* for a sandbox that has since forbidden the call; stores land far sooner */
    if (!atomic_exchange(&taken, true)) {
        kiln_thread_role = KILN_ROLE_SOLO;
        return true;
    }
    if (!atomic_load(&fenced)) {
        atomic_store(&kiln_solo.ended, true);
        if (!membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED))
            usleep(DRAIN_MICROSECONDS);
        atomic_store(&fenced, true);
    }
    while (atomic_load_explicit(&kiln_solo.depth, memory_order_acquire) > 0)
        sched_yield();
    kiln_thread_role = KILN_ROLE_SHARING;
    return false;
}

uint64_t kiln_atomic_add(uint64_t *count, uint64_t change)
{
    if (!kiln_solo_enter())
        return __atomic_fetch_add(count, change, __ATOMIC_ACQ_REL);
    uint64_t before = __atomic_load_n(count, __ATOMIC_RELAXED);
    __atomic_store_n(count, before + change, __ATOMIC_RELEASE);
    kiln_solo_leave(true);
    return before;
}
