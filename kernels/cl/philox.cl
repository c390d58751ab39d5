/* Philox4x32-10, in the words of lib/kernel/operations.def, for u64. A counter (low half, high half, 0, 0) gives a
 * block of 16 bytes. As in ArrayFire, the draws that are cut from one block lie 256 positions apart. */
#ifndef PHILOX_ROUND
/* Only the low halves of the four words matter. */
#define PHILOX_ROUND(x, key, round) { \
    const V p0 = WIDE_PRODUCT(x[0], K(0xD2511F53)), p1 = round ? WIDE_PRODUCT(x[2], K(0xCD9E8D57)) : K(0); \
    x[0] = (p1 >> K(32)) ^ x[1] ^ (key + K(0x9E3779B9u * round)); x[1] = p1; \
    x[2] = (p0 >> K(32)) ^ x[3] ^ ((key >> K(32)) + K(0xBB67AE85u * round)); x[3] = p0; }
#define PHILOX_BEGIN(x, counter) { x[0] = counter; x[1] = x[0] >> K(32); x[2] = K(0); x[3] = K(0); }
#define PHILOX_PAIR(even, odd) ((even & K(0xffffffff)) | (odd << K(32)))

/* The draw of 2^`order` bytes, in the low ones, for position a of the stream that starts at counter b under the key c.
 * It begins `skip` bytes further into its block. */
#define PHILOX_DRAW(order, skip) \
    const V slot = a & K(((16 >> order) - 1) << 8), byte = ((slot >> K(8)) << K(order)) + K(skip); \
    V x[4]; \
    PHILOX_BEGIN(x, (a ^ slot) + b) \
    UNROLLED for (unsigned round = 0; round < 10; round++) PHILOX_ROUND(x, c, round) \
    return PHILOX_PAIR(PICK(LT(byte, K(8)), x[0], x[2]), PICK(LT(byte, K(8)), x[1], x[3])) >> ((byte & K(7)) << K(3));
#endif

#if defined(GPU_SCHEDULE) && !GPU_SCHEDULE && LANES * 8 == VECTOR_BYTES
/* A CPU makes the 256 blocks for the positions from `first` together, and keeps them. Each word of the blocks, or for
 * draws of 8 bytes each pair of words, fills 256 places in a row. After them is room for one vector of other draws. */
typedef struct { union { V aligned; u32 of_u32[1024 + 2 * LANES]; u64 of_u64[512 + LANES]; }; u64 first; } philox_blocks;
typedef V philox_vector;
#define NO_BLOCKS ((u64)1 << 63)

/* Where among the blocks a draw is, by its distance from their first position. */
#define PHILOX_PLACE(order, into) (order >= 2 ? (into) : (into) >> (10 - order) << 8 | (into) % 256)
#define PHILOX_SHIFT(order, at) (order >= 2 ? 0 : ((at) / 256 << order) % 4 * 8)
#define PHILOX_HOLDS(order, into, lanes) ((into) <= (4096 >> order) - lanes && (order >= 2 || (into) % 256 <= 256 - lanes))

/* Draws whose lanes count up from `position`, in the low bytes of a `type`: u64 for those of 8 bytes, else u32. */
#define RECALL_PHILOX(type, blocks, order, position, left, start, key) ({ \
    const u64 at = (u64)(position), into = at - blocks.first; \
    const u64 place = __builtin_expect(PHILOX_HOLDS(order, into, LANES), 1) ? PHILOX_PLACE(order, into) \
        : philox_renew(&blocks, order, at, LANES, left, LANE(u64, start, 0), LANE(u64, key, 0)); \
    typedef VEC(type) loose __attribute__((aligned(sizeof(type)))); \
    *(const loose *)(blocks.of_##type + place) >> SPLAT(type, PHILOX_SHIFT(order, at)); })

/* Recalled draws leave calls of this unread, which a compiler must be free to drop. */
SELDOM __attribute__((const)) V philox_draw(i32 order, i32 skip, V a, V b, V c) { PHILOX_DRAW(order, skip) }

SELDOM void philox_make(philox_blocks *blocks, i32 paired, V start, V key)
{
    enum { TOGETHER = VECTOR_BYTES == 64 ? 8 : 4 }; /* a round is three steps deep, each of two cycles or more */
    for (i32 i = 0; i < 256; i += TOGETHER * LANES) {
        V x[TOGETHER][4];
        UNROLLED for (i32 k = 0; k < TOGETHER; k++) PHILOX_BEGIN(x[k], start + RAMP(T) + K(i + k * LANES))
        UNROLLED for (unsigned round = 0; round < 10; round++)
            UNROLLED for (i32 k = 0; k < TOGETHER; k++) PHILOX_ROUND(x[k], key, round)
        if (paired) {
            UNROLLED for (i32 k = 0; k < TOGETHER; k++)
                UNROLLED for (i32 word = 0; word < 4; word += 2)
                    *(V *)(blocks->of_u64 + word * 128 + i + k * LANES) = PHILOX_PAIR(x[k][word], x[k][word + 1]);
        } else {
            UNROLLED for (i32 k = 0; k < TOGETHER; k++)
                UNROLLED for (i32 word = 0; word < 4; word++)
                    *(VEC(u32) *)(blocks->of_u32 + word * 256 + i + k * LANES) = CONVERT(u32, x[k][word]);
        }
    }
}

/* Gives the place of draws that the blocks lack. It makes new blocks if enough of the run is `left` to use them. */
SELDOM u64 philox_renew(philox_blocks *blocks, i32 order, u64 at, i32 lanes, i64 left, u64 start, u64 key)
{
    const u64 into = at % (4096 >> order);
    if (left >= 256 && PHILOX_HOLDS(order, into, lanes)) {
        blocks->first = at - into;
        philox_make(blocks, order == 3, K(start + blocks->first), K(key));
        return PHILOX_PLACE(order, into);
    }
    for (i32 i = 0; i < lanes; i += LANES) {
        const V drawn = philox_draw(order, 0, K(at + i) + RAMP(T), K(start), K(key)) << K(PHILOX_SHIFT(order, at));
        if (order == 3) *(V *)(blocks->of_u64 + 512) = drawn;
        else *(VEC(u32) *)(blocks->of_u32 + 1024 + i) = CONVERT(u32, drawn);
    }
    return order == 3 ? 512 : 1024;
}
#elif defined(GPU_SCHEDULE) && !GPU_SCHEDULE
/* A kernel with lanes of 32 bits draws in halves. */
#undef PHILOX_DRAW
#define PHILOX_DRAW(order, skip) \
    union { V all; philox_vector part[2]; } at = {a}, start = {b}, key = {c}; \
    UNROLLED for (i32 i = 0; i < 2; i++) at.part[i] = philox_draw(order, skip, at.part[i], start.part[i], key.part[i]); \
    return at.all;
#endif
