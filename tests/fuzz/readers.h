/* Each of Kiln's readers as a function of bytes. It aborts if the reader breaks a promise. */
#ifndef KILN_TESTS_FUZZ_READERS_H
#define KILN_TESTS_FUZZ_READERS_H

#include "base/text.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct fuzz_reader {
    const char *name;
    bool (*read)(const char *data, size_t bytes); /* whether it was accepted */
    void (*sample)(kiln_text *input);             /* appends an input that is */
} fuzz_reader;

/* Ends with a NULL name. */
extern const fuzz_reader fuzz_readers[];

/* Selects the CPU backend and a temporary cache. Call it first. */
void fuzz_begin(void);

/* A file in memory, for the caller to close. */
typedef struct fuzz_file {
    int descriptor;
    char path[32];
} fuzz_file;
fuzz_file fuzz_file_holding(const char *data, size_t bytes);

bool fuzz_read_arrayfire(const char *data, size_t bytes);
void fuzz_sample_arrayfire(kiln_text *input);
bool fuzz_read_settings(const char *data, size_t bytes);
void fuzz_sample_settings(kiln_text *input);

#define PROMISE(condition)                                                                                   \
    ((condition) ? (void)0 : ((void)fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), abort()))

#endif
