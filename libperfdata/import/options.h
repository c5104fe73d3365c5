/* Checking the options of an import, and filling in their defaults. */
#pragma once

#include "base/stop.h"

perfdata_error *pd_settle_options(struct perfdata_import_options *options,
                                  const struct perfdata_import_options *given);
