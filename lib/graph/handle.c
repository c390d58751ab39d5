/* Handles and the scopes that own them. */
#include "graph/handle.h"

#include "base/error.h"
#include "base/thread_exit.h"
#include "graph/life.h"

#include <stdlib.h>
#include <string.h>

struct kiln_scope {
    kiln_scope *outer;
    kiln_array *first;
};

_Thread_local kiln_scope *kiln_innermost_scope;
static _Thread_local kiln_exit_hook exit_hook;

static bool is_open_here(const kiln_scope *scope)
{
    const kiln_scope *open = kiln_innermost_scope;
    while (open && open != scope)
        open = open->outer;
    return open != NULL;
}

static kiln_scope *outermost(void)
{
    kiln_scope *scope = kiln_innermost_scope;
    while (scope && scope->outer)
        scope = scope->outer;
    return scope;
}

static void enter(kiln_array *array, kiln_scope *scope)
{
    array->scope = scope;
    if (!scope)
        return;
    array->link = &scope->first;
    array->next = scope->first;
    if (array->next)
        array->next->link = &array->next;
    scope->first = array;
}

KILN_INLINE void leave(kiln_array *array)
{
    if (!array->scope)
        return;
    *array->link = array->next;
    if (array->next)
        array->next->link = array->link;
}

KILN_INLINE void enlist(kiln_array *array)
{
    if (!array->node || kiln_node_is_stored(array->node))
        return;
    kiln_burden burden = kiln_burden_read(&array->node->burden);
    kiln_handle_enlist(array, &burden, kiln_node_is_summary(array->node, &burden));
}

KILN_INLINE kiln_array *handle_in(kiln_scope *scope, kiln_node *node)
{
    kiln_array *array = kiln_handle_unlisted(node);
    if (array && scope)
        enter(array, scope);
    else if (array)
        enlist(array);
    return array;
}

kiln_array *kiln_handle_unscoped(kiln_node *node)
{
    return handle_in(NULL, node);
}

kiln_array *kiln_handle_new(kiln_node *node)
{
    return node ? handle_in(kiln_innermost_scope, node) : NULL;
}

void kiln_handle_refuse(const char *operation, const kiln_array *array)
{
    if (array && array->failed != KILN_OK)
        kiln_fail(array->failed, "%s",
                  array->failure ? array->failure : "an assignment to this variable failed");
    else
        kiln_fail_null(operation);
}

bool kiln_is_evaluated(const kiln_array *array)
{
    return array && array->node && kiln_node_is_stored(array->node);
}

void kiln_recover(kiln_array *variable)
{
    if (!variable || variable->failed == KILN_OK)
        return;
    free(variable->failure);
    variable->failure = NULL;
    variable->failed = KILN_OK;
}

KILN_INLINE void clear(kiln_array *array)
{
    if (array->variable)
        kiln_count_add(&array->node->variables, -1U);
    if (array->roster)
        kiln_roster_remove(array->roster, array->slot, array->node);
    kiln_node_release(array->node);
    if (array->failed != KILN_OK)
        kiln_recover(array);
    array->node = NULL;
    array->roster = NULL;
    array->variable = false;
}

kiln_status kiln_handle_assign(kiln_array **variable, kiln_node *node)
{
    if (variable && !*variable && node)
        *variable = handle_in(outermost(), NULL);
    kiln_array *array = variable ? *variable : NULL;
    if (!array) {
        kiln_node_release(node);
        return variable ? kiln_failure_code() : kiln_fail_null("assign");
    }
    if (!node) {
        kiln_recover(array);
        array->failed = kiln_failure_code();
        array->failure = strdup(kiln_failure_message());
        return array->failed;
    }
    clear(array);
    array->node = node;
    array->variable = true;
    kiln_count_add(&node->variables, 1);
    enlist(array);
    return KILN_OK;
}

static __attribute__((noinline)) void release_any(kiln_array *array)
{
    clear(array);
    if (array->scope && !is_open_here(array->scope))
        return; /* its scope's thread frees the empty handle */
    leave(array);
    kiln_block_give(KILN_BLOCK_HANDLE, array);
}

void kiln_release(kiln_array *array)
{
    if (!array)
        return;
    if (KILN_UNLIKELY(array->scope || array->variable || array->failed != KILN_OK ||
                      (array->roster && array->roster != kiln_own_roster))) {
        release_any(array);
        return;
    }
    kiln_node *node = array->node;
    if (array->roster)
        kiln_roster_remove_own(array->roster, array->slot, node);
    kiln_block_give(KILN_BLOCK_HANDLE, array);
    kiln_node_release(node);
}

kiln_array *kiln_share(const kiln_array *array)
{
    return kiln_handle_new(kiln_handle_node("share", array));
}

static kiln_array *hand_over(const char *operation, kiln_array *array, kiln_scope *to)
{
    if (!is_open_here(array->scope)) {
        kiln_fail(KILN_ERROR_ARGUMENT, "%s: the array belongs to another thread's scope; use kiln_retain",
                  operation);
        return NULL;
    }
    leave(array);
    enter(array, to);
    if (!to && !array->roster)
        enlist(array);
    return array;
}

kiln_array *kiln_keep(kiln_array *array)
{
    if (!array || !array->scope)
        return array;
    return hand_over("keep", array, is_open_here(array->scope) ? array->scope->outer : NULL);
}

kiln_array *kiln_handle_claim(kiln_array *array)
{
    return hand_over("claim", array, NULL);
}

static void close_all_scopes(void)
{
    kiln_scope_close(outermost());
}

kiln_scope *kiln_scope_open(void)
{
    kiln_scope *scope = kiln_block_take(KILN_BLOCK_SCOPE, sizeof *scope);
    if (!scope)
        return NULL;
    kiln_at_thread_exit(&exit_hook, close_all_scopes);
    *scope = (kiln_scope){.outer = kiln_innermost_scope};
    kiln_innermost_scope = scope;
    return scope;
}

void kiln_scope_close(kiln_scope *scope)
{
    if (!is_open_here(scope))
        return;
    const kiln_scope *outer = scope->outer;
    while (kiln_innermost_scope != outer) {
        kiln_scope *closing = kiln_innermost_scope;
        for (kiln_array *array; (array = closing->first) != NULL;) {
            clear(array);
            leave(array);
            kiln_block_give(KILN_BLOCK_HANDLE, array);
        }
        kiln_innermost_scope = closing->outer;
        kiln_block_give(KILN_BLOCK_SCOPE, closing);
    }
}

kiln_array *kiln_scope_return(kiln_scope *scope, kiln_array *result)
{
    for (const kiln_scope *closing = is_open_here(scope) ? kiln_innermost_scope : NULL; result && closing;
         closing = closing == scope ? NULL : closing->outer)
        if (result->scope == closing)
            kiln_keep(result);
    kiln_scope_close(scope);
    return result;
}
