#include "unwind/frame_table.h"

#include <dwarf.h>
#include <setjmp.h>

/* libdw does not tell a lack of memory from a lack of rules, but malloc() does. */
static perfdata_error *unless_out_of_memory(void)
{
    return errno == ENOMEM ? pd_no_memory() : NULL;
}

struct image_writer {
    uint8_t *at;
    size_t word;
    bool big_endian;
};

static void put(struct image_writer *out, size_t size, uint64_t value)
{
    pd_store(out->at, size, value, out->big_endian);
    out->at += size;
}

static void put_section(struct image_writer *out, GElf_Shdr header)
{
    put(out, 4, header.sh_name);
    put(out, 4, header.sh_type);
    put(out, out->word, 0); /* flags */
    put(out, out->word, header.sh_addr);
    put(out, out->word, header.sh_offset);
    put(out, out->word, header.sh_size);
    out->at += 8 + 2 * out->word; /* links and alignment */
}

/* What an ELF file is for. */
struct target {
    uint16_t machine;
    size_t word_size;
    bool swap;
};

/* A section that is copied from `bytes`, or else from a file. */
struct piece {
    const char *name;
    GElf_Shdr header;
    const uint8_t *bytes;
    struct pd_elf *file;
};

/* libdw takes a table only as a section of an ELF file, so this makes a file of one or two. It
 * stays closed if a piece cannot be read. */
static perfdata_error *wrap(struct pd_elf *file, struct target target, const struct piece *pieces,
                            size_t count)
{
    enum { SECTIONS = 64, NAMES = 320, NAME_SIZE = 16, CONTENTS = 384 };
    bool wide = target.word_size == 8;
    uint64_t size = CONTENTS;
    for (size_t i = 0; i < count; i++)
        size += roundup(pieces[i].header.sh_size, 8);
    AUTO_FREE uint8_t *image = size < SIZE_MAX ? calloc(1, size) : NULL;
    TRY_ALLOC(image);
    struct image_writer out = {image + EI_NIDENT, target.word_size,
                               target.swap != HOST_IS_BIG_ENDIAN};
    memcpy(image, ELFMAG, SELFMAG); // NOLINT(bugprone-not-null-terminated-result)
    image[EI_CLASS] = wide ? ELFCLASS64 : ELFCLASS32;
    image[EI_DATA] = out.big_endian ? ELFDATA2MSB : ELFDATA2LSB;
    image[EI_VERSION] = EV_CURRENT;
    put(&out, 2, ET_DYN);
    put(&out, 2, target.machine);
    put(&out, 4, EV_CURRENT);
    out.at += 2 * out.word; /* no entry point and no segments */
    put(&out, out.word, SECTIONS);
    put(&out, 4, 0); /* flags */
    put(&out, 2, wide ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr));
    put(&out, 4, 0);
    put(&out, 2, wide ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr));
    put(&out, 2, count + 2); /* sections: the empty one, the pieces and the names */
    put(&out, 2, count + 1);
    out.at = image + SECTIONS;
    put_section(&out, (GElf_Shdr){0});
    for (size_t i = 0, offset = CONTENTS; i < count;
         offset += roundup(pieces[i++].header.sh_size, 8)) {
        GElf_Shdr header = pieces[i].header;
        if (pieces[i].bytes)
            memcpy(image + offset, pieces[i].bytes, header.sh_size);
        else if (!pd_elf_read(pieces[i].file, image + offset, header.sh_size, header.sh_offset))
            return NULL;
        header.sh_name = 1 + i * NAME_SIZE;
        header.sh_type = SHT_PROGBITS;
        header.sh_offset = offset;
        put_section(&out, header);
        memcpy(image + NAMES + header.sh_name, pieces[i].name, strlen(pieces[i].name) + 1);
    }
    put_section(
        &out, (GElf_Shdr){.sh_type = SHT_STRTAB, .sh_offset = NAMES, .sh_size = CONTENTS - NAMES});
    return pd_elf_adopt(file, TAKE(image), size);
}

/* Without that section libdw goes by the segments, for which libelf reads the whole file and leaks
 * the sections that it has read. That is worth it only for a file that has none.
 *
 * libdw overlooks an index that comes after its table, as BOLT's does, and then reads every entry
 * up to the one that it wants. So it gets a copy of the two in the usual order. */
perfdata_error *pd_frame_table_of_file(struct pd_frame_table *table, struct pd_elf *file)
{
    struct piece pieces[] = {{.name = ".eh_frame_hdr", .file = file},
                             {.name = ".eh_frame", .file = file}};
    Elf_Scn *index = pd_elf_section(file, pieces[0].name, &pieces[0].header);
    Elf_Scn *frames = pd_elf_section(file, pieces[1].name, &pieces[1].header);
    struct target target = {
        .machine = file->header.e_machine, .word_size = pd_elf_word_size(file), .swap = file->swap};
    if (elf_getscn(file->elf, 1) && !frames)
        return NULL;
    if (index && elf_ndxscn(index) > elf_ndxscn(frames) &&
        MAX(pieces[0].header.sh_size, pieces[1].header.sh_size) < file->size)
        TRY(wrap(&table->image, target, pieces, COUNT_OF(pieces)));
    errno = 0;
    table->cfi = dwarf_getcfi_elf(table->image.elf ?: file->elf);
    return unless_out_of_memory();
}

/* libdw's handler for a lack of memory must not return, takes no argument, and by default exits. */
static _Thread_local jmp_buf *escape;

static __attribute__((noreturn)) void on_out_of_memory(void)
{
    longjmp(*escape, 1);
}

static perfdata_error *begin_debug_frame(struct pd_frame_table *table)
{
    errno = 0;
    if (!(table->dwarf = dwarf_begin_elf(table->image.elf, DWARF_C_READ, NULL)))
        return unless_out_of_memory();
    jmp_buf here;
    escape = &here;
    dwarf_new_oom_handler(table->dwarf, on_out_of_memory);
    if (!setjmp(here))
        table->cfi = dwarf_getcfi(table->dwarf);
    escape = NULL;
    return unless_out_of_memory();
}

perfdata_error *pd_frame_table_of_bytes(struct pd_frame_table *table, const struct pd_arch *arch,
                                        struct pd_cursor bytes, bool is_debug, uint64_t address)
{
    if (!pd_left(&bytes))
        return NULL;
    struct target target = {
        .machine = arch->elf_machine, .word_size = arch->word_size, .swap = bytes.swap};
    struct piece piece = {.name = is_debug ? ".debug_frame" : ".eh_frame",
                          .header = {.sh_addr = address, .sh_size = pd_left(&bytes)},
                          .bytes = bytes.at};
    TRY(wrap(&table->image, target, &piece, 1));
    return is_debug ? begin_debug_frame(table) : pd_frame_table_of_file(table, &table->image);
}

void pd_frame_table_free(struct pd_frame_table *table)
{
    if (table->cfi && !table->dwarf)
        dwarf_cfi_end(table->cfi);
    dwarf_end(table->dwarf);
    pd_elf_close(&table->image);
    *table = (struct pd_frame_table){0};
}

static bool fits(uint64_t offset)
{
    return (int64_t)offset == (int32_t)offset;
}

/* libdw gives every rule as an expression; the common ones are recognised here. */
static perfdata_error *reduce(const struct pd_arch *arch, struct pd_arena *arena,
                              const Dwarf_Op *ops, size_t length, bool is_value,
                              struct pd_rule *rule)
{
    bool from_register =
        length == 1 && (ops->atom == DW_OP_regx || (ops->atom == DW_OP_bregx && is_value));
    uint64_t offset = length == 2 ? ops[1].number : 0;
    if (from_register && ops->number < arch->register_count && fits(ops->number2)) {
        rule->kind = PD_RULE_REGISTER;
        rule->source = ops->number;
        rule->offset = ops->atom == DW_OP_bregx ? (int32_t)ops->number2 : 0;
    } else if (!is_value && ops->atom == DW_OP_call_frame_cfa && fits(offset) &&
               (length == 1 || (length == 2 && ops[1].atom == DW_OP_plus_uconst))) {
        rule->kind = PD_RULE_SAVED;
        rule->offset = (int32_t)offset;
    } else {
        rule->kind = is_value ? PD_RULE_VALUE : PD_RULE_SAVED_AT;
        rule->length = length <= UINT16_MAX ? length : 0;
        TRY_ALLOC(rule->expression = pd_arena_copy(arena, ops, rule->length * sizeof *ops));
    }
    return NULL;
}

static perfdata_error *convert(const struct pd_arch *arch, struct pd_arena *arena,
                               Dwarf_Frame *frame, struct pd_rules **result)
{
    struct pd_rules head = {0};
    struct pd_rule list[PD_MAX_REGISTERS] = {0};
    Dwarf_Op *ops, memory[3] = {0};
    size_t length;
    int return_address = dwarf_frame_info(frame, NULL, NULL, &head.signal);
    if (return_address < 0 ||
        (return_address >= arch->register_count && return_address != arch->return_address) ||
        dwarf_frame_cfa(frame, &ops, &length) || !length)
        return NULL;
    head.return_address = return_address;
    TRY(reduce(arch, arena, ops, length, true, &head.frame));

    /* PowerPC's link register is none of those that are followed. On its way to the stack it passes
     * through another. */
    if (return_address >= arch->register_count &&
        !dwarf_frame_register(frame, return_address, memory, &ops, &length))
        head.saves_return = length && ops->atom != DW_OP_regx;
    for (int number = 0; number < arch->register_count; number++) {
        if (dwarf_frame_register(frame, number, memory, &ops, &length))
            continue;
        /* libdw calls some registers undefined that were merely not saved, so only the return
         * address is believed to be. */
        if (!length) {
            head.outermost |= ops && number == return_address;
            continue;
        }
        bool is_value = ops[length - 1].atom == DW_OP_stack_value;
        if (number == arch->stack_pointer && is_value && length == 2 &&
            ops->atom == DW_OP_call_frame_cfa)
            continue;
        head.saves_return |= number == return_address;
        list[head.count].target = number;
        TRY(reduce(arch, arena, ops, length, is_value, &list[head.count++]));
    }
    TRY_ALLOC(*result = pd_rules_copy(arena, &head, list));
    return NULL;
}

perfdata_error *pd_frame_table_rules(const struct pd_frame_table *table, const struct pd_arch *arch,
                                     uint64_t address, struct pd_arena *arena,
                                     struct pd_rules **rules)
{
    AUTO_FREE Dwarf_Frame *frame = NULL;
    *rules = NULL;
    errno = 0;
    if (!dwarf_cfi_addrframe(table->cfi, address, &frame))
        TRY(convert(arch, arena, frame, rules));
    return unless_out_of_memory();
}
