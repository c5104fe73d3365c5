#include "export/output.h"

#include <errno.h>
#include <json-c/json.h>

perfdata_error *pd_put_json(FILE *out, const char *text)
{
    json_object *string = text ? json_object_new_string(text) : NULL;
    TRY_ALLOC(string || !text);
    bool written = pd_put_json_value(out, string, false);
    json_object_put(string);
    return written ? NULL : pd_no_memory();
}

perfdata_error *pd_put_json_strings(FILE *out, const struct pd_strings *strings, bool in_page)
{
    fputc('[', out);
    VEC_FOREACH (text, &strings->list) {
        fputs(text == strings->list.items ? "" : ",", out);
        if (in_page)
            pd_put_page_string(out, *text);
        else
            TRY(pd_put_json(out, *text));
    }
    fputc(']', out);
    return NULL;
}

void pd_put_item(FILE *out, bool first, uint64_t number)
{
    char digits[20];
    size_t count = 0;
    do
        digits[count++] = (char)('0' + number % 10);
    while (number /= 10);
    if (!first)
        putc_unlocked(',', out);
    while (count)
        putc_unlocked(digits[--count], out);
}

perfdata_error *pd_finish_output(FILE *out)
{
    return fflush(out) || ferror(out) ? pd_system_error(errno, "cannot write the output") : NULL;
}

const char *pd_thread_title(struct pd_arena *arena, const struct pd_loaded_task *task)
{
    return pd_arena_printf(arena, "%s %lld/%lld", task->comm ? task->comm : "[unknown]",
                           pd_known_or_minus_one(task->pid), pd_known_or_minus_one(task->tid));
}

const char *pd_recording_title(const perfdata_selection *selection)
{
    if (selection->summary.label)
        return selection->summary.label;
    return selection->path && *basename(selection->path) ? basename(selection->path) : "recording";
}

uint32_t *pd_function_files(const struct pd_profile *profile)
{
    uint32_t *files = calloc(profile->functions.count, sizeof *files);
    VEC_FOREACH (location, &profile->locations)
        if (files && !files[location->function])
            files[location->function] = location->file;
    return files;
}
