#include "output.h"

#include "../libperfdata/base/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static struct pd_output_file unfinished;
static const char *const *inputs;
static struct pd_readers readers; /* of all inputs */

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

void note_input(const char *path)
{
    pd_readers_limit(&readers, pd_readers_of(path));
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

static FILE *open_unfinished(const char *path)
{
    unfinished = (struct pd_output_file){.readers = readers, .may_replace = true};
    int fd = pd_output_open(&unfinished, path) ? fcntl(unfinished.fd, F_DUPFD_CLOEXEC, 0) : -1;
    return fd < 0 ? NULL : fdopen(fd, "w");
}

FILE *open_output(const char *path)
{
    static char buffer[1 << 16];
    if (is_standard_output(path)) {
        setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
        return stdout;
    }
    /* A link is followed, and a device or a pipe is written to as it is. */
    struct stat status;
    bool exists = !stat(path, &status), is_special = exists && !S_ISREG(status.st_mode);
    if (exists && !is_special && is_input(&status))
        fail("%s is an input of this command; give -o another name", path);
    FILE *out =
        is_special || (exists && !status.st_nlink) ? fopen(path, "we") : open_unfinished(path);
    if (!out)
        fail("cannot write %s: %s", path, strerror(errno));
    return out;
}

void close_output(FILE *out, const char *path)
{
    if (out != stdout && (fclose(out) || (unfinished.path && !pd_output_publish(&unfinished))))
        fail("cannot write %s: %s", path, strerror(errno));
    pd_output_close(&unfinished);
}
