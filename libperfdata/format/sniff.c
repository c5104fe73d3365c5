/* Telling the user what they gave us in place of a recording. */
#include "format/reader.h"

static const struct {
    size_t offset;
    const char *magic, *what;
} signatures[] = {
    {0, "\x1f\x8b", "gzip data that is damaged, or was compressed twice; unpack it"},
    {0, "\x28\xb5\x2f\xfd", "zstd data that was compressed twice; unpack it"},
    {0, "\xfd\x37zXZ", "xz data that was compressed twice; unpack it"},
    {0, "BZh",
     "a bzip2 archive; unpack it. What `perf archive` makes holds binaries only: unpack that "
     "into a folder for --buildid-dir"},
    {0, "PK\3\4", "a zip archive; unpack it"},
    {257, "ustar", "a tar archive; unpack it"},
    {0, "\177ELF", "a program; record it with `perf record -g PROGRAM`"},
    {0, "SQLite format 3", "a database already; use `perfdata report` or `perfdata query` on it"},
    {0, "\xff\xfe", "text in UTF-16; convert it to UTF-8"},
    {0, "\xfe\xff", "text in UTF-16; convert it to UTF-8"},
    {0, "DTiJ", "a jitdump file; give the recording, which names it"},
    {0, "SIMPLEPERF", "a simpleperf report; give the file that `simpleperf record` wrote"},
    {0, "version https://git-lfs", "a Git LFS pointer; fetch the file with `git lfs pull`"},
};

static bool has_only_text(struct pd_cursor bytes)
{
    for (const uint8_t *at = bytes.at; at < bytes.end; at++)
        if (*at < ' ' && !(*at && strchr("\t\n\r\033", *at)))
            return false;
    return true;
}

static const char *what_it_is(struct pd_cursor bytes)
{
    size_t size = pd_left(&bytes);
    if (!size)
        return "an empty file; check that `perf record` ran, and what it printed";
    for (size_t i = 0; i < COUNT_OF(signatures); i++) {
        size_t length = strlen(signatures[i].magic);
        if (size >= signatures[i].offset + length &&
            !memcmp(bytes.at + signatures[i].offset, signatures[i].magic, length))
            return signatures[i].what;
    }
    if (memmem(bytes.at, size, "PERFILE2", 8))
        return "a recording with other output before it; keep messages out of `perf record -o -`";
    return NULL;
}

bool pd_is_text(struct pd_cursor bytes)
{
    enum { TELLING_BYTES = 512 };
    return !what_it_is(bytes) &&
           has_only_text(pd_take_cursor(&bytes, MIN(pd_left(&bytes), (size_t)TELLING_BYTES)));
}

perfdata_error *pd_unknown_text(const char *name)
{
    return pd_error(
        PERFDATA_ERROR_FORMAT,
        "%s is not a perf recording: it seems to be text, such as the output of `perf "
        "script` or `perf report`; give the file that `perf record` wrote. Most commands also take "
        "folded stacks, in which every line is like `main;parse 12`",
        name);
}

perfdata_error *pd_not_a_recording(const char *name, struct pd_cursor bytes)
{
    return pd_error(PERFDATA_ERROR_FORMAT, "%s is not a perf recording: it seems to be %s", name,
                    what_it_is(bytes)
                        ?: "some other binary file; give the file that `perf record` wrote, or the "
                           "whole folder after --threads");
}
