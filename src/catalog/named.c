#include "catalog/named.h"

static bool share_files(const sm_input_spec *a, const sm_input_spec *b)
{
    bool same = !a->generate && !b->generate && a->file_count == b->file_count &&
                (a->files_from == b->files_from || sm_same_text(a->files_from, b->files_from));
    for (size_t i = 0; same && i < a->file_count; i++)
        same = sm_same_text(a->files[i], b->files[i]);
    return same;
}

static sm_status group_inputs(const sm_spec *spec, sm_named_inputs *named, sm_error *err)
{
    SM_TRY(SM_NEW(&named->arena, named->catalogs, spec->input_count, err));
    SM_TRY(SM_NEW(&named->arena, named->inputs, spec->input_count, err));
    for (size_t i = 0; i < spec->input_count; i++) {
        size_t c = 0;
        while (c < named->catalog_count &&
               !share_files(named->catalogs[c].inputs->spec, &spec->inputs[i]))
            c++;
        named->catalog_count += c == named->catalog_count;
        sm_catalog *catalog = &named->catalogs[c];
        named->inputs[i] = (sm_catalog_input){catalog, catalog->input_count};
        SM_TRY(sm_catalog_add(catalog, &spec->inputs[i], err));
    }
    return SM_OK;
}

static sm_status check_counts(const sm_catalog *catalog, sm_files files, sm_error *err)
{
    for (size_t i = 0; i < catalog->input_count; i++)
        SM_TRY(sm_files_check_count(catalog->inputs[i].spec, files, err));
    return SM_OK;
}

sm_status sm_named_inputs_scan(const sm_comm *comm, const sm_scan_options *options,
                               sm_files main_files, sm_named_inputs *named, sm_error *err)
{
    if (!options->spec->input_count) return SM_OK;
    SM_TRY(sm_agree(comm, group_inputs(options->spec, named, err), err));
    for (sm_catalog *c = named->catalogs; c < named->catalogs + named->catalog_count; c++) {
        sm_files files;
        SM_TRY(sm_files_find(comm, options->spec, c->inputs->spec, main_files, &named->arena,
                             &files, err));
        SM_TRY(check_counts(c, files, err));
        SM_TRY(sm_catalog_scan(comm, options, files, c, err));
        named->bytes += sm_catalog_bytes(c);
    }
    return SM_OK;
}

uint64_t sm_named_inputs_stamp(const sm_named_inputs *named, uint64_t stamp)
{
    for (size_t i = 0; i < named->catalog_count; i++)
        stamp = sm_hash(stamp, &named->catalogs[i].stamp, sizeof stamp);
    return stamp;
}

void sm_named_inputs_free(sm_named_inputs *named)
{
    for (size_t i = 0; i < named->catalog_count; i++) sm_catalog_free(&named->catalogs[i]);
    sm_arena_free(&named->arena);
    *named = (sm_named_inputs){0};
}
