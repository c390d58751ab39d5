/* The table of environment variables, and the parsing of their values. */
#include "base/settings.h"

#include "base/error.h"
#include "base/text.h"

#include <kiln/device.h>

#include <limits.h>
#include <locale.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Enough for a cold driver that builds its compiler's caches on a busy machine. */
#define DEFAULT_PROBE_SECONDS 20
/* A day. It keeps every wait within an int of milliseconds. */
#define MAX_PROBE_SECONDS 86400
#define QUOTED_(x) #x
#define QUOTED(x) QUOTED_(x)

static kiln_settings settings = {.max_fusion = INT_MAX, .probe_seconds = DEFAULT_PROBE_SECONDS};

/* Keeps that name in reach of a leak checker once the cache has moved. */
__attribute__((used)) static const char *first_cache_folder;

const char *const kiln_trace_words[] = {"backend", "fusion", "kernel", "memory", "all", NULL};
enum { TRACE_ALL = 4 };

static int find_word(const char *start, size_t length, const char *const *words)
{
    start = kiln_trim(start, &length);
    for (int i = 0; words[i]; i++)
        if (kiln_is_word(start, length, words[i]))
            return i;
    return -1;
}

/* Which of the words `value` is, or -1. Leaves it in lower case. */
static int choose_word(char *value, const char *const *words)
{
    int index = find_word(value, strlen(value), words);
    if (index >= 0)
        memcpy(value, words[index], strlen(value) + 1);
    return index;
}

static bool parse_timeout(char *value)
{
    char *end;
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    double seconds = strtod_l(value, &end, plain);
    freelocale(plain);
    if (*end || !(seconds > 0 && seconds <= MAX_PROBE_SECONDS))
        return false;
    settings.probe_seconds = seconds;
    return true;
}

static bool parse_max_fusion(char *value)
{
    char *end;
    long long limit = strtoll(value, &end, 10);
    if (*end || limit < 0)
        return false;
    settings.max_fusion = limit > INT_MAX ? INT_MAX : limit < 1 ? 1 : (int)limit;
    return true;
}

static bool parse_trace(char *value)
{
    for (const char *item = value; *(item += strspn(item, ", \t"));) {
        size_t length = strcspn(item, ", \t");
        int topic = find_word(item, length, kiln_trace_words);
        if (topic < 0)
            return false;
        settings.trace |= topic == TRACE_ALL ? ~0U : 1U << topic;
        item += length;
    }
    return true;
}

static bool parse_tier(char *value)
{
    int tier = choose_word(value, (const char *const[]){"auto", "interpret", "compile", NULL});
    settings.cpu_tier = tier < 0 ? KILN_TIER_AUTO : (kiln_cpu_tier)tier;
    return tier >= 0;
}

static bool parse_schedule(char *value)
{
    return choose_word(value, (const char *const[]){"auto", "cpu", "gpu", NULL}) >= 0;
}

static bool parse_vector_bytes(char *value)
{
    return choose_word(value, (const char *const[]){"16", "32", "64", NULL}) >= 0;
}

/* OpenMP takes a list, with a number for each level of nesting. */
static bool parse_threads(char *value)
{
    for (char *end = value;; end++) {
        long threads = strtol(end, &end, 10);
        end += strspn(end, " \t");
        if (threads < 1 || threads > INT_MAX || *end != ',')
            return threads >= 1 && threads <= INT_MAX && !*end;
    }
}

/* A relative folder is fixed now, since the program may change directory. A leading ~ or quote is one that no
 * shell has seen. */
static bool parse_folder(const char *value, const char **folder)
{
    if (strchr("~\"'", value[0]))
        return false;
    char *here = value[0] == '/' ? NULL : getcwd(NULL, 0);
    *folder = here ? kiln_format("%s/%s", here, value) : value;
    free(here);
    return true;
}

static bool parse_cache_folder(char *value)
{
    const char *folder = NULL;
    if (!parse_folder(value, &folder))
        return false;
    settings.cache_folder = first_cache_folder = folder;
    return true;
}

static bool parse_plugin_folder(char *value)
{
    return parse_folder(value, &settings.plugin_folder);
}

/* A row with no parser is checked by the part that uses it. */
static struct {
    kiln_variable variable;
    bool (*parse)(char *value);
} table[] = {
#define VARIABLE(name, parser, accepted, fallback, meaning)                                                  \
    {                                                                                                        \
        {name, accepted, fallback, meaning, NULL}, parser                                                    \
    }
    VARIABLE("KILN_BACKENDS", NULL,
             "opencl, cuda or cpu, each with an optional :gpu, :accelerator, :cpu or :NUMBER, between commas",
             KILN_DEFAULT_ORDER, "The order in which to try devices."),
    VARIABLE("KILN_PROBE_TIMEOUT", parse_timeout,
             "a number of seconds above 0 and up to " QUOTED(MAX_PROBE_SECONDS) ", such as 2.5",
             QUOTED(DEFAULT_PROBE_SECONDS), "The time that a driver gets to prove itself."),
    VARIABLE("KILN_MAX_FUSION", parse_max_fusion, "a whole number from 0 up", "no limit",
             "The most operations in one kernel; 0 and 1 mean no fusion."),
    VARIABLE("KILN_CACHE_DIR", parse_cache_folder, "the path of a folder, without ~ or quotes",
             "$XDG_CACHE_HOME/kiln or ~/.cache/kiln",
             "Where compiled kernels and verdicts on drivers are kept."),
    VARIABLE("KILN_TRACE", parse_trace, "backend, fusion, kernel, memory or all, between commas", "nothing",
             "What to report on stderr."),
    VARIABLE("KILN_CPU_TIER", parse_tier, "auto, interpret or compile", "auto",
             "Whether the CPU backend interprets kernels, compiles them, or compiles those that prove hot."),
    VARIABLE("KILN_CC", NULL, "the path of a program, or a command's words", "cc",
             "The C compiler of the CPU backend."),
    VARIABLE("KILN_CPU_VECTOR_BYTES", parse_vector_bytes, "16, 32 or 64", "64",
             "The widest vectors that the CPU backend may use."),
    VARIABLE("KILN_OPENCL_SCHEDULE", parse_schedule, "auto, cpu or gpu", "auto",
             "Whether OpenCL kernels are shaped for a CPU or a GPU; auto goes by the device."),
    VARIABLE("KILN_NVRTC", NULL, "libraries or their folders, between colons", "a search",
             "The NVRTC of the CUDA backend."),
    VARIABLE("KILN_PLUGIN_DIR", parse_plugin_folder, "the path of a folder, without ~ or quotes", "none",
             "A folder to search for plugins before Kiln's own."),
    VARIABLE("OMP_NUM_THREADS", parse_threads, "a whole number from 1 up", "one for each core",
             "The threads of the CPU backend."),
#undef VARIABLE
};
enum { VARIABLE_COUNT = sizeof table / sizeof *table };

/* Not from the heap, where a failure would drop a setting unnoticed. Linux passes no longer value to a
 * program, and only the pages that are used take memory. */
enum { VALUE_BYTES = 128 << 10 };
static char values[VARIABLE_COUNT][VALUE_BYTES];
static const kiln_variable *refused;
static atomic_bool ready;
static char *_Atomic presets[VARIABLE_COUNT];

/* The XDG specification has a relative XDG_CACHE_HOME ignored. */
static const char *default_cache_folder(void)
{
    const char *base = secure_getenv("XDG_CACHE_HOME"), *home = secure_getenv("HOME");
    if (base && base[0] == '/')
        return kiln_format("%s/kiln", base);
    return home && home[0] == '/' ? kiln_format("%s/.cache/kiln", home) : NULL;
}

static void read_table(void)
{
    for (size_t i = 0; i < VARIABLE_COUNT; i++) {
        const char *start = secure_getenv(table[i].variable.name);
        start = start && start[strspn(start, " \t\r\n")] ? start : presets[i];
        size_t length = start ? strlen(start) : 0;
        start = length ? kiln_trim(start, &length) : NULL;
        char *value =
            length ? memcpy(values[i], start, length < VALUE_BYTES ? length : VALUE_BYTES - 1) : NULL;
        table[i].variable.value = value;
        if (value && (length >= VALUE_BYTES || (table[i].parse && !table[i].parse(value))) && !refused)
            refused = &table[i].variable;
    }
    if (!settings.cache_folder)
        settings.cache_folder = first_cache_folder = default_cache_folder();
    atomic_store_explicit(&ready, true, memory_order_release);
}

const kiln_settings *kiln_peek_settings(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!atomic_load_explicit(&ready, memory_order_acquire))
        pthread_once(&once, read_table);
    return &settings;
}

const kiln_settings *kiln_get_settings(void)
{
    kiln_peek_settings();
    if (!refused)
        return &settings;
    kiln_fail(KILN_ERROR_SETTING, "%s is \"%.200s\", but takes %s", refused->name, refused->value,
              refused->accepted);
    return NULL;
}

const kiln_variable *kiln_variable_at(size_t index)
{
    kiln_peek_settings();
    return index < VARIABLE_COUNT ? &table[index].variable : NULL;
}

kiln_status kiln_preset_variable(const char *name, const char *value)
{
    if (!name || !value)
        return kiln_fail_null("preset_variable");
    if (ready)
        return kiln_fail(KILN_ERROR_SETTING, "preset_variable: too late for %s; the variables have been read",
                         name);
    for (size_t i = 0; i < VARIABLE_COUNT; i++)
        if (strcmp(table[i].variable.name, name) == 0) {
            char *copy = strdup(value);
            presets[i] = copy;
            return copy ? KILN_OK : kiln_fail_memory();
        }
    return kiln_fail(KILN_ERROR_ARGUMENT, "preset_variable: Kiln has no variable %.200s", name);
}

/* A copy of the name that lasts, since another thread may still read one that has been replaced. A name is
 * kept once, however often it comes back. NULL if memory ran out. */
static const char *lasting_name(const char *name)
{
    static struct kept {
        struct kept *next;
        char name[];
    } * _Atomic names;
    struct kept *found = names;
    while (found && strcmp(found->name, name) != 0)
        found = found->next;
    size_t bytes = strlen(name) + 1;
    if (!found && (found = malloc(sizeof *found + bytes))) {
        memcpy(found->name, name, bytes);
        found->next = names;
        while (!atomic_compare_exchange_weak(&names, &found->next, found))
            continue;
    }
    return found ? found->name : NULL;
}

kiln_status kiln_cache_move(const char *folder)
{
    kiln_peek_settings();
    const char *whole = NULL;
    if (!folder)
        return kiln_fail_null("cache_move");
    if (!*folder || !parse_folder(folder, &whole))
        return kiln_fail(KILN_ERROR_ARGUMENT, "cache_move: \"%.200s\" is not a path without ~ or quotes",
                         folder);
    const char *kept = whole ? lasting_name(whole) : NULL;
    if (whole != folder)
        free((char *)whole);
    if (!kept)
        return kiln_fail_memory();
    settings.cache_folder = kept;
    return KILN_OK;
}

const char *kiln_setting(const char *name)
{
    kiln_peek_settings();
    for (size_t i = 0; i < VARIABLE_COUNT; i++)
        if (strcmp(table[i].variable.name, name) == 0)
            return table[i].variable.value;
    return NULL;
}

const char *kiln_version(void)
{
    return KILN_RELEASE;
}
