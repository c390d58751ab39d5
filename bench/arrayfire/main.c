/* kiln-bench-af: runs each workload through the native API and through libaf, checks that the results agree,
 * and compares the times. */
#include "twin.h"

#include <getopt.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char USAGE[] =
    "Usage: kiln-bench-af [-x SCALE] [-t SECONDS] [-c] [--f64] [--odd] [--serve] [WORKLOAD or GROUP]...\n"
    "The options are kiln-bench's; the short ones are its --scale, --seconds and --cpu-time.\n";

/* Of the sum of a result's magnitudes: what another order of rounding may cost. */
static const double TOLERANCE = 1e-4;

enum { TURNS = 4 };

static kiln_status adopt(job *job);
static const foreign_api through_libaf = {adopt, twin_evaluate, twin_fetch, twin_drop};

static kiln_status adopt(job *job)
{
    formula *found = find_formula(job->workload->formula);
    if (!found)
        return kiln_set_error(KILN_ERROR_UNSUPPORTED, "there is no formula for libaf");
    suit_inputs(found, twin_adopt(job));
    twin_use(found);
    job->api = &through_libaf;
    return KILN_OK;
}

static bool results_agree(job *job)
{
    kiln_scope *scope = kiln_scope_open();
    kiln_array *native[MOST_OUTPUTS];
    bool agree = true;
    kiln_seed(0);
    must(af_set_seed(0));
    job->workload->build(job);
    memcpy(native, job->out, sizeof native);
    job->api->fetch(job);
    for (int i = 0; i < MOST_OUTPUTS && native[i]; i++) {
        double error = NAN, size = NAN;
        kiln_item(kiln_sum(kiln_abs(kiln_sub(kiln_cast(native[i], KILN_F64), job->out[i])), KILN_ALL),
                  &error);
        kiln_item(kiln_sum(kiln_abs(native[i]), KILN_ALL), &size);
        agree &= error <= size * fmax(TOLERANCE, job->workload->tolerance);
    }
    kiln_scope_close(scope);
    return agree;
}

/* Keeps the best of several turns, since the machine's speed drifts by more than the two differ. */
static bool take_turn(job *twinned, const foreign_api *api, double seconds, timing *best)
{
    timing latest;
    twinned->api = api;
    if (job_time(twinned, seconds, &latest) != KILN_OK)
        return false;
    *best = latest.median < best->median ? latest : *best;
    return true;
}

static bool time_both(job *twinned, double seconds)
{
    timing ours = {.median = INFINITY}, theirs = ours;
    bool good = true;
    for (int turn = 0; good && turn < TURNS; turn++)
        good = take_turn(twinned, NULL, seconds / TURNS, &ours) &&
               take_turn(twinned, &through_libaf, seconds / TURNS, &theirs);
    twinned->api = &through_libaf;
    if (good)
        printf("%-18s %11.5f %11.5f %6.2f %6" PRIu64 " %6" PRIu64 " %11" PRIu64 " %11" PRIu64 "\n",
               twinned->workload->name, ours.median * 1e3, theirs.median * 1e3, theirs.median / ours.median,
               ours.launches, theirs.launches, ours.bytes_stored, theirs.bytes_stored);
    return good;
}

static bool compare(const workload *workload, variant variant, double seconds, bool cpu_time)
{
    job job = {0};
    bool loaded = job_load(&job, workload, variant) == KILN_OK && through_libaf.adopt(&job) == KILN_OK;
    job.cpu_time = cpu_time;
    const char *trouble = !loaded                     ? kiln_error()
                          : !results_agree(&job)      ? "the results differ"
                          : !time_both(&job, seconds) ? kiln_error()
                                                      : NULL;
    if (trouble)
        printf("%-18s %s\n", workload->name, trouble);
    fflush(stdout);
    job_drop(&job);
    return !trouble;
}

static bool is_wanted(const workload *workload, char **names)
{
    bool wanted = !*names;
    for (; *names; names++)
        wanted |= is_named(workload, *names);
    return wanted;
}

int main(int argc, char **argv)
{
    variant variant = {.scale = 1};
    double seconds = 0.3;
    bool cpu_time = false, serving = false, good = true;
    static const struct option known[] = {{"f64", no_argument, NULL, 'd'},
                                          {"odd", no_argument, NULL, 'o'},
                                          {"serve", no_argument, NULL, 's'},
                                          {0}};
    for (int option; (option = getopt_long(argc, argv, "x:t:c", known, NULL)) != -1;) {
        char *end = NULL;
        double *number = option == 'x' ? &variant.scale : option == 't' ? &seconds : NULL;
        if (option == '?' || (number && !((*number = strtod(optarg, &end)) > 0 && *number <= 16 && !*end))) {
            fputs(USAGE, stderr);
            return 2;
        }
        cpu_time |= option == 'c';
        variant.f64 |= option == 'd';
        variant.odd |= option == 'o';
        serving |= option == 's';
    }
    if (serving)
        return serve(variant, &through_libaf);
    must(af_info());
    printf("%-18s %11s %11s %6s %13s %23s\n", "", "native ms", "libaf ms", "ratio", "launches",
           "bytes stored");
    size_t compared = 0;
    for (const workload *each = workloads; each < workloads + workload_count; each++)
        if (is_wanted(each, argv + optind))
            good &= compare(each, variant, seconds, cpu_time), compared++;
    if (compared == 0)
        fputs("kiln-bench-af: no workload or group has such a name; kiln-bench --list shows them\n", stderr);
    return !good || compared == 0;
}
