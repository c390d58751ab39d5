/* The OpenCL plugin's search for drivers, and what it spares a program that runs on pocl. */
#include "isolated.h"

#include <dlfcn.h>
#include <signal.h>

#define PLUGIN "kiln-opencl.so"
#define SOURCE                                                                                               \
    "typedef struct { ulong a, b; } words;\n__kernel void add(__global ulong *x, words w) { *x = w.a + "     \
    "w.b; }"

static char pocl[PATH_MAX];

static void note_pocl(void *context, const kiln_driver *driver)
{
    (void)context;
    if (strstr(driver->name, "libpocl"))
        (void)snprintf(pocl, sizeof pocl, "%s", driver->name);
}

/* Leaves pocl as the only driver. */
static void use_pocl(void)
{
    load_plugin(PLUGIN);
    plugin->find_drivers(note_pocl, NULL);
    if (!pocl[0])
        _exit(ISOLATED_SKIPPED);
    unsetenv("OCL_ICD_FILENAMES");
    setenv("OCL_ICD_VENDORS", pocl, 1);
}

static void *expect_sum(void)
{
    uint64_t sum = 0;
    void *program = NULL, *memory = allocate(sizeof sum);
    assert_ok(build_program(SOURCE, &program));
    assert_ok(launch(program, "add", 1, 1, memory, 40, 2));
    assert_ok(plugin->read(device, memory, 0, &sum, sizeof sum));
    assert_int_equal(sum, 42);
    return program;
}

static void icd_files_are_read_as_people_save_them(const void *unused)
{
    (void)unused;
    static const char *const forms[] = {"%s", "%s\n", "%s\r\n", "\xEF\xBB\xBF%s\r\n", "\n \t%s \t\n\nmore\n"};
    use_pocl();
    setenv("OCL_ICD_VENDORS", in_scratch("vendors [1]"), 1);
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        put_text("vendors [1]/a.icd", text_of(forms[i], pocl));
        assert_contains(list_drivers(PLUGIN), text_of("a.icd = %s: sound", pocl));
    }
    put_text("vendors [1]/same.icd", pocl);
    put_text("vendors [1]/ignored.icd.old", "libabsent.so");
    assert_null(strstr(list_drivers(PLUGIN), "same"));
    assert_null(strstr(listed.data, "absent"));
    assert_null(dlopen(pocl, RTLD_LAZY | RTLD_NOLOAD));
}

static void a_bad_icd_file_is_named_with_its_fault(const void *unused)
{
    (void)unused;
    put_text("v/empty.icd", " \r\n");
    put_text("v/absent.icd", "libabsent.so.1\n");
    put_text("v/text.icd", in_scratch("v/empty.icd"));
    put_file("v/wide.icd", "\xFF\xFEl\0i\0b\0", 8);
    put_foreign_library("lib32/libforeign.so");
    put_text("v/foreign.icd", "libforeign.so");
    assert_int_equal(symlink("nowhere", in_scratch("v/dangling.icd")), 0);
    assert_int_equal(mkfifo(in_scratch("v/pipe.icd"), 0600), 0);
    setenv("OCL_ICD_VENDORS", in_scratch("v/"), 1);
    setenv("LD_LIBRARY_PATH", in_scratch("lib32"), 1);
    static const char *const faults[] = {"empty.icd: the file is empty",
                                         "libabsent.so.1 is not installed",
                                         "empty.icd is not a shared library",
                                         "wide.icd: the file is UTF-16",
                                         "libforeign.so is built for another architecture",
                                         "dangling.icd: the file cannot be read",
                                         "pipe.icd: the file cannot be read"};
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        assert_contains(list_drivers(PLUGIN), faults[i]);
}

static void the_loaders_variables_are_followed(const void *unused)
{
    (void)unused;
    put_text("conda/etc/OpenCL/vendors/c.icd", "libconda.so");
    put_text("path/p.icd", "libpath.so");
    put_text("path/q.icd", "libsecond.so");
    unsetenv("OPENCL_VENDOR_PATH");
    setenv("OCL_ICD_VENDORS", "", 1);
    setenv("CONDA_PREFIX", in_scratch("conda"), 1);
    assert_contains(list_drivers(PLUGIN), "libconda.so");

    setenv("OPENCL_VENDOR_PATH", in_scratch("path"), 1);
    assert_contains(list_drivers(PLUGIN), "libpath.so");
    assert_null(strstr(listed.data, "libconda.so"));

    setenv("OCL_ICD_VENDORS", "q.icd", 1);
    setenv("OCL_ICD_FILENAMES", "libone.so::libtwo.so", 1);
    assert_contains(list_drivers(PLUGIN), "libsecond.so");
    assert_contains(listed.data, "OCL_ICD_FILENAMES = libone.so");
    assert_contains(listed.data, "OCL_ICD_FILENAMES = libtwo.so");
    assert_null(strstr(listed.data, "libpath.so"));
}

static void on_signal(int number)
{
    (void)number;
}

static char *describe_process(void)
{
    kiln_text text = {0};
    struct sigaction action;
    stack_t stack;
    for (int number = 1; number < NSIG; number++)
        if (sigaction(number, NULL, &action) == 0)
            kiln_text_print(&text, "%d %p\n", number, (void *)action.sa_handler);
    sigaltstack(NULL, &stack);
    kiln_text_print(&text, "%p\n", stack.ss_sp);
    for (char **entry = environ; *entry; entry++)
        kiln_text_print(&text, "%s\n", *entry);
    return kiln_text_take(&text);
}

static void the_hosts_handlers_and_environment_stay(const void *unused)
{
    (void)unused;
    use_pocl();
    setenv("POCL_CACHE_DIR", in_scratch("cold"), 1);
    (void)signal(SIGUSR1, on_signal);
    (void)signal(SIGINT, SIG_IGN);
    char *before = describe_process();
    assert_ok(open_plugin(PLUGIN));
    expect_sum();
    assert_string_equal(describe_process(), before);
}

static void expect_refusal(const char *words)
{
    void *driver = NULL;
    uint32_t count = 1;
    assert_contains(list_drivers(PLUGIN), words);
    assert_int_equal(plugin->open_driver(pocl, &driver, &info, &count), KILN_ERROR_UNSUPPORTED);
    assert_contains(kiln_failure_message(), words);
}

static void pocl_is_refused_where_it_would_abort(const void *unused)
{
    (void)unused;
    use_pocl();
    put_text("file", "");
    setenv("POCL_CACHE_DIR", "", 1);
    expect_refusal("POCL_CACHE_DIR is empty");
    setenv("POCL_CACHE_DIR", in_scratch("file/below"), 1);
    expect_refusal("cannot write its cache");
    unsetenv("POCL_CACHE_DIR");
    setenv("XDG_CACHE_HOME", in_scratch("file"), 1);
    expect_refusal("file/pocl/kcache");
    setenv("POCL_CACHE_DIR", in_scratch("new/folder"), 1);
    (void)signal(SIGCHLD, SIG_IGN);
    expect_refusal("SIGCHLD");

    (void)signal(SIGCHLD, SIG_DFL);
    assert_ok(open_plugin(PLUGIN));
    void *program = expect_sum(), *other = NULL;
    (void)signal(SIGCHLD, SIG_IGN);
    assert_ok(launch(program, "add", 1, 1, allocate(8), 0, 0));
    assert_int_equal(launch(program, "add", 1, 2, allocate(8), 0, 0), KILN_ERROR_UNSUPPORTED);
    assert_int_equal(build_program(SOURCE, &other), KILN_ERROR_UNSUPPORTED);
    assert_contains(kiln_failure_message(), "SIGCHLD");
}

static void the_schedule_follows_the_device_unless_it_is_set(const void *unused)
{
    (void)unused;
    use_pocl();
    setenv("KILN_OPENCL_SCHEDULE", "auto", 1);
    assert_ok(open_plugin(PLUGIN));
    assert_int_equal(info.kind, KILN_DEVICE_CPU);
    assert_int_equal(info.schedule, KILN_SCHEDULE_CPU);
    setenv("KILN_OPENCL_SCHEDULE", " GPU ", 1);
    assert_ok(open_plugin(PLUGIN));
    assert_int_equal(info.schedule, KILN_SCHEDULE_GPU);
}

static void use_icd2(void)
{
    use_pocl();
    setenv("TEST_REAL_ICD", pocl, 1);
    setenv("OCL_ICD_VENDORS", text_of("%s/drivers/.libs/icd2.so", program_folder()), 1);
    assert_ok(open_plugin(PLUGIN));
}

static void a_driver_of_icd_2_is_given_its_table(const void *unused)
{
    (void)unused;
    use_icd2();
    expect_sum();
}

static void a_device_is_taken_for_what_it_can_do(const void *unused)
{
    (void)unused;
    setenv("TEST_EMULATOR", "1", 1);
    use_icd2();
    assert_int_equal(info.kind, KILN_DEVICE_CPU);
    assert_int_equal(info.max_group_size, 64);
}

/* After a release, an equal handle may be another buffer. */
static void an_unchanged_buffer_is_set_again_only_after_a_release(const void *unused)
{
    (void)unused;
    use_icd2();
    int *arguments_set = dlsym(dlopen(getenv("OCL_ICD_VENDORS"), RTLD_LAZY), "arguments_set");
    void *program = expect_sum(), *memory = allocate(8);
    static const int expected[] = {2, 1, 2, 1};
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        if (i == 2)
            plugin->release(device, allocate(8), 8);
        *arguments_set = 0;
        assert_ok(launch(program, "add", 1, 1, memory, 0, 0));
        assert_int_equal(*arguments_set, expected[i]);
    }
}

static void each_call_of_the_driver_fails(const void *unused)
{
    (void)unused;
    static const char *const faults[] = {"clCreateBuffer",
                                         "clEnqueueWriteBuffer",
                                         "clCreateProgramWithSource",
                                         "clBuildProgram",
                                         "clGetProgramInfo",
                                         "clCreateProgramWithBinary",
                                         "clCreateKernel",
                                         "clSetKernelArg",
                                         "clEnqueueNDRangeKernel",
                                         NULL};
    use_icd2();
    survive_each("TEST_FAILING", faults,
                 "typedef struct { ulong a, b; } words;\n__kernel void run(__global ulong *x, words w) { *x "
                 "+= w.a + w.b; }");
}

static void a_lost_device_stays_lost(const void *unused)
{
    (void)unused;
    use_icd2();
    uint64_t word = 0;
    void *program = expect_sum(), *memory = allocate(sizeof word), *other = NULL;
    setenv("TEST_LOSE_AFTER", "1", 1);
    assert_ok(plugin->wait(device));
    assert_int_equal(plugin->wait(device), KILN_ERROR_DEVICE);
    assert_int_equal(plugin->wait(device), KILN_ERROR_DEVICE);
    assert_int_equal(plugin->read(device, memory, 0, &word, sizeof word), KILN_ERROR_DEVICE);
    assert_int_equal(plugin->write(device, memory, 0, &word, sizeof word), KILN_ERROR_DEVICE);
    assert_int_equal(launch(program, "add", 1, 1, memory, 0, 0), KILN_ERROR_DEVICE);
    assert_int_equal(plugin->allocate(device, 1, &other), KILN_ERROR_DEVICE);
    assert_contains(kiln_failure_message(), "CL_OUT_OF_RESOURCES (-5); restart");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ISOLATED(icd_files_are_read_as_people_save_them),
        ISOLATED(a_bad_icd_file_is_named_with_its_fault),
        ISOLATED(the_loaders_variables_are_followed),
        ISOLATED(the_hosts_handlers_and_environment_stay),
        ISOLATED(pocl_is_refused_where_it_would_abort),
        ISOLATED(the_schedule_follows_the_device_unless_it_is_set),
        ISOLATED(a_driver_of_icd_2_is_given_its_table),
        ISOLATED(a_device_is_taken_for_what_it_can_do),
        ISOLATED(an_unchanged_buffer_is_set_again_only_after_a_release),
        ISOLATED(each_call_of_the_driver_fails),
        ISOLATED(a_lost_device_stays_lost),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
