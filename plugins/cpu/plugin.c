/* The CPU plugin's table of slots. */
#include "barriers.h"
#include "filter.h"
#include "products.h"

kiln_cpu_state kiln_cpu;

static void attach(const kiln_host *host)
{
    kiln_cpu.host = host;
}

static kiln_status open_device(void *driver, uint32_t index KILN_CPU_UNUSED, void **device)
{
    *device = driver;
    return KILN_OK;
}

/* Launches have finished when they return. */
static kiln_status wait_for_device(void *device KILN_CPU_UNUSED)
{
    kiln_cpu_tend_jobs();
    return KILN_OK;
}

const kiln_plugin *kiln_plugin_entry(void)
{
    static const kiln_plugin plugin = {
        .interface_version = KILN_PLUGIN_INTERFACE,
        .name = "cpu",
        .attach = attach,
        .open_driver = kiln_cpu_open_driver,
        .open_device = open_device,
        .allocate = kiln_cpu_allocate,
        .release = kiln_cpu_release,
        .write = kiln_cpu_write,
        .read = kiln_cpu_read,
        .compile = kiln_cpu_compile,
        .load = kiln_cpu_load,
        .find = kiln_cpu_find,
        .unload = kiln_cpu_unload,
        .launch = kiln_cpu_launch,
        .wait = wait_for_device,
        .compile_start = kiln_cpu_compile_start,
        .compile_poll = kiln_cpu_compile_poll,
        .compile_cancel = kiln_cpu_compile_cancel,
        .prepare = kiln_cpu_prepare,
        .interpret = kiln_cpu_interpret,
        .discard = kiln_cpu_discard,
        .scan = kiln_cpu_scan,
        .sort = kiln_cpu_sort,
        .scatter = kiln_cpu_scatter,
        .gemm_library = kiln_cpu_gemm_library,
        .gemm = kiln_cpu_gemm,
        .multiply_small = kiln_cpu_multiply_small,
        .copy_small = kiln_cpu_copy_small,
        .fft_library = kiln_cpu_fft_library,
        .fft = kiln_cpu_fft,
        .factor_library = kiln_cpu_factor_library,
        .factor = kiln_cpu_factor,
        .factor_scratch = kiln_cpu_factor_scratch,
        .covariance = kiln_cpu_covariance,
        .filter = kiln_cpu_filter,
        .layer = kiln_cpu_layer,
    };
    return &plugin;
}
