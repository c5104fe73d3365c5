/* The kernel's half of the address space: its own text, its modules, and the code it generates. */
#ifndef PD_REPLAY_KERNEL_MAP_H
#define PD_REPLAY_KERNEL_MAP_H

#include "replay/machine.h"

perfdata_error *pd_machine_map_kernel(struct pd_machine *machine, const struct pd_mmap *mmap);
perfdata_error *pd_machine_ksymbol(struct pd_machine *machine, const struct pd_record *record);

#endif
