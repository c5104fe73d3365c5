#include "import/resident.h"

enum {
    USUAL_PAGE = 4096,
    LARGEST_PAGE = 65536,
    FAULT_AROUND = 65536,   /* bytes of a file that the kernel maps at one fault */
    MOST_AT_ONCE = 1 << 22, /* pages that one fault or call is taken to bring */
    FAULTS_UNCOUNTED = 64,  /* by each thread, before Linux 6.2 */
};

/* The numbers of rss_stat's members, and of flags that are the same on x86 and arm. */
enum { ANONYMOUS = 1, SWAPPED = 2, MEMBERS = 4 };
enum { FIXED = 0x10, LOCKED = 0x2000, POPULATE = 0x8000 };
enum { DONTNEED = 4, REMOVE = 9, DONTNEED_LOCKED = 24 };

/* What the kernel counts of an address space. */
struct count {
    uint64_t pages[MEMBERS], times[MEMBERS]; /* the second are 0 before a member's first count */
    uint32_t space; /* the first that ran in it; the child of a vfork is a second */
};

struct pd_resident_space {
    struct pd_page_tables tables;
    uint64_t count_key; /* 0 until it is known */
    VEC(struct pd_page) unexplained;
    uint64_t unexplained_pages, inherited; /* the second are a parent's */
    struct pd_page last_count;             /* the sample of the latest rss_stat */
    uint64_t last_fault, break_address;
    uint64_t forked, fork_time; /* the first are the pages that it began with */
    uint32_t threads, open_calls;
    bool is_fresh;   /* the kernel's count is, as it has given one or else would have by now */
    uint32_t faults; /* since it gave one */
};

/* In the place of a space that has ended. Samples can follow an exit. */
static const struct pd_resident_space ended;

enum call { NO_CALL, FAULT, MMAP, MUNMAP, MADVISE, MREMAP, BRK };

/* A thread's latest fault or call, and the pages that the kernel has counted since. */
struct thread {
    uint32_t space;
    enum call call;
    struct pd_page page;
    uint64_t first, end;  /* the pages that it is about; for a fault, its mapping */
    uint64_t number;      /* of the page of a fault, or of the pages that an mremap asks for */
    uint64_t gained, had; /* the second are those that a fault has been given */
    bool populates, was_counted;
};

/* One sample, where it was taken. */
struct step {
    struct pd_resident *resident;
    struct pd_resident_pages *pages;
    const struct pd_pending_sample *pending;
    const struct pd_event_source *source;
    struct pd_resident_space *space;
    struct thread *thread;
    struct pd_page page; /* as it would bring one in */
};

static void free_space(struct pd_resident_space *space)
{
    if (!space || space == &ended)
        return;
    pd_page_tables_free(&space->tables);
    VEC_FREE(&space->unexplained);
    free(space);
}

/* Sets `*space` to NULL if it has ended. */
static perfdata_error *find_space(struct pd_resident *resident, uint32_t id,
                                  struct pd_resident_space **space)
{
    TRY(VEC_EXTEND(&resident->spaces, (size_t)id + 1));
    struct pd_resident_space **place = &resident->spaces.items[id];
    if (!*place)
        TRY_ALLOC(*place = calloc(1, sizeof **place));
    *space = *place == &ended ? NULL : *place;
    return NULL;
}

/* The latest to come goes first. */
static perfdata_error *end_unexplained(struct pd_resident_pages *pages,
                                       struct pd_resident_space *space, uint64_t count)
{
    while (count && space->unexplained.count) {
        struct pd_page *last = VEC_LAST(&space->unexplained), part = *last;
        part.weight = MIN(part.weight, count);
        count -= part.weight;
        space->unexplained_pages -= part.weight;
        space->unexplained.count -= !(last->weight -= part.weight);
        TRY(pd_pages_end_unexplained(pages, part));
    }
    return NULL;
}

static uint64_t known_pages(const struct pd_resident_space *space)
{
    return space->tables.count + space->unexplained_pages + space->inherited;
}

/* The kernel does not say which pages it lacks. Those near the last fault are the likeliest. */
static perfdata_error *shed(struct pd_resident_pages *pages, struct pd_resident_space *space,
                            uint64_t left)
{
    TRY(end_unexplained(pages, space, known_pages(space) - left));
    space->inherited -= MIN(space->inherited, known_pages(space) - left);
    for (uint64_t reach = 1; known_pages(space) > left && reach; reach *= 16)
        TRY(pd_pages_drop(pages, &space->tables,
                          space->last_fault - MIN(space->last_fault, reach - 1),
                          space->last_fault + reach, known_pages(space) - left));
    return NULL;
}

/* Holds the pages against the kernel's count, which lags by what each thread is just doing. */
static perfdata_error *reconcile(struct pd_resident *resident, struct pd_resident_space *space)
{
    const struct count *count = pd_map_get_pointer(&resident->counts, space->count_key);
    if (!count || space->open_calls || !(space->is_fresh || resident->counts_at_once))
        return NULL;
    space->is_fresh = false;
    uint64_t counted = 0, known = known_pages(space);
    uint64_t slack = resident->counts_at_once ? space->threads - 1
                                              : (uint64_t)space->threads * FAULTS_UNCOUNTED * 2;
    for (int member = 0; member < MEMBERS; member++)
        counted += count->pages[member];
    if (known > counted + slack)
        return shed(&resident->pages, space, counted + slack);
    if (counted <= known + slack)
        return NULL;
    struct pd_page rest = space->last_count;
    rest.weight = MIN(counted - known - slack, UINT32_MAX);
    rest.time = resident->pages.now;
    space->unexplained_pages += rest.weight;
    return VEC_PUSH(&space->unexplained, rest);
}

static perfdata_error *end_space(struct pd_resident *resident, uint32_t id, bool at_exit)
{
    struct pd_resident_space *space = NULL;
    TRY(find_space(resident, id, &space));
    if (!space)
        return NULL;
    resident->pages.at_exit = at_exit;
    TRY(end_unexplained(&resident->pages, space, UINT64_MAX));
    TRY(pd_pages_clear(&resident->pages, &space->tables));
    resident->pages.at_exit = false;
    struct count *count = pd_map_get_pointer(&resident->counts, space->count_key);
    if (count)
        pd_map_remove(&resident->counts, space->count_key);
    free(count);
    free_space(space);
    resident->spaces.items[id] = (struct pd_resident_space *)&ended;
    return NULL;
}

static perfdata_error *apply_change(struct pd_resident *resident, struct pd_space_change change)
{
    struct pd_resident_space *parent, *child;
    resident->pages.now = change.time;
    if (change.kind != PD_SPACE_FORKED)
        return end_space(resident, change.space, change.kind == PD_SPACE_EXITED);
    TRY(find_space(resident, change.parent, &parent));
    TRY(find_space(resident, change.space, &child));
    if (!parent || !child || child->tables.count)
        return NULL;
    child->inherited = parent->unexplained_pages + parent->inherited;
    child->break_address = parent->break_address;
    TRY(pd_pages_fork(&resident->pages, &parent->tables, &child->tables));
    child->forked = known_pages(child);
    child->fork_time = change.time;
    return NULL;
}

/* The machine is ahead of the samples, which waited for their stacks. */
static perfdata_error *catch_up(struct pd_resident *resident, uint64_t time)
{
    __auto_type changes = &resident->machine->space_changes;
    for (; resident->next_change < changes->count; resident->next_change++) {
        if (changes->items[resident->next_change].time > time)
            return NULL;
        if (resident->follows_faults)
            TRY(apply_change(resident, changes->items[resident->next_change]));
    }
    resident->next_change = changes->count = 0;
    return NULL;
}

/* Gives the thread's fault so many pages in all: the nearest, in a block as the kernel would. */
static perfdata_error *widen(const struct step *step, uint64_t count)
{
    struct thread *thread = step->thread;
    uint64_t wanted = MIN(count, MOST_AT_ONCE), left = wanted - MIN(thread->had, wanted);
    for (uint64_t width = 2; left && width < 2 * MAX(wanted, PD_PAGES_IN_TABLE); width *= 2) {
        uint64_t first = thread->number - thread->number % width;
        TRY(pd_pages_fill(step->pages, &step->space->tables, MAX(first, thread->first),
                          MIN(first + width, thread->end), thread->page, &left));
    }
    thread->had = MAX(thread->had, wanted - left);
    return NULL;
}

static bool is_of_file(const struct pd_mapping *mapping)
{
    return mapping && mapping->object->path[0] == '/' && mapping->object->path[1] != '/' &&
           !pd_starts_with(mapping->object->path, "/anon_hugepage");
}

/* How many pages a fault brought, as far as that is known when it has its sample. */
static uint64_t fault_size(const struct step *step, uint64_t gained)
{
    const struct pd_perf_sample *from = step->pending->from;
    bool is_over = from->attr->config != SOFTWARE_PAGE_FAULTS;
    if (step->resident->counts_at_once)
        return is_over ? gained : 1;
    if (is_over && from->data_page_size > step->pages->page_size)
        return from->data_page_size / step->pages->page_size;
    return 1;
}

/* A page that is there already is copied if it is shared. Where frees are not seen, it may also
 * have been freed, and then each sample keeps its own share of the addresses. */
static perfdata_error *on_fault(const struct step *step, uint64_t gained)
{
    const struct pd_perf_sample *from = step->pending->from;
    const struct pd_mapping *mapping =
        pd_space_find(step->pending->job->memory_map->data, from->address);
    uint64_t size = step->pages->page_size, number = from->address / size;
    struct pd_page page = step->page;
    page.weight = MAX(MIN(step->pending->sample.period, UINT16_MAX), 1);
    page.is_of_file = is_of_file(mapping);
    number -= step->resident->sees_frees ? 0 : number % page.weight;
    enum pd_page_state state = pd_page_state(step->pages, &step->space->tables, number);
    if (state != PD_PAGE_OWN || !step->resident->sees_frees)
        TRY(pd_pages_set(step->pages, &step->space->tables, number, page));
    step->space->last_fault = number;
    step->space->is_fresh |= ++step->space->faults > (FAULTS_UNCOUNTED + 1) * step->space->threads;
    *step->thread = (struct thread){.space = step->thread->space,
                                    .call = FAULT,
                                    .page = page,
                                    .first = page.is_of_file ? mapping->start / size : 0,
                                    .end = (page.is_of_file ? mapping->end : UINT64_MAX) / size,
                                    .number = number,
                                    .had = state == PD_PAGE_ABSENT};
    if (state != PD_PAGE_ABSENT)
        return NULL;
    TRY(widen(step, fault_size(step, gained)));
    uint64_t around = FAULT_AROUND / size, first = number - number % around, all = around;
    if (page.is_of_file && !step->resident->counts_at_once)
        TRY(pd_pages_fill(step->pages, &step->space->tables, MAX(first, step->thread->first),
                          MIN(first + around, step->thread->end), page, &all));
    step->thread->call = from->attr->config == SOFTWARE_PAGE_FAULTS ? FAULT : NO_CALL;
    return NULL;
}

static uint64_t field(const struct step *step, const char *name)
{
    int64_t value = 0;
    return pd_tracepoint_integer(step->source->tracepoint, step->pending->from->raw, name, &value)
               ? value
               : 0;
}

static uint64_t pages_for(const struct step *step, uint64_t bytes)
{
    return bytes / step->pages->page_size + (bytes % step->pages->page_size != 0);
}

/* Takes in a member's new count, and returns the pages that the thread's fault or call brought. The
 * kernel counts at least once for each huge page. A larger step, or one at the start or after a gap
 * of the recording, has pages of faults that no record shows, and stays unexplained. */
static uint64_t take_count(const struct step *step, struct count *count, uint64_t member,
                           uint64_t pages)
{
    uint64_t size = step->pages->page_size, huge = size / sizeof(uint64_t);
    uint64_t gained = pages - MIN(count->pages[member], pages), since = count->times[member];
    bool follows_on = since && !pd_gaps_doubt(step->resident->gaps, since, step->pages->now);
    uint64_t most = follows_on ? huge * (step->space->threads + 1) : FAULT_AROUND / size;
    count->pages[member] = pages;
    count->times[member] = step->pages->now;
    return gained <= most || gained == huge ? gained : 0;
}

/* Another thread's pages can be in the same step of the count, so a few more are no block. Before
 * Linux 6.2 a step has the pages of many faults, unless it is that of a huge page. */
static perfdata_error *on_count(const struct step *step)
{
    enum { SMALLEST_BLOCK = 4 };
    struct pd_resident *resident = step->resident;
    struct thread *thread = step->thread;
    /* All spaces have the id 0 until the kernel has random numbers to hash their addresses with. */
    uint64_t key = field(step, "mm_id") ?: (uint64_t)thread->space << 32;
    uint64_t member = field(step, "member");
    uint64_t pages = MIN(field(step, "size") / step->pages->page_size, BIT(40));
    struct count *count = pd_map_get_pointer(&resident->counts, key);
    if (member >= MEMBERS || member == SWAPPED || !(field(step, "mm_id") || field(step, "curr")))
        return NULL;
    if (!count) {
        AUTO_FREE struct count *fresh = calloc(1, sizeof *fresh);
        TRY_ALLOC(fresh);
        fresh->pages[ANONYMOUS] = field(step, "curr") ? step->space->forked : 0;
        fresh->times[ANONYMOUS] = field(step, "curr") ? step->space->fork_time : 0;
        TRY(pd_map_add_pointer(&resident->counts, key, fresh));
        count = TAKE(fresh);
    }
    uint64_t gained = take_count(step, count, member, pages);
    if (!field(step, "curr") || (count->space && count->space != thread->space))
        return NULL;
    count->space = thread->space;
    step->space->count_key = key;
    step->space->last_count = step->page;
    step->space->is_fresh = true;
    step->space->faults = 0;
    thread->gained += gained;
    thread->was_counted = true;
    bool is_block = !resident->counts_at_once ? gained == PD_PAGES_IN_TABLE
                                              : thread->page.is_of_file || gained >= SMALLEST_BLOCK;
    /* Which pages lie around a file's fault is a guess, so a later one can hit one that seemed to
     * be there. */
    bool is_new = thread->had || (thread->page.is_of_file && member != ANONYMOUS);
    return thread->call == FAULT && is_new && is_block ? widen(step, gained) : NULL;
}

static enum call call_of(const struct pd_event_source *source)
{
    static const char *const names[] = {[MMAP] = "mmap",
                                        [MUNMAP] = "munmap",
                                        [MADVISE] = "madvise",
                                        [MREMAP] = "mremap",
                                        [BRK] = "brk"};
    if (!pd_starts_with(source->attr->name, "syscalls:sys_"))
        return NO_CALL;
    const char *name = strchr(source->attr->name + strlen("syscalls:sys_"), '_') + 1;
    for (enum call call = MMAP; call < COUNT_OF(names); call++)
        if (pd_starts_with(name, names[call]) && strchr("/:", name[strlen(names[call])]))
            return call;
    return NO_CALL;
}

/* Pages are dropped now, since another thread can have their addresses before the call returns. */
static perfdata_error *on_entry(const struct step *step, enum call call)
{
    uint64_t address = field(step, call == MADVISE ? "start" : "addr");
    uint64_t length = field(step, call == MADVISE ? "len_in" : call == MREMAP ? "old_len" : "len");
    uint64_t flags = field(step, call == MADVISE ? "behavior" : "flags");
    uint64_t first = address / step->pages->page_size, end = first + pages_for(step, length);
    *step->thread = (struct thread){.space = step->thread->space,
                                    .call = call,
                                    .page = step->page,
                                    .first = first,
                                    .end = end,
                                    .number = pages_for(step, field(step, "new_len")),
                                    .populates = call == MMAP && flags & (POPULATE | LOCKED)};
    step->space->open_calls++;
    bool drops =
        call == MUNMAP || (call == MMAP && flags & FIXED) ||
        (call == MADVISE && (flags == DONTNEED || flags == REMOVE || flags == DONTNEED_LOCKED));
    return drops && address % step->pages->page_size == 0
               ? pd_pages_drop(step->pages, &step->space->tables, first, end, UINT64_MAX)
               : NULL;
}

static perfdata_error *remap(const struct step *step, struct thread *call, uint64_t to)
{
    struct pd_page_tables *tables = &step->space->tables;
    uint64_t kept = MIN(call->end - call->first, call->number);
    TRY(pd_pages_drop(step->pages, tables, call->first + kept, call->end, UINT64_MAX));
    if (to + call->number <= call->first || to >= call->first + kept) {
        TRY(pd_pages_drop(step->pages, tables, to, to + call->number, UINT64_MAX));
        TRY(pd_pages_move(step->pages, tables, call->first, call->first + kept, to));
    }
    call->end = call->first + call->number;
    return NULL;
}

/* A call can bring pages in without faults, as MAP_POPULATE does. `entry` is what it began with. */
static perfdata_error *on_return(const struct step *step, enum call call, struct thread entry)
{
    struct pd_resident_space *space = step->space;
    uint64_t result = field(step, "ret"), page = result / step->pages->page_size;
    if (call == BRK) {
        uint64_t before = space->break_address;
        space->break_address = result;
        return pd_pages_drop(step->pages, &space->tables, pages_for(step, result),
                             pages_for(step, before), UINT64_MAX);
    }
    if (entry.call != call || (int64_t)result < 0 || call == MUNMAP)
        return NULL;
    if (call == MREMAP)
        TRY(remap(step, &entry, page));
    uint64_t first = call == MADVISE ? entry.first : page, length = entry.end - entry.first;
    uint64_t count = step->resident->counts_at_once ? entry.gained : entry.populates ? length : 0;
    count = MIN(count, MOST_AT_ONCE);
    return pd_pages_fill(step->pages, &space->tables, first, first + length, entry.page, &count);
}

static perfdata_error *take_step(const struct step *step, enum call call)
{
    struct thread *thread = step->thread, before = *thread;
    bool is_fault = step->source->role == PD_ROLE_FAULT;
    bool follows_count = is_fault ? step->source->attr->config != SOFTWARE_PAGE_FAULTS
                                  : step->source->role == PD_ROLE_CALL_EXIT;
    if (step->source->role == PD_ROLE_RSS)
        return on_count(step);
    step->space->open_calls -= before.call > FAULT;
    *thread = (struct thread){.space = thread->space};
    /* A fault that only read an untouched page brought none. */
    if (before.call == FAULT && before.had && !before.was_counted && step->resident->counts_at_once)
        TRY(pd_pages_drop(step->pages, &step->space->tables, before.number, before.number + 1, 1));
    if (!follows_count)
        TRY(reconcile(step->resident, step->space));
    TRY(is_fault        ? on_fault(step, before.gained)
        : follows_count ? on_return(step, call, before)
                        : on_entry(step, call));
    return follows_count ? reconcile(step->resident, step->space) : NULL;
}

/* The count is of use only beside every fault. */
static void begin(struct pd_resident *resident)
{
    const struct pd_header *header = resident->events->header;
    bool is_thinned = false;
    resident->has_begun = true;
    VEC_FOREACH (source, &resident->events->sources) {
        resident->follows_faults |= source->role == PD_ROLE_FAULT;
        resident->has_counts |= source->role == PD_ROLE_RSS;
        resident->sees_frees |= source->role == PD_ROLE_CALL_ENTRY && call_of(source) == MUNMAP;
        if (source->role == PD_ROLE_FAULT || source->role == PD_ROLE_RSS)
            is_thinned |= pd_may_be_thinned(source->attr);
    }
    char *rest = NULL;
    unsigned long major = strtoul(header->os_release ?: "", &rest, 10);
    unsigned long minor = *rest == '.' ? strtoul(rest + 1, NULL, 10) : 0;
    resident->has_counts &= !is_thinned;
    resident->counts_at_once = resident->has_counts && (major > 6 || (major == 6 && minor >= 2));
}

static void learn_page_size(struct pd_resident *resident, const struct pd_perf_sample *from)
{
    uint64_t size = pd_tracing_page_size(resident->events->header) ?: from->data_page_size;
    bool is_sane = size >= USUAL_PAGE && size <= LARGEST_PAGE && !(size & (size - 1));
    resident->pages.page_size = is_sane ? size : USUAL_PAGE;
}

static perfdata_error *find_thread(struct step *step, uint32_t space_id)
{
    struct pd_map *threads = &step->resident->threads;
    if (!(step->thread = pd_map_get_pointer(threads, step->pending->thread))) {
        AUTO_FREE struct thread *fresh = calloc(1, sizeof *fresh);
        TRY_ALLOC(fresh);
        TRY(pd_map_add_pointer(threads, step->pending->thread, fresh));
        step->thread = TAKE(fresh);
    }
    if (step->thread->space != space_id) {
        *step->thread = (struct thread){.space = space_id};
        step->space->threads = MIN(step->space->threads + 1, 64);
    }
    return NULL;
}

perfdata_error *pd_resident_sample(struct pd_resident *resident,
                                   const struct pd_pending_sample *pending,
                                   const struct pd_sample *sample)
{
    struct step step = {.resident = resident,
                        .pages = &resident->pages,
                        .pending = pending,
                        .source = pd_event_source(resident->events, sample->event),
                        .page = {sample->time_ns, sample->number, .weight = 1}};
    enum pd_role role = step.source->role;
    if (!resident->has_begun)
        begin(resident);
    if (sample->time_ns <= 0)
        return NULL;
    TRY(catch_up(resident, sample->time_ns));
    if (!resident->follows_faults)
        return NULL;
    enum call call =
        role == PD_ROLE_CALL_ENTRY || role == PD_ROLE_CALL_EXIT ? call_of(step.source) : NO_CALL;
    if (!call && role != PD_ROLE_FAULT && (role != PD_ROLE_RSS || !resident->has_counts))
        return NULL;
    if (!resident->pages.page_size)
        learn_page_size(resident, pending->from);
    resident->pages.now = sample->time_ns;
    TRY(find_space(resident, pending->job->memory_map->space_id, &step.space));
    if (!step.space)
        return NULL;
    TRY(find_thread(&step, pending->job->memory_map->space_id));
    return take_step(&step, call);
}

perfdata_error *pd_resident_finish(struct pd_resident *resident)
{
    TRY(catch_up(resident, UINT64_MAX));
    resident->pages.now = 0;
    for (uint32_t id = 0; id < resident->spaces.count; id++)
        if (resident->spaces.items[id])
            TRY(end_space(resident, id, true));
    TRY(pd_pages_flush(&resident->pages));
    pd_resident_free(resident);
    return NULL;
}

void pd_resident_free(struct pd_resident *resident)
{
    VEC_FOREACH (space, &resident->spaces)
        free_space(*space);
    MAP_FOREACH (slot, &resident->threads)
        free(slot->pointer);
    MAP_FOREACH (slot, &resident->counts)
        free(slot->pointer);
    VEC_FREE(&resident->spaces);
    VEC_FREE(&resident->pages.pages);
    pd_map_free(&resident->threads);
    pd_map_free(&resident->counts);
}
