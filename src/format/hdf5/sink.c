/* Fills in an HDF5 dataset: through MPI-IO, or with the serial driver on one rank, which is alone
 * or at the end of a funnel. */
#include "base/checked.h"
#include "base/file.h"
#include "codec/encoder.h"
#include "comm/watch.h"
#include "format/funnel.h"
#include "format/hdf5/writing.h"

#include <errno.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#define INDEX_BYTES_PER_CHUNK SM_KIB /* more than a chunk adds to the index */
#define SPARE_BYTES (SM_MIB / 4)
#define WRITE_BACK_BYTES (32 * SM_MIB)

typedef struct {
    sm_sink base;
    bool parallel; /* the file is open on all ranks, through MPI-IO */
    hid_t file, dataset, transfer, type;
    uint64_t reserved_to;  /* on rank 0 */
    uint64_t sent_to_disk; /* of the bytes written */
    sm_watch watch;
    sm_bytes gathered;
    sm_funnel funnel;
} hdf5_sink;

static bool is_compressed(const sm_target *target)
{
    return target->compressor.kind != SM_COMPRESS_NONE;
}

/* Plain chunks have their places from the start, and one writer each, so no rank need wait for
 * another. That lets some compute while others write, which a file's lock allows only one to do.
 * But each call clears a table of all chunks, so very many small ones are written in rounds too. */
static bool hdf5_in_rounds(const sm_target *target)
{
    const sm_box whole = sm_box_whole(target->ndim, target->shape);
    const uint64_t chunk_bytes = sm_target_chunk_bytes(target);
    return is_compressed(target) || target->contiguous ||
           sm_grid_count(&whole, target->chunk) > chunk_bytes / 2;
}

/* HDF5's gzip filter cannot be replaced, and its zlib has a third of libdeflate's speed. Chunks
 * that are compressed already can only go to a single writer, which keeps up with one host. */
static sm_write_mode hdf5_mode(const sm_target *target, bool several_hosts)
{
    return target->compressor.kind == SM_COMPRESS_GZIP && !several_hosts ? SM_WRITE_FUNNELLED
           : hdf5_in_rounds(target)                                      ? SM_WRITE_COLLECTIVE
                                                                         : SM_WRITE_INDEPENDENT;
}

/* Collective. A file that is open already stays with its driver. */
static sm_write_mode choose_mode(const sm_sink_spec *spec)
{
    const sm_comm *comm = spec->comm;
    const bool several_hosts = sm_comm_spans_hosts(comm);
    const sm_write_mode least = hdf5_mode(spec->target, several_hosts);
    if (comm->size == 1) return least;
    /* A stored dataset may get space only as it is written, which MPI-IO cannot give it. */
    if (spec->growing || (spec->beside && spec->beside->mode == SM_WRITE_FUNNELLED))
        return SM_WRITE_FUNNELLED;
    if (spec->beside && least == SM_WRITE_FUNNELLED) return SM_WRITE_COLLECTIVE;
    const sm_write_mode safe = sm_mpi_io_is_prepared()
                                   ? sm_safe_write_mode(spec->output->staged, several_hosts)
                                   : SM_WRITE_FUNNELLED;
    return (sm_write_mode)sm_reduce_one(comm, sm_max(least, safe), sm_merge_max);
}

static uint64_t hdf5_work_bytes(const sm_target *target, const uint64_t *tile, int threads)
{
    const sm_box box = sm_box_whole(target->ndim, tile);
    const uint64_t chunks = target->contiguous ? 1 : sm_grid_count(&box, target->chunk);
    const uint64_t volume = sm_box_volume(&box);
    const uint64_t chunk_bytes = sm_target_chunk_bytes(target);

    const sm_box chunk = sm_box_whole(target->ndim, target->chunk);
    const sm_slab in_tile = sm_slab_in(NULL, target->type, &chunk, tile);
    if (!hdf5_in_rounds(target)) return sm_slab_lies_as(&in_tile, target->chunk) ? 0 : chunk_bytes;

    /* HDF5 and MPI-IO describe each chunk, and each run of values that is not a whole one. */
    uint64_t run = 1;
    const uint64_t *stored = target->contiguous ? target->shape : target->chunk;
    for (int a = target->ndim - 1; a >= 0; a--) {
        run *= sm_min(tile[a], stored[a]);
        if (tile[a] != stored[a]) break;
    }
    const uint64_t lists = sm_add(sm_mul(chunks, 8 * SM_KIB), sm_mul(volume / run, 128));
    if (!is_compressed(target)) return lists;

    /* It holds every chunk of a call at once: gathered, and then compressed. */
    return sm_add(sm_add(lists, sm_mul(sm_add(chunks, 2), chunk_bytes + chunk_bytes / 64)),
                  sm_encoder_bytes(&target->compressor, chunk_bytes, threads));
}

/* Follows the calls of HDF5 that sm_watch_enter precedes. */
static sm_status agree(hdf5_sink *sink, sm_status status, sm_error *err)
{
    sm_watch_leave(&sink->watch);
    return sm_agree_or_abort(sink->base.spec.comm, status,
                             sink->parallel ? sink->base.spec.on_abort : NULL, err);
}

/* MPI-IO's errors do not carry the system's reason, and some are lost on their way through HDF5.
 * The reason is still in errno. */
static bool disk_failed(void)
{
    return errno == ENOSPC || errno == EDQUOT || errno == EIO || errno == EFBIG;
}

/* A write that a full disk or a quota cuts short sets no errno, and MPI-IO does not try the rest.
 * One more write brings the reason out. It may also fail because another rank is clearing up. */
static sm_status probe_disk(const hdf5_sink *sink, sm_error *err)
{
    static const char page[4096] = {1};
    const sm_sink_spec *spec = &sink->base.spec;
    sm_path path;
    SM_TRY(sm_path_print(&path, err, "%s.probe-%d", spec->output->staged, spec->comm->rank));
    sm_error found;
    const bool failed =
        sm_file_save(path.text, page, sizeof page, &found) != SM_OK && disk_failed();
    unlink(path.text);
    if (failed) *err = found;
    return failed ? SM_FAILED : SM_OK;
}

/* After a failed write of metadata, HDF5 goes on to a collective call that the others never make.
 */
static sm_status diagnose(const void *user, int cause, sm_error *err)
{
    const hdf5_sink *sink = user;
    errno = cause;
    return disk_failed() ? sm_fail_errno(err, "cannot write %s", sink->base.spec.output->path)
                         : probe_disk(sink, err);
}

static sm_status fail_to_write(const hdf5_sink *sink, sm_error *err)
{
    const char *path = sink->base.spec.output->path;
    if (disk_failed()) return sm_fail_errno(err, "cannot write %s", path);
    sm_error_set_hdf5(err, "cannot write %s", path);
    (void)probe_disk(sink, err);
    return SM_FAILED;
}

static sm_status hdf5_close(sm_sink *base, sm_status status, sm_error *err)
{
    hdf5_sink *sink = (hdf5_sink *)base;
    sm_error mine;
    sm_status rc = SM_OK;
    sm_watch_enter(&sink->watch);
    sm_hdf5_close(sink->type);
    sm_hdf5_close(sink->transfer);
    if (sink->dataset >= 0 && (H5Dclose(sink->dataset) < 0 || disk_failed()))
        rc = fail_to_write(sink, &mine);
    /* The index is written apart from closing, which overwrites errno. */
    const bool indexed = sink->parallel && is_compressed(base->spec.target);
    if (sink->file >= 0 && indexed &&
        (H5Fflush(sink->file, H5F_SCOPE_LOCAL) < 0 || disk_failed()) && rc == SM_OK)
        rc = fail_to_write(sink, &mine);
    if (sink->file >= 0 && (H5Fclose(sink->file) < 0 || disk_failed()) && rc == SM_OK)
        rc = fail_to_write(sink, &mine);
    sm_hdf5_compress_end();
    /* HDF5 does not check how much of the compressed chunks was written. */
    if (rc == SM_OK && indexed) rc = probe_disk(sink, &mine);
    if (status == SM_FAILED && rc != SM_OK) mine = *err; /* the first cause is the one to tell */
    rc = agree(sink, rc, &mine);
    sm_watch_end(&sink->watch);
    sm_bytes_free(&sink->gathered);
    sm_funnel_free(&sink->funnel);
    free(sink);
    if (rc == SM_OK || (status != SM_OK && status != SM_STOPPED)) return status;
    *err = mine;
    return rc;
}

/* ROMIO would read the gaps between a rank's pieces and write them back, under a lock that other
 * hosts may not see. Each piece has one writer, so none need pass through an aggregator either. */
static bool set_mpi_io(const hdf5_sink *sink, hid_t access)
{
    const sm_comm *comm = sink->base.spec.comm;
    MPI_Info hints;
    MPI_Info_create(&hints);
    MPI_Info_set(hints, "romio_ds_write", "disable");
    MPI_Info_set(hints, "romio_cb_write", "disable");
    const bool set = H5Pset_fapl_mpio(access, comm->mpi, hints) >= 0;
    MPI_Info_free(&hints);
    if (!set || sink->base.mode == SM_WRITE_INDEPENDENT) return set;

    /* On one host, only HDF5's own part of a write needs to be collective. */
    return H5Pset_dxpl_mpio(sink->transfer, H5FD_MPIO_COLLECTIVE) >= 0 &&
           (sm_comm_spans_hosts(comm) ||
            H5Pset_dxpl_mpio_collective_opt(sink->transfer, H5FD_MPIO_INDIVIDUAL_IO) >= 0);
}

static sm_status open_dataset(hdf5_sink *sink, sm_error *err)
{
    const sm_sink_spec *spec = &sink->base.spec;
    if (!sink->parallel && spec->comm->rank != 0) return SM_OK;
    const hid_t access = sm_hdf5_access();
    sink->type = sm_hdf5_type(spec->target->type);
    sink->transfer = H5Pcreate(H5P_DATASET_XFER);

    /* Chunks are written whole and once, so a cache of them would only take memory. */
    const bool ready = sm_hdf5_compress_begin(spec->target, spec->kernels, spec->threads) &&
                       H5Pset_cache(access, 0, 1, 0, 1) >= 0 &&
                       (!sink->parallel || set_mpi_io(sink, access));
    sm_watch_enter(&sink->watch);
    const hid_t shared = spec->beside ? ((const hdf5_sink *)spec->beside)->file : H5I_INVALID_HID;
    if (ready && shared < 0) sink->file = H5Fopen(spec->output->staged, H5F_ACC_RDWR, access);
    if (ready && shared >= 0 && H5Iinc_ref(shared) >= 0) sink->file = shared;
    if (sink->file >= 0) sink->dataset = H5Dopen2(sink->file, spec->target->name, H5P_DEFAULT);
    const sm_status rc = sink->dataset >= 0 ? SM_OK : fail_to_write(sink, err);
    sm_hdf5_close(access);
    return rc;
}

/* Writes that are not collective fail cleanly, so for them space is set aside only to fail early.
 * A file system in memory would take as long over that as over the writes, with all ranks idle. */
static sm_status check_room(const sm_output *output, uint64_t from, uint64_t bytes, sm_error *err)
{
    struct statfs system;
    const bool in_memory = statfs(output->staged, &system) == 0 && system.f_type == TMPFS_MAGIC;
    return in_memory && sm_disk_free_bytes(output->staged) >= bytes
               ? SM_OK
               : sm_hdf5_reserve(output, from, bytes, err);
}

/* An interrupted run of another version may have defined the array with other chunks. */
static bool has_target_chunks(const hdf5_sink *sink)
{
    const sm_target *target = sink->base.spec.target;
    hsize_t chunk[SM_MAX_DIMS];
    const hid_t creation = H5Dget_create_plist(sink->dataset);
    bool same = H5Pget_chunk(creation, SM_MAX_DIMS, chunk) == target->ndim;
    for (int a = 0; same && a < target->ndim; a++) same = chunk[a] == target->chunk[a];
    sm_hdf5_close(creation);
    return same;
}

static sm_funnel_store store_piece;

/* Collective. */
static void begin_funnel(hdf5_sink *sink)
{
    const sm_sink_spec *spec = &sink->base.spec;
    bool encodes = spec->comm->rank == 0 && is_compressed(spec->target) &&
                   has_target_chunks(sink) && !spec->target->growth.by_library;
    sm_broadcast(spec->comm, &encodes, sizeof encodes);
    sink->funnel = (sm_funnel){.spec = spec, .store = store_piece, .user = sink};
    if (!encodes) return;
    if (spec->comm->rank == 0) { /* whoever lengthens the dataset later finds its padding */
        const hid_t creation = H5Dget_create_plist(sink->dataset);
        H5Pget_fill_value(creation, sink->type, sink->funnel.fill); /* it may have none */
        sm_hdf5_close(creation);
    }
    sm_broadcast(spec->comm, sink->funnel.fill, sizeof sink->funnel.fill);
    sink->funnel.encoder = (sm_encoder){.compressor = spec->target->compressor,
                                        .item_bytes = sm_type_bytes(spec->target->type),
                                        .kernels = &spec->kernels->bytes,
                                        .zlib = true};
}

static sm_status open_in_mode(const sm_sink_spec *spec, sm_write_mode mode, sm_sink **out,
                              sm_error *err)
{
    const bool parallel = spec->comm->size > 1 && mode != SM_WRITE_FUNNELLED;
    hdf5_sink *sink = calloc(1, sizeof *sink);
    sm_status rc = sink ? SM_OK : sm_fail_memory(err);
    if (rc == SM_OK && spec->comm->rank == 0) {
        sink->reserved_to = sm_path_bytes(spec->output->staged);
        rc = (parallel && mode == SM_WRITE_COLLECTIVE ? sm_hdf5_reserve : check_room)(
            spec->output, 0, sink->reserved_to, err);
    }
    rc = sm_agree(spec->comm, rc, err);
    if (rc != SM_OK) {
        free(sink);
        return rc;
    }
    sink->base = (sm_sink){.spec = *spec, .mode = mode};
    sink->parallel = parallel;
    sink->file = sink->dataset = H5I_INVALID_HID;
    sink->watch = (sm_watch){
        .comm = spec->comm, .on_abort = spec->on_abort, .diagnose = diagnose, .user = sink};
    if (sink->parallel) sm_watch_begin(&sink->watch);
    rc = agree(sink, open_dataset(sink, err), err);
    if (rc != SM_OK) return hdf5_close(&sink->base, rc, err);
    if (mode == SM_WRITE_FUNNELLED) begin_funnel(sink);
    *out = &sink->base;
    return SM_OK;
}

/* Open MPI 5 does not pass the hints of an open on to ROMIO, and HDF5 would undo any set later.
 * Only collective writes have gaps to sieve. */
static bool would_sieve(const hdf5_sink *sink)
{
    if (!sink->parallel || sink->base.mode != SM_WRITE_COLLECTIVE) return false;
    void *file;
    MPI_Info hints;
    if (H5Fget_vfd_handle(sink->file, H5P_DEFAULT, &file) < 0 ||
        MPI_File_get_info(*(MPI_File *)file, &hints) != MPI_SUCCESS)
        return true;
    char value[16];
    int known;
    MPI_Info_get(hints, "romio_ds_write", sizeof value - 1, value, &known);
    MPI_Info_free(&hints);
    return known && !sm_same_text(value, "disable");
}

static sm_status hdf5_open(const sm_sink_spec *spec, sm_sink **out, sm_error *err)
{
    SM_TRY(open_in_mode(spec, choose_mode(spec), out, err));
    if (!sm_reduce_one(spec->comm, would_sieve((hdf5_sink *)*out), sm_merge_or)) return SM_OK;
    SM_TRY(hdf5_close(*out, SM_OK, err));
    return open_in_mode(spec, SM_WRITE_FUNNELLED, out, err);
}

/* Collective. Compressed chunks get their space as they are written, so it is set aside for each
 * round, for the case that they do not shrink. */
static sm_status reserve_round(hdf5_sink *sink, const sm_slab *values, sm_error *err)
{
    const sm_sink_spec *spec = &sink->base.spec;
    const sm_target *target = spec->target;
    const uint64_t chunk_bytes = sm_target_chunk_bytes(target);
    const uint64_t each =
        sm_encoded_bound(&target->compressor, chunk_bytes) + INDEX_BYTES_PER_CHUNK;
    const uint64_t mine = values ? each * sm_grid_count(&values->box, target->chunk) : 0;
    const uint64_t growth = sm_reduce_one(spec->comm, mine, sm_merge_add) + SPARE_BYTES;

    /* HDF5 cannot tell where the file ends under MPI-IO, and a host may know only its own writes.
     */
    const uint64_t end =
        sm_reduce_one(spec->comm, sm_path_bytes(spec->output->staged), sm_merge_max);

    sm_status rc = SM_OK;
    if (spec->comm->rank == 0 && end + growth > sink->reserved_to) {
        rc =
            sm_hdf5_reserve(spec->output, sink->reserved_to, end + growth - sink->reserved_to, err);
        sink->reserved_to = end + growth;
    }
    return sm_agree(spec->comm, rc, err);
}

/* Selects the slab in the dataset's space, and gives the space of its buffer. */
static hid_t select_slab(const sm_target *target, const sm_slab *values, hid_t in_file)
{
    if (values->box.ndim == 0) return H5Screate(H5S_SCALAR);
    hsize_t start[SM_MAX_DIMS], count[SM_MAX_DIMS], buffer[SM_MAX_DIMS], corner[SM_MAX_DIMS] = {0};
    for (int a = 0; a < values->box.ndim; a++) {
        start[a] = sm_target_offset(target, a) + values->box.start[a];
        count[a] = values->box.count[a];
        buffer[a] = a ? (hsize_t)(values->strides[a - 1] / values->strides[a]) : count[a];
    }
    const hid_t in_memory = H5Screate_simple(values->box.ndim, buffer, NULL);
    if (H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start, NULL, count, NULL) >= 0 &&
        H5Sselect_hyperslab(in_memory, H5S_SELECT_SET, corner, NULL, count, NULL) >= 0)
        return in_memory;
    sm_hdf5_close(in_memory);
    return H5I_INVALID_HID;
}

static sm_status write_slab(hdf5_sink *sink, const sm_slab *values, sm_error *err)
{
    const hid_t in_file = H5Dget_space(sink->dataset);
    if (!values) H5Sselect_none(in_file);
    const hid_t in_memory =
        values ? select_slab(sink->base.spec.target, values, in_file) : H5Scopy(in_file);
    const void *data = values ? (const void *)values->data : sink; /* never NULL, for HDF5's sake */
    errno = 0;
    const bool written =
        H5Dwrite(sink->dataset, sink->type, in_memory, in_file, sink->transfer, data) >= 0;
    const sm_status rc = written && !disk_failed() ? SM_OK : fail_to_write(sink, err);
    sm_hdf5_close(in_memory);
    sm_hdf5_close(in_file);
    if (values)
        sink->base.written_bytes += sm_box_volume(&values->box) * sm_type_bytes(values->type);
    return rc;
}

static sm_status store_piece(void *user, const sm_slab *piece, uint64_t encoded_bytes,
                             sm_error *err)
{
    hdf5_sink *sink = user;
    if (!encoded_bytes) return write_slab(sink, piece, err);
    hsize_t start[SM_MAX_DIMS];
    for (int a = 0; a < piece->box.ndim; a++)
        start[a] = sm_target_offset(sink->base.spec.target, a) + piece->box.start[a];
    sink->base.written_bytes += sm_box_volume(&piece->box) * sm_type_bytes(piece->type);
    errno = 0;
    return H5Dwrite_chunk(sink->dataset, H5P_DEFAULT, 0, start, encoded_bytes, piece->data) >= 0
               ? SM_OK
               : fail_to_write(sink, err);
}

/* HDF5 would make one call for each row of a chunk that is not dense in memory. */
static sm_status gather_chunk(hdf5_sink *sink, const sm_slab *values, uint64_t index,
                              sm_slab *chunk, sm_error *err)
{
    const uint64_t *shape = sink->base.spec.target->chunk;
    const sm_box box = sm_grid_piece(&values->box, shape, index);
    const sm_slab part = sm_slab_part(values, &box);
    *chunk = sm_slab_in(part.data, part.type, &box, shape);
    if (sm_slab_lies_as(&part, shape)) return SM_OK;
    SM_TRY(sm_bytes_reserve(&sink->gathered, sm_target_chunk_bytes(sink->base.spec.target), err));
    chunk->data = sink->gathered.data;
    sm_copy(sink->base.spec.kernels, chunk, &part);
    return SM_OK;
}

static sm_status write_chunks(hdf5_sink *sink, const sm_slab *values, sm_error *err)
{
    const uint64_t count = sm_grid_count(&values->box, sink->base.spec.target->chunk);
    for (uint64_t i = 0; i < count; i++) {
        sm_slab chunk;
        SM_TRY(gather_chunk(sink, values, i, &chunk, err));
        SM_TRY(write_slab(sink, &chunk, err));
    }
    return SM_OK;
}

/* Collective. */
static sm_status write_together(hdf5_sink *sink, const sm_slab *values, sm_error *err)
{
    sm_watch_enter(&sink->watch);
    return agree(sink, write_slab(sink, values, err), err);
}

/* Collective. One chunk of each rank at a time takes no more memory than write_chunks does, so the
 * plan need not know the hosts. */
static sm_status write_chunks_together(hdf5_sink *sink, const sm_slab *values, sm_error *err)
{
    const sm_sink_spec *spec = &sink->base.spec;
    const uint64_t count = values ? sm_grid_count(&values->box, spec->target->chunk) : 0;
    for (uint64_t i = 0, most = sm_reduce_one(spec->comm, count, sm_merge_max); i < most; i++) {
        sm_slab chunk;
        SM_TRY(sm_agree(spec->comm, i < count ? gather_chunk(sink, values, i, &chunk, err) : SM_OK,
                        err));
        SM_TRY(write_together(sink, i < count ? &chunk : NULL, err));
    }
    return SM_OK;
}

static sm_status hdf5_write(sm_sink *base, const sm_slab *values, sm_error *err)
{
    hdf5_sink *sink = (hdf5_sink *)base;
    /* The disk works while the ranks compute, which leaves less for the sync at the end. */
    if (base->written_bytes - sink->sent_to_disk >= WRITE_BACK_BYTES) {
        sm_file_start_sync(base->spec.output->staged);
        sink->sent_to_disk = base->written_bytes;
    }
    if (base->mode == SM_WRITE_INDEPENDENT) return write_chunks(sink, values, err);
    if (is_compressed(base->spec.target)) {
        sm_hdf5_compress_select(base->spec.target, base->spec.kernels, base->spec.threads);
        SM_TRY(reserve_round(sink, values, err));
    }
    if (base->mode == SM_WRITE_FUNNELLED)
        return agree(sink, sm_funnel_write(&sink->funnel, values, err), err);
    return (hdf5_in_rounds(base->spec.target) ? write_together
                                              : write_chunks_together)(sink, values, err);
}

/* A file in the newer format is marked while it is open for writing, and after a kill HDF5 refuses
 * it. This property, which h5clear uses, removes the mark. */
static sm_status hdf5_resume(const sm_output *output, sm_error *err)
{
    const hid_t access = sm_hdf5_access();
    H5Pset(access, "clear_status_flags", &(hbool_t){true});
    const hid_t file = H5Fopen(output->staged, H5F_ACC_RDWR, access);
    const sm_status rc = file >= 0 && H5Fclose(file) >= 0
                             ? SM_OK
                             : sm_fail_hdf5(err, "cannot go on with %s", output->path);
    sm_hdf5_close(access);
    return rc;
}

/* Gives back the space that was set aside beyond the end. */
static sm_status hdf5_seal(const sm_output *output, sm_error *err)
{
    struct stat about;
    return stat(output->staged, &about) == 0 && truncate(output->staged, about.st_size) == 0
               ? SM_OK
               : sm_fail_errno(err, "cannot write %s", output->path);
}

static sm_status hdf5_sync(const sm_output *output, sm_error *err)
{
    return sm_file_sync(output->staged, err);
}

static sm_status hdf5_publish(const sm_output *output, const sm_staged_array *arrays, size_t count,
                              sm_error *err)
{
    (void)arrays, (void)count;
    if (sm_path_exists(output->staged)) SM_TRY(sm_file_rename(output->staged, output->path, err));
    return sm_file_sync(sm_path_parent(output->path).text, err);
}

const sm_sink_ops sm_hdf5_sink = {.one_file = true,
                                  .contiguous = true,
                                  .most_write_bytes = 2 * SM_GIB - 1,
                                  .limited_by = "parallel HDF5",
                                  .mode = hdf5_mode,
                                  .work_bytes = hdf5_work_bytes,
                                  .probe = sm_hdf5_probe,
                                  .list = sm_hdf5_list,
                                  .identify = sm_hdf5_identify,
                                  .adopt = sm_hdf5_adopt,
                                  .begin = sm_hdf5_begin,
                                  .resume = hdf5_resume,
                                  .define = sm_hdf5_define,
                                  .open = hdf5_open,
                                  .close = hdf5_close,
                                  .write = hdf5_write,
                                  .seal = hdf5_seal,
                                  .sync = hdf5_sync,
                                  .publish = hdf5_publish};
