/* Rules come from the first of these that has them: .eh_frame, knowing what a PLT stub does, Go's
 * own table, .debug_frame, .ARM.exidx, and knowing the places that glibc leaves without. */
#include "unwind/cfi.h"

#include "objects/go_table.h"
#include "unwind/exidx.h"
#include "unwind/frame_table.h"

struct pd_cfi {
    struct pd_binary *binary; /* NULL for code without a file */
    const struct pd_arch *arch;
    pthread_mutex_t lock;           /* for the rest */
    struct pd_elf file, frame_file; /* the second has .debug_frame */
    struct pd_frame_table eh_frame, debug_frame;
    struct pd_go_table go;
    struct pd_exidx exidx;
    bool tried_file, tried_debug_frame;
    VEC(const struct pd_rules *) sets; /* few differ, and each is kept once; the first is NULL */
    struct pd_map by_hash;             /* places in those */
    struct pd_map by_offset;           /* likewise from 1, with `in_function` above 32 bits */
    struct pd_arena arena;
};

/* A place in the object's code. */
struct place {
    uint64_t offset, address; /* in the ELF file, and as its tables have it */
};

perfdata_error *pd_cfi_create(struct pd_binary *binary, const struct pd_arch *arch,
                              struct pd_cfi **result)
{
    struct pd_cfi *cfi = *result = calloc(1, sizeof *cfi);
    TRY_ALLOC(cfi);
    *cfi = (struct pd_cfi){.binary = binary,
                           .arch = arch,
                           .eh_frame.arch = arch,
                           .debug_frame.arch = arch,
                           .lock = PTHREAD_MUTEX_INITIALIZER};
    return NULL;
}

static perfdata_error *open_file(struct pd_cfi *cfi)
{
    cfi->tried_file = true;
    TRY(pd_binary_open(cfi->binary, &cfi->file));
    if (cfi->file.elf && cfi->file.header.e_machine != cfi->arch->elf_machine)
        pd_elf_close(&cfi->file);
    if (!cfi->file.elf)
        return NULL;
    TRY(pd_eh_frame_open(&cfi->eh_frame, &cfi->file));
    TRY(pd_go_table_open(&cfi->go, &cfi->file));
    TRY(pd_exidx_open(&cfi->exidx, &cfi->file));
    TRY(pd_elf_release_fd(&cfi->file));
    if (cfi->file.file.failure) {
        pd_exidx_free(&cfi->exidx);
        pd_frame_table_free(&cfi->eh_frame);
        pd_go_table_free(&cfi->go);
    }
    return NULL;
}

perfdata_error *pd_cfi_open_frames(const struct pd_arch *arch, struct pd_cursor eh_frame,
                                   uint64_t address, struct pd_cfi **result)
{
    TRY(pd_cfi_create(NULL, arch, result));
    return pd_frame_table_of_bytes(&(*result)->eh_frame, eh_frame, address);
}

void pd_cfi_free(struct pd_cfi *cfi)
{
    if (!cfi)
        return;
    pd_frame_table_free(&cfi->eh_frame);
    pd_frame_table_free(&cfi->debug_frame);
    pd_go_table_free(&cfi->go);
    pd_exidx_free(&cfi->exidx);
    pd_elf_close(&cfi->file);
    pd_elf_close(&cfi->frame_file);
    VEC_FREE(&cfi->sets);
    pd_map_free(&cfi->by_offset);
    pd_map_free(&cfi->by_hash);
    pd_arena_free(&cfi->arena);
    free(cfi);
}

static perfdata_error *open_debug_frame(struct pd_cfi *cfi)
{
    cfi->tried_debug_frame = true;
    TRY(pd_binary_open(cfi->binary, &cfi->frame_file));
    /* Some programs keep it in a file that has no other debug information. */
    if (cfi->frame_file.elf && !pd_debug_section(&cfi->frame_file, "frame")) {
        AUTO(pd_elf_close) struct pd_elf own = cfi->frame_file;
        cfi->frame_file = (struct pd_elf){0};
        TRY(pd_binary_open_debug(cfi->binary, &own, &cfi->frame_file));
        TRY(pd_elf_release_fd(&own));
    }
    TRY(pd_debug_frame_open(&cfi->debug_frame, &cfi->frame_file));
    return pd_elf_release_fd(&cfi->frame_file);
}

/* As much of `size` bytes of code as the file has. */
static struct pd_cursor read_code(struct pd_cfi *cfi, uint8_t *code, size_t size, uint64_t offset)
{
    size = offset < cfi->file.size ? MIN(size, cfi->file.size - offset) : 0;
    return pd_cursor(code, pd_elf_read(&cfi->file, code, size, offset) ? size : 0, cfi->file.swap);
}

/* An expression is that of a frame which is aligned further, and is found from the frame pointer.
 */
static bool has_frame_pointer(const struct pd_arch *arch, const struct pd_rules *rules)
{
    bool is_saved = false;
    for (size_t i = 0; i < rules->count; i++)
        is_saved |= rules->rules[i].target == arch->frame_pointer;
    if (!is_saved || rules->signal || arch->has_link_register)
        return is_saved && rules->saves_return && !rules->signal && !rules->in_prologue;
    return rules->frame.kind != PD_RULE_REGISTER || rules->frame.source == arch->frame_pointer;
}

static bool from_table(struct pd_cfi *cfi, struct pd_frame_table *table, struct place place,
                       struct pd_rules *rules)
{
    uint8_t code[PD_LONGEST_PROLOGUE];
    if (!pd_frame_table_rules(table, place.address, rules))
        return false;
    rules->in_prologue =
        cfi->arch->sets_frame_pointer &&
        cfi->arch->sets_frame_pointer(read_code(cfi, code, sizeof code, place.offset));
    rules->sets_frame_pointer = has_frame_pointer(cfi->arch, rules);
    return true;
}

/* The rules of code that has moved the stack pointer down by `size` since it was called. The return
 * address is at `saved_at` from the frame's address, or with 0 in the link register. */
static struct pd_rules plain_frame(const struct pd_arch *arch, int32_t size, int32_t saved_at)
{
    if (!arch->has_link_register) {
        size += arch->word_size;
        saved_at = -arch->word_size;
    }
    return (struct pd_rules){
        .frame = {.kind = PD_RULE_REGISTER, .source = arch->stack_pointer, .offset = size},
        .saves_return = saved_at,
        .return_address = arch->return_address,
        .count = saved_at != 0,
        .rules = {{.kind = PD_RULE_SAVED, .target = arch->return_address, .offset = saved_at}},
    };
}

/* Of the linkers, only GNU ld describes its stubs, and only for x86. */
static bool describe_stub(struct pd_cfi *cfi, struct place place, struct pd_rules *rules)
{
    static const char *const names[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    enum { STUB = 16, FIRST_STUBS = 2 * STUB };
    for (size_t i = 0; i < COUNT_OF(names) && cfi->arch->pushed_in_plt; i++) {
        GElf_Shdr section;
        if (!pd_elf_section(&cfi->file, names[i], &section) ||
            place.address - section.sh_addr >= section.sh_size)
            continue;
        /* Only the first stubs are special, so any later one is read as if it were the third. */
        uint64_t offset = place.address - section.sh_addr;
        uint64_t skipped = offset < FIRST_STUBS ? 0 : offset - offset % STUB - FIRST_STUBS;
        uint8_t bytes[FIRST_STUBS + STUB];
        struct pd_cursor code = read_code(cfi, bytes, sizeof bytes, section.sh_offset + skipped);
        int32_t pushed = i ? 0 : (int32_t)cfi->arch->pushed_in_plt(code, offset - skipped);
        *rules = plain_frame(cfi->arch, pushed, cfi->arch->plt_pushes_return ? -pushed : 0);
        return true;
    }
    return false;
}

/* Go's .debug_frame does not say where a stack starts, or where the runtime changes to another. */
static bool describe_go(struct pd_cfi *cfi, uint64_t address, struct pd_rules *rules)
{
    enum { LARGEST_FRAME = 1 << 30 };
    struct pd_go_function function;
    int32_t size = pd_go_function(&cfi->go, address, &function)
                       ? pd_go_frame_size(&cfi->go, &function, address)
                       : -1;
    if (size < 0 || size > LARGEST_FRAME)
        return false;
    *rules = plain_frame(cfi->arch, size, -size);
    rules->sets_frame_pointer = size > 0;
    rules->in_function = address - function.start;
    rules->outermost = function.outermost;
    rules->switches_stack = function.switches_stack;
    return true;
}

/* glibc ends the rules of clone() before its system call, as they would be wrong for the child.
 * They still hold for the parent. */
static bool describe_clone(struct pd_cfi *cfi, struct place place, struct pd_rules *rules)
{
    const struct pd_arch *arch = cfi->arch;
    uint8_t bytes[sizeof arch->system_call];
    for (size_t back = 0; arch->bytes_after_clone && back < sizeof bytes + arch->bytes_after_clone;
         back++) {
        if (!pd_elf_read(&cfi->file, bytes, sizeof bytes, place.offset - back) ||
            memcmp(bytes, arch->system_call, sizeof bytes) != 0)
            continue;
        /* A system call that has rules is in another function. */
        if (pd_frame_table_rules(&cfi->eh_frame, place.address - back, rules) ||
            !pd_frame_table_rules(&cfi->eh_frame, place.address - back - 1, rules))
            return false;
        rules->after_clone = true;
        return true;
    }
    return false;
}

/* makecontext() starts a stack with the address of a function, for the coroutine to return to. */
static bool describe_planted(struct pd_cfi *cfi, struct place place, struct pd_rules *rules)
{
    uint8_t code[PD_LONGEST_CALL];
    if (!cfi->arch->may_end_in_call ||
        !pd_elf_read(&cfi->file, code, sizeof code, place.offset + 1 - sizeof code) ||
        cfi->arch->may_end_in_call(code) ||
        !pd_frame_table_rules(&cfi->eh_frame, place.address + 1, rules))
        return false;
    *rules = (struct pd_rules){.outermost = true, .planted = true};
    return true;
}

/* .ARM.exidx cannot tell an outermost frame from one without rules. A process starts in a few
 * instructions at the entry point, and a thread in a call that exit() follows. */
static bool describe_arm_start(struct pd_cfi *cfi, struct place place, struct pd_rules *rules)
{
    enum { ENTRY_SIZE = 64 };
    static const uint8_t thumb_exit[] = {0x4f, 0xf0, 0x01, 0x07, 0x00, 0xdf};
    static const uint8_t arm_exit[] = {0x01, 0x70, 0xa0, 0xe3, 0x00, 0x00, 0x00, 0xef};
    uint64_t entry = cfi->file.header.e_entry & ~1U;
    uint8_t code[sizeof arm_exit];
    *rules = (struct pd_rules){.outermost = true};
    return cfi->arch->elf_machine == EM_ARM &&
           ((entry && place.address - entry < ENTRY_SIZE) ||
            (pd_elf_read(&cfi->file, code, sizeof code, place.offset + 1) &&
             (!memcmp(code, thumb_exit, sizeof thumb_exit) ||
              !memcmp(code, arm_exit, sizeof arm_exit))));
}

/* The dynamic loader has no rules for its first instructions, where each new program stands. A
 * library can have an entry point too, which is only the start of its code. */
static bool describe_entry(struct pd_cfi *cfi, struct place place, struct pd_rules *rules)
{
    enum { BEFORE_THE_CALL = 8 };
    uint64_t entry = cfi->file.header.e_entry;
    *rules = (struct pd_rules){.outermost = true, .at_entry = true};
    return entry && place.address - entry < BEFORE_THE_CALL;
}

static perfdata_error *look_up(struct pd_cfi *cfi, uint64_t offset, struct pd_rules *rules,
                               bool *found)
{
    if (!cfi->binary) {
        *found = pd_frame_table_rules(&cfi->eh_frame, offset, rules);
        return NULL;
    }
    if (!cfi->tried_file)
        TRY(open_file(cfi));
    struct place place = {.offset = offset - cfi->binary->member_offset};
    if (!cfi->file.elf || !pd_binary_address(cfi->binary, offset, &place.address))
        return NULL;
    *found = from_table(cfi, &cfi->eh_frame, place, rules) || describe_stub(cfi, place, rules) ||
             describe_go(cfi, place.address, rules);
    if (!*found && !cfi->tried_debug_frame)
        TRY(open_debug_frame(cfi));
    *found = *found || from_table(cfi, &cfi->debug_frame, place, rules) ||
             pd_exidx_rules(&cfi->exidx, place.address, place.offset, rules) ||
             describe_clone(cfi, place, rules) || describe_planted(cfi, place, rules) ||
             describe_arm_start(cfi, place, rules) || describe_entry(cfi, place, rules);
    return pd_elf_release_fd(&cfi->file);
}

/* Equal sets may differ in their padding, which costs only a second copy. */
static perfdata_error *intern(struct pd_cfi *cfi, const struct pd_rules *rules, uint64_t *place)
{
    size_t size = offsetof(struct pd_rules, rules) + rules->count * sizeof *rules->rules;
    uint64_t hash = pd_hash_bytes(rules, size);
    MAP_FOREACH_MATCH (slot, &cfi->by_hash, hash)
        if (!memcmp(cfi->sets.items[ *place = slot->value], rules, size))
            return NULL;
    const struct pd_rules *kept = pd_arena_copy(&cfi->arena, rules, sizeof *rules);
    TRY_ALLOC(kept);
    TRY(VEC_PUSH(&cfi->sets, kept));
    return pd_map_add(&cfi->by_hash, hash, *place = cfi->sets.count - 1);
}

static perfdata_error *rules_of(struct pd_cfi *cfi, uint64_t offset, struct pd_found_rules *result)
{
    uint64_t known = pd_map_get(&cfi->by_offset, offset);
    if (!known) {
        struct pd_rules fresh;
        bool found = false;
        TRY(VEC_EXTEND(&cfi->sets, 1));
        TRY(look_up(cfi, offset, &fresh, &found));
        uint64_t in_function = found ? fresh.in_function : 0;
        fresh.in_function = 0;
        if (found)
            TRY(intern(cfi, &fresh, &known));
        TRY(pd_map_add(&cfi->by_offset, offset, known = in_function << 32 | (known + 1)));
    }
    *result = (struct pd_found_rules){cfi->sets.items[(uint32_t)known - 1], known >> 32};
    return NULL;
}

/* Where there are no rules, all tables have been tried, so other questions change nothing. */
static bool is_among_tables(const struct pd_cfi *cfi, uint64_t offset)
{
    uint64_t address;
    return cfi->file.elf && pd_binary_address(cfi->binary, offset, &address) &&
           (cfi->eh_frame.size || cfi->debug_frame.size || cfi->go.count);
}

perfdata_error *pd_cfi_rules(struct pd_cfi *cfi, uint64_t offset, struct pd_found_rules *found)
{
    pthread_mutex_lock(&cfi->lock);
    perfdata_error *error = rules_of(cfi, offset, found);
    found->has_tables = !error && (found->rules || is_among_tables(cfi, offset));
    pthread_mutex_unlock(&cfi->lock);
    return error;
}

static perfdata_error *find_function(struct pd_cfi *cfi, uint64_t offset, struct pd_range *range)
{
    uint64_t address;
    struct pd_go_function go;
    if (!cfi->tried_file)
        TRY(open_file(cfi));
    if (!cfi->file.elf || !pd_binary_address(cfi->binary, offset, &address))
        return NULL;
    bool found = pd_frame_table_function(&cfi->eh_frame, address, range);
    if (!found && (found = pd_go_function(&cfi->go, address, &go)))
        *range = (struct pd_range){go.start, go.start + go.size};
    if (!found && !cfi->tried_debug_frame)
        TRY(open_debug_frame(cfi));
    if (found || pd_frame_table_function(&cfi->debug_frame, address, range))
        *range = (struct pd_range){range->start + offset - address, range->end + offset - address};
    return pd_elf_release_fd(&cfi->file);
}

perfdata_error *pd_cfi_function(struct pd_cfi *cfi, uint64_t offset, struct pd_range *range)
{
    *range = (struct pd_range){0};
    pthread_mutex_lock(&cfi->lock);
    perfdata_error *error = find_function(cfi, offset, range);
    pthread_mutex_unlock(&cfi->lock);
    return error;
}
