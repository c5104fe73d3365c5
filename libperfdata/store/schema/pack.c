/* Five lists follow each other, each after its length. Every number is LEB128, except in `stacks`.
 *
 *     functions  id, object
 *     paths      id
 *     frames     object, inference << 34 | placement << 2 | kind, offset, address, ELF address,
 *                symbol offset, levels, and for each level: function, path, start line << 32 | line
 *     stacks     the frame, in as many bits as the last frame's number has and at least 8, lowest
 *                first. Eight bytes of padding follow the last whole byte.
 *     branches   for each stack whose parent is not the stack before it: how far it is from the
 *                last such stack, and how far back its parent is
 */
#include "store/schema/pack.h"

#include <endian.h>

/* An address is mostly 0 or the offset. This exchanges the offset and 1, and so undoes itself. */
static uint64_t shorten(uint64_t address, uint64_t offset)
{
    if (!offset)
        return address;
    return address == offset ? 1 : address == 1 ? offset : address;
}

static perfdata_error *pack_frame(const struct pd_profile *profile, const struct pd_frame *frame,
                                  pd_bytes *bytes)
{
    uint64_t offset = frame->kind == PD_FRAME_LABEL ? 0 : frame->offset;
    TRY(pd_reserve_lebs(bytes, 7 + 3 * (size_t)frame->levels));
    pd_put_uleb(bytes, frame->object);
    pd_put_uleb(bytes,
                (uint64_t)frame->inference << 34 | (uint64_t)frame->placement << 2 | frame->kind);
    pd_put_uleb(bytes, offset);
    pd_put_uleb(bytes, shorten(frame->address, offset));
    pd_put_uleb(bytes, shorten(frame->elf_address, offset));
    pd_put_uleb(bytes, frame->symbol_offset);
    pd_put_uleb(bytes, frame->levels);
    for (uint32_t level = 0; level < frame->levels; level++) {
        struct pd_location location = profile->locations.items[frame->first_location + level];
        pd_put_uleb(bytes, location.function);
        pd_put_uleb(bytes, location.file);
        pd_put_uleb(bytes, (uint64_t)location.start_line << 32 | location.line);
    }
    return NULL;
}

static unsigned bits_in_frame(const struct pd_profile *profile)
{
    return 64 - __builtin_clzll((profile->frames.count - 1) | 0x80);
}

static perfdata_error *pack_stacks(const struct pd_profile *profile, pd_bytes *bytes)
{
    uint64_t width = bits_in_frame(profile), count = profile->stacks.count - 1, word = 0;
    TRY(pd_reserve_lebs(bytes, 1));
    pd_put_uleb(bytes, count);
    size_t start = bytes->count;
    TRY(VEC_EXTEND(bytes, start + count * width / 8 + sizeof word));
    for (uint64_t i = 0, bit = 0; i < count; i++, bit += width) {
        word |= (uint64_t)profile->stacks.items[i + 1].frame << bit % 8;
        uint64_t stored = htole64(word);
        memcpy(&bytes->items[start + bit / 8], &stored, sizeof stored);
        word >>= (bit % 8 + width) / 8 * 8;
    }
    return NULL;
}

static perfdata_error *pack_branches(const struct pd_profile *profile, pd_bytes *bytes)
{
    const struct pd_stack *stacks = profile->stacks.items;
    size_t count = 0;
    for (size_t i = 1; i < profile->stacks.count; i++)
        count += stacks[i].parent != i - 1;
    TRY(pd_reserve_lebs(bytes, 1 + 2 * count));
    pd_put_uleb(bytes, count);
    for (size_t i = 1, last = 0; i < profile->stacks.count; i++) {
        if (stacks[i].parent != i - 1) {
            pd_put_uleb(bytes, i - last);
            pd_put_uleb(bytes, i - stacks[i].parent);
            last = i;
        }
    }
    return NULL;
}

perfdata_error *pd_pack_profile(const struct pd_profile *profile, const struct pd_name_ids *ids,
                                pd_bytes *bytes)
{
    TRY(pd_reserve_lebs(bytes, 3 + 2 * ids->functions.count + ids->paths.count));
    pd_put_uleb(bytes, ids->functions.count - 1);
    for (size_t i = 1; i < ids->functions.count; i++) {
        pd_put_uleb(bytes, ids->functions.items[i]);
        pd_put_uleb(bytes, profile->functions.items[i].object);
    }
    pd_put_uleb(bytes, ids->paths.count - 1);
    for (size_t i = 1; i < ids->paths.count; i++)
        pd_put_uleb(bytes, ids->paths.items[i]);
    pd_put_uleb(bytes, profile->frames.count - 1);
    for (size_t i = 1; i < profile->frames.count; i++)
        TRY(pack_frame(profile, &profile->frames.items[i], bytes));
    TRY(pack_stacks(profile, bytes));
    return pack_branches(profile, bytes);
}

/* Each item takes a byte at least, so memory follows the bytes and not what they claim. */
static size_t take_length(struct pd_cursor *in)
{
    return pd_bounded_uleb(in, 0, MIN(pd_left(in), (size_t)INT32_MAX));
}

static perfdata_error *unpack_names(struct pd_cursor *in, struct pd_profile *profile,
                                    struct pd_name_ids *ids)
{
    TRY(VEC_EXTEND(&ids->functions, 1));
    TRY(VEC_EXTEND(&ids->paths, 1));
    for (size_t left = take_length(in); left && !in->failed; left--) {
        TRY(VEC_PUSH(&ids->functions, pd_bounded_uleb(in, 1, INT64_MAX)));
        TRY(VEC_PUSH(
            &profile->functions,
            (struct pd_function){.object = pd_bounded_uleb(in, 0, profile->objects.list.count)}));
    }
    for (size_t left = take_length(in); left && !in->failed; left--)
        TRY(VEC_PUSH(&ids->paths, pd_bounded_uleb(in, 1, INT64_MAX)));
    return NULL;
}

static perfdata_error *unpack_frame(struct pd_cursor *in, struct pd_profile *profile,
                                    const struct pd_name_ids *ids)
{
    struct pd_frame frame = {.first_location = profile->locations.count};
    frame.object = pd_bounded_uleb(in, 0, profile->objects.list.count);
    uint64_t placed_kind = pd_uleb(in);
    frame.placement = placed_kind >> 2;
    frame.kind = placed_kind & 3;
    frame.inference = placed_kind >> 34 & 3;
    frame.offset = pd_uleb(in);
    frame.address = shorten(pd_uleb(in), frame.offset);
    frame.elf_address = shorten(pd_uleb(in), frame.offset);
    frame.symbol_offset = pd_uleb(in);
    frame.levels =
        pd_bounded_uleb(in, 1, MIN((uint32_t)UINT16_MAX, UINT32_MAX - frame.first_location));
    for (uint32_t level = 0; level < frame.levels && !in->failed; level++) {
        struct pd_location location = {.function =
                                           pd_bounded_uleb(in, 1, ids->functions.count - 1)};
        location.file = pd_bounded_uleb(in, 0, ids->paths.count - 1);
        uint64_t lines = pd_uleb(in);
        location.line = lines;
        location.start_line = lines >> 32;
        TRY(VEC_PUSH(&profile->locations, location));
    }
    return VEC_PUSH(&profile->frames, frame);
}

static perfdata_error *unpack_frames(struct pd_cursor *from, struct pd_profile *profile,
                                     const struct pd_name_ids *ids)
{
    struct pd_cursor in = *from; /* a copy can stay in registers */
    size_t count = take_length(&in);
    TRY(VEC_RESERVE_LARGE(&profile->frames, count + 1));
    TRY(VEC_RESERVE(&profile->locations, count + 1));
    for (; count && !in.failed; count--)
        TRY(unpack_frame(&in, profile, ids));
    *from = in;
    return NULL;
}

static perfdata_error *unpack_stacks(struct pd_cursor *in, struct pd_profile *profile)
{
    uint64_t width = bits_in_frame(profile), count = take_length(in), highest = 0;
    const uint8_t *bytes = pd_take(in, count * width / 8 + sizeof(uint64_t));
    if (!bytes || !count)
        return NULL;
    TRY(VEC_RESERVE_LARGE(&profile->stacks, count + 1));
    struct pd_stack *stacks = profile->stacks.items;
    for (uint64_t i = 0, bit = 0; i < count; i++, bit += width) {
        uint64_t word = pd_load(&bytes[bit / 8], 8, HOST_IS_BIG_ENDIAN);
        uint64_t frame = word >> bit % 8 & (BIT(width) - 1);
        highest = MAX(highest, frame - 1); /* frame 0 counts as too high */
        stacks[i + 1] = (struct pd_stack){.parent = i, .frame = frame};
    }
    in->failed |= highest >= profile->frames.count - 1;
    profile->stacks.count = count + 1;
    return NULL;
}

static void unpack_branches(struct pd_cursor *from, struct pd_profile *profile)
{
    struct pd_cursor in = *from;
    for (size_t left = take_length(&in), stack = 0; left && !in.failed; left--) {
        stack += pd_bounded_uleb(&in, 1, profile->stacks.count - 1 - stack);
        profile->stacks.items[stack].parent = stack - pd_bounded_uleb(&in, 1, stack);
    }
    *from = in;
}

perfdata_error *pd_unpack_profile(const pd_bytes *bytes, struct pd_profile *profile,
                                  struct pd_name_ids *ids)
{
    struct pd_cursor in = pd_cursor(bytes->items, bytes->count, false);
    TRY(unpack_names(&in, profile, ids));
    TRY(unpack_frames(&in, profile, ids));
    TRY(unpack_stacks(&in, profile));
    unpack_branches(&in, profile);
    return in.failed || pd_left(&in) ? pd_damaged("%s", "a recording's stacks make no sense")
                                     : NULL;
}
