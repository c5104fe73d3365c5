/* Saves what waits for a recording's names: its frames, locations and objects, and its index. */
#ifndef PD_STORE_SAVE_NAMES_H
#define PD_STORE_SAVE_NAMES_H

#include "store/save.h"

perfdata_error *pd_save_names(struct pd_saver *saver);

#endif
