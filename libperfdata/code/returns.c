#include "code/returns.h"

#include "base/text.h"
#include "code/arm64.h"
#include "code/x86.h"

#include <elf.h>

struct step {
    size_t size;
    struct pd_flow flow;
    bool is_return, is_switch;
};

/* A switch adds its table's address just before it jumps, or takes its target from a table at a
 * fixed address. */
static struct step read_x86(const struct pd_x86 *x86, struct pd_cursor code, uint64_t address,
                            bool *follows_add)
{
    struct pd_instruction instruction;
    pd_x86_decode(x86, code, address, &instruction);
    const char *text = instruction.text;
    bool is_indirect =
        instruction.flow.never_continues && strstr(text, "jmp") && !instruction.flow.has_target;
    struct step step = {instruction.size, instruction.flow,
                        .is_return = instruction.flow.never_continues &&
                                     (pd_starts_with(text, "ret") || strstr(text, " ret")),
                        .is_switch = is_indirect && (*follows_add || strstr(text, "notrack") ||
                                                     strstr(text, "(,%"))};
    step.flow.is_through_slot |= is_indirect || !strcmp(text, "(bad)");
    *follows_add = pd_starts_with(text, "add") && !strchr(text, '$');
    return step;
}

static struct step read_arm64(struct pd_cursor code, uint64_t address)
{
    enum { RET = 0xd65f03c0, BRANCH_TO_REGISTER = 0x6b };
    if (pd_left(&code) < 4)
        return (struct step){pd_left(&code)};
    struct step step = {4, pd_arm64_flow(code.at, address)};
    uint32_t word = pd_u32(&code);
    step.is_return = word == RET;
    step.flow.is_through_slot = word >> 25 == BRANCH_TO_REGISTER;
    return step;
}

static bool leaves(const struct step *step, const pd_ranges *parts)
{
    if (step->is_return || step->is_switch || step->flow.is_call)
        return false;
    if (step->flow.is_through_slot || !step->flow.has_target)
        return step->flow.is_through_slot;
    VEC_FOREACH (part, parts)
        if (step->flow.target >= part->start && step->flow.target < part->end)
            return false;
    return true;
}

perfdata_error *pd_find_returns(unsigned machine, struct pd_cursor code, uint64_t address,
                                const pd_ranges *parts, struct pd_returns *returns)
{
    struct pd_x86 x86;
    bool follows_add = false;
    pd_x86_init(&x86, true, false);
    bool is_known = machine == EM_X86_64 || machine == EM_AARCH64;
    returns->has_other_exit |= !is_known;
    while (is_known && pd_left(&code)) {
        struct step step = machine == EM_X86_64 ? read_x86(&x86, code, address, &follows_add)
                                                : read_arm64(code, address);
        if (step.is_return)
            TRY(VEC_PUSH(&returns->addresses, address));
        returns->has_other_exit |= leaves(&step, parts);
        returns->jumps_to_start |=
            step.flow.has_target && !step.flow.is_call && step.flow.target == parts->items->start;
        pd_take(&code, step.size);
        address += step.size;
    }
    return NULL;
}
