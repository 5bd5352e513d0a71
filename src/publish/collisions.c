#include "publish/collisions.h"

#include "base/file.h"
#include "catalog/describe.h"
#include "format/sink.h"
#include "publish/sources.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *name;
    const sm_entry *entry;
} claim;

/* Puts all that is below a name straight after it. */
static int compare_claims(const void *a, const void *b)
{
    const unsigned char *x = (const unsigned char *)((const claim *)a)->name,
                        *y = (const unsigned char *)((const claim *)b)->name;
    while (*x && *x == *y) x++, y++;
    return (*x == '/' ? 1 : 2 * *x) - (*y == '/' ? 1 : 2 * *y);
}

static const char *origin_of(const sm_context *context, const sm_entry *entry,
                             const sm_entry *other)
{
    return entry->file != other->file     ? context->files.paths[entry->file]
           : entry->input != other->input ? context->spec.input.datasets[entry->input]
                                          : entry->path;
}

static sm_status check_names(const sm_context *context, const sm_entry *entries, size_t count,
                             sm_arena *arena, sm_error *err)
{
    size_t total = 0;
    for (size_t i = 0; i < count; i++) total += entries[i].name_count;
    claim *claims;
    SM_TRY(SM_NEW(arena, claims, total, err));
    claim *next = claims;
    for (const sm_entry *e = entries; e < entries + count; e++)
        for (size_t n = 0; n < e->name_count; n++) *next++ = (claim){e->names[n], e};
    qsort(claims, total, sizeof *claims, compare_claims);
    for (const claim *a = claims, *b = a + 1; b < claims + total; a++, b++) {
        if (*a->name && !sm_path_within(b->name, a->name)) continue;
        return sm_fail(err, SM_INVALID,
                       "%s: the results of %s and %s would both go to %s; tell them apart with "
                       "{name}, {stem} or {parent} in output.path or output.dataset",
                       context->spec.output.where, origin_of(context, a->entry, b->entry),
                       origin_of(context, b->entry, a->entry),
                       sm_show_array(a->entry->path, a->name).text);
    }
    return SM_OK;
}

/* The first of the entries whose output is not before `path`. */
static const sm_entry *first_from(const sm_entry *entries, size_t count, const char *path)
{
    while (count) {
        const size_t half = count / 2;
        const bool before = strcmp(entries[half].resolved, path) < 0;
        entries += before ? half + 1 : 0;
        count = before ? count - half - 1 : half;
    }
    return entries;
}

/* Whether the job reads the array `name` of an output, in which the input lies at `below`. */
static bool is_read(const sm_input_spec *input, const char *below, const char *name)
{
    if (*below && !sm_path_within(name, below)) return false;
    const char *dataset = name + (*below ? strlen(below) + 1 : 0);
    bool matches = input->dataset_count == 0;
    for (size_t d = 0; d < input->dataset_count; d++)
        matches |= fnmatch(input->datasets[d], dataset, 0) == 0;
    return matches;
}

static sm_status fail_input(const sm_entry *entry, const char *name, const char *input,
                            sm_error *err)
{
    return sm_fail(
        err, SM_INVALID,
        "writing %s would replace the input %s; choose another output.dataset or output.path",
        sm_show_array(entry->path, name).text, input);
}

/* A result has been checked against the arrays that it is made from. That leaves the arrays of
 * other results, and files that lie in the folder of an array. */
static sm_status spare_from(const sm_spec *spec, const sm_entry *entry, const char *file,
                            bool foreign, const char *below, sm_error *err)
{
    for (size_t n = 0; entry->replaces && n < entry->name_count; n++) {
        const char *name = entry->names[n];
        if (!*name || sm_path_within(below, name) ||
            (foreign && is_read(&spec->input, below, name)))
            return fail_input(entry, name, file, err);
    }
    return SM_OK;
}

/* `each_alone` says that a result is made from only one of the files. */
static sm_status spare_files(const sm_spec *spec, const sm_entry *entries, size_t count,
                             sm_files files, bool each_alone, sm_error *err)
{
    for (uint64_t f = 0; f < files.count && files.paths[f]; f++) {
        sm_path input;
        SM_TRY(sm_as_invalid(sm_path_resolve(files.paths[f], &input, err), err));
        for (sm_path output = input; output.text[1]; output = sm_path_parent(output.text)) {
            const char *below = input.text + strlen(output.text);
            below += *below == '/';
            for (const sm_entry *e = first_from(entries, count, output.text);
                 e < entries + count && strcmp(e->resolved, output.text) == 0; e++)
                SM_TRY(spare_from(spec, e, files.paths[f], each_alone && e->file != f, below, err));
        }
    }
    return SM_OK;
}

/* A loan is three strings: a file, one of its arrays, and a file that holds values of that. */
sm_status sm_note_loans(const sm_input *input, sm_text *loans, sm_error *err)
{
    const char *file = input->view.files.paths[0];
    for (const sm_series *series = input->series; series < input->series + input->series_count;
         series++) {
        sm_text lenders = {0};
        const char *name = sm_variant_name(series->variants[0]);
        const sm_status rc =
            series->variants[0]->borrowed ? sm_hdf5_list_lenders(file, name, &lenders, err) : SM_OK;
        for (size_t at = 0; at < lenders.size; at += strlen(lenders.data + at) + 1)
            sm_text_print(loans, "%s%c%s%c%s%c", file, 0, name, 0, lenders.data + at, 0);
        sm_text_free(&lenders);
        SM_TRY(rc);
    }
    return SM_OK;
}

static sm_status spare_loan(const sm_entry *entries, size_t count, const char *const loan[3],
                            sm_error *err)
{
    sm_path lender;
    SM_TRY(sm_as_invalid(sm_path_resolve(loan[2], &lender, err), err));
    for (const sm_entry *e = first_from(entries, count, lender.text);
         e < entries + count && strcmp(e->resolved, lender.text) == 0; e++) {
        for (size_t n = 0; e->replaces && n < e->name_count; n++) {
            bool found;
            SM_TRY(sm_sources_of_one_include(loan[0], loan[1], e, e->names[n], &found, err));
            if (found) return fail_input(e, e->names[n], loan[0], err);
        }
    }
    return SM_OK;
}

static sm_status spare_loans(const sm_entry *entries, size_t count, const sm_text *loans,
                             sm_error *err)
{
    for (size_t at = 0; at < loans->size;) {
        const char *loan[3];
        for (size_t i = 0; i < SM_COUNT(loan); at += strlen(loan[i++]) + 1)
            loan[i] = loans->data + at;
        SM_TRY(spare_loan(entries, count, loan, err));
    }
    return SM_OK;
}

sm_status sm_check_collisions(const sm_context *context, const sm_entry *entries, size_t count,
                              const sm_text *loans, sm_error *err)
{
    bool replaces = false;
    for (size_t i = 0, together; i < count; i += together) {
        sm_arena arena = {0};
        together = sm_entries_together(entries + i, count - i);
        const sm_status rc =
            together > 1 ? check_names(context, entries + i, together, &arena, err) : SM_OK;
        sm_arena_free(&arena);
        SM_TRY(rc);
    }
    for (size_t i = 0; i < count; i++) replaces |= entries[i].replaces;
    if (!replaces) return SM_OK;
    const sm_spec *spec = &context->spec;
    SM_TRY(spare_files(spec, entries, count, context->files, spec->output.per_file, err));
    for (size_t i = 0; i < context->named.catalog_count; i++)
        SM_TRY(spare_files(spec, entries, count, context->named.catalogs[i].files, false, err));
    return spare_loans(entries, count, loans, err);
}
