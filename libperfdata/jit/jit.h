/* The JIT code of all recorded processes, each from every source that it has.
 *
 * A process's own jitdumps come first, then its perf map, then what it inherited from its
 * ancestors. A source that lacks an address passes it on to the next. One thread at a time
 * changes anything here, and others may read while none does. */
#pragma once

#include "jit/file.h"
#include "jit/source.h"
#include "replay/machine.h"

/* The code of one JIT object. A piece of it is a view's index << PD_JIT_NUMBER_BITS | the number of
 * a code in that view's source, and 0 is none. */
struct pd_jit {
    const struct pd_object *object;
    VEC(struct pd_jit_view) views;
    bool has_dump;
    bool in_pid_namespace;
    int32_t inner_pid;  /* its id in that namespace, if known */
    bool lives;         /* it still runs on this machine */
    uint64_t past_dump; /* addresses that only its perf map had, after its jitdump's last record */
    const struct pd_runtime *runtime; /* NULL until an address is looked up */

    /* Its frames, once jit/late.h has been over them. */
    uint64_t frames, unlisted, undecided;
    const struct pd_jit_source *undecided_in;
};

/* The times of a frame's first and last samples. */
struct pd_jit_seen {
    uint64_t first, last;
};

/* Set the first members and zero the rest. */
struct pd_jits {
    struct pd_finder *finder;
    bool live;           /* the recorded programs may still be running */
    uint64_t now, input; /* the time of the sample at hand, and how many bytes were read by then */

    uint32_t epoch; /* new whenever an address of JIT code may have changed its meaning */
    VEC(struct pd_jit *) by_object;
    VEC(struct pd_jit_file *) files;
    struct pd_map maps;           /* their files, by pid */
    VEC(struct pd_jit_seen) seen; /* by frame, for the processes whose samples are noted */
    size_t first_stray; /* in `files`, of the perf maps that may be any process's; 0 until read */
};

/* To be called for each of the machine's events that came before the sample at hand. */
perfdata_error *pd_jits_apply(struct pd_jits *jits, const struct pd_jit_event *event);

/* Then once, to bring the code of the sample's process up to its time. */
perfdata_error *pd_jits_advance(struct pd_jits *jits, const struct pd_memory_map *memory_map);

/* Sets `*piece` to the code at an address in `mapping`. Over a file, only a jitdump with times is
 * believed, unless the file has no names of its own. The answer holds until the epoch changes, and
 * over a file without a jitdump, 0 holds for good. */
perfdata_error *pd_jits_find(struct pd_jits *jits, const struct pd_memory_map *memory_map,
                             const struct pd_mapping *mapping, uint64_t address, uint32_t *piece);

/* Whether the process may have a source that jit/late.h checks, with what the next one notes. */
bool pd_jits_want_samples(const struct pd_jits *jits, const struct pd_memory_map *memory_map);

/* Notes the frames of a sample. */
perfdata_error *pd_jits_note_sample(struct pd_jits *jits, const uint32_t *frames, size_t count);

/* For a recording that is no longer at hand: reads the sources of a process,
 * for pd_jits_find_late(). To be called for each jitdump that it mapped, or with NULL. */
perfdata_error *pd_jits_recall(struct pd_jits *jits, const struct pd_object *object,
                               const char *dump_path);

/* Adds a copy of `model`, which is not yet read, and makes a file a source of a process. */
perfdata_error *pd_jits_add_file(struct pd_jits *jits, struct pd_jit_file model,
                                 struct pd_jit_file **file);
perfdata_error *pd_jit_add_view(struct pd_jit *jit, struct pd_jit_file *file, bool inherited);

void pd_jits_free(struct pd_jits *jits);

static inline struct pd_jit *pd_jit_of(const struct pd_jits *jits, uint32_t object)
{
    return object < jits->by_object.count ? jits->by_object.items[object] : NULL;
}

static inline uint32_t pd_piece_of(const struct pd_jit *jit, const struct pd_jit_view *view,
                                   uint32_t number)
{
    return number ? (uint32_t)(view - jit->views.items) << PD_JIT_NUMBER_BITS | number : 0;
}

/* The number of a piece's code if it is of that view, else 0. */
static inline uint32_t pd_number_in(const struct pd_jit *jit, const struct pd_jit_view *view,
                                    uint32_t piece)
{
    return piece >> PD_JIT_NUMBER_BITS == view - jit->views.items ? piece % BIT(PD_JIT_NUMBER_BITS)
                                                                  : 0;
}

static inline const struct pd_jit_source *pd_piece_source(const struct pd_jit *jit, uint32_t piece)
{
    return jit->views.items[piece >> PD_JIT_NUMBER_BITS].source;
}

static inline const struct pd_jit_code *pd_piece_code(const struct pd_jit *jit, uint32_t piece)
{
    return pd_jit_code(pd_piece_source(jit, piece), piece % BIT(PD_JIT_NUMBER_BITS));
}
