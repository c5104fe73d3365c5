/* The methods of an SQLite file that nobody else can see, and that its owner syncs. */
#ifndef PD_STORE_PLAIN_FILE_H
#define PD_STORE_PLAIN_FILE_H

#include <sqlite3.h>

static inline int pd_file_zero(sqlite3_file *file)
{
    (void)file;
    return 0;
}

static inline int pd_file_ignore(sqlite3_file *file, int argument)
{
    (void)file, (void)argument;
    return SQLITE_OK;
}

static inline int pd_file_is_reserved(sqlite3_file *file, int *reserved)
{
    *reserved = 0;
    return pd_file_zero(file);
}

static inline int pd_file_control(sqlite3_file *file, int operation, void *argument)
{
    (void)file, (void)operation, (void)argument;
    return SQLITE_NOTFOUND;
}

#define PD_PLAIN_FILE_METHODS                                                                      \
    .iVersion = 1, .xSync = pd_file_ignore, .xLock = pd_file_ignore, .xUnlock = pd_file_ignore,    \
    .xCheckReservedLock = pd_file_is_reserved, .xFileControl = pd_file_control,                    \
    .xSectorSize = pd_file_zero, .xDeviceCharacteristics = pd_file_zero

#endif
