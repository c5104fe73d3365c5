/* Objects' names without the parts that differ from one build of a program to the next.
 *
 * Where one run has two different objects that would then have one name, those keep more of their
 * paths: the version, and then the folders. */
#pragma once

#include "base/text.h"
#include "model/object.h"

enum { PD_OBJECT_SPELLINGS = 4 };

/* All zero is empty. */
struct pd_object_names {
    struct pd_strings texts;
    struct pd_map ambiguous; /* by the number of a text and which spelling it is */
};

/* Drops a path's directory, versions and hashes, in place: /lib/libz.so.1.3 becomes libz.so. */
void pd_stabilize_object(char *path);

/* The numbers of all the names that a path can get, from the shortest. The path may be NULL. */
perfdata_error *pd_spell_object(struct pd_object_names *names, const char *path,
                                uint32_t spellings[PD_OBJECT_SPELLINGS]);

/* Finds the names that are not enough for the objects of one run. */
perfdata_error *pd_note_objects(struct pd_object_names *names, const struct pd_objects *objects);

/* The number of the shortest name that has been enough so far. */
perfdata_error *pd_name_object(struct pd_object_names *names, const char *path, uint32_t *name);

void pd_object_names_free(struct pd_object_names *names);
