/* Random engines, and the default one of each thread and device: ArrayFire's group "random". */
#include "convention.h"
#include "device.h"

#include <pthread.h>
#include <stdlib.h>

/* Retained handles are the same pointer, so they share a stream. */
typedef struct engine {
    atomic_int references;
    af_random_engine_type type;
    kiln_generator generator;
    const kiln_device *device; /* of a default engine, */
    struct engine *next;       /* and the thread's next */
} engine;

static pthread_key_t defaults;

static void release(engine *released)
{
    if (released && atomic_fetch_sub(&released->references, 1) == 1)
        free(released);
}

static void release_defaults(void *first)
{
    for (engine *each = first, *next = NULL; each; each = next) {
        next = each->next;
        release(each);
    }
}

__attribute__((constructor)) static void make_key(void)
{
    pthread_key_create(&defaults, release_defaults);
}

/* A Mersenne twister cannot be computed from a position, so it could not fuse; Philox stands in for it. */
static bool set_type(engine *changed, af_random_engine_type type)
{
    if (!changed || !REQUIRE(type == AF_RANDOM_ENGINE_PHILOX || type == AF_RANDOM_ENGINE_THREEFRY ||
                                 type == AF_RANDOM_ENGINE_MERSENNE,
                             AF_ERR_ARG, "%d is not a type of engine", (int)type))
        return false;
    changed->type = type;
    changed->generator.engine = type == AF_RANDOM_ENGINE_THREEFRY ? KILN_THREEFRY : KILN_PHILOX;
    return true;
}

static bool set_seed(engine *changed, uint64_t seed)
{
    if (changed)
        changed->generator = kiln_generator_from(changed->generator.engine, seed);
    return changed != NULL;
}

static engine *engine_new(af_random_engine_type type, uint64_t seed)
{
    engine first = {.references = 1, .generator.seed = seed};
    engine *made = set_type(&first, type) ? kiln_af_allocate(sizeof *made) : NULL;
    if (made)
        *made = first;
    return made;
}

static engine *default_engine(void)
{
    const kiln_device *device = kiln_af_device();
    engine *first = pthread_getspecific(defaults), *found = first;
    while (found && found->device != device)
        found = found->next;
    if (found || !device || !(found = engine_new(AF_RANDOM_ENGINE_DEFAULT, 0)))
        return found;
    found->device = device;
    found->next = first;
    if (REQUIRE(pthread_setspecific(defaults, found) == 0, AF_ERR_NO_MEM, "the host is out of memory"))
        return found;
    free(found);
    return NULL;
}

static engine *engine_of(af_random_engine handle)
{
    return REQUIRE(handle, AF_ERR_ARG, "the engine is NULL") ? handle : NULL;
}

af_err af_create_random_engine(af_random_engine *out, af_random_engine_type type, unsigned long long seed)
{
    return CALL(PUT(out, engine_new(type, seed)));
}

af_err af_retain_random_engine(af_random_engine *out, af_random_engine handle)
{
    return CALL(PUT(out, engine_of(handle)) && atomic_fetch_add(&engine_of(handle)->references, 1));
}

af_err af_release_random_engine(af_random_engine handle)
{
    release(handle);
    return AF_SUCCESS;
}

af_err af_get_default_random_engine(af_random_engine *out)
{
    return CALL(default_engine() && PUT(out, default_engine()));
}

af_err af_random_engine_set_type(af_random_engine *handle, af_random_engine_type type)
{
    return CALL(GIVEN(handle) && set_type(engine_of(*handle), type));
}

af_err af_random_engine_get_type(af_random_engine_type *type, af_random_engine handle)
{
    return CALL(engine_of(handle) && PUT(type, engine_of(handle)->type));
}

af_err af_set_default_random_engine_type(af_random_engine_type type)
{
    return CALL(set_type(default_engine(), type));
}

af_err af_random_engine_set_seed(af_random_engine *handle, unsigned long long seed)
{
    return CALL(GIVEN(handle) && set_seed(engine_of(*handle), seed));
}

static bool put_seed(unsigned long long *seed, const engine *of)
{
    return of && PUT(seed, of->generator.seed);
}

af_err af_random_engine_get_seed(unsigned long long *seed, af_random_engine handle)
{
    return CALL(put_seed(seed, engine_of(handle)));
}

af_err af_set_seed(unsigned long long seed)
{
    return CALL(set_seed(default_engine(), seed));
}

af_err af_get_seed(unsigned long long *seed)
{
    return CALL(put_seed(seed, default_engine()));
}

static kiln_array *draw(engine *from, bool normal, kiln_dtype dtype, kiln_shape shape)
{
    if (!from || kiln_af_refused())
        return NULL;
    return (normal                     ? kiln_random_normal
            : is_among(dtype, INEXACT) ? kiln_random_uniform
                                       : kiln_random_bits)(&from->generator, dtype, shape);
}

#define DISTRIBUTION(short_name, name, normal)                                                               \
    af_err short_name(af_array *out, unsigned ndims, const dim_t *dims, af_dtype type)                       \
    {                                                                                                        \
        return ANSWER_DUE(                                                                                   \
            out, draw(default_engine(), normal, kiln_af_type(type), kiln_af_filled_shape(ndims, dims)));     \
    }                                                                                                        \
    af_err name(af_array *out, unsigned ndims, const dim_t *dims, af_dtype type, af_random_engine handle)    \
    {                                                                                                        \
        return ANSWER_DUE(                                                                                   \
            out, draw(engine_of(handle), normal, kiln_af_type(type), kiln_af_filled_shape(ndims, dims)));    \
    }
DISTRIBUTION(af_randu, af_random_uniform, false)
DISTRIBUTION(af_randn, af_random_normal, true)
