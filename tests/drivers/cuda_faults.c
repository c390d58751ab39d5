/* A whole program on each broken or mismatched CUDA driver and NVRTC that the simulator plays. It must get
 * the right result, on CUDA where that can work and else on the CPU, after one line that gives the cause. */
#include "isolated.h"

#include "backend/buffer.h"
#include "kernel/factor.h"

#include <kiln.h>

typedef struct scenario {
    const char *name;
    const char *warning[3]; /* parts of the one line; none if CUDA must work */
    const char *trace;      /* part of KILN_TRACE=backend */
    const char *fault, *faulty, *driver, *capability;
    const char *compilers[2]; /* versions; 13.0 if none is given */
    const char *without;      /* a symbol that libcuda and the first NVRTC lack */
} scenario;

/* clang-format off */
static const scenario scenarios[] = {
    {"S1: CUDA 11.0 runs machine code from NVRTC 11.2", .driver = "11000", .capability = "75",
     .compilers = {"11.2"}, .trace = "sm_75 with NVRTC 11.2"},
    {"S1: an NVRTC that suits the driver is preferred to a newer one", .driver = "12040",
     .compilers = {"13.0", "12.9"}, .trace = "sm_90 with NVRTC 12.9"},
    {"S1: the driver is too old for the only NVRTC", .driver = "11000", .capability = "75",
     .compilers = {"12.4"}, .warning = {"CUDA 11.0", "NVRTC 12.4", "driver 525"}},
    {"S1: the driver is too old for Kiln", .driver = "10020", .warning = {"CUDA 10.2", "450.80.02"}},
    {"S5: NVRTC lacks a function", .compilers = {"11.1"}, .without = "nvrtcGetSupportedArchs",
     .warning = {"NVRTC 11.1", "lacks nvrtcGetSupportedArchs", "11.2 or later"}},
    {"S5: a damaged NVRTC yields to the next", .compilers = {"13.0", "12.4"}, .without = "nvrtcGetCUBIN",
     .trace = "with NVRTC 12.4"},
    {"S5: the driver lacks a function", .without = "cuLaunchKernel", .warning = {"lacks cuLaunchKernel", "11.0"}},
    {"S6: an old card gets the NVRTC that still knows it", .capability = "61", .compilers = {"13.0", "12.9"},
     .trace = "sm_61 with NVRTC 12.9"},
    {"S6: no NVRTC knows the card", .capability = "61", .warning = {"compute 6.1", "below compute 7.5", "CUDA 12"}},
    {"S6: a card that no NVRTC knows leaves the other usable", .capability = "61,86", .trace = "sm_86"},
    {"a desktop card gets no Tegra chip's code", .capability = "89", .compilers = {"11.7"}, .trace = "sm_86"},
    {"a Tegra chip gets its own code", .capability = "87", .trace = "sm_87"},
    {"a Tegra chip that NVRTC does not know gets PTX", .capability = "87", .compilers = {"11.2"}, .trace = "compute_86"},
    {"an NVRTC that crashes yields to the next", .compilers = {"13.0", "12.4"}, .faulty = "13000",
     .fault = "nvrtcCompileProgram:crash", .trace = "with NVRTC 12.4"},
    {"an NVRTC that miscompiles yields to the next", .compilers = {"13.0", "12.4"}, .faulty = "13000",
     .fault = "nvrtcCompileProgram:wrong", .trace = "with NVRTC 12.4"},
    {"if every NVRTC crashes, the first is named", .compilers = {"13.0", "12.4"}, .fault = "libnvrtc:crash",
     .warning = {"Segmentation fault", "NVRTC 13.0"}},
    {"a card newer than NVRTC gets PTX", .capability = "120", .compilers = {"12.4"}, .trace = "compute_90"},
    {"PTX is not made for an older driver", .driver = "12020", .capability = "120", .compilers = {"12.4"},
     .warning = {"NVRTC 12.4", "CUDA 12.2", "PTX needs a driver"}},
    {"no devices", .capability = "none", .warning = {"(100)", "CUDA_VISIBLE_DEVICES"}},
    {"the stub", .fault = "cuInit:34", .warning = {"(34)", "stub", "LD_LIBRARY_PATH"}},
    {"803", .fault = "cuInit:803", .warning = {"(803)", "CUDA 13.0", "reboot"}},
    {"804", .fault = "cuInit:804", .warning = {"(804)", "CUDA 13.0", "cuda-compat"}},
    {"a reserved GPU", .fault = "cuDevicePrimaryCtxRetain:46", .warning = {"(46)", "another program"}},
    {"209", .fault = "cuModuleLoadData:209", .warning = {"(209)", "compute 9.0", "install an NVRTC"}},
    {"222", .fault = "cuModuleLoadData:222", .warning = {"(222)", "NVRTC 13.0", "update the driver"}},
    {"no built-ins", .fault = "nvrtcCompileProgram:7", .warning = {"libnvrtc-builtins.so.13.0", "reinstall"}},
    {"a kernel faults", .fault = "kernel:700", .warning = {"CUDA_ERROR_ILLEGAL_ADDRESS"}},
    {"the driver spoils values", .fault = "cuMemcpyDtoHAsync_v2:wrong", .warning = {"wrong values"}},
    {"NVRTC miscompiles", .fault = "nvrtcCompileProgram:wrong", .warning = {"wrong values"}},
    {"no pinned memory", .fault = "cuMemHostAlloc:2"},
};
/* clang-format on */

static const char *const stages[] = {"libcuda",  "cuDeviceGetCount",    "cuDevicePrimaryCtxRetain",
                                     "libnvrtc", "nvrtcCompileProgram", "cuLaunchKernel"};
static const char *const deeds[][2] = {
    {"crash", "Segmentation fault"}, {"abort", "Aborted"},    {"exit", "status 0"},
    {"hang", "KILN_PROBE_TIMEOUT"},  {"rubbish", "status 0"}, {"orphan", "status 3"}};

static kiln_text log_text;
static int log_lines;

static void keep_line(void *context, const char *message)
{
    (void)context;
    kiln_text_print(&log_text, "%s\n", message);
    log_lines++;
}

static void set_if_given(const char *name, const char *value)
{
    if (value)
        setenv(name, value, 1);
}

static void install(const scenario *play)
{
    put_library("lib/libcuda.so.1", text_of("%s/libcuda.so.1", simulator_folder()), play->without);
    for (size_t i = 0; i == 0 || (i < COUNT_OF(play->compilers) && play->compilers[i]); i++)
        put_library(text_of("lib/libnvrtc.so.%s", play->compilers[i] ? play->compilers[i] : "13.0"),
                    text_of("%s/libnvrtc.so.13", simulator_folder()), i == 0 ? play->without : NULL);
    setenv("LD_LIBRARY_PATH", in_scratch("lib"), 1);
    setenv("KILN_NVRTC", in_scratch("lib"), 1);
    setenv("KILN_BACKENDS", "cuda,cpu", 1);
    unsetenv("SIMULATED_REAL_NVRTC");
    set_if_given("SIMULATED_FAULT", play->fault);
    set_if_given("SIMULATED_FAULTY_NVRTC", play->faulty);
    set_if_given("SIMULATED_DRIVER", play->driver);
    set_if_given("SIMULATED_CAPABILITY", play->capability);
    set_if_given("KILN_TRACE", play->trace ? "backend" : NULL);
    set_if_given("KILN_PROBE_TIMEOUT", play->fault && strstr(play->fault, "hang") ? "0.5" : "100");
    kiln_text_print(&log_text, "\n");
    kiln_set_log(keep_line, NULL);
}

/* The computation of S6. */
static kiln_status least_of_two(void)
{
    static const double values[] = {0, 1};
    double least = -1;
    kiln_scope *scope = kiln_scope_open();
    kiln_status status =
        kiln_item(kiln_min(kiln_from_host(values, KILN_F64, KILN_SHAPE(2)), KILN_ALL), &least);
    kiln_scope_close(scope);
    assert_true(status != KILN_OK || least == 0);
    return status;
}

static void act_out(const void *argument)
{
    const scenario *play = argument;
    install(play);
    assert_ok(least_of_two());
    if (strcmp(kiln_device_backend(kiln_get_device()), play->warning[0] ? "cpu" : "cuda") != 0)
        fail_msg("%s was chosen: %s", kiln_device_backend(kiln_get_device()), log_text.data);
    for (size_t i = 0; i < COUNT_OF(play->warning) && play->warning[i]; i++)
        assert_contains(log_text.data, play->warning[i]);
    if (play->trace)
        assert_contains(log_text.data, play->trace);
    else
        assert_int_equal(log_lines, play->warning[0] != NULL);
}

static void run_scenario(void **state)
{
    isolate(act_out, *state);
}

static void run_deed(void **state)
{
    const char *const(*deed)[2] = *state;
    for (size_t i = 0; i < COUNT_OF(stages); i++) {
        char fault[64];
        (void)snprintf(fault, sizeof fault, "%s:%s", stages[i], (*deed)[0]);
        print_message("%s\n", fault);
        isolate(act_out, &(scenario){.fault = fault, .warning = {(*deed)[1], "update or remove"}});
    }
}

/* The helper's process has calls of its own to spare, and needs fewer than this. */
static void a_device_lost_in_mid_run_gives_errors(const void *unused)
{
    (void)unused;
    install(&(scenario){.fault = "kernel:719:50"});
    int right = 0;
    while (right < 1000 && least_of_two() == KILN_OK)
        right++;
    assert_in_range(right, 1, 50);
    assert_contains(kiln_error(), "CUDA_ERROR_LAUNCH_FAILED");
    for (int i = 0; i < 3; i++) {
        assert_int_equal(least_of_two(), KILN_ERROR_DEVICE);
        assert_contains(kiln_error(), "restart");
    }
    assert_ok(kiln_set_device(kiln_device_open("cpu")));
    assert_ok(least_of_two());
}

static void an_nvrtc_installed_later_is_noticed(const void *unused)
{
    (void)unused;
    install(&(scenario){.capability = "61"});
    pid_t before = fork();
    if (before == 0)
        _exit(strcmp(kiln_device_backend(kiln_get_device()), "cpu") != 0);
    int status = -1;
    waitpid(before, &status, 0);
    assert_int_equal(status, 0);
    install(&(scenario){.compilers = {"12.9"}});
    assert_string_equal(kiln_device_backend(kiln_get_device()), "cuda");
}

static void install_libraries(const scenario *play)
{
    static const char *const files[] = {"libcublas.so.13", "libcufft.so.12", "libcusolver.so.12"};
    install(play);
    for (size_t i = 0; i < COUNT_OF(files); i++)
        put_library(text_of("lib/%s", files[i]), text_of("%s/%s", simulator_folder(), files[i]), NULL);
    setenv("KILN_BACKENDS", "cuda", 1);
}

static void expect_elements(const kiln_array *array, const float wanted[4])
{
    float found[4];
    assert_ok(kiln_to_host(array, found, sizeof found));
    assert_memory_equal(found, wanted, sizeof found);
}

static kiln_array *diagonal(void)
{
    return kiln_from_host((const float[]){2, 0, 0, 4}, KILN_F32, KILN_SHAPE(2, 2));
}

static void transform(const kiln_array *matrix, int axis)
{
    kiln_array *spectrum = kiln_fft(matrix, axis < 0 ? KILN_ALL : KILN_AXIS(axis));
    expect_elements(kiln_real(spectrum),
                    axis < 0 ? (const float[]){6, -2, -2, 6} : (const float[]){2, 2, 4, -4});
}

static void libraries_work_on_a_card_in_exclusive_mode(const void *unused)
{
    (void)unused;
    install_libraries(&(scenario){.trace = ""});
    setenv("SIMULATED_EXCLUSIVE", in_scratch("card"), 1);
    transform(diagonal(), 1);
    assert_contains(log_text.data, "cuFFT is used with no probe");
}

static void libraries_are_probed_with_the_nvrtc_that_works(const void *unused)
{
    (void)unused;
    install_libraries(
        &(scenario){.compilers = {"13.0", "13.1"}, .faulty = "13010", .fault = "libnvrtc:crash"});
    transform(diagonal(), 1);
}

/* Leaves the card with no free memory, and a tenth of it in the pool. */
static void crowd(void)
{
    enum { PIECE = 40 << 10, MOST_PIECES = 256, POOLED_PIECES = 10 };
    static kiln_buffer *pieces[MOST_PIECES];
    static int count;
    while (count < MOST_PIECES && (pieces[count] = kiln_buffer_new(kiln_get_device(), PIECE)))
        count++;
    assert_in_range(count, POOLED_PIECES, MOST_PIECES - 1);
    for (int i = 0; i < POOLED_PIECES; i++)
        kiln_buffer_release(pieces[--count]);
    kiln_set_error(KILN_ERROR_SHAPE, "the user's error");
}

static void the_pool_makes_room_for_code_launches_and_libraries(const void *unused)
{
    (void)unused;
    install_libraries(&(scenario){0});
    setenv("SIMULATED_MEMORY", "4200000", 1);
    kiln_array *matrix = diagonal();
    for (int warm = 0; warm < 2; warm++) {
        crowd();
        expect_elements(kiln_add(matrix, 1), (const float[]){3, 1, 1, 5});
        assert_string_equal(kiln_error(), "the user's error");
    }
    transform(matrix, 1);
    kiln_array *ready = kiln_cast(matrix, KILN_C64);
    assert_ok(kiln_eval(ready));
    crowd();
    transform(ready, -1);
    crowd();
    expect_elements(kiln_inverse(matrix), (const float[]){0.5F, 0, 0, 0.25F});
}

static void cusolvers_failures_are_told_apart(const void *unused)
{
    (void)unused;
    install_libraries(&(scenario){0});
    kiln_array *matrix = diagonal();
    assert_non_null(kiln_inverse(matrix));
    setenv("SIMULATED_FAULT", "cusolverRun:6", 1);
    assert_null(kiln_inverse(matrix));
    assert_int_equal(kiln_error_code(), KILN_ERROR_NUMERIC);
    setenv("SIMULATED_FAULT", "cusolverRun:2", 1);
    assert_null(kiln_inverse(matrix));
    assert_int_equal(kiln_error_code(), KILN_ERROR_MEMORY);

    const kiln_device *card = kiln_get_device();
    kiln_factor_job huge = {.routine = KILN_GESVD, .dtype = KILN_F32, .rows = 19000, .columns = 19000};
    assert_int_equal(card->plugin->factor_scratch(card->state, &huge, &(size_t){0}), KILN_ERROR_UNSUPPORTED);
    assert_contains(kiln_error(), "18900");
}

int main(int argc, char **argv)
{
    enum { OWN_TESTS = 6 };
    struct CMUnitTest tests[OWN_TESTS + COUNT_OF(scenarios) + COUNT_OF(deeds)] = {
        ISOLATED(a_device_lost_in_mid_run_gives_errors),
        ISOLATED(an_nvrtc_installed_later_is_noticed),
        ISOLATED(libraries_work_on_a_card_in_exclusive_mode),
        ISOLATED(libraries_are_probed_with_the_nvrtc_that_works),
        ISOLATED(the_pool_makes_room_for_code_launches_and_libraries),
        ISOLATED(cusolvers_failures_are_told_apart)};
    size_t count = OWN_TESTS;
    for (size_t i = 0; i < COUNT_OF(scenarios); i++)
        tests[count++] =
            (struct CMUnitTest){scenarios[i].name, run_scenario, NULL, NULL, (void *)&scenarios[i]};
    for (size_t i = 0; i < COUNT_OF(deeds); i++)
        tests[count++] = (struct CMUnitTest){deeds[i][0], run_deed, NULL, NULL, (void *)&deeds[i]};
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
