#include "import/commands.h"

#include "unwind/walk.h"

static perfdata_error *append(pd_chars *text, const char *more)
{
    return VEC_APPEND(text, more, strlen(more));
}

static perfdata_error *add_argument(pd_chars *text, const char *argument)
{
    bool is_plain = *argument && !strpbrk(argument, " \t\n\"'\\$`;&|<>()*?[]{}#~!");
    TRY(append(text, text->count ? " " : ""));
    if (is_plain)
        return append(text, argument);
    TRY(append(text, "'"));
    for (; *argument; argument++)
        TRY(*argument == '\'' ? append(text, "'\\''") : VEC_PUSH(text, *argument));
    return append(text, "'");
}

/* NULL unless the copy has all of it. */
static const char *text_at(const struct pd_cpu *cpu, uint64_t address)
{
    struct pd_cursor rest = cpu->stack;
    uint64_t offset = address - cpu->stack_address;
    const char *text = offset < pd_left(&rest) && pd_take(&rest, offset) ? pd_text(&rest) : NULL;
    return rest.failed ? NULL : text;
}

perfdata_error *pd_read_command(const struct pd_header *header, const struct pd_perf_sample *sample,
                                pd_chars *text, uint64_t *argument_count)
{
    const struct pd_arch *arch = pd_arch_of(header, sample->attr, sample->user.abi);
    struct pd_cpu cpu = {.stack = sample->stack};
    uint64_t count, address, end = 1;
    text->count = *argument_count = 0;
    if (!arch ||
        !pd_register(&sample->user, arch->perf_number[arch->stack_pointer], &cpu.stack_address))
        return NULL;
    size_t word = arch->word_size;
    /* The pointers end in NULL, or this is no new stack. */
    if (!pd_read_stack(&cpu, cpu.stack_address, word, &count) || count >= pd_left(&cpu.stack) ||
        !pd_read_stack(&cpu, cpu.stack_address + (count + 1) * word, word, &end) || end)
        return NULL;
    *argument_count = count;
    for (uint64_t i = 1;
         i <= count && pd_read_stack(&cpu, cpu.stack_address + i * word, word, &address); i++) {
        const char *argument = text_at(&cpu, address);
        if (!argument) {
            TRY(append(text, text->count ? " ..." : ""));
            break;
        }
        TRY(add_argument(text, argument));
        if (text->count > 4 * pd_left(&cpu.stack)) /* pointers of a damaged sample can repeat */
            break;
    }
    return text->count ? VEC_PUSH(text, '\0') : NULL;
}
