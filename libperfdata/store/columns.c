#include "store/columns.h"

#include "base/sort.h"

#include <stdio.h>

/* A sum has its own numbers for objects, and one object for each path and build. */
static uint64_t symbol_id(const char *path, const char *build_id, uint64_t offset)
{
    uint64_t object = pd_hash_pair(path ? pd_hash_bytes(path, strlen(path)) : 0,
                                   build_id ? pd_hash_bytes(build_id, strlen(build_id)) : 0);
    return pd_hash_pair(object, offset);
}

/* A row is a value and a sample's id; or a value, and an offset in an object and a build. */
static perfdata_error *add_entry(struct pd_column *column, sqlite3_stmt *row)
{
    struct pd_column_entry entry = {.id = sqlite3_column_int64(row, 1)};
    TRY(pd_sql_value(row, 0, &entry.value));
    if (sqlite3_column_count(row) > 2)
        entry.id = symbol_id(pd_sql_text(row, 2), pd_sql_text(row, 3), entry.id);
    if (entry.value.type == PD_TEXT)
        TRY(pd_strings_intern_valid(&column->texts, &entry.value.text));
    return entry.value.type && entry.value.type != PD_BLOB ? VEC_PUSH(&column->entries, entry)
                                                           : NULL;
}

static perfdata_error *fill(const struct pd_column_source *source, const char *query,
                            const char *parameter, struct pd_column *column)
{
    AUTO_FINALIZE sqlite3_stmt *statement = NULL;
    PD_WATCH(source->db, source->stop);
    TRY(pd_sql_prepare(source->db->sql, &statement, "%s", query));
    sqlite3_bind_text(statement, 2, parameter, -1, SQLITE_STATIC);
    VEC_FOREACH (id, source->recordings) {
        sqlite3_bind_int64(statement, 1, *id);
        while (sqlite3_step(statement) == SQLITE_ROW)
            TRY(add_entry(column, statement));
        if (sqlite3_reset(statement))
            return pd_sql_error(source->db->sql);
    }
    return VEC_SORT(&column->entries);
}

/* The handle's lock also guards the list of columns, which is all of a snapshot that grows. */
static perfdata_error *load(const struct pd_column_source *source, const char *query,
                            const char *parameter, const struct pd_column **result)
{
    PD_TAKE_TURN(source->db);
    struct pd_column **columns = &((struct pd_snapshot *)source->snapshot)->columns;
    uint64_t hash = pd_hash_pair(pd_hash_bytes(query, strlen(query)),
                                 pd_hash_bytes(parameter, strlen(parameter)));
    for (*result = *columns; *result; *result = (*result)->next)
        if ((*result)->hash == hash)
            return NULL;
    AUTO(pd_columns_free) struct pd_column *column = calloc(1, sizeof *column);
    TRY_ALLOC(column);
    TRY(fill(source, query, parameter, column));
    column->hash = hash;
    column->next = *columns;
    *result = *columns = TAKE(column);
    return NULL;
}

perfdata_error *pd_load_column(const struct pd_column_source *source, const char *expression,
                               const char *parameter, const struct pd_column **column)
{
    char query[512];
    snprintf(query, sizeof query, "SELECT %s, id FROM samples WHERE recording_id = ?1", expression);
    return load(source, query, parameter, column);
}

perfdata_error *pd_load_symbols(const struct pd_column_source *source,
                                const struct pd_column **column)
{
    return load(source,
                "SELECT name, offset, path, build_id FROM _objects JOIN _symbols ON object_id = id "
                "WHERE recording_id = ?1",
                "", column);
}

const char *pd_symbol_of(const struct pd_column *symbols, const struct pd_profile *profile,
                         const struct pd_frame *frame)
{
    const struct pd_object *object = pd_object_of(profile, frame->object);
    return pd_string_of(pd_column_value(symbols, symbol_id(object->path, object->files.build_id,
                                                           frame->offset - frame->symbol_offset)));
}
