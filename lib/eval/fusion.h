/* Fusion: turns a walk into drafts of kernels, in one sweep from the outputs back.
 *
 * A kernel under construction (a group) asks for the elements of a vertex by making a request: the vertex,
 * and where in it, in terms of the group's axes. By the time the sweep reaches a vertex all requests for it
 * are known, so fuse.c can decide whether to compute it in each group or to store it once. lower.c then turns
 * a request into steps and into requests for the inputs. survey.c gathers the facts that both need. */
#ifndef KILN_EVAL_FUSION_H
#define KILN_EVAL_FUSION_H

#include "eval/draft.h"
#include "eval/walk.h"

/* A place for each dimension of a vertex; zero for those of size 1. */
typedef struct kiln_element {
    kiln_place at[KILN_MAX_RANK];
} kiln_element;

typedef struct kiln_request {
    struct kiln_request *next;
    int group;
    int alias;    /* the step that is to stand for the answer */
    int part;     /* of a complex vertex */
    bool inside;  /* the answer is needed in a sweep of the inner axes */
    float spared; /* the share of the group's points at which a choice by position has no need of it */
    kiln_element element;
} kiln_request;

typedef struct kiln_group {
    kiln_draft draft;
    int operations;
    unsigned pattern; /* which of the long dimensions of its reductions' inputs are folded */
    bool sealed;      /* its axes are fixed, and nothing else may join it */
} kiln_group;

typedef struct kiln_facts {
    int in[3];       /* inputs, after merging equal vertices */
    unsigned cost;   /* of computing one element from stored data */
    int size;        /* vertices in its expression, counting shared ones each time */
    int reduction;   /* the reduction whose results it only post-processes, or -1 */
    unsigned joined; /* the dimensions along which it chooses between pieces */
    int64_t
        piece; /* the length that all those pieces have; 0 if it has none, and -1 if it cannot be cut so */
    kiln_order order; /* in memory, were it stored */
    bool flat;        /* can be read by row-major position, given as a place in its last long dimension */
    bool stored;      /* decided by the sweep */
    kiln_request *requests;
} kiln_facts;

typedef struct kiln_fusion {
    const kiln_walk *walk;
    kiln_facts *facts;
    kiln_group *groups; /* to be run last to first */
    int group_count;
    int most_steps;        /* in a group before what feeds it is stored */
    int most_operations;   /* KILN_MAX_FUSION */
    kiln_dtype index_type; /* wide enough for every position in the walk */
    int64_t largest;       /* elements of its largest input or result */
    int check_count;       /* of gathers' indices; their status is the slot after the vertices */
    bool failed;
} kiln_fusion;

/* Fills in `groups` and each vertex's `stored`. Whatever it returns, end with kiln_fusion_close. */
kiln_status kiln_fuse(kiln_fusion *fusion, const kiln_walk *walk, int most_steps);
void kiln_fusion_close(kiln_fusion *fusion);

void kiln_survey(kiln_fusion *fusion);

/* partition.c: whether a kernel is large enough to be cut where it crosses edges. */
bool kiln_worth_boxes(const kiln_walk *walk, const kiln_draft *draft);

/* layout.c, for a vertex whose inputs have been surveyed. */
kiln_order kiln_choose_order(const kiln_fusion *fusion, int vertex);

/* The vertex under any reshapes of `vertex`. */
int kiln_beneath_reshapes(const kiln_fusion *fusion, int vertex);

/* A reduction's input, and the set of its dimensions that are folded. */
int kiln_reduction_input(const kiln_fusion *fusion, int vertex, unsigned *axes);

/* Whether some dimension of `to` spans several of `from`. */
bool kiln_reshape_merges(const kiln_shape *from, const kiln_shape *to);

/* Whether a vertex is such a reshape, of an input that cannot be read by row-major position. */
bool kiln_reshape_divides(const kiln_fusion *fusion, int vertex);

/* For one that is: the input's element, if no division is needed to find it; and the same question after
 * splitting the group's axes, if that helps. */
bool kiln_reshape_spread(const kiln_fusion *fusion, int vertex, const kiln_request *request,
                         kiln_element *element);
bool kiln_reshape_align(kiln_fusion *fusion, int vertex, const kiln_request *request);

/* The same pair for views that wrap: a place modulo `length`, if that is a place too; and splitting axes to
 * make it one. */
bool kiln_place_wrap(const kiln_draft *draft, const kiln_place *place, int64_t length, kiln_place *wrapped);
void kiln_view_align(kiln_fusion *fusion, int vertex, const kiln_request *request);

/* Asks for an element of `vertex` on behalf of `asker`'s group; returns the step that will hold it. */
int kiln_ask(kiln_fusion *fusion, const kiln_request *asker, int vertex, const kiln_element *element,
             int part);

/* Each of these returns the step that answers a request: by reading the vertex's buffer, by computing it, or
 * for a reduction by sweeping the group's inner axes or by writing out its terms. */
int kiln_lower_load(kiln_fusion *fusion, int vertex, const kiln_request *request);
int kiln_lower(kiln_fusion *fusion, int vertex, const kiln_request *request);
int kiln_lower_sweep(kiln_fusion *fusion, int vertex, const kiln_request *request);
int kiln_lower_unrolled(kiln_fusion *fusion, int vertex, const kiln_request *request);

/* Stores `value` to the buffer of `vertex`, at the request's element of an array of `shape`. */
void kiln_lower_store(kiln_fusion *fusion, int vertex, const kiln_shape *shape, const kiln_request *request,
                      int value);

static inline const kiln_node *kiln_fusion_node(const kiln_fusion *fusion, int vertex)
{
    return fusion->walk->vertices[vertex].node;
}

#endif
