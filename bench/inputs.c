/* Makes a workload's inputs on the device, from a hash of each element's position, and describes them so
 * that bench/peers/peer.py makes the same bits. No large file is written and nothing is uploaded. */
#include "workload.h"

#include <inttypes.h>
#include <malloc.h>
#include <math.h>
#include <string.h>

/* What rounding may cost a long sum or a chain of functions, relative to the result. */
static const double F32_TOLERANCE = 1e-4, F64_TOLERANCE = 1e-9;

/* Leaves a stencil an interior at the smallest scales. */
enum { SHORTEST_LENGTH = 4 };

/* Added to an input's seed for 24 more bits; past the seed of any input. */
enum { SECOND_SEED = 16 };

static int64_t length_of(extent extent, variant variant)
{
    if (extent.growth == 0)
        return extent.length | variant.odd;
    int64_t length = llround((double)extent.length * pow(variant.scale, extent.growth));
    return (length < SHORTEST_LENGTH ? SHORTEST_LENGTH : length) | variant.odd;
}

static kiln_shape shape_of(const input *input, variant variant)
{
    int64_t sizes[] = {length_of(input->shape[0], variant), length_of(input->shape[1], variant)};
    return kiln_shape_from(input->shape[1].length ? 2 : 1, sizes);
}

static size_t input_count(const workload *workload)
{
    size_t count = 0;
    while (count < MOST_INPUTS && workload->inputs[count].shape[0].length)
        count++;
    return count;
}

static bool is_f64(const workload *workload, variant variant)
{
    return workload->f64 || variant.f64;
}

/* 24 mixed bits for each position. */
static kiln_array *hash(kiln_shape shape, size_t seed, kiln_dtype dtype)
{
    kiln_array *x = kiln_add(kiln_iota(KILN_U32, shape), seed * 0x1234567);
    x = kiln_mul(kiln_bitwise_xor(x, kiln_shift_right(x, 16)), 0x21F0AAAD);
    x = kiln_mul(kiln_bitwise_xor(x, kiln_shift_right(x, 15)), 0x735A2D97);
    return kiln_cast(kiln_shift_right(x, 8), dtype);
}

static kiln_array *generate(const input *input, size_t seed, kiln_dtype dtype, variant variant)
{
    kiln_shape shape = shape_of(input, variant);
    if (input->positions_in.length) {
        kiln_array *bits = kiln_bitwise_or(kiln_shift_left(hash(shape, seed, KILN_I64), 24),
                                           hash(shape, seed + SECOND_SEED, KILN_I64));
        return kiln_remainder(bits, length_of(input->positions_in, variant));
    }
    kiln_array *unit = kiln_mul(hash(shape, seed, dtype), 0x1p-24);
    if (dtype == KILN_F64)
        unit = kiln_add(unit, kiln_mul(hash(shape, seed + SECOND_SEED, dtype), 0x1p-48));
    return kiln_add(kiln_mul(unit, input->span), input->low);
}

kiln_status job_load(job *job, const workload *workload, variant variant)
{
    job_drop(job);
    job->workload = workload;
    job->dtype = is_f64(workload, variant) ? KILN_F64 : KILN_F32;
    job->draws = length_of(workload->draws, variant);
    kiln_status status = KILN_OK;
    for (size_t i = 0; status == KILN_OK && i < input_count(workload); i++) {
        kiln_scope *scope = kiln_scope_open();
        job->in[i] = kiln_scope_return(scope, generate(&workload->inputs[i], i + 1, job->dtype, variant));
        status = kiln_eval(job->in[i]);
    }
    if (status == KILN_OK)
        status = kiln_sync();
    kiln_device_empty_pool(kiln_get_device());
    return status;
}

void job_free_inputs(job *job)
{
    for (size_t i = 0; i < MOST_INPUTS; i++) {
        kiln_release(job->in[i]);
        job->in[i] = NULL;
    }
    kiln_device_empty_pool(kiln_get_device());
    malloc_trim(0);
}

void job_drop(job *job)
{
    if (job->api)
        job->api->drop();
    job_free_inputs(job);
    *job = (struct job){0};
}

bool is_named(const workload *workload, const char *name)
{
    return strcmp(workload->name, name) == 0 || strcmp(workload->group, name) == 0;
}

const workload *find_workload(const char *name)
{
    for (size_t i = 0; i < workload_count; i++)
        if (is_named(&workloads[i], name))
            return &workloads[i];
    return NULL;
}

static void print_input(FILE *file, const input *input, size_t seed, const char *dtype, variant variant)
{
    kiln_shape shape = shape_of(input, variant);
    fprintf(file, "{\"shape\": [%" PRId64, shape.size[0]);
    if (shape.rank > 1)
        fprintf(file, ", %" PRId64, shape.size[1]);
    fprintf(file, "], \"seed\": %zu, \"low\": %.17e, ", seed, input->low);
    if (input->positions_in.length)
        fprintf(file, "\"dtype\": \"int64\", \"span\": %" PRId64 "}",
                length_of(input->positions_in, variant));
    else
        fprintf(file, "\"dtype\": \"%s\", \"span\": %.17e}", dtype, input->span);
}

static void print_workload(FILE *file, const workload *workload, variant variant)
{
    bool f64 = is_f64(workload, variant);
    const char *dtype = f64 ? "float64" : "float32";
    double tolerance =
        fmax(f64 ? F64_TOLERANCE : F32_TOLERANCE, workload->tolerance / sqrt(fmin(variant.scale, 1)));
    fprintf(file,
            "\"%s\": {\"name\": \"%s\", \"group\": \"%s\", \"formula\": \"%s\", \"dtype\": \"%s\", "
            "\"tolerance\": %g, \"read_back\": %d, \"memory_bound\": %d, \"in_place\": %d, "
            "\"draws\": %" PRId64 ", \"inputs\": [",
            workload->name, workload->name, workload->group, workload->formula, dtype, tolerance,
            workload->read_back, workload->memory_bound, workload->in_place,
            workload->draws.length ? length_of(workload->draws, variant) : 0);
    for (size_t i = 0; i < input_count(workload); i++) {
        fputs(i ? ", " : "", file);
        print_input(file, &workload->inputs[i], i + 1, dtype, variant);
    }
    fputs("]}", file);
}

void print_catalogue(FILE *file, variant variant)
{
    for (size_t i = 0; i < workload_count; i++) {
        fputs(i ? ",\n " : "{", file);
        print_workload(file, &workloads[i], variant);
    }
    fputs("}\n", file);
}
