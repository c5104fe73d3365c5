/* Ordering, threads and mappings. Without a database, this runs far more often than an import. */
#include "fuzz.h"

#include "replay/machine.h"
#include "replay/order.h"

static perfdata_error *mapped(void *context, const struct pd_mmap *mmap, uint64_t time)
{
    (void)context, (void)time;
    touch(mmap->path);
    return NULL;
}

static perfdata_error *check_thread(void *context, const struct pd_thread *thread)
{
    (void)context;
    touch(thread->comm);
    REQUIRE(thread->process->threads);
    const struct pd_space *code = thread->process->code;
    uint64_t above = UINT64_MAX;
    for (const struct pd_mapping *mapping; above && (mapping = pd_space_before(code, above - 1));) {
        REQUIRE(mapping->start < mapping->end && mapping->end <= above);
        above = mapping->start;
    }
    return NULL;
}

static perfdata_error *named(void *context, const struct pd_thread *thread, uint64_t time,
                             bool exec)
{
    (void)time, (void)exec;
    return check_thread(context, thread);
}

static perfdata_error *entered(void *context, const struct pd_thread *thread, uint64_t time,
                               const uint64_t namespaces[PD_NAMESPACE_COUNT])
{
    (void)time, (void)namespaces;
    return check_thread(context, thread);
}

static perfdata_error *deliver(void *context, const struct pd_record *record)
{
    struct pd_machine *machine = context;
    machine->now = MAX(machine->now, record->time);
    bool maps = record->type == RECORD_MMAP || record->type == RECORD_MMAP2 ||
                record->type == RECORD_KSYMBOL;
    return (maps ? pd_machine_map : pd_machine_apply)(machine, record);
}

static perfdata_error *tick(void *context)
{
    (void)context;
    return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct memory_file file = memory_file(data, size);
    perfdata_reader *reader = NULL;
    if (accepted(perfdata_reader_open(file.path, &reader))) {
        struct pd_objects objects = {0};
        struct pd_machine machine = {.reader = reader,
                                     .objects = &objects,
                                     .observer = {mapped, named, entered, check_thread},
                                     .keeps_data = size % 2};
        struct pd_order order = {reader, PD_ORDER_MEMORY, deliver, tick, &machine};
        if (accepted(pd_order_run(&order)))
            must(pd_machine_finish(&machine));
        pd_machine_free(&machine);
        pd_objects_free(&objects);
    }
    perfdata_reader_close(reader);
    close(file.fd);
    return 0;
}
