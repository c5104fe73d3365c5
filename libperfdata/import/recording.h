/* Importing one recording. */
#ifndef PD_IMPORT_RECORDING_H
#define PD_IMPORT_RECORDING_H

#include "store/target.h"

/* Calls the caller's progress function, and fails if that cancels the import. */
perfdata_error *pd_tell_progress(const struct perfdata_import_options *options,
                                 const struct perfdata_progress *progress);

/* Writes the recording's rows in the target's open transaction. */
perfdata_error *pd_import_recording(const struct perfdata_import_options *options,
                                    struct pd_target *target, const char *path);

#endif
