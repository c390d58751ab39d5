/* The one function of the modules kiln-pocketfft*.so, which hold pocketfft built for a level of the
 * instruction set. They are apart from the plugin so that start-up never loads the C++ runtime. */
#ifndef KILN_CPU_POCKETFFT_H
#define KILN_CPU_POCKETFFT_H

#include <kiln/types.h>

typedef enum kiln_fft_step {
    KILN_STEP_COMPLEX,
    /* Between real lines and the halves of their spectra. `inner` is 1. */
    KILN_STEP_REAL,
    /* The first half of Cooley and Tukey's step, for a line laid out as a table that is no taller than wide:
     * each column is transformed, turned, and written as a row. The output is not the input. */
    KILN_STEP_TURN,
    /* Between the spectrum of real samples read as `length` complex numbers, and their own, which has one
     * more element. `inner` is 1. */
    KILN_STEP_PAIR
} kiln_fft_step;

/* Work along the middle axis of (outer, length, inner), or one of `shares` equal parts of it. A line's bits
 * do not depend on which lines it is transformed with. */
typedef struct kiln_fft_pass {
    kiln_fft_step step;
    bool forward, single;
    const void *input;
    void *output;
    int64_t input_pitch, output_pitch; /* along the outer axis, in real numbers */
    int64_t outer, length, inner;
    int64_t share, shares;
    double scale;
    bool chirped; /* each line by itself, as Bluestein's convolution; `inner` is 1 */
} kiln_fft_pass;

/* False if memory ran out. */
KILN_API bool kiln_pocketfft(const kiln_fft_pass *pass);

#endif
