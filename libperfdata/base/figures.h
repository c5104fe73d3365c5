/* Costs and changes as a person reads them: `95.4 ms`, `+39%`, `12x`. */
#ifndef PD_BASE_FIGURES_H
#define PD_BASE_FIGURES_H

#include <stddef.h>

struct pd_figure {
    char text[48];
};

/* `unit` is "nanoseconds", "count" or "share". The value is not negative. */
struct pd_figure pd_amount(const char *unit, double value);

/* Of a fraction. */
struct pd_figure pd_percent(double change);

static inline const char *pd_plural(size_t count)
{
    return count == 1 ? "" : "s";
}

#endif
