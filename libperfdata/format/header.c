/* The events of a recording, and its warnings. */
#include "format/header.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum { MAX_WARNINGS = 32, MAX_IDS = 1 << 22, MAX_FIELDS = 1 << 17 };

perfdata_error *pd_header_warn(struct pd_header *header, const char *problem, const char *remedy,
                               const char *format, ...)
{
    size_t alike = 0;
    VEC_FOREACH (earlier, &header->warnings)
        alike += !strcmp(earlier->problem, problem);
    if (alike >= MAX_WARNINGS)
        return NULL;
    char detail[PATH_MAX + 256];
    va_list args;
    va_start(args, format);
    vsnprintf(detail, sizeof detail, format, args);
    va_end(args);
    struct pd_warning warning = {problem, pd_arena_printf(&header->arena, "%s", detail), remedy,
                                 pd_arena_printf(&header->arena, "%s; %s", detail, remedy)};
    TRY_ALLOC(warning.detail && warning.text);
    return VEC_PUSH(&header->warnings, warning);
}

/* A big-endian compiler fills a word of bit fields from its top. */
static uint64_t read_bit_fields(struct pd_cursor *cursor)
{
    bool big_endian = cursor->swap != HOST_IS_BIG_ENDIAN;
    uint64_t word = pd_u64(cursor), reversed = 0;
    for (int bit = 0; bit < 64; bit++)
        reversed |= (word >> bit & 1) << (63 - bit);
    return big_endian ? reversed : word;
}

/* The name to use until the recording gives one, which a killed one never does. */
static const char *generic_name(struct pd_arena *arena, const struct pd_attr *attr)
{
    static const char *const names[][11] = {
        [EVENT_HARDWARE] = {"cycles", "instructions", "cache-references", "cache-misses",
                            "branches", "branch-misses", "bus-cycles", "stalled-cycles-frontend",
                            "stalled-cycles-backend", "ref-cycles"},
        [EVENT_SOFTWARE] = {"cpu-clock", "task-clock", "page-faults", "context-switches",
                            "cpu-migrations", "minor-faults", "major-faults", "alignment-faults",
                            "emulation-faults", "dummy", "bpf-output"},
    };
    const char *suffix = pd_mode_suffix(attr);
    uint32_t config = attr->config; /* on hybrid processors the high half names the unit */
    if (attr->type < COUNT_OF(names) && config < COUNT_OF(*names) && names[attr->type][config])
        return pd_arena_printf(arena, "%s%s", names[attr->type][config], suffix);
    return pd_arena_printf(arena, "type%" PRIu32 "/0x%" PRIx64 "%s", attr->type, attr->config,
                           suffix);
}

/* Fields past the end of an old, short attr read as zero, as they should. */
static void decode_attr(struct pd_cursor *in, struct pd_attr *attr)
{
    attr->type = pd_u32(in);
    pd_take(in, 4); /* size */
    attr->config = pd_u64(in);
    attr->period = pd_u64(in);
    attr->sample_type = pd_u64(in);
    attr->read_format = pd_u64(in);
    attr->flags = read_bit_fields(in);
    pd_take(in, 24); /* wakeup, breakpoint and further configs */
    attr->branch_type = pd_u64(in);
    attr->user_regs = pd_u64(in);
    attr->stack_size = pd_u32(in);
    attr->clock = pd_i32(in);
    attr->intr_regs = pd_u64(in);
    pd_take(in, 4); /* aux_watermark */
    attr->max_stack = pd_u16(in);
    attr->branch_counters = attr->branch_type & BRANCH_COUNTERS;
}

static perfdata_error *index_tracepoint(struct pd_header *header, struct pd_attr *attr)
{
    struct pd_attr *first = pd_map_get_pointer(&header->attr_by_tracepoint, attr->config);
    if (!first)
        return pd_map_add_pointer(&header->attr_by_tracepoint, attr->config, attr);
    attr->same_tracepoint = first->same_tracepoint;
    first->same_tracepoint = attr;
    return NULL;
}

perfdata_error *pd_header_add_attr(struct pd_header *header, struct pd_cursor in,
                                   struct pd_cursor ids)
{
    if (header->attrs.count == PD_MAX_EVENTS)
        return pd_error(PERFDATA_ERROR_UNSUPPORTED,
                        "%s has more than %d events; it is damaged, or record fewer", header->path,
                        PD_MAX_EVENTS);
    struct pd_attr *attr = pd_arena_alloc(&header->arena, sizeof *attr);
    TRY_ALLOC(attr);
    decode_attr(&in, attr);
    attr->index = header->attrs.count;
    TRY_ALLOC(attr->name = generic_name(&header->arena, attr));
    TRY(VEC_PUSH(&header->attrs, attr));
    header->longest_trailer = MAX(header->longest_trailer, pd_trailer_size(attr));
    if (attr->type == EVENT_TRACEPOINT)
        TRY(index_tracepoint(header, attr));
    while (pd_left(&ids) >= 8)
        TRY(pd_header_add_id(header, attr, pd_u64(&ids)));
    return NULL;
}

perfdata_error *pd_header_add_id(struct pd_header *header, struct pd_attr *attr, uint64_t id)
{
    if (pd_map_get(&header->attr_by_id, id))
        return NULL;
    if (header->attr_by_id.count == MAX_IDS)
        return pd_error(PERFDATA_ERROR_UNSUPPORTED,
                        "%s has more than %d event ids; it is damaged, or record fewer events",
                        header->path, MAX_IDS);
    return pd_map_add_pointer(&header->attr_by_id, id, attr);
}

perfdata_error *pd_header_name_attr(struct pd_header *header, struct pd_attr *attr,
                                    const char *name, bool by_perf)
{
    if (!attr || !*name || (attr->named_by_perf && !by_perf))
        return NULL;
    const char *copy = pd_arena_copy(&header->arena, name, strlen(name));
    TRY_ALLOC(copy);
    attr->name = copy;
    attr->named_by_perf = by_perf;
    return NULL;
}

perfdata_error *pd_header_add_field(struct pd_header *header, const char *feature, const char *name,
                                    const char *value)
{
    if (header->fields.count >= MAX_FIELDS)
        return NULL;
    struct pd_field field = {
        pd_arena_printf(&header->arena, "%s%s%s", feature, *name ? "." : "", name),
        pd_arena_copy(&header->arena, value, strlen(value)),
    };
    TRY_ALLOC(field.name && field.value);
    return VEC_PUSH(&header->fields, field);
}
