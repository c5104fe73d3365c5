/* The list of tracks; and which of them the filter chooses, and what each cost in some time. */
#include "base/sort.h"
#include "names/short_commands.h"
#include "view/answer.h"

/* The track that made a task's process, or -1. */
static int64_t parent_of(const struct pd_tracks *tracks, const struct pd_task *task)
{
    const struct pd_life *lives = tracks->selection->snapshot->lives.items;
    uint32_t process = lives[task->life].process, maker = lives[process].parent;
    return maker && lives[maker].process < process ? (int64_t)tracks->of_task[lives[maker].task]
                                                   : -1;
}

/* The last that its thread had; may be NULL. */
static const char *command_of(const struct pd_tracks *tracks, const struct pd_task *task)
{
    const struct pd_snapshot *snapshot = tracks->selection->snapshot;
    return task->life ? snapshot->tasks.items[snapshot->lives.items[task->life].task].command
                      : task->command;
}

/* Sets one for each track, which is empty if it has none. */
static perfdata_error *shorten_commands(const struct pd_tracks *tracks, struct pd_arena *arena,
                                        char **commands)
{
    enum { ROOM = 36 };
    for (size_t i = 0; i < tracks->list.count; i++) {
        const char *command = command_of(tracks, tracks->list.items[i].task) ?: "";
        TRY_ALLOC(commands[i] = pd_arena_copy(arena, command, strlen(command)));
    }
    return pd_shorten_commands(commands, tracks->list.count, ROOM);
}

static perfdata_error *put_track(const struct pd_tracks *tracks, const struct pd_track *track,
                                 const char *short_command, struct pd_strings *names,
                                 struct pd_json *json)
{
    const struct pd_task *task = track->task;
    uint32_t comm, process_comm, command, brief;
    TRY(pd_strings_add(names, task->comm, &comm));
    TRY(pd_strings_add(names, task->process_comm, &process_comm));
    TRY(pd_strings_add(names, command_of(tracks, task), &command));
    TRY(pd_strings_add(names, command ? short_command : NULL, &brief));
    pd_json_unsigned(json, NULL, track - tracks->list.items);
    pd_json_integer(json, NULL, pd_known_or_minus_one(task->pid));
    pd_json_integer(json, NULL, pd_known_or_minus_one(task->tid));
    pd_json_integer(json, NULL, parent_of(tracks, task));
    uint64_t record[] = {task->process,
                         comm,
                         process_comm,
                         command,
                         brief,
                         track->first,
                         track->last,
                         track->cost.period,
                         track->pauses.count,
                         track->spans.count};
    for (size_t i = 0; i < COUNT_OF(record); i++)
        pd_json_unsigned(json, NULL, record[i]);
    return NULL;
}

perfdata_error *pd_answer_tracks(const struct pd_answer *answer)
{
    const struct pd_tracks *tracks = &answer->cached->tracks;
    AUTO(pd_strings_free) struct pd_strings names = {0};
    AUTO_FREE char **commands = calloc(tracks->list.count + 1, sizeof *commands);
    TRY_ALLOC(commands);
    TRY(shorten_commands(tracks, &answer->question->arena, commands));
    pd_json_array(answer->json, "tracks");
    VEC_FOREACH (track, &tracks->list)
        if (track->first <= track->last)
            TRY(put_track(tracks, track, commands[track - tracks->list.items], &names,
                          answer->json));
    pd_json_end(answer->json);
    pd_json_texts(answer->json, "names", names.list.items, names.list.count);
    return NULL;
}

static uint64_t cost_between(const struct pd_track *track, uint64_t start, uint64_t end)
{
    uint64_t cost = 0;
    if (start <= track->first && end > track->last)
        return track->cost.period;
    for (size_t i = PD_FIRST_REACHING(&track->ticks, start);
         i < track->ticks.count && track->ticks.items[i].time < end; i++) {
        struct pd_tick tick = track->ticks.items[i];
        if (!tick.lasts)
            cost += tick.time >= start ? tick.period : 0;
        else if (tick.time + tick.period > start)
            cost += MIN(tick.time + tick.period, end) - MAX(tick.time, start);
    }
    return cost;
}

/* What each held when all together held most. */
static void add_peak(const struct pd_tracks *tracks, uint64_t start, uint64_t end, uint64_t *costs)
{
    const struct pd_memory_change *changes = tracks->memory.items;
    size_t up_to = 0;
    int64_t bytes = 0, most = -1;
    for (size_t i = 0; i < tracks->memory.count && changes[i].time < end; i++) {
        bytes += changes[i].bytes;
        uint64_t next = i + 1 < tracks->memory.count ? changes[i + 1].time : UINT64_MAX;
        if (next > MAX(changes[i].time, start) && bytes > most) {
            most = bytes;
            up_to = i + 1;
        }
    }
    while (up_to--)
        costs[changes[up_to].track] += changes[up_to].bytes;
}

perfdata_error *pd_answer_threads(const struct pd_answer *answer)
{
    const struct pd_tracks *tracks = &answer->cached->tracks;
    AUTO(pd_filter_free) struct perfdata_filter scope = {0};
    AUTO_FREE uint64_t *costs = calloc(tracks->list.count + 1, sizeof *costs);
    TRY_ALLOC(costs);
    TRY(pd_asked_filter(answer->question, PD_SCOPE, &scope));
    bool is_resident = tracks->selection->choice.is_resident && !tracks->selection->choice.at_end;
    if (is_resident)
        add_peak(tracks, scope.from_ns, scope.to_ns ?: UINT64_MAX, costs);
    for (size_t i = 0; !is_resident && i < tracks->list.count; i++)
        costs[i] = cost_between(&tracks->list.items[i], scope.from_ns, scope.to_ns ?: UINT64_MAX);
    pd_json_array(answer->json, "costs");
    for (size_t i = 0; i < tracks->list.count; i++)
        pd_json_unsigned(answer->json, NULL, costs[i]);
    pd_json_end(answer->json);
    pd_json_array(answer->json, "chosen");
    for (size_t i = 0; (scope.pids || scope.tids || scope.comms) && i < tracks->list.count; i++)
        if (pd_is_chosen_task(&scope, tracks->list.items[i].task))
            pd_json_unsigned(answer->json, NULL, i);
    pd_json_end(answer->json);
    return NULL;
}
