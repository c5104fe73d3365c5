/* The table of JIT code, and perf maps. */
#include "objects/jit.h"

#include "base/file.h"
#include "base/lines.h"

#include <inttypes.h>
#include <stdio.h>

perfdata_error *pd_jit_add(struct pd_jit *jit, struct pd_jit_code code)
{
    TRY(pd_strings_intern(&jit->strings, &code.name));
    TRY(VEC_PUSH(&jit->codes, code));
    return pd_ranges_add(&jit->ranges, code.start, code.start + code.size, jit->codes.count);
}

uint32_t pd_jit_find(const struct pd_jit *jit, uint64_t address, uint64_t time, bool *ambiguous)
{
    uint32_t found = 0;
    *ambiguous = false;
    RANGES_FOREACH (range, &jit->ranges, address) {
        const struct pd_jit_code *code = &jit->codes.items[range->value - 1];
        if (code->time > time)
            continue;
        if (found && !jit->timed && code->name != jit->codes.items[found - 1].name)
            *ambiguous = true;
        found = MAX(found, range->value);
    }
    return found;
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
perfdata_error *pd_jit_open(struct pd_jit *jit, const struct pd_finder *finder, const char *path,
                            int *fd)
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

perfdata_error *pd_jit_read_map(struct pd_jit *jit, const struct pd_finder *finder,
                                const struct pd_object *object)
{
    AUTO_CLOSE int fd = -1;
    /* A forked child that compiles nothing has no map, and runs its parent's code. */
    for (; object && fd < 0; object = object->forked_from) {
        char path[64];
        snprintf(path, sizeof path, "/tmp/perf-%" PRId32 ".map", object->first.pid);
        TRY(pd_jit_open(jit, finder, path, &fd));
    }
    if (fd < 0)
        return NULL;
    AUTO_FREE char *text = NULL;
    size_t size;
    TRY(pd_read_all(fd, jit->file.path, &text, &size));
    TRY(pd_jit_parse_map(jit, text, size));
    if (size && !jit->codes.count)
        jit->file = (struct pd_finding){
            PD_MISSING, NULL, "its perf map has no line of the form `START SIZE NAME`, in UTF-8"};
    return NULL;
}
