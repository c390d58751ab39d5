/* Fourier transforms over any axes, brought to the one form that the libraries take: at most three axes, last
 * and contiguous. Conversion, padding and permutation fuse into a single copy, and the result is a view. */
#include "ops/numerics/fourier.h"

#include "ops/numerics/pieces.h"

#include <inttypes.h>
#include <math.h>

/* A transform over the last `rank` axes. */
typedef struct transform {
    const char *operation;
    kiln_fft_library library;
    kiln_fft_kind kind;
    int rank;
    int64_t last_length;
    double scale;
} transform;

static bool is_real_kind(kiln_fft_kind kind)
{
    return kind == KILN_FFT_REAL_FORWARD || kind == KILN_FFT_REAL_INVERSE;
}

static kiln_fft_kind complex_kind(kiln_fft_kind kind)
{
    return kind == KILN_FFT_FORWARD || kind == KILN_FFT_REAL_FORWARD ? KILN_FFT_FORWARD : KILN_FFT_INVERSE;
}

static kiln_dtype complex_type(kiln_dtype dtype)
{
    return kiln_promote(kiln_dtype_computed(dtype), KILN_C64);
}

/* An axis of one point is its own transform, and is left out. */
static kiln_fft_form form_of(const transform *t, const kiln_node *input)
{
    kiln_shape batch = kiln_shape_leading(input->shape, t->rank);
    kiln_fft_form form = {
        .batches = kiln_shape_count(&batch), .kind = t->kind, .dtype = complex_type(input->dtype)};
    for (int axis = batch.rank; axis < input->shape.rank; axis++) {
        int64_t length = axis == input->shape.rank - 1 ? t->last_length : input->shape.size[axis];
        if (length > 1)
            form.length[form.rank++] = length;
    }
    return form;
}

static bool can_be_read_in_place(const kiln_node *node, const kiln_fft_form *form)
{
    bool host = node->device->info.host_memory;
    return kiln_node_is_contiguous(node) && node->storage.offset == 0 &&
           (host || !node->storage.buffer->unaligned) &&
           (form->kind != KILN_FFT_REAL_INVERSE || (host && form->rank == 1));
}

static kiln_array *call_library(const transform *t, const kiln_array *x)
{
    kiln_node *input = kiln_handle_node(t->operation, x);
    if (!input)
        return NULL;
    kiln_fft_job job = {.form = form_of(t, input), .scale = t->library.scales ? t->scale : 1};
    kiln_shape shape = input->shape;
    shape.size[shape.rank - 1] = t->kind == KILN_FFT_REAL_FORWARD ? t->last_length / 2 + 1 : t->last_length;
    bool copied = !can_be_read_in_place(input, &job.form);
    if (copied && !(input = kiln_eval_copy(input)))
        return NULL;
    kiln_dtype dtype = t->kind == KILN_FFT_REAL_INVERSE ? kiln_dtype_part(job.form.dtype) : job.form.dtype;
    kiln_node *output = copied && !is_real_kind(t->kind) ? kiln_node_retain(input)
                                                         : kiln_node_allocate(input->device, dtype, &shape);
    kiln_array *result = kiln_result(output);
    if (result && output->count > 0) {
        job.input = input->storage.buffer->memory;
        job.output = output->storage.buffer->memory;
        if (job.form.rank == 0)
            job.scale = 1;
        else if (kiln_fft_run(input->device, &t->library, &job) != KILN_OK)
            result = NULL;
    }
    kiln_node_release(input);
    if (job.form.rank == 0)
        return kiln_mul(x, t->scale);
    return job.scale == t->scale ? result : kiln_mul(result, t->scale);
}

/* The conjugate at the negated frequency of each of the transform's axes but the last. */
static kiln_array *reflected(const transform *t, const kiln_array *x)
{
    for (int axis = -t->rank; axis < -1; axis++)
        x = kiln_roll(kiln_flip(x, KILN_AXIS(axis)), 1, axis);
    return kiln_conj(x);
}

/* A real signal's spectrum is its own reflection at frequency 0, and at n / 2. NumPy ignores whatever else is
 * there, while a device's library may give anything. */
static kiln_array *made_symmetric(const transform *t, const kiln_array *x)
{
    kiln_array *frequency = kiln_positions_along(x, -1);
    int64_t highest = t->last_length % 2 ? 0 : t->last_length / 2;
    kiln_array *on_edge = kiln_logical_or(kiln_equal(frequency, 0), kiln_equal(frequency, highest));
    return kiln_where(on_edge, kiln_mul(kiln_add(x, reflected(t, x)), 0.5), x);
}

static kiln_array *real_through_complex(const transform *t, const kiln_array *x)
{
    transform whole = *t;
    whole.kind = complex_kind(t->kind);
    int64_t kept = t->last_length / 2 + 1;
    if (t->kind == KILN_FFT_REAL_FORWARD)
        return kiln_range_along(call_library(&whole, kiln_cast(x, complex_type(kiln_dtype_of(x)))), -1, 0,
                                kept);
    kiln_array *negative = kiln_flip(kiln_range_along(x, -1, 1, t->last_length - kept + 1), KILN_AXIS(-1));
    return kiln_real(call_library(&whole, kiln_concatenate(KILN_ARRAYS(x, reflected(t, negative)), -1)));
}

static kiln_array *transform_few_axes(const transform *t, const kiln_array *x)
{
    if (!x)
        return NULL;
    if (is_real_kind(t->kind) && (!t->library.real || t->last_length == 1))
        return real_through_complex(t, x);
    bool on_host = kiln_device_of(x)->info.host_memory;
    return call_library(t, t->kind == KILN_FFT_REAL_INVERSE && !on_host ? made_symmetric(t, x) : x);
}

/* The axes before the last three, as many at a time. It consumes the handle, so that two buffers take turns.
 */
static kiln_array *transform_further_axes(const transform *t, kiln_array *x)
{
    for (int axis = -t->rank; x && axis < -KILN_FFT_MAX_RANK; axis += KILN_FFT_MAX_RANK) {
        int count = (int)kiln_lesser(-KILN_FFT_MAX_RANK - axis, KILN_FFT_MAX_RANK);
        transform some = {
            t->operation, t->library, complex_kind(t->kind), count, kiln_length(x, axis + count - 1), 1};
        kiln_scope *scope = kiln_scope_open();
        kiln_array *next = x;
        for (int i = 0; i < count; i++)
            next = kiln_move_axis(next, axis, -1);
        next = call_library(&some, next);
        for (int i = 0; i < count; i++)
            next = kiln_move_axis(next, -1, axis);
        next = kiln_scope_return(scope, next);
        kiln_release(x);
        x = next;
    }
    return x;
}

typedef struct last_pass {
    const transform *few;
    const kiln_array *spectra, *result;
} last_pass;

static kiln_status finish_piece(void *context, const kiln_box *box)
{
    const last_pass *pass = context;
    kiln_box from = *box, to = *box;
    for (int axis = -KILN_FFT_MAX_RANK; axis < 0; axis++) {
        from.shape = kiln_shape_with(from.shape, kiln_length(pass->spectra, axis));
        to.shape = kiln_shape_with(to.shape, kiln_length(pass->result, axis));
    }
    return kiln_fill(kiln_box_of(pass->result, &to),
                     transform_few_axes(pass->few, kiln_box_of(pass->spectra, &from)));
}

/* The further axes leave the spectra in another order, and they are copied back a piece at a time. */
static kiln_array *finish_real_inverse(const transform *few, const kiln_array *spectra)
{
    enum { COPIES = 4 }; /* a piece's spectra and signals, in two sizes of the pool */
    if (!spectra)
        return NULL;
    kiln_shape shape = kiln_shape_of(spectra), space = kiln_shape_leading(shape, KILN_FFT_MAX_RANK);
    shape.size[shape.rank - 1] = few->last_length;
    kiln_array *result = kiln_blank_beside(spectra, kiln_dtype_part(kiln_dtype_of(spectra)), shape);
    double bytes = kiln_bytes_of(spectra);
    kiln_pieces pieces = {kiln_device_of(spectra), space,
                          COPIES * bytes / fmax((double)kiln_shape_count(&space), 1), bytes};
    return result && kiln_in_pieces(&pieces, finish_piece, &(last_pass){few, spectra, result}) == KILN_OK
               ? result
               : NULL;
}

static kiln_array *transform_last_axes(const transform *t, const kiln_array *x)
{
    if (t->rank <= KILN_FFT_MAX_RANK)
        return transform_few_axes(t, x);
    transform few = *t;
    few.rank = KILN_FFT_MAX_RANK;
    if (t->kind == KILN_FFT_REAL_INVERSE)
        return finish_real_inverse(&few, transform_further_axes(t, kiln_share(x)));
    return transform_further_axes(t, transform_few_axes(&few, x));
}

/* Cuts or pads `*shape` to the lengths, and sets the transform's last length and scale. */
static kiln_status apply_lengths(transform *t, kiln_shape *shape, const kiln_axes *axes,
                                 const kiln_shape *lengths, kiln_fft_scaling scaling)
{
    if (lengths->rank != 0 && lengths->rank != axes->count)
        return kiln_fail(KILN_ERROR_SHAPE, "%s: %d axes need as many lengths, or none; found %d",
                         t->operation, axes->count, lengths->rank);
    double points = 1;
    for (int i = 0; i < axes->count; i++) {
        int64_t *size = &shape->size[axes->axis[i]], length = lengths->rank ? lengths->size[i] : 0;
        bool halved = t->kind == KILN_FFT_REAL_INVERSE && i == axes->count - 1;
        if (length == 0)
            length = halved ? 2 * (*size - 1) : *size;
        if (length < 1)
            return kiln_fail(KILN_ERROR_SHAPE,
                             "%s: axis %d would have %" PRId64 " points; give a length of 1 or more",
                             t->operation, axes->axis[i], length);
        *size = halved ? length / 2 + 1 : length;
        t->last_length = length;
        points *= (double)length;
    }
    bool averaged = scaling == KILN_FFT_AVERAGED ||
                    (scaling == KILN_FFT_USUAL && complex_kind(t->kind) == KILN_FFT_INVERSE);
    t->scale = averaged ? 1 / points : scaling == KILN_FFT_UNITARY ? 1 / sqrt(points) : 1;
    return kiln_shape_check(t->operation, shape, KILN_C128);
}

/* Puts the first `count` axes in the order of memory, which changes no result and often spares the copy. */
static void sort_axes(kiln_axes *axes, int count)
{
    unsigned set = 0;
    for (int i = 0; i < count; i++)
        set |= 1U << axes->axis[i];
    for (int i = 0; set; set &= set - 1)
        axes->axis[i++] = __builtin_ctz(set);
}

static kiln_array *transform_axes(transform *t, const kiln_array *array, kiln_axes axes,
                                  const kiln_shape *shape)
{
    kiln_device *home = kiln_device_of(array), *device = kiln_fft_device(t->operation, home, &t->library);
    if (!device)
        return NULL;
    sort_axes(&axes, axes.count - is_real_kind(t->kind));
    kiln_axes order = kiln_order_ending_with(shape->rank, &axes), back = order;
    for (int i = 0; i < order.count; i++)
        back.axis[order.axis[i]] = i;
    if (!is_real_kind(t->kind))
        t->last_length = shape->size[order.axis[order.count - 1]];
    const kiln_node *node = kiln_handle_peek(t->operation, array);
    kiln_dtype dtype = complex_type(node->dtype);
    dtype = t->kind == KILN_FFT_REAL_FORWARD ? kiln_dtype_part(dtype) : dtype;
    bool moves = order.axis[order.count - axes.count] != order.count - axes.count ||
                 order.axis[order.count - 1] != order.count - 1;
    const kiln_array *x = device == home ? array : kiln_to_device(array, device);
    x = kiln_as_type(x, dtype);
    x = kiln_shape_equal(shape, &node->shape) ? x : kiln_reframe(x, NULL, *shape, KILN_PAD_ZERO);
    kiln_array *result = transform_last_axes(t, moves ? kiln_permute(x, order) : x);
    result = device == home ? result : kiln_to_device(result, home);
    return moves ? kiln_permute(result, back) : result;
}

kiln_array *kiln_fourier(const kiln_array *array, kiln_fft_kind kind, kiln_axes axes, kiln_shape lengths,
                         kiln_fft_scaling scaling)
{
    static const char *const names[] = {"fft", "ifft", "rfft", "irfft"};
    const kiln_node *node = kiln_handle_peek("fft", array);
    if (!node || !kiln_is_choice("fourier", "kiln_fft_kind", kind, KILN_FFT_REAL_INVERSE) ||
        !kiln_is_choice("fourier", "kiln_fft_scaling", scaling, KILN_FFT_AVERAGED))
        return NULL;
    transform t = {.operation = names[kind], .kind = kind};
    kiln_shape shape = node->shape;
    if (kiln_axes_spell_out(t.operation, shape.rank, &axes) != KILN_OK ||
        apply_lengths(&t, &shape, &axes, &lengths, scaling) != KILN_OK ||
        (kind == KILN_FFT_REAL_FORWARD &&
         kiln_dtype_require(t.operation, node->dtype, KILN_CLASS_REAL) != KILN_OK))
        return NULL;
    if (axes.count == 0 && is_real_kind(kind))
        return KILN_REFUSE(KILN_ERROR_SHAPE, "%s: a real transform needs at least one axis", t.operation);
    if (axes.count == 0)
        return kiln_cast(array, complex_type(node->dtype));
    t.rank = axes.count;
    kiln_scope *scope = kiln_scope_open();
    return kiln_scope_return(scope, transform_axes(&t, array, axes, &shape));
}

kiln_array *kiln_fft(const kiln_array *array, kiln_axes axes)
{
    return kiln_fourier(array, KILN_FFT_FORWARD, axes, KILN_SCALAR, KILN_FFT_USUAL);
}

kiln_array *kiln_ifft(const kiln_array *array, kiln_axes axes)
{
    return kiln_fourier(array, KILN_FFT_INVERSE, axes, KILN_SCALAR, KILN_FFT_USUAL);
}

kiln_array *kiln_rfft(const kiln_array *array, kiln_axes axes)
{
    return kiln_fourier(array, KILN_FFT_REAL_FORWARD, axes, KILN_SCALAR, KILN_FFT_USUAL);
}

kiln_array *kiln_irfft(const kiln_array *array, kiln_axes axes, int64_t length)
{
    kiln_shape lengths = {.rank = axes.count < 0 ? kiln_rank(array) : axes.count};
    if (lengths.rank > 0 && lengths.rank <= KILN_MAX_RANK)
        lengths.size[lengths.rank - 1] = length;
    return kiln_fourier(array, KILN_FFT_REAL_INVERSE, axes, lengths, KILN_FFT_USUAL);
}
