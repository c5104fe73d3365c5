#include "base/stop.h"

/* Telling a caller how an import or another change is going, which lets it cancel that. */
