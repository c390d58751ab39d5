/* The trials, as a user of Kiln writes them. bench/peers/trials.py holds the same ones for the other
 * libraries. */
#include "trials.h"

static kiln_array *blend(const kiln_array *old, const kiln_array *latest, double kept)
{
    return kiln_add(kiln_mul(kept, old), kiln_mul(1 - kept, latest));
}

void adam(job *job)
{
    job->out[1] = blend(job->in[2], job->in[1], 0.9);
    job->out[2] = blend(job->in[3], kiln_square(job->in[1]), 0.999);
    kiln_array *step = kiln_div(job->out[1], kiln_add(kiln_sqrt(job->out[2]), 1e-8));
    job->out[0] = kiln_sub(job->in[0], kiln_mul(1e-3, step));
}

static kiln_array *upwind(const kiln_array *speed, const kiln_array *before, const kiln_array *here,
                          const kiln_array *after)
{
    return kiln_mul(speed, kiln_where(kiln_greater(speed, 0), kiln_sub(here, before), kiln_sub(after, here)));
}

void advection(job *job)
{
    kiln_subscript inner = KILN_RANGE(1, -1), before = KILN_UNTIL(-2), after = KILN_FROM(2);
    kiln_index middle = KILN_INDEX(inner, inner);
    kiln_array *q = job->in[0], *here = kiln_slice(q, middle);
    kiln_array *across = upwind(kiln_slice(job->in[1], middle), kiln_slice(q, KILN_INDEX(inner, before)),
                                here, kiln_slice(q, KILN_INDEX(inner, after)));
    kiln_array *down = upwind(kiln_slice(job->in[2], middle), kiln_slice(q, KILN_INDEX(before, inner)), here,
                              kiln_slice(q, KILN_INDEX(after, inner)));
    job->out[0] = kiln_sub(here, kiln_mul(0.25, kiln_add(across, down)));
}

void lorenz(job *job)
{
    kiln_array *state[3] = {NULL};
    for (int i = 0; i < 3; i++)
        kiln_assign(&state[i], job->in[i]);
    for (int step = 0; step < LORENZ_STEPS; step++) {
        kiln_scope *scope = kiln_scope_open();
        kiln_array *x = state[0], *y = state[1], *z = state[2];
        kiln_array *rate[] = {kiln_mul(10, kiln_sub(y, x)), kiln_sub(kiln_mul(x, kiln_sub(28, z)), y),
                              kiln_sub(kiln_mul(x, y), kiln_mul(8.0 / 3, z))};
        for (int i = 0; i < 3; i++)
            kiln_assign(&state[i], kiln_add(state[i], kiln_mul(0.002, rate[i])));
        kiln_scope_close(scope);
    }
    for (int i = 0; i < 3; i++) {
        job->out[i] = kiln_share(state[i]);
        kiln_release(state[i]);
    }
}

void density(job *job)
{
    kiln_array *offsets = kiln_div(kiln_sub(kiln_expand_dims(job->in[0], 1), job->in[1]), 0.2);
    job->out[0] = kiln_mean(kiln_exp(kiln_mul(-0.5, kiln_square(offsets))), KILN_AXIS(1));
}

void bonds(job *job)
{
    kiln_array *discount = kiln_pow(kiln_add(1, kiln_expand_dims(job->in[1], 1)), kiln_negative(job->in[2]));
    job->out[0] = kiln_sum(kiln_mul(job->in[0], discount), KILN_AXIS(1));
}

void focal_loss(job *job)
{
    kiln_array *chance = kiln_div(1, kiln_add(1, kiln_exp(kiln_negative(job->in[0]))));
    kiln_array *right = kiln_where(kiln_greater(job->in[1], 0.5), chance, kiln_sub(1, chance));
    job->out[0] = kiln_mean(kiln_mul(kiln_square(kiln_sub(1, right)), kiln_log(right)), KILN_ALL);
}

void ruin(job *job)
{
    job->out[0] = kiln_min(kiln_cumsum(kiln_sub(job->in[0], 0.49), 1), KILN_AXIS(1));
}

static kiln_array *centred(const kiln_array *x)
{
    return kiln_sub(x, kiln_mean(x, KILN_KEEP(KILN_AXIS(1))));
}

static kiln_array *row_products(const kiln_array *a, const kiln_array *b)
{
    return kiln_sum(kiln_mul(a, b), KILN_AXIS(-1));
}

void pearson(job *job)
{
    kiln_array *a = centred(job->in[0]), *b = centred(job->in[1]);
    job->out[0] = kiln_div(row_products(a, b), kiln_sqrt(kiln_mul(row_products(a, a), row_products(b, b))));
}

void beams(job *job)
{
    kiln_array *phase = kiln_mul(kiln_sin(kiln_expand_dims(job->in[0], 1)), job->in[1]);
    job->out[0] = kiln_add(kiln_square(row_products(kiln_cos(phase), job->in[2])),
                           kiln_square(row_products(kiln_sin(phase), job->in[2])));
}

void spheres(job *job)
{
    kiln_array *rays = kiln_expand_dims(job->in[0], 1), *centres = job->in[1];
    kiln_array *along = kiln_div(row_products(rays, centres), kiln_sqrt(row_products(rays, rays)));
    kiln_array *inside = kiln_sub(kiln_square(along), kiln_sub(row_products(centres, centres), 1));
    job->out[0] = kiln_min(kiln_sub(along, kiln_sqrt(kiln_add(kiln_abs(inside), 0.25))), KILN_AXIS(1));
}
