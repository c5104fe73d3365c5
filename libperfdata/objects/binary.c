/* The search for the file that an object was mapped from, and the rules of identity.
 *
 * A build id in the mapping record is the best evidence. The header's table comes next, but perf
 * fills it by opening the path afterwards, so for a container it can describe the host's file. The
 * inode counts only on the recording's own host, where it also shows that the table does so. */
#include "model/object.h"
#include "objects/debuginfod.h"
#include "objects/elf.h"
#include "objects/finder.h"
#include "objects/zip.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

/* Holding an open file against the device, inode and generation that a mapping record has.
 *
 * The kernel records the device of a file's superblock. On Btrfs and on an overlay of several file
 * systems, stat() gives another, so there the file is mapped here too, and looked up in /proc. */

struct pd_inode_match {
    bool device;
    bool number;   /* and the generation, where both are known */
    bool unlikely; /* the number is the same, and two file systems would hardly both have it */
};

/* A new file system counts its inodes up from a few hundred at most, and Btrfs its generations. */
enum { SMALL_NUMBER = 1024 };

struct inode {
    dev_t device;
    uint64_t number;
};

static void parse_mapping(const char *line, struct inode *inode)
{
    for (int field = 0; line && field < 3; field++) /* the range, the protection, the offset */
        line = strchr(line + 1, ' ');
    if (!line)
        return;
    char *end;
    unsigned major = strtoul(line, &end, 16);
    unsigned minor = strtoul(end + (*end == ':'), &end, 16);
    *inode = (struct inode){makedev(major, minor), strtoull(end, NULL, 10)};
}

/* Leaves `*inode` alone if /proc does not tell. */
static perfdata_error *find_mapping(const void *address, struct inode *inode)
{
    static const char path[] = "/proc/self/maps";
    AUTO_CLOSE int fd = pd_open_regular(path, NULL);
    if (fd < 0)
        return pd_shortage(errno);
    AUTO_FREE char *text = NULL;
    size_t size;
    TRY(pd_read_all(fd, path, &text, &size));
    char start[32];
    snprintf(start, sizeof start, "\n%08" PRIxPTR "-", (uintptr_t)address);
    parse_mapping(pd_starts_with(text, start + 1) ? text : strstr(text, start), inode);
    return NULL;
}

/* The page is never read, so it does not matter what becomes of the file. */
static perfdata_error *inode_when_mapped(int fd, struct inode *inode)
{
    void *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);
    if (page == MAP_FAILED)
        return pd_shortage(errno);
    perfdata_error *error = find_mapping(page, inode);
    munmap(page, 1);
    return error;
}

/* `generation` takes the place of the mapping's, and is 0 if unknown. */
static perfdata_error *match_inode(const struct pd_pinned_file *file, const struct pd_mmap *mmap,
                                   uint64_t generation, struct pd_inode_match *match)
{
    *match = (struct pd_inode_match){0};
    if (!mmap->inode)
        return NULL;
    dev_t recorded = makedev(mmap->major, mmap->minor);
    struct inode own = {file->status.st_dev, file->status.st_ino};
    if (own.device != recorded && !major(own.device))
        TRY(inode_when_mapped(file->fd, &own));
    match->device = own.device == recorded;
    /* An overlay can put the number of a layer in the high bits. */
    match->number =
        match->device ? own.number == mmap->inode : (uint32_t)own.number == (uint32_t)mmap->inode;
    /* File systems reuse the numbers of inodes, and change the generation when they do. */
    uint32_t own_generation[2] = {0}; /* the request is for a long, and gets an int */
    if (match->number && generation && !ioctl(file->fd, FS_IOC_GETVERSION, own_generation))
        match->number = own_generation[0] == (uint32_t)generation;
    match->unlikely = match->number && MAX((uint32_t)own.number, own_generation[0]) > SMALL_NUMBER;
    return NULL;
}

/* How a candidate came up, and so what it takes to be believed. */
enum lead {
    AT_RECORDED_PATH, /* on this machine */
    SUPPLIED,         /* in a place that the user named */
    GUESSED,          /* believed only with evidence */
};

struct search {
    struct pd_binary *binary;
    const struct pd_finder *finder;
    const struct pd_mmap *mmap;
    struct pd_build_id wanted;
    bool injected;          /* by `perf inject`, after the samples were taken */
    uint64_t generation;    /* of the inode; 0 if unknown */
    int64_t existed_before; /* the file that ran was written by then; 0 if unknown */
    perfdata_error *error;
};

struct verdict {
    enum pd_status status;
    const char *why;
    bool suggests_container;
};

static bool predates_recording(const struct search *search, struct timespec time)
{
    return pd_nanoseconds(time) <= search->existed_before;
}

/* Whether the file, which is at the recorded path, is not the one that the process saw there. A
 * device gets another number when it is mounted again, or when an overlay shows its files, so an
 * inode may be the recorded one on any device. */
static bool is_namesake(const struct search *search, const struct pd_elf *file,
                        struct pd_inode_match inode)
{
    const struct pd_finder *finder = search->finder;
    enum pd_root root = search->binary->root;
    if (!search->mmap->inode || inode.unlikely ||
        (finder->own_host && inode.device && inode.number))
        return false;
    if (root == PD_ROOT_OTHER)
        return true;
    if (!finder->own_host || !predates_recording(search, file->file.status.st_ctim))
        return false;
    if (inode.device)
        return true;
    /* Where perf saw what the process saw, this is just another machine of the same name. */
    return root != PD_ROOT_RECORDERS && (finder->hostname || finder->runs_recorded_kernel) &&
           (!inode.number || finder->recorded_until >= finder->booted_at);
}

/* Inodes and the table can both be wrong about a container's file, and a path alone says little.
 * A mapping that perf read from /proc may be a mere part of the code, so it refutes only a guess.
 */
static bool has_other_layout(const struct search *search, const struct pd_elf *file, enum lead lead,
                             enum pd_status status)
{
    const struct pd_mmap *mmap = search->mmap;
    bool is_certain = status == PD_VERIFIED && search->binary->root == PD_ROOT_RECORDERS;
    bool is_guess = status == PD_UNVERIFIED && lead == AT_RECORDED_PATH;
    return search->binary->object->kind == PD_OBJECT_USER && !search->injected && mmap->inode &&
           !is_certain && (mmap->time || is_guess) && !pd_segments_fit(file, mmap);
}

static struct verdict judge(const struct search *search, const struct pd_elf *file, enum lead lead,
                            struct pd_inode_match inode)
{
    bool same_device = search->finder->own_host && inode.device;
    bool same_inode = same_device && inode.number;
    if (same_inode && predates_recording(search, file->file.status.st_ctim))
        return (struct verdict){PD_VERIFIED};
    if (search->wanted.size)
        return pd_same_build_id(&file->build_id, &search->wanted)
                   ? (struct verdict){PD_VERIFIED}
                   : (struct verdict){PD_MISMATCHED, "has another build id than the one recorded"};
    /* A new link or mode moves the change time, but not the time of writing. */
    if (same_inode)
        return !search->existed_before || predates_recording(search, file->file.status.st_mtim)
                   ? (struct verdict){PD_VERIFIED}
                   : (struct verdict){PD_MISMATCHED, "was rewritten after the recording"};
    if (lead == AT_RECORDED_PATH && is_namesake(search, file, inode))
        return (struct verdict){PD_MISMATCHED,
                                "is not the file that the process saw under that "
                                "name, as happens in a container",
                                true};
    if (lead == AT_RECORDED_PATH && same_device)
        return (struct verdict){PD_MISMATCHED, "was replaced after the recording"};
    return (struct verdict){lead == GUESSED ? PD_MISSING : PD_UNVERIFIED};
}

static perfdata_error *note_unreadable(struct pd_binary *binary, const char *path, int failure)
{
    if (failure == ENOENT || binary->file.why)
        return NULL;
    errno = failure;
    TRY_ALLOC(binary->file.why =
                  failure == ENOEXEC || failure == EINVAL
                      ? pd_arena_printf(&binary->arena, "%s is not an ELF file", path)
                      : pd_arena_printf(&binary->arena, "%s: %m", path));
    binary->unreadable = failure;
    return NULL;
}

/* Opens `*path` or, if that is a zip, the member that was mapped, and changes `*path` to name it.
 */
static perfdata_error *open_candidate(const struct search *search, const char **path,
                                      struct pd_elf *file, uint64_t *member_offset)
{
    TRY(pd_elf_open(file, *path));
    if (file->file.failure != ENOEXEC || !search->mmap->pgoff)
        return NULL;
    AUTO(pd_pinned_close) struct pd_pinned_file zip = {0};
    struct pd_zip_member member = {.size = 0};
    if (pd_pinned_open(&zip, *path))
        TRY(pd_zip_find(&zip, NULL, search->mmap->pgoff, &member));
    if (!member.size)
        return pd_shortage(zip.failure);
    TRY_ALLOC(*path = pd_arena_printf(&search->binary->arena, "%s!/%s", *path, member.name));
    *member_offset = member.offset;
    return pd_elf_open(file, *path);
}

static perfdata_error *consider(struct search *search, const char *path, enum lead lead)
{
    struct pd_binary *binary = search->binary;
    AUTO(pd_elf_close) struct pd_elf file = {0};
    uint64_t member_offset = 0;
    TRY(open_candidate(search, &path, &file, &member_offset));
    if (!file.elf)
        return lead == GUESSED ? NULL : note_unreadable(binary, path, file.file.failure);
    struct pd_inode_match inode;
    TRY(match_inode(&file.file, search->mmap, search->generation, &inode));
    struct verdict verdict = judge(search, &file, lead, inode);
    if (verdict.status >= PD_UNVERIFIED && !member_offset &&
        has_other_layout(search, &file, lead, verdict.status))
        verdict = (struct verdict){PD_MISMATCHED, "has no code of the size that was mapped",
                                   verdict.status == PD_VERIFIED};
    if (verdict.status >= PD_UNVERIFIED && !pd_is_kernel_object(binary->object)) {
        TRY(pd_segments_read(&binary->segments, &file, search->mmap));
        if (!binary->segments.count && pd_is_debug_file(&file))
            verdict = (struct verdict){PD_MISMATCHED, "has no code of the size that was mapped"};
    }
    binary->may_be_containers |= verdict.suggests_container;
    if (verdict.status <= binary->file.status)
        return NULL;
    binary->file = (struct pd_found){verdict.status};
    binary->unreadable = 0;
    if (verdict.status == PD_MISMATCHED) {
        TRY_ALLOC(binary->file.why = pd_arena_printf(&binary->arena, "%s %s", path, verdict.why));
        return NULL;
    }
    TRY_ALLOC(binary->file.path = pd_arena_copy(&binary->arena, path, strlen(path)));
    binary->status = file.file.status;
    binary->build_id = file.build_id;
    binary->member_offset = member_offset;
    binary->is_debug_file = pd_is_debug_file(&file);
    return NULL;
}

static bool is_over(const struct search *search)
{
    return search->error || search->binary->file.status >= PD_UNVERIFIED;
}

PRINTF_LIKE(3, 4) static void try(struct search *search, enum lead lead, const char *format, ...)
{
    char path[2 * PATH_MAX];
    va_list args;
    va_start(args, format);
    vsnprintf(path, sizeof path, format, args);
    va_end(args);
    if (!is_over(search))
        search->error = consider(search, path, lead);
}

static void try_cache(struct search *search, const char *folder, const char *id)
{
    try(search, GUESSED, "%s/.build-id/%s/%s", folder, id,
        search->binary->object->kind == PD_OBJECT_VDSO ? "vdso" : "elf");
    try(search, GUESSED, "%s/.build-id/%s", folder, id);
}

static void try_server(struct search *search, bool debug)
{
    AUTO_FREE char *fetched =
        is_over(search) ? NULL
                        : pd_debuginfod_fetch(search->finder->debuginfod, &search->wanted, debug);
    if (fetched)
        try(search, GUESSED, "%s", fetched);
}

static void try_named_folders(struct search *search)
{
    const char *path = NULL;
    if (!is_over(search))
        search->error = pd_folder_index_find(&search->binary->finder->named_files, &search->wanted,
                                             false, &path);
    if (path)
        try(search, GUESSED, "%s", path);
}

static void try_by_build_id(struct search *search)
{
    const struct pd_finder *finder = search->finder;
    if (!search->wanted.size)
        return;
    char id[PD_ID_PATH_SIZE];
    pd_id_path(id, &search->wanted);
    if (finder->cache)
        try_cache(search, finder->cache, id);
    VEC_FOREACH (folder, &finder->debug_dirs)
        try_cache(search, *folder, id);
    try_named_folders(search);
    try_server(search, false);

    /* A debug file alone has no code and no .eh_frame, but it still gives names. */
    if (finder->cache)
        try(search, GUESSED, "%s/.build-id/%s/debug", finder->cache, id);
    VEC_FOREACH (folder, &finder->debug_dirs)
        try(search, GUESSED, "%s/.build-id/%s.debug", *folder, id);
}

/* A module's debug file is not compressed, and may have the module's own name. */
static void try_debug_files_by_name(struct search *search)
{
    const char *path = search->binary->plain_path, *suffix = pd_compression_suffix(path);
    const struct perfdata_import_options *options = search->finder->options;
    char bare[PATH_MAX];
    snprintf(bare, sizeof bare, "%.*s", (int)(suffix ? suffix - path : PATH_MAX), path);
    for (const char *const *folder = options->debug_dirs; folder && *folder; folder++) {
        try(search, SUPPLIED, "%s%s.debug", *folder, bare);
        try(search, SUPPLIED, "%s/%s.debug", *folder, basename(bare));
        try(search, SUPPLIED, "%s%s", *folder, bare);
        try(search, SUPPLIED, "%s/%s", *folder, basename(bare));
    }
    if (!search->wanted.size || *bare != '/')
        return;
    try(search, GUESSED, "%s%s.debug", options->symfs ? options->symfs : "", bare);
    VEC_FOREACH (folder, &search->finder->debug_dirs) {
        try(search, GUESSED, "%s%s.debug", *folder, bare);
        try(search, GUESSED, "%s%s", *folder, bare);
    }
}

/* Whether the table's entry may be of what perf found at the path in its own file system. */
static perfdata_error *lists_namesake(const struct search *search, const char *path, bool *lists)
{
    AUTO(pd_elf_close) struct pd_elf file = {0};
    struct pd_inode_match inode = {0};
    *lists = search->binary->root == PD_ROOT_OTHER;
    if (!pd_compression_suffix(path))
        TRY(pd_elf_open(&file, path));
    if (!file.elf) {
        *lists &= !search->finder->own_host;
        return NULL;
    }
    TRY(match_inode(&file.file, search->mmap, search->generation, &inode));
    if (pd_same_build_id(&file.build_id, &search->wanted))
        *lists = is_namesake(search, &file, inode);
    else if (search->finder->own_host && predates_recording(search, file.file.status.st_ctim))
        *lists = false;
    return NULL;
}

static void forget_table(struct search *search)
{
    search->wanted = search->binary->build_id = (struct pd_build_id){0};
}

/* An entry for a namesake says nothing of the recorded file. */
static perfdata_error *distrust_table(struct search *search, const char *path)
{
    struct pd_binary *binary = search->binary;
    if (!search->wanted.size || search->mmap->build_id.size)
        return NULL;
    TRY(lists_namesake(search, path, &binary->may_be_containers));
    if (binary->may_be_containers)
        forget_table(search);
    return NULL;
}

static void try_by_path(struct search *search)
{
    const struct perfdata_import_options *options = search->finder->options;
    static const char *const suffixes[] = {".xz", ".zst", ".gz"};
    const char *path = search->binary->plain_path;
    if (*path == '/' && !search->binary->in_memory) {
        search->error = distrust_table(search, path);
        if (options->symfs)
            try(search, SUPPLIED, "%s%s", options->symfs, path);
        try(search, options->symfs ? GUESSED : AT_RECORDED_PATH, "%s", path);
    }
    if (!*basename(path))
        return;
    if (options->symfs)
        try(search, GUESSED, "%s/%s", options->symfs, basename(path));
    for (const char *const *folder = options->debug_dirs; folder && *folder; folder++) {
        if (*path == '/')
            try(search, SUPPLIED, "%s%s", *folder, path);
        try(search, SUPPLIED, "%s/%s", *folder, basename(path));
        for (size_t i = 0; i < COUNT_OF(suffixes) && pd_ends_with(path, ".ko"); i++)
            try(search, SUPPLIED, "%s/%s%s", *folder, basename(path), suffixes[i]);
    }
}

static void try_kernel_images(struct search *search)
{
    const struct pd_finder *finder = search->finder;
    const char *root = finder->options->symfs ? finder->options->symfs : "";
    if (finder->options->vmlinux)
        try(search, SUPPLIED, "%s", finder->options->vmlinux);
    if (!finder->release)
        return;
    VEC_FOREACH (folder, &finder->debug_dirs) {
        try(search, GUESSED, "%s/boot/vmlinux-%s", *folder, finder->release);
        try(search, GUESSED, "%s/lib/modules/%s/vmlinux", *folder, finder->release);
        try(search, GUESSED, "%s/vmlinux", *folder);
    }
    try(search, GUESSED, "%s/boot/vmlinux-%s", root, finder->release);
    try(search, GUESSED, "%s/lib/modules/%s/build/vmlinux", root, finder->release);
}

static void try_own_vdso(struct search *search)
{
    const struct pd_finder *finder = search->finder;
    bool same_width = (search->mmap->start <= UINT32_MAX) == (sizeof(void *) == 4);
    if (finder->vdso >= 0 && same_width && (search->wanted.size || finder->runs_recorded_kernel))
        try(search, SUPPLIED, "/proc/self/fd/%d", finder->vdso);
    if (search->binary->file.status == PD_MISMATCHED)
        search->binary->file = (struct pd_found){PD_MISSING, NULL, "another kernel is running"};
}

/* A pipe has no end to go by, but a file was there before it was mapped. The slack is for two
 * clocks that drift apart. */
static int64_t existed_before(const struct pd_binary *binary)
{
    enum { SLACK_NS = 500000000 };
    const struct pd_finder *finder = binary->finder;
    uint64_t mapped = binary->object->first.time;
    return finder->pipe_offset && mapped
               ? (int64_t)(mapped + (uint64_t)finder->pipe_offset + SLACK_NS)
               : finder->recorded_until;
}

static perfdata_error *search_for(struct pd_binary *binary)
{
    const struct pd_object *object = binary->object;
    /* `perf inject` writes these files after the samples were taken, and makes up a generation. */
    bool injected = pd_starts_with(basename(object->path), "jitted-");
    struct search search = {
        .binary = binary,
        .finder = binary->finder,
        .mmap = &object->first,
        .injected = injected,
        .generation = injected ? 0 : object->first.generation,
        .existed_before = injected ? binary->finder->written_at : existed_before(binary),
    };
    search.wanted = object->first.build_id.size ? object->first.build_id : binary->listed;
    binary->build_id = search.wanted;
    if (binary->may_be_containers)
        forget_table(&search);
    if (object->kind == PD_OBJECT_KERNEL)
        try_kernel_images(&search);
    else if (object->kind == PD_OBJECT_VDSO)
        try_own_vdso(&search);
    else
        try_by_path(&search);
    try_by_build_id(&search);
    if (!is_over(&search) && binary->may_be_containers && search.wanted.size &&
        !object->first.build_id.size) {
        forget_table(&search); /* its file has turned out to be of another size */
        try_by_path(&search);
    }
    if (object->kind != PD_OBJECT_KERNEL && object->kind != PD_OBJECT_VDSO)
        try_debug_files_by_name(&search);
    try_server(&search, true);
    return search.error;
}

perfdata_error *pd_binary_search(struct pd_binary *binary)
{
    pthread_mutex_lock(&binary->lock);
    perfdata_error *error = binary->searched ? NULL : search_for(binary);
    binary->searched = true;
    pthread_mutex_unlock(&binary->lock);
    return error;
}

perfdata_error *pd_binary_open(struct pd_binary *binary, struct pd_elf *file)
{
    TRY(pd_binary_search(binary));
    /* The verdict was on one file, which a running build may have replaced since. */
    return binary->file.path ? pd_open_unchanged(file, binary->file.path, &binary->status) : NULL;
}
