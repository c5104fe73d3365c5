/* The table of JIT code, and perf maps.
 *
 * A JIT reuses memory, so a map can list several functions for one address, with no times. But its
 * lines are in the order of compilation. A sample in one shows that all before it were written, and
 * so that whatever those overlap is gone. Each address therefore goes to its earliest function that
 * is not known to be gone, which in turn moves what is known on. */
#include "jit/jit.h"

#include "base/file.h"
#include "base/lines.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    FEWEST_TO_INFER = 100, /* a shorter map shows too little of its order: its last line wins */
    MOST_COMPARED = 1024,
    MOST_GENERATIONS = 16,
    LARGEST_MAP = 1 << 30,
};

perfdata_error *pd_jit_add(struct pd_jit *jit, struct pd_jit_code code)
{
    TRY(pd_strings_intern(&jit->strings, &code.name));
    TRY(VEC_PUSH(&jit->codes, code));
    return pd_ranges_add(&jit->ranges, code.start, code.start + code.size, jit->codes.count);
}

void pd_jit_advance(struct pd_jit *jit, uint64_t time)
{
    while (jit->timed && jit->known_written < jit->codes.count &&
           jit->codes.items[jit->known_written].time <= time)
        jit->known_written++;
}

static bool is_gone(const struct pd_jit *jit, const struct pd_range *code)
{
    size_t count = VEC_COUNT_UP_TO(&jit->ranges, code->end - 1);
    const struct pd_range *other;
    for (size_t left = MOST_COMPARED;
         left-- && (other = pd_ranges_last_past(&jit->ranges, count, code->start));
         count = other - jit->ranges.items)
        if (other->value > code->value && other->value <= jit->known_written)
            return true;
    return false;
}

uint32_t pd_jit_find(struct pd_jit *jit, uint64_t address)
{
    const struct pd_range *written = NULL, *next = NULL, *last = NULL;
    RANGES_FOREACH (range, &jit->ranges, address) {
        if (range->value <= jit->known_written && (!written || range->value > written->value))
            written = range;
        if (range->value > jit->known_written && (!next || range->value < next->value))
            next = range;
        if (!last || range->value > last->value)
            last = range;
    }
    if (jit->timed || !next)
        return written ? written->value : 0;
    if (jit->codes.count < FEWEST_TO_INFER)
        return last->value;
    if (written && !is_gone(jit, written))
        return written->value;
    return jit->known_written = next->value;
}

bool pd_jit_is_ambiguous(const struct pd_jit *jit, uint64_t address)
{
    const char *name = NULL;
    RANGES_FOREACH (range, &jit->ranges, address) {
        if (jit->timed || (name && name != jit->codes.items[range->value - 1].name))
            return !jit->timed;
        name = jit->codes.items[range->value - 1].name;
    }
    return false;
}

const struct pd_jit_line *pd_jit_line(const struct pd_jit *jit, const struct pd_jit_code *code,
                                      uint64_t address)
{
    if (!code->line_count)
        return NULL;
    const struct pd_jit_line *lines = &jit->lines.items[code->first_line];
    size_t before = pd_count_up_to(lines, code->line_count, sizeof *lines, address - code->start);
    return before ? &lines[before - 1] : NULL;
}

void pd_jit_free(struct pd_jit *jit)
{
    VEC_FREE(&jit->codes);
    VEC_FREE(&jit->lines);
    VEC_FREE(&jit->ranges);
    pd_map_free(&jit->code_at);
    pd_strings_free(&jit->strings);
}

/* Such a file has only its name to identify it, so it is never more than unverified. */
static perfdata_error *open_file(struct pd_jit *jit, const struct pd_finder *finder,
                                 const char *path, int *fd)
{
    const struct perfdata_import_options *options = finder->options;
    char candidate[2 * PATH_MAX];
    *fd = -1;
    if (options->symfs) {
        snprintf(candidate, sizeof candidate, "%s%s", options->symfs, path);
        *fd = pd_open_regular(candidate, NULL);
    }
    for (const char *const *folder = options->debug_dirs; *fd < 0 && folder && *folder; folder++) {
        snprintf(candidate, sizeof candidate, "%s/%s", *folder, basename(path));
        *fd = pd_open_regular(candidate, NULL);
    }
    if (*fd < 0) {
        snprintf(candidate, sizeof candidate, "%s", path);
        *fd = pd_open_regular(candidate, NULL);
    }
    const char *text = candidate;
    if (*fd >= 0) {
        TRY(pd_strings_intern(&jit->strings, &text));
        jit->file = (struct pd_finding){PD_UNVERIFIED, text, NULL};
    } else if (!jit->file.why) {
        snprintf(candidate, sizeof candidate, "%s: %m", path);
        TRY(pd_strings_intern(&jit->strings, &text));
        jit->file.why = text;
    }
    return NULL;
}

perfdata_error *pd_jit_parse_map(struct pd_jit *jit, char *text, size_t size)
{
    struct pd_lines lines = pd_lines(text, size);
    for (char *line; (line = pd_next_line(&lines));) {
        struct pd_jit_code code = {0};
        if (pd_take_hex(&line, &code.start) && pd_take_hex(&line, &code.size) && *line) {
            code.name = line;
            TRY(pd_jit_add(jit, code));
        }
    }
    return pd_ranges_sort(&jit->ranges);
}

static perfdata_error *read_map(struct pd_jit *jit, int fd, bool to_the_end)
{
    struct stat status;
    if (fstat(fd, &status) || (uint64_t)status.st_size <= jit->read_until)
        return NULL;
    if (status.st_size > LARGEST_MAP) {
        jit->file = (struct pd_finding){PD_MISSING, NULL, "its perf map is larger than 1 GiB"};
        return NULL;
    }
    AUTO_FREE char *text = malloc(status.st_size - jit->read_until + 1);
    TRY_ALLOC(text);
    ssize_t size = pd_read_at(fd, text, status.st_size - jit->read_until, jit->read_until);
    size = MAX(size, 0);
    while (!to_the_end && size && text[size - 1] != '\n')
        size--; /* the line is still being written */
    text[size] = '\0';
    jit->read_until += size;
    return pd_jit_parse_map(jit, text, size);
}

perfdata_error *pd_jit_read(struct pd_jit *jit, const struct pd_finder *finder,
                            const struct pd_object *object, const char *jitdump, bool is_final)
{
    if (jitdump && (jit->is_dump || !jit->codes.count)) {
        AUTO_CLOSE int dump = -1;
        TRY(open_file(jit, finder, jitdump, &dump));
        if (dump >= 0)
            TRY(pd_jit_parse_dump(jit, finder->header, dump));
    }
    if (jit->is_dump)
        return NULL;
    AUTO_CLOSE int map = -1;
    /* A forked child that compiles nothing has no map, and runs its parent's code. */
    for (int left = MOST_GENERATIONS; left-- && object && map < 0; object = object->forked_from) {
        char path[64];
        snprintf(path, sizeof path, "/tmp/perf-%" PRId32 ".map", object->first.pid);
        TRY(open_file(jit, finder, path, &map));
    }
    if (map >= 0)
        TRY(read_map(jit, map, is_final));
    if (jit->read_until && !jit->codes.count)
        jit->file = (struct pd_finding){
            PD_MISSING, NULL, "its perf map has no line of the form `START SIZE NAME`, in UTF-8"};
    return NULL;
}
