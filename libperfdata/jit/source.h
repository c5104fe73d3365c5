/* What one file of a JIT compiler says about its code: a perf map, which has no times, or a
 * jitdump.
 *
 * A source is read once, and shared by every process that has its code. It only grows. Its pieces
 * of code are numbered from 1 in the order in which they were written.
 *
 * Without times, the order tells which code held a reused address. A sample in one piece shows
 * that all earlier pieces were compiled, and have replaced older code. An address gets no name
 * if a piece not far past those replaces its code. A JVM's map lists only the methods that it
 * has at the end, so samples in its gaps show where freed ones were, and a method near those is
 * named only from when it is known to have been there. */
#pragma once

#include "format/header.h"
#include "replay/space.h"

enum { PD_JIT_NUMBER_BITS = 26 };

struct pd_jit_line {
    uint64_t offset; /* from the start of the code, plus the source's skew */
    const char *file;
    uint32_t line;
};

struct pd_jit_code {
    uint64_t start, size;
    uint64_t time;     /* on the samples' clock; 0 if unknown */
    uint64_t bytes_at; /* where a jitdump has the code itself, or 0 */
    const char *name;
    uint32_t first_line, line_count;
    uint32_t frames;   /* the number, from 1, of its unwind rules in the source; or 0 */
    uint32_t repeats;  /* an earlier code of the same name that it lies over, or 0 */
    uint32_t replaced; /* the first later code of another name over it or its repetitions, or 0 */
    bool covers;       /* it lies over an earlier code */
    bool reused;       /* some of its addresses have held another function too */
};

enum pd_jit_fault {
    PD_JIT_SOUND,
    PD_JIT_MISSING,
    PD_JIT_UNREADABLE, /* `error_number` says why */
    PD_JIT_EMPTY,
    PD_JIT_FOREIGN,   /* it is not in the format */
    PD_JIT_CUT_SHORT, /* inside a record */
    PD_JIT_DAMAGED,   /* a record makes no sense, so those after it cannot be found */
    PD_JIT_TOO_LARGE,
    PD_JIT_STALE, /* it is from before the process started */
};

/* All zero is empty. */
struct pd_jit_source {
    bool is_dump;
    bool timed;        /* its times can be compared with the samples' */
    const char *path;  /* as the process saw it */
    const char *found; /* where it was read, or NULL */
    uint32_t machine;  /* of a jitdump, as ELF numbers them */
    bool has_reuse;    /* some code is `reused` */
    bool is_snapshot;  /* it lists only the code that there was at one moment */
    enum pd_jit_fault fault;
    int error_number;
    uint64_t read_until; /* a running program may still add to the file */

    VEC(struct pd_jit_code) codes;
    struct pd_space *latest; /* the last code at each address, with its number as the bias */
    VEC(struct pd_jit_line) lines;
    uint64_t line_skew;
    VEC(struct pd_cursor) frames; /* each is an .eh_frame that follows its code */
    struct pd_strings strings;    /* its arena holds the frames too */
};

/* Interns the name. */
perfdata_error *pd_jit_source_add(struct pd_jit_source *source, struct pd_jit_code code);

/* Whether it is a jitdump without its end, of a runtime that reuses addresses. */
static inline bool pd_jit_is_cut(const struct pd_jit_source *source)
{
    return source->timed && source->fault && source->has_reuse;
}

/* The number of the last code at `address`, or 0. */
static inline uint32_t pd_jit_latest(const struct pd_jit_source *source, uint64_t address)
{
    const struct pd_mapping *piece = pd_space_find(source->latest, address);
    return piece ? piece->bias : 0;
}

static inline struct pd_jit_code *pd_jit_code(const struct pd_jit_source *source, uint32_t number)
{
    return &source->codes.items[number - 1];
}

/* NULL if the code has no line for the address. */
const struct pd_jit_line *pd_jit_line(const struct pd_jit_source *source,
                                      const struct pd_jit_code *code, uint64_t address);

void pd_jit_source_free(struct pd_jit_source *source);

/* One process's view of a source: which of its codes are in memory at the time of a sample.
 *
 * A JIT reuses memory. With times, the view takes in each code when its time has come. A perf map
 * has none, but its lines are in the order of compilation. A sample in one shows that all before it
 * were written, and so that whatever those overlap is gone. Each address therefore goes to its
 * earliest function that is not known to be gone, which in turn moves what is known on.
 *
 * What is known lags behind the truth, since not every function is sampled. So if a line soon after
 * the last known one replaces a function, it may have done so already, and the address gets no
 * name.
 *
 * A view takes in each code once, so the time for all samples is linear in the source. */

/* Set the first member and zero the rest. */
struct pd_jit_view {
    struct pd_jit_source *source;

    bool inherited;   /* it is a parent's as that was at the fork, and does not move on */
    uint32_t written; /* how many codes are known to have been written */
    uint32_t changes; /* how many of those, without times, may have changed an earlier answer */
    struct pd_space *current; /* what is left of those */
};

/* The order in which a process's views are asked. */
enum pd_jit_rank { PD_JIT_OWN_DUMP, PD_JIT_OWN_MAP, PD_JIT_INHERITED, PD_JIT_RANKS };

static inline enum pd_jit_rank pd_jit_rank(const struct pd_jit_view *view)
{
    if (view->inherited)
        return PD_JIT_INHERITED;
    return view->source->is_dump ? PD_JIT_OWN_DUMP : PD_JIT_OWN_MAP;
}

/* Takes in the codes up to `time`, if they have times. */
perfdata_error *pd_jit_view_advance(struct pd_jit_view *view, uint64_t time);

/* Sets `*number` to the code at `address`, or to 0 if there is none or it is in doubt. Samples must
 * come in time order. Any answer can change when `written` does, which this may raise. */
perfdata_error *pd_jit_view_find(struct pd_jit_view *view, uint64_t address, uint32_t *number);

/* Whether another function may have taken `address` from a code of a source without times, by the
 * time that `written` codes were known to have been written. */
bool pd_jit_may_be_gone(const struct pd_jit_source *source, uint32_t number, uint64_t address,
                        uint32_t written);

/* The view of a child, which costs no copy. */
struct pd_jit_view pd_jit_view_fork(const struct pd_jit_view *parent);

void pd_jit_view_free(struct pd_jit_view *view);
