/* Stands between the process and malloc, and between the core and the plugin. */
#include "inject.h"

#include "backend/device.h"
#include "base/error.h"

#include <errno.h>
#include <stdlib.h>

static struct {
    bool armed, lasting, struck;
    inject_kind kind;
    long spared;
} plan;

__attribute__((no_sanitize_address)) bool inject_strikes(inject_kind kind)
{
    if (!plan.armed || plan.kind != kind || plan.spared-- > 0)
        return false;
    plan.armed = plan.lasting;
    plan.struck = true;
    errno = ENOMEM;
    return true;
}

/* The definitions below are the whole process's, so the C library's own allocations fail too. */
#ifdef __SANITIZE_ADDRESS__
#define REAL(name) __interceptor_##name
#else
#define REAL(name) __libc_##name
#endif

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl*, readability-inconsistent-declaration-parameter-name)
 */
#define ALLOCATOR(name, parameters, arguments)                                                               \
    void *REAL(name) parameters;                                                                             \
    __attribute__((visibility("default"))) void *name parameters                                             \
    {                                                                                                        \
        return inject_strikes(INJECT_ALLOCATION) ? NULL : REAL(name) arguments;                              \
    }
ALLOCATOR(malloc, (size_t bytes), (bytes))
ALLOCATOR(calloc, (size_t count, size_t bytes), (count, bytes))
ALLOCATOR(realloc, (void *old, size_t bytes), (old, bytes))
ALLOCATOR(memalign, (size_t alignment, size_t bytes), (alignment, bytes))

__attribute__((visibility("default"))) void *aligned_alloc(size_t alignment, size_t bytes)
{
    return memalign(alignment, bytes);
}
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl*, readability-inconsistent-declaration-parameter-name) */

#define SLOTS(SLOT)                                                                                          \
    SLOT(allocate, (void *d, size_t bytes, void **memory), (d, bytes, memory))                               \
    SLOT(write, (void *d, void *to, size_t at, const void *from, size_t bytes), (d, to, at, from, bytes))    \
    SLOT(read, (void *d, void *from, size_t at, void *to, size_t bytes), (d, from, at, to, bytes))           \
    SLOT(compile, (void *d, const char *source, kiln_binary *binary), (d, source, binary))                   \
    SLOT(load, (void *d, const kiln_binary *binary, void **program), (d, binary, program))                   \
    SLOT(find, (void *d, void *program, const char *name, void **found), (d, program, name, found))          \
    SLOT(launch, (void *d, void *function, const kiln_launch *launch), (d, function, launch))                \
    SLOT(wait, (void *d), (d))                                                                               \
    SLOT(prepare, (void *d, const struct kiln_kernel *kernel, void **routine), (d, kernel, routine))         \
    SLOT(interpret, (void *d, void *routine, const kiln_launch *launch), (d, routine, launch))               \
    SLOT(scan, (void *d, const struct kiln_scan_job *job), (d, job))                                         \
    SLOT(sort, (void *d, const struct kiln_sort_job *job), (d, job))                                         \
    SLOT(scatter, (void *d, const struct kiln_scatter_job *job), (d, job))                                   \
    SLOT(covariance, (void *d, const struct kiln_covariance_job *job), (d, job))                             \
    SLOT(filter, (void *d, const struct kiln_filter_job *job), (d, job))                                     \
    SLOT(layer, (void *d, const struct kiln_layer_job *job), (d, job))

static const kiln_plugin *real;
static kiln_plugin unreliable;

/* Drivers report a lack of memory from any call, and it is the one failure that a device outlives. */
#define DEFINE(name, parameters, arguments)                                                                  \
    static kiln_status unreliable_##name parameters                                                          \
    {                                                                                                        \
        return inject_strikes(INJECT_PLUGIN) ? kiln_fail(KILN_ERROR_MEMORY, #name ": out of memory")         \
                                             : real->name arguments;                                         \
    }
SLOTS(DEFINE)

void inject_begin(inject_kind kind, long spared, bool lasting)
{
    if (kind == INJECT_PLUGIN && !real) {
        kiln_device *device = kiln_get_device();
        real = device->plugin;
        unreliable = *real;
#define REPLACE(name, parameters, arguments) unreliable.name = real->name ? unreliable_##name : NULL;
        SLOTS(REPLACE)
        device->plugin = &unreliable;
    }
    plan.kind = kind;
    plan.spared = spared;
    plan.lasting = lasting;
    plan.struck = false;
    plan.armed = true;
}

bool inject_end(void)
{
    plan.armed = false;
    return plan.struck;
}
