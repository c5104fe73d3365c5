/* Fetching files by build id from the servers in $DEBUGINFOD_URLS. Opening loads libdebuginfod. Any
 * thread may then fetch, and waits for the download. */
#pragma once

#include "format/header.h"

struct pd_debuginfod;

/* Fails if there is no client library or no server to ask. */
perfdata_error *pd_debuginfod_open(unsigned seconds, struct pd_debuginfod **client);
void pd_debuginfod_close(struct pd_debuginfod *client);

/* The path of the cached file, which the caller frees, or NULL. A NULL client finds nothing. After
 * one request has timed out, no more are made. */
char *pd_debuginfod_fetch(struct pd_debuginfod *client, const struct pd_build_id *id, bool debug);

/* Why a request failed, other than for a file that no server has: an errno value, or 0. */
int pd_debuginfod_failure(const struct pd_debuginfod *client);
