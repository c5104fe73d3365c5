/* What is the system's code and not the user's: the kernel, the libraries and headers that came
 * with the system or the compiler, and a runtime's own modules. A program is the user's wherever it
 * is. */
#pragma once

#include "model/profile.h"

bool pd_is_system_location(const struct pd_profile *profile, struct pd_location location);

/* Whether all of its code is. */
bool pd_is_system_object(const struct pd_object *object);
