/* Loads plugins, records their drivers, and opens them. */
#include "backend/registry.h"

#include "base/error.h"
#include "base/settings.h"
#include "base/system.h"
#include "base/trace.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *const kiln_own_backends[] = {"opencl", "cuda", "cpu", NULL};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static kiln_backend *backends;

/* The lock is not taken before a fork: drivers fork while it is held. A child can start afresh instead,
 * because nothing is linked into the lists until it is whole. */
static void unlock_in_child(void)
{
    pthread_mutex_init(&lock, NULL);
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, unlock_in_child);
}

void kiln_registry_lock(void)
{
    pthread_mutex_lock(&lock);
}

void kiln_registry_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

__attribute__((format(printf, 1, 2))) static void trace_for_plugin(const char *format, ...)
{
    if (!kiln_tracing(KILN_TRACE_BACKEND))
        return;
    kiln_text line = {0};
    va_list arguments;
    va_start(arguments, format);
    kiln_text_vprint(&line, format, arguments);
    va_end(arguments);
    kiln_trace(KILN_TRACE_BACKEND, "%s", line.data ? line.data : format);
    free(line.data);
}

static const kiln_host host = {.fail = kiln_fail, .trace = trace_for_plugin, .setting = kiln_setting};

static char *locate_plugin(const char *name)
{
    char file[KILN_BACKEND_NAME_BYTES + sizeof "kiln-.so"];
    snprintf(file, sizeof file, "kiln-%s.so", name);
    return kiln_locate(file);
}

bool kiln_backend_exists(const char *name)
{
    for (const char *const *own = kiln_own_backends; *own; own++)
        if (strcmp(*own, name) == 0)
            return true;
    char *path = locate_plugin(name);
    free(path);
    return path != NULL;
}

/* KILN_BUILT_PLUGINS has a space on each side of each name. */
static bool was_built(const char *name)
{
    char word[KILN_BACKEND_NAME_BYTES + 2];
    snprintf(word, sizeof word, " %s ", name);
    return strstr(KILN_BUILT_PLUGINS, word) != NULL;
}

/* The name of a slot that the plugin must fill and has not, or NULL. */
static const char *missing_slot(const kiln_plugin *plugin)
{
#define SLOT(name)                                                                                           \
    {                                                                                                        \
#name, plugin->name != NULL                                                                          \
    }
    const struct {
        const char *name;
        bool filled;
    } slots[] = {SLOT(name),    SLOT(attach), SLOT(open_driver), SLOT(open_device), SLOT(allocate),
                 SLOT(release), SLOT(write),  SLOT(read),        SLOT(compile),     SLOT(load),
                 SLOT(find),    SLOT(unload), SLOT(launch),      SLOT(wait)};
#undef SLOT
    for (size_t i = 0; i < sizeof slots / sizeof *slots; i++)
        if (!slots[i].filled)
            return slots[i].name;
    return NULL;
}

static const kiln_plugin *load_plugin(const char *path)
{
    const kiln_plugin *(*entry)(void) =
        (const kiln_plugin *(*)(void))kiln_load_symbol(path, "kiln_plugin_entry");
    if (!entry)
        return NULL;
    const kiln_plugin *plugin = entry();
    if (!plugin || plugin->interface_version != KILN_PLUGIN_INTERFACE) {
        kiln_fail(KILN_ERROR_UNSUPPORTED, "%s has interface version %u, and Kiln %s needs %u", path,
                  plugin ? plugin->interface_version : 0, kiln_version(), KILN_PLUGIN_INTERFACE);
        return NULL;
    }
    const char *slot = missing_slot(plugin);
    if (slot) {
        kiln_fail(KILN_ERROR_UNSUPPORTED, "%s lacks the slot \"%s\"", path, slot);
        return NULL;
    }
    plugin->attach(&host);
    return plugin;
}

/* `fault` is NULL unless it is known already that the source cannot work. */
static kiln_source *add_source(kiln_backend *backend, const char *fault)
{
    kiln_source *source = calloc(1, sizeof *source), **end = &backend->sources;
    if (!source)
        return NULL;
    source->backend = backend;
    source->judged = fault != NULL;
    if (fault)
        kiln_fault_print(source->verdict.fault, "%s", fault);
    while (*end)
        end = &(*end)->next;
    return *end = source;
}

static void add_driver(void *context, const kiln_driver *driver)
{
    kiln_backend *backend = context;
    char *name = strdup(driver->name ? driver->name : "");
    char *label = strdup(driver->label ? driver->label : name ? name : "");
    char *key = driver->fault ? NULL : kiln_verdict_key(backend->path, driver);
    bool whole = name && label && (key || driver->fault);
    kiln_source *source = add_source(backend, whole ? driver->fault : "the host is out of memory");
    if (!source) {
        free(name);
        free(label);
        free(key);
        return;
    }
    source->name = name;
    source->label = label;
    source->key = key;
    for (int i = 0; i < KILN_MAX_STAND_INS && driver->stand_ins && driver->stand_ins[i]; i++)
        source->stand_ins[i] = strdup(driver->stand_ins[i]);
}

/* Does nothing once the plugin has loaded. Until then it tries again, since the cause may have passed. */
static void load_backend(kiln_backend *backend)
{
    if (backend->plugin)
        return;
    bool reported = backend->sources && backend->sources->reported;
    free(backend->sources);
    free(backend->path);
    backend->sources = NULL;
    backend->path = locate_plugin(backend->name);
    backend->plugin = backend->path ? load_plugin(backend->path) : NULL;
    if (backend->plugin) {
        kiln_trace(KILN_TRACE_BACKEND, "loaded %s", backend->path);
        if (backend->plugin->find_drivers)
            backend->plugin->find_drivers(add_driver, backend);
        else if (!add_source(backend, NULL))
            backend->plugin = NULL;
    } else if (backend->path || was_built(backend->name)) {
        kiln_fault fault;
        kiln_fault_print(fault, "the plugin does not load: %s; reinstall it for Kiln %s",
                         kiln_failure_message(), kiln_version());
        if (add_source(backend, fault))
            backend->sources->reported = reported;
    }
}

kiln_backend *kiln_backend_get(const char *name)
{
    kiln_backend *backend = backends;
    while (backend && strcmp(backend->name, name) != 0)
        backend = backend->next;
    if (!backend) {
        backend = calloc(1, sizeof *backend);
        if (!backend) {
            kiln_fail_memory();
            return NULL;
        }
        snprintf(backend->name, sizeof backend->name, "%s", name);
        backend->next = backends;
        backends = backend;
    }
    load_backend(backend);
    return backend;
}

static void tidy(char *string, size_t bytes)
{
    string[bytes - 1] = '\0';
    kiln_make_one_line(string);
}

const char *kiln_source_name(const kiln_source *source, uint32_t stand_in)
{
    if (stand_in == 0)
        return source->name;
    return stand_in <= KILN_MAX_STAND_INS ? source->stand_ins[stand_in - 1] : NULL;
}

kiln_status kiln_source_open(kiln_source *source)
{
    if (source->name && source->opener && source->opener != getpid())
        return kiln_fail(KILN_ERROR_DEVICE, KILN_FORKED_REFUSAL);
    if (source->device_count > 0)
        return KILN_OK;
    const char *name = kiln_source_name(source, source->verdict.stand_in);
    if (source->name && !name)
        return kiln_fail(KILN_ERROR_DEVICE, "it has changed since it was probed; start the program again");
    source->opener = getpid();
    uint32_t count = KILN_MAX_DEVICES;
    kiln_status status = source->backend->plugin->open_driver(name, &source->state, source->infos, &count);
    if (status != KILN_OK)
        return status;
    if (count == 0)
        return kiln_fail(KILN_ERROR_DEVICE, "it has no devices; check the hardware, or remove this driver");
    source->device_count = count < KILN_MAX_DEVICES ? count : KILN_MAX_DEVICES;
    for (kiln_device_info *info = source->infos; info < source->infos + source->device_count; info++) {
        tidy(info->name, sizeof info->name);
        tidy(info->versions, sizeof info->versions);
        tidy(info->identity, sizeof info->identity);
    }
    return KILN_OK;
}

kiln_device *kiln_source_device(kiln_source *source, uint32_t index)
{
    if (kiln_source_open(source) != KILN_OK)
        return NULL;
    if (index >= source->device_count) {
        kiln_fail(KILN_ERROR_DEVICE, "the device has gone since it was probed; run kiln info");
        return NULL;
    }
    if (!source->devices[index])
        source->devices[index] = kiln_device_create(source, index);
    return source->devices[index];
}

int kiln_source_number(const kiln_source *source, uint32_t index)
{
    for (const kiln_source *earlier = source->backend->sources; earlier != source; earlier = earlier->next)
        index += earlier->verdict.device_count;
    return (int)index;
}
