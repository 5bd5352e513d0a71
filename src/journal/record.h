/* The files of the journal. Each is replaced whole, and carries a version and a checksum, so a
 * kill or a crash leaves one that is either right or seen to be wrong. All local. */
#pragma once

#include "base/file.h"

/* Version 2 changed the saved work of passes. Headers, commits and receipts are as in version 1. */
enum { SM_JOURNAL_VERSION = 2 };

typedef struct {
    const void *data;
    uint64_t bytes;
} sm_record_part;

/* With `durable`, the record is on the disk when this returns. */
sm_status sm_record_save(const char *path, const sm_record_part *parts, size_t count, bool durable,
                         sm_error *err);

typedef struct {
    const char *path; /* borrowed */
    int fd;
    uint64_t at, left; /* bytes */
} sm_record;

/* Gives false, and holds nothing, unless the record is there, whole and of our version. */
bool sm_record_open(sm_record *record, const char *path);
sm_status sm_record_read(sm_record *record, void *data, uint64_t bytes, sm_error *err);
void sm_record_close(sm_record *record);

/* Reads a record of exactly this size. */
bool sm_record_load(const char *path, void *data, uint64_t bytes);

/* These also take earlier versions, from `oldest` on. */
bool sm_record_open_since(sm_record *record, const char *path, uint32_t oldest);
bool sm_record_load_since(const char *path, uint32_t oldest, void *data, uint64_t bytes);
