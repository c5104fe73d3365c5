#include "import/describe.h"

#include "objects/finder.h"

#include <time.h>

enum { CLOCK_SLACK_NS = 100000000, LONGEST_START_S = 3600 };

static int64_t now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return pd_nanoseconds(time);
}

/* From sample times to the time of day. Without a clock in the recording, it is that of this boot.
 * The coarse clocks step together, so every import finds the same to the nanosecond. */
static uint64_t wall_offset(const struct pd_header *header)
{
    if (header->has_wall_clock)
        return header->wall_offset;
    int64_t uptime, time;
    do {
        uptime = now(CLOCK_MONOTONIC_COARSE);
        time = now(CLOCK_REALTIME_COARSE);
    } while (uptime != now(CLOCK_MONOTONIC_COARSE));
    return (uint64_t)(time - uptime);
}

/* A recording ended when its file was last written, unless the file is a copy: one that was written
 * faster than it was recorded, and was born after the samples' own clock says they ended. */
static int64_t recorded_until(const perfdata_reader *reader)
{
    const struct pd_header *header = &reader->header;
    if (!S_ISREG(reader->status.st_mode))
        return 0;
    int64_t written = pd_nanoseconds(reader->status.st_mtim), born = pd_nanoseconds(reader->born);
    bool may_be_of_this_boot = pd_may_be_this_host(header->hostname) &&
                               header->last_sample_time <= (uint64_t)now(CLOCK_MONOTONIC);
    if (!header->last_sample_time || !born || !(header->has_wall_clock || may_be_of_this_boot))
        return written;
    int64_t ended = (int64_t)(header->last_sample_time + wall_offset(header) + CLOCK_SLACK_NS);
    bool is_copy = ended < born && (uint64_t)written - (uint64_t)born <
                                       header->last_sample_time - header->first_sample_time;
    return is_copy ? ended : written;
}

/* perf creates its file just before it starts, and writes to it until the end. Any other file is a
 * copy, which does not say when the recording began. */
static int64_t recorded_since(const perfdata_reader *reader)
{
    const struct pd_header *header = &reader->header;
    int64_t born = pd_nanoseconds(reader->born);
    int64_t open_for = (int64_t)((uint64_t)pd_nanoseconds(reader->status.st_mtim) - (uint64_t)born);
    uint64_t span = header->last_sample_time - header->first_sample_time;
    uint64_t lead =
        header->first_sample_time + wall_offset(header) + CLOCK_SLACK_NS - (uint64_t)born;
    bool is_original = lead < LONGEST_START_S * UINT64_C(1000000000) &&
                       S_ISREG(reader->status.st_mode) && born > 0 && span && open_for > 0 &&
                       (uint64_t)open_for + CLOCK_SLACK_NS / 10 >= span &&
                       pd_nanoseconds(reader->status.st_mtim) == recorded_until(reader);
    return is_original ? born - CLOCK_SLACK_NS : 0;
}

/* After it has stopped, perf reads its file again for the build ids, and then writes the header.
 * This is about twice the time that it takes. */
static uint64_t finishing_ns(const perfdata_reader *reader)
{
    enum { AT_LEAST_NS = 200000000, NS_FOR_A_BYTE = 20 };
    return AT_LEAST_NS + NS_FOR_A_BYTE * reader->bytes_total;
}

/* The clocks must agree: every record was made while the file was open. */
uint64_t pd_recording_end(const perfdata_reader *reader, uint64_t first, uint64_t last)
{
    const struct pd_header *header = &reader->header;
    if (!header->has_wall_clock && !pd_may_be_this_host(header->hostname))
        return last;
    uint64_t offset = wall_offset(header);
    int64_t lead = (int64_t)(first + offset - (uint64_t)pd_nanoseconds(reader->born));
    int64_t silence = (int64_t)((uint64_t)pd_nanoseconds(reader->status.st_mtim) - offset - last);
    bool is_original = S_ISREG(reader->status.st_mode) && reader->born.tv_sec && lead >= 0 &&
                       lead < LONGEST_START_S * INT64_C(1000000000);
    return is_original && silence > (int64_t)finishing_ns(reader)
               ? last + silence - finishing_ns(reader)
               : last;
}

static perfdata_error *describe_machine(struct pd_recording *recording,
                                        const struct pd_header *header)
{
    struct pd_description *description = &recording->description;
    const struct pd_object *kernel = recording->profile.objects.kernel;
    const struct pd_build_id *id = kernel && kernel->first.build_id.size
                                       ? &kernel->first.build_id
                                       : pd_header_build_id(header, PD_KERNEL_PATH);
    char hex[PD_BUILD_ID_TEXT_SIZE];
    const char *kernel_build_id = id ? pd_build_id_text(hex, id) : NULL;
    TRY(pd_strings_intern(&recording->texts, &kernel_build_id));
    description->kernel_build_id = pd_string(kernel_build_id);
    description->hostname = pd_string(header->hostname);
    description->os_release = pd_string(header->os_release);
    description->arch = pd_string(header->arch);
    description->cpu_description = pd_string(header->cpu_description);
    description->cpu_id = pd_string(header->cpu_id);
    description->cpus_online = pd_nonzero(header->cpus_online);
    description->cpus_available = pd_nonzero(header->cpus_available);
    description->total_memory_kb = pd_nonzero(header->total_memory_kb);
    return NULL;
}

perfdata_error *pd_describe_origin(struct pd_recording *recording, const perfdata_reader *reader,
                                   uint64_t time)
{
    struct pd_description *description = &recording->description;
    bool is_file = S_ISREG(reader->status.st_mode);
    description->path = pd_string(reader->header.path);
    description->format = pd_string(reader->header.format);
    description->began_ns = pd_nonzero(recorded_since(reader));
    description->ended_ns = pd_nonzero(recorded_until(reader));
    description->written_ns = PD_INTEGER_IF(is_file, pd_nanoseconds(reader->status.st_mtim));
    description->pipe_offset_ns =
        PD_INTEGER_IF(!is_file && time, (uint64_t)now(CLOCK_REALTIME) - time);
    return describe_machine(recording, &reader->header);
}

/* Only a recording with a clock has its own date. Any other is taken to have ended when its file
 * did, or, from a pipe, just now. */
static void describe_date(struct pd_description *description, const struct pd_header *header,
                          struct pd_extent extent)
{
    int64_t ended = pd_integer_of(description->ended_ns);
    if (header->has_wall_clock && extent.first_time) {
        description->date_ns = pd_integer(extent.first_time + header->wall_offset);
        description->date_source = pd_string("clock");
    } else {
        description->date_ns = pd_integer((uint64_t)(ended ?: now(CLOCK_REALTIME)) -
                                          (extent.last_time - extent.first_time));
        description->date_source = pd_string(ended ? "file" : "import");
    }
}

struct header_relay {
    struct pd_sink *sink;
    perfdata_error *error;
};

static void relay_field(void *context, const char *name, const char *value)
{
    struct header_relay *relay = context;
    if (!relay->error)
        relay->error = pd_sink_row(relay->sink, (struct pd_header_row){.name = pd_string(name),
                                                                       .value = pd_string(value)});
}

perfdata_error *pd_describe_whole(struct pd_sink *sink, perfdata_reader *reader,
                                  struct pd_extent extent)
{
    const struct pd_header *header = &reader->header;
    struct pd_description *description = &sink->recording->description;
    TRY(describe_machine(sink->recording, header));
    describe_date(description, header, extent);
    description->complete = pd_integer(!header->incomplete);
    description->lost_samples = pd_integer(extent.lost_samples);
    description->samples = pd_integer(extent.samples);
    description->first_time_ns = pd_nonzero(extent.first_time);
    description->last_time_ns = pd_nonzero(extent.last_time);
    description->wall_offset_ns = PD_INTEGER_IF(header->has_wall_clock, header->wall_offset);
    description->perf_version = pd_string(header->perf_version);
    description->command_line = pd_string(header->command_line);
    description->compressed = pd_integer(header->compressed);
    struct header_relay relay = {.sink = sink};
    perfdata_error *error = perfdata_reader_header_fields(reader, relay_field, &relay);
    return pd_first_error(error, relay.error);
}
