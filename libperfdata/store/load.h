/* One recording of a database, back in memory and numbered from 1.
 *
 * The database is untrusted. Every id is checked here, so later stages index without checking, and
 * all text is made valid UTF-8. Memory follows the rows that exist, not the ids that they claim. */
#ifndef PD_STORE_LOAD_H
#define PD_STORE_LOAD_H

#include "profile/profile.h"
#include "store/database.h"

#define PD_UNKNOWN INT64_MIN /* a number that was not recorded */

enum pd_code_kind { PD_CODE_USER, PD_CODE_KERNEL, PD_CODE_JIT };

struct pd_loaded_object {
    const char *path, *build_id; /* may be NULL */
    enum pd_code_kind kind;      /* modules and BPF programs are kernel code */
};

struct pd_loaded_task {
    int64_t pid, tid;
    int64_t thread, process; /* tell apart those that got the same number; only to compare */
    const char *comm;        /* may be NULL */
    const char *process_comm;
};

struct pd_loaded_sample {
    int64_t id; /* in the database */
    int64_t time_ns, cpu;
    uint64_t period;
    uint32_t event;       /* the recording's first is 1 */
    uint32_t task, stack; /* may be 0 */
};

/* All zero is empty. */
struct pd_loaded {
    struct pd_profile profile;
    VEC(struct pd_loaded_object) objects;
    VEC(struct pd_loaded_task) tasks;
    struct pd_strings texts;
    int64_t recording_id;
    struct {
        struct pd_id_range events, objects, paths, functions, frames, stacks, tasks;
    } ids;
};

/* Loads the objects and functions, which is quick. The caller frees `loaded` even on failure. */
perfdata_error *pd_load_names(perfdata_db *db, int64_t recording_id, struct pd_loaded *loaded);

/* Then loads the rest: paths, frames, locations, stacks and tasks. */
perfdata_error *pd_load_stacks(perfdata_db *db, struct pd_loaded *loaded);

void pd_loaded_free(struct pd_loaded *loaded);

/* Visits in time order the samples, or those of `derived` events, that meet the SQL condition
 * `where`, which may be NULL. */
typedef perfdata_error *pd_loaded_sample_fn(void *context, const struct pd_loaded_sample *sample);
perfdata_error *pd_load_samples(perfdata_db *db, const struct pd_loaded *loaded, bool derived,
                                const char *where, pd_loaded_sample_fn *visit, void *context);

/* Interns a column as valid UTF-8, and sets `*text` to the copy or to NULL. */
perfdata_error *pd_load_text(struct pd_strings *strings, sqlite3_stmt *row, int column,
                             const char **text);

/* Sets `*number` to the place in `range` of the id in a column, or to 0 for NULL. */
perfdata_error *pd_load_reference(struct pd_id_range range, sqlite3_stmt *row, int column,
                                  uint32_t *number);

/* A function's name. One without is called after its object, as in [libc.so.6]. Returns NULL when
 * memory runs out. */
const char *pd_function_title(struct pd_arena *arena, const struct pd_loaded *loaded,
                              uint32_t function);

/* Sets `path` to the locations of a stack, the innermost first. */
typedef VEC(uint32_t) pd_path;
perfdata_error *pd_stack_path(const struct pd_profile *profile, uint32_t stack, pd_path *path);

static inline const struct pd_loaded_object *pd_function_object(const struct pd_loaded *loaded,
                                                                uint32_t function)
{
    return &loaded->objects.items[loaded->profile.functions.items[function].object];
}

#endif
