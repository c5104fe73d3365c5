/* The public entry to an import: all its inputs go into a database in one change. */
#include "import/options.h"
#include "import/recording.h"
#include "store/change.h"
#include "store/copy.h"
#include "store/write/save.h"

#include <sys/stat.h>

struct import {
    struct perfdata_import_options options;
    struct pd_change change;
    struct pd_symbol_cache *cache;
    pd_recording_ids new_ids;
};

static perfdata_error *add_what_was_given(const struct import *import, struct pd_sink *sink)
{
    struct pd_arena *texts = &sink->recording->texts.arena;
    struct pd_description *description = &sink->recording->description;
    if (import->options.label) {
        struct pd_trimmed label = pd_trim_label(import->options.label);
        description->label = pd_string(pd_arena_copy(texts, label.text, label.length));
        TRY_ALLOC(description->label.text);
    }
    if (import->options.cpu_time_ns)
        description->cpu_time_ns = pd_integer(import->options.cpu_time_ns);
    if (import->options.elapsed_ns || import->options.peak_memory_bytes)
        TRY(pd_sink_row(sink,
                        (struct pd_usage_row){pd_nonzero(import->options.elapsed_ns),
                                              pd_nonzero(import->options.peak_memory_bytes)}));
    for (const char *const *text = import->options.tags; text && *text; text++) {
        struct pd_tag tag = pd_split_tag(*text);
        const char *key = pd_arena_copy(texts, tag.key.text, tag.key.length);
        const char *value = pd_arena_copy(texts, tag.value.text, tag.value.length);
        TRY_ALLOC(key && value);
        TRY(pd_sink_row(sink,
                        (struct pd_tag_row){.key = pd_string(key), .value = pd_string(value)}));
    }
    return NULL;
}

static perfdata_error *import_recording(struct import *import, const char *path)
{
    AUTO(pd_saver_free) struct pd_saver saver = {0};
    TRY(pd_saver_begin(&saver, &import->change.store));
    saver.sink.readers = &import->change.target.readers;
    TRY(add_what_was_given(import, &saver.sink));
    TRY(pd_import_perf(&(struct pd_perf_import){
        .path = path, .options = &import->options, .sink = &saver.sink, .cache = import->cache}));
    pd_symbol_cache_tidy(import->cache);
    return VEC_PUSH(&import->new_ids, saver.recording.id);
}

static perfdata_error *copy_recording(struct import *import, const struct pd_copy_source *source,
                                      int64_t id)
{
    AUTO(pd_saver_free) struct pd_saver saver = {0};
    TRY(pd_saver_begin(&saver, &import->change.store));
    TRY(pd_copy_recording(source, id, &saver.sink, pd_change_hook(&import->change)));
    TRY(add_what_was_given(import, &saver.sink));
    TRY(saver.sink.finish(&saver.sink));
    struct perfdata_progress progress = {.path = import->change.subject,
                                         .recording_id = saver.recording.id,
                                         .samples =
                                             pd_integer_of(saver.recording.description.samples)};
    TRY(pd_tell_progress(import->options.progress, import->options.context, &progress));
    return VEC_PUSH(&import->new_ids, saver.recording.id);
}

static perfdata_error *import_database(struct import *import, const char *path)
{
    AUTO(pd_copy_close)
    struct pd_copy_source source = {.without_contents = import->options.code == PERFDATA_CODE_NONE};
    import->change.subject = path;
    TRY(pd_copy_open(&source, path, import->change.target.wait, pd_change_hook(&import->change)));
    VEC_FOREACH (id, &source.recordings)
        TRY(copy_recording(import, &source, *id));
    return NULL;
}

/* This must be known before the database is locked: closing any descriptor of it ends the lock. */
static perfdata_error *refuse_itself(const char *const *inputs, size_t count, const char *path)
{
    struct stat target, input;
    for (size_t i = 0; path && i < count && (i || !stat(path, &target)); i++)
        if (!stat(inputs[i], &input) && input.st_dev == target.st_dev &&
            input.st_ino == target.st_ino && perfdata_is_database(path))
            return pd_error(PERFDATA_ERROR_ARGUMENT,
                            "%s cannot be appended to itself; name another with -o", inputs[i]);
    return NULL;
}

static perfdata_error *import_all(struct import *import, const char *const *inputs, size_t count)
{
    TRY(pd_change_begin(&import->change));
    import->change.store.drops_command_line = import->change.target.path &&
                                              import->options.code == PERFDATA_CODE_NONE &&
                                              !import->options.with_arguments;
    for (size_t i = 0; i < count; i++)
        if (!strcmp(inputs[i], "-") || !access(inputs[i], F_OK)) /* else reading it says so */
            TRY(pd_target_restrict(&import->change.target, pd_readers_of(inputs[i])));
    if (import->options.spans && !access(import->options.spans, F_OK))
        TRY(pd_target_restrict(&import->change.target, pd_readers_of(import->options.spans)));
    if (count > 1)
        TRY(pd_symbol_cache_create(&import->cache));
    for (size_t i = 0; i < count; i++)
        TRY((perfdata_is_database(inputs[i]) ? import_database : import_recording)(import,
                                                                                   inputs[i]));
    return VEC_PUSH(&import->new_ids, 0);
}

perfdata_error *perfdata_import(const char *const *recordings, size_t count, const char *path,
                                const struct perfdata_import_options *given, perfdata_db **db)
{
    struct import import = {0};
    TRY(pd_settle_options(&import.options, given));
    TRY(pd_check_tags(import.options.tags));
    if (!count)
        return pd_error(PERFDATA_ERROR_ARGUMENT, "there is no recording to import; name one");
    if (import.options.spans && (count > 1 || perfdata_is_database(recordings[0])))
        return pd_error(
            PERFDATA_ERROR_ARGUMENT,
            "--spans belongs to one recording; give it when that is imported, and alone");
    if (import.options.existing == PERFDATA_EXISTING_APPEND)
        TRY(refuse_itself(recordings, count, path));
    import.change = (struct pd_change){
        .target = {.path = path, .existing = import.options.existing},
        .progress = import.options.progress,
        .context = import.options.context,
        .subject = recordings[0],
        .jobs = import.options.jobs,
    };
    perfdata_error *error = import_all(&import, recordings, count);
    pd_symbol_cache_free(import.cache);
    error = pd_change_end(&import.change, error, db);
    if (!error && db)
        (*db)->new_recordings = TAKE(import.new_ids.items);
    VEC_FREE(&import.new_ids);
    return error;
}
