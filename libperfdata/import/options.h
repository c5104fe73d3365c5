/* Checking the options of an import, and filling in their defaults. */
#ifndef PD_IMPORT_OPTIONS_H
#define PD_IMPORT_OPTIONS_H

#include "base/progress.h"

perfdata_error *pd_settle_options(struct perfdata_import_options *options,
                                  const struct perfdata_import_options *given);

#endif
