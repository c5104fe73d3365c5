#include "code/fingerprint.h"

#include "base/map.h"
#include "code/arm64.h"

#include <Zydis/Zydis.h>
#include <elf.h>

struct x86_hasher {
    uint64_t fixed_start, fixed_end;
    bool is_32_bit;
    bool is_stub; /* in a PLT, which pushes its own number */
};

static bool is_address(const struct x86_hasher *hasher, unsigned bits, int64_t value)
{
    uint64_t address = hasher->is_32_bit ? (uint32_t)value : (uint64_t)value;
    return bits >= 32 && address >= hasher->fixed_start && address <= hasher->fixed_end;
}

static bool is_thread_local(const ZydisDecodedInstruction *decoded)
{
    enum { FS = 0x64, GS = 0x65 };
    for (size_t i = 0; i < decoded->raw.prefix_count; i++)
        if (decoded->raw.prefixes[i].value == FS || decoded->raw.prefixes[i].value == GS)
            return true;
    return false;
}

/* Position-independent code for i386 counts from a table, in any register and by additions too. */
static uint64_t hash_x86_instruction(const struct x86_hasher *hasher, const uint8_t *at,
                                     const ZydisDecodedInstruction *decoded)
{
    const ZydisDecodedInstructionRaw *raw = &decoded->raw;
    if (raw->imm[0].is_relative) /* whether it takes one byte or four */
        return decoded->mnemonic == ZYDIS_MNEMONIC_CALL  ? 0xe8
               : decoded->mnemonic == ZYDIS_MNEMONIC_JMP ? 0xe9
                                                         : decoded->opcode & 15;
    uint8_t bytes[16] = {0};
    memcpy(bytes, at, decoded->length);
    bool is_relative = raw->modrm.mod == 0 && raw->modrm.rm == 5;
    if (raw->disp.size >= 32 && (hasher->is_32_bit || is_relative || is_thread_local(decoded) ||
                                 is_address(hasher, raw->disp.size, raw->disp.value)))
        memset(bytes + raw->disp.offset, 0, raw->disp.size / 8);
    if (is_address(hasher, raw->imm[0].size, raw->imm[0].value.s) ||
        (raw->imm[0].size == 32 &&
         ((hasher->is_32_bit && decoded->mnemonic == ZYDIS_MNEMONIC_ADD) ||
          (hasher->is_stub && decoded->mnemonic == ZYDIS_MNEMONIC_PUSH))))
        memset(bytes + raw->imm[0].offset, 0, raw->imm[0].size / 8);
    return pd_hash(pd_load(bytes + 8, 8, HOST_IS_BIG_ENDIAN)) +
           pd_load(bytes, 8, HOST_IS_BIG_ENDIAN);
}

static uint64_t hash_x86(const struct x86_hasher *hasher, const pd_bytes *code)
{
    ZydisDecoder decoder;
    ZydisDecodedInstruction decoded;
    uint64_t hash = 1;
    ZydisDecoderInit(&decoder,
                     hasher->is_32_bit ? ZYDIS_MACHINE_MODE_LEGACY_32 : ZYDIS_MACHINE_MODE_LONG_64,
                     hasher->is_32_bit ? ZYDIS_STACK_WIDTH_32 : ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
    for (size_t offset = 0; offset < code->count; offset += decoded.length) {
        const uint8_t *at = &code->items[offset];
        if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, at, code->count - offset,
                                                      &decoded))) {
            decoded.length = 1;
            hash = pd_hash(hash + *at);
        } else if (decoded.mnemonic != ZYDIS_MNEMONIC_NOP &&
                   decoded.mnemonic != ZYDIS_MNEMONIC_INT3) {
            hash = pd_hash(hash + hash_x86_instruction(hasher, at, &decoded));
        }
    }
    return hash;
}

/* An address is an `adrp` of its page, and then an addition, a load or a store with the rest.
 * `pages` has a bit for each register that an `adrp` has set. */
static uint32_t without_arm64_address(uint32_t word, uint32_t *pages)
{
    if ((word & 0x1f000000) == 0x10000000) { /* adr and adrp */
        *pages |= (word >> 31) << (word & 31);
        return word & 0x9f00001f;
    }
    if ((word & 0x7c000000) == 0x14000000) /* b and bl */
        return word & 0xfc000000;
    if ((word & 0x7e000000) == 0x36000000) /* tbz and tbnz */
        return word & 0xfff8001f;
    if (pd_arm64_flow((uint8_t[]){0, 0, 0, word >> 24}, 0).has_target ||
        (word & 0x3b000000) == 0x18000000) /* the other branches, and loads of a literal */
        return word & 0xff00001f;
    bool has_offset = (word & 0xffc00000) == 0x91000000 || (word & 0x3b000000) == 0x39000000;
    return has_offset && *pages >> (word >> 5 & 31) & 1 ? word & 0xffc003ff : word;
}

/* The `adrp` can stand after its use, at the end of a loop, so a first pass finds them all. */
static uint64_t hash_arm64(const pd_bytes *code)
{
    const uint32_t nop = 0xd503201f;
    uint32_t pages = 0;
    uint64_t hash = 0;
    for (int pass = 0; pass < 2; pass++) {
        hash = 1;
        for (size_t offset = 0; offset + 4 <= code->count; offset += 4) {
            uint32_t word = pd_load(&code->items[offset], 4, HOST_IS_BIG_ENDIAN);
            if (word != nop)
                hash = pd_hash(hash + without_arm64_address(word, &pages));
        }
    }
    return hash;
}

uint64_t pd_fingerprint(const struct pd_excerpt *excerpt, uint64_t fixed_start, uint64_t fixed_end)
{
    struct x86_hasher hasher = {.fixed_start = fixed_end ? fixed_start : 1,
                                .fixed_end = fixed_end,
                                .is_32_bit = excerpt->machine == EM_386,
                                .is_stub = excerpt->bytes.count <= 16};
    if (excerpt->machine == EM_X86_64 || excerpt->machine == EM_386)
        return hash_x86(&hasher, &excerpt->bytes) ?: 1;
    return excerpt->machine == EM_AARCH64 ? hash_arm64(&excerpt->bytes) ?: 1 : 0;
}
