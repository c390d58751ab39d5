/* The OpenCL C dialect. */
#pragma OPENCL FP_CONTRACT OFF
typedef char i8;
typedef short i16;
typedef int i32;
typedef long i64;
typedef uchar u8;
typedef ushort u16;
typedef uint u32;
typedef ulong u64;
typedef float f32;
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double f64;
#endif

#define NATIVE_i8 char
#define NATIVE_i16 short
#define NATIVE_i32 int
#define NATIVE_i64 long
#define NATIVE_u8 uchar
#define NATIVE_u16 ushort
#define NATIVE_u32 uint
#define NATIVE_u64 ulong
#define NATIVE_f32 float
#define NATIVE_f64 double
#define NATIVE(t) CAT(CAT(NATIVE_, t), LANES)

#define INLINE static inline __attribute__((always_inline))
#define SELDOM static __attribute__((noinline, unused))
#define GLOBAL __global
#define RESTRICT restrict
#define KERNEL(size) __kernel __attribute__((reqd_work_group_size(size, 1, 1))) void
#define WORDS(type) const type words
#define WORD(index) words.at[index]
#define UNROLLED _Pragma("unroll")
#define GROUP get_group_id(0)
#define GROUPS get_num_groups(0)
#define THREAD ((i32)get_local_id(0))
#define SHARED __local
#define SHARED_POINTER __local
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)

#define DECLARE_VECTOR(t) typedef NATIVE(t) VEC(t);
#define MAKE(t, lane) ((VEC(t))(EACH(lane)))
#define LANE_OF(t, v, i) union { VEC(t) all; t at[LANES]; } u; u.all = v; return u.at[i];
#define SPLAT(t, x) ((VEC(t))((t)(x)))
#define CONVERT(t, v) CAT(convert_, NATIVE(t))(v)
#define BITCAST(t, v) CAT(as_, NATIVE(t))(v)
#define COMPARE(a, relation, b) CONVERT(MASK, (a)relation(b))
#define CHOOSE(t, a, b) return select(b, a, CONVERT(ST, t));

#if defined(__clang__) && !GPU_SCHEDULE
/* pocl's vloadn and vstoren go lane by lane. */
#define UNALIGNED typedef V __attribute__((aligned(1))) loose;
#define LOAD_VECTOR(p) UNALIGNED return *(GLOBAL const loose *)p;
#define STORE_VECTOR(p, v) UNALIGNED *(GLOBAL loose *)p = v;
#define STREAM(p, v) __builtin_nontemporal_store(v, (GLOBAL V *)(p))
#if defined(__x86_64__) || defined(__aarch64__)
#define PREFETCH(p) __builtin_prefetch((const void *)(size_t)(p))
#define PREFETCH_FAR(p) __builtin_prefetch((const void *)(size_t)(p), 0, 2)
#endif
#else
#define LOAD_VECTOR(p) return CAT(vload, LANES)(0, p);
#define STORE_VECTOR(p, v) CAT(vstore, LANES)(v, 0, p);
#endif

/* Processors divide only floats in vectors. That truncates rightly while the dividend fits an f64's digits. */
#if defined(cl_khr_fp64) && !GPU_SCHEDULE
#define QUOTIENT(a, b) \
    (WIDTH == 64 && any(fabs(CONVERT(f64, a)) >= 0x1p53) ? (a) / (b) : CONVERT(T, CONVERT(f64, a) / CONVERT(f64, b)))
#endif

#if GPU_SCHEDULE
#define HIGH_PRODUCT(a, b) mul_hi(a, b)
#else
#define ANY(t) any(t)
#endif

#ifdef __NV_CL_C_VERSION
#define WARP 32
INLINE u32 shuffle_word(u32 word, i32 distance)
{
    asm volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, 0xffffffff;" : "+r"(word) : "r"(distance));
    return word;
}
#endif

#if !GPU_SCHEDULE && defined(__clang__) && (defined(__FMA__) || defined(__aarch64__))
#define OWN_MATHS
#define ONE_LANE(name, x) name(x)
#if defined(POCL_DEVICE_ADDRESS_BITS) && defined(__AVX512VL__) && VECTOR_BYTES >= 32
#define HAS_INSTRUCTIONS
#endif
#endif

#define EXACT_1(name) return name(a);
#define EXACT_3(name) return name(a, b, c);
#define SCALAR_1(name) return name(a);
#define SCALAR_2(name) return name(a, b);
#define VECTOR_1(name) return name(a);
#define VECTOR_2(name) return name(a, b);

/* pocl 3.1 gets some vectors wrong that it gets right lane by lane. It renames each built-in with a macro. */
#if defined(POCL_DEVICE_ADDRESS_BITS) && defined(sin)
#undef sin
#undef cos
#undef tan
#undef pow
#undef fmod

/* One f32 lane of 2^23 or more sends all lanes through a range reduction that is wrong for small ones. */
#define LARGE_APART(f, a) ({ \
    const VEC(ST) large = WIDTH == 32 ? !(fabs(a) < K(0x1p23f)) : SPLAT(ST, 0); \
    V result = f(select(a, K(0), large)); \
    if (any(large)) result = select(result, f(a), large); \
    result; })
#define sin(a) LARGE_APART(_cl_sin, a)
#define cos(a) LARGE_APART(_cl_cos, a)
#define tan(a) LARGE_APART(_cl_tan, a)

/* In f64, fmod fails for a large quotient, and an extreme operand of pow spoils other lanes. */
#define BY_LANE(f, a, b) ({ \
    union { V all; T at[LANES]; } each; \
    for (i32 i = 0; i < LANES; i++) each.at[i] = f(LANE(T, a, i), LANE(T, b, i)); \
    each.all; })
#define fmod(a, b) (WIDTH == 64 ? BY_LANE(_cl_fmod, a, b) : _cl_fmod(a, b))
#define pow(a, b) (WIDTH == 64 ? BY_LANE(_cl_pow, a, b) : _cl_pow(a, b))
#endif
