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

/* Takes an address in one of the DW_EH_PE encodings. */
static uint64_t take_encoded(struct pd_frame_entry *entry, uint8_t encoding, size_t address_size)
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
    function->start = take_encoded(&entry, common->address_encoding, common->address_size);
    function->size = take_encoded(&entry, common->address_encoding & FORM, common->address_size);
    const uint8_t *first = entry.in.at;
    if (common->has_augmentation)
        pd_take(&entry.in, pd_uleb(&entry.in));
    move_on(&entry, first);
    function->program = entry;
    return !entry.in.failed;
}

/* The instructions of call frame information, which build the rules row by row. */

/* PowerPC's link register is none of those that are followed, and gets the column after them. */
enum { OTHER_RETURN = PD_MAX_REGISTERS, IGNORED, COLUMNS, MOST_REMEMBERED = 8 };

struct row {
    struct pd_rule frame;
    uint64_t frame_source, frame_offset; /* they outlast an expression, as in libgcc */
    bool has_frame;
    uint64_t defined, undefined; /* a bit for each column; the others keep their value */
    struct pd_rule columns[COLUMNS];
};

struct run {
    const struct pd_arch *arch;
    const struct pd_common_entry *common;
    struct pd_frame_entry program;
    struct pd_cursor in;
    uint64_t location;
    size_t remembered;
    struct row row, initial, stack[MOST_REMEMBERED];
};

static size_t column_of(const struct run *run, uint64_t number)
{
    if (number < run->arch->register_count)
        return number;
    return number == run->common->return_address ? OTHER_RETURN : IGNORED;
}

/* An expression of no length fails, as a rule must that cannot be followed. */
static struct pd_rule rule_of(const struct run *run, enum pd_rule_kind kind, uint64_t source,
                              uint64_t offset)
{
    if (source >= run->arch->register_count || (int64_t)offset != (int32_t)offset)
        return (struct pd_rule){.kind = PD_RULE_VALUE};
    return (struct pd_rule){.kind = kind, .source = source, .offset = (int32_t)offset};
}

static struct pd_rule take_expression(struct run *run, enum pd_rule_kind kind)
{
    struct pd_cursor bytes = pd_take_cursor(&run->in, pd_bounded_uleb(&run->in, 0, UINT16_MAX));
    return (struct pd_rule){.kind = kind, .length = pd_left(&bytes), .expression = bytes.at};
}

static uint64_t take_factored(struct run *run, bool is_signed)
{
    return pd_leb(&run->in, is_signed) * (uint64_t)run->common->data_factor;
}

static struct pd_rule take_rule(struct run *run, uint8_t operation)
{
    switch (operation) {
    case DW_CFA_register:
        return rule_of(run, PD_RULE_REGISTER, pd_uleb(&run->in), 0);
    case DW_CFA_expression:
        return take_expression(run, PD_RULE_SAVED_AT);
    case DW_CFA_val_expression:
        return take_expression(run, PD_RULE_VALUE);
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        return rule_of(run, PD_RULE_FRAME, 0,
                       take_factored(run, operation == DW_CFA_val_offset_sf));
    case DW_CFA_GNU_negative_offset_extended:
        return rule_of(run, PD_RULE_SAVED, 0, -take_factored(run, false));
    default:
        return rule_of(run, PD_RULE_SAVED, 0,
                       take_factored(run, operation == DW_CFA_offset_extended_sf));
    }
}

static void change_column(struct run *run, uint8_t operation, uint64_t number)
{
    struct row *row = &run->row;
    size_t column = column_of(run, number);
    row->defined &= ~BIT(column);
    row->undefined &= ~BIT(column);
    if (operation == DW_CFA_restore_extended) {
        row->defined |= run->initial.defined & BIT(column);
        row->undefined |= run->initial.undefined & BIT(column);
        if (row->defined & BIT(column))
            row->columns[column] = run->initial.columns[column];
    } else if (operation == DW_CFA_undefined) {
        row->undefined |= BIT(column);
    } else if (operation != DW_CFA_same_value) {
        row->defined |= BIT(column);
        row->columns[column] = take_rule(run, operation);
    }
}

static void change_frame(struct run *run, uint8_t operation)
{
    struct row *row = &run->row;
    bool is_whole = operation == DW_CFA_def_cfa || operation == DW_CFA_def_cfa_sf;
    bool names_register = is_whole || operation == DW_CFA_def_cfa_register;
    if (names_register)
        row->frame_source = pd_uleb(&run->in);
    if (operation == DW_CFA_def_cfa || operation == DW_CFA_def_cfa_offset)
        row->frame_offset = pd_uleb(&run->in);
    else if (operation != DW_CFA_def_cfa_register)
        row->frame_offset = take_factored(run, true);
    if (names_register || row->frame.kind == PD_RULE_REGISTER)
        row->frame = rule_of(run, PD_RULE_REGISTER, row->frame_source, row->frame_offset);
    row->has_frame |= names_register; /* RISC-V starts with the register alone */
}

static void set_location(struct run *run)
{
    struct pd_frame_entry rest = {
        .in = run->in, .address = run->program.address + (run->in.at - run->program.in.at)};
    run->location = take_encoded(&rest, run->common->address_encoding, run->common->address_size);
    run->in = rest.in;
}

/* The three commonest have their operand in their six low bits. */
static void execute(struct run *run, uint8_t operation)
{
    struct pd_cursor *in = &run->in;
    switch (operation) {
    case DW_CFA_advance_loc ... DW_CFA_advance_loc + 63:
        run->location += operation % 64 * run->common->code_factor;
        return;
    case DW_CFA_offset ... DW_CFA_offset + 63:
        return change_column(run, DW_CFA_offset_extended, operation % 64);
    case DW_CFA_restore ... DW_CFA_restore + 63:
        return change_column(run, DW_CFA_restore_extended, operation % 64);
    case DW_CFA_advance_loc1 ... DW_CFA_advance_loc4:
        run->location +=
            pd_unsigned(in, 1U << (operation - DW_CFA_advance_loc1)) * run->common->code_factor;
        return;
    case DW_CFA_set_loc:
        return set_location(run);
    case DW_CFA_offset_extended ... DW_CFA_register:
    case DW_CFA_expression:
    case DW_CFA_offset_extended_sf:
    case DW_CFA_val_offset ... DW_CFA_val_expression:
    case DW_CFA_GNU_negative_offset_extended:
        return change_column(run, operation, pd_uleb(in));
    case DW_CFA_def_cfa ... DW_CFA_def_cfa_offset:
    case DW_CFA_def_cfa_sf:
    case DW_CFA_def_cfa_offset_sf:
        return change_frame(run, operation);
    case DW_CFA_def_cfa_expression:
        run->row.frame = take_expression(run, PD_RULE_VALUE);
        run->row.has_frame = true;
        return;
    case DW_CFA_remember_state:
        if (!(in->failed |= run->remembered == MOST_REMEMBERED))
            run->stack[run->remembered++] = run->row;
        return;
    case DW_CFA_restore_state:
        if (!(in->failed |= !run->remembered))
            run->row = run->stack[--run->remembered];
        return;
    case DW_CFA_GNU_args_size:
        return (void)pd_uleb(in);
    default: /* arm64 marks where return addresses are signed, with SPARC's number or the one before
              */
        in->failed |= operation != DW_CFA_nop && operation != DW_CFA_GNU_window_save &&
                      operation != DW_CFA_GNU_window_save - 1;
    }
}

static bool run_until(struct run *run, struct pd_frame_entry program, uint64_t address)
{
    run->program = program;
    run->in = program.in;
    while (run->location <= address && pd_left(&run->in) && !run->in.failed)
        execute(run, pd_u8(&run->in));
    return !run->in.failed;
}

static void list_rules(const struct run *run, struct pd_rules *rules)
{
    const struct pd_arch *arch = run->arch;
    const struct row *row = &run->row;
    size_t column = column_of(run, run->common->return_address);
    bool is_defined = row->defined & BIT(column);
    rules->frame = row->frame;
    rules->signal = run->common->signal;
    rules->return_address = run->common->return_address;
    rules->outermost = row->undefined & BIT(column) || (!is_defined && !arch->has_link_register);
    /* On its way to the stack, PowerPC's link register passes through another. */
    rules->saves_return =
        is_defined && (column != OTHER_RETURN || row->columns[column].kind == PD_RULE_SAVED);
    for (uint64_t left = row->defined & (BIT(arch->register_count) - 1); left; left &= left - 1) {
        rules->rules[rules->count] = row->columns[__builtin_ctzll(left)];
        rules->rules[rules->count++].target = __builtin_ctzll(left);
    }
}

bool pd_run_frame_programs(const struct pd_arch *arch, const struct pd_common_entry *common,
                           const struct pd_function_entry *function, uint64_t address,
                           struct pd_rules *rules)
{
    struct run run; /* too large to clear for each address */
    run.arch = arch;
    run.common = common;
    run.location = run.remembered = run.initial.defined = run.initial.undefined = 0;
    run.row = (struct row){0};
    if ((common->return_address >= arch->register_count &&
         common->return_address != arch->return_address) ||
        !run_until(&run, common->program, UINT64_MAX))
        return false;
    run.initial = run.row;
    run.location = function->start;
    if (!run_until(&run, function->program, address) || !run.row.has_frame)
        return false;
    *rules = (struct pd_rules){0};
    list_rules(&run, rules);
    return true;
}
