/* The rosters. They outlive their threads, as handles do, and threads share them only while over 64 are
 * alive. */
#include "graph/roster.h"

#include "base/thread_exit.h"
#include "graph/life.h"

#include <pthread.h>
#include <string.h>

enum { ROSTERS = 64 };

typedef struct roster {
    _Alignas(64) atomic_uchar busy;
    atomic_int count;
    kiln_node *nodes[KILN_ROSTER_LENGTH];
} roster;

static roster rosters[ROSTERS];
static atomic_int owners[ROSTERS];
static _Thread_local uint8_t own_number;
static _Thread_local kiln_exit_hook exit_hook;

static void forget_all(void)
{
    memset(rosters, 0, sizeof rosters);
    for (int i = 0; i < ROSTERS; i++)
        atomic_store(&owners[i], i + 1 == own_number);
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_all);
}

static int count_of(const roster *list)
{
    return atomic_load_explicit(&list->count, memory_order_relaxed);
}

static roster *open_roster(uint8_t number)
{
    kiln_spin_lock(&rosters[number - 1].busy);
    return &rosters[number - 1];
}

static void close_roster(roster *list, int count)
{
    atomic_store_explicit(&list->count, count, memory_order_relaxed);
    kiln_spin_unlock(&list->busy);
}

static void disown(void)
{
    close_roster(open_roster(own_number), 0);
    atomic_fetch_sub(&owners[own_number - 1], 1);
    own_number = 0;
}

static uint8_t adopt(void)
{
    for (;;) {
        int emptiest = 0, others = atomic_load(&owners[0]);
        for (int i = 1; i < ROSTERS && others > 0; i++) {
            int count = atomic_load(&owners[i]);
            emptiest = count < others ? i : emptiest;
            others = count < others ? count : others;
        }
        if (atomic_compare_exchange_strong(&owners[emptiest], &others, others + 1))
            return (uint8_t)(emptiest + 1);
    }
}

static uint8_t own(void)
{
    if (!own_number) {
        own_number = adopt();
        kiln_at_thread_exit(&exit_hook, disown);
    }
    return own_number;
}

uint8_t kiln_roster_add(kiln_node *node)
{
    roster *list = open_roster(own());
    int count = count_of(list);
    if (count == KILN_ROSTER_LENGTH)
        memmove((void *)list->nodes, (void *)(list->nodes + 1), (size_t)--count * sizeof(kiln_node *));
    list->nodes[count] = node;
    close_roster(list, count + 1);
    return own_number;
}

/* The order stays, so that each turn of a loop walks its state alike. */
void kiln_roster_remove(uint8_t number, const kiln_node *node)
{
    roster *list = open_roster(number);
    int count = count_of(list), at = count - 1;
    while (at >= 0 && list->nodes[at] != node)
        at--;
    count -= at >= 0;
    for (; at >= 0 && at < count; at++)
        list->nodes[at] = list->nodes[at + 1];
    close_roster(list, count);
}

int kiln_roster_count(void)
{
    return count_of(&rosters[own() - 1]);
}

int kiln_roster_read(kiln_node **nodes)
{
    roster *list = open_roster(own());
    int lazy = 0;
    for (int i = 0; i < count_of(list); i++)
        if (!kiln_node_is_stored(list->nodes[i])) {
            nodes[lazy] = kiln_node_retain(list->nodes[i]);
            list->nodes[lazy++] = list->nodes[i];
        }
    close_roster(list, lazy);
    return lazy;
}

void kiln_roster_forget(const kiln_node *node)
{
    kiln_roster_remove(own(), node);
}
