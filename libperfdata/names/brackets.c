#include "names/brackets.h"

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
