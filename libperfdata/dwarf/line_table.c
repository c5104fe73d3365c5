/* The line number program of DWARF 2 to 5. */
#include "dwarf/line_table.h"

#include "dwarf/entry.h"

struct program {
    struct pd_line_table *table;
    struct pd_unit sizes; /* the unit, with the table's own size of offsets */
    uint8_t instruction_size, line_range, first_special;
    int8_t line_base;
    const uint8_t *operand_counts;
    struct pd_cursor entries, code;
    bool injected;
    struct pd_line_row row;
    struct pd_line_sequence sequence;
};

/* DWARF 5 describes the fields of its folder and file entries before it lists them. */
static perfdata_error *read_entries(const struct program *program, struct pd_cursor *in,
                                    __typeof__(program->table->files) *entries)
{
    uint8_t field_count = pd_u8(in);
    struct pd_cursor fields = *in;
    for (int i = 0; i < 2 * field_count; i++)
        pd_uleb(in);
    uint64_t count = pd_uleb(in);
    for (count = MIN(count, pd_left(in)); count && !in->failed; count--) {
        struct pd_line_file entry = {.name = ""};
        struct pd_cursor field = fields;
        for (int i = 0; i < field_count; i++) {
            uint64_t meaning = pd_uleb(&field);
            const uint8_t *bytes = in->at;
            struct pd_attribute value = pd_read_form(&program->sizes, in, pd_uleb(&field));
            if (meaning == DW_LNCT_path)
                entry.name = pd_attribute_text(&program->sizes, value) ?: "";
            else if (meaning == DW_LNCT_directory_index)
                entry.folder = value.number;
            else if (meaning == DW_LNCT_MD5 && value.form == DW_FORM_data16 && !in->failed)
                entry.md5 = bytes;
        }
        TRY(VEC_PUSH(entries, entry));
    }
    return NULL;
}

static perfdata_error *read_old_file(struct pd_line_table *table, struct pd_cursor *in)
{
    struct pd_line_file entry = {.name = pd_text(in)};
    entry.folder = pd_uleb(in);
    pd_uleb(in); /* time */
    pd_uleb(in); /* size */
    return VEC_PUSH(&table->files, entry);
}

/* Before DWARF 5 both lists count from 1, and folder 0 is the unit's own. */
static perfdata_error *read_old_entries(struct pd_line_table *table, struct pd_cursor *in)
{
    struct pd_line_file entry = {.name = ""};
    do
        TRY(VEC_PUSH(&table->folders, entry));
    while (*(entry.name = pd_text(in)));
    TRY(VEC_PUSH(&table->files, entry));
    while (pd_left(in) && *in->at)
        TRY(read_old_file(table, in));
    return NULL;
}

/* Of rows at one address only the last counts, and one that changes nothing is not kept. */
static inline perfdata_error *add_row(struct program *program)
{
    __auto_type rows = &program->table->rows;
    size_t first = program->sequence.first_row;
    if (rows->count == first)
        program->sequence.opening_line = program->row.line;
    else if (VEC_LAST(rows)->address == program->row.address)
        rows->count--;
    if (rows->count > first && VEC_LAST(rows)->line == program->row.line &&
        VEC_LAST(rows)->file == program->row.file)
        return NULL;
    return VEC_PUSH(rows, program->row);
}

/* `perf inject` ends its one sequence at the start of the last row. It also copies the skew that V8
 * and LLVM give to the lines in a jitdump, which shows as it does there. */
static void mend_injected(const struct program *program)
{
    const struct pd_elf *file = program->sizes.file->elf;
    __auto_type rows = &program->table->rows;
    GElf_Shdr text;
    if (!rows->count || program->sequence.first_row || !pd_elf_section(file, ".text", &text))
        return;
    uint64_t skewed_start = text.sh_addr + file->header.e_ehsize;
    if (rows->items->address == skewed_start ||
        (rows->items->address > skewed_start && program->row.address > text.sh_addr + text.sh_size))
        VEC_FOREACH (row, rows)
            row->address -= file->header.e_ehsize;
}

/* Linkers point discarded code at address 0 or 1, or at the very top. */
static perfdata_error *end_sequence(struct program *program)
{
    struct pd_line_table *table = program->table;
    size_t first = program->sequence.first_row;
    if (program->injected)
        mend_injected(program);
    program->sequence.row_count = table->rows.count - first;
    if (table->rows.count > first && table->rows.items[first].address > 1 &&
        table->rows.count <= UINT32_MAX) {
        TRY(pd_ranges_add(&table->ranges, table->rows.items[first].address,
                          program->injected ? UINT64_MAX : program->row.address,
                          table->sequences.count));
        TRY(VEC_PUSH(&table->sequences, program->sequence));
    } else {
        table->rows.count = first;
    }
    program->sequence.first_row = table->rows.count;
    program->row = (struct pd_line_row){.file = 1, .line = 1};
    return NULL;
}

static perfdata_error *run_extended(struct program *program, struct pd_cursor in)
{
    switch (pd_u8(&in)) {
    case DW_LNE_set_address:
        if (pd_left(&in) == 4 || pd_left(&in) == 8)
            program->row.address = pd_unsigned(&in, pd_left(&in));
        return NULL;
    case DW_LNE_define_file:
        program->injected = true; /* nothing else writes this */
        return read_old_file(program->table, &in);
    case DW_LNE_end_sequence:
        return end_sequence(program);
    default:
        return NULL;
    }
}

static perfdata_error *run_standard(struct program *program, struct pd_cursor *in,
                                    uint8_t operation)
{
    struct pd_line_row *row = &program->row;
    switch (operation) {
    case 0:
        return run_extended(program, pd_take_cursor(in, pd_uleb(in)));
    case DW_LNS_copy:
        return add_row(program);
    case DW_LNS_advance_pc:
        row->address += pd_uleb(in) * program->instruction_size;
        break;
    case DW_LNS_advance_line:
        row->line += pd_leb(in, true);
        break;
    case DW_LNS_set_file:
        row->file = pd_uleb(in);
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
            pd_uleb(in);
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
    return pd_ranges_sort(&program->table->ranges);
}

/* The program's code is read only `with_code`. */
static bool read_header(struct program *program, bool with_code)
{
    enum { LONGEST_START = 24 };
    struct pd_unit *unit = &program->sizes;
    struct pd_section *section = &unit->file->sections[PD_DEBUG_LINE];
    struct pd_cursor in = pd_section_at(section, unit->lines_offset, LONGEST_START);
    const uint8_t *start = in.at;
    uint64_t length = pd_initial_length(&in, &unit->offset_size);
    uint64_t end = unit->lines_offset + (in.at - start) + length;
    unit->version = pd_u16(&in);
    pd_take(&in, unit->version >= 5 ? 2 : 0); /* the sizes of an address and of a segment */
    uint64_t header_size = pd_unsigned(&in, unit->offset_size);
    uint64_t offset = unit->lines_offset + (in.at - start);
    if (in.failed || end < offset || end > section->size || unit->version < 2 || unit->version > 5)
        return false;
    program->code = pd_section_at(section, offset, with_code ? end - offset : header_size);
    in = pd_take_cursor(&program->code, header_size);
    program->instruction_size = pd_u8(&in);
    pd_take(&in, unit->version >= 4 ? 2 : 1); /* operations in an instruction; is_stmt */
    program->line_base = (int8_t)pd_u8(&in);
    program->line_range = pd_u8(&in);
    program->first_special = pd_u8(&in);
    program->operand_counts = pd_take(&in, (uint64_t)program->first_special - 1);
    program->entries = in;
    return !in.failed && program->line_range;
}

static perfdata_error *read_files(struct program *program)
{
    struct pd_line_table *table = program->table;
    struct pd_entry root;
    if (pd_unit_root(table->unit, &root))
        table->home = pd_entry_text(&root, DW_AT_comp_dir) ?: "";
    if (program->sizes.version < 5)
        return read_old_entries(table, &program->entries);
    TRY(read_entries(program, &program->entries, &table->folders));
    return read_entries(program, &program->entries, &table->files);
}

perfdata_error *pd_line_table(struct pd_unit *unit, bool with_rows, struct pd_line_table **table)
{
    if (unit->skeleton)
        unit = unit->skeleton;
    bool is_new = !unit->lines;
    if (is_new) {
        TRY_ALLOC(unit->lines = pd_arena_alloc(&unit->file->arena, sizeof *unit->lines));
        *unit->lines = (struct pd_line_table){.unit = unit, .home = ""};
    }
    *table = unit->lines;
    with_rows &= !unit->lines->has_rows;
    if ((!is_new && !with_rows) || unit->lines_offset == PD_NO_OFFSET)
        return NULL;
    unit->lines->has_rows |= with_rows;
    struct program program = {.table = unit->lines, .sizes = *unit, .row = {.file = 1, .line = 1}};
    if (!read_header(&program, with_rows)) {
        pd_dwarf_damaged(unit->file, PD_DEBUG_LINE, "is missing or damaged");
        return NULL;
    }
    if (is_new)
        TRY(read_files(&program));
    return with_rows ? run(&program, program.code) : NULL;
}

/* A compiler writes zeros for a file that it could not read. */
static perfdata_error *note_checksum(struct pd_dwarf_file *dwarf, const struct pd_line_file *file)
{
    static const uint8_t zeros[16];
    if (!file->md5 || !memcmp(file->md5, zeros, sizeof zeros))
        return NULL;
    char *text = pd_arena_alloc(&dwarf->arena, 2 * sizeof zeros + 1);
    TRY_ALLOC(text);
    return pd_map_add_pointer(&dwarf->checksums, (uintptr_t)file->path,
                              pd_hex(text, file->md5, sizeof zeros));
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
        TRY_ALLOC(file->path =
                      pd_arena_printf(&table->unit->file->arena, "%s%s%s%s%s", home,
                                      *home ? "/" : "", folder, *folder ? "/" : "", file->name));
        TRY(note_checksum(table->unit->file, file));
    }
    *path = file->path;
    return NULL;
}

void pd_line_table_find(struct pd_line_table *table, uint64_t address, uint32_t function_line,
                        struct pd_line_walk *walk)
{
    const struct pd_line_sequence *best = NULL;
    uint64_t end = 0;
    RANGES_FOREACH (range, &table->ranges, address) {
        const struct pd_line_sequence *sequence = &table->sequences.items[range->value];
        if (!best || sequence->opening_line - function_line <= best->opening_line - function_line) {
            best = sequence;
            end = range->end;
        }
    }
    if (!best)
        return;
    const struct pd_line_row *rows = &table->rows.items[best->first_row];
    size_t before = pd_count_up_to(rows, best->row_count, sizeof *rows, address);
    if (before)
        *walk = (struct pd_line_walk){.table = table,
                                      .row = &rows[before - 1],
                                      .last = &rows[best->row_count - 1],
                                      .start = address,
                                      .end = end};
}

void pd_line_tables_free(struct pd_dwarf_file *file)
{
    VEC_FOREACH (item, &file->units) {
        struct pd_line_table *table = item->unit->lines;
        if (!table)
            continue;
        VEC_FREE(&table->rows);
        VEC_FREE(&table->sequences);
        VEC_FREE(&table->folders);
        VEC_FREE(&table->files);
        VEC_FREE(&table->ranges);
    }
}
