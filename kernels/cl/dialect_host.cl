/* The host dialect: GNU C with vector extensions, and no headers, which would cost more than the kernel. */
typedef __INT8_TYPE__ i8;
typedef __INT16_TYPE__ i16;
typedef __INT32_TYPE__ i32;
typedef __INT64_TYPE__ i64;
typedef __UINT8_TYPE__ u8;
typedef __UINT16_TYPE__ u16;
typedef __UINT32_TYPE__ u32;
typedef __UINT64_TYPE__ u64;
typedef float f32;
typedef double f64;

#define INLINE static inline __attribute__((always_inline))
#define SELDOM static __attribute__((noinline, unused))
#define GLOBAL
#define RESTRICT __restrict
#define KERNEL(size) __attribute__((visibility("default"))) void
#define WORDS(type) const type *__restrict words, i64 GROUP, i64 GROUPS
#define WORD(index) words->at[index]
#define PREFETCH(p) __builtin_prefetch(p)
#define PREFETCH_FAR(p) __builtin_prefetch(p, 0, 2)
#define UNROLLED _Pragma("GCC unroll 16")

#define DECLARE_VECTOR(t) typedef t VEC(t) __attribute__((vector_size(LANES * sizeof(t))));
#define MAKE(t, lane) ((VEC(t)){EACH(lane)})
#define LANE_OF(t, v, i) return v[i];
#define SPLAT(t, x) ((t)(x) - (VEC(t)){0})
#define AS(t, v) __builtin_convertvector(v, t __attribute__((vector_size(LANES * sizeof(t)))))
#define BITCAST(t, v) ((VEC(t))(v))
#define COMPARE(a, relation, b) CONVERT(MASK, (a)relation(b))
/* In the type of a comparison, gcc sees that this is a blend. Under a mask register it does so only for a sum. */
#ifdef __AVX512BW__
#define CHOOSE(t, a, b) const VEC(ST) m = CONVERT(ST, t) != 0; return (V)((m & (VEC(ST))a) + (~m & (VEC(ST))b));
#else
#define CHOOSE(t, a, b) const VEC(ST) m = CONVERT(ST, t); return (V)((m & (VEC(ST))a) | (~m & (VEC(ST))b));
#endif
#define LOAD_VECTOR(p) V v; __builtin_memcpy(&v, p, sizeof v); return v;
#define STORE_VECTOR(p, v) __builtin_memcpy(p, &v, sizeof v);

typedef i8 places __attribute__((vector_size(32)));
#define BYTE_PLACES ((places){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31})

#if defined(__clang__)
#define CONVERT(t, v) ((VEC(t))AS(t, v))
#else
#define SHUFFLE __builtin_shuffle

/* gcc converts lane by lane unless the width only doubles or halves, and even then by halves of a register.
 * Each STEP passes a vector on, or if it is `wanted`, converts it better. */
#define STEP(v, wanted, stepped) ({ __auto_type from = (v); __builtin_choose_expr(wanted, stepped, from); })
#define VIA(middle, t, v) STEP(v, sizeof from[0] < sizeof(middle) && sizeof(middle) < sizeof(t), AS(middle, from))
#if VECTOR_BYTES >= 32
#define IS_WHOLE(t) (__builtin_classify_type((t)0) == __builtin_classify_type(0))
#define FROM_TYPE __typeof__(from[0])
#define RESIZE(t, instruction) ({ t __attribute__((vector_size(LANES * sizeof(t)))) to; __asm__(instruction " %1, %0" : "=v"(to) : "v"(from)); to; })
#define LETTER(t) CAT(LETTER_, t)
#define LETTER_i8 "b"
#define LETTER_u8 "b"
#define LETTER_i16 "w"
#define LETTER_u16 "w"
#define LETTER_i32 "d"
#define LETTER_u32 "d"
#define LETTER_i64 "q"
#define LETTER_u64 "q"
/* Between narrow integers and floats lies i32. */
#define LETTER_f32 "d"
#define LETTER_f64 "d"
#define WHOLE(t) __typeof__(__builtin_choose_expr(IS_WHOLE(t), (t)0, (i32)0))
#define TRUNCATED(t, v) STEP(v, sizeof(t) < 4 && !IS_WHOLE(FROM_TYPE), AS(i32, from))
#define IS_WIDENING(t) (sizeof from[0] < sizeof(t) && sizeof(t) <= sizeof(MASK))
#define EXTENDED(own, t, v) STEP(v, sizeof from[0] == sizeof(own) && IS_WIDENING(WHOLE(t)) && IS_WHOLE(FROM_TYPE), \
    (FROM_TYPE)-1 < 0 ? RESIZE(WHOLE(t), "vpmovsx" LETTER(own) LETTER(t)) : RESIZE(WHOLE(t), "vpmovzx" LETTER(own) LETTER(t)))
#define DOUBLED(t, v) STEP(v, _Generic(from[0], i32: 1, f32: 1, default: 0) && IS_WIDENING(t) && !IS_WHOLE(t), \
    IS_WHOLE(FROM_TYPE) ? RESIZE(t, "vcvtdq2pd") : RESIZE(t, "vcvtps2pd"))
#define WIDENED(t, v) DOUBLED(t, EXTENDED(i32, t, EXTENDED(i16, t, EXTENDED(i8, t, v))))
#define IS_NARROWING(t) (sizeof(t) < sizeof from[0] && sizeof from[0] <= sizeof(MASK) && IS_WHOLE(FROM_TYPE) && IS_WHOLE(t))
#ifdef __AVX512BW__
#define FROM_LONGS(t, v) v
#define NARROWED(t, v) STEP(v, IS_NARROWING(t) && sizeof from == 64, RESIZE(t, "vpmov" LETTER(MASK) LETTER(t)))
#else
/* Each half of a 64-bit integer becomes the low digits of a large f64, so that only their sum rounds. */
#define FROM_LONGS(t, v) STEP(v, sizeof from == 32 && IS_WHOLE(FROM_TYPE) && sizeof from[0] == 8 && sizeof(t) == 8 && !IS_WHOLE(t), ({ \
    typedef f64 reals __attribute__((vector_size(8 * LANES))); \
    const u64 sign = (u64)((FROM_TYPE)-1 < 0) << 63; \
    const __auto_type bits = AS(u64, from) ^ sign; \
    (reals)(bits >> 32 | 0x4530000000000000) - (0x1p84 + 0x1p52 + sign) + (reals)((bits & 0xffffffff) | 0x4330000000000000); }))
/* Each half of a register moves its lanes' low bytes to their final places, and clears the others. */
INLINE places low_bytes(i8 wide, i8 narrow)
{
    const i8 filled = (i8)(16 / wide * narrow);
    const places at = (BYTE_PLACES & 15) - ((BYTE_PLACES > 15) & filled);
    return (at / narrow * wide + at % narrow) | (at < 0) | (at >= filled);
}
#define NARROWED(t, v) STEP(v, IS_NARROWING(t), ({ \
    const places order = low_bytes(sizeof from[0], sizeof(t)); \
    VEC(t) to, upper; \
    if (sizeof from < 32) __asm__("vpshufb %x2, %1, %0" : "=x"(to) : "x"(from), "x"(order)); \
    else __asm__("vpshufb %3, %2, %t0; vextracti128 $1, %t0, %1; vpor %1, %0, %0" : "=x"(to), "=x"(upper) : "x"(from), "xm"(order)); \
    to; }))
#endif
#define IMPROVED(t, v) NARROWED(t, TRUNCATED(t, FROM_LONGS(t, WIDENED(t, v))))
#else
#define IMPROVED(t, v) VIA(i32, t, VIA(i16, t, v))
#endif
#define CONVERT(t, v) ((VEC(t))AS(t, IMPROVED(t, v)))
#endif

typedef char native_bytes __attribute__((vector_size(VECTOR_BYTES)));
#ifdef __AVX512BW__
#define HAS_BYTE_MASKS
#define ANY(t) (__builtin_ia32_cvtb2mask512((native_bytes)(t)) != 0)
#elif defined(__x86_64__) && VECTOR_BYTES == 32
#define HAS_WORD_MASKS
typedef int native_words __attribute__((vector_size(32)));
#define FIRST_WORDS(n) ((native_words){0, 1, 2, 3, 4, 5, 6, 7} < (n))
#define ANY(t) (__builtin_ia32_pmovmskb256((native_bytes)(t)) != 0)

typedef u8 sixteen __attribute__((vector_size(16)));
INLINE sixteen join_eights(i64 low, i64 high) { return (sixteen)(i64 __attribute__((vector_size(16)))){low, high}; }
INLINE native_bytes load_halves(const void *low, const void *high)
{
    typedef int half __attribute__((vector_size(16), aligned(1)));
    native_bytes both;
    __asm__("vmovdqu %1, %x0; vinserti128 $1, %2, %0, %0" : "=x"(both) : "m"(*(const half *)low), "m"(*(const half *)high));
    return both;
}

/* The bytes that follow the whole words among the first `count`, as a word. */
INLINE i32 load_past_words(const u8 *p, i32 count)
{
    u32 last;
    if (count < 4) return p[0] | p[count >> 1] << 8 * (count >> 1) | p[count - 1] << 8 * (count - 1);
    __builtin_memcpy(&last, p + count - 4, 4);
    return (i32)((u64)last >> (32 - 8 * (count & 3)));
}

/* From `least` to `most` bytes, as two pieces that may overlap. A masked store takes some processors 18 cycles. */
INLINE void copy_few(u8 *to, const u8 *from, i32 count, i32 least, i32 most)
{
#define IN_PIECES(size) if (size <= most && size >= least && (count >= size || size == least)) { \
    __builtin_memcpy(to, from, size); __builtin_memcpy(to + count - size, from + count - size, size); return; }
    IN_PIECES(16) IN_PIECES(8) IN_PIECES(4) IN_PIECES(2) IN_PIECES(1)
}
#else
#define ANY(t) ({ union { TRUTH all; u64 half[2]; } both = {t}; (both.half[0] | both.half[1]) != 0; })
#endif

/* Processors divide only floats in vectors. That truncates rightly while the integers fit a float's digits. */
#define IS_HUGE(v) NE(FROM_BITS((BITS(v) + UK((T)-1 < 0 ? 1ull << 50 : 0)) >> 51), K(0))
#define QUOTIENT_8(a, b) CONVERT(T, AS(i32, AS(f32, CONVERT(i32, a)) / AS(f32, CONVERT(i32, b))))
#define QUOTIENT_16 QUOTIENT_8
#define QUOTIENT_32(a, b) AS(T, AS(f64, a) / AS(f64, b))
#ifdef __AVX512DQ__
#define QUOTIENT_64(a, b) (ANY(IS_HUGE(a) | IS_HUGE(b)) ? (a) / (b) : QUOTIENT_32(a, b))
#elif defined(__AVX2__)
/* Near 0x1.8p52 the bits of an f64 count in ones, which converts with no instruction for it. */
#define QUOTIENT_64(a, b) ({ \
    typedef f64 reals __attribute__((vector_size(VECTOR_BYTES))); \
    const V x = (a), y = (b), bias = K(0x4338000000000000); \
    reals ratio = ((reals)(x + bias) - 0x1.8p52) / ((reals)(y + bias) - 0x1.8p52); \
    for (int i = 0; i < LANES; i++) ratio[i] = __builtin_trunc(ratio[i]); \
    ANY(IS_HUGE(x) | IS_HUGE(y)) ? x / y : (V)(ratio + 0x1.8p52) - bias; })
#else
#define QUOTIENT_64(a, b) ((a) / (b))
#endif
#define QUOTIENT(a, b) CAT(QUOTIENT_, WIDTH)(a, b)

#if defined(__clang__)
#define STREAM(p, v) __builtin_nontemporal_store(v, (V *)(p))
#elif defined(__AVX__)
#define STREAM(p, v) __asm__("vmovntps %1, %0" : "=m"(*(V *)(p)) : "v"(v))
#endif
#ifdef __x86_64__
#define END_STREAMS __builtin_ia32_sfence()
#endif

/* gcc does not see that the high halves are zero. */
#if defined(__x86_64__) && !defined(__clang__)
typedef int native_ints __attribute__((vector_size(VECTOR_BYTES)));
typedef long long native_longs __attribute__((vector_size(VECTOR_BYTES)));
#if VECTOR_BYTES == 64
#define WIDE_PRODUCT(a, b) (U) __builtin_ia32_pmuludq512_mask((native_ints)(a), (native_ints)(b), (native_longs){0}, -1)
#elif VECTOR_BYTES == 32
#define WIDE_PRODUCT(a, b) (U) __builtin_ia32_pmuludq256((native_ints)(a), (native_ints)(b))
#else
#define WIDE_PRODUCT(a, b) (U) __builtin_ia32_pmuludq128((native_ints)(a), (native_ints)(b))
#endif
#define HIGH_PRODUCT_64(a, b) HIGH_BY_HALVES(WIDE_PRODUCT, a, b)
#else
#define HIGH_PRODUCT_64(a, b) HIGH_BY_HALVES(LOWER_PRODUCT, a, b)
#endif

/* AVX2 shifts narrow lanes only by one count for all, and bytes only in pairs. */
#define SHIFT_PAIRS(u, n) ({ typedef u16 twos __attribute__((vector_size(sizeof(U)))); (U)((twos)(u) >> (u16)(n)); })
#define SHIFT_ALL(u, v) (WIDTH >= 32 ? (u) >> BITS(v) : SHIFT_PAIRS(u, (v)[0]) & (UT)(WIDTH == 8 ? 0xff >> (v)[0] : 0xffff))

/* Narrower integers multiply two at a time, in lanes twice as wide. */
#ifdef __x86_64__
#define LOW_PRODUCT(a, b) ({ \
    typedef u16 pairs __attribute__((vector_size(sizeof(U)))); \
    const pairs x = (pairs)(a), y = (pairs)(b); \
    WIDTH == 8 ? (U)((x * y & 0xff) | (x >> 8) * (y & 0xff00)) : (a) * (b); })
#endif
#define HIGH_PRODUCT(a, b) CAT(HIGH_PRODUCT_, WIDTH)(a, b)
#define HIGH_IN_PAIRS(pair, product, a, b) ({ \
    typedef pair pairs __attribute__((vector_size(sizeof(U)))); \
    const pairs x = (pairs)(a), y = (pairs)(b); \
    (U)(product(x, y) >> WIDTH | (product(x >> WIDTH, y >> WIDTH) & (pair)~(pair)(UT)-1)); })
#define MASKED_PRODUCT(x, y) (((x) & (UT)-1) * ((y) & (UT)-1))
#define HIGH_PRODUCT_8(a, b) HIGH_IN_PAIRS(u16, MASKED_PRODUCT, a, b)
#define HIGH_PRODUCT_16(a, b) HIGH_IN_PAIRS(u32, MASKED_PRODUCT, a, b)
#ifdef __AVX2__
#define EVEN_PRODUCT(x, y) ({ pairs to; __asm__("vpmuludq %2, %1, %0" : "=v"(to) : "v"(x), "v"(y)); to; })
#define HIGH_PRODUCT_32(a, b) HIGH_IN_PAIRS(u64, EVEN_PRODUCT, a, b)
#else
#define HIGH_PRODUCT_32(a, b) HIGH_IN_PAIRS(u64, MASKED_PRODUCT, a, b)
#endif

/* Kiln's own elementary functions need an fma instruction. The level decides, since a compiler's defaults might
 * differ between the tiers. */
#if VECTOR_BYTES >= 32 || defined(__aarch64__)
#define OWN_MATHS
#endif
#if VECTOR_BYTES >= 32
#define HAS_INSTRUCTIONS
#define HAS_BUILTINS
#define USUAL_ROUNDING 4
#endif

/* lgamma itself writes a global variable. */
extern float lgammaf_r(float, int *);
extern double lgamma_r(double, int *);
#define __builtin_lgammaf(x) lgammaf_r(x, &(int){0})
#define __builtin_lgamma(x) lgamma_r(x, &(int){0})

#define ONE_LANE(name, x) CAT(__builtin_##name, SUFFIX)(x)
#define BY_LANE(name, operands) V r = a; for (int i = 0; i < LANES; i++) r[i] = CAT(__builtin_##name, SUFFIX) operands; return r;
#define EXACT_1(name) BY_LANE(name, (a[i]))
#ifdef HAS_INSTRUCTIONS
#define EXACT_3(name) __asm__("vfmadd231" QUOTED(PACKED) " %2, %1, %0" : "+v"(c) : "v"(a), "vm"(b)); return c;
#else
#define EXACT_3(name) BY_LANE(name, (a[i], b[i], c[i]))
#endif
#define SCALAR_1(name) EXACT_1(name)
#define SCALAR_2(name) SHORT_CUT_##name BY_LANE(name, (a[i], b[i]))

/* While a quotient is small, its whole part is right or one too high, and fma gives the exact remainder. */
#define SHORT_CUT_fmod \
    const U sign = BITS(K(-0.0f)); \
    const V x = FROM_BITS(BITS(a) & ~sign), y = FROM_BITS(BITS(b) & ~sign), ratio = x / y; \
    if (!ANY(NOT(LT(ratio, K(WIDTH == 32 ? 0x1p23 : 0x1p52)) & LT(y, K(__builtin_inf()))))) { \
        V rest = x; \
        for (int i = 0; i < LANES; i++) \
            rest[i] = CAT(__builtin_fma, SUFFIX)(-CAT(__builtin_trunc, SUFFIX)(ratio[i]), y[i], x[i]); \
        return FROM_BITS(BITS(PICK(LT(rest, K(0)), rest + y, rest)) | (BITS(a) & sign)); \
    }

/* libmvec is called at the register's full width, as the interpreter calls it: other widths round differently. */
#ifdef KILN_LIBMVEC
#if VECTOR_BYTES == 64
#define ISA_PREFIX _ZGVeN
#elif VECTOR_BYTES == 32
#define ISA_PREFIX _ZGVdN
#else
#define ISA_PREFIX _ZGVbN
#endif
#define MVEC(kinds, name) CAT(CAT(ISA_PREFIX, NATIVE_LANES), CAT(kinds##name, SUFFIX))
#define WIDEN typedef T whole __attribute__((vector_size(VECTOR_BYTES))); union { whole all; V some; } x = {(whole){0} + 1}, y = x;
#define VECTOR_1(name) WIDEN extern whole MVEC(v_, name)(whole) __attribute__((const)); x.some = a; x.all = MVEC(v_, name)(x.all); return x.some;
#define VECTOR_2(name) WIDEN extern whole MVEC(vv_, name)(whole, whole) __attribute__((const)); x.some = a; y.some = b; x.all = MVEC(vv_, name)(x.all, y.all); return x.some;
#else
#define VECTOR_1(name) SCALAR_1(name)
#define VECTOR_2(name) BY_LANE(name, (a[i], b[i]))
#endif
