/* The first byte chooses a file of the journal, and the rest is its content. But for the first
 * choice it is given a right checksum, which no fuzzer would find. */
#include "comm/comm.h"
#include "journal/checkpoint.h"
#include "journal/record.h"
#include "publish/commit.h"
#include "publish/undo.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { RAW, HEADER, CHECKPOINTS, COMMIT, UNDO, CHOICES };
enum { UNITS = 100, HEADER_BYTES = 32 + sizeof(sm_path) };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static sm_path box; /* holds all that a run makes */
static sm_error err;

static void must(bool holds)
{
    if (!holds) abort();
}

static void remove_box(void)
{
    must(sm_tree_remove(box.text, &err) == SM_OK);
}

static sm_path in(const sm_path *folder, const char *name)
{
    sm_path path;
    must(sm_path_print(&path, &err, "%s/%s", folder->text, name) == SM_OK);
    return path;
}

static void save(const sm_path *folder, const char *name, const void *data, size_t size)
{
    must(sm_record_save(in(folder, name).text, &(sm_record_part){data, size}, 1, false, &err) ==
         SM_OK);
}

/* A record that opens can be read to its end, and no further. */
static void try_raw(const sm_journal *journal, const uint8_t *data, size_t size)
{
    const sm_path path = in(&journal->work, "record");
    sm_record record;
    uint8_t byte;
    must(sm_file_save(path.text, data, size, &err) == SM_OK);
    if (!sm_record_open(&record, path.text)) return;
    while (record.left)
        must(sm_record_read(&record, &byte, 1, &err) == SM_OK && byte == data[record.at - 1]);
    must(record.at == size && sm_record_read(&record, &byte, 1, &err) != SM_OK);
    sm_record_close(&record);
}

/* Whatever place a header names, scratch is never a folder of someone else's. */
static void try_header(sm_journal *journal, const uint8_t *data, size_t size)
{
    uint8_t header[HEADER_BYTES] = {0};
    memcpy(header, data, size < sizeof header ? size : sizeof header);
    save(&journal->work, "journal", header, sizeof header);
    must(sm_journal_open(journal, 0, 0, false, &err) == SM_OK);
    must(sm_path_within(journal->scratch.text, journal->work.text));
    must(sm_journal_remove(journal->work.text, &err) == SM_OK);
}

/* Each half is a checkpoint. The units that are found are in order, and are units of the pass. */
static void try_checkpoints(const sm_journal *journal, const uint8_t *data, size_t size)
{
    save(&journal->work, "units-a", data, size / 2);
    save(&journal->work, "units-b", data + size / 2, size - size / 2);
    uint64_t why = 0;
    sm_mark mark = {0};
    const sm_accumulator_part parts[] = {{&why, 1, sizeof why, sm_merge_or},
                                         {&mark, 1, sizeof mark, sm_merge_marks}};
    sm_text names = {0};
    sm_ranges units = {0}, rest = {0};
    if (sm_checkpoints_find(journal->work.text, UNITS, &names, &units, &err) == SM_OK) {
        sm_ranges_complement(&units, UNITS, &rest);
        must(sm_ranges_size(&units) + sm_ranges_size(&rest) == UNITS);
        for (uint64_t unit = 0; unit < UNITS; unit++)
            must(sm_ranges_have(&units, unit) != sm_ranges_have(&rest, unit));
        const sm_status rc =
            sm_checkpoints_merge(journal->work.text, &names, parts, SM_COUNT(parts), &err);
        must(rc == SM_OK || strstr(err.message, "damaged"));
    }
    sm_text_free(&rest.text);
    sm_text_free(&units.text);
    sm_text_free(&names);
}

static void make_node(const sm_path *folder, const char *document)
{
    must(sm_folder_make(folder->text, &err) == SM_OK);
    must(sm_file_save(in(folder, document).text, "{}", 2, &err) == SM_OK);
}

/* A commit is made or dropped, and spares what it does not name. The inode of the staged array is
 * added to that of the first release, so that 0 is a right guess. */
static void try_commit(const sm_journal *journal, const sm_path *output, const uint8_t *data,
                       size_t size)
{
    const sm_path kept = in(output, "kept"), old = in(output, "x"), new = in(&journal->staged, "x");
    make_node(output, ".zgroup");
    make_node(&kept, ".zarray");
    make_node(&old, ".zarray");
    make_node(&new, ".zarray");
    uint64_t words[1024] = {0};
    size = size < sizeof words ? size : sizeof words;
    memcpy(words, data, size);
    words[3] += sm_path_inode(new.text);
    save(&journal->work, "commit", words, size);

    sm_notes notes = {0};
    const sm_status rc = sm_commit_recover(output->text, false, &notes, &err);
    must(rc != SM_OK || !sm_path_exists(journal->area.text));
    must(sm_path_exists(kept.text) && sm_path_exists(old.text));
    sm_notes_free(&notes);
}

/* A step is put back, or the staged file is dropped. */
static void try_undo(const sm_journal *journal, const uint8_t *data, size_t size)
{
    const sm_path undo = in(&journal->work, "undo"), dirty = in(&journal->work, "dirty");
    must(sm_folder_make(undo.text, &err) == SM_OK);
    must(sm_file_save(journal->staged.text, "", 0, &err) == SM_OK);
    must(sm_file_save(dirty.text, "", 0, &err) == SM_OK);
    save(&undo, "owner", (uint64_t[]){1, 2, 1}, 3 * sizeof(uint64_t));
    save(&undo, "0", data, size);
    if (sm_undo_recover(journal, &err) != SM_OK) return; /* beyond the largest file */
    must(!sm_path_exists(undo.text));
    must(sm_path_exists(dirty.text) != sm_path_exists(journal->staged.text));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!*box.text) {
        const char *place = access("/dev/shm", W_OK) == 0 ? "/dev/shm" : "/tmp";
        must(sm_path_print(&box, &err, "%s/slabmill-fuzz-XXXXXX", place) == SM_OK);
        must(mkdtemp(box.text) && atexit(remove_box) == 0);
    }
    if (size == 0) return 0;
    const sm_path output = in(&box, "out");
    sm_journal journal = {0};
    must(sm_journal_locate(&journal, output.text, 0, NULL, &err) == SM_OK);
    must(sm_folder_make(journal.work.text, &err) == SM_OK);
    switch (data[0] % CHOICES) {
    case RAW: try_raw(&journal, data + 1, size - 1); break;
    case HEADER: try_header(&journal, data + 1, size - 1); break;
    case CHECKPOINTS: try_checkpoints(&journal, data + 1, size - 1); break;
    case UNDO: try_undo(&journal, data + 1, size - 1); break;
    default: try_commit(&journal, &output, data + 1, size - 1); break;
    }
    must(sm_tree_remove(journal.area.text, &err) == SM_OK);
    must(sm_tree_remove(output.text, &err) == SM_OK);
    return 0;
}
