/* The benchmark's workloads: what each computes, from which inputs, and how one is run and measured. */
#ifndef BENCH_WORKLOAD_H
#define BENCH_WORKLOAD_H

#include <kiln.h>

#include <stdio.h>

enum { MOST_INPUTS = 4, MOST_OUTPUTS = 3 };

/* A length at scale 1, and the power of the scale that multiplies it: 1 for a length that takes all the
 * growth, 0.5 for each side of a square, 0 for one that stays. A length of 0 is no axis. */
typedef struct extent {
    int64_t length;
    double growth;
} extent;

/* Hashed numbers from `low` up to low + span; a span that is a power of two leaves only one way to round
 * them. An input with `positions_in` holds i64 positions along that extent instead. */
typedef struct input {
    extent shape[2];
    double low, span;
    extent positions_in;
} input;

typedef struct variant {
    double scale; /* multiplies the number of elements */
    bool f64;
    bool odd; /* every even length grows by one */
} variant;

/* A workload with its inputs made. */
typedef struct job {
    const struct workload *workload;
    const struct foreign_api *api; /* NULL for the native one */
    kiln_dtype dtype;
    int64_t draws;
    bool cpu_time; /* count the process's CPU time, not the time that passes */
    kiln_array *in[MOST_INPUTS];
    kiln_array *out[MOST_OUTPUTS];
} job;

/* Another API through which a job can be computed. It holds one job at a time. */
typedef struct foreign_api {
    kiln_status (*adopt)(job *job); /* copies the inputs, and becomes the job's API */
    void (*evaluate)(job *job);     /* builds the results, evaluates them, waits and frees them */
    void (*fetch)(job *job); /* replaces the job's native results with its own, in their shapes and types */
    void (*drop)(void);
} foreign_api;

typedef struct workload {
    const char *name;
    const char *group;   /* "core" and "wider" are the listed ones; "gauge" enters no mean */
    const char *formula; /* the peers' name for `build` */
    void (*build)(job *job);
    input inputs[MOST_INPUTS];
    extent draws;      /* how many random points it makes */
    double tolerance;  /* for results that differ by more than rounding, at scale 1 */
    bool read_back;    /* the result is one number, and the host needs it */
    bool memory_bound; /* reading the inputs and writing the outputs once is all it must do */
    bool in_place;     /* the output is one of the inputs */
    bool f64;
} workload;

extern const workload workloads[];
extern const size_t workload_count;

/* inputs.c */

/* Makes and stores the inputs, on the device. */
kiln_status job_load(job *job, const workload *workload, variant variant);

/* Both give the memory back to the system. */
void job_free_inputs(job *job);
void job_drop(job *job);

/* By its own name or its group's. */
bool is_named(const workload *workload, const char *name);
const workload *find_workload(const char *name);

/* The workloads as a JSON object, from which the peers make the same inputs. */
void print_catalogue(FILE *file, variant variant);

/* measure.c */

typedef struct timing {
    double median, fastest; /* seconds for one evaluation */
    uint64_t evaluations;
    uint64_t launches, interpreted, bytes_stored; /* in one evaluation */
} timing;

/* Warms up, then samples for about `seconds`. */
kiln_status job_time(job *job, double seconds, timing *result);

/* Prints the JSON object by which results are compared, once the kernels are those that will be timed. */
kiln_status job_print_digest(job *job, FILE *file);

/* serve.c */

/* Answers requests until the standard input ends, and returns the exit status. */
int serve(variant variant, const foreign_api *api);

#endif
