#include "store/write/store.h"

#include "store/schema/schema.h"

/* A path is a key of one text. */
static perfdata_error *key_of(struct pd_dictionary *dictionary, const char *first,
                              const char *second, uint64_t *key)
{
    uint32_t high, low;
    TRY(pd_strings_add_valid(&dictionary->texts, first, &high));
    TRY(pd_strings_add_valid(&dictionary->texts, second, &low));
    *key = (uint64_t)high << 32 | low;
    return NULL;
}

struct reading {
    struct pd_dictionary *dictionary;
    struct pd_map *ids;
    int64_t *last_id;
};

static perfdata_error *keep_entry(void *context, sqlite3_stmt *row)
{
    const struct reading *reading = context;
    struct pd_value first, second;
    int64_t id = sqlite3_column_int64(row, 0);
    if (id < 1 || id > INT64_MAX / 2)
        return pd_damaged("a name has the id %lld", (long long)id);
    uint64_t key;
    TRY(pd_sql_value(row, 1, &first));
    TRY(pd_sql_value(row, 2, &second));
    TRY(key_of(reading->dictionary, pd_string_of(first), pd_string_of(second), &key));
    *reading->last_id = MAX(*reading->last_id, id);
    return pd_map_get(reading->ids, key) ? NULL : pd_map_add(reading->ids, key, id);
}

static perfdata_error *keep_content(void *context, sqlite3_stmt *row)
{
    struct pd_dictionary *dictionary = context;
    int64_t id = sqlite3_column_int64(row, 0);
    if (id < 1 || id > INT64_MAX / 2)
        return pd_damaged("stored code has the id %lld", (long long)id);
    dictionary->last_content_id = MAX(dictionary->last_content_id, id);
    return pd_map_set(&dictionary->contents, sqlite3_column_int64(row, 1), id);
}

static perfdata_error *dictionary_read(struct pd_dictionary *dictionary, sqlite3 *sql)
{
    struct reading paths = {
        .dictionary = dictionary, .ids = &dictionary->paths, .last_id = &dictionary->last_path_id};
    struct reading functions = {.dictionary = dictionary,
                                .ids = &dictionary->functions,
                                .last_id = &dictionary->last_function_id};
    TRY(pd_sql_each(sql, keep_entry, &paths, "SELECT id, path, NULL FROM main._paths"));
    TRY(pd_sql_each(sql, keep_content, dictionary, "SELECT id, hash FROM main._contents"));
    return pd_sql_each(sql, keep_entry, &functions, "SELECT id, object, name FROM main._functions");
}

perfdata_error *pd_path_id(struct pd_dictionary *dictionary, const char *path, int64_t *id)
{
    uint64_t key;
    TRY(key_of(dictionary, path, NULL, &key));
    *id = path ? (int64_t)pd_map_get(&dictionary->paths, key) : 0;
    if (*id || !path)
        return NULL;
    *id = ++dictionary->last_path_id;
    TRY(pd_map_add(&dictionary->paths, key, *id));
    return PD_WRITE(dictionary->writer, PD_PATHS, NULL,
                    (struct pd_path_row){.id = pd_integer(*id), .path = pd_string(path)});
}

perfdata_error *pd_function_id(struct pd_dictionary *dictionary, const char *object,
                               const struct pd_function *function, int64_t *id)
{
    uint64_t key;
    TRY(key_of(dictionary, object, function->name, &key));
    if ((*id = (int64_t)pd_map_get(&dictionary->functions, key)))
        return NULL;
    *id = ++dictionary->last_function_id;
    TRY(pd_map_add(&dictionary->functions, key, *id));
    return PD_WRITE(dictionary->writer, PD_FUNCTIONS, NULL,
                    (struct pd_function_row){.id = pd_integer(*id),
                                             .object = pd_string(object),
                                             .name = pd_string(function->name),
                                             .short_name = pd_string(function->short_name)});
}

perfdata_error *pd_content_id(struct pd_dictionary *dictionary, struct pd_value bytes, int64_t *id)
{
    *id = 0;
    if (bytes.type != PD_BLOB || !bytes.size)
        return NULL;
    uint64_t hash = pd_hash_bytes(bytes.bytes, bytes.size);
    if ((*id = (int64_t)pd_map_get(&dictionary->contents, hash)))
        return NULL;
    *id = ++dictionary->last_content_id;
    TRY(pd_map_add(&dictionary->contents, hash, *id));
    return PD_WRITE(
        dictionary->writer, PD_CONTENTS, NULL,
        (struct pd_content_row){.id = pd_integer(*id), .hash = pd_integer(hash), .bytes = bytes});
}

static void dictionary_free(struct pd_dictionary *dictionary)
{
    pd_strings_free(&dictionary->texts);
    pd_map_free(&dictionary->paths);
    pd_map_free(&dictionary->functions);
    pd_map_free(&dictionary->contents);
}

/* The index of a recording has no names but those of its locations. */
perfdata_error *pd_dictionary_sweep(sqlite3 *sql)
{
    return pd_sql_run(sql, "DELETE FROM _functions WHERE id NOT IN ("
                           " SELECT function_id FROM _locations WHERE function_id NOTNULL);"
                           "DELETE FROM _paths WHERE id NOT IN ("
                           " SELECT path_id FROM _locations WHERE path_id NOTNULL UNION ALL"
                           " SELECT path_id FROM _mappings WHERE path_id NOTNULL UNION ALL"
                           " SELECT path_id FROM _sources UNION ALL"
                           " SELECT path_id FROM _accesses WHERE path_id NOTNULL);"
                           "DELETE FROM _contents WHERE id NOT IN ("
                           " SELECT content_id FROM _code WHERE content_id NOTNULL UNION ALL"
                           " SELECT content_id FROM _sources WHERE content_id NOTNULL)");
}

/* A recording's id is never given again, so that a note of one cannot come to mean another. */
static perfdata_error *read_last_ids(struct pd_store *store)
{
    int64_t last_recording = 0;
    TRY(pd_setting(store->sql, "last_recording", &last_recording));
    for (enum pd_table table = PD_RECORDINGS; table <= PD_LAST_NUMBERED; table++) {
        int64_t *last = &store->last_ids[table];
        TRY(pd_sql_integer(store->sql, last, "SELECT max(id) FROM main.%s", pd_tables[table].name));
        if (table == PD_RECORDINGS)
            *last = MAX(*last, last_recording);
        /* The views pack a frame's id into 32 bits. */
        if (*last < 0 || *last > (table == PD_FRAMES ? INT32_MAX : INT64_MAX / 4))
            return pd_error(PERFDATA_ERROR_UNSUPPORTED,
                            "the database has no ids left in %s; import into a new one",
                            pd_tables[table].name);
    }
    return NULL;
}

perfdata_error *pd_store_open(struct pd_store *store, sqlite3 *sql,
                              struct pd_writer_options options)
{
    store->sql = sql;
    store->jobs = options.jobs;
    TRY(read_last_ids(store));
    TRY(dictionary_read(&store->dictionary, sql));
    TRY(pd_writer_create(sql, options, &store->writer));
    store->dictionary.writer = store->fields.writer = store->writer;
    return NULL;
}

perfdata_error *pd_store_flush(struct pd_store *store)
{
    TRY(pd_writer_flush(store->writer));
    return pd_set_setting(store->sql, "last_recording", store->last_ids[PD_RECORDINGS]);
}

void pd_store_close(struct pd_store *store)
{
    pd_writer_free(TAKE(store->writer));
    dictionary_free(&store->dictionary);
    pd_field_writer_free(&store->fields);
}
