/* Promises of positions and of sorts. One lock guards them all, and is never held during a computation. */
#include "promise.h"

#include "convention.h"

#include <pthread.h>
#include <stdlib.h>

/* A promise keeps its operands alive, which may be far larger than its result. Past this many, none waits. */
enum { MOST_PROMISES = 8 };

typedef struct terms {
    kiln_array *operands[2]; /* a mask and NULL, or keys and values */
    int dim;
    kiln_direction direction;
    int64_t count; /* of the mask's positions, or -1 if that is not known */
} terms;

typedef struct kiln_af_promise {
    terms terms;
    kiln_af_cell *cells[2]; /* NULL once freed */
} promise;

static pthread_mutex_t promises_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int standing;

static void lock(void)
{
    pthread_mutex_lock(&promises_lock);
}

static void unlock(void)
{
    pthread_mutex_unlock(&promises_lock);
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(lock, unlock, unlock);
}

static void promise_free(promise *ended)
{
    if (!ended)
        return;
    kiln_release(ended->terms.operands[0]);
    kiln_release(ended->terms.operands[1]);
    free(ended);
    standing--;
}

/* Copies the terms, with handles in the call's scope. False if the cell's promise, or its share in that of
 * `partner`, has ended. */
static bool read_terms(const kiln_af_cell *cell, const kiln_af_cell *partner, terms *copy)
{
    if (!cell || !cell->promise)
        return false;
    lock();
    const promise *open = cell->promise;
    bool found = open && (!partner || (open->cells[0] == cell && open->cells[1] == partner));
    if (found) {
        *copy = open->terms;
        for (int i = 0; i < 2 && open->terms.operands[i]; i++)
            copy->operands[i] = kiln_share(open->terms.operands[i]);
    }
    unlock();
    return found;
}

kiln_array *kiln_af_promised_mask(kiln_af_cell *cell, int64_t *count)
{
    terms found;
    if (!cell || !cell->is_positions || !read_terms(cell, NULL, &found))
        return NULL;
    *count = found.count;
    return found.operands[0];
}

bool kiln_af_promised_sort(kiln_af_cell *sorted_keys, kiln_af_cell *sorted_values, int dim, kiln_array **keys,
                           kiln_array **values)
{
    terms found;
    if (!sorted_values || !read_terms(sorted_keys, sorted_values, &found) || found.dim != dim ||
        found.direction != KILN_ASCENDING)
        return false;
    *keys = found.operands[0];
    *values = found.operands[1];
    return true;
}

static bool compute(const kiln_af_cell *cell, const terms *what, kiln_array **results)
{
    if (cell->is_positions)
        results[0] = column_of(kiln_cast(kiln_nonzero(what->operands[0]), KILN_U32));
    else
        results[1] = kiln_sort_by_key(what->operands[0], what->operands[1], axis_of(what->dim),
                                      what->direction, &results[0]);
    return results[0] != NULL;
}

/* Gives the cells their values, unless another thread has. Consumes the handles. */
static void deliver(kiln_af_cell *cell, kiln_array **values)
{
    lock();
    promise *ended = cell->promise;
    for (int i = 0; ended && i < 2; i++) {
        kiln_af_cell *waiting = ended->cells[i];
        if (!waiting)
            continue;
        if (waiting->is_positions)
            waiting->form.dims[0] = kiln_size(values[i]);
        waiting->value = values[i];
        waiting->promise = NULL;
        values[i] = NULL;
    }
    unlock();
    promise_free(ended);
    kiln_release(values[0]);
    kiln_release(values[1]);
}

kiln_array *kiln_af_fulfil(kiln_af_cell *cell)
{
    terms what;
    kiln_array *results[2] = {NULL};
    if (!read_terms(cell, NULL, &what) || !compute(cell, &what, results))
        return cell->value;
    kiln_array *values[] = {kiln_retain(results[0]), results[1] ? kiln_retain(results[1]) : NULL};
    if (values[0] && (values[1] || !results[1])) {
        deliver(cell, values);
    } else {
        kiln_release(values[0]);
        kiln_release(values[1]);
    }
    return cell->value;
}

void kiln_af_renounce(kiln_af_cell *cell)
{
    lock();
    promise *open = cell->promise;
    if (open)
        open->cells[open->cells[1] == cell] = NULL;
    bool abandoned = open && !open->cells[0] && !open->cells[1];
    cell->promise = NULL;
    unlock();
    if (abandoned)
        promise_free(open);
}

/* Hands out a cell of each form, or none. */
static bool make_promise(int count, af_array *const *outs, const kiln_af_form *forms, terms what)
{
    promise *made = kiln_af_allocate(sizeof *made);
    if (!made)
        return false;
    bool may_wait = standing++ < MOST_PROMISES && !(kiln_af_this_call.met & LENT), good = true;
    af_array handles[2] = {NULL};
    *made = (promise){.terms = {.dim = what.dim, .direction = what.direction, .count = what.count}};
    for (int i = 0; good && i < count; i++)
        good = REQUIRE(outs[i], AF_ERR_ARG, "output %d is NULL", i) &&
               (made->terms.operands[i] = kiln_retain(what.operands[i])) &&
               (made->cells[i] = kiln_af_give_cell(&handles[i], &forms[i]));
    kiln_af_cell *const cells[] = {made->cells[0], made->cells[1]};
    for (int i = 0; good && i < count; i++) {
        cells[i]->is_positions = count == 1;
        cells[i]->promise = made;
        complicate(handles[i]);
    }
    if (!good)
        promise_free(made);
    good = good && (may_wait || kiln_af_fulfil(cells[0]));
    /* Sorted values are a lazy gather, which must not read lent memory later. */
    if (good && kiln_af_this_call.met & LENT)
        good = kiln_af_store(cells[count - 1], cells[count - 1]->value);
    for (int i = 0; i < count; i++) {
        if (good)
            *outs[i] = handles[i];
        else
            af_release_array(handles[i]);
    }
    return good;
}

bool kiln_af_promise_positions(af_array *out, const kiln_af_cell *mask)
{
    if (!mask || !make_promise(1, &out, &(kiln_af_form){{0, 1, 1, 1}, mask->form.device, KILN_U32},
                               (terms){.operands = {mask->value}, .count = mask->counted - 1}))
        return false;
    cell_behind(*out)->bound = elements_of(mask->form.dims);
    return true;
}

bool kiln_af_promise_sort(af_array *keys_out, af_array *values_out, kiln_array *keys, kiln_array *values,
                          int dim, kiln_direction direction)
{
    const kiln_af_form forms[] = {kiln_af_form_of(keys), kiln_af_form_of(values)};
    return keys && values &&
           REQUIRE(forms[0].device == forms[1].device, AF_ERR_ARG,
                   "the keys and the values are on different devices") &&
           make_promise(2, (af_array *[]){keys_out, values_out}, forms,
                        (terms){{keys, values}, dim, direction, -1});
}
