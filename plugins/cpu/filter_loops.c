/* The loops of filter.h, in the words of generated kernels, for one instruction set. The last vector of a
 * row, and the last rows, overlap those before, since stores of part of a vector are slow on many processors.
 */
#include "filter.h"
#include "kernel/counting.h"
#include "kernel_words.h"

/* Ten sums keep the multipliers busy, and leave registers for a column of a band. */
enum { TILE_ROWS = KILN_FILTER_LEAST_ROWS, TILE_VECTORS = 2 };

/* Left to itself, the compiler puts off products until it has run out of registers. */
#if defined __FMA__ && defined HAS_INSTRUCTIONS
#define ADD_PRODUCT(sum, a, b)                                                                               \
    __asm__ volatile("vfmadd231" QUOTED(PACKED) " %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b))
#else
#define ADD_PRODUCT(sum, a, b) ((sum) = FN(multiply_add)(a, b, sum))
#endif

/* The element of an axis at a position that may lie outside it, or -1 for a zero. */
INLINE i64 source_of(const kiln_filter_axis *axis, i64 at)
{
    return at < 0 ? axis->before[-1 - at] : at < axis->length ? at : axis->after[at - axis->length];
}

INLINE void copy_vector(char *to, const char *from)
{
    typedef char vector __attribute__((vector_size(VECTOR_BYTES), aligned(1)));
    *(vector *)to = *(const vector *)from;
}

/* All stores but the first and the last are aligned. */
INLINE void copy_bytes(char *to, const char *from, i64 bytes)
{
    if (bytes < VECTOR_BYTES) {
        __builtin_memcpy(to, from, bytes);
        return;
    }
    const i64 last = bytes - VECTOR_BYTES;
    copy_vector(to, from);
    for (i64 at = VECTOR_BYTES - (uintptr_t)to % VECTOR_BYTES; at < last; at += VECTOR_BYTES) {
        copy_vector(to + at, from + at);
        __asm__("" : "+r"(at)); /* or the compiler calls memcpy */
    }
    copy_vector(to + last, from + last);
}

INLINE void pad(const kiln_filter_job *job, i64 image, const int64_t *first, const int64_t *size,
                kiln_plane frame, const i64 bytes)
{
    const kiln_filter_axis down = job->axis[0], across = job->axis[1];
    const i64 top = first[0] - down.lead, left = first[1] - across.lead, rows = size[0], columns = size[1];
    const i64 start = LEAST(kiln_larger(-left, 0), columns);
    const i64 end = kiln_larger(LEAST(across.length - left, columns), start);
    const i64 written = frame.down * bytes, read = job->input.down * bytes;
    const char *input = (const char *)job->input.first + image * job->image_stride * bytes;
    for (i64 row = 0; row < rows; row++) {
        char *to = (char *)frame.first + row * written;
        const i64 source = source_of(&down, top + row);
        if (source < 0)
            __builtin_memset(to, 0, columns * bytes);
        else if (start < end)
            copy_bytes(to + start * bytes, input + source * read + (left + start) * bytes,
                       (end - start) * bytes);
    }
    for (i64 i = start ? 0 : end; i < columns; i = i + 1 == start ? end : i + 1) {
        static const u64 zero;
        const i64 column = source_of(&across, left + i);
        char *to = (char *)frame.first + i * bytes;
        for (i64 row = 0; row < rows; row++, to += written) {
            const i64 source = column < 0 ? -1 : source_of(&down, top + row);
            __builtin_memcpy(to, source < 0 ? (const char *)&zero : input + source * read + column * bytes,
                             bytes);
        }
    }
}

INLINE void fetch_tile(uintptr_t corner, i64 pitch)
{
    UNROLLED for (i32 i = 0; i < TILE_ROWS; i++, corner += pitch)
        UNROLLED for (i32 at = 0; at < TILE_VECTORS * VECTOR_BYTES; at += KILN_CPU_ALIGNMENT)
            PREFETCH_FAR((const void *)(corner + at));
}

/* The compiler makes one instruction of this, and three of a choice between vectors. */
#define EACH_LANE(v, value) _Pragma("omp simd") for (i32 i = 0; i < LANES; i++)(v)[i] = (value)

#define WIDTH 32
#define SUFFIX f
#include "typed_filters.h"

#define WIDTH 64
#define SUFFIX
#include "typed_filters.h"

#undef T
#undef LANES
#define LANES (VECTOR_BYTES / (i32)sizeof(T))
#undef V
#define V CAT(T, s)

#define T u8
#include "typed_medians.h"
#undef T
#define T i16
#include "typed_medians.h"
#undef T
#define T u16
#include "typed_medians.h"

const kiln_filter_loops *const CAT(kiln_filter_loops_,
                                   VECTOR_BYTES)[KILN_DTYPE_COUNT] = {[KILN_U8] = &filters_u8,
                                                                      [KILN_I16] = &filters_i16,
                                                                      [KILN_U16] = &filters_u16,
                                                                      [KILN_F32] = &filters_f32,
                                                                      [KILN_F64] = &filters_f64};
