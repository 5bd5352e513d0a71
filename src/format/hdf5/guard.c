/* A serial file driver for adding to the staged file. It notes every byte that HDF5 touches, and
 * holds back changes to the old ones until the output's guard has kept what they replace. */
#include "base/checked.h"
#include "base/file.h"
#include "format/hdf5/writing.h"

#if H5_VERSION_GE(1, 13, 0)
#include <H5FDdevelop.h>
#endif
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_PATCHES = 1024 };

#define MOST_HELD_BYTES SM_MIB

typedef struct {
    const sm_output *output;
    struct open_file *file;
    int fd;
    uint64_t old_bytes; /* changes below this are held back */
    sm_range patches[MOST_PATCHES];
    size_t patch_count;
    sm_text held; /* the patches' bytes, one after another */
    bool stoppable, stopped;

    /* The first failure. HDF5 is not told, as it cannot close a file after a failed write. */
    sm_status status;
    sm_error error;
} session;

/* Belongs to HDF5, which may keep it beyond the session if closing fails. */
typedef struct open_file {
    H5FD_t base;
    session *session;
    haddr_t allocated, length;
} open_file;

static sm_status apply_patches(session *s)
{
    if (s->patch_count == 0) return SM_OK;
    sm_guard *guard = s->output->guard;
    SM_TRY(sm_text_check(&s->held, &s->error));
    SM_TRY(guard->keep(guard->user, s->patches, s->patch_count, &s->error));
    const char *data = s->held.data;
    for (const sm_range *p = s->patches; p < s->patches + s->patch_count; p++) {
        SM_TRY(
            sm_file_write_at(s->fd, s->output->path, data, p->end - p->begin, p->begin, &s->error));
        data += p->end - p->begin;
    }
    s->patch_count = s->held.size = 0;
    return SM_OK;
}

static sm_status write_bytes(session *s, uint64_t at, uint64_t bytes, const char *data)
{
    const uint64_t old = sm_min(bytes, sm_less(s->old_bytes, at));
    SM_TRY(sm_file_write_at(s->fd, s->output->path, data + old, bytes - old, at + old, &s->error));
    if (old == 0) return SM_OK;
    s->patches[s->patch_count++] = (sm_range){at, at + old};
    sm_text_append(&s->held, data, old);
    const bool full = s->patch_count == MOST_PATCHES || s->held.size >= MOST_HELD_BYTES;
    return full || s->held.failed ? apply_patches(s) : SM_OK;
}

static sm_status read_bytes(session *s, uint64_t at, uint64_t bytes, char *data)
{
    const uint64_t there = sm_min(bytes, sm_less(s->file->length, at));
    SM_TRY(sm_file_read_at(s->fd, s->output->path, data, there, at, &s->error));
    memset(data + there, 0, bytes - there);
    const char *held = s->held.data;
    for (const sm_range *p = s->patches; p < s->patches + s->patch_count; p++) {
        const uint64_t begin = sm_max(at, p->begin), end = sm_min(at + bytes, p->end);
        if (begin < end) memcpy(data + (begin - at), held + (begin - p->begin), end - begin);
        held += p->end - p->begin;
    }
    return SM_OK;
}

static herr_t driver_write(H5FD_t *base, H5FD_mem_t kind, hid_t transfer, haddr_t at, size_t bytes,
                           const void *data)
{
    (void)kind, (void)transfer;
    open_file *file = (open_file *)base;
    session *s = file->session;
    if (!s || s->status != SM_OK) return 0;
    sm_ranges_add(&s->output->guard->touched, at, at + bytes);
    file->length = sm_max(file->length, at + bytes);
    s->status = write_bytes(s, at, bytes, data);
    return 0;
}

static herr_t driver_read(H5FD_t *base, H5FD_mem_t kind, hid_t transfer, haddr_t at, size_t bytes,
                          void *data)
{
    (void)kind, (void)transfer;
    session *s = ((open_file *)base)->session;
    if (!s || s->status != SM_OK) return -1;
    sm_ranges_add(&s->output->guard->touched, at, at + bytes);
    s->status = read_bytes(s, at, bytes, data);
    return s->status == SM_OK ? 0 : -1;
}

/* Old bytes are not cut off. The next writer of the file does that, when they are no longer needed.
 */
static herr_t driver_truncate(H5FD_t *base, hid_t transfer, hbool_t closing)
{
    (void)transfer, (void)closing;
    open_file *file = (open_file *)base;
    session *s = file->session;
    if (!s || s->status != SM_OK) return 0;
    file->length = sm_max(file->allocated, s->old_bytes);
    if (ftruncate(s->fd, (off_t)file->length) != 0)
        s->status = sm_fail_errno(&s->error, "cannot write %s", s->output->path);
    return 0;
}

/* A link to another file would be opened with this driver too, and is refused. */
static H5FD_t *driver_open(const char *path, unsigned flags, hid_t access, haddr_t limit)
{
    (void)flags, (void)limit;
    session *const *s = H5Pget_driver_info(access);
    if (!s || (*s)->file || strcmp(path, (*s)->output->staged) != 0) return NULL;
    open_file *file = (*s)->file = calloc(1, sizeof *file);
    if (file) *file = (open_file){.session = *s, .length = sm_path_bytes(path)};
    return (H5FD_t *)file;
}

static herr_t driver_close(H5FD_t *base)
{
    open_file *file = (open_file *)base;
    if (file->session) file->session->file = NULL;
    free(file);
    return 0;
}

/* Those of the default driver, so that files are laid out alike. */
static herr_t driver_features(const H5FD_t *base, unsigned long *features)
{
    (void)base;
    *features = H5FD_FEAT_AGGREGATE_METADATA | H5FD_FEAT_ACCUMULATE_METADATA |
                H5FD_FEAT_DATA_SIEVE | H5FD_FEAT_AGGREGATE_SMALLDATA |
                H5FD_FEAT_DEFAULT_VFD_COMPATIBLE;
    return 0;
}

static haddr_t get_allocated(const H5FD_t *base, H5FD_mem_t kind)
{
    (void)kind;
    return ((const open_file *)base)->allocated;
}

static herr_t set_allocated(H5FD_t *base, H5FD_mem_t kind, haddr_t end)
{
    (void)kind;
    open_file *file = (open_file *)base;
    session *s = file->session;
    /* One call of HDF5 may place millions of chunks. Being refused space ends it cleanly. */
    if (s && s->stoppable && end > file->allocated && s->output->stop && *s->output->stop) {
        s->stopped = true;
        return -1;
    }
    file->allocated = end;
    return 0;
}

static haddr_t get_length(const H5FD_t *base, H5FD_mem_t kind)
{
    (void)kind;
    return ((const open_file *)base)->length;
}

static const H5FD_class_t driver = {
#ifdef H5FD_CLASS_VERSION
    .version = H5FD_CLASS_VERSION,
    .value = 300, /* of the range for private drivers; it is not stored in the file */
#endif
    .name = "slabmill",
    .maxaddr = INT64_MAX,
    .fc_degree = H5F_CLOSE_WEAK,
    .fapl_size = sizeof(session *),
    .open = driver_open,
    .close = driver_close,
    .query = driver_features,
    .get_eoa = get_allocated,
    .set_eoa = set_allocated,
    .get_eof = get_length,
    .read = driver_read,
    .write = driver_write,
    .truncate = driver_truncate,
    .fl_map = H5FD_FLMAP_DICHOTOMY};

/* The lists of free space move whenever such a file is written. */
static bool keeps_free_space(hid_t file)
{
    const hid_t creation = H5Fget_create_plist(file);
    hbool_t keeps = true;
    H5Pget_file_space_strategy(creation, NULL, &keeps, NULL);
    sm_hdf5_close(creation);
    return keeps;
}

static sm_status run_session(session *s, sm_hdf5_change *change, void *user, sm_error *err)
{
    const hid_t id = H5FDregister(&driver), access = sm_hdf5_access();
    const hid_t file = H5Pset_driver(access, id, &s) >= 0 && sm_hdf5_limit_caches(access)
                           ? H5Fopen(s->output->staged, H5F_ACC_RDWR, access)
                           : H5I_INVALID_HID;
    s->stoppable = true;
    sm_status rc = file >= 0 ? change(user, file, err)
                             : sm_fail_hdf5(err, "cannot add to %s", s->output->path);
    s->stoppable = false;
    if (s->stopped) rc = sm_fail(err, SM_STOPPED, "stopped while adding to %s", s->output->path);
    if (rc == SM_OK) s->output->guard->unbounded |= keeps_free_space(file);
    if (file >= 0 && H5Fclose(file) < 0 && rc == SM_OK)
        rc = sm_fail_hdf5(err, "cannot write %s", s->output->path);
    if (s->file) s->file->session = NULL;
    sm_hdf5_close(access);
    sm_hdf5_close(id);

    if (rc == SM_OK && s->status == SM_OK) s->status = apply_patches(s);
    if (s->status == SM_OK) return rc;
    *err = s->error;
    return s->status;
}

sm_status sm_hdf5_change_guarded(const sm_output *output, sm_hdf5_change *change, void *user,
                                 sm_error *err)
{
    session s = {.output = output,
                 .old_bytes = output->guard->keep ? sm_path_bytes(output->staged) : 0};
    SM_TRY(sm_file_open(output->staged, O_RDWR, &s.fd, err));
    const sm_status rc = run_session(&s, change, user, err);
    sm_text_free(&s.held);
    return sm_file_close(s.fd, output->path, rc, err);
}
