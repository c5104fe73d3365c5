/* Adds recordings to the folder of a Parquet export.
 *
 * A recording's samples come last, so whoever sees them sees all that they refer to. What a killed
 * export leaves of the other tables counts for nothing, and the next try writes over it. A fuller
 * copy takes the names of the one that is there, so a reader finds either and never both. If it has
 * another hash, the old one is emptied just before. */
#include "base/file.h"
#include "export/fleet_tables.h"
#include "format/reader.h"
#include "store/contents.h"
#include "store/handle.h"

#include <inttypes.h>
#include <perfdata/export.h>
#include <time.h>

/* One recording on its way out. */
struct shipment {
    const struct perfdata_parquet_options *options;
    struct pd_duckdb *duckdb;
    const struct pd_fleet_folder *folder;
    perfdata_selection *selection;

    struct pd_fleet_tables tables;
    struct pd_fleet_copies copies;
    int64_t origin; /* the key of its leading sample, or 0 */
    const char *name, *date;
    const char *earlier_row; /* SQL for that of the copy in the folder; NULL if there is none */
    struct pd_arena arena;
};

static void free_shipment(struct shipment *shipment)
{
    pd_fleet_tables_free(&shipment->tables);
    pd_fleet_copies_free(&shipment->copies);
    pd_arena_free(&shipment->arena);
    perfdata_selection_free(shipment->selection);
}

static struct pd_fleet_file file_in(const struct shipment *shipment, const char *table,
                                    const char *name)
{
    return (struct pd_fleet_file){shipment->folder, table, shipment->date, name};
}

static perfdata_error *note_header(void *context, const struct pd_value *values)
{
    struct shipment *shipment = context;
    const struct pd_header_fact *field = (const void *)values;
    if (pd_same_text(pd_string_of(field->name), PD_LEADING_SAMPLE))
        shipment->origin = pd_text_key(pd_string_of(field->value));
    if (pd_same_text(pd_string_of(field->name), PD_OMITTED_HEADER))
        shipment->tables.fullness.measures[PD_HAS_WHOLE_HEADER] = false;
    return NULL;
}

static const char *name_of_key(struct shipment *shipment, int64_t key)
{
    return pd_arena_printf(&shipment->arena, "%016" PRIx64, key);
}

static perfdata_error *identify(struct shipment *shipment)
{
    perfdata_selection *selection = shipment->selection;
    struct pd_fleet_tables *tables = &shipment->tables;
    *tables = (struct pd_fleet_tables){
        .selection = selection,
        .interval_ns = shipment->options->interval_ns,
        .with_arguments = shipment->options->with_arguments,
        .date_ns = pd_integer_of(selection->snapshot->recording.description.date_ns)};
    TRY(pd_recording_key(selection->snapshot, &tables->key));
    TRY(pd_fleet_tables_init(tables));
    TRY(pd_visit_facts(selection->db, *selection->recordings.items, PD_FACT_HEADER, note_header,
                       shipment));
    TRY_ALLOC(shipment->name = name_of_key(shipment, tables->key));
    shipment->copies =
        (struct pd_fleet_copies){.duckdb = shipment->duckdb,
                                 .folder = shipment->folder,
                                 .name = shipment->name,
                                 .has_original_hash = pd_has_original_hash(&tables->fullness)};
    if (shipment->origin)
        TRY_ALLOC(shipment->copies.origin = name_of_key(shipment, shipment->origin));
    return NULL;
}

static const struct pd_fleet_copy *copy_with_own_hash(const struct shipment *shipment)
{
    VEC_FOREACH (copy, &shipment->copies.list)
        if (!strcmp(copy->name, shipment->name))
            return copy;
    return NULL;
}

/* The date of most recordings is that of their file, which a later copy has lost. */
static perfdata_error *follow_earlier(struct shipment *shipment, const struct pd_fleet_copy *copy,
                                      bool is_own)
{
    AUTO(pd_strings_free) struct pd_strings dates = {0};
    AUTO_VEC pd_numbers times = {0};
    struct pd_fleet_file file = {shipment->folder, "recordings", copy->date, copy->name};
    shipment->date = is_own ? copy->date : shipment->date;
    TRY(pd_fleet_find_dates(file, &dates));
    if (!pd_strings_find(&dates, copy->date))
        return NULL;
    TRY_ALLOC(shipment->earlier_row = pd_fleet_reader(&shipment->arena, file));
    const char *query =
        pd_arena_printf(&shipment->arena, "SELECT wall_time_ns FROM %s", shipment->earlier_row);
    TRY(pd_duckdb_ask(shipment->duckdb, &(struct pd_parquet_table){.query = query}, &times));
    if (is_own && times.count)
        shipment->tables.date_ns = *times.items;
    return NULL;
}

static perfdata_error *find_place(struct shipment *shipment)
{
    char date[32];
    time_t seconds = (time_t)(shipment->tables.date_ns / 1000000000);
    struct tm parts = {0};
    gmtime_r(&seconds, &parts);
    strftime(date, sizeof date, "%Y-%m-%d", &parts);
    TRY(pd_copy_text(&shipment->arena, date, &shipment->date));
    const struct pd_fleet_copy *own = copy_with_own_hash(shipment);
    const struct pd_fleet_copy *earlier = own ?: shipment->copies.list.items;
    return earlier ? follow_earlier(shipment, earlier, own) : NULL;
}

/* More samples that pass one filter need not include those that passed another. */
static bool outdoes_copies(const struct shipment *shipment)
{
    const struct pd_fullness *fullness = &shipment->tables.fullness;
    const struct pd_fleet_copy *own = copy_with_own_hash(shipment);
    uint64_t all = 0, kept = fullness->measures[PD_SAMPLES_KEPT];
    VEC_FOREACH (event, &shipment->selection->snapshot->recording.events)
        all += event->cost.samples;
    if (own && kept < all && kept != (uint64_t)own->fullness.measures[PD_SAMPLES_KEPT])
        return false;
    VEC_FOREACH (copy, &shipment->copies.list)
        if (!pd_is_fuller(fullness, &copy->fullness))
            return false;
    return true;
}

/* An export that gives no label, or no tags at all, leaves those that are there. */
static perfdata_error *start_row(struct shipment *shipment, struct pd_parquet_table *table)
{
    *table = pd_recordings_table(&shipment->tables);
    if (shipment->earlier_row)
        TRY_ALLOC(table->query = pd_arena_printf(
                      &shipment->arena,
                      "SELECT given.* REPLACE (coalesce(given.label, earlier.label) AS label, "
                      "if(cardinality(given.tags) = 0, coalesce(earlier.tags, given.tags), "
                      "given.tags) AS tags) "
                      "FROM (%s) given LEFT JOIN %s earlier ON true",
                      table->query, shipment->earlier_row));
    return NULL;
}

/* A try that was killed may have left its row under another date. */
static perfdata_error *write_row(struct shipment *shipment)
{
    AUTO(pd_strings_free) struct pd_strings dates = {0};
    struct pd_fleet_file file = file_in(shipment, "recordings", shipment->name);
    TRY(pd_fleet_find_dates(file, &dates));
    VEC_FOREACH (date, &dates.list)
        if (strcmp(*date, file.date) != 0)
            TRY(pd_fleet_file_remove(
                (struct pd_fleet_file){file.folder, file.table, *date, file.name}));
    struct pd_parquet_table table;
    TRY(start_row(shipment, &table));
    return pd_fleet_file_write(file, shipment->duckdb, &table, true);
}

static perfdata_error *update_row(struct shipment *shipment, bool *is_changed)
{
    *is_changed = true;
    if (shipment->earlier_row) {
        AUTO_VEC pd_numbers changes = {0};
        struct pd_parquet_table table;
        TRY(start_row(shipment, &table));
        table.query =
            pd_arena_printf(&shipment->arena,
                            "SELECT 1::BIGINT FROM (SELECT label, tags, command_line FROM (%s) "
                            "EXCEPT SELECT label, tags, command_line FROM %s)",
                            table.query, shipment->earlier_row);
        TRY(pd_duckdb_ask(shipment->duckdb, &table, &changes));
        *is_changed = changes.count;
    }
    return *is_changed ? write_row(shipment) : NULL;
}

/* Another try may have other names or filters, so these files are named after what they hold. */
static perfdata_error *write_names(struct shipment *shipment)
{
    struct pd_arena *arena = &shipment->arena;
    const char *origin = shipment->copies.origin;
    const char *stem =
        pd_arena_printf(arena, "%s-%016" PRIx64, shipment->name, shipment->tables.keys_hash);
    TRY_ALLOC(stem);
    const char *name = origin ? pd_arena_printf(arena, "%s-%s", stem, origin) : stem;
    TRY_ALLOC(name);
    struct pd_parquet_table table = pd_frames_table(&shipment->tables);
    TRY(pd_fleet_file_write(file_in(shipment, "frames", name), shipment->duckdb, &table, false));
    bool has_more = true;
    for (size_t part = 1; has_more; part++) {
        TRY(pd_stacks_table(&shipment->tables, &table, &has_more));
        TRY_ALLOC(name = pd_arena_printf(arena, "%s-%zu", stem, part));
        TRY(pd_fleet_file_write(file_in(shipment, "stacks", name), shipment->duckdb, &table, true));
    }
    return NULL;
}

static perfdata_error *mark_cut(struct shipment *shipment)
{
    struct pd_parquet_table table = {
        .query = pd_arena_printf(&shipment->arena, "SELECT '%" PRId64 "'::BIGINT AS recording_hash",
                                 shipment->tables.key)};
    TRY_ALLOC(table.query);
    return pd_fleet_file_write(file_in(shipment, "cuts", shipment->copies.origin), shipment->duckdb,
                               &table, false);
}

static perfdata_error *write_copy(struct shipment *shipment, bool *is_placed)
{
    struct pd_fleet_copies *copies = &shipment->copies;
    AUTO(pd_output_close) struct pd_output_file samples = {0};
    TRY(write_names(shipment));
    if (copies->origin && !copies->has_original_hash)
        TRY(mark_cut(shipment));
    struct pd_parquet_table table = pd_samples_table(&shipment->tables);
    TRY_ALLOC(table.fullness = pd_fullness_text(&shipment->arena, &shipment->tables.fullness));
    TRY(pd_fleet_part_write(&samples, file_in(shipment, "samples", shipment->name),
                            shipment->duckdb, &table));
    TRY(write_row(shipment));
    const struct pd_fleet_copy *own = copy_with_own_hash(shipment);
    VEC_FOREACH (copy, &copies->list)
        if (copy != own)
            TRY(pd_fleet_copy_empty(copies, copy));
    return pd_fleet_part_place(&samples, own || copies->has_empty_file, is_placed);
}

static int is_wait_cancelled(void *context)
{
    const struct shipment *shipment = context;
    const struct perfdata_parquet_options *options = shipment->options;
    struct pd_stop stop = shipment->selection->stop;
    return (options->waiting && options->waiting(options->context)) ||
           (stop.wanted && stop.wanted(stop.context));
}

static perfdata_error *ship(struct shipment *shipment, struct perfdata_parquet_result *counts)
{
    TRY(identify(shipment));
    if (!shipment->tables.fullness.measures[PD_SAMPLES_KEPT])
        return NULL;
    AUTO_CLOSE int lock = -1;
    int64_t keys[] = {shipment->tables.key, shipment->origin ?: shipment->tables.key};
    TRY(pd_fleet_folder_lock(shipment->folder, keys, (struct pd_stop){is_wait_cancelled, shipment},
                             &lock));
    TRY(pd_fleet_copies_find(&shipment->copies));
    TRY(find_place(shipment));
    bool is_changed = false;
    if (outdoes_copies(shipment))
        TRY(write_copy(shipment, &is_changed));
    else if (copy_with_own_hash(shipment))
        TRY(update_row(shipment, &is_changed));
    *(!is_changed                   ? &counts->present
      : shipment->copies.list.count ? &counts->updated
                                    : &counts->added) += 1;
    return NULL;
}

static perfdata_error *export_recording(perfdata_db *db, int64_t id,
                                        const struct perfdata_filter *filter, struct shipment model,
                                        struct perfdata_parquet_result *counts)
{
    AUTO(free_shipment) struct shipment shipment = model;
    TRY(pd_select_recording(db, id, filter, &shipment.selection));
    TRY(pd_selection_load(shipment.selection));
    return ship(&shipment, counts);
}

static perfdata_error *check_options(const struct perfdata_parquet_options *options,
                                     const struct perfdata_filter *filter,
                                     const struct perfdata_parquet_result *result)
{
    if (result && result->size < sizeof result->size)
        return pd_error(PERFDATA_ERROR_ARGUMENT, "the result has no size; set it with sizeof");
    if (options->interval_ns > INT64_MAX)
        return pd_error(PERFDATA_ERROR_ARGUMENT, "the interval is too long; a day is plenty");
    if (options->mode & ~(unsigned)DEFFILEMODE)
        return pd_error(PERFDATA_ERROR_ARGUMENT,
                        "the mode may only allow reading and writing, as 644 does");
    if (pd_same_text(filter->event, "wall"))
        return pd_error(PERFDATA_ERROR_ARGUMENT,
                        "wall is a sum of two events; leave out --event to export both");
    return pd_refuse_keys(filter, "Parquet, which has a column for each key");
}

perfdata_error *perfdata_export_parquet(perfdata_db *db, const char *path,
                                        const struct perfdata_parquet_options *given,
                                        struct perfdata_parquet_result *result)
{
    struct perfdata_parquet_options options;
    struct perfdata_filter filter;
    TRY(pd_copy_options(&options, sizeof options, given));
    TRY(pd_copy_options(&filter, sizeof filter, options.filter));
    TRY(check_options(&options, &filter, result));
    filter.size = sizeof filter;
    struct pd_choice choice = {.name = filter.recording, .tags = filter.tags};
    AUTO_VEC pd_recording_ids ids = {0};
    TRY(pd_db_find_recordings(db, choice, &ids));
    if (!ids.count)
        return pd_nothing_chosen(choice);
    AUTO(pd_duckdb_close) struct pd_duckdb *duckdb = NULL;
    AUTO(pd_fleet_folder_close)
    struct pd_fleet_folder folder = {.readers = db->readers, .mode = options.mode};
    TRY(pd_duckdb_open(options.duckdb, &duckdb));
    TRY(pd_fleet_folder_open(&folder, path));
    struct perfdata_parquet_result counts = {.size = result ? result->size : 0};
    struct shipment model = {.options = &options, .duckdb = duckdb, .folder = &folder};
    VEC_FOREACH (id, &ids)
        TRY(export_recording(db, *id, &filter, model, &counts));
    if (!counts.added && !counts.present && !counts.updated)
        return pd_error(
            PERFDATA_ERROR_ARGUMENT,
            "there is no sample to export; `perfdata report` with the same filters says why");
    if (result && result->size < sizeof counts) /* its caller knows no more than these */
        counts.added += counts.updated;
    if (result)
        memcpy(result, &counts, MIN(result->size, sizeof counts));
    return NULL;
}
