/* Which recordings of a database a user means, by label, id and tags: as an SQL condition, or ids.
 */
#pragma once

#include "store/read/handle.h"

#define PD_BY_DATE_KEY "by-date"

/* All zero means all. */
struct pd_choice {
    const char *name; /* a label, or else an id */
    /* "KEY=VALUE", "KEY=FIRST..LAST" in run_order.h's order, or "KEY" for any value; ending in
     * NULL. The key "id" has the recordings' ids. PD_BY_DATE_KEY has them too, but in the order of
     * their dates. */
    const char *const *tags;
    bool name_is_label; /* even if no recording here has it, since one elsewhere does */
};

typedef VEC(int64_t) pd_recording_ids;

/* Adds their ids, in order. */
perfdata_error *pd_find_recordings(sqlite3 *sql, struct pd_choice choice, pd_recording_ids *ids);
perfdata_error *pd_db_find_recordings(perfdata_db *db, struct pd_choice choice,
                                      pd_recording_ids *ids);

/* Sets `*condition` to SQL on the row `r` of _recordings. The caller frees it with sqlite3_free().
 */
perfdata_error *pd_choice_condition(sqlite3 *sql, struct pd_choice choice, char **condition);

/* Sets `*found` if a recording has this label, and else leaves it. */
perfdata_error *pd_db_has_label(perfdata_db *db, const char *label, bool *found);

/* The error for a choice that no recording meets. */
NEVER_NULL perfdata_error *pd_nothing_chosen(struct pd_choice choice);

/* Fails unless each tag of a list, which may be NULL, is "KEY=VALUE". */
perfdata_error *pd_check_tags(const char *const *tags);

static inline bool pd_looks_like_id(const char *name)
{
    return *name >= '1' && !name[strspn(name, "0123456789")];
}

/* Labels, and the keys and values of tags, count without the blanks around them, such as the
 * carriage return that ends a line from Windows. */
struct pd_trimmed {
    const char *text;
    int length;
};

struct pd_tag {
    struct pd_trimmed key, value; /* the value's text is NULL if there is no = */
};

struct pd_trimmed pd_trim_label(const char *label);
struct pd_tag pd_split_tag(const char *tag);
perfdata_error *pd_unset_tag(sqlite3 *sql, int64_t recording_id, struct pd_trimmed key);
