/* The answers to the page's questions. Each is one JSON object, whose type is in the script that
 * asks for it. */
#ifndef PD_VIEW_ANSWER_H
#define PD_VIEW_ANSWER_H

#include "export/output.h"
#include "view/cache.h"

#include <perfdata/view.h>

struct pd_answer {
    struct pd_question *question;
    perfdata_db *db;
    const struct perfdata_view_options *options;
    struct pd_cached *cached; /* for a question about a selection */
    FILE *out;
};

/* Writes the members of the object, each after a comma. */
typedef perfdata_error *pd_answer_fn(const struct pd_answer *answer);

pd_answer_fn pd_answer_tree;                      /* graph.c */
pd_answer_fn pd_answer_comparison;                /* comparison.c */
pd_answer_fn pd_answer_report, pd_answer_sql;     /* tables.c */
pd_answer_fn pd_answer_tracks, pd_answer_columns; /* timeline.c */
pd_answer_fn pd_answer_moment;                    /* moment.c */

/* These write one such member. Hidden characters are spelled out, and NULL is null. */

static inline void pd_put_text_member(FILE *out, const char *key, const char *text)
{
    fprintf(out, ",\"%s\":%s", key, text ? "" : "null");
    if (text)
        pd_put_page_string(out, text);
}

static inline void pd_put_number_member(FILE *out, const char *key, uint64_t number)
{
    fprintf(out, ",\"%s\":%llu", key, (unsigned long long)number);
}

static inline void pd_put_texts_member(FILE *out, const char *key, const char *const *texts,
                                       size_t count)
{
    fprintf(out, ",\"%s\":[", key);
    for (size_t i = 0; i < count; i++) {
        fputs(i ? "," : "", out);
        pd_put_page_string(out, texts[i]);
    }
    fputc(']', out);
}

#endif
