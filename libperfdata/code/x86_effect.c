#include "code/effect.h"
#include "code/x86.h"

enum { STACK_POINTER = 7, CALLER_SAVED = 0xf37 }; /* rax, rdx, rcx, rsi, rdi and r8 to r11 */

static uint8_t number_of(ZydisRegister name)
{
    static const uint8_t first[] = {0, 2, 1, 3, 7, 6, 4, 5};
    name = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    if (name < ZYDIS_REGISTER_RAX || name > ZYDIS_REGISTER_R15)
        return PD_NO_REGISTER;
    unsigned number = name - ZYDIS_REGISTER_RAX;
    return number < COUNT_OF(first) ? first[number] : number;
}

static struct pd_register_sum address_of(const ZydisDecodedOperandMem *memory, uint64_t next)
{
    struct pd_register_sum sum =
        pd_scaled_sum(number_of(memory->base), number_of(memory->index), memory->scale);
    sum.is_address = memory->base == ZYDIS_REGISTER_RIP;
    sum.displacement = (int64_t)(memory->disp.value + (sum.is_address ? next : 0));
    return sum;
}

static void note_access(struct pd_effect *effect, const ZydisDecodedOperand *operand, uint64_t next)
{
    const ZydisDecodedOperandMem *memory = &operand->mem;
    bool is_plain = !effect->accesses && memory->type == ZYDIS_MEMOP_TYPE_MEM &&
                    memory->segment != ZYDIS_REGISTER_FS && memory->segment != ZYDIS_REGISTER_GS;
    bool is_implied_stack = operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN &&
                            memory->base == ZYDIS_REGISTER_RSP;
    if (memory->type == ZYDIS_MEMOP_TYPE_AGEN || (is_implied_stack && effect->accesses))
        return;
    effect->accesses = true;
    effect->access_size = is_plain ? operand->size / 8 : 0;
    effect->address = address_of(memory, next);
    if (is_implied_stack && operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
        effect->address.displacement = -8;
}

static struct pd_register_sum value_of(const ZydisDecodedOperand *operand)
{
    if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return pd_sum_of(PD_NO_REGISTER, operand->imm.value.s);
    return pd_sum_of(
        operand->type == ZYDIS_OPERAND_TYPE_MEMORY ? PD_LOADED : number_of(operand->reg.value), 0);
}

/* Returns false if the result is nothing that an address is usually made of. */
static bool describe(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operands,
                     uint64_t next, struct pd_assignment *result)
{
    uint8_t to = result->to;
    struct pd_register_sum *sum = &result->sum;
    struct pd_register_sum from =
        decoded->operand_count > 1 ? value_of(&operands[1]) : pd_sum_of(PD_NO_REGISTER, 0);
    bool is_constant =
        decoded->operand_count > 1 && operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    int64_t sign = decoded->mnemonic == ZYDIS_MNEMONIC_SUB ? -1 : 1;
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_MOVSXD:
    case ZYDIS_MNEMONIC_CDQE:
        result->is_narrow = true;
        /* fall through */
    case ZYDIS_MNEMONIC_MOV:
        *sum = from;
        return is_constant || from.base != PD_NO_REGISTER;
    case ZYDIS_MNEMONIC_LEA:
        *sum = address_of(&operands[1].mem, next);
        return true;
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB:
        *sum = is_constant ? pd_sum_of(to, sign * from.displacement)
                           : pd_scaled_sum(to, from.base, sign);
        return true;
    case ZYDIS_MNEMONIC_INC:
    case ZYDIS_MNEMONIC_DEC:
        *sum = pd_sum_of(to, decoded->mnemonic == ZYDIS_MNEMONIC_INC ? 1 : -1);
        return true;
    case ZYDIS_MNEMONIC_XOR:
        *sum = pd_sum_of(PD_NO_REGISTER, 0);
        return from.base == to;
    case ZYDIS_MNEMONIC_SHL:
        *sum = pd_scaled_sum(PD_NO_REGISTER, to, (int64_t)BIT(from.displacement & 63));
        return is_constant;
    case ZYDIS_MNEMONIC_IMUL:
        if (decoded->operand_count_visible != 3)
            return false;
        *sum = pd_scaled_sum(PD_NO_REGISTER, from.base, operands[2].imm.value.s);
        return true;
    default:
        result->how = PD_ASSIGNS_EITHER;
        *sum = pd_scaled_sum(to, from.base, 1);
        return decoded->meta.category == ZYDIS_CATEGORY_CMOV;
    }
}

struct pd_effect pd_x86_effect(struct pd_cursor code, uint64_t address)
{
    ZydisDecoder decoder;
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code.at, pd_left(&code), &decoded, operands)))
        return (struct pd_effect){.size = 1, .clobbered = UINT32_MAX};
    ZydisMnemonic name = decoded.mnemonic;
    uint64_t next = address + decoded.length;
    struct pd_effect effect = {
        .size = decoded.length,
        .flow = pd_x86_flow(&decoded, operands, address),
        .is_padding = name == ZYDIS_MNEMONIC_NOP || name == ZYDIS_MNEMONIC_INT3,
        .is_comparison = name == ZYDIS_MNEMONIC_CMP || name == ZYDIS_MNEMONIC_TEST,
    };
    effect.is_indirect_jump = name == ZYDIS_MNEMONIC_JMP && !effect.flow.has_target;
    for (size_t i = 0; !effect.is_padding && i < decoded.operand_count; i++) {
        const ZydisDecodedOperand *operand = &operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
            note_access(&effect, operand, next);
        else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
                 operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            effect.clobbered |= (uint32_t)BIT(number_of(operand->reg.value));
    }
    if (effect.flow.is_call) {
        effect.clobbered = CALLER_SAVED;
    } else if (name == ZYDIS_MNEMONIC_PUSH || name == ZYDIS_MNEMONIC_POP) {
        struct pd_register_sum moved =
            pd_sum_of(STACK_POINTER, name == ZYDIS_MNEMONIC_POP ? 8 : -8);
        pd_effect_assign(&effect, (struct pd_assignment){.to = STACK_POINTER, .sum = moved});
    } else if (effect.clobbered && operands->type == ZYDIS_OPERAND_TYPE_REGISTER &&
               operands->size >= 32) {
        struct pd_assignment result = {.to = number_of(operands->reg.value),
                                       .is_narrow = operands->size < 64};
        if (describe(&decoded, operands, next, &result))
            pd_effect_assign(&effect, result);
    }
    return effect;
}
