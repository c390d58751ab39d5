/* The three ways in which the benchmark makes a numerical call: through Kiln, through libaf, and straight to
 * the library behind it. Each table ends with a NULL name, and the last two have only some of the first's
 * names. */
#ifndef BENCH_NUMERICS_CALLS_H
#define BENCH_NUMERICS_CALLS_H

#include "../arrayfire/expression.h"
#include "../workload.h"

extern const workload native_calls[];

/* ArrayFire's axes run the other way, so its operands are the transposes, unless the call takes `matrices`.
 * It returns the counterpart of the native call's first result. */
typedef struct libaf_call {
    const char *name;
    af_array (*call)(const af_array *in);
    bool matrices;
} libaf_call;
extern const libaf_call libaf_calls[];

/* What a careful user of a library has ready: operands in its layout, and all memory. */
typedef struct bare_problem {
    kiln_dtype dtype;
    size_t size; /* of an element */
    const void *in[2];
    int batch, rows, columns; /* of the first operand; a vector is one row */
    int width;                /* the columns of the second; a vector is one column */
    void *result;             /* the counterpart of the native call's first */
    double *spare[4];         /* each several times the size of the operands */
    int spare_size;
} bare_problem;

/* A call leaves its operands as they are, as Kiln's does, so one that works in place copies them first. */
typedef struct bare_call {
    const char *name;
    void (*call)(const bare_problem *problem);
    bool column_major;
} bare_call;
extern const bare_call bare_calls[];

#endif
