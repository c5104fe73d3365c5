#include "export/fleet_copies.h"

#include <inttypes.h>

enum { HASH_DIGITS = 16 };

const char *pd_fullness_text(struct pd_arena *arena, const struct pd_fullness *fullness)
{
    const char *text = "";
    for (size_t i = 0; text && i < fullness->count; i++)
        text = pd_arena_printf(arena, "%s%s%" PRId64, text, i ? " " : "", fullness->measures[i]);
    return text;
}

bool pd_is_fuller(const struct pd_fullness *copy, const struct pd_fullness *other)
{
    bool has_more = false;
    for (size_t i = 0; i < MIN(copy->count, other->count); i++) {
        if (copy->measures[i] < other->measures[i])
            return false;
        has_more |= copy->measures[i] > other->measures[i];
    }
    return has_more;
}

const char *pd_fleet_reader(struct pd_arena *arena, struct pd_fleet_file file)
{
    const char *path = pd_duckdb_escape(arena, pd_fleet_path(arena, file));
    return path ? pd_arena_printf(arena, "read_parquet('%s', hive_partitioning = false)", path)
                : NULL;
}

#define STATED_MEASURES                                                                            \
    "SELECT unnest(string_split(decode(value), ' '))::BIGINT FROM parquet_kv_metadata('%s') "      \
    "WHERE decode(key) = '" PD_FULLNESS_KEY "'"

/* Rows that have a time each also have a thread, and those of --interval have none. */
#define COUNTED_MEASURES                                                                           \
    "WITH s AS NOT MATERIALIZED (FROM read_parquet('%s')), "                                       \
    "f AS (SELECT DISTINCT frame_hash, function[1] <> '[' AS named, line "                         \
    "      FROM read_parquet('%s/frames/date=%s/%s-*.parquet')), "                                 \
    "gaps AS (SELECT t - lag(t) OVER (ORDER BY t) AS gap "                                         \
    "         FROM (SELECT DISTINCT wall_time_ns AS t FROM s WHERE tid IS NULL)) "                 \
    "SELECT coalesce(unnest([sum(samples), sum(samples) FILTER (tid IS NOT NULL), "                \
    "    sum(samples) FILTER (named), sum(samples) FILTER (line IS NOT NULL), "                    \
    "    CASE WHEN count(tid) > 0 AND min(wall_time_ns) < max(wall_time_ns) THEN -1 "              \
    "    ELSE -coalesce((SELECT min(gap) FROM gaps), 9223372036854775807) END]), 0)::BIGINT "      \
    "FROM s LEFT JOIN f USING (frame_hash)"

/* The files of earlier releases have no metadata, so their rows are counted. */
static perfdata_error *measure(struct pd_fleet_copies *copies, struct pd_fleet_copy *copy)
{
    struct pd_arena *arena = &copies->arena;
    struct pd_fleet_file file = {copies->folder, "samples", copy->date, copy->name};
    const char *path = pd_duckdb_escape(arena, pd_fleet_path(arena, file));
    const char *folder = pd_duckdb_escape(arena, copies->folder->path);
    const char *date = pd_duckdb_escape(arena, copy->date),
               *name = pd_duckdb_escape(arena, copy->name);
    TRY_ALLOC(path && folder && date && name);
    AUTO_VEC pd_numbers numbers = {0};
    struct pd_parquet_table question = {.query = pd_arena_printf(arena, STATED_MEASURES, path)};
    TRY(pd_duckdb_ask(copies->duckdb, &question, &numbers));
    if (!numbers.count) {
        question.query = pd_arena_printf(arena, COUNTED_MEASURES, path, folder, date, name);
        TRY(pd_duckdb_ask(copies->duckdb, &question, &numbers));
    }
    copy->fullness.count = MIN(numbers.count, (size_t)PD_MEASURES);
    for (size_t i = 0; i < copy->fullness.count; i++)
        copy->fullness.measures[i] = numbers.items[i];
    return NULL;
}

/* Two whole recordings are different ones if their hashes are, however they start. */
static perfdata_error *add_copies(struct pd_fleet_copies *copies, const char *name)
{
    AUTO(pd_strings_free) struct pd_strings dates = {0};
    TRY(pd_fleet_find_dates((struct pd_fleet_file){copies->folder, "samples", .name = name},
                            &dates));
    VEC_FOREACH (date, &dates.list) {
        struct pd_fleet_copy copy = {0};
        TRY(pd_copy_text(&copies->arena, name, &copy.name));
        TRY(pd_copy_text(&copies->arena, *date, &copy.date));
        TRY(measure(copies, &copy));
        const int64_t *measures = copy.fullness.measures;
        bool is_same = !strcmp(name, copies->name) || !copies->has_original_hash ||
                       !pd_has_original_hash(&copy.fullness);
        copies->has_empty_file |= !strcmp(name, copies->name) && !measures[PD_SAMPLES_KEPT];
        if (is_same && measures[PD_SAMPLES_KEPT])
            TRY(VEC_PUSH(&copies->list, copy));
    }
    return NULL;
}

perfdata_error *pd_fleet_copies_find(struct pd_fleet_copies *copies)
{
    AUTO(pd_strings_free) struct pd_strings cut = {0}, files = {0}, names = {0};
    struct pd_fleet_file file = {copies->folder, "cuts", .name = copies->origin};
    if (copies->origin)
        TRY(pd_fleet_find_dates(file, &cut));
    file.table = "frames";
    if (copies->origin && (cut.list.count || !copies->has_original_hash))
        TRY(pd_fleet_find_names(file, &files));
    TRY(pd_strings_add(&names, copies->name, &(uint32_t){0}));
    VEC_FOREACH (found, &files.list) {
        const char *name = pd_arena_printf(&copies->arena, "%.*s", HASH_DIGITS, *found);
        TRY_ALLOC(name);
        TRY(pd_strings_add(&names, name, &(uint32_t){0}));
    }
    VEC_FOREACH (name, &names.list)
        TRY(add_copies(copies, *name));
    return NULL;
}

void pd_fleet_copies_free(struct pd_fleet_copies *copies)
{
    VEC_FREE(&copies->list);
    pd_arena_free(&copies->arena);
}

/* The samples go last, so that another try still finds the copy. */
perfdata_error *pd_fleet_copy_empty(struct pd_fleet_copies *copies,
                                    const struct pd_fleet_copy *copy)
{
    static const char *const tables[] = {"recordings", "samples"};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        struct pd_fleet_file file = {copies->folder, tables[i], copy->date, copy->name};
        const char *rows = pd_fleet_reader(&copies->arena, file);
        TRY_ALLOC(rows);
        struct pd_parquet_table table = {.fullness = "0"};
        TRY_ALLOC(table.query = pd_arena_printf(&copies->arena, "FROM %s LIMIT 0", rows));
        TRY(pd_fleet_file_write(file, copies->duckdb, &table, true));
    }
    return NULL;
}
