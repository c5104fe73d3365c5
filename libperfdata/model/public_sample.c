#include "model/public_sample.h"

static perfdata_error *add_frames(struct pd_shown_sample *shown, const struct pd_profile *profile,
                                  const struct pd_frame *frame, bool is_joined)
{
    enum perfdata_inferred inferred = frame->inference & PD_RESTORED ? PERFDATA_RESTORED
                                      : is_joined && frame->kind != PD_FRAME_LABEL
                                          ? PERFDATA_JOINED
                                          : PERFDATA_RECORDED;
    for (uint32_t level = 0; level < frame->levels; level++) {
        struct pd_location location = profile->locations.items[frame->first_location + level];
        TRY(VEC_PUSH(&shown->frames,
                     (struct perfdata_frame){
                         .function = profile->functions.items[location.function].name,
                         .object = pd_object_of(profile, frame->object)->path,
                         .file = pd_strings_get(&profile->paths, location.file),
                         .line = location.line,
                         .kind = frame->kind,
                         .inlined = level + 1 < frame->levels,
                         .offset = frame->kind == PD_FRAME_LABEL ? 0 : frame->offset,
                         .elf_address = frame->elf_address,
                         .short_function = profile->functions.items[location.function].short_name,
                         .inferred = inferred,
                     }));
    }
    return NULL;
}

perfdata_error *pd_show_sample(struct pd_shown_sample *shown, const struct pd_profile *profile,
                               const struct pd_sample *sample, const char *event,
                               const struct pd_task *task)
{
    shown->frames.count = shown->pointers.count = 0;
    bool is_joined = false;
    for (uint32_t stack = sample->stack; stack; stack = profile->stacks.items[stack].parent) {
        const struct pd_frame *frame = &profile->frames.items[profile->stacks.items[stack].frame];
        TRY(add_frames(shown, profile, frame, is_joined));
        is_joined |= frame->inference & PD_JOINED;
    }
    VEC_FOREACH (frame, &shown->frames)
        TRY(VEC_PUSH(&shown->pointers, frame));
    TRY(VEC_PUSH(&shown->pointers, NULL));
    shown->sample = (struct perfdata_sample){
        .event = event,
        .time_ns = sample->time_ns == PD_UNKNOWN ? 0 : sample->time_ns,
        .period = sample->period,
        .pid = pd_known_or_minus_one(task->pid),
        .tid = pd_known_or_minus_one(task->tid),
        .cpu = sample->cpu,
        .comm = task->comm,
        .frames = shown->pointers.items,
        .depth = shown->frames.count,
    };
    return NULL;
}

void pd_shown_sample_free(struct pd_shown_sample *shown)
{
    VEC_FREE(&shown->frames);
    VEC_FREE(&shown->pointers);
}
