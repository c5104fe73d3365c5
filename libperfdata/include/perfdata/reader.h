/* The records of a recording, one at a time, as they were written. Include <perfdata.h>. */
#ifndef PERFDATA_READER_H
#define PERFDATA_READER_H

#include <perfdata/error.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct perfdata_reader perfdata_reader;

/* The type of a sample. The other types are the PERF_RECORD_* of <linux/perf_event.h>. */
enum { PERFDATA_RECORD_SAMPLE = 9 };

/* In host byte order. What was not recorded is -1 in a signed member and 0 in the others. */
struct perfdata_record {
    uint32_t type;
    uint32_t misc;
    const char *type_name; /* "SAMPLE", "MMAP2" and so on; "UNKNOWN" for a type that is skipped */
    const char *event;     /* the event it belongs to, or NULL */
    uint64_t offset;       /* in its file: its own, or that of the compressed record it ends in */
    uint64_t size;
    uint64_t time_ns;
    int32_t pid;
    int32_t tid;
    int32_t cpu;
    /* The rest is set in samples only. */
    uint64_t ip;
    uint64_t period;
    const uint64_t *callchain; /* innermost first, with the kernel's context markers */
    size_t callchain_length;
};

/* Receives one decoded field. Numbers are decimal, or hexadecimal after "0x". The strings hold the
 * recording's own bytes and are valid during the call. */
typedef void perfdata_field_fn(void *context, const char *name, const char *value);

/* `path` is a file, a `perf record --threads` directory, or "-" for standard input. */
perfdata_error *perfdata_reader_open(const char *path, perfdata_reader **reader);

void perfdata_reader_close(perfdata_reader *reader);

/* Sets `*record` to the next record, valid until the next call, or to NULL at the end. Compressed
 * records are unpacked. A recording that was cut short ends after its last whole record, with a
 * warning. */
perfdata_error *perfdata_reader_next(perfdata_reader *reader,
                                     const struct perfdata_record **record);

/* Visits every field of the record last returned. */
perfdata_error *perfdata_reader_record_fields(perfdata_reader *reader, perfdata_field_fn *visit,
                                              void *context);

/* Visits the header's features and events. A piped recording carries them in its first records, so
 * they are whole only once those were read. */
perfdata_error *perfdata_reader_header_fields(perfdata_reader *reader, perfdata_field_fn *visit,
                                              void *context);

/* The warnings so far, counting from 0, then NULL. They live as long as the reader. */
const char *perfdata_reader_warning(const perfdata_reader *reader, size_t index);

#ifdef __cplusplus
}
#endif

#endif
