/* A convolution whose operands have been checked, and the way to make it through the FFT. */
#ifndef KILN_OPS_NUMERICS_CONVOLUTION_H
#define KILN_OPS_NUMERICS_CONVOLUTION_H

#include "ops/numerics/window.h"

typedef struct kiln_convolution {
    const char *operation;
    const kiln_array *signal, *filter; /* of one type, which is not f16; the filter is not reversed */
    kiln_shape batch;
    kiln_window window;
    const kiln_array *given; /* the signal in its own type, whose size limits the scratch memory */
} kiln_convolution;

static inline kiln_axes kiln_last_axes(int count)
{
    return kiln_axes_from(count, (const int64_t[]){-3, -2, -1} + KILN_MAX_WINDOW_RANK - count);
}

/* Whether the FFT is there, suits the type, and would be faster than the direct sum. */
bool kiln_convolution_favours_fft(const kiln_convolution *c);

/* The result is in a type that holds fractions. */
kiln_array *kiln_convolution_by_fft(const kiln_convolution *c);

#endif
