/* The words that let one hand-written kernel compile as OpenCL C and as CUDA C. lib/codegen/builtin.c puts this
 * first, after defining CUDA and NVIDIA as 0 or 1.
 *
 * A "warp" is 32 consecutive work-items. On NVIDIA's GPUs it is the hardware's; elsewhere it is made of local
 * memory and barriers, so the whole group must reach each warp function together. */

#define WARP 32
#define UNROLLED _Pragma("unroll")

#if CUDA
typedef signed char i8;
typedef long long i64;
typedef unsigned long long u64;
/* A kernel of `threads` work-items, with few enough registers for `resident` groups on a multiprocessor. */
#define KERNEL(threads, resident) extern "C" __global__ __launch_bounds__(threads, resident) void
#define FUNCTION static __device__ __forceinline__
#define GLOBAL
#define LOCAL
#define SHARED __shared__
#define local_id() threadIdx.x
#define group_id() blockIdx.x
#define group_count() gridDim.x
#define group_sync() __syncthreads()
#define atomic_add atomicAdd
#define popcount __popc
#else
#pragma OPENCL FP_CONTRACT OFF
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
typedef char i8;
typedef long i64;
typedef ulong u64;
#define KERNEL(threads, resident) __kernel __attribute__((reqd_work_group_size(threads, 1, 1))) void
#define FUNCTION static inline __attribute__((always_inline))
#define GLOBAL __global /* on a pointer into a buffer */
#define LOCAL __local   /* on a pointer into local memory */
#define SHARED __local  /* on a kernel's array in local memory */
#define local_id() ((u32)get_local_id(0))
#define group_id() ((u32)get_group_id(0))
#define group_count() ((u32)get_num_groups(0))
#define group_sync() barrier(CLK_LOCAL_MEM_FENCE)
#endif

typedef unsigned char u8;
typedef short i16;
typedef unsigned short u16;
typedef int i32;
typedef unsigned u32;
typedef float f32;
#if CUDA || defined cl_khr_fp64
typedef double f64;
#endif

#define lane_id() (local_id() % WARP)
#define warp_id() (local_id() / WARP)
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((b) < (a) ? (a) : (b))

#if CUDA
#define warp_sync() __syncwarp()
#define warp_shuffle_up(word, distance) __shfl_up_sync(0xffffffffu, word, distance)
#elif NVIDIA
#define warp_sync() asm volatile("bar.warp.sync 0xffffffff;" : : : "memory")

FUNCTION u32 warp_shuffle_up(u32 word, u32 distance)
{
    u32 result;
    asm volatile("shfl.sync.up.b32 %0, %1, %2, 0, 0xffffffff;" : "=r"(result) : "r"(word), "r"(distance));
    return result;
}
#else
#define warp_sync() group_sync()
#endif

/* Whether the source goes to NVIDIA's own compiler, which takes PTX. */
#if CUDA && !defined __CUDA_ARCH__
#define PTX 0
#else
#define PTX NVIDIA
#endif

/* Hides how a u32 was computed, so that the compiler keeps it and not its ingredients. */
#if PTX
#define OPAQUE(word) asm volatile("" : "+r"(word))
#else
#define OPAQUE(word)
#endif

/* The size of the local u32 array that from_lane_below needs in a group of `threads`. */
#define EXCHANGE_WORDS(threads) (NVIDIA ? 1 : (threads))

/* The `word` of the lane `distance` below this one, or this one's own if there is none. */
FUNCTION u32 from_lane_below(LOCAL u32 *exchange, u32 word, u32 distance)
{
#if NVIDIA
    return warp_shuffle_up(word, distance);
#else
    exchange[local_id()] = word;
    group_sync();
    word = exchange[local_id() - (lane_id() >= distance ? distance : 0)];
    group_sync();
    return word;
#endif
}

/* The words of lib/kernel/operations.def, for the element type V and the unsigned type U of its width. */
typedef union {
    V value;
    U bits;
} pun;

FUNCTION U BITS(V value)
{
    pun both;
    both.value = value;
    return both.bits;
}

FUNCTION V FROM_BITS(U bits)
{
    pun both;
    both.bits = bits;
    return both.value;
}

#define K(x) ((V)(x))
#define UK(x) ((U)(x))
#define LOW_PRODUCT(a, b) ((U)((a) * 1u * (b)))
#define LT(a, b) ((a) < (b))
#define LE(a, b) ((a) <= (b))
#define EQ(a, b) ((a) == (b))
#define NE(a, b) ((a) != (b))
#define NOT(truth) (!(truth))
#define PICK(truth, a, b) ((truth) ? (a) : (b))
