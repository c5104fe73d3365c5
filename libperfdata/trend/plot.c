#include "trend/plot.h"

#include "base/escape.h"

#include <math.h>
#include <time.h>

enum { WIDTH = 1000, HEIGHT = 190, LEFT = 66, RIGHT = 10, TOP = 20, BOTTOM = 24 };
enum { GRID_LINES = 4, LABEL_WIDTH = 48 };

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
        const char *name = "";
        for (const char *const *tag = run->tags; name && *tag; tag++)
            if (tells_apart(*tag, others[i]))
                name = pd_arena_printf(arena, "%s%s%s", name, *name ? " " : "", *tag);
        if (!name || *name)
            return name;
        if (run->label && !pd_same_text(run->label, others[i]->label))
            return run->label;
    }
    return pd_arena_printf(arena, "%s", pd_run_date(run).text);
}

struct plot {
    FILE *out;
    const perfdata_trend *trend;
    const struct pd_trend_series *series;
    double low, high; /* costs */
};

static double x_of(const struct plot *plot, double place)
{
    return LEFT + (WIDTH - LEFT - RIGHT) * (place + 0.5) / (double)plot->trend->runs.count;
}

static double y_of(const struct plot *plot, double cost)
{
    double share = fmin(fmax((cost - plot->low) / (plot->high - plot->low), 0), 1);
    return HEIGHT - BOTTOM - share * (HEIGHT - TOP - BOTTOM);
}

/* A run far from the fit is drawn at the edge, so that it does not flatten the rest. */
static void choose_range(struct plot *plot)
{
    const struct pd_trend_series *series = plot->series;
    size_t count = plot->trend->runs.count;
    double scatter = 0;
    plot->low = INFINITY;
    for (size_t i = 0; i < count; i++) {
        plot->low = fmin(plot->low, series->fitted[i]);
        plot->high = fmax(plot->high, series->fitted[i]);
        scatter += fabs(series->costs[i] - series->fitted[i]) / (double)count;
    }
    double margin = fmax(fmax(5 * scatter, plot->high / 20), 1);
    plot->low = fmax(plot->low - margin, 0);
    plot->high += margin;
}

static perfdata_error *put_axes(const struct plot *plot, struct pd_arena *arena)
{
    for (int i = 0; i <= GRID_LINES; i++) {
        double cost = plot->low + (plot->high - plot->low) * i / GRID_LINES, y = y_of(plot, cost);
        fprintf(plot->out,
                "<path class=\"grid\" d=\"M%d %.1fH%d\"/><text x=\"%d\" y=\"%.1f\" "
                "text-anchor=\"end\">%s</text>\n",
                LEFT, y, WIDTH - RIGHT, LEFT - 6, y + 4,
                pd_amount(plot->trend->result.unit, cost).text);
    }
    for (int is_last = 0; is_last < 2; is_last++) {
        const char *name = pd_run_name(arena, plot->trend, is_last * (plot->trend->runs.count - 1));
        TRY_ALLOC(name);
        fprintf(plot->out, "<text x=\"%d\" y=\"%d\" text-anchor=\"%s\">",
                is_last ? WIDTH - RIGHT : LEFT, HEIGHT - 6, is_last ? "end" : "start");
        pd_put_markup(plot->out, pd_end_that_fits(name, 64));
        fputs("</text>\n", plot->out);
    }
    return NULL;
}

static void put_runs(const struct plot *plot)
{
    size_t count = plot->trend->runs.count;
    const double *fitted = plot->series->fitted;
    fputs("<path class=\"runs\" d=\"", plot->out);
    for (size_t i = 0; i < count; i++)
        fprintf(plot->out, "M%.1f %.1fh0", x_of(plot, (double)i),
                y_of(plot, plot->series->costs[i]));
    fputs("\"/>\n<path class=\"fit\" d=\"", plot->out);
    for (size_t i = 0; i < count; i++)
        if (!i || i + 1 == count || fitted[i] != fitted[i - 1] || fitted[i] != fitted[i + 1])
            fprintf(plot->out, "%c%.1f %.1f", i ? 'L' : 'M', x_of(plot, (double)i),
                    y_of(plot, fitted[i]));
    fputs("\"/>\n", plot->out);
}

/* Its band covers the runs at which a step may have begun, or over which creep went on. */
static perfdata_error *put_change(const struct plot *plot, const struct pd_trend_change *change,
                                  struct pd_arena *arena, double *free_from)
{
    const struct perfdata_trend_change *shown = &change->shown;
    const char *name = pd_run_name(arena, plot->trend, change->first);
    TRY_ALLOC(name);
    double left = x_of(plot, (double)change->earliest - 0.5) - 1.5;
    double right = x_of(plot, (double)change->latest - 0.5) + 1.5, middle = (left + right) / 2;
    fprintf(plot->out,
            "<g class=\"%s\"><title>run %lld: ", shown->after > shown->before ? "up" : "down",
            (long long)shown->run);
    pd_put_markup(plot->out, name);
    fprintf(plot->out, "</title><rect x=\"%.1f\" y=\"%d\" width=\"%.1f\" height=\"%d\"/>", left,
            TOP, right - left, HEIGHT - TOP - BOTTOM);
    if (middle >= *free_from) {
        fprintf(plot->out, "<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\">%s</text>",
                fmin(middle, WIDTH - LABEL_WIDTH / 2.0), TOP - 6,
                shown->before > 0 ? pd_percent(shown->after / shown->before - 1).text : "new");
        *free_from = middle + LABEL_WIDTH;
    }
    fputs("</g>\n", plot->out);
    return NULL;
}

perfdata_error *pd_put_plot(FILE *out, const perfdata_trend *trend,
                            const struct pd_trend_series *series)
{
    AUTO(pd_arena_free) struct pd_arena arena = {0};
    struct plot plot = {.out = out, .trend = trend, .series = series};
    double free_from = 0;
    choose_range(&plot);
    fprintf(out,
            "<svg class=\"plot\" viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"Cost by run\">\n",
            WIDTH, HEIGHT);
    TRY(put_axes(&plot, &arena));
    put_runs(&plot);
    VEC_FOREACH (change, &trend->changes)
        if (change->series == series)
            TRY(put_change(&plot, change, &arena, &free_from));
    fputs("</svg>\n", out);
    return NULL;
}
