#include "names/short.h"

#include "base/text.h"
#include "names/pieces.h"
#include "names/scripts.h"
#include "names/suffix.h"

const char *pd_short_name(struct pd_arena *arena, const char *name)
{
    if (!strpbrk(name, "<([.:"))
        return name;
    AUTO(pd_name_pieces_free) struct pd_name_pieces pieces = {0};
    AUTO_VEC pd_chars text = {0};
    perfdata_error *error = pd_cut_name(name, &pieces) ?: pd_join_pieces(&pieces, &text);
    if (error) {
        perfdata_error_free(error);
        return NULL;
    }
    return !text.count || !strcmp(text.items, name) ? name
                                                    : pd_arena_copy(arena, text.items, text.count);
}

/* Old versions of V8 tell by the kind too how a function was compiled, and WebAssembly's tier ends
 * its name. */
static const char *without_v8_tier(struct pd_arena *arena, struct pd_script_name parts)
{
    bool is_function = strchr("JLFI", *parts.kind);
    if (pd_ends_with(parts.kind, "-liftoff") || pd_ends_with(parts.kind, "-turbofan"))
        parts.end = strrchr(parts.kind, '-');
    return pd_arena_printf(arena, "%.*s%.*s", is_function ? 3 : (int)(parts.tier - parts.kind),
                           is_function ? "JS:" : parts.kind, (int)(parts.end - parts.function),
                           parts.function);
}

const char *pd_name_of_all_copies(struct pd_arena *arena, const char *name)
{
    struct pd_script_name parts;
    if (pd_read_script_name(name, &parts))
        return without_v8_tier(arena, parts);
    const char *last = pd_ends_with(name, "]") ? strrchr(name, '[') : NULL;
    if (last > name && last[-1] == ')') /* .NET's tier */
        return pd_arena_copy(arena, name, last - name);
    size_t stem = pd_stem_length(name);
    bool has_namesake = last > name + stem && !pd_starts_with(last, "[clone ");
    return name[stem]
               ? pd_arena_printf(arena, "%.*s%s", (int)stem, name, has_namesake ? last - 1 : "")
               : name;
}

perfdata_error *pd_is_instance(const char *name, bool *is_instance)
{
    AUTO(pd_name_pieces_free) struct pd_name_pieces pieces = {0};
    TRY(pd_cut_name(name, &pieces));
    *is_instance = pieces.is_instance;
    return NULL;
}
