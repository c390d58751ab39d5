/* The trial of a driver: the only place where one runs unproven. */
#ifndef KILN_TOOLS_PROBE_TRIAL_H
#define KILN_TOOLS_PROBE_TRIAL_H

#include "backend/verdict.h"

typedef struct trial_request {
    char *plugin; /* the path of the file that the host has loaded */
    const char *backend, *driver;
    const char *check; /* a library's check, or NULL to try the driver itself */
    uint32_t device;   /* for the check */
    uint32_t stand_in; /* as in kiln_verdict */
} trial_request;

/* Memory that the trial shares with its supervisor, so that what it had reached outlives it. */
typedef struct trial_record {
    kiln_verdict verdict;
    kiln_fault stage; /* words that can follow "while" */
    bool finished;
    bool has_next; /* another stand-in follows this one */
} trial_record;

void trial_run(const trial_request *request, trial_record *record);

#endif
