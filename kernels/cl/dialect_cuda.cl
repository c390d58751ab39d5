/* The CUDA dialect: C++ with no headers. A vector is a struct whose operators work lane by lane. */
typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long long u64;
typedef float f32;
typedef double f64;

#define INLINE static __device__ __forceinline__
#define GLOBAL
#define RESTRICT __restrict__
#define KERNEL(size) extern "C" __global__ void __launch_bounds__(size)
#define WORDS(type) const type words
#define WORD(index) words.at[index]
#define UNROLLED _Pragma("unroll")
#define GROUP blockIdx.x
#define THREAD ((i32)threadIdx.x)
#define SHARED __shared__
#define SHARED_POINTER
#define BARRIER __syncthreads()
#define WARP 32

INLINE u32 shuffle_word(u32 word, i32 distance)
{
    return __shfl_xor_sync(0xffffffffu, word, distance);
}

template <class T, int N> struct alignas(sizeof(T) * N < 16 ? sizeof(T) * N : 16) lanes {
    T at[N];
};

#define EVERY_LANE(type, count, value) lanes<type, count> r; UNROLLED for (int i = 0; i < count; i++) r.at[i] = (type)(value); return r;
#define ARITHMETIC(sign) template <class T, int N> INLINE lanes<T, N> operator sign(lanes<T, N> a, lanes<T, N> b) { EVERY_LANE(T, N, a.at[i] sign b.at[i]) }
#define RELATION(sign) template <class T, int N> INLINE lanes<i32, N> operator sign(lanes<T, N> a, lanes<T, N> b) { EVERY_LANE(i32, N, a.at[i] sign b.at[i] ? -1 : 0) }
#define PREFIX(sign) template <class T, int N> INLINE lanes<T, N> operator sign(lanes<T, N> a) { EVERY_LANE(T, N, sign a.at[i]) }
ARITHMETIC(+) ARITHMETIC(-) ARITHMETIC(*) ARITHMETIC(/) ARITHMETIC(%)
ARITHMETIC(&) ARITHMETIC(|) ARITHMETIC(^) ARITHMETIC(<<) ARITHMETIC(>>)
/* C++ would multiply these as ints, which can overflow. */
template <int N> INLINE lanes<u16, N> operator*(lanes<u16, N> a, lanes<u16, N> b) { EVERY_LANE(u16, N, (u32)a.at[i] * b.at[i]) }
RELATION(<) RELATION(<=) RELATION(==) RELATION(!=)
PREFIX(-) PREFIX(~)

template <class To, class From> INLINE To same_bits(From value)
{
    union { From from; To to; } u;
    u.from = value;
    return u.to;
}
template <class T, int N> INLINE lanes<T, N> spread(T value) { EVERY_LANE(T, N, value) }
template <class To, class T, int N> INLINE lanes<To, N> convert_lanes(lanes<T, N> a) { EVERY_LANE(To, N, a.at[i]) }
template <class To, class T, int N> INLINE lanes<To, N> bitcast_lanes(lanes<T, N> a) { EVERY_LANE(To, N, same_bits<To>(a.at[i])) }

#define DECLARE_VECTOR(t) typedef lanes<t, LANES> VEC(t);
#define MAKE(t, lane) (VEC(t){{EACH(lane)}})
#define LANE_OF(t, v, i) return v.at[i];
#define SPLAT(t, x) (spread<t, LANES>((t)(x)))
#define CONVERT(t, v) convert_lanes<t>(v)
#define BITCAST(t, v) bitcast_lanes<t>(v)
#define COMPARE(a, relation, b) ((a)relation(b))
#define CHOOSE(t, a, b) EVERY_LANE(T, LANES, t.at[i] ? a.at[i] : b.at[i])
#define LOAD_VECTOR(p) EVERY_LANE(T, LANES, p[i])
#define STORE_VECTOR(p, v) UNROLLED for (int i = 0; i < LANES; i++) p[i] = v.at[i];

#define EXACT_1(name) EVERY_LANE(T, LANES, CAT(name, SUFFIX)(a.at[i]))
#define EXACT_3(name) EVERY_LANE(T, LANES, CAT(name, SUFFIX)(a.at[i], b.at[i], c.at[i]))
#define SCALAR_1(name) EXACT_1(name)
#define SCALAR_2(name) EVERY_LANE(T, LANES, CAT(name, SUFFIX)(a.at[i], b.at[i]))
#define VECTOR_1(name) SCALAR_1(name)
#define VECTOR_2(name) SCALAR_2(name)
