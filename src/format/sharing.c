#include "format/sharing.h"

#include "base/file.h"

#include <linux/magic.h>
#include <stdint.h>
#include <string.h>
#include <sys/statfs.h>

enum { LUSTRE_MAGIC = 0x0BD00BD0, GPFS_MAGIC = 0x47504653 };

/* Of the nearest folder that exists; 0 if unknown. */
static uint32_t file_system_of(const char *path)
{
    struct statfs system;
    for (sm_path folder = sm_path_parent(path); statfs(folder.text, &system) != 0;) {
        const sm_path above = sm_path_parent(folder.text);
        if (strcmp(above.text, folder.text) == 0) return 0;
        folder = above;
    }
    return (uint32_t)system.f_type;
}

sm_write_mode sm_safe_write_mode(const char *path, bool several_hosts)
{
    /* MPI-IO takes what precedes a colon for the name of a driver. On NFS it locks for every write,
     * and ROMIO sieves there whatever it is told. */
    const uint32_t system = file_system_of(path);
    if (strchr(path, ':') || system == NFS_SUPER_MAGIC) return SM_WRITE_FUNNELLED;
    if (!several_hosts) return SM_WRITE_INDEPENDENT;

    /* These keep the hosts' caches coherent, with or without file locks. Elsewhere a host may write
     * a whole page back, with stale bytes in another host's part of it. */
    return system == LUSTRE_MAGIC || system == GPFS_MAGIC ? SM_WRITE_COLLECTIVE
                                                          : SM_WRITE_FUNNELLED;
}

const char *sm_write_mode_name(sm_write_mode mode)
{
    static const char *const names[] = {"independent", "collective", "funnelled"};
    return names[mode];
}
