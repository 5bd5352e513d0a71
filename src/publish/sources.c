#include "publish/sources.h"

#include "base/file.h"
#include "format/sink.h"

#include <stdlib.h>

static sm_status sort(sm_text *identities, sm_error *err)
{
    SM_TRY(sm_text_check(identities, err));
    qsort(identities->data, identities->size / sizeof(uint64_t), sizeof(uint64_t),
          sm_compare_words);
    return SM_OK;
}

static sm_status look_up(const sm_text *identities, const sm_entry *entry, const char *name,
                         bool *found, sm_error *err)
{
    sm_text own = {0};
    if (identities->size) sm_sink_for(entry->format)->identify(entry->resolved, name, &own);
    const sm_status rc = sm_text_check(&own, err);
    *found = rc == SM_OK && own.size &&
             bsearch(own.data, identities->data, identities->size / sizeof(uint64_t),
                     sizeof(uint64_t), sm_compare_words);
    sm_text_free(&own);
    return rc;
}

static void add_file(const sm_catalog *catalog, uint64_t file, const sm_entry *entry,
                     sm_text *identities)
{
    const sm_sink_ops *sink = sm_sink_for(entry->format);
    const char *path = catalog->files.paths[file];
    /* Only the arrays of another file that have their values elsewhere are worth opening. */
    const bool near = !sink->one_file || sm_path_same(entry->resolved, path);
    for (const sm_input *input = catalog->inputs; input < catalog->inputs + catalog->input_count;
         input++)
        for (const sm_series *s = input->series; s < input->series + input->series_count; s++)
            if (near || s->variants[file]->borrowed)
                sink->identify(path, sm_variant_name(s->variants[file]), identities);
}

sm_status sm_sources_include(sm_sources *sources, const sm_catalog *catalogs, size_t count,
                             uint64_t version, const sm_entry *entry, const char *name, bool *found,
                             sm_error *err)
{
    const char *output = sm_sink_for(entry->format)->one_file ? entry->resolved : "";
    const uint64_t key = sm_hash(sm_hash_text(0, output), &version, sizeof version) | 1;
    if (sources->key != key) {
        sm_sources_free(sources);
        for (const sm_catalog *c = catalogs; c < catalogs + count; c++)
            for (uint64_t f = 0; f < c->files.count && c->files.paths[f]; f++)
                add_file(c, f, entry, &sources->identities);
        SM_TRY(sort(&sources->identities, err));
        sources->key = key;
    }
    return look_up(&sources->identities, entry, name, found, err);
}

sm_status sm_sources_of_one_include(const char *path, const char *array, const sm_entry *entry,
                                    const char *name, bool *found, sm_error *err)
{
    sm_text identities = {0};
    sm_sink_for(entry->format)->identify(path, array, &identities);
    sm_status rc = sort(&identities, err);
    if (rc == SM_OK) rc = look_up(&identities, entry, name, found, err);
    sm_text_free(&identities);
    return rc;
}

void sm_sources_free(sm_sources *sources)
{
    sm_text_free(&sources->identities);
    *sources = (sm_sources){0};
}
