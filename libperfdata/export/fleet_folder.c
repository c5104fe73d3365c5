#include "export/fleet_folder.h"

#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>
#include <time.h>

NEVER_NULL static perfdata_error *cannot_write(const char *path)
{
    return pd_system_error(errno, "cannot write to %s (choose another folder with -o)", path);
}

/* NULL when memory runs out. */
static const char *fleet_path(struct pd_arena *arena, struct pd_fleet_file file)
{
    return pd_arena_printf(arena, "%s/%s/date=%s/%s.parquet", file.folder->path, file.table,
                           file.date, file.name);
}

/* Those whom the user lets read its files must get to them, whatever the umask. */
static perfdata_error *make_folder(const char *path, mode_t mode)
{
    TRY_ALLOC(path);
    if (mkdir(path, ACCESSPERMS))
        return errno == EEXIST ? NULL : cannot_write(path);
    struct stat status;
    if (mode && !stat(path, &status))
        chmod(path, (status.st_mode & ALLPERMS) | mode | (mode & (S_IRGRP | S_IROTH)) >> 2);
    pd_sync_folder(path);
    return NULL;
}

perfdata_error *pd_fleet_folder_open(struct pd_fleet_folder *folder, const char *path)
{
    TRY(make_folder(path, folder->mode));
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd >= 0 && (folder->path = realpath(path, NULL)) ? NULL : cannot_write(path);
}

void pd_fleet_folder_close(struct pd_fleet_folder *folder)
{
    free(folder->path);
}

static struct flock lock_of(int64_t key, short type)
{
    return (struct flock){.l_type = type, .l_start = (off_t)((uint64_t)key >> 2), .l_len = 1};
}

/* A folder takes only shared locks, so the one who has a key is whoever finds itself alone with it.
 * Where locks fail, everyone is. */
static bool try_lock(int fd, int64_t key)
{
    struct flock own = lock_of(key, F_RDLCK), other = lock_of(key, F_WRLCK);
    return fcntl(fd, F_OFD_SETLK, &own) || fcntl(fd, F_OFD_GETLK, &other) ||
           other.l_type == F_UNLCK;
}

perfdata_error *pd_fleet_folder_lock(const struct pd_fleet_folder *folder, const int64_t keys[2],
                                     struct pd_stop waiting, int *fd)
{
    enum { PAUSE_STEP_NS = 100000 };
    if ((*fd = open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return cannot_write(folder->path);
    while (!try_lock(*fd, keys[0]) || !try_lock(*fd, keys[1])) {
        fcntl(*fd, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
        TRY(pd_stop_check(waiting));
        uint8_t steps; /* so that two who meet do not keep meeting */
        if (getrandom(&steps, sizeof steps, 0) != sizeof steps)
            steps = getpid();
        nanosleep(&(struct timespec){.tv_nsec = (steps + 1L) * PAUSE_STEP_NS}, NULL);
    }
    return NULL;
}

static void close_folder(DIR *const *folder)
{
    if (*folder)
        closedir(*folder);
}

/* Adds what is left of each name in a folder that has the `prefix` and ends in `tail` and `suffix`,
 * without the first and the last. A folder that is missing has none. */
static perfdata_error *list_folder(const char *path, const char *prefix, const char *tail,
                                   const char *suffix, struct pd_strings *names)
{
    TRY_ALLOC(path);
    AUTO(close_folder) DIR *folder = opendir(path);
    if (!folder)
        return errno == ENOENT ? NULL : cannot_write(path);
    for (const struct dirent *entry; (entry = readdir(folder));) {
        char name[NAME_MAX + 1];
        if (!pd_starts_with(entry->d_name, prefix) ||
            !pd_ends_with(entry->d_name + strlen(prefix), suffix))
            continue;
        snprintf(name, sizeof name, "%s", entry->d_name + strlen(prefix));
        name[strlen(name) - strlen(suffix)] = '\0';
        if (pd_ends_with(name, tail))
            TRY(pd_strings_add(names, name, &(uint32_t){0}));
    }
    return NULL;
}

static perfdata_error *list_dates(struct pd_fleet_file file, struct pd_strings *dates)
{
    return list_folder(pd_arena_printf(&dates->arena, "%s/%s", file.folder->path, file.table),
                       "date=", "", "", dates);
}

perfdata_error *pd_fleet_find_dates(struct pd_fleet_file file, struct pd_strings *dates)
{
    AUTO(pd_strings_free) struct pd_strings all = {0};
    TRY(list_dates(file, &all));
    VEC_FOREACH (date, &all.list) {
        file.date = *date;
        const char *path = fleet_path(&all.arena, file);
        TRY_ALLOC(path);
        if (!access(path, F_OK))
            TRY(pd_strings_add(dates, *date, &(uint32_t){0}));
    }
    return NULL;
}

/* Adds the names of a table's files that end in `file.name`. It reads the whole table's names. */
static perfdata_error *fleet_find_names(struct pd_fleet_file file, struct pd_strings *names)
{
    AUTO(pd_strings_free) struct pd_strings dates = {0};
    TRY(list_dates(file, &dates));
    VEC_FOREACH (date, &dates.list)
        TRY(list_folder(
            pd_arena_printf(&dates.arena, "%s/%s/date=%s", file.folder->path, file.table, *date),
            "", file.name, ".parquet", names));
    return NULL;
}

perfdata_error *pd_fleet_part_write(struct pd_output_file *part, struct pd_fleet_file file,
                                    struct pd_duckdb *duckdb, const struct pd_parquet_table *table)
{
    AUTO(pd_arena_free) struct pd_arena arena = {0};
    const struct pd_fleet_folder *folder = file.folder;
    const char *of_table = pd_arena_printf(&arena, "%s/%s", folder->path, file.table);
    const char *path = fleet_path(&arena, file);
    TRY_ALLOC(path);
    TRY(make_folder(of_table, folder->mode));
    TRY(make_folder(pd_arena_printf(&arena, "%s/date=%s", of_table, file.date), folder->mode));
    *part = (struct pd_output_file){.readers = folder->readers, .mode = folder->mode};
    return pd_output_open(part, path) ? pd_duckdb_write(duckdb, table, part) : cannot_write(path);
}

perfdata_error *pd_fleet_part_place(struct pd_output_file *part, bool replace, bool *is_placed)
{
    part->may_replace = replace;
    if ((*is_placed = pd_output_publish(part)))
        return NULL;
    if (replace || errno != EEXIST)
        return cannot_write(part->path);
    pd_sync_folder(part->path);
    return NULL;
}

perfdata_error *pd_fleet_file_write(struct pd_fleet_file file, struct pd_duckdb *duckdb,
                                    const struct pd_parquet_table *table, bool replace)
{
    AUTO(pd_output_close) struct pd_output_file part = {0};
    TRY(pd_fleet_part_write(&part, file, duckdb, table));
    return pd_fleet_part_place(&part, replace, &(bool){false});
}

perfdata_error *pd_fleet_file_remove(struct pd_fleet_file file)
{
    AUTO(pd_arena_free) struct pd_arena arena = {0};
    const char *path = fleet_path(&arena, file);
    TRY_ALLOC(path);
    return unlink(path) && errno != ENOENT ? cannot_write(path) : NULL;
}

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
    const char *path = pd_duckdb_escape(arena, fleet_path(arena, file));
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
    const char *path = pd_duckdb_escape(arena, fleet_path(arena, file));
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
        TRY(fleet_find_names(file, &files));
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
    TRY(pd_fleet_file_remove(
        (struct pd_fleet_file){copies->folder, "spans", copy->date, copy->name}));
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
