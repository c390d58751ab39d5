/* Running transforms through a device's library. */
#ifndef KILN_OPS_NUMERICS_FOURIER_H
#define KILN_OPS_NUMERICS_FOURIER_H

#include "kernel/fft.h"
#include "ops/numerics/common.h"

/* The device that transforms for `device`, which is that one or the host, and its library, which has passed
 * the guard. NULL with an error that names what to install. */
kiln_device *kiln_fft_device(const char *operation, kiln_device *device, kiln_fft_library *library);

/* Whether there is one; it leaves no error. */
bool kiln_fft_is_available(kiln_device *device);

/* Queues the job, with a plan from the cache and scratch from the pool. */
kiln_status kiln_fft_run(kiln_device *device, const kiln_fft_library *library, kiln_fft_job *job);

#endif
