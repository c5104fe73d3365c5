#include "names/pieces.h"

#include "base/text.h"
#include "names/language.h"
#include "names/suffix.h"

enum { LONGEST_NAME = 1 << 20 };

/* Places are those in the tidied text. */
struct splitter {
    struct pd_name_pieces *pieces;
    const char *text;
    const uint32_t *closers;
    enum pd_language language;
    bool has_parameters;
};

static perfdata_error *add(struct pd_name_pieces *pieces, enum pd_piece_role role, size_t group,
                           const char *text, size_t length)
{
    struct pd_name_piece piece = {.text = text, .length = length, .group = group, .role = role};
    return length ? VEC_PUSH(&pieces->list, piece) : NULL;
}

static perfdata_error *add_span(const struct splitter *splitter, enum pd_piece_role role,
                                size_t group, size_t start, size_t end)
{
    return add(splitter->pieces, role, group, splitter->text + start, end - start);
}

/* A group that is one detail. */
static perfdata_error *add_aside(struct pd_name_pieces *pieces, const char *text, size_t length)
{
    return add(pieces, PD_DETAIL, pieces->list.count, text, length);
}

static bool is_path_byte(char byte)
{
    return pd_is_word_byte(byte) || (byte && strchr(":.{}#", byte));
}

/* A detail is a word with its namespaces, a comma with its blank, or any other byte. */
static perfdata_error *add_details(const struct splitter *splitter, size_t group, size_t start,
                                   size_t end)
{
    const char *text = splitter->text;
    for (size_t next, depth = 0; start < end; start = next) {
        size_t tail = 0;
        for (next = start; next < end && is_path_byte(text[next]); next++) {
            if (next > start && strchr(":.", text[next - 1]) && !strchr(":.", text[next]))
                tail = next - start;
            next = MIN(MAX(next, splitter->closers[next]), end - 1); /* what is in braces */
        }
        if (next == start)
            next += start + 1 < end && pd_starts_with(text + start, ", ") ? 2 : 1;
        TRY(add_span(splitter, PD_DETAIL, group, start, next));
        depth += splitter->closers[start] && text[start] != '{';
        VEC_LAST(&splitter->pieces->list)->tail = tail;
        VEC_LAST(&splitter->pieces->list)->depth = depth;
        depth -= depth && strchr(">)]", text[start]);
    }
    return NULL;
}

/* The bracket's edge may start before it. */
static perfdata_error *add_bracket(const struct splitter *splitter, size_t start, size_t opener)
{
    size_t group = splitter->pieces->list.count, closer = splitter->closers[opener];
    TRY(add_span(splitter, PD_EDGE, group, start, opener + 1));
    TRY(add_details(splitter, group, opener + 1, closer));
    return add_span(splitter, PD_EDGE, group, closer, closer + 1);
}

/* Go has `main.(*T).run`, and OCaml `List.(@)`. */
static bool opens_parameters(const struct splitter *splitter, size_t place)
{
    if (splitter->text[place] != '(' || !splitter->closers[place] || !place ||
        strchr(" .", splitter->text[place - 1]))
        return false;
    const char *after = splitter->text + splitter->closers[place] + 1;
    after += pd_qualifiers_length(after);
    return !*after || *after == '[' || pd_starts_with(after, "::");
}

/* The JVM's names have none, and .NET has `<Main>b__0` and List`1[Int32]. */
static bool opens_arguments(const struct splitter *splitter, size_t place)
{
    const char *text = splitter->text;
    size_t closer = splitter->closers[place];
    if (splitter->language == PD_JVM || !closer || !place || text[place - 1] == '.' ||
        pd_is_word_byte(text[closer + 1]))
        return false;
    return text[place] == '<' || (text[place] == '[' && splitter->has_parameters &&
                                  closer > place + 1 && pd_is_word_byte(text[place - 1]));
}

static perfdata_error *add_path(const struct splitter *splitter, size_t start, size_t end)
{
    const char *text = splitter->text;
    for (size_t i = start; i < end;) {
        bool is_call = opens_parameters(splitter, i);
        if (!is_call && !opens_arguments(splitter, i)) {
            i = splitter->closers[i] ? splitter->closers[i] + 1
                                     : i + MAX(pd_operator_length(text, i), 1);
            continue;
        }
        size_t edge = i;
        while (edge > start && strchr(": ", text[edge - 1]))
            edge--;
        TRY(add_span(splitter, PD_SHOWN, 0, start, edge));
        TRY(add_bracket(splitter, edge, i));
        splitter->pieces->is_instance |= !is_call;
        i = splitter->closers[i] + 1;
        size_t after = !is_call ? 0 : text[i] == '[' ? end - i : pd_qualifiers_length(text + i);
        TRY(add_aside(splitter->pieces, text + i, after));
        start = i += after;
    }
    return add_span(splitter, PD_SHOWN, 0, start, MAX(start, end));
}

static bool is_rust_path(const struct splitter *splitter, size_t start, size_t end)
{
    size_t next = start;
    while (next < end && is_path_byte(splitter->text[next]))
        next++;
    bool is_primitive = splitter->text[start] >= 'a' && splitter->text[start] <= 'z';
    return (next == end || (splitter->closers[next] + 1 == end && splitter->text[next] == '<')) &&
           (is_primitive || memchr(splitter->text + start, ':', next - start));
}

/* Rust's `<Type as Trait>` is shown as the type, unless that is a parameter or has no name. */
static perfdata_error *add_rust_self(const struct splitter *splitter)
{
    const char *text = splitter->text;
    size_t end = splitter->closers[0], type_end = 1, group = splitter->pieces->list.count;
    while (type_end < end && !pd_starts_with(text + type_end, " as "))
        type_end = MAX(type_end, splitter->closers[type_end]) + 1;
    type_end = MIN(type_end, end);
    size_t trait = MIN(type_end + strlen(" as "), end);
    bool has_name = is_rust_path(splitter, 1, type_end);
    TRY(add_span(splitter, PD_EDGE, group, 0, 1));
    TRY(has_name ? add_path(splitter, 1, type_end) : add_details(splitter, group, 1, type_end));
    TRY(add_span(splitter, PD_EDGE, group, type_end, trait));
    TRY(has_name ? add_details(splitter, group, trait, end) : add_path(splitter, trait, end));
    splitter->pieces->is_instance |= !has_name;
    if (!has_name && trait == end) {
        const char *kind = text[1] == '[' ? "slice" : text[1] == '*' ? "pointer" : "_";
        TRY(add(splitter->pieces, PD_STAND_IN, group, kind, strlen(kind)));
    }
    return add_span(splitter, PD_EDGE, group, end, end + 1);
}

/* After a preface such as "virtual thunk to ". */
static size_t preface_length(const char *text)
{
    static const char *const ends[] = {"thunk to ", "function for ", "clone for "};
    size_t plain = strspn(text, "abcdefghijklmnopqrstuvwxyzLST -");
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        const char *found = memmem(text, plain, ends[i], strlen(ends[i]));
        if (found && found > text)
            return found + strlen(ends[i]) - text;
    }
    return 0;
}

/* Where the name starts after a return type, which may itself be local to a function. Sets `*end`
 * to where the last parameters start, or to 0. */
static size_t skip_return_type(const struct splitter *splitter, size_t start, size_t *end)
{
    const char *text = splitter->text;
    size_t word = start, name = start;
    bool in_operator = false;
    *end = 0;
    for (size_t i = start; text[i];) {
        size_t sign = pd_operator_length(text, i);
        size_t next = splitter->closers[i] ? splitter->closers[i] + 1 : i + MAX(sign, 1);
        in_operator |= sign > 0;
        if (opens_parameters(splitter, i)) {
            name = word;
            *end = i;
            in_operator = false;
            next += pd_qualifiers_length(text + next);
        } else if (text[i] == ' ' && !in_operator) {
            word = next;
        }
        i = next;
    }
    return name;
}

/* `java.util.HashMap.get` starts again at its class. */
static size_t skip_package(const char *text, size_t start, size_t end)
{
    const char *method = memrchr(text + start, '.', end - start);
    const char *dot = method ? memrchr(text + start, '.', method - text - start) : NULL;
    bool is_plain =
        !memchr(text + start, ':', end - start) && !memchr(text + start, '(', end - start);
    return dot && is_plain && dot[1] >= 'A' && dot[1] <= 'Z' ? (size_t)(dot + 1 - text) : start;
}

static perfdata_error *cut_compiled(struct pd_name_pieces *pieces, const char *name, size_t length,
                                    enum pd_language language)
{
    AUTO_VEC pd_closers closers = {0};
    TRY(pd_tidy_name(name, length, &pieces->tidy));
    TRY(pd_match_brackets(pieces->tidy.items, pieces->tidy.count, &closers));
    struct splitter splitter = {.pieces = pieces,
                                .text = pieces->tidy.items,
                                .closers = closers.items,
                                .language = language};
    size_t start = preface_length(splitter.text), parameters = 0;
    if (*splitter.text == '<' && pd_starts_with(splitter.text + closers.items[0], ">::")) {
        TRY(add_rust_self(&splitter));
        return add_path(&splitter, closers.items[0] + 1, pieces->tidy.count);
    }
    TRY(add_span(&splitter, PD_SHOWN, 0, 0, start));
    start = skip_return_type(&splitter, start, &parameters);
    splitter.has_parameters = parameters;
    size_t class = parameters ? skip_package(splitter.text, start, parameters) : start;
    TRY(add_aside(pieces, splitter.text + start, class - start));
    return add_path(&splitter, class, pieces->tidy.count);
}

/* A function without a name is known by its file and its line. */
static perfdata_error *cut_scripted(struct pd_name_pieces *pieces, struct pd_script_name parts)
{
    const char *file = parts.end;
    while (file > parts.place && file[-1] != '/')
        file--;
    TRY(add_aside(pieces, parts.kind, parts.function - parts.kind));
    TRY(add(pieces, PD_SHOWN, 0, parts.function, parts.gap - parts.function));
    if (parts.gap == parts.function) {
        const char *line = memchr(file, ':', parts.end - file);
        const char *column = memrchr(file, ':', parts.end - file);
        column = column == line ? parts.end : column;
        TRY(add(pieces, PD_SHOWN, 0, "(anonymous) ", strlen("(anonymous) ")));
        TRY(add_aside(pieces, parts.place, file - parts.place));
        TRY(add(pieces, PD_SHOWN, 0, file, column - file));
        return add_aside(pieces, column, parts.end - column);
    }
    if (parts.place == parts.end)
        return NULL;
    TRY(add(pieces, PD_EDGE, pieces->list.count, " ", 1));
    TRY(add(pieces, PD_DETAIL, pieces->list.count - 1, parts.place, parts.end - parts.place));
    VEC_LAST(&pieces->list)->tail = file - parts.place;
    return NULL;
}

perfdata_error *pd_cut_name(const char *name, struct pd_name_pieces *pieces)
{
    size_t length = strlen(name);
    struct pd_script_name parts;
    pieces->list.count = 0;
    pieces->is_instance = false;
    if (length > LONGEST_NAME)
        return add(pieces, PD_SHOWN, 0, name, length);
    if (pd_read_script_name(name, &parts))
        return cut_scripted(pieces, parts);
    bool is_stub = pd_ends_with(name, "@plt");
    size_t stem = is_stub ? length - strlen("@plt") : pd_stem_length(name);
    enum pd_language language = pd_language_of(name, stem);
    if (language == PD_LOCATED || pd_starts_with(name, "RegExp"))
        return add(pieces, PD_SHOWN, 0, name, length);
    if (language == PD_CXX)
        stem = pd_unhashed_length(name, name + stem);
    if (language == PD_CXX || language == PD_JVM || language == PD_DOTNET)
        TRY(cut_compiled(pieces, name, stem, language));
    else
        TRY(add(pieces, PD_SHOWN, 0, name, stem));
    return is_stub ? add(pieces, PD_SHOWN, 0, name + stem, length - stem)
                   : add_aside(pieces, name + stem, length - stem);
}

void pd_name_pieces_free(struct pd_name_pieces *pieces)
{
    VEC_FREE(&pieces->list);
    VEC_FREE(&pieces->tidy);
}

static perfdata_error *append(pd_chars *text, const char *bytes, size_t length)
{
    TRY(VEC_RESERVE(text, text->count + length + 1));
    *(char *)mempcpy(text->items + text->count, bytes, length) = '\0';
    text->count += length;
    return NULL;
}

static bool is_hidden(const struct pd_name_piece *piece, uint32_t group)
{
    return piece->role == PD_DETAIL && piece->group == group && !piece->revealed;
}

/* Writes "..." for the run of hidden details at `*place`, and moves to the last of them. A comma of
 * the group's own is kept at either end. */
static perfdata_error *append_gap(const struct pd_name_pieces *pieces, size_t *place,
                                  pd_chars *text)
{
    const struct pd_name_piece *first = &pieces->list.items[*place], *last = first;
    while (last < VEC_LAST(&pieces->list) && is_hidden(last + 1, first->group))
        last++;
    *place = last - pieces->list.items;
    if (*first->text == ',' && (first == last || !first->depth))
        TRY(append(text, ", ", 2));
    if (first == last && *first->text == ',')
        return NULL;
    return append(text, "..., ", *last->text == ',' && !last->depth ? 5 : 3);
}

perfdata_error *pd_join_pieces(const struct pd_name_pieces *pieces, pd_chars *text)
{
    text->count = 0;
    TRY(append(text, "", 0));
    for (size_t i = 0; i < pieces->list.count; i++) {
        const struct pd_name_piece *piece = &pieces->list.items[i];
        size_t skipped = piece->revealed == PD_TAIL ? piece->tail : 0;
        if (piece->role != PD_SHOWN &&
            pieces->list.items[piece->group].opens == (piece->role == PD_STAND_IN))
            continue;
        TRY(is_hidden(piece, piece->group)
                ? append_gap(pieces, &i, text)
                : append(text, piece->text + skipped, piece->length - skipped));
    }
    return NULL;
}

/* A function's short name, which is for people and says nothing of which functions are the same. */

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

perfdata_error *pd_is_instance(const char *name, bool *is_instance)
{
    AUTO(pd_name_pieces_free) struct pd_name_pieces pieces = {0};
    TRY(pd_cut_name(name, &pieces));
    *is_instance = pieces.is_instance;
    return NULL;
}
