/* Call frame information and its expressions, over arbitrary registers and stack bytes.
 *
 * The input is a processor, the registers, an .eh_frame, an address to take the rules at, and then
 * the stack. */
#include "fuzz.h"

#include "unwind/frame_table.h"

enum { STEPS = 64, STACK_ADDRESS = 0x7000, TABLE_ADDRESS = 0x2000 };

/* Small numbers are what registers and stacks are reached by, so they cost one byte. */
static uint64_t read_number(struct pd_cursor *in)
{
    uint8_t first = pd_u8(in);
    return first == 0x80 ? pd_u64(in) : (uint64_t)(int8_t)first;
}

static struct pd_cpu read_cpu(struct pd_cursor *in)
{
    static const struct pd_arch *const processors[] = {&pd_x86_64, &pd_i386, &pd_arm64};
    struct pd_cpu cpu = {.arch = processors[pd_u8(in) % COUNT_OF(processors)], .exact = true};
    cpu.known = ~read_number(in);
    for (size_t i = 0; i < PD_MAX_REGISTERS; i++)
        cpu.registers[i] = STACK_ADDRESS + read_number(in);
    cpu.stack_address = cpu.registers[cpu.arch->stack_pointer];
    return cpu;
}

static enum pd_step step(struct pd_cpu *cpu, const struct pd_rules *rules, unsigned method)
{
    if (method == 1 && cpu->arch->leave_signal_frame && cpu->arch->leave_signal_frame(cpu))
        return PD_STEP_DONE;
    return method == 2 ? pd_step_by_frame_pointer(cpu) : pd_step_by_rules(cpu, rules);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pd_cursor in = pd_cursor(data, size, false);
    uint8_t methods = pd_u8(&in);
    struct pd_cpu cpu = read_cpu(&in);
    AUTO(pd_frame_table_free) struct pd_frame_table table = {.arch = cpu.arch};
    must(pd_frame_table_of_bytes(&table, pd_take_cursor(&in, pd_u8(&in)), TABLE_ADDRESS));
    struct pd_rules rules;
    if (!table.functions.count ||
        !pd_frame_table_rules(&table, table.functions.items->start + pd_u8(&in), &rules))
        return 0;
    cpu.stack = pd_take_cursor(&in, pd_left(&in));
    for (unsigned i = 0; i < STEPS; i++)
        if (step(&cpu, &rules, methods >> i % 4 * 2 & 3) != PD_STEP_DONE)
            break;
    return 0;
}
