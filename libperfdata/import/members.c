#include "import/members.h"

#include "base/sort.h"
#include "types/debug_info.h"
#include "types/operands.h"

struct place {
    uint64_t offset;
    uint32_t object;
};

struct function {
    uint64_t address;
    const struct pd_code_origin *origin;
};

struct handover {
    struct pd_sink *sink;
    VEC(struct place) sampled; /* of all objects, in order */

    uint32_t object;
    VEC(struct function) functions;
    VEC(uint64_t) starts;
    pd_bytes code;
    struct pd_arena texts;
};

static void free_handover(struct handover *handover)
{
    VEC_FREE(&handover->sampled);
    VEC_FREE(&handover->functions);
    VEC_FREE(&handover->starts);
    VEC_FREE(&handover->code);
    pd_arena_free(&handover->texts);
}

static bool has_sample(const struct handover *handover, uint64_t offset, uint64_t size)
{
    const struct place *places = handover->sampled.items;
    for (size_t i = VEC_COUNT_UP_TO(&handover->sampled, offset + size - 1);
         i-- && places[i].offset >= offset;)
        if (places[i].object == handover->object)
            return true;
    return false;
}

static perfdata_error *read_code(void *context, size_t number, struct pd_cursor *bytes)
{
    struct handover *handover = context;
    const struct pd_code_origin *origin = handover->functions.items[number].origin;
    TRY(VEC_EXTEND(&handover->code, origin->size));
    bool was_read =
        pd_elf_read(origin->file, handover->code.items, origin->size, origin->file_offset);
    *bytes = pd_cursor(handover->code.items, was_read ? origin->size : 0, false);
    return pd_elf_release_fd(origin->file);
}

static perfdata_error *give(struct handover *handover, uint64_t offset, bool is_exact,
                            const struct pd_operand *operand)
{
    const char *texts[] = {operand->text, operand->type, operand->member};
    if (operand->effect.accesses && !operand->member)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (texts[i])
            TRY_ALLOC(texts[i] = pd_valid_text(&handover->texts, texts[i], strlen(texts[i])));
    return pd_sink_row(handover->sink,
                       (struct pd_operand_row){pd_integer(handover->object), pd_integer(offset),
                                               pd_integer(is_exact), pd_string(texts[0]),
                                               pd_string(texts[1]), pd_string(texts[2])});
}

static perfdata_error *take(void *context, size_t number, const pd_operands *operands)
{
    struct handover *handover = context;
    VEC_FOREACH (operand, operands) {
        uint64_t offset = handover->functions.items[number].origin->offset + operand->offset;
        bool is_sampled = has_sample(handover, offset, 1);
        if (is_sampled || operand->text)
            TRY(give(handover, offset, true, operand));
        if (is_sampled && operand->before != PD_SEVERAL_BEFORE)
            TRY(give(handover, offset, false, &operands->items[operand->before]));
    }
    pd_arena_free(&handover->texts);
    return NULL;
}

static perfdata_error *give_object(struct handover *handover,
                                   const struct pd_code_extractor *extractor)
{
    handover->functions.count = handover->starts.count = 0;
    VEC_FOREACH (range, &extractor->ranges) {
        const struct pd_code_origin *origin = &range->origin;
        if (origin->native && origin->native->dwarf.dwarf &&
            has_sample(handover, origin->offset, origin->size))
            TRY(VEC_PUSH(&handover->functions, (struct function){origin->native_address, origin}));
    }
    TRY(VEC_SORT(&handover->functions));
    VEC_FOREACH (function, &handover->functions)
        TRY(VEC_PUSH(&handover->starts, function->address));
    return pd_name_operands(
        &(struct pd_operand_request){extractor->resolver->binary, handover->starts.items,
                                     handover->starts.count, handover, read_code, take});
}

perfdata_error *pd_hand_over_members(struct pd_sink *sink, const struct pd_symbolizer *symbolizer)
{
    AUTO(free_handover) struct handover handover = {.sink = sink};
    const struct pd_profile *profile = symbolizer->profile;
    VEC_FOREACH (frame, &profile->frames)
        if (frame->kind == PD_FRAME_IP && frame->object)
            TRY(VEC_PUSH(&handover.sampled, (struct place){frame->offset, frame->object}));
    TRY(VEC_SORT(&handover.sampled));
    for (handover.object = 1; handover.object <= profile->objects.list.count; handover.object++) {
        const struct pd_code_extractor *extractor =
            pd_symbolizer_extractor(symbolizer, handover.object);
        perfdata_error *error = extractor ? give_object(&handover, extractor) : NULL;
        bool is_optional = symbolizer->finder->options->members == PERFDATA_MEMBERS_READABLE;
        TRY(is_optional ? pd_unless_unreadable(error) : error);
    }
    return NULL;
}
