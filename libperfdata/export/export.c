/* Writes a selection in the format that is asked for. */
#include "export/output.h"

#include "base/locale.h"
#include "store/read/load.h"

static pd_export_fn *const writers[] = {
    [PERFDATA_EXPORT_FOLDED] = pd_export_folded,
    [PERFDATA_EXPORT_PPROF] = pd_export_pprof,
    [PERFDATA_EXPORT_SPEEDSCOPE] = pd_export_speedscope,
    [PERFDATA_EXPORT_FIREFOX] = pd_export_firefox,
    [PERFDATA_EXPORT_SCRIPT] = pd_export_script,
    [PERFDATA_EXPORT_FLAME_HTML] = pd_export_html,
    [PERFDATA_EXPORT_FLAME_SVG] = pd_export_svg,
};

static const char *name_of(const perfdata_selection *selection)
{
    const char *path = pd_string_of(selection->outline->recording.description.path);
    if (selection->recordings.count > 1)
        return selection->filter.recording ?: "recordings";
    if (selection->summary.label)
        return selection->summary.label;
    return path && *basename(path) ? basename(path) : "recording";
}

/* Several runs have the tags that chose them. One that was chosen among others has its own. */
static perfdata_error *make_title(const perfdata_selection *selection, struct pd_arena *arena,
                                  const char **title)
{
    const struct perfdata_filter *filter = &selection->filter;
    const char *const *tags = filter->tags;
    if (selection->recordings.count == 1 &&
        (tags || filter->recording || selection->summary.other_recordings))
        TRY(pd_load_tags(selection->db, selection->summary.recording_id, arena, &tags));
    for (*title = name_of(selection); tags && *tags; tags++)
        TRY_ALLOC(*title = pd_arena_printf(arena, "%s, %s", *title, *tags));
    return NULL;
}

perfdata_error *perfdata_export_with_options(perfdata_selection *selection,
                                             const struct perfdata_export_options *given, FILE *out)
{
    struct perfdata_export_options options;
    TRY(pd_copy_options(&options, sizeof options, given));
    if ((size_t)options.format >= COUNT_OF(writers))
        return pd_error(PERFDATA_ERROR_ARGUMENT, "there is no export format %d", options.format);
    if (!(options.min_percent >= 0 && options.min_percent <= 100))
        return pd_error(PERFDATA_ERROR_ARGUMENT, "the least percentage must be from 0 to 100");
    AUTO(pd_strings_free) struct pd_strings texts = {0};
    AUTO(pd_arena_free) struct pd_arena arena = {0};
    if (!options.title)
        TRY(make_title(selection, &arena, &options.title));
    TRY(pd_strings_intern_valid(&texts, &options.title));
    AUTO(pd_locale_restore) struct pd_locale locale = pd_locale_plain();
    TRY_ALLOC(locale.plain);
    if (options.format == PERFDATA_EXPORT_FIREFOX || options.format == PERFDATA_EXPORT_SCRIPT)
        TRY(pd_require_samples(selection, "this format"));
    TRY(pd_selection_load(selection));
    TRY(writers[options.format](selection, &options, out));
    return pd_finish_output(out);
}

perfdata_error *perfdata_export(perfdata_selection *selection, enum perfdata_export_format format,
                                FILE *out)
{
    struct perfdata_export_options options = {.size = sizeof options, .format = format};
    return perfdata_export_with_options(selection, &options, out);
}
