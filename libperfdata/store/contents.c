#include "store/contents.h"

#include "store/tables.h"

#include <stdio.h>

static perfdata_error *add_range(void *ranges, const struct pd_value *values)
{
    const struct pd_code_fact *row = (const void *)values;
    return VEC_PUSH((pd_stored_ranges *)ranges,
                    (struct pd_stored_range){.offset = pd_integer_of(row->offset),
                                             .size = pd_integer_of(row->size),
                                             .address = pd_integer_of(row->address),
                                             .object = pd_integer_of(row->object),
                                             .placement = pd_integer_of(row->placement),
                                             .content_id = pd_integer_of(row->excerpt),
                                             .fingerprint = pd_integer_of(row->fingerprint)});
}

perfdata_error *pd_visit_facts(perfdata_db *db, int64_t recording_id, enum pd_fact kind,
                               pd_row_fn *visit, void *context)
{
    PD_TAKE_TURN(db);
    struct pd_ids ids;
    TRY(pd_read_ids(db->sql, recording_id, &ids));
    return pd_read_rows(db->sql, pd_fact_tables[kind], &ids, false, visit, context);
}

perfdata_error *pd_load_ranges(perfdata_db *db, int64_t recording_id, pd_stored_ranges *ranges)
{
    return pd_visit_facts(db, recording_id, PD_FACT_CODE, add_range, ranges);
}

static perfdata_error *keep_bytes(void *packed, sqlite3_stmt *row)
{
    struct pd_value bytes;
    TRY(pd_sql_value(row, 0, &bytes));
    return bytes.type == PD_BLOB ? pd_append_bytes(packed, bytes.bytes, bytes.size) : NULL;
}

perfdata_error *pd_load_content(perfdata_db *db, int64_t content_id, pd_bytes *packed)
{
    PD_TAKE_TURN(db);
    packed->count = 0;
    TRY(pd_sql_each(db->sql, keep_bytes, packed, "SELECT bytes FROM _contents WHERE id = %lld",
                    (long long)content_id));
    return packed->count ? NULL : pd_damaged("rows of %s are missing", "_contents");
}

static perfdata_error *keep_source(void *context, sqlite3_stmt *row)
{
    struct pd_stored_source *source = context;
    struct pd_value checksum;
    TRY(pd_sql_value(row, 0, &checksum));
    snprintf(source->checksum, sizeof source->checksum, "%s", pd_string_of(checksum) ?: "");
    source->built_ns = sqlite3_column_int64(row, 1);
    source->written_ns = sqlite3_column_int64(row, 2);
    source->content_id = sqlite3_column_int64(row, 3);
    return NULL;
}

perfdata_error *pd_load_source(perfdata_db *db, int64_t recording_id, const char *path,
                               struct pd_stored_source *source)
{
    PD_TAKE_TURN(db);
    struct pd_ids ids;
    *source = (struct pd_stored_source){0};
    TRY(pd_read_ids(db->sql, recording_id, &ids));
    return pd_sql_each(db->sql, keep_source, source,
                       "SELECT checksum, built_ns, written_ns, content_id FROM _sources WHERE %s "
                       "AND (SELECT path FROM _paths WHERE id = path_id) = %Q "
                       "ORDER BY content_id IS NULL, built_ns DESC LIMIT 1",
                       pd_owned_by(PD_SOURCES, &ids).text, path);
}

struct branch_reader {
    pd_branch_fn *visit;
    void *context;
};

static perfdata_error *read_branch(void *context, const struct pd_value *values)
{
    const struct branch_reader *reader = context;
    const struct pd_branch_fact *row = (const void *)values;
    return reader->visit(reader->context,
                         &(struct pd_stored_branch){.sample = pd_integer_of(row->sample),
                                                    .from_frame = pd_integer_of(row->from_frame),
                                                    .mispredicted = row->mispredicted});
}

perfdata_error *pd_visit_branches(perfdata_db *db, int64_t recording_id, pd_branch_fn *visit,
                                  void *context)
{
    return pd_visit_facts(db, recording_id, PD_FACT_BRANCH, read_branch,
                          &(struct branch_reader){.visit = visit, .context = context});
}
