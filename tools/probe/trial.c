/* Opens one driver with the library's own code, unguarded, and verifies each of its devices. */
#include "trial.h"

#include "../verify.h"

#include "backend/cache.h"
#include "backend/library.h"
#include "backend/registry.h"
#include "base/error.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>

static kiln_source *open_driver(const trial_request *request, trial_record *record)
{
    kiln_fault_print(record->stage, "loading %s and listing its devices", request->driver);
    kiln_backend *backend = kiln_backend_get(request->backend);
    kiln_source *source = backend ? backend->sources : NULL;
    while (source && !(source->name && strcmp(source->name, request->driver) == 0))
        source = source->next;
    if (source) {
        source->verdict.stand_in = record->verdict.stand_in = request->stand_in;
        record->has_next = !request->check && kiln_source_name(source, request->stand_in + 1);
    }
    if (!source)
        kiln_fault_print(record->verdict.fault, "it is no longer installed; start the program again");
    else if (source->judged)
        kiln_fault_print(record->verdict.fault, "%s", source->verdict.fault);
    else if (kiln_source_open(source) != KILN_OK)
        kiln_fault_print(record->verdict.fault, "%s", kiln_failure_message());
    return *record->verdict.fault ? NULL : source;
}

/* Makes it the thread's device, and sets the stage to `task` on it. */
static kiln_status enter_device(kiln_source *source, uint32_t index, const char *task, trial_record *record)
{
    const kiln_device_info *info = &source->infos[index];
    kiln_fault_print(record->stage, "making a context on %s (%s)", info->name, info->versions);
    kiln_status status = kiln_set_device(kiln_source_device(source, index));
    kiln_fault_print(record->stage, "%s on %s (%s)", task, info->name, info->versions);
    return status;
}

/* Adds the versions and a remedy, where the plugin's own words lack them. */
static void blame(kiln_fault fault, const kiln_device_info *info, const char *cause)
{
    if (strstr(cause, info->versions) && strstr(cause, "; "))
        kiln_fault_print(fault, "its test kernel failed: %s", cause);
    else
        kiln_fault_print(fault, "its test kernel failed on %s (%s): %.500s; update or remove this driver",
                         info->name, info->versions, cause);
}

static void try_devices(kiln_source *source, trial_record *record)
{
    kiln_verdict *verdict = &record->verdict;
    for (uint32_t i = 0; i < source->device_count; i++)
        verdict->devices[i].info = source->infos[i];
    verdict->device_count = source->device_count;
    for (uint32_t i = 0; i < source->device_count; i++) {
        verify_failure failure;
        if (enter_device(source, i, "compiling and running a test kernel", record) != KILN_OK)
            kiln_fault_print(verdict->devices[i].fault, "%s", kiln_failure_message());
        else if (!verify(&verify_cases[0], &failure))
            blame(verdict->devices[i].fault, &source->infos[i], failure.text);
    }
}

static void try_library(kiln_source *source, const trial_request *request, trial_record *record)
{
    const kiln_library_check *check = kiln_library_checks;
    while (check->name && strcmp(check->name, request->check) != 0)
        check++;
    if (!check->name)
        kiln_fault_print(record->verdict.fault, "the helper has no such check; reinstall Kiln %s",
                         kiln_version());
    else if (enter_device(source, request->device, "checking the library", record) != KILN_OK)
        /* The program may hold the card alone, or fill it. That is no fault of the library's. */
        kiln_fault_print(record->verdict.devices[record->verdict.device_count++].fault, "%s",
                         kiln_failure_message());
    else if (check->run() != KILN_OK)
        kiln_fault_print(record->verdict.fault, "%s", kiln_failure_message());
}

void trial_run(const trial_request *request, trial_record *record)
{
    setenv("KILN_PLUGIN_DIR", dirname(request->plugin), 1);
    /* A verdict is shared between programs, so it must not depend on these. */
    unsetenv("KILN_MAX_FUSION");
    unsetenv("KILN_TRACE");
    /* A cached kernel would hide a compiler that does not work, such as pocl's when it cannot find `ld`. */
    kiln_cache_turn_off();
    if (!request->check)
        setenv("POCL_KERNEL_CACHE", "0", 1);
    kiln_library_trust_all();
    kiln_source *source = open_driver(request, record);
    if (source && request->check)
        try_library(source, request, record);
    else if (source)
        try_devices(source, record);
    record->finished = true;
}
