#include "import/events.h"

#include "unwind/unwind.h"

static perfdata_error *add_source(struct pd_events *events, struct pd_event_source source)
{
    TRY(VEC_PUSH(&events->sources, source));
    return VEC_PUSH(&events->recording->events, (struct pd_event){.derived = !source.attr});
}

static enum pd_role role_of(const struct pd_attr *attr)
{
    if (pd_starts_with(attr->name, "perfdata_") && strstr(attr->name, ":_loader"))
        return PD_ROLE_EXEC;
    static const struct {
        const char *prefix;
        enum pd_role role;
    } tracepoints[] = {
        {"sched:sched_switch", PD_ROLE_SWITCH},
        {"sched:sched_waking", PD_ROLE_WAKEUP},
        {"sched:sched_wakeup", PD_ROLE_WAKEUP}, /* and sched_wakeup_new */
        {"sched:sched_process_exec", PD_ROLE_EXEC},
        {"kmem:rss_stat", PD_ROLE_RSS},
        {"raw_syscalls:sys_enter", PD_ROLE_CALL_ENTRY},
        {"raw_syscalls:sys_exit", PD_ROLE_CALL_EXIT},
        {"syscalls:sys_enter_", PD_ROLE_CALL_ENTRY},
        {"syscalls:sys_exit_", PD_ROLE_CALL_EXIT},
    };
    for (size_t i = 0; attr->type == EVENT_TRACEPOINT && i < COUNT_OF(tracepoints); i++)
        if (pd_starts_with(attr->name, tracepoints[i].prefix))
            return tracepoints[i].role;
    bool each_time = !(attr->flags & ATTR_FREQUENCY) && attr->period == 1;
    if (attr->type == EVENT_SOFTWARE && each_time && attr->config == SOFTWARE_CONTEXT_SWITCHES)
        return PD_ROLE_SWITCH;
    bool is_fault = attr->config == SOFTWARE_PAGE_FAULTS || attr->config == SOFTWARE_MINOR_FAULTS ||
                    attr->config == SOFTWARE_MAJOR_FAULTS;
    if (attr->type == EVENT_SOFTWARE && is_fault && attr->sample_type & SAMPLE_ADDR &&
        !(attr->flags & ATTR_FREQUENCY))
        return PD_ROLE_FAULT;
    return pd_is_bpf_off_cpu(attr) ? PD_ROLE_BPF_OFF_CPU : PD_ROLE_NONE;
}

static perfdata_error *add_attr(struct pd_events *events, const struct pd_attr *attr)
{
    const struct pd_header *header = events->header;
    struct pd_event_source source = {
        .attr = attr,
        .tracepoint = pd_tracepoint(header, attr),
        .unwind = pd_can_unwind(header, attr, events->wanted) ? events->wanted
                                                              : pd_best_unwind(header, attr),
        .role = role_of(attr),
    };
    events->thinnable_roles |= pd_may_be_thinned(attr) ? BIT(source.role) : 0;
    TRY(add_source(events, source));
    return VEC_PUSH(&events->of_attr, events->sources.count);
}

/* Events keep the order in which they were asked for, since the first is shown by default. */
static perfdata_error *add_new_attrs(struct pd_events *events)
{
    while (events->of_attr.count < events->header->attrs.count)
        TRY(add_attr(events, events->header->attrs.items[events->of_attr.count]));
    return NULL;
}

perfdata_error *pd_event_of(struct pd_events *events, const struct pd_attr *attr, uint32_t *number)
{
    TRY(add_new_attrs(events));
    *number = events->of_attr.items[attr->index];
    return NULL;
}

perfdata_error *pd_off_cpu_event(struct pd_events *events, uint32_t *number)
{
    if (!events->off_cpu) {
        TRY(add_source(events, (struct pd_event_source){.unwind = PERFDATA_UNWIND_SKIP}));
        events->off_cpu = events->sources.count;
    }
    *number = events->off_cpu;
    return NULL;
}

perfdata_error *pd_events_check_unwind(const struct pd_events *events)
{
    const struct pd_header *header = events->header;
    enum perfdata_unwind mode = events->wanted;
    static const char *const needs[] = {
        [PERFDATA_UNWIND_DWARF] =
            "dwarf needs copies of the stack, from x86, Arm or RISC-V; record with "
            "`perf record --call-graph dwarf`",
        [PERFDATA_UNWIND_FP] =
            "fp needs copies of the stack, from x86, Arm or RISC-V; record with `perf "
            "record --call-graph dwarf`, or use kernel-fp",
        [PERFDATA_UNWIND_KERNEL_FP] = "kernel-fp needs the kernel's callchains; record with `perf "
                                      "record --call-graph fp` (-g)",
        [PERFDATA_UNWIND_LBR] = "lbr needs the processor's call stacks; record with `perf record "
                                "--call-graph lbr`",
    };
    VEC_FOREACH (attr, &header->attrs)
        if (pd_can_unwind(header, *attr, mode))
            return NULL;
    if (!needs[mode])
        return NULL;
    return pd_error(PERFDATA_ERROR_ARGUMENT, "%s: --unwind %s", header->path, needs[mode]);
}

/* Events are told apart by name, so a second one of a name becomes "NAME#2". The probes of
 * `perfdata record` are in a group with its pid, which would keep runs from being compared. */
static perfdata_error *name_event(struct pd_strings *texts, struct pd_map *uses, const char **name)
{
    AUTO(pd_arena_free) struct pd_arena scratch = {0};
    if (pd_starts_with(*name, "perfdata_") && strchr(*name, ':'))
        TRY_ALLOC(*name = pd_arena_printf(&scratch, "probe%s", strchr(*name, ':')));
    TRY(pd_strings_intern_valid(texts, name));
    uint64_t count = pd_map_get(uses, (uintptr_t)*name) + 1;
    TRY(pd_map_set(uses, (uintptr_t)*name, count));
    if (count == 1)
        return NULL;
    TRY_ALLOC(*name = pd_arena_printf(&scratch, "%s#%u", *name, (unsigned)count));
    return pd_strings_intern(texts, name);
}

static void describe(const struct pd_events *events, const struct pd_event_source *source,
                     struct pd_event *event)
{
    static const char *const modes[] = {[PERFDATA_UNWIND_SKIP] = "skip",
                                        [PERFDATA_UNWIND_DWARF] = "dwarf",
                                        [PERFDATA_UNWIND_FP] = "fp",
                                        [PERFDATA_UNWIND_KERNEL_FP] = "kernel-fp",
                                        [PERFDATA_UNWIND_LBR] = "lbr"};
    const struct pd_attr *attr = source->attr;
    event->name = attr ? attr->name : "off-cpu";
    event->unwind = modes[source->unwind];
    event->is_time = !attr || pd_counts_time(attr) || source->role == PD_ROLE_BPF_OFF_CPU;
    if (!attr)
        return;
    event->print_format = pd_tracepoint_print_format(source->tracepoint);
    event->type = pd_integer(attr->type);
    event->config = pd_integer(attr->config);
    if (attr->flags & ATTR_FREQUENCY)
        event->frequency = pd_integer(attr->period);
    else
        event->fixed_period = pd_nonzero(attr->period);
    event->leader = attr->leader ? events->of_attr.items[attr->leader->index] : 0;
}

perfdata_error *pd_events_describe(struct pd_events *events)
{
    AUTO(pd_map_free) struct pd_map uses = {0};
    TRY(add_new_attrs(events));
    for (size_t i = 0; i < events->sources.count; i++) {
        struct pd_event *event = &events->recording->events.items[i];
        describe(events, &events->sources.items[i], event);
        TRY(name_event(&events->recording->texts, &uses, &event->name));
    }
    return NULL;
}

void pd_events_free(struct pd_events *events)
{
    VEC_FREE(&events->sources);
    VEC_FREE(&events->of_attr);
}
