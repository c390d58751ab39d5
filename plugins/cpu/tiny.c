/* The loops of tiny.h in each of LAPACK's types. */
#include "tiny.h"

#include <tgmath.h>

#define PASTE(name, letter) name##_##letter
#define NAMED(name, letter) PASTE(name, letter)
#define FN(name) NAMED(name, TYPE_LETTER)

#define REAL float
#define PARTS 1
#define TYPE_LETTER s
#include "typed_tiny.h"

#define REAL double
#define PARTS 1
#define TYPE_LETTER d
#include "typed_tiny.h"

#define REAL float
#define PARTS 2
#define TYPE_LETTER c
#include "typed_tiny.h"

#define REAL double
#define PARTS 2
#define TYPE_LETTER z
#include "typed_tiny.h"

const kiln_tiny_loops *const kiln_tiny[] = {&loops_s, &loops_d, &loops_c, &loops_z};
