/* A program on ArrayFire's API for test_programs.py. Each argument is an action, and prints one line. */
#include "../../bench/arrayfire/expression.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Prints the backend, the device, sum(1 * 2) over ten elements, and the least of the f64 values 0 and 1. */
static void *compute(void *unused)
{
    af_array one = AF(constant, 1, 1, (dim_t[]){10}, f32);
    double sum = -1, least = -1;
    af_backend backend = AF_BACKEND_DEFAULT;
    int device = -1;
    must(af_sum_all(&sum, NULL, BY(mul, one, 2)));
    must(af_min_all(&least, NULL, AF(create_array, ((double[]){0, 1}), 1, (dim_t[]){2}, f64)));
    must(af_get_backend_id(&backend, one));
    must(af_get_device(&device));
    printf("%d:%d %g %g\n", backend, device, sum, least);
    collect(0);
    return unused;
}

/* Prints 1 + 1, or the code and the message of its error. */
static void attempt(void)
{
    af_array one = AF(create_array, &(int){1}, 1, (dim_t[]){1}, s32);
    int two = 0;
    char *message = NULL;
    af_err error = af_get_scalar(&two, OP(add, one, one));
    af_get_last_error(&message, NULL);
    if (error)
        printf("error %d: %s\n", error, message);
    else
        printf("%d\n", two);
    af_free_host(message);
    collect(0);
}

int main(int argc, char **argv)
{
    for (char **action = argv + 1; action < argv + argc; action++) {
        const char *equals = strchr(*action, '=');
        int number = equals ? (int)strtol(equals + 1, NULL, 10) : 0;
        pthread_t thread;
        if (strncmp(*action, "backend=", 8) == 0) {
            must(af_set_backend((af_backend)number));
        } else if (strncmp(*action, "device=", 7) == 0) {
            must(af_set_device(number));
        } else if (strcmp(*action, "available") == 0) {
            must(af_get_available_backends(&number));
            printf("%d\n", number);
        } else if (strcmp(*action, "attempt") == 0) {
            attempt();
        } else if (strcmp(*action, "thread") == 0 && pthread_create(&thread, NULL, compute, NULL) == 0) {
            pthread_join(thread, NULL);
        } else {
            compute(NULL);
        }
    }
    return 0;
}
