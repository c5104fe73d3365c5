/* pprof's gzipped protocol buffer. A location is one of our frames, and a mapping one of our
 * objects.
 *
 * To disassemble, pprof turns every address of the profile into one of the file at hand, whichever
 * mapping it is in, so no two objects may overlap. The main program has the addresses of its
 * symbols, which a mapping of the whole address space stands for. Each other file gets a range of
 * its own above all real ones, and code without a file stays where it ran.
 *
 * Messages that follow each other read as one, with their lists joined. So each item is packed as
 * a Profile of its own, and the whole is never in memory. */
#include "analysis/groups.h"
#include "export/output.h"
#include "export/pprof.pb-c.h"

#include <zlib.h>

enum { BATCH = 1 << 16, GZIP_WINDOW = 15 + 16, MEMORY_LEVEL = 8 };

enum { PAGE = 4096, FIRST_RANGE_BIT = 56, RANGE_BITS = 36 };

/* What the samples have of an object. */
struct extent {
    uint64_t samples;         /* once for each of its frames in a stack */
    uint64_t lowest, highest; /* offsets */
    bool has_elf_addresses;
};

struct pprof {
    perfdata_selection *selection;
    const struct pd_profile *profile; /* the selection's, and the frames that it misses */
    FILE *out;
    z_stream gzip;
    VEC(uint8_t) packed;       /* waits to be compressed */
    struct pd_strings strings; /* the table, after its empty first string */
    struct pd_map functions;   /* pprof has one for each of our functions, files and start lines */
    VEC(uint64_t) frame_samples;
    VEC(struct extent) extents; /* by object */
    uint32_t program;           /* the object with the most samples that is one, or 0 */
    VEC(uint64_t) stack;
    uint64_t duration_ns;
};

static void free_pprof(struct pprof *pprof)
{
    deflateEnd(&pprof->gzip);
    VEC_FREE(&pprof->packed);
    pd_strings_free(&pprof->strings);
    pd_map_free(&pprof->functions);
    VEC_FREE(&pprof->frame_samples);
    VEC_FREE(&pprof->extents);
    VEC_FREE(&pprof->stack);
}

static void compress_packed(struct pprof *pprof, int flush)
{
    uint8_t buffer[BATCH / 4];
    pprof->gzip.next_in = pprof->packed.items;
    pprof->gzip.avail_in = pprof->packed.count;
    do {
        pprof->gzip.next_out = buffer;
        pprof->gzip.avail_out = sizeof buffer;
        deflate(&pprof->gzip, flush);
        fwrite(buffer, 1, sizeof buffer - pprof->gzip.avail_out, pprof->out);
    } while (!pprof->gzip.avail_out);
    pprof->packed.count = 0;
}

static perfdata_error *put_part(struct pprof *pprof, const PdPprof__Profile *part)
{
    size_t size = pprof->packed.count + pd_pprof__profile__get_packed_size(part);
    TRY(VEC_RESERVE(&pprof->packed, size + 1));
    pprof->packed.count += pd_pprof__profile__pack(part, pprof->packed.items + pprof->packed.count);
    if (pprof->packed.count >= BATCH)
        compress_packed(pprof, Z_NO_FLUSH);
    return NULL;
}

/* Appends `item` to the profile's list called `list`. */
#define PUT_ITEM(pprof, list, item)                                                                \
    ({                                                                                             \
        PdPprof__Profile part = PD_PPROF__PROFILE__INIT;                                           \
        __auto_type only = (item);                                                                 \
        part.n_##list = 1;                                                                         \
        part.list = &only;                                                                         \
        put_part(pprof, &part);                                                                    \
    })

static perfdata_error *find_string(struct pprof *pprof, const char *text, int64_t *index)
{
    size_t known = pprof->strings.list.count;
    uint32_t number;
    TRY(pd_strings_add(&pprof->strings, text, &number));
    *index = number;
    return number > known ? PUT_ITEM(pprof, string_table, (char *)text) : NULL;
}

static perfdata_error *put_sample_type(struct pprof *pprof, const char *name, const char *unit)
{
    PdPprof__ValueType type = PD_PPROF__VALUE_TYPE__INIT;
    TRY(find_string(pprof, name, &type.type));
    TRY(find_string(pprof, unit, &type.unit));
    return PUT_ITEM(pprof, sample_type, &type);
}

static perfdata_error *put_sample(struct pprof *pprof, PdPprof__Sample sample,
                                  const struct pd_stack_cost *weight)
{
    const struct pd_stack *stacks = pprof->profile->stacks.items;
    pprof->stack.count = 0;
    for (uint32_t stack = weight->stack; stack; stack = stacks[stack].parent)
        TRY(VEC_PUSH(&pprof->stack, stacks[stack].frame));
    VEC_FOREACH (frame, &pprof->stack)
        pprof->frame_samples.items[*frame] += MAX(weight->cost.samples, 1);
    int64_t values[] = {(int64_t)weight->cost.samples, (int64_t)weight->cost.period};
    sample.n_location_id = pprof->stack.count;
    sample.location_id = pprof->stack.items;
    sample.n_value = COUNT_OF(values);
    sample.value = values;
    return PUT_ITEM(pprof, sample, &sample);
}

/* Numbers are labelled as text, which pprof neither scales nor drops when it is 0. */
static perfdata_error *put_task(struct pprof *pprof, const struct pd_group *group)
{
    char pid[24], tid[24];
    snprintf(pid, sizeof pid, "%lld", pd_known_or_minus_one(group->task->pid));
    snprintf(tid, sizeof tid, "%lld", pd_known_or_minus_one(group->task->tid));
    const char *const texts[][2] = {{"pid", pid}, {"tid", tid}, {"comm", group->task->comm}};
    PdPprof__Label labels[COUNT_OF(texts)], *pointers[COUNT_OF(texts)];
    PdPprof__Sample sample = PD_PPROF__SAMPLE__INIT;
    sample.label = pointers;
    for (size_t i = 0; i < COUNT_OF(texts) && texts[i][1]; i++, sample.n_label++) {
        pd_pprof__label__init(pointers[i] = &labels[i]);
        TRY(find_string(pprof, texts[i][0], &labels[i].key));
        TRY(find_string(pprof, texts[i][1], &labels[i].str));
    }
    AUTO_VEC pd_stack_costs stack_costs = {0};
    TRY(pd_group_sum(pprof->selection, group, &stack_costs));
    VEC_FOREACH (summed, &stack_costs) {
        TRY(pd_stop_check_at(pprof->selection->stop, summed - stack_costs.items));
        TRY(put_sample(pprof, sample, summed));
    }
    pprof->duration_ns = MAX(pprof->duration_ns, VEC_LAST(&group->samples)->elapsed_ns);
    return NULL;
}

static perfdata_error *find_function(struct pprof *pprof, struct pd_location location, uint64_t *id)
{
    const struct pd_profile *profile = pprof->profile;
    uint64_t key =
        pd_hash_pair((uint64_t)location.function << 32 | location.file, location.start_line);
    if ((*id = pd_map_get(&pprof->functions, key)))
        return NULL;
    PdPprof__Function function = PD_PPROF__FUNCTION__INIT;
    *id = function.id = pprof->functions.count + 1;
    function.start_line = location.start_line;
    const char *title = pd_function_title(&pprof->strings.arena, profile, location.function);
    TRY_ALLOC(title);
    TRY(find_string(pprof, title, &function.name));
    TRY(find_string(pprof, pd_strings_get(&profile->paths, location.file), &function.filename));
    TRY(pd_map_add(&pprof->functions, key, function.id));
    return PUT_ITEM(pprof, function, &function);
}

static bool is_program(const struct pd_object *object)
{
    return pd_code_kind(object) == PD_CODE_USER && object->path && *object->path == '/' &&
           !strstr(basename(object->path), ".so");
}

static perfdata_error *measure_objects(struct pprof *pprof)
{
    const struct pd_profile *profile = pprof->profile;
    TRY(VEC_EXTEND(&pprof->extents, profile->objects.list.count + 1));
    struct extent *extents = pprof->extents.items;
    for (size_t i = 1; i < profile->frames.count; i++) {
        const struct pd_frame *frame = &profile->frames.items[i];
        struct extent *extent = &extents[frame->object];
        if (!pprof->frame_samples.items[i] || !frame->object)
            continue;
        extent->lowest = MIN(extent->samples ? extent->lowest : UINT64_MAX, pd_frame_inside(frame));
        extent->highest = MAX(extent->highest, pd_frame_inside(frame));
        extent->has_elf_addresses |= frame->elf_address != 0;
        extent->samples += pprof->frame_samples.items[i];
    }
    for (uint32_t i = 1; i < pprof->extents.count; i++)
        if (is_program(pd_object_of(profile, i)) &&
            extents[i].samples > extents[pprof->program].samples)
            pprof->program = i;
    return NULL;
}

/* A range stands for the file as it was mapped, since pprof finds the segment from that. */
static PdPprof__Mapping place_object(const struct pprof *pprof, uint32_t number)
{
    const struct pd_object *object = pd_object_of(pprof->profile, number);
    const struct extent *extent = &pprof->extents.items[number];
    PdPprof__Mapping mapping = PD_PPROF__MAPPING__INIT;
    mapping.memory_limit = UINT64_MAX;
    if (!number || pd_code_kind(object) != PD_CODE_USER ||
        (number == pprof->program && extent->has_elf_addresses))
        return mapping;
    bool is_in_first = object->first.length && object->first.pgoff <= extent->lowest;
    mapping.file_offset = is_in_first ? object->first.pgoff : extent->lowest & -(uint64_t)PAGE;
    mapping.memory_start = BIT(FIRST_RANGE_BIT) + ((uint64_t)number << RANGE_BITS);
    mapping.memory_limit =
        mapping.memory_start +
        MAX(object->first.length, (extent->highest | (PAGE - 1)) + 1 - mapping.file_offset);
    return mapping;
}

/* A caller's address is inside its call, as in the profiles that Go writes. */
static uint64_t address_of(const struct pprof *pprof, const struct pd_frame *frame)
{
    if (!pd_has_place(frame) || pd_came_folded(&pprof->selection->snapshot->recording))
        return 0;
    PdPprof__Mapping mapping = place_object(pprof, frame->object);
    if (mapping.memory_start)
        return mapping.memory_start + pd_frame_inside(frame) - mapping.file_offset;
    if (frame->object && frame->object == pprof->program && !frame->elf_address)
        return 0;
    return (frame->elf_address ?: frame->address ?: frame->offset) - (frame->kind == PD_FRAME_RETURN);
}

static perfdata_error *put_location(struct pprof *pprof, uint32_t number)
{
    const struct pd_profile *profile = pprof->profile;
    const struct pd_frame *frame = &profile->frames.items[number];
    AUTO_FREE PdPprof__Line *lines = calloc(frame->levels, sizeof *lines);
    AUTO_FREE PdPprof__Line **pointers = calloc(frame->levels, sizeof(PdPprof__Line *));
    TRY_ALLOC(lines && pointers);
    for (uint32_t level = 0; level < frame->levels; level++) {
        struct pd_location place = profile->locations.items[frame->first_location + level];
        pd_pprof__line__init(pointers[level] = &lines[level]);
        lines[level].line = place.line;
        TRY(find_function(pprof, place, &lines[level].function_id));
    }
    PdPprof__Location location = PD_PPROF__LOCATION__INIT;
    location.id = number;
    location.mapping_id = frame->object;
    location.address = address_of(pprof, frame);
    location.n_line = frame->levels;
    location.line = pointers;
    return PUT_ITEM(pprof, location, &location);
}

/* It claims to have everything, or pprof would look for the binary to add the rest. */
static perfdata_error *put_mapping(struct pprof *pprof, uint32_t number)
{
    const struct pd_object *object = pd_object_of(pprof->profile, number);
    PdPprof__Mapping mapping = place_object(pprof, number);
    mapping.id = number;
    mapping.has_functions = mapping.has_filenames = true;
    mapping.has_line_numbers = mapping.has_inline_frames = true;
    TRY(find_string(pprof, object->path, &mapping.filename));
    TRY(find_string(pprof, object->files.build_id, &mapping.build_id));
    return PUT_ITEM(pprof, mapping, &mapping);
}

/* pprof takes the first mapping for the program: it names the profile after that, and reads a
 * binary on its command line as that one's file. */
static perfdata_error *put_mappings(struct pprof *pprof)
{
    if (pprof->program)
        TRY(put_mapping(pprof, pprof->program));
    for (uint32_t i = 1; i < pprof->extents.count; i++)
        if (i != pprof->program && pprof->extents.items[i].samples)
            TRY(put_mapping(pprof, i));
    return NULL;
}

static perfdata_error *put_profile(struct pprof *pprof, const pd_groups *tasks)
{
    const perfdata_selection *selection = pprof->selection;
    TRY(PUT_ITEM(pprof, string_table, (char *)""));
    TRY(put_sample_type(pprof, "samples", "count"));
    TRY(put_sample_type(pprof, selection->summary.event, selection->summary.unit));
    VEC_FOREACH (task, tasks)
        TRY(put_task(pprof, task));
    TRY(measure_objects(pprof));
    for (uint32_t i = 1; i < pprof->frame_samples.count; i++)
        if (pprof->frame_samples.items[i])
            TRY(put_location(pprof, i));
    TRY(put_mappings(pprof));
    PdPprof__Profile times = PD_PPROF__PROFILE__INIT;
    times.time_nanos = (int64_t)pd_start_since_epoch(selection);
    times.duration_nanos = (int64_t)pprof->duration_ns;
    return put_part(pprof, &times);
}

perfdata_error *pd_export_pprof(perfdata_selection *selection,
                                const struct perfdata_export_options *options, FILE *out)
{
    (void)options;
    AUTO(pd_groups_free) pd_groups tasks = {0};
    AUTO(free_pprof)
    struct pprof pprof = {.selection = selection, .profile = selection->profile, .out = out};
    TRY(pd_groups_build(selection, PD_BY_TASK, &tasks));
    TRY(VEC_EXTEND(&pprof.frame_samples, pprof.profile->frames.count));
    TRY_ALLOC(deflateInit2(&pprof.gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
                           Z_DEFAULT_STRATEGY) == Z_OK);
    TRY(put_profile(&pprof, &tasks));
    compress_packed(&pprof, Z_FINISH);
    return NULL;
}
