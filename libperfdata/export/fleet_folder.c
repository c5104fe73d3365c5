#include "export/fleet_folder.h"

#include "base/arena.h"
#include "base/file.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/random.h>

NEVER_NULL static perfdata_error *cannot_write(const char *path)
{
    return pd_system_error(errno, "cannot write to %s (choose another folder with -o)", path);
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

perfdata_error *pd_fleet_file_exists(struct pd_fleet_file file, bool *exists)
{
    AUTO(pd_arena_free) struct pd_arena arena = {0};
    const char *table = pd_arena_printf(&arena, "%s/%s", file.folder, file.table);
    TRY_ALLOC(table);
    DIR *dates = opendir(table);
    *exists = false;
    if (!dates)
        return errno == ENOENT ? NULL : cannot_write(table);
    for (const struct dirent *date; !*exists && (date = readdir(dates));) {
        char path[2 * NAME_MAX + 16];
        snprintf(path, sizeof path, "%s/%s.parquet", date->d_name, file.name);
        *exists = pd_starts_with(path, "date=") && !faccessat(dirfd(dates), path, F_OK, 0);
    }
    closedir(dates);
    return NULL;
}

/* A network file system may have only one of the two ways. */
static perfdata_error *put_in_place(const char *part, const char *path, bool *is_new)
{
    AUTO_CLOSE int fd = open(part, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || fsync(fd))
        return cannot_write(part);
    *is_new = !renameat2(AT_FDCWD, part, AT_FDCWD, path, RENAME_NOREPLACE) ||
              (errno != EEXIST && !link(part, path));
    if (!*is_new && errno != EEXIST)
        return cannot_write(path);
    pd_sync_folder(path);
    return NULL;
}

perfdata_error *pd_fleet_file_write(struct pd_fleet_file file, struct pd_duckdb *duckdb,
                                    const struct pd_parquet_table *table, bool *is_new)
{
    AUTO(pd_arena_free) struct pd_arena arena = {0};
    unsigned long long writer;
    if (getrandom(&writer, sizeof writer, 0) != sizeof writer)
        return pd_system_error(errno, "cannot make a random name");
    const char *of_table = pd_arena_printf(&arena, "%s/%s", file.folder, file.table);
    TRY_ALLOC(of_table);
    const char *of_date = pd_arena_printf(&arena, "%s/date=%s", of_table, file.date);
    TRY_ALLOC(of_date);
    const char *part = pd_arena_printf(&arena, "%s/.%016llx.part", of_date, writer);
    const char *path = pd_arena_printf(&arena, "%s/%s.parquet", of_date, file.name);
    TRY_ALLOC(part && path);
    TRY(make_folder(of_table));
    TRY(make_folder(of_date));
    perfdata_error *error =
        pd_duckdb_write(duckdb, table, part) ?: put_in_place(part, path, is_new);
    unlink(part);
    return error;
}
