/* Each workload as a user of Kiln writes it, and the table of their inputs. bench/peers holds the same
 * formulas for the other libraries. */
#include "fields.h"
#include "trials.h"

#include <math.h>

static const double RATE = 0.02, VOLATILITY = 0.3, SOFTENING = 0.01;
enum { ROW_STEPS = 32 };

static void chain(job *job)
{
    kiln_array *a = job->in[0], *b = job->in[1], *c = job->in[2];
    job->out[0] = kiln_add(kiln_mul(kiln_mul(1.5, a), b), kiln_div(kiln_sub(c, a), 4));
}

static void distance(job *job)
{
    job->out[0] = kiln_sum(kiln_square(kiln_sub(job->in[0], job->in[1])), KILN_ALL);
}

static kiln_array *normal_cdf(const kiln_array *x)
{
    return kiln_add(0.5, kiln_mul(0.5, kiln_erf(kiln_mul(x, M_SQRT1_2))));
}

static void black_scholes(job *job)
{
    kiln_array *spot = job->in[0], *strike = job->in[1], *years = job->in[2];
    kiln_array *spread = kiln_mul(VOLATILITY, kiln_sqrt(years));
    kiln_array *drift = kiln_mul(RATE + VOLATILITY * VOLATILITY / 2, years);
    kiln_array *d1 = kiln_div(kiln_add(kiln_log(kiln_div(spot, strike)), drift), spread);
    kiln_array *discounted = kiln_mul(strike, kiln_exp(kiln_mul(-RATE, years)));
    kiln_array *call =
        kiln_sub(kiln_mul(spot, normal_cdf(d1)), kiln_mul(discounted, normal_cdf(kiln_sub(d1, spread))));
    job->out[0] = call;
    job->out[1] = kiln_add(kiln_sub(call, spot), discounted);
}

static void softmax(job *job)
{
    kiln_axes rows = KILN_KEEP(KILN_AXIS(1));
    kiln_array *e = kiln_exp(kiln_sub(job->in[0], kiln_max(job->in[0], rows)));
    job->out[0] = kiln_div(e, kiln_sum(e, rows));
}

static void standardize(job *job)
{
    kiln_array *x = job->in[0];
    job->out[0] = kiln_div(kiln_sub(x, kiln_mean(x, KILN_AXIS(0))), kiln_std(x, KILN_AXIS(0), 0));
}

static void nearest(job *job)
{
    kiln_array *offsets = kiln_sub(kiln_expand_dims(job->in[0], 1), job->in[1]);
    job->out[0] = kiln_argmin(kiln_sum(kiln_square(offsets), KILN_AXIS(2)), KILN_AXIS(1));
}

static void nbody(job *job)
{
    kiln_array *d[3];
    for (int axis = 0; axis < 3; axis++)
        d[axis] = kiln_sub(job->in[axis], kiln_expand_dims(job->in[axis], 1));
    kiln_array *squared =
        kiln_add(kiln_add(kiln_add(kiln_square(d[0]), kiln_square(d[1])), kiln_square(d[2])), SOFTENING);
    kiln_array *pull = kiln_div(job->in[3], kiln_mul(squared, kiln_sqrt(squared)));
    for (int axis = 0; axis < 3; axis++)
        job->out[axis] = kiln_sum(kiln_mul(d[axis], pull), KILN_AXIS(1));
}

static void stencil(job *job)
{
    kiln_array *u = job->in[0];
    kiln_subscript inner = KILN_RANGE(1, -1), before = KILN_UNTIL(-2), after = KILN_FROM(2);
    kiln_array *centre = kiln_slice(u, KILN_INDEX(inner, inner));
    kiln_array *sum =
        kiln_add(kiln_slice(u, KILN_INDEX(before, inner)), kiln_slice(u, KILN_INDEX(after, inner)));
    sum = kiln_add(sum, kiln_slice(u, KILN_INDEX(inner, before)));
    sum = kiln_add(sum, kiln_slice(u, KILN_INDEX(inner, after)));
    job->out[0] = kiln_add(centre, kiln_mul(0.1, kiln_sub(sum, kiln_mul(4, centre))));
}

static void symmetrize(job *job)
{
    job->out[0] = kiln_add(job->in[0], kiln_transpose(job->in[0]));
}

static void monte_carlo(job *job)
{
    kiln_array *x = kiln_random_uniform(NULL, job->dtype, KILN_SHAPE(job->draws));
    kiln_array *y = kiln_random_uniform(NULL, job->dtype, KILN_SHAPE(job->draws));
    job->out[0] = kiln_count(kiln_less(kiln_add(kiln_square(x), kiln_square(y)), 1), KILN_ALL);
}

static void cumsum(job *job)
{
    job->out[0] = kiln_cumsum(job->in[0], 0);
}

static void sort(job *job)
{
    job->out[0] = kiln_sort(job->in[0], 0, KILN_ASCENDING);
}

static void filter(job *job)
{
    job->out[0] = kiln_filter(job->in[0], kiln_greater(job->in[0], 0.5));
}

static void dense(job *job)
{
    job->out[0] = kiln_tanh(kiln_add(kiln_matmul(job->in[0], job->in[1]), job->in[2]));
}

static void blur(job *job)
{
    job->out[0] = kiln_convolve(job->in[0], job->in[1], KILN_CONVOLVE_SAME);
}

static void spectrum(job *job)
{
    job->out[0] = kiln_abs(kiln_rfft(job->in[0], KILN_ALL));
}

static void solve(job *job)
{
    int64_t size = kiln_length(job->in[0], 0);
    kiln_array *dominant = kiln_add(job->in[0], kiln_mul(kiln_identity(job->dtype, size), size));
    job->out[0] = kiln_solve(dominant, job->in[1]);
}

static void median(job *job)
{
    job->out[0] = kiln_median(job->in[0], KILN_ALL);
}

static void weighted_variance(job *job)
{
    job->out[0] = kiln_weighted_var(job->in[0], job->in[1], KILN_ALL, 0);
}

static void gather(job *job)
{
    job->out[0] = kiln_take(job->in[0], job->in[1], 0);
}

static void scatter_add(job *job)
{
    job->out[0] = kiln_scatter(job->in[0], KILN_INDEX(job->in[1]), job->in[2], KILN_SUM);
}

/* This changes its input, but the first row stays, so every run gives the same result. */
static void row_updates(job *job)
{
    for (int row = 1; row <= ROW_STEPS; row++) {
        kiln_scope *step = kiln_scope_open();
        kiln_array *above = kiln_slice(job->in[0], KILN_INDEX(row - 1));
        kiln_update(&job->in[0], KILN_INDEX(row), kiln_add(kiln_mul(0.5, above), job->in[1]));
        kiln_scope_close(step);
    }
    job->out[0] = job->in[0];
}

/* An array is a value, so a copy of one moves no bytes; this is the least work that does. */
static void copy(job *job)
{
    job->out[0] = kiln_abs(job->in[0]);
}

/* clang-format off */
#define FIXED(length) {length, 0}
#define SIDE(length) {length, 0.5}
#define LONG(length) {length, 1}
#define BETWEEN(from, width, ...) {.shape = {__VA_ARGS__}, .low = (from), .span = (width)}
#define UNIT(...) BETWEEN(0, 1, __VA_ARGS__)
#define POSITIONS(count, length) {.shape = {LONG(count)}, .positions_in = LONG(length)}
#define ROW(row_name, row_group, function, ...) \
    {.name = (row_name), .group = (row_group), .formula = #function, .build = (function), __VA_ARGS__}

const workload workloads[] = {
    ROW("chain_1k", "core", chain, .inputs = {UNIT(LONG(1000)), UNIT(LONG(1000)), UNIT(LONG(1000))}),
    ROW("chain_100k", "core", chain, .inputs = {UNIT(LONG(100000)), UNIT(LONG(100000)), UNIT(LONG(100000))}),
    ROW("chain_16m", "core", chain, .memory_bound = true,
        .inputs = {UNIT(LONG(16000000)), UNIT(LONG(16000000)), UNIT(LONG(16000000))}),
    ROW("distance_1k", "core", distance, .read_back = true, .inputs = {UNIT(LONG(1000)), UNIT(LONG(1000))}),
    ROW("distance_16m", "core", distance, .read_back = true, .memory_bound = true,
        .inputs = {UNIT(LONG(16000000)), UNIT(LONG(16000000))}),
    ROW("black_scholes", "core", black_scholes,
        .inputs = {BETWEEN(68, 64, LONG(4000000)), BETWEEN(68, 64, LONG(4000000)), BETWEEN(0.25, 4, LONG(4000000))}),
    ROW("softmax", "core", softmax, .memory_bound = true, .inputs = {BETWEEN(-4, 8, LONG(4096), FIXED(1024))}),
    /* Libraries that add a long column one element at a time lose digits. */
    ROW("standardize", "core", standardize, .tolerance = 1e-3, .inputs = {UNIT(LONG(32768), FIXED(256))}),
    /* A point all but halfway between two centres may go to either. */
    ROW("nearest", "core", nearest, .tolerance = 5e-3,
        .inputs = {UNIT(LONG(50000), FIXED(16)), UNIT(FIXED(32), FIXED(16))}),
    ROW("nbody", "core", nbody,
        .inputs = {UNIT(SIDE(2048)), UNIT(SIDE(2048)), UNIT(SIDE(2048)), UNIT(SIDE(2048))}),
    ROW("stencil", "core", stencil, .memory_bound = true, .inputs = {UNIT(SIDE(2048), SIDE(2048))}),
    ROW("symmetrize", "core", symmetrize, .memory_bound = true, .inputs = {UNIT(SIDE(3000), SIDE(3000))}),
    /* Each library has its own stream: this is six standard deviations of the difference of two counts. */
    ROW("monte_carlo", "wider", monte_carlo, .read_back = true, .tolerance = 1.6e-3, .draws = LONG(8000000)),
    ROW("cumsum", "wider", cumsum, .f64 = true, .memory_bound = true, .inputs = {UNIT(LONG(8000000))}),
    ROW("sort", "wider", sort, .inputs = {UNIT(LONG(4000000))}),
    ROW("filter", "wider", filter, .memory_bound = true, .inputs = {UNIT(LONG(8000000))}),
    ROW("dense", "wider", dense,
        .inputs = {BETWEEN(-1, 2, LONG(512), FIXED(1024)), BETWEEN(-0.0625, 0.125, FIXED(1024), FIXED(1024)),
                   BETWEEN(-1, 2, FIXED(1024))}),
    ROW("blur", "wider", blur, .inputs = {UNIT(SIDE(2048), SIDE(2048)), UNIT(FIXED(5), FIXED(5))}),
    ROW("gather", "indexing", gather, .inputs = {UNIT(LONG(1000000)), POSITIONS(4000000, 1000000)}),
    ROW("scatter_add", "indexing", scatter_add,
        .inputs = {UNIT(LONG(100000)), POSITIONS(4000000, 100000), UNIT(LONG(4000000))}),
    ROW("row_updates", "indexing", row_updates, .in_place = true,
        .inputs = {UNIT(FIXED(2048), LONG(2048)), UNIT(LONG(2048))}),
    ROW("blur_small", "numerics", blur, .inputs = {UNIT(SIDE(64), SIDE(64)), UNIT(FIXED(5), FIXED(5))}),
    ROW("spectrum_1k", "numerics", spectrum, .inputs = {BETWEEN(-1, 2, LONG(1024))}),
    ROW("spectrum_4m", "numerics", spectrum, .inputs = {BETWEEN(-1, 2, SIDE(2048), SIDE(2048))}),
    ROW("solve_16", "numerics", solve, .f64 = true, .inputs = {UNIT(SIDE(16), SIDE(16)), UNIT(SIDE(16))}),
    ROW("solve_1k", "numerics", solve, .f64 = true, .inputs = {UNIT(SIDE(1000), SIDE(1000)), UNIT(SIDE(1000))}),
    ROW("median_1k", "numerics", median, .read_back = true, .inputs = {UNIT(LONG(1000))}),
    ROW("median_4m", "numerics", median, .read_back = true, .inputs = {UNIT(LONG(4000000))}),
    ROW("variance_1k", "numerics", weighted_variance, .read_back = true, .inputs = {UNIT(LONG(1000)), UNIT(LONG(1000))}),
    ROW("variance_4m", "numerics", weighted_variance, .read_back = true,
        .inputs = {UNIT(LONG(4000000)), UNIT(LONG(4000000))}),
    ROW("five_operations", "gauge", chain, .inputs = {UNIT(FIXED(16)), UNIT(FIXED(16)), UNIT(FIXED(16))}),
    /* Far larger than any cache. The second input is where the peers copy to. */
    ROW("copy", "gauge", copy, .inputs = {UNIT(SIDE(64000000)), UNIT(SIDE(64000000))}),
    /* Last, so that a run with a time limit leaves these out first. */
    ROW("pendulums", "fields", pendulums, .f64 = true, .inputs = {BETWEEN(-1, 2, LONG(101)), UNIT(LONG(101))}),
    ROW("conjugate_gradient", "fields", conjugate_gradient, .f64 = true, .inputs = {UNIT(FIXED(10007))}),
    ROW("life", "fields", life, .inputs = {UNIT(SIDE(1001), SIDE(1203))}),
    ROW("mandelbrot", "fields", mandelbrot, .f64 = true,
        .inputs = {BETWEEN(-1.5, 2, SIDE(701)), BETWEEN(-1, 2, SIDE(503))}),
    ROW("haversine", "fields", haversine, .f64 = true,
        .inputs = {UNIT(LONG(5003)), UNIT(LONG(5003)), UNIT(FIXED(211)), UNIT(FIXED(211))}),
    ROW("mixture", "fields", mixture, .f64 = true,
        .inputs = {UNIT(LONG(200003)), UNIT(FIXED(7)), BETWEEN(0.25, 1, FIXED(7))}),
    ROW("reflection", "fields", reflection,
        .inputs = {BETWEEN(-1, 2, LONG(500009), FIXED(3)), BETWEEN(0.125, 1, LONG(500009), FIXED(3))}),
    ROW("max_pool", "fields", max_pool, .inputs = {UNIT(SIDE(1531), SIDE(2047))}),
    ROW("calendar", "fields", calendar,
        .inputs = {{.shape = {LONG(1000003)}, .positions_in = FIXED(2000000011)}}),
    ROW("requests", "fields", requests, .read_back = true,
        .inputs = {BETWEEN(-1, 2, LONG(5003)), UNIT(LONG(5003))}),
    ROW("adam", "trials", adam,
        .inputs = {UNIT(LONG(3000017)), BETWEEN(-1, 2, LONG(3000017)), UNIT(LONG(3000017)), BETWEEN(0.25, 1, LONG(3000017))}),
    ROW("advection", "trials", advection, .f64 = true,
        .inputs = {UNIT(SIDE(1201), SIDE(1301)), BETWEEN(-1, 2, SIDE(1201), SIDE(1301)), BETWEEN(-1, 2, SIDE(1201), SIDE(1301))}),
    ROW("lorenz", "trials", lorenz, .f64 = true, .inputs = {UNIT(LONG(20011)), UNIT(LONG(20011)), UNIT(LONG(20011))}),
    ROW("density", "trials", density, .inputs = {UNIT(SIDE(3001)), UNIT(SIDE(1999))}),
    ROW("bonds", "trials", bonds, .f64 = true,
        .inputs = {UNIT(LONG(30011), FIXED(40)), BETWEEN(0, 0.125, LONG(30011)), BETWEEN(0, 32, FIXED(40))}),
    ROW("focal_loss", "trials", focal_loss, .read_back = true,
        .inputs = {BETWEEN(-4, 8, LONG(2000003)), UNIT(LONG(2000003))}),
    ROW("ruin", "trials", ruin, .f64 = true, .inputs = {UNIT(LONG(2003), FIXED(1001))}),
    ROW("pearson", "trials", pearson, .inputs = {UNIT(LONG(20011), FIXED(97)), UNIT(LONG(20011), FIXED(97))}),
    ROW("beams", "trials", beams, .inputs = {BETWEEN(-1, 2, LONG(3601)), BETWEEN(0, 16, FIXED(509)), UNIT(FIXED(509))}),
    ROW("spheres", "trials", spheres,
        .inputs = {BETWEEN(0.125, 1, LONG(100003), FIXED(3)), BETWEEN(2, 4, FIXED(23), FIXED(3))}),
};
/* clang-format on */

const size_t workload_count = sizeof workloads / sizeof *workloads;
