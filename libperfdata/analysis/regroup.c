#include "analysis/regroup.h"

#include "names/canonical.h"
#include "names/pieces.h"

#include <inttypes.h>

enum {
    BLOCK = 1024
}; /* the size of a range, in an object that does not say where functions start */

perfdata_error *pd_merged_name(struct pd_arena *arena, struct pd_function function,
                               enum perfdata_merge merge, const char **name)
{
    bool is_instance = false;
    *name = function.name;
    if (function.name && merge == PERFDATA_MERGE_INSTANCES)
        TRY(pd_is_instance(function.name, &is_instance));
    if (is_instance)
        *name = function.short_name;
    return merge && !is_instance
               ? pd_canonical_name(arena, function.name, function.short_name, name)
               : NULL;
}

struct merger {
    struct pd_edited_profile *edited;
    struct pd_strings texts;
    struct pd_map functions; /* by the numbers of an object's path and of a merged name */
};

static void free_merger(struct merger *merger)
{
    pd_strings_free(&merger->texts);
    pd_map_free(&merger->functions);
}

static perfdata_error *find_merged(struct merger *merger, uint32_t number, const char *name)
{
    struct pd_edited_profile *edited = merger->edited;
    struct pd_function function = edited->profile.functions.items[number];
    uint32_t path, text, *merged = &edited->merged_into[number];
    TRY(pd_strings_add(&merger->texts, pd_function_object(&edited->profile, number)->path, &path));
    TRY(pd_strings_add(&merger->texts, name, &text));
    uint64_t key = (uint64_t)path << 32 | text;
    if ((*merged = pd_map_get(&merger->functions, key)))
        return NULL;
    *merged = number;
    if (!pd_same_text(name, function.name)) {
        function.name = name;
        TRY(pd_edited_add_function(edited, function, merged));
    }
    return pd_map_add(&merger->functions, key, *merged);
}

perfdata_error *pd_merge_functions(struct pd_edited_profile *edited, enum perfdata_merge merge)
{
    AUTO(free_merger) struct merger merger = {.edited = edited};
    size_t count = edited->profile.functions.count;
    TRY(pd_edited_own_names(edited));
    TRY_ALLOC(edited->merged_into = calloc(count, sizeof *edited->merged_into));
    edited->merged_count = count;
    for (uint32_t i = 1; i < count; i++) {
        const char *name;
        TRY(pd_merged_name(&edited->arena, edited->profile.functions.items[i], merge, &name));
        TRY(find_merged(&merger, i, name));
    }
    VEC_FOREACH (location, &edited->profile.locations)
        location->function = edited->merged_into[location->function];
    return NULL;
}

struct range {
    uint64_t first, last;
    uint32_t unnamed, function; /* which it was a part of, and which it becomes */
};

struct splitter {
    struct pd_edited_profile *edited;
    bool *knows_starts; /* by unnamed function */
    VEC(struct range) ranges;
    struct pd_map places; /* in `ranges`, from 1, by a hash of its first two members */
};

static void free_splitter(struct splitter *splitter)
{
    free(splitter->knows_starts);
    VEC_FREE(&splitter->ranges);
    pd_map_free(&splitter->places);
}

/* NULL if the frame has a name. */
static struct pd_location *unnamed_location(struct pd_profile *profile,
                                            const struct pd_frame *frame)
{
    if (!frame->levels)
        return NULL;
    struct pd_location *location =
        &profile->locations.items[frame->first_location + frame->levels - 1];
    return profile->functions.items[location->function].name ? NULL : location;
}

static perfdata_error *find_range(struct splitter *splitter, const struct pd_frame *frame,
                                  uint32_t unnamed, struct range **result)
{
    uint64_t address = frame->elf_address ?: frame->offset;
    uint64_t inside = address - (frame->kind == PD_FRAME_RETURN);
    struct range range = {.first = splitter->knows_starts[unnamed] ? address - frame->symbol_offset
                                                                   : inside - inside % BLOCK,
                          .last = inside,
                          .unnamed = unnamed};
    uint64_t hash = pd_hash_pair(range.first, unnamed);
    MAP_FOREACH_MATCH (slot, &splitter->places, hash) {
        PD_ASSUME(splitter->ranges.items);
        *result = &splitter->ranges.items[slot->value - 1];
        if ((*result)->first == range.first && (*result)->unnamed == unnamed) {
            (*result)->last = MAX((*result)->last, inside);
            return NULL;
        }
    }
    TRY(VEC_PUSH(&splitter->ranges, range));
    *result = VEC_LAST(&splitter->ranges);
    return pd_map_add(&splitter->places, hash, splitter->ranges.count);
}

static perfdata_error *name_range(struct pd_edited_profile *edited, struct range *range)
{
    const char *path = pd_function_object(&edited->profile, range->unnamed)->path;
    struct pd_function function = edited->profile.functions.items[range->unnamed];
    function.name = function.short_name =
        pd_arena_printf(&edited->arena, "[%s%s0x%" PRIx64 "..0x%" PRIx64 "]",
                        path ? basename(path) : "", path ? "+" : "", range->first, range->last);
    return pd_edited_add_function(edited, function, &range->function);
}

perfdata_error *pd_split_unnamed(struct pd_edited_profile *edited)
{
    struct pd_profile *profile = &edited->profile;
    AUTO(free_splitter) struct splitter splitter = {.edited = edited};
    struct pd_location *location;
    struct range *range;
    TRY(pd_edited_own_names(edited));
    TRY_ALLOC(splitter.knows_starts = calloc(profile->functions.count, sizeof(bool)));
    VEC_FOREACH (frame, &profile->frames)
        if ((location = unnamed_location(profile, frame)))
            splitter.knows_starts[location->function] |= frame->symbol_offset > 1;
    VEC_FOREACH (frame, &profile->frames)
        if ((location = unnamed_location(profile, frame)))
            TRY(find_range(&splitter, frame, location->function, &range));
    VEC_FOREACH (item, &splitter.ranges)
        TRY(name_range(edited, item));
    VEC_FOREACH (frame, &profile->frames) {
        if ((location = unnamed_location(profile, frame))) {
            TRY(find_range(&splitter, frame, location->function, &range));
            location->function = range->function;
        }
    }
    return NULL;
}
