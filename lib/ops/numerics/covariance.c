/* Covariance and correlation matrices: by the plugin's job, or by a product. */
#include "kernel/products.h"
#include "ops/numerics/moments.h"
#include "ops/numerics/pieces.h"

enum {
    /* A batch of matrices with fewer products than this goes faster together. */
    LEAST_PANEL_WORK = 1 << 16,
    /* Unless its rows are this long. */
    LEAST_LONG_COUNT = 1024
};

/* A processor multiplies long rows faster if each starts on a cache line, and on another set of the cache. */
static kiln_array *stored_for_product(kiln_array *rows)
{
    enum { CACHE_LINE = 64, LEAST_SPACED_LENGTH = 1024 };
    kiln_shape shape = kiln_shape_of(rows);
    if (!rows || !kiln_device_of(rows)->info.host_memory || kiln_length(rows, -1) < LEAST_SPACED_LENGTH)
        return kiln_stored(rows);
    int64_t length = kiln_length(rows, -1), line = CACHE_LINE / (int64_t)kiln_dtype_size(kiln_dtype_of(rows));
    shape.size[shape.rank - 1] = (kiln_divide_up(length, line) | 1) * line;
    kiln_array *spaced = kiln_range_along(kiln_blank_beside(rows, kiln_dtype_of(rows), shape), -1, 0, length);
    return kiln_fill(spaced, rows) == KILN_OK ? spaced : NULL;
}

static kiln_array *centred_rows(const char *operation, const kiln_array *samples)
{
    const kiln_node *node = kiln_handle_peek(operation, samples);
    if (!node)
        return NULL;
    if (node->shape.rank == 0)
        return KILN_REFUSE(KILN_ERROR_SHAPE, "%s: the samples need an axis of observations; found a scalar",
                           operation);
    kiln_array *rows = kiln_cast(samples, kiln_dtype_computed(node->dtype));
    rows = node->shape.rank == 1 ? kiln_expand_dims(rows, 0) : rows;
    /* A transposed table of observations stays as it lies. */
    bool along = !kiln_node_is_stored(node) || node->storage.stride[node->shape.rank - 1] == 1;
    rows = kiln_centred(rows, NULL, KILN_AXIS(-1));
    return along ? stored_for_product(rows) : kiln_stored(rows);
}

typedef struct scatter {
    const kiln_array *rows, *result;
    const kiln_array *lengths; /* of the rows, for correlations; otherwise NULL */
    double freedom;
} scatter;

/* From sums of products, and the lengths of the rows on each side. */
static kiln_array *scaled(const scatter *s, const kiln_array *sums, const kiln_array *down,
                          const kiln_array *across)
{
    if (!s->lengths)
        return kiln_div(sums, s->freedom);
    return kiln_within_one(
        kiln_div(sums, kiln_mul(kiln_expand_dims(down, -1), kiln_expand_dims(across, -2))));
}

/* The rows of an array that are in a box of its leading axes. */
static kiln_array *rows_in(const kiln_array *array, kiln_box box)
{
    box.shape = kiln_shape_with(box.shape, kiln_length(array, -1));
    return kiln_box_of(array, &box);
}

static kiln_status scatter_piece(void *context, const kiln_box *box)
{
    const scatter *s = context;
    kiln_box all = *box;
    all.first[all.shape.rank - 1] = 0;
    all.shape.size[all.shape.rank - 1] = kiln_length(s->rows, -2);
    kiln_array *sums =
        kiln_matmul(kiln_conj(rows_in(s->rows, *box)), kiln_swap_axes(rows_in(s->rows, all), -1, -2));
    const kiln_array *down = s->lengths ? kiln_box_of(s->lengths, box) : NULL;
    return kiln_fill(rows_in(s->result, *box),
                     scaled(s, kiln_conj(sums), down, down ? kiln_box_of(s->lengths, &all) : NULL));
}

/* A product conjugates nothing, so complex rows are conjugated into a copy, a piece at a time. */
static kiln_array *by_product(const char *operation, const kiln_array *samples, bool relative, double ddof)
{
    scatter s = {.rows = centred_rows(operation, samples)};
    if (!s.rows)
        return NULL;
    int64_t side = kiln_length(s.rows, -2), count = kiln_length(s.rows, -1);
    s.freedom = kiln_degrees_of_freedom((double)count, ddof);
    if (!kiln_is_complex(s.rows)) {
        kiln_array *sums = kiln_matmul(s.rows, kiln_swap_axes(s.rows, -1, -2));
        if (relative && !(s.lengths = kiln_stored(kiln_sqrt(kiln_diagonal(sums = kiln_stored(sums), 0)))))
            return NULL;
        return scaled(&s, sums, s.lengths, s.lengths);
    }
    if (relative &&
        !(s.lengths = kiln_stored(kiln_sqrt(kiln_sum(kiln_squared_magnitude(s.rows), KILN_AXIS(-1))))))
        return NULL;
    kiln_pieces pieces = {kiln_device_of(s.rows), kiln_shape_leading(kiln_shape_of(s.rows), 1),
                          2 * (double)(count + side) * (double)kiln_dtype_size(kiln_dtype_of(s.rows)),
                          kiln_bytes_of(s.rows)};
    kiln_array *result =
        kiln_blank_beside(s.rows, kiln_dtype_of(s.rows), kiln_shape_with(pieces.space, side));
    s.result = result;
    return result && kiln_in_pieces(&pieces, scatter_piece, &s) == KILN_OK ? result : NULL;
}

static bool suits_panels(const kiln_node *node)
{
    if (!node || node->shape.rank < 2 || node->count == 0 || !node->device->info.host_memory ||
        !node->device->plugin->covariance)
        return false;
    const int64_t *size = node->shape.size + node->shape.rank - 2;
    /* The parts and their matrix must fit the limit on scratch memory. */
    if (kiln_dtype_is(node->dtype, KILN_CLASS_COMPLEX) && 3 * size[0] > size[1])
        return false;
    return node->count == size[0] * size[1] || size[1] >= LEAST_LONG_COUNT ||
           (double)size[0] * (double)size[0] * (double)size[1] >= LEAST_PANEL_WORK;
}

/* Where a stored array's matrix of this number starts in host memory. */
static void *matrix_in(const kiln_array *array, int64_t number)
{
    const kiln_node *node = kiln_handle_peek("cov", array);
    int64_t offset = 0;
    for (int axis = node->shape.rank - 3; axis >= 0; number /= node->shape.size[axis--])
        offset += number % node->shape.size[axis] * node->storage.stride[axis];
    return (char *)kiln_host_elements(node) + offset * kiln_dtypes[node->dtype].size;
}

/* The plugin's job, for one matrix of a batch after another. */
static kiln_array *by_panels(const kiln_array *samples, bool relative, double ddof)
{
    kiln_array *rows = kiln_stored(kiln_cast(samples, kiln_dtype_computed(kiln_dtype_of(samples))));
    kiln_array *mean = kiln_mean(rows, KILN_KEEP(KILN_AXIS(-1))), *distance = kiln_sub(rows, mean);
    kiln_array *error = kiln_mean(distance, KILN_KEEP(KILN_AXIS(-1))), *scales = mean;
    if (relative) {
        kiln_array *squares = kiln_sum(kiln_square(kiln_sub(distance, error)), KILN_KEEP(KILN_AXIS(-1)));
        scales = kiln_div(kiln_sqrt(squares), squares);
    }
    if (kiln_eval(mean, error, scales) != KILN_OK)
        return NULL;
    kiln_shape shape = kiln_shape_of(rows);
    int64_t side = shape.size[shape.rank - 2], count = shape.size[shape.rank - 1];
    shape.size[shape.rank - 1] = side;
    kiln_array *result = kiln_blank_beside(rows, kiln_dtype_of(rows), shape);
    const kiln_array *parts[] = {rows, kiln_contiguous(mean), kiln_contiguous(error), kiln_contiguous(scales),
                                 result};
    const kiln_node *node = kiln_handle_peek("cov", rows);
    const int64_t *stride = node->storage.stride + shape.rank - 2;
    kiln_status status = kiln_eval_list(5, parts);
    for (int64_t matrix = 0; status == KILN_OK && matrix < node->count / (side * count); matrix++) {
        kiln_covariance_job job = {node->dtype,
                                   side,
                                   count,
                                   {matrix_in(rows, matrix), stride[0], stride[1]},
                                   matrix_in(parts[1], matrix),
                                   matrix_in(parts[2], matrix),
                                   relative ? matrix_in(parts[3], matrix) : NULL,
                                   1 / kiln_degrees_of_freedom((double)count, ddof),
                                   matrix_in(result, matrix)};
        status = node->device->plugin->covariance(node->device->state, &job);
    }
    return status == KILN_OK ? result : NULL;
}

/* Every other row from the `first` on. */
static kiln_array *every_other(const kiln_array *matrix, int64_t first, kiln_subscript columns)
{
    return kiln_slice(matrix, KILN_INDEX(KILN_ELLIPSIS, KILN_STEP(first, KILN_OPEN, 2), columns));
}

/* The real and imaginary parts of complex samples are twice as many real variables, and one triangle of their
 * matrix is half the work of the complex product. */
static kiln_array *by_parts(const kiln_array *samples, bool relative, double ddof)
{
    kiln_shape shape = kiln_shape_of(samples);
    shape.size[shape.rank - 2] *= 2;
    kiln_array *parts = kiln_blank_beside(samples, kiln_dtype_part(kiln_dtype_of(samples)), shape);
    if (kiln_fill(every_other(parts, 0, KILN_WHOLE), kiln_real(samples)) != KILN_OK ||
        kiln_fill(every_other(parts, 1, KILN_WHOLE), kiln_imag(samples)) != KILN_OK)
        return NULL;
    kiln_array *all = by_panels(parts, false, ddof);
    const kiln_subscript even = KILN_STEP(0, KILN_OPEN, 2), odd = KILN_STEP(1, KILN_OPEN, 2);
    kiln_array *real = kiln_add(every_other(all, 0, even), every_other(all, 1, odd));
    kiln_array *matrix = kiln_complex(real, kiln_sub(every_other(all, 1, even), every_other(all, 0, odd)));
    if (relative) {
        scatter s = {.lengths = kiln_stored(kiln_sqrt(kiln_diagonal(real, 0)))};
        matrix = s.lengths ? scaled(&s, matrix, s.lengths, s.lengths) : NULL;
    }
    return matrix;
}

static kiln_array *matrix_of(const char *operation, const kiln_array *samples, bool relative, double ddof)
{
    kiln_scope *scope = kiln_scope_open();
    const kiln_node *node = kiln_handle_peek(operation, samples);
    kiln_array *matrix = !suits_panels(node)        ? by_product(operation, samples, relative, ddof)
                         : kiln_is_complex(samples) ? by_parts(samples, relative, ddof)
                                                    : by_panels(samples, relative, ddof);
    if (matrix && kiln_rank(samples) == 1)
        matrix = kiln_reshape(matrix, KILN_SCALAR);
    return kiln_scope_return(scope, kiln_cast(matrix, kiln_dtype_fractional(kiln_dtype_of(samples))));
}

kiln_array *kiln_cov(const kiln_array *samples, double ddof)
{
    return matrix_of("cov", samples, false, ddof);
}

kiln_array *kiln_corrcoef(const kiln_array *samples)
{
    return matrix_of("corrcoef", samples, true, 0);
}
