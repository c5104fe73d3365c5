#include "export/output.h"

#include <errno.h>
#include <json-c/json.h>
#include <unictype.h>
#include <unistr.h>

perfdata_error *pd_put_json(FILE *out, const char *text)
{
    json_object *string = text ? json_object_new_string(text) : NULL;
    TRY_ALLOC(string || !text);
    const char *json = json_object_to_json_string_ext(string, JSON_C_TO_STRING_NOSLASHESCAPE);
    for (const char *at = json; at && *at; at++) {
        if (*at == '<')
            fputs("\\u003c", out);
        else
            putc_unlocked(*at, out);
    }
    json_object_put(string);
    return json ? NULL : pd_no_memory();
}

perfdata_error *pd_put_json_strings(FILE *out, const struct pd_strings *strings)
{
    fputc('[', out);
    VEC_FOREACH (text, &strings->list) {
        fputs(text == strings->list.items ? "" : ",", out);
        TRY(pd_put_json(out, *text));
    }
    fputc(']', out);
    return NULL;
}

static void put_escaped(FILE *out, const char *text, const char *reserved, bool as_entities)
{
    ucs4_t character;
    for (const uint8_t *at = (const uint8_t *)text, *next; (next = u8_next(&character, at));
         at = next) {
        bool is_reserved = character < 0x80 && strchr(reserved, (int)character);
        if (is_reserved && as_entities)
            fprintf(out, "&#%u;", character);
        else if (is_reserved || uc_is_cntrl(character) || uc_is_property_not_a_character(character))
            for (; at < next; at++)
                fprintf(out, "\\x%02x", *at);
        else
            for (; at < next; at++)
                putc_unlocked(*at, out);
    }
}

void pd_put_markup(FILE *out, const char *text)
{
    put_escaped(out, text, "<>&\"'", true);
}

void pd_put_plain(FILE *out, const char *text, const char *reserved)
{
    put_escaped(out, text, reserved, false);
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
