#include "export/duckdb.h"

#include <dlfcn.h>
#include <sqlite3.h>

#define REMEDY                                                                                     \
    "get version 1.2 or later from duckdb.org or as conda-forge's libduckdb, and name its "        \
    "libduckdb.so with --duckdb"

enum { MOST_COLUMNS = 24, MOST_BYTES_IN_CHUNK = 1 << 20 };
enum {
    TYPE_INTEGER = 4,
    TYPE_BIGINT = 5,
    TYPE_UTINYINT = 6,
    TYPE_USMALLINT = 7,
    TYPE_VARCHAR = 17
};

/* The types and the functions of duckdb.h, whose handles are all pointers. */
struct result {
    uint64_t counts[3];
    void *parts[3];
};

struct list_entry {
    uint64_t offset, length;
};

#define FUNCTIONS(F)                                                                               \
    F(int, create_config, void **config)                                                           \
    F(int, set_config, void *config, const char *name, const char *value)                          \
    F(void, destroy_config, void **config)                                                         \
    F(int, open_ext, const char *path, void **database, void *config, char **message)              \
    F(void, close, void **database)                                                                \
    F(int, connect, void *database, void **connection)                                             \
    F(void, disconnect, void **connection)                                                         \
    F(int, query, void *connection, const char *sql, struct result *result)                        \
    F(const char *, result_error, struct result *result)                                           \
    F(void, destroy_result, struct result *result)                                                 \
    F(void *, fetch_chunk, struct result result)                                                   \
    F(uint64_t, data_chunk_get_size, void *chunk)                                                  \
    F(void, destroy_data_chunk, void **chunk)                                                      \
    F(void *, create_enum_type, const char **names, uint64_t count)                                \
    F(int, enum_internal_type, void *type)                                                         \
    F(void *, create_logical_type, int type)                                                       \
    F(void *, create_list_type, void *type)                                                        \
    F(void, destroy_logical_type, void **type)                                                     \
    F(void *, create_table_function, void)                                                         \
    F(void, destroy_table_function, void **function)                                               \
    F(void, table_function_set_name, void *function, const char *name)                             \
    F(void, table_function_set_bind, void *function, void (*bind)(void *))                         \
    F(void, table_function_set_init, void *function, void (*init)(void *))                         \
    F(void, table_function_set_function, void *function, void (*fill)(void *, void *))             \
    F(int, register_table_function, void *connection, void *function)                              \
    F(void, bind_add_result_column, void *info, const char *name, void *type)                      \
    F(void, function_set_error, void *info, const char *message)                                   \
    F(uint64_t, vector_size, void)                                                                 \
    F(void *, data_chunk_get_vector, void *chunk, uint64_t column)                                 \
    F(void, data_chunk_set_size, void *chunk, uint64_t size)                                       \
    F(void *, vector_get_data, void *vector)                                                       \
    F(void, vector_ensure_validity_writable, void *vector)                                         \
    F(uint64_t *, vector_get_validity, void *vector)                                               \
    F(void, vector_assign_string_element, void *vector, uint64_t row, const char *text)            \
    F(void *, list_vector_get_child, void *vector)                                                 \
    F(uint64_t, list_vector_get_size, void *vector)                                                \
    F(int, list_vector_reserve, void *vector, uint64_t size)                                       \
    F(int, list_vector_set_size, void *vector, uint64_t size)

struct pd_duckdb {
#define DECLARE(type, name, ...) type (*name)(__VA_ARGS__); // NOLINT(bugprone-macro-parentheses)
    FUNCTIONS(DECLARE)
    void *database, *connection;
    const struct pd_parquet_table *table; /* that is being written */
    perfdata_error *error;                /* of its rows */
    int name_types[MOST_COLUMNS];         /* in which DuckDB keeps a dictionary's numbers */
    size_t bytes_in_chunk;
    bool ended;
};

/* With one thread, DuckDB calls back on the caller's. */
static _Thread_local struct pd_duckdb *current;

static void *item_type(struct pd_duckdb *duckdb, size_t column)
{
    enum pd_field_type type = duckdb->table->columns[column].type;
    if (type != PD_FIELD_NAMES)
        return duckdb->create_logical_type(type == PD_FIELD_INT32   ? TYPE_INTEGER
                                           : type == PD_FIELD_INT64 ? TYPE_BIGINT
                                                                    : TYPE_VARCHAR);
    const struct pd_strings *names = &duckdb->table->dictionaries[column];
    void *item = names->list.count ? duckdb->create_enum_type(names->list.items, names->list.count)
                                   : duckdb->create_logical_type(TYPE_VARCHAR);
    duckdb->name_types[column] = duckdb->enum_internal_type(item);
    return item;
}

static void bind_columns(void *info)
{
    struct pd_duckdb *duckdb = current;
    for (size_t i = 0; i < duckdb->table->column_count; i++) {
        struct pd_parquet_column column = duckdb->table->columns[i];
        void *item = item_type(duckdb, i);
        void *list = column.type >= PD_FIELD_TEXTS ? duckdb->create_list_type(item) : NULL;
        duckdb->bind_add_result_column(info, column.name, list ?: item);
        duckdb->destroy_logical_type(&item);
        duckdb->destroy_logical_type(&list);
    }
}

static void begin_rows(void *info)
{
    (void)info;
}

static void put_names(void *data, int type, uint64_t first, struct pd_value value)
{
    for (size_t i = 0; i < value.size; i++) {
        uint32_t place = ((const uint32_t *)value.bytes)[i] - 1;
        if (type == TYPE_UTINYINT)
            ((uint8_t *)data)[first + i] = place;
        else if (type == TYPE_USMALLINT)
            ((uint16_t *)data)[first + i] = place;
        else
            ((uint32_t *)data)[first + i] = place;
    }
}

static perfdata_error *put_list(struct pd_duckdb *duckdb, void *vector, size_t row, size_t column,
                                struct pd_value value)
{
    uint64_t first = row ? duckdb->list_vector_get_size(vector) : 0;
    TRY_ALLOC(!duckdb->list_vector_reserve(vector, first + value.size));
    duckdb->list_vector_set_size(vector, first + value.size);
    void *items = duckdb->list_vector_get_child(vector);
    if (duckdb->table->columns[column].type == PD_FIELD_NAMES)
        put_names(duckdb->vector_get_data(items), duckdb->name_types[column], first, value);
    else
        for (size_t i = 0; i < value.size; i++)
            duckdb->vector_assign_string_element(items, first + i,
                                                 ((const char *const *)value.bytes)[i]);
    ((struct list_entry *)duckdb->vector_get_data(vector))[row] =
        (struct list_entry){.offset = first, .length = value.size};
    duckdb->bytes_in_chunk += value.size * sizeof(uint32_t);
    return NULL;
}

static perfdata_error *put_cell(struct pd_duckdb *duckdb, void *chunk, size_t row, size_t column,
                                struct pd_value value)
{
    void *vector = duckdb->data_chunk_get_vector(chunk, column);
    enum pd_field_type type = duckdb->table->columns[column].type;
    if (type >= PD_FIELD_TEXTS)
        return put_list(duckdb, vector, row, column, value);
    if (value.type != (type == PD_FIELD_TEXT ? PD_TEXT : PD_INTEGER)) {
        duckdb->vector_ensure_validity_writable(vector);
        duckdb->vector_get_validity(vector)[row / 64] &= ~BIT(row % 64);
    } else if (type == PD_FIELD_TEXT) {
        duckdb->vector_assign_string_element(vector, row, value.text);
        duckdb->bytes_in_chunk += strlen(value.text);
    } else if (type == PD_FIELD_INT32) {
        ((int32_t *)duckdb->vector_get_data(vector))[row] = (int32_t)value.integer;
    } else {
        ((int64_t *)duckdb->vector_get_data(vector))[row] = value.integer;
    }
    return NULL;
}

static perfdata_error *fill_chunk(struct pd_duckdb *duckdb, void *chunk)
{
    const struct pd_parquet_table *table = duckdb->table;
    size_t count = 0;
    duckdb->bytes_in_chunk = 0;
    for (size_t room = duckdb->vector_size();
         count < room && duckdb->bytes_in_chunk < MOST_BYTES_IN_CHUNK && !duckdb->ended; count++) {
        struct pd_value row[MOST_COLUMNS];
        TRY(table->next(table->context, row, &duckdb->ended));
        if (duckdb->ended)
            break;
        for (size_t i = 0; i < table->column_count; i++)
            TRY(put_cell(duckdb, chunk, count, i, row[i]));
    }
    duckdb->data_chunk_set_size(chunk, count);
    return NULL;
}

static void give_rows(void *info, void *chunk)
{
    struct pd_duckdb *duckdb = current;
    if ((duckdb->error = duckdb->error ?: fill_chunk(duckdb, chunk)))
        duckdb->function_set_error(info, "no rows");
}

/* It stays loaded, as it has threads' destructors. */
static perfdata_error *load(struct pd_duckdb *duckdb, const char *path)
{
    void *library = dlopen(path ?: "libduckdb.so", RTLD_NOW | RTLD_NODELETE);
    if (!library)
        return pd_error(PERFDATA_ERROR_UNSUPPORTED,
                        "writing Parquet needs DuckDB's library (%s); " REMEDY, dlerror());
#define FIND(type, name, ...) is_whole &= !!(duckdb->name = dlsym(library, "duckdb_" #name));
    bool is_whole = true;
    FUNCTIONS(FIND)
    dlclose(library);
    return is_whole ? NULL
                    : pd_error(PERFDATA_ERROR_UNSUPPORTED,
                               "%s is not DuckDB's library, or is too old; " REMEDY,
                               path ?: "libduckdb.so");
}

/* By default it would fetch extensions, and spill into the working folder. It bounds a row group in
 * bytes only if it may change the order of rows, which one thread never does. */
static perfdata_error *start(struct pd_duckdb *duckdb)
{
    static const char *const settings[][2] = {{"threads", "1"},
                                              {"preserve_insertion_order", "false"},
                                              {"autoinstall_known_extensions", "false"},
                                              {"autoload_known_extensions", "false"},
                                              {"temp_directory", ""}};
    void *config = NULL;
    int failed = duckdb->create_config(&config);
    for (size_t i = 0; !failed && i < COUNT_OF(settings); i++)
        failed = duckdb->set_config(config, settings[i][0], settings[i][1]);
    failed = failed || duckdb->open_ext(NULL, &duckdb->database, config, NULL) ||
             duckdb->connect(duckdb->database, &duckdb->connection);
    duckdb->destroy_config(&config);
    void *function = duckdb->create_table_function();
    duckdb->table_function_set_name(function, "given_rows");
    duckdb->table_function_set_bind(function, bind_columns);
    duckdb->table_function_set_init(function, begin_rows);
    duckdb->table_function_set_function(function, give_rows);
    failed = failed || duckdb->register_table_function(duckdb->connection, function);
    duckdb->destroy_table_function(&function);
    return failed ? pd_error(PERFDATA_ERROR_UNSUPPORTED, "DuckDB does not start; " REMEDY) : NULL;
}

perfdata_error *pd_duckdb_open(const char *library, struct pd_duckdb **result)
{
    TRY_ALLOC(*result = calloc(1, sizeof **result));
    TRY(load(*result, library));
    return start(*result);
}

void pd_duckdb_close(struct pd_duckdb *const *variable)
{
    struct pd_duckdb *duckdb = *variable;
    if (duckdb && duckdb->connection)
        duckdb->disconnect(&duckdb->connection);
    if (duckdb && duckdb->database)
        duckdb->close(&duckdb->database);
    free(duckdb);
}

/* Returns whether it failed. The caller destroys the result either way. */
static bool run(struct pd_duckdb *duckdb, const struct pd_parquet_table *table, const char *sql,
                struct result *result)
{
    duckdb->table = table;
    duckdb->ended = false;
    current = duckdb;
    return duckdb->query(duckdb->connection, sql, result);
}

perfdata_error *pd_duckdb_write(struct pd_duckdb *duckdb, const struct pd_parquet_table *table,
                                const struct pd_output_file *file)
{
    char *sql = sqlite3_mprintf(
        "COPY (%s) TO '/proc/self/fd/%d' (FORMAT parquet, COMPRESSION zstd, PARQUET_VERSION v2, "
        "ROW_GROUP_SIZE 262144, ROW_GROUP_SIZE_BYTES '16MB', USE_TMP_FILE false%s%q%s)",
        table->query, file->fd, table->fullness ? ", KV_METADATA {" PD_FULLNESS_KEY ": '" : "",
        table->fullness ?: "", table->fullness ? "'}" : "");
    TRY_ALLOC(sql);
    struct result result;
    bool failed = run(duckdb, table, sql, &result);
    perfdata_error *error = TAKE(duckdb->error);
    if (failed && !error)
        error = pd_error(PERFDATA_ERROR_SYSTEM,
                         "DuckDB cannot write %s (%s); check that its disk has free space, and "
                         "that DuckDB is version 1.2 or later",
                         file->path, duckdb->result_error(&result));
    duckdb->destroy_result(&result);
    sqlite3_free(sql);
    return error;
}

static perfdata_error *take_numbers(const struct pd_duckdb *duckdb, void *chunk,
                                    pd_numbers *numbers)
{
    const int64_t *data = duckdb->vector_get_data(duckdb->data_chunk_get_vector(chunk, 0));
    return VEC_APPEND(numbers, data, duckdb->data_chunk_get_size(chunk));
}

perfdata_error *pd_duckdb_ask(struct pd_duckdb *duckdb, const struct pd_parquet_table *table,
                              pd_numbers *numbers)
{
    TRY_ALLOC(table->query);
    struct result result;
    bool failed = run(duckdb, table, table->query, &result);
    perfdata_error *error = TAKE(duckdb->error);
    if (failed && !error)
        error = pd_error(PERFDATA_ERROR_FORMAT,
                         "DuckDB cannot read what the folder has of this recording (%s); if that "
                         "file is damaged, remove it",
                         duckdb->result_error(&result));
    for (void *chunk; !error && (chunk = duckdb->fetch_chunk(result));) {
        error = take_numbers(duckdb, chunk, numbers);
        duckdb->destroy_data_chunk(&chunk);
    }
    duckdb->destroy_result(&result);
    return error;
}

const char *pd_duckdb_escape(struct pd_arena *arena, const char *path)
{
    char *escaped = path ? pd_arena_alloc(arena, strlen("[*]") * strlen(path) + 1) : NULL;
    for (char *end = escaped; end && *path; path++) {
        if (strchr("*?[", *path))
            end = mempcpy(end, (char[]){'[', *path, ']'}, 3);
        else
            end = mempcpy(end, (char[]){*path, *path}, *path == '\'' ? 2 : 1);
    }
    return escaped;
}
