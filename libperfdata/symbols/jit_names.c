#include "symbols/jit_names.h"

struct pd_found pd_jit_names_file(const struct pd_jit_names *names)
{
    const struct pd_jit_view *best = NULL;
    VEC_FOREACH (view, &names->jit->views)
        if (view->source->codes.count && (!best || pd_jit_rank(view) < pd_jit_rank(best)))
            best = view;
    return best ? (struct pd_found){PD_UNVERIFIED, best->source->found}
                : (struct pd_found){PD_MISSING};
}

bool pd_jit_names_any_file(const struct pd_jit_names *names)
{
    VEC_FOREACH (view, &names->jit->views)
        if (view->source->found)
            return true;
    return false;
}

/* perf-map-agent writes `Lshop/Cart;::total` or `shop.Cart::total`, and on request a signature. */
static bool is_java_method(const char *start, const char *end)
{
    const char *scope = memmem(start, end - start, "::", 2);
    if (!scope && *start == 'L')
        scope = memmem(start, end - start, ";.", 2);
    return scope && scope > start && scope + 2 < end && !memchr(start, ' ', end - start) &&
           !memchr(scope + 2, ':', end - scope - 2) && !memchr(start, '<', scope - start);
}

static const char *end_of_link(const char *link, const char *joint)
{
    return strstr(link, joint) ?: link + strlen(link);
}

/* How many methods `joint` joins in a name; 0 if the name is no such chain. */
static size_t count_links(const char *name, const char *joint)
{
    enum { MOST_LEVELS = 1024 };
    size_t count = 1;
    for (const char *end; *(end = end_of_link(name, joint)); name = end + strlen(joint))
        if (!is_java_method(name, end) || ++count > MOST_LEVELS)
            return 0;
    return count > 1 && is_java_method(name, name + strlen(name)) ? count : 0;
}

/* perf-map-agent's `unfoldall` names a range `outer->middle->inner`, and `unfold` `inner in outer`.
 * The file and the line are the innermost method's. */
static perfdata_error *add_chain(struct pd_jit_names *names, struct pd_place whole,
                                 pd_places *places)
{
    const char *link = whole.function;
    bool is_inwards = link && strstr(link, "->");
    const char *joint = is_inwards ? "->" : " in ";
    size_t first = places->count, count = link ? count_links(link, joint) : 0;
    if (!count)
        return VEC_PUSH(places, whole);
    TRY(VEC_EXTEND(places, first + count));
    places->items[first] = whole;
    for (size_t i = 0; i < count; i++) {
        const char *end = end_of_link(link, joint);
        struct pd_place *place = &places->items[first + (is_inwards ? count - 1 - i : i)];
        AUTO_FREE char *method = strndup(link, end - link);
        TRY_ALLOC(place->function = method);
        place->mangling = whole.mangling;
        TRY(pd_strings_intern(&names->links, &place->function));
        link = *end ? end + strlen(joint) : end;
    }
    return NULL;
}

perfdata_error *pd_jit_places(struct pd_jit_names *names, uint32_t piece, uint64_t address,
                              pd_places *places, uint32_t *symbol_offset)
{
    if (!piece)
        return VEC_PUSH(places, (struct pd_place){0});
    const struct pd_jit_source *source = pd_piece_source(names->jit, piece);
    const struct pd_jit_code *code = pd_piece_code(names->jit, piece);
    const struct pd_jit_line *line = pd_jit_line(source, code, address);
    *symbol_offset = address - code->start;
    return add_chain(names,
                     (struct pd_place){.function = code->name,
                                       .file = line ? line->file : NULL,
                                       .line = line ? line->line : 0,
                                       .mangling = PD_MANGLING_JIT},
                     places);
}

void pd_jit_names_free(struct pd_jit_names *names)
{
    pd_strings_free(&names->links);
}
