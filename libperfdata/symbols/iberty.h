/* libiberty's demanglers, kept from exiting and from running without end. */
#ifndef PD_SYMBOLS_IBERTY_H
#define PD_SYMBOLS_IBERTY_H

#include "symbols/name_buffer.h"

enum pd_iberty_language {
    PD_IBERTY_CXX_OR_RUST,
    PD_IBERTY_CXX_SCOPE,
    PD_IBERTY_CXX_OUTLINE, /* only scopes and names; of a symbol that has been demangled whole */
    PD_IBERTY_D,
    PD_IBERTY_ADA,
};

enum pd_iberty_result { PD_IBERTY_DONE, PD_IBERTY_REFUSED, PD_IBERTY_NO_MEMORY };

/* Adds the demangled name to an empty buffer. The stack that this needs grows with the name. */
enum pd_iberty_result pd_iberty_demangle(const char *name, enum pd_iberty_language language,
                                         struct pd_name_buffer *output);

#endif
