#include "analysis/parts.h"

#include "base/sort.h"

/* A frame of the function. */
struct hit {
    uint64_t order;  /* the number of its part, and then its offset */
    uint64_t offset; /* in the part */
    uint32_t frame, part, place;
    const struct pd_stored_range *range; /* or NULL */
};

/* The work on one recording. */
struct survey {
    struct pd_parts *parts;
    perfdata_selection *selection;
    const struct pd_profile *profile;
    pd_stored_ranges ranges;
    VEC(struct hit) hits;
    uint32_t *hit_of;      /* by frame, from 1 */
    VEC(bool) is_selected; /* by the number of a sample */
};

static void free_survey(struct survey *survey)
{
    VEC_FREE(&survey->ranges);
    VEC_FREE(&survey->hits);
    VEC_FREE(&survey->is_selected);
    free(survey->hit_of);
}

/* The innermost range around the frame, or NULL. The ranges are in the order of their offsets. */
static const struct pd_stored_range *find_range(const struct survey *survey,
                                                const struct pd_frame *frame, uint64_t inside)
{
    bool is_jit = pd_object_of(survey->profile, frame->object)->kind == PD_OBJECT_JIT;
    for (size_t i = VEC_COUNT_UP_TO(&survey->ranges, inside); i--;) {
        const struct pd_stored_range *range = &survey->ranges.items[i];
        if (inside - range->offset >= PD_LARGEST_EXCERPT)
            break;
        if (range->content_id && range->object == frame->object &&
            inside - range->offset < range->size &&
            range->placement == (is_jit ? frame->placement : 0))
            return range;
    }
    return NULL;
}

static const char *why_no_code(const struct pd_recording *recording, const struct pd_object *object)
{
    if (pd_came_folded(recording))
        return "folded stacks have only names; give the recording that they were made from";
    if (object->kind == PD_OBJECT_JIT)
        return "JIT code comes only from a jitdump, such as `node --perf-prof` writes";
    if (pd_is_kernel_object(object))
        return "kernel code needs an import with --vmlinux, or `perf record --kcore`";
    if (object->files.status < PD_UNVERIFIED)
        return "its file was not found; supply it to `perfdata symbolize`";
    return "the import left it out, or had only a debug file; `perfdata symbolize --all-code` adds "
           "it from the binary";
}

static perfdata_error *find_part(struct survey *survey, const struct pd_frame *frame,
                                 const struct pd_stored_range *range, uint32_t *number)
{
    const struct pd_profile *profile = survey->profile;
    struct pd_parts *parts = survey->parts;
    struct pd_arena *arena = &parts->report->arena;
    const struct pd_object *object = pd_object_of(profile, frame->object);
    const struct pd_function *function =
        &profile->functions
             .items[profile->locations.items[frame->first_location + frame->levels - 1].function];
    struct pd_part part = {.recording_id = survey->selection->summary.recording_id,
                           .content_id = range ? range->content_id : 0,
                           .address = range ? range->address : 0};
    if (!range)
        parts->why_no_code = why_no_code(&parts->report->selection->snapshot->recording, object);
    for (*number = parts->list.count; (*number)--;) {
        const struct pd_part *known = &parts->list.items[*number];
        if (known->content_id == part.content_id && known->address == part.address &&
            pd_same_text(known->object, object->path) &&
            (range || pd_same_text(known->function, function->name)))
            return NULL;
    }
    TRY(pd_copy_text(arena, function->name, &part.function));
    TRY(pd_copy_text(arena, function->short_name, &part.short_function));
    TRY(pd_copy_text(arena, object->path, &part.object));
    *number = parts->list.count;
    return VEC_PUSH(&parts->list, part);
}

/* A caller is at the instruction that has the byte before its return address. */
static perfdata_error *find_hits(struct survey *survey, const bool *marks)
{
    const struct pd_profile *profile = survey->profile;
    for (uint32_t i = 1; i < profile->frames.count; i++) {
        const struct pd_frame *frame = &profile->frames.items[i];
        TRY(pd_stop_check_at(survey->selection->stop, i));
        if (!pd_has_place(frame) || !pd_marked_levels(profile, marks, i))
            continue;
        uint64_t inside = pd_frame_inside(frame);
        const struct pd_stored_range *range = find_range(survey, frame, inside);
        struct hit hit = {.frame = i, .range = range,
                          .offset = range ? inside - range->offset
                                          : frame->elf_address ?: frame->address ?: frame->offset};
        TRY(find_part(survey, frame, range, &hit.part));
        hit.order = (uint64_t)hit.part << 32 | (range ? hit.offset : 0);
        TRY(VEC_PUSH(&survey->hits, hit));
    }
    return VEC_SORT(&survey->hits);
}

struct operand_taker {
    struct pd_part *part;
    struct pd_arena *arena;
};

static perfdata_error *take_operand(void *context, uint64_t distance, const char *operand)
{
    const struct operand_taker *taker = context;
    size_t count = VEC_COUNT_UP_TO(&taker->part->listing, distance);
    return count && taker->part->listing.items[count - 1].offset == distance
               ? pd_copy_text(taker->arena, operand, &taker->part->spots.items[count - 1].operand)
               : NULL;
}

/* A sample shows where an instruction starts, which gets the listing past data in the code. */
static perfdata_error *disassemble(struct survey *survey, const struct hit *hit)
{
    struct pd_part *part = &survey->parts->list.items[hit->part];
    AUTO_VEC pd_bytes packed = {0};
    AUTO_VEC VEC(uint64_t) starts = {0};
    for (const struct hit *next = hit; next <= VEC_LAST(&survey->hits) && next->part == hit->part;
         next++)
        if (survey->profile->frames.items[next->frame].kind == PD_FRAME_IP)
            TRY(VEC_PUSH(&starts, next->offset));
    TRY(pd_stop_check(survey->selection->stop));
    TRY(pd_load_content(survey->selection->db, part->content_id, &packed));
    TRY(pd_excerpt_unpack(&part->excerpt, pd_cursor(packed.items, packed.count, false)));
    TRY(pd_disassemble(&survey->parts->disassembler, &part->excerpt, part->address, starts.items,
                       starts.count, &part->listing));
    TRY(VEC_EXTEND(&part->spots, part->listing.count));
    return pd_visit_operands(survey->selection->db, survey->selection->summary.recording_id,
                             hit->range->object, hit->range->offset, hit->range->size, take_operand,
                             &(struct operand_taker){part, &survey->parts->report->arena});
}

const char *pd_extend_chain(struct pd_arena *arena, const char *chain, const char *callee,
                            const char *file, uint32_t line)
{
    enum { LONGEST_CHAIN = 4096 };
    if (chain && strlen(chain) > LONGEST_CHAIN)
        chain = "...";
    if (!file)
        return pd_arena_printf(arena, "%s%s%s", chain ?: "", chain ? " > " : "", callee);
    return pd_arena_printf(arena, "%s%s%s (%s:%u)", chain ?: "", chain ? " > " : "", callee,
                           basename(file), line);
}

static perfdata_error *describe_spot(const struct survey *survey, const struct pd_frame *frame,
                                     struct pd_spot *spot)
{
    const struct pd_profile *profile = survey->profile;
    struct pd_arena *arena = &survey->parts->report->arena;
    const struct pd_location *chain = &profile->locations.items[frame->first_location];
    spot->line = chain->line;
    spot->chain = NULL;
    for (size_t level = frame->levels - 1; level--;)
        TRY_ALLOC(spot->chain = pd_extend_chain(
                      arena, spot->chain,
                      profile->functions.items[chain[level].function].short_name ?: "[unknown]",
                      pd_strings_get(&profile->paths, chain[level + 1].file),
                      chain[level + 1].line));
    return pd_copy_text(arena, pd_strings_get(&profile->paths, chain->file), &spot->file);
}

static perfdata_error *place_hit(struct survey *survey, struct hit *hit)
{
    struct pd_part *part = &survey->parts->list.items[hit->part];
    if (part->content_id && !part->listing.count)
        TRY(disassemble(survey, hit));
    if (part->content_id) {
        hit->place = VEC_COUNT_UP_TO(&part->listing, hit->offset) - 1;
    } else {
        while (hit->place < part->listing.count &&
               part->listing.items[hit->place].offset != hit->offset)
            hit->place++;
        if (hit->place == part->listing.count)
            TRY(VEC_PUSH(&part->listing, (struct pd_listed){.offset = hit->offset}));
        TRY(VEC_EXTEND(&part->spots, part->listing.count));
    }
    return describe_spot(survey, &survey->profile->frames.items[hit->frame],
                         &part->spots.items[hit->place]);
}

static struct pd_spot *spot_of(const struct survey *survey, const struct hit *hit)
{
    return &survey->parts->list.items[hit->part].spots.items[hit->place];
}

/* The key of an instruction is 1 more than the number of its first hit. All other code has key 1,
 * or its cost would go to the call that led to it. */
static perfdata_error *add_costs(struct survey *survey)
{
    const struct pd_profile *profile = survey->profile;
    AUTO(pd_map_free) struct pd_map firsts = {0};
    AUTO_FREE uint32_t *keys = calloc(profile->frames.count, sizeof *keys);
    AUTO_FREE struct pd_total *totals = NULL;
    TRY_ALLOC(keys);
    for (size_t i = 1; i < profile->frames.count; i++)
        keys[i] = 1;
    VEC_FOREACH (hit, &survey->hits) {
        uint64_t spot = (uint64_t)hit->part << 32 | hit->place;
        if (!pd_map_get(&firsts, spot))
            TRY(pd_map_add(&firsts, spot, survey->hit_of[hit->frame] + 1));
        keys[hit->frame] = pd_map_get(&firsts, spot);
    }
    TRY(pd_sum_by_frame(survey->selection->profile, &survey->selection->stack_costs,
                        (struct pd_keys){.of_location = keys, .count = survey->hits.count + 2},
                        survey->selection->stop, &totals));
    for (size_t i = 0; i < survey->hits.count; i++) {
        struct pd_spot *spot = spot_of(survey, &survey->hits.items[i]);
        struct pd_part *part = &survey->parts->list.items[survey->hits.items[i].part];
        pd_cost_add(&spot->cost.self, totals[i + 2].self);
        pd_cost_add(&spot->cost.total, totals[i + 2].total);
        part->period += totals[i + 2].total.period;
    }
    return NULL;
}

static perfdata_error *mark_selected(struct survey *survey)
{
    AUTO(pd_scan_free) struct pd_scan scan = {.selection = survey->selection};
    do {
        TRY(pd_scan_next(&scan));
        VEC_FOREACH (sample, &scan.samples) {
            TRY(VEC_EXTEND(&survey->is_selected, (size_t)sample->number + 1));
            survey->is_selected.items[sample->number] = true;
        }
    } while (scan.origin);
    return VEC_EXTEND(&survey->is_selected, 1);
}

static perfdata_error *count_branch(void *context, const struct pd_stored_branch *branch)
{
    struct survey *survey = context;
    if (!survey->is_selected.count)
        TRY(mark_selected(survey));
    if (branch->sample >= survey->is_selected.count || !survey->is_selected.items[branch->sample])
        return NULL;
    survey->parts->has_branches = true;
    survey->parts->has_predictions |= branch->mispredicted.type != PD_NULL;
    uint32_t number =
        branch->from_frame < survey->profile->frames.count ? survey->hit_of[branch->from_frame] : 0;
    if (number) {
        struct pd_spot *spot = spot_of(survey, &survey->hits.items[number - 1]);
        spot->taken++;
        spot->mispredicted += pd_integer_of(branch->mispredicted) != 0;
    }
    return NULL;
}

static perfdata_error *add_recording(struct pd_parts *parts, perfdata_selection *selection,
                                     const bool *marks)
{
    AUTO(free_survey)
    struct survey survey = {.parts = parts, .selection = selection, .profile = selection->profile};
    int64_t id = selection->summary.recording_id;
    TRY(pd_selection_sum(selection));
    TRY(pd_load_ranges(selection->db, id, &survey.ranges));
    TRY(VEC_SORT(&survey.ranges));
    TRY(find_hits(&survey, marks));
    TRY_ALLOC(survey.hit_of = calloc(survey.profile->frames.count, sizeof *survey.hit_of));
    VEC_FOREACH (hit, &survey.hits) {
        TRY(place_hit(&survey, hit));
        survey.hit_of[hit->frame] = hit - survey.hits.items + 1;
    }
    TRY(add_costs(&survey));
    return selection->choice.derived ? NULL
                                     : pd_visit_branches(selection->db, id, count_branch, &survey);
}

/* Of a sum, those that lack the event or the function have no part. */
static perfdata_error *add_one_of_sum(struct pd_parts *parts, int64_t id)
{
    const perfdata_selection *sum = parts->report->selection;
    struct perfdata_filter filter = sum->filter;
    AUTO(pd_selection_cleanup) perfdata_selection *selection = NULL;
    AUTO_FREE bool *marks = NULL;
    filter.event = filter.event ?: sum->summary.event;
    perfdata_error *error = pd_select_recording(sum->db, id, &filter, &selection);
    error = error ?: pd_selection_load(selection);
    error = error
                ?: pd_require_functions(&selection->transformed, parts->report->options.function,
                                        &marks);
    if (!error)
        return add_recording(parts, selection, marks);
    if (perfdata_error_kind(error) != PERFDATA_ERROR_ARGUMENT)
        return error;
    perfdata_error_free(error);
    return NULL;
}

perfdata_error *pd_find_parts(struct pd_parts *parts)
{
    if (parts->report->selection->filter.by)
        return pd_refuse_keys(&parts->report->selection->filter, "instructions");
    struct pd_report *report = parts->report;
    AUTO_FREE bool *marks = NULL;
    parts->disassembler = (struct pd_disassembler){.arena = &report->arena,
                                                   .in_intel_syntax = report->options.intel_syntax};
    TRY(pd_report_marks(report, &marks));
    if (report->selection->recordings.count == 1)
        return add_recording(parts, report->selection, marks);
    VEC_FOREACH (id, &report->selection->recordings)
        TRY(add_one_of_sum(parts, *id));
    return NULL;
}

void pd_parts_free(struct pd_parts *parts)
{
    VEC_FOREACH (part, &parts->list) {
        pd_excerpt_free(&part->excerpt);
        VEC_FREE(&part->listing);
        VEC_FREE(&part->spots);
    }
    VEC_FREE(&parts->list);
    pd_disassembler_free(&parts->disassembler);
}
