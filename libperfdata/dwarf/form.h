/* The forms in which DWARF encodes an attribute. Each call decodes or sizes one value in place. */
#pragma once

#include "dwarf/file.h"

#include <dwarf.h>

struct pd_attribute {
    uint16_t form;
    uint32_t addend;  /* to an indexed address */
    uint64_t number;  /* a constant, an offset, an index or an address, as the form says */
    const char *text; /* only of DW_FORM_string */
};

enum { PD_VARIABLE_SIZE = -1 };

/* The bytes that a value of this form takes in this unit, or PD_VARIABLE_SIZE. */
int pd_form_size(const struct pd_unit *unit, uint64_t form);

/* Reads one value. A form that is not known fails the cursor. */
struct pd_attribute pd_read_form(const struct pd_unit *unit, struct pd_cursor *in, uint64_t form);

/* NULL if the form is not one of text, or if the text is in a file that is missing. */
const char *pd_attribute_text(const struct pd_unit *unit, struct pd_attribute value);

/* Returns false if the form is not one of an address. An address that cannot be read is 0. */
bool pd_attribute_address(const struct pd_unit *unit, struct pd_attribute value, uint64_t *address);

/* An item of the unit's part of .debug_addr, or 0. */
uint64_t pd_indexed_address(const struct pd_unit *unit, uint64_t index);
