/* Moves lines between arrays and the form that pocketfft's plans transform: a vector for each real number of
 * a line, with a line in each lane. */
#ifndef KILN_CPU_FFT_LANES_H
#define KILN_CPU_FFT_LANES_H

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

namespace lanes
{

/* Which lane of two vectors of `count`, taken as one, goes to lane `i` of the first or the second result. */
template <int BLOCK> struct exchanged {
    static constexpr int source(int count, int i, int second)
    {
        return (i & BLOCK ? count + i - BLOCK : i) + second * BLOCK;
    }
};
struct unzipped {
    static constexpr int source(int, int i, int second)
    {
        return 2 * i + second;
    }
};
struct zipped {
    static constexpr int source(int count, int i, int second)
    {
        return i % 2 * count + (i + second * count) / 2;
    }
};
struct reversed {
    static constexpr int source(int count, int i, int second)
    {
        return (second + 1) * count - 1 - i;
    }
};

/* Lines that are `rows` times `columns` in number. Real number r of element i of the line at (row, column)
 * lies at row * pitch + i * stride + column * 2 + r. */
template <class Real> struct bundle {
    Real *first;
    int64_t rows, columns, pitch, stride;
};

template <class Real, class Vector> struct mover {
    static constexpr int COUNT = sizeof(Vector) / sizeof(Real);
    /* Elements of a column that pass while one is fetched from memory. */
    static constexpr int FETCH_AHEAD = 40;
    static constexpr size_t CACHE_LINE = 64;

    static Vector load(const Real *from)
    {
        Vector v;
        std::memcpy(&v, from, sizeof v);
        return v;
    }

    static void store(Real *to, Vector v)
    {
        std::memcpy(to, &v, sizeof v);
    }

    template <class Order, int SECOND, int... I>
    static Vector picked(Vector a, Vector b, std::integer_sequence<int, I...>)
    {
#ifdef __clang__
        return __builtin_shufflevector(a, b, Order::source(COUNT, I, SECOND)...);
#else
        return __builtin_shuffle(a, b, decltype(a < b){Order::source(COUNT, I, SECOND)...});
#endif
    }

    template <class Order> static void shuffle(Vector &a, Vector &b)
    {
        const std::make_integer_sequence<int, COUNT> all;
        const Vector first = picked<Order, 0>(a, b, all);
        b = picked<Order, 1>(a, b, all);
        a = first;
    }

    static void transpose(Vector *, std::integral_constant<int, 0>)
    {
    }

    template <int BLOCK = COUNT / 2>
    __attribute__((always_inline)) static void transpose(Vector *square,
                                                         std::integral_constant<int, BLOCK> = {})
    {
#pragma GCC unroll 16
        for (int i = 0; i < COUNT; i++)
            if (!(i & BLOCK))
                shuffle<exchanged<BLOCK>>(square[i], square[i + BLOCK]);
        transpose(square, std::integral_constant<int, BLOCK / 2>());
    }

    /* The last square overlaps the one before it, and spare lanes repeat the last row. */
    static void read_rows(Vector *to, const bundle<const Real> &from, int64_t reals)
    {
        for (int64_t next = 0; next < reals; next += COUNT) {
            const int64_t at = std::min(next, reals - COUNT);
            const Real *row = from.first + at;
            Vector square[COUNT];
#pragma GCC unroll 16
            for (int lane = 0; lane < COUNT; lane++) {
                square[lane] = load(row);
                row += lane + 1 < from.rows ? from.pitch : 0;
            }
            transpose(square);
#pragma GCC unroll 16
            for (int i = 0; i < COUNT; i++)
                to[at + i] = square[i];
        }
    }

    static void write_rows(const bundle<Real> &to, const Vector *from, int64_t reals)
    {
        for (int64_t next = 0; next < reals; next += COUNT) {
            const int64_t at = std::min(next, reals - COUNT);
            Vector square[COUNT];
#pragma GCC unroll 16
            for (int i = 0; i < COUNT; i++)
                square[i] = from[at + i];
            transpose(square);
#pragma GCC unroll 16
            for (int lane = 0; lane < COUNT; lane++)
                if (lane < to.rows)
                    store(to.first + at + lane * to.pitch, square[lane]);
        }
    }

    static void read_columns(Vector *to, const bundle<const Real> &from, int64_t reals)
    {
        const Real *row = from.first;
        for (int64_t i = 0; i < reals; i += 2, row += from.stride) {
            for (size_t byte = 0; byte <= 2 * sizeof(Vector); byte += CACHE_LINE)
                __builtin_prefetch(reinterpret_cast<const char *>(row + FETCH_AHEAD * from.stride) + byte, 0,
                                   2);
            Vector a = load(row), b = load(row + COUNT);
            shuffle<unzipped>(a, b);
            to[i] = a;
            to[i + 1] = b;
        }
    }

    static void write_columns(const bundle<Real> &to, const Vector *from, int64_t reals)
    {
        Real *row = to.first;
        for (int64_t i = 0; i < reals; i += 2, row += to.stride) {
            Vector a = from[i], b = from[i + 1];
            shuffle<zipped>(a, b);
            store(row, a);
            store(row + COUNT, b);
        }
    }

    /* Calls `move` with each number's place in the vectors and in the array. */
    template <class Place, class Move>
    static void one_by_one(const bundle<Place> &lines, int64_t reals, int64_t width, Move move)
    {
        for (int64_t row = 0, lane = 0; row < lines.rows; row++)
            for (int64_t column = 0; column < lines.columns; column++, lane++) {
                Place *element = lines.first + row * lines.pitch + 2 * column;
                for (int64_t i = 0; i < reals; i += 2, element += lines.stride) {
                    move(i * width + lane, element[0]);
                    if (i + 1 < reals)
                        move((i + 1) * width + lane, element[1]);
                }
            }
    }

    static void read(Vector *to, const bundle<const Real> &from, int64_t reals)
    {
        if (from.columns == COUNT)
            return read_columns(to, from, reals);
        if (from.stride == 2 && reals >= COUNT)
            return read_rows(to, from, reals);
        if (from.rows * from.columns < COUNT)
            std::fill_n(to, reals, Vector{});
        one_by_one(from, reals, COUNT, [to](int64_t at, Real x) { reinterpret_cast<Real *>(to)[at] = x; });
    }

    static void write(const bundle<Real> &to, const Vector *from, int64_t reals)
    {
        if (to.columns == COUNT)
            return write_columns(to, from, reals);
        if (to.stride == 2 && reals >= COUNT)
            return write_rows(to, from, reals);
        one_by_one(to, reals, COUNT,
                   [from](int64_t at, Real &x) { x = reinterpret_cast<const Real *>(from)[at]; });
    }

    /* A line by itself. */
    static void read(Real *to, const bundle<const Real> &from, int64_t reals)
    {
        if (from.stride == 2)
            std::copy_n(from.first, reals, to);
        else
            one_by_one(from, reals, 1, [to](int64_t at, Real x) { to[at] = x; });
    }

    static void write(const bundle<Real> &to, const Real *from, int64_t reals)
    {
        if (to.stride == 2)
            std::copy_n(from, reals, to.first);
        else
            one_by_one(to, reals, 1, [from](int64_t at, Real &x) { x = from[at]; });
    }
};

} // namespace lanes

#endif
