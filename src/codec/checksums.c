/* Checksums stored beside a chunk's bytes. */
#include "codec/stages.h"

#include "base/checked.h"

#include <libdeflate.h>

/* Modulo 65535, but only 0 gives 0. */
static uint64_t fold(uint64_t sum)
{
    return sum ? (sum - 1) % 65535 + 1 : 0;
}

/* HDF5's kind, over big-endian words. */
static uint32_t fletcher32(const uint8_t *data, size_t bytes)
{
    uint64_t low = 0, high = 0;
    for (size_t at = 0; at + 1 < bytes;) {
        for (const size_t end = sm_min(at + SM_MIB, bytes - 1); at < end; at += 2) {
            low += (uint64_t)data[at] << 8 | data[at + 1];
            high += low;
        }
        low = fold(low);
        high = fold(high);
    }
    if (bytes % 2) {
        low += (uint64_t)data[bytes - 1] << 8;
        high += low;
    }
    return (uint32_t)(fold(high) << 16 | fold(low));
}

static bool matches(const sm_stage_work *work, uint32_t stored)
{
    switch (work->stage->kind) {
    case SM_STAGE_CRC32C: return stored == work->decoder->kernels.crc32c(work->in, work->in_bytes);
    case SM_STAGE_CRC32: return stored == libdeflate_crc32(0, work->in, work->in_bytes);
    case SM_STAGE_ADLER32: return stored == libdeflate_adler32(1, work->in, work->in_bytes);
    default: break;
    }
    /* The earliest HDF5 releases summed little-endian words, and the library still accepts that. */
    const uint32_t sum = fletcher32(work->in, work->in_bytes);
    return stored == sum || stored == ((sum & 0x00FF00FF) << 8 | (sum >> 8 & 0x00FF00FF));
}

sm_status sm_undo_checksum(sm_stage_work *work, sm_error *err)
{
    if (work->in_bytes < 4) return sm_stage_damaged(work, err);
    work->in_bytes -= 4;
    const uint8_t *stored = work->stage->at_start ? work->in : work->in + work->in_bytes;
    if (work->stage->at_start) work->in += 4;
    if (matches(work, (uint32_t)sm_load_little(stored, 4))) return SM_OK;
    return sm_fail(err, SM_FAILED, "it fails its %s checksum", sm_stage_name(work->stage->kind));
}
