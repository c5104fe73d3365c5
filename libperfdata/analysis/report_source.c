#include "analysis/report_source.h"

#include "base/compress.h"
#include "objects/source_file.h"

static perfdata_error *load_stored(perfdata_db *db, const struct pd_stored_source *stored,
                                   struct pd_source_file *file)
{
    AUTO_VEC pd_bytes packed = {0}, plain = {0};
    TRY(pd_load_content(db, stored->content_id, &packed));
    TRY(pd_decompress(pd_cursor(packed.items, packed.count, false), &plain));
    *file = (struct pd_source_file){
        .bytes = (char *)TAKE(plain.items), .size = plain.count, .written_ns = stored->written_ns};
    return NULL;
}

/* A checksum settles it, whatever the times are. */
static perfdata_error *warn_if_changed(struct pd_report *report, const char *path,
                                       const struct pd_stored_source *stored,
                                       const struct pd_source_file *file)
{
    const char *fault = NULL;
    if (*stored->checksum && !pd_source_has_checksum(file, stored->checksum))
        fault = "fails the checksum that the compiler gave it";
    else if (!*stored->checksum && stored->built_ns && file->written_ns > stored->built_ns)
        fault = "is newer than its binary";
    if (!fault)
        return NULL;
    return pd_report_warn(report,
                          stored->content_id
                              ? "the stored copy of %s %s, so its lines may be wrong"
                              : "%s %s, so its lines may be wrong; name the folder of the "
                                "version that was built with --source-dir",
                          path, fault);
}

/* A file that is not where it was compiled may be under the working folder. */
static perfdata_error *find_source(struct pd_report *report, const char *path,
                                   struct pd_source_file *file)
{
    struct pd_source_search search = {.folder = report->options.source_dir,
                                      .is_confined = report->confines_sources};
    TRY(pd_read_source_file(path, search, file));
    if (file->bytes)
        return NULL;
    if (file->is_refused)
        return pd_report_warn(report,
                              "%s is not shown, since it lies outside the working folder; start "
                              "`perfdata view` with --source-dir and a folder above it",
                              path);
    search.folder = ".";
    if (!report->options.source_dir)
        TRY(pd_read_source_file(path, search, file));
    if (file->bytes)
        return pd_report_warn(
            report, "%s is not there, so the file of that name in the working folder is shown",
            path);
    return report->confines_sources
               ? pd_report_warn(report, "%s was not found; name its folder with --source-dir", path)
               : NULL;
}

perfdata_error *pd_read_source_lines(struct pd_report *report, int64_t recording_id,
                                     const char *path, pd_source_lines *lines)
{
    struct pd_stored_source stored;
    AUTO_FREE struct pd_source_file file = {0};
    TRY(pd_load_source(report->selection->db, recording_id, path, &stored));
    TRY(stored.content_id ? load_stored(report->selection->db, &stored, &file)
                          : find_source(report, path, &file));
    if (!file.bytes)
        return NULL;
    TRY(warn_if_changed(report, path, &stored, &file));
    char *text = pd_valid_text(&report->arena, file.bytes, file.size);
    TRY_ALLOC(text);
    while (text && *text) {
        char *line = strsep(&text, "\n");
        if (pd_ends_with(line, "\r"))
            line[strlen(line) - 1] = '\0';
        TRY(VEC_PUSH(lines, line));
    }
    return NULL;
}

enum {
    CONTEXT = 3,      /* lines shown around those with a cost */
    LONGEST_GAP = 20, /* more lines than this without a cost are left out */
};

struct line_cost {
    struct pd_location location; /* without a function */
    struct pd_total cost;
};

typedef VEC(struct line_cost) line_costs;

/* One of them has all the code that is of another function or has no line. */
static perfdata_error *sum_by_line(perfdata_selection *selection, const bool *marks,
                                   line_costs *lines)
{
    const struct pd_profile *profile = selection->profile;
    AUTO(pd_map_free) struct pd_map places = {0};
    AUTO_FREE uint32_t *keys = calloc(profile->locations.count, sizeof *keys);
    AUTO_FREE struct pd_total *totals = NULL;
    TRY_ALLOC(keys);
    for (size_t i = 1; i < profile->locations.count; i++) {
        struct pd_location at = profile->locations.items[i];
        uint64_t line = marks[at.function] && at.file ? (uint64_t)at.file << 32 | at.line : 0;
        if ((keys[i] = pd_map_get(&places, line)))
            continue;
        TRY(VEC_PUSH(lines, (struct line_cost){.location = {.file = line >> 32, .line = line}}));
        TRY(pd_map_add(&places, line, keys[i] = lines->count));
    }
    TRY(pd_selection_reach(selection));
    TRY(pd_sum_by_key(&selection->subtree,
                      (struct pd_keys){.of_location = keys, .count = lines->count + 1},
                      selection->stop, &totals));
    for (size_t i = 0; i < lines->count; i++)
        lines->items[i].cost = totals[i + 1];
    return NULL;
}

static int compare_places(const void *first, const void *second)
{
    const struct pd_location *a = first, *b = second;
    if (a->file != b->file)
        return a->file < b->file ? -1 : 1;
    return (a->line > b->line) - (a->line < b->line);
}

static perfdata_error *add_line(struct pd_report *report, const char *path,
                                const pd_source_lines *lines, size_t line, struct pd_total cost)
{
    struct pd_report_row row = {.cost = cost, .file = pd_string(path), .line = pd_nonzero(line)};
    row.source = pd_string(pd_source_line(lines, line));
    return VEC_PUSH(&report->rows, row);
}

static perfdata_error *add_context(struct pd_report *report, const char *path,
                                   const pd_source_lines *lines, int64_t first, int64_t last)
{
    for (int64_t line = MAX(first, 1); line <= MIN(last, (int64_t)lines->count); line++)
        TRY(add_line(report, path, lines, line, (struct pd_total){0}));
    return NULL;
}

/* `places` are of one file, in order. */
static perfdata_error *add_file(struct pd_report *report, const struct line_cost *places,
                                size_t count)
{
    const char *path = pd_strings_get(&report->selection->profile->paths, places->location.file);
    AUTO_VEC pd_source_lines lines = {0};
    TRY(pd_read_source_lines(report, report->selection->summary.recording_id, path, &lines));
    int64_t previous = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t line = places[i].location.line;
        bool is_near = previous && line - previous <= LONGEST_GAP;
        if (previous && !is_near)
            TRY(add_context(report, path, &lines, previous + 1, previous + CONTEXT));
        TRY(add_context(report, path, &lines, is_near ? previous + 1 : line - CONTEXT, line - 1));
        TRY(add_line(report, path, &lines, line, places[i].cost));
        previous = line;
    }
    return previous ? add_context(report, path, &lines, previous + 1, previous + CONTEXT) : NULL;
}

perfdata_error *pd_report_source(struct pd_report *report)
{
    AUTO_FREE bool *marks = NULL;
    TRY(pd_report_marks(report, &marks));
    AUTO_VEC line_costs places = {0};
    TRY(sum_by_line(report->selection, marks, &places));
    size_t count = 0;
    VEC_FOREACH (place, &places)
        if (place->location.file && place->cost.total.samples)
            places.items[count++] = *place;
    if (pd_came_folded(&report->selection->snapshot->recording))
        return pd_error(
            PERFDATA_ERROR_ARGUMENT,
            "folded stacks have no source lines; give the recording that they were made from");
    if (!count)
        TRY(pd_require_presence(report, marks));
    if (!count)
        return pd_error(PERFDATA_ERROR_ARGUMENT,
                        "no selected sample has a source line in '%s'; build it with -g, or "
                        "import with --debug-dir",
                        report->options.function);
    qsort(places.items, count, sizeof *places.items, compare_places);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && places.items[end].location.file == places.items[first].location.file)
            end++;
        TRY(add_file(report, places.items + first, end - first));
    }
    return NULL;
}
