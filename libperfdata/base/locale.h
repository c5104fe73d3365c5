/* The caller's locale might write a decimal comma. Whatever formats a real number for a file does
 * it in the plain one:
 *
 *     AUTO(pd_locale_restore) struct pd_locale locale = pd_locale_plain();
 *     TRY_ALLOC(locale.plain);
 */
#pragma once

#include <locale.h>

struct pd_locale {
    locale_t plain, callers;
};

static inline struct pd_locale pd_locale_plain(void)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    return (struct pd_locale){plain, uselocale(plain)};
}

static inline void pd_locale_restore(const struct pd_locale *locale)
{
    uselocale(locale->callers);
    if (locale->plain)
        freelocale(locale->plain);
}
