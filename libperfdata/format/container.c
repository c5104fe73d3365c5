/* The three containers of records: a pipe, a file with sections, and a directory of files. Opening
 * one reads its header, or tells the user what they gave us in place of a recording. */
#include "base/file.h"
#include "format/reader.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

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

enum {
    PIPE_HEADER_SIZE = 16,
    OLD_HEADER_SIZE = 72,
    FILE_HEADER_SIZE = 104,
    SECTION_SIZE = 16,
    LARGEST_ATTR = 4096,
    LARGEST_METADATA = 1 << 29, /* all sections together */
    SNIFF_SIZE = 512,
};

struct section {
    uint64_t offset, size;
};

struct opener {
    perfdata_reader *reader;
    struct pd_header *header;
    uint64_t file_size, metadata_size;
};

static struct section read_section(struct pd_cursor *in)
{
    uint64_t offset = pd_u64(in);
    return (struct section){offset, pd_u64(in)};
}

static bool is_inside(const struct opener *opener, struct section section)
{
    return section.offset <= opener->file_size &&
           section.size <= opener->file_size - section.offset;
}

/* Reads a section into `*memory`, which the caller frees. One out of bounds is a failed cursor. */
static perfdata_error *load(struct opener *opener, struct section section, uint8_t **memory,
                            struct pd_cursor *bytes)
{
    *bytes = pd_cursor(NULL, 0, opener->header->swap);
    bytes->failed =
        !is_inside(opener, section) || section.size > LARGEST_METADATA - opener->metadata_size;
    if (bytes->failed || !section.size)
        return NULL;
    opener->metadata_size += section.size;
    TRY_ALLOC(*memory = malloc(section.size));
    ssize_t got = pd_read_at(opener->reader->fd, *memory, section.size, section.offset);
    if (got < 0)
        return pd_system_error(errno, "cannot read %s", opener->header->path);
    *bytes = pd_cursor(*memory, got, opener->header->swap);
    return NULL;
}

static perfdata_error *damaged(const struct pd_header *header, const char *what)
{
    return pd_error(
        PERFDATA_ERROR_FORMAT,
        "%s is cut short or damaged in its %s, so no sample can be read; copy or record "
        "it again",
        header->path, what);
}

static bool is_entry_size(uint64_t size)
{
    return size >= SMALLEST_ATTR + SECTION_SIZE && size <= LARGEST_ATTR;
}

static perfdata_error *read_attrs(struct opener *opener, struct section table, uint64_t entry_size)
{
    AUTO_FREE uint8_t *memory = NULL;
    struct pd_cursor in;
    TRY(load(opener, table, &memory, &in));
    if (!is_entry_size(entry_size) || pd_left(&in) < entry_size)
        return damaged(opener->header, "list of events");
    while (pd_left(&in) >= entry_size) {
        struct pd_cursor attr = pd_take_cursor(&in, entry_size - SECTION_SIZE), ids;
        AUTO_FREE uint8_t *id_memory = NULL;
        TRY(load(opener, read_section(&in), &id_memory, &ids));
        TRY(pd_header_add_attr(opener->header, attr, ids));
    }
    return NULL;
}

/* The bitmap is made of the writer's longs, of unknown width. Every writer sets HOSTNAME. */
static void read_bitmap(struct pd_cursor in, bool present[FEATURE_COUNT])
{
    bool big_endian = in.swap != HOST_IS_BIG_ENDIAN;
    for (size_t width = 8; width >= 4; width -= 4) {
        struct pd_cursor words = in;
        uint64_t word = 0;
        for (size_t bit = 0; bit < FEATURE_COUNT; bit++, word >>= 1) {
            if (bit % (8 * width) == 0)
                word = pd_unsigned(&words, width);
            present[bit] = word & 1;
        }
        if (!big_endian || present[FEATURE_HOSTNAME])
            return;
    }
    memset(present, 0, FEATURE_COUNT);
    present[FEATURE_BUILD_ID] = true;
}

static struct pd_stream stream_over(perfdata_reader *reader, struct section section)
{
    return (struct pd_stream){.source = &reader->source,
                              .name = reader->header.path,
                              .fd = reader->fd,
                              .seekable = true,
                              .next_read = section.offset,
                              .limit = section.offset + section.size};
}

static perfdata_error *read_features(struct opener *opener, const bool present[FEATURE_COUNT],
                                     uint64_t table_offset)
{
    struct section table = {table_offset, 0};
    for (size_t number = 0; number < FEATURE_COUNT; number++)
        table.size += present[number] ? SECTION_SIZE : 0;
    AUTO_FREE uint8_t *table_memory = NULL;
    struct pd_cursor in;
    TRY(load(opener, table, &table_memory, &in));
    size_t missing = 0;
    bool cut = false;
    for (size_t number = 0; number < FEATURE_COUNT; number++) {
        if (!present[number])
            continue;
        struct section section = read_section(&in);
        AUTO_FREE uint8_t *memory = NULL;
        struct pd_cursor body;
        TRY(load(opener, section, &memory, &body));
        cut = in.failed || body.failed; /* a cut, unlike damage, always takes the last one */
        if (cut)
            missing++;
        else if (number == FEATURE_SIMPLEPERF_INIT_MAP)
            opener->reader->preamble = stream_over(opener->reader, section);
        else
            TRY(pd_header_add_feature(opener->header, number, body));
    }
    opener->header->incomplete |= cut;
    if (!missing)
        return NULL;
    return pd_header_warn(opener->header, cut ? "incomplete" : "damaged-header",
                          "the samples are not affected, but copy it again if you can",
                          "%s is %s after its records: %zu header features are missing",
                          opener->header->path, cut ? "cut short" : "damaged", missing);
}

static perfdata_error *open_file(perfdata_reader *reader, uint64_t file_size, bool *has_parts)
{
    struct pd_header *header = &reader->header;
    struct opener opener = {reader, header, file_size, 0};
    AUTO_FREE uint8_t *memory = NULL;
    struct pd_cursor in;
    TRY(load(&opener, (struct section){0, MIN(file_size, FILE_HEADER_SIZE)}, &memory, &in));
    pd_take(&in, 8); /* magic */
    uint64_t header_size = pd_u64(&in), entry_size = pd_u64(&in);
    struct section attrs = read_section(&in), data = read_section(&in);
    read_section(&in); /* event types */
    bool present[FEATURE_COUNT] = {0};
    if (header_size != OLD_HEADER_SIZE)
        read_bitmap(pd_take_cursor(&in, FEATURE_COUNT / 8), present);
    if (in.failed || header_size < OLD_HEADER_SIZE || header_size > LARGEST_ATTR ||
        data.offset < OLD_HEADER_SIZE || data.offset > file_size)
        return damaged(header, "header");
    TRY(read_attrs(&opener, attrs, entry_size));
    *has_parts = present[FEATURE_DIR_FORMAT];

    bool killed = !data.size, cut = !is_inside(&opener, data);
    if (killed || cut)
        data.size = file_size - data.offset;
    reader->data = stream_over(reader, data);
    reader->bytes_total = data.size;
    reader->source.bytes_read = 0;
    if (!killed && !cut)
        return read_features(&opener, present, data.offset + data.size);
    header->incomplete = true;
    if (killed)
        return pd_header_warn(header, "incomplete",
                              "the records that it wrote are used; stop perf with SIGINT or "
                              "SIGTERM to get the rest",
                              "perf was killed, or is still running, before it finished %s",
                              header->path);
    return pd_header_warn(header, "incomplete", "its whole records are used; copy it again",
                          "%s is cut short, at %" PRIu64 " bytes", header->path, file_size);
}

/* A file with sections cannot be read from its start alone, so a piped or compressed one is saved
 * first. */
static perfdata_error *spool(perfdata_reader *reader, uint64_t *size)
{
    AUTO_CLOSE int scratch = -1;
    TRY(pd_scratch_file(&scratch));
    struct pd_cursor bytes;
    *size = 0;
    do {
        TRY(pd_stream_peek(&reader->data, 1, &bytes));
        if (!pd_write_at(scratch, bytes.at, pd_left(&bytes), *size))
            return pd_scratch_error(errno);
        *size += pd_left(&bytes);
        TRY(pd_stream_take(&reader->data, pd_left(&bytes), NULL));
        TRY(reader->source.interrupted ? reader->source.interrupted(reader->source.context) : NULL);
    } while (pd_left(&bytes));
    int input = reader->fd;
    reader->fd = scratch;
    scratch = input;
    return NULL;
}

static int is_part(const struct dirent *entry)
{
    const char *number = entry->d_name + strlen("data.");
    return pd_starts_with(entry->d_name, "data.") && *number &&
           !number[strspn(number, "0123456789")];
}

static perfdata_error *add_part(perfdata_reader *reader, const char *folder, const char *name)
{
    const char *path = pd_arena_printf(&reader->header.arena, "%s/%s", folder, name);
    TRY_ALLOC(path);
    TRY(VEC_RESERVE(&reader->parts, reader->parts.count + 1));
    struct stat status;
    int fd = pd_open_regular(path, &status);
    if (fd < 0)
        return pd_system_error(errno, "cannot open %s", path);
    struct pd_reader_part part = {stream_over(reader, (struct section){0, status.st_size})};
    part.stream.fd = fd;
    part.stream.name = path;
    reader->bytes_total += status.st_size;
    return VEC_PUSH(&reader->parts, part);
}

static perfdata_error *open_parts(perfdata_reader *reader, const char *folder)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_part, versionsort);
    if (count < 0)
        return pd_system_error(errno, "cannot list %s", folder);
    perfdata_error *error = NULL;
    for (int i = 0; i < count; i++) {
        if (!error)
            error = add_part(reader, folder, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return error;
}

static perfdata_error *open_descriptor(perfdata_reader *reader, const char *path, bool *is_folder)
{
    bool is_stdin = !strcmp(path, "-");
    TRY_ALLOC(reader->header.path =
                  pd_arena_printf(&reader->header.arena, "%s", is_stdin ? "standard input" : path));
    reader->fd =
        is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (reader->fd < 0 && errno == EACCES)
        return pd_error(PERFDATA_ERROR_SYSTEM,
                        "cannot open %s: permission denied; after `sudo perf record`, run `sudo "
                        "chown $USER` on it",
                        path);
    if (reader->fd < 0 && errno == ENOENT)
        return pd_error(PERFDATA_ERROR_SYSTEM,
                        "%s does not exist; name a recording, or make one with `perf record -g`",
                        path);
    if (reader->fd < 0 || fstat(reader->fd, &reader->status))
        return pd_system_error(errno, "cannot open %s", reader->header.path);
    if (isatty(reader->fd))
        return pd_error(PERFDATA_ERROR_ARGUMENT,
                        "%s is a terminal; pipe `perf record -o -` into it", reader->header.path);
    *is_folder = S_ISDIR(reader->status.st_mode);
    if (!*is_folder)
        return NULL;
    const char *main_file = pd_arena_printf(&reader->header.arena, "%s/data", path);
    TRY_ALLOC(main_file);
    close(reader->fd);
    reader->fd = pd_open_regular(main_file, &reader->status);
    if (reader->fd < 0)
        return pd_system_error(errno, "%s is not a folder from `perf record --threads`: %s", path,
                               main_file);
    return NULL;
}

static struct timespec birth_time(int fd)
{
    struct statx details;
    return statx(fd, "", AT_EMPTY_PATH, STATX_BTIME, &details) || !(details.stx_mask & STATX_BTIME)
               ? (struct timespec){0}
               : (struct timespec){details.stx_btime.tv_sec, details.stx_btime.tv_nsec};
}

/* Returns false if these are not the first bytes of a recording. */
static bool read_magic(struct pd_cursor in, bool *swap)
{
    static const uint64_t magic = 0x32454c4946524550; /* "PERFILE2" when little-endian */
    if (pd_left(&in) >= 8 && !memcmp(in.at, "PERFFILE", 8)) {
        pd_take(&in, 8);
        *swap = pd_u64(&in) > LARGEST_ATTR; /* the old magic hides the order; the size shows it */
        return true;
    }
    uint64_t first = pd_u64(&in);
    *swap = first != magic;
    return first == magic || first == __builtin_bswap64(magic);
}

perfdata_error *pd_container_open(perfdata_reader *reader, const char *path)
{
    struct pd_header *header = &reader->header;
    bool is_folder = false, has_parts = false;
    TRY(open_descriptor(reader, path, &is_folder));
    bool is_regular = S_ISREG(reader->status.st_mode);
    reader->preamble = stream_over(reader, (struct section){0, 0});
    reader->data = stream_over(reader, (struct section){0, UINT64_MAX});
    reader->data.seekable = false;
    reader->born = birth_time(reader->fd);
    TRY(pd_stream_detect_compression(&reader->data));

    struct pd_cursor start;
    TRY(pd_stream_peek(&reader->data, PIPE_HEADER_SIZE, &start));
    if (!read_magic(start, &header->swap)) {
        TRY(pd_stream_peek(&reader->data, SNIFF_SIZE, &start));
        header->format = "folded";
        reader->bytes_total = is_regular ? reader->status.st_size : 0;
        return (reader->is_text = pd_is_text(start)) ? NULL
                                                     : pd_not_a_recording(header->path, start);
    }
    start.swap = header->swap;
    pd_take(&start, 8);
    uint64_t size = reader->bytes_total = is_regular ? reader->status.st_size : 0;
    if (pd_u64(&start) == PIPE_HEADER_SIZE) {
        header->format = "pipe";
        return pd_stream_take(&reader->data, PIPE_HEADER_SIZE, NULL);
    }
    if (!is_regular || reader->data.unpacker)
        TRY(spool(reader, &size));
    pd_stream_free(&reader->data);
    TRY(open_file(reader, size, &has_parts));
    header->format = is_folder ? "directory" : "file";
    if (has_parts && !is_folder)
        return pd_error(PERFDATA_ERROR_ARGUMENT,
                        "%s is only the header of a `perf record --threads` recording; name the "
                        "folder that holds it",
                        header->path);
    return is_folder ? open_parts(reader, path) : NULL;
}
