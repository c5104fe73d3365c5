#include "base/figures.h"

#include "base/base.h"

#include <math.h>
#include <stdio.h>

struct pd_figure pd_amount(const char *unit, double value)
{
    static const char *const times[] = {" ns", " us", " ms", " s"};
    static const char *const counts[] = {"", " k", " M", " G"};
    const char *suffix = "%";
    if (!strcmp(unit, "share")) {
        value *= 100;
    } else {
        size_t step = 0;
        for (; value >= 999.5 && step + 1 < COUNT_OF(times); step++)
            value /= 1000;
        suffix = (strcmp(unit, "nanoseconds") != 0 ? counts : times)[step];
    }
    struct pd_figure figure;
    int decimals = value >= 99.95 ? 0 : (value >= 9.995 ? 1 : 2);
    snprintf(figure.text, sizeof figure.text, value > 0 ? "%.*f%s" : "0", decimals, value, suffix);
    return figure;
}

struct pd_figure pd_percent(double change)
{
    struct pd_figure figure = {"inf"};
    if (change < 9.995)
        snprintf(figure.text, sizeof figure.text, "%+.*f%%", fabs(change) < 0.0995, 100 * change);
    else if (change < 9999)
        snprintf(figure.text, sizeof figure.text, "%.0fx", change + 1);
    return figure;
}
