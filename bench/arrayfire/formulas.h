/* The workloads' formulas as a user of ArrayFire writes them. Inputs and outputs have the same bytes as the
 * native ones, so their dimensions are reversed. */
#ifndef BENCH_ARRAYFIRE_FORMULAS_H
#define BENCH_ARRAYFIRE_FORMULAS_H

#include "../workload.h"
#include "expression.h"

typedef struct operands {
    af_dtype type;
    dim_t draws;
    af_array in[MOST_INPUTS], out[MOST_OUTPUTS];
} operands;

typedef void formula(operands *job);

/* NULL if there is none of that name. */
formula *find_formula(const char *name);

/* Gives the inputs the types that the formula needs, before any timing. */
void suit_inputs(formula *chosen, operands *job);

/* Lists of them end with a NULL name. */
typedef struct named_formula {
    const char *name;
    formula *function;
} named_formula;

/* clang-format off */
#define NAMED(function) {#function, function}
/* clang-format on */

extern const named_formula trial_formulas[];

#endif
