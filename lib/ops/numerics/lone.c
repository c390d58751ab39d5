/* Hands one small matrix straight to the plugin. */
#include "ops/numerics/lone.h"

#include "ops/numerics/problem.h"

KILN_INLINE int64_t size_from_end(const kiln_node *node, int axis)
{
    return node->shape.size[node->shape.rank + axis];
}

KILN_INLINE const kiln_node *square_of(const kiln_array *a)
{
    const kiln_node *node = kiln_handle_value(a);
    bool suits = node && node->device == atomic_load_explicit(&kiln_factorising_host, memory_order_acquire) &&
                 kiln_device_is_alive(node->device) && node->dtype >= KILN_F32 && node->shape.rank >= 2 &&
                 kiln_is_one_host_matrix(node) && size_from_end(node, -1) == size_from_end(node, -2);
    return KILN_LIKELY(suits) ? node : NULL;
}

KILN_INLINE const kiln_node *small_square_of(const kiln_array *a)
{
    const kiln_node *node = square_of(a);
    return KILN_LIKELY(node && node->count <= KILN_MOST_SMALL_ELEMENTS) ? node : NULL;
}

/* Member by member, since gcc would clear the whole with a string instruction, which is slow to start. */
KILN_INLINE void start_job(kiln_factor_job *job, kiln_factor_routine routine, const kiln_node *a,
                           void *elements, void *pivots, int32_t *code)
{
    job->routine = routine;
    job->dtype = a->dtype;
    job->batches = 1;
    job->rows = job->columns = (int)size_from_end(a, -1);
    job->width = 0;
    job->upper = job->unit = job->adjoint = job->a_by_rows = job->b_by_rows = false;
    job->a = (kiln_factor_operand){elements, 0};
    job->b = job->c = (kiln_factor_operand){0};
    job->values = (kiln_factor_operand){pivots, 0};
    job->info = (kiln_factor_operand){code, 0};
    job->scratch = NULL;
}

/* A new node, or NULL with an error or with a code. */
KILN_INLINE kiln_node *factors_of(const kiln_node *a, kiln_factor_routine routine, kiln_line_part part,
                                  void *pivots, int32_t *code)
{
    kiln_node *factors = kiln_small_copy_of(a, KILN_BY_COLUMNS, part);
    if (KILN_UNLIKELY(!factors))
        return NULL;
    kiln_factor_job job;
    start_job(&job, routine, a, factors->storage.buffer->memory, pivots, code);
    job.upper = part == KILN_UP_TO_DIAGONAL;
    if (KILN_LIKELY(a->device->plugin->factor(a->device->state, &job) == KILN_OK && *code == 0))
        return factors;
    kiln_node_release(factors);
    return NULL;
}

bool kiln_lone_lu(const kiln_array *a, kiln_array **factors, kiln_array **pivots)
{
    const kiln_node *node = small_square_of(a);
    if (!node)
        return false;
    int32_t code = 0;
    kiln_array *rows = kiln_handle_new(kiln_node_allocate_vectors(node, KILN_I32, size_from_end(node, -1)));
    *factors = rows ? kiln_handle_new(factors_of(node, KILN_GETRF, KILN_WHOLE_LINES,
                                                 rows->node->storage.buffer->memory, &code))
                    : NULL;
    *pivots = *factors ? rows : NULL;
    if (KILN_UNLIKELY(!*factors))
        kiln_release(rows);
    return code == 0;
}

bool kiln_lone_cholesky(const kiln_array *a, kiln_triangle triangle, kiln_array **factor)
{
    const kiln_node *node = small_square_of(a);
    if (!node || (unsigned)triangle > KILN_UPPER)
        return false;
    int32_t code = 0;
    *factor = kiln_handle_new(factors_of(node, KILN_POTRF, kiln_part_of(triangle), NULL, &code));
    return code == 0;
}

/* The node of small right sides whose shape the solution has, or NULL. */
KILN_INLINE const kiln_node *sides_for(const kiln_node *a, const kiln_array *b)
{
    const kiln_node *node = kiln_handle_value(b);
    if (!a || !node || node->device != a->device || node->dtype != a->dtype ||
        node->count > KILN_MOST_SMALL_ELEMENTS)
        return NULL;
    if (node->shape.rank == 1)
        return kiln_node_is_stored(node) && node->count == size_from_end(a, -1) ? node : NULL;
    return node->shape.rank >= a->shape.rank && kiln_is_one_host_matrix(node) &&
                   size_from_end(node, -2) == size_from_end(a, -1)
               ? node
               : NULL;
}

KILN_INLINE kiln_array *solution(kiln_factor_job *job, const kiln_node *a, const kiln_node *b)
{
    kiln_device *device = a->device;
    bool is_vector = b->shape.rank == 1;
    job->width = is_vector ? 1 : (int)size_from_end(b, -1);
    kiln_layout layout = kiln_layout_of_sides(job->rows, job->width);
    kiln_node *x = is_vector ? kiln_node_allocate_vectors(a, a->dtype, b->count)
                             : kiln_small_copy_of(b, layout, KILN_WHOLE_LINES);
    if (KILN_UNLIKELY(!x))
        return NULL;
    job->b.memory = x->storage.buffer->memory;
    job->b_by_rows = layout == KILN_BY_ROWS;
    if (is_vector)
        device->plugin->copy_small(device->state,
                                   &(kiln_small_copy){job->b.memory, kiln_host_elements(b),
                                                      kiln_dtypes[b->dtype].size, 1, b->count, 0,
                                                      b->storage.stride[0], KILN_WHOLE_LINES});
    if (KILN_LIKELY(device->plugin->factor(device->state, job) == KILN_OK))
        return kiln_handle_new(x);
    kiln_node_release(x);
    return NULL;
}

bool kiln_lone_solve(const kiln_array *a, const kiln_array *b, kiln_array **x)
{
    const kiln_node *matrix = small_square_of(a), *sides = sides_for(matrix, b);
    if (!sides)
        return false;
    int32_t pivots[KILN_SMALL_SQUARE_SIDE], code = 0;
    kiln_node *factors = factors_of(matrix, KILN_GETRF, KILN_WHOLE_LINES, pivots, &code);
    *x = NULL;
    if (KILN_UNLIKELY(!factors))
        return code == 0;
    kiln_factor_job job;
    start_job(&job, KILN_GETRS, matrix, factors->storage.buffer->memory, pivots, &code);
    *x = solution(&job, matrix, sides);
    kiln_node_release(factors);
    return true;
}

bool kiln_lone_solve_triangular(const kiln_array *a, const kiln_array *b, kiln_triangle triangle,
                                kiln_diagonal_kind diagonal, kiln_array **x)
{
    const kiln_node *matrix = square_of(a), *sides = sides_for(matrix, b);
    if (!sides || (unsigned)triangle > KILN_UPPER || (unsigned)diagonal > KILN_UNIT_DIAGONAL)
        return false;
    int32_t code = 0;
    kiln_factor_job job;
    start_job(&job, KILN_TRSM, matrix, kiln_host_elements(matrix), NULL, &code);
    job.upper = triangle == KILN_UPPER;
    job.unit = diagonal == KILN_UNIT_DIAGONAL;
    const int64_t *stride = matrix->storage.stride + matrix->shape.rank;
    job.a_by_rows = stride[-1] == 1;
    if (stride[job.a_by_rows ? -2 : -1] != job.rows || (!job.a_by_rows && stride[-2] != 1) ||
        !(job.unit || kiln_diagonal_is_plainly_full(matrix)))
        return false;
    *x = solution(&job, matrix, sides);
    return true;
}
