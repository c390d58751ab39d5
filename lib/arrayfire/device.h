/* ArrayFire's numbering of backends and devices, and each thread's choice among them. */
#ifndef KILN_ARRAYFIRE_DEVICE_H
#define KILN_ARRAYFIRE_DEVICE_H

#include "call.h"

typedef struct kiln_af_choice {
    kiln_device *device; /* NULL until the thread needs one */
    bool has_f64;
} kiln_af_choice;

extern KILN_AF_PRIVATE _Thread_local kiln_af_choice kiln_af_chosen;

kiln_device *kiln_af_first_device(void);

/* The thread's device, which this starts if it has none. NULL on failure. */
static inline kiln_device *kiln_af_device(void)
{
    return kiln_af_chosen.device ? kiln_af_chosen.device : kiln_af_first_device();
}

/* AF_BACKEND_DEFAULT for NULL, and for a backend that ArrayFire has no name for. */
af_backend kiln_af_backend_of(const kiln_device *device);

/* The working devices of the thread's backend, best first, without starting them; NULL on failure. */
int kiln_af_device_count(void);
const kiln_device_properties *kiln_af_describe(int number);

/* Starts one of them. */
kiln_device *kiln_af_device_numbered(int number);

/* A device's number among those of its backend, or -1 on failure. */
int kiln_af_number_of(const kiln_device *device);

/* Makes a device the thread's for good. Passes NULL on. */
bool kiln_af_select(kiln_device *device);

/* Makes it the thread's for a while. Returns what kiln_af_come_home takes, which is NULL on failure. */
kiln_device *kiln_af_visit(kiln_device *device);
void kiln_af_come_home(kiln_device *home);

/* Waits for a device's work. Passes NULL on. */
bool kiln_af_wait(kiln_device *device);

#endif
