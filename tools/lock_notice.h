/* Telling the user that a command waits for a database, which the library does in silence. */
#ifndef TOOLS_LOCK_NOTICE_H
#define TOOLS_LOCK_NOTICE_H

/* From now on, says so once if another process keeps the database from being read for a second. */
void watch_for_lock(const char *path);

#endif
