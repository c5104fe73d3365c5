/* Writing the fields of tracepoints. Most repeat those of a sample not long before, and their rows
 * then only say how far back that is. The writer's thread finds them. */
#pragma once

#include "store/write/writer.h"

/* Set the first member and zero the rest. */
struct pd_field_writer {
    struct pd_writer *writer;

    struct pd_field_queue *queue;      /* that is being filled, or NULL */
    struct pd_written_fields *written; /* the writer's thread's */
};

/* A recording's rows come in the order of their samples, and end with a flush. */
perfdata_error *pd_fields_add(struct pd_field_writer *fields, const struct pd_ids *ids,
                              const struct pd_fields_row *row);
perfdata_error *pd_fields_flush(struct pd_field_writer *fields, const struct pd_ids *ids);

/* Once the writer has stopped. */
void pd_field_writer_free(struct pd_field_writer *fields);
