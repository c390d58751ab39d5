// CUDA C++ as g++ can compile it: the simulated NVRTC puts this before each program. Like the real one it
// offers no header, and __CUDA_ARCH__ stays undefined, since inline PTX cannot run here.
#include "machine.h"

// The compiler finds the kernels by these two marks in the preprocessed text, and blanks them.
#define __global__ simulated_global
#define __launch_bounds__(threads, ...) simulated_bounds(threads)

#define __CUDACC_RTC__ 1
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_assume(truth) ((void)0)

// Blocks take turns. Everything in the module's .bss is shared memory, and is spoiled before a launch.
#define __shared__ static
extern "C" __attribute__((visibility("hidden"))) char __bss_start[], _end[];

typedef unsigned long size_t;

namespace simulated
{
typedef unsigned long long word;

__attribute__((section(".data"))) static simulated_machine *machine;

static void prepare(simulated_machine *running)
{
    machine = running;
    running->shared = __bss_start;
    running->shared_bytes = static_cast<size_t>(_end - __bss_start);
    __builtin_memset(running->shared, 0xCB, running->shared_bytes);
}

template <class Function> struct signature;
template <class... Argument> struct signature<void(Argument...)> {
    static constexpr unsigned bytes[] = {sizeof(Argument)..., 0};

    template <class T> static T fetch(const void *place)
    {
        T value;
        __builtin_memcpy(&value, place, sizeof value);
        return value;
    }
    template <void (*kernel)(Argument...), int... index> static void spread(void **arguments)
    {
        kernel(fetch<Argument>(arguments[index])...);
    }
    template <void (*kernel)(Argument...)> static void run(void **arguments)
    {
        spread<kernel, __integer_pack(int(sizeof...(Argument)))...>(arguments);
    }
};

template <class To, class From> static To pun(From value)
{
    To result = To();
    __builtin_memcpy(&result, &value, sizeof result < sizeof value ? sizeof result : sizeof value);
    return result;
}

static int lane()
{
    return int(machine->thread.x % SIMULATED_WARP);
}

// A lane that takes no part holds rubbish, as on a GPU.
template <class T> static T shuffle(unsigned lanes, T value, int source)
{
    static_assert(sizeof value <= sizeof(word), "a shuffle moves at most 64 bits");
    const word *words = machine->meet_warp(&lanes, pun<word>(value));
    return pun<T>(lanes >> source & 1 ? words[source] : 0xCBCBCBCBCBCBCBCB);
}

static unsigned matching(unsigned lanes, word own, word wanted)
{
    const word *words = machine->meet_warp(&lanes, own);
    unsigned found = 0;
    for (int i = 0; i < SIMULATED_WARP; i++)
        found |= unsigned(lanes >> i & 1 && words[i] == wanted) << i;
    return found;
}

template <class T> static T replace(T *place, T value)
{
    T old = *place;
    *place = value;
    return old;
}
} // namespace simulated

// What -fsanitize calls. A GPU faults on a misaligned access.
extern "C" void __ubsan_handle_type_mismatch_v1(void *, void *)
{
    simulated::machine->trap(716, "a misaligned access");
}

extern "C" void __ubsan_handle_out_of_bounds(void *, void *)
{
    simulated::machine->trap(700, "an index outside an array in shared memory or registers");
}

// NVIDIA's compiler assumes that these never happen.
#define SIMULATED_UNDEFINED(name) \
    extern "C" void __ubsan_handle_##name(void *, void *, void *) { simulated::machine->trap(719, #name); }
SIMULATED_UNDEFINED(add_overflow) SIMULATED_UNDEFINED(sub_overflow) SIMULATED_UNDEFINED(mul_overflow)
SIMULATED_UNDEFINED(divrem_overflow) SIMULATED_UNDEFINED(shift_out_of_bounds)
extern "C" void __ubsan_handle_negate_overflow(void *, void *) { simulated::machine->trap(719, "negate_overflow"); }

// A program that has a volatile unsigned is compiled with -fsanitize=thread, only for its calls before each access.
#define SIMULATED_HOOK(name, ...) extern "C" __attribute__((no_sanitize_thread)) void __tsan_##name() { __VA_ARGS__; }
#define SIMULATED_ACCESSES(bytes) \
    SIMULATED_HOOK(read##bytes) SIMULATED_HOOK(write##bytes) \
    SIMULATED_HOOK(volatile_read##bytes, simulated::machine->yield()) \
    SIMULATED_HOOK(volatile_write##bytes, simulated::machine->yield())
#ifdef __SANITIZE_THREAD__
SIMULATED_ACCESSES(1) SIMULATED_ACCESSES(2) SIMULATED_ACCESSES(4) SIMULATED_ACCESSES(8) SIMULATED_ACCESSES(16)
SIMULATED_HOOK(read_range) SIMULATED_HOOK(write_range) SIMULATED_HOOK(init)
#endif

#define threadIdx (simulated::machine->thread)
#define blockIdx (simulated::machine->block)
#define blockDim (simulated::machine->block_size)
#define gridDim (simulated::machine->grid_size)
static const int warpSize = SIMULATED_WARP;

// clang-format off
static inline void __syncthreads() { simulated::machine->meet_block(0); }
static inline int __syncthreads_count(int vote) { return simulated::machine->meet_block(vote); }
static inline int __syncthreads_or(int vote) { return __syncthreads_count(vote) != 0; }
static inline int __syncthreads_and(int vote) { return !__syncthreads_or(!vote); }
static inline void __syncwarp(unsigned lanes = ~0u) { simulated::machine->meet_warp(&lanes, 0); }
static inline void __threadfence() {}
static inline void __threadfence_block() {}
static inline void __threadfence_system() {}
static inline void __nanosleep(unsigned) {}
static inline void __trap() { simulated::machine->trap(719, "__trap"); }

static inline unsigned __ballot_sync(unsigned lanes, int vote) { return simulated::matching(lanes, vote != 0, 1); }
static inline int __any_sync(unsigned lanes, int vote) { return __ballot_sync(lanes, vote) != 0; }
static inline int __all_sync(unsigned lanes, int vote) { return !__any_sync(lanes, !vote); }
static inline unsigned __match_any_sync(unsigned lanes, simulated::word own) { return simulated::matching(lanes, own, own); }

// The unary plus widens what CUDA has no shuffle for.
#define SIMULATED_SHUFFLE(name, source)                                                                      \
    template <class T> static auto name(unsigned lanes, T value, int step, int width = SIMULATED_WARP)       \
    {                                                                                                        \
        const int own = simulated::lane(), first = own & -width;                                             \
        return simulated::shuffle(lanes, +value, source);                                                    \
    }
SIMULATED_SHUFFLE(__shfl_sync, first + (step & (width - 1)))
SIMULATED_SHUFFLE(__shfl_up_sync, own - step < first ? own : own - step)
SIMULATED_SHUFFLE(__shfl_down_sync, own + step >= first + width ? own : own + step)
SIMULATED_SHUFFLE(__shfl_xor_sync, (own ^ step) >= first + width ? own : own ^ step)

// Threads switch only where they meet, so plain code is atomic.
#define SIMULATED_ATOMIC(T, name, result)                                                                    \
    static inline T name(T *place, T value) { return simulated::replace<T>(place, result); }
#define SIMULATED_ORDERED(T)                                                                                 \
    static inline T min(T a, T b) { return a < b ? a : b; }                                                  \
    static inline T max(T a, T b) { return a > b ? a : b; }
#define SIMULATED_INTEGER(T)                                                                                 \
    SIMULATED_ORDERED(T)                                                                                     \
    SIMULATED_ATOMIC(T, atomicMin, min(*place, value))                                                       \
    SIMULATED_ATOMIC(T, atomicMax, max(*place, value))                                                       \
    SIMULATED_ATOMIC(T, atomicAnd, *place & value)                                                           \
    SIMULATED_ATOMIC(T, atomicOr, *place | value)                                                            \
    SIMULATED_ATOMIC(T, atomicXor, *place ^ value)
#define SIMULATED_SUMMED(T)                                                                                  \
    SIMULATED_ATOMIC(T, atomicAdd, *place + value)                                                           \
    SIMULATED_ATOMIC(T, atomicSub, *place - value)                                                           \
    SIMULATED_ATOMIC(T, atomicExch, value)                                                                   \
    static inline T atomicCAS(T *place, T wanted, T value) { return atomicExch(place, *place == wanted ? value : *place); }
SIMULATED_INTEGER(int) SIMULATED_INTEGER(unsigned) SIMULATED_INTEGER(long long) SIMULATED_INTEGER(unsigned long long)
SIMULATED_ORDERED(long) SIMULATED_ORDERED(unsigned long)
SIMULATED_SUMMED(int) SIMULATED_SUMMED(unsigned) SIMULATED_SUMMED(unsigned long long)
SIMULATED_SUMMED(float) SIMULATED_SUMMED(double)

#define SIMULATED_LOAD(name) template <class T> static T name(const T *place) { return *place; }
#define SIMULATED_STORE(name) template <class T> static void name(T *place, T value) { *place = value; }
SIMULATED_LOAD(__ldg) SIMULATED_LOAD(__ldca) SIMULATED_LOAD(__ldcg) SIMULATED_LOAD(__ldcs) SIMULATED_LOAD(__ldcv)
SIMULATED_STORE(__stcg) SIMULATED_STORE(__stcs) SIMULATED_STORE(__stwb) SIMULATED_STORE(__stwt)

#define SIMULATED_VECTORS(name, T)                                                                           \
    struct alignas(2 * sizeof(T)) name##2 { T x, y; };                                                       \
    struct alignas(sizeof(T) > 4 ? 16 : 4 * sizeof(T)) name##4 { T x, y, z, w; };                            \
    static inline name##2 make_##name##2(T x, T y) { return {x, y}; }                                        \
    static inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
SIMULATED_VECTORS(char, signed char) SIMULATED_VECTORS(uchar, unsigned char)
SIMULATED_VECTORS(short, short) SIMULATED_VECTORS(ushort, unsigned short)
SIMULATED_VECTORS(int, int) SIMULATED_VECTORS(uint, unsigned)
SIMULATED_VECTORS(longlong, long long) SIMULATED_VECTORS(ulonglong, unsigned long long)
SIMULATED_VECTORS(float, float) SIMULATED_VECTORS(double, double)

#define SIMULATED_PUN(name, From, To) static inline To name(From value) { return simulated::pun<To>(value); }
SIMULATED_PUN(__float_as_int, float, int) SIMULATED_PUN(__int_as_float, int, float)
SIMULATED_PUN(__float_as_uint, float, unsigned) SIMULATED_PUN(__uint_as_float, unsigned, float)
SIMULATED_PUN(__double_as_longlong, double, long long) SIMULATED_PUN(__longlong_as_double, long long, double)

static inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
static inline int __popcll(unsigned long long bits) { return __builtin_popcountll(bits); }
static inline int __ffs(int bits) { return __builtin_ffs(bits); }
static inline int __ffsll(long long bits) { return __builtin_ffsll(bits); }
static inline int __clz(int bits) { return bits ? __builtin_clz(bits) : 32; }
static inline int __clzll(long long bits) { return bits ? __builtin_clzll(bits) : 64; }
static inline int __mulhi(int a, int b) { return int(1ll * a * b >> 32); }
static inline unsigned __umulhi(unsigned a, unsigned b) { return unsigned(1ull * a * b >> 32); }
static inline long long __mul64hi(long long a, long long b) { return __int128(a) * b >> 64; }
static inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return __uint128_t(a) * b >> 64; }
static inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned by) { return (1ull * high << 32 | low) << (by & 31) >> 32; }
static inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned by) { return (1ull * high << 32 | low) >> (by & 31); }
static inline int abs(int value) { return __builtin_abs(value); }
static inline long long llabs(long long value) { return __builtin_llabs(value); }

// The maths is the C library's. CUDA has each function for double, for float, and for float with an f.
#define SIMULATED_MATHS(name, of_double, of_float, arguments)                                                \
    extern "C" double name of_double noexcept;                                                               \
    extern "C" float name##f of_float noexcept;                                                              \
    static inline float name of_float { return name##f arguments; }
#define SIMULATED_1(name) SIMULATED_MATHS(name, (double), (float a), (a))
#define SIMULATED_2(name) SIMULATED_MATHS(name, (double, double), (float a, float b), (a, b))
SIMULATED_1(acos) SIMULATED_1(acosh) SIMULATED_1(asin) SIMULATED_1(asinh) SIMULATED_1(atan) SIMULATED_1(atanh)
SIMULATED_1(cbrt) SIMULATED_1(ceil) SIMULATED_1(cos) SIMULATED_1(cosh) SIMULATED_1(erf) SIMULATED_1(erfc)
SIMULATED_1(exp) SIMULATED_1(exp10) SIMULATED_1(exp2) SIMULATED_1(expm1) SIMULATED_1(fabs) SIMULATED_1(floor)
SIMULATED_1(lgamma) SIMULATED_1(log) SIMULATED_1(log10) SIMULATED_1(log1p) SIMULATED_1(log2) SIMULATED_1(logb)
SIMULATED_1(nearbyint) SIMULATED_1(rint) SIMULATED_1(round) SIMULATED_1(sin) SIMULATED_1(sinh)
SIMULATED_1(sqrt) SIMULATED_1(tan) SIMULATED_1(tanh) SIMULATED_1(tgamma) SIMULATED_1(trunc)
SIMULATED_2(atan2) SIMULATED_2(copysign) SIMULATED_2(fdim) SIMULATED_2(fmax) SIMULATED_2(fmin)
SIMULATED_2(fmod) SIMULATED_2(hypot) SIMULATED_2(nextafter) SIMULATED_2(pow) SIMULATED_2(remainder)
SIMULATED_MATHS(fma, (double, double, double), (float a, float b, float c), (a, b, c))
SIMULATED_MATHS(ldexp, (double, int), (float a, int b), (a, b))
SIMULATED_MATHS(frexp, (double, int *), (float a, int *b), (a, b))

#define SIMULATED_REAL(T, intrinsic)                                                                         \
    static inline T abs(T a) { return fabs(a); }                                                             \
    static inline T min(T a, T b) { return fmin(a, b); }                                                     \
    static inline T max(T a, T b) { return fmax(a, b); }                                                     \
    static inline T rsqrt(T a) { return 1 / sqrt(a); }                                                       \
    static inline bool isnan(T a) { return __builtin_isnan(a); }                                             \
    static inline bool isinf(T a) { return __builtin_isinf(a); }                                             \
    static inline bool isfinite(T a) { return __builtin_isfinite(a); }                                       \
    static inline bool signbit(T a) { return __builtin_signbit(a); }                                         \
    static inline T intrinsic##add_rn(T a, T b) { return a + b; }                                            \
    static inline T intrinsic##sub_rn(T a, T b) { return a - b; }                                            \
    static inline T intrinsic##mul_rn(T a, T b) { return a * b; }                                            \
    static inline T intrinsic##div_rn(T a, T b) { return a / b; }                                            \
    static inline T intrinsic##sqrt_rn(T a) { return sqrt(a); }
SIMULATED_REAL(float, __f) SIMULATED_REAL(double, __d)
static inline float rsqrtf(float a) { return rsqrt(a); }
static inline float __fmaf_rn(float a, float b, float c) { return fmaf(a, b, c); }
static inline double __fma_rn(double a, double b, double c) { return fma(a, b, c); }
// clang-format on
