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
    const char *path = pd_fleet_path(&arena, file);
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
    const char *path = pd_fleet_path(&arena, file);
    TRY_ALLOC(path);
    return unlink(path) && errno != ENOENT ? cannot_write(path) : NULL;
}
