#include "unwind/frame_table.h"

#include "unwind/frame_entry.h"

enum { READ_AT_ONCE = 1 << 15, LONGEST_HEADER = 20 };

static struct pd_cursor bytes_at(struct pd_frame_table *table, uint64_t offset, uint64_t size)
{
    if (table->section.size) {
        if (!pd_section_has(&table->section, offset))
            pd_section_at(&table->section, offset - offset % READ_AT_ONCE, READ_AT_ONCE);
        return pd_section_at(&table->section, offset, size);
    }
    struct pd_cursor in = pd_cursor(table->bytes.at, pd_left(&table->bytes), table->bytes.swap);
    pd_take(&in, offset);
    return in.failed ? in : pd_take_cursor(&in, MIN(size, pd_left(&in)));
}

struct located_entry {
    struct pd_frame_entry entry;
    uint64_t common, end; /* offsets: of its common entry unless it is one, and of the next */
    bool is_common;
};

/* A length of 0 ends a table, but linkers have left those in the middle. */
static bool locate(struct pd_frame_table *table, uint64_t offset, struct located_entry *found)
{
    struct pd_cursor in = bytes_at(table, offset, LONGEST_HEADER);
    uint64_t length = pd_u32(&in), word = length == UINT32_MAX ? 8 : 4;
    if (word == 8)
        length = pd_u64(&in);
    uint64_t first = offset + (word == 8 ? 12 : 4);
    if (in.failed || length > table->size - first)
        return false;
    in = length ? bytes_at(table, first, length) : in;
    uint64_t id = length ? pd_unsigned(&in, word) : 0;
    *found = (struct located_entry){
        .entry = {.in = in, .address = table->address + first + word},
        .common = table->is_debug ? id : first - id,
        .end = first + length,
        .is_common = !length || id == (table->is_debug ? UINT64_MAX >> (64 - 8 * word) : 0)};
    return !in.failed;
}

static bool read_entries(struct pd_frame_table *table, const struct located_entry *own,
                         struct pd_common_entry *common, struct pd_function_entry *function)
{
    struct located_entry shared;
    return !own->is_common && locate(table, own->common, &shared) && shared.is_common &&
           pd_read_common_entry(shared.entry, table->arch, common) &&
           pd_read_function_entry(own->entry, common, function);
}

/* A linker leaves the entries of the functions that it drops, at address 0. */
static perfdata_error *list_functions(struct pd_frame_table *table)
{
    struct located_entry own;
    for (uint64_t offset = 0; locate(table, offset, &own); offset = own.end) {
        struct pd_common_entry common;
        struct pd_function_entry function;
        if (read_entries(table, &own, &common, &function) && function.start)
            TRY(pd_ranges_add(&table->functions, function.start, function.start + function.size,
                              offset));
    }
    return pd_ranges_sort(&table->functions);
}

/* In a file without sections, the index says where the table starts, and its segment ends it. */
static perfdata_error *open_by_index(struct pd_frame_table *table, struct pd_elf *file)
{
    GElf_Phdr segment;
    table->address = table->index.table_address;
    LOADS_FOREACH (segment, file) {
        uint64_t skipped = table->address - segment.p_vaddr;
        if (skipped < segment.p_filesz)
            return pd_section_open_range(&table->section, file, segment.p_offset + skipped,
                                         segment.p_filesz - skipped);
    }
    return NULL;
}

perfdata_error *pd_eh_frame_open(struct pd_frame_table *table, struct pd_elf *file)
{
    GElf_Shdr header;
    Elf_Scn *section = pd_elf_section(file, ".eh_frame", &header);
    TRY(pd_function_starts_open(&table->index, file));
    if (section) {
        table->address = header.sh_addr;
        TRY(pd_section_open(&table->section, file, section));
    } else if (table->index.table_address) {
        TRY(open_by_index(table, file));
    }
    table->size = table->section.size;
    return table->index.count ? NULL : list_functions(table);
}

perfdata_error *pd_debug_frame_open(struct pd_frame_table *table, struct pd_elf *file)
{
    TRY(pd_section_open(&table->section, file, pd_debug_section(file, "frame")));
    table->is_debug = true;
    table->size = table->section.size;
    return list_functions(table);
}

perfdata_error *pd_frame_table_of_bytes(struct pd_frame_table *table, struct pd_cursor bytes,
                                        uint64_t address)
{
    table->bytes = bytes;
    table->address = address;
    table->size = pd_left(&bytes);
    return list_functions(table);
}

static bool find_entry(struct pd_frame_table *table, uint64_t address, uint64_t *offset)
{
    if (table->index.count) {
        *offset = pd_function_entry(&table->index, address) - table->address;
        return *offset < table->size;
    }
    const struct pd_range *range = pd_ranges_find(&table->functions, address, NULL);
    *offset = range ? range->value : 0;
    return range;
}

static bool find_function(struct pd_frame_table *table, uint64_t address,
                          struct pd_common_entry *common, struct pd_function_entry *function)
{
    uint64_t offset;
    struct located_entry own;
    return find_entry(table, address, &offset) && locate(table, offset, &own) &&
           read_entries(table, &own, common, function) &&
           address - function->start < function->size;
}

bool pd_frame_table_rules(struct pd_frame_table *table, uint64_t address, struct pd_rules *rules)
{
    struct pd_common_entry common;
    struct pd_function_entry function;
    if (!find_function(table, address, &common, &function) ||
        !pd_run_frame_programs(table->arch, &common, &function, address, rules))
        return false;
    rules->in_function = MIN(address - function.start, UINT32_MAX);
    return true;
}

bool pd_frame_table_function(struct pd_frame_table *table, uint64_t address, struct pd_range *range)
{
    struct pd_common_entry common;
    struct pd_function_entry function;
    if (!find_function(table, address, &common, &function))
        return false;
    *range = (struct pd_range){function.start, function.start + function.size};
    return true;
}

void pd_frame_table_free(struct pd_frame_table *table)
{
    pd_section_free(&table->section);
    pd_function_starts_free(&table->index);
    VEC_FREE(&table->functions);
    *table = (struct pd_frame_table){.arch = table->arch};
}
