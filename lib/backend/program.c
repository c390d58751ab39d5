/* Compiles source, or finds its binary in the disk cache, and loads it. */
#include "backend/program.h"

#include "backend/cache.h"
#include "base/error.h"
#include "base/process.h"
#include "base/text.h"
#include "base/trace.h"

#include <pthread.h>
#include <stdlib.h>

/* A driver's compiler recurses deeply, and is written for the stack of a main thread. */
enum { COMPILER_STACK_BYTES = 8 << 20 };

/* Compiles `source` into `binary`, or without a source loads `binary` as `program`. */
typedef struct errand {
    kiln_device *device;
    const char *source;
    kiln_binary *binary;
    void **program;
    kiln_status status;
    kiln_failure failure;
} errand;

static kiln_status perform(const errand *e)
{
    const kiln_plugin *plugin = e->device->plugin;
    return e->source ? plugin->compile(e->device->state, e->source, e->binary)
                     : plugin->load(e->device->state, e->binary, e->program);
}

static void *perform_apart(void *context)
{
    errand *e = context;
    e->status = perform(e);
    e->failure = kiln_failure_set_aside();
    return NULL;
}

/* False on a coroutine's stack too, whose size is unknown. */
static bool stack_is_roomy(void)
{
    pthread_attr_t attributes;
    void *lowest = NULL;
    size_t bytes = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &lowest, &bytes);
        pthread_attr_destroy(&attributes);
    }
    uintptr_t left = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)lowest;
    return left < bytes && left >= COMPILER_STACK_BYTES / 2;
}

/* A caller with a small stack gets a thread for the purpose. */
static kiln_status run_errand(errand e)
{
    if (!e.device->plugin->find_drivers || stack_is_roomy())
        return perform(&e);
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, COMPILER_STACK_BYTES);
    bool apart = pthread_create(&thread, &attributes, perform_apart, &e) == 0;
    pthread_attr_destroy(&attributes);
    if (!apart)
        return perform(&e);
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_join(thread, NULL);
    pthread_setcancelstate(cancel_state, NULL);
    if (e.status == KILN_OK)
        free(e.failure.message);
    else
        kiln_failure_restore(e.failure);
    return e.status;
}

static kiln_status load(kiln_device *device, kiln_binary *binary, void **program)
{
    return KILN_WITH_ROOM(device,
                          run_errand((errand){.device = device, .binary = binary, .program = program}));
}

static char *key_of(const kiln_device *device, const char *source)
{
    return kiln_format("Kiln %s, %s, %s\n%s", kiln_version(), device->plugin->name, device->info.identity,
                       source);
}

void *kiln_program_recall(kiln_device *device, const char *source)
{
    kiln_failure saved = kiln_failure_set_aside();
    char *key = kiln_device_is_alive(device) ? key_of(device, source) : NULL;
    kiln_binary binary;
    void *program = NULL;
    if (key && kiln_cache_read(KILN_CACHE_PROGRAM, key, &binary)) {
        if (load(device, &binary, &program) == KILN_OK) {
            kiln_trace(KILN_TRACE_KERNEL, "loaded %zu bytes from the disk cache", binary.bytes);
        } else {
            kiln_trace(KILN_TRACE_KERNEL, "a cached binary does not load: %s", kiln_failure_message());
            program = NULL;
        }
        free(binary.data);
    }
    free(key);
    kiln_failure_restore(saved);
    return program;
}

kiln_status kiln_program_adopt(kiln_device *device, const char *source, kiln_binary *binary, void **program)
{
    kiln_status status = kiln_device_check(device);
    if (status == KILN_OK)
        status = load(device, binary, program);
    if (status == KILN_OK) {
        kiln_failure saved = kiln_failure_set_aside();
        char *key = key_of(device, source);
        if (key)
            kiln_cache_write(KILN_CACHE_PROGRAM, key, binary->data, binary->bytes);
        free(key);
        kiln_failure_restore(saved);
    }
    free(binary->data);
    *binary = (kiln_binary){0};
    return status;
}

kiln_status kiln_program_build(kiln_device *device, const char *source, void **program)
{
    kiln_status status = kiln_device_check(device);
    if (status != KILN_OK || (*program = kiln_program_recall(device, source)))
        return status;
    double start = kiln_seconds();
    kiln_binary binary = {0};
    status = run_errand((errand){.device = device, .source = source, .binary = &binary});
    if (status != KILN_OK)
        return status;
    kiln_trace(KILN_TRACE_KERNEL, "compiled %zu bytes in %.0f ms", binary.bytes,
               (kiln_seconds() - start) * 1e3);
    return kiln_program_adopt(device, source, &binary, program);
}
