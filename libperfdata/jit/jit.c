#include "jit/jit.h"

#include <inttypes.h>
#include <stdio.h>

/* A piece has room for 64 views. A child takes over the nearest of its ancestors'. */
enum { MOST_VIEWS = 48, MOST_INHERITED = 32 };

static struct pd_jit_file *file_of(const struct pd_jit_view *view)
{
    return (struct pd_jit_file *)view->source;
}

perfdata_error *pd_jits_add_file(struct pd_jits *jits, struct pd_jit_file model,
                                 struct pd_jit_file **file)
{
    TRY(VEC_RESERVE(&jits->files, jits->files.count + 1));
    TRY_ALLOC(*file = malloc(sizeof **file));
    **file = model;
    TRY(VEC_PUSH(&jits->files, *file));
    return pd_strings_intern(&(*file)->source.strings, &(*file)->source.path);
}

perfdata_error *pd_jit_add_view(struct pd_jit *jit, struct pd_jit_file *file, bool inherited)
{
    jit->has_dump |= file->source.is_dump;
    return jit->views.count < MOST_VIEWS
               ? VEC_PUSH(&jit->views,
                          (struct pd_jit_view){.source = &file->source, .inherited = inherited})
               : NULL;
}

/* A process keeps its map across an exec, and several children can name one parent's. */
static perfdata_error *add_map(struct pd_jits *jits, struct pd_jit *jit, int32_t pid,
                               int32_t named_after, bool inherited)
{
    char path[32];
    snprintf(path, sizeof path, "/tmp/perf-%" PRId32 ".map", named_after);
    uint64_t key = (uint64_t)(uint32_t)pid << 32 | (uint32_t)named_after;
    struct pd_jit_file *file = pd_map_get_pointer(&jits->maps, key);
    if (!file) {
        /* This machine's file under an inner id is the process's only if they share /tmp. */
        struct pd_jit_file model = {
            .source.path = path,
            .living_pid = jit->lives ? pid : 0,
            .started_since = !inherited && (jit->object->started_since || pid != named_after),
            .supplied_only = pid != named_after,
        };
        TRY(pd_jits_add_file(jits, model, &file));
        TRY(pd_map_add_pointer(&jits->maps, key, file));
    }
    return pd_jit_add_view(jit, file, inherited);
}

static perfdata_error *add_inner_map(struct pd_jits *jits, struct pd_jit *jit, int32_t inner_pid)
{
    if (!inner_pid || inner_pid == jit->object->first.pid || jit->inner_pid)
        return NULL;
    jit->inner_pid = inner_pid;
    return add_map(jits, jit, jit->object->first.pid, inner_pid, false);
}

static perfdata_error *jit_of(struct pd_jits *jits, const struct pd_object *object,
                              struct pd_jit **result)
{
    if ((*result = pd_jit_of(jits, object->id)))
        return NULL;
    TRY(VEC_EXTEND(&jits->by_object, (size_t)object->id + 1));
    struct pd_jit *jit = *result = calloc(1, sizeof *jit);
    TRY_ALLOC(jits->by_object.items[object->id] = jit);
    jit->object = object;
    int32_t inner_pid, pid = object->first.pid;
    TRY(pd_living_process(jits->finder, object, &inner_pid));
    jit->lives = inner_pid;
    TRY(add_map(jits, jit, pid, pid, false));
    TRY(add_inner_map(jits, jit, inner_pid));
    /* A process that was forked before the recording may still run its parent's code. */
    return object->earlier_parent > 1
               ? add_map(jits, jit, object->earlier_parent, object->earlier_parent, true)
               : NULL;
}

/* A program that still runs has described all code that the samples so far can be in. */
static perfdata_error *update(struct pd_jits *jits, struct pd_jit_view *view, uint64_t time)
{
    struct pd_jit_file *file = file_of(view);
    size_t codes = file->source.codes.count, written = view->written;
    uint64_t input = jits->live ? jits->input : 1;
    if (file->input_at_reading != input) {
        file->input_at_reading = input;
        TRY(pd_jit_file_read(file, jits->finder, !jits->live));
    }
    TRY(pd_jit_view_advance(view, time));
    jits->epoch += file->source.codes.count != codes || view->written != written;
    return NULL;
}

static perfdata_error *on_fork(struct pd_jits *jits, struct pd_jit *child,
                               const struct pd_jit_event *event)
{
    struct pd_jit *parent;
    TRY(jit_of(jits, event->parent, &parent));
    child->has_dump |= parent->has_dump;
    size_t taken = 0;
    for (enum pd_jit_rank rank = 0; rank < PD_JIT_RANKS; rank++) {
        VEC_FOREACH (view, &parent->views) {
            if (pd_jit_rank(view) != rank || taken++ >= MOST_INHERITED)
                continue;
            if (view->source->is_dump)
                TRY(update(jits, view, event->time));
            TRY(VEC_RESERVE(&child->views, child->views.count + 1));
            TRY(VEC_PUSH(&child->views, pd_jit_view_fork(view)));
        }
    }
    return NULL;
}

/* The name of a jitdump has the id that the process knows itself by. */
static perfdata_error *on_dump(struct pd_jits *jits, struct pd_jit *jit, const char *path)
{
    VEC_FOREACH (view, &jit->views)
        if (!strcmp(view->source->path, path) && !view->inherited)
            return NULL;
    if (jit->views.count >= MOST_VIEWS)
        return NULL;
    struct pd_jit_file *file;
    struct pd_jit_file model = {.source = {.is_dump = true, .path = path},
                                .living_pid = jit->lives ? jit->object->first.pid : 0};
    TRY(pd_jits_add_file(jits, model, &file));
    TRY(pd_jit_add_view(jit, file, false));
    int32_t named_after = (int32_t)strtol(basename(path) + strlen("jit-"), NULL, 10);
    jits->epoch++;
    return named_after == jit->object->earlier_parent ? NULL
                                                      : add_inner_map(jits, jit, named_after);
}

perfdata_error *pd_jits_apply(struct pd_jits *jits, const struct pd_jit_event *event)
{
    struct pd_jit *jit;
    TRY(jit_of(jits, event->jit, &jit));
    if (event->kind == PD_JIT_FORKED)
        return on_fork(jits, jit, event);
    if (event->kind == PD_JIT_ANNOUNCED)
        return on_dump(jits, jit, event->path);
    VEC_FOREACH (view, &jit->views) {
        if (event->kind == PD_JIT_REPLACED) {
            pd_jit_view_free(view);
        } else if (view->source->is_dump) {
            TRY(update(jits, view, event->time));
            TRY(pd_space_erase(&view->current, event->start, event->end));
        }
    }
    return NULL;
}

perfdata_error *pd_jits_advance(struct pd_jits *jits, const struct pd_memory_map *memory_map)
{
    struct pd_jit *jit = memory_map->jit ? pd_jit_of(jits, memory_map->jit->id) : NULL;
    if (jit && (jit->runtime || jit->has_dump))
        VEC_FOREACH (view, &jit->views)
            TRY(update(jits, view, jits->now));
    return NULL;
}

/* Whether the process has a jitdump with times, and all such have run out. */
static bool is_past_dumps(const struct pd_jit *jit)
{
    bool any = false;
    VEC_FOREACH (view, &jit->views) {
        if (pd_jit_rank(view) == PD_JIT_OWN_DUMP && view->written < view->source->codes.count)
            return false;
        any |= pd_jit_rank(view) == PD_JIT_OWN_DUMP && view->source->timed;
    }
    return any;
}

/* A runtime can give up its jitdump and go on with its map, which then knows what replaces the
 * dump's last code at an address, but not always whether it has yet. */
static uint32_t newer_in_map(const struct pd_jit *jit, uint64_t address, uint32_t piece)
{
    VEC_FOREACH (view, &jit->views) {
        uint32_t number =
            pd_jit_rank(view) == PD_JIT_OWN_MAP ? pd_jit_latest(view->source, address) : 0;
        const struct pd_jit_code *code = number ? pd_jit_code(view->source, number) : NULL;
        if (code && code->reused && strcmp(code->name, pd_piece_code(jit, piece)->name) != 0)
            return number <= view->written ? pd_piece_of(jit, view, number) : 0;
    }
    return piece;
}

/* A source that has the address but is in doubt does not pass it on. */
static perfdata_error *ask_views(struct pd_jits *jits, struct pd_jit *jit, uint64_t address,
                                 bool only_timed, uint32_t *piece)
{
    for (enum pd_jit_rank rank = 0; rank < PD_JIT_RANKS; rank++) {
        VEC_FOREACH (view, &jit->views) {
            if (pd_jit_rank(view) != rank || (only_timed && !view->source->timed))
                continue;
            uint32_t number, changes = view->changes;
            TRY(pd_jit_view_find(view, address, &number));
            jits->epoch += view->changes != changes;
            *piece = pd_piece_of(jit, view, number);
            if (*piece || (!view->source->timed && pd_jit_latest(view->source, address)))
                return NULL;
        }
    }
    return NULL;
}

static perfdata_error *find_piece(struct pd_jits *jits, struct pd_jit *jit, uint64_t address,
                                  bool only_timed, uint32_t *piece)
{
    TRY(ask_views(jits, jit, address, only_timed, piece));
    if (*piece && jit->has_dump && !only_timed && is_past_dumps(jit)) {
        if (pd_piece_source(jit, *piece)->is_dump)
            *piece = newer_in_map(jit, address, *piece);
        jit->past_dump += !*piece || pd_jit_rank(&jit->views.items[*piece >> PD_JIT_NUMBER_BITS]) ==
                                         PD_JIT_OWN_MAP;
    }
    return NULL;
}

/* .NET maps its precompiled code from files of Windows's format. */
static perfdata_error *has_own_names(struct pd_jits *jits, const struct pd_object *object,
                                     bool *has_names)
{
    struct pd_binary *binary;
    TRY(pd_finder_binary(jits->finder, object, &binary));
    TRY(pd_binary_search(binary));
    *has_names = binary->file.path ||
                 (binary->unreadable != ENOEXEC && !pd_ends_with(binary->plain_path, ".dll") &&
                  !pd_ends_with(object->path, " (deleted)"));
    return NULL;
}

perfdata_error *pd_jits_find(struct pd_jits *jits, const struct pd_memory_map *memory_map,
                             const struct pd_mapping *mapping, uint64_t address, uint32_t *piece)
{
    bool has_names = false;
    *piece = 0;
    if (!memory_map->jit)
        return NULL;
    if (mapping->object)
        TRY(has_own_names(jits, mapping->object, &has_names));
    if (has_names && !memory_map->has_jitdump)
        return NULL;
    struct pd_jit *jit;
    TRY(jit_of(jits, memory_map->jit, &jit));
    if (!jit->runtime) {
        jit->runtime = pd_runtime_of(memory_map->code);
        TRY(pd_jits_advance(jits, memory_map));
    }
    jit->in_pid_namespace |= memory_map->in_pid_namespace;
    return find_piece(jits, jit, address, has_names, piece);
}

bool pd_jits_want_samples(const struct pd_jits *jits, const struct pd_memory_map *memory_map)
{
    const struct pd_jit *jit = memory_map->jit ? pd_jit_of(jits, memory_map->jit->id) : NULL;
    if (!jit || !jit->runtime)
        return false;
    VEC_FOREACH (view, &jit->views)
        if (pd_jit_is_cut(view->source))
            return true;
    return jit->runtime->writes_snapshot;
}

perfdata_error *pd_jits_note_sample(struct pd_jits *jits, const uint32_t *frames, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        TRY(VEC_EXTEND(&jits->seen, (size_t)frames[i] + 1));
        struct pd_jit_seen *seen = &jits->seen.items[frames[i]];
        *seen = (struct pd_jit_seen){seen->first ?: jits->now, jits->now};
    }
    return NULL;
}

perfdata_error *pd_jits_recall(struct pd_jits *jits, const struct pd_object *object,
                               const char *dump_path)
{
    struct pd_jit *jit;
    TRY(jit_of(jits, object, &jit));
    jit->runtime = pd_runtime_of(NULL);
    if (dump_path)
        TRY(on_dump(jits, jit, dump_path));
    VEC_FOREACH (view, &jit->views)
        TRY(update(jits, view, 0));
    return NULL;
}

void pd_jits_free(struct pd_jits *jits)
{
    VEC_FOREACH (jit, &jits->by_object) {
        if (!*jit)
            continue;
        VEC_FOREACH (view, &(*jit)->views)
            pd_jit_view_free(view);
        VEC_FREE(&(*jit)->views);
        free(*jit);
    }
    VEC_FOREACH (file, &jits->files) {
        pd_jit_file_free(*file);
        free(*file);
    }
    VEC_FREE(&jits->by_object);
    VEC_FREE(&jits->files);
    VEC_FREE(&jits->seen);
    pd_map_free(&jits->maps);
}
