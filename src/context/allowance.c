#include "context/allowance.h"

#include "base/file.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A positive number at the start of `text`, times `unit`; otherwise no limit. */
static uint64_t limit_in(const char *text, uint64_t unit)
{
    const uint64_t number = text ? strtoull(text, NULL, 10) : 0;
    return number ? sm_mul(number, unit) : UINT64_MAX;
}

/* The number after `key` at the start of a line. */
static uint64_t limit_in_file(const char *path, const char *key, uint64_t unit)
{
    FILE *file = fopen(path, "re");
    char line[256];
    uint64_t limit = UINT64_MAX;
    while (file && limit == UINT64_MAX && fgets(line, sizeof line, file))
        if (strncmp(line, key, strlen(key)) == 0) limit = limit_in(line + strlen(key), unit);
    if (file) fclose(file);
    return limit;
}

/* A limit on any group above ours holds too. */
static uint64_t group_limit(const char *mount, const char *name, char *group)
{
    uint64_t limit = UINT64_MAX;
    for (char *end = group + strcspn(group, "\n"); end; end = strrchr(group, '/')) {
        sm_path path;
        sm_error ignored;
        *end = '\0';
        if (sm_path_print(&path, &ignored, "%s%s/%s", mount, group, name) == SM_OK)
            limit = sm_min(limit, limit_in_file(path.text, "", 1));
    }
    return limit;
}

static uint64_t cgroup_limit(void)
{
    FILE *file = fopen("/proc/self/cgroup", "re");
    char line[PATH_MAX];
    uint64_t limit = UINT64_MAX;
    while (file && fgets(line, sizeof line, file)) {
        char *first_version = strstr(line, ":memory:");
        if (strncmp(line, "0::", 3) == 0)
            limit = sm_min(limit, group_limit("/sys/fs/cgroup", "memory.max", line + 3));
        if (first_version)
            limit = sm_min(limit, group_limit("/sys/fs/cgroup/memory", "memory.limit_in_bytes",
                                              first_version + 8));
    }
    if (file) fclose(file);
    return limit;
}

static uint64_t slurm_limit(uint64_t neighbours)
{
    const uint64_t per_cpu = limit_in(getenv("SLURM_MEM_PER_CPU"), SM_MIB);
    const uint64_t per_task = limit_in(getenv("SLURM_CPUS_PER_TASK"), 1),
                   on_node = limit_in(getenv("SLURM_CPUS_ON_NODE"), 1);
    const uint64_t share = on_node != UINT64_MAX
                               ? sm_mul(per_cpu, on_node) / neighbours
                               : sm_mul(per_cpu, per_task != UINT64_MAX ? per_task : 1);
    return sm_min(share, limit_in(getenv("SLURM_MEM_PER_NODE"), SM_MIB) / neighbours);
}

uint64_t sm_allowed_bytes(int neighbours)
{
    const uint64_t node =
        sm_min(limit_in_file("/proc/meminfo", "MemTotal:", SM_KIB) / 10 * 9, cgroup_limit());
    const uint64_t share = sm_min(node / (uint64_t)neighbours, slurm_limit((uint64_t)neighbours));
    return sm_max(sm_less(share, SM_LIBRARY_BYTES), share / 4) / SM_MIB * SM_MIB;
}

int sm_allowed_cores(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores)
                                                           : (int)sysconf(_SC_NPROCESSORS_ONLN);
}

uint64_t sm_peak_bytes(void)
{
    const uint64_t bytes = limit_in_file("/proc/self/status", "VmHWM:", SM_KIB);
    return bytes == UINT64_MAX ? 0 : bytes;
}
