/* All that reads a function's machine code. The input is an ELF machine, and then the code. */
#include "fuzz.h"

#include "code/branches.h"
#include "code/effect.h"
#include "code/returns.h"

#include <elf.h>

enum { ADDRESS = 0x401000 };

static void list_branches(unsigned machine, struct pd_cursor code)
{
    size_t size = pd_left(&code);
    AUTO_FREE uint8_t *padded = calloc(1, size + PD_CODE_PADDING);
    AUTO_VEC pd_code_branches branches = {0};
    REQUIRE(padded);
    memcpy(padded, code.at, size);
    must(pd_list_branches(machine, pd_cursor(padded, size, false), ADDRESS, &branches));
    VEC_FOREACH (branch, &branches)
        REQUIRE(branch->end > ADDRESS && branch->end <= ADDRESS + size + PD_CODE_PADDING);
}

static void find_returns(unsigned machine, struct pd_cursor code)
{
    AUTO(pd_returns_free) struct pd_returns returns = {0};
    struct pd_range whole = {.start = ADDRESS, .end = ADDRESS + pd_left(&code)};
    must(pd_find_returns(machine, code, ADDRESS, &(pd_ranges){.items = &whole, .count = 1},
                         &returns));
    VEC_FOREACH (address, &returns.addresses)
        REQUIRE(*address >= whole.start && *address < whole.end);
}

static void follow_effects(unsigned machine, struct pd_cursor code)
{
    for (uint64_t address = ADDRESS; pd_left(&code);) {
        struct pd_effect effect =
            (machine == EM_AARCH64 ? pd_arm64_effect : pd_x86_effect)(code, address);
        REQUIRE(effect.size && effect.assignment_count <= COUNT_OF(effect.assignments));
        address += effect.size;
        pd_take(&code, MIN(effect.size, pd_left(&code)));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pd_cursor code = pd_cursor(data, size, false);
    unsigned machine = pd_u8(&code);
    if (!pd_left(&code))
        return 0;
    list_branches(machine, code);
    find_returns(machine, code);
    follow_effects(machine, code);
    pd_stub_slot(machine, code, ADDRESS, 2ULL * ADDRESS);
    pd_prologue_size(machine, code);
    for (size_t at = 0; at + PD_LONGEST_CALL_SITE <= pd_left(&code); at++)
        pd_call_before(machine, code.at + at, ADDRESS + at + PD_LONGEST_CALL_SITE);
    return 0;
}
