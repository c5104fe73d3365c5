#include "output.h"

#include "../libperfdata/base/output_file.h"
#include "filter.h"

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

/* A file is replaced by one that is made beside it. */
void check_writable(const char *path)
{
    struct stat status;
    struct pd_output_file trial = {.may_replace = true};
    bool exists = !stat(path, &status);
    errno = EISDIR;
    if (exists && (S_ISDIR(status.st_mode) || access(path, W_OK)))
        fail("cannot write %s: %s", path, strerror(errno));
    if ((!exists || (S_ISREG(status.st_mode) && status.st_nlink)) && !pd_output_open(&trial, path))
        fail("cannot write %s: %s", path,
             errno == ENOENT ? "its folder does not exist" : strerror(errno));
    pd_output_close(&trial);
}

void check_output(const char *path)
{
    struct stat status;
    if (is_standard_output(path))
        return;
    if (!stat(path, &status) && S_ISREG(status.st_mode) && holds_samples(path))
        fail("%s is a recording or a database; give -o another name", path);
    check_writable(path);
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

enum { FORMAT = 0x1400, TITLE, FULL_NAMES };

static const struct argp_option flags[] = {
    {"format", FORMAT, "FORMAT", 0, "text, json, markdown or html (default: by the name of -o)"},
    {"output", 'o', "FILE", 0, "Write to this file (repeatable)"},
    {"title", TITLE, "TEXT", 0, "Put this before the result"},
    {"limit", 'n', "ROWS", 0, "The most rows of a kind; JSON has all"},
    FULL_NAMES_OPTION(FULL_NAMES),
    {0},
};

enum { UNTOLD = -1, NOT_WRITTEN = -2 };

static int format_by_name(const char *path)
{
    static const struct {
        const char *extension;
        int format;
    } names[] = {
        {".txt", PERFDATA_DIFF_TEXT},
        {".json", PERFDATA_DIFF_JSON},
        {".md", PERFDATA_DIFF_MARKDOWN},
        {".markdown", PERFDATA_DIFF_MARKDOWN},
        {".html", PERFDATA_DIFF_HTML},
        {".htm", PERFDATA_DIFF_HTML},
        {".svg", NOT_WRITTEN},
        {".png", NOT_WRITTEN},
        {".jpg", NOT_WRITTEN},
        {".pdf", NOT_WRITTEN},
        {".csv", NOT_WRITTEN},
        {".xml", NOT_WRITTEN},
        {".gz", NOT_WRITTEN},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!strcasecmp(strrchr(path, '.') ?: "", names[i].extension))
            return names[i].format;
    return UNTOLD;
}

static void check_names(const struct outputs *outputs)
{
    for (const char *const *path = outputs->paths; path && *path && outputs->format < 0; path++)
        if (format_by_name(*path) == NOT_WRITTEN)
            fail("cannot write %s in that format; name it .html for a page with pictures, or "
                 ".txt, .md or .json",
                 *path);
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
    static const char *const formats[] = {"text", "json", "markdown", "html", NULL};
    struct outputs *outputs = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        outputs->format = -1;
        outputs->options.size = sizeof outputs->options;
        break;
    case FORMAT:
        outputs->format = parse_choice("--format", arg, formats);
        break;
    case FULL_NAMES:
        outputs->options.full_names = true;
        break;
    case TITLE:
        outputs->options.title = arg;
        break;
    case 'n':
        outputs->options.limit = parse_integer("--limit", arg, 0, INT32_MAX) ?: INT32_MAX;
        break;
    case 'o':
        check_output(arg);
        append(&outputs->paths, arg);
        break;
    case ARGP_KEY_END:
        check_names(outputs);
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

const struct argp output_flags = {.options = flags, .parser = parse};

/* Among several outputs, --format is only for those whose names do not tell. */
static enum perfdata_diff_format format_of(const struct outputs *outputs, const char *path)
{
    int named = format_by_name(path);
    if (named >= 0 && (outputs->format < 0 || length_of(outputs->paths) > 1))
        return named;
    return outputs->format < 0 ? PERFDATA_DIFF_TEXT : outputs->format;
}

void write_outputs(const struct outputs *outputs, write_fn *write, const void *result)
{
    static const char *const standard[] = {"-", NULL};
    for (const char *const *path = outputs->paths ?: standard; *path; path++) {
        struct perfdata_diff_write_options options = outputs->options;
        options.format = format_of(outputs, *path);
        FILE *out = open_output(*path);
        check(write(result, &options, out));
        close_output(out, *path);
    }
}
