/* Writing an export where the user asked for it. */
#ifndef TOOLS_OUTPUT_H
#define TOOLS_OUTPUT_H

#include "subject.h"

/* Opens the subject, exports it and closes it. A NULL `path` or "-" is standard output.
 *
 * A file appears whole or not at all, never in place of a recording or a database, and is at first
 * no more widely readable than the input. */
void export_subject(struct subject *subject, enum perfdata_export_format format, const char *path);

#endif
