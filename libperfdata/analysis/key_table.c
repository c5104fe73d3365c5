#include "analysis/keys.h"

#include "analysis/scope.h"

static uint64_t text(struct pd_value *value, const char *text)
{
    *value = pd_string(text);
    return text ? pd_hash_bytes(text, strlen(text)) : 0;
}

static uint64_t of_function(const struct pd_key_input *input, struct pd_value *values)
{
    uint32_t number = input->location.function;
    values[0] = pd_string(input->profile->functions.items[number].name);
    values[1] = pd_string(pd_function_object(input->profile, number)->path);
    values[2] = pd_string(input->profile->functions.items[number].short_name);
    return number;
}

static uint64_t of_file(const struct pd_key_input *input, struct pd_value *values)
{
    *values = pd_string(pd_strings_get(&input->profile->paths, input->location.file));
    return input->location.file;
}

static uint64_t of_line(const struct pd_key_input *input, struct pd_value *values)
{
    uint64_t function = of_function(input, values), file = of_file(input, &values[3]);
    values[4] = pd_nonzero(input->location.line);
    return pd_hash_pair(function << 32 | file, input->location.line);
}

static uint64_t of_object(const struct pd_key_input *input, struct pd_value *values)
{
    return text(values, pd_function_object(input->profile, input->location.function)->path);
}

static uint64_t of_symbol(const struct pd_key_input *input, struct pd_value *values)
{
    return text(values, pd_symbol_of(input->key->column, input->profile, input->frame));
}

static uint64_t of_comm(const struct pd_key_input *input, struct pd_value *values)
{
    return text(values, input->task->comm);
}

static uint64_t of_thread(const struct pd_key_input *input, struct pd_value *values)
{
    values[0] = pd_string(input->task->comm);
    values[1] = pd_if_known(input->task->pid);
    values[2] = pd_if_known(input->task->tid);
    return input->task->thread;
}

static uint64_t of_process(const struct pd_key_input *input, struct pd_value *values)
{
    values[0] = pd_string(input->task->process_comm);
    values[1] = pd_if_known(input->task->pid);
    return input->task->process;
}

static uint64_t of_command(const struct pd_key_input *input, struct pd_value *values)
{
    *values = pd_string(input->task->command);
    return (uintptr_t)input->task->command; /* interned */
}

static uint64_t of_span(const struct pd_key_input *input, struct pd_value *values)
{
    const struct pd_named_spans *spans = input->key->spans;
    const struct pd_span *span =
        pd_span_at(&spans->flat, input->task->life, input->sample->time_ns);
    *values = pd_string(span ? pd_strings_get(&spans->names, span->name) : "[no span]");
    return span ? span->name : 0;
}

static uint64_t of_cpu(const struct pd_key_input *input, struct pd_value *values)
{
    *values = PD_INTEGER_IF(input->sample->cpu >= 0, input->sample->cpu);
    return input->sample->cpu;
}

static uint64_t of_cgroup(const struct pd_key_input *input, struct pd_value *values)
{
    return text(values, input->task->cgroup);
}

static uint64_t of_time(const struct pd_key_input *input, struct pd_value *values)
{
    uint64_t elapsed = pd_elapsed(input->origin, input->sample->time_ns);
    uint64_t start = elapsed - elapsed % input->key->bucket_ns;
    bool is_known = input->sample->time_ns != PD_UNKNOWN;
    *values = is_known ? pd_real((double)start / 1e9) : (struct pd_value){0};
    return start + is_known;
}

static uint64_t of_column(const struct pd_key_input *input, struct pd_value *values)
{
    *values = pd_column_value(input->key->column, input->sample_id);
    return values->type == PD_TEXT ? text(values, values->text)
                                   : pd_hash_pair(values->type, values->integer);
}

static uint64_t of_member(const struct pd_key_input *input, struct pd_value *values)
{
    const char *member = pd_string_of(pd_column_value(input->key->column, input->sample_id));
    const char *type = pd_string_of(pd_column_value(input->key->second_column, input->sample_id));
    return pd_hash_pair(text(values, member ?: PD_UNKNOWN_MEMBER), text(values + 1, type));
}

#define ACCESS(column) "(SELECT " column " FROM memory_accesses WHERE sample_id = id)"

// clang-format off
const struct pd_key_row pd_keys[] = {
    {"function", "a function", PD_KEY_OF_CODE, of_function,
     .columns = {"function", "object", "short_function"}},
    {"line", "a source line of a function", PD_KEY_OF_CODE, of_line,
     .columns = {"function", "object", "short_function", "file", "line"}, .title = "0 3:4"},
    {"file", "a source file", PD_KEY_OF_CODE, of_file},
    {"object", "a program, a library or the kernel", PD_KEY_OF_CODE, of_object},
    {"symbol", "a name in the symbol table, still mangled", PD_KEY_OF_CODE | PD_KEY_NEEDS_SYMBOLS,
     of_symbol, .remedy = "run `perfdata symbolize` on the database, where its programs are"},
    {"thread", "a thread", 0, of_thread, .columns = {"comm", "pid", "tid"}, .title = "0 1/2"},
    {"process", "a process", 0, of_process, .columns = {"comm", "pid"}, .title = "0 1"},
    {"comm", "a thread's name", 0, of_comm, .remedy = "give a recording of perf's, which has threads"},
    {"command", "a process's program and arguments", 0, of_command,
     .remedy = "record with `perfdata record` as root, or add -e "
               "sched:sched_process_exec/call-graph=dwarf,stack-size=32768/"},
    {"span", "the innermost span that a thread is in", PD_KEY_NEEDS_SAMPLES | PD_KEY_NEEDS_SPANS,
     of_span, .remedy = PD_HOW_TO_GET_SPANS},
    {"cpu", "a processor", PD_KEY_NEEDS_SAMPLES, of_cpu, .remedy = "record with --sample-cpu"},
    {"cgroup", "a control group, such as a container's", 0, of_cgroup,
     .remedy = "record with --all-cgroups"},
    {"time[/SECONDS]", "a stretch of time, of a length that gives up to 25 by default",
     PD_KEY_NEEDS_SAMPLES | PD_KEY_IS_TIME, of_time, .remedy = "record with -T"},
    {"field.NAME", "a field of a tracepoint", PD_KEY_NEEDS_SAMPLES | PD_KEY_IS_AMOUNT, of_column,
     "json_extract(fields, '$.\"' || ?2 || '\"')",
     "record a tracepoint that has it, such as -e syscalls:sys_enter_write for field.count"},
    {"latency", "the cycles that a memory access took", PD_KEY_NEEDS_SAMPLES | PD_KEY_IS_AMOUNT,
     of_column, ACCESS("weight"), "record with `perf mem record`, or with -d -W"},
    {"mapping", "the file or region that a data address lies in", PD_KEY_NEEDS_SAMPLES, of_column,
     ACCESS("mapping"), "record an event that has data addresses, such as -e page-faults -d"},
    {"level", "where a memory access was served, such as L1 or RAM", PD_KEY_NEEDS_SAMPLES,
     of_column, ACCESS("level"), "record with `perf mem record`"},
    {"member", "the member of a struct, or the variable, that was accessed",
     PD_KEY_NEEDS_SAMPLES | PD_KEY_NEEDS_MEMBERS, of_member,
     .remedy = "build with -g, and run `perfdata symbolize --with-members` where the programs are",
     .columns = {"member", "type"}, .title = "0? of 1"},
    {0},
};
// clang-format on
