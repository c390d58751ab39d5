/* Runs pocketfft's plans on the calling thread, a vector of lines at a time, and lets none of its exceptions
 * out. Its own functions for arrays move one number at a time, which takes longer than the transforms. */
#include "pocketfft.h"
#include "fft_lanes.h"

#define POCKETFFT_NO_MULTITHREADING
#define POCKETFFT_CACHE_SIZE 16
#include KILN_POCKETFFT_HEADER

namespace
{

using namespace pocketfft::detail;
using lanes::bundle;

typedef float floats __attribute__((vector_size(KILN_VECTOR_BYTES)));
typedef double doubles __attribute__((vector_size(KILN_VECTOR_BYTES)));

template <class Real, class Vector> class transformer
{
    using move = lanes::mover<Real, Vector>;
    using Turn = cmplx<Vector>;
    static constexpr int64_t LANES = move::COUNT;
    /* A vector takes about as long as this many lines by themselves. */
    static constexpr int64_t FEWEST_LANES = LANES > 4 ? 3 : 2;

    /* The powers of a root of unity, for the rows of a table that is no taller than wide. */
    class turns
    {
        size_t count;
        sincos_2pibyn<Real> powers;
        arr<Turn> first_columns;

      public:
        explicit turns(size_t n) : count(n), powers(n), first_columns(size_t(std::sqrt(double(n))) + 1)
        {
            for (size_t row = 0; row < first_columns.size(); row++)
                for (size_t lane = 0; lane < LANES; lane++) {
                    first_columns[row].r[lane] = powers[row * lane % n].r;
                    first_columns[row].i[lane] = powers[row * lane % n].i;
                }
        }

        size_t length() const
        {
            return count;
        }

        /* exp(2 pi i row (column + lane) / n) */
        Turn at(int64_t row, int64_t column) const
        {
            return first_columns[size_t(row)] * powers[size_t(row * column)];
        }
    };

    /* Bluestein's convolution, which pocketfft has too, but made of tables, so that a lone line fills
     * vectors. */
    class chirp
    {
        using Complex = cmplx<Real>;
        size_t count, height, padded;
        arr<Complex> wave, response;

        void transform(const Complex *from, Complex *to, bool forward, double scale) const
        {
            const int64_t rows = int64_t(height), columns = int64_t(padded / height);
            const bool single = sizeof(Real) == sizeof(float);
            transformer({KILN_STEP_TURN, forward, single, from, to, 0, 0, 1, rows, columns, 0, 1, 1, false})
                .run();
            transformer(
                {KILN_STEP_COMPLEX, forward, single, to, to, 0, 0, 1, columns, rows, 0, 1, scale, false})
                .run();
        }

      public:
        explicit chirp(size_t n)
            : count(n), height(size_t(1) << std::ilogb(double(2 * n)) / 2),
              padded(height * LANES * util::good_size_cmplx((2 * n - 1) / (height * LANES) + 1)), wave(n),
              response(padded)
        {
            const sincos_2pibyn<Real> powers(2 * n);
            arr<Complex> circle(padded);
            std::fill_n(circle.data(), padded, Complex(0, 0));
            for (size_t k = 0, square = 0; k < n; square = (square + 2 * k++ + 1) % (2 * n))
                circle[k] = circle[(padded - k) % padded] = wave[k] = powers[square];
            transform(circle.data(), response.data(), true, 1 / double(padded));
        }

        size_t length() const
        {
            return count;
        }

        /* Transforms the elements that `given` yields, and passes the first `wanted` results to `take`. */
        template <class Give, class Take> void run(bool forward, size_t wanted, Give given, Take take) const
        {
            /* Of two blocks this large, malloc would return one to the system at each call. */
            arr<Complex> room(2 * padded);
            Complex *line = room.data(), *spectrum = line + padded;
            const Real sign = forward ? -1 : 1;
            for (size_t k = 0; k < count; k++)
                line[k] = given(k) * Complex(wave[k].r, sign * wave[k].i);
            std::fill(line + count, line + padded, Complex(0, 0));
            transform(line, spectrum, true, 1);
            for (size_t k = 0; k < padded; k += LANES) {
                Turn factor = load(&response[k].r);
                factor.i *= -sign;
                store(&spectrum[k].r, load(&spectrum[k].r) * factor);
            }
            transform(spectrum, line, false, 1);
            for (size_t k = 0; k < wanted; k++)
                take(k, line[k] * Complex(wave[k].r, sign * wave[k].i));
        }
    };

    const kiln_fft_pass pass;
    const int64_t length = pass.length;
    const Real scale = Real(pass.scale);
    const Real *const input = static_cast<const Real *>(pass.input);
    Real *const output = static_cast<Real *>(pass.output);
    std::shared_ptr<pocketfft_c<Real>> complex_plan;
    std::shared_ptr<pocketfft_r<Real>> real_plan;
    std::shared_ptr<turns> roots;

    /* pocketfft leaves out the imaginary parts that are always zero. */
    template <class Lane> void transform(Lane *line, const bundle<const Real> &from, const bundle<Real> &to)
    {
        const int64_t halved = length / 2 * 2 + 2;
        if (pass.step != KILN_STEP_REAL) {
            move::read(line, from, 2 * length);
            complex_plan->exec(reinterpret_cast<cmplx<Lane> *>(line), scale, pass.forward);
            move::write(to, line, 2 * length);
        } else if (pass.forward) {
            move::read(line + 1, from, length);
            real_plan->exec(line + 1, scale, true);
            line[0] = line[1];
            line[1] = line[length + 1] = Lane{};
            move::write(to, line, halved);
        } else {
            move::read(line, from, halved);
            line[1] = line[0];
            real_plan->exec(line + 1, scale, false);
            move::write(to, line + 1, length);
        }
    }

    void convolve(const chirp &plan, const Real *from, Real *to) const
    {
        using Complex = cmplx<Real>;
        const size_t n = size_t(length);
        const bool from_real = pass.step == KILN_STEP_REAL && pass.forward;
        const bool to_real = pass.step == KILN_STEP_REAL && !pass.forward;
        const auto given = [=](size_t k) {
            if (from_real || (to_real && (k == 0 || 2 * k == n)))
                return Complex(from[from_real ? k : 2 * k], 0);
            const Complex *elements = reinterpret_cast<const Complex *>(from);
            return to_real && 2 * k > n ? conj(elements[n - k]) : elements[k];
        };
        plan.run(pass.forward, from_real ? n / 2 + 1 : n, given, [=](size_t k, Complex x) {
            to[to_real ? k : 2 * k] = x.r * scale;
            if (!to_real)
                to[2 * k + 1] = from_real && (k == 0 || 2 * k == n) ? 0 : x.i * scale;
        });
    }

    void turn_columns(Vector *line, const bundle<const Real> &from, int64_t row, int64_t column)
    {
        Turn *elements = reinterpret_cast<Turn *>(line);
        move::read(line, from, 2 * length);
        complex_plan->exec(elements, scale, pass.forward);
        for (int64_t i = 1; i < length; i++) {
            const Turn turn = roots->at(i, column);
            elements[i] = elements[i] * (pass.forward ? conj(turn) : turn);
        }
        move::write({output + row * pass.output_pitch + column * 2 * length, from.columns, 1, 2 * length, 2},
                    line, 2 * length);
    }

    void transform_lines(arr<Vector> &room, int64_t row, int64_t rows, int64_t column, int64_t columns)
    {
        const bundle<const Real> from{input + row * pass.input_pitch + 2 * column, rows, columns,
                                      pass.input_pitch, 2 * pass.inner};
        const bundle<Real> to{output + row * pass.output_pitch + 2 * column, rows, columns, pass.output_pitch,
                              2 * pass.inner};
        const size_t reals = size_t(pass.step == KILN_STEP_REAL ? length + 2 : 2 * length);
        const bool singly = rows * columns < FEWEST_LANES && pass.step != KILN_STEP_TURN;
        room.resize(std::max(room.size(), singly ? reals / LANES + 1 : reals));
        if (pass.step == KILN_STEP_TURN)
            return turn_columns(room.data(), from, row, column);
        if (!singly)
            return transform(room.data(), from, to);
        for (int64_t i = 0; i < rows; i++)
            for (int64_t j = 0; j < columns; j++)
                transform(reinterpret_cast<Real *>(room.data()),
                          {from.first + i * from.pitch + 2 * j, 1, 1, 0, from.stride},
                          {to.first + i * to.pitch + 2 * j, 1, 1, 0, to.stride});
    }

    static Turn load(const Real *from)
    {
        Turn x(move::load(from), move::load(from + LANES));
        move::template shuffle<lanes::unzipped>(x.r, x.i);
        return x;
    }

    static void store(Real *to, Turn x)
    {
        move::template shuffle<lanes::zipped>(x.r, x.i);
        move::store(to, x.r);
        move::store(to + LANES, x.i);
    }

    /* Frequencies k and length - k come from each other. `turn` is exp(pi i k / length). */
    template <class Lane> void pair(cmplx<Lane> &low, cmplx<Lane> &high, const cmplx<Lane> &turn) const
    {
        const Real factor = pass.forward ? scale / 2 : scale;
        const cmplx<Lane> even = (low + conj(high)) * factor;
        const cmplx<Lane> odd =
            (low - conj(high)) * factor * cmplx<Lane>(-turn.i, pass.forward ? -turn.r : turn.r);
        low = even + odd;
        high = conj(even - odd);
    }

    void pair_frequencies(int64_t row, int64_t first)
    {
        const Real *from = input + row * pass.input_pitch;
        Real *to = output + row * pass.output_pitch;
        if (first == 1) {
            const Real a = from[0], b = from[pass.forward ? 1 : 2 * length];
            to[0] = (a + b) * scale;
            to[pass.forward ? 2 * length : 1] = (a - b) * scale;
            if (pass.forward)
                to[1] = to[2 * length + 1] = 0;
        }
        const Turn turn = roots->at(1, first);
        const int64_t mirror = length - first - (LANES - 1);
        if (first + LANES - 1 <= mirror) {
            Turn low = load(from + 2 * first), high = load(from + 2 * mirror);
            move::template shuffle<lanes::reversed>(high.r, high.i);
            pair(low, high, turn);
            move::template shuffle<lanes::reversed>(high.r, high.i);
            store(to + 2 * first, low);
            store(to + 2 * mirror, high);
            return;
        }
        for (int64_t k = first; k <= length - k; k++) {
            cmplx<Real> low = reinterpret_cast<const cmplx<Real> *>(from)[k];
            cmplx<Real> high = reinterpret_cast<const cmplx<Real> *>(from)[length - k];
            pair(low, high, {turn.r[k - first], turn.i[k - first]});
            reinterpret_cast<cmplx<Real> *>(to)[k] = low;
            reinterpret_cast<cmplx<Real> *>(to)[length - k] = high;
        }
    }

    /* Calls `work` for this share's tiles of `height` rows and LANES columns. */
    template <class Work> void for_each_tile(int64_t height, int64_t width, Work work)
    {
        const int64_t across = (width + LANES - 1) / LANES;
        const int64_t count = (pass.outer + height - 1) / height * across;
        const int64_t first = count * pass.share / pass.shares, end = count * (pass.share + 1) / pass.shares;
        int64_t row = first / across * height, column = first % across * LANES;
        for (int64_t tile = first; tile < end; tile++) {
            work(row, std::min(height, pass.outer - row), column, std::min(+LANES, width - column));
            column = column + LANES < width ? column + LANES : 0;
            row += column ? 0 : height;
        }
    }

  public:
    explicit transformer(const kiln_fft_pass &given) : pass(given)
    {
    }

    void run()
    {
        if (pass.step == KILN_STEP_PAIR) {
            roots = get_plan<turns>(size_t(2 * length));
            return for_each_tile(1, length / 2, [this](int64_t row, int64_t, int64_t column, int64_t) {
                pair_frequencies(row, column + 1);
            });
        }
        if (pass.chirped) {
            const auto plan = get_plan<chirp>(size_t(length));
            return for_each_tile(1, 1, [&](int64_t row, int64_t, int64_t, int64_t) {
                convolve(*plan, input + row * pass.input_pitch, output + row * pass.output_pitch);
            });
        }
        if (pass.step == KILN_STEP_REAL)
            real_plan = get_plan<pocketfft_r<Real>>(size_t(length));
        else
            complex_plan = get_plan<pocketfft_c<Real>>(size_t(length));
        if (pass.step == KILN_STEP_TURN)
            roots = get_plan<turns>(size_t(length * pass.inner));
        arr<Vector> room;
        for_each_tile(roots || pass.inner > LANES ? 1 : LANES / pass.inner, pass.inner,
                      [&](int64_t row, int64_t rows, int64_t column, int64_t columns) {
                          transform_lines(room, row, rows, column, columns);
                      });
    }
};

} // namespace

bool kiln_pocketfft(const kiln_fft_pass *pass)
{
    try {
        pass->single ? transformer<float, floats>(*pass).run() : transformer<double, doubles>(*pass).run();
        return true;
    } catch (const std::exception &) {
        return false;
    }
}
