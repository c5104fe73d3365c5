/* A flame graph, of one profile or of the difference between two. A builder makes its frames and
 * boxes from a selection's call trees, and a writer then draws it as a page or a picture. */
#pragma once

#include "analysis/selection.h"
#include "analysis/tree.h"
#include "base/json.h"
#include "base/text.h"
#include "model/object.h"
#include "names/display_names.h"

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

/* Of a function's own code. The name may be NULL. */
enum pd_flame_kind pd_flame_kind_of(const struct pd_object *object, const char *name);

struct pd_flame_frame {
    const char *name;
    const char *short_name;    /* may be NULL */
    const char *object, *file; /* may be NULL */
    uint32_t line;
    enum pd_flame_kind kind;
    bool matches; /* a search */
};

/* What stands for a function in a page's address: 48 bits that follow from its name and object. */
uint64_t pd_flame_key(const char *name, const char *object);

/* Of a change, in a differential graph. web/colours.js has their colours in this order. */
enum pd_flame_evidence {
    PD_FLAME_IMPROVED,
    PD_FLAME_SHRANK,
    PD_FLAME_UNCLEAR,
    PD_FLAME_GREW,
    PD_FLAME_REGRESSED,
};

/* What its own cost and its children leave of its value is that of children that were left out. */
struct pd_flame_node {
    uint32_t parent; /* below the node's own number */
    uint32_t frame;  /* counted from 0 in the graph's `frames` */
    double value;    /* with its children's; it gives the width */
    double self;
    uint64_t samples; /* 0 in a differential graph */
    double inferred;  /* the part of `value` in which its frame is; 0 in a differential graph */
    double base;      /* what `value` was before, in a differential graph */
    enum pd_flame_evidence evidence;
};

/* Node 0 is the root. A page stays responsive with some 100,000 nodes in a tree. */
typedef VEC(struct pd_flame_node) pd_flame_tree;

struct pd_flame_function {
    uint32_t frame;
    double self, total;
};

/* Some samples, in each form that a page shows. It leaves out the controls of what is empty. */
struct pd_flame_view {
    pd_flame_tree top_down, bottom_up;
    VEC(struct pd_flame_function) functions;
    size_t function_count; /* with those that are not listed */
};

/* One entry of the page's picker. Those that have the same samples share a view. */
struct pd_flame_choice {
    const char *name;
    const char *unit;    /* NULL for the graph's */
    const char *heading; /* of its part of the picker; may be NULL */
    size_t view;
};

/* All text is valid UTF-8, and is escaped when it is written, except for `html`. */
struct pd_flame {
    const char *title, *subtitle;
    const char *unit;  /* as pd_amount() takes it */
    const char *html;  /* goes above the graph as it is; may be NULL */
    bool differential; /* colour by `evidence` */
    VEC(struct pd_flame_frame) frames;
    VEC(struct pd_flame_view) views; /* at least one */
    VEC(struct pd_flame_choice) choices;
    struct pd_display_names *display_names; /* NULL shows full names */
    struct pd_arena arena;                  /* for text that has no other owner */
};

enum { PD_WIDEST_DISPLAY_NAME = 160 };

/* To be called once it has all its frames. */
perfdata_error *pd_flame_shorten_names(struct pd_flame *flame);
void pd_flame_free(struct pd_flame *flame);

/* The styles, as the member "kinds". */
void pd_flame_write_styles(struct pd_json *json);

/* One JSON object. web/boxes.js describes it. */
perfdata_error *pd_flame_write_json(const struct pd_flame *flame, struct pd_json *json,
                                    const char *key);

/* One self-contained page. */
perfdata_error *pd_flame_write_html(const struct pd_flame *flame, FILE *out);

/* A picture of the first view's top-down tree, coloured by kind. */
perfdata_error *pd_flame_write_svg(const struct pd_flame *flame, FILE *out);

/* Set the first two members, zero the rest and start. */
struct pd_flame_builder {
    perfdata_selection *selection; /* is loaded */
    const bool *matches;           /* by function; may be NULL */

    struct pd_flame flame;
    struct pd_map frames;
};

/* Gives the graph its unit and the root's frame. */
perfdata_error *pd_flame_builder_start(struct pd_flame_builder *builder);

/* Sets `*number` to the frame of a location, which is added if it is new. */
perfdata_error *pd_flame_builder_frame(struct pd_flame_builder *builder,
                                       struct pd_location location, bool inlined, uint32_t *number);

perfdata_error *pd_flame_builder_boxes(struct pd_flame_builder *builder, const pd_tree *tree,
                                       pd_flame_tree *boxes);
void pd_flame_builder_free(struct pd_flame_builder *builder);
