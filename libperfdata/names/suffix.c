#include "names/suffix.h"

#include "base/text.h"

enum { PART_COUNT = 5 };
static const char *const suffixes[] = {
    ".cold",      ".warm",    ".eh",          ".part",       ".__part", /* parts */
    ".constprop", ".isra",    ".llvm",        ".lto_priv",   ".clone",
    ".__uniq",    ".argelim", ".specialized", ".localalias",
};

/* The length of the suffix, one of the first `count`, that `text` starts with; or 0. */
static size_t suffix_length(const char *text, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!pd_starts_with(text, suffixes[i]))
            continue;
        const char *end = text + strlen(suffixes[i]);
        if (*end == '.' && end[1] && strchr("0123456789ABCDEF", end[1]))
            end += 1 + strspn(end + 1, "0123456789ABCDEF");
        if (!*end || strchr(".) ", *end))
            return end - text;
    }
    return 0;
}

const char *pd_part_suffix(const char *name)
{
    for (const char *dot = name; *dot && (dot = strchr(dot + 1, '.'));)
        if (suffix_length(dot, PART_COUNT))
            return dot;
    return NULL;
}

static size_t without_brackets(const char *name)
{
    size_t length = strlen(name);
    for (const char *open; length && name[length - 1] == ']'; length = open - 1 - name)
        if (!(open = memrchr(name, '[', length)) || open - name < 2 || open[-1] != ' ')
            break;
    return length;
}

/* Only a run of suffixes that ends the name counts: Go and Java have dots in ordinary names. Rust's
 * demangler can put the run in parentheses. */
size_t pd_stem_length(const char *name)
{
    const char *last = name + without_brackets(name);
    for (const char *dot = name; dot < last && (dot = memchr(dot + 1, '.', last - dot - 1));) {
        const char *end = dot;
        for (size_t length; end < last && (length = suffix_length(end, COUNT_OF(suffixes)));)
            end += length;
        if (end == last)
            return dot - name;
        if (end > dot && end + 1 == last && *end == ')' && dot - name > 2 &&
            !strncmp(dot - 2, " (", 2))
            return dot - 2 - name;
    }
    return last - name;
}
