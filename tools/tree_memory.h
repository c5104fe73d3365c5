/* The memory of a command that has several processes at once, by looking at /proc as it runs. The
 * kernel itself keeps only the peak of each process. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* What a process and its descendants have resident now, in bytes, with each shared page once. It is
 * 0 if that is no more than `known`, or is hardly more than the largest of them has alone. */
uint64_t tree_memory(pid_t root, uint64_t known);
