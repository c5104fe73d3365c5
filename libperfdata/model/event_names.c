#include "model/event_names.h"

#include "base/text.h"

#define MODIFIERS "ukhpPGHSDIWebRX"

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
    return *text == ':' && !text[1 + strspn(text + 1, MODIFIERS)];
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

bool pd_cores_differ(const char *name, const char *other)
{
    return names_a_kind_of_core(name) && names_a_kind_of_core(other) && strchr(name, '/') &&
           strchr(other, '/') && strncmp(name, other, strcspn(name, "/") + 1) != 0;
}

static const char *without_alias(const char *name)
{
    static const char *const aliases[][2] = {{"cpu-cycles", "cycles"},
                                             {"cpu_cycles", "cycles"},
                                             {"branch-instructions", "branches"},
                                             {"idle-cycles-frontend", "stalled-cycles-frontend"},
                                             {"idle-cycles-backend", "stalled-cycles-backend"},
                                             {"faults", "page-faults"},
                                             {"cs", "context-switches"},
                                             {"migrations", "cpu-migrations"}};
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (!strcmp(name, aliases[i][0]))
            return aliases[i][1];
    return name;
}

/* Whether the same events can be asked for without the PMU that `name` starts with. */
static bool has_default_pmu(const char *name)
{
    return pd_starts_with(name, "cpu/") || pd_starts_with(name, "software/") ||
           pd_starts_with(name, "cpum_cf/") || names_a_kind_of_core(name);
}

/* `name` is EVENT/TERMS or PMU/TERMS, and is cut down in place to what says what is counted. */
static char *keep_counting_terms(char *name)
{
    char *terms = strchr(name, '/') + 1, *end = terms;
    for (char *term = terms; *term;) {
        size_t length = strcspn(term, ",");
        length += term[length] == ',';
        if (!is_sampling_term(term))
            end = (char *)memmove(end, term, length) + length;
        term += length;
    }
    end[end == terms || end[-1] == ',' ? -1 : 0] = '\0';
    return end > terms && has_default_pmu(name) ? terms : name;
}

/* Of the modifiers, only those that leave something out count. perf leaves out guests whether or
 * not it writes the H. */
static void keep_counting_modifiers(const char *given, char kept[static 8])
{
    bool is_everywhere = strchr(given, 'u') && strchr(given, 'k');
    char *end = kept;
    for (const char *letter = is_everywhere ? "GI" : "ukhGI"; *letter; letter++) {
        if (!strchr(given, *letter))
            continue;
        if (end == kept)
            *end++ = ':';
        *end++ = *letter;
    }
    if (strchr(given, 'G') && strchr(given, 'H'))
        *end++ = 'H';
    *end = '\0';
}

const char *pd_event_canonical_name(struct pd_arena *arena, const char *given)
{
    char *name = pd_arena_copy(arena, given, strlen(given)), kept[8];
    if (!name)
        return NULL;
    char *first = strchr(name, '/'), *last = strrchr(name, '/'), *colon = strrchr(name, ':');
    const char *modifiers = "";
    if (first != last && !last[1 + strspn(last + 1, ":" MODIFIERS)]) {
        *last = '\0';
        modifiers = last + 1;
        name = keep_counting_terms(name);
    } else if (colon && pd_is_event_modifiers(colon)) {
        *colon = '\0';
        modifiers = colon + 1;
    }
    keep_counting_modifiers(modifiers, kept);
    return pd_arena_printf(arena, "%s%s", without_alias(name), kept);
}

const char *pd_event_other_clock(struct pd_arena *arena, const char *name)
{
    static const char *const clocks[] = {"cpu-clock", "task-clock"};
    for (size_t i = 0; i < COUNT_OF(clocks); i++)
        if (pd_starts_with(name, clocks[i]))
            return pd_arena_printf(arena, "%s%s", clocks[!i], name + strlen(clocks[i]));
    return name;
}

const char *const pd_probe_endings[][2] = {
    {"", "__return"},        {"__start", "__done"}, {"__start", "__end"}, {"__begin", "__end"},
    {"__entry", "__return"}, {"__entry", "__exit"}, {"_start", "_done"},  {"_start", "_end"},
    {"_begin", "_end"},      {"_entry", "_return"}, {"_entry", "_exit"},
};
