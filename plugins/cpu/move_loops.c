/* The moves that a compiler cannot vectorise, in the words of generated kernels, for one instruction set. */
#include "kernel_words.h"
#include "loops.h"

#define WIDTH 32
#include "typed_moves.h"

#define WIDTH 64
#include "typed_moves.h"

const kiln_vector_moves *const CAT(kiln_vector_moves_, VECTOR_BYTES)[] = {[4] = &moves_32, [8] = &moves_64};
