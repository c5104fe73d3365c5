/* Rules come from the first of these that has them: .eh_frame, knowing what a PLT stub does, Go's
 * own table, .debug_frame, and knowing two places that glibc leaves without. */
#include "unwind/cfi.h"

#include "objects/go_table.h"
#include "unwind/frame_table.h"

struct pd_cfi {
    struct pd_binary *binary; /* NULL for code without a file */
    const struct pd_arch *arch;
    pthread_mutex_t lock;           /* for the rest */
    struct pd_elf file, frame_file; /* the second has .debug_frame */
    struct pd_frame_table eh_frame, debug_frame;
    struct pd_go_table go;
    bool tried_file, tried_debug_frame;
    struct pd_map by_offset, by_hash; /* few sets of rules differ, and each is kept once */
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
    TRY(pd_elf_release_fd(&cfi->file));
    if (cfi->file.file.failure) {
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
    pd_elf_close(&cfi->file);
    pd_elf_close(&cfi->frame_file);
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

static bool from_table(struct pd_cfi *cfi, struct pd_frame_table *table, struct place place,
                       struct pd_rules *rules)
{
    uint8_t code[PD_LONGEST_PROLOGUE];
    if (!pd_frame_table_rules(table, place.address, rules))
        return false;
    rules->in_prologue =
        cfi->arch->sets_frame_pointer &&
        cfi->arch->sets_frame_pointer(read_code(cfi, code, sizeof code, place.offset));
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
        *rules = plain_frame(cfi->arch,
                             i ? 0 : (int32_t)cfi->arch->pushed_in_plt(code, offset - skipped), 0);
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
             describe_clone(cfi, place, rules) || describe_planted(cfi, place, rules);
    return pd_elf_release_fd(&cfi->file);
}

/* Equal sets may differ in their padding, which costs only a second copy. */
static perfdata_error *intern(struct pd_cfi *cfi, const struct pd_rules *rules,
                              const struct pd_rules **kept)
{
    size_t size = offsetof(struct pd_rules, rules) + rules->count * sizeof *rules->rules;
    uint64_t hash = pd_hash_bytes(rules, size);
    MAP_FOREACH_MATCH (slot, &cfi->by_hash, hash)
        if (!memcmp(*kept = slot->pointer, rules, size))
            return NULL;
    TRY_ALLOC(*kept = pd_arena_copy(&cfi->arena, rules, sizeof *rules));
    return pd_map_add_pointer(&cfi->by_hash, hash, *kept);
}

static perfdata_error *rules_of(struct pd_cfi *cfi, uint64_t offset, const struct pd_rules **rules)
{
    static const char none;
    const void *known = pd_map_get_pointer(&cfi->by_offset, offset);
    *rules = known == &none ? NULL : known;
    if (known)
        return NULL;
    struct pd_rules fresh;
    bool found = false;
    TRY(look_up(cfi, offset, &fresh, &found));
    if (found)
        TRY(intern(cfi, &fresh, rules));
    return pd_map_add_pointer(&cfi->by_offset, offset, found ? (const void *)*rules : &none);
}

/* Where there are no rules, all tables have been tried, so other questions change nothing. */
static bool is_among_tables(const struct pd_cfi *cfi, uint64_t offset)
{
    uint64_t address;
    return cfi->file.elf && pd_binary_address(cfi->binary, offset, &address) &&
           (cfi->eh_frame.size || cfi->debug_frame.size || cfi->go.count);
}

perfdata_error *pd_cfi_rules(struct pd_cfi *cfi, uint64_t offset, const struct pd_rules **rules,
                             bool *has_tables)
{
    pthread_mutex_lock(&cfi->lock);
    perfdata_error *error = rules_of(cfi, offset, rules);
    *has_tables = *rules || is_among_tables(cfi, offset);
    pthread_mutex_unlock(&cfi->lock);
    return error;
}
