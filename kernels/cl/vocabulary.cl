/* The words of lib/kernel/operations.def, and of generated kernels, in terms of a dialect. They follow the macros
 * in force where they are used: LANES and MASK (the element type of a truth, which is all ones or zero), and for
 * the type at hand T, UT and ST (its unsigned and signed twins) and WIDTH. */
#define CAT_(a, b) a##b
#define CAT(a, b) CAT_(a, b)
#define VEC(t) CAT(CAT(t, x), LANES)
#define FN(name) CAT(name##_, V)
#define V VEC(T)
#define U VEC(UT)
#define TRUTH VEC(MASK)

#define EACH_2(f) f(0), f(1)
#define EACH_4(f) EACH_2(f), f(2), f(3)
#define EACH_8(f) EACH_4(f), f(4), f(5), f(6), f(7)
#define EACH_16(f) EACH_8(f), f(8), f(9), f(10), f(11), f(12), f(13), f(14), f(15)
#define EIGHT_FROM(f, i) f((i)), f((i + 1)), f((i + 2)), f((i + 3)), f((i + 4)), f((i + 5)), f((i + 6)), f((i + 7))
#define EACH_32(f) EACH_16(f), EIGHT_FROM(f, 16), EIGHT_FROM(f, 24)
#define EACH_64(f) EACH_32(f), EIGHT_FROM(f, 32), EIGHT_FROM(f, 40), EIGHT_FROM(f, 48), EIGHT_FROM(f, 56)
#define EACH(f) CAT(EACH_, LANES)(f)
#define LANE(t, v, i) CAT(lane_, VEC(t))(v, i)
#define DECLARE(t) DECLARE_VECTOR(t) INLINE t CAT(lane_, VEC(t))(VEC(t) v, i32 i) { LANE_OF(t, v, i) }
#define OWN_NUMBER(i) i
#define RAMP(t) MAKE(t, OWN_NUMBER)

#define K(x) SPLAT(T, x)
#define UK(x) SPLAT(UT, x)
#define BITS(v) BITCAST(UT, v)
#define FROM_BITS(u) BITCAST(T, u)
#define LT(a, b) COMPARE(a, <, b)
#define LE(a, b) COMPARE(a, <=, b)
#define EQ(a, b) COMPARE(a, ==, b)
#define NE(a, b) COMPARE(a, !=, b)
#define NOT(t) (~(t))
#define PICK(t, a, b) FN(pick_own)(CONVERT(ST, t), a, b)
#ifdef HAS_INSTRUCTIONS
/* An AVX instruction on floats, at whatever width of register. */
#define PACKED CAT(PACKED_, WIDTH)
#define PACKED_32 ps
#define PACKED_64 pd
#define QUOTED_(word) #word
#define QUOTED(word) QUOTED_(word)
#define INSTRUCTION(name, operands, a, b) ({ V to; __asm__(name QUOTED(PACKED) " " operands : "=v"(to) : "v"(a), "v"(b)); to; })
#define LESSER(a, b) INSTRUCTION("vmin", "%2, %1, %0", a, b)
#define GREATER(a, b) INSTRUCTION("vmax", "%2, %1, %0", a, b)
#ifdef __AVX512VL__
#define HAS_EXPONENTS
#endif
#else
#define LESSER(a, b) PICK(LT(a, b), a, b)
#define GREATER(a, b) PICK(LT(b, a), a, b)
#endif
#ifndef WIDE_PRODUCT
#define WIDE_PRODUCT(a, b) (((a) & K(0xffffffff)) * ((b) & K(0xffffffff)))
#endif
#ifndef SHIFT_ALL
#define SHIFT_ALL(u, v) ((u) >> BITS(v))
#endif
/* By long multiplication, from a product of low halves. */
#define UPPER(u) ((u) >> UK(WIDTH / 2))
#define LOWER(u) ((u) & UK(((u64)1 << WIDTH / 2) - 1))
#define CROSSING(product, a, b) (product(UPPER(a), b) + UPPER(product(a, b)))
#define HIGH_BY_HALVES(product, a, b) \
    (product(UPPER(a), UPPER(b)) + UPPER(CROSSING(product, a, b)) + UPPER(product(a, UPPER(b)) + LOWER(CROSSING(product, a, b))))
#define LOWER_PRODUCT(a, b) (LOWER(a) * LOWER(b))
#ifndef LOW_PRODUCT
#define LOW_PRODUCT(a, b) ((a) * (b))
#endif
#ifndef HIGH_PRODUCT
#define HIGH_PRODUCT(a, b) HIGH_BY_HALVES(LOWER_PRODUCT, a, b)
#endif
/* Before a loop of exchanges. Unrolled, its short distances become shuffles; without those, each copy of its
 * barriers only costs compile time. */
#ifdef WARP
#define EXCHANGES UNROLLED
#else
#define EXCHANGES _Pragma("unroll 1")
#endif
#ifndef QUOTIENT
#define QUOTIENT(a, b) ((a) / (b))
#endif
#ifndef PREFETCH
#define PREFETCH(p)
#define PREFETCH_FAR(p)
#endif
#ifndef END_STREAMS
#define END_STREAMS
#endif

/* The body of a library function, by its row's last column. */
#define OWN_NEVER(source, arity, name) source##_##arity(name)
#define OPERANDS_1 (a)
#define OPERANDS_2 (a, b)
#ifdef OWN_MATHS
#define OWN_ALWAYS(source, arity, name) return FN(own_##name) OPERANDS_##arity;
#else
#define OWN_ALWAYS OWN_NEVER
#endif
#ifdef KILN_LIBMVEC
#define OWN_SPARE OWN_NEVER
#else
#define OWN_SPARE OWN_ALWAYS
#endif

#define LEAST(a, b) ((a) < (b) ? (a) : (b))
#define FIRST_LANES(n) LT(RAMP(MASK), SPLAT(MASK, n))
#define TO_TRUTH(bytes) NE(bytes, SPLAT(u8, 0))
#define TO_BYTES(t) (CONVERT(u8, t) & SPLAT(u8, 1))
#define ALL_WITHIN(first, length) ((first) >= 0 && (first) + LANES <= (length))
/* What wrapping adds to a position, and how many positions from one on lie within an axis. */
#define WRAPPING(at, length) ((at) < 0 ? (length) : (at) < (length) ? 0 : -(length))
#define ROOM_WITHIN(at, length) ((at) < 0 ? 0 : (length) - (at))
/* For a steady index, whether its lanes are consecutive. */
#define IS_RUN(t, v) (LANE(t, v, LANES - 1) - LANE(t, v, 0) == LANES - 1)
/* How many lanes, `pitch` apart from `first`, come before `end`. GPUs have at most four. */
#define LANES_BEFORE(first, pitch, end) ((first < end) + (first + pitch < end) + (LANES > 2 ? (first + 2 * pitch < end) + (first + 3 * pitch < end) : 0))
