/* The table is a header, a sorted list of functions, and for each function streams that give a
 * value for each address. Where its code and its inlined calls start is in the runtime's record of
 * the module, which is found by its pointer to the table. */
#include "objects/go_table.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
enum { TOP_FRAME = 1, WRITES_STACK_POINTER = 2 };
enum { CALLS_STREAM = 2, TREE_DATA = 3 };
/* The numbers of words in the record of a module. */
enum { LOWEST_ADDRESS = 20, TEXT = 22, TREES_BEFORE_1_20 = 38, TREES = 40 };

static uint32_t u32_at(struct pd_section *section, uint64_t offset)
{
    struct pd_cursor in = pd_section_at(section, offset, 4);
    return pd_u32(&in);
}

static bool read_header(struct pd_go_table *table, uint64_t offset)
{
    size_t word = pd_elf_word_size(table->section.file);
    struct pd_cursor in = pd_section_at(&table->section, offset, 8 + 8 * word);
    uint32_t magic = pd_u32(&in);
    if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || pd_u16(&in))
        return false;
    table->before_1_20 = magic == MAGIC_1_18;
    table->quantum = pd_u8(&in);
    bool fits = pd_u8(&in) == word;
    table->count = pd_unsigned(&in, word);
    pd_take(&in, 2 * word); /* the number of files, and an address that newer versions leave out */
    uint64_t *parts[] = {&table->names, &table->units, &table->files, &table->values,
                         &table->functions};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        *parts[i] = offset + pd_unsigned(&in, word);
        fits &= *parts[i] < table->section.size;
    }
    return fits && !in.failed && table->quantum && table->count < table->section.size / 8;
}

/* A linker of C programs may merge the table into other data. Sets `*address` if there is one. */
static perfdata_error *find_table(struct pd_go_table *table, struct pd_elf *file, uint64_t *address)
{
    GElf_Shdr header;
    Elf_Scn *home = pd_elf_section(file, ".gopclntab", &header);
    if (!home)
        home = pd_elf_section(file, ".data.rel.ro.gopclntab", &header);
    if (!home && pd_elf_section(file, ".go.buildinfo", NULL))
        home = pd_elf_section(file, ".data.rel.ro", &header);
    TRY(pd_section_open(&table->section, file, home));
    for (uint64_t offset = 0; offset < table->section.size && !*address; offset += 4)
        if (read_header(table, offset))
            *address = header.sh_addr + offset;
    return NULL;
}

struct data {
    struct pd_cursor bytes;
    uint64_t address;
    size_t word;
    Elf_Data *relocations;
};

/* In a position-independent file, a pointer may be only in its relocation. */
static uint64_t pointer_at(const struct data *data, uint64_t offset)
{
    struct pd_cursor in = data->bytes;
    pd_take(&in, offset);
    uint64_t value = pd_unsigned(&in, data->word);
    GElf_Rela relocation;
    for (int i = 0; !value && pd_elf_relocation(data->relocations, i, &relocation); i++)
        if (relocation.r_offset == data->address + offset)
            value = relocation.r_addend;
    return value;
}

static uint64_t find_pointer(const struct data *data, uint64_t target)
{
    for (struct pd_cursor in = data->bytes; pd_left(&in);)
        if (pd_unsigned(&in, data->word) == target)
            return in.at - data->word - data->bytes.at;
    GElf_Rela relocation;
    for (int i = 0; pd_elf_relocation(data->relocations, i, &relocation); i++)
        if ((uint64_t)relocation.r_addend == target &&
            relocation.r_offset - data->address < pd_left(&data->bytes))
            return relocation.r_offset - data->address;
    return pd_left(&data->bytes);
}

static perfdata_error *open_trees(struct pd_go_table *table, struct pd_elf *file, uint64_t address)
{
    SECTIONS_FOREACH (section, file) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_PROGBITS && header.sh_addr &&
            address - header.sh_addr < header.sh_size) {
            table->trees_offset = address - header.sh_addr;
            return pd_section_open(&table->trees, file, section);
        }
    }
    return NULL;
}

perfdata_error *pd_go_table_open(struct pd_go_table *table, struct pd_elf *file)
{
    uint64_t address = 0;
    TRY(find_table(table, file, &address));
    GElf_Shdr header;
    Elf_Scn *home = address ? pd_elf_section(file, ".go.module", &header) : NULL;
    if (address && !home)
        home = pd_elf_section(file, ".noptrdata", &header);
    if (home) {
        struct data data = {pd_section_bytes(file, home), header.sh_addr, pd_elf_word_size(file),
                            pd_section_data(file, pd_elf_section(file, ".rela.dyn", NULL))};
        uint64_t module = find_pointer(&data, address);
        uint64_t trees = table->before_1_20 ? TREES_BEFORE_1_20 : TREES;
        table->text = pointer_at(&data, module + TEXT * data.word);
        if (table->text && table->text + u32_at(&table->section, table->functions) ==
                               pointer_at(&data, module + LOWEST_ADDRESS * data.word))
            return open_trees(table, file, pointer_at(&data, module + trees * data.word));
    }
    pd_go_table_free(table);
    return NULL;
}

void pd_go_table_free(struct pd_go_table *table)
{
    pd_section_free(&table->section);
    pd_section_free(&table->trees);
    *table = (struct pd_go_table){0};
}

/* An offset that is not at the start of a name shows a layout that is not known here. */
static const char *name_at(struct pd_go_table *table, uint32_t offset)
{
    const char *before = offset ? pd_section_text(&table->section, table->names + offset - 1) : "";
    return before && !*before && table->names + offset < table->units
               ? pd_section_text(&table->section, table->names + offset)
               : NULL;
}

static void read_function(struct pd_go_table *table, uint64_t offset,
                          struct pd_go_function *function)
{
    size_t size = table->before_1_20 ? 40 : 44;
    struct pd_cursor in = pd_section_at(&table->section, offset, size);
    pd_take(&in, 4); /* its start again */
    function->name = name_at(table, pd_u32(&in));
    pd_take(&in, 8); /* arguments, and deferred calls */
    function->frame_sizes = pd_u32(&in);
    function->files = pd_u32(&in);
    function->lines = pd_u32(&in);
    uint64_t stream_count = pd_u32(&in);
    function->unit = pd_u32(&in);
    function->start_line = table->before_1_20 ? 0 : pd_u32(&in);
    pd_take(&in, 1); /* its role in the runtime */
    uint8_t flags = pd_u8(&in);
    pd_take(&in, 1);
    if (pd_u8(&in) > TREE_DATA && stream_count > CALLS_STREAM) {
        function->calls = u32_at(&table->section, offset + size + (size_t)4 * CALLS_STREAM);
        function->tree = u32_at(&table->section, offset + size + 4 * (stream_count + TREE_DATA));
    }
    /* A signal handler has a stack of its own, which the runtime counts as starting here. */
    bool handles_signal = pd_same_text(function->name, "runtime.sigtramp");
    function->outermost = flags & TOP_FRAME && !handles_signal;
    function->switches_stack =
        (flags & WRITES_STACK_POINTER || handles_signal) && !function->outermost;
}

bool pd_go_function(struct pd_go_table *table, uint64_t address, struct pd_go_function *function)
{
    uint64_t offset = address - table->text, low = 0, high = table->count;
    while (low + 1 < high) {
        uint64_t middle = low + (high - low) / 2;
        *(u32_at(&table->section, table->functions + 8 * middle) <= offset ? &low : &high) = middle;
    }
    struct pd_cursor in = pd_section_at(&table->section, table->functions + 8 * low, 12);
    uint32_t start = pd_u32(&in), description = pd_u32(&in), end = pd_u32(&in);
    if (offset < start || offset >= end)
        return false;
    *function = (struct pd_go_function){.start = table->text + start, .size = end - start};
    read_function(table, table->functions + description, function);
    return function->name;
}

/* A stream is pairs of a change of the value, and of the length of code that has the new one. */
static int32_t value_at(struct pd_go_table *table, const struct pd_go_function *function,
                        uint32_t stream, uint64_t address)
{
    enum { LONGEST_PAIR = 10 };
    uint32_t value = UINT32_MAX;
    uint64_t offset = table->values + stream;
    for (uint64_t end = function->start; stream;) {
        struct pd_cursor in = pd_section_at(&table->section, offset, LONGEST_PAIR);
        const uint8_t *start = in.at;
        uint32_t change = pd_uleb(&in), length = pd_uleb(&in);
        if (in.failed || !length || (!change && end > function->start))
            break;
        value += -(change & 1) ^ change >> 1;
        end += (uint64_t)length * table->quantum;
        if (address < end)
            return (int32_t)value;
        offset += in.at - start;
    }
    return -1;
}

int32_t pd_go_frame_size(struct pd_go_table *table, const struct pd_go_function *function,
                         uint64_t address)
{
    return value_at(table, function, function->frame_sizes, address);
}

bool pd_go_place(struct pd_go_table *table, const struct pd_go_function *function,
                 uint64_t *address, struct pd_go_place *place)
{
    *place = (struct pd_go_place){.function = function->name, .start_line = function->start_line};
    int32_t file = value_at(table, function, function->files, *address);
    int32_t line = value_at(table, function, function->lines, *address);
    if (file >= 0 && line >= 0) {
        uint64_t number = (uint64_t)function->unit + file;
        place->file = pd_section_text(
            &table->section, table->files + u32_at(&table->section, table->units + 4 * number));
        place->line = line;
    }
    int32_t call = value_at(table, function, function->calls, *address);
    if (call < 0)
        return false;
    uint64_t size = table->before_1_20 ? 20 : 16;
    struct pd_cursor in =
        pd_section_at(&table->trees, table->trees_offset + function->tree + call * size, size);
    pd_take(&in, table->before_1_20 ? 12 : 4);
    const char *name = name_at(table, pd_u32(&in));
    uint32_t caller = pd_u32(&in), start_line = table->before_1_20 ? 0 : pd_u32(&in);
    /* A caller comes before its callee in the tree, so the chain ends. */
    if (in.failed || !name || caller >= function->size ||
        value_at(table, function, function->calls, function->start + caller) >= call)
        return false;
    place->function = name;
    place->start_line = start_line;
    *address = function->start + caller;
    return true;
}
