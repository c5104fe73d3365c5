/* The masks are those of the encoding classes in Arm's reference manual. */
#include "code/arm64.h"
#include "code/effect.h"

enum { CALLER_SAVED = 0x4007ffff }; /* x0 to x18, and x30 */

static uint32_t field(uint32_t word, unsigned lowest, unsigned width)
{
    return word >> lowest & (BIT(width) - 1);
}

/* Of an operand in which 31 means zero, and not the stack pointer. */
static uint8_t register_at(uint32_t word, unsigned lowest)
{
    return field(word, lowest, 5) == 31 ? PD_NO_REGISTER : field(word, lowest, 5);
}

static void clobber(struct pd_effect *effect, uint32_t word, unsigned lowest)
{
    effect->clobbered |= (uint32_t)BIT(register_at(word, lowest));
}

static void load(struct pd_effect *effect, uint8_t to, uint8_t from, unsigned size_log)
{
    pd_effect_assign(effect, (struct pd_assignment){
                                 .to = to, .is_narrow = size_log != 3, .sum = pd_sum_of(from, 0)});
}

/* In mode 1 the base moves after the access, and in mode 3 before it. */
static void displace(struct pd_effect *effect, int64_t displacement, unsigned mode)
{
    uint8_t base = effect->address.base;
    effect->address.displacement = mode == 1 ? 0 : displacement;
    if (mode & 1)
        pd_effect_assign(effect,
                         (struct pd_assignment){.to = base, .sum = pd_sum_of(base, displacement)});
}

static void access_one(struct pd_effect *effect, uint32_t word)
{
    bool is_vector = field(word, 26, 1);
    unsigned operation = field(word, 22, 2), size_log = is_vector && operation & 2 ? 4 : word >> 30;
    bool loads = !is_vector && operation && !(size_log == 3 && operation == 2);
    effect->access_size = 1 << size_log;
    if (field(word, 24, 1)) {
        effect->address.displacement = field(word, 10, 12) << size_log;
    } else if (!field(word, 21, 1)) {
        displace(effect, (int64_t)pd_arm64_signed(word, 12, 9), field(word, 10, 2));
    } else if (field(word, 10, 2) == 2) {
        effect->address.index = register_at(word, 16);
        effect->address.scale = field(word, 12, 1) ? effect->access_size : 1;
    } else { /* an atomic operation, or a load that authenticates its pointer */
        loads = true;
        effect->access_size = field(word, 10, 1) ? 0 : effect->access_size;
    }
    if (loads)
        load(effect, register_at(word, 0), PD_LOADED, size_log);
}

static void access_pair(struct pd_effect *effect, uint32_t word)
{
    bool is_vector = field(word, 26, 1);
    unsigned size_log = 2 + (word >> (is_vector ? 30 : 31));
    effect->access_size = 2 << size_log;
    displace(effect, (int64_t)(pd_arm64_signed(word, 15, 7) << size_log), field(word, 23, 2));
    if (!is_vector && field(word, 22, 1)) {
        load(effect, register_at(word, 0), PD_LOADED, size_log);
        load(effect, register_at(word, 10), PD_LOADED_SECOND, size_log);
    }
}

static void access_memory(struct pd_effect *effect, uint32_t word)
{
    effect->accesses = true;
    effect->address = pd_sum_of(field(word, 5, 5), 0);
    if ((word & 0x38000000) == 0x38000000) {
        access_one(effect, word);
    } else if ((word & 0x3a000000) == 0x28000000) {
        access_pair(effect, word);
    } else if ((word & 0x3f200000) == 0x08000000 && field(word, 22, 1)) { /* ldar and ldxr */
        effect->access_size = 1 << (word >> 30);
        load(effect, register_at(word, 0), PD_LOADED, word >> 30);
    } else if ((word & 0x3f000000) == 0x08000000) { /* stlr, stxr, cas and their pairs */
        effect->access_size = 1 << (word >> 30);
        clobber(effect, word, 16);
        if (field(word, 21, 1)) {
            clobber(effect, word, 0);
            clobber(effect, word, 10);
        }
    } else {
        clobber(effect, word, 0);
        effect->clobbered |= BIT(effect->address.base);
    }
}

/* Returns false if the result is nothing that an address is usually made of. */
static bool describe(uint32_t word, uint64_t address, struct pd_assignment *result)
{
    struct pd_register_sum *sum = &result->sum;
    int64_t sign = field(word, 30, 1) ? -1 : 1;
    unsigned rotation = field(word, 16, 6), top = field(word, 10, 6);
    bool is_extended = (word & 0x1fe00000) == 0x0b200000;
    bool is_immediate = (word & 0x1f800000) == 0x11000000;
    if ((is_immediate || is_extended) && !field(word, 29, 1))
        result->to = field(word, 0, 5);
    if ((word & 0x1f000000) == 0x10000000) { /* adr and adrp */
        uint64_t distance = pd_arm64_signed(word, 5, 19) << 2 | field(word, 29, 2);
        address = word >> 31 ? ((address >> 12) + distance) << 12 : address + distance;
        *sum = pd_sum_of(PD_NO_REGISTER, (int64_t)address);
        sum->is_address = true;
        result->is_narrow = false;
    } else if (is_immediate) { /* add and sub, as are the next two */
        *sum =
            pd_sum_of(field(word, 5, 5), sign * (field(word, 10, 12) << 12 * field(word, 22, 1)));
    } else if (is_extended) {
        *sum = pd_scaled_sum(field(word, 5, 5), register_at(word, 16), sign * (1 << (top & 7)));
    } else if ((word & 0x1fe00000) == 0x0b000000 && top < 32) {
        *sum = pd_scaled_sum(register_at(word, 5), register_at(word, 16), sign * (int64_t)BIT(top));
    } else if ((word & 0x7fe0ffe0) == 0x2a0003e0) { /* mov */
        *sum = pd_sum_of(register_at(word, 16), 0);
    } else if ((word & 0x7fe00000) == 0x52800000) { /* movz */
        *sum = pd_sum_of(PD_NO_REGISTER, field(word, 5, 16));
    } else if ((word & 0x3f800000) == 0x13000000 && top < rotation) { /* lsl, sbfiz and ubfiz */
        unsigned shift = ((word >> 31 ? 64 : 32) - rotation) & 63;
        *sum = pd_scaled_sum(PD_NO_REGISTER, register_at(word, 5), (int64_t)BIT(shift));
    } else if ((word & 0xfffffc00) == 0x93407c00) { /* sxtw */
        *sum = pd_sum_of(register_at(word, 5), 0);
        result->is_narrow = true;
    } else if ((word & 0x7f408000) == 0x1b000000) { /* madd, smaddl and umaddl */
        *sum = pd_scaled_sum(register_at(word, 10), register_at(word, 5), 1);
        result->how = PD_ASSIGNS_PRODUCT;
        result->factor = register_at(word, 16);
    } else if ((word & 0x7fe00c00) == 0x1a800000) { /* csel */
        *sum = pd_scaled_sum(register_at(word, 5), register_at(word, 16), 1);
        result->how = PD_ASSIGNS_EITHER;
    } else {
        return false;
    }
    return true;
}

static bool writes_general_register(uint32_t word)
{
    if ((word & 0x1c000000) == 0x14000000) /* of branches and system instructions, mrs */
        return (word & 0xffe00000) == 0xd5200000;
    if ((word & 0x0e000000) != 0x0e000000) /* all but ccmp */
        return (word & 0x1fe00000) != 0x1a400000;
    if ((word & 0x5f20fc00) == 0x1e200000 || (word & 0x5f200000) == 0x1e000000) /* conversions */
        return field(word, 17, 2) != 1 && field(word, 16, 3) != 7;
    return (word & 0xbfe0ec00) == 0x0e002c00; /* smov and umov */
}

struct pd_effect pd_arm64_effect(struct pd_cursor code, uint64_t address)
{
    if (pd_left(&code) < 4)
        return (struct pd_effect){.size = pd_left(&code), .is_padding = true};
    uint32_t word = pd_load(code.at, 4, HOST_IS_BIG_ENDIAN);
    struct pd_effect effect = {.size = 4,
                               .flow = pd_arm64_flow(code.at, address),
                               .is_padding = word == 0xd503201f,
                               .is_indirect_jump = (word & 0xfffffc1f) == 0xd61f0000};
    struct pd_assignment result = {.to = register_at(word, 0), .is_narrow = !(word >> 31)};
    if (effect.flow.is_call)
        effect.clobbered = CALLER_SAVED;
    else if ((word & 0x0a000000) == 0x08000000)
        access_memory(&effect, word);
    else if ((word & 0x9e000000) == 0x84000000) /* of SVE */
        effect = (struct pd_effect){.size = 4, .accesses = true};
    else if (describe(word, address, &result))
        pd_effect_assign(&effect, result);
    else if (writes_general_register(word))
        clobber(&effect, word, 0);
    return effect;
}
