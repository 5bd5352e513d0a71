/* What an existing HDF5 output holds under a name, and whether an input depends on that. */
#include "base/file.h"
#include "format/hdf5/writing.h"

#include <string.h>

hid_t sm_hdf5_open_output(const char *path)
{
    const hid_t access = sm_hdf5_access();
    const hid_t file =
        sm_hdf5_limit_caches(access) ? H5Fopen(path, H5F_ACC_RDONLY, access) : H5I_INVALID_HID;
    const hid_t cause = H5Eget_current_stack(); /* which closing the list would clear */
    sm_hdf5_close(access);
    H5Eset_current_stack(cause);
    return file;
}

static sm_place place_of(hid_t file, const char *name)
{
    sm_path part;
    sm_error ignored;
    for (size_t length = strcspn(name, "/");; length += 1 + strcspn(name + length + 1, "/")) {
        if (sm_path_print(&part, &ignored, "%.*s", (int)length, name) != SM_OK)
            return SM_PLACE_BLOCKED;
        if (H5Lexists(file, part.text, H5P_DEFAULT) <= 0) return SM_PLACE_FREE;
        /* Through an external link we would write to another file, with no copy to protect it. */
        H5L_info_t link;
        if (H5Lget_info(file, part.text, &link, H5P_DEFAULT) < 0 || link.type == H5L_TYPE_EXTERNAL)
            return SM_PLACE_BLOCKED;
        const hid_t object = H5Oopen(file, part.text, H5P_DEFAULT);
        const H5I_type_t kind = object >= 0 ? H5Iget_type(object) : H5I_BADID;
        const bool bare = kind == H5I_DATASET && sm_hdf5_is_bare_dimension(object);
        sm_hdf5_close(object);
        if (!name[length])
            return bare ? SM_PLACE_FREE : kind == H5I_DATASET ? SM_PLACE_ARRAY : SM_PLACE_BLOCKED;
        if (kind != H5I_GROUP) return SM_PLACE_BLOCKED;
    }
}

sm_status sm_hdf5_probe(const char *path, sm_format format, const char *name, sm_place *place,
                        sm_error *err)
{
    (void)format;
    const hid_t file = sm_hdf5_open_output(path);
    if (file < 0) return sm_fail_hdf5(err, "cannot open %s", path);
    *place = place_of(file, name);
    sm_hdf5_close(file);
    return SM_OK;
}

typedef struct {
    sm_member_visit *visit;
    void *user;
    sm_status status;
    sm_error *err;
} roll_call;

static herr_t visit_link(hid_t group, const char *name, const sm_hdf5_link *link, void *user)
{
    (void)group, (void)link;
    roll_call *r = user;
    const size_t prefix = strlen(SM_NON_COORDINATE);
    if (strncmp(name, SM_NON_COORDINATE, prefix) == 0 && name[prefix]) name += prefix;
    r->status = r->visit(r->user, name, r->err);
    return r->status == SM_OK ? H5_ITER_CONT : H5_ITER_STOP;
}

sm_status sm_hdf5_list(const char *path, const char *group, sm_member_visit *visit, void *user,
                       sm_error *err)
{
    const hid_t file = sm_hdf5_open_output(path);
    if (file < 0) return sm_fail_hdf5(err, "cannot open %s", path);
    const hid_t id = H5Gopen2(file, *group ? group : "/", H5P_DEFAULT);
    roll_call r = {visit, user, SM_OK, err};
    if (id >= 0 && sm_hdf5_links_iterate(id, ".", H5_INDEX_NAME, H5_ITER_NATIVE, NULL, visit_link,
                                         &r, H5P_DEFAULT) < 0)
        r.status = sm_fail_hdf5(err, "cannot list the arrays in %s", path);
    sm_hdf5_close(id);
    sm_hdf5_close(file);
    return r.status;
}

static hid_t open_dataset(const char *path, const char *name)
{
    const hid_t file = sm_hdf5_open_output(path);
    /* A link's target may be open already, and then opens again only with the same locking. */
    const hid_t links = H5Pcreate(H5P_DATASET_ACCESS), access = sm_hdf5_access();
    H5Pset_elink_fapl(links, access);
    const hid_t dataset = file >= 0 ? H5Dopen2(file, name, links) : file;
    sm_hdf5_close(access);
    sm_hdf5_close(links);
    sm_hdf5_close(file);
    return dataset;
}

/* A walk from a dataset through all that are its virtual sources, or theirs. */
typedef struct {
    void (*visit)(void *user, hid_t dataset, const char *file);
    void *user;
    sm_path file; /* of the dataset at hand */
    int depth;
} walk;

static void walk_from(walk w, const char *path, const char *name);

static sm_status walk_source(void *user, size_t mapping, const sm_path *file, const sm_path *name,
                             sm_error *err)
{
    (void)mapping;
    const walk *w = user;
    sm_path path;
    if (sm_hdf5_locate_source(w->file.text, file->text, &path, err) == SM_OK)
        walk_from(*w, path.text, name->text);
    return SM_OK;
}

static void walk_from(walk w, const char *path, const char *name)
{
    const hid_t dataset = open_dataset(path, name);
    if (dataset < 0) return;
    const hid_t creation = H5Dget_create_plist(dataset);
    hsize_t stored[H5S_MAX_RANK];
    uint64_t extent[H5S_MAX_RANK];
    const int ndim = sm_hdf5_dataset_extent(dataset, stored, NULL);
    for (int a = 0; a < ndim; a++) extent[a] = stored[a];
    /* The file's name is asked for, since an external link may have led to another. */
    if (ndim >= 0 && H5Fget_name(dataset, w.file.text, sizeof w.file.text) >= 0) {
        sm_error ignored; /* the scan has refused an input whose sources cannot be listed */
        w.visit(w.user, dataset, w.file.text);
        if (w.depth++ < SM_HDF5_DEEPEST && H5Pget_layout(creation) == H5D_VIRTUAL)
            (void)sm_hdf5_each_source(creation, extent, walk_source, &w, &ignored);
    }
    sm_hdf5_close(creation);
    sm_hdf5_close(dataset);
}

static void add_identity(void *identities, hid_t dataset, const char *file)
{
    hobj_ref_t address;
    if (H5Rcreate(&address, dataset, ".", H5R_OBJECT, H5I_INVALID_HID) < 0) return;
    const uint64_t identity = sm_hash(sm_path_identity(file), &address, sizeof address);
    sm_text_append(identities, &identity, sizeof identity);
}

void sm_hdf5_identify(const char *path, const char *name, sm_text *identities)
{
    walk_from((walk){.visit = add_identity, .user = identities}, path, name);
}

typedef struct {
    sm_arena arena;
    sm_names files;
    sm_status status;
    sm_error *err;
} listing;

static void list_file(void *user, hid_t dataset, const char *file)
{
    (void)dataset;
    listing *l = user;
    if (l->status == SM_OK) l->status = SM_PUSH(&l->arena, l->files.items, l->files.count, l->err);
    if (l->status == SM_OK)
        l->status =
            sm_arena_print(&l->arena, &l->files.items[l->files.count - 1], l->err, "%s", file);
}

sm_status sm_hdf5_list_lenders(const char *path, const char *name, sm_text *files, sm_error *err)
{
    listing l = {.err = err};
    walk_from((walk){.visit = list_file, .user = &l}, path, name);
    if (l.status == SM_OK) sm_names_sort(&l.files);
    for (size_t i = 0; l.status == SM_OK && i < l.files.count; i++)
        if (i == 0 || strcmp(l.files.items[i], l.files.items[i - 1]) != 0)
            sm_text_append(files, l.files.items[i], strlen(l.files.items[i]) + 1);
    sm_arena_free(&l.arena);
    return l.status == SM_OK ? sm_text_check(files, err) : l.status;
}
