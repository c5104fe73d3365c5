/* One writer for each value of enum perfdata_export_format. */
#ifndef PD_EXPORT_FORMATS_H
#define PD_EXPORT_FORMATS_H

#include "export/output.h"

#include <perfdata/export.h>

/* The selection is loaded, and the options have a title. */
typedef perfdata_error *pd_export_fn(perfdata_selection *selection,
                                     const struct perfdata_export_options *options, FILE *out);

pd_export_fn pd_export_html, pd_export_svg, pd_export_script, pd_export_folded, pd_export_pprof,
    pd_export_speedscope, pd_export_firefox;

#endif
