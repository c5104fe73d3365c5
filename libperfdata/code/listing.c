#include "code/listing.h"

#include "base/sort.h"
#include "code/arm64.h"
#include "code/x86.h"

#include <elf.h>

enum { LONGEST_LOOP = 2048 }; /* in instructions */

/* The place of the instruction that a jump goes to, or SIZE_MAX if that is not known. */
static size_t place_of_target(const pd_listing *listing, uint64_t address, struct pd_flow flow)
{
    size_t up_to = VEC_COUNT_UP_TO(listing, flow.target - address);
    return flow.has_target && !flow.is_call && !flow.is_through_slot && up_to &&
                   listing->items[up_to - 1].offset == flow.target - address
               ? up_to - 1
               : SIZE_MAX;
}

/* Whether `last` can be reached from `first` without leaving the instructions between them. A
 * compiler also jumps back from a block that it has moved out of the way, and that is no loop. */
static bool can_reach(const pd_listing *listing, const size_t *targets, size_t first, size_t last)
{
    bool reached[LONGEST_LOOP + 1] = {true};
    size_t pending[LONGEST_LOOP + 1], count = 1;
    pending[0] = first;
    while (count && !reached[last - first]) {
        size_t place = pending[--count];
        size_t next[] = {targets[place],
                         listing->items[place].flow.never_continues ? SIZE_MAX : place + 1};
        for (size_t i = 0; i < COUNT_OF(next); i++) {
            if (next[i] >= first && next[i] <= last && !reached[next[i] - first]) {
                reached[next[i] - first] = true;
                pending[count++] = next[i];
            }
        }
    }
    return reached[last - first];
}

static perfdata_error *find_loops(pd_listing *listing, uint64_t address)
{
    AUTO_FREE size_t *targets = calloc(listing->count + 1, sizeof *targets);
    TRY_ALLOC(targets);
    for (size_t i = 0; i < listing->count; i++)
        targets[i] = place_of_target(listing, address, listing->items[i].flow);
    for (size_t i = 0; i < listing->count; i++)
        listing->items[i].ends_loop = targets[i] <= i && i - targets[i] <= LONGEST_LOOP &&
                                      can_reach(listing, targets, targets[i], i);
    return NULL;
}

static perfdata_error *prepare(struct pd_disassembler *disassembler, uint32_t machine)
{
    if (machine == EM_AARCH64)
        return disassembler->arm64 ? NULL : pd_arm64_open(&disassembler->arm64);
    if (machine == EM_X86_64 || machine == EM_386)
        return NULL;
    return pd_error(
        PERFDATA_ERROR_UNSUPPORTED,
        "only code for x86-64, i386 and arm64 can be shown, and this is for ELF machine "
        "%u; `perfdata report --source` shows its lines",
        machine);
}

perfdata_error *pd_disassemble(struct pd_disassembler *disassembler,
                               const struct pd_excerpt *excerpt, uint64_t address,
                               const uint64_t *known, size_t known_count, pd_listing *listing)
{
    struct pd_x86 x86;
    struct pd_instruction instruction;
    TRY(prepare(disassembler, excerpt->machine));
    pd_x86_init(&x86, excerpt->machine == EM_X86_64, disassembler->in_intel_syntax);
    for (size_t offset = 0; offset < excerpt->bytes.count; offset += instruction.size) {
        for (; known_count && *known <= offset; known_count--)
            known++;
        size_t end = known_count ? MIN(*known, excerpt->bytes.count) : excerpt->bytes.count;
        struct pd_cursor code = pd_cursor(excerpt->bytes.items + offset, end - offset, false);
        if (excerpt->machine == EM_AARCH64)
            pd_arm64_decode(disassembler->arm64, code, address + offset, &instruction);
        else
            pd_x86_decode(&x86, code, address + offset, &instruction);
        struct pd_listed listed = {.offset = offset, .flow = instruction.flow};
        TRY_ALLOC(listed.text = pd_arena_copy(disassembler->arena, instruction.text,
                                              strlen(instruction.text)));
        TRY(VEC_PUSH(listing, listed));
    }
    return find_loops(listing, address);
}

void pd_disassembler_free(struct pd_disassembler *disassembler)
{
    pd_arm64_close(TAKE(disassembler->arm64));
}
