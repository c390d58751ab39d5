/* Handles, scopes, errors and evaluation.
 *
 * Every call that returns an array returns a new handle, owned by the calling thread's innermost scope, or by
 * the caller if no scope is open. A failed call returns NULL and every call passes NULL on, so an expression
 * needs one check, at its end. Every call is thread-safe. */
#ifndef KILN_ARRAY_H
#define KILN_ARRAY_H

#include <kiln/types.h>

/* The calling thread's latest error, or "" if it has had none. Valid until the thread's next failure. */
KILN_API const char *kiln_error(void);

/* The code of that error. */
KILN_API kiln_status kiln_error_code(void);

/* For libraries built on Kiln: makes a copy of `message` the calling thread's error, which later calls pass
 * on as they do their own. Returns `code`, which must not be KILN_OK. */
KILN_API kiln_status kiln_set_error(kiln_status code, const char *message);

/* For such libraries' own reference counts: an atomic addition that acquires and releases, and returns what
 * the count was. Like Kiln's, it takes no locked instruction until a second thread has called Kiln. `count`
 * must not be NULL. */
KILN_API uint64_t kiln_atomic_add(uint64_t *count, uint64_t change);

typedef struct kiln_scope kiln_scope;

/* Opens a scope on this thread. Scopes nest. */
KILN_API kiln_scope *kiln_scope_open(void);

/* Frees every handle that the scope owns, and closes any inner scope left open. */
KILN_API void kiln_scope_close(kiln_scope *scope);

/* Closes the scope and returns `result`, which lives on in the scope around it. */
KILN_API kiln_array *kiln_scope_return(kiln_scope *scope, kiln_array *result);

/* Hands `array` from its scope to the one around that, or to the caller from the outermost. Returns it. */
KILN_API kiln_array *kiln_keep(kiln_array *array);

/* A new handle to the same value, owned by the innermost scope like any other result. */
KILN_API kiln_array *kiln_share(const kiln_array *array);

/* A new handle to the same value that no scope owns; free it with kiln_release. */
KILN_API kiln_array *kiln_retain(const kiln_array *array);

/* Takes `array` out of whichever of this thread's scopes owns it; free it with kiln_release. Returns it. */
KILN_API kiln_array *kiln_claim(kiln_array *array);

/* Frees a handle now, whoever owns it. NULL is allowed. */
KILN_API void kiln_release(kiln_array *array);

/* Makes `*variable` hold `value` and lets go of what it held. The variable stays with the scope that owned
 * it, so it outlives inner scopes; one that was NULL goes to the thread's outermost scope.
 * If `value` is NULL the variable is marked as failed: calls that read it report that error, so a loop needs
 * no check at each step. A later assignment or kiln_recover clears the mark. */
KILN_API kiln_status kiln_assign(kiln_array **variable, const kiln_array *value);

/* Gives a variable marked as failed its last good value back. */
KILN_API void kiln_recover(kiln_array *variable);

/* The element type; KILN_BOOL for NULL. */
KILN_API kiln_dtype kiln_dtype_of(const kiln_array *array);

/* The shape; its rank is -1 for NULL, which calls that take a shape pass on as they do NULL. */
KILN_API kiln_shape kiln_shape_of(const kiln_array *array);

/* The number of dimensions, or -1 for NULL. */
KILN_API int kiln_rank(const kiln_array *array);

/* The size of one axis (negative ones count from the end), or -1 with an error. */
KILN_API int64_t kiln_length(const kiln_array *array, int axis);

/* The number of elements, or -1 for NULL. */
KILN_API int64_t kiln_size(const kiln_array *array);

/* The device that holds or will compute the array; NULL for NULL. */
KILN_API kiln_device *kiln_device_of(const kiln_array *array);

/* Starts computing the arrays and stores them. Arrays evaluated together share kernels. On a GPU this returns
 * before the work is done. A failure leaves them lazy and fit to try again. */
KILN_API kiln_status kiln_eval_list(size_t count, const kiln_array *const *arrays);

/* Whether the array has been evaluated, so that reading it computes nothing; false for NULL. */
KILN_API bool kiln_is_evaluated(const kiln_array *array);

/* Waits for all work started on the calling thread's device. */
KILN_API kiln_status kiln_sync(void);

/* What evaluations on the calling thread have done since it started. */
typedef struct kiln_counters {
    uint64_t evaluations;
    uint64_t plans;        /* evaluations of a graph that the plan cache did not hold */
    uint64_t kernels;      /* fused kernels that were new to the process */
    uint64_t launches;     /* fused kernels run */
    uint64_t interpreted;  /* those of the launches that the CPU interpreter ran */
    uint64_t bytes_stored; /* size of the results and intermediates given a buffer */
} kiln_counters;

/* The calling thread's counters. */
KILN_API kiln_counters kiln_get_counters(void);

/* KILN_ARRAYS(a, b, ...) is the count and the list that kiln_concatenate and its like take, and
 * kiln_eval(a, b, ...) evaluates the arrays jointly. */
#ifdef __cplusplus
#include <initializer_list>
template <class... Array> char (&kiln_count_(Array...))[sizeof...(Array)];
#define KILN_ARRAYS(...)                                                                                     \
    sizeof(kiln_count_(__VA_ARGS__)), std::initializer_list<const kiln_array *>{__VA_ARGS__}.begin()
#else
#define KILN_ARRAYS(...)                                                                                     \
    (sizeof((const kiln_array *[]){__VA_ARGS__}) / sizeof(kiln_array *)),                                    \
        ((const kiln_array *[]){__VA_ARGS__})
#endif
#define kiln_eval(...) kiln_eval_list(KILN_ARRAYS(__VA_ARGS__))

#endif
