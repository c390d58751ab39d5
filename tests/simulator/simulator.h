/* A CUDA driver and an NVRTC that run on the host, for tests on a machine with no GPU. They check each call
 * more strictly than the real ones, and play faults. A test steers them with variables:
 *
 *   SIMULATED_DRIVER      the driver's CUDA version (13000)
 *   SIMULATED_CAPABILITY  each card's compute capability, between commas (90); "none" for no card
 *   SIMULATED_MEMORY      a card's bytes (16 GiB)
 *   SIMULATED_FAULT       WHERE:WHAT, or WHERE:WHAT:N to spare the first N calls. WHERE is a function,
 *                         "libcuda" or "libnvrtc" for their loading, or "kernel" for a queued launch. WHAT is
 *                         an error number, "wrong" for spoiled data, or a deed of support/misbehave.h.
 *   SIMULATED_FAULTY_NVRTC  the one version of NVRTC that plays the fault, such as 13000 (all)
 *   SIMULATED_EXCLUSIVE   a file's path; of the processes that name it, one at a time gets a context
 *   SIMULATED_REAL_NVRTC  seconds that a process may spend on also compiling with the real NVRTC (0)
 *
 * NVRTC takes its version from its file's name, so a test copies it to play another one. */
#ifndef KILN_TESTS_SIMULATOR_H
#define KILN_TESTS_SIMULATOR_H

#include "cuda/api.h"
#include "machine.h"

#include <stdbool.h>

#define SIMULATED_EXPORT __attribute__((visibility("default")))
#define SIMULATED_DECLARATION(name, parameters) SIMULATED_EXPORT kiln_cuda_result name parameters;

/* What a fault's "wrong" comes back as. */
#define SIMULATED_WRONG (~0U)

/* script.c: a variable as a number. */
long long simulated_setting(const char *name, long long usual);

/* script.c: plays the fault that is set for `where`. Returns its error number, or 0. */
kiln_cuda_result simulated_fault(const char *where);

/* script.c: says on stderr what a caller or a kernel did wrong, and returns `error`. */
kiln_cuda_result simulated_complaint(kiln_cuda_result error, const char *cause);

/* libcuda.c: fails unless the card has this much free, which loading code, launching and planning need. */
enum { SIMULATED_DRIVER_BYTES = 64 << 10 };
SIMULATED_EXPORT kiln_cuda_result simulated_room(void);

/* memory.c: allocations with canaries on both sides and a page after them that faults. */
void *simulated_allocate(size_t bytes, bool pinned);
bool simulated_free(void *start);
size_t simulated_bytes_in_use(void);

/* memory.c: whether the range is inside one allocation of that kind. */
bool simulated_contains(const void *start, size_t bytes, bool pinned);

/* memory.c: false if `inside` points into an allocation whose canaries are damaged. */
bool simulated_is_intact(const void *inside);

/* grid.c: runs a launch to its end. One at a time. */
kiln_cuda_result simulated_run(const simulated_kernel *kernel, unsigned blocks, unsigned threads,
                               void **arguments);

/* stream.c: work waits in one queue until someone synchronises, so that a missing wait shows. */
void simulated_queue_copy(void *to, const void *from, size_t bytes);
kiln_cuda_result simulated_queue_launch(const simulated_kernel *kernel, unsigned blocks, unsigned threads,
                                        void **arguments);

/* stream.c: runs the queue. Returns the error that the device was lost to, which lasts. */
kiln_cuda_result simulated_drain(void);
kiln_cuda_result simulated_loss(void);
void simulated_lose(kiln_cuda_result error);

/* toolchain.c: a shared object from CUDA source. Returns an image from malloc, or NULL and perhaps a log. */
simulated_image *simulated_compile(const char *source, char **log);

/* real_nvrtc.c: false, with a log from malloc, if the real NVRTC is installed and refuses the source. */
bool simulated_cross_check(const char *source, int option_count, const char *const *options, char **log);

#endif
