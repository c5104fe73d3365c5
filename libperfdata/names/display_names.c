/* Names that share a short name are sorted by their pieces. Wherever a run of them parts, each
 * reveals what it has at that piece, and the runs that are still alike go on. */
#include "names/display_names.h"

#include "base/escape.h"
#include "base/sort.h"
#include "base/text.h"
#include "names/pieces.h"

enum { SMALL_GROUP = 24 }; /* bytes; such a group is revealed whole */

struct entry {
    const char *name;
    uint32_t short_name; /* in `texts` */
    const char *told_apart, *display_name;
};

struct pd_display_names {
    struct pd_strings names, texts;
    VEC(struct entry) entries; /* by the number of a name, less 1 */
    bool are_told_apart;
    const char *most_instantiated;
    size_t instances;
};

/* One of the names that share a short name. */
struct rival {
    struct entry *entry;
    struct pd_name_pieces pieces;
};
typedef VEC(struct rival) rival_list;

static void free_rivals(rival_list *rivals)
{
    VEC_FOREACH (rival, rivals)
        pd_name_pieces_free(&rival->pieces);
    VEC_FREE(rivals);
}

perfdata_error *pd_display_names_add(struct pd_display_names **variable, const char *name,
                                     const char *short_name)
{
    if (!*variable)
        TRY_ALLOC(*variable = calloc(1, sizeof **variable));
    struct pd_display_names *display_names = *variable;
    uint32_t number;
    TRY(pd_strings_add(&display_names->names, name, &number));
    if (number <= display_names->entries.count)
        return NULL;
    struct entry entry = {.name = pd_strings_get(&display_names->names, number)};
    TRY_ALLOC(short_name = short_name ?: pd_short_name(&display_names->texts.arena, name));
    TRY(pd_strings_add(&display_names->texts, short_name, &entry.short_name));
    entry.told_apart = entry.display_name = pd_strings_get(&display_names->texts, entry.short_name);
    return VEC_PUSH(&display_names->entries, entry);
}

/* A name that has ended has an empty piece. `of_tails` compares only the last parts. */
static int compare_at(const struct rival *a, const struct rival *b, size_t place, bool of_tails)
{
    static const struct pd_name_piece none = {.text = ""};
    const struct pd_name_piece *x =
        place < a->pieces.list.count ? &a->pieces.list.items[place] : &none;
    const struct pd_name_piece *y =
        place < b->pieces.list.count ? &b->pieces.list.items[place] : &none;
    size_t x_length = x->length - x->tail, y_length = y->length - y->tail;
    int order = memcmp(x->text + x->tail, y->text + y->tail, MIN(x_length, y_length))
                    ?: (x_length > y_length) - (x_length < y_length);
    if (order || of_tails)
        return order;
    return memcmp(x->text, y->text, MIN(x->tail, y->tail))
               ?: (x->tail > y->tail) - (x->tail < y->tail);
}

/* SIZE_MAX if there is none. */
static size_t first_difference(const struct rival *a, const struct rival *b, size_t place)
{
    for (; place < MAX(a->pieces.list.count, b->pieces.list.count); place++)
        if (compare_at(a, b, place, false))
            return place;
    return SIZE_MAX;
}

static int compare_rivals(const void *a, const void *b)
{
    size_t place = first_difference(a, b, 0);
    return place == SIZE_MAX ? 0 : compare_at(a, b, place, false);
}

static bool is_detail_of(const struct pd_name_piece *piece, uint32_t group)
{
    return piece->role == PD_DETAIL && piece->group == group;
}

static void reveal_group_if_small(struct pd_name_pieces *pieces, uint32_t group)
{
    size_t size = 0;
    VEC_FOREACH (piece, &pieces->list)
        size += is_detail_of(piece, group) ? piece->length - piece->tail : 0;
    VEC_FOREACH (piece, &pieces->list)
        if (size <= SMALL_GROUP && is_detail_of(piece, group))
            piece->revealed = MAX(piece->revealed, PD_TAIL);
}

static bool is_plain(const struct pd_name_piece *piece, const struct pd_name_piece *beside)
{
    return is_detail_of(piece, beside->group) &&
           !(piece->length <= 2 && strchr(",<>()[]", *piece->text));
}

/* Reveals the words around a piece, as far as a comma or a bracket. */
static void reveal(struct pd_name_pieces *pieces, size_t place, enum pd_revealed how)
{
    if (place >= pieces->list.count || pieces->list.items[place].role == PD_SHOWN)
        return;
    struct pd_name_piece *items = pieces->list.items, *at = &items[place], *first = at, *last = at;
    items[at->group].opens = true;
    bool is_closer = at->length == 1 && strchr(">)]", *at->text),
         is_opener = !is_closer && !is_plain(at, at);
    while (!is_opener && first > items && is_plain(first - 1, at))
        first--;
    while (!is_closer && last < VEC_LAST(&pieces->list) && is_plain(last + 1, at))
        last++;
    for (struct pd_name_piece *piece = first; piece <= last; piece++)
        if (is_plain(piece, at))
            piece->revealed = MAX(piece->revealed, piece == at ? how : PD_TAIL);
    reveal_group_if_small(pieces, at->group);
}

struct run {
    size_t first, end; /* of rivals */
    size_t alike;      /* so many pieces are */
};

static perfdata_error *reveal_differences(rival_list *rivals)
{
    struct rival *items = rivals->items;
    AUTO_VEC VEC(struct run) runs = {0};
    qsort(items, rivals->count, sizeof *items, compare_rivals);
    TRY(VEC_PUSH(&runs, (struct run){.end = rivals->count}));
    while (runs.count) {
        struct run run = runs.items[--runs.count];
        size_t place = first_difference(&items[run.first], &items[run.end - 1], run.alike);
        for (size_t first = run.first, end; place != SIZE_MAX && first < run.end; first = end) {
            for (end = first + 1;
                 end < run.end && !compare_at(&items[first], &items[end], place, false);)
                end++;
            bool shares_tail =
                (first > run.first && !compare_at(&items[first - 1], &items[first], place, true)) ||
                (end < run.end && !compare_at(&items[first], &items[end], place, true));
            for (size_t i = first; i < end; i++)
                reveal(&items[i].pieces, place, shares_tail ? PD_WHOLE : PD_TAIL);
            TRY(VEC_PUSH(&runs, (struct run){.first = first, .end = end, .alike = place + 1}));
        }
    }
    return NULL;
}

/* `members` have the numbers of entries as their values. */
static perfdata_error *tell_apart(struct pd_display_names *display_names,
                                  const struct pd_map_slot *members, size_t count)
{
    AUTO(free_rivals) rival_list rivals = {0};
    AUTO_VEC pd_chars text = {0};
    size_t instances = 0;
    TRY(VEC_EXTEND(&rivals, count));
    VEC_FOREACH (rival, &rivals) {
        rival->entry = &display_names->entries.items[members[rival - rivals.items].value];
        TRY(pd_cut_name(rival->entry->name, &rival->pieces));
        instances += rival->pieces.is_instance;
    }
    if (instances > MAX(display_names->instances, 1)) {
        display_names->instances = instances;
        display_names->most_instantiated = pd_strings_get(&display_names->texts, members->key);
    }
    TRY(reveal_differences(&rivals));
    VEC_FOREACH (rival, &rivals) {
        TRY(pd_join_pieces(&rival->pieces, &text));
        TRY_ALLOC(rival->entry->told_apart =
                      pd_arena_copy(&display_names->texts.arena, text.items, text.count));
    }
    return NULL;
}

/* Names that differ only in what no piece has are shown in full. */
static perfdata_error *fall_back(struct pd_display_names *display_names)
{
    AUTO(pd_strings_free) struct pd_strings taken = {0};
    AUTO_VEC VEC(struct entry *) owners = {0};
    VEC_FOREACH (entry, &display_names->entries) {
        uint32_t number;
        TRY(pd_strings_add(&taken, entry->told_apart, &number));
        if (number > owners.count) {
            TRY(VEC_PUSH(&owners, entry));
        } else {
            PD_ASSUME(owners.items);
            entry->told_apart = entry->name;
            owners.items[number - 1]->told_apart = owners.items[number - 1]->name;
        }
    }
    return NULL;
}

static perfdata_error *tell_all_apart(struct pd_display_names *display_names)
{
    AUTO_VEC VEC(struct pd_map_slot) order = {0};
    for (size_t i = 0; i < display_names->entries.count; i++)
        TRY(VEC_PUSH(&order, (struct pd_map_slot){.key = display_names->entries.items[i].short_name,
                                                  .value = i}));
    TRY(VEC_SORT(&order));
    for (size_t first = 0, end = 0; first < order.count; first = end) {
        while (end < order.count && order.items[end].key == order.items[first].key)
            end++;
        if (end - first > 1)
            TRY(tell_apart(display_names, &order.items[first], end - first));
    }
    display_names->are_told_apart = true;
    return fall_back(display_names);
}

/* The text, or "..." and as much of its end as fits, and then `mark`. */
static const char *fit(struct pd_arena *arena, const char *text, size_t width, const char *mark)
{
    width -= MIN(width, strlen(mark));
    const char *start = pd_end_that_fits(text, width);
    if (start == text && !*mark)
        return text;
    if (start != text)
        start = pd_end_that_fits(text, width - MIN(width, 3));
    return pd_arena_printf(arena, "%s%s%s", start == text ? "" : "...", start, mark);
}

perfdata_error *pd_display_names_settle(struct pd_display_names *display_names, size_t width)
{
    if (!display_names)
        return NULL;
    if (!display_names->are_told_apart)
        TRY(tell_all_apart(display_names));
    AUTO(pd_strings_free) struct pd_strings taken = {0};
    size_t marks = 0;
    VEC_FOREACH (entry, &display_names->entries) {
        char mark[32] = "";
        for (size_t before = taken.list.count; taken.list.count == before;) {
            uint32_t number;
            TRY_ALLOC(entry->display_name =
                          fit(&display_names->texts.arena, entry->told_apart, width, mark));
            TRY(pd_strings_add(&taken, entry->display_name, &number));
            if (number <= before)
                snprintf(mark, sizeof mark, " #%zu", ++marks);
        }
    }
    return NULL;
}

const char *pd_display_name(const struct pd_display_names *display_names, const char *name)
{
    uint32_t number = display_names && name ? pd_strings_find(&display_names->names, name) : 0;
    return number ? display_names->entries.items[number - 1].display_name : name;
}

const char *pd_most_instantiated(const struct pd_display_names *display_names, size_t *instances)
{
    *instances = display_names ? display_names->instances : 0;
    return display_names ? display_names->most_instantiated : NULL;
}

void pd_display_names_free(struct pd_display_names *const *variable)
{
    struct pd_display_names *display_names = *variable;
    if (!display_names)
        return;
    pd_strings_free(&display_names->names);
    pd_strings_free(&display_names->texts);
    VEC_FREE(&display_names->entries);
    free(display_names);
}
