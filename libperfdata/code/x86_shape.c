#include "code/x86_shape.h"

#include <Zydis/Zydis.h>

/* What follows each opcode, and then each that comes after 0x0f:
 *
 *     -  nothing                 m  a ModRM byte, with what it calls for
 *     b  a byte                  B  ModRM and a byte
 *     z  2 or 4 bytes            Z  ModRM and 2 or 4 bytes
 *     v  2, 4 or 8 bytes         g  ModRM, whose middle field chooses among several
 *     j  a byte of distance      J  4 bytes of distance
 *     x  ModRM, after 0x66 only  .  it is not in the table */
// clang-format off
static const char forms[] =
    "mmmmbz..mmmmbz.." "mmmmbz..mmmmbz.." "mmmmbz..mmmmbz.." "mmmmbz..mmmmbz.."
    "................" "----------------" "...m....zZbB...." "jjjjjjjjjjjjjjjj"
    "BZ.Bmmmmmmmm.g.." "........--......" "........bz......" "bbbbbbbbvvvvvvvv"
    "BB.-..gg.-..-..." "mmmm............" "........JJ.j...." "......gg......gg"

    "...........-...." "mm.............g" "........mm....mm" "................"
    "mmmmmmmmmmmmmmmm" "....mmmmmmm.mmmm" "mmmmmmmmmmmmxxmm" "B...mmm.......mm"
    "JJJJJJJJJJJJJJJJ" "mmmmmmmmmmmmmmmm" "...m.......m...m" "......mm......mm"
    "................" "....m.x....m...." "...........m...m" "................";
// clang-format on

enum { ESCAPED = 0x100, MOD_REGISTER = 3, RM_SIB = 4, RM_NO_BASE = 5 };

static char form_in_group(unsigned opcode, uint8_t modrm)
{
    unsigned field = modrm >> 3 & 7;
    switch (opcode) {
    case 0x8d: /* lea */
        return modrm >> 6 == MOD_REGISTER ? '.' : 'm';
    case 0xc6: /* mov */
    case 0xc7:
        return field ? '.' : "BZ"[opcode & 1];
    case 0xf6: /* test, and then not to idiv */
    case 0xf7:
        return field > 1 ? 'm' : "BZ"[opcode & 1];
    case 0xfe:
        return "mm......"[field];
    case 0xff:
        return "mmm.m.m."[field];
    default: /* nop */
        return field ? '.' : 'm';
    }
}

/* Returns the place after the ModRM byte at `at` and all that it calls for. */
static inline unsigned skip_operand(const uint8_t *code, unsigned at, struct pd_x86_shape *shape)
{
    unsigned mod = code[at] >> 6, rm = code[at] & 7;
    bool has_sib = mod != MOD_REGISTER && rm == RM_SIB;
    unsigned base = has_sib ? code[at + 1] & 7 : rm;
    bool is_wide = mod == 2 || (!mod && base == RM_NO_BASE);
    at += 1 + has_sib;
    shape->displacement_at = is_wide * at;
    shape->displacement_size = is_wide * 4;
    shape->counts_from_base = !mod && rm == RM_NO_BASE;
    return at + (is_wide ? 4 : mod == 1);
}

static enum pd_x86_role role_with_immediate(unsigned opcode, uint8_t modrm)
{
    if (opcode == 0x05 || (opcode == 0x81 && !(modrm >> 3 & 7)))
        return PD_X86_ADD;
    return opcode == 0x68 ? PD_X86_PUSH : PD_X86_OTHER;
}

bool pd_common_x86_shape(const uint8_t code[PD_X86_WINDOW], struct pd_x86_shape *shape)
{
    bool has_0x66 = code[0] == 0x66, has_rex = (code[has_0x66] & 0xf0) == 0x40;
    bool is_64_bit = has_rex && code[has_0x66] & 8;
    unsigned at = has_0x66 + has_rex, opcode = code[at++];
    if (opcode == 0x0f)
        opcode = ESCAPED | code[at++];
    uint8_t modrm = code[at];
    char form = forms[opcode];
    if (form == 'g')
        form = form_in_group(opcode, modrm);
    *shape = (struct pd_x86_shape){0};
    if (form == 'j' || form == 'J') {
        shape->role = PD_X86_BRANCH;
        shape->branch = opcode == 0xeb ? 0xe9 : opcode >> 4 == 0xe ? opcode : opcode & 15;
        shape->length = at + (form == 'j' ? 1 : 4);
        return !has_0x66;
    }
    if (form == 'm' || form == 'B' || form == 'Z' || form == 'x')
        at = skip_operand(code, at, shape);
    unsigned size = form == 'b' || form == 'B';
    if (form == 'z' || form == 'Z' || form == 'v')
        size = is_64_bit ? (form == 'v' ? 8 : 4) : has_0x66 ? 2 : 4;
    if (size >= 4) {
        shape->immediate_at = at;
        shape->immediate_size = size;
        shape->role = role_with_immediate(opcode, modrm);
    }
    if (opcode == 0xcc || opcode == (ESCAPED | 0x1f))
        shape->role = PD_X86_PADDING;
    shape->length = at + size;
    return form != '.' && (form != 'x' || has_0x66);
}

static bool is_thread_local(const ZydisDecodedInstructionRaw *raw)
{
    enum { FS = 0x64, GS = 0x65 };
    for (size_t i = 0; i < raw->prefix_count; i++)
        if (raw->prefixes[i].value == FS || raw->prefixes[i].value == GS)
            return true;
    return false;
}

static struct pd_x86_shape shape_of(const ZydisDecodedInstruction *decoded)
{
    const ZydisDecodedInstructionRaw *raw = &decoded->raw;
    ZydisMnemonic mnemonic = decoded->mnemonic;
    struct pd_x86_shape shape = {.length = decoded->length};
    if (raw->imm[0].is_relative) {
        shape.role = PD_X86_BRANCH;
        shape.branch = mnemonic == ZYDIS_MNEMONIC_CALL  ? 0xe8
                       : mnemonic == ZYDIS_MNEMONIC_JMP ? 0xe9
                                                        : decoded->opcode & 15;
        return shape;
    }
    if (raw->disp.size >= 32) {
        shape.displacement_at = raw->disp.offset;
        shape.displacement_size = raw->disp.size / 8;
        shape.counts_from_base =
            (!raw->modrm.mod && raw->modrm.rm == RM_NO_BASE) || is_thread_local(raw);
    }
    if (raw->imm[0].size >= 32) {
        shape.immediate_at = raw->imm[0].offset;
        shape.immediate_size = raw->imm[0].size / 8;
        shape.role = mnemonic == ZYDIS_MNEMONIC_ADD    ? PD_X86_ADD
                     : mnemonic == ZYDIS_MNEMONIC_PUSH ? PD_X86_PUSH
                                                       : PD_X86_OTHER;
    }
    if (mnemonic == ZYDIS_MNEMONIC_NOP || mnemonic == ZYDIS_MNEMONIC_INT3)
        shape.role = PD_X86_PADDING;
    return shape;
}

struct pd_x86_shape pd_any_x86_shape(const uint8_t *code, size_t size, bool is_32_bit)
{
    ZydisDecoder decoder;
    ZydisDecodedInstruction decoded;
    ZydisDecoderInit(&decoder,
                     is_32_bit ? ZYDIS_MACHINE_MODE_LEGACY_32 : ZYDIS_MACHINE_MODE_LONG_64,
                     is_32_bit ? ZYDIS_STACK_WIDTH_32 : ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
    return ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, code, size, &decoded))
               ? (struct pd_x86_shape){0}
               : shape_of(&decoded);
}
