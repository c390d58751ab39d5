/* The rosters. Handles outlive their threads, so a roster is never freed, and passes to a later thread. */
#include "graph/roster.h"

#include "base/thread_exit.h"
#include "graph/life.h"

#include <stdlib.h>

enum { ALL_SLOTS = (1 << KILN_ROSTER_LENGTH) - 1 };

static kiln_roster no_roster;
static kiln_roster *_Atomic rosters;
_Thread_local kiln_roster *kiln_own_roster = &no_roster;
static _Thread_local kiln_exit_hook exit_hook;

static kiln_node *value_in(const kiln_roster *own, int slot)
{
    return atomic_load_explicit(&own->nodes[slot], memory_order_relaxed);
}

static void vacate(kiln_roster *own, int slot)
{
    atomic_store_explicit(&own->nodes[slot], NULL, memory_order_relaxed);
    own->free |= 1U << slot;
}

/* A bit for each slot of the thread's roster that has a value. Frees those that other threads have emptied.
 */
static uint32_t taken_slots(kiln_roster *own)
{
    if (own == &no_roster)
        return 0;
    for (uint32_t left = ALL_SLOTS & ~own->free; left != 0; left &= left - 1)
        own->free |= value_in(own, __builtin_ctz(left)) ? 0 : left & -left;
    return ALL_SLOTS & ~own->free;
}

void kiln_roster_forget(const kiln_node *node)
{
    kiln_roster *own = kiln_own_roster;
    for (uint32_t left = taken_slots(own); left != 0; left &= left - 1)
        if (!node || value_in(own, __builtin_ctz(left)) == node)
            vacate(own, __builtin_ctz(left));
}

static void disown(void)
{
    kiln_roster_forget(NULL);
    atomic_store(&kiln_own_roster->owned, false);
    kiln_own_roster = &no_roster;
}

static kiln_roster *adopt(void)
{
    kiln_roster *roster = atomic_load(&rosters);
    while (roster && atomic_exchange(&roster->owned, true))
        roster = roster->next;
    if (roster || !(roster = malloc(sizeof *roster)))
        return roster;
    *roster = (kiln_roster){.free = ALL_SLOTS, .owned = true, .next = atomic_load(&rosters)};
    while (!atomic_compare_exchange_weak(&rosters, &roster->next, roster))
        continue;
    return roster;
}

bool kiln_roster_make_room(void)
{
    kiln_roster *own = kiln_own_roster == &no_roster ? adopt() : kiln_own_roster;
    if (!own)
        return false;
    kiln_own_roster = own;
    kiln_at_thread_exit(&exit_hook, disown);
    if (taken_slots(own) == ALL_SLOTS) {
        int oldest = 0;
        for (int slot = 1; slot < KILN_ROSTER_LENGTH; slot++)
            oldest = own->turns[slot] < own->turns[oldest] ? slot : oldest;
        vacate(own, oldest);
    }
    return true;
}

void kiln_roster_remove(kiln_roster *roster, unsigned slot, kiln_node *node)
{
    if (roster == kiln_own_roster) {
        kiln_roster_remove_own(roster, slot, node);
        return;
    }
    kiln_spin_lock_as(false, &roster->busy);
    atomic_compare_exchange_strong(&roster->nodes[slot], &node, NULL);
    kiln_spin_unlock_as(false, &roster->busy);
}

int kiln_roster_count(void)
{
    return __builtin_popcount(taken_slots(kiln_own_roster));
}

int kiln_roster_summaries(void)
{
    int count = 0;
    for (uint32_t left = taken_slots(kiln_own_roster); left != 0; left &= left - 1)
        count += (int)(kiln_own_roster->turns[__builtin_ctz(left)] % 2);
    return count;
}

/* In order, so that each turn of a loop walks its state alike. */
int kiln_roster_read(kiln_node **nodes)
{
    kiln_roster *own = kiln_own_roster;
    uint64_t turns[KILN_ROSTER_LENGTH];
    int lazy = 0;
    kiln_spin_lock_as(false, &own->busy);
    for (uint32_t left = taken_slots(own); left != 0; left &= left - 1) {
        int slot = __builtin_ctz(left), at = lazy;
        kiln_node *node = value_in(own, slot);
        if (kiln_node_is_stored(node)) {
            vacate(own, slot);
            continue;
        }
        for (lazy++; at > 0 && turns[at - 1] > own->turns[slot]; at--)
            turns[at] = turns[at - 1], nodes[at] = nodes[at - 1];
        turns[at] = own->turns[slot];
        nodes[at] = kiln_node_retain(node);
    }
    kiln_spin_unlock_as(false, &own->busy);
    return lazy;
}
