/* Runs one section of a routine at one position. */
#ifndef KILN_CPU_EXECUTE_H
#define KILN_CPU_EXECUTE_H

#include "routine.h"

/* The state of one group's run. */
typedef struct kiln_frame {
    const kiln_routine *routine;
    const kiln_argument *buffers;
    const int64_t *words;
    kiln_value *values;
    char *registers, *kept;
    size_t register_length; /* in elements */
    size_t kept_row_bytes;
    size_t count[KILN_SPANS];
    size_t cursor; /* where in the rings the present block starts; after a sweep, the head of the queue */
    kiln_traffic traffic;
    int axes, lane_axis;
    int64_t position[KILN_MAX_AXES];
} kiln_frame;

void kiln_execute_section(kiln_frame *frame, uint32_t section);

#endif
