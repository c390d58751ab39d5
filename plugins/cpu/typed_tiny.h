/* The loops of tiny.h for numbers of PARTS parts of type REAL. Part of tiny.c. */

#if PARTS == 1
#define T REAL
#define CONJUGATE(x) (x)
#define TIMES(x, y) ((x) * (y))
#define OVER(x, y) ((x) / (y))
#define MAGNITUDE(x) fabs(x)
#else
#define T _Complex REAL
#define CONJUGATE(x) conj(x)
#define TIMES FN(times)
#define OVER FN(over)
#define MAGNITUDE(x) (fabs(creal(x)) + fabs(cimag(x))) /* as LAPACK's search for a pivot has it */

/* C's own operators would call a library to recover infinities. */
static inline T FN(times)(T x, T y)
{
    return __builtin_complex(creal(x) * creal(y) - cimag(x) * cimag(y),
                             creal(x) * cimag(y) + cimag(x) * creal(y));
}

/* Smith's method, which squares nothing. */
static inline T FN(over)(T x, T y)
{
    T scaled = conj(y) / (fabs(creal(y)) > fabs(cimag(y)) ? fabs(creal(y)) : fabs(cimag(y)));
    return FN(times)(x, scaled) / creal(FN(times)(y, scaled));
}
#endif

/* The first of the largest, or a NaN. */
static inline int64_t FN(pivot_of)(const T *column, int64_t first, int64_t rows)
{
    int64_t pivot = first;
    REAL largest = MAGNITUDE(column[first]);
    for (int64_t i = first + 1; i < rows; i++) {
        REAL size = MAGNITUDE(column[i]);
        if (size > largest || isnan(size)) {
            largest = size;
            pivot = i;
        }
    }
    return pivot;
}

static int FN(lu)(void *matrix, int64_t rows, int64_t columns, int *pivots)
{
    T *a = matrix, *end = a + rows * columns;
    int code = 0;
    for (int64_t k = 0; k < rows && k < columns; k++) {
        T *lower = a + k * rows;
        int64_t pivot = FN(pivot_of)(lower, k, rows);
        const T divisor = lower[pivot];
        pivots[k] = (int)pivot + 1;
        for (T *column = a; pivot != k && column < end; column += rows) {
            T held = column[k];
            column[k] = column[pivot];
            column[pivot] = held;
        }
        if (divisor != 0)
            for (int64_t i = k + 1; i < rows; i++)
                lower[i] = OVER(lower[i], divisor);
        else if (code == 0)
            code = (int)k + 1;
        T *column = lower + rows;
        for (; column + rows < end; column += 2 * rows) {
            const T first = column[k], second = column[rows + k];
            for (int64_t i = k + 1; i < rows; i++) {
                const T factor = lower[i];
                column[i] -= TIMES(factor, first);
                column[rows + i] -= TIMES(factor, second);
            }
        }
        for (int64_t i = k + 1; column < end && i < rows; i++)
            column[i] -= TIMES(lower[i], column[k]);
    }
    return code;
}

/* An upper factor is the lower one of the transpose. */
static int FN(cholesky)(void *matrix, int64_t side, bool upper)
{
    enum { ABREAST = 4 }; /* rows whose sums overlap; the last row stands in for any beyond it */
    const int64_t down = upper ? side : 1, across = upper ? 1 : side;
    for (int64_t j = 0; j < side; j++) {
        T *top = (T *)matrix + j * down;
        REAL root = 0;
        for (int64_t i = j; i < side; i += ABREAST) {
            T *rows[ABREAST], rest[ABREAST];
#pragma GCC unroll 4
            for (int64_t r = 0; r < ABREAST; r++) {
                rows[r] = (T *)matrix + (i + r < side ? i + r : side - 1) * down;
                rest[r] = rows[r][j * across];
            }
            for (int64_t k = 0; k < j * across; k += across)
#pragma GCC unroll 4
                for (int r = 0; r < ABREAST; r++)
                    rest[r] -= TIMES(rows[r][k], CONJUGATE(top[k]));
            if (i == j && (REAL)rest[0] <= 0)
                return (int)j + 1;
            root = i == j ? sqrt((REAL)rest[0]) : root;
#pragma GCC unroll 4
            for (int r = 0; r < ABREAST; r++)
                rows[r][j * across] = rest[r] / root;
        }
        top[j * across] = root;
    }
    return 0;
}

/* An upper triangle is a lower one read backwards. */
static void FN(substitute)(const kiln_substitution *job, bool conjugate, int64_t step)
{
    const int64_t way = job->upper ? -1 : 1, first = job->upper ? job->side - 1 : 0;
    const int64_t down = way * job->down, across = way * job->across, apart = way * step;
    const T *a = (const T *)job->a + first * (job->down + job->across);
    T *x = (T *)job->x + first * step;
#define AT(i, j) (conjugate ? CONJUGATE(a[(i)*down + (j)*across]) : a[(i)*down + (j)*across])
    for (int64_t i = 0; i < job->side; i++) {
        T rest = x[i * apart];
        for (int64_t j = 0; j < i; j++)
            rest -= TIMES(AT(i, j), x[j * apart]);
        x[i * apart] = job->unit ? rest : OVER(rest, AT(i, i));
    }
#undef AT
}

static const kiln_tiny_loops FN(loops) = {FN(lu), FN(cholesky), FN(substitute)};

#undef T
#undef CONJUGATE
#undef TIMES
#undef OVER
#undef MAGNITUDE
#undef REAL
#undef PARTS
#undef TYPE_LETTER
