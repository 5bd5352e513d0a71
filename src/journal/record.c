#include "journal/record.h"

#include "base/checked.h"
#include "base/text.h"

#include <fcntl.h>
#include <libdeflate.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    char magic[8];
    uint32_t version, crc; /* the CRC-32 of what follows the head */
    uint64_t bytes;
} head;

static const head blank = {{'s', 'l', 'a', 'b', 'm', 'i', 'l', 'l'}, SM_JOURNAL_VERSION, 0, 0};

static sm_status write_parts(int fd, const char *path, const sm_record_part *parts, size_t count,
                             sm_error *err)
{
    head h = blank;
    for (const sm_record_part *part = parts; part < parts + count; part++) {
        if (part->bytes == 0) continue;
        SM_TRY(sm_file_write_at(fd, path, part->data, part->bytes, sizeof h + h.bytes, err));
        h.crc = libdeflate_crc32(h.crc, part->data, part->bytes);
        h.bytes += part->bytes;
    }
    return sm_file_write_at(fd, path, &h, sizeof h, 0, err);
}

sm_status sm_record_save(const char *path, const sm_record_part *parts, size_t count, bool durable,
                         sm_error *err)
{
    sm_path draft;
    int fd;
    SM_TRY(sm_path_print(&draft, err, "%s~", path));
    SM_TRY(sm_file_open(draft.text, O_WRONLY | O_CREAT | O_TRUNC, &fd, err));
    sm_status rc = sm_file_close(fd, path, write_parts(fd, path, parts, count, err), err);
    if (rc == SM_OK && durable) rc = sm_file_sync(draft.text, err);
    if (rc == SM_OK) rc = sm_file_rename(draft.text, path, err);
    if (rc != SM_OK) unlink(draft.text);
    return rc == SM_OK && durable ? sm_file_sync(sm_path_parent(path).text, err) : rc;
}

static bool is_whole(int fd, uint32_t oldest, uint64_t *bytes)
{
    head h;
    if (read(fd, &h, sizeof h) != sizeof h || memcmp(h.magic, blank.magic, sizeof h.magic) != 0 ||
        h.version < oldest || h.version > blank.version)
        return false;
    unsigned char piece[64 * 1024];
    uint32_t crc = 0;
    *bytes = 0;
    for (ssize_t got; (got = read(fd, piece, sizeof piece)) > 0; *bytes += (uint64_t)got)
        crc = libdeflate_crc32(crc, piece, (size_t)got);
    return *bytes == h.bytes && crc == h.crc;
}

bool sm_record_open(sm_record *record, const char *path)
{
    return sm_record_open_since(record, path, SM_JOURNAL_VERSION);
}

bool sm_record_open_since(sm_record *record, const char *path, uint32_t oldest)
{
    *record = (sm_record){
        .path = path, .fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), .at = sizeof(head)};
    if (record->fd >= 0 && is_whole(record->fd, oldest, &record->left)) return true;
    sm_record_close(record);
    return false;
}

sm_status sm_record_read(sm_record *record, void *data, uint64_t bytes, sm_error *err)
{
    if (bytes > record->left)
        return sm_fail(err, SM_FAILED, "%s is damaged; run the job with --restart", record->path);
    SM_TRY(sm_file_read_at(record->fd, record->path, data, bytes, record->at, err));
    record->at += bytes;
    record->left -= bytes;
    return SM_OK;
}

void sm_record_close(sm_record *record)
{
    if (record->fd >= 0) close(record->fd);
    record->fd = -1;
}

bool sm_record_load(const char *path, void *data, uint64_t bytes)
{
    return sm_record_load_since(path, SM_JOURNAL_VERSION, data, bytes);
}

bool sm_record_load_since(const char *path, uint32_t oldest, void *data, uint64_t bytes)
{
    sm_record record;
    sm_error ignored;
    const bool loaded = sm_record_open_since(&record, path, oldest) && record.left == bytes &&
                        sm_record_read(&record, data, bytes, &ignored) == SM_OK;
    sm_record_close(&record);
    return loaded;
}
