/* One writer for each value of enum perfdata_format. */
#ifndef PD_EXPORT_FORMATS_H
#define PD_EXPORT_FORMATS_H

#include "export/output.h"

typedef perfdata_error *pd_export_fn(perfdata_selection *selection, FILE *out);

pd_export_fn pd_export_html, pd_export_svg, pd_export_script, pd_export_folded, pd_export_pprof,
    pd_export_speedscope, pd_export_firefox;

#endif
