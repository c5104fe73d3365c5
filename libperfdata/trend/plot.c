#include "trend/plot.h"

#include "base/escape.h"
#include "store/schema/choice.h"

#include <math.h>

enum { WIDTH = 1000, HEIGHT = 190, LEFT = 66, RIGHT = 10, TOP = 20, BOTTOM = 24 };
enum { GRID_LINES = 4, LABEL_WIDTH = 48, LETTER_WIDTH = 7, LONGEST_LABEL = 24 };

struct plot {
    FILE *out;
    const perfdata_trend *trend;
    const struct pd_trend_series *series;
    bool has_links;
    double low, high; /* costs */
    struct pd_arena arena;
};

static void free_plot(struct plot *plot)
{
    pd_arena_free(&plot->arena);
}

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
        scatter += fabs(series->adjusted[i] - series->fitted[i]) / (double)count;
    }
    double margin = fmax(fmax(5 * scatter, plot->high / 20), 1);
    plot->low = fmax(plot->low - margin, 0);
    plot->high += margin;
}

/* The least of 1, 2 and 5 times a power of ten that is at least this. */
static double round_step(double least)
{
    double power = pow(10, floor(log10(least)));
    return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

/* A step is round in the unit that its label has, and shows in three digits. */
static void put_grid(struct plot *plot)
{
    const char *unit = plot->trend->result.unit;
    double size = strcmp(unit, "bytes") != 0 ? 1 : pow(1024, floor(log2(plot->high) / 10));
    double step =
        size * round_step(fmax((plot->high - plot->low) / GRID_LINES, plot->high / 100) / size);
    double first = floor(plot->low / step), lines = ceil(plot->high / step) - first;
    plot->low = first * step;
    plot->high = (first + lines) * step;
    for (int i = 0; i <= (int)lines; i++) {
        double cost = (first + i) * step, y = y_of(plot, cost);
        fprintf(plot->out,
                "<path class=\"grid\" d=\"M%d %.1fH%d\"/><text x=\"%d\" y=\"%.1f\" "
                "text-anchor=\"end\">%s</text>\n",
                LEFT, y, WIDTH - RIGHT, LEFT - 6, y + 4, pd_amount(unit, cost).text);
    }
}

static const char *axis_label(struct plot *plot, size_t place)
{
    const char *rank = plot->trend->runs.items[place].rank;
    const char *name = rank ?: pd_run_name(&plot->arena, plot->trend, place);
    return name ? pd_end_that_fits(name, LONGEST_LABEL) : NULL;
}

static perfdata_error *put_axis(struct plot *plot)
{
    size_t count = plot->trend->runs.count;
    const char *last = axis_label(plot, count - 1);
    TRY_ALLOC(last);
    double room = fmax(LABEL_WIDTH, LETTER_WIDTH * ((double)strlen(last) + 3));
    size_t step = (size_t)round_step(fmax(room / (x_of(plot, 1) - x_of(plot, 0)), 1));
    for (size_t place = 0; place < count; place += step) {
        const char *label = axis_label(plot, place);
        double x = x_of(plot, (double)place);
        TRY_ALLOC(label);
        fprintf(plot->out,
                "<path class=\"grid\" d=\"M%.1f %dv4\"/><text x=\"%.1f\" y=\"%d\" "
                "text-anchor=\"%s\">",
                x, HEIGHT - BOTTOM, x, HEIGHT - 6, x + room / 2 > WIDTH + RIGHT ? "end" : "middle");
        pd_put_markup(plot->out, label);
        fputs("</text>\n", plot->out);
    }
    return NULL;
}

static perfdata_error *put_run(struct plot *plot, size_t place)
{
    const struct pd_trend_run *run = &plot->trend->runs.items[place];
    const char *name = pd_run_name(&plot->arena, plot->trend, place);
    double cost = plot->series->adjusted[place];
    TRY_ALLOC(name);
    fprintf(plot->out, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"%.1f\"", x_of(plot, (double)place),
            y_of(plot, cost), plot->trend->runs.count > 200 ? 1.5 : 3);
    if (plot->has_links)
        fprintf(plot->out, " data-run=\"%lld\"", (long long)run->id);
    fputs("><title>", plot->out);
    pd_put_markup(plot->out, name);
    fprintf(plot->out, ": %s (run %lld, %s)</title></circle>\n",
            pd_amount(plot->trend->result.unit, cost).text, (long long)run->id,
            pd_run_date(run).text);
    return NULL;
}

static void put_fit(const struct plot *plot)
{
    size_t count = plot->trend->runs.count;
    const double *fitted = plot->series->fitted;
    fputs("<path class=\"fit\" d=\"", plot->out);
    for (size_t i = 0; i < count; i++)
        if (!i || i + 1 == count || fitted[i] != fitted[i - 1] || fitted[i] != fitted[i + 1])
            fprintf(plot->out, "%c%.1f %.1f", i ? 'L' : 'M', x_of(plot, (double)i),
                    y_of(plot, fitted[i]));
    fputs("\"/>\n", plot->out);
}

static void put_range(FILE *out, const perfdata_trend *trend, const char *side, size_t first,
                      size_t last)
{
    fprintf(out, " data-%s=\"", side);
    pd_put_markup(out, trend->options.order_by ?: PD_BY_DATE_KEY);
    for (int is_last = 0; is_last < 2; is_last++) {
        const struct pd_trend_run *run = &trend->runs.items[is_last ? last : first];
        fputs(is_last ? ".." : "=", out);
        if (run->rank)
            pd_put_markup(out, run->rank);
        else
            fprintf(out, "%lld", (long long)run->id);
    }
    fputc('"', out);
}

/* Each side has the nearest runs that are surely on it, up to any other change of the series. */
void pd_put_change_link(FILE *out, const perfdata_trend *trend,
                        const struct pd_trend_change *change)
{
    enum { MOST_RUNS = 20 };
    size_t before = MAX(change->earliest, (size_t)(change->shown.creep ? PD_SHORTEST_SEGMENT : 1));
    size_t after =
        MIN(change->latest, trend->runs.count - (change->shown.creep ? PD_SHORTEST_SEGMENT : 1));
    size_t first = before - MIN(before, MOST_RUNS), end = MIN(after + MOST_RUNS, trend->runs.count);
    VEC_FOREACH (other, &trend->changes) {
        if (other->series == change->series && other->first < change->first)
            first = MAX(first, MIN(other->latest, before - 1));
        else if (other->series == change->series && other->first > change->first)
            end = MIN(end, MAX(other->earliest, after + 1));
    }
    put_range(out, trend, "base", first, before - 1);
    put_range(out, trend, "head", after, end - 1);
    fputs(" data-function=\"", out);
    pd_put_markup(out, (change->shown.cause ?: &change->shown)->function ?: "");
    fputc('"', out);
}

/* Its band covers the runs at which a step may have begun, or over which creep went on. */
static perfdata_error *put_change(struct plot *plot, const struct pd_trend_change *change,
                                  double *free_from)
{
    const struct perfdata_trend_change *shown = &change->shown;
    const char *name = pd_run_name(&plot->arena, plot->trend, change->first);
    TRY_ALLOC(name);
    double left = x_of(plot, (double)change->earliest - 0.5) - 4;
    double right = x_of(plot, (double)change->latest - 0.5) + 4, middle = (left + right) / 2;
    fprintf(plot->out, "<g class=\"%s\"", shown->after > shown->before ? "up" : "down");
    if (plot->has_links)
        pd_put_change_link(plot->out, plot->trend, change);
    fputs("><title>", plot->out);
    if (!plot->trend->options.order_by)
        fprintf(plot->out, "run %lld: ", (long long)shown->run);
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

perfdata_error *pd_plot_series(FILE *out, const perfdata_trend *trend,
                               const struct pd_trend_series *series, bool has_links)
{
    AUTO(free_plot) struct plot plot = {out, trend, series, has_links};
    double free_from = 0;
    choose_range(&plot);
    fprintf(out,
            "<svg class=\"plot\" viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"Cost by run\">\n",
            WIDTH, HEIGHT);
    put_grid(&plot);
    TRY(put_axis(&plot));
    put_fit(&plot);
    VEC_FOREACH (change, &trend->changes)
        if (change->series == series)
            TRY(put_change(&plot, change, &free_from));
    for (size_t place = 0; place < trend->runs.count; place++)
        TRY(put_run(&plot, place));
    fputs("</svg>\n", out);
    return NULL;
}
