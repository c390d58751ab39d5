/* Results that ArrayFire computes at the call, such as reductions and random numbers, and that no later call
 * has read. They wait, to fuse with their reader. But programs count on af_sync to finish them, so they are
 * listed, and a full list is started. */
#include "convention.h"

#include <pthread.h>
#include <sched.h>

/* Enough for the sibling reductions of one formula, which share a kernel. */
enum { MOST_DUE = 8 };

/* Each row has the outputs of one call. A listed cell is taken off before its value is read, changed or
 * freed. */
static kiln_af_cell *due[MOST_DUE][2];
static atomic_int due_count;
/* It is held for a few instructions, and taken twice for each reduction. */
static atomic_flag due_lock = ATOMIC_FLAG_INIT;

static void lock(void)
{
    while (atomic_flag_test_and_set_explicit(&due_lock, memory_order_acquire))
        sched_yield();
}

static void unlock(void)
{
    atomic_flag_clear_explicit(&due_lock, memory_order_release);
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(lock, unlock, unlock);
}

static void strike(int row)
{
    int last = due_count - 1;
    for (int i = 0; i < 2; i++) {
        if (due[row][i]) {
            reassess(due[row][i]);
            atomic_store_explicit(&due[row][i]->is_due, false, memory_order_release);
        }
        due[row][i] = due[last][i];
    }
    atomic_store_explicit(&due_count, last, memory_order_relaxed);
}

void kiln_af_excuse(const kiln_af_cell *cell)
{
    lock();
    for (int row = due_count - 1; row >= 0; row--)
        if (due[row][0] == cell || due[row][1] == cell)
            strike(row);
    unlock();
}

/* Starts computing all that are listed, and leaves the lock. One may be another thread's, so a failure is
 * left for its reader to meet. */
static void start_all(void)
{
    const kiln_array *values[2 * MOST_DUE];
    size_t count = 0;
    with_scope();
    for (; due_count > 0; strike(0))
        for (int i = 0; i < 2 && due[0][i]; i++)
            values[count++] = kiln_share(due[0][i]->value);
    unlock();
    if (kiln_eval_list(count, values) != KILN_OK)
        kiln_error();
}

bool kiln_af_start_due(void)
{
    if (atomic_load_explicit(&due_count, memory_order_relaxed) == 0)
        return true;
    lock();
    start_all();
    return true;
}

bool kiln_af_list_due(af_array first, af_array second)
{
    const af_array handles[] = {first, second};
    if (kiln_is_evaluated(cell_behind(first)->value))
        return true;
    for (lock(); due_count == MOST_DUE; lock())
        start_all();
    for (int i = 0; i < 2; i++) {
        kiln_af_cell *cell = due[due_count][i] = handles[i] ? cell_behind(handles[i]) : NULL;
        if (cell) {
            atomic_store_explicit(&cell->is_due, true, memory_order_relaxed);
            set_plain_type(cell, 0);
            complicate(handles[i]);
        }
    }
    atomic_store_explicit(&due_count, due_count + 1, memory_order_relaxed);
    unlock();
    return true;
}
