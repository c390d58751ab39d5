/* A job's twin behind ArrayFire's API: the parts of a foreign_api. A failure there ends the program. */
#ifndef BENCH_ARRAYFIRE_TWIN_H
#define BENCH_ARRAYFIRE_TWIN_H

#include "formulas.h"

/* Copies the job's inputs. Returns the copies, which the caller may replace. */
operands *twin_adopt(const job *job);
void twin_use(formula *formula);

void twin_evaluate(job *job);
void twin_fetch(job *job);
void twin_drop(void);

#endif
