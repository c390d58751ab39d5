/* Open devices: which one a thread uses, and when a driver must no longer be called. */
#include "backend/device.h"

#include "backend/pool.h"
#include "backend/registry.h"
#include "base/error.h"
#include "base/text.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const kiln_kind_words[] = {
    [KILN_DEVICE_GPU] = "gpu", [KILN_DEVICE_ACCELERATOR] = "accelerator", [KILN_DEVICE_CPU] = "cpu"};

static _Atomic(kiln_device *) devices, process_device;
static _Thread_local kiln_device *thread_device;

static void refuse(kiln_device *device, const char *refusal)
{
    const char *none = NULL;
    atomic_compare_exchange_strong(&device->refusal, &none, refusal);
}

static void refuse_drivers(const char *refusal)
{
    for (kiln_device *device = devices; device; device = device->next)
        if (device->plugin->find_drivers)
            refuse(device, refusal);
}

static void refuse_in_child(void)
{
    refuse_drivers(KILN_FORKED_REFUSAL);
}

static void refuse_at_exit(void)
{
    refuse_drivers("the process is exiting, and its driver may have shut down");
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, refuse_in_child);
}

void kiln_description_fill(kiln_description *description, const char *backend, int number,
                           const kiln_device_info *info)
{
    bool slow = info->kind == KILN_DEVICE_CPU && strcmp(backend, "opencl") == 0;
    snprintf(description->selector, sizeof description->selector, "%s:%d", backend, number);
    description->properties = (kiln_device_properties){
        .backend = backend,
        .selector = description->selector,
        .name = info->name,
        .kind = kiln_kind_words[info->kind],
        .versions = info->versions,
        .advice = slow ? "This device is the host's CPU behind an OpenCL driver; KILN_BACKENDS=cpu is faster."
                       : NULL,
        .discrete = info->discrete,
        .has_f64 = info->has_f64,
        .units = info->units,
        .memory_bytes = info->memory_bytes,
        .max_allocation_bytes = info->max_allocation_bytes,
    };
}

kiln_device *kiln_device_create(kiln_source *source, uint32_t index)
{
    kiln_device *device = calloc(1, sizeof *device);
    if (!device) {
        kiln_fail_memory();
        return NULL;
    }
    device->plugin = source->backend->plugin;
    device->info = source->infos[index];
    device->source = source;
    device->index = index;
    kiln_description_fill(&device->description, source->backend->name, kiln_source_number(source, index),
                          &device->info);
    if (device->plugin->open_device(source->state, index, &device->state) != KILN_OK ||
        !(device->pool = kiln_pool_new(device))) {
        free(device);
        return NULL;
    }
    /* Registered after the driver's own exit handlers, so it runs before them. */
    if (device->plugin->find_drivers)
        atexit(refuse_at_exit);
    device->next = devices;
    devices = device;
    return device;
}

kiln_status kiln_device_check(kiln_device *device)
{
    if (kiln_device_is_alive(device))
        return KILN_OK;
    return kiln_fail(KILN_ERROR_DEVICE, "%s cannot be used: %s", device->description.selector,
                     device->refusal);
}

kiln_status kiln_device_waited(kiln_device *device, kiln_status status)
{
    if (status == KILN_ERROR_DEVICE && kiln_device_is_alive(device)) {
        const char *loss =
            kiln_format("it was lost, and the program must be restarted: %s", kiln_failure_message());
        refuse(device, loss ? loss : "it was lost");
    }
    return status;
}

kiln_status kiln_device_launch(kiln_device *device, void *function, const kiln_launch *launch)
{
    kiln_status status = kiln_device_check(device);
    if (status != KILN_OK)
        return status;
    if (device->info.host_memory)
        return device->plugin->launch(device->state, function, launch);
    return KILN_WITH_ROOM(device, device->plugin->launch(device->state, function, launch));
}

/* The libraries of devices often report a lack of memory as some other failure. And a driver may free a
 * buffer only once the work that uses it is done. */
bool kiln_device_make_room(kiln_device *device, kiln_status status)
{
    if (status != KILN_ERROR_MEMORY &&
        (status != KILN_ERROR_UNSUPPORTED || kiln_device_memory(device).pooled_bytes == 0))
        return false;
    kiln_device_empty_pool(device);
    return kiln_device_wait(device) == KILN_OK;
}

kiln_status kiln_device_wait(kiln_device *device)
{
    kiln_status status = kiln_device_check(device);
    return status == KILN_OK ? kiln_device_waited(device, device->plugin->wait(device->state)) : status;
}

static __attribute__((cold, noinline)) kiln_device *adopt_process_device(void)
{
    if (!process_device) {
        kiln_device *none = NULL;
        atomic_compare_exchange_strong(&process_device, &none, kiln_device_open(NULL));
    }
    return thread_device = process_device;
}

kiln_device *kiln_device_current(void)
{
    return thread_device ? thread_device : adopt_process_device();
}

kiln_device *kiln_get_device(void)
{
    return kiln_device_current();
}

kiln_status kiln_set_device(kiln_device *device)
{
    if (!device)
        return kiln_fail_null("set_device");
    thread_device = device;
    return KILN_OK;
}

const kiln_device_properties *kiln_device_describe(const kiln_device *device)
{
    if (device)
        return &device->description.properties;
    kiln_fail_null("device_describe");
    return NULL;
}

const char *kiln_device_name(const kiln_device *device)
{
    return device ? device->info.name : "";
}

const char *kiln_device_backend(const kiln_device *device)
{
    return device ? device->description.properties.backend : "";
}

const char *kiln_device_reason(const kiln_device *device)
{
    return device && device->reason ? device->reason : "";
}
