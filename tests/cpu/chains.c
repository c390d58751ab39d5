/* The interpreter's chains against one operation at a time in plain C, on random formulas. Each is computed
 * into an array, summed down columns, and has its greatest found along rows. */
#include "../harness/harness.h"

#include <math.h>
#include <stdlib.h>

enum { FORMULAS = 150, ROWS = 2, INPUTS = 3, MOST_TERMS = 60 };

/* A lazy array, or a plain number, and its values, which are already rounded to the type. */
typedef struct term {
    kiln_operand operand;
    double *values;
} term;

typedef struct formula {
    kiln_dtype dtype;
    int64_t columns;
    size_t count, term_count;
    term terms[MOST_TERMS];
} formula;

static size_t below(size_t limit)
{
    return harness_random() % limit;
}

static double rounded(const formula *f, double value)
{
    return f->dtype == KILN_F32 ? (float)value : value;
}

/* A whole matrix, a row or a column of one, or a plain number. Slicing leaves the arrays unaligned. */
static term leaf(const formula *f, bool down, bool across)
{
    size_t skipped = below(3), rows = down ? ROWS : 1, columns = across ? (size_t)f->columns : 1;
    test_number *numbers = numbers_between(f->dtype, rows * (columns + skipped), -2, 2);
    term made = {KILN_OPERAND((double)numbers[skipped]), harness_allocate(f->count, sizeof(double))};
    for (size_t i = 0; i < f->count; i++)
        made.values[i] = (double)numbers[i / f->columns % rows * (columns + skipped) + skipped + i % columns];
    if (down || across)
        made.operand = KILN_OPERAND(
            kiln_slice(array_of(f->dtype, KILN_SHAPE((int64_t)rows, (int64_t)(columns + skipped)), numbers),
                       KILN_INDEX(KILN_FROM(0), KILN_FROM((int64_t)skipped))));
    return made;
}

/* Mostly the latest term, as in a formula that someone wrote. */
static term some_term(const formula *f, bool must_be_whole)
{
    if (!must_be_whole && below(3) == 0)
        return leaf(f, below(4) == 0, below(4) == 0);
    return f->terms[below(2) ? f->term_count - 1 : below(f->term_count)];
}

/* A double has digits enough that rounding these twice is as rounding once, but for fma. */
/* clang-format off */
#define OPERATIONS(X) \
    X(0, kiln_add(a, b), x + y) \
    X(1, kiln_sub(a, b), x - y) \
    X(2, kiln_mul(a, b), x * y) \
    X(3, kiln_div(a, b), x / y) \
    X(4, kiln_maximum(a, b), x < y || isnan(y) ? y : x) \
    X(5, kiln_minimum(a, b), y < x || isnan(y) ? y : x) \
    X(6, kiln_fma(a, b, c), f->dtype == KILN_F32 ? fmaf((float)x, (float)y, (float)z) : fma(x, y, z)) \
    X(7, kiln_negative(kiln_add(a, b)), -(x + y)) \
    X(8, kiln_sqrt(kiln_abs(kiln_sub(a, b))), sqrt(fabs(rounded(f, x - y)))) \
    X(9, kiln_where(kiln_less(a, b), c, kiln_mul(b, a)), x < y ? z : y * x)
/* clang-format on */
enum { OPERATION_COUNT = 10 };

static void grow(formula *f)
{
    size_t whole = below(2);
    term first = some_term(f, whole == 0), second = some_term(f, whole == 1), third = some_term(f, false);
    kiln_operand a = first.operand, b = second.operand, c = third.operand;
    term *made = &f->terms[f->term_count++];
    made->values = harness_allocate(f->count, sizeof(double));
    switch (below(OPERATION_COUNT)) {
#define X(number, lazy, plain)                                                                               \
    case number:                                                                                             \
        made->operand = KILN_OPERAND(lazy);                                                                  \
        for (size_t i = 0; i < f->count; i++) {                                                              \
            __attribute__((unused)) double x = first.values[i], y = second.values[i], z = third.values[i];   \
            made->values[i] = rounded(f, plain);                                                             \
        }                                                                                                    \
        break;
        OPERATIONS(X)
    }
}

static void check_formula(const formula *f)
{
    const term *last = &f->terms[f->term_count - 1], *other = &f->terms[below(f->term_count)];
    test_number *values = harness_allocate(f->count, sizeof *values),
                *others = harness_allocate(f->count, sizeof *others);
    test_number *sums = harness_allocate(f->count, sizeof *sums), greatest[ROWS];
    for (size_t i = 0; i < f->count; i++) {
        size_t row = i / f->columns, column = i % f->columns;
        values[i] = last->values[i];
        others[i] = other->values[i];
        sums[column] = rounded(f, (double)sums[column] + last->values[i]);
        if (column == 0 || last->values[i] > (double)greatest[row] || isnan(last->values[i]))
            greatest[row] = last->values[i];
    }
    const kiln_array *result = last->operand.as.array;
    kiln_shape shape = KILN_SHAPE(ROWS, f->columns);
    switch (below(3)) {
    case 0:
        WANT("column sums", kiln_sum(result, KILN_AXIS(0)), f->dtype, KILN_SHAPE(f->columns), sums,
             .any_zero = true);
        break;
    case 1:
        WANT("row maxima", kiln_max(result, KILN_AXIS(1)), f->dtype, KILN_SHAPE(ROWS), greatest,
             .any_zero = true);
        break;
    default:
        WANT("elements", result, f->dtype, shape, values);
        WANT("a second result", other->operand.as.array, f->dtype, shape, others);
    }
    want_flush();
}

static void random_formulas_round_as_plain_c_does(void)
{
    static const int64_t widths[] = {2, 17, 64, 100, 333, 1100, 4200};
    for (int i = 0; i < FORMULAS; i++) {
        formula f = {.dtype = i % 2 ? KILN_F32 : KILN_F64, .columns = widths[below(COUNT_OF(widths))]};
        f.count = ROWS * (size_t)f.columns;
        while (f.term_count < INPUTS)
            f.terms[f.term_count++] = leaf(&f, true, true);
        for (size_t size = INPUTS + 1 + below(i % 4 ? 12 : MOST_TERMS - INPUTS); f.term_count < size;)
            grow(&f);
        check_formula(&f);
    }
}

int main(int argc, char **argv)
{
    static const test_case cases[] = {TEST(random_formulas_round_as_plain_c_does)};
    setenv("KILN_BACKENDS", "cpu", 1);
    setenv("KILN_CPU_TIER", "interpret", 1);
    return harness_main(argc, argv, cases, COUNT_OF(cases));
}
