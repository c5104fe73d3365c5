/* PowerPC. Its copied stacks are not unwound: this is only what it takes to mend its callchains. */
#include "unwind/arch.h"

#include <elf.h>

enum { LINK_REGISTER = 65 };

const struct pd_arch pd_ppc64 = {
    .elf_machine = EM_PPC64,
    .word_size = 8,
    .register_count = 2,
    .stack_pointer = 1,
    .return_address = LINK_REGISTER,
    .has_link_register = true,
};

const struct pd_arch pd_ppc = {
    .elf_machine = EM_PPC,
    .word_size = 4,
    .register_count = 2,
    .stack_pointer = 1,
    .return_address = LINK_REGISTER,
    .has_link_register = true,
};
