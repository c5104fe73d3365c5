#include "export/formats.h"

#include "base/locale.h"
#include <perfdata/export.h>

static pd_export_fn *const writers[] = {
    [PERFDATA_EXPORT_FOLDED] = pd_export_folded,
    [PERFDATA_EXPORT_PPROF] = pd_export_pprof,
    [PERFDATA_EXPORT_SPEEDSCOPE] = pd_export_speedscope,
    [PERFDATA_EXPORT_FIREFOX] = pd_export_firefox,
    [PERFDATA_EXPORT_SCRIPT] = pd_export_script,
    [PERFDATA_EXPORT_FLAME_HTML] = pd_export_html,
    [PERFDATA_EXPORT_FLAME_SVG] = pd_export_svg,
};

perfdata_error *perfdata_export(perfdata_selection *selection, enum perfdata_export_format format,
                                FILE *out)
{
    if ((size_t)format >= COUNT_OF(writers))
        return pd_error(PERFDATA_ERROR_ARGUMENT, "there is no export format %d", format);
    AUTO(pd_locale_restore) struct pd_locale locale = pd_locale_plain();
    TRY_ALLOC(locale.plain);
    TRY(writers[format](selection, out));
    return pd_finish_output(out);
}
