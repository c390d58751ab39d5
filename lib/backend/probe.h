/* One run of the guard's helper, as the user's process sees it.
 *
 *     kiln-probe SECONDS PLUGIN BACKEND DRIVER [CHECK DEVICE STAND_IN]
 *
 * The helper watches over the driver in a child of its own, and always answers within SECONDS with one
 * kiln_verdict on KILN_PROBE_DESCRIPTOR. Closing the other end of that pipe tells it to stop. */
#ifndef KILN_BACKEND_PROBE_H
#define KILN_BACKEND_PROBE_H

#include "backend/registry.h"
#include "base/process.h"

#define KILN_PROBE_PROGRAM "kiln-probe"
enum { KILN_PROBE_DESCRIPTOR = 3 };

typedef struct kiln_probe {
    kiln_source *source;
    const char *key;
    kiln_process helper;
    int pipe; /* -1 once the probe is over */
    double started;
    size_t received;
    kiln_verdict verdict; /* valid once it is over, unless it was stopped */
    struct kiln_probe *next;
} kiln_probe;

/* Starts probing the source's driver, or with a `check` that library on one of its devices. The verdict is
 * cached under `key`. A probe that cannot start is over at once. NULL if memory ran out; else the caller
 * frees it. */
kiln_probe *kiln_probe_start(kiln_source *source, const char *key, const char *check, uint32_t device);

/* Waits until one of the list's probes has news, or until the time `until`. At least one is not over. */
void kiln_probe_advance(kiln_probe *list, double until);

/* Ends the list's probes, leaves none of their processes behind, and frees them. */
void kiln_probe_free(kiln_probe *list);

#endif
