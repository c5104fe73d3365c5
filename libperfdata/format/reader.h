/* The inside of the public reader. Open it, take records in file order until there is none, and
 * finish. It holds a few chunks of the file, whatever the size of that. */
#pragma once

#include "format/stream.h"

#include <perfdata/reader.h>
#include <sys/stat.h>

/* The header field with the time and the thread of the first sample in the file. */
#define PD_LEADING_SAMPLE "leading_sample"

/* One file of a directory, with the record that it will yield next. */
struct pd_reader_part {
    struct pd_stream stream;
    struct pd_record head;
};

struct perfdata_reader {
    struct pd_header header;
    struct pd_source source;
    int fd;
    struct stat status;   /* of the file, or of a directory's main file */
    struct timespec born; /* when that was created; zero if unknown */
    uint64_t bytes_total; /* 0 for a pipe */

    /* Read in this order: simpleperf's initial maps, the data, then the parts merged by time. */
    struct pd_stream preamble, data;
    VEC(struct pd_reader_part) parts;
    VEC(struct pd_reader_part *) queue; /* a heap of the unfinished parts, earliest head first */
    bool merging;
    struct pd_stream *current;
    bool ended;
    bool is_text; /* and so no recording of perf's; `data` is at its start */

    /* Optional: called with the source's context before a record changes the header. */
    perfdata_error *(*changing)(void *context);

    /* Of the sample that the file has first, which a copy that was cut short starts with too. */
    uint64_t leading_time;
    int32_t leading_tid;

    uint64_t unknown_records, unknown_with_samples, damaged_records;

    /* The record last returned through the public interface. */
    struct pd_record record;
    struct perfdata_record public;
    VEC(uint64_t) callchain;
};

/* Opens with a function that is called when a signal interrupts a read. It accepts text. */
perfdata_error *pd_reader_open(const char *path, perfdata_error *(*interrupted)(void *context),
                               void *context, perfdata_reader **reader);

/* Finds out what `path` is, reads its header and sets up the streams. */
perfdata_error *pd_container_open(perfdata_reader *reader, const char *path);

/* Maps the files from now on where a lease can be had. That holds off a writer for less than a
 * minute, so the caller must keep reading, or handle SIGBUS. */
void pd_reader_map(perfdata_reader *reader);

/* The next record, identified, and valid until the next call unless its chunk is held. Its type is
 * 0 at the end. Records that add to the header have been applied to it. */
perfdata_error *pd_reader_next(perfdata_reader *reader, struct pd_record *record);

/* Warns of the records that were skipped, once the caller has counted the damaged ones. */
perfdata_error *pd_reader_finish(perfdata_reader *reader);

bool pd_is_text(struct pd_cursor bytes);

/* The error for text that is not what was hoped. */
NEVER_NULL perfdata_error *pd_unknown_text(const char *name);

/* The error for a file that starts with `bytes` and is no recording. */
NEVER_NULL perfdata_error *pd_not_a_recording(const char *name, struct pd_cursor bytes);
