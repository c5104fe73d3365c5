#include "output.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char draft[PATH_MAX];  /* the unfinished file, or empty */
static char target[PATH_MAX]; /* the name that it is to have */
static const char *const *inputs;

static void remove_draft(void)
{
    if (*draft)
        unlink(draft);
}

static void stop(int number)
{
    remove_draft();
    signal(number, SIG_DFL);
    raise(number);
}

static bool holds_samples(const char *path)
{
    char magic[9] = "";
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    bool is_recording =
        fread(magic, 8, 1, file) && (!strcmp(magic, "PERFILE2") || !strcmp(magic, "2ELIFREP"));
    fclose(file);
    return is_recording || perfdata_is_database(path);
}

static mode_t new_file_mode(const char *input)
{
    struct stat status;
    mode_t mask = umask(0);
    umask(mask);
    return (input && !stat(input, &status) ? (status.st_mode & 0044) | 0600 : 0600) & ~mask;
}

static FILE *open_draft(const char *path, mode_t mode)
{
    static const int endings[] = {SIGHUP, SIGINT, SIGTERM, SIGPIPE};
    atexit(remove_draft);
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (signal(endings[i], stop) == SIG_IGN)
            signal(endings[i], SIG_IGN);
    snprintf(draft, sizeof draft, "%.*s.perfdata-XXXXXX", (int)(basename(path) - path), path);
    int fd = mkstemp(draft);
    if (fd < 0) {
        *draft = '\0';
        return NULL;
    }
    fchmod(fd, mode); /* some file systems have no modes */
    return fdopen(fd, "w");
}

bool is_standard_output(const char *path)
{
    return !path || !strcmp(path, "-");
}

void check_output(const char *path)
{
    struct stat status;
    if (is_standard_output(path) || stat(path, &status))
        return;
    if (S_ISREG(status.st_mode) && holds_samples(path))
        fail("%s is a recording or a database; give -o another name", path);
    if (access(path, W_OK))
        fail("cannot write %s: %s", path, strerror(errno));
}

void protect_input(const char *path)
{
    append(&inputs, path);
}

static bool is_input(const struct stat *file)
{
    struct stat status;
    for (const char *const *input = inputs; input && *input; input++)
        if (!stat(*input, &status) && status.st_dev == file->st_dev &&
            status.st_ino == file->st_ino)
            return true;
    return false;
}

FILE *open_output(const char *path, const char *input)
{
    static char buffer[1 << 16];
    if (is_standard_output(path)) {
        setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
        return stdout;
    }
    /* A link is followed, and a device or a pipe is written to as it is. */
    struct stat status;
    FILE *out;
    if (stat(path, &status)) {
        snprintf(target, sizeof target, "%s", path);
        out = open_draft(target, new_file_mode(input));
    } else if (S_ISREG(status.st_mode) && realpath(path, target)) {
        if (is_input(&status))
            fail("%s is an input of this command; give -o another name", path);
        out = open_draft(target, status.st_mode & 0777);
    } else {
        out = fopen(path, "we");
    }
    if (!out)
        fail("cannot write %s: %s", path, strerror(errno));
    return out;
}

void close_output(FILE *out, const char *path)
{
    if (out != stdout && (fclose(out) || (*draft && rename(draft, target))))
        fail("cannot write %s: %s", path, strerror(errno));
    *draft = '\0';
}
