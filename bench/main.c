/* kiln-bench: times the workloads on Kiln, for a person at a terminal or for bench/compare.py. */
#include "workload.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>

static const char USAGE[] =
    "Usage: kiln-bench [OPTION]... [WORKLOAD or GROUP]...\n"
    "Times the workloads, or those named, on the backend that KILN_BACKENDS chooses.\n\n"
    "  --scale N    N times the elements, up to 16 (1)\n"
    "  --f64        f64 in place of f32\n"
    "  --odd        make every even length one longer\n"
    "  --seconds S  of sampling for each workload (0.3)\n"
    "  --cpu-time   count CPU time; with OMP_NUM_THREADS=1, for a busy machine\n"
    "  --list       describe the workloads, as JSON\n"
    "  --serve      answer compare.py's requests\n";

/* Past this, the largest input has more elements than the peers' 32-bit hash can count. */
static const double GREATEST_SCALE = 16;

typedef struct options {
    variant variant;
    double seconds;
    bool list, serve, cpu_time;
} options;

static bool show(const workload *workload, const options *options)
{
    job job = {0};
    timing timing;
    bool good = job_load(&job, workload, options->variant) == KILN_OK;
    job.cpu_time = options->cpu_time;
    good = good && job_time(&job, options->seconds, &timing) == KILN_OK;
    if (good)
        printf("%-18s %11.5f %11.5f %9" PRIu64 " %12" PRIu64 " %11.1f\n", workload->name, timing.median * 1e3,
               timing.fastest * 1e3, timing.launches, timing.interpreted,
               (double)timing.bytes_stored / 0x1p20);
    else
        printf("%-18s %s\n", workload->name, kiln_error());
    fflush(stdout);
    job_drop(&job);
    return good;
}

static int show_all(int count, char **names, const options *options)
{
    for (int i = 0; i < count; i++) {
        if (!find_workload(names[i])) {
            fprintf(stderr, "kiln-bench: no workload or group is called %s; --list shows them\n", names[i]);
            return 2;
        }
    }
    kiln_device *device = kiln_get_device();
    if (!device) {
        fprintf(stderr, "kiln-bench: %s\n", kiln_error());
        return 1;
    }
    printf("%s: %s\n%-18s %11s %11s %9s %12s %11s\n", kiln_device_backend(device), kiln_device_name(device),
           "", "median ms", "fastest ms", "launches", "interpreted", "MiB stored");
    bool good = true;
    for (size_t i = 0; i < workload_count; i++) {
        bool wanted = count == 0;
        for (int j = 0; j < count; j++)
            wanted |= is_named(&workloads[i], names[j]);
        good &= !wanted || show(&workloads[i], options);
    }
    return !good;
}

static double number_up_to(double greatest, const char *option, const char *text)
{
    char *end = NULL;
    double number = strtod(text, &end);
    if (*end || !(number > 0 && number <= greatest)) {
        fprintf(stderr, "kiln-bench: %s is '%s'; give a number above 0 and up to %g\n", option, text,
                greatest);
        exit(2);
    }
    return number;
}

int main(int argc, char **argv)
{
    static const struct option known[] = {{"scale", required_argument, NULL, 'x'},
                                          {"seconds", required_argument, NULL, 't'},
                                          {"f64", no_argument, NULL, 'd'},
                                          {"odd", no_argument, NULL, 'o'},
                                          {"list", no_argument, NULL, 'l'},
                                          {"serve", no_argument, NULL, 's'},
                                          {"cpu-time", no_argument, NULL, 'c'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    options options = {.variant.scale = 1, .seconds = 0.3};
    for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        if (option == 'h' || option == '?') {
            fputs(USAGE, option == 'h' ? stdout : stderr);
            return option == 'h' ? 0 : 2;
        }
        if (option == 'x')
            options.variant.scale = number_up_to(GREATEST_SCALE, "--scale", optarg);
        if (option == 't')
            options.seconds = number_up_to(3600, "--seconds", optarg);
        options.variant.f64 |= option == 'd';
        options.variant.odd |= option == 'o';
        options.cpu_time |= option == 'c';
        options.list |= option == 'l';
        options.serve |= option == 's';
    }
    if (options.list) {
        print_catalogue(stdout, options.variant);
        return 0;
    }
    return options.serve ? serve(options.variant, NULL) : show_all(argc - optind, argv + optind, &options);
}
