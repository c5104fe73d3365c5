#include "output.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char draft[PATH_MAX]; /* the unfinished file, or empty */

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

static void export_to_file(const struct subject *subject, enum perfdata_export_format format,
                           const char *path, const struct stat *existing)
{
    /* A link is followed, and a device or a pipe is written to as it is. */
    char resolved[PATH_MAX];
    bool in_place = existing && (!S_ISREG(existing->st_mode) || !realpath(path, resolved));
    const char *target = existing && !in_place ? resolved : path;
    mode_t mode = existing ? existing->st_mode & 0777 : new_file_mode(subject->input);
    FILE *out = in_place ? fopen(path, "we") : open_draft(target, mode);
    if (!out)
        fail("cannot write %s: %s", path, strerror(errno));
    check(perfdata_export(subject->selection, format, out));
    if (fclose(out) || (!in_place && rename(draft, target)))
        fail("cannot write %s: %s", path, strerror(errno));
    *draft = '\0';
}

void export_subject(struct subject *subject, enum perfdata_export_format format, const char *path)
{
    static char buffer[1 << 16];
    struct stat status;
    bool to_file = path && strcmp(path, "-") != 0, exists = to_file && !stat(path, &status);
    if (exists && S_ISREG(status.st_mode) && holds_samples(path))
        fail("%s is a recording or a database; give -o another name", path);
    if (exists && access(path, W_OK))
        fail("cannot write %s: %s", path, strerror(errno));
    if (!to_file && format == PERFDATA_EXPORT_PPROF && isatty(STDOUT_FILENO))
        fail("pprof's format is binary; name a file with -o");
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);

    open_subject(subject);
    if (format != PERFDATA_EXPORT_SCRIPT) {
        mention_event(subject);
        if (!subject->summary->samples)
            fail("%s", why_empty(subject));
    }
    if (to_file)
        export_to_file(subject, format, path, exists ? &status : NULL);
    else
        check(perfdata_export(subject->selection, format, stdout));
    close_subject(subject);
}
