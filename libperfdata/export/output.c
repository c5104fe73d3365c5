#include "export/output.h"

#include "base/file.h"
#include "web/files.h"

#include <errno.h>

perfdata_error *pd_finish_output(FILE *out)
{
    return fflush(out) || ferror(out) ? pd_system_error(errno, "cannot write the output") : NULL;
}

const char *pd_thread_title(struct pd_arena *arena, const struct pd_task *task)
{
    return pd_arena_printf(arena, "%s %lld/%lld", task->comm ? task->comm : "[unknown]",
                           pd_known_or_minus_one(task->pid), pd_known_or_minus_one(task->tid));
}

uint32_t *pd_function_files(const struct pd_profile *profile)
{
    uint32_t *files = calloc(profile->functions.count, sizeof *files);
    VEC_FOREACH (location, &profile->locations)
        if (files && !files[location->function])
            files[location->function] = location->file;
    return files;
}

perfdata_error *pd_pieces_format(struct pd_pieces *pieces, size_t count, pd_piece_fn *format,
                                 const void *context)
{
    TRY(VEC_EXTEND(&pieces->starts, count + 1));
    size_t size;
    FILE *memory = open_memstream(&pieces->text, &size);
    TRY_ALLOC(memory);
    perfdata_error *error = NULL;
    for (size_t i = 0; i < count && !error; i++) {
        error = format(context, i, memory);
        pieces->starts.items[i + 1] = ftell(memory);
    }
    return pd_first_error(error, pd_close_memory(memory, &pieces->text));
}

void pd_pieces_free(struct pd_pieces *pieces)
{
    free(pieces->text);
    VEC_FREE(&pieces->starts);
}

void pd_begin_page(FILE *out, const char *title, const char *subtitle)
{
    fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
          "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
          "style-src 'unsafe-inline'; script-src 'unsafe-inline'; worker-src blob:\">\n<title>",
          out);
    pd_put_markup(out, title);
    fprintf(out, "</title>\n<style>\n%s</style>\n<header><h1>", pd_web_file("page.css"));
    pd_put_markup(out, title);
    fputs("</h1><p>", out);
    pd_put_markup(out, subtitle ? subtitle : "");
    fputs("</p></header>\n", out);
}

/* One writer for each value of enum perfdata_export_format. */
