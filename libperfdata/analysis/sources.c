#include "analysis/sources.h"

#include "base/compress.h"
#include "objects/source_file.h"
#include "store/contents.h"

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
                              ? "the stored copy of %s %s, so its lines may be others"
                              : "%s %s, so its lines may be others; name the folder of the "
                                "version that was built with --source-dir",
                          path, fault);
}

perfdata_error *pd_read_source_lines(struct pd_report *report, int64_t recording_id,
                                     const char *path, pd_source_lines *lines)
{
    struct pd_stored_source stored;
    AUTO_FREE struct pd_source_file file = {0};
    struct pd_source_search search = {.folder = report->options.source_dir,
                                      .is_confined = report->confines_sources};
    TRY(pd_load_source(report->selection->db, recording_id, path, &stored));
    TRY(stored.content_id ? load_stored(report->selection->db, &stored, &file)
                          : pd_read_source_file(path, search, &file));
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
