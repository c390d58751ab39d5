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

af_array finished(af_array variable)
{
    return collected(AF_SUCCESS, &variable);
}

dim_t length(af_array x, int dim)
{
    dim_t dims[AF_MAX_DIMS];
    get_dims(x, dims);
    return dims[dim];
}

af_array stretched(af_array x, af_array like)
{
    dim_t have[AF_MAX_DIMS], want[AF_MAX_DIMS];
    get_dims(x, have);
    get_dims(like, want);
    return AF(tile, x, (unsigned)(want[0] / have[0]), (unsigned)(want[1] / have[1]),
              (unsigned)(want[2] / have[2]), 1);
}

af_array squared(af_array x)
{
    return OP(mul, x, x);
}
