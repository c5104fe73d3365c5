#include "code/x86.h"

#include "base/text.h"

#include <stdio.h>

enum { LONGEST_MNEMONIC = 32 };

void pd_x86_init(struct pd_x86 *x86, bool is_64_bit, bool in_intel_syntax)
{
    static const struct {
        ZydisFormatterProperty property;
        ZyanUPointer value;
    } style[] = {
        {ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE},
        {ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, ZYAN_TRUE},
        {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_PADDING_DISABLED},
        {ZYDIS_FORMATTER_PROP_ADDR_PADDING_RELATIVE, ZYDIS_PADDING_DISABLED},
        {ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_PADDING_DISABLED},
        {ZYDIS_FORMATTER_PROP_IMM_PADDING, ZYDIS_PADDING_DISABLED},
    };
    x86->is_intel = in_intel_syntax;
    ZydisDecoderInit(&x86->decoder,
                     is_64_bit ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
                     is_64_bit ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
    ZydisFormatterInit(&x86->formatter,
                       in_intel_syntax ? ZYDIS_FORMATTER_STYLE_INTEL : ZYDIS_FORMATTER_STYLE_ATT);
    for (size_t i = 0; i < COUNT_OF(style); i++)
        ZydisFormatterSetProperty(&x86->formatter, style[i].property, style[i].value);
    ZydisFormatterSetProperty(&x86->formatter, ZYDIS_FORMATTER_PROP_FORCE_SIZE, in_intel_syntax);
}

/* Zydis has one name for each condition, and it is mostly not the one that compilers write. */
static bool rename_condition(const char *name, char *renamed)
{
    static const char *const verbs[] = {"j", "set", "cmov"};
    static const char *const conditions[][2] = {{"z", "e"},   {"nz", "ne"}, {"nb", "ae"},
                                                {"nbe", "a"}, {"nl", "ge"}, {"nle", "g"}};
    for (size_t i = 0; i < COUNT_OF(verbs); i++)
        for (size_t j = 0; pd_starts_with(name, verbs[i]) && j < COUNT_OF(conditions); j++)
            if (!strcmp(name + strlen(verbs[i]), conditions[j][0]))
                return snprintf(renamed, LONGEST_MNEMONIC, "%s%s", verbs[i], conditions[j][1]);
    return false;
}

static char size_letter(const ZydisDecodedOperand *operand)
{
    return "bwlq"[__builtin_ctz(operand->size / 8 | 8)];
}

/* AT&T's syntax names a widening by its two sizes. */
static bool rename_widening(const char *name, const ZydisDecodedOperand *operands, char *renamed)
{
    static const char *const fixed[][2] = {{"cbw", "cbtw"}, {"cwde", "cwtl"}, {"cdqe", "cltq"},
                                           {"cwd", "cwtd"}, {"cdq", "cltd"},  {"cqo", "cqto"}};
    for (size_t i = 0; i < COUNT_OF(fixed); i++)
        if (!strcmp(name, fixed[i][0]))
            return snprintf(renamed, LONGEST_MNEMONIC, "%s", fixed[i][1]);
    return (!strcmp(name, "movzx") || pd_starts_with(name, "movsx")) &&
           snprintf(renamed, LONGEST_MNEMONIC, "%.4s%c%c", name, size_letter(&operands[1]),
                    size_letter(&operands[0]));
}

static bool is_arithmetic(ZydisInstructionCategory category)
{
    return category == ZYDIS_CATEGORY_BINARY || category == ZYDIS_CATEGORY_LOGICAL;
}

/* Zydis gives an operand in memory the suffix of an integer of its size, unless it is the only one.
 * The x87 has its own suffixes, and a vector needs one only where no register tells its size. */
static bool rename_suffix(const char *name, const ZydisDecodedInstruction *decoded,
                          const ZydisDecodedOperand *operands, char *renamed)
{
    const ZydisDecodedOperand *memory = NULL;
    bool has_vector = false;
    for (size_t i = 0; i < decoded->operand_count_visible; i++)
        if (operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
            memory = &operands[i];
        else if (operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER)
            has_vector |= ZydisRegisterGetClass(operands[i].reg.value) == ZYDIS_REGCLASS_XMM;
    if (!memory)
        return false;
    if (decoded->operand_count_visible == 1 && is_arithmetic(decoded->meta.category))
        return snprintf(renamed, LONGEST_MNEMONIC, "%s%c", name, size_letter(memory));
    const char *suffix = "";
    if (decoded->meta.category != ZYDIS_CATEGORY_X87_ALU) {
        if ((memory->size < 128 && (!has_vector || strstr(name, "si2"))) ||
            pd_starts_with(name, "vcvt") || pd_starts_with(name, "vfpclass"))
            return false;
    } else if (pd_starts_with(name, "fi")) {
        suffix = memory->size == 16 ? "s" : memory->size == 32 ? "l" : "ll";
    } else if (memory->element_type >= ZYDIS_ELEMENT_TYPE_FLOAT32 &&
               memory->element_type <= ZYDIS_ELEMENT_TYPE_FLOAT80) {
        suffix = memory->size == 32 ? "s" : memory->size == 64 ? "l" : "t";
    }
    return snprintf(renamed, LONGEST_MNEMONIC, "%s%s", name, suffix);
}

static bool is_branch(const ZydisDecodedInstruction *decoded)
{
    ZydisInstructionCategory category = decoded->meta.category;
    return decoded->operand_count_visible &&
           (category == ZYDIS_CATEGORY_CALL || category == ZYDIS_CATEGORY_UNCOND_BR ||
            category == ZYDIS_CATEGORY_COND_BR);
}

struct pd_flow pd_x86_flow(const ZydisDecodedInstruction *decoded,
                           const ZydisDecodedOperand *operand, uint64_t address)
{
    ZydisInstructionCategory category = decoded->meta.category;
    struct pd_flow flow = {
        .is_call = category == ZYDIS_CATEGORY_CALL,
        .never_continues = category == ZYDIS_CATEGORY_UNCOND_BR || category == ZYDIS_CATEGORY_RET ||
                           decoded->mnemonic == ZYDIS_MNEMONIC_UD2,
    };
    if (!is_branch(decoded))
        return flow;
    flow.is_through_slot = operand->type == ZYDIS_OPERAND_TYPE_MEMORY;
    ZyanU64 target = 0;
    flow.has_target = ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(decoded, operand, address, &target));
    flow.target = target;
    return flow;
}

void pd_x86_decode(const struct pd_x86 *x86, struct pd_cursor code, uint64_t address,
                   struct pd_instruction *instruction)
{
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    char text[PD_LONGEST_INSTRUCTION_TEXT - LONGEST_MNEMONIC], renamed[LONGEST_MNEMONIC];
    *instruction = (struct pd_instruction){.size = 1, .text = "(bad)"};
    if (ZYAN_FAILED(
            ZydisDecoderDecodeFull(&x86->decoder, code.at, pd_left(&code), &decoded, operands)) ||
        ZYAN_FAILED(ZydisFormatterFormatInstruction(&x86->formatter, &decoded, operands,
                                                    decoded.operand_count_visible, text,
                                                    sizeof text, address, NULL)))
        return;
    instruction->size = decoded.length;
    instruction->flow = pd_x86_flow(&decoded, operands, address);
    const char *name = ZydisMnemonicGetString(decoded.mnemonic);
    char *start = strstr(text, name) ?: text, *rest = strchrnul(start, ' ');
    if (!rename_condition(name, renamed) &&
        (x86->is_intel || (!rename_widening(name, operands, renamed) &&
                           !rename_suffix(name, &decoded, operands, renamed))))
        snprintf(renamed, sizeof renamed, "%.*s", (int)(rest - start), start);
    if ((instruction->flow.has_target && !instruction->flow.is_through_slot) ||
        decoded.mnemonic == ZYDIS_MNEMONIC_NOP)
        *rest = '\0';
    /* Not every release of Zydis marks an indirect branch. */
    bool lacks_star = !x86->is_intel && is_branch(&decoded) && *rest && rest[1] != '*' &&
                      operands->type != ZYDIS_OPERAND_TYPE_IMMEDIATE &&
                      operands->type != ZYDIS_OPERAND_TYPE_POINTER;
    snprintf(instruction->text, sizeof instruction->text, "%.*s%s%s%s", (int)(start - text), text,
             renamed, lacks_star ? " *" : "", rest + lacks_star);
}
