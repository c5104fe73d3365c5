#include "store/change.h"

#include "base/progress.h"
#include "store/schema.h"
#include "store/views.h"

static perfdata_error *tell_of_wait(void *context, const char *path)
{
    const struct pd_change *change = context;
    return pd_tell_progress(change->progress, change->context,
                            &(struct perfdata_progress){.path = path, .waiting = true});
}

static perfdata_error *tell_of_work(void *context)
{
    const struct pd_change *change = context;
    return pd_tell_progress(change->progress, change->context,
                            &(struct perfdata_progress){.path = change->subject});
}

struct pd_pulse pd_change_pulse(struct pd_change *change)
{
    return (struct pd_pulse){.beat = tell_of_work, .context = change};
}

perfdata_error *pd_change_begin(struct pd_change *change)
{
    struct pd_target *target = &change->target;
    target->wait = (struct pd_lock_wait){.tell = tell_of_wait, .context = change};
    target->may_use_threads = change->jobs > 1;
    TRY(pd_target_open(target));
    TRY(target->is_new ? pd_schema_complete(target->sql)
                       : pd_upgrade(target->sql, target->path, pd_change_pulse(change)));
    TRY(pd_store_open(&change->store, target->sql,
                      (struct pd_writer_options){.jobs = change->jobs, .in_pages = target->vfs}));
    return target->is_new ? pd_writer_run(change->store.writer, pd_views_store) : NULL;
}

perfdata_error *pd_change_begin_existing(struct pd_change *change, const char *path)
{
    change->subject = change->target.path = path;
    change->target.existing = PERFDATA_EXISTING_APPEND;
    change->target.must_exist = true;
    return pd_change_begin(change);
}

perfdata_error *pd_change_end(struct pd_change *change, perfdata_error *error, perfdata_db **db)
{
    error = error ?: pd_store_flush(&change->store);
    error = error ?: pd_writer_finish(change->store.writer);
    pd_store_close(&change->store);
    if (!error && change->target.must_exist) /* an import has just had its last chance to cancel */
        error = tell_of_work(change);
    error = error ?: pd_target_commit(&change->target);
    if (!error && db)
        error = pd_target_handle(&change->target, db);
    return pd_target_close(&change->target, error);
}
