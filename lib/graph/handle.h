/* The bridge between users' handles and nodes. */
#ifndef KILN_GRAPH_HANDLE_H
#define KILN_GRAPH_HANDLE_H

#include "graph/roster.h"

#include <kiln/array.h>

struct kiln_array {
    kiln_node *node;   /* NULL if another thread released it from our scope, or it never had a value */
    kiln_scope *scope; /* NULL if the user owns it */
    kiln_array *next, **link;
    char *failure; /* the message of a failed variable, if there was memory for it */
    kiln_status failed;
    bool variable;
    kiln_listing listing; /* of its value, if the roster is not 0 */
};

/* Records why a handle has no node to give. */
__attribute__((cold)) void kiln_handle_refuse(const char *operation, const kiln_array *array);

/* The node behind a handle, borrowed; NULL for NULL or a failed variable. */
static inline kiln_node *kiln_handle_value(const kiln_array *array)
{
    return array && array->failed == KILN_OK ? array->node : NULL;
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

/* A handle that the program owns. Consumes the node, which is not NULL. */
kiln_array *kiln_handle_unscoped(kiln_node *node);

/* The same for a value that no roster would list. */
kiln_array *kiln_handle_unlisted(kiln_node *node);

bool kiln_scope_is_open(void);

/* kiln_claim, for a handle that a scope owns. */
kiln_array *kiln_handle_claim(kiln_array *array);

/* Makes the variable hold `node`, which it consumes; NULL marks it as failed with the thread's error. */
kiln_status kiln_handle_assign(kiln_array **variable, kiln_node *node);

#endif
