/* Moving vectors of one type: between memory, lanes and threads. Included once for each type in use.
 * `n` counts the lanes that exist; a load gives 0 in the rest. */
INLINE V FN(pick)(TRUTH t, V a, V b) { CHOOSE(t, a, b) }
INLINE V FN(pick_own)(VEC(ST) t, V a, V b) { CHOOSE(t, a, b) }
INLINE V FN(load)(GLOBAL const T *p) { LOAD_VECTOR(p) }
INLINE void FN(store)(GLOBAL T *p, V v) { STORE_VECTOR(p, v) }

#define AT(i) p[i * stride]
INLINE V FN(load_apart)(GLOBAL const T *p, i64 stride) { return MAKE(T, AT); }
#undef AT

INLINE void FN(store_apart)(GLOBAL T *p, i64 stride, V v)
{
    UNROLLED for (i32 i = 0; i < LANES; i++) p[i * stride] = LANE(T, v, i);
}

#define AT(i) LANE(T, v, i ^ distance)
INLINE V FN(swap)(V v, i32 distance) { return MAKE(T, AT); }
#undef AT

#if GPU_SCHEDULE
INLINE V FN(load_aligned)(GLOBAL const T *p) { return *(GLOBAL const V *)p; }
INLINE void FN(store_aligned)(GLOBAL T *p, V v) { *(GLOBAL V *)p = v; }

#define AT(i) (T)(i < n ? p[i * stride] : (T)0)
INLINE V FN(load_some)(GLOBAL const T *p, i64 stride, i32 n) { return MAKE(T, AT); }
#undef AT

INLINE void FN(store_some)(GLOBAL T *p, i64 stride, i32 n, V v)
{
    UNROLLED for (i32 i = 0; i < LANES; i++) if (i < n) p[i * stride] = LANE(T, v, i);
}

INLINE void FN(pack)(GLOBAL T *p, TRUTH chosen, V v)
{
    UNROLLED for (i32 i = 0; i < LANES; i++) if (LANE(MASK, chosen, i)) *p++ = LANE(T, v, i);
}

/* The first `n` lanes of the thread whose number differs by the bit `distance`. The whole group calls it. */
INLINE V FN(exchange)(V v, i32 distance, i32 n, SHARED_POINTER u64 *scratch, i32 threads)
{
    union { T value; u64 bits; u32 word[2]; } lane[LANES];
    UNROLLED for (i32 i = 0; i < LANES; i++) { lane[i].bits = 0; lane[i].value = LANE(T, v, i); }
#ifdef WARP
    if (distance < WARP) {
        UNROLLED for (i32 i = 0; i < LANES; i++) if (i < n) {
            lane[i].word[0] = shuffle_word(lane[i].word[0], distance);
            if (WIDTH == 64) lane[i].word[1] = shuffle_word(lane[i].word[1], distance);
        }
    } else
#endif
    {
        UNROLLED for (i32 i = 0; i < LANES; i++) if (i < n) scratch[i * threads + THREAD] = lane[i].bits;
        BARRIER;
        UNROLLED for (i32 i = 0; i < LANES; i++) if (i < n) lane[i].bits = scratch[i * threads + (THREAD ^ distance)];
        BARRIER;
    }
#define AT(i) lane[i].value
    return MAKE(T, AT);
#undef AT
}
#else
SELDOM V FN(load_loop)(GLOBAL const T *p, i64 stride, i32 n)
{
    union { V all; T at[LANES]; } u = {K(0)};
    for (i32 i = 0; i < n; i++) u.at[i] = p[i * stride];
    return u.all;
}

SELDOM void FN(store_loop)(GLOBAL T *p, i64 stride, i32 n, V v)
{
    for (i32 i = 0; i < n; i++) p[i * stride] = LANE(T, v, i);
}

/* Lanes of `a` and `b`, which are numbered on from one to the other, at the constant places `from`. */
INLINE V FN(mix)(V a, V b, U from)
{
#ifdef SHUFFLE
    return SHUFFLE(a, b, from);
#else
#define AT(i) LANE(T, LANE(UT, from, i) < LANES ? a : b, LANE(UT, from, i) % LANES)
    return MAKE(T, AT);
#undef AT
#endif
}

/* For `mix`: adds to the lanes taken so far those in the k-th vector of a strided run, read from element `first`. */
INLINE U FN(share)(i32 stride, i32 k, i32 first)
{
#define AT(i) (UT)(i * stride / LANES == k ? LANES + i * stride - first : k == 1 ? i * stride % LANES : i)
    return MAKE(UT, AT);
#undef AT
}

/* Processors do not foresee masked accesses, so a run of short rows would wait for each cache line. */
#define PREFETCH_MASKED(p) PREFETCH((const char *)(p) + 2048)

#if defined(HAS_BYTE_MASKS) && WIDTH * LANES <= 512
#define BYTE_MASK(n) (~0ull >> (64 - (n) * (WIDTH / 8)))
#define IS_CLOSE(stride) (__builtin_constant_p(stride) && stride > 0)

/* The bytes, in the k-th vector from its start, of a run of `n` elements. */
INLINE u64 FN(bytes_of_run)(i32 stride, i32 n, i32 k)
{
    u64 mask = 0;
    UNROLLED for (i32 i = 0; i < LANES; i++) mask |= (k * LANES + i) % stride ? 0 : BYTE_MASK(1) << i * (WIDTH / 8);
    const i32 left = n * stride - k * LANES;
    return stride == 1 ? BYTE_MASK(n) : left > 0 ? mask & BYTE_MASK(LEAST(left, LANES)) : 0;
}

INLINE V FN(load_bytes)(const T *p, u64 mask)
{
    PREFETCH_MASKED(p);
    union { native_bytes all; V some; } u = {__builtin_ia32_loaddquqi512_mask((const void *)p, (native_bytes){0}, mask)};
    return u.some;
}

INLINE V FN(load_some)(const T *p, i64 stride, i32 n)
{
    if (__builtin_constant_p(stride) && stride == -1) {
        const V run = FN(load_bytes)(p - (n - 1), BYTE_MASK(n));
        return FN(mix)(run, run, (UK(n - 1) - RAMP(UT)) & UK(LANES - 1));
    }
    if (!IS_CLOSE(stride)) return FN(load_loop)(p, stride, n);
    V taken = FN(load_bytes)(p, FN(bytes_of_run)(stride, n, 0));
    UNROLLED for (i32 k = 1; k < stride; k++)
        taken = FN(mix)(taken, FN(load_bytes)(p + k * LANES, FN(bytes_of_run)(stride, n, k)), FN(share)(stride, k, k * LANES));
    return taken;
}

INLINE void FN(store_some)(T *p, i64 stride, i32 n, V v)
{
    if (!IS_CLOSE(stride)) { FN(store_loop)(p, stride, n, v); return; }
    UNROLLED for (i32 k = 0; k < stride; k++) {
        union { native_bytes all; V some; } u = {{0}};
        u.some = stride == 1 ? v : FN(mix)(v, v, (RAMP(UT) + UK(k * LANES)) / UK(stride));
        PREFETCH_MASKED(p + k * LANES);
        __builtin_ia32_storedquqi512_mask((void *)(p + k * LANES), u.all, FN(bytes_of_run)(stride, n, k));
    }
}
#elif defined(HAS_WORD_MASKS) && WIDTH * LANES <= 256
INLINE V FN(load_some)(const T *p, i64 stride, i32 n)
{
    if (!__builtin_constant_p(stride) || stride != 1) return FN(load_loop)(p, stride, n);
    PREFETCH_MASKED(p);
    const i32 bytes = n * (WIDTH / 8);
    union { native_words all; V some; } u = {__builtin_ia32_maskloadd256((const void *)p, FIRST_WORDS(bytes >> 2))};
    if (WIDTH < 32) u.all |= (FIRST_WORDS((bytes >> 2) + 1) & ~FIRST_WORDS(bytes >> 2)) & load_past_words((const u8 *)p, bytes);
    return u.some;
}

INLINE void FN(store_some)(T *p, i64 stride, i32 n, V v)
{
    if (!__builtin_constant_p(stride) || stride != 1) { FN(store_loop)(p, stride, n, v); return; }
    PREFETCH_MASKED(p);
    copy_few((u8 *)p, (const u8 *)&v, n * (WIDTH / 8), WIDTH / 8, sizeof v);
}
#else
INLINE V FN(load_some)(GLOBAL const T *p, i64 stride, i32 n) { return FN(load_loop)(p, stride, n); }
INLINE void FN(store_some)(GLOBAL T *p, i64 stride, i32 n, V v) { FN(store_loop)(p, stride, n, v); }
#endif

/* A store that goes round the cache if asked to, and if it can. */
INLINE void FN(stream)(GLOBAL T *p, i32 wanted, V v)
{
#if defined(STREAM) && WIDTH * LANES == 8 * VECTOR_BYTES
    if (wanted && (u64)p % VECTOR_BYTES == 0) STREAM(p, v);
    else
#endif
        FN(store)(p, v);
}

/* Loads from a constant `shift` past a whole cache line, as that line moved along by its neighbours one by one. */
INLINE V FN(load_shifted)(GLOBAL const T *p, i32 shift)
{
    GLOBAL const T *line = p - shift;
    V v = FN(load)(line);
    UNROLLED for (i32 k = 0; k < shift; k++) v = FN(mix)(v, K(line[LANES + k]), RAMP(UT) + UK(1));
    UNROLLED for (i32 k = -1; k >= shift; k--) v = FN(mix)(K(line[k]), v, RAMP(UT) + UK(LANES - 1));
    return v;
}

INLINE V FN(reverse)(V v) { return FN(mix)(v, v, UK(LANES - 1) - RAMP(UT)); }

/* For a constant stride of -1, or up to LANES: loads whole vectors, from the first element to the last, and takes
 * each one's share. */
INLINE V FN(load_near)(GLOBAL const T *p, i32 stride)
{
    if (stride < 0) return FN(reverse)(FN(load)(p - (LANES - 1)));
    V taken = FN(load)(p);
    UNROLLED for (i32 k = 1; k < stride; k++) {
        const i32 first = LEAST(k * LANES, (LANES - 1) * (stride - 1));
        taken = FN(mix)(taken, FN(load)(p + first), FN(share)(stride, k, first));
    }
    return taken;
}

/* The same for a narrow integer that is about to be widened. A shuffle of bytes does both at once. */
INLINE TRUTH FN(load_near_widened)(GLOBAL const T *p, i32 stride)
{
#if defined(HAS_WORD_MASKS) && WIDTH < 32 && LANES == 8
    const i8 size = WIDTH / 8, apart = (i8)(stride * size), second = (i8)(7 * apart + size - 16);
    if (apart == 3 || apart == 4) {
        const places lane = BYTE_PLACES / 4, byte = BYTE_PLACES % 4 - (i8)((T)-1 < 0 ? 4 - size : 0);
        const places order = (lane * apart + byte - ((lane > 3) & second)) | (byte < 0) | (byte >= size);
        const TRUTH spread = (TRUTH)__builtin_ia32_pshufb256(load_halves(p, (const u8 *)p + second), (native_bytes)order);
        return (T)-1 < 0 ? spread >> (32 - WIDTH) : spread;
    }
#endif
    return CONVERT(MASK, FN(load_near)(p, stride));
}

INLINE void FN(store_near)(GLOBAL T *p, i32 stride, V v)
{
    if (stride < 0) { FN(store)(p - (LANES - 1), FN(reverse)(v)); return; }
#if defined(HAS_BYTE_MASKS) && WIDTH * LANES == 512
    FN(store_some)(p, stride, LANES, v);
#else
    FN(store_apart)(p, stride, v);
#endif
}

/* Stores the lanes of a constant number of vectors in turn. */
INLINE void FN(store_channels)(GLOBAL T *p, i32 streaming, const V *channels, i32 count)
{
#if defined(HAS_WORD_MASKS) && defined(SHUFFLE) && WIDTH == 8 && LANES == 8
    const sixteen front = join_eights((i64)channels[0], (i64)channels[1]);
    const sixteen back = join_eights((i64)channels[count > 2 ? 2 : 0], (i64)channels[count - 1]);
    if (count <= 4) {
        UNROLLED for (i32 j = 0; j < count * 8; j += 16) {
#define AT(i) (u8)((j + i) % count * 8 + (j + i) / count)
            const sixteen made = SHUFFLE(front, back, (sixteen){EACH_16(AT)});
#undef AT
            __builtin_memcpy(p + j, &made, LEAST(count * 8 - j, 16));
        }
        return;
    }
#endif
    UNROLLED for (i32 j = 0; j < count; j++) {
        V made = channels[0];
#define AT(i) (UT)((j * LANES + i) % count == k ? LANES + (j * LANES + i) / count : k == 1 ? (j * LANES + i) / count : i)
        UNROLLED for (i32 k = 1; k < count; k++) made = FN(mix)(made, channels[k], MAKE(UT, AT));
#undef AT
        FN(stream)(p + j * LANES, streaming, made);
    }
}

/* Turns a square of vectors round its diagonal, into every `pitch`-th vector of a tile. */
INLINE void FN(turn)(V *tile, i32 pitch, V *square)
{
#define LOW(j) (UT)(j & d ? LANES + (j ^ d) : j)
#define HIGH(j) (UT)(j & d ? LANES + j : j ^ d)
    UNROLLED for (i32 level = 1; 1 << level <= LANES; level++)
        UNROLLED for (i32 i = 0; i < LANES; i++) {
            const i32 d = LANES >> level;
            if (i & d) continue;
            const V a = square[i], b = square[i | d];
            square[i] = FN(mix)(a, b, MAKE(UT, LOW));
            square[i | d] = FN(mix)(a, b, MAKE(UT, HIGH));
        }
#undef LOW
#undef HIGH
    UNROLLED for (i32 i = 0; i < LANES; i++) tile[i * pitch] = square[i];
}

SELDOM void FN(stage_corner)(V *tile, i32 pitch, GLOBAL const T *run, i64 stride, i32 rows, i32 columns)
{
    V square[LANES];
    UNROLLED for (i32 i = 0; i < LANES; run += ++i < columns ? stride : 0) square[i] = FN(load_some)(run, 1, rows);
    FN(turn)(tile, pitch, square);
}

/* Reads `columns` runs of `rows` elements, `stride` apart, into a tile of rows of `pitch` vectors, prefetching
 * `ahead` runs on. Each cache line is read once and whole, so strides that collide in the cache cost nothing. */
SELDOM void FN(stage)(V *tile, i32 pitch, GLOBAL const T *p, i64 stride, i32 rows, i32 columns, i32 ahead)
{
    for (i32 c = 0; c < columns; c += LANES)
        for (i32 r = 0; r < rows; r += LANES) {
            GLOBAL const T *run = p + c * stride + r;
            V square[LANES], *to = tile + r * pitch + c / LANES;
            if (c + LANES > columns || r + LANES > rows) {
                FN(stage_corner)(to, pitch, run, stride, LEAST(rows - r, LANES), columns - c);
                continue;
            }
            UNROLLED for (i32 i = 0; i < LANES; i++, run += stride) {
                square[i] = FN(load)(run);
                if (ahead) PREFETCH_FAR(run + ahead * stride + LANES / 2);
            }
            FN(turn)(to, pitch, square);
        }
}

/* Turns `n` rows of `length` elements, `stride` apart, into a vector for each element; and back. */
INLINE void FN(load_rows)(V *turned, GLOBAL const T *p, i64 stride, i32 length, i32 n)
{
    for (i32 at = 0; at < length; at += LANES) {
        const i32 some = LEAST(length - at, LANES);
        if (n < LANES) { FN(stage_corner)(turned + at, 1, p + at, stride, some, n); continue; }
        V square[LANES];
        GLOBAL const T *row = p + at;
        UNROLLED for (i32 i = 0; i < LANES; i++, row += stride) square[i] = FN(load_some)(row, 1, some);
        FN(turn)(turned + at, 1, square);
    }
}

INLINE void FN(store_rows)(V *turned, GLOBAL T *p, i64 stride, i32 length, i32 n)
{
    for (i32 at = 0; at < length; at += LANES) {
        V square[LANES], rows[LANES];
        UNROLLED for (i32 i = 0; i < LANES; i++) square[i] = turned[at + i];
        FN(turn)(rows, 1, square);
        GLOBAL T *row = p + at;
        UNROLLED for (i32 i = 0; i < LANES; i++, row += stride)
            if (i < n) FN(store_some)(row, 1, LEAST(length - at, LANES), rows[i]);
    }
}

INLINE V FN(load_staged)(const V *row, i64 column)
{
    typedef V within_row __attribute__((aligned(sizeof(T))));
    return *(const within_row *)((const T *)row + column);
}

/* Writes the chosen lanes and returns their number. It may write past them, if there is `room` for a vector. */
INLINE i32 FN(pack)(GLOBAL T *p, i64 room, TRUTH chosen, V v)
{
#if defined(HAS_INSTRUCTIONS) && defined(__AVX512DQ__) && WIDTH * LANES == 512 && WIDTH >= 32
    typedef int ints __attribute__((vector_size(64)));
    const u16 bits = __builtin_ia32_cvtd2mask512((ints)chosen);
    const i32 words = __builtin_popcount(bits);
    __builtin_ia32_storedqusi512_mask((void *)(u64)p, __builtin_ia32_compresssi512_mask((ints)v, (ints)v, bits), (1u << words) - 1);
    return words / (WIDTH / 32);
#elif defined(HAS_WORD_MASKS) && WIDTH * LANES == 256 && WIDTH >= 32
    /* For each set of four words, the numbers of those chosen: a digit each, the first lowest. */
    static const u16 orders[] = {0, 0, 1, 0x10, 2, 0x20, 0x21, 0x210, 3, 0x30, 0x31, 0x310, 0x32, 0x320, 0x321, 0x3210};
    typedef float floats __attribute__((vector_size(32)));
    const u32 bits = __builtin_ia32_movmskps256((floats)chosen), words = __builtin_popcount(bits);
    const i32 order = orders[bits & 15] | (orders[bits >> 4] + 0x4444u) << 4 * __builtin_popcount(bits & 15);
    const native_words from = order >> (native_words){0, 4, 8, 12, 16, 20, 24, 28};
    const native_words packed = __builtin_ia32_permvarsi256((native_words)v, from);
    if (room >= LANES) FN(store)(p, (V)packed);
    else if (bits) __builtin_ia32_maskstored256((void *)p, FIRST_WORDS((i32)words), packed);
    return words / (WIDTH / 32);
#else
    i32 n = 0;
    if (room >= LANES) /* no branch for each lane: the others are written too, and then overwritten */
        UNROLLED for (i32 i = 0; i < LANES; i++) { p[n] = LANE(T, v, i); n -= LANE(MASK, chosen, i); }
    else
        UNROLLED for (i32 i = 0; i < LANES; i++) { if (LANE(MASK, chosen, i)) p[n++] = LANE(T, v, i); }
    return n;
#endif
}
#endif

#ifdef INDEX
#define AT(i) (T)(i < n ? p[i * stride + LANE(INDEX, at, i)] : (T)0)
INLINE V FN(gather)(GLOBAL const T *p, i64 stride, VEC(INDEX) at, i32 n) { return MAKE(T, AT); }
#undef AT
#if !GPU_SCHEDULE
SELDOM V FN(gather_loop)(GLOBAL const T *p, i64 stride, VEC(INDEX) at, i32 n)
{
    union { V all; T at[LANES]; } u = {K(0)};
    for (i32 i = 0; i < n; i++) u.at[i] = p[i * stride + LANE(INDEX, at, i)];
    return u.all;
}

/* For a steady index that was clamped, whose lanes all lie within one run. */
INLINE V FN(gather_clamped)(GLOBAL const T *p, i64 stride, VEC(INDEX) at, i32 n)
{
#if defined(HAS_BYTE_MASKS) && WIDTH * LANES == 512
    const INDEX first = LANE(INDEX, at, 0);
    const V run = FN(load_some)(p + first, 1, (i32)(LANE(INDEX, at, LANES - 1) - first) + 1);
    return FN(mix)(run, run, CONVERT(UT, at - first));
#else
    return FN(gather_loop)(p, stride, at, n);
#endif
}
#endif
#endif

#ifdef CHECKS
/* KILN_STEP_CHECK. */
INLINE V FN(check)(V index, i64 length, GLOBAL i64 *status, i32 n)
{
#ifdef ANY
    if (!ANY(LE(UK(length), BITS(index)))) return index;
#endif
    V fixed = index + PICK(LT(index, K(0)), K(length), K(0));
    TRUTH good = LE(K(0), fixed) & LT(fixed, K(length));
#ifdef ANY
    if (!ANY(NOT(good))) return fixed;
#endif
    V bad = PICK(good | NOT(FIRST_LANES(n)), K(0), index), any = bad;
    UNROLLED for (i32 distance = LANES / 2; distance > 0; distance /= 2) any = any | FN(swap)(any, distance);
    if (LANE(T, any, 0))
        UNROLLED for (i32 i = 0; i < LANES; i++) if (LANE(T, bad, i)) *status = LANE(T, bad, i);
    return PICK(good, fixed, K(0));
}
#endif

/* Instructions between f32 and f16, for the rows of lib/kernel/operations.def. */
#undef SHORT_CUT_from_half
#undef SHORT_CUT_to_half
#if defined(HAS_INSTRUCTIONS) && (LANES == 8 || (LANES == 16 && VECTOR_BYTES == 64))
#define SHORT_CUT_from_half { V to; __asm__("vcvtph2ps %1, %0" : "=v"(to) : "v"(CONVERT(u16, BITS(a)))); return to; }
#define SHORT_CUT_to_half { VEC(u16) to; __asm__("vcvtps2ph $0, %1, %0" : "=v"(to) : "v"(a)); return FROM_BITS(CONVERT(u32, to)); }
#else
#define SHORT_CUT_from_half
#define SHORT_CUT_to_half
#endif
