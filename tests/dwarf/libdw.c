/* What libdw says at every instruction of the functions of a file of x86-64 or arm64.
 *
 *     libdw lines FILE DEBUG-FILE    writes each address, and the file and line of each inlined
 * call libdw rules FILE DEBUG-FILE    holds our unwind rules against libdw's, and writes how many
 * agree
 */
#include "code/effect.h"
#include "unwind/cfi.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <inttypes.h>
#include <stdio.h>

static struct pd_elf file;
static Dwarf_CFI *theirs;
static struct pd_cfi *ours;
static unsigned long agreeing;

static void require(bool holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "%s failed: %s\n", what, dwarf_errmsg(-1));
        exit(1);
    }
}

static void print_calls(Dwarf_Die *unit, Dwarf_Die *scope, Dwarf_Addr address)
{
    Dwarf_Die child;
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0, line = 0;
    Dwarf_Files *files = NULL;
    for (int done = dwarf_child(scope, &child); !done; done = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        bool has_range = dwarf_hasattr(&child, DW_AT_low_pc) || dwarf_hasattr(&child, DW_AT_ranges);
        if (tag == DW_TAG_lexical_block && !has_range) {
            print_calls(unit, &child, address);
        } else if (tag != DW_TAG_subprogram && has_range && dwarf_haspc(&child, address) > 0) {
            print_calls(unit, &child, address);
            break;
        }
    }
    if (dwarf_tag(scope) != DW_TAG_inlined_subroutine)
        return;
    dwarf_formudata(dwarf_attr(scope, DW_AT_call_line, &attribute), &line);
    dwarf_formudata(dwarf_attr(scope, DW_AT_call_file, &attribute), &number);
    dwarf_getsrcfiles(unit, &files, NULL);
    printf(" %s:%" PRIu64, line ? basename(dwarf_filesrc(files, number, NULL, NULL) ?: "") : "",
           line);
}

static void print_lines(Dwarf_Die *unit, Dwarf_Die *function, Dwarf_Addr address)
{
    Dwarf_Line *row = dwarf_getsrc_die(unit, address);
    int line = 0;
    dwarf_lineno(row, &line);
    printf("%" PRIu64 " %s:%d", address, line ? basename(dwarf_linesrc(row, NULL, NULL)) : "",
           line);
    print_calls(unit, function, address);
    putchar('\n');
}

/* Expressions count as equal, since libdw gives them only parsed. */
static bool has_same_rules(Dwarf_Frame *frame, const struct pd_rules *rules, size_t registers)
{
    Dwarf_Op room[3], *steps;
    size_t count;
    if (dwarf_frame_cfa(frame, &steps, &count) || !count)
        return false;
    if (count == 1 && steps->atom == DW_OP_bregx
            ? rules->frame.kind != PD_RULE_REGISTER || rules->frame.source != steps->number ||
                  rules->frame.offset != (int64_t)steps->number2
            : rules->frame.kind != PD_RULE_VALUE)
        return false;
    for (size_t number = 0; number < registers; number++) {
        const struct pd_rule *saved = NULL;
        for (size_t i = 0; i < rules->count; i++)
            if (rules->rules[i].target == number && rules->rules[i].kind == PD_RULE_SAVED)
                saved = &rules->rules[i];
        require(!dwarf_frame_register(frame, (int)number, room, &steps, &count), "a rule");
        bool is_saved = count && steps == room && steps->atom == DW_OP_call_frame_cfa &&
                        steps[count - 1].atom != DW_OP_stack_value;
        if (is_saved != !!saved ||
            (saved && saved->offset != (count > 1 ? (int64_t)steps[1].number : 0)))
            return false;
    }
    return true;
}

static void compare_rules(Dwarf_Addr address, const struct pd_arch *arch)
{
    AUTO_FREE Dwarf_Frame *frame = NULL;
    struct pd_found_rules found;
    require(!pd_cfi_rules(ours, address, &found), "our look-up");
    const struct pd_rules *rules = found.rules;
    if (dwarf_cfi_addrframe(theirs, address, &frame)
            ? !rules
            : rules && has_same_rules(frame, rules, arch->register_count))
        agreeing += rules != NULL;
    else
        printf("they differ at %" PRIx64 "\n", address);
}

static const struct pd_arch *arch_of_file(void)
{
    return file.header.e_machine == EM_AARCH64 ? &pd_arm64 : &pd_x86_64;
}

static void visit_function(Dwarf_Die *unit, Dwarf_Die *function)
{
    GElf_Shdr text;
    struct pd_cursor code = pd_section_bytes(&file, pd_elf_section(&file, ".text", &text));
    Dwarf_Addr base, address, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(function, at, &base, &address, &end)) > 0;)
        while (address < end && address - text.sh_addr < text.sh_size) {
            struct pd_cursor rest = code;
            rest.at += address - text.sh_addr;
            if (ours)
                compare_rules(address, arch_of_file());
            else
                print_lines(unit, function, address);
            address +=
                (arch_of_file() == &pd_arm64 ? pd_arm64_effect : pd_x86_effect)(rest, address).size;
        }
}

static void visit_children(Dwarf_Die *unit, Dwarf_Die *parent)
{
    Dwarf_Die child;
    for (int done = dwarf_child(parent, &child); !done; done = dwarf_siblingof(&child, &child)) {
        if (dwarf_tag(&child) == DW_TAG_subprogram)
            visit_function(unit, &child);
        visit_children(unit, &child);
    }
}

int main(int count, char **arguments)
{
    static struct pd_elf debug;
    static Dwarf *dwarf;
    elf_version(EV_CURRENT);
    require(count == 4 && !pd_elf_open(&file, arguments[2]) && !pd_elf_open(&debug, arguments[3]),
            "opening");
    require((dwarf = dwarf_begin_elf(debug.elf, DWARF_C_READ, NULL)), "dwarf_begin_elf");
    if (!strcmp(arguments[1], "rules")) {
        GElf_Shdr header;
        struct pd_cursor frames =
            pd_section_bytes(&file, pd_elf_section(&file, ".eh_frame", &header));
        require((theirs = dwarf_getcfi_elf(file.elf)) &&
                    !pd_cfi_open_frames(arch_of_file(), frames, header.sh_addr, &ours),
                "reading .eh_frame");
    }
    Dwarf_Die unit;
    for (Dwarf_CU *at = NULL; !dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL);)
        visit_children(&unit, &unit);
    if (ours)
        printf("%lu agree\n", agreeing);
    return 0;
}
