/* The producer of folded stacks: text with a line of "caller;callee count" for each stack, as many
 * profilers write it. Such a recording has names and stack costs alone, like one that was reduced.
 */
#pragma once

#include "format/reader.h"
#include "model/sink.h"

/* The reader has found its file to be text. This makes all calls of the sink. */
perfdata_error *pd_import_folded(perfdata_reader *reader, struct pd_sink *sink);
