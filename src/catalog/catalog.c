/* Ranks scan consecutive shares of the files, and exchange what they found. */
#include "base/checked.h"
#include "catalog/faults.h"
#include "catalog/footprint.h"
#include "catalog/scan.h"

#include <string.h>

enum { RECENT_VARIANTS = 1024 };

typedef struct {
    const sm_comm *comm;
    const sm_scan_options *options;
    sm_catalog *catalog;
    bool has_first; /* without it, files are only looked through for faults of their own */

    size_t series_count; /* over all inputs, whose series these two follow */
    sm_text *variants;
    sm_findings *findings;
    uint64_t *disagreed; /* for each of the files' own attributes */

    /* For each file and series, a word: 0 before a new variant, or how far back an equal one is. */
    sm_text stream;
    size_t recent[RECENT_VARIANTS];

    sm_faults faults;
    uint64_t stamp;
    sm_text stamps;
} scan;

static void send_variant(scan *s, const sm_text *variant)
{
    size_t *recent = &s->recent[sm_hash(0, variant->data, variant->size) % RECENT_VARIANTS];
    const bool known = *recent && s->stream.size - *recent >= variant->size &&
                       memcmp(s->stream.data + *recent, variant->data, variant->size) == 0;
    const uint64_t back = known ? s->stream.size - *recent : 0;
    sm_text_append(&s->stream, &back, sizeof back);
    if (known || s->stream.failed) return;
    *recent = s->stream.size;
    sm_text_append(&s->stream, variant->data, variant->size);
}

static void receive_variants(sm_catalog *catalog)
{
    const char *next = catalog->variants.data;
    for (uint64_t f = 0; f < catalog->files.count; f++) {
        for (sm_input *input = catalog->inputs; input < catalog->inputs + catalog->input_count;
             input++) {
            for (size_t i = 0; i < input->series_count; i++) {
                const uint64_t back = *(const uint64_t *)next;
                const sm_variant *variant =
                    (const sm_variant *)(back ? next - back : next + sizeof back);
                input->series[i].variants[f] = variant;
                next += sizeof back + (back ? 0 : variant->bytes);
            }
        }
    }
}

static sm_status compare_attrs(scan *s, sm_visit *visit, sm_error *err)
{
    const sm_attrs *first = &s->catalog->attrs;
    if (first->count == 0 || visit->file == 0) return SM_OK;
    sm_source *source;
    sm_attrs attrs = {0};
    SM_TRY(sm_handles_source(&s->options->reader->handles, s->catalog->files.paths[visit->file],
                             &source, err));
    SM_TRY(source->ops->attrs(source, &visit->arena, &attrs, err));
    for (size_t i = 0; i < first->count; i++)
        s->disagreed[i] |=
            !sm_attr_equal(&first->items[i], sm_attrs_find(&attrs, first->items[i].name));
    return SM_OK;
}

static sm_status look_through(const scan *s, sm_visit *visit, sm_error *err)
{
    const sm_catalog *catalog = s->catalog;
    for (const sm_input *input = catalog->inputs; input < catalog->inputs + catalog->input_count;
         input++) {
        for (size_t d = 0; d < input->data_count; d++) {
            sm_description array;
            const sm_status rc = sm_describe_series(s->options, catalog->files.paths[visit->file],
                                                    input, d, &visit->arena, &array, err);
            SM_TRY(sm_blame_input(s->options, input, rc, err));
        }
    }
    return SM_OK;
}

static sm_status visit_file(scan *s, sm_visit *visit, sm_error *err)
{
    if (!s->has_first) return look_through(s, visit, err);
    visit->variants = s->variants;
    visit->findings = s->findings;
    for (size_t i = 0; i < s->catalog->input_count; i++) {
        SM_TRY(
            sm_blame_input(s->options, &s->catalog->inputs[i], sm_visit_input(visit, i, err), err));
        sm_footprint_pack(&visit->stamps, s->catalog->files, visit->file, i, &s->stamps);
        sm_stamps_free(&visit->stamps);
        visit->variants += s->catalog->inputs[i].series_count;
        visit->findings += s->catalog->inputs[i].series_count;
    }
    for (size_t i = 0; i < s->series_count; i++) send_variant(s, &s->variants[i]);
    return compare_attrs(s, visit, err);
}

static sm_status scan_share(scan *s, sm_error *err)
{
    const sm_files *files = &s->catalog->files;
    const uint64_t size = (uint64_t)s->comm->size, rank = (uint64_t)s->comm->rank;
    for (uint64_t f = sm_share_start(files->count, size, rank);
         f < sm_share_start(files->count, size, rank + 1); f++) {
        if (s->options->stop && *s->options->stop)
            return sm_fail(err, SM_STOPPED, "stopped while scanning the inputs");
        for (uint64_t next = f + 1;
             next < sm_min(f + SM_FILES_AHEAD, sm_share_start(files->count, size, rank + 1));
             next++)
            sm_storage_hint(files->paths[next], true);
        sm_visit visit = {.options = s->options,
                          .catalog = s->catalog,
                          .file = f,
                          .stamp = sm_hash_text(f, files->paths[f])};
        sm_error fault;
        if (visit_file(s, &visit, &fault) != SM_OK)
            sm_faults_add(&s->faults, &fault, files->paths[f]);
        s->stamp += visit.stamp >> 24; /* short enough that the sum of all cannot saturate */
        sm_stamps_free(&visit.stamps);
        sm_arena_free(&visit.arena);
    }
    return SM_OK;
}

static void warn_of_trend(const scan *s, const sm_series *series, const sm_trend *trend)
{
    const bool backwards = trend->falls_at && (trend->rises || !trend->falls_inside);
    if (!backwards && !trend->repeats_at) return;
    sm_warn(
        s->options->notes,
        "the joined coordinate '%s' %s at %s; check that the files are in order and do not overlap",
        series->name, backwards ? "runs backwards" : "repeats",
        s->catalog->files.paths[(backwards ? trend->falls_at : trend->repeats_at) - 1]);
}

/* `series` is NULL for the attributes of the files themselves. */
static void warn_of_disputes(const scan *s, const sm_series *series, const sm_disputes *disputes)
{
    sm_text names = {0};
    sm_disputes_print(&names, disputes);
    if (names.data && series)
        sm_warn(s->options->notes,
                "the files disagree on %s of '%s'; check that they mean the same, as only the "
                "first file's attributes can be carried",
                names.data, *series->name ? series->name : "/");
    else if (names.data)
        sm_warn(s->options->notes,
                "the files disagree on their own %s, which the output will not have", names.data);
    sm_text_free(&names);
}

/* `all` has the findings of all files, from the first series of this input on. */
static void apply_findings(const scan *s, sm_input *input, const sm_findings *all)
{
    size_t kept = 0;
    bool parent_kept = false;
    for (size_t i = 0; i < input->series_count; i++) {
        sm_series series = input->series[i];
        const sm_findings sum = all[i];
        series.joined |= sum.differs;
        sm_disputes_settle(&sum.disputes, &series.attrs);
        if (series.role == SM_SERIES_SIBLING) {
            warn_of_disputes(s, &series, &sum.disputes);
            continue;
        }
        if (sum.lacking)
            sm_warn(s->options->notes, "the coordinate '%s' is left out, as %s has none that fits",
                    series.name, s->catalog->files.paths[sum.lacking - 1]);
        const bool bounds = series.role == SM_SERIES_BOUNDS;
        if (bounds && sum.lacking && parent_kept) {
            sm_attrs_remove(&input->series[kept - 1].attrs, "bounds");
            sm_attrs_remove(&input->series[kept - 1].attrs, "climatology");
        }
        parent_kept = !sum.lacking && (!bounds || parent_kept);
        if (!parent_kept) continue;
        if (bounds) series.joined = input->series[kept - 1].joined |= series.joined;
        warn_of_trend(s, &series, &sum.trend);
        warn_of_disputes(s, &series, &sum.disputes);
        input->series[kept++] = series;
    }
    input->series_count = kept;
}

/* Collective. Gives every rank the findings of all. Most series have none to send. */
static sm_status merge_findings(scan *s, sm_error *err)
{
    typedef struct {
        size_t series;
        sm_findings findings;
    } record;
    sm_text mine = {0}, all = {0};
    for (size_t i = 0; i < s->series_count; i++) {
        const sm_findings *f = &s->findings[i];
        if (f->trend.begun || f->lacking || f->differs || f->disputes.untrue || f->disputes.count)
            sm_text_append(&mine, &(record){i, *f}, sizeof(record));
        s->findings[i] = (sm_findings){0};
    }
    const sm_status rc = sm_exchange(s->comm, &mine, &all, err);
    for (size_t i = 0; rc == SM_OK && i < all.size / sizeof(record); i++) {
        const record *part = (const record *)all.data + i;
        sm_findings *sum = &s->findings[part->series];
        sm_trend_append(&sum->trend, &part->findings.trend);
        sum->lacking = sm_max(sum->lacking, part->findings.lacking);
        sum->differs |= part->findings.differs;
        sm_disputes_append(&sum->disputes, &part->findings.disputes);
    }
    sm_text_free(&mine);
    sm_text_free(&all);
    return rc;
}

/* Whether the job reads this attribute of the files themselves, and so expects it to vary. */
static bool is_an_input(const sm_catalog *catalog, const char *attribute)
{
    for (const sm_input *input = catalog->inputs; input < catalog->inputs + catalog->input_count;
         input++)
        if (input->series->name[0] == '@' && sm_same_text(input->spec->attribute, attribute))
            return true;
    return false;
}

/* Collective. */
static sm_status share_results(scan *s, sm_error *err)
{
    sm_catalog *catalog = s->catalog;
    SM_TRY(sm_exchange(s->comm, &s->stream, &catalog->variants, err));
    sm_text_free(&s->stream);
    receive_variants(catalog);
    SM_TRY(sm_exchange(s->comm, &s->stamps, &catalog->stamps, err));
    catalog->stamp = sm_reduce_one(s->comm, s->stamp, sm_merge_add);

    sm_reduce(s->comm, s->disagreed, catalog->attrs.count, sizeof *s->disagreed, sm_merge_or);
    sm_disputes disputes = {0};
    for (size_t i = 0; i < catalog->attrs.count; i++)
        if (s->disagreed[i] && !is_an_input(catalog, catalog->attrs.items[i].name))
            sm_disputes_add(&disputes, catalog->attrs.items[i].name);
    warn_of_disputes(s, NULL, &disputes);
    for (size_t i = catalog->attrs.count; i-- > 0;)
        if (s->disagreed[i]) sm_attrs_remove(&catalog->attrs, catalog->attrs.items[i].name);

    SM_TRY(merge_findings(s, err));
    const sm_findings *next = s->findings;
    for (sm_input *input = catalog->inputs; input < catalog->inputs + catalog->input_count;
         input++) {
        const size_t count = input->series_count;
        apply_findings(s, input, next);
        next += count;
    }
    return SM_OK;
}

static sm_status arrange_all(scan *s, sm_arena *arena, sm_error *err)
{
    for (size_t i = 0; i < s->catalog->input_count; i++) {
        SM_TRY(sm_arrange(s->options, s->catalog, &s->catalog->inputs[i], err));
        s->series_count += s->catalog->inputs[i].series_count;
    }
    SM_TRY(SM_NEW(arena, s->findings, s->series_count, err));
    SM_TRY(SM_NEW(arena, s->disagreed, s->catalog->attrs.count, err));
    return SM_NEW(arena, s->variants, s->series_count, err);
}

static sm_status join_all(const scan *s, sm_error *err)
{
    for (size_t i = 0; i < s->catalog->input_count; i++)
        SM_TRY(sm_join(s->catalog, &s->catalog->inputs[i], err));
    return SM_OK;
}

static sm_status scan_files(scan *s, sm_arena *arena, sm_error *err)
{
    const sm_status first = sm_agree(s->comm, sm_read_first(s->options, s->catalog, err), err);
    s->has_first = first == SM_OK;
    if (s->has_first) SM_TRY(sm_agree(s->comm, arrange_all(s, arena, err), err));
    if (!s->catalog->inputs->spec->generate) {
        SM_TRY(sm_agree(s->comm, scan_share(s, err), err));
        SM_TRY(sm_faults_report(s->comm, &s->faults, s->catalog->files.count, err));
        SM_TRY(first);
        SM_TRY(share_results(s, err));
    }
    return first == SM_OK ? sm_agree(s->comm, join_all(s, err), err) : first;
}

sm_status sm_catalog_add(sm_catalog *catalog, const sm_input_spec *spec, sm_error *err)
{
    const size_t datasets = sm_max(1, spec->dataset_count),
                 each = spec->stack_datasets ? datasets : 1;
    for (size_t first = 0; first < datasets; first += each) {
        SM_TRY(SM_PUSH(&catalog->arena, catalog->inputs, catalog->input_count, err));
        catalog->inputs[catalog->input_count - 1] =
            (sm_input){.spec = spec, .first_dataset = first, .data_count = each};
    }
    return SM_OK;
}

sm_status sm_catalog_scan(const sm_comm *comm, const sm_scan_options *options, sm_files files,
                          sm_catalog *catalog, sm_error *err)
{
    scan s = {.comm = comm, .options = options, .catalog = catalog};
    sm_arena arena = {0};
    catalog->files = files;
    const sm_status rc = scan_files(&s, &arena, err);
    sm_reader_release(options->reader);
    for (size_t i = 0; s.variants && i < s.series_count; i++) sm_text_free(&s.variants[i]);
    sm_text_free(&s.stream);
    sm_text_free(&s.stamps);
    sm_faults_free(&s.faults);
    sm_arena_free(&arena);
    return sm_as_invalid(rc, err);
}

static uint64_t series_bytes(const sm_series *series, uint64_t files)
{
    uint64_t bytes =
        sizeof *series + 2 * files * sizeof(uint64_t) + series->variants[0]->kept_bytes;
    for (uint64_t f = 1; f < files; f++) {
        const sm_variant *v = series->variants[f], *before = series->variants[f - 1];
        if (v->bytes != before->bytes || memcmp(v, before, v->bytes) != 0) bytes += v->bytes;
    }
    return bytes;
}

uint64_t sm_catalog_bytes(const sm_catalog *catalog)
{
    const sm_files *files = &catalog->files;
    uint64_t bytes = catalog->stamps.size;
    for (uint64_t f = 0; f < files->count && files->paths[f]; f++)
        bytes += strlen(files->paths[f]) + 1 + (1 + catalog->input_count) * sizeof(uint64_t);
    for (const sm_input *input = catalog->inputs; input < catalog->inputs + catalog->input_count;
         input++)
        for (size_t i = 0; i < input->series_count; i++)
            bytes += series_bytes(&input->series[i], files->count);
    return bytes;
}

void sm_catalog_free(sm_catalog *catalog)
{
    sm_arena_free(&catalog->arena);
    sm_text_free(&catalog->variants);
    sm_text_free(&catalog->stamps);
    *catalog = (sm_catalog){0};
}
