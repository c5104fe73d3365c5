#include "code/branches.h"

#include "code/arm64.h"
#include "code/effect.h"
#include "code/x86_shape.h"

#include <elf.h>

enum {
    CALL = 0xe8,
    LOAD = 0x8b,
    LEA = 0x8d,
    INDIRECT = 0xff,
    FORM = 0x38,
    CALL_FORM = 0x10,
    JUMP_FORM = 0x20
};
enum { FROM_NEXT_INSTRUCTION = 0x05, MODE = 0xc7 }; /* of a ModRM byte */

static uint64_t after_distance(const uint8_t *distance, uint64_t end)
{
    return end + (uint64_t)(int32_t)pd_load(distance, 4, HOST_IS_BIG_ENDIAN);
}

static struct pd_code_branch x86_branch(const uint8_t *code, struct pd_x86_shape shape,
                                        uint64_t end)
{
    struct pd_code_branch branch = {.end = end};
    const uint8_t *opcode = code, *last = code + shape.length - 1;
    /* Prefixes: of operands and addresses, bnd, notrack and REX. */
    while (opcode < last && ((*opcode & 0xfe) == 0x66 || *opcode == 0xf2 || *opcode == 0x3e ||
                             (*opcode & 0xf0) == 0x40))
        opcode++;
    bool is_relative = last - opcode == 5 && (opcode[1] & MODE) == FROM_NEXT_INSTRUCTION;
    if (shape.role == PD_X86_BRANCH) {
        branch.kind = shape.branch == CALL ? PD_BRANCH_CALL : PD_BRANCH_JUMP;
        branch.target =
            last - opcode < 4 ? end + (uint64_t)(int8_t)*last : after_distance(last - 3, end);
        return branch;
    }
    if (*opcode == INDIRECT) {
        uint8_t form = opcode[1] & FORM;
        branch.kind = form == CALL_FORM   ? PD_BRANCH_CALL
                      : form == JUMP_FORM ? PD_BRANCH_JUMP
                                          : PD_BRANCH_NONE;
    } else if ((*opcode == LEA || *opcode == LOAD) && is_relative && (*code & 0xf8) == 0x48) {
        branch.kind = PD_BRANCH_ADDRESS;
        branch.holder = 1 + (*code & 4 ? 8 : 0) + (opcode[1] >> 3 & 7);
    } else if (shape.immediate_size == 8) {
        branch.kind = PD_BRANCH_WIDE_NUMBER;
    }
    branch.target = is_relative && branch.kind ? after_distance(last - 3, end) : 0;
    branch.is_through_slot = branch.target && *opcode != LEA;
    return branch;
}

static struct pd_code_branch arm64_branch(const uint8_t *code, uint64_t end)
{
    enum { RETURN = 2 };
    struct pd_flow flow = pd_arm64_flow(code, end - 4);
    bool jumps = flow.has_target || (flow.never_continues && (code[2] >> 5 & 3) != RETURN);
    return (struct pd_code_branch){end, flow.has_target ? flow.target : 0,
                                   flow.is_call ? PD_BRANCH_CALL
                                   : jumps      ? PD_BRANCH_JUMP
                                                : PD_BRANCH_NONE};
}

perfdata_error *pd_list_branches(unsigned machine, struct pd_cursor code, uint64_t address,
                                 pd_code_branches *branches)
{
    for (size_t at = 0, size = pd_left(&code); at < size;) {
        const uint8_t *next = code.at + at;
        struct pd_x86_shape shape = {.length = 4};
        if (machine == EM_X86_64 && !pd_common_x86_shape(next, &shape))
            shape = pd_any_x86_shape(next, size - at, false);
        at += shape.length ?: 1;
        if (at > size || !shape.length)
            continue;
        struct pd_code_branch branch = machine == EM_X86_64 ? x86_branch(next, shape, address + at)
                                                            : arm64_branch(next, address + at);
        uint64_t inside = branch.target - address;
        if (branch.kind && (inside >= size || (!inside && branch.kind == PD_BRANCH_CALL)))
            TRY(VEC_PUSH(branches, branch));
    }
    return NULL;
}

struct pd_code_branch pd_call_before(unsigned machine, const uint8_t code[PD_LONGEST_CALL_SITE],
                                     uint64_t address)
{
    const uint8_t *end = code + PD_LONGEST_CALL_SITE;
    struct pd_code_branch call = {.end = address, .kind = PD_BRANCH_CALL};
    if (machine == EM_AARCH64) {
        call = arm64_branch(end - 4, address);
        return call.kind == PD_BRANCH_CALL ? call : (struct pd_code_branch){0};
    }
    call.is_through_slot = end[-6] == INDIRECT && end[-5] == (CALL_FORM | FROM_NEXT_INSTRUCTION);
    if (call.is_through_slot || end[-5] == CALL) {
        call.target = after_distance(end - 4, address);
        return call;
    }
    if (end[-2] == INDIRECT && (end[-1] & ~7) == (0xc0 | CALL_FORM))
        call.holder = 1 + (end[-3] == 0x41 ? 8 : 0) + (end[-1] & 7);
    for (const uint8_t *at = code; at + 1 < end; at++)
        if (*at == INDIRECT && (at[1] & FORM) == CALL_FORM)
            return call;
    return (struct pd_code_branch){0};
}

/* `jmp *SLOT`, possibly after endbr, bnd, or mold's move of the stub's number to a register. */
static uint64_t x86_slot(unsigned machine, struct pd_cursor code, uint64_t address, uint64_t got)
{
    const uint8_t *start = code.at;
    if (pd_left(&code) >= 4 && !memcmp(code.at, "\xf3\x0f\x1e", 3))
        pd_take(&code, 4);
    if (pd_left(&code) >= 2 && !memcmp(code.at, "\x41\xbb", 2))
        pd_take(&code, 6);
    else if (pd_left(&code) && (*code.at == 0xf2 || *code.at == 0xb9))
        pd_take(&code, *code.at == 0xf2 ? 1 : 5);
    uint8_t operation = pd_u8(&code), form = pd_u8(&code);
    int32_t displacement = pd_i32(&code);
    if (code.failed || operation != INDIRECT)
        return 0;
    if (machine == EM_X86_64)
        return form == 0x25 ? address + (code.at - start) + displacement : 0;
    if (form == 0xa3) /* relative to ebx */
        return (uint32_t)(got + displacement);
    return form == 0x25 ? (uint32_t)displacement : 0;
}

/* `adrp x16, PAGE; ldr x17, [x16, OFFSET]`, possibly after bti. */
static uint64_t arm64_slot(struct pd_cursor code, uint64_t address)
{
    static const uint32_t bti = 0xd503245f;
    code.swap = HOST_IS_BIG_ENDIAN;
    uint32_t page = pd_u32(&code);
    if (page == bti) {
        page = pd_u32(&code);
        address += 4;
    }
    uint32_t load = pd_u32(&code);
    if ((page & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
        return 0;
    uint64_t pages = pd_arm64_signed(page, 5, 19) << 2 | (page >> 29 & 3);
    return ((address >> 12) + pages) * 4096 + (uint64_t)(load >> 10 & 0xfff) * 8;
}

/* `add ip, pc, A; add ip, ip, B; ldr pc, [ip, C]!` */
static uint64_t arm_slot(struct pd_cursor code, uint64_t address)
{
    uint32_t first = pd_u32(&code), second = pd_u32(&code), load = pd_u32(&code);
    if (first >> 8 != 0xe28fc6 || second >> 8 != 0xe28cca || load >> 12 != 0xe5bcf)
        return 0;
    return (uint32_t)(address + 8 + ((first & 0xff) << 20) + ((second & 0xff) << 12) +
                      (load & 0xfff));
}

/* `auipc t3, A; ld t3, B(t3)` */
static uint64_t riscv_slot(struct pd_cursor code, uint64_t address)
{
    uint32_t first = pd_u32(&code), load = pd_u32(&code);
    if ((first & 0xfff) != 0xe17 || (load & 0xfffff) != 0xe3e03)
        return 0;
    return address + (uint64_t)(int32_t)(first & ~0xfffU) + (uint64_t)((int32_t)load >> 20);
}

uint64_t pd_stub_slot(unsigned machine, struct pd_cursor code, uint64_t address, uint64_t got)
{
    if (machine == EM_X86_64 || machine == EM_386)
        return x86_slot(machine, code, address, got);
    return machine == EM_AARCH64 ? arm64_slot(code, address)
           : machine == EM_ARM   ? arm_slot(code, address)
           : machine == EM_RISCV ? riscv_slot(code, address)
                                 : 0;
}

uint32_t pd_prologue_size(unsigned machine, struct pd_cursor code)
{
    enum { LARGEST = 1 << 24 };
    bool is_x86 = machine == EM_X86_64;
    uint8_t pointer = is_x86 ? 7 : 31;
    int64_t size = is_x86 ? 8 : 0;
    while (pd_left(&code) && size < LARGEST) {
        struct pd_effect effect = (is_x86 ? pd_x86_effect : pd_arm64_effect)(code, 0);
        if (effect.flow.is_call || effect.flow.never_continues)
            break;
        bool is_lost = effect.clobbered & BIT(pointer);
        for (size_t i = 0; i < effect.assignment_count; i++) {
            const struct pd_assignment *set = &effect.assignments[i];
            if (set->to != pointer)
                continue;
            is_lost = set->how != PD_ASSIGNS_SUM || set->sum.base != pointer ||
                      set->sum.index != PD_NO_REGISTER;
            size -= MIN(set->sum.displacement, 0);
        }
        if (is_lost)
            return effect.size == 1 ? size : 0; /* the code ends inside an instruction */
        pd_take(&code, effect.size);
    }
    return size < LARGEST ? size : 0;
}
