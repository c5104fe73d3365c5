#include "profile/profile.h"

perfdata_error *pd_profile_init(struct pd_profile *profile)
{
    TRY(VEC_EXTEND(&profile->stacks, 1));
    TRY(VEC_EXTEND(&profile->frames, 1));
    TRY(VEC_EXTEND(&profile->locations, 1));
    return VEC_EXTEND(&profile->functions, 1);
}

void pd_profile_free(struct pd_profile *profile)
{
    VEC_FREE(&profile->stacks);
    VEC_FREE(&profile->frames);
    VEC_FREE(&profile->locations);
    VEC_FREE(&profile->functions);
    pd_strings_free(&profile->paths);
    pd_strings_free(&profile->names);
}
