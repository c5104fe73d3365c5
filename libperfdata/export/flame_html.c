/* The page is fixed markup, style and script around one JSON value; flame.js describes it. */
#include "base/embed.h"
#include "export/flame.h"
#include "export/output.h"
#include "export/page.h"

EMBED_TEXT(pd_flame_body, "export/flame.html");
EMBED_TEXT(pd_flame_js, "export/flame.js");

const struct pd_flame_style pd_flame_styles[] = {
    [PD_FLAME_USER] = {"native", 32, 90},      [PD_FLAME_KERNEL] = {"kernel", 272, 60},
    [PD_FLAME_JIT] = {"JIT", 110, 50},         [PD_FLAME_INLINED] = {"inlined", 196, 70},
    [PD_FLAME_BLOCKED] = {"blocked", 225, 80}, [PD_FLAME_RUNNABLE] = {"runnable", 355, 85},
    [PD_FLAME_OTHER] = {"other", 40, 6},
};

perfdata_error *pd_flame_shorten_names(struct pd_flame *flame)
{
    enum { WIDEST_CAPTION = 160 };
    VEC_FOREACH (frame, &flame->frames)
        TRY(pd_captions_add(&flame->captions, frame->name, frame->short_name));
    return pd_captions_settle(flame->captions, WIDEST_CAPTION);
}

void pd_flame_free(struct pd_flame *flame)
{
    VEC_FOREACH (view, &flame->views) {
        VEC_FREE(&view->top_down);
        VEC_FREE(&view->bottom_up);
        VEC_FREE(&view->functions);
    }
    VEC_FREE(&flame->views);
    VEC_FREE(&flame->frames);
    pd_captions_free(&flame->captions);
    pd_arena_free(&flame->arena);
}

static perfdata_error *put_frames(const struct pd_flame *flame, FILE *out)
{
    AUTO(pd_strings_free) struct pd_strings strings = {0};
    fputs("\"frames\":[", out);
    VEC_FOREACH (frame, &flame->frames) {
        uint32_t name, object, file, full_name;
        TRY(pd_strings_add(&strings, pd_caption(flame->captions, frame->name), &name));
        TRY(pd_strings_add(&strings, frame->name, &full_name));
        TRY(pd_strings_add(&strings, frame->object, &object));
        TRY(pd_strings_add(&strings, frame->file, &file));
        fprintf(out, "%s%u,%u,%u,%u,%u,%d", frame == flame->frames.items ? "" : ",", name, object,
                file, full_name, frame->line, frame->kind);
    }
    fputs("],\n\"strings\":", out);
    return pd_put_json_strings(out, &strings, true);
}

static void put_tree(const struct pd_flame *flame, const char *key, const pd_flame_tree *tree,
                     FILE *out)
{
    fprintf(out, ",\n\"%s\":[", key);
    VEC_FOREACH (node, tree) {
        fprintf(out, "%s%u,%u,%.12g", node == tree->items ? "" : ",", node->parent, node->frame,
                node->value);
        if (flame->differential)
            fprintf(out, ",%.12g,%d", node->base, node->evidence);
    }
    fputc(']', out);
}

static perfdata_error *put_view(const struct pd_flame *flame, const struct pd_flame_view *view,
                                FILE *out)
{
    fputs("{\"name\":", out);
    pd_put_page_string(out, view->name);
    put_tree(flame, "topDown", &view->top_down, out);
    put_tree(flame, "bottomUp", &view->bottom_up, out);
    fputs(",\n\"functions\":[", out);
    VEC_FOREACH (function, &view->functions)
        fprintf(out, "%s%u,%.12g,%.12g", function == view->functions.items ? "" : ",",
                function->frame, function->self, function->total);
    fputs("]}", out);
    return NULL;
}

static perfdata_error *put_data(const struct pd_flame *flame, FILE *out)
{
    fprintf(out, "{\"differential\":%s,\"isTime\":%s,\"kinds\":[",
            flame->differential ? "true" : "false",
            pd_same_text(flame->unit, "nanoseconds") ? "true" : "false");
    for (size_t i = 0; i < PD_FLAME_KINDS; i++)
        fprintf(out, "%s{\"name\":\"%s\",\"hue\":%d,\"saturation\":%d}", i ? "," : "",
                pd_flame_styles[i].name, pd_flame_styles[i].hue, pd_flame_styles[i].saturation);
    fputs("],\n", out);
    TRY(put_frames(flame, out));
    fputs(",\n\"views\":[", out);
    VEC_FOREACH (view, &flame->views) {
        fputs(view == flame->views.items ? "" : ",\n", out);
        TRY(put_view(flame, view, out));
    }
    fputs("]}", out);
    return NULL;
}

perfdata_error *pd_flame_write_html(const struct pd_flame *flame, FILE *out)
{
    pd_begin_page(out, flame->title, flame->subtitle);
    if (flame->html)
        fprintf(out, "<section id=\"introduction\">\n%s</section>\n", flame->html);
    fprintf(out, "%s<script id=\"data\" type=\"application/json\">", pd_flame_body);
    TRY(put_data(flame, out));
    fprintf(out, "</script>\n<script type=\"module\">\n%s</script>\n</html>\n", pd_flame_js);
    return pd_finish_output(out);
}
