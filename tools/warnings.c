#include "warnings.h"

#include "screen.h"

#include <stdlib.h>
#include <string.h>

/* The shares of a profile that a finding must touch: to be told once, when it is made, and to be
 * told with every answer. `info` has the rest. */
#define WORTH_A_WARNING "0.02"
#define WORTH_REPEATING "0.1"

enum { MOST_WARNINGS = 2 };

char *join_ids(const int64_t *ids)
{
    size_t count = 0;
    while (ids[count])
        count++;
    char *text = allocated(calloc(count + 1, sizeof ",-9223372036854775808")), *end = text;
    for (size_t i = 0; i < count; i++)
        end += sprintf(end, "%s%lld", i ? "," : "", (long long)ids[i]);
    return text;
}

int64_t *chosen_ids(perfdata_db *db, const char *recording, const char *const *tags)
{
    perfdata_rows *rows;
    check(perfdata_list(db, recording, tags, &rows));
    int64_t *ids = allocated(calloc(1, sizeof *ids));
    for (size_t count = 0; next_row(rows); ids[++count] = 0) {
        ids = allocated(reallocarray(ids, count + 2, sizeof *ids));
        ids[count] = perfdata_rows_integer(rows, 0);
    }
    perfdata_rows_free(rows);
    return ids;
}

/* Each remedy is told once, however many findings, recordings and databases share it. */
static bool is_news(const char *remedy)
{
    static const char *const *told; /* kept until the program ends */
    for (size_t i = 0; told && told[i]; i++)
        if (!strcmp(told[i], remedy))
            return false;
    append(&told, allocated(strdup(remedy)));
    return true;
}

/* Lost records speak for what they caused. Other findings with the same remedy are mentioned only
 * if the largest alone would make it seem small. */
static void print_findings(perfdata_db *db, const int64_t *ids, const char *condition,
                           const char *least)
{
    char *list = join_ids(ids);
    perfdata_rows *rows = query(
        db,
        "SELECT detail || iif(together > 1.5 * largest, ' (the largest of ' || findings || "
        "' such problems)', ''), remedy, recording_id, max(together) AS worst FROM (SELECT detail, "
        "remedy, problem, recording_id, max(impact + (problem = 'lost')) AS largest, sum(impact) "
        "AS together, count(*) AS findings FROM health WHERE recording_id IN (%s) AND %s "
        "GROUP BY recording_id, remedy) "
        "WHERE together >= %s GROUP BY remedy ORDER BY worst DESC, problem = 'unnamed'",
        list, condition, least);
    free(list);
    int count = 0;
    while (next_row(rows)) {
        const char *remedy = perfdata_rows_text(rows, 1) ?: "";
        if (!is_news(remedy) || ++count > MOST_WARNINGS)
            continue;
        if (ids[1])
            notice("warning: in recording %s, %s; %s", perfdata_rows_text(rows, 2),
                   perfdata_rows_text(rows, 0), remedy);
        else
            notice("warning: %s; %s", perfdata_rows_text(rows, 0), remedy);
    }
    if (count > MOST_WARNINGS)
        notice("warning: `perfdata info` lists %d more", count - MOST_WARNINGS);
    perfdata_rows_free(rows);
}

void print_warnings(perfdata_db *db, const int64_t *ids, const char *condition)
{
    print_findings(db, ids, condition, WORTH_A_WARNING);
}

void warn_of_answer(perfdata_db *db, const int64_t *ids, unsigned made_of)
{
    char *condition = text_of(
        "CASE WHEN problem IN ('debuginfod', 'unused-file', 'no-samples') THEN 0 "
        "WHEN problem IN ('off-cpu', 'system-calls') THEN %d "
        "WHEN problem IN ('lost', 'throttled', 'incomplete', 'damaged-header', 'damaged-records', "
        "'unknown-records', 'hardware-trace') THEN 1 ELSE %d END",
        (made_of & OF_WAITS) != 0, (made_of & OF_STACKS) != 0);

    print_findings(db, ids, condition, WORTH_REPEATING);
    free(condition);
}

void warn_of_chosen(perfdata_db *db, const char *recording, const char *const *tags,
                    unsigned made_of)
{
    int64_t *ids = chosen_ids(db, recording, tags);
    warn_of_answer(db, ids, made_of);
    free(ids);
}

unsigned stacks_of(const char *event)
{
    bool is_derived =
        event && (!strcmp(event, "off-cpu") || !strcmp(event, "wall") || !strcmp(event, "elapsed"));
    return OF_STACKS | (is_derived ? OF_WAITS : 0);
}
