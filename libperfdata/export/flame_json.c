/* A flame graph for a page's script. Its records are flat lists of numbers, to keep it small. */
#include "export/flame.h"
#include "export/output.h"

static void put_numbers(FILE *out, bool first, const uint64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        pd_json_put_item(out, first && !i, numbers[i]);
}

/* Only the means of a diff have fractions. */
static void put_cost(FILE *out, double cost)
{
    if (cost >= 0 && cost < 0x1p64 && cost == (double)(uint64_t)cost)
        pd_json_put_item(out, false, (uint64_t)cost);
    else
        fprintf(out, ",%.15g", cost);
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
        uint64_t key = pd_flame_key(frame->name, frame->object);
        uint64_t record[] = {name,        object,      file, full_name,
                             frame->line, frame->kind, key,  frame->matches};
        put_numbers(out, frame == flame->frames.items, record, COUNT_OF(record));
    }
    fputs("],\n\"strings\":", out);
    return pd_put_json_strings(out, &strings, true);
}

static void put_tree(const struct pd_flame *flame, const char *key, const pd_flame_tree *tree,
                     FILE *out)
{
    fprintf(out, ",\n\"%s\":[", key);
    VEC_FOREACH (node, tree) {
        put_numbers(out, node == tree->items, (uint64_t[]){node->parent, node->frame}, 2);
        put_cost(out, node->value);
        put_cost(out, node->self);
        if (flame->differential)
            put_cost(out, node->base);
        pd_json_put_item(out, false, flame->differential ? node->evidence : node->samples);
    }
    fputc(']', out);
}

static void put_view(const struct pd_flame *flame, const struct pd_flame_view *view, FILE *out)
{
    fprintf(out, "{\"functionCount\":%zu", view->function_count);
    put_tree(flame, "topDown", &view->top_down, out);
    put_tree(flame, "bottomUp", &view->bottom_up, out);
    fputs(",\n\"functions\":[", out);
    VEC_FOREACH (function, &view->functions) {
        pd_json_put_item(out, function == view->functions.items, function->frame);
        put_cost(out, function->self);
        put_cost(out, function->total);
    }
    fputs("]}", out);
}

static void put_choices(const struct pd_flame *flame, FILE *out)
{
    fputs(",\n\"choices\":[", out);
    VEC_FOREACH (choice, &flame->choices) {
        fprintf(out, "%s{\"view\":%zu,\"name\":", choice == flame->choices.items ? "" : ",\n",
                choice->view);
        pd_put_page_string(out, choice->name);
        fputs(",\"heading\":", out);
        pd_put_page_string(out, choice->heading ?: "");
        fputc('}', out);
    }
    fputc(']', out);
}

void pd_flame_write_styles(FILE *out)
{
    for (size_t i = 0; i < PD_FLAME_KINDS; i++)
        fprintf(out, "%c{\"name\":\"%s\",\"hue\":%d,\"saturation\":%d}", i ? ',' : '[',
                pd_flame_styles[i].name, pd_flame_styles[i].hue, pd_flame_styles[i].saturation);
    fputc(']', out);
}

perfdata_error *pd_flame_write_json(const struct pd_flame *flame, FILE *out)
{
    fprintf(out,
            "{\"differential\":%s,\"isTime\":%s,\"kinds\":", flame->differential ? "true" : "false",
            pd_same_text(flame->unit, "nanoseconds") ? "true" : "false");
    pd_flame_write_styles(out);
    fputs(",\n", out);
    TRY(put_frames(flame, out));
    put_choices(flame, out);
    fputs(",\n\"views\":[", out);
    VEC_FOREACH (view, &flame->views) {
        fputs(view == flame->views.items ? "" : ",\n", out);
        put_view(flame, view, out);
    }
    fputs("]}", out);
    return NULL;
}
