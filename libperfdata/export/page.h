/* The start of every self-contained page: its policy, its style and its heading. */
#ifndef PD_EXPORT_PAGE_H
#define PD_EXPORT_PAGE_H

#include <stdio.h>

/* The subtitle may be NULL. The caller ends the page with </html>. */
void pd_begin_page(FILE *out, const char *title, const char *subtitle);

#endif
