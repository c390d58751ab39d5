/* kiln-numerics: times one numerical call at a time, for __main__.py. It answers a line for each request:
 *
 *     load NAME FOLDER  chooses the call and takes 0.npy, 1.npy and so on as its inputs; replies with its
 * first result's sum of magnitudes, the bytes of its inputs, and those of scratch WAY SECONDS
 * times it as kiln, libaf or bare; replies with the time and that sum, or with nothing */
#include "calls.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* LAPACK's work arrays take up to four times the matrix, and blocks of some thousand elements. */
enum { SPARE_MULTIPLE = 5, SPARE_ELEMENTS = 1 << 14 };

static struct {
    job native;
    kiln_dtype result_type;
    kiln_shape result_shape;
    const libaf_call *libaf;
    af_array libaf_inputs[MOST_INPUTS];
    const bare_call *bare;
    bare_problem problem;
    size_t pitches[3]; /* the bytes of one matrix of its operands, and of its result */
} chosen;

static size_t bytes_of(const kiln_array *x)
{
    return x ? (size_t)kiln_size(x) * kiln_dtype_size(kiln_dtype_of(x)) : 0;
}

static double magnitude(const kiln_array *x)
{
    double sum = 0;
    kiln_item(kiln_sum(kiln_cast(kiln_abs(x), KILN_F64), KILN_ALL), &sum);
    return sum;
}

/* Memory like that of Kiln's arrays, which lasts until the scope closes. */
static void *memory_of(const kiln_array *x)
{
    kiln_memory memory = {0};
    kiln_get_memory(kiln_contiguous(x), &memory);
    return memory.handle;
}

static kiln_array *laid_out(const kiln_array *x, bool column_major)
{
    return column_major && kiln_rank(x) > 1 ? kiln_swap_axes(x, -1, -2) : kiln_share(x);
}

static uint64_t held_bytes(void)
{
    kiln_memory_usage usage = kiln_device_memory(kiln_get_device());
    return usage.used_bytes + usage.pooled_bytes;
}

/* The pool starts empty and keeps what the call frees, so what it gains is all that the call took. */
static kiln_status run_once(job *job)
{
    kiln_device_empty_pool(kiln_get_device());
    uint64_t before = held_bytes(), inputs = 0, results = 0;
    job->workload->build(job);
    kiln_status status = kiln_eval(job->out[0]);
    for (int i = 0; i < MOST_OUTPUTS && job->out[i] && status == KILN_OK; i++) {
        status = kiln_eval(job->out[i]);
        results += bytes_of(job->out[i]);
    }
    for (int i = 0; i < MOST_INPUTS; i++)
        inputs += bytes_of(job->in[i]);
    int64_t scratch = (int64_t)(held_bytes() - before - results);
    chosen.result_type = kiln_dtype_of(job->out[0]);
    chosen.result_shape = kiln_shape_of(job->out[0]);
    if (status == KILN_OK)
        printf("%.17g %" PRIu64 " %" PRId64, magnitude(job->out[0]), inputs, scratch);
    return status;
}

static kiln_status load(char *request)
{
    const char *name = strsep(&request, " ");
    job *job = &chosen.native;
    job_drop(job);
    for (job->workload = native_calls; job->workload->name && strcmp(job->workload->name, name) != 0;)
        job->workload++;
    for (chosen.libaf = libaf_calls; chosen.libaf->name && strcmp(chosen.libaf->name, name) != 0;)
        chosen.libaf++;
    for (chosen.bare = bare_calls; chosen.bare->name && strcmp(chosen.bare->name, name) != 0;)
        chosen.bare++;
    kiln_status status = job->workload->name && request ? KILN_OK : KILN_ERROR_ARGUMENT;
    for (int i = 0; i < MOST_INPUTS && status == KILN_OK; i++) {
        char path[4096];
        snprintf(path, sizeof path, "%s/%d.npy", request, i);
        if (access(path, F_OK) == 0)
            status = kiln_assign(&job->in[i], kiln_load_npy(path));
    }
    return status == KILN_OK ? run_once(job) : status;
}

/* The other ways stand in for a native call, so that one clock times all. Their output is a stored array. */
static kiln_status time_in_place_of_native(void (*build)(job *job), double seconds, timing *result)
{
    job stand_in = {.workload = &(workload){.build = build}, .out = {chosen.native.in[0]}};
    return job_time(&stand_in, seconds, result);
}

static void call_libaf(job *job)
{
    (void)job;
    must(af_eval(chosen.libaf->call(chosen.libaf_inputs)));
    collect(0);
}

static af_array imported(const kiln_array *x)
{
    static const af_dtype types[] = {
        [KILN_U8] = u8, [KILN_F32] = f32, [KILN_F64] = f64, [KILN_C64] = c32, [KILN_C128] = c64};
    dim_t dims[] = {1, 1, 1, 1};
    for (int i = 0; i < kiln_rank(x); i++)
        dims[i] = kiln_length(x, -1 - i);
    af_array result = NULL;
    must(af_create_array(&result, memory_of(x), 4, dims, types[kiln_dtype_of(x)]));
    return result;
}

static kiln_status time_libaf(double seconds, timing *result, double *sum)
{
    int count = 0;
    for (; count < MOST_INPUTS && chosen.native.in[count]; count++)
        chosen.libaf_inputs[count] = imported(laid_out(chosen.native.in[count], chosen.libaf->matrices));
    must(af_sum_all(sum, &(double){0}, AF(cast, AF(abs, chosen.libaf->call(chosen.libaf_inputs)), f64)));
    collect(0);
    kiln_status status = time_in_place_of_native(call_libaf, seconds, result);
    while (count > 0)
        must(af_release_array(chosen.libaf_inputs[--count]));
    return status;
}

static void call_bare(job *job)
{
    (void)job;
    chosen.bare->call(&chosen.problem);
}

/* The library takes one matrix at a time. */
static void call_bare_on_batch(job *job)
{
    (void)job;
    bare_problem p = chosen.problem;
    for (int i = 0; i < p.batch; i++) {
        chosen.bare->call(&p);
        p.in[0] = (const char *)p.in[0] + chosen.pitches[0];
        p.in[1] = (const char *)p.in[1] + chosen.pitches[1];
        p.result = (char *)p.result + chosen.pitches[2];
    }
}

static void *zeroed(int64_t elements)
{
    return memory_of(kiln_zeros(KILN_C128, KILN_SHAPE(elements)));
}

static kiln_status time_bare(double seconds, timing *result, double *sum)
{
    const kiln_array *a = chosen.native.in[0], *b = chosen.native.in[1];
    bare_problem *p = &chosen.problem;
    *p = (bare_problem){.dtype = kiln_dtype_of(a),
                        .size = kiln_dtype_size(kiln_dtype_of(a)),
                        .batch = kiln_rank(a) > 2 ? (int)kiln_length(a, 0) : 1,
                        .rows = kiln_rank(a) > 1 ? (int)kiln_length(a, -2) : 1,
                        .columns = (int)kiln_length(a, -1),
                        .width = b && kiln_rank(b) > 1 ? (int)kiln_length(b, -1) : 1,
                        .spare_size = SPARE_ELEMENTS};
    for (int i = 0; i < 2 && chosen.native.in[i]; i++)
        p->in[i] = memory_of(laid_out(chosen.native.in[i], chosen.bare->column_major));
    if (chosen.bare->column_major)
        p->spare_size += SPARE_MULTIPLE * (int)kiln_size(a) / p->batch;
    for (int i = 0; i < 4; i++)
        p->spare[i] = zeroed(p->spare_size);
    const kiln_array *all[] = {a, b, kiln_zeros(chosen.result_type, chosen.result_shape)};
    for (int i = 0; i < 3; i++)
        chosen.pitches[i] = bytes_of(all[i]) / (size_t)p->batch;
    p->result = zeroed(kiln_size(all[2]) + p->spare_size);
    kiln_status status =
        time_in_place_of_native(p->batch > 1 ? call_bare_on_batch : call_bare, seconds, result);
    *sum = magnitude(kiln_from_host(p->result, chosen.result_type, chosen.result_shape));
    return status;
}

static kiln_status measure(const char *way, double seconds)
{
    timing timing = {0};
    double sum = 0;
    kiln_status status = KILN_OK;
    if (!chosen.native.in[0])
        return KILN_ERROR_ARGUMENT;
    if (strcmp(way, "kiln") == 0)
        status = job_time(&chosen.native, seconds, &timing);
    else if (strcmp(way, "libaf") == 0 && chosen.libaf->name)
        status = time_libaf(seconds, &timing, &sum);
    else if (strcmp(way, "bare") == 0 && chosen.bare->name)
        status = time_bare(seconds, &timing, &sum);
    if (status == KILN_OK && timing.evaluations > 0)
        printf("%g %.17g", timing.median, sum);
    return status;
}

int main(void)
{
    char line[4000];
    kiln_scope *variables = kiln_scope_open();
    while (fgets(line, sizeof line, stdin)) {
        line[strcspn(line, "\n")] = '\0';
        char *rest = line;
        const char *verb = strsep(&rest, " ");
        kiln_scope *scope = kiln_scope_open();
        kiln_status status = !rest                       ? KILN_ERROR_ARGUMENT
                             : strcmp(verb, "load") == 0 ? load(rest)
                                                         : measure(verb, strtod(rest, NULL));
        if (status != KILN_OK)
            printf("error in '%s': %s", verb, kiln_error());
        kiln_scope_close(scope);
        if (puts("") < 0 || fflush(stdout) != 0)
            break;
    }
    job_drop(&chosen.native);
    kiln_scope_close(variables);
    return 0;
}
