/* Samples one at a time, with their symbolized frames. Include <perfdata.h>. */
#ifndef PERFDATA_SAMPLES_H
#define PERFDATA_SAMPLES_H

#include <perfdata/error.h>
#include <perfdata/filter.h>
#include <perfdata/import.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct perfdata_samples perfdata_samples;

enum perfdata_frame_kind {
    PERFDATA_FRAME_IP = 0,       /* an exact address */
    PERFDATA_FRAME_RETURN = 1,   /* a return address, named by the call before it */
    PERFDATA_FRAME_LABEL = 2,    /* no address, such as [truncated] */
    PERFDATA_FRAME_FUNCTION = 3, /* an inferred one, somewhere in the function at the address */
};

enum perfdata_inferred {
    PERFDATA_RECORDED = 0,
    PERFDATA_RESTORED = 1, /* from the machine code */
    PERFDATA_JOINED = 2,   /* from other samples */
};

/* One function of a stack. Text is valid UTF-8. What is unknown is NULL or 0. */
struct perfdata_frame {
    const char *function, *object, *file;
    uint32_t line;
    enum perfdata_frame_kind kind;
    int inlined;          /* not 0: into the next frame */
    uint64_t offset;      /* in the object's file; the address itself where there is no file */
    uint64_t elf_address; /* as objdump shows it */
    const char *short_function; /* such as std::sort */
    enum perfdata_inferred inferred;
};

/* What is unknown is NULL, -1 in a signed member, and 0 in the others. */
struct perfdata_sample {
    int64_t id,
        recording_id; /* the first is in the view `samples`, or in `off_cpu` for that event */
    const char *event;
    uint64_t time_ns, period;
    int64_t pid, tid, cpu;
    const char *comm;
    const char *fields;                         /* a tracepoint's, as a JSON object */
    const struct perfdata_frame *const *frames; /* innermost first, ending in NULL */
    size_t depth;                               /* their number */
};

/* A cursor over a selection's samples, in time order and one recording after another. The selection
 * must outlive it, and counts as in use while the cursor is. */
perfdata_error *perfdata_samples_open(perfdata_selection *selection, perfdata_samples **samples);

/* Sets `*sample` to the next one, valid until the next call, or to NULL at the end. */
perfdata_error *perfdata_samples_next(perfdata_samples *samples,
                                      const struct perfdata_sample **sample);

void perfdata_samples_free(perfdata_samples *samples);

/* The sample is valid during the call. Returning anything but 0 cancels the stream. */
typedef int perfdata_sample_fn(void *context, const struct perfdata_sample *sample);

/* Visits the samples of all events of a recording while it is read, with no database. It is named
 * as for perfdata_reader_open(). The options' `existing`, `label`, `tags`, `with_source` and
 * `members` must be zero.
 *
 * Samples come in time order, and times off the CPU as they end. They have the ids of an import
 * into a new database, and its names but for two things that need the whole recording: namesakes do
 * not get their `[file.c]`, and JIT code is named only from what its runtime had written by then.
 */
perfdata_error *perfdata_stream(const char *recording,
                                const struct perfdata_import_options *options,
                                perfdata_sample_fn *visit, void *context);

#ifdef __cplusplus
}
#endif

#endif
