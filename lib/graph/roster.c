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
    uint32_t taken;             /* a bit for each slot */
    _Atomic uint32_t summaries; /* and for each of those that has a summary */
    uint64_t added;
    kiln_node *nodes[KILN_ROSTER_LENGTH];
    uint64_t turns[KILN_ROSTER_LENGTH]; /* how many had been added before each */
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

static uint32_t summaries_of(const roster *list)
{
    return atomic_load_explicit(&list->summaries, memory_order_relaxed);
}

static void set_summaries(roster *list, uint32_t slots)
{
    atomic_store_explicit(&list->summaries, slots, memory_order_relaxed);
}

KILN_INLINE bool lock(roster *list)
{
    bool solo = kiln_solo_enter();
    kiln_spin_lock_as(solo, &list->busy);
    return solo;
}

KILN_INLINE void unlock(roster *list, bool solo)
{
    kiln_spin_unlock_as(solo, &list->busy);
    kiln_solo_leave(solo);
}

KILN_INLINE void vacate(roster *list, int slot)
{
    list->nodes[slot] = NULL;
    list->taken &= ~(1U << slot);
    set_summaries(list, summaries_of(list) & list->taken);
    atomic_store_explicit(&list->count, count_of(list) - 1, memory_order_relaxed);
}

/* Takes off every listing of `node`, or with NULL, all that there are. */
static void strike(roster *list, const kiln_node *node)
{
    bool solo = lock(list);
    for (int slot = 0; slot < KILN_ROSTER_LENGTH; slot++)
        if (list->nodes[slot] && (!node || list->nodes[slot] == node))
            vacate(list, slot);
    unlock(list, solo);
}

static void disown(void)
{
    strike(&rosters[own_number - 1], NULL);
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

static __attribute__((cold, noinline)) void join(void)
{
    own_number = adopt();
    kiln_at_thread_exit(&exit_hook, disown);
}

KILN_INLINE roster *own(void)
{
    if (!own_number)
        join();
    return &rosters[own_number - 1];
}

KILN_INLINE kiln_listing occupy(roster *list, kiln_node *node, bool summary)
{
    int slot = __builtin_ctz(~list->taken);
    if (summary)
        set_summaries(list, summaries_of(list) | 1U << slot);
    list->nodes[slot] = node;
    list->turns[slot] = list->added++;
    list->taken |= 1U << slot;
    atomic_store_explicit(&list->count, count_of(list) + 1, memory_order_relaxed);
    return (kiln_listing){own_number, (uint8_t)slot};
}

static __attribute__((noinline)) kiln_listing add_locking(kiln_node *node, bool summary)
{
    roster *list = own();
    bool solo = lock(list);
    if (count_of(list) == KILN_ROSTER_LENGTH) {
        int oldest = 0;
        for (int slot = 1; slot < KILN_ROSTER_LENGTH; slot++)
            oldest = list->turns[slot] < list->turns[oldest] ? slot : oldest;
        vacate(list, oldest);
    }
    kiln_listing listing = occupy(list, node, summary);
    unlock(list, solo);
    return listing;
}

/* A binding's loop lists every value that it makes, so the common case makes no call. */
KILN_INLINE bool goes_solo(void)
{
    return kiln_thread_role == KILN_ROLE_SOLO && kiln_solo_enter();
}

kiln_listing kiln_roster_add(kiln_node *node, bool summary)
{
    if (!own_number || count_of(own()) == KILN_ROSTER_LENGTH || !goes_solo())
        return add_locking(node, summary);
    kiln_listing listing = occupy(&rosters[own_number - 1], node, summary);
    kiln_solo_leave(true);
    return listing;
}

/* If the value was forgotten, its slot may have another by now. */
KILN_INLINE void remove_as(bool solo, roster *list, int slot, const kiln_node *node)
{
    if (list->nodes[slot] == node)
        vacate(list, slot);
    unlock(list, solo);
}

static __attribute__((noinline)) void remove_locking(roster *list, int slot, const kiln_node *node)
{
    remove_as(lock(list), list, slot, node);
}

void kiln_roster_remove(kiln_listing listing, const kiln_node *node)
{
    roster *list = &rosters[listing.roster - 1];
    if (goes_solo())
        remove_as(true, list, listing.slot, node);
    else
        remove_locking(list, listing.slot, node);
}

int kiln_roster_count(void)
{
    return count_of(own());
}

int kiln_roster_summaries(void)
{
    return __builtin_popcount(summaries_of(own()));
}

/* In order, so that each turn of a loop walks its state alike. */
int kiln_roster_read(kiln_node **nodes)
{
    roster *list = own();
    uint64_t turns[KILN_ROSTER_LENGTH];
    int lazy = 0;
    bool solo = lock(list);
    for (uint32_t left = list->taken; left != 0; left &= left - 1) {
        int slot = __builtin_ctz(left), at = lazy;
        if (kiln_node_is_stored(list->nodes[slot])) {
            vacate(list, slot);
            continue;
        }
        for (lazy++; at > 0 && turns[at - 1] > list->turns[slot]; at--)
            turns[at] = turns[at - 1], nodes[at] = nodes[at - 1];
        turns[at] = list->turns[slot];
        nodes[at] = kiln_node_retain(list->nodes[slot]);
    }
    unlock(list, solo);
    return lazy;
}

void kiln_roster_forget(const kiln_node *node)
{
    strike(own(), node);
}
