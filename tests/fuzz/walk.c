/* The real walk of copied stacks, and the naming of what it finds.
 *
 * The input is a file that is mapped as /program, which may be a zip, and then a recording. */
#include "scratch.h"

#include <perfdata.h>

static int visit(void *context, const struct perfdata_sample *sample)
{
    (void)context;
    for (const struct perfdata_frame *const *frame = sample->frames; *frame; frame++)
        touch((*frame)->function);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pd_cursor in = pd_cursor(data, size, false);
    scratch_file("program", take_file(&in));
    struct scratch_file recording = scratch_file("recording", in);
    struct perfdata_import_options options = {.size = sizeof options,
                                              .jobs = 1,
                                              .symfs = scratch_folder(),
                                              .buildid_dir = scratch_folder()};
    accepted(perfdata_stream(recording.path, &options, visit, NULL));
    return 0;
}
