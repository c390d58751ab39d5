/* Expressions over ArrayFire's C API, spelled as its bindings spell them: a number is a full-size constant, a
 * broadcast is a tile, and every intermediate handle lives until a collector runs. What a loop uses
 * at each step is inline, so that the time is libaf's. */
#ifndef BENCH_ARRAYFIRE_EXPRESSION_H
#define BENCH_ARRAYFIRE_EXPRESSION_H

#include <arrayfire.h>

#include <stddef.h>

/* More than any formula makes between two runs of the collector. */
enum { MOST_HANDLES = 256 };

extern _Thread_local struct collector {
    size_t count;
    af_array handles[MOST_HANDLES];
} collector;

/* Ends the program with the library's message. */
_Noreturn void give_up(af_err status);

static inline void must(af_err status)
{
    if (status != AF_SUCCESS)
        give_up(status);
}

/* Leaves the result of a call to the thread's collector. */
static inline af_array collected(af_err status, const af_array *result)
{
    must(collector.count < MOST_HANDLES ? status : AF_ERR_NO_MEM);
    return collector.handles[collector.count++] = *result;
}

/* AF(add, a, b, false) is the result of af_add. */
#define AF(function, ...)                                                                                    \
    __extension__({                                                                                          \
        af_array result_ = NULL;                                                                             \
        collected(af_##function(&result_, __VA_ARGS__), &result_);                                           \
    })
#define OP(function, a, b) AF(function, a, b, false)

/* How many handles the collector holds, and a run of it that releases all but the first `kept`. */
size_t collector_mark(void);

static inline void collect(size_t kept)
{
    while (collector.count > kept)
        af_release_array(collector.handles[--collector.count]);
}

/* A loop's variable, which starts as NULL and outlives the collector's runs until it is finished. It takes
 * over the latest handle, as a binding's variable does, and retains any other. */
static inline void carry(af_array *variable, af_array value)
{
    af_array old = *variable;
    if (collector.count > 0 && collector.handles[collector.count - 1] == value)
        *variable = collector.handles[--collector.count];
    else
        must(af_retain_array(variable, value));
    af_release_array(old);
}

af_array finished(af_array variable);

static inline void get_dims(af_array x, dim_t *dims)
{
    must(af_get_dims(&dims[0], &dims[1], &dims[2], &dims[3], x));
}

static inline af_array number(double value, af_array like)
{
    dim_t dims[AF_MAX_DIMS];
    af_dtype type = f32;
    get_dims(like, dims);
    must(af_get_type(&type, like));
    return AF(constant, value, AF_MAX_DIMS, dims, type);
}

dim_t length(af_array x, int dim);
af_array stretched(af_array x, af_array like);

typedef af_err binary_function(af_array *out, af_array a, af_array b, bool batch);

/* With a number on the right. */
static inline af_array with_number(binary_function *function, af_array x, double value)
{
    af_array result = NULL;
    return collected(function(&result, x, number(value, x), false), &result);
}
#define BY(function, x, value) with_number(af_##function, x, value)

af_array squared(af_array x);

/* Ends count, as in af_seq. */
static inline af_array part(af_array x, af_seq first, af_seq second)
{
    return AF(index, x, 2, ((af_seq[]){first, second}));
}

#endif
