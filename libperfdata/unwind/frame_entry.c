#include "unwind/frame_entry.h"

#include <dwarf.h>

enum { FORM = 0x0f, BASE = 0x70 }; /* the parts of an encoding */

static uint64_t take_number(struct pd_cursor *in, uint8_t form, size_t address_size)
{
    unsigned kind = form & ~DW_EH_PE_signed;
    bool is_signed = form & DW_EH_PE_signed;
    if (kind == DW_EH_PE_uleb128)
        return pd_leb(in, is_signed);
    in->failed |= kind > DW_EH_PE_udata8;
    size_t size = kind == DW_EH_PE_absptr ? address_size : 1U << (MIN(kind, DW_EH_PE_udata8) - 1);
    uint64_t value = pd_unsigned(in, size), sign = is_signed ? BIT(8 * size - 1) : 0;
    return (value ^ sign) - sign;
}

/* Moves the entry's start to where its cursor is, from `first`. */
static void move_on(struct pd_frame_entry *entry, const uint8_t *first)
{
    entry->address += entry->in.at - first;
}

uint64_t pd_take_encoded(struct pd_frame_entry *entry, uint8_t encoding, size_t address_size)
{
    const uint8_t *first = entry->in.at;
    uint8_t base = encoding & BASE;
    if (base == DW_EH_PE_aligned)
        pd_take(&entry->in, -entry->address % address_size);
    else if (base && base != DW_EH_PE_pcrel)
        entry->in.failed = true;
    uint64_t value = take_number(&entry->in, encoding & FORM, address_size);
    value += base == DW_EH_PE_pcrel ? entry->address : 0;
    move_on(entry, first);
    return address_size == 4 ? (uint32_t)value : value;
}

/* Each letter has its data in turn. Those after an unknown one cannot be found. */
static void read_augmentation(const char *letters, struct pd_cursor data,
                              struct pd_common_entry *common)
{
    for (; *letters && strchr("LPRSBG", *letters); letters++) {
        uint8_t encoding = strchr("LPR", *letters) ? pd_u8(&data) : 0;
        if (*letters == 'P')
            take_number(&data, encoding & FORM, common->address_size);
        if (*letters == 'R')
            common->address_encoding = encoding;
        common->signal |= *letters == 'S';
    }
}

bool pd_read_common_entry(struct pd_frame_entry entry, const struct pd_arch *arch,
                          struct pd_common_entry *common)
{
    struct pd_cursor *in = &entry.in;
    const uint8_t *first = in->at;
    uint8_t version = pd_u8(in);
    const char *letters = pd_text(in) ?: "";
    *common = (struct pd_common_entry){.address_size = version >= 4 ? pd_u8(in) : arch->word_size,
                                       .has_augmentation = *letters == 'z',
                                       .signal = *letters == 'S'};
    if ((version != 1 && version != 3 && version != 4) || (version == 4 && pd_u8(in)) ||
        (common->address_size != 4 && common->address_size != 8))
        return false;
    common->code_factor = pd_uleb(in);
    common->data_factor = (int64_t)pd_leb(in, true);
    common->return_address = version == 1 ? pd_u8(in) : pd_uleb(in);
    if (common->has_augmentation)
        read_augmentation(letters + 1, pd_take_cursor(in, pd_uleb(in)), common);
    move_on(&entry, first);
    common->program = entry;
    return !in->failed && (common->has_augmentation || !letters[common->signal]);
}

bool pd_read_function_entry(struct pd_frame_entry entry, const struct pd_common_entry *common,
                            struct pd_function_entry *function)
{
    function->start = pd_take_encoded(&entry, common->address_encoding, common->address_size);
    function->size = pd_take_encoded(&entry, common->address_encoding & FORM, common->address_size);
    const uint8_t *first = entry.in.at;
    if (common->has_augmentation)
        pd_take(&entry.in, pd_uleb(&entry.in));
    move_on(&entry, first);
    function->program = entry;
    return !entry.in.failed;
}
