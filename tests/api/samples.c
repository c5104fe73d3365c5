/* Prints each sample and its frames, for a test to compare with the views.
 *
 *     samples cursor DATABASE EVENT    from the sum of its recordings
 *     samples stream RECORDING FOLDER  with FOLDER as the symfs and a debug folder
 */
#include <inttypes.h>
#include <perfdata.h>
#include <stdlib.h>
#include <string.h>

static const char *or_dash(const char *text)
{
    return text ? text : "-";
}

static int print_sample(void *unused, const struct perfdata_sample *sample)
{
    static const char *const kinds[] = {"ip", "return", "label", "function"};
    (void)unused;
    printf("%" PRId64 "|%" PRId64 "|%s|%" PRIu64 "|%" PRIu64 "|%" PRId64 "|%" PRId64 "|%" PRId64
           "|%s|%s|%zu\n",
           sample->id, sample->recording_id, sample->event, sample->time_ns, sample->period,
           sample->pid, sample->tid, sample->cpu, or_dash(sample->comm), or_dash(sample->fields),
           sample->depth);
    for (const struct perfdata_frame *const *frame = sample->frames; *frame; frame++)
        printf("\t%s|%s|%s|%" PRIu32 "|%s|%d|%" PRIx64 "|%" PRIx64 "\n",
               or_dash((*frame)->function), or_dash((*frame)->object), or_dash((*frame)->file),
               (*frame)->line, kinds[(*frame)->kind], (*frame)->inlined, (*frame)->offset,
               (*frame)->elf_address);
    return fflush(stdout);
}

static perfdata_error *print_selected(const char *path, const char *event)
{
    struct perfdata_filter filter = {.size = sizeof filter, .event = event, .sum = 1};
    perfdata_db *db = NULL;
    perfdata_selection *selection = NULL;
    perfdata_samples *samples = NULL;
    const struct perfdata_sample *sample = NULL;
    perfdata_error *error = perfdata_db_open(path, &db);
    error = error ?: perfdata_select(db, &filter, &selection);
    error = error ?: perfdata_samples_open(selection, &samples);
    while (!error && !(error = perfdata_samples_next(samples, &sample)) && sample)
        print_sample(NULL, sample);
    perfdata_samples_free(samples);
    perfdata_selection_free(selection);
    perfdata_db_close(db);
    return error;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 3;
    const char *const folders[] = {argv[3], NULL};
    struct perfdata_import_options options = {
        .size = sizeof options, .symfs = argv[3], .debug_dirs = folders, .jobs = 1};
    perfdata_error *error = strcmp(argv[1], "stream") != 0
                                ? print_selected(argv[2], argv[3])
                                : perfdata_stream(argv[2], &options, print_sample, NULL);
    if (!error)
        return 0;
    fprintf(stderr, "%s\n", perfdata_error_message(error));
    perfdata_error_free(error);
    return 2;
}
