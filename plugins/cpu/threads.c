/* Spreads a launch's groups over OpenMP's threads. */
#include "cpu.h"
#include "stall.h"

#include <dlfcn.h>
#include <omp.h>
#include <pthread.h>
#include <time.h>

/* libgomp's threads do not survive a fork, and a child that starts a team waits for them forever. */
static bool forked;

static kiln_stalls stalls;

/* When the last team that had work ended. Were one that only waits to count, it would be needed forever. */
static _Atomic int64_t idle_since;

/* To within a few, by a clock that costs next to nothing. */
static int64_t milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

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

/* Each thread starts on the group of its own number, whose data it is likely to have cached, and then takes
 * what is left. */
static void take_groups(int64_t first, int64_t end, kiln_cpu_work *work, const void *context,
                        _Atomic int64_t *taken)
{
    int worker = omp_get_thread_num(), team = omp_get_num_threads();
    for (int64_t group = first + worker; group < end;) {
        work(context, group, worker);
        if (end - first <= team)
            break;
        group = first + team + atomic_fetch_add_explicit(taken, 1, memory_order_relaxed);
    }
}

/* False if the machine is too busy for a team. It is always whole, since libgomp ends the threads that a
 * smaller one leaves out. */
static bool run_team(int64_t first, int64_t end, kiln_cpu_work *work, const void *context)
{
    static _Thread_local unsigned launches;
    _Atomic int64_t taken = 0;
    if (!kiln_stalls_need_watching(&stalls, ++launches)) {
#pragma omp parallel num_threads(kiln_cpu.threads)
        take_groups(first, end, work, context, &taken);
        return true;
    }
    double start = omp_get_wtime(), busy = 0;
    if (kiln_stalls_forbid_team(&stalls, start))
        return false;
#pragma omp parallel num_threads(kiln_cpu.threads) reduction(+ : busy)
    {
        double arrived = omp_get_wtime();
        take_groups(first, end, work, context, &taken);
        busy = omp_get_wtime() - arrived;
    }
    double now = omp_get_wtime();
    kiln_stalls_note(&stalls, now - start - busy, now);
    return true;
}

void kiln_cpu_run_groups(int64_t groups, kiln_cpu_work *work, const void *context)
{
    bool spreads = groups > 1 && kiln_cpu_may_spread();
    /* Long work outlasts a rest, and what is left of it then gets a team. */
    for (int64_t group = 0; group < groups; group++) {
        if (spreads && groups - group > 1 && run_team(group, groups, work, context)) {
            atomic_store_explicit(&idle_since, milliseconds(), memory_order_relaxed);
            return;
        }
        work(context, group, 0);
    }
}

/* OpenMP's idle threads spin for milliseconds, so they are given something to sleep on. */
static void run_while_team_waits(kiln_cpu_work *work, const void *context)
{
    pthread_rwlock_t busy = PTHREAD_RWLOCK_INITIALIZER;
    pthread_rwlock_wrlock(&busy);
#pragma omp parallel num_threads(kiln_cpu.threads)
    {
        if (omp_get_thread_num() == 0)
            work(context, 0, 0);
        else
            pthread_rwlock_rdlock(&busy);
        pthread_rwlock_unlock(&busy);
    }
    pthread_rwlock_destroy(&busy);
}

/* If so, OpenBLAS can tell that it is called from a team, and prints a warning each time. */
static bool is_openmp_global(void)
{
    void *program = dlopen(NULL, RTLD_LAZY);
    bool global = dlsym(program, "omp_in_parallel") != NULL;
    dlclose(program);
    return global;
}

/* Threads that have gone to sleep by themselves are better not woken. */
void kiln_cpu_run_with_team_asleep(kiln_cpu_work *work, const void *context)
{
    enum { LONGEST_SPIN_MILLISECONDS = 50 };
    double start = omp_get_wtime();
    int64_t idle = milliseconds() - atomic_load_explicit(&idle_since, memory_order_relaxed);
    if (idle > LONGEST_SPIN_MILLISECONDS || is_openmp_global())
        work(context, 0, 0);
    else
        run_while_team_waits(work, context);
    kiln_stalls_leave_out(&stalls, start, omp_get_wtime());
}
