/* What a recording says of itself, and what its file tells of when it was made. The origin is known
 * from the header; the rest is described after the last record. */
#pragma once

#include "format/reader.h"
#include "model/sink.h"

/* Fills in what the search for files needs. To be called when the header is whole, which in a pipe
 * it is by the first sample. `time` is that of the latest record. */
perfdata_error *pd_describe_origin(struct pd_recording *recording, const perfdata_reader *reader,
                                   uint64_t time);

/* On the samples' clock: until when perf went on recording, given the times of its first and its
 * last record. No record says so, but the times of the file can. Where they do not, it is `last`.
 */
uint64_t pd_recording_end(const perfdata_reader *reader, uint64_t first, uint64_t last);

struct pd_extent {
    uint64_t samples, lost_samples;
    uint64_t first_time, last_time; /* 0 if unknown */
};

/* Then, after the last record: fills in the rest but the label, and gives the sink the header. The
 * description has text of the reader's. */
perfdata_error *pd_describe_whole(struct pd_sink *sink, perfdata_reader *reader,
                                  struct pd_extent extent);
