#include "names/scripts.h"

#include "base/text.h"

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
