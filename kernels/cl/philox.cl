/* Philox4x32-10, in the words of lib/kernel/operations.def, for u64. A counter (low half, high half, 0, 0) gives a
 * block of 16 bytes. As in ArrayFire, the draws that are cut from one block lie 256 positions apart. */
#ifndef PHILOX_ROUND
/* Only the low halves of the four words matter. */
#define PHILOX_ROUND(x, key, round) { \
    const V p0 = WIDE_PRODUCT(x[0], K(0xD2511F53)), p1 = WIDE_PRODUCT(x[2], K(0xCD9E8D57)); \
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

/* The value of a draw whose lanes count up from `position`, and which is vector `each` of `abreast`. The blocks are made
 * anew if enough of the run is `left` to use them. */
#define RECALL_PHILOX(blocks, order, position, each, abreast, left, a, b, c) ({ \
    const u64 at = (u64)(position) - each * LANES, base = at & -(u64)(4096 >> order), byte = (at - base) / 256 << order; \
    const i32 fits = at % LANES == 0 && at % 256 + abreast * LANES <= 256; \
    if (each == 0 && __builtin_expect(blocks.first != base, 0) && fits && (left) >= 256) \
        CAT(make_blocks_, VEC(u64))(&blocks, base, b, c); \
    __builtin_expect(blocks.first == base && fits, 1) \
        ? blocks.part[byte / 8][at % 256 / LANES + each] >> (u64)(byte % 8 * 8) : CAT(draw_, VEC(u64))(order, a, b, c); })
#endif

#if defined(GPU_SCHEDULE) && !GPU_SCHEDULE
/* A CPU makes the 256 blocks for the positions from `first` together, and keeps them. */
typedef struct { u64 first; V part[2][256 / LANES]; } FN(blocks);

SELDOM void FN(make_blocks)(FN(blocks) *blocks, u64 first, V start, V key)
{
    enum { TOGETHER = VECTOR_BYTES / 16 < 2 ? 2 : VECTOR_BYTES / 16 }; /* as many as the registers hold */
    blocks->first = first;
    for (i32 i = 0; i < 256 / LANES; i += TOGETHER) {
        V x[TOGETHER][4];
        UNROLLED for (i32 k = 0; k < TOGETHER; k++) PHILOX_BEGIN(x[k], start + RAMP(T) + K(first + (i + k) * LANES))
        UNROLLED for (unsigned round = 0; round < 10; round++)
            UNROLLED for (i32 k = 0; k < TOGETHER; k++) PHILOX_ROUND(x[k], key, round)
        UNROLLED for (i32 k = 0; k < TOGETHER; k++) {
            blocks->part[0][i + k] = PHILOX_PAIR(x[k][0], x[k][1]);
            blocks->part[1][i + k] = PHILOX_PAIR(x[k][2], x[k][3]);
        }
    }
}

SELDOM V FN(draw)(i32 order, V a, V b, V c) { PHILOX_DRAW(order, 0) }
#endif
