/* Samples in the formats of other tools, and as flame graphs. Include <perfdata.h>. */
#ifndef PERFDATA_EXPORT_H
#define PERFDATA_EXPORT_H

#include <perfdata/error.h>
#include <perfdata/filter.h>
#include <stddef.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

enum perfdata_export_format {
    PERFDATA_EXPORT_FOLDED = 0,     /* a line of "comm;caller;callee period" for each stack */
    PERFDATA_EXPORT_PPROF = 1,      /* gzipped */
    PERFDATA_EXPORT_SPEEDSCOPE = 2, /* JSON */
    PERFDATA_EXPORT_FIREFOX = 3,    /* the Firefox Profiler's processed JSON */
    PERFDATA_EXPORT_SCRIPT = 4,     /* as `perf script`; all events, unless the filter names one */
    PERFDATA_EXPORT_FLAME_HTML = 5, /* one self-contained page */
    PERFDATA_EXPORT_FLAME_SVG = 6,  /* a picture without scripts */
};

/* Writes to `out`, which no other thread may use meanwhile, and flushes it. After a failure it may
 * hold part of the result. */
perfdata_error *perfdata_export(perfdata_selection *selection, enum perfdata_export_format format,
                                FILE *out);

struct perfdata_export_options {
    size_t size;
    enum perfdata_export_format format;
    int full_names; /* not 0: a flame graph has them in its boxes, as the other formats always do */
    /* Of a flame graph, or of a speedscope or Firefox profile. By default the recording's label, or
     * else the name of its file. */
    const char *title;
    double min_percent; /* a flame graph leaves out the boxes that have a smaller share */
    unsigned jobs;      /* 1 starts no thread; else a flame graph's page may start one */
};

/* The same, with options. */
perfdata_error *perfdata_export_with_options(perfdata_selection *selection,
                                             const struct perfdata_export_options *options,
                                             FILE *out);

struct perfdata_parquet_options {
    size_t size;
    /* May be NULL. All recordings that it allows are written, with all their events unless it names
     * one. */
    const struct perfdata_filter *filter;
    const char *duckdb;   /* the path of libduckdb.so; by default the system's */
    uint64_t interval_ns; /* not 0: sum the samples of each stack over intervals of this length */
    /* Called while it waits for another export of the same recording, which it can cancel. */
    perfdata_stop_fn *waiting;
    void *context; /* for `waiting` */
    /* Not 0: the permissions of the files, such as 0644. By default only those may read them who
     * may read the input. */
    unsigned mode;
    int with_arguments; /* not 0: write perf's command line, with the recorded command's arguments
                         */
};

/* The caller sets `size`. These count recordings. */
struct perfdata_parquet_result {
    size_t size;
    size_t added;
    size_t present; /* that the folder had already, and that are left as they were */
    size_t updated; /* that it had, and now has a fuller copy of, or with other tags */
};

/* Adds recordings to a folder of Parquet files, which is made if it is missing. Each one is added
 * whole, durably and once, however many programs write to the folder. After a failure the earlier
 * ones stay. A fuller copy takes the place of the folder's, and tags those that it had. One with no
 * sample that passes the filter is left out, and it is an error if all are. `result` may be NULL.
 */
perfdata_error *perfdata_export_parquet(perfdata_db *db, const char *path,
                                        const struct perfdata_parquet_options *options,
                                        struct perfdata_parquet_result *result);

#ifdef __cplusplus
}
#endif

#endif
