/* The workloads of the group "trials": ten more programs from other fields. */
#ifndef BENCH_TRIALS_H
#define BENCH_TRIALS_H

#include "workload.h"

enum { LORENZ_STEPS = 200 };

void adam(job *job);
void advection(job *job);
void lorenz(job *job);
void density(job *job);
void bonds(job *job);
void focal_loss(job *job);
void ruin(job *job);
void pearson(job *job);
void beams(job *job);
void spheres(job *job);

#endif
