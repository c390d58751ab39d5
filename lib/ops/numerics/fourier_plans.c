/* Finds a device's FFT library, and keeps the plans that it makes. A plan is taken out of the cache while it
 * is used, so no two threads share one and none waits for another's planning. */
#include "ops/numerics/fourier.h"

#include "backend/library.h"
#include "base/trace.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* Room for the forward and inverse plans of several sizes. A plan holds tables, which for a large prime
 * length are several times one transform's data. */
enum { USUAL_PLAN_LIMIT = 16 };

typedef struct plan {
    struct plan *next;
    kiln_device *device;
    kiln_fft_form form;
    void *handle;
    size_t scratch_bytes;
} plan;

static struct {
    pthread_mutex_t lock;
    plan *latest;
    size_t limit;
} cache = {.lock = PTHREAD_MUTEX_INITIALIZER, .limit = USUAL_PLAN_LIMIT};

kiln_device *kiln_fft_device(const char *operation, kiln_device *device, kiln_fft_library *library)
{
    /* The libraries of devices write kernels for GPUs, which a processor runs far slower than the host's. */
    if (!device->plugin->fft || (!device->info.host_memory && device->info.schedule == KILN_SCHEDULE_CPU))
        device = kiln_host_for(operation, device);
    if (!device || kiln_device_check(device) != KILN_OK)
        return NULL;
    *library = (kiln_fft_library){0};
    if (device->plugin->fft_library(device->state, library) != KILN_OK ||
        kiln_library_prove(device, library->name, (const char *[]){library->file, NULL}) != KILN_OK)
        return KILN_REFUSE(kiln_failure_code(), "%s: %s", operation, kiln_failure_message());
    return device;
}

bool kiln_fft_is_available(kiln_device *device)
{
    kiln_fft_library library;
    kiln_failure saved = kiln_failure_set_aside();
    bool available = kiln_fft_device("fft", device, &library) != NULL;
    kiln_failure_restore(saved);
    return available;
}

static void discard(plan *list)
{
    while (list) {
        plan *next = list->next;
        if (kiln_device_is_alive(list->device))
            list->device->plugin->fft_discard(list->device->state, list->handle);
        free(list);
        list = next;
    }
}

/* Adds `used`, unless it is NULL, and discards what is past the limit. */
static void put_back(plan *used)
{
    pthread_mutex_lock(&cache.lock);
    if (used) {
        used->next = cache.latest;
        cache.latest = used;
    }
    plan **link = &cache.latest;
    for (size_t kept = 0; *link && kept < cache.limit; kept++)
        link = &(*link)->next;
    plan *surplus = *link;
    *link = NULL;
    pthread_mutex_unlock(&cache.lock);
    discard(surplus);
}

static plan *take_cached(const kiln_device *device, const kiln_fft_form *form)
{
    pthread_mutex_lock(&cache.lock);
    plan **link = &cache.latest;
    while (*link && ((*link)->device != device || memcmp(&(*link)->form, form, sizeof *form) != 0))
        link = &(*link)->next;
    plan *found = *link;
    if (found)
        *link = found->next;
    pthread_mutex_unlock(&cache.lock);
    return found;
}

static plan *make_plan(kiln_device *device, const kiln_fft_form *form)
{
    plan *made = malloc(sizeof *made);
    if (!made) {
        kiln_fail_memory();
        return NULL;
    }
    *made = (plan){.device = device, .form = *form};
    kiln_shape lengths = kiln_shape_from((int)form->rank, form->length);
    kiln_trace(KILN_TRACE_KERNEL, "planning %" PRId64 " transforms of %s", form->batches,
               kiln_shape_text(&lengths).text);
    if (KILN_WITH_ROOM(device, device->plugin->fft_plan(device->state, form, &made->handle,
                                                        &made->scratch_bytes)) == KILN_OK)
        return made;
    free(made);
    return NULL;
}

static kiln_status submit(kiln_device *device, kiln_fft_job *job, size_t scratch_bytes)
{
    kiln_buffer *scratch = kiln_buffer_new(device, scratch_bytes);
    job->scratch = scratch ? scratch->memory : NULL;
    kiln_status status = scratch ? device->plugin->fft(device->state, job) : kiln_failure_code();
    kiln_buffer_release(scratch);
    return status;
}

kiln_status kiln_fft_run(kiln_device *device, const kiln_fft_library *library, kiln_fft_job *job)
{
    if (!device->plugin->fft_plan) {
        size_t bytes = library->scratch_bytes ? library->scratch_bytes(job) : 0;
        return bytes ? submit(device, job, bytes) : device->plugin->fft(device->state, job);
    }
    plan *taken = take_cached(device, &job->form);
    if (!taken && !(taken = make_plan(device, &job->form)))
        return kiln_failure_code();
    job->plan = taken->handle;
    kiln_status status = submit(device, job, taken->scratch_bytes);
    put_back(taken);
    return status;
}

void kiln_set_fft_plan_limit(size_t plans)
{
    pthread_mutex_lock(&cache.lock);
    cache.limit = plans;
    pthread_mutex_unlock(&cache.lock);
    put_back(NULL);
}
