/* Function names, one on a line: their short forms, and their display names on one page. */
#include "fuzz.h"

#include "base/text.h"
#include "names/canonical.h"
#include "names/copied.h"
#include "names/display_names.h"
#include "names/pieces.h"
#include "symbols/demangle.h"

static void try_name(struct pd_arena *arena, const char *name)
{
    AUTO(pd_copied_name_free) struct pd_copied_name copied = {0};
    const char *spelled;
    REQUIRE(*pd_short_name(arena, name));
    for (int flags = 0; flags < 4; flags++) {
        struct pd_spelling spelling = {
            .name = name, .is_symbol = flags & 1, .keeps_folder = flags & 2};
        AUTO_FREE char *room = malloc(2 * (strlen(name) + 1));
        REQUIRE(room);
        struct pd_canonical canonical = pd_write_canonical(spelling, room);
        REQUIRE(strlen(canonical.family) <= strlen(canonical.name));
        REQUIRE(!pd_is_plain_name(name) || !strcmp(canonical.name, name));
        REQUIRE(canonical.undeclared <= strlen(canonical.name));
        touch(pd_declared_file(&canonical, &(size_t){0}) ?: "");
    }
    touch(pd_shorten_symbol(arena, name, pd_demangle(arena, name, PD_MANGLING_SYMBOL)));
    must(pd_copied_name_read(&copied, name));
    must(pd_spell_like_display_name(&copied, name, &spelled));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(pd_arena_free) struct pd_arena arena = {0};
    AUTO(pd_display_names_free) struct pd_display_names *display_names = NULL;
    AUTO(pd_strings_free) struct pd_strings names = {0}, shown = {0};
    uint32_t number;
    char *rest = pd_valid_text(&arena, (const char *)data, size);
    for (const char *name; (name = strsep(&rest, "\n"));) {
        if (*name) {
            try_name(&arena, name);
            must(pd_strings_add(&names, name, &number));
            must(pd_display_names_add(&display_names, name, NULL));
        }
    }
    must(pd_display_names_settle(display_names, 16 + size % 64));
    for (size_t i = 1; i <= names.list.count; i++)
        must(pd_strings_add(&shown, pd_display_name(display_names, pd_strings_get(&names, i)),
                            &number));
    REQUIRE(shown.list.count == names.list.count);
    return 0;
}
