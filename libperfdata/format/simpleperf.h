/* What Android's simpleperf adds to the format: the symbols of the sampled code, the names of its
 * events, and mappings of Java code. All of that is in the header once the recording is open. */
#pragma once

#include "base/sort.h"
#include "format/header.h"

/* These are simpleperf's own numbers. */
enum pd_embedded_kind {
    PD_EMBEDDED_KERNEL,
    PD_EMBEDDED_MODULE,
    PD_EMBEDDED_ELF,
    PD_EMBEDDED_DEX,
    PD_EMBEDDED_MAP, /* a perf map */
};

struct pd_embedded_file {
    const char *path;
    uint32_t kind;                        /* enum pd_embedded_kind */
    uint64_t first_address, first_offset; /* of its code; the second is UINT64_MAX if not known */
    pd_ranges symbols;                    /* with the addresses of their names */
};

struct pd_simpleperf {
    VEC(struct pd_embedded_file) files;
    struct pd_map by_path; /* places in those, from 1, by hash */
    struct pd_map by_id;   /* likewise, where records have described them */
    bool moves_callers;    /* their addresses are inside their calls, and not after them */
};

perfdata_error *pd_simpleperf_feature(struct pd_header *header, uint64_t number,
                                      struct pd_cursor *in);

/* For old recordings, which have their symbols in records. Any other record is passed over. */
perfdata_error *pd_simpleperf_record(struct pd_header *header, uint32_t type, struct pd_cursor in);

/* After the last of those. */
perfdata_error *pd_simpleperf_finish(struct pd_header *header);
void pd_simpleperf_free(struct pd_simpleperf *simpleperf);

/* Makes code of the mappings that Java frames are in. The JIT compiler's many files become objects
 * with one path. */
void pd_simpleperf_mapping(const struct pd_simpleperf *simpleperf, struct pd_mmap *mmap);

struct pd_embedded_symbol {
    const char *name; /* NULL if there is none */
    uint32_t offset;  /* from its start */
    bool is_java;
};

/* `address` counts only in the kernel. */
struct pd_embedded_symbol pd_embedded_symbol(const struct pd_simpleperf *simpleperf,
                                             const struct pd_object *object, uint64_t offset,
                                             uint64_t address);
