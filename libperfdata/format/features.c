/* The header's features. All are kept as text, and those that an import uses are decoded too. */
#include "format/header.h"
#include "format/layout.h"
#include "format/simpleperf.h"
#include "format/tracing.h"

#include <inttypes.h>
#include <stdio.h>

/* A feature without a layout is described by its size. */
static const struct {
    const char *name, *layout;
} features[] = {
    [1] = {"tracing_data"},
    [2] = {"build_id", ""},
    [3] = {"hostname", ":s"},
    [4] = {"os_release", ":s"},
    [5] = {"perf_version", ":s"},
    [6] = {"arch", ":s"},
    [7] = {"cpus", "available:u online:u"},
    [8] = {"cpu_description", ":s"},
    [9] = {"cpu_id", ":s"},
    [10] = {"total_memory_kb", ":q"},
    [11] = {"command_line", "[argument:s]"},
    [12] = {"event_descriptions", ""},
    [13] = {"cpu_topology", "[core_siblings:s] [thread_siblings:s]"},
    [14] = {"numa_topology", "[node:u total_kb:q free_kb:q cpus:s]"},
    [15] = {"branch_stack"},
    [16] = {"pmu", "[type:u name:s]"},
    [17] = {"group", "[name:s leader:u members:u]"},
    [18] = {"auxtrace_index", "{offset:q size:q}"},
    [19] = {"stat"},
    [20] = {"cache", "version:u [level:u line_size:u sets:u ways:u type:s size:s cpus:s]"},
    [21] = {"sample_time", "first:q last:q"},
    [22] = {"memory_topology", "version:q block_size:q nodes:q"},
    [23] = {"clock_resolution_ns", ":q"},
    [24] = {"directory_version", ":q"},
    [25] = {"bpf_programs", ":u"},
    [26] = {"bpf_type_sections", ":u"},
    [27] = {"compression", "version:u type:u level:u ratio:u mmap_size:u"},
    [28] = {"cpu_capability", "[name:s value:s]"},
    [29] = {"clock", "version:u id:u wall_ns:q clock_ns:q"},
    [30] = {"hybrid_topology", "[pmu:s cpus:s]"},
    [31] = {"pmu_capability", "[[name:s value:s] pmu:s]"},
    [32] = {"cpu_domains"},
    [33] = {"elf", "machine:u flags:u"},
    [FEATURE_SIMPLEPERF_FILES] = {"simpleperf_files"},
    [FEATURE_SIMPLEPERF_INFORMATION] = {"simpleperf", ""},
    [FEATURE_SIMPLEPERF_MESSAGES] = {"simpleperf_files"},
};

struct keeper {
    struct pd_header *header;
    const char *feature;
    perfdata_error *error;
};

static void keep_field(void *context, const char *name, const char *value)
{
    struct keeper *keeper = context;
    if (!keeper->error)
        keeper->error = pd_header_add_field(keeper->header, keeper->feature, name, value);
}

static perfdata_error *read_text(struct pd_header *header, struct pd_cursor *in, const char **text)
{
    const char *value = pd_sized_text(in);
    if (*value)
        TRY_ALLOC(*text = pd_arena_copy(&header->arena, value, strlen(value)));
    return NULL;
}

static perfdata_error *read_command_line(struct pd_header *header, struct pd_cursor *in)
{
    /* Each argument's length takes more room than the space that replaces it. */
    char *line = pd_arena_alloc(&header->arena, pd_left(in) + 1), *end = line;
    TRY_ALLOC(line);
    for (uint32_t count = pd_u32(in); count && !in->failed; count--) {
        if (end > line)
            *end++ = ' ';
        end = stpcpy(end, pd_sized_text(in));
    }
    header->command_line = line;
    header->tail_synthesize = strstr(line, " --tail-synthesize");
    return NULL;
}

static perfdata_error *read_event_names(struct pd_header *header, struct pd_cursor *in)
{
    uint32_t count = pd_u32(in), attr_size = pd_u32(in);
    for (uint32_t i = 0; i < count && !in->failed; i++) {
        pd_take(in, attr_size);
        uint32_t id_count = pd_u32(in);
        const char *name = pd_sized_text(in);
        struct pd_words ids = pd_take_words(in, id_count, 1);
        struct pd_attr *attr = NULL;
        if (ids.count)
            attr = pd_map_get_pointer(&header->attr_by_id, pd_word(&ids, 0));
        if (!attr && count == header->attrs.count)
            attr = header->attrs.items[i];
        TRY(pd_header_name_attr(header, attr, name, true));
    }
    return NULL;
}

static void read_groups(struct pd_header *header, struct pd_cursor *in)
{
    for (uint32_t count = pd_u32(in); count && !in->failed; count--) {
        pd_sized_text(in);
        uint64_t leader = pd_u32(in), end = leader + pd_u32(in);
        if (leader < header->attrs_grouped || end > header->attrs.count)
            return;
        bool counters = false;
        for (uint64_t i = leader; i < end; i++)
            counters |= header->attrs.items[i]->branch_counters;
        for (uint64_t i = leader; i < end; i++) {
            header->attrs.items[i]->leader = header->attrs.items[leader];
            header->attrs.items[i]->branch_counters = counters;
        }
        header->attrs_grouped = end;
    }
}

static struct pd_build_id_entry *find_build_id(const struct pd_header *header, const char *path)
{
    MAP_FOREACH_MATCH (slot, &header->build_ids, pd_hash_bytes(path, strlen(path))) {
        struct pd_build_id_entry *entry = slot->pointer;
        if (!strcmp(entry->path, path))
            return entry;
    }
    return NULL;
}

const struct pd_build_id *pd_header_build_id(const struct pd_header *header, const char *path)
{
    const struct pd_build_id_entry *entry = find_build_id(header, path);
    return entry && entry->id.size ? &entry->id : NULL;
}

perfdata_error *pd_header_add_build_id(struct pd_header *header, uint16_t misc,
                                       struct pd_cursor *in)
{
    pd_take(in, 4); /* pid */
    const uint8_t *bytes = pd_take(in, 24);
    const char *path = pd_text(in);
    if (in->failed || (misc & MISC_MODE) >= MODE_GUEST_KERNEL)
        return NULL;
    struct pd_build_id id =
        pd_build_id(bytes, misc & MISC_BUILD_ID_SIZE ? bytes[PD_BUILD_ID_SIZE] : PD_BUILD_ID_SIZE);
    if (!id.size)
        return NULL;
    char hex[PD_BUILD_ID_TEXT_SIZE];
    struct keeper keeper = {header, "build_id", NULL};
    pd_visit(&(struct pd_visitor){keep_field, &keeper}, "", "%s %s", pd_build_id_text(hex, &id),
             path);
    TRY(keeper.error);

    /* A kernel that perf found as a vmlinux file is listed under that file's name. */
    if ((misc & MISC_MODE) == MODE_KERNEL && *path == '/' && !strstr(basename(path), ".ko"))
        path = PD_KERNEL_PATH;
    struct pd_build_id_entry *entry = find_build_id(header, path);
    if (entry) {
        if (!pd_same_build_id(&entry->id, &id))
            entry->id.size = 0;
        return NULL;
    }
    TRY_ALLOC(entry = pd_arena_alloc(&header->arena, sizeof *entry));
    TRY_ALLOC(entry->path = pd_arena_copy(&header->arena, path, strlen(path)));
    entry->id = id;
    return pd_map_add_pointer(&header->build_ids, pd_hash_bytes(path, strlen(path)), entry);
}

static perfdata_error *read_build_ids(struct pd_header *header, struct pd_cursor *in)
{
    while (pd_left(in)) {
        pd_take(in, 4); /* type */
        uint16_t misc = pd_u16(in);
        struct pd_cursor entry = pd_take_cursor(in, (uint64_t)pd_u16(in) - 8);
        TRY(pd_header_add_build_id(header, misc, &entry));
        in->failed |= entry.failed;
    }
    return NULL;
}

static void read_clock(struct pd_header *header, struct pd_cursor *in)
{
    pd_take(in, 8); /* version and clock id */
    uint64_t wall = pd_u64(in), clock = pd_u64(in);
    header->has_wall_clock = !in->failed;
    header->wall_offset = wall - clock;
}

static void read_capabilities(struct pd_header *header, struct pd_cursor *in)
{
    for (uint32_t count = pd_u32(in); count && !in->failed; count--) {
        const char *name = pd_sized_text(in);
        uint32_t value = strtoul(pd_sized_text(in), NULL, 10);
        if (!strcmp(name, "branches") && value)
            header->lbr_size = header->lbr_size ? MIN(header->lbr_size, value) : value;
    }
}

static perfdata_error *decode(struct pd_header *header, uint64_t number, struct pd_cursor *in)
{
    switch (number) {
    case FEATURE_TRACING_DATA:
        return pd_tracing_read(header, in);
    case FEATURE_BUILD_ID:
        return read_build_ids(header, in);
    case FEATURE_HOSTNAME:
        return read_text(header, in, &header->hostname);
    case FEATURE_OSRELEASE:
        return read_text(header, in, &header->os_release);
    case FEATURE_VERSION:
        return read_text(header, in, &header->perf_version);
    case FEATURE_ARCH:
        return read_text(header, in, &header->arch);
    case FEATURE_CPUDESC:
        return read_text(header, in, &header->cpu_description);
    case FEATURE_CPUID:
        return read_text(header, in, &header->cpu_id);
    case FEATURE_CMDLINE:
        return read_command_line(header, in);
    case FEATURE_EVENT_DESC:
        return read_event_names(header, in);
    case FEATURE_SIMPLEPERF_FILES:
    case FEATURE_SIMPLEPERF_INFORMATION:
    case FEATURE_SIMPLEPERF_MESSAGES:
        return pd_simpleperf_feature(header, number, in);
    case FEATURE_NRCPUS:
        header->cpus_available = pd_u32(in);
        header->cpus_online = pd_u32(in);
        break;
    case FEATURE_TOTAL_MEM:
        header->total_memory_kb = pd_u64(in);
        break;
    case FEATURE_SAMPLE_TIME:
        header->first_sample_time = pd_u64(in);
        header->last_sample_time = pd_u64(in);
        break;
    case FEATURE_GROUP_DESC:
        read_groups(header, in);
        break;
    case FEATURE_CLOCK_DATA:
        read_clock(header, in);
        break;
    case FEATURE_CPU_PMU_CAPS:
        read_capabilities(header, in);
        return NULL;
    case FEATURE_PMU_CAPS:
        for (uint32_t count = pd_u32(in); count && !in->failed; count--) {
            read_capabilities(header, in);
            pd_sized_text(in); /* the name of the PMU */
        }
        return NULL;
    case FEATURE_STAT:
        header->counts_only = true;
        break;
    default:
        break;
    }
    return NULL;
}

perfdata_error *pd_header_add_feature(struct pd_header *header, uint64_t number,
                                      struct pd_cursor body)
{
    bool known = number < COUNT_OF(features) && features[number].name;
    /* perf leaves a feature empty when it has nothing to say, and so ends a pipe's features. */
    if (!pd_left(&body) && number != FEATURE_STAT)
        return NULL;
    struct keeper keeper = {header, known ? features[number].name : "unknown_feature", NULL};
    struct pd_visitor visitor = {keep_field, &keeper};
    struct pd_cursor described = body;
    if (!known)
        pd_visit(&visitor, "", "%" PRIu64 " (%zu bytes)", number, pd_left(&body));
    else if (features[number].layout)
        pd_visit_layout(&visitor, &described, features[number].layout);
    else
        pd_visit(&visitor, "bytes", "%zu", pd_left(&body));
    TRY(keeper.error);
    TRY(decode(header, number, &body));
    if (!body.failed && !described.failed)
        return NULL;
    return pd_header_warn(header, "damaged-header", "the samples are not affected",
                          "the header's %s is damaged", keeper.feature);
}

void pd_header_free(struct pd_header *header)
{
    pd_tracing_free(header->tracing);
    pd_simpleperf_free(header->simpleperf);
    VEC_FREE(&header->attrs);
    VEC_FREE(&header->fields);
    VEC_FREE(&header->warnings);
    pd_map_free(&header->attr_by_id);
    pd_map_free(&header->attr_by_tracepoint);
    pd_map_free(&header->build_ids);
    pd_arena_free(&header->arena);
}
