/* Verdicts on device libraries: probed once, cached on disk, and remembered by the device. */
#include "backend/library.h"

#include "backend/probe.h"
#include "base/error.h"
#include "base/system.h"
#include "base/trace.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct kiln_proof {
    struct kiln_proof *next;
    kiln_fault fault;
    char name[];
} kiln_proof;

static bool trusting;

void kiln_library_trust_all(void)
{
    trusting = true;
}

static const kiln_proof *find(kiln_device *device, const char *name)
{
    const kiln_proof *proof = device->proofs;
    while (proof && strcmp(proof->name, name) != 0)
        proof = proof->next;
    return proof;
}

static char *key_of(const kiln_device *device, const char *name, const char *const *files)
{
    kiln_text key = {0};
    kiln_text_print(&key, "%slibrary %s on device %u, %s\n", device->source->key, name, device->index,
                    device->info.identity);
    for (; files && *files; files++)
        kiln_describe_file(&key, *files);
    return kiln_text_take(&key);
}

static bool probe_library(const kiln_device *device, const char *key, const char *name, kiln_verdict *verdict)
{
    kiln_probe *probe = kiln_probe_start(device->source, key, name, device->index);
    if (!probe)
        return false;
    while (probe->pipe >= 0)
        kiln_probe_advance(probe, INFINITY);
    *verdict = probe->verdict;
    kiln_probe_free(probe);
    return true;
}

/* NULL if memory ran out. */
static const kiln_proof *establish(kiln_device *device, const char *name, const char *const *files)
{
    size_t name_bytes = strlen(name) + 1;
    kiln_proof *proof = malloc(sizeof *proof + name_bytes);
    kiln_verdict *verdict = malloc(sizeof *verdict);
    char *key = key_of(device, name, files);
    if (proof && verdict && key &&
        (kiln_verdict_recall(key, verdict) || probe_library(device, key, name, verdict))) {
        if (verdict->device_count > 0)
            kiln_trace(KILN_TRACE_BACKEND, "%s is used with no probe: %s", name, verdict->devices[0].fault);
        memcpy(proof->fault, verdict->fault, sizeof proof->fault);
        memcpy(proof->name, name, name_bytes);
        proof->next = device->proofs;
        device->proofs = proof;
    } else {
        free(proof);
        proof = NULL;
    }
    free(verdict);
    free(key);
    return proof;
}

kiln_status kiln_library_prove(kiln_device *device, const char *name, const char *const *files)
{
    if (trusting || !device->source->key)
        return KILN_OK;
    const kiln_proof *proof = find(device, name);
    if (!proof) {
        kiln_failure saved = kiln_failure_set_aside();
        /* The helper's context, and then the library's own start, take hundreds of megabytes of a card. */
        if (device->info.kind != KILN_DEVICE_CPU)
            kiln_device_make_room(device, KILN_ERROR_MEMORY);
        kiln_registry_lock();
        proof = find(device, name);
        if (!proof)
            proof = establish(device, name, files);
        kiln_registry_unlock();
        kiln_failure_restore(saved);
    }
    if (!proof)
        return kiln_fail_memory();
    if (*proof->fault)
        return kiln_fail(KILN_ERROR_UNSUPPORTED, "%s does not work on %s: %s", name, device->info.name,
                         proof->fault);
    return KILN_OK;
}
