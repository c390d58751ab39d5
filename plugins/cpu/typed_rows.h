/* Expands ROW(id, body) for each body in operations.def that the present type has, and LIBRARY_ROW(id, name,
 * signature, source) for its library functions. Part of typed_loops.h. */
#define EVERY ROW

#ifdef IS_BOOL
#define BOOLS ROW
#else
#define NUMBERS ROW
#endif

#ifdef IS_SIGNED
#define SIGNED ROW
#define INTEGERS ROW
#endif

#ifdef IS_UNSIGNED
#define UNSIGNED ROW
#define INTEGERS ROW
#endif

#ifdef FLOAT_LETTER
#define FLOATS ROW
#define LIBRARY(id, name, signature, cost, source, own) LIBRARY_ROW(id, name, signature, source)
#endif

#ifdef IS_F32
#define ONLY_F32 ROW
#endif

#ifdef IS_U64
#define ONLY_U64 ROW
#endif

#include "kernel/operations.def"

#undef ROW
#undef LIBRARY_ROW
