/* Adds recordings to the folder of a Parquet export.
 *
 * A recording's samples come last, so whoever sees them sees all that they refer to. What a killed
 * export leaves of the other tables counts for nothing, and the next try writes over it. A fuller
 * copy takes the names of the one that is there, so a reader finds either and never both. If it has
 * another hash, the old one is emptied just before. */
#include "base/file.h"
#include "export/fleet_tables.h"
#include "format/reader.h"
#include "store/read/handle.h"
#include "store/read/questions.h"

#include <inttypes.h>
#include <perfdata/export.h>
#include <time.h>

/* One recording on its way out. */
struct export_job {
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

static void free_job(struct export_job *job)
{
    pd_fleet_tables_free(&job->tables);
    pd_fleet_copies_free(&job->copies);
    pd_arena_free(&job->arena);
    perfdata_selection_free(job->selection);
}

static struct pd_fleet_file file_in(const struct export_job *job, const char *table,
                                    const char *name)
{
    return (struct pd_fleet_file){job->folder, table, job->date, name};
}

static perfdata_error *note_header(void *context, const struct pd_value *values)
{
    struct export_job *job = context;
    const struct pd_header_row *field = (const void *)values;
    if (pd_same_text(pd_string_of(field->name), PD_LEADING_SAMPLE))
        job->origin = pd_text_key(pd_string_of(field->value));
    if (pd_same_text(pd_string_of(field->name), PD_OMITTED_HEADER))
        job->tables.fullness.measures[PD_HAS_WHOLE_HEADER] = false;
    return NULL;
}

static const char *name_of_key(struct export_job *job, int64_t key)
{
    return pd_arena_printf(&job->arena, "%016" PRIx64, key);
}

static perfdata_error *identify(struct export_job *job)
{
    perfdata_selection *selection = job->selection;
    struct pd_fleet_tables *tables = &job->tables;
    *tables = (struct pd_fleet_tables){
        .selection = selection,
        .interval_ns = job->options->interval_ns,
        .with_arguments = job->options->with_arguments,
        .date_ns = pd_integer_of(selection->snapshot->recording.description.date_ns)};
    TRY(pd_recording_key(selection->snapshot, &tables->key));
    TRY(pd_fleet_tables_init(tables));
    TRY(pd_visit_rows(selection->db, *selection->recordings.items, PD_ROW_HEADER, note_header,
                      job));
    TRY_ALLOC(job->name = name_of_key(job, tables->key));
    job->copies =
        (struct pd_fleet_copies){.duckdb = job->duckdb,
                                 .folder = job->folder,
                                 .name = job->name,
                                 .has_original_hash = pd_has_original_hash(&tables->fullness)};
    if (job->origin)
        TRY_ALLOC(job->copies.origin = name_of_key(job, job->origin));
    return NULL;
}

static const struct pd_fleet_copy *copy_with_own_hash(const struct export_job *job)
{
    VEC_FOREACH (copy, &job->copies.list)
        if (!strcmp(copy->name, job->name))
            return copy;
    return NULL;
}

/* The date of most recordings is that of their file, which a later copy has lost. */
static perfdata_error *follow_earlier(struct export_job *job, const struct pd_fleet_copy *copy,
                                      bool is_own)
{
    AUTO(pd_strings_free) struct pd_strings dates = {0};
    AUTO_VEC pd_numbers times = {0};
    struct pd_fleet_file file = {job->folder, "recordings", copy->date, copy->name};
    job->date = is_own ? copy->date : job->date;
    TRY(pd_fleet_find_dates(file, &dates));
    if (!pd_strings_find(&dates, copy->date))
        return NULL;
    TRY_ALLOC(job->earlier_row = pd_fleet_reader(&job->arena, file));
    const char *query =
        pd_arena_printf(&job->arena, "SELECT wall_time_ns FROM %s", job->earlier_row);
    TRY(pd_duckdb_ask(job->duckdb, &(struct pd_parquet_table){.query = query}, &times));
    if (is_own && times.count)
        job->tables.date_ns = *times.items;
    return NULL;
}

static perfdata_error *find_place(struct export_job *job)
{
    char date[32];
    time_t seconds = (time_t)(job->tables.date_ns / 1000000000);
    struct tm parts = {0};
    gmtime_r(&seconds, &parts);
    strftime(date, sizeof date, "%Y-%m-%d", &parts);
    TRY(pd_copy_text(&job->arena, date, &job->date));
    const struct pd_fleet_copy *own = copy_with_own_hash(job);
    const struct pd_fleet_copy *earlier = own ?: job->copies.list.items;
    return earlier ? follow_earlier(job, earlier, own) : NULL;
}

/* More samples that pass one filter need not include those that passed another. */
static bool outdoes_copies(const struct export_job *job)
{
    const struct pd_fullness *fullness = &job->tables.fullness;
    const struct pd_fleet_copy *own = copy_with_own_hash(job);
    uint64_t all = 0, kept = fullness->measures[PD_SAMPLES_KEPT];
    VEC_FOREACH (event, &job->selection->snapshot->recording.events)
        all += event->cost.samples;
    if (own && kept < all && kept != (uint64_t)own->fullness.measures[PD_SAMPLES_KEPT])
        return false;
    VEC_FOREACH (copy, &job->copies.list)
        if (!pd_is_fuller(fullness, &copy->fullness))
            return false;
    return true;
}

/* An export that gives no label, or no tags at all, leaves those that are there. */
static perfdata_error *start_row(struct export_job *job, struct pd_parquet_table *table)
{
    *table = pd_recordings_table(&job->tables);
    if (job->earlier_row)
        TRY_ALLOC(table->query = pd_arena_printf(
                      &job->arena,
                      "SELECT given.* REPLACE (coalesce(given.label, earlier.label) AS label, "
                      "if(cardinality(given.tags) = 0, coalesce(earlier.tags, given.tags), "
                      "given.tags) AS tags) "
                      "FROM (%s) given LEFT JOIN %s earlier ON true",
                      table->query, job->earlier_row));
    return NULL;
}

/* A try that was killed may have left its row under another date. */
static perfdata_error *write_row(struct export_job *job)
{
    AUTO(pd_strings_free) struct pd_strings dates = {0};
    struct pd_fleet_file file = file_in(job, "recordings", job->name);
    TRY(pd_fleet_find_dates(file, &dates));
    VEC_FOREACH (date, &dates.list)
        if (strcmp(*date, file.date) != 0)
            TRY(pd_fleet_file_remove(
                (struct pd_fleet_file){file.folder, file.table, *date, file.name}));
    struct pd_parquet_table table;
    TRY(start_row(job, &table));
    return pd_fleet_file_write(file, job->duckdb, &table, true);
}

static perfdata_error *update_row(struct export_job *job, bool *is_changed)
{
    *is_changed = true;
    if (job->earlier_row) {
        AUTO_VEC pd_numbers changes = {0};
        struct pd_parquet_table table;
        TRY(start_row(job, &table));
        table.query =
            pd_arena_printf(&job->arena,
                            "SELECT 1::BIGINT FROM (SELECT label, tags, command_line FROM (%s) "
                            "EXCEPT SELECT label, tags, command_line FROM %s)",
                            table.query, job->earlier_row);
        TRY(pd_duckdb_ask(job->duckdb, &table, &changes));
        *is_changed = changes.count;
    }
    return *is_changed ? write_row(job) : NULL;
}

/* Another try may have other names or filters, so these files are named after what they hold. */
static perfdata_error *write_names(struct export_job *job)
{
    struct pd_arena *arena = &job->arena;
    const char *origin = job->copies.origin;
    const char *stem = pd_arena_printf(arena, "%s-%016" PRIx64, job->name, job->tables.keys_hash);
    TRY_ALLOC(stem);
    const char *name = origin ? pd_arena_printf(arena, "%s-%s", stem, origin) : stem;
    TRY_ALLOC(name);
    struct pd_parquet_table table = pd_frames_table(&job->tables);
    TRY(pd_fleet_file_write(file_in(job, "frames", name), job->duckdb, &table, false));
    bool has_more = true;
    for (size_t part = 1; has_more; part++) {
        TRY(pd_stacks_table(&job->tables, &table, &has_more));
        TRY_ALLOC(name = pd_arena_printf(arena, "%s-%zu", stem, part));
        TRY(pd_fleet_file_write(file_in(job, "stacks", name), job->duckdb, &table, true));
    }
    return NULL;
}

static perfdata_error *mark_cut(struct export_job *job)
{
    struct pd_parquet_table table = {
        .query = pd_arena_printf(&job->arena, "SELECT '%" PRId64 "'::BIGINT AS recording_hash",
                                 job->tables.key)};
    TRY_ALLOC(table.query);
    return pd_fleet_file_write(file_in(job, "cuts", job->copies.origin), job->duckdb, &table,
                               false);
}

/* A copy can gain them later, from a log, though its samples are no fuller. */
static perfdata_error *write_spans(struct export_job *job, bool replace, bool *is_placed)
{
    AUTO(pd_output_close) struct pd_output_file spans = {0};
    struct pd_parquet_table table = pd_spans_table(&job->tables);
    if (!job->tables.spans.count)
        return NULL;
    TRY(pd_fleet_part_write(&spans, file_in(job, "spans", job->name), job->duckdb, &table));
    return pd_fleet_part_place(&spans, replace, is_placed);
}

static perfdata_error *write_copy(struct export_job *job, bool *is_placed)
{
    struct pd_fleet_copies *copies = &job->copies;
    AUTO(pd_output_close) struct pd_output_file samples = {0};
    TRY(write_names(job));
    TRY(write_spans(job, true, &(bool){false}));
    if (copies->origin && !copies->has_original_hash)
        TRY(mark_cut(job));
    struct pd_parquet_table table = pd_samples_table(&job->tables);
    TRY_ALLOC(table.fullness = pd_fullness_text(&job->arena, &job->tables.fullness));
    TRY(pd_fleet_part_write(&samples, file_in(job, "samples", job->name), job->duckdb, &table));
    TRY(write_row(job));
    const struct pd_fleet_copy *own = copy_with_own_hash(job);
    VEC_FOREACH (copy, &copies->list)
        if (copy != own)
            TRY(pd_fleet_copy_empty(copies, copy));
    return pd_fleet_part_place(&samples, own || copies->has_empty_file, is_placed);
}

static int is_wait_cancelled(void *context)
{
    const struct export_job *job = context;
    const struct perfdata_parquet_options *options = job->options;
    struct pd_stop stop = job->selection->stop;
    return (options->waiting && options->waiting(options->context)) ||
           (stop.wanted && stop.wanted(stop.context));
}

static perfdata_error *add_to_folder(struct export_job *job, struct perfdata_parquet_result *counts)
{
    TRY(identify(job));
    if (!job->tables.fullness.measures[PD_SAMPLES_KEPT])
        return NULL;
    AUTO_CLOSE int lock = -1;
    int64_t keys[] = {job->tables.key, job->origin ?: job->tables.key};
    TRY(pd_fleet_folder_lock(job->folder, keys, (struct pd_stop){is_wait_cancelled, job}, &lock));
    TRY(pd_fleet_copies_find(&job->copies));
    TRY(find_place(job));
    bool is_changed = false, has_new_spans = false;
    if (outdoes_copies(job)) {
        TRY(write_copy(job, &is_changed));
    } else if (copy_with_own_hash(job)) {
        TRY(update_row(job, &is_changed));
        TRY(write_spans(job, false, &has_new_spans));
    }
    *(!is_changed && !has_new_spans ? &counts->present
      : job->copies.list.count      ? &counts->updated
                                    : &counts->added) += 1;
    return NULL;
}

static perfdata_error *export_recording(perfdata_db *db, int64_t id,
                                        const struct perfdata_filter *filter,
                                        struct export_job model,
                                        struct perfdata_parquet_result *counts)
{
    AUTO(free_job) struct export_job job = model;
    TRY(pd_select_recording(db, id, filter, &job.selection));
    TRY(pd_selection_load(job.selection));
    return add_to_folder(&job, counts);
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
    if (pd_same_text(filter->event, "wall") || pd_same_text(filter->event, "elapsed") ||
        pd_starts_with(filter->event ?: "", "resident"))
        return pd_error(PERFDATA_ERROR_ARGUMENT,
                        "%s is worked out from the recorded events, and Parquet holds only those; "
                        "leave out --event",
                        filter->event);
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
    struct export_job model = {.options = &options, .duckdb = duckdb, .folder = &folder};
    VEC_FOREACH (id, &ids)
        TRY(export_recording(db, *id, &filter, model, &counts));
    if (!counts.added && !counts.present && !counts.updated)
        return pd_error(
            PERFDATA_ERROR_ARGUMENT,
            "there is no sample to export; `perfdata report` with the same filters says why");
    if (result)
        memcpy(result, &counts, MIN(result->size, sizeof counts));
    return NULL;
}
