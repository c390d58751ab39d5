/* The collector of handles, and numbers and broadcasts as bindings make them. */
#include "expression.h"

#include <stdio.h>
#include <stdlib.h>

_Thread_local struct collector collector;

void give_up(af_err status)
{
    char *message = NULL;
    af_get_last_error(&message, NULL);
    fprintf(stderr, "%s (%s)\n", message, af_err_to_string(status));
    exit(EXIT_FAILURE);
}

size_t collector_mark(void)
{
    return collector.count;
}

void collect(size_t kept)
{
    while (collector.count > kept)
        af_release_array(collector.handles[--collector.count]);
}

void carry(af_array *variable, af_array value)
{
    af_array old = *variable;
    must(af_retain_array(variable, value));
    af_release_array(old);
}

af_array finished(af_array variable)
{
    return collected(AF_SUCCESS, &variable);
}

static void get_dims(af_array x, dim_t *dims)
{
    must(af_get_dims(&dims[0], &dims[1], &dims[2], &dims[3], x));
}

dim_t length(af_array x, int dim)
{
    dim_t dims[AF_MAX_DIMS];
    get_dims(x, dims);
    return dims[dim];
}

af_array number(double value, af_array like)
{
    dim_t dims[AF_MAX_DIMS];
    af_dtype type = f32;
    get_dims(like, dims);
    must(af_get_type(&type, like));
    return AF(constant, value, AF_MAX_DIMS, dims, type);
}

af_array stretched(af_array x, af_array like)
{
    dim_t have[AF_MAX_DIMS], want[AF_MAX_DIMS];
    get_dims(x, have);
    get_dims(like, want);
    return AF(tile, x, (unsigned)(want[0] / have[0]), (unsigned)(want[1] / have[1]),
              (unsigned)(want[2] / have[2]), 1);
}

af_array with_number(binary_function *function, af_array x, double value)
{
    af_array result = NULL;
    return collected(function(&result, x, number(value, x), false), &result);
}

af_array squared(af_array x)
{
    return OP(mul, x, x);
}

af_array part(af_array x, af_seq first, af_seq second)
{
    return AF(index, x, 2, ((af_seq[]){first, second}));
}
