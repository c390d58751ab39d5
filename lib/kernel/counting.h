/* Arithmetic on counts, for the code that cuts work into pieces. */
#ifndef KILN_KERNEL_COUNTING_H
#define KILN_KERNEL_COUNTING_H

#include <stdint.h>

/* How many pieces of `size` cover `count`. */
static inline int64_t kiln_divide_up(int64_t count, int64_t size)
{
    return (count + size - 1) / size;
}

static inline int64_t kiln_lesser(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t kiln_larger(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

#endif
