#include "unwind/exidx.h"

#include "unwind/arm_code.h"

enum { ENTRY = 8, CANNOT_UNWIND = 1, MOST_OPERATIONS = 64 };

perfdata_error *pd_exidx_open(struct pd_exidx *table, struct pd_elf *file)
{
    GElf_Shdr index = {0}, extab = {0};
    if (file->header.e_machine != EM_ARM)
        return NULL;
    TRY(pd_section_open(&table->index, file, pd_elf_section(file, ".ARM.exidx", &index)));
    TRY(pd_section_open(&table->extab, file, pd_elf_section(file, ".ARM.extab", &extab)));
    table->address = index.sh_addr;
    table->extab_address = extab.sh_addr;
    return NULL;
}

void pd_exidx_free(struct pd_exidx *table)
{
    pd_section_free(&table->index);
    pd_section_free(&table->extab);
}

static uint32_t word_at(struct pd_section *section, uint64_t offset)
{
    struct pd_cursor in = pd_section_at(section, offset, 4);
    return pd_u32(&in);
}

/* Addresses are distances of 31 bits from where they are kept. */
static uint32_t target_at(struct pd_exidx *table, uint64_t offset)
{
    return table->address + offset +
           (uint32_t)((int32_t)(word_at(&table->index, offset) << 1) >> 1);
}

/* The operations are bytes of words, from the highest. The first word starts with the number of one
 * of the ABI's routines, or else is the address of a language's. Returns how many there are. */
static size_t read_operations(struct pd_exidx *table, uint64_t entry, uint8_t *operations)
{
    uint32_t word = word_at(&table->index, entry + 4);
    uint32_t at = target_at(table, entry + 4) - table->extab_address;
    bool is_inline = word >> 31;
    if (word == CANNOT_UNWIND || (!is_inline && at >= table->extab.size))
        return 0;
    word = is_inline ? word : word_at(&table->extab, at);
    unsigned bytes = 3, more = 0;
    if (!(word >> 31)) {
        word = word_at(&table->extab, at += 4);
        more = word >> 24;
    } else if (word >> 24 & 15) {
        bytes = 2;
        more = word >> 16 & 0xff;
    }
    if (4 * more + bytes > MOST_OPERATIONS || (is_inline && more))
        return 0;
    for (size_t count = 0;; bytes = 4, word = word_at(&table->extab, at += 4)) {
        while (bytes--)
            operations[count++] = word >> 8 * bytes;
        if (!more--)
            return count;
    }
}

/* Returns false for one that refuses, or is reserved. */
static bool execute(struct pd_arm_frame *frame, uint8_t operation, struct pd_cursor *in)
{
    switch (operation) {
    case 0x00 ... 0x7f:
        frame->offset += (operation & 0x40 ? -4 : 4) * ((operation & 0x3f) + 1);
        return true;
    case 0x80 ... 0x8f: {
        uint16_t mask = (operation & 15) << 12 | pd_u8(in) << 4;
        pd_arm_pop(frame, mask);
        return mask;
    }
    case 0x90 ... 0x9f:
        frame->base = operation & 15;
        frame->offset = 0;
        return !frame->saved && frame->base != PD_ARM_PC;
    case 0xa0 ... 0xaf:
        pd_arm_pop(frame, ((2 << (operation & 7)) - 1) << 4 | (operation & 8 ? 1 << PD_ARM_LR : 0));
        return true;
    case 0xb1:
        pd_arm_pop(frame, pd_u8(in) & 15);
        return true;
    case 0xb2:
        frame->offset += 0x204 + 4 * (int32_t)pd_bounded_uleb(in, 0, 1 << 20);
        return true;
    case 0xb3: /* floating-point registers from here on, which the older forms follow with a word */
    case 0xc8:
    case 0xc9:
        frame->offset += 8 * ((pd_u8(in) & 15) + 1) + (operation == 0xb3 ? 4 : 0);
        return true;
    case 0xb8 ... 0xbf:
    case 0xd0 ... 0xd7:
        frame->offset += 8 * ((operation & 7) + 1) + (operation < 0xc0 ? 4 : 0);
        return true;
    default:
        return false;
    }
}

bool pd_exidx_rules(struct pd_exidx *table, uint64_t address, uint64_t offset,
                    struct pd_rules *rules)
{
    enum { FINISH = 0xb0 };
    uint64_t count = table->index.size / ENTRY, low = 0;
    for (uint64_t high = count; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        if ((target_at(table, middle * ENTRY) & ~1U) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    uint8_t operations[MOST_OPERATIONS];
    size_t length = low ? read_operations(table, (low - 1) * ENTRY, operations) : 0;
    struct pd_arm_frame frame = {.base = PD_ARM_SP};
    struct pd_cursor in = pd_cursor(operations, length, false);
    for (uint8_t operation; pd_left(&in) && (operation = pd_u8(&in)) != FINISH;)
        in.failed |= !execute(&frame, operation, &in);
    if (!length || in.failed)
        return false;
    uint64_t start = target_at(table, (low - 1) * ENTRY) & ~1U;
    uint64_t end = low < count ? target_at(table, low * ENTRY) & ~1U : UINT32_MAX;
    /* No instruction starts at an odd address, so that is inside a call. */
    if (address % 2 == 0 && !(frame.saved & BIT(PD_ARM_PC)))
        pd_arm_read_on(&frame, table->index.file, offset,
                       (struct pd_range){offset - (address - start), offset + (end - address)});
    pd_arm_rules(&frame, rules);
    rules->in_function = address - start;
    return true;
}
