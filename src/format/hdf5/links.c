/* External links, which the library follows without saying through which files. */
#include "format/hdf5/reading.h"

#include <stdio.h>

/* NOLINTBEGIN(readability-non-const-parameter): the library fixes the signature. */
static herr_t note_link(const char *parent_file, const char *parent_group, const char *child_file,
                        const char *child_object, unsigned *flags, hid_t access, void *user)
{
    (void)parent_group, (void)child_object, (void)flags, (void)access;
    sm_hdf5_trail *trail = user;
    if (trail->stamps) sm_stamps_add(trail->stamps, parent_file, sm_path_stamp(0, parent_file));
    snprintf(trail->last_file.text, sizeof trail->last_file.text, "%s", child_file);
    return 0;
}
/* NOLINTEND(readability-non-const-parameter) */

bool sm_hdf5_follow(hid_t file, const char *name, sm_hdf5_trail *trail)
{
    const hid_t access = H5Pcreate(H5P_LINK_ACCESS);
    H5Pset_elink_cb(access, note_link, trail);
    const hid_t object = H5Oopen(file, name, access);
    sm_hdf5_close(object);
    sm_hdf5_close(access);
    return object >= 0;
}

sm_status sm_hdf5_check_links(hid_t file, const char *name, sm_error *err)
{
    sm_hdf5_trail trail = {0};
    if (!*name || sm_hdf5_follow(file, name, &trail) || !trail.last_file.text[0]) return SM_OK;
    sm_path own;
    if (H5Fget_name(file, own.text, sizeof own.text) > 0 && sm_is_address(own.text))
        return sm_fail(err, SM_INVALID, "it is a link to %s, " SM_NO_OTHER_OBJECTS,
                       trail.last_file.text);
    const hid_t object = H5Oopen(file, name, H5P_DEFAULT); /* for the cause, which closing clears */
    sm_hdf5_close(object);
    return sm_fail_hdf5(err, "it is behind an external link to something missing, in the file %s",
                        trail.last_file.text);
}
