/* The configurations, each of which is only a set of environment variables, and the running of a test program
 * in each of them. */
#include "internal.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct configuration {
    const char *name;
    char *variables[8]; /* TEST_SAMPLE picks the part of a cross product that harness_sampled keeps */
    bool tier;          /* one of the two whose bits must agree */
} configuration;

static const configuration configurations[] = {
#ifdef TEST_WITH_CPU
    {"cpu-interpret", {"KILN_BACKENDS=cpu", "KILN_CPU_TIER=interpret", "TEST_SAMPLE=0"}, true},
    {"cpu-compile", {"KILN_BACKENDS=cpu", "KILN_CPU_TIER=compile", "TEST_SAMPLE=0"}, true},
#endif
#ifdef TEST_WITH_OPENCL
    {"opencl-cpu-schedule", {"KILN_BACKENDS=opencl:cpu", "KILN_OPENCL_SCHEDULE=cpu", "TEST_SAMPLE=1"}, false},
    {"opencl-gpu-schedule", {"KILN_BACKENDS=opencl:cpu", "KILN_OPENCL_SCHEDULE=gpu", "TEST_SAMPLE=2"}, false},
#endif
#ifdef TEST_SIMULATOR
    {"cuda-simulated",
     {"KILN_BACKENDS=cuda", "KILN_NVRTC=" TEST_SIMULATOR, "LD_LIBRARY_PATH=" TEST_SIMULATOR, "TEST_SAMPLE=3"},
     false},
#endif
    {0}};

static FILE *digests[2];

static int run_in(const configuration *chosen, FILE *digest, char **argv)
{
    printf("=== %s\n", chosen->name);
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        for (char *const *variable = chosen->variables; *variable; variable++)
            putenv(*variable);
        /* These tests are not of the guard, and on a busy machine a good driver can outlast its default. */
        setenv("KILN_PROBE_TIMEOUT", "600", 0);
        if (digest)
            setenv("TEST_DIGEST", harness_format("%d", fileno(digest)), 1);
        execv("/proc/self/exe", argv);
        _exit(EXIT_FAILURE);
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) != child)
        return EXIT_FAILURE;
    if (WIFEXITED(status))
        return WEXITSTATUS(status);
    printf("%s: %s\n", chosen->name, strsignal(WTERMSIG(status)));
    return EXIT_FAILURE;
}

static void the_two_tiers_give_the_same_bits(void **state)
{
    (void)state;
    char first[512], second[512];
    int differences = 0;
    rewind(digests[0]);
    rewind(digests[1]);
    while (fgets(first, sizeof first, digests[0])) {
        assert_non_null(fgets(second, sizeof second, digests[1]));
        if (strcmp(first, second) != 0 && differences++ < 20)
            print_error("the tiers differ: %s", first);
    }
    assert_null(fgets(second, sizeof second, digests[1]));
    assert_int_equal(differences, 0);
}

int harness_run_configurations(char **argv)
{
    const char *filter = getenv("TEST_CONFIGURATION");
    int passed = 0, failed = 0, tiers = 0;
    for (const configuration *next = configurations; next->name; next++) {
        if (filter && !strstr(next->name, filter))
            continue;
        FILE *digest = next->tier ? tmpfile() : NULL;
        int status = next->tier && !digest ? EXIT_FAILURE : run_in(next, digest, argv);
        passed += status == EXIT_SUCCESS;
        failed += status != EXIT_SUCCESS && status != EXIT_SKIPPED;
        if (digest && status == EXIT_SUCCESS)
            digests[tiers++] = digest;
        else if (digest)
            fclose(digest);
    }
    const struct CMUnitTest comparison[] = {cmocka_unit_test(the_two_tiers_give_the_same_bits)};
    if (tiers == 2)
        failed += cmocka_run_group_tests(comparison, NULL, NULL);
    if (failed > 0)
        return EXIT_FAILURE;
    return passed > 0 ? EXIT_SUCCESS : EXIT_SKIPPED;
}
