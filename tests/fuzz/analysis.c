/* The questions that follow threads and memory through time, on any recording that is accepted.
 *
 * The input is the kernel's symbols, a perf map, and then the recording. */
#include "questions.h"
#include "scratch.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pd_cursor in = pd_cursor(data, size, false);
    struct scratch_file kallsyms = scratch_file("kallsyms", take_file(&in));
    scratch_file("perf-4200001.map", take_file(&in));
    struct scratch_file recording = scratch_file("recording", in);
    struct perfdata_import_options options = {.size = sizeof options,
                                              .jobs = 1,
                                              .kallsyms = kallsyms.path,
                                              .debug_dirs =
                                                  (const char *[]){scratch_folder(), NULL}};
    perfdata_db *db = NULL;
    if (!accepted(perfdata_import(&(const char *){recording.path}, 1, NULL, &options, &db)))
        return 0;
    static const unsigned questions[] = {SUMMARY, LATENCY, SPANS, PERFDATA_REPORT_PROCESS_TREE,
                                         REPORTS + PERFDATA_EXPORT_FIREFOX};
    struct perfdata_filter filter = filter_of(NULL, 0);
    for (size_t i = 0; i < COUNT_OF(questions); i++)
        ask(db, &filter, questions[i]);
    perfdata_db_close(db);
    return 0;
}
