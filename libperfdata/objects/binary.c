/* The search for the file that an object was mapped from, and the rules of identity.
 *
 * A build id in the mapping record is the best evidence. The header's table comes next, but perf
 * fills it by opening the path afterwards, so for a container it can describe the host's file. The
 * inode counts only on the recording's own host and device. */
#include "objects/debuginfod.h"
#include "objects/finder.h"

#include <errno.h>
#include <linux/fs.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>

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
    perfdata_error *error;
};

struct verdict {
    enum pd_status status;
    const char *why;
};

static bool on_recorded_device(const struct search *search, const struct pd_elf *file)
{
    return search->finder->own_host && search->mmap->inode &&
           file->status.st_dev == makedev(search->mmap->major, search->mmap->minor);
}

/* File systems reuse the numbers of inodes, and count a generation up when they do. */
static bool has_recorded_inode(const struct search *search, const struct pd_elf *file)
{
    long generation = 0;
    return on_recorded_device(search, file) && file->status.st_ino == search->mmap->inode &&
           (!search->mmap->generation || ioctl(file->fd, FS_IOC_GETVERSION, &generation) ||
            (uint32_t)generation == (uint32_t)search->mmap->generation);
}

static bool predates_recording(const struct search *search, struct timespec time)
{
    return pd_nanoseconds(time) <= search->finder->recorded_until;
}

/* A container's files are mostly on an overlay or in memory, whose devices have the major number 0.
 * A file on one of this machine's disks is none of those, unless an overlay passed its inode on. */
static bool is_outside_container(const struct search *search, const struct pd_elf *file)
{
    const struct pd_mmap *mmap = search->mmap;
    return search->finder->own_host && search->finder->runs_recorded_kernel && !mmap->major &&
           mmap->minor && major(file->status.st_dev) &&
           (uint32_t)file->status.st_ino != (uint32_t)mmap->inode;
}

/* The process saw another file under this name. */
static bool is_namesake(const struct search *search, const struct pd_elf *file)
{
    return (on_recorded_device(search, file) ? !has_recorded_inode(search, file)
                                             : is_outside_container(search, file)) &&
           predates_recording(search, file->status.st_ctim);
}

static struct verdict judge(const struct search *search, const struct pd_elf *file, enum lead lead)
{
    struct pd_build_id id = pd_elf_build_id(file->elf);
    bool same_inode = has_recorded_inode(search, file);
    if (same_inode && predates_recording(search, file->status.st_ctim))
        return (struct verdict){PD_VERIFIED};
    if (search->wanted.size)
        return pd_same_build_id(&id, &search->wanted)
                   ? (struct verdict){PD_VERIFIED}
                   : (struct verdict){PD_MISMATCHED, "has another build id than the one recorded"};
    /* A new link or mode moves the change time, but not the time of writing. */
    if (same_inode)
        return !search->finder->recorded_until || predates_recording(search, file->status.st_mtim)
                   ? (struct verdict){PD_VERIFIED}
                   : (struct verdict){PD_MISMATCHED, "was rewritten after the recording"};
    if (lead == AT_RECORDED_PATH && is_namesake(search, file))
        return (struct verdict){PD_MISMATCHED, "is not the file that the process saw under that "
                                               "name, as happens in a container"};
    if (lead == AT_RECORDED_PATH && on_recorded_device(search, file))
        return (struct verdict){PD_MISMATCHED, "was replaced after the recording"};
    return (struct verdict){lead == GUESSED ? PD_MISSING : PD_UNVERIFIED};
}

/* A debug file's segments have lost their offsets. If it has one of code, and that is as long as
 * the mapping, the mapping says where it was. */
static perfdata_error *place_debug_segment(struct pd_binary *binary)
{
    const struct pd_mmap *mmap = &binary->object->first;
    struct pd_segment code = binary->segments.items[0];
    bool single = binary->segments.count == 1;
    binary->segments.count = 0;
    for (uint64_t page = 1 << 12; single && page <= 1 << 16; page <<= 2) {
        uint64_t first = code.address & -page;
        if (roundup(code.address + code.size, page) - first == mmap->length)
            return VEC_PUSH(&binary->segments,
                            (struct pd_segment){mmap->pgoff, mmap->length, first});
    }
    return NULL;
}

static perfdata_error *read_segments(struct pd_binary *binary, Elf *elf)
{
    bool hollow = false;
    GElf_Phdr segment;
    for (int i = 0; i < UINT16_MAX && gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X))
            continue;
        hollow |= segment.p_filesz < segment.p_memsz && !pd_elf_section(elf, ".text", NULL);
        TRY(VEC_PUSH(&binary->segments,
                     (struct pd_segment){segment.p_offset, segment.p_memsz, segment.p_vaddr}));
    }
    if (hollow)
        return place_debug_segment(binary);
    /* A program can make any of its segments executable. */
    for (int i = 0; i < UINT16_MAX && gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && !(segment.p_flags & PF_X))
            TRY(VEC_PUSH(&binary->segments,
                         (struct pd_segment){segment.p_offset, segment.p_filesz, segment.p_vaddr}));
    return NULL;
}

static perfdata_error *consider(struct search *search, const char *path, enum lead lead)
{
    struct pd_binary *binary = search->binary;
    AUTO(pd_elf_close) struct pd_elf file = {0};
    if (!pd_elf_open(&file, path)) {
        if (lead != GUESSED && errno != ENOENT && !binary->file.why)
            TRY_ALLOC(binary->file.why =
                          errno == ENOEXEC || errno == EINVAL
                              ? pd_arena_printf(&binary->arena, "%s is not an ELF file", path)
                              : pd_arena_printf(&binary->arena, "%s: %m", path));
        return NULL;
    }
    struct verdict verdict = judge(search, &file, lead);
    if (verdict.status <= binary->file.status)
        return NULL;
    binary->file = (struct pd_finding){verdict.status};
    if (verdict.status == PD_MISMATCHED) {
        TRY_ALLOC(binary->file.why = pd_arena_printf(&binary->arena, "%s %s", path, verdict.why));
        return NULL;
    }
    TRY_ALLOC(binary->file.path = pd_arena_copy(&binary->arena, path, strlen(path)));
    binary->status = file.status;
    binary->build_id = pd_elf_build_id(file.elf);
    return read_segments(binary, file.elf);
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
    try_server(search, false);

    /* A debug file alone has no code and no .eh_frame, but it still gives names. */
    if (finder->cache)
        try(search, GUESSED, "%s/.build-id/%s/debug", finder->cache, id);
    VEC_FOREACH (folder, &finder->debug_dirs) {
        try(search, GUESSED, "%s/.build-id/%s.debug", *folder, id);
        try(search, GUESSED, "%s/%s.debug", *folder, basename(search->binary->object->path));
    }
    try_server(search, true);
}

/* If the table describes a namesake of the recorded file, it says nothing of that file. */
static void distrust_table(struct search *search, const char *path)
{
    AUTO(pd_elf_close) struct pd_elf file = {0};
    if (!pd_elf_open(&file, path) || !is_namesake(search, &file))
        return;
    struct pd_build_id id = pd_elf_build_id(file.elf);
    if (pd_same_build_id(&id, &search->wanted))
        search->wanted = search->binary->build_id = (struct pd_build_id){0};
}

static void try_by_path(struct search *search)
{
    static const char deleted[] = " (deleted)";
    const struct perfdata_import_options *options = search->finder->options;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s", search->binary->object->path);
    if (pd_ends_with(path, deleted))
        path[strlen(path) - strlen(deleted)] = '\0';
    if (*path != '/')
        return;
    distrust_table(search, path);
    if (options->symfs)
        try(search, SUPPLIED, "%s%s", options->symfs, path);
    try(search, options->symfs ? GUESSED : AT_RECORDED_PATH, "%s", path);
    if (options->symfs)
        try(search, GUESSED, "%s/%s", options->symfs, basename(path));
    for (const char *const *folder = options->debug_dirs; folder && *folder; folder++) {
        try(search, SUPPLIED, "%s%s", *folder, path);
        try(search, SUPPLIED, "%s/%s", *folder, basename(path));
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
        search->binary->file = (struct pd_finding){PD_MISSING, NULL, "another kernel is running"};
}

static perfdata_error *search_for(struct pd_binary *binary)
{
    const struct pd_object *object = binary->object;
    struct search search = {binary, binary->finder, &object->first};
    search.wanted = object->first.build_id.size ? object->first.build_id : binary->listed;
    binary->build_id = search.wanted;
    if (object->kind == PD_OBJECT_KERNEL)
        try_kernel_images(&search);
    else if (object->kind == PD_OBJECT_VDSO)
        try_own_vdso(&search);
    else
        try_by_path(&search);
    try_by_build_id(&search);
    return search.error;
}

perfdata_error *pd_binary_open(struct pd_binary *binary, struct pd_elf *file)
{
    pthread_mutex_lock(&binary->lock);
    perfdata_error *error = binary->searched ? NULL : search_for(binary);
    binary->searched = true;
    pthread_mutex_unlock(&binary->lock);
    /* The verdict was on one file, which a running build may have replaced since. */
    if (!error && binary->file.path && pd_elf_open(file, binary->file.path) &&
        (file->status.st_ino != binary->status.st_ino ||
         pd_nanoseconds(file->status.st_mtim) != pd_nanoseconds(binary->status.st_mtim)))
        pd_elf_close(file);
    return error;
}
