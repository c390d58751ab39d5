/* The CUDA plugin's search for NVRTC and its manners towards other CUDA code; then the simulator itself,
 * which is worth only as much as it catches. */
#include "isolated.h"

#include "cuda/api.h"

#include <dlfcn.h>

#define KERNEL_HEAD                                                                                          \
    "typedef unsigned long long word;\nstruct words { word a, b; };\n"                                       \
    "extern \"C\" __global__ void __launch_bounds__(128) run(unsigned *x, words w)\n"

static void nvrtc_is_found_wherever_it_is_put(const void *unused)
{
    (void)unused;
    static const char *const places[][3] = {
        {"CUDA_HOME", "toolkit [12]", "toolkit [12]/lib64/libnvrtc.so.12.4.127"},
        {"CUDA_PATH", "other", "other/lib/libnvrtc.so.11.2"},
        {"CONDA_PREFIX", "conda", "conda/lib/libnvrtc.so.12"},
        {"CONDA_PREFIX", "conda", "conda/lib/python3.12/site-packages/nvidia/cu13/lib/libnvrtc.so.13"},
        {"VIRTUAL_ENV", "venv", "venv/lib/python3.9/site-packages/nvidia/cuda_nvrtc/lib/libnvrtc.so.12"},
        {"HOME", "home", "home/.local/lib/python3.11/site-packages/nvidia/cu13/lib/libnvrtc.so.13"},
        {"PATH", "tools/bin", "tools/lib64/libnvrtc.so.14"},
        {"PATH", "tools/bin", "tools/lib/python3.13/site-packages/nvidia/cu13/lib/libnvrtc.so.13"},
        {"LD_LIBRARY_PATH", "lib", "lib/libnvrtc.so"}};
    unsetenv("KILN_NVRTC");
    put_text("tools/bin/nvcc", "");
    put_text("tools/bin/python3", "");
    put_library("lib/libcuda.so.1", text_of("%s/libcuda.so.1", simulator_folder()), NULL);
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        setenv(places[i][0], in_scratch(places[i][1]), 1);
        put_text(places[i][2], "");
    }
    const char *found = list_drivers("kiln-cuda.so");
    for (size_t i = 0; i < COUNT_OF(places); i++)
        assert_contains(found, places[i][2]);

    setenv("KILN_NVRTC", in_scratch("toolkit [12]"), 1);
    assert_contains(list_drivers("kiln-cuda.so"), places[0][2]);
    assert_null(strstr(listed.data, "conda"));
    setenv("KILN_NVRTC", in_scratch("nowhere"), 1);
    assert_contains(list_drivers("kiln-cuda.so"), "KILN_NVRTC is");
}

static void libraries_of_another_architecture_are_passed_over(const void *unused)
{
    (void)unused;
    put_foreign_library("lib32/libcuda.so.1");
    put_foreign_library("lib32/libnvrtc.so.13");
    setenv("LD_LIBRARY_PATH", text_of("%s:%s", in_scratch("lib32"), simulator_folder()), 1);
    setenv("KILN_NVRTC", in_scratch("lib32"), 1);
    assert_int_not_equal(open_plugin("kiln-cuda.so"), KILN_OK);
    assert_contains(kiln_failure_message(), "libnvrtc.so.13) is built for another architecture");
    setenv("KILN_NVRTC", getenv("LD_LIBRARY_PATH"), 1);
    assert_ok(open_plugin("kiln-cuda.so"));
}

static void nvrtc_is_loaded_by_the_first_compile(const void *unused)
{
    (void)unused;
    use_simulator();
    const char *path = text_of("%s/libnvrtc.so.13", simulator_folder());
    kiln_binary binary = {0};
    assert_ok(open_plugin("kiln-cuda.so"));
    assert_contains(info.identity, "NVRTC 13000");
    assert_null(dlopen(path, RTLD_LAZY | RTLD_NOLOAD));
    assert_ok(plugin->compile(device, "", &binary));
    assert_non_null(dlopen(path, RTLD_LAZY | RTLD_NOLOAD));
}

/* The plugin's own path through the real compiler, as far as it goes with no GPU. */
static void the_real_nvrtc_gives_a_cubin(const void *unused)
{
    (void)unused;
    use_simulator();
    unsetenv("KILN_NVRTC");
    put_library("lib/libcuda.so.1", text_of("%s/libcuda.so.1", simulator_folder()), NULL);
    setenv("LD_LIBRARY_PATH", in_scratch("lib"), 1);
    setenv("SIMULATED_CAPABILITY", "80", 1);
    setenv("SIMULATED_DRIVER", "99000", 1);
    if (!strstr(list_drivers("kiln-cuda.so"), "libnvrtc.so."))
        _exit(ISOLATED_SKIPPED);
    kiln_binary binary = {0};
    assert_ok(open_plugin("kiln-cuda.so"));
    assert_ok(plugin->compile(device, KERNEL_HEAD "{ x[0] = w.a; }", &binary));
    assert_memory_equal(binary.data, "\177ELF", 4);

    /* g++ would take this. */
    void *program = NULL;
    use_simulator();
    setenv("SIMULATED_REAL_NVRTC", "100", 1);
    assert_ok(open_plugin("kiln-cuda.so"));
    assert_int_equal(build_program(KERNEL_HEAD "{ int a[w.a]; }", &program), KILN_ERROR_COMPILE);
    assert_contains(kiln_failure_message(), "real-nvrtc.cu");
}

static void the_current_context_stays_as_it_was(const void *unused)
{
    (void)unused;
    use_simulator();
    setenv("SIMULATED_CAPABILITY", "90,90", 1);
    assert_ok(open_plugin("kiln-cuda.so"));
    void *library = dlopen(text_of("%s/libcuda.so.1", simulator_folder()), RTLD_LAZY);
    kiln_cuda_api api = {.cuCtxGetCurrent = dlsym(library, "cuCtxGetCurrent"),
                         .cuCtxPushCurrent_v2 = dlsym(library, "cuCtxPushCurrent_v2"),
                         .cuDevicePrimaryCtxRetain = dlsym(library, "cuDevicePrimaryCtxRetain")};
    kiln_cuda_context hosts = NULL, current = NULL;
    for (int card = -1; card < 2; card++) {
        if (card >= 0)
            assert_false(api.cuDevicePrimaryCtxRetain(&hosts, card) || api.cuCtxPushCurrent_v2(hosts));
        int written = card, found = -2;
        void *memory = allocate(sizeof written);
        assert_ok(plugin->write(device, memory, 0, &written, sizeof written));
        assert_ok(plugin->read(device, memory, 0, &found, sizeof found));
        plugin->release(device, memory, sizeof written);
        assert_int_equal(found, written);
        api.cuCtxGetCurrent(&current);
        assert_ptr_equal(current, hosts);
    }
}

static void a_full_device_recovers(const void *unused)
{
    (void)unused;
    use_simulator();
    setenv("SIMULATED_MEMORY", "1000000", 1);
    assert_ok(open_plugin("kiln-cuda.so"));
    void *first = allocate(600000), *second = NULL;
    assert_int_equal(plugin->allocate(device, 600000, &second), KILN_ERROR_MEMORY);
    plugin->release(device, first, 600000);
    assert_ok(plugin->allocate(device, 600000, &second));
}

static void each_call_of_the_driver_fails(const void *unused)
{
    (void)unused;
    static const char *const faults[] = {
        "cuMemAlloc_v2:2",       "cuMemcpyHtoDAsync_v2:2", "nvrtcCreateProgram:1",
        "nvrtcCompileProgram:1", "cuModuleLoadData:2",     "cuModuleGetFunction:2",
        "cuLaunchKernel:2",      "cuMemcpyDtoHAsync_v2:2", NULL};
    use_simulator();
    unsetenv("SIMULATED_REAL_NVRTC");
    assert_ok(open_plugin("kiln-cuda.so"));
    survive_each("SIMULATED_FAULT", faults, KERNEL_HEAD "{ *x += w.a + w.b; }");
}

enum { BLOCKS = 3, THREADS = 96, RESULTS = 6, WORDS = BLOCKS * THREADS * RESULTS + 1 };

static kiln_status run_kernel(const char *body, unsigned words[WORDS])
{
    void *program = NULL;
    assert_ok(open_plugin("kiln-cuda.so"));
    assert_ok(build_program(text_of(KERNEL_HEAD "{ %s }", body), &program));
    void *memory = allocate(WORDS * sizeof *words);
    assert_ok(plugin->write(device, memory, 0, words, WORDS * sizeof *words));
    assert_ok(launch(program, "run", BLOCKS, THREADS, memory, 1, WORDS));
    return plugin->read(device, memory, 0, words, WORDS * sizeof *words);
}

/* The expected values follow CUDA's programming guide. TEST_REAL_CUDA holds a GPU to them. */
static void threads_meet_as_on_a_gpu(const void *unused)
{
    (void)unused;
    static unsigned words[WORDS];
    if (!read_variable("TEST_REAL_CUDA"))
        use_simulator();
    assert_ok(run_kernel("__shared__ unsigned mirror[96];"
                         "unsigned t = threadIdx.x, *out = x + 6 * (blockIdx.x * blockDim.x + t);"
                         "mirror[t] = t + 1000 * blockIdx.x;"
                         "out[0] = __syncthreads_count(t % 3 == 0);"
                         "out[1] = mirror[95 - t];"
                         "out[2] = __shfl_xor_sync(~0u, (word)t << 32, 5) >> 32;"
                         "out[3] = __shfl_up_sync(~0u, t, 2, 8);"
                         "out[4] = __ballot_sync(~0u, t % 32 < t / 32 + 1);"
                         "if (t % 2) out[5] = __shfl_down_sync(0xAAAAAAAA, t, 2);"
                         "atomicAdd(x + w.b - 1, t);",
                         words));
    for (unsigned i = 0; i < BLOCKS * THREADS; i++) {
        unsigned t = i % THREADS, below = t % 32 == 31 ? t : t + 2;
        const unsigned expected[] = {32,
                                     95 - t + 1000 * (i / THREADS),
                                     t ^ 5,
                                     t % 8 < 2 ? t : t - 2,
                                     (2U << t / 32) - 1,
                                     t % 2 ? below : 0};
        assert_memory_equal(&words[(size_t)RESULTS * i], expected, sizeof expected);
    }
    assert_int_equal(words[WORDS - 1], BLOCKS * THREADS * (THREADS - 1) / 2);
}

/* Each block waits until all have come, and must find its shared memory as it left it. */
static void blocks_are_resident_together(const void *unused)
{
    (void)unused;
    static unsigned words[WORDS];
    use_simulator();
    assert_ok(run_kernel("__shared__ unsigned own; volatile unsigned *come = x;"
                         "if (threadIdx.x == 5) { own = 7 + blockIdx.x; atomicAdd(x, 1u); }"
                         "while (threadIdx.x % 3 == 0 && *come < gridDim.x) {}"
                         "__syncwarp(); __syncthreads();"
                         "x[1 + blockIdx.x] = own;",
                         words));
    assert_memory_equal(words, ((const unsigned[]){BLOCKS, 7, 8, 9}), sizeof(unsigned[4]));
}

static void expect_loss(const void *argument)
{
    const char *const *bug = argument;
    static unsigned words[WORDS];
    use_simulator();
    assert_int_equal(run_kernel(bug[0], words), KILN_ERROR_DEVICE);
    assert_contains(kiln_failure_message(), bug[1]);
    void *memory = NULL;
    assert_int_equal(plugin->allocate(device, 1, &memory), KILN_ERROR_DEVICE);
    assert_int_equal(plugin->wait(device), KILN_ERROR_DEVICE);
}

static void the_simulator_catches_bad_kernels(void **state)
{
    (void)state;
    static const char *const bugs[][2] = {
        {"x[w.b] = 0;", "ILLEGAL_ADDRESS"},
        {"*(x - w.a) = 0;", "ILLEGAL_ADDRESS"},
        {"__shared__ unsigned few[95]; few[threadIdx.x] = 0;", "ILLEGAL_ADDRESS"},
        {"uint4 wide = *(const uint4 *)(x + w.a); x[0] = wide.x;", "MISALIGNED_ADDRESS"},
        {"x[0] = (int)w.b * (int)w.b * (int)w.b;", "LAUNCH_FAILED"},
        {"if (threadIdx.x % 2) __syncwarp(); __syncthreads();", "LAUNCH_FAILED"},
        {"volatile unsigned *never = x; while (threadIdx.x == 0 && !*never) {}", "LAUNCH_FAILED"}};
    for (size_t i = 0; i < COUNT_OF(bugs); i++)
        isolate(expect_loss, bugs[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ISOLATED(nvrtc_is_found_wherever_it_is_put),
        ISOLATED(libraries_of_another_architecture_are_passed_over),
        ISOLATED(nvrtc_is_loaded_by_the_first_compile),
        ISOLATED(the_real_nvrtc_gives_a_cubin),
        ISOLATED(the_current_context_stays_as_it_was),
        ISOLATED(a_full_device_recovers),
        ISOLATED(each_call_of_the_driver_fails),
        ISOLATED(threads_meet_as_on_a_gpu),
        ISOLATED(blocks_are_resident_together),
        cmocka_unit_test(the_simulator_catches_bad_kernels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
