/* Checksums stored beside a chunk's bytes. */
#include "codec/stages.h"

#include "base/checked.h"

#include <libdeflate.h>
#include <string.h>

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

static uint32_t rotate(uint32_t word, int bits)
{
    return word << bits | word >> (32 - bits);
}

/* Bob Jenkins' hash. Each step of its two mixes works on the next of the three words. */
static uint32_t lookup3(const uint8_t *data, size_t bytes, uint32_t seed)
{
    static const int mix[] = {4, 6, 8, 16, 19, 4}, last_mix[] = {14, 11, 25, 16, 4, 14, 24};
    const uint32_t start = 0xDEADBEEF + (uint32_t)bytes + seed;
    uint32_t v[3] = {start, start, start};
    for (size_t at = 0; at < bytes; at += sizeof v) {
        uint32_t words[3] = {0};
        memcpy(words, data + at, sm_min(sizeof words, bytes - at));
        for (int i = 0; i < 3; i++) v[i] += words[i];
        const bool last = bytes - at <= sizeof v;
        for (int i = 0; !last && i < 6; i++) {
            uint32_t *before = &v[(i + 2) % 3];
            v[i % 3] = (v[i % 3] - *before) ^ rotate(*before, mix[i]);
            *before += v[(i + 1) % 3];
        }
        for (int i = 0; last && i < 7; i++) {
            const uint32_t before = v[(i + 1) % 3];
            v[(i + 2) % 3] = (v[(i + 2) % 3] ^ before) - rotate(before, last_mix[i]);
        }
    }
    return v[2];
}

static bool matches(const sm_stage_work *work, uint32_t stored)
{
    switch (work->stage->kind) {
    case SM_STAGE_CRC32C: return stored == work->decoder->kernels.crc32c(work->in, work->in_bytes);
    case SM_STAGE_CRC32: return stored == libdeflate_crc32(0, work->in, work->in_bytes);
    case SM_STAGE_ADLER32: return stored == libdeflate_adler32(1, work->in, work->in_bytes);
    case SM_STAGE_LOOKUP3: return stored == lookup3(work->in, work->in_bytes, work->stage->seed);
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
