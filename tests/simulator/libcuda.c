/* The simulated driver's entry points. All cards share one memory and one queue, behind one lock. */
#include "simulator.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define MAX_CARDS 8
#define CONTEXT_DEPTH 8

/* Few, so that grids sized by the device stay small. */
#define MULTIPROCESSORS 4

KILN_CUDA_FUNCTIONS(SIMULATED_DECLARATION)

struct CUctx_st {
    int capability;
};

static struct CUctx_st cards[MAX_CARDS];
static int card_count;
static pid_t initialised_in;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local kiln_cuda_context contexts[CONTEXT_DEPTH];
static _Thread_local int context_depth;

__attribute__((constructor)) static void on_load(void)
{
    simulated_fault("libcuda");
}

static int driver_version(void)
{
    return (int)simulated_setting("SIMULATED_DRIVER", 13000);
}

static size_t card_bytes(void)
{
    return (size_t)simulated_setting("SIMULATED_MEMORY", 16LL << 30);
}

/* A driver takes memory of its own for code, and for the threads' stacks. */
kiln_cuda_result simulated_room(void)
{
    return card_bytes() - simulated_bytes_in_use() < SIMULATED_DRIVER_BYTES ? KILN_CUDA_ERROR_OUT_OF_MEMORY
                                                                            : 0;
}

static void *pointer(kiln_cuda_address address)
{
    return (void *)(uintptr_t)address;
}

/* For a call that needs cuInit, which a forked child does not inherit. */
static kiln_cuda_result admit(const char *call)
{
    return initialised_in == getpid() ? simulated_fault(call) : KILN_CUDA_ERROR_NOT_INITIALIZED;
}

/* For a call that needs a context too. Takes the lock, which `leave` gives back. */
static kiln_cuda_result enter(const char *call)
{
    kiln_cuda_result error = admit(call);
    pthread_mutex_lock(&lock);
    if (context_depth == 0)
        return simulated_complaint(KILN_CUDA_ERROR_INVALID_CONTEXT, "no context is current");
    return simulated_loss() ? simulated_loss() : error;
}

static kiln_cuda_result leave(kiln_cuda_result error)
{
    pthread_mutex_unlock(&lock);
    return error;
}

kiln_cuda_result cuInit(unsigned flags)
{
    kiln_cuda_result error = flags ? KILN_CUDA_ERROR_INVALID_VALUE : simulated_fault(__func__);
    if (error || initialised_in)
        return error ? error : admit("");
    const char *list = getenv("SIMULATED_CAPABILITY");
    char *rest = (char *)(list ? list : "90");
    while (card_count < MAX_CARDS && (cards[card_count].capability = (int)strtol(rest, &rest, 10)) > 0) {
        card_count++;
        rest += *rest == ',';
    }
    if (card_count == 0)
        return KILN_CUDA_ERROR_NO_DEVICE;
    initialised_in = getpid();
    return KILN_CUDA_SUCCESS;
}

kiln_cuda_result cuDriverGetVersion(int *version)
{
    *version = driver_version();
    return simulated_fault(__func__);
}

kiln_cuda_result cuGetErrorName(kiln_cuda_result error, const char **name)
{
    *name = NULL;
#define NAME_IF_ERROR(constant, value)                                                                       \
    if (error == (value) && strncmp(#constant, "CUDA_", strlen("CUDA_")) == 0)                               \
        *name = #constant;
    KILN_CUDA_CONSTANTS(NAME_IF_ERROR)
    return *name ? KILN_CUDA_SUCCESS : KILN_CUDA_ERROR_INVALID_VALUE;
}

kiln_cuda_result cuDeviceGetCount(int *count)
{
    *count = card_count;
    return admit(__func__);
}

kiln_cuda_result cuDeviceGet(int *device, int ordinal)
{
    *device = ordinal;
    return ordinal >= 0 && ordinal < card_count ? admit(__func__) : KILN_CUDA_ERROR_INVALID_VALUE;
}

kiln_cuda_result cuDeviceGetName(char *name, int size, int device)
{
    (void)snprintf(name, (size_t)size, "Simulated GPU %d", device);
    return admit(__func__);
}

kiln_cuda_result cuDeviceGetAttribute(int *value, unsigned attribute, int device)
{
    const int values[] = {
        [KILN_CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = SIMULATED_MAX_BLOCK,
        [KILN_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK] = 48 << 10,
        [KILN_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = MULTIPROCESSORS,
        [KILN_CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE] = 4 << 20,
        [KILN_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = cards[device].capability / 10,
        [KILN_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR] = cards[device].capability % 10,
    };
    *value = attribute < sizeof values / sizeof *values ? values[attribute] : 0;
    return admit(__func__);
}

kiln_cuda_result cuDeviceTotalMem_v2(size_t *bytes, int device)
{
    (void)device;
    *bytes = card_bytes();
    return admit(__func__);
}

kiln_cuda_result cuDevicePrimaryCtxRetain(kiln_cuda_context *context, int device)
{
    const char *exclusive = getenv("SIMULATED_EXCLUSIVE");
    static int holding = -1;
    if (exclusive && holding < 0)
        holding = open(exclusive, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (exclusive && flock(holding, LOCK_EX | LOCK_NB) != 0)
        return KILN_CUDA_ERROR_DEVICE_UNAVAILABLE;
    *context = &cards[device];
    return admit(__func__);
}

kiln_cuda_result cuDevicePrimaryCtxRelease_v2(int device)
{
    (void)device;
    return admit(__func__);
}

kiln_cuda_result cuCtxGetCurrent(kiln_cuda_context *context)
{
    *context = context_depth > 0 ? contexts[context_depth - 1] : NULL;
    return KILN_CUDA_SUCCESS;
}

kiln_cuda_result cuCtxPushCurrent_v2(kiln_cuda_context context)
{
    if (!context || context_depth == CONTEXT_DEPTH)
        return simulated_complaint(KILN_CUDA_ERROR_INVALID_CONTEXT, "contexts are pushed and not popped");
    contexts[context_depth++] = context;
    return KILN_CUDA_SUCCESS;
}

kiln_cuda_result cuCtxPopCurrent_v2(kiln_cuda_context *context)
{
    if (context_depth == 0)
        return simulated_complaint(KILN_CUDA_ERROR_INVALID_CONTEXT, "there is no context to pop");
    *context = contexts[--context_depth];
    return KILN_CUDA_SUCCESS;
}

/* A stream is its context, so that each call can check that the two belong together. */
kiln_cuda_result cuStreamCreate(kiln_cuda_stream *stream, unsigned flags)
{
    (void)flags;
    kiln_cuda_result error = enter(__func__);
    *stream = error ? NULL : (kiln_cuda_stream)contexts[context_depth - 1];
    return leave(error);
}

static kiln_cuda_result enter_stream(const char *call, kiln_cuda_stream stream)
{
    kiln_cuda_result error = enter(call);
    if (!error && stream && stream != (kiln_cuda_stream)contexts[context_depth - 1])
        return simulated_complaint(KILN_CUDA_ERROR_INVALID_CONTEXT, "the stream is of another context");
    return error;
}

kiln_cuda_result cuStreamSynchronize(kiln_cuda_stream stream)
{
    kiln_cuda_result error = enter_stream(__func__, stream);
    return leave(error ? error : simulated_drain());
}

kiln_cuda_result cuCtxSynchronize(void)
{
    return cuStreamSynchronize(NULL);
}

kiln_cuda_result cuPointerGetAttribute(void *value, unsigned attribute, kiln_cuda_address address)
{
    kiln_cuda_result error = enter(__func__);
    if (!error && (attribute != KILN_CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL ||
                   !simulated_contains(pointer(address), 1, false)))
        error = KILN_CUDA_ERROR_INVALID_VALUE;
    if (!error)
        *(int *)value = (int)(contexts[context_depth - 1] - cards);
    return leave(error);
}

kiln_cuda_result cuMemAlloc_v2(kiln_cuda_address *address, size_t bytes)
{
    kiln_cuda_result error = enter(__func__);
    if (error || bytes == 0)
        return leave(error ? error : KILN_CUDA_ERROR_INVALID_VALUE);
    *address =
        bytes > card_bytes() - simulated_bytes_in_use() ? 0 : (uintptr_t)simulated_allocate(bytes, false);
    return leave(*address ? KILN_CUDA_SUCCESS : KILN_CUDA_ERROR_OUT_OF_MEMORY);
}

kiln_cuda_result cuMemHostAlloc(void **memory, size_t bytes, unsigned flags)
{
    (void)flags;
    kiln_cuda_result error = enter(__func__);
    if (!error && !(*memory = simulated_allocate(bytes, true)))
        error = KILN_CUDA_ERROR_OUT_OF_MEMORY;
    return leave(error);
}

/* Callers ignore the result of a free, so a bad one costs the device. */
kiln_cuda_result cuMemFree_v2(kiln_cuda_address address)
{
    kiln_cuda_result error = enter(__func__);
    if (!error && !(error = simulated_drain()) &&
        (!simulated_is_intact(pointer(address)) || !simulated_free(pointer(address))))
        simulated_lose(error = simulated_complaint(KILN_CUDA_ERROR_ILLEGAL_ADDRESS,
                                                   "a freed buffer is unknown or damaged"));
    return leave(error);
}

/* Only a copy with pinned memory is put off. */
static kiln_cuda_result copy(void *to, const void *from, const void *device, const void *host, size_t bytes)
{
    if (!simulated_contains(device, bytes, false))
        return simulated_complaint(KILN_CUDA_ERROR_INVALID_VALUE, "a copy reaches outside its buffer");
    simulated_queue_copy(to, from, bytes);
    return simulated_contains(host, bytes, true) ? KILN_CUDA_SUCCESS : simulated_drain();
}

kiln_cuda_result cuMemcpyHtoDAsync_v2(kiln_cuda_address to, const void *from, size_t bytes,
                                      kiln_cuda_stream stream)
{
    kiln_cuda_result error = enter_stream(__func__, stream);
    return leave(error ? error : copy(pointer(to), from, pointer(to), from, bytes));
}

kiln_cuda_result cuMemcpyDtoHAsync_v2(void *to, kiln_cuda_address from, size_t bytes, kiln_cuda_stream stream)
{
    kiln_cuda_result error = enter_stream(__func__, stream);
    if (error && error != SIMULATED_WRONG)
        return leave(error);
    kiln_cuda_result result = copy(to, pointer(from), pointer(from), to, bytes);
    if (error && !result && !(result = simulated_drain()))
        ((unsigned char *)to)[bytes - 1] ^= 1;
    return leave(result);
}

static bool is_tegra(int capability)
{
    return capability == 87 || capability == 101;
}

/* CUDA's rules of compatibility. */
static kiln_cuda_result judge_image(const simulated_image *image, int capability)
{
    if (memcmp(image->magic, SIMULATED_MAGIC, sizeof image->magic) != 0)
        return KILN_CUDA_ERROR_INVALID_IMAGE;
    if (image->architecture > capability || (!image->is_ptx && image->architecture / 10 != capability / 10))
        return KILN_CUDA_ERROR_NO_BINARY_FOR_GPU;
    if (!image->is_ptx && image->architecture != capability &&
        (is_tegra(image->architecture) || is_tegra(capability)))
        return KILN_CUDA_ERROR_NO_BINARY_FOR_GPU;
    if (image->is_ptx && image->compiler_version > driver_version())
        return KILN_CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
    return image->compiler_version / 1000 > driver_version() / 1000 ? KILN_CUDA_ERROR_INVALID_IMAGE
                                                                    : KILN_CUDA_SUCCESS;
}

static void *open_image(const simulated_image *image)
{
    char path[] = P_tmpdir "/kiln-simulated-XXXXXX";
    int file = mkstemp(path);
    if (file < 0)
        return NULL;
    void *library =
        write(file, image + 1, image->bytes) == image->bytes ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
    close(file);
    unlink(path);
    return library;
}

kiln_cuda_result cuModuleLoadData(kiln_cuda_module *module, const void *image)
{
    kiln_cuda_result error = enter(__func__);
    if (!error && !(error = simulated_room()))
        error = judge_image(image, contexts[context_depth - 1]->capability);
    if (!error && !(*module = open_image(image)))
        error = simulated_complaint(KILN_CUDA_ERROR_INVALID_IMAGE, "a module does not load");
    return leave(error);
}

kiln_cuda_result cuModuleGetFunction(kiln_cuda_function *function, kiln_cuda_module module, const char *name)
{
    char symbol[NAME_MAX];
    (void)snprintf(symbol, sizeof symbol, "simulated_kernel_%s", name);
    kiln_cuda_result error = enter(__func__);
    if (!error && !(*function = dlsym(module, symbol)))
        error = KILN_CUDA_ERROR_NOT_FOUND;
    return leave(error);
}

kiln_cuda_result cuModuleUnload(kiln_cuda_module module)
{
    kiln_cuda_result error = enter(__func__);
    if (!error && !(error = simulated_drain()))
        dlclose(module);
    return leave(error);
}

kiln_cuda_result cuLaunchKernel(kiln_cuda_function function, unsigned grid_x, unsigned grid_y,
                                unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z,
                                unsigned shared_bytes, kiln_cuda_stream stream, void **arguments,
                                void **extra)
{
    const simulated_kernel *kernel = (const simulated_kernel *)function;
    kiln_cuda_result error = enter_stream(__func__, stream);
    if (error || (error = simulated_room()))
        return leave(error);
    if (grid_y * grid_z * block_y * block_z != 1 || shared_bytes || extra)
        return leave(simulated_complaint(KILN_CUDA_ERROR_INVALID_VALUE,
                                         "only plain launches in one dimension are simulated"));
    if (grid_x == 0 || grid_x > INT_MAX || block_x == 0 || block_x > kernel->max_block)
        return leave(KILN_CUDA_ERROR_INVALID_VALUE);
    return leave(simulated_queue_launch(kernel, grid_x, block_x, arguments));
}
