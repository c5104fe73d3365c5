/* A whole import of a recording into a temporary database.
 *
 * To make the tables takes far longer than to import a small recording. So the inputs are the
 * recordings of one import, until that fails or has had enough. */
#include "fuzz.h"

#include "import/options.h"
#include "import/recording.h"
#include "store/change.h"
#include "store/write/save.h"

#include <perfdata.h>

enum { MOST_RECORDINGS = 200 };

static struct pd_change change;
static unsigned recordings;

static void end_import(perfdata_error *error)
{
    accepted(pd_change_end(&change, error, NULL));
    recordings = 0;
}

static void end_last_import(void)
{
    if (recordings)
        end_import(NULL);
}

static perfdata_error *add_recording(const char *path)
{
    /* In place of this machine's list, which is slow to read and differs from the next one's. */
    static const char symbols[] = "ffffffff81000000 T _text\nffffffffc0000000 t init\t[module]\n";
    static struct memory_file kallsyms;
    if (!kallsyms.fd) {
        kallsyms = memory_file(symbols, strlen(symbols));
        atexit(end_last_import);
    }
    struct perfdata_import_options options,
        given = {.size = sizeof given, .jobs = 1, .kallsyms = kallsyms.path};
    must(pd_settle_options(&options, &given));
    if (!recordings++) {
        change = (struct pd_change){0};
        must(pd_change_begin(&change));
    }
    AUTO(pd_saver_free) struct pd_saver saver = {0};
    TRY(pd_saver_begin(&saver, &change.store));
    return pd_import_perf(
        &(struct pd_perf_import){.path = path, .options = &options, .sink = &saver.sink});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct memory_file file = memory_file(data, size);
    perfdata_reader *reader = NULL;
    bool has_header = accepted(perfdata_reader_open(file.path, &reader));
    perfdata_reader_close(reader);
    perfdata_error *error = has_header ? add_recording(file.path) : NULL;
    if (error || recordings == MOST_RECORDINGS)
        end_import(error);
    close(file.fd);
    return 0;
}
