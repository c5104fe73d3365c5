/* libperfdata: read `perf record` output, import it into SQLite, and analyse the result.
 *
 * Conventions of the whole interface:
 *  - A function that can fail returns NULL on success, or an error that the caller frees. Its
 *    results are set only on success.
 *  - Handles are opaque, and every destructor accepts NULL. Threads may share a perfdata_db. Any
 *    other handle, such as a selection or rows of that database, is for one thread at a time.
 *  - An options struct starts with its size, which the caller sets with sizeof. Zero is the default
 *    of every other member, and NULL stands for all defaults.
 *  - A struct that the library hands out may gain members at its end, and an enum may gain values.
 *  - The library never prints and never exits.
 */
#ifndef PERFDATA_H
#define PERFDATA_H

#include <perfdata/database.h>
#include <perfdata/diff.h>
#include <perfdata/error.h>
#include <perfdata/export.h>
#include <perfdata/filter.h>
#include <perfdata/history.h>
#include <perfdata/import.h>
#include <perfdata/latency.h>
#include <perfdata/reader.h>
#include <perfdata/report.h>
#include <perfdata/samples.h>
#include <perfdata/summary.h>
#include <perfdata/trend.h>
#include <perfdata/view.h>

#endif
