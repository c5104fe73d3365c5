/* Replacing the names of a stored recording, and with them its index. Its samples, stacks and
 * frames keep their ids. The store's writer must not be threaded.
 *
 * pd_rewrite_open() reads the recording and its stack costs into the saver, whose names may then
 * change. pd_rewrite_names() writes them, and afterwards the saver's sink takes rows. */
#pragma once

#include "store/write/save.h"

/* The caller frees the saver even on failure. */
perfdata_error *pd_rewrite_open(struct pd_saver *saver, struct pd_store *store,
                                int64_t recording_id);

/* Visits the recording's rows of one kind. */
perfdata_error *pd_rewrite_recall(const struct pd_saver *saver, enum pd_row_kind kind,
                                  pd_row_fn *visit, void *context);

/* These are for an object whose names are new, and come before pd_rewrite_names(). They drop its
 * code, drop the findings about its names, and change the remedy of those of another problem. */
perfdata_error *pd_rewrite_drop_code(const struct pd_saver *saver, const struct pd_object *object);
perfdata_error *pd_rewrite_drop_findings(const struct pd_saver *saver,
                                         const struct pd_object *object);
perfdata_error *pd_rewrite_remedy(const struct pd_saver *saver, const struct pd_object *object,
                                  const char *problem, const char *remedy);

/* Notes that its import lacked a file, and so could infer nothing from that. */
perfdata_error *pd_rewrite_as_partial(const struct pd_saver *saver);

perfdata_error *pd_rewrite_names(struct pd_saver *saver);
