/* 32-bit Arm's unwind table: the rules at each place in the code of an ELF file. */
#include "fuzz.h"

#include "unwind/exidx.h"

enum { MOST_PLACES = 400 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct memory_file input = memory_file(data, size);
    AUTO(pd_elf_close) struct pd_elf file = {0};
    AUTO(pd_exidx_free) struct pd_exidx table = {0};
    GElf_Shdr text;
    elf_version(EV_CURRENT);
    must(pd_elf_open(&file, input.path));
    if (pd_elf_section(&file, ".text", &text)) {
        must(pd_exidx_open(&table, &file));
        struct pd_rules rules;
        for (uint64_t at = 0; at < MIN(text.sh_size, 2ULL * MOST_PLACES); at += 2)
            if (pd_exidx_rules(&table, text.sh_addr + at, text.sh_offset + at, &rules))
                REQUIRE(rules.count <= COUNT_OF(rules.rules));
    }
    close(input.fd);
    return 0;
}
