#include "names/tidy.h"

#include "base/text.h"

size_t pd_operator_length(const char *text, size_t place)
{
    static const char *const signs[] = {
        "<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "()", "[]", "<", ">", "-"};
    const size_t word = strlen("operator");
    if (text[place] != 'o' || (place && pd_is_word_byte(text[place - 1])) ||
        !pd_starts_with(text + place, "operator") || pd_is_word_byte(text[place + word]) ||
        pd_starts_with(text + place + word, "::"))
        return 0;
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (pd_starts_with(text + place + word, signs[i]))
            return word + strlen(signs[i]);
    return word;
}

size_t pd_qualifiers_length(const char *text)
{
    static const char *const words[] = {" const",    " volatile", " restrict",
                                        " noexcept", " &&",       " &"};
    const char *at = text;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (pd_starts_with(at, words[i]) && !pd_is_word_byte(at[strlen(words[i])]))
            at += strlen(words[i]);
    return at - text;
}

/* In a template's argument, the demangler writes a comparison as `(a)<(b)`. */
static size_t comparison_length(const char *text, size_t place, size_t operator_end)
{
    if (!place || text[place - 1] != ')' || place == operator_end)
        return 0;
    return text[place] == '<' ? strspn(text + place, "<=") : 2 * (size_t)(text[place + 1] == '=');
}

perfdata_error *pd_match_brackets(const char *text, size_t length, pd_closers *closers)
{
    static const char openers[] = "<([{", closing[] = ">)]}";
    AUTO_VEC VEC(uint32_t) open = {0};
    closers->count = 0;
    TRY(VEC_EXTEND(closers, length + 1));
    for (size_t i = 0, skipped, operator_end = 0; i < length; i += MAX(skipped, 1)) {
        if ((skipped = pd_operator_length(text, i)))
            operator_end = i + skipped;
        if (skipped || pd_is_word_byte(text[i]))
            continue;
        if (text[i] == '<' || text[i] == '>')
            skipped = text[i] == '>' && i && text[i - 1] == '-'
                          ? 1
                          : comparison_length(text, i, operator_end);
        const char *closer = skipped ? NULL : strchr(closing, text[i]);
        if (!skipped && strchr(openers, text[i]))
            TRY(VEC_PUSH(&open, i));
        /* A < that is still open at another kind of bracket was a sign. */
        while (closer && *closer != '>' && open.count && text[*VEC_LAST(&open)] == '<')
            open.count--;
        if (closer && open.count && text[*VEC_LAST(&open)] == openers[closer - closing])
            closers->items[open.items[--open.count]] = i;
    }
    return NULL;
}

static const char digits[] = "0123456789";

struct tidier {
    const char *name;
    const uint32_t *closers;
    pd_chars *out;    /* has room for all of the name */
    size_t outer_end; /* of the outermost bracket that has been opened */
};

static bool follows(const struct tidier *tidier, const char *text)
{
    size_t length = strlen(text);
    return tidier->out->count >= length &&
           !memcmp(tidier->out->items + tidier->out->count - length, text, length);
}

/* Those of libstdc++, libc++ and Abseil are a stem and a number. */
static size_t inline_namespace_length(const char *at)
{
    static const char *const stems[] = {"__cxx", "__ndk", "__n", "__", "_V", "lts_"};
    for (size_t i = 0; i < COUNT_OF(stems); i++) {
        size_t stem = strlen(stems[i]);
        size_t number = pd_starts_with(at, stems[i]) ? strspn(at + stem, digits) : 0;
        if (number && pd_starts_with(at + stem + number, "::"))
            return stem + number + 2;
    }
    return 0;
}

/* Writes the usual name of a class such as basic_string<char>, and returns the length of that. */
static size_t put_alias(const struct tidier *tidier, size_t place)
{
    const char *start = tidier->name + place, *word = start + strlen("basic_"), *end = word;
    if (!pd_starts_with(start, "basic_") || !follows(tidier, "std::"))
        return 0;
    while (pd_is_word_byte(*end))
        end++;
    size_t closer = *end == '<' ? tidier->closers[end - tidier->name] : 0;
    bool is_wide = pd_starts_with(end, "<wchar_t");
    if (!closer || (!is_wide && !pd_starts_with(end, "<char,") && !pd_starts_with(end, "<char>")))
        return 0;
    char *to = tidier->out->items + tidier->out->count;
    to = mempcpy(mempcpy(to, "w", is_wide), word, end - word);
    tidier->out->count = to - tidier->out->items;
    return closer + 1 - place;
}

/* g++ spells a lambda `<lambda(int)>` in debug information, with no number to know it by. This
 * writes it in braces, and returns its length. */
static size_t put_lambda(const struct tidier *tidier, size_t place)
{
    size_t length = tidier->closers[place] + 1 - place;
    char *to = memcpy(tidier->out->items + tidier->out->count, tidier->name + place, length);
    to[0] = '{';
    to[length - 1] = '}';
    tidier->out->count += length;
    return length;
}

static size_t bracket_length(const struct tidier *tidier, size_t place)
{
    const char *at = tidier->name + place;
    size_t length = tidier->closers[place] + 1 - place;
    if (pd_starts_with(at, "<lambda(") && follows(tidier, "::"))
        return put_lambda(tidier, place);
    if (pd_starts_with(at, "(anonymous namespace)::") || pd_starts_with(at, "{anonymous}::"))
        return length + 2;
    if (pd_starts_with(at, "[abi:") || follows(tidier, "{lambda"))
        return length;
    /* An argument that is local to a function has all of that function's parameters in it. */
    length += pd_qualifiers_length(at + length);
    return *at == '(' && place < tidier->outer_end &&
                   (pd_is_word_byte(at[-1]) || strchr(">)", at[-1])) &&
                   pd_starts_with(at + length, "::")
               ? length
               : 0;
}

/* The demangler spells out the default arguments of containers, and debug information does not. */
static size_t default_argument_length(const struct tidier *tidier, size_t place)
{
    static const char *const defaults[] = {", std::allocator<", ", std::char_traits<",
                                           ", std::default_delete<", ", std::__1::allocator<"};
    for (size_t i = 0; i < COUNT_OF(defaults); i++) {
        const char *at = tidier->name + place;
        size_t closer =
            pd_starts_with(at, defaults[i]) && place + strlen(defaults[i]) < tidier->outer_end
                ? tidier->closers[place + strlen(defaults[i]) - 1]
                : 0;
        const char *after = tidier->name + closer + 1;
        if (closer && (*after == '>' || pd_starts_with(after, " >")))
            return closer + 1 - place;
    }
    return 0;
}

static size_t hidden_class_length(const char *at)
{
    size_t length = pd_starts_with(at + 1, "0x") ? 3 + strspn(at + 3, "0123456789abcdef") : 0;
    return length > 3 && (at[length] == '.' || at[length] == ';') ? length : 0;
}

/* How much of the name to pass over from here. */
static size_t noise_length(const struct tidier *tidier, size_t place)
{
    const char *at = tidier->name + place;
    if (tidier->closers[place])
        return bracket_length(tidier, place);
    if (*at == ' ')
        return at[1] == '>';
    if (*at == ',')
        return default_argument_length(tidier, place);
    if (*at == '/' || *at == '.')
        return hidden_class_length(at);
    return follows(tidier, "::") ? inline_namespace_length(at) ?: put_alias(tidier, place) : 0;
}

perfdata_error *pd_tidy_name(const char *name, size_t length, pd_chars *tidy)
{
    AUTO_VEC pd_closers closers = {0};
    TRY(pd_match_brackets(name, length, &closers));
    TRY(VEC_RESERVE(tidy, length + 1));
    struct tidier tidier = {.name = name, .closers = closers.items, .out = tidy};
    tidy->count = 0;
    for (size_t i = 0, noise; i < length; i += MAX(noise, 1)) {
        if ((noise = noise_length(&tidier, i)))
            continue;
        tidier.outer_end = MAX(tidier.outer_end, closers.items[i]);
        tidy->items[tidy->count++] = name[i];
    }
    tidy->items[tidy->count] = '\0';
    return NULL;
}
