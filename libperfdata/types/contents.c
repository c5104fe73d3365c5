#include "types/contents.h"

enum { LONGEST_NAME = 100 };

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
    while (b) {
        a %= b;
        SWAP(a, b);
    }
    return a;
}

static uint64_t distance(int64_t a, int64_t b)
{
    return a < b ? (uint64_t)b - a : (uint64_t)a - b;
}

struct pd_contents pd_contents_add(struct pd_contents a, struct pd_contents b)
{
    if (a.base == PD_NUMBER)
        SWAP(a, b);
    if (b.base != PD_NUMBER || __builtin_add_overflow(a.offset, b.offset, &a.offset))
        return PD_ANYTHING;
    if (a.origin && a.origin == b.origin &&
        !__builtin_add_overflow(a.multiple, b.multiple, &a.multiple)) {
        a.stride = distance(a.multiple, 0);
        return a;
    }
    if (b.stride) {
        a.origin = a.stride ? 0 : b.origin;
        a.multiple = b.multiple;
    }
    a.stride = common_divisor(a.stride, b.stride);
    return a;
}

struct pd_contents pd_contents_times(struct pd_contents a, int64_t factor)
{
    if (factor == 1)
        return a;
    if (a.base != PD_NUMBER)
        a = PD_ANYTHING;
    return __builtin_mul_overflow(a.offset, factor, &a.offset) ||
                   __builtin_mul_overflow(a.multiple, factor, &a.multiple) ||
                   __builtin_mul_overflow(a.stride, distance(factor, 0), &a.stride)
               ? PD_ANYTHING
               : a;
}

static bool is_null(struct pd_contents a)
{
    return a.base == PD_NUMBER && !a.offset && !a.stride;
}

static bool have_one_base(struct pd_variables *variables, struct pd_contents a,
                          struct pd_contents b)
{
    struct pd_placed_variable first, second;
    if (a.base != b.base || a.type != b.type)
        return false;
    return a.base != PD_ADDRESS || a.offset == b.offset ||
           (pd_global_at(variables, a.offset, &first) &&
            pd_global_at(variables, b.offset, &second) && first.start == second.start);
}

/* A pointer that may be null is still that pointer. */
bool pd_contents_join(struct pd_variables *variables, struct pd_contents *known,
                      struct pd_contents other)
{
    struct pd_contents before = *known;
    if (is_null(other) && known->base == PD_OBJECT)
        return false;
    if (is_null(*known) && other.base == PD_OBJECT) {
        *known = other;
    } else if (!have_one_base(variables, *known, other)) {
        *known = PD_ANYTHING;
    } else {
        known->stride = common_divisor(common_divisor(known->stride, other.stride),
                                       distance(known->offset, other.offset));
        if (!known->name || !other.name || known->names_object != other.names_object ||
            strcmp(known->name, other.name) != 0)
            known->name = NULL;
    }
    known->origin = 0;
    return known->base != before.base || known->stride != before.stride ||
           known->name != before.name;
}

struct pd_contents pd_contents_choose(struct pd_types *types, struct pd_contents older,
                                      struct pd_contents newer, bool peers)
{
    if (older.base != PD_OBJECT)
        return newer;
    int64_t inward = (int64_t)((uint64_t)older.offset - newer.offset);
    if (older.type == newer.type) { /* the name that the source has, in a loop that was seen */
        newer.stride = !inward && older.stride >= older.type->size ? older.stride : 0;
        return peers && older.name ? older : newer;
    }
    bool are_structs[] = {older.type->kind >= PD_ARRAY, newer.type->kind >= PD_ARRAY};
    if (are_structs[0] != are_structs[1]) /* a char * serves to reach anything */
        return are_structs[0] ? older : newer;
    if (pd_type_contains(types, older.type, inward, newer.type))
        return older;
    return peers && !pd_type_contains(types, newer.type, (int64_t) - (uint64_t)inward, older.type)
               ? PD_ANYTHING
               : newer;
}

/* Bytes past the end of a struct can be a larger one that begins like it. They count as the next
 * element only where the code was seen to step by its size. */
static bool take_element(struct pd_types *types, struct pd_contents address,
                         struct pd_extent_in_type *bytes)
{
    int64_t size = (int64_t)address.type->size;
    if (!size || address.names_object || address.type->kind == PD_ARRAY ||
        pd_type_is_open_ended(types, address.type))
        return false;
    bool steps = address.stride && address.stride % size == 0;
    if (address.type->kind < PD_ARRAY && bytes->size == (uint64_t)size) {
        *bytes = (struct pd_extent_in_type){.size = size};
        return address.offset || address.stride;
    }
    if (steps)
        *bytes = (struct pd_extent_in_type){(address.offset % size + size) % size, 0, bytes->size};
    return steps;
}

bool pd_contents_target(struct pd_types *types, struct pd_contents address, uint64_t size,
                        struct pd_accessed *target)
{
    struct pd_extent_in_type bytes = {address.offset, address.stride, size};
    struct pd_found_member found;
    if (address.base != PD_OBJECT)
        return false;
    bool is_element = take_element(types, address, &bytes);
    if (!pd_find_member(types, address.type, bytes, &found) ||
        (address.type->kind < PD_ARRAY && size > address.type->size && size < 16))
        return false;
    const char *name = address.name, *path = found.path, *member = path + (*path == '.');
    if (!name || strlen(name) > LONGEST_NAME) {
        name = PD_TYPES_PRINTF(types, "(%s *)", pd_type_name(types, address.type)) ?: "";
        address.names_object = false;
    }
    const char *operand;
    if (is_element || address.names_object)
        operand = PD_TYPES_PRINTF(types, "%s%s%s", name, is_element ? "[]" : "", path);
    else if (*path == '.')
        operand = PD_TYPES_PRINTF(types, "%s->%s", name, member);
    else
        operand = PD_TYPES_PRINTF(types, *path ? "(*%s)%s" : "*%s%s", name, path);
    *target = (struct pd_accessed){address.type, operand, operand, found.pointee};
    if (*path == '.')
        target->member = PD_TYPES_PRINTF(types, "%s", member);
    return operand && target->member;
}
