#include "trend/state.h"

#include <stdarg.h>
#include <time.h>

perfdata_error *pd_trend_note(perfdata_trend *trend, const char *format, ...)
{
    char text[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    const char *note = pd_valid_text(&trend->arena, text, strlen(text));
    TRY_ALLOC(note);
    return VEC_PUSH(&trend->notes, note);
}

struct pd_figure pd_run_date(const struct pd_trend_run *run)
{
    struct pd_figure date = {""};
    struct tm parts;
    if (gmtime_r(&(time_t){run->date_ns / 1000000000}, &parts))
        strftime(date.text, sizeof date.text, "%F %T", &parts);
    return date;
}

/* compare's own tags say nothing of the build. */
static bool tells_apart(const char *tag, const struct pd_trend_run *other)
{
    for (const char *const *own = other->tags; *own; own++)
        if (!strcmp(*own, tag))
            return false;
    return !pd_starts_with(tag, "pair=") && !pd_starts_with(tag, "comparison=");
}

const char *pd_run_name(struct pd_arena *arena, const perfdata_trend *trend, size_t place)
{
    const struct pd_trend_run *runs = trend->runs.items, *run = &runs[place];
    const struct pd_trend_run *others[] = {&runs[place - !!place], runs, VEC_LAST(&trend->runs)};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        const char *name =
            run->rank ? pd_arena_printf(arena, "%s=%s", trend->options.order_by, run->rank) : "";
        for (const char *const *tag = run->tags; name && *tag; tag++)
            if (tells_apart(*tag, others[i]) && strchr(*tag, '=') + 1 != run->rank)
                name = pd_arena_printf(arena, "%s%s%s", name, *name ? " " : "", *tag);
        if (!name || *name)
            return name;
        if (run->label && !pd_same_text(run->label, others[i]->label))
            return run->label;
    }
    return pd_arena_printf(arena, "%s", pd_run_date(run).text);
}
