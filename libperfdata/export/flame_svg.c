/* A flame graph as a picture without scripts. Siblings are in the order of their names. The root is
 * at the top, where a viewer opens a tall picture. */
#include "export/flame.h"
#include "export/output.h"

enum { WIDTH = 1200, MARGIN = 10, HEADING = 64, ROW = 16, LETTER = 7, PADDING = 3 };

struct box {
    double left, next_child; /* in the graph's unit */
    uint32_t depth;
};

static int compare_nodes(const void *first, const void *second, void *context)
{
    const struct pd_flame *flame = context;
    const struct pd_flame_node *nodes = flame->views.items[0].top_down.items;
    const struct pd_flame_node *a = &nodes[*(const uint32_t *)first];
    const struct pd_flame_node *b = &nodes[*(const uint32_t *)second];
    if (a->parent != b->parent)
        return a->parent < b->parent ? -1 : 1;
    return strcmp(flame->frames.items[a->frame].name, flame->frames.items[b->frame].name);
}

static perfdata_error *lay_out(const struct pd_flame *flame, struct box *boxes, uint32_t *deepest)
{
    const pd_flame_tree *tree = &flame->views.items[0].top_down;
    AUTO_FREE uint32_t *order = calloc(tree->count, sizeof *order);
    TRY_ALLOC(order);
    for (uint32_t i = 0; i < tree->count; i++)
        order[i] = i;
    qsort_r(order + 1, tree->count - 1, sizeof *order, compare_nodes, (void *)flame);
    for (size_t i = 1; i < tree->count; i++) {
        struct box *parent = &boxes[tree->items[order[i]].parent];
        boxes[order[i]] = (struct box){parent->next_child, parent->next_child, parent->depth + 1};
        parent->next_child += tree->items[order[i]].value;
        *deepest = MAX(*deepest, parent->depth + 1);
    }
    return NULL;
}

/* A name that does not fit keeps its end. */
static void put_clipped(FILE *out, const char *name, size_t columns)
{
    bool fits = pd_end_that_fits(name, columns) == name;
    fputs(fits ? "" : "…", out);
    pd_put_markup(out, fits ? name : pd_end_that_fits(name, columns - 1));
}

static void put_rectangle(FILE *out, double x, double y, double width, enum pd_flame_kind kind,
                          int lightness)
{
    fprintf(out,
            "<rect x=\"%.2f\" y=\"%.0f\" width=\"%.2f\" height=\"%d\" fill=\"hsl(%d,%d%%,%d%%)\"/>",
            x, y, width, ROW - 1, pd_flame_styles[kind].hue, pd_flame_styles[kind].saturation,
            lightness);
}

static void put_box(FILE *out, const struct pd_flame_frame *frame, const char *display_name,
                    double left, double share, double inferred, double y)
{
    double x = MARGIN + left * (WIDTH - 2 * MARGIN), width = share * (WIDTH - 2 * MARGIN);
    fputs("<g><title>", out);
    pd_put_markup(out, frame->name);
    fprintf(out, " (%.2f%%)", 100 * share);
    if (inferred > 0)
        fprintf(out, "\n%.2f%% of it is inferred, and not recorded", 100 * inferred);
    if (frame->file) {
        fputc('\n', out);
        pd_put_markup(out, frame->file);
        fprintf(out, ":%u", frame->line);
    }
    fputs("</title>", out);
    put_rectangle(out, x, y, width > 2 ? width - 0.5 : width, frame->kind,
                  66 + (int)(pd_hash_bytes(frame->name, strlen(frame->name)) % 14));
    int columns = (int)(MIN(width, WIDTH) - 2 * PADDING) / LETTER;
    if (columns >= 3) {
        fprintf(out, "<text x=\"%.2f\" y=\"%.0f\">", x + PADDING, y + ROW - 5);
        put_clipped(out, display_name, columns);
        fputs("</text>", out);
    }
    fputs("</g>\n", out);
}

/* The children that were left out, after the others. */
static void put_omitted(FILE *out, double left, double share, double y)
{
    fprintf(out,
            "<rect x=\"%.2f\" y=\"%.0f\" width=\"%.2f\" height=\"%d\" fill=\"url(#omitted)\">"
            "<title>Boxes too narrow to draw (%.2f%%)</title></rect>\n",
            MARGIN + left * (WIDTH - 2 * MARGIN), y, share * (WIDTH - 2 * MARGIN), ROW - 1,
            100 * share);
}

static void put_heading(const struct pd_flame *flame, double height, FILE *out)
{
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%.0f\" "
            "viewBox=\"0 0 %d %.0f\" font-family=\"monospace\" font-size=\"11.5\">\n"
            "<pattern id=\"omitted\" width=\"4\" height=\"4\" patternUnits=\"userSpaceOnUse\">"
            "<path d=\"M0 4L4 0\" stroke=\"gray\"/></pattern>\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n"
            "<text x=\"%d\" y=\"24\" font-size=\"17\" font-weight=\"bold\">",
            WIDTH, height, WIDTH, height, MARGIN);
    pd_put_markup(out, flame->title);
    fprintf(out, "</text>\n<text x=\"%d\" y=\"44\">", MARGIN);
    pd_put_markup(out, flame->subtitle);
    fputs("</text>\n", out);
    bool has_kind[PD_FLAME_KINDS] = {false};
    VEC_FOREACH (frame, &flame->frames)
        has_kind[frame->kind] = true;
    for (int kind = PD_FLAME_KINDS - 1, x = WIDTH; kind >= 0; kind--) {
        if (!has_kind[kind])
            continue;
        x -= 12 * LETTER;
        put_rectangle(out, x, 12, ROW - 1, kind, 72);
        fprintf(out, "<text x=\"%d\" y=\"24\">%s</text>\n", x + ROW + PADDING,
                pd_flame_styles[kind].name);
    }
}

perfdata_error *pd_flame_write_svg(const struct pd_flame *flame, FILE *out)
{
    const pd_flame_tree *tree = &flame->views.items[0].top_down;
    AUTO_FREE struct box *boxes = calloc(tree->count, sizeof *boxes);
    TRY_ALLOC(boxes);
    uint32_t deepest = 0;
    TRY(lay_out(flame, boxes, &deepest));
    put_heading(flame, HEADING + (deepest + 2.0) * ROW + MARGIN, out);
    double whole = MAX(tree->items[0].value, 1);
    for (size_t i = 0; i < tree->count; i++) {
        const struct pd_flame_node *node = &tree->items[i];
        const struct pd_flame_frame *frame = &flame->frames.items[node->frame];
        double y = HEADING + (double)boxes[i].depth * ROW;
        double omitted = (boxes[i].left + node->value - node->self - boxes[i].next_child) / whole;
        put_box(out, frame, pd_display_name(flame->display_names, frame->name),
                boxes[i].left / whole, node->value / whole, node->inferred / MAX(node->value, 1),
                y);
        if (omitted * WIDTH >= 1)
            put_omitted(out, boxes[i].next_child / whole, omitted, y + ROW);
    }
    fputs("</svg>\n", out);
    return pd_finish_output(out);
}
