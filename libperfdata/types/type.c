#include "types/type.h"

#include <dwarf.h>
#include <stdio.h>

enum { DEEPEST = 32, MOST_STEPS = 4096, MOST_JOINED = 4 }; /* a damaged type can contain itself */

struct pd_member {
    const char *name; /* NULL for a base class, and for an anonymous struct or union */
    uint64_t offset, size;
    struct pd_type *type;
    bool is_variant; /* of an enum of Rust's, or its tag: it shares its bytes */
    struct pd_member *next;
};

static bool follow(Dwarf_Die *entry, unsigned name, Dwarf_Die *target)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(entry, name, &attribute), target);
}

static bool read_number(Dwarf_Die *entry, unsigned name, Dwarf_Word *value)
{
    Dwarf_Attribute attribute;
    return !dwarf_formudata(dwarf_attr(entry, name, &attribute), value);
}

static bool is_alias(int tag)
{
    return tag == DW_TAG_typedef || tag == DW_TAG_const_type || tag == DW_TAG_volatile_type ||
           tag == DW_TAG_restrict_type || tag == DW_TAG_atomic_type;
}

/* An array's size comes from its elements', which libdw limits the depth of. */
static void classify(struct pd_type *type)
{
    int tag = dwarf_tag(&type->entry);
    Dwarf_Word size = 0;
    if (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
        tag == DW_TAG_rvalue_reference_type)
        type->kind = PD_POINTER;
    else if (tag == DW_TAG_structure_type || tag == DW_TAG_class_type)
        type->kind = PD_STRUCT;
    else if (tag == DW_TAG_union_type)
        type->kind = PD_UNION;
    else if (tag == DW_TAG_array_type)
        type->kind = PD_ARRAY;
    type->size = !dwarf_aggregate_size(&type->entry, &size) && size <= BIT(40) ? size : 0;
}

struct pd_type *pd_type_of(struct pd_types *types, Dwarf_Die *entry)
{
    struct pd_type read = {0};
    bool has_typedef = false;
    if (!follow(entry, DW_AT_type, &read.entry))
        return NULL;
    for (int depth = 0; depth < DEEPEST; depth++) {
        int tag = dwarf_tag(&read.entry);
        if (tag == DW_TAG_typedef)
            read.named_entry = read.entry, has_typedef = true;
        if (is_alias(tag) && !follow(&read.entry, DW_AT_type, &read.entry))
            return NULL;
        if (!is_alias(tag) && !follow(&read.entry, DW_AT_signature, &read.entry))
            break;
    }
    struct pd_type *type = pd_map_get_pointer(&types->known, (uintptr_t)read.entry.addr);
    if (type)
        return type;
    classify(&read);
    if (!has_typedef || dwarf_diename(&read.entry) || read.kind < PD_STRUCT)
        read.named_entry = read.entry;
    if (!(type = pd_types_keep(types, pd_arena_copy(&types->arena, &read, sizeof read))))
        return NULL;
    perfdata_error *error = pd_map_add_pointer(&types->known, (uintptr_t)read.entry.addr, type);
    types->lacked_memory |= error != NULL;
    perfdata_error_free(error);
    return type;
}

/* DWARF has no way up from an entry, so this goes down to it from its unit. */
static const char *scopes_of(struct pd_types *types, Dwarf_Die entry)
{
    const char *scopes = "";
    Dwarf_Die at, next;
    follow(&entry, DW_AT_specification, &entry);
    if (!dwarf_diecu(&entry, &at, NULL, NULL))
        return scopes;
    for (int depth = 0; scopes && depth < DEEPEST && !dwarf_child(&at, &at); depth++) {
        while (at.addr != entry.addr && !dwarf_siblingof(&at, &next) && next.addr <= entry.addr)
            at = next;
        if (at.addr == entry.addr)
            break;
        if (dwarf_diename(&at))
            scopes = PD_TYPES_PRINTF(types, "%s%s::", scopes, dwarf_diename(&at));
    }
    return scopes ?: "";
}

static bool is_in_c(Dwarf_Die *entry)
{
    enum { LANG_C17 = 0x2c };
    Dwarf_Die unit;
    int language = dwarf_diecu(entry, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
    /* A unit that dwz made has no language. */
    return language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 ||
           language == DW_LANG_C11 || language == LANG_C17 || language < 0;
}

static const char *name_of(struct pd_types *types, struct pd_type *type, int depth)
{
    if (!type || depth > DEEPEST)
        return "void";
    if (type->name)
        return type->name;
    const char *own = dwarf_diename(&type->named_entry);
    bool has_tag = type->named_entry.addr == type->entry.addr && type->kind >= PD_STRUCT;
    if (!own && (type->kind == PD_POINTER || type->kind == PD_ARRAY)) {
        const char *inner = name_of(types, pd_type_of(types, &type->entry), depth + 1);
        type->name = PD_TYPES_PRINTF(types, "%s%s", inner,
                                     type->kind == PD_ARRAY ? "[]"
                                     : strchr(inner, '*')   ? "*"
                                                            : " *");
    } else {
        const char *scopes = scopes_of(types, type->named_entry);
        if (has_tag && !*scopes && is_in_c(&type->entry))
            scopes = type->kind == PD_UNION ? "union " : "struct ";
        type->name = PD_TYPES_PRINTF(types, "%s%s", scopes, own ?: "{unnamed}");
    }
    return type->name ?: "";
}

const char *pd_type_name(struct pd_types *types, struct pd_type *type)
{
    return name_of(types, type, 0);
}

/* Returns false for a static member, and for a virtual base class, whose place varies. */
static bool place_member(Dwarf_Die *entry, struct pd_member *member)
{
    Dwarf_Attribute location;
    Dwarf_Word bits, first_bit;
    Dwarf_Op *steps;
    size_t count;
    if (dwarf_hasattr(entry, DW_AT_declaration))
        return false;
    if (dwarf_attr(entry, DW_AT_data_member_location, &location)) {
        if (dwarf_getlocation(&location, &steps, &count) || count != 1 ||
            steps->atom != DW_OP_plus_uconst)
            return false;
        member->offset = steps->number;
    }
    member->size = member->type->size;
    if (read_number(entry, DW_AT_bit_size, &bits) &&
        read_number(entry, DW_AT_data_bit_offset, &first_bit)) {
        member->offset = first_bit / 8;
        member->size = (first_bit % 8 + bits + 7) / 8;
    }
    return member->offset <= BIT(40) && member->size <= BIT(40);
}

static void add_members(struct pd_types *types, Dwarf_Die *parent, int depth,
                        struct pd_member ***last)
{
    Dwarf_Die entry;
    for (int done = dwarf_child(parent, &entry); !done; done = dwarf_siblingof(&entry, &entry)) {
        int tag = dwarf_tag(&entry);
        struct pd_member member = {.name = dwarf_diename(&entry), .is_variant = depth};
        if ((tag == DW_TAG_variant_part || tag == DW_TAG_variant) && depth < 2)
            add_members(types, &entry, depth + 1, last);
        if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
            !(member.type = pd_type_of(types, &entry)) || !place_member(&entry, &member))
            continue;
        if ((**last = pd_types_keep(types, pd_arena_copy(&types->arena, &member, sizeof member))))
            *last = &(**last)->next;
    }
}

static const struct pd_member *members_of(struct pd_types *types, struct pd_type *type)
{
    struct pd_member **last = &type->members;
    if (!type->has_read_members && type->kind >= PD_STRUCT)
        add_members(types, &type->entry, 0, &last);
    type->has_read_members = true;
    return type->members;
}

struct search {
    struct pd_types *types;
    int steps, depth;
};

static bool find(struct search *search, struct pd_type *type, struct pd_extent_in_type bytes,
                 struct pd_found_member *found);

static void append(struct pd_found_member *found, const char *first, const char *second)
{
    size_t length = strlen(found->path);
    snprintf(found->path + length, sizeof found->path - length, "%s%s", first, second);
}

/* C code often declares a flexible array with one element. */
static bool is_open_ended(struct pd_types *types, const struct pd_member *member)
{
    struct pd_type *element =
        member->type->kind == PD_ARRAY ? pd_type_of(types, &member->type->entry) : NULL;
    return !member->next && element && member->size <= element->size;
}

bool pd_type_is_open_ended(struct pd_types *types, struct pd_type *type)
{
    const struct pd_member *member = members_of(types, type);
    while (member && member->next)
        member = member->next;
    return member && is_open_ended(types, member);
}

/* Of the bytes, those in a member. */
static bool find_within(struct search *search, const struct pd_member *member,
                        struct pd_extent_in_type bytes, struct pd_found_member *found)
{
    uint64_t start = MAX((uint64_t)bytes.offset, member->offset), end = bytes.offset + bytes.size;
    if (!is_open_ended(search->types, member))
        end = MIN(end, member->offset + member->size);
    if (start >= end)
        return false;
    bytes =
        (struct pd_extent_in_type){(int64_t)(start - member->offset), bytes.stride, end - start};
    append(found, member->name ? "." : "", member->name ?: "");
    return find(search, member->type, bytes, found);
}

/* The tag of an enum counts only where no variant has data. That leaves the pointer in an
 * Option<Box<T>>. */
static bool find_in_struct(struct search *search, struct pd_type *type,
                           struct pd_extent_in_type bytes, struct pd_found_member *found)
{
    struct pd_found_member before = *found;
    size_t count = 0, length = strlen(before.path);
    bool has_tag = false;
    for (const struct pd_member *member = members_of(search->types, type); member;
         member = member->next) {
        struct pd_found_member inner = before;
        if (!find_within(search, member, bytes, &inner))
            continue;
        if (member->is_variant && !member->name) {
            has_tag = true;
        } else if (!count++) {
            *found = inner;
        } else {
            const char *joint = type->kind == PD_UNION || member->is_variant ? "|" : ",";
            const char *name = inner.path + length + (inner.path[length] == '.');
            if (count <= MOST_JOINED + 1)
                append(found, joint, count <= MOST_JOINED ? name : "...");
            found->pointee = found->pointee == inner.pointee ? inner.pointee : NULL;
        }
    }
    if (!count && has_tag)
        append(found, ".", "{tag}");
    return count || has_tag;
}

static bool find_in_array(struct search *search, struct pd_type *array,
                          struct pd_extent_in_type bytes, struct pd_found_member *found)
{
    struct pd_type *element = pd_type_of(search->types, &array->entry);
    if (!element || !element->size)
        return false;
    bytes.offset %= (int64_t)element->size;
    bytes.stride %= element->size;
    bool is_one = bytes.offset + bytes.size <= element->size;
    bytes.size = MIN(bytes.size, element->size - bytes.offset);
    append(found, "[]", "");
    /* Wherever an index leads in an array of scalars, it is to an element. */
    bool fits = element->kind == PD_SCALAR || find(search, element, bytes, found);
    found->pointee = is_one ? found->pointee : NULL;
    return fits;
}

static bool find(struct search *search, struct pd_type *type, struct pd_extent_in_type bytes,
                 struct pd_found_member *found)
{
    if (++search->steps > MOST_STEPS || search->depth > DEEPEST)
        return false;
    if (type->kind < PD_ARRAY) {
        if (type->kind == PD_POINTER && !bytes.offset && bytes.size == type->size)
            found->pointee = pd_type_of(search->types, &type->entry);
        return !bytes.stride && (uint64_t)bytes.offset < type->size;
    }
    search->depth++;
    bool fits =
        (type->kind == PD_ARRAY ? find_in_array : find_in_struct)(search, type, bytes, found);
    search->depth--;
    return fits;
}

bool pd_find_member(struct pd_types *types, struct pd_type *type, struct pd_extent_in_type bytes,
                    struct pd_found_member *found)
{
    struct search search = {.types = types};
    *found = (struct pd_found_member){0};
    return bytes.offset >= 0 && bytes.offset <= (int64_t)BIT(40) &&
           find(&search, type, bytes, found) && search.steps <= MOST_STEPS;
}

static bool contains(struct search *search, struct pd_type *outer, uint64_t offset,
                     struct pd_type *inner)
{
    if (!outer || ++search->steps > DEEPEST * 8)
        return false;
    if (outer == inner)
        return !offset;
    if (outer->kind == PD_ARRAY) {
        struct pd_type *element = pd_type_of(search->types, &outer->entry);
        return element && element->size && contains(search, element, offset % element->size, inner);
    }
    for (const struct pd_member *member = members_of(search->types, outer); member;
         member = member->next)
        if (offset >= member->offset &&
            (offset - member->offset < member->size || is_open_ended(search->types, member)) &&
            contains(search, member->type, offset - member->offset, inner))
            return true;
    return false;
}

bool pd_type_contains(struct pd_types *types, struct pd_type *outer, int64_t offset,
                      struct pd_type *inner)
{
    return offset >= 0 && contains(&(struct search){.types = types}, outer, offset, inner);
}

void pd_types_free(struct pd_types *types)
{
    pd_map_free(&types->known);
    pd_arena_free(&types->arena);
}
