/* A plugin that stands for any backend: the CPU plugin does its work, behind made-up drivers.
 *
 * Under the name kiln-NAME.so, its drivers are the files of the folder $FAKE_DRIVERS/NAME. Each line of one
 * is a device, described by words: gpu, accelerator, discrete, f64, or a fault. FAKE_PLUGIN_FLAW spoils its
 * table. */
#include <kiln/plugin.h>

#include <dlfcn.h>
#include <errno.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_DEVICES = 4, HANG_SECONDS = 120 };

typedef struct fake_driver {
    void *real;
    char lines[MAX_DEVICES][64];
} fake_driver;

static const kiln_host *core;
static const kiln_plugin *cpu;
static char backend[32];

static bool in_helper(void)
{
    return strstr(program_invocation_name, "kiln-probe") != NULL;
}

static void record(const char *event, const char *subject)
{
    FILE *log = fopen(getenv("FAKE_LOG"), "a");
    fprintf(log, "%s %s\n", event, subject);
    fclose(log);
}

static void attach(const kiln_host *host)
{
    core = host;
    cpu->attach(host);
    if (!in_helper())
        record("plugin", backend);
}

static void find_drivers(void (*found)(void *context, const kiln_driver *driver), void *context)
{
    char pattern[4096];
    glob_t files = {0};
    snprintf(pattern, sizeof pattern, "%s/%s/*", getenv("FAKE_DRIVERS"), backend);
    glob(pattern, 0, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        const char *path = files.gl_pathv[i];
        found(context, &(kiln_driver){path, strrchr(path, '/') + 1, NULL, (const char *[]){path, NULL},
                                      (const char *[]){"FAKE_VISIBLE_DEVICES", NULL}, NULL});
    }
    globfree(&files);
}

static void describe(const char *words, const char *file, uint32_t index, kiln_device_info *info)
{
    snprintf(info->name, sizeof info->name, "%.60s#%u", file, index);
    info->kind = strstr(words, "gpu")           ? KILN_DEVICE_GPU
                 : strstr(words, "accelerator") ? KILN_DEVICE_ACCELERATOR
                                                : KILN_DEVICE_CPU;
    info->discrete = strstr(words, "discrete") != NULL;
    info->has_f64 = strstr(words, "f64") != NULL;
    if (strstr(words, "crash") || (!in_helper() && getenv("FAKE_CRASH_IN_HOST")))
        raise(SIGKILL);
    if (strstr(words, "hang"))
        sleep(HANG_SECONDS);
}

static kiln_status open_driver(const char *name, void **driver, kiln_device_info *devices, uint32_t *count)
{
    const char *file = strrchr(name, '/') + 1;
    record(in_helper() ? "probe" : "host", file);
    if (!in_helper() && getenv("FAKE_REFUSE_IN_HOST"))
        return core->fail(KILN_ERROR_DEVICE, "the card is busy");
    fake_driver *fake = *driver = calloc(1, sizeof *fake);
    kiln_device_info real;
    kiln_status status = cpu->open_driver(NULL, &fake->real, &real, &(uint32_t){1});
    FILE *lines = fopen(name, "r");
    for (*count = 0; *count < MAX_DEVICES && fgets(fake->lines[*count], sizeof *fake->lines, lines);
         ++*count) {
        devices[*count] = real;
        describe(fake->lines[*count], file, *count, &devices[*count]);
    }
    fclose(lines);
    return status;
}

static kiln_status open_device(void *driver, uint32_t index, void **device)
{
    const fake_driver *fake = driver;
    if (strstr(fake->lines[index], "reserved"))
        return core->fail(KILN_ERROR_DEVICE, "device %u is\nreserved", index);
    return cpu->open_device(fake->real, 0, device);
}

/* Fails once, as a driver does that returns old data after a reset. */
static kiln_status read_memory(void *device, void *memory, size_t offset, void *data, size_t bytes)
{
    if (!getenv("FAKE_LOSE_DEVICE"))
        return cpu->read(device, memory, offset, data, bytes);
    unsetenv("FAKE_LOSE_DEVICE");
    return core->fail(KILN_ERROR_DEVICE, "the card fell off the bus");
}

/* Spoils the first element of every buffer, once the kernel has run. */
static kiln_status miscalculate(void *device, void *routine, const kiln_launch *launch)
{
    kiln_status status = cpu->interpret(device, routine, launch);
    for (uint32_t i = 0; i < launch->argument_count; i++)
        if (launch->arguments[i].kind == KILN_ARGUMENT_MEMORY)
            *(float *)launch->arguments[i].data = 12345;
    return status;
}

const kiln_plugin *kiln_plugin_entry(void)
{
    static kiln_plugin plugin;
    Dl_info self;
    dladdr(&plugin, &self);
    sscanf(strrchr(self.dli_fname, '/'), "/kiln-%31[^.]", backend);
    void *entry = dlsym(dlopen(getenv("FAKE_REAL_PLUGIN"), RTLD_NOW), "kiln_plugin_entry");
    cpu = ((const kiln_plugin *(*)(void))entry)();
    plugin = *cpu;
    plugin.name = backend;
    plugin.attach = attach;
    plugin.find_drivers = find_drivers;
    plugin.open_driver = open_driver;
    plugin.open_device = open_device;
    plugin.read = read_memory;
    const char *flaw = getenv("FAKE_PLUGIN_FLAW");
    if (flaw && strcmp(flaw, "arithmetic") == 0 && !in_helper())
        plugin.interpret = miscalculate;
    if (getenv("FAKE_NO_DRIVER")) {
        plugin.find_drivers = NULL;
        plugin.open_driver = cpu->open_driver;
        plugin.open_device = cpu->open_device;
    }
    if (flaw && strcmp(flaw, "version") == 0)
        plugin.interface_version = 999;
    if (flaw && strcmp(flaw, "slot") == 0)
        plugin.launch = NULL;
    return &plugin;
}
