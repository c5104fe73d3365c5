/* The line number program of DWARF 2 to 5. */
#include "symbols/line_table.h"

#include <dwarf.h>

struct program {
    struct pd_line_table *table;
    const struct pd_line_sections *sections;
    size_t offset_size;
    uint8_t instruction_size, line_range, first_special;
    int8_t line_base;
    const uint8_t *operand_counts;
    struct pd_line_row row;
    size_t sequence_start;
};

struct pd_line_sections pd_line_sections(Elf *elf, Elf *supplement)
{
    return (struct pd_line_sections){pd_debug_bytes(elf, "line"), pd_debug_bytes(elf, "line_str"),
                                     pd_debug_bytes(elf, "str"), pd_debug_bytes(supplement, "str")};
}

static uint64_t read_leb(struct pd_cursor *in, bool is_signed)
{
    uint64_t value = 0;
    unsigned shift = 0;
    uint8_t byte;
    do {
        byte = pd_u8(in);
        value |= shift < 64 ? (uint64_t)(byte & 0x7f) << shift : 0;
        shift += 7;
    } while (byte & 0x80);
    return is_signed && byte & 0x40 && shift < 64 ? value | UINT64_MAX << shift : value;
}

static const char *text_at(struct pd_cursor section, uint64_t offset)
{
    pd_take(&section, offset);
    return pd_text(&section);
}

static void read_form(const struct program *program, struct pd_cursor *in, uint64_t form,
                      const char **text, uint64_t *number)
{
    const struct pd_line_sections *sections = program->sections;
    switch (form) {
    case DW_FORM_string:
        *text = pd_text(in);
        return;
    case DW_FORM_line_strp:
        *text = text_at(sections->line_strings, pd_unsigned(in, program->offset_size));
        return;
    case DW_FORM_strp:
        *text = text_at(sections->strings, pd_unsigned(in, program->offset_size));
        return;
    case DW_FORM_strp_sup:
    case DW_FORM_GNU_strp_alt:
        *text = text_at(sections->shared_strings, pd_unsigned(in, program->offset_size));
        return;
    case DW_FORM_udata:
        *number = read_leb(in, false);
        return;
    case DW_FORM_data1:
        *number = pd_u8(in);
        return;
    case DW_FORM_data2:
        *number = pd_u16(in);
        return;
    case DW_FORM_data4:
    case DW_FORM_data8:
        *number = pd_unsigned(in, form == DW_FORM_data4 ? 4 : 8);
        return;
    case DW_FORM_data16:
    case DW_FORM_block:
        pd_take(in, form == DW_FORM_block ? read_leb(in, false) : 16);
        return;
    default:
        pd_take(in, UINT64_MAX);
    }
}

/* DWARF 5 describes the fields of its folder and file entries before it lists them. */
static perfdata_error *read_entries(const struct program *program, struct pd_cursor *in,
                                    __typeof__(program->table->files) *entries)
{
    uint8_t field_count = pd_u8(in);
    struct pd_cursor fields = *in;
    for (int i = 0; i < 2 * field_count; i++)
        read_leb(in, false);
    for (uint64_t count = read_leb(in, false); count && field_count && !in->failed; count--) {
        struct pd_line_file entry = {.name = ""};
        struct pd_cursor field = fields;
        for (int i = 0; i < field_count; i++) {
            uint64_t meaning = read_leb(&field, false), number = 0;
            const char *text = "";
            read_form(program, in, read_leb(&field, false), &text, &number);
            if (meaning == DW_LNCT_path)
                entry.name = text;
            else if (meaning == DW_LNCT_directory_index)
                entry.folder = number;
        }
        TRY(VEC_PUSH(entries, entry));
    }
    return NULL;
}

/* Before DWARF 5 both lists count from 1, and folder 0 is the unit's own. */
static perfdata_error *read_old_entries(struct pd_line_table *table, struct pd_cursor *in)
{
    struct pd_line_file entry = {.name = ""};
    do
        TRY(VEC_PUSH(&table->folders, entry));
    while (*(entry.name = pd_text(in)));
    TRY(VEC_PUSH(&table->files, entry));
    while (*(entry.name = pd_text(in))) {
        entry.folder = read_leb(in, false);
        read_leb(in, false); /* time */
        read_leb(in, false); /* size */
        TRY(VEC_PUSH(&table->files, entry));
    }
    return NULL;
}

/* Of rows at one address only the last counts, and one that changes nothing is not kept. */
static inline perfdata_error *add_row(struct program *program)
{
    __auto_type rows = &program->table->rows;
    if (rows->count > program->sequence_start && VEC_LAST(rows)->address == program->row.address)
        rows->count--;
    if (rows->count > program->sequence_start && VEC_LAST(rows)->line == program->row.line &&
        VEC_LAST(rows)->file == program->row.file)
        return NULL;
    return VEC_PUSH(rows, program->row);
}

/* Linkers point discarded code at address 0 or 1, or at the very top. */
static perfdata_error *end_sequence(struct program *program)
{
    struct pd_line_table *table = program->table;
    size_t first = program->sequence_start, count = table->rows.count - first;
    if (count && table->rows.items[first].address > 1 && table->rows.count <= UINT32_MAX)
        TRY(pd_ranges_add(&table->sequences, table->rows.items[first].address, program->row.address,
                          (uint64_t)first << 32 | count));
    else
        table->rows.count = first;
    program->sequence_start = table->rows.count;
    program->row = (struct pd_line_row){.file = 1, .line = 1};
    return NULL;
}

static perfdata_error *run_extended(struct program *program, struct pd_cursor in)
{
    uint8_t operation = pd_u8(&in);
    if (operation == DW_LNE_set_address && (pd_left(&in) == 4 || pd_left(&in) == 8))
        program->row.address = pd_unsigned(&in, pd_left(&in));
    return operation == DW_LNE_end_sequence ? end_sequence(program) : NULL;
}

static perfdata_error *run_standard(struct program *program, struct pd_cursor *in,
                                    uint8_t operation)
{
    struct pd_line_row *row = &program->row;
    switch (operation) {
    case 0:
        return run_extended(program, pd_take_cursor(in, read_leb(in, false)));
    case DW_LNS_copy:
        return add_row(program);
    case DW_LNS_advance_pc:
        row->address += read_leb(in, false) * program->instruction_size;
        break;
    case DW_LNS_advance_line:
        row->line += read_leb(in, true);
        break;
    case DW_LNS_set_file:
        row->file = read_leb(in, false);
        break;
    case DW_LNS_const_add_pc:
        row->address += (uint64_t)((255 - program->first_special) / program->line_range) *
                        program->instruction_size;
        break;
    case DW_LNS_fixed_advance_pc:
        row->address += pd_u16(in);
        break;
    default:
        for (int i = 0; i < program->operand_counts[operation - 1]; i++)
            read_leb(in, false);
    }
    return NULL;
}

static perfdata_error *run(struct program *program, struct pd_cursor in)
{
    while (pd_left(&in)) {
        uint8_t operation = pd_u8(&in);
        if (operation < program->first_special) {
            TRY(run_standard(program, &in, operation));
            continue;
        }
        uint8_t step = operation - program->first_special;
        program->row.address += (uint64_t)(step / program->line_range) * program->instruction_size;
        program->row.line += program->line_base + step % program->line_range;
        TRY(add_row(program));
    }
    return pd_ranges_sort(&program->table->sequences);
}

perfdata_error *pd_line_table_read(struct pd_line_table *table,
                                   const struct pd_line_sections *sections, uint64_t offset,
                                   const char *home)
{
    struct program program = {table, sections, 4, .row = {.file = 1, .line = 1}};
    struct pd_cursor section = sections->lines;
    table->home = home ? home : "";
    pd_take(&section, offset);
    uint64_t length = pd_u32(&section);
    if (length == UINT32_MAX) {
        program.offset_size = 8;
        length = pd_u64(&section);
    }
    struct pd_cursor in = pd_take_cursor(&section, length);
    uint16_t version = pd_u16(&in);
    pd_take(&in, version >= 5 ? 2 : 0); /* the sizes of an address and of a segment */
    struct pd_cursor header = pd_take_cursor(&in, pd_unsigned(&in, program.offset_size));
    program.instruction_size = pd_u8(&header);
    pd_take(&header, version >= 4 ? 2 : 1); /* operations in an instruction; is_stmt */
    program.line_base = (int8_t)pd_u8(&header);
    program.line_range = pd_u8(&header);
    program.first_special = pd_u8(&header);
    program.operand_counts = pd_take(&header, (uint64_t)program.first_special - 1);
    if (header.failed || version < 2 || version > 5 || !program.line_range)
        return NULL;
    if (version >= 5) {
        TRY(read_entries(&program, &header, &table->folders));
        TRY(read_entries(&program, &header, &table->files));
    } else {
        TRY(read_old_entries(table, &header));
    }
    return run(&program, in);
}

perfdata_error *pd_line_table_file(struct pd_line_table *table, uint64_t number, const char **path)
{
    if (number >= table->files.count || !*table->files.items[number].name)
        return NULL;
    struct pd_line_file *file = &table->files.items[number];
    if (!file->path) {
        const char *folder = *file->name != '/' && file->folder < table->folders.count
                                 ? table->folders.items[file->folder].name
                                 : "";
        /* Folder 0, where it has a name, is the unit's home, which may itself be relative. */
        bool rooted = *file->name == '/' || *folder == '/' || (*folder && !file->folder);
        const char *home = rooted ? "" : table->home;
        TRY_ALLOC(file->path = pd_arena_printf(&table->arena, "%s%s%s%s%s", home, *home ? "/" : "",
                                               folder, *folder ? "/" : "", file->name));
    }
    *path = file->path;
    return NULL;
}

perfdata_error *pd_line_table_find(struct pd_line_table *table, uint64_t address, const char **path,
                                   uint32_t *line)
{
    const struct pd_range *sequence = pd_ranges_find(&table->sequences, address, NULL);
    if (!sequence)
        return NULL;
    const struct pd_line_row *rows = &table->rows.items[sequence->value >> 32];
    size_t before = pd_count_up_to(rows, (uint32_t)sequence->value, sizeof *rows, address);
    if (!before)
        return NULL;
    *line = rows[before - 1].line;
    return pd_line_table_file(table, rows[before - 1].file, path);
}

void pd_line_table_free(struct pd_line_table *table)
{
    VEC_FREE(&table->rows);
    VEC_FREE(&table->sequences);
    VEC_FREE(&table->folders);
    VEC_FREE(&table->files);
    pd_arena_free(&table->arena);
}
