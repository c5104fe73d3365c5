#include "base/cursor.h"

/* Writing the variable-length integers that base/cursor.h reads. */
