/* One call of ArrayFire's API: its scope and its first error.
 *
 * An exported function is one CALL or ANSWER round functions on Kiln's arrays. Those pass NULL on as Kiln's
 * own do, and the first error stands, so a check may be made on an array that is NULL. Calls do not nest.
 *
 * The few functions that a formula calls at every step first try their commonest case, which needs none of
 * this, and leave all others to an OTHERWISE. */
#ifndef KILN_ARRAYFIRE_CALL_H
#define KILN_ARRAYFIRE_CALL_H

#include "include/arrayfire.h"

#include <kiln.h>

typedef struct kiln_af_call {
    const char *function;
    kiln_scope *scope;
    af_err error;
    unsigned met; /* the traits of the arrays that it has read or made */
} kiln_af_call;

/* So that other files reach a variable without the table of addresses. */
#define KILN_AF_PRIVATE __attribute__((visibility("hidden")))

extern KILN_AF_PRIVATE _Thread_local kiln_af_call kiln_af_this_call;

#define LIKELY(condition) __builtin_expect(!!(condition), 1)

/* Starts a call. One that makes no temporary array needs no scope, and is a QUERY. */
static inline void kiln_af_open(const char *function, bool scoped)
{
    kiln_af_this_call = (kiln_af_call){.function = function, .scope = scoped ? kiln_scope_open() : NULL};
}

/* Lets a QUERY make temporary arrays after all. Returns true. */
static inline bool with_scope(void)
{
    if (!kiln_af_this_call.scope)
        kiln_af_this_call.scope = kiln_scope_open();
    return true;
}

/* Records Kiln's error as the call's, unless that has one. */
void kiln_af_fail(void) __attribute__((cold));

static inline bool kiln_af_refused(void)
{
    return kiln_af_this_call.error != AF_SUCCESS;
}

static inline af_err kiln_af_close(bool succeeded)
{
    if (!succeeded || kiln_af_refused())
        kiln_af_fail();
    if (kiln_af_this_call.scope)
        kiln_scope_close(kiln_af_this_call.scope);
    return kiln_af_this_call.error;
}

/* Records an error, unless the call has one. */
void kiln_af_refuse(af_err code, const char *format, ...) __attribute__((format(printf, 2, 3), cold));

#define CALL(succeeded) (kiln_af_open(__func__, true), kiln_af_close(succeeded))
#define QUERY_AS(function, succeeded) (kiln_af_open(function, false), kiln_af_close(succeeded))
#define QUERY(succeeded) QUERY_AS(__func__, succeeded)
/* Kept apart, so that the commonest case saves no registers for it. */
#define OTHERWISE __attribute__((noinline)) static af_err
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define REFUSE(...) (kiln_af_refuse(__VA_ARGS__), false)
#define REQUIRE(condition, ...) ((condition) || REFUSE(__VA_ARGS__))
#define GIVEN(pointer) REQUIRE((pointer) != NULL, AF_ERR_ARG, "%s is NULL", #pointer)
/* Stores a result through the caller's pointer, unless working it out was refused. */
#define PUT(pointer, value)                                                                                  \
    (GIVEN(pointer) && __extension__({                                                                       \
         __typeof__(*(pointer)) put_ = (value);                                                              \
         !kiln_af_refused() && (*(pointer) = put_, true);                                                    \
     }))

#endif
