#include "names/language.h"

#include "base/text.h"
#include "names/tidy.h"

/* A function's name can have blanks, as a getter's has, and so can a path. */
static const char *find_gap(const char *function, const char *end)
{
    static const char *const starts[] = {" /", " file://", " node:"};
    const char *gap = NULL;
    for (size_t i = 0; i < COUNT_OF(starts) && !gap; i++)
        gap = strstr(function, starts[i]);
    return gap ?: strrchr(function, ' ') ?: end;
}

bool pd_read_script_name(const char *name, struct pd_script_name *parts)
{
    static const char *const kinds[] = {
        "JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Eval:", "Script:"};
    *parts = (struct pd_script_name){.kind = name, .end = name + strlen(name)};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (pd_starts_with(name, kinds[i]) && name[strlen(kinds[i])] != ':') {
            parts->tier = name + strlen(kinds[i]);
            parts->function = parts->tier + strspn(parts->tier, "*~^+'");
            parts->gap = find_gap(parts->function, parts->end);
        }
    }
    if (pd_starts_with(name, "py::")) {
        parts->tier = parts->function = name + strlen("py::");
        parts->gap = strchr(parts->function, ':');
        if (parts->gap && parts->gap[1] != '/' && parts->gap[1] != '<' &&
            !pd_ends_with(name, ".py"))
            return false; /* it is C++ */
    }
    parts->place = parts->gap ? parts->gap + (parts->gap < parts->end) : NULL;
    return parts->gap;
}

/* What a name has outside all its brackets. */
enum feature {
    PARAMETERS = 1 << 0,
    SCOPE = 1 << 1,    /* :: */
    DOT = 1 << 2,      /* or a slash */
    BLANK = 1 << 3,    /* that is no part of an operator's name */
    ASSEMBLY = 1 << 4, /* a word of its own in square brackets */
    OF_JVM = 1 << 5,   /* a dollar sign or a semicolon */
    HYPHEN = 1 << 6,
    FOREIGN = 1 << 7, /* what no compiled language has there */
};

const char *pd_located_path(const char *name)
{
    const char *end = name + strlen(name), *start = strstr(name, " - ");
    if (start)
        return start + strlen(" - ");
    start = end > name && end[-1] == ')' ? strstr(name, " (") : NULL;
    if (!start)
        return NULL;
    const char *line = end - 1;
    while (line[-1] >= '0' && line[-1] <= '9')
        line--;
    return (line < end - 1 && line[-1] == ':') || pd_ends_with(name, ".py)") ? start + 2 : NULL;
}

static unsigned feature_of_bracket(const char *name, size_t place, bool in_operator)
{
    char before = name[place - (place > 0)];
    if (name[place] == '(')
        return in_operator || pd_is_word_byte(before) || strchr(">]'", before) ? PARAMETERS : 0;
    if (name[place] == '[')
        return before == ' ' && !in_operator ? ASSEMBLY : 0;
    return name[place] == '<' && before == ' ' && !in_operator ? FOREIGN : 0;
}

static unsigned feature_of_sign(const char *name, size_t place)
{
    switch (name[place]) {
    case ':':
        return name[place + 1] == ':' || (place && name[place - 1] == ':') ? SCOPE : FOREIGN;
    case '.':
    case '/':
        return DOT;
    case ' ':
        return pd_starts_with(name + place, " in ") ? FOREIGN : BLANK;
    case '$':
    case ';':
        return OF_JVM;
    case '-':
        return pd_starts_with(name, "non-virtual ") ? 0 : HYPHEN;
    default:
        return strchr("#\"=?\\", name[place]) ? FOREIGN : 0;
    }
}

static bool starts_version(const char *text)
{
    return *text == '@' && (text[1] == '@' || pd_starts_with(text, "@GLIBC"));
}

/* Angle brackets count only outside the others, where they cannot be signs. */
static unsigned features_of(const char *name, size_t length)
{
    unsigned features = 0;
    size_t depth = 0, angles = 0;
    bool in_operator = false;
    for (size_t i = 0; i < length && !starts_version(name + i); i++) {
        char byte = name[i];
        size_t sign = byte == 'o' ? pd_operator_length(name, i) : 0;
        bool is_outside = !depth && !angles;
        if (sign) {
            in_operator |= is_outside;
            i += sign - 1;
        } else if (pd_is_word_byte(byte) && byte != '$') {
            continue;
        } else if (strchr("([{<", byte)) {
            features |= is_outside ? feature_of_bracket(name, i, in_operator) : 0;
            in_operator &= !is_outside || byte != '(';
            angles += byte == '<' && !depth;
            depth += byte != '<';
        } else if (strchr(")]}", byte)) {
            depth -= depth > 0;
        } else if (byte == '>') {
            angles -= angles && !depth && name[i - 1] != '-';
        } else if (is_outside && !in_operator) {
            features |= feature_of_sign(name, i);
        }
    }
    return features;
}

static bool has_all(unsigned features, unsigned wanted)
{
    return (features & wanted) == wanted;
}

enum pd_language pd_language_of(const char *name, size_t stem)
{
    struct pd_script_name parts;
    if (pd_read_script_name(name, &parts))
        return PD_SCRIPT;
    if (pd_starts_with(name, "RegExp"))
        return PD_OTHER_LANGUAGE;
    unsigned features = features_of(name, stem);
    if (has_all(features, ASSEMBLY | SCOPE | PARAMETERS))
        return PD_DOTNET;
    if (features & BLANK && pd_located_path(name))
        return PD_LOCATED;
    if (features & FOREIGN || (features & BLANK && !(features & PARAMETERS) && !(features & SCOPE)))
        return PD_OTHER_LANGUAGE;
    if (*name == 'L' && memchr(name, ';', stem))
        return PD_JVM;
    if (!(features & DOT))
        return features & HYPHEN || (*name == '<' && !(features & SCOPE)) ? PD_OTHER_LANGUAGE
                                                                          : PD_CXX;
    if (features & (PARAMETERS | OF_JVM) || pd_starts_with(name, "jdk") ||
        pd_starts_with(name, "sun"))
        return PD_JVM;
    return features & SCOPE ? PD_OTHER_LANGUAGE : PD_DOTTED;
}
