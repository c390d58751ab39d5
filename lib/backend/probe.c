/* Starts the guard's helpers and collects their verdicts. */
#include "backend/probe.h"

#include "base/error.h"
#include "base/settings.h"
#include "base/system.h"
#include "base/trace.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The helper keeps the deadline itself. This much later, it has been stopped or is not Kiln's helper. */
#define BACKSTOP_SECONDS 3.0

enum {
    /* Time for a helper to kill its children, and for the kernel to take a GPU context apart. */
    CLEAN_UP_MILLISECONDS = 2000,
    /* Pipes that one call watches. Any further probes have their turn as these end. */
    MAX_WATCHED = 64
};

static void hang_up(kiln_probe *probe)
{
    if (probe->pipe >= 0)
        close(probe->pipe);
    probe->pipe = -1;
}

/* Trouble with the helper says nothing about the driver, so it is not cached. */
static void give_up(kiln_probe *probe, const char *cause)
{
    hang_up(probe);
    memset(&probe->verdict, 0, sizeof probe->verdict);
    kiln_fault_print(probe->verdict.fault, "it cannot be probed: %s; reinstall Kiln %s", cause,
                     kiln_version());
}

static int spawn(kiln_probe *probe, const char *program, const char *check, uint32_t device)
{
    char *seconds = kiln_format("%.9g", kiln_peek_settings()->probe_seconds), index[16], stand_in[16];
    snprintf(index, sizeof index, "%u", device);
    snprintf(stand_in, sizeof stand_in, "%u", probe->source->verdict.stand_in);
    int ends[2], error = seconds ? kiln_pipe_open(ends) : ENOMEM;
    if (!error) {
        const kiln_source *source = probe->source;
        const char *arguments[] = {
            program,  seconds, source->backend->path, source->backend->name, source->name, check, index,
            stand_in, NULL};
        error = kiln_process_start(&probe->helper, arguments, NULL, (const int[]){-1, -1, -1, ends[1]});
        close(ends[1]);
        probe->pipe = ends[0];
    }
    free(seconds);
    return error;
}

kiln_probe *kiln_probe_start(kiln_source *source, const char *key, const char *check, uint32_t device)
{
    kiln_probe *probe = calloc(1, sizeof *probe);
    if (!probe) {
        kiln_fail_memory();
        return NULL;
    }
    probe->source = source;
    probe->key = key;
    probe->helper = (kiln_process){.handle = -1, .ended = true};
    probe->pipe = -1;
    probe->started = kiln_seconds();
    kiln_trace(KILN_TRACE_BACKEND, "probing %s driver %s%s%s", source->backend->name, source->label,
               check ? " with " : "", check ? check : "");
    char *program = kiln_locate(KILN_PROBE_PROGRAM);
    int error = program ? spawn(probe, program, check, device) : 0;
    if (error)
        kiln_fail(KILN_ERROR_FILE, "%s does not start: %s", program, strerrordesc_np(error));
    if (error || !program)
        give_up(probe, kiln_failure_message());
    free(program);
    return probe;
}

static void receive(kiln_probe *probe)
{
    ssize_t count = TEMP_FAILURE_RETRY(read(probe->pipe, (char *)&probe->verdict + probe->received,
                                            sizeof probe->verdict - probe->received));
    if (count > 0 && (probe->received += (size_t)count) < sizeof probe->verdict)
        return;
    if (count <= 0 || !kiln_verdict_is_well_formed(&probe->verdict)) {
        give_up(probe, KILN_PROBE_PROGRAM " ended without a verdict");
        return;
    }
    hang_up(probe);
    probe->verdict.reached = kiln_seconds();
    kiln_verdict_store(probe->key, &probe->verdict);
    kiln_trace(KILN_TRACE_BACKEND, "verdict on %s after %.0f ms: %s", probe->source->label,
               (probe->verdict.reached - probe->started) * 1e3,
               *probe->verdict.fault ? probe->verdict.fault : "it works");
}

static double backstop(const kiln_probe *probe)
{
    return probe->started + kiln_peek_settings()->probe_seconds + BACKSTOP_SECONDS;
}

void kiln_probe_advance(kiln_probe *list, double until)
{
    struct pollfd pipes[MAX_WATCHED];
    kiln_probe *watched[MAX_WATCHED];
    nfds_t count = 0;
    for (kiln_probe *probe = list; probe && count < MAX_WATCHED; probe = probe->next) {
        if (probe->pipe < 0)
            continue;
        until = fmin(until, backstop(probe));
        pipes[count] = (struct pollfd){.fd = probe->pipe, .events = POLLIN};
        watched[count++] = probe;
    }
    if (count == 0 || poll(pipes, count, (int)ceil(fmax(0, until - kiln_seconds()) * 1e3)) < 0)
        return;
    for (nfds_t i = 0; i < count; i++) {
        if (pipes[i].revents)
            receive(watched[i]);
        else if (kiln_seconds() >= backstop(watched[i]))
            give_up(watched[i], KILN_PROBE_PROGRAM " does not answer");
    }
}

void kiln_probe_free(kiln_probe *list)
{
    for (kiln_probe *probe = list; probe; probe = probe->next)
        hang_up(probe);
    while (list) {
        kiln_probe *probe = list;
        list = probe->next;
        if (!kiln_process_wait(&probe->helper, CLEAN_UP_MILLISECONDS))
            kiln_process_kill(&probe->helper);
        free(probe);
    }
}
