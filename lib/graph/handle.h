/* The bridge between users' handles and nodes. */
#ifndef KILN_GRAPH_HANDLE_H
#define KILN_GRAPH_HANDLE_H

#include "graph/recycle.h"
#include "graph/roster.h"

#include <kiln/array.h>

struct kiln_array {
    kiln_node *node;   /* NULL if another thread released it from our scope, or it never had a value */
    kiln_scope *scope; /* NULL if the user owns it */
    kiln_array *next, **link;
    kiln_roster *roster; /* that which lists its value, or NULL */
    char *failure;       /* the message of a failed variable, if there was memory for it */
    kiln_status failed;
    bool variable;
    uint8_t slot; /* in the roster */
};

extern _Thread_local kiln_scope *kiln_innermost_scope;

/* Records why a handle has no node to give. */
__attribute__((cold)) void kiln_handle_refuse(const char *operation, const kiln_array *array);

/* The node behind a handle, borrowed; NULL for NULL or a failed variable. */
static inline kiln_node *kiln_handle_value(const kiln_array *array)
{
    return KILN_LIKELY(array && array->failed == KILN_OK) ? array->node : NULL;
}

/* The same, with the error of `operation` for NULL. */
static inline kiln_node *kiln_handle_peek(const char *operation, const kiln_array *array)
{
    kiln_node *node = kiln_handle_value(array);
    if (!node)
        kiln_handle_refuse(operation, array);
    return node;
}

/* The same, as a new reference for a constructor to consume. */
static inline kiln_node *kiln_handle_node(const char *operation, const kiln_array *array)
{
    return kiln_node_retain(kiln_handle_peek(operation, array));
}

/* A handle in the innermost scope. Consumes the node, and passes NULL on. Operations return through
 * kiln_result (eval/eval.h), which also keeps the graph bounded. */
kiln_array *kiln_handle_new(kiln_node *node);

/* A handle that the program owns, and that no roster lists. Consumes the node. */
KILN_INLINE kiln_array *kiln_handle_unlisted(kiln_node *node)
{
    kiln_array *array = kiln_block_take(KILN_BLOCK_HANDLE, sizeof *array);
    if (array)
        *array = (kiln_array){.node = node};
    else
        kiln_node_release(node);
    return array;
}

/* Puts a handle's lazy value on the thread's roster, if it belongs there. One that reads borrowed memory must
 * be left alone: another thread may have it by now, and be ending the loan. */
KILN_INLINE void kiln_handle_enlist(kiln_array *array, const kiln_burden *burden, bool summary)
{
    if ((burden->nodes > KILN_ROSTER_FEW_NODES || summary) && !(burden->traits & KILN_BURDEN_BORROWS) &&
        (kiln_own_roster->free || kiln_roster_make_room())) {
        array->roster = kiln_own_roster;
        array->slot = kiln_roster_add(array->roster, array->node, summary);
    }
}

/* Whether neither of those has to make room, for a value of so many nodes that is no summary. */
KILN_INLINE bool kiln_handle_is_at_hand(uint32_t nodes)
{
    return kiln_thread_spares[KILN_BLOCK_HANDLE].first &&
           (nodes <= KILN_ROSTER_FEW_NODES || kiln_own_roster->free);
}

/* Both of those, for any node. */
kiln_array *kiln_handle_unscoped(kiln_node *node);

/* kiln_claim, for a handle that a scope owns. */
kiln_array *kiln_handle_claim(kiln_array *array);

/* Makes the variable hold `node`, which it consumes; NULL marks it as failed with the thread's error. */
kiln_status kiln_handle_assign(kiln_array **variable, kiln_node *node);

#endif
