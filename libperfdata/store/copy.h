/* Another database as a producer: its recordings go to a sink as they would from an import. */
#pragma once

#include "model/sink.h"
#include "store/file/wait.h"
#include "store/schema/choice.h"
#include "store/upgrade.h"

/* All zero is closed. */
struct pd_copy_source {
    sqlite3 *sql;
    pd_recording_ids recordings;
    bool without_contents; /* the caller may set it, to copy no code and no source text */
};

/* The file is not changed. One of an earlier format is upgraded in a temporary copy. Closing undoes
 * an opening that failed too. */
perfdata_error *pd_copy_open(struct pd_copy_source *source, const char *path,
                             struct pd_lock_wait wait, struct pd_progress_hook hook);
void pd_copy_close(struct pd_copy_source *source);

/* Does all but call the sink's `finish`, so that the caller can add to the recording. */
perfdata_error *pd_copy_recording(const struct pd_copy_source *source, int64_t recording_id,
                                  struct pd_sink *sink, struct pd_progress_hook hook);
