#include "publish/announce.h"

#include "format/zarr/ancestors.h"
#include "journal/journal.h"

bool sm_announce_can_wait(const sm_batch *batch)
{
    bool replaces = false;
    for (size_t i = 0; i < batch->count; i++) replaces |= batch->entries[i].replaces;
    return !replaces;
}

/* A published output keeps its journal's folder until the job is over, for its receipts. */
static sm_status announce_all(const sm_entry *entries, size_t count, sm_error *err)
{
    sm_path area, spare;
    sm_zarr_refresh refresh = {.spare = spare.text};
    sm_status rc = SM_OK;
    for (const sm_entry *e = entries; rc == SM_OK && e < entries + count; e++) {
        if (!sm_format_is_zarr(e->format) || sm_zarr_refresh_has(&refresh, e->resolved)) continue;
        rc = sm_area_path(e->resolved, &area, err);
        if (rc == SM_OK) rc = sm_path_print(&spare, err, "%s/listing.json", area.text);
        if (rc == SM_OK && sm_path_exists(e->resolved) && sm_path_exists(area.text))
            rc = sm_zarr_refresh_above(&refresh, e->resolved, err);
    }
    sm_zarr_refresh_end(&refresh);
    return rc;
}

sm_status sm_announce(const sm_comm *comm, const sm_entry *entries, size_t count, sm_status status,
                      sm_error *err)
{

    sm_error mine;
    const sm_status rc =
        sm_agree(comm, comm->rank ? SM_OK : announce_all(entries, count, &mine), &mine);
    if (status != SM_OK || rc == SM_OK) return status;
    *err = mine;
    return rc;
}
