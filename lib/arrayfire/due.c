/* Results that ArrayFire computes at the call, such as reductions and random numbers, and that no later call
 * has read. They wait, to fuse with their reader. But programs count on af_sync to finish them, so they are
 * listed, and a full list is started. */
#include "convention.h"

#include <pthread.h>
#include <sched.h>

enum {
    /* Enough for the sibling reductions of one formula, which share a kernel. */
    MOST_DUE = 8,
    /* Threads take these in turn, so that they seldom share a lock. */
    LISTS = 16
};

/* Each row has the outputs of one call. A listed cell is taken off before its value is read, changed or
 * freed. */
typedef struct list {
    _Alignas(64) atomic_bool busy; /* held for a few instructions */
    atomic_int count;
    kiln_af_cell *rows[MOST_DUE][2];
} list;

static list lists[LISTS];
static _Atomic uint64_t threads;
static _Thread_local uint8_t own_number; /* of its list, from 1 */

static void lock(list *due)
{
    while (atomic_exchange_explicit(&due->busy, true, memory_order_acquire))
        sched_yield();
}

static void unlock(list *due)
{
    atomic_store_explicit(&due->busy, false, memory_order_release);
}

static void lock_all(void)
{
    for (int i = 0; i < LISTS; i++)
        lock(&lists[i]);
}

static void unlock_all(void)
{
    for (int i = 0; i < LISTS; i++)
        unlock(&lists[i]);
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(lock_all, unlock_all, unlock_all);
}

static int count_of(const list *due)
{
    return atomic_load_explicit(&due->count, memory_order_relaxed);
}

static inline void clear(kiln_af_cell *cell)
{
    reassess(cell);
    atomic_store_explicit(&cell->due, 0, memory_order_release);
}

static inline void strike(list *due, int row)
{
    int last = count_of(due) - 1;
    clear(due->rows[row][0]);
    if (due->rows[row][1])
        clear(due->rows[row][1]);
    due->rows[row][0] = due->rows[last][0];
    due->rows[row][1] = due->rows[last][1];
    atomic_store_explicit(&due->count, last, memory_order_relaxed);
}

void kiln_af_excuse(const kiln_af_cell *cell)
{
    int number = cell->due;
    if (number == 0)
        return;
    list *due = &lists[number - 1];
    lock(due);
    for (int row = count_of(due) - 1; row >= 0; row--)
        if (due->rows[row][0] == cell || due->rows[row][1] == cell)
            strike(due, row);
    unlock(due);
}

/* Starts computing all that are listed. One may be another thread's, so a failure is left for its reader to
 * meet. */
static __attribute__((noinline)) void start_all(list *due)
{
    const kiln_array *values[2 * MOST_DUE];
    size_t count = 0;
    with_scope();
    for (lock(due); count_of(due) > 0; strike(due, 0))
        for (int i = 0; i < 2 && due->rows[0][i]; i++)
            values[count++] = kiln_share(due->rows[0][i]->value);
    unlock(due);
    if (kiln_eval_list(count, values) != KILN_OK)
        kiln_error();
}

bool kiln_af_start_due(void)
{
    uint64_t used = atomic_load_explicit(&threads, memory_order_relaxed);
    for (list *due = lists; due < lists + (used < LISTS ? used : LISTS); due++)
        if (count_of(due) > 0)
            start_all(due);
    return true;
}

static inline kiln_af_cell *marked(af_array made)
{
    kiln_af_cell *cell = cell_behind(made);
    atomic_store_explicit(&cell->due, own_number, memory_order_relaxed);
    set_plain_type(cell, 0);
    complicate(made);
    return cell;
}

bool kiln_af_list_due(af_array first, af_array second)
{
    if (kiln_is_evaluated(cell_behind(first)->value))
        return true;
    if (own_number == 0)
        own_number = (uint8_t)(threads++ % LISTS + 1);
    list *due = &lists[own_number - 1];
    for (lock(due); count_of(due) == MOST_DUE; lock(due)) {
        unlock(due);
        start_all(due);
    }
    int row = count_of(due);
    due->rows[row][0] = marked(first);
    due->rows[row][1] = second ? marked(second) : NULL;
    atomic_store_explicit(&due->count, row + 1, memory_order_relaxed);
    unlock(due);
    return true;
}
