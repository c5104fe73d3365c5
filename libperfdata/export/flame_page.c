/* A flame graph as a page: a heading, one JSON value, and the script that draws it. The JSON has
 * flat lists of numbers, to keep it small. */
#include "export/flame.h"
#include "export/output.h"
#include "web/files.h"

/* Only the means of a diff have fractions. */
static void put_cost(struct pd_json *json, double cost)
{
    if (cost >= 0 && cost < 0x1p64 && cost == (double)(uint64_t)cost)
        pd_json_unsigned(json, NULL, (uint64_t)cost);
    else
        pd_json_real(json, NULL, cost);
}

static perfdata_error *put_frames(const struct pd_flame *flame, struct pd_json *json)
{
    AUTO(pd_strings_free) struct pd_strings strings = {0};
    pd_json_array(json, "frames");
    VEC_FOREACH (frame, &flame->frames) {
        uint32_t name, object, file, full_name;
        TRY(pd_strings_add(&strings, pd_display_name(flame->display_names, frame->name), &name));
        TRY(pd_strings_add(&strings, frame->name, &full_name));
        TRY(pd_strings_add(&strings, frame->object, &object));
        TRY(pd_strings_add(&strings, frame->file, &file));
        uint64_t key = pd_flame_key(frame->name, frame->object);
        uint64_t record[] = {name,        object,      file, full_name,
                             frame->line, frame->kind, key,  frame->matches};
        for (size_t i = 0; i < COUNT_OF(record); i++)
            pd_json_unsigned(json, NULL, record[i]);
    }
    pd_json_end(json);
    pd_json_texts(json, "strings", strings.list.items, strings.list.count);
    return NULL;
}

static void put_tree(const struct pd_flame *flame, const char *key, const pd_flame_tree *tree,
                     struct pd_json *json)
{
    pd_json_array(json, key);
    VEC_FOREACH (node, tree) {
        pd_json_unsigned(json, NULL, node->parent);
        pd_json_unsigned(json, NULL, node->frame);
        put_cost(json, node->value);
        put_cost(json, node->self);
        put_cost(json, flame->differential ? node->base : node->inferred);
        pd_json_unsigned(json, NULL, flame->differential ? node->evidence : node->samples);
    }
    pd_json_end(json);
}

static void put_view(const struct pd_flame *flame, const struct pd_flame_view *view,
                     struct pd_json *json)
{
    pd_json_object(json, NULL);
    pd_json_unsigned(json, "functionCount", view->function_count);
    put_tree(flame, "topDown", &view->top_down, json);
    put_tree(flame, "bottomUp", &view->bottom_up, json);
    pd_json_array(json, "functions");
    VEC_FOREACH (function, &view->functions) {
        pd_json_unsigned(json, NULL, function->frame);
        put_cost(json, function->self);
        put_cost(json, function->total);
    }
    pd_json_end(json);
    pd_json_end(json);
}

static void put_choices(const struct pd_flame *flame, struct pd_json *json)
{
    pd_json_array(json, "choices");
    VEC_FOREACH (choice, &flame->choices) {
        pd_json_object(json, NULL);
        pd_json_unsigned(json, "view", choice->view);
        pd_json_text(json, "name", choice->name);
        pd_json_text(json, "unit", choice->unit ?: flame->unit);
        pd_json_text(json, "heading", choice->heading ?: "");
        pd_json_end(json);
    }
    pd_json_end(json);
}

void pd_flame_write_styles(struct pd_json *json)
{
    pd_json_array(json, "kinds");
    for (size_t i = 0; i < PD_FLAME_KINDS; i++) {
        pd_json_object(json, NULL);
        pd_json_text(json, "name", pd_flame_styles[i].name);
        pd_json_integer(json, "hue", pd_flame_styles[i].hue);
        pd_json_integer(json, "saturation", pd_flame_styles[i].saturation);
        pd_json_end(json);
    }
    pd_json_end(json);
}

perfdata_error *pd_flame_write_json(const struct pd_flame *flame, struct pd_json *json,
                                    const char *key)
{
    pd_json_object(json, key);
    pd_json_flag(json, "differential", flame->differential);
    pd_json_text(json, "unit", flame->unit);
    pd_flame_write_styles(json);
    TRY(put_frames(flame, json));
    put_choices(flame, json);
    pd_json_array(json, "views");
    VEC_FOREACH (view, &flame->views)
        put_view(flame, view, json);
    pd_json_end(json);
    pd_json_end(json);
    return NULL;
}

perfdata_error *pd_flame_write_html(const struct pd_flame *flame, FILE *out)
{
    pd_begin_page(out, flame->title, flame->subtitle);
    if (flame->html)
        fprintf(out, "<section id=\"introduction\">\n%s</section>\n", flame->html);
    fputs("<noscript>The graph needs JavaScript.</noscript>\n"
          "<script id=\"data\" type=\"application/json\">",
          out);
    TRY(pd_flame_write_json(flame, &(struct pd_json){.out = out, .is_for_page = true}, NULL));
    fputs("</script>\n<script type=\"module\">\n", out);
    pd_write_joined_modules("page.js", out);
    fputs("</script>\n</html>\n", out);
    return pd_finish_output(out);
}
