/* The CUDA plugin's state, and the calls between its files. A memory handle is a device address, a program a
 * CUmodule and a function a CUfunction. Versions are written as CUDA does: 12040 is 12.4. */
#ifndef KILN_CUDA_STATE_H
#define KILN_CUDA_STATE_H

#include "common/paths.h"
#include "common/queue.h"
#include "cuda/api.h"

/* More than any machine has; the rest are ignored. */
#define KILN_CUDA_MAX_DEVICES 64
#define KILN_CUDA_MAX_COMPILERS 32

/* The two arguments of "%d.%d" for a version. */
#define KILN_CUDA_DOTTED(version) ((version) / 1000), ((version) % 1000 / 10)

/* A driver's name is its library's path. A stand-in's goes on with this and the number of NVRTCs to leave
 * out. */
#define KILN_CUDA_PASSING_OVER " with NVRTC number "

/* An installed NVRTC. */
typedef struct kiln_nvrtc {
    char *path;
    int version; /* from file names until it is loaded; 0 if they do not tell */
    bool loaded;
    kiln_nvrtc_api api;
} kiln_nvrtc;

/* A device as the driver lists it. */
typedef struct kiln_cuda_card {
    int ordinal, handle;
    int capability; /* 86 is 8.6 */
    kiln_device_info info;
} kiln_cuda_card;

typedef struct kiln_cuda_driver {
    void *library; /* for dlsym */
    kiln_cuda_api api;
    int version;
    uint32_t card_count, compiler_count;
    kiln_cuda_card cards[KILN_CUDA_MAX_DEVICES];
    pthread_mutex_t compiler_lock;                 /* for loading one, and for choosing a device's */
    kiln_nvrtc compilers[KILN_CUDA_MAX_COMPILERS]; /* newest first */
} kiln_cuda_driver;

typedef struct kiln_cuda_device {
    kiln_queue queue; /* first, for the slots of common/queue.h */
    const kiln_cuda_api *api;
    kiln_cuda_driver *driver;
    const kiln_cuda_card *card;
    kiln_cuda_context context; /* the primary one */
    kiln_cuda_stream stream;   /* does not wait for the default stream */

    /* Chosen by the first compile. */
    const kiln_nvrtc *compiler;
    int target;
    bool target_is_ptx;

    struct kiln_cublas *_Atomic cublas;     /* made by the first product */
    struct kiln_cusolver *_Atomic cusolver; /* and by the first factorisation */
} kiln_cuda_device;

/* Driver calls go between these two, which leave the thread's current context as they found it. Pass the
 * result of the first to the second. If entering fails, the call in between reports it. */
static inline bool kiln_cuda_enter(const kiln_cuda_device *device)
{
    kiln_cuda_context current = NULL;
    device->api->cuCtxGetCurrent(&current);
    return current != device->context &&
           device->api->cuCtxPushCurrent_v2(device->context) == KILN_CUDA_SUCCESS;
}

static inline void kiln_cuda_leave(const kiln_cuda_device *device, bool pushed)
{
    kiln_cuda_context ours;
    if (pushed)
        device->api->cuCtxPopCurrent_v2(&ours);
}

/* discovery.c */
void kiln_cuda_find_drivers(void (*found)(void *context, const kiln_driver *driver), void *context);

/* discovery.c: adds the toolkit's libraries whose file name matches the glob `pattern`, from everywhere that
 * toolkits, distributions, conda and pip put them. */
void kiln_cuda_search(kiln_paths *paths, const char *pattern);

/* discovery.c: fills `compilers`, but for the newest few, loading none. It is an error if there is none. */
kiln_status kiln_cuda_list_compilers(kiln_cuda_driver *driver, uint32_t passed_over);

/* driver.c */
kiln_status kiln_cuda_open_driver(const char *name, void **driver, kiln_device_info *devices,
                                  uint32_t *count);

/* compiler.c: the NVRTC that the card is expected to use, judged without loading any. */
kiln_status kiln_cuda_expect_compiler(const kiln_cuda_driver *driver, const kiln_cuda_card *card,
                                      const kiln_nvrtc **compiler);
kiln_status kiln_cuda_compile(void *state, const char *source, kiln_binary *binary);

/* device.c */
kiln_status kiln_cuda_open_device(void *driver, uint32_t index, void **state);
kiln_status kiln_cuda_allocate(void *state, size_t bytes, void **memory);
void kiln_cuda_release(void *state, void *memory, size_t bytes);
kiln_status kiln_cuda_load(void *state, const kiln_binary *binary, void **program);
kiln_status kiln_cuda_find(void *state, void *program, const char *name, void **function);
void kiln_cuda_unload(void *state, void *program);
kiln_status kiln_cuda_launch(void *state, void *function, const kiln_launch *launch);

/* gemm.c */
const char *kiln_cuda_gemm_library(void *state);
kiln_status kiln_cuda_gemm(void *state, const struct kiln_gemm_job *job);

/* fft.c */
kiln_status kiln_cuda_fft_library(void *state, struct kiln_fft_library *library);
kiln_status kiln_cuda_fft(void *state, const struct kiln_fft_job *job);
kiln_status kiln_cuda_fft_plan(void *state, const struct kiln_fft_form *form, void **plan,
                               size_t *scratch_bytes);
void kiln_cuda_fft_discard(void *state, void *plan);

/* factor.c */
kiln_status kiln_cuda_factor_library(void *state, const char **file);
kiln_status kiln_cuda_factor(void *state, const struct kiln_factor_job *job);
kiln_status kiln_cuda_factor_scratch(void *state, const struct kiln_factor_job *job, size_t *bytes);

typedef enum kiln_cuda_library { KILN_CUBLAS, KILN_CUFFT, KILN_CUSOLVER } kiln_cuda_library;

/* toolkit.c: writes the file of the library that suits the device into `path`, which holds PATH_MAX bytes and
 * stays empty if none is installed. */
void kiln_cuda_find_library(const kiln_cuda_device *device, kiln_cuda_library library, char *path);

/* toolkit.c: loads it; NULL with KILN_ERROR_UNSUPPORTED. */
void *kiln_cuda_open_library(const char *path);

/* exchange.c */
void kiln_cuda_native(void *state, struct kiln_native *native);
kiln_status kiln_cuda_adopt(void *state, void *memory, size_t bytes);
void kiln_cuda_disown(void *state, void *memory);

/* errors.c: records the failure of `call` while a driver or a device is being opened. */
kiln_status kiln_cuda_fail_to_open(const kiln_cuda_driver *driver, const char *call, kiln_cuda_result error)
    __attribute__((cold));

/* errors.c: records the failure of `call`, and the loss of the device if the error means that. */
kiln_status kiln_cuda_fail(kiln_cuda_device *device, const char *call, kiln_cuda_result error)
    __attribute__((cold));

/* errors.c: the same for a wait. What was queued has then not run, so the device is lost. */
kiln_status kiln_cuda_lose(kiln_cuda_device *device, const char *call, kiln_cuda_result error)
    __attribute__((cold));

#endif
