/* The producer of folded stacks: text with a line of "caller;callee count" for each stack, as many
 * profilers write it. Such a recording has names and weights alone, like one that was reduced. */
#ifndef PD_IMPORT_FOLDED_H
#define PD_IMPORT_FOLDED_H

#include "format/reader.h"
#include "model/sink.h"

/* The reader has found its file to be text. This makes all calls of the sink. */
perfdata_error *pd_import_folded(perfdata_reader *reader, struct pd_sink *sink);

#endif
