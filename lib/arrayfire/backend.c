/* Each thread's backend and device. A backend's devices are those that Kiln's order names and that passed the
 * guard, and asking about one backend touches no other. */
#include "convention.h"
#include "device.h"
#include "environment.h"

#include <stdlib.h>
#include <string.h>

typedef struct backend {
    af_backend id;
    const char *name, *default_device;
    kiln_device_survey *_Atomic survey; /* kept, so that the numbers hold for the life of the process */
} backend;

static backend backends[] = {{AF_BACKEND_OPENCL, "opencl", "AF_OPENCL_DEFAULT_DEVICE", NULL},
                             {AF_BACKEND_CUDA, "cuda", "AF_CUDA_DEFAULT_DEVICE", NULL},
                             {AF_BACKEND_CPU, "cpu", "AF_CPU_DEFAULT_DEVICE", NULL}};
enum { BACKEND_COUNT = COUNT_OF(backends), ORDER_BYTES = 1024 };

_Thread_local kiln_af_choice kiln_af_chosen;
/* Where the thread was when it last left each backend. */
static _Thread_local kiln_device *latest[BACKEND_COUNT];

static backend *backend_of(const kiln_device *device)
{
    for (backend *each = backends; each < backends + BACKEND_COUNT; each++)
        if (strcmp(each->name, kiln_device_backend(device)) == 0)
            return each;
    return NULL;
}

af_backend kiln_af_backend_of(const kiln_device *device)
{
    const backend *found = backend_of(device);
    return found ? found->id : AF_BACKEND_DEFAULT;
}

static const char *whole_order(void)
{
    const kiln_variable *variable = NULL;
    for (size_t i = 0; !variable || strcmp(variable->name, "KILN_BACKENDS") != 0; i++)
        variable = kiln_variable_at(i);
    return variable->value ? variable->value : variable->fallback;
}

static void append(char *order, const char *entry, size_t length, const char *suffix)
{
    size_t used = strlen(order);
    snprintf(order + used, ORDER_BYTES - used, "%s%.*s%s", used ? "," : "", (int)length, entry, suffix);
}

/* The entries of Kiln's order for one backend, or for all, with the kind of OpenCL device that ArrayFire's
 * variables prefer or insist on. */
static bool write_order(char *order, const backend *only)
{
    const char *preferred = "", *required = "";
    if (!kiln_af_apply_environment() || !kiln_af_device_kind("AF_OPENCL_DEFAULT_DEVICE_TYPE", &preferred) ||
        !kiln_af_device_kind("AF_OPENCL_DEVICE_TYPE", &required))
        return false;
    const char *opencl = backends[0].name;
    order[0] = '\0';
    for (const char *entry = whole_order(); *(entry += strspn(entry, ", \t"));) {
        size_t length = strcspn(entry, ",");
        bool wanted = !only || strncasecmp(entry, only->name, strlen(only->name)) == 0;
        bool is_opencl = strncasecmp(entry, opencl, strlen(opencl)) == 0;
        if (wanted && is_opencl && (*required || *preferred))
            append(order, opencl, strlen(opencl), *required ? required : preferred);
        if (wanted && !(is_opencl && *required))
            append(order, entry, length, "");
        preferred = is_opencl ? "" : preferred;
        entry += length;
    }
    return true;
}

/* Finds the working device of this number, or with NULL for `found`, counts them. -1 on failure. */
static int list_devices(backend *of, int number, const kiln_device_properties **found)
{
    char order[ORDER_BYTES];
    if (!of || !write_order(order, of))
        return -1;
    if (!*order)
        return 0;
    if (!of->survey) {
        kiln_device_survey *made = kiln_survey_devices(order, false), *none = NULL;
        if (!made)
            return -1;
        if (!atomic_compare_exchange_strong(&of->survey, &none, made))
            kiln_survey_free(made);
    }
    const kiln_device_survey *survey = of->survey;
    int count = 0;
    for (const kiln_finding *each = survey->findings; each < survey->findings + survey->count; each++)
        if (each->standing <= KILN_STANDING_USABLE && count++ == number)
            *found = each->device;
    return count;
}

static const kiln_device_properties *describe(backend *of, int number)
{
    const kiln_device_properties *found = NULL;
    int count = list_devices(of, number, &found);
    if (count >= 0 && !found)
        kiln_af_refuse(AF_ERR_ARG, "there is no device %d; the %s backend has %d that work", number, of->name,
                       count);
    return found;
}

static kiln_device *start(const kiln_device_properties *properties)
{
    return properties ? kiln_device_open(properties->selector) : NULL;
}

/* The first working device of one backend or of all, unless a variable names another of that backend. */
static kiln_device *first_device(backend *of)
{
    char order[ORDER_BYTES];
    if (!write_order(order, of) ||
        !REQUIRE(*order, AF_ERR_NOT_CONFIGURED, "KILN_BACKENDS is \"%.200s\", which leaves out %s",
                 whole_order(), of ? of->name : "every backend"))
        return NULL;
    kiln_device *first = kiln_device_open(strcmp(order, whole_order()) == 0 ? NULL : order);
    int number = 0;
    of = backend_of(first);
    if (of && !kiln_af_number(of->default_device, &number))
        return NULL;
    return number == 0 ? first : start(describe(of, number));
}

bool kiln_af_select(kiln_device *device)
{
    if (!device || kiln_set_device(device) != KILN_OK)
        return false;
    kiln_af_chosen = (kiln_af_choice){device, kiln_device_describe(device)->has_f64};
    const backend *of = backend_of(device);
    if (of)
        latest[of - backends] = device;
    return true;
}

kiln_device *kiln_af_first_device(void)
{
    return kiln_af_select(first_device(NULL)) ? kiln_af_chosen.device : NULL;
}

static backend *active_backend(void)
{
    const kiln_device *device = kiln_af_device();
    backend *active = backend_of(device);
    return device && REQUIRE(active, AF_ERR_NOT_SUPPORTED, "ArrayFire has no name for the backend %s",
                             kiln_device_backend(device))
               ? active
               : NULL;
}

int kiln_af_device_count(void)
{
    return list_devices(active_backend(), -1, NULL);
}

const kiln_device_properties *kiln_af_describe(int number)
{
    return describe(active_backend(), number);
}

kiln_device *kiln_af_device_numbered(int number)
{
    return start(kiln_af_describe(number));
}

int kiln_af_number_of(const kiln_device *device)
{
    for (int number = 0; device; number++) {
        const kiln_device_properties *each = describe(backend_of(device), number);
        if (!each)
            break;
        if (strcmp(each->selector, kiln_device_describe(device)->selector) == 0)
            return number;
    }
    return -1;
}

kiln_device *kiln_af_visit(kiln_device *device)
{
    kiln_device *home = kiln_af_chosen.device ? kiln_af_chosen.device : device;
    return device && kiln_set_device(device) == KILN_OK ? home : NULL;
}

void kiln_af_come_home(kiln_device *home)
{
    if (home)
        kiln_set_device(home);
}

bool kiln_af_wait(kiln_device *device)
{
    if (device && device == kiln_af_chosen.device)
        return kiln_sync() == KILN_OK;
    kiln_device *home = kiln_af_visit(device);
    bool waited = home && kiln_sync() == KILN_OK;
    kiln_af_come_home(home);
    return waited;
}

static kiln_device *device_of_backend(af_backend id)
{
    for (int i = 0; i < BACKEND_COUNT; i++)
        if (backends[i].id == id)
            return latest[i] ? latest[i] : first_device(&backends[i]);
    return REQUIRE(id == AF_BACKEND_DEFAULT, AF_ERR_ARG, "backend %d is not CPU (1), CUDA (2) or OpenCL (4)",
                   (int)id)
               ? first_device(NULL)
               : NULL;
}

af_err af_set_backend(af_backend backend)
{
    return CALL(kiln_af_select(device_of_backend(backend)));
}

/* The set of backends with a working device, or -1. */
static int available(void)
{
    int set = 0;
    for (backend *each = backends; each < backends + BACKEND_COUNT; each++) {
        int count = list_devices(each, -1, NULL);
        if (count < 0)
            return -1;
        set |= count > 0 ? (int)each->id : 0;
    }
    return set;
}

static bool put_number(int *out, int number)
{
    return number >= 0 && PUT(out, number);
}

af_err af_get_available_backends(int *set)
{
    return CALL(put_number(set, available()));
}

af_err af_get_backend_count(unsigned *count)
{
    return CALL(available() >= 0 && PUT(count, (unsigned)__builtin_popcount((unsigned)available())));
}

af_err af_get_active_backend(af_backend *backend)
{
    return CALL(kiln_af_device() && PUT(backend, kiln_af_backend_of(kiln_af_device())));
}

af_err af_get_backend_id(af_backend *backend, af_array in)
{
    return CALL(PUT(backend, kiln_af_backend_of(kiln_device_of(value_of(in)))));
}

af_err af_get_device_id(int *device, af_array in)
{
    return CALL(put_number(device, kiln_af_number_of(kiln_device_of(value_of(in)))));
}

af_err af_get_device_count(int *count)
{
    return CALL(put_number(count, kiln_af_device_count()));
}

af_err af_get_device(int *device)
{
    return CALL(put_number(device, kiln_af_number_of(kiln_af_device())));
}

af_err af_set_device(int device)
{
    return CALL(kiln_af_select(kiln_af_device_numbered(device)));
}

af_err af_init(void)
{
    return CALL(kiln_af_device());
}

af_err af_sync(int device)
{
    return QUERY(kiln_af_start_due() &&
                 kiln_af_wait(device == -1 ? kiln_af_device() : kiln_af_device_numbered(device)));
}
