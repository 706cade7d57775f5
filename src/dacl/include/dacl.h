/* Exact retrieval from compiled code, without the GIL. There is no library to link with.

   A searcher is made in Python, by dacl.compiled.Searcher, and is valid while that object lives.
   Each thread needs one of its own. Other threads may change the library meanwhile. */
#ifndef DACL_H
#define DACL_H

#include <stddef.h>
#include <stdint.h>

/* Later versions only add fields at the end, so a caller works with this version and any later one. */
#define DACL_VERSION 1

enum {
    DACL_BAD_QUERY = -1, /* a value is not allowed, or none is given */
    DACL_BUSY = -2,      /* another thread is using this searcher */
    DACL_NO_MEMORY = -3,
    DACL_FAILED = -4     /* the searcher no longer fits its library; its `error` in Python says why */
};

typedef struct dacl_searcher dacl_searcher;
struct dacl_searcher {
    int32_t version;
    int32_t width; /* how many values a query has */
    int32_t k;     /* the most matches that it gives */
    int32_t (*query)(dacl_searcher *searcher, const double *values, double *distances, int64_t *ids);
};

/* The searcher at the `address` of a Python one, or NULL if dacl is older than this header. */
static inline dacl_searcher *dacl_searcher_at(uintptr_t address) {
    dacl_searcher *searcher = (dacl_searcher *)address;
    return searcher != NULL && searcher->version >= DACL_VERSION ? searcher : NULL;
}

/* Read `width` values, and write up to `k` distances and ids, nearest first.
   Returns how many there are, or one of the errors above. */
static inline int32_t dacl_query(
    dacl_searcher *searcher, const double *values, double *distances, int64_t *ids
) {
    return searcher->query(searcher, values, distances, ids);
}

#endif
