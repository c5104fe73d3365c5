#include "names/suffix.h"

#include "base/text.h"

/* Other languages have methods called `clone`, `part` and `warm`, but none that is a number. */
enum number { NEEDED, OPTIONAL, OPTIONAL_IN_SYMBOLS };

static const struct word {
    const char *text;
    enum pd_suffix kind;
    enum number number;
} words[] = {
    {".cold", PD_SUFFIX_PART, OPTIONAL},
    {".warm", PD_SUFFIX_PART, OPTIONAL_IN_SYMBOLS},
    {".eh", PD_SUFFIX_PART, OPTIONAL_IN_SYMBOLS},
    {".part", PD_SUFFIX_PART},
    {".__part", PD_SUFFIX_PART},
    {".constprop", PD_SUFFIX_CLONE},
    {".isra", PD_SUFFIX_CLONE},
    {".clone", PD_SUFFIX_CLONE},
    {".simdclone", PD_SUFFIX_CLONE},
    {".specialized", PD_SUFFIX_CLONE},
    {".argelim", PD_SUFFIX_CLONE, OPTIONAL},
    {".argprom", PD_SUFFIX_CLONE, OPTIONAL},
    {".localalias", PD_SUFFIX_CLONE, OPTIONAL},
    {"._omp_fn", PD_SUFFIX_CLONE},
    {"._omp_cpyfn", PD_SUFFIX_CLONE},
    {"._loopfn", PD_SUFFIX_CLONE},
    {".omp_outlined", PD_SUFFIX_CLONE, OPTIONAL},
    {".omp_outlined_debug__", PD_SUFFIX_CLONE, OPTIONAL},
    {".lto_priv", PD_SUFFIX_PRIVATE},
    {".llvm", PD_SUFFIX_PRIVATE},
    {".__uniq", PD_SUFFIX_PRIVATE},
};

static bool ends_word(char byte)
{
    return !byte || strchr(".)] ", byte);
}

/* Of a dot and digits. LLVM once wrote a module's hash in hexadecimal. */
static size_t number_length(const char *text, bool is_hash)
{
    size_t digits =
        *text == '.' ? strspn(text + 1, is_hash ? "0123456789ABCDEF" : "0123456789") : 0;
    return digits && ends_word(text[1 + digits]) ? 1 + digits : 0;
}

static size_t word_length(const char *text, bool of_symbol, enum pd_suffix *kind)
{
    for (const struct word *word = words; word < words + COUNT_OF(words); word++) {
        if (text[1] != word->text[1] || !pd_starts_with(text, word->text))
            continue;
        size_t length = strlen(word->text);
        size_t number = number_length(text + length, word->kind == PD_SUFFIX_PRIVATE);
        bool is_whole =
            word->number == OPTIONAL || (word->number == OPTIONAL_IN_SYMBOLS && of_symbol);
        if (number || (is_whole && ends_word(text[length]))) {
            *kind = word->kind;
            return length + number;
        }
    }
    *kind = PD_SUFFIX_PRIVATE;
    return of_symbol ? number_length(text, false) : 0;
}

/* What a demangler has put in brackets is a suffix even if its word is not known here. */
static size_t enclosed_length(const char *text, const char *dot, char closer, enum pd_suffix *kind)
{
    const char *end = dot + strcspn(dot, "()[] ");
    *kind = PD_SUFFIX_CLONE;
    for (enum pd_suffix inner; dot < end && *kind != PD_SUFFIX_PRIVATE;) {
        size_t length = *dot == '.' ? word_length(dot, true, &inner) : 0;
        if (!length)
            break;
        *kind = MAX(*kind, inner);
        dot += length;
    }
    return *end == closer ? (size_t)(end + 1 - text) : 0;
}

/* It has a file's name or one word. rbspy's ` [c function]` is none. */
static size_t declaration_length(const char *text)
{
    size_t inside = strcspn(text + 2, "[]");
    bool is_prose = memchr(text + 2, ' ', inside) && !memchr(text + 2, '.', inside);
    return inside && text[2 + inside] == ']' && !is_prose ? inside + 3 : 0;
}

static size_t suffix_length(const char *text, bool of_symbol, enum pd_suffix *kind)
{
    if (*text == '.')
        return word_length(text, of_symbol, kind);
    if (pd_starts_with(text, " [clone ."))
        return enclosed_length(text, text + strlen(" [clone "), ']', kind);
    if (pd_starts_with(text, " (.") && word_length(text + 2, true, kind))
        return enclosed_length(text, text + 2, ')', kind);
    *kind = PD_SUFFIX_DECLARATION;
    return pd_starts_with(text, " [") ? declaration_length(text) : 0;
}

size_t pd_suffix_length(const char *text, enum pd_suffix *kind)
{
    return suffix_length(text, true, kind);
}

const char *pd_part_suffix(const char *symbol)
{
    enum pd_suffix kind;
    for (const char *dot = symbol; *dot && (dot = strchr(dot + 1, '.'));)
        if (word_length(dot, true, &kind) && kind == PD_SUFFIX_PART)
            return dot;
    return NULL;
}

/* After dots of a name's own, as in Go, Java and Python, only a word with a number is a suffix. */
static size_t stem_length(const char *name, bool of_symbol)
{
    bool has_dot = false;
    const char *at = name + (*name != '\0');
    while (*(at += strcspn(at, ".@ "))) {
        enum pd_suffix kind;
        size_t length = suffix_length(at, of_symbol, &kind);
        if (*at == '.' && has_dot && *name != '.' && !memchr(at + 1, '.', MAX(length, 1) - 1))
            length = 0;
        const char *end = at;
        for (; length; length = suffix_length(end, true, &kind))
            end += length;
        if (!*end)
            break;
        has_dot |= *at != ' ';
        at = MAX(end, at + 1);
    }
    return at - name;
}

size_t pd_stem_length(const char *name)
{
    return stem_length(name, false);
}

size_t pd_symbol_stem_length(const char *name)
{
    return stem_length(name, true);
}

const char *pd_without_suffixes(struct pd_arena *arena, const char *name, enum pd_suffix unwanted)
{
    size_t kept = pd_symbol_stem_length(name), size = strlen(name);
    char *copy = kept < size ? pd_arena_copy(arena, name, size) : NULL;
    if (!copy)
        return kept < size ? NULL : name;
    enum pd_suffix kind;
    for (size_t at = kept, length; (length = pd_suffix_length(name + at, &kind)); at += length) {
        if (kind != unwanted) {
            memcpy(copy + kept, name + at, length);
            kept += length;
        }
    }
    copy[kept] = '\0';
    return kept < size ? copy : name;
}

bool pd_is_unsuffixed(const char *name, const char *short_name)
{
    return pd_same_text(name, short_name) && pd_part_suffix(name);
}

size_t pd_unhashed_length(const char *name, const char *stem_end)
{
    enum { DIGITS = 16, TAIL = 3 + DIGITS };
    size_t length = stem_end - name;
    bool has_hash = length > TAIL && pd_starts_with(stem_end - TAIL, "::h") &&
                    strspn(stem_end - DIGITS, "0123456789abcdef") == DIGITS;
    return has_hash ? length - TAIL : length;
}
