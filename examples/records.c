/* Iterates over the records of a recording, and sums up its samples.
 *
 *     cc records.c $(pkg-config --cflags --libs libperfdata) -o records && ./records perf.data
 */
#include <inttypes.h>
#include <perfdata.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    perfdata_reader *reader = NULL;
    const struct perfdata_record *record;
    uint64_t records = 0, samples = 0, addresses = 0;

    perfdata_error *error = perfdata_reader_open(argc > 1 ? argv[1] : "perf.data", &reader);
    while (!error && !(error = perfdata_reader_next(reader, &record)) && record) {
        records++;
        samples += record->type == PERFDATA_RECORD_SAMPLE;
        addresses += record->callchain_length;
    }
    perfdata_reader_close(reader);
    if (error) {
        fprintf(stderr, "%s\n", perfdata_error_message(error));
        perfdata_error_free(error);
        return 2;
    }
    printf("%" PRIu64 " records, %" PRIu64 " samples, %" PRIu64 " callchain entries\n", records,
           samples, addresses);
    return 0;
}
