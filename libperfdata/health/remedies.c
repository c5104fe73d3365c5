#include "health/remedies.h"

#include <inttypes.h>
#include <stdio.h>

#define WITH_FRAME_POINTERS "build with frame pointers and record with -g"
#define NONE_BEYOND "no remedy is known beyond the flags that were used"

/* What the events were asked for. */
struct settings {
    uint32_t stack_size; /* the least of those that copy any */
    bool has_rate, has_period, copies_waits, has_switch_stacks, has_kernel_callchains;
    bool has_own_probes, has_bpf_records, has_clock;
};

static struct settings settings_of(const struct pd_header *header)
{
    struct settings settings = {0};
    VEC_FOREACH (item, &header->attrs) {
        const struct pd_attr *attr = *item;
        bool copies = attr->sample_type & SAMPLE_STACK_USER;
        bool is_switch = pd_starts_with(attr->name, "sched:sched_switch");
        bool is_sampled = attr->type != EVENT_TRACEPOINT &&
                          !(attr->type == EVENT_SOFTWARE && attr->config == SOFTWARE_DUMMY);
        if (copies && (!settings.stack_size || attr->stack_size < settings.stack_size))
            settings.stack_size = attr->stack_size;
        settings.has_rate |= is_sampled && attr->flags & ATTR_FREQUENCY;
        settings.has_period |= is_sampled && !(attr->flags & ATTR_FREQUENCY);
        settings.copies_waits |= is_switch && copies;
        settings.has_switch_stacks |= is_switch && attr->sample_type & SAMPLE_CALLCHAIN;
        settings.has_kernel_callchains |= !copies && attr->flags & ATTR_EXCLUDE_CALLCHAIN_USER;
        settings.has_own_probes |= pd_starts_with(attr->name, "perfdata_");
        settings.has_bpf_records |= (attr->flags & ATTR_BPF_EVENT) != 0;
        settings.has_clock |= attr->flags & ATTR_USE_CLOCKID && attr->clock == CLOCK_MONOTONIC;
    }
    return settings;
}

static void find_for_losses(struct pd_remedies *remedies, struct settings settings,
                            struct pd_record_flags flags)
{
    enum { AMPLE_MIB = 16, PAGES_IN_MIB = 256 };
    snprintf(remedies->larger_buffer, sizeof remedies->larger_buffer,
             "record with a larger buffer (-m %" PRIu64 "M)",
             MAX(4 * flags.buffer_pages / PAGES_IN_MIB, AMPLE_MIB));
    snprintf(remedies->fewer_losses, sizeof remedies->fewer_losses, "%s%s", remedies->larger_buffer,
             settings.has_rate     ? " or a lower rate (-F)"
             : settings.has_period ? " or a longer period (-c)"
                                   : ", or fewer tracepoints");
    remedies->less_throttling =
        settings.has_period && !settings.has_rate
            ? "record with a longer period (-c), or raise kernel.perf_event_max_sample_rate"
            : "record at a lower rate (-F), or raise kernel.perf_event_max_sample_rate";
}

static void find_for_stacks(struct pd_remedies *remedies, struct settings settings)
{
    enum { NEARLY_THE_MOST = 60000 };
    remedies->larger_copy =
        settings.stack_size >= NEARLY_THE_MOST ? "perf can copy no more: " WITH_FRAME_POINTERS
        : settings.copies_waits ? "copy more with `perfdata record --stack-size`, which slows a "
                                  "program that waits often; or " WITH_FRAME_POINTERS
                                : "record with --call-graph dwarf,65528, or " WITH_FRAME_POINTERS;
    remedies->callers = settings.has_kernel_callchains ? "record without --kernel-callchains"
                                                       : "record with -g or --call-graph dwarf";
    remedies->frame_pointers =
        settings.stack_size ? "code without frame pointers is on the stack: build with "
                              "-fno-omit-frame-pointer, or give every event --call-graph dwarf and "
                              "import without --unwind"
                            : "code without frame pointers is on the stack: build with "
                              "-fno-omit-frame-pointer, or record with --call-graph dwarf";
    remedies->switch_stacks =
        settings.has_switch_stacks
            ? "no remedy is needed: they began before the recording, or their stack was lost"
            : "record with -g -e sched:sched_switch too";
}

void pd_find_remedies(struct pd_remedies *remedies, const struct pd_header *header,
                      const struct pd_recording *recording)
{
    struct settings settings = settings_of(header);
    struct pd_record_flags flags = pd_record_flags(header);
    *remedies = (struct pd_remedies){
        .recording = recording,
        /* perf notes the time of day only with -k. */
        .has_clock = header->attrs.count ? settings.has_clock
                                         : recording->description.wall_offset_ns.type != 0,
        .mappings = flags.has_synth
                        ? "record without --synth"
                        : "no remedy is needed for a few, taken during an exec; else record "
                          "as a user who may read /proc/PID/maps",
        .arguments = settings.has_own_probes
                         ? "no remedy is known: a static program has no loader to take them from"
                         : "record with `perfdata record`, which gets them for all but static "
                           "programs",
        .kernel_code = settings.has_bpf_records
                           ? "give with --kallsyms a /proc/kallsyms from when that code was loaded"
                           : "give with --kallsyms a /proc/kallsyms from when that code was "
                             "loaded, and record without --no-bpf-event"};
    find_for_losses(remedies, settings, flags);
    find_for_stacks(remedies, settings);
    remedies->returns = "record with --switch-events too";
    if (!header->simpleperf)
        return;
    strcpy(remedies->fewer_losses, "record with a larger buffer (-m) or a lower rate (-f)");
    remedies->less_throttling = "record at a lower rate (-f), or with a higher --cpu-percent";
    remedies->larger_copy = "record with --call-graph fp";
    remedies->callers = "record with -g";
    remedies->returns = remedies->switch_stacks = "record with --trace-offcpu -g";
}

static bool is_taken(const struct pd_remedies *remedies, const char *advice)
{
    const char *command = pd_string_of(remedies->recording->description.command_line) ?: "";
    bool has_flag = false;
    for (const char *word = advice; (word = strchr(word, ' '));) {
        size_t length = strcspn(++word, " ,;");
        if (*word != '-')
            continue;
        const char *found = memmem(command, strlen(command), word, length);
        if (!found || (found[length] && found[length] != ' '))
            return false;
        has_flag = true;
    }
    return has_flag;
}

const char *pd_unless_taken(const struct pd_remedies *remedies, const char *advice)
{
    return is_taken(remedies, advice) ? NONE_BEYOND : advice;
}

const char *pd_with_clock(const struct pd_remedies *remedies, const char *advice,
                          char text[PD_REMEDY_SIZE])
{
    if (!advice || is_taken(remedies, advice))
        return remedies->has_clock ? NONE_BEYOND : "record with -k mono";
    snprintf(text, PD_REMEDY_SIZE, "%s%s", advice,
             remedies->has_clock ? "" : ", and record with -k mono");
    return text;
}
