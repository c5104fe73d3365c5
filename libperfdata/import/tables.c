/* Writing the profile, its totals, and what the recording says of itself. */
#include "import/importer.h"

perfdata_error *pd_write_stacks(struct pd_importer *importer)
{
    const struct pd_profile *profile = &importer->profile;
    while (importer->stacks_written + 1 < profile->stacks.count) {
        const struct pd_stack *stack = &profile->stacks.items[++importer->stacks_written];
        TRY(PD_INSERT(importer->writer, PD_STACKS, pd_id(importer, PD_STACKS, stack->parent),
                      pd_id(importer, PD_FRAMES, stack->frame)));
    }
    return NULL;
}

static perfdata_error *write_object(struct pd_importer *importer, const struct pd_object *object)
{
    static const char *const kinds[] = {
        [PD_OBJECT_USER] = "user",     [PD_OBJECT_VDSO] = "vdso",     [PD_OBJECT_JIT] = "jit",
        [PD_OBJECT_KERNEL] = "kernel", [PD_OBJECT_MODULE] = "module", [PD_OBJECT_BPF] = "bpf"};
    static const char *const statuses[] = {[PD_MISSING] = "missing",
                                           [PD_MISMATCHED] = "mismatched",
                                           [PD_UNVERIFIED] = "unverified",
                                           [PD_VERIFIED] = "verified"};
    const struct pd_resolver *resolver = pd_symbolizer_resolver(&importer->symbolizer, object->id);
    const struct pd_build_id *id = &object->first.build_id;
    if (resolver && resolver->binary->build_id.size)
        id = &resolver->binary->build_id;
    else if (resolver && !resolver->binary->searched && !id->size)
        id = &resolver->binary->listed;
    char hex[2 * PD_BUILD_ID_SIZE + 1];
    const char *file = resolver ? resolver->file.path : NULL;
    if (file && pd_starts_with(file, "/proc/self/"))
        file = "[vdso]";
    return PD_INSERT(importer->writer, PD_OBJECTS, pd_id(importer, PD_OBJECTS, object->id),
                     pd_recording_id(importer), TEXT(object->path), TEXT(kinds[object->kind]),
                     TEXT(id->size ? pd_hex(hex, id->bytes, id->size) : NULL),
                     TEXT(resolver ? statuses[resolver->file.status] : NULL), TEXT(file),
                     TEXT(resolver ? resolver->debug_path : NULL));
}

static perfdata_error *write_frame(struct pd_importer *importer, uint32_t number)
{
    const struct pd_frame *frame = &importer->profile.frames.items[number];
    struct pd_cell id = pd_id(importer, PD_FRAMES, number);
    bool is_absolute = frame->kind != PD_FRAME_LABEL && (frame->address || !frame->object);
    TRY(PD_INSERT(importer->writer, PD_FRAMES, id, pd_id(importer, PD_OBJECTS, frame->object),
                  INT(frame->kind), INT_IF(frame->object, frame->offset),
                  INT_IF(is_absolute, frame->address), INT(frame->placement), INT(frame->levels),
                  INT(frame->symbol_offset)));
    for (uint32_t level = 0; level < frame->levels; level++) {
        const struct pd_location *location =
            &importer->profile.locations.items[frame->first_location + level];
        TRY(PD_INSERT(importer->writer, PD_LOCATIONS, id, INT(level),
                      pd_id(importer, PD_FUNCTIONS, location->function),
                      pd_id(importer, PD_PATHS, location->file), pd_nonzero(location->line)));
    }
    return NULL;
}

perfdata_error *pd_write_names(struct pd_importer *importer)
{
    const struct pd_profile *profile = &importer->profile;
    for (uint32_t i = 1; i < profile->frames.count; i++)
        TRY(write_frame(importer, i));
    for (uint32_t i = 1; i < profile->functions.count; i++)
        TRY(PD_INSERT(importer->writer, PD_FUNCTIONS, pd_id(importer, PD_FUNCTIONS, i),
                      pd_id(importer, PD_OBJECTS, profile->functions.items[i].object),
                      TEXT(profile->functions.items[i].name)));
    for (uint32_t i = 1; i <= profile->paths.list.count; i++)
        TRY(PD_INSERT(importer->writer, PD_PATHS, pd_id(importer, PD_PATHS, i),
                      TEXT(pd_strings_get(&profile->paths, i))));
    VEC_FOREACH (object, &importer->machine.objects.list)
        TRY(write_object(importer, *object));
    return NULL;
}

perfdata_error *pd_write_totals(struct pd_importer *importer)
{
    const struct pd_profile *profile = &importer->profile;
    size_t count = profile->functions.count;
    AUTO_FREE uint32_t *ranks = NULL, *keys = calloc(profile->locations.count, sizeof *keys);
    AUTO_FREE struct pd_total *totals = malloc(count * sizeof *totals);
    TRY_ALLOC(keys && totals);
    TRY(pd_rank_stacks(profile, &ranks));
    for (size_t i = 0; i < profile->locations.count; i++)
        keys[i] = profile->locations.items[i].function;
    for (size_t event = 1; event <= importer->events.count; event++) {
        memset(totals, 0, count * sizeof *totals);
        TRY(pd_totals(profile, ranks, &importer->events.items[event - 1].weights, keys, count,
                      totals));
        for (size_t i = 1; i < count; i++)
            if (totals[i].total.samples)
                TRY(PD_INSERT(importer->writer, PD_TOTALS, pd_id(importer, PD_EVENTS, event),
                              pd_id(importer, PD_FUNCTIONS, i), INT(totals[i].self.samples),
                              INT(totals[i].self.period), INT(totals[i].total.samples),
                              INT(totals[i].total.period)));
    }
    return NULL;
}

/* Events are told apart by name, so a second one of a name becomes "NAME#2". */
static perfdata_error *write_event(struct pd_importer *importer, const struct pd_event *event,
                                   struct pd_map *name_uses)
{
    static const char *const modes[] = {[PERFDATA_UNWIND_SKIP] = "skip",
                                        [PERFDATA_UNWIND_DWARF] = "dwarf",
                                        [PERFDATA_UNWIND_FP] = "fp",
                                        [PERFDATA_UNWIND_KERNEL_FP] = "kernel-fp",
                                        [PERFDATA_UNWIND_LBR] = "lbr"};
    const struct pd_attr *attr = event->attr;
    const char *name = attr ? attr->name : "off-cpu";
    uint64_t hash = pd_hash_bytes(name, strlen(name)), uses = pd_map_get(name_uses, hash) + 1;
    TRY(pd_map_set(name_uses, hash, uses));
    if (uses > 1)
        TRY_ALLOC(
            name = pd_arena_printf(&importer->reader->header.arena, "%s#%u", name, (unsigned)uses));
    bool is_time = !attr || pd_counts_time(attr) || event->role == PD_ROLE_BPF_OFF_CPU;
    bool by_frequency = attr && attr->flags & ATTR_FREQUENCY;
    uint32_t leader = attr && attr->leader ? importer->event_of_attr.items[attr->leader->index] : 0;
    return PD_INSERT(
        importer->writer, PD_EVENTS, pd_id(importer, PD_EVENTS, event - importer->events.items + 1),
        pd_recording_id(importer), TEXT(name), TEXT(is_time ? "nanoseconds" : "count"), INT(!attr),
        INT_IF(attr, attr->type), INT_IF(attr, attr->config), INT_IF(by_frequency, attr->period),
        INT_IF(attr && !by_frequency && attr->period, attr->period),
        pd_id(importer, PD_EVENTS, leader), TEXT(modes[event->unwind]), INT(event->cost.samples),
        INT(event->cost.period));
}

static perfdata_error *write_events(struct pd_importer *importer)
{
    uint32_t number;
    VEC_FOREACH (attr, &importer->reader->header.attrs)
        TRY(pd_import_event(importer, *attr, &number));
    AUTO(pd_map_free) struct pd_map name_uses = {0};
    VEC_FOREACH (event, &importer->events)
        TRY(write_event(importer, event, &name_uses));
    return NULL;
}

struct header_writer {
    struct pd_importer *importer;
    perfdata_error *error;
};

static void write_header_field(void *context, const char *name, const char *value)
{
    struct header_writer *state = context;
    if (!state->error)
        state->error = PD_INSERT(state->importer->writer, PD_HEADERS,
                                 pd_recording_id(state->importer), TEXT(name), TEXT(value));
}

perfdata_error *pd_write_recording(struct pd_importer *importer, const char *path)
{
    const struct pd_header *header = &importer->reader->header;
    const struct pd_tally *tally = &importer->tally;
    TRY(write_events(importer));
    struct header_writer state = {importer};
    TRY(perfdata_reader_header_fields(importer->reader, write_header_field, &state));
    TRY(state.error);
    return PD_INSERT(
        importer->writer, PD_RECORDINGS, pd_recording_id(importer), TEXT(importer->options->label),
        TEXT(path), TEXT(header->hostname), TEXT(header->arch), INT(!header->incomplete),
        INT(pd_lost_samples(tally)), INT(tally->samples), pd_nonzero(tally->first_time),
        pd_nonzero(tally->last_time), INT_IF(header->has_wall_clock, header->wall_offset),
        TEXT(header->os_release), TEXT(header->perf_version), TEXT(header->command_line),
        TEXT(header->cpu_description), TEXT(header->cpu_id), pd_nonzero(header->cpus_online),
        pd_nonzero(header->cpus_available), pd_nonzero(header->total_memory_kb),
        TEXT(header->format), INT(header->compressed));
}
