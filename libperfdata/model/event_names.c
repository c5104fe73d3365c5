#include "model/event_names.h"

#include "base/text.h"

static bool names_a_kind_of_core(const char *name)
{
    static const char *const prefixes[] = {"cpu_", "armv8_", "armv9_", "apple_"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (pd_starts_with(name, prefixes[i]))
            return true;
    return false;
}

const char *pd_event_family(struct pd_arena *arena, const char *name)
{
    const char *first = strchr(name, '/'), *last = strrchr(name, '/');
    if (first == last || !names_a_kind_of_core(name))
        return name;
    return pd_arena_printf(arena, "%.*s%s%s", (int)(last - first - 1), first + 1,
                           last[1] && last[1] != ':' ? ":" : "", last + 1);
}

bool pd_is_event_modifiers(const char *text)
{
    return *text == ':' && !text[1 + strspn(text + 1, "ukhpPGHSDIWebRX")];
}

/* Whether a term says how to sample, and not what to count. `term` ends at a comma or a slash. */
static bool is_sampling_term(const char *term)
{
    static const char *const terms[] = {
        "period",       "freq",        "time",     "call-graph", "stack-size",
        "max-stack",    "nr",          "inherit",  "no-inherit", "overwrite",
        "no-overwrite", "branch_type", "percore",  "aux-output", "aux-sample-size",
        "aux-action",   "name",        "metric-id"};
    size_t length = strcspn(term, "=,/");
    for (size_t i = 0; i < COUNT_OF(terms); i++)
        if (strlen(terms[i]) == length && !strncmp(term, terms[i], length))
            return true;
    return !length;
}

/* `name` is EVENT/TERMS/, PMU/EVENT,TERMS/ or PMU/TERMS/, and then modifiers. */
static char *drop_terms(char *name, char *terms, char *last_slash)
{
    last_slash[1] = '\0';
    while (terms < last_slash && is_sampling_term(terms))
        terms += strcspn(terms, ",/") + 1;
    if (terms >= last_slash) {
        name[strcspn(name, "/")] = '\0';
        return name;
    }
    char *end = terms + strcspn(terms, "=,/");
    if (*end == '=')
        return name;
    *end = '\0';
    return terms;
}

const char *pd_event_plain_name(struct pd_arena *arena, const char *given)
{
    char *name = pd_arena_copy(arena, given, strlen(given));
    if (!name)
        return NULL;
    char *number = strrchr(name, '#'), *first = strchr(name, '/'), *last = strrchr(name, '/');
    if (number && !number[1 + strspn(number + 1, "0123456789")])
        *number = '\0';
    if (first != last)
        name = drop_terms(name, first + 1, last);
    char *colon = strrchr(name, ':');
    if (colon && pd_is_event_modifiers(colon))
        *colon = '\0';
    return name;
}
