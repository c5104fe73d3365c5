#include "unwind/depth.h"

enum { USUAL_CALLCHAIN = 127, BPF_STACK = 32, USUAL_LBR = 32, HASWELL_LBR = 16 };
/* What fits in a page beside the kernel's own fields, on 64-bit and on 32-bit machines. */
enum { DEFERRED_64 = 510, DEFERRED_32 = 1022 };

/* Older headers do not state the size. They give the processor as GenuineIntel,6,63,2 or as
 * GenuineIntel-6-3F-2, and only Haswell and Broadwell keep fewer calls than usual. */
static size_t lbr_size(const struct pd_header *header)
{
    static const uint8_t models[] = {60, 63, 69, 70, 61, 71, 79, 86};
    const char *id = header->cpu_id;
    if (header->lbr_size)
        return header->lbr_size;
    bool decimal = id && pd_starts_with(id, "GenuineIntel,6,");
    if (!decimal && !(id && pd_starts_with(id, "GenuineIntel-6-")))
        return USUAL_LBR;
    unsigned long model = strtoul(id + strlen("GenuineIntel,6,"), NULL, decimal ? 10 : 16);
    return model <= UINT8_MAX && memchr(models, (int)model, sizeof models) ? HASWELL_LBR
                                                                           : USUAL_LBR;
}

perfdata_error *pd_depths_init(struct pd_depths *depths, const struct pd_finder *finder)
{
    *depths = (struct pd_depths){.lbr = lbr_size(finder->header)};
    if (!finder->own_host || !finder->runs_recorded_kernel)
        return NULL;
    AUTO_CLOSE int fd = pd_open_regular("/proc/sys/kernel/perf_event_max_stack", NULL);
    if (fd < 0)
        return pd_shortage(errno);
    char text[16] = "";
    pd_read_at(fd, text, sizeof text - 1, 0);
    depths->system = strtoul(text, NULL, 10);
    return NULL;
}

/* An event that states no limit has the system's, which is not recorded. No chain is longer than
 * that, and whoever raises it picks a round number. */
bool pd_depth_is_system_limit(const struct pd_depths *depths, size_t *deepest, size_t depth)
{
    *deepest = MAX(*deepest, depth);
    bool is_round = depth % 64 == 0 || depth % 64 == 63 || depth % 50 == 0;
    return depth && depth == *deepest &&
           (depth == depths->system || (depth >= USUAL_CALLCHAIN && is_round));
}

bool pd_depth_is_limit(const struct pd_depths *depths, enum pd_depth_kind kind,
                       const struct pd_attr *attr, size_t depth)
{
    switch (kind) {
    case PD_DEPTH_DEFERRED:
        return depth == DEFERRED_64 || depth >= DEFERRED_32;
    case PD_DEPTH_BPF:
        return depth >= BPF_STACK;
    case PD_DEPTH_LBR:
        return depth >= depths->lbr;
    default:
        return attr->max_stack && depth >= attr->max_stack;
    }
}
