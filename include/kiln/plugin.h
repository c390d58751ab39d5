/* The interface between Kiln and a backend plugin: devices, memory, compiling and launching. A plugin knows
 * no array operations. It exports one symbol, `kiln_plugin_entry`, and loading it must touch no driver.
 *
 * Every slot may be called from any thread, at once. A slot that fails returns host->fail(...). Each device
 * has one in-order queue: work runs in the order of the calls, so memory may be reused or freed as soon as
 * its last use has been queued. Nothing is closed at exit. */
#ifndef KILN_PLUGIN_H
#define KILN_PLUGIN_H

#include <kiln/types.h>

/* Changes with any change to this file. The core compares it before it reads another field. */
#define KILN_PLUGIN_INTERFACE 4

typedef enum kiln_dialect { KILN_DIALECT_OPENCL, KILN_DIALECT_CUDA, KILN_DIALECT_HOST } kiln_dialect;
typedef enum kiln_schedule { KILN_SCHEDULE_CPU, KILN_SCHEDULE_GPU } kiln_schedule;
typedef enum kiln_device_kind { KILN_DEVICE_GPU, KILN_DEVICE_ACCELERATOR, KILN_DEVICE_CPU } kiln_device_kind;

/* What the core does for a plugin. */
typedef struct kiln_host {
    /* Records the calling thread's error and returns `code`. Say what failed, the versions and the remedy. */
    kiln_status (*fail)(kiln_status code, const char *format, ...) __attribute__((format(printf, 2, 3)));
    /* A line of KILN_TRACE=backend. */
    void (*trace)(const char *format, ...) __attribute__((format(printf, 1, 2)));
    /* The value of a variable of Kiln's settings table, or NULL if it is unset or empty. */
    const char *(*setting)(const char *name);
} kiln_host;

/* A driver that is installed, as seen without running any of its code. */
typedef struct kiln_driver {
    const char *name;  /* what open_driver takes, such as an ICD's library */
    const char *label; /* what to call it in messages, such as the .icd file */
    const char *fault; /* NULL, or why it cannot work, with the remedy */
    /* NULL-terminated lists of the files and the variables whose change voids a verdict on this driver. */
    const char *const *files;
    const char *const *variables;
    /* NULL, or a NULL-terminated list of other names for open_driver, such as the same driver with another
     * compiler. If the driver lists devices and none of them then works, the guard tries these in turn. */
    const char *const *stand_ins;
} kiln_driver;

/* Plain data: the guard's helper sends it down a pipe. */
typedef struct kiln_device_info {
    char name[128];
    char versions[256]; /* driver and compiler, for people */
    char identity[512]; /* all that a compiled binary depends on besides its source; keys the disk cache */
    kiln_device_kind kind;
    kiln_dialect dialect;
    kiln_schedule schedule;
    bool discrete;
    bool has_f64;
    bool inline_ptx;       /* NVIDIA's OpenCL: source may hold PTX's warp instructions */
    bool host_memory;      /* a memory handle is a host pointer, and launches finish before they return */
    uint32_t units;        /* threads of a CPU, multiprocessors of a GPU */
    uint32_t vector_bytes; /* width of a CPU's vector registers: 16, 32 or 64 */
    uint32_t max_group_size;
    uint32_t max_argument_bytes;
    uint64_t local_memory_bytes;
    uint64_t cache_bytes; /* the last level; 0 if unknown */
    uint64_t memory_bytes;
    uint64_t max_allocation_bytes;
} kiln_device_info;

typedef enum kiln_argument_kind {
    KILN_ARGUMENT_MEMORY, /* `data` is a memory handle */
    KILN_ARGUMENT_SCALAR, /* `data` points to a value of type `dtype` */
    KILN_ARGUMENT_BLOCK   /* `data` points to `bytes` bytes: a struct by value on a device, a pointer on the
                             host */
} kiln_argument_kind;

typedef struct kiln_argument {
    kiln_argument_kind kind;
    kiln_dtype dtype;
    size_t bytes; /* of a scalar or a block */
    void *data;
} kiln_argument;

/* A one-dimensional launch. A host function is called once for each group, on several threads if there are
 * several groups, with two more arguments after its own: int64_t group, int64_t groups. */
typedef struct kiln_launch {
    uint64_t groups;
    uint32_t group_size;
    uint32_t argument_count;
    const kiln_argument *arguments;
} kiln_launch;

/* A compiled program, from malloc. */
typedef struct kiln_binary {
    void *data;
    size_t bytes;
} kiln_binary;

struct kiln_covariance_job;
struct kiln_factor_job;
struct kiln_fft_form;
struct kiln_fft_job;
struct kiln_fft_library;
struct kiln_filter_job;
struct kiln_gemm_job;
struct kiln_kernel;
struct kiln_layer_job;
struct kiln_native;
struct kiln_scan_job;
struct kiln_small_copy;
struct kiln_small_product;
struct kiln_sort_job;
struct kiln_scatter_job;

typedef struct kiln_plugin {
    uint32_t interface_version;
    const char *name;

    /* Called once, first. */
    void (*attach)(const kiln_host *host);

    /* Reports each installed driver, running none of their code. NULL for a plugin that has no driver: it is
     * then opened in the user's process with a NULL name. */
    void (*find_drivers)(void (*found)(void *context, const kiln_driver *driver), void *context);

    /* Loads that driver alone and describes its devices: at most `*count`, which it sets to their number. */
    kiln_status (*open_driver)(const char *name, void **driver, kiln_device_info *devices, uint32_t *count);
    kiln_status (*open_device)(void *driver, uint32_t index, void **device);

    /* Memory is aligned to at least 64 bytes. A full device is KILN_ERROR_MEMORY. `write` has taken the data
     * when it returns; `read` waits for the queue. Offsets are in bytes. */
    kiln_status (*allocate)(void *device, size_t bytes, void **memory);
    void (*release)(void *device, void *memory, size_t bytes);
    kiln_status (*write)(void *device, void *memory, size_t offset, const void *data, size_t bytes);
    kiln_status (*read)(void *device, void *memory, size_t offset, void *data, size_t bytes);

    /* Source in the device's dialect becomes a binary, without fast-math or contraction; a binary, perhaps
     * from the disk cache, becomes a program. Its functions last until it is unloaded, and unloading is safe
     * while their launches are queued. */
    kiln_status (*compile)(void *device, const char *source, kiln_binary *binary);
    kiln_status (*load)(void *device, const kiln_binary *binary, void **program);
    kiln_status (*find)(void *device, void *program, const char *name, void **function);
    void (*unload)(void *device, void *program);

    kiln_status (*launch)(void *device, void *function, const kiln_launch *launch);
    kiln_status (*wait)(void *device);

    /* Optional: compiling in the background. `poll` sets `*done`; once it has, or has failed, the job is
     * gone. `cancel` abandons a job. */
    kiln_status (*compile_start)(void *device, const char *source, void **job);
    kiln_status (*compile_poll)(void *device, void *job, bool *done, kiln_binary *binary);
    void (*compile_cancel)(void *device, void *job);

    /* Optional: running a fused kernel (lib/kernel/kernel.h) with no compiler. `interpret` takes the launch
     * that the compiled kernel would, and gives the same bits. The kernel outlives its routine. */
    kiln_status (*prepare)(void *device, const struct kiln_kernel *kernel, void **routine);
    kiln_status (*interpret)(void *device, void *routine, const kiln_launch *launch);
    void (*discard)(void *device, void *routine);

    /* The jobs of lib/kernel/jobs.h, for a device with host memory. Others run the kernels of kernels/cl. */
    kiln_status (*scan)(void *device, const struct kiln_scan_job *job);
    kiln_status (*sort)(void *device, const struct kiln_sort_job *job);
    kiln_status (*scatter)(void *device, const struct kiln_scatter_job *job);

    /* Optional: matrix products (lib/kernel/gemm.h) by a library. `gemm_library` names its file, for the life
     * of the process and without running a device's library, or gives NULL if none is installed. `gemm` comes
     * only after that; on KILN_ERROR_UNSUPPORTED the core uses a generated kernel. */
    const char *(*gemm_library)(void *device);
    kiln_status (*gemm)(void *device, const struct kiln_gemm_job *job);

    /* Optional: sharing with the host's own code (kiln/exchange.h). `adopt` checks that the first `bytes` of
     * `memory` are the device's. Each success is followed by one `disown`, which waits until no work that the
     * driver knows of uses that memory. Neither frees it. */
    void (*native)(void *device, struct kiln_native *native);
    kiln_status (*adopt)(void *device, void *memory, size_t bytes);
    void (*disown)(void *device, void *memory);

    /* Optional: Fourier transforms (lib/kernel/fft.h); without them the host transforms. `fft_library` runs
     * no device's library, and fails with what to install if there is none; the rest come only after it. A
     * plugin that needs no plans leaves the last two out. The core caches plans, and may discard one whose
     * work is queued. */
    kiln_status (*fft_library)(void *device, struct kiln_fft_library *library);
    kiln_status (*fft)(void *device, const struct kiln_fft_job *job);
    kiln_status (*fft_plan)(void *device, const struct kiln_fft_form *form, void **plan,
                            size_t *scratch_bytes);
    void (*fft_discard)(void *device, void *plan);

    /* Optional: LAPACK's routines (lib/kernel/factor.h); without them the host factorises. `factor_library`
     * is as `fft_library`, and gives the library's file or NULL. `factor_scratch` may be left out. */
    kiln_status (*factor_library)(void *device, const char **file);
    kiln_status (*factor)(void *device, const struct kiln_factor_job *job);
    kiln_status (*factor_scratch)(void *device, const struct kiln_factor_job *job, size_t *bytes);

    /* Optional, for a device with host memory: the jobs of lib/kernel/products.h. Without them the core
     * composes these from its kernels and matrix products. */
    kiln_status (*covariance)(void *device, const struct kiln_covariance_job *job);
    kiln_status (*filter)(void *device, const struct kiln_filter_job *job);
    kiln_status (*layer)(void *device, const struct kiln_layer_job *job);

    /* Optional, with host memory: a product (lib/kernel/gemm.h) and a copy (lib/kernel/factor.h) of small
     * matrices, done at once; without them each is a generated kernel. */
    void (*multiply_small)(void *device, const struct kiln_small_product *job);
    void (*copy_small)(void *device, const struct kiln_small_copy *job);
} kiln_plugin;

/* Each plugin defines this. The table that it returns lasts as long as the process. */
KILN_API const kiln_plugin *kiln_plugin_entry(void);

#endif
