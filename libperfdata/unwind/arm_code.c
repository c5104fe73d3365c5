#include "unwind/arm_code.h"

/* What an instruction does to a frame. */
struct move {
    enum { NOTHING, PUSH, POP, ADD, TO_POINTER, FROM_POINTER, JUMP, CALL, RETURN } kind;
    int32_t amount;     /* of ADD, which is to `number`, the two copies and JUMP */
    uint16_t registers; /* of PUSH and POP */
    uint8_t number;     /* of a register */
    uint8_t size;
};

static struct move add(uint8_t number, int32_t amount)
{
    return (struct move){ADD, amount, .number = number};
}

static int32_t extended(uint32_t value, unsigned width)
{
    return (int32_t)(value << (32 - width)) >> (32 - width);
}

static uint32_t rotated(uint32_t value, unsigned bits)
{
    return value >> bits | value << (-bits & 31);
}

/* `to = from + amount`, of which only the stack pointer's part matters. */
static struct move sum(uint8_t to, uint8_t from, int32_t amount)
{
    if (to == from)
        return add(to, amount);
    if (to == PD_ARM_SP)
        return (struct move){FROM_POINTER, amount, .number = from};
    return (struct move){from == PD_ARM_SP ? TO_POINTER : NOTHING, amount, .number = to};
}

/* These have the same bits in both instruction sets. */
static struct move read_transfer(uint32_t word)
{
    switch (word >> 16 & 0x0fbf) {
    case 0x92d:
    case 0x8bd:
        return (struct move){word & BIT(20) ? POP : PUSH, .registers = word};
    case 0xd2d:
    case 0xcbd:
        return add(PD_ARM_SP, (word & BIT(20) ? 4 : -4) * (int32_t)(word & 0xff));
    default:
        return (struct move){NOTHING};
    }
}

static struct move read_arm(uint32_t word)
{
    uint32_t bare = word & 0x0fffffff, immediate = rotated(word & 0xff, 2 * (word >> 8 & 15));
    bool is_always = word >> 28 == 0xe;
    if (bare == 0x012fff1e)
        return (struct move){RETURN};
    if (bare >> 24 == 0xb || word >> 25 == 0x7d || (bare & ~15U) == 0x012fff30)
        return (struct move){CALL};
    if (bare >> 24 == 0xa)
        return (struct move){is_always ? JUMP : NOTHING, 8 + 4 * extended(word, 24)};
    if ((bare & ~0xf000U) == 0x052d0004 || (bare & ~0xf000U) == 0x049d0004)
        return (struct move){word & BIT(20) ? POP : PUSH, .registers = 1 << (word >> 12 & 15)};
    if (bare >> 21 == 0x14 || bare >> 21 == 0x12)
        return sum(word >> 12 & 15, word >> 16 & 15,
                   (int32_t)(bare >> 21 == 0x14 ? immediate : -immediate));
    if ((bare & ~0xf00fU) == 0x01a00000)
        return sum(word >> 12 & 15, word & 15, 0);
    return word >> 28 == 0xf ? (struct move){NOTHING} : read_transfer(word);
}

static struct move read_short_thumb(uint16_t half)
{
    switch (half >> 8) {
    case 0x30 ... 0x37:
        return add(half >> 8 & 7, half & 0xff);
    case 0x46:
        return sum((half >> 4 & 8) | (half & 7), half >> 3 & 15, 0);
    case 0x47:
        return (struct move){half == 0x4770 ? RETURN : CALL};
    case 0xa8 ... 0xaf:
        return sum(half >> 8 & 7, PD_ARM_SP, 4 * (half & 0xff));
    case 0xb0:
        return add(PD_ARM_SP, (half & 0x80 ? -4 : 4) * (half & 0x7f));
    case 0xb4 ... 0xb5:
        return (struct move){PUSH, .registers = (half & 0xff) | (half >> 8 & 1) << PD_ARM_LR};
    case 0xbc ... 0xbd:
        return (struct move){POP, .registers = (half & 0xff) | (half >> 8 & 1) << PD_ARM_PC};
    case 0xe0 ... 0xe7:
        return (struct move){JUMP, 4 + 2 * extended(half, 11)};
    default:
        return (struct move){NOTHING};
    }
}

static struct move read_long_thumb(uint32_t word)
{
    uint32_t plain = (word >> 15 & 0x800) | (word >> 4 & 0x700) | (word & 0xff);
    uint32_t modified = plain < 0x400 ? plain & 0xff : rotated(0x80 | (plain & 0x7f), plain >> 7);
    uint32_t sign = word >> 26 & 1,
             high = (~(word >> 13 ^ sign) & 1) << 1 | (~(word >> 11 ^ sign) & 1);
    uint32_t form = word & 0xfbe08000;
    if ((word & 0xf800c000) == 0xf000c000)
        return (struct move){CALL};
    if ((word & 0xf800d000) == 0xf0009000)
        return (struct move){JUMP, 4 + 2 * extended(sign << 23 | high << 21 |
                                                        (word >> 5 & 0x1ff800) | (word & 0x7ff),
                                                    24)};
    if ((word & ~0xf000U) == 0xf84d0d04 || (word & ~0xf000U) == 0xf85d0b04)
        return (struct move){word & BIT(20) ? POP : PUSH, .registers = 1 << (word >> 12 & 15)};
    if (form == 0xf1000000 || form == 0xf1a00000 || form == 0xf2000000 || form == 0xf2a00000) {
        uint32_t amount = word & BIT(25) ? plain : modified;
        return sum(word >> 8 & 15, word >> 16 & 15, (int32_t)(word & BIT(23) ? -amount : amount));
    }
    return word >> 28 == 0xe ? read_transfer(word) : (struct move){NOTHING};
}

static struct move read_move(struct pd_elf *file, uint64_t offset, bool is_thumb)
{
    uint8_t bytes[4];
    if (!pd_elf_read(file, bytes, sizeof bytes, offset))
        return (struct move){CALL};
    uint32_t word = pd_load(bytes, 4, HOST_IS_BIG_ENDIAN);
    bool is_short = is_thumb && (uint16_t)word < 0xe800;
    struct move move = !is_thumb  ? read_arm(word)
                       : is_short ? read_short_thumb(word)
                                  : read_long_thumb(rotated(word, 16));
    move.size = is_short ? 2 : 4;
    return move;
}

/* A sample does not say. Nearly all Arm instructions have the condition "always". */
static bool is_thumb_code(struct pd_elf *file, uint64_t offset, struct pd_range function)
{
    uint8_t words[9][4];
    uint64_t start = offset - MIN(offset - function.start, 4 * sizeof *words);
    size_t count = MIN(COUNT_OF(words), (function.end - start) / sizeof *words), always = 0;
    if ((offset | start) % 4 || !pd_elf_read(file, words, count * sizeof *words, start))
        return true;
    for (size_t i = 0; i < count; i++)
        always += words[i][3] >> 4 == 0xe;
    return 2 * always <= count;
}

void pd_arm_pop(struct pd_arm_frame *frame, uint16_t registers)
{
    frame->saved |= registers;
    for (; registers; registers &= registers - 1, frame->offset += 4)
        frame->slots[__builtin_ctz(registers)] = frame->offset;
}

/* What the code from a place on has done so far. */
struct reading {
    struct pd_arm_frame ahead; /* where it has brought the stack pointer, and what it has popped */
    int32_t added[16];         /* to the other registers */
    uint16_t pushed, pointers; /* the second were set from the stack pointer */
};

static void take_move(struct reading *reading, struct move move)
{
    struct pd_arm_frame *ahead = &reading->ahead;
    if (move.kind == PUSH) {
        reading->pushed |= move.registers;
        ahead->offset -= 4 * __builtin_popcount(move.registers);
    } else if (move.kind == POP) {
        pd_arm_pop(ahead, move.registers);
    } else if (move.kind == ADD) {
        *(move.number == PD_ARM_SP ? &ahead->offset : &reading->added[move.number]) += move.amount;
    } else if (move.kind == TO_POINTER) {
        reading->pointers |= BIT(move.number);
        reading->added[move.number] = ahead->offset + move.amount;
    } else if (move.kind == FROM_POINTER) {
        ahead->base = reading->pointers & BIT(move.number) ? ahead->base : move.number;
        ahead->offset = reading->added[move.number] + move.amount;
    }
}

/* The frame is what the table says at the next call, or else is gone at the function's end. Where
 * the code branches on a condition, it is the same on both ways. */
void pd_arm_read_on(struct pd_arm_frame *frame, struct pd_elf *file, uint64_t offset,
                    struct pd_range function)
{
    enum { MOST_READ = 64 };
    struct reading reading = {.ahead.base = PD_ARM_SP};
    bool is_thumb = is_thumb_code(file, offset, function), has_left = false;
    for (int count = 0; count < MOST_READ && !has_left; count++) {
        struct move move = read_move(file, offset, is_thumb);
        if (move.kind == CALL)
            break;
        take_move(&reading, move);
        offset += move.kind == JUMP ? (uint64_t)move.amount : move.size;
        has_left = move.kind == RETURN || reading.ahead.saved & BIT(PD_ARM_PC) ||
                   (move.kind == JUMP && offset - function.start >= function.end - function.start);
    }
    if (has_left || reading.ahead.saved & BIT(PD_ARM_LR)) {
        *frame = reading.ahead;
        if (frame->saved & BIT(PD_ARM_PC)) {
            frame->saved ^= BIT(PD_ARM_PC) | (BIT(PD_ARM_LR) & ~frame->saved);
            frame->slots[PD_ARM_LR] = frame->slots[PD_ARM_PC];
        }
    } else {
        int32_t moved =
            frame->base == PD_ARM_SP ? reading.ahead.offset : reading.added[frame->base];
        frame->base = reading.pointers & BIT(frame->base) ? PD_ARM_SP : frame->base;
        frame->offset += moved;
        for (size_t i = 0; i < COUNT_OF(frame->slots); i++)
            frame->slots[i] += moved;
    }
    frame->saved &= ~reading.pushed;
}

/* Only a signal's frame has the program counter. */
void pd_arm_rules(const struct pd_arm_frame *frame, struct pd_rules *rules)
{
    bool is_signal = frame->saved & BIT(PD_ARM_PC);
    *rules = (struct pd_rules){
        .frame = {.kind = PD_RULE_REGISTER, .source = frame->base, .offset = frame->offset},
        .signal = is_signal,
        .saves_return = is_signal || frame->saved & BIT(PD_ARM_LR),
        .return_address = is_signal ? PD_ARM_PC : PD_ARM_LR};
    for (uint32_t left = frame->saved; left; left &= left - 1)
        rules->rules[rules->count++] =
            (struct pd_rule){.kind = PD_RULE_SAVED,
                             .target = __builtin_ctz(left),
                             .offset = frame->slots[__builtin_ctz(left)] - frame->offset};
}
