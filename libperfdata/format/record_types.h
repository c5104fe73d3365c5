/* The names of the types of record, and their fields. Both are NULL for a type that is not known.
 */
#ifndef PD_FORMAT_RECORD_TYPES_H
#define PD_FORMAT_RECORD_TYPES_H

#include "base/base.h"

const char *pd_record_type_name(uint32_t type);

/* As format/layout.h reads it; NULL too where the fields vary or there are none. */
const char *pd_record_layout(uint32_t type);

#endif
