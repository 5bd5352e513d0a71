#include "base/access.h"

#include "base/file.h"

#include <errno.h>
#include <linux/limits.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

typedef struct {
    uid_t owner;
    gid_t group;
    mode_t mode;
    sm_text attrs; /* for each: its name with a NUL, a size_t of its bytes, and those */
} rights;

static bool begins(const char *name, const char *prefix)
{
    return strncmp(name, prefix, strlen(prefix)) == 0;
}

/* POSIX's and NFS 4's. */
static bool is_acl(const char *name)
{
    return begins(name, "system.");
}

/* Others are a file system's own book-keeping, such as Lustre's stripes, or sign the old bytes. */
static bool is_kept(const char *name, bool user_attrs)
{
    return is_acl(name) || strcmp(name, "security.selinux") == 0 ||
           (user_attrs && begins(name, "user."));
}

static sm_status read_attrs(const char *path, bool user_attrs, char *names, char *value,
                            sm_text *attrs, sm_error *err)
{
    const ssize_t listed = listxattr(path, names, XATTR_LIST_MAX);
    if (listed < 0 && errno != ENOTSUP)
        return sm_fail_errno(err, "cannot read the permissions of %s", path);
    for (const char *name = names; name - names < listed; name += strlen(name) + 1) {
        if (!is_kept(name, user_attrs)) continue;
        const ssize_t got = getxattr(path, name, value, XATTR_SIZE_MAX);
        if (got < 0 && (errno == ENODATA || errno == ENOTSUP)) continue;
        if (got < 0) return sm_fail_errno(err, "cannot read the attribute %s of %s", name, path);
        sm_text_append(attrs, name, strlen(name) + 1);
        sm_text_append(attrs, &(size_t){(size_t)got}, sizeof(size_t));
        sm_text_append(attrs, value, (size_t)got);
    }
    return sm_text_check(attrs, err);
}

static sm_status read_rights(const char *path, bool user_attrs, rights *r, sm_error *err)
{
    struct stat about;
    if (stat(path, &about) != 0) return sm_fail_errno(err, "cannot read %s", path);
    *r = (rights){about.st_uid, about.st_gid, about.st_mode & 07777, {0}};
    sm_bytes room = {0};
    SM_TRY(sm_bytes_reserve(&room, XATTR_LIST_MAX + XATTR_SIZE_MAX, err));
    char *names = (char *)room.data;
    const sm_status rc =
        read_attrs(path, user_attrs, names, names + XATTR_LIST_MAX, &r->attrs, err);
    sm_bytes_free(&room);
    return rc;
}

static void free_rights(rights *r)
{
    sm_text_free(&r->attrs);
}

static bool same_rights(const rights *a, const rights *b)
{
    return a->owner == b->owner && a->group == b->group && a->mode == b->mode &&
           a->attrs.size == b->attrs.size &&
           memcmp(a->attrs.data, b->attrs.data, a->attrs.size) == 0;
}

/* An ACL may take away our right to set the other attributes, so those go first. */
static sm_status give_attrs(const sm_text *attrs, bool acls, const char *path, const char *shown,
                            sm_notes *notes, sm_error *err)
{
    for (size_t at = 0, bytes; at < attrs->size; at += bytes) {
        const char *name = attrs->data + at;
        at += strlen(name) + 1;
        memcpy(&bytes, attrs->data + at, sizeof bytes);
        at += sizeof bytes;
        if (is_acl(name) != acls || setxattr(path, name, attrs->data + at, bytes, 0) == 0) continue;
        if (acls) return sm_fail_errno(err, "cannot keep the ACL of %s", shown);
        if (errno != ENOTSUP)
            sm_warn(notes, "%s loses its extended attribute %s: %s", shown, name, strerror(errno));
    }
    return SM_OK;
}

static sm_status give_rights(const rights *r, const char *path, const char *shown, sm_notes *notes,
                             sm_error *err)
{
    mode_t mode = r->mode;
    /* Only root may give a file away, but a member of its group may keep that. */
    if (chown(path, r->owner, (gid_t)-1) != 0)
        sm_warn(notes, "%s is now yours, as only root could give it back to user %u", shown,
                r->owner);
    if (chown(path, (uid_t)-1, r->group) != 0) {
        mode &= ~(mode_t)S_IRWXG | (mode & S_IRWXO) << 3;
        sm_warn(notes, "%s leaves group %u, which you are not in", shown, r->group);
    }
    /* The folder that it was made in may have given it these. */
    removexattr(path, "system.posix_acl_access");
    removexattr(path, "system.posix_acl_default");
    SM_TRY(give_attrs(&r->attrs, false, path, shown, notes, err));
    /* NFS 4 rewrites the ACL after a change of mode, and a POSIX ACL sets the mode. */
    bool given = chmod(path, mode) == 0;
    if (given) SM_TRY(give_attrs(&r->attrs, true, path, shown, notes, err));
    if (given && mode != r->mode) given = chmod(path, mode) == 0;
    return given ? SM_OK : sm_fail_errno(err, "cannot keep the permissions of %s", shown);
}

sm_status sm_access_copy(const char *from, const char *to, bool user_attrs, sm_notes *notes,
                         sm_error *err)
{
    rights wanted = {0}, found = {0};
    sm_status rc = read_rights(from, user_attrs, &wanted, err);
    if (rc == SM_OK) rc = read_rights(to, user_attrs, &found, err);
    if (rc == SM_OK && !same_rights(&wanted, &found))
        rc = give_rights(&wanted, to, from, notes, err);
    free_rights(&found);
    free_rights(&wanted);
    return rc;
}

typedef struct {
    rights of_folders, of_files;
    const char *shown;
    sm_notes *notes;
} heritage;

/* A folder comes after its content, which it may lock us out of. */
static sm_status give_tree(void *user, const char *path, const char *name, sm_error *err)
{
    (void)name;
    const heritage *h = user;
    const bool folder = sm_path_is_folder(path);
    if (folder) SM_TRY(sm_folder_each(path, give_tree, user, err));
    return give_rights(folder ? &h->of_folders : &h->of_files, path, h->shown, h->notes, err);
}

sm_status sm_access_copy_tree(const char *from, const char *to, const char *file, sm_notes *notes,
                              sm_error *err)
{
    sm_path old_file, new_file;
    SM_TRY(sm_path_print(&old_file, err, "%s/%s", from, file));
    SM_TRY(sm_path_print(&new_file, err, "%s/%s", to, file));
    heritage h = {.shown = from, .notes = notes};
    rights folder_now = {0}, file_now = {0};
    sm_status rc = read_rights(from, false, &h.of_folders, err);
    if (rc == SM_OK) rc = read_rights(old_file.text, false, &h.of_files, err);
    if (rc == SM_OK) rc = read_rights(to, false, &folder_now, err);
    if (rc == SM_OK) rc = read_rights(new_file.text, false, &file_now, err);
    if (rc == SM_OK &&
        !(same_rights(&h.of_folders, &folder_now) && same_rights(&h.of_files, &file_now)))
        rc = give_tree(&h, to, "", err);
    if (rc == SM_OK) rc = sm_access_copy(old_file.text, new_file.text, true, notes, err);
    if (rc == SM_OK) rc = sm_access_copy(from, to, true, notes, err);
    free_rights(&file_now);
    free_rights(&folder_now);
    free_rights(&h.of_files);
    free_rights(&h.of_folders);
    return rc;
}
