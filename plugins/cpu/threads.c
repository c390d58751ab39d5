/* Spreads a launch's groups over OpenMP's threads. */
#include "cpu.h"
#include "stall.h"

#include <omp.h>
#include <pthread.h>

/* libgomp's threads do not survive a fork, and a child that starts a team waits for them forever. */
static bool forked;

static kiln_stalls stalls;

static void note_fork(void)
{
    forked = true;
}

void kiln_cpu_start_threads(void)
{
    int wanted = omp_get_max_threads();
    int limit = omp_get_thread_limit();
    kiln_cpu.threads = wanted < limit ? wanted : limit;
    if (pthread_atfork(NULL, NULL, note_fork) != 0)
        kiln_cpu.threads = 1;
}

bool kiln_cpu_may_spread(void)
{
    return kiln_cpu.threads > 1 && !forked && !omp_in_parallel();
}

void kiln_cpu_run_groups(int64_t groups, kiln_cpu_work *work, const void *context)
{
    double start = groups > 1 && kiln_cpu_may_spread() ? omp_get_wtime() : 0;
    if (kiln_stalls_forbid_team(&stalls, start)) {
        for (int64_t group = 0; group < groups; group++)
            work(context, group, 0);
        return;
    }
    /* The team is always whole, since libgomp ends the threads that a smaller one leaves out. Each starts on
     * the group of its own number, whose data it is likely to have cached, and then takes what is left. */
    int64_t taken = 0;
    double busy = 0;
#pragma omp parallel num_threads(kiln_cpu.threads) reduction(+ : busy)
    {
        double arrived = omp_get_wtime();
        int worker = omp_get_thread_num();
        int team = omp_get_num_threads();
        for (int64_t group = worker; group < groups;) {
            work(context, group, worker);
            if (groups <= team)
                break;
            group = team + __atomic_fetch_add(&taken, 1, __ATOMIC_RELAXED);
        }
        busy = omp_get_wtime() - arrived;
    }
    double now = omp_get_wtime();
    kiln_stalls_note(&stalls, now - start - busy, now);
}
