/* Rules come from .eh_frame, else from .debug_frame, else from knowing what a PLT stub does. */
#include "unwind/cfi.h"

#include <dwarf.h>

struct pd_cfi {
    struct pd_binary *binary;
    const struct pd_arch *arch;
    struct pd_elf file, debug;
    Dwarf_CFI *eh_frame, *debug_frame;
    bool tried_debug_frame;
    struct pd_map by_offset;
    struct pd_arena arena;
};

perfdata_error *pd_cfi_open(struct pd_binary *binary, const struct pd_arch *arch,
                            struct pd_cfi **result)
{
    struct pd_cfi *cfi = *result = calloc(1, sizeof *cfi);
    TRY_ALLOC(cfi);
    cfi->binary = binary;
    cfi->arch = arch;
    TRY(pd_binary_open(binary, &cfi->file));
    GElf_Ehdr header;
    if (cfi->file.elf && gelf_getehdr(cfi->file.elf, &header)->e_machine != arch->elf_machine)
        pd_elf_close(&cfi->file);
    if (cfi->file.elf)
        cfi->eh_frame = dwarf_getcfi_elf(cfi->file.elf);
    pd_elf_release_descriptor(&cfi->file);
    return NULL;
}

void pd_cfi_free(struct pd_cfi *cfi)
{
    if (!cfi)
        return;
    if (cfi->eh_frame)
        dwarf_cfi_end(cfi->eh_frame);
    pd_elf_close(&cfi->file);
    pd_elf_close(&cfi->debug);
    pd_map_free(&cfi->by_offset);
    pd_arena_free(&cfi->arena);
    free(cfi);
}

bool pd_cfi_has_tables(const struct pd_cfi *cfi)
{
    return cfi->eh_frame || cfi->debug_frame;
}

static perfdata_error *open_debug_frame(struct pd_cfi *cfi)
{
    cfi->tried_debug_frame = true;
    /* Go and others keep it in a file that has no other debug information. */
    if (pd_elf_section(cfi->file.elf, ".debug_frame", NULL))
        TRY(pd_binary_open(cfi->binary, &cfi->debug));
    else
        TRY(pd_binary_open_debug(cfi->binary, &cfi->debug));
    if (cfi->debug.elf)
        TRY(pd_elf_begin_dwarf(&cfi->debug, PD_DWARF_FRAMES));
    pd_elf_release_descriptor(&cfi->debug);
    cfi->debug_frame = dwarf_getcfi(cfi->debug.dwarf);
    return NULL;
}

static bool fits(uint64_t offset)
{
    return (int64_t)offset == (int32_t)offset;
}

/* libdw gives every rule as an expression; the common ones are recognised here. */
static perfdata_error *reduce(struct pd_cfi *cfi, const Dwarf_Op *ops, size_t length, bool is_value,
                              struct pd_rule *rule)
{
    bool from_register =
        length == 1 && (ops->atom == DW_OP_regx || (ops->atom == DW_OP_bregx && is_value));
    uint64_t offset = length == 2 ? ops[1].number : 0;
    if (from_register && ops->number < cfi->arch->register_count && fits(ops->number2)) {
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
        TRY_ALLOC(rule->expression = pd_arena_copy(&cfi->arena, ops, rule->length * sizeof *ops));
    }
    return NULL;
}

static perfdata_error *keep(struct pd_cfi *cfi, const struct pd_rules *head,
                            const struct pd_rule *list, const struct pd_rules **result)
{
    struct pd_rules *rules = pd_arena_alloc(&cfi->arena, sizeof *head + head->count * sizeof *list);
    TRY_ALLOC(rules);
    *rules = *head;
    memcpy(rules->rules, list, head->count * sizeof *list);
    *result = rules;
    return NULL;
}

static perfdata_error *convert(struct pd_cfi *cfi, Dwarf_Frame *frame, uint64_t offset,
                               const struct pd_rules **result)
{
    const struct pd_arch *arch = cfi->arch;
    struct pd_rules head = {0};
    struct pd_rule list[PD_MAX_REGISTERS] = {0};
    Dwarf_Op *ops, memory[3] = {0};
    size_t length;
    int return_address = dwarf_frame_info(frame, NULL, NULL, &head.signal);
    if (return_address < 0 || return_address >= arch->register_count ||
        dwarf_frame_cfa(frame, &ops, &length) || !length)
        return NULL;
    head.return_address = return_address;
    TRY(reduce(cfi, ops, length, true, &head.frame));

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
        TRY(reduce(cfi, ops, length, is_value, &list[head.count++]));
    }
    head.in_prologue =
        arch->sets_frame_pointer && arch->sets_frame_pointer(pd_elf_bytes(cfi->file.elf, offset));
    return keep(cfi, &head, list, result);
}

/* Of the linkers, only GNU ld describes its stubs, and only for x86. */
static perfdata_error *describe_stub(struct pd_cfi *cfi, uint64_t address,
                                     const struct pd_rules **result)
{
    static const char *const names[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    const struct pd_arch *arch = cfi->arch;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        GElf_Shdr section;
        Elf_Scn *stubs = pd_elf_section(cfi->file.elf, names[i], &section);
        if (!stubs || address - section.sh_addr >= section.sh_size)
            continue;
        struct pd_cursor code = pd_section_bytes(cfi->file.elf, stubs);
        int32_t pushed = i ? 0 : (int32_t)arch->pushed_in_plt(code, address - section.sh_addr);
        bool on_stack = !arch->has_link_register;
        struct pd_rules head = {
            .frame = {.kind = PD_RULE_REGISTER,
                      .source = arch->stack_pointer,
                      .offset = pushed + (on_stack ? arch->word_size : 0)},
            .saves_return = on_stack,
            .return_address = arch->return_address,
            .count = on_stack,
        };
        struct pd_rule saved = {PD_RULE_SAVED, arch->return_address, .offset = -arch->word_size};
        return keep(cfi, &head, &saved, result);
    }
    return NULL;
}

/* makecontext() starts a stack with the address of a function, for the coroutine to return to. */
static bool precedes_planted_address(struct pd_cfi *cfi, uint64_t offset, uint64_t address)
{
    struct pd_cursor before = pd_elf_bytes(cfi->file.elf, offset + 1 - PD_LONGEST_CALL);
    const uint8_t *code = pd_take(&before, PD_LONGEST_CALL);
    AUTO_FREE Dwarf_Frame *next = NULL;
    return code && cfi->arch->may_end_in_call && !cfi->arch->may_end_in_call(code) &&
           !dwarf_cfi_addrframe(cfi->eh_frame, address + 1, &next);
}

static perfdata_error *look_up(struct pd_cfi *cfi, uint64_t offset, const struct pd_rules **rules)
{
    uint64_t address;
    if (!cfi->file.elf || !pd_binary_address(cfi->binary, offset, &address))
        return NULL;
    AUTO_FREE Dwarf_Frame *frame = NULL;
    if (!dwarf_cfi_addrframe(cfi->eh_frame, address, &frame))
        return convert(cfi, frame, offset, rules);
    TRY(describe_stub(cfi, address, rules));
    if (!*rules && !cfi->tried_debug_frame)
        TRY(open_debug_frame(cfi));
    if (!*rules && !dwarf_cfi_addrframe(cfi->debug_frame, address, &frame))
        return convert(cfi, frame, offset, rules);
    static const struct pd_rules planted = {.outermost = true, .planted = true};
    if (!*rules && precedes_planted_address(cfi, offset, address))
        *rules = &planted;
    return NULL;
}

perfdata_error *pd_cfi_rules(struct pd_cfi *cfi, uint64_t offset, const struct pd_rules **rules)
{
    static const char none;
    const void *known = pd_map_get_pointer(&cfi->by_offset, offset);
    *rules = known == &none ? NULL : known;
    if (known)
        return NULL;
    TRY(look_up(cfi, offset, rules));
    return pd_map_add_pointer(&cfi->by_offset, offset, *rules ? (const void *)*rules : &none);
}
