#include "dwarf/form.h"

/* An index into .debug_addr and an offset from that address, which clang can write. */
enum { FORM_LLVM_ADDRX_OFFSET = 0x2001 };

int pd_form_size(const struct pd_unit *unit, uint64_t form)
{
    switch (form) {
    case DW_FORM_flag_present:
    case DW_FORM_implicit_const:
        return 0;
    case DW_FORM_data1:
    case DW_FORM_ref1:
    case DW_FORM_flag:
    case DW_FORM_strx1:
    case DW_FORM_addrx1:
        return 1;
    case DW_FORM_data2:
    case DW_FORM_ref2:
    case DW_FORM_strx2:
    case DW_FORM_addrx2:
        return 2;
    case DW_FORM_strx3:
    case DW_FORM_addrx3:
        return 3;
    case DW_FORM_data4:
    case DW_FORM_ref4:
    case DW_FORM_ref_sup4:
    case DW_FORM_strx4:
    case DW_FORM_addrx4:
        return 4;
    case DW_FORM_data8:
    case DW_FORM_ref8:
    case DW_FORM_ref_sup8:
    case DW_FORM_ref_sig8:
        return 8;
    case DW_FORM_data16:
        return 16;
    case DW_FORM_addr:
        return unit->address_size;
    case DW_FORM_ref_addr:
        return unit->version == 2 ? unit->address_size : unit->offset_size;
    case DW_FORM_strp:
    case DW_FORM_line_strp:
    case DW_FORM_strp_sup:
    case DW_FORM_sec_offset:
    case DW_FORM_GNU_ref_alt:
    case DW_FORM_GNU_strp_alt:
        return unit->offset_size;
    default:
        return PD_VARIABLE_SIZE;
    }
}

static uint64_t read_fixed(struct pd_cursor *in, int size)
{
    if (size == 3) {
        uint32_t first = pd_u16(in), last = pd_u8(in);
        return in->swap != HOST_IS_BIG_ENDIAN ? first << 8 | last : last << 16 | first;
    }
    if (size && size <= 8)
        return pd_unsigned(in, size);
    pd_take(in, size);
    return 1; /* a flag that is set by being there */
}

/* clang can write that form as an expression too. No other expression is of use here. */
static void read_expression(struct pd_cursor in, struct pd_attribute *value)
{
    if (pd_u8(&in) != DW_OP_addrx)
        return;
    struct pd_attribute sum = {.form = FORM_LLVM_ADDRX_OFFSET, .number = pd_uleb(&in)};
    bool adds = pd_u8(&in) == DW_OP_const4u;
    sum.addend = pd_u32(&in);
    if (adds && pd_u8(&in) == DW_OP_plus)
        *value = sum;
}

struct pd_attribute pd_read_form(const struct pd_unit *unit, struct pd_cursor *in, uint64_t form)
{
    if (form == DW_FORM_indirect)
        form = pd_uleb(in);
    struct pd_attribute value = {.form = form};
    int size = pd_form_size(unit, form);
    if (size != PD_VARIABLE_SIZE) {
        value.number = read_fixed(in, size);
        return value;
    }
    switch (form) {
    case DW_FORM_string:
        value.text = pd_text(in);
        break;
    case DW_FORM_sdata:
    case DW_FORM_udata:
    case DW_FORM_ref_udata:
    case DW_FORM_strx:
    case DW_FORM_addrx:
    case DW_FORM_loclistx:
    case DW_FORM_rnglistx:
    case DW_FORM_GNU_addr_index:
    case DW_FORM_GNU_str_index:
        value.number = pd_leb(in, form == DW_FORM_sdata);
        break;
    case FORM_LLVM_ADDRX_OFFSET:
        value.number = pd_uleb(in);
        value.addend = pd_u32(in);
        break;
    case DW_FORM_exprloc:
        read_expression(pd_take_cursor(in, pd_uleb(in)), &value);
        break;
    case DW_FORM_block:
        pd_take(in, pd_uleb(in));
        break;
    case DW_FORM_block1:
        pd_take(in, pd_u8(in));
        break;
    case DW_FORM_block2:
        pd_take(in, pd_u16(in));
        break;
    case DW_FORM_block4:
        pd_take(in, pd_u32(in));
        break;
    default:
        pd_take(in, UINT64_MAX);
    }
    return value;
}

static bool read_item(struct pd_dwarf_file *file, enum pd_debug_kind kind, uint64_t offset,
                      size_t size, uint64_t *item)
{
    struct pd_cursor in = pd_section_at(&file->sections[kind], offset, size);
    *item = pd_unsigned(&in, size);
    return !in.failed || pd_dwarf_damaged(file, kind, "is missing or cut short");
}

static const char *text_in(struct pd_dwarf_file *file, enum pd_debug_kind kind, uint64_t offset)
{
    const char *text = file ? pd_section_text(&file->sections[kind], offset) : NULL;
    if (file && !text)
        pd_dwarf_damaged(file, kind, "is missing or cut short");
    return text;
}

const char *pd_attribute_text(const struct pd_unit *unit, struct pd_attribute value)
{
    uint64_t offset;
    switch (value.form) {
    case DW_FORM_strp:
        return text_in(unit->file, PD_DEBUG_STR, value.number);
    case DW_FORM_line_strp:
        return text_in(unit->file, PD_DEBUG_LINE_STR, value.number);
    case DW_FORM_strp_sup:
    case DW_FORM_GNU_strp_alt:
        return text_in(unit->file->supplement, PD_DEBUG_STR, value.number);
    case DW_FORM_strx:
    case DW_FORM_strx1:
    case DW_FORM_strx2:
    case DW_FORM_strx3:
    case DW_FORM_strx4:
    case DW_FORM_GNU_str_index:
        return read_item(unit->file, PD_DEBUG_STR_OFFSETS,
                         unit->strings_base + value.number * unit->offset_size, unit->offset_size,
                         &offset)
                   ? text_in(unit->file, PD_DEBUG_STR, offset)
                   : NULL;
    default:
        return value.text;
    }
}

uint64_t pd_indexed_address(const struct pd_unit *unit, uint64_t index)
{
    uint64_t address;
    if (unit->skeleton)
        unit = unit->skeleton;
    read_item(unit->file, PD_DEBUG_ADDR, unit->addresses_base + index * unit->address_size,
              unit->address_size, &address);
    return address;
}

bool pd_attribute_address(const struct pd_unit *unit, struct pd_attribute value, uint64_t *address)
{
    bool indexed = value.form == DW_FORM_addrx || value.form == DW_FORM_GNU_addr_index ||
                   value.form == FORM_LLVM_ADDRX_OFFSET ||
                   (value.form >= DW_FORM_addrx1 && value.form <= DW_FORM_addrx4);
    *address = indexed ? pd_indexed_address(unit, value.number) : value.number;
    *address += *address > 1 ? value.addend : 0; /* code that was discarded stays so */
    return indexed || value.form == DW_FORM_addr;
}
