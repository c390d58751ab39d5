/* Times a workload, and condenses its results for comparison. bench/peers/__main__.py does both the same way.
 */
#include "clock.h"
#include "workload.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/wait.h>

/* Short evaluations are timed in batches this long, so that reading the clock does not count. */
static const double SAMPLE_SECONDS = 200e-6;

/* Of the sampling time, spent first on filling pools and caches and on waking threads. */
static const double WARM_UP_SHARE = 0.25;

/* The CPU plugin compiles a kernel that has cost about a millisecond. One that has not come to that in this
 * time is too small a part of the workload to matter, or there is no compiler. */
static const double HEATING_SECONDS = 0.3;

enum {
    FEWEST_SAMPLES = 3, /* the fewest that have a median */
    LEARNING_RUNS = 4,  /* the first runs may each need new kernels, whose compilation is no warming up */
    MOST_SAMPLES = 1 << 14,
    DIGEST_BLOCKS = 64,  /* enough that a result in the wrong order has other sums */
    SAMPLE_STRIDE = 7919 /* a prime, so that the samples fall in different columns */
};

static size_t output_count(const job *job)
{
    size_t count = 1;
    while (count < MOST_OUTPUTS && job->out[count])
        count++;
    return count;
}

static kiln_status compute(job *job)
{
    double number = 0;
    job->workload->build(job);
    if (job->workload->read_back)
        return kiln_item(job->out[0], &number);
    kiln_status status = kiln_eval_list(output_count(job), (const kiln_array *const *)job->out);
    return status == KILN_OK ? kiln_sync() : status;
}

/* What is timed: building the expression, evaluating it, waiting for it and freeing it. */
static kiln_status evaluate(job *job, uint64_t times)
{
    kiln_status status = KILN_OK;
    for (uint64_t i = 0; job->api && i < times; i++)
        job->api->evaluate(job);
    for (uint64_t i = 0; !job->api && status == KILN_OK && i < times; i++) {
        kiln_scope *scope = kiln_scope_open();
        status = compute(job);
        kiln_scope_close(scope);
    }
    return status;
}

static bool is_to_interpret(void)
{
    const char *tier = getenv("KILN_CPU_TIER");
    return tier && strcasecmp(tier, "interpret") == 0;
}

/* The only children that this process has are the CPU plugin's compilers. */
static bool is_compiling(void)
{
    siginfo_t ended = {0};
    return waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 && ended.si_pid == 0;
}

/* Evaluates for `seconds`, and on until nothing is interpreted or no more gets compiled. Notes the counts and
 * the time of the last run. */
static kiln_status warm_up(job *job, double seconds, timing *last)
{
    double start = seconds_now(), changed = start, patience = is_to_interpret() ? 0 : HEATING_SECONDS;
    for (int runs = 0;; runs++) {
        kiln_counters before = kiln_get_counters();
        double began = seconds_now();
        kiln_status status = evaluate(job, 1);
        double ended = seconds_now();
        kiln_counters after = kiln_get_counters();
        *last = (timing){.fastest = ended - began,
                         .launches = after.launches - before.launches,
                         .interpreted = after.interpreted - before.interpreted,
                         .bytes_stored = after.bytes_stored - before.bytes_stored};
        if (last->interpreted && is_compiling())
            changed = ended;
        if (after.kernels != before.kernels && runs < LEARNING_RUNS)
            start = ended;
        bool settled = !last->interpreted || ended - changed >= patience;
        if (status != KILN_OK || (settled && ended - start >= seconds))
            return status;
    }
}

static double sample_clock(const job *job)
{
    struct timespec used;
    if (!job->cpu_time || clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used) != 0)
        return seconds_now();
    return (double)used.tv_sec + (double)used.tv_nsec * 1e-9;
}

static int ascending(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

kiln_status job_time(job *job, double seconds, timing *result)
{
    static double samples[MOST_SAMPLES];
    size_t count = 0;
    kiln_status status = warm_up(job, seconds * WARM_UP_SHARE, result);
    if (status != KILN_OK)
        return status;
    uint64_t batch = (uint64_t)fmax(1, SAMPLE_SECONDS / fmax(result->fastest, 1e-8));
    double deadline = seconds_now() + seconds;
    while (status == KILN_OK && count < MOST_SAMPLES &&
           (count < FEWEST_SAMPLES || seconds_now() < deadline)) {
        double start = sample_clock(job);
        status = evaluate(job, batch);
        double spent = sample_clock(job) - start;
        /* The run that set the batch may have compiled or been interrupted, and the clock itself takes time.
         */
        if (spent < SAMPLE_SECONDS / 4 && status == KILN_OK) {
            batch *= 4;
            continue;
        }
        samples[count++] = spent / (double)batch;
    }
    qsort(samples, count, sizeof *samples, ascending);
    result->median = (samples[(count - 1) / 2] + samples[count / 2]) / 2;
    result->fastest = samples[0];
    result->evaluations = count * batch;
    return status;
}

static double element(const void *data, kiln_dtype dtype, int64_t i)
{
    if (dtype == KILN_F32)
        return ((const float *)data)[i];
    return dtype == KILN_F64 ? ((const double *)data)[i] : (double)((const int64_t *)data)[i];
}

static void print_numbers(FILE *file, const char *name, const double *numbers, int64_t count)
{
    fprintf(file, "\"%s\": [", name);
    for (int64_t i = 0; i < count; i++) {
        fputs(i ? ", " : "", file);
        if (isfinite(numbers[i]))
            fprintf(file, "%.17g", numbers[i]);
        else
            fputs("NaN", file);
    }
    fputs("], ", file);
}

/* For each of some equal blocks of a result: one element, the sum, and the sum of magnitudes. They are taken
 * on the host, so that Kiln does not vouch for itself. */
static void print_blocks(FILE *file, const kiln_array *array, const void *data)
{
    double samples[DIGEST_BLOCKS], sums[DIGEST_BLOCKS], magnitudes[DIGEST_BLOCKS];
    kiln_dtype dtype = kiln_dtype_of(array);
    kiln_shape shape = kiln_shape_of(array);
    int64_t size = kiln_size(array), count = size < DIGEST_BLOCKS ? size : DIGEST_BLOCKS;
    for (int64_t block = 0; block < count; block++) {
        int64_t start = size * block / count, end = size * (block + 1) / count;
        double sum = 0, magnitude = 0;
        for (int64_t i = start; i < end; i++) {
            sum += element(data, dtype, i);
            magnitude += fabs(element(data, dtype, i));
        }
        samples[block] = element(data, dtype, start + block * SAMPLE_STRIDE % (end - start));
        sums[block] = sum;
        magnitudes[block] = magnitude;
    }
    fputs("{", file);
    print_numbers(file, "samples", samples, count);
    print_numbers(file, "sums", sums, count);
    print_numbers(file, "magnitudes", magnitudes, count);
    fprintf(file, "\"bytes\": %zu, \"shape\": [", (size_t)size * kiln_dtype_size(dtype));
    for (int axis = 0; axis < shape.rank; axis++)
        fprintf(file, "%s%" PRId64, axis ? ", " : "", shape.size[axis]);
    fputs("]}", file);
}

static kiln_status read_outputs(const job *job, void *data[MOST_OUTPUTS])
{
    kiln_status status = KILN_OK;
    for (size_t i = 0; status == KILN_OK && i < output_count(job); i++) {
        size_t bytes = (size_t)kiln_size(job->out[i]) * kiln_dtype_size(kiln_dtype_of(job->out[i]));
        data[i] = malloc(bytes + 1);
        status = kiln_to_host(job->out[i], data[i], bytes);
    }
    return status;
}

kiln_status job_print_digest(job *job, FILE *file)
{
    void *data[MOST_OUTPUTS] = {NULL};
    timing last;
    kiln_status status = warm_up(job, 0, &last);
    if (status != KILN_OK)
        return status;
    kiln_scope *scope = kiln_scope_open();
    status = compute(job);
    if (status == KILN_OK && job->api)
        job->api->fetch(job);
    if (status == KILN_OK)
        status = read_outputs(job, data);
    for (size_t i = 0; status == KILN_OK && i < output_count(job); i++) {
        fputs(i ? ", " : "{\"outputs\": [", file);
        print_blocks(file, job->out[i], data[i]);
        fputs(i + 1 == output_count(job) ? "]}\n" : "", file);
    }
    for (size_t i = 0; i < MOST_OUTPUTS; i++)
        free(data[i]);
    kiln_scope_close(scope);
    return status;
}
