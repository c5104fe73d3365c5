/* A flame graph, ready to be drawn: of one profile, or of the difference between two. */
#ifndef PD_EXPORT_FLAME_H
#define PD_EXPORT_FLAME_H

#include "base/text.h"
#include "names/captions.h"

#include <stdio.h>

enum pd_flame_kind {
    PD_FLAME_USER,
    PD_FLAME_KERNEL,
    PD_FLAME_JIT,
    PD_FLAME_INLINED,
    PD_FLAME_BLOCKED,
    PD_FLAME_RUNNABLE,
    PD_FLAME_OTHER, /* the root, labels and unknown code */
    PD_FLAME_KINDS,
};

/* The name of each kind, and its colour as a hue and a saturation. */
extern const struct pd_flame_style {
    const char *name;
    int hue, saturation;
} pd_flame_styles[PD_FLAME_KINDS];

struct pd_flame_frame {
    const char *name;
    const char *short_name;    /* may be NULL */
    const char *object, *file; /* may be NULL */
    uint32_t line;
    enum pd_flame_kind kind;
};

/* Of a change, in a differential graph. flame.js has their colours in this order. */
enum pd_flame_evidence {
    PD_FLAME_IMPROVED,
    PD_FLAME_SHRANK,
    PD_FLAME_UNCLEAR,
    PD_FLAME_GREW,
    PD_FLAME_REGRESSED,
};

struct pd_flame_node {
    uint32_t parent; /* below the node's own number */
    uint32_t frame;  /* counted from 0 in the graph's `frames` */
    double value;    /* with its children's; it gives the width */
    double base;     /* what `value` was before, in a differential graph */
    enum pd_flame_evidence evidence;
};

/* Node 0 is the root. A page stays responsive with some 100,000 nodes in a tree. */
typedef VEC(struct pd_flame_node) pd_flame_tree;

struct pd_flame_function {
    uint32_t frame;
    double self, total;
};

/* One entry of the page's picker. The page leaves out the controls of what is empty. */
struct pd_flame_view {
    const char *name;
    pd_flame_tree top_down, bottom_up;
    VEC(struct pd_flame_function) functions;
};

/* All text is valid UTF-8, and is escaped when it is written, except for `html`. */
struct pd_flame {
    const char *title, *subtitle;
    const char *unit;  /* "nanoseconds" is shown as time, and anything else as a number */
    const char *html;  /* goes above the graph as it is; may be NULL */
    bool differential; /* colour by `evidence` */
    VEC(struct pd_flame_frame) frames;
    VEC(struct pd_flame_view) views; /* at least one */
    struct pd_captions *captions;    /* NULL shows full names */
    struct pd_arena arena;           /* for text that has no other owner */
};

/* To be called once it has all its frames. */
perfdata_error *pd_flame_shorten_names(struct pd_flame *flame);
void pd_flame_free(struct pd_flame *flame);

/* One self-contained page. */
perfdata_error *pd_flame_write_html(const struct pd_flame *flame, FILE *out);

/* A picture of the first view's top-down tree, coloured by kind. */
perfdata_error *pd_flame_write_svg(const struct pd_flame *flame, FILE *out);

#endif
