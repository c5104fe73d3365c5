#include "export/fleet_folder.h"

#include "base/arena.h"
#include "base/file.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/random.h>
#include <time.h>

NEVER_NULL static perfdata_error *cannot_write(const char *path)
{
    return pd_system_error(errno, "cannot write to %s (choose another folder with -o)", path);
}

const char *pd_fleet_path(struct pd_arena *arena, struct pd_fleet_file file)
{
    return pd_arena_printf(arena, "%s/%s/date=%s/%s.parquet", file.folder, file.table, file.date,
                           file.name);
}

static perfdata_error *make_folder(const char *path)
{
    if (mkdir(path, ACCESSPERMS))
        return errno == EEXIST ? NULL : cannot_write(path);
    pd_sync_folder(path);
    return NULL;
}

perfdata_error *pd_fleet_folder_open(const char *path, char **absolute)
{
    TRY(make_folder(path));
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd >= 0 && (*absolute = realpath(path, NULL)) ? NULL : cannot_write(path);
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

perfdata_error *pd_fleet_folder_lock(const char *folder, const int64_t keys[2], struct pd_stop stop,
                                     int *fd)
{
    enum { PAUSE_STEP_NS = 100000 };
    if ((*fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return cannot_write(folder);
    while (!try_lock(*fd, keys[0]) || !try_lock(*fd, keys[1])) {
        fcntl(*fd, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
        TRY(pd_stop_check(stop));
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
    return list_folder(pd_arena_printf(&dates->arena, "%s/%s", file.folder, file.table),
                       "date=", "", "", dates);
}

perfdata_error *pd_fleet_find_dates(struct pd_fleet_file file, struct pd_strings *dates)
{
    AUTO(pd_strings_free) struct pd_strings all = {0};
    TRY(list_dates(file, &all));
    VEC_FOREACH (date, &all.list) {
        file.date = *date;
        const char *path = pd_fleet_path(&all.arena, file);
        TRY_ALLOC(path);
        if (!access(path, F_OK))
            TRY(pd_strings_add(dates, *date, &(uint32_t){0}));
    }
    return NULL;
}

perfdata_error *pd_fleet_find_names(struct pd_fleet_file file, struct pd_strings *names)
{
    AUTO(pd_strings_free) struct pd_strings dates = {0};
    TRY(list_dates(file, &dates));
    VEC_FOREACH (date, &dates.list)
        TRY(list_folder(
            pd_arena_printf(&dates.arena, "%s/%s/date=%s", file.folder, file.table, *date), "",
            file.name, ".parquet", names));
    return NULL;
}

perfdata_error *pd_fleet_part_write(struct pd_fleet_part *part, struct pd_fleet_file file,
                                    struct pd_duckdb *duckdb, const struct pd_parquet_table *table)
{
    unsigned long long writer;
    if (getrandom(&writer, sizeof writer, 0) != sizeof writer)
        return pd_system_error(errno, "cannot make a random name");
    const char *of_table = pd_arena_printf(&part->arena, "%s/%s", file.folder, file.table);
    TRY_ALLOC(of_table);
    const char *of_date = pd_arena_printf(&part->arena, "%s/date=%s", of_table, file.date);
    TRY_ALLOC(of_date);
    TRY_ALLOC(part->path = pd_arena_printf(&part->arena, "%s/.%016llx.part", of_date, writer));
    TRY_ALLOC(part->final_path = pd_fleet_path(&part->arena, file));
    TRY(make_folder(of_table));
    TRY(make_folder(of_date));
    TRY(pd_duckdb_write(duckdb, table, part->path));
    AUTO_CLOSE int fd = open(part->path, O_RDONLY | O_CLOEXEC);
    return fd < 0 || fsync(fd) ? cannot_write(part->path) : NULL;
}

/* A network file system may have only one of the two ways not to replace a file. */
perfdata_error *pd_fleet_part_place(struct pd_fleet_part *part, bool replace, bool *is_placed)
{
    const char *from = part->path, *to = part->final_path;
    PD_ASSUME(from && to);
    *is_placed = replace ? !rename(from, to)
                         : !renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) ||
                               (errno != EEXIST && !link(from, to));
    if (!*is_placed && (replace || errno != EEXIST))
        return cannot_write(to);
    pd_sync_folder(to);
    return NULL;
}

void pd_fleet_part_free(struct pd_fleet_part *part)
{
    if (part->path)
        unlink(part->path);
    pd_arena_free(&part->arena);
}

perfdata_error *pd_fleet_file_write(struct pd_fleet_file file, struct pd_duckdb *duckdb,
                                    const struct pd_parquet_table *table, bool replace)
{
    AUTO(pd_fleet_part_free) struct pd_fleet_part part = {0};
    TRY(pd_fleet_part_write(&part, file, duckdb, table));
    return pd_fleet_part_place(&part, replace, &(bool){false});
}

perfdata_error *pd_fleet_file_remove(struct pd_fleet_file file)
{
    AUTO(pd_arena_free) struct pd_arena arena = {0};
    const char *path = pd_fleet_path(&arena, file);
    TRY_ALLOC(path);
    return unlink(path) && errno != ENOENT ? cannot_write(path) : NULL;
}
