/* What the parts of the CPU plugin share. There is one device, so its state is global and the `device`
 * argument of the slots is unused. The functions without a comment are the slots of kiln/plugin.h. */
#ifndef KILN_CPU_CPU_H
#define KILN_CPU_CPU_H

#include <kiln/plugin.h>

#define KILN_CPU_UNUSED __attribute__((unused))

/* A cache line, and the widest vector. */
#define KILN_CPU_ALIGNMENT 64

/* One level of the instruction set, for both tiers. */
typedef struct kiln_cpu_isa {
    const char *name;
    uint32_t vector_bytes;
    const char *flags; /* for the compiler; each ends in a space */
    const struct kiln_loops *loops;
} kiln_cpu_isa;

typedef struct kiln_cpu_state {
    const kiln_host *host;
    const kiln_cpu_isa *isa;
    int threads;
} kiln_cpu_state;

/* Complete, and constant, once the driver is open. */
extern kiln_cpu_state kiln_cpu;

static inline size_t kiln_cpu_round_up(size_t value, size_t multiple)
{
    return (value + multiple - 1) / multiple * multiple;
}

static inline kiln_status kiln_cpu_fail_memory(void)
{
    kiln_cpu.host->fail(KILN_ERROR_MEMORY, "cpu: the host is out of memory");
    return KILN_ERROR_MEMORY;
}

/* machine.c */
kiln_status kiln_cpu_open_driver(const char *name, void **driver, kiln_device_info *devices, uint32_t *count);

/* memory.c */
kiln_status kiln_cpu_allocate(void *device, size_t bytes, void **memory);
void kiln_cpu_release(void *device, void *memory, size_t bytes);
kiln_status kiln_cpu_write(void *device, void *memory, size_t offset, const void *data, size_t bytes);
kiln_status kiln_cpu_read(void *device, void *memory, size_t offset, void *data, size_t bytes);

/* threads.c */

/* Sets kiln_cpu.threads. */
void kiln_cpu_start_threads(void);

/* Whether the calling thread may start a team. */
bool kiln_cpu_may_spread(void);

/* Calls `work` once for each group. Calls that overlap differ in `worker`, which is less than both `groups`
 * and kiln_cpu.threads. */
typedef void kiln_cpu_work(const void *context, int64_t group, int worker);
void kiln_cpu_run_groups(int64_t groups, kiln_cpu_work *work, const void *context);

/* Calls `work` for one group on this thread, and leaves the other cores to threads that are not OpenMP's. */
void kiln_cpu_run_with_team_asleep(kiln_cpu_work *work, const void *context);

/* jobs.c */
kiln_status kiln_cpu_compile(void *device, const char *source, kiln_binary *binary);
kiln_status kiln_cpu_compile_start(void *device, const char *source, void **handle);
kiln_status kiln_cpu_compile_poll(void *device, void *handle, bool *done, kiln_binary *binary);
void kiln_cpu_compile_cancel(void *device, void *handle);

/* Collects compilers that have ended and starts those that wait. Cheap enough for every launch. */
void kiln_cpu_tend_jobs(void);

/* program.c */
kiln_status kiln_cpu_load(void *device, const kiln_binary *binary, void **handle);
kiln_status kiln_cpu_find(void *device, void *owner, const char *name, void **handle);
void kiln_cpu_unload(void *device, void *handle);
kiln_status kiln_cpu_launch(void *device, void *handle, const kiln_launch *launch);

/* gemm.c and matrices.c */
const char *kiln_cpu_gemm_library(void *device);
kiln_status kiln_cpu_gemm(void *device, const struct kiln_gemm_job *job);
void kiln_cpu_multiply_small(void *device, const struct kiln_small_product *job);
void kiln_cpu_copy_small(void *device, const struct kiln_small_copy *job);

/* fft.c and factor.c */
kiln_status kiln_cpu_fft_library(void *device, struct kiln_fft_library *library);
kiln_status kiln_cpu_fft(void *device, const struct kiln_fft_job *job);
kiln_status kiln_cpu_factor_library(void *device, const char **file);
kiln_status kiln_cpu_factor_scratch(void *device, const struct kiln_factor_job *job, size_t *bytes);
kiln_status kiln_cpu_factor(void *device, const struct kiln_factor_job *job);

/* decode.c and interpret.c */
kiln_status kiln_cpu_prepare(void *device, const struct kiln_kernel *kernel, void **handle);
kiln_status kiln_cpu_interpret(void *device, void *handle, const kiln_launch *launch);
void kiln_cpu_discard(void *device, void *handle);

#endif
