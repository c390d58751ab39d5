/* Answers the requests of bench/compare.py, a line of JSON for each. */
#include "workload.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void print_json_text(const char *text)
{
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        printf(*c < ' ' || *c > '~' || *c == '"' || *c == '\\' ? "\\u%04x" : "%c", *c);
}

/* Tells the driver of the error, and returns whether this process is of any further use. */
static bool reply_error(const char *message, bool fatal)
{
    printf("{\"fatal\": %d, \"error\": \"", fatal);
    print_json_text(message);
    puts("\"}");
    return !fatal;
}

static kiln_status reply_time(job *job, double seconds)
{
    timing timing;
    kiln_status status = job_time(job, seconds, &timing);
    /* The pool was empty at the start, and it keeps what evaluations free. */
    kiln_memory_usage memory = kiln_device_memory(kiln_get_device());
    if (status == KILN_OK)
        printf("{\"seconds\": %g, \"fastest\": %g, \"evaluations\": %" PRIu64 ", \"launches\": %" PRIu64
               ", \"interpreted\": %" PRIu64 ", \"bytes_stored\": %" PRIu64 ", \"device_peak\": %" PRIu64
               "}\n",
               timing.median, timing.fastest, timing.evaluations, timing.launches, timing.interpreted,
               timing.bytes_stored, memory.used_bytes + memory.pooled_bytes);
    return status;
}

/* A request is "VERB WORKLOAD SCALE SECONDS". `check` replies with a digest of the result; `load` makes the
 * inputs, which `time` uses and `drop` frees. */
static bool answer(char *request, job *job, variant variant, const foreign_api *api)
{
    const char *verb = strsep(&request, " "), *name = strsep(&request, " ");
    const workload *workload = request ? find_workload(name) : NULL;
    if (!workload)
        return reply_error("the request names no workload", false);
    variant.scale = strtod(request, &request);
    bool check = strcmp(verb, "check") == 0, time = strcmp(verb, "time") == 0;
    kiln_status status = KILN_OK;
    if (!time)
        job_drop(job);
    if (!job->workload && strcmp(verb, "drop") != 0) {
        status = job_load(job, workload, variant);
        if (status == KILN_OK && api)
            status = api->adopt(job);
        /* Only a check needs both copies of the inputs, and they would count towards the peak. */
        if (api && !check)
            job_free_inputs(job);
    }
    if (status == KILN_OK && time)
        status = reply_time(job, strtod(request, NULL));
    else if (status == KILN_OK && check)
        status = job_print_digest(job, stdout);
    else if (status == KILN_OK)
        puts("{}");
    if (status != KILN_OK && !reply_error(kiln_error(), status == KILN_ERROR_DEVICE))
        return false;
    if (check || status != KILN_OK)
        job_drop(job);
    return true;
}

int serve(variant variant, const foreign_api *api)
{
    char request[256];
    job job = {0};
    const kiln_device_properties *device = kiln_device_describe(kiln_get_device());
    if (!device)
        return !reply_error(kiln_error(), true);
    printf("{\"version\": \"Kiln %s on ", kiln_version());
    print_json_text(device->name);
    printf(", %" PRIu32 " units, ", device->units);
    print_json_text(device->versions);
    puts("\"}");
    while (fflush(stdout) == 0 && fgets(request, sizeof request, stdin) &&
           answer(request, &job, variant, api))
        continue;
    job_drop(&job);
    return 0;
}
