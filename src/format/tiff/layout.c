#include "format/tiff/layout.h"

#include "format/backend.h"
#include "format/tiff/stack.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <tiff.h>

typedef struct {
    sm_tiff_page *page;
    sm_arena arena;
    sm_tiff_stack stack;
    sm_text directories; /* the offsets of all, once they are needed */
    sm_tiff_layout *layout;
    sm_error *err;
} search;

static const uint64_t *directories_of(const search *s, uint64_t *count)
{
    *count = s->directories.size / sizeof(uint64_t);
    return (const uint64_t *)s->directories.data;
}

static uint64_t page_bytes(const sm_tiff_form *form)
{
    return sm_mul(sm_tiff_row_bytes(form), form->height * form->planes);
}

static bool same_form(const sm_tiff_form *a, const sm_tiff_form *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

/* Finds a page's axes at the end of the array's shape, passing over lengths of 1. */
static bool match_axes(sm_tiff_layout *layout)
{
    const sm_tiff_form *form = &layout->form;
    const uint64_t lengths[SM_TIFF_AXES] = {form->planes, form->height, form->width, form->samples};
    int64_t a = layout->ndim;
    for (int p = SM_TIFF_AXES - 1; p >= 0; p--) {
        layout->axis[p] = -1;
        if (lengths[p] == 1) continue;
        do a--;
        while (a >= 0 && layout->shape[a] == 1);
        if (a < 0 || layout->shape[a] != lengths[p]) return false;
        layout->axis[p] = a;
    }
    layout->page_axes = a;
    return true;
}

/* Gives false if the stack's shape is not made of such pages. */
static bool set_shape(const sm_tiff_stack *stack, sm_tiff_layout *layout)
{
    const sm_tiff_form *form = &layout->form;
    const bool whole = stack->flavour == SM_TIFF_SHAPED;
    uint64_t *next = memset(layout->shape, 0, sizeof layout->shape);
    for (int a = 0; a < stack->ndim; a++)
        if (whole || stack->shape[a] != 1) *next++ = stack->shape[a];
    if (!whole) {
        if (form->planes > 1) *next++ = form->planes;
        *next++ = form->height;
        *next++ = form->width;
        if (form->samples > 1) *next++ = form->samples;
    }
    layout->ndim = next - layout->shape;
    return match_axes(layout) && (stack->flavour != SM_TIFF_OME ||
                                  (stack->height == form->height && stack->width == form->width &&
                                   stack->samples == form->planes * form->samples));
}

static uint64_t pages_of(const sm_tiff_layout *layout)
{
    return sm_product((int)layout->page_axes, layout->shape);
}

/* Checks that the current page can be read, and counts its bytes. Gives where its values are if it
 * is plain, or else 0. */
static sm_status survey_page(search *s, uint64_t *values)
{
    sm_tiff_layout *layout = s->layout;
    const sm_tiff_form *form = &s->page->form;
    sm_type type;
    SM_TRY(sm_tiff_page_check(s->page, &type, s->err));
    layout->type = type;
    bool plain = form->compression == COMPRESSION_NONE && !form->tiled &&
                 form->fill_order == FILLORDER_MSB2LSB && form->bits == 8 * sm_type_bytes(type);
    for (uint64_t i = 0, count = sm_tiff_segment_count(form), next = 0; i < count; i++) {
        uint64_t offset, bytes;
        SM_TRY(sm_tiff_locate(&s->page->stream, &s->page->directory, form, i, &offset, &bytes,
                              s->err));
        if (i == 0) next = *values = offset;
        plain &= offset && offset == next;
        next += bytes;
        layout->stored_bytes += bytes;
        layout->most_bytes = sm_max(layout->most_bytes, bytes);
    }
    if (!plain) *values = 0;
    return SM_OK;
}

/* ImageJ and tifffile put all values in one run where they can, and may leave out all directories
 * but the first. Sets the layout's stride if the file is like that. */
static sm_status find_one_run(search *s)
{
    sm_tiff_layout *layout = s->layout;
    const uint64_t first = s->page->directory.offset, second = s->page->directory.next,
                   bytes = page_bytes(&layout->form), all = sm_mul(pages_of(layout), bytes);
    uint64_t values = 0, next_values = 0;
    SM_TRY(survey_page(s, &values));
    const uint64_t end = sm_add(values, all);
    if (!values || all == bytes || (first > values && first < end)) return SM_OK;
    if (second && !s->stack.truncated) {
        if (second < end) return SM_OK;
        SM_TRY(sm_tiff_page_go(s->page, second, s->err));
        if (same_form(&s->page->form, &layout->form)) SM_TRY(survey_page(s, &next_values));
        if (next_values != values + bytes) return SM_OK;
    }
    layout->plain = layout->place_count = 1;
    layout->places[0] = values;
    layout->page_stride = bytes;
    layout->stored_bytes = all;
    return sm_tiff_check_inside(&s->page->stream, all, values, s->err);
}

static sm_status fail_page_count(const search *s, uint64_t count)
{
    return sm_fail(s->err, SM_INVALID,
                   "it is cut short or damaged: it has %" PRIu64 " pages, and its description "
                   "speaks of %" PRIu64,
                   count, pages_of(s->layout));
}

static sm_status follow_runs(search *s)
{
    sm_tiff_layout *layout = s->layout;
    uint64_t count, found = 0;
    const uint64_t *directories = directories_of(s, &count);
    memset(layout->places, 0, layout->place_count * sizeof *layout->places);
    for (const sm_tiff_run *run = s->stack.runs; run < s->stack.runs + s->stack.run_count; run++) {
        const uint64_t pages =
            sm_min(sm_min(run->count ? run->count : count, sm_less(count, run->in_file)),
                   sm_less(layout->place_count, run->in_array));
        for (uint64_t i = 0; i < pages; i++, found++) {
            if (layout->places[run->in_array + i])
                return sm_fail(s->err, SM_INVALID,
                               "its OME-XML is damaged: it gives a plane twice");
            layout->places[run->in_array + i] = directories[run->in_file + i];
        }
    }
    return found == layout->place_count ? SM_OK : fail_page_count(s, found);
}

/* Sets the places to the directories of the pages that the array may have. */
static sm_status choose_pages(search *s)
{
    uint64_t count;
    const uint64_t *directories = directories_of(s, &count);
    const sm_tiff_flavour flavour = s->stack.flavour;
    const uint64_t wanted = flavour == SM_TIFF_PLAIN ? count : pages_of(s->layout);
    if (wanted > count || (flavour == SM_TIFF_IMAGEJ && wanted < count))
        return fail_page_count(s, count);
    sm_tiff_layout *layout = realloc(s->layout, sm_tiff_layout_bytes(wanted));
    if (!layout) return sm_fail_memory(s->err);
    s->layout = layout;
    layout->place_count = wanted;
    if (flavour == SM_TIFF_OME) return follow_runs(s);
    memcpy(layout->places, directories, wanted * sizeof *directories);
    return SM_OK;
}

/* Keeps the page at `directory` if it belongs to the array. */
static sm_status visit_page(search *s, uint64_t directory, uint64_t *values)
{
    sm_tiff_layout *layout = s->layout;
    SM_TRY(sm_tiff_page_go(s->page, directory, s->err));
    if (same_form(&s->page->form, &layout->form)) {
        SM_TRY(survey_page(s, &values[layout->place_count]));
        layout->plain &= values[layout->place_count] != 0;
        layout->places[layout->place_count++] = directory;
    } else if (s->stack.flavour != SM_TIFF_PLAIN) {
        return sm_fail(s->err, SM_INVALID, "its size, type or storage is not the first page's");
    } else if (!s->page->reduced) {
        s->stack.warning = SM_TIFF_OTHER_IMAGES;
    }
    return SM_OK;
}

static sm_status visit_pages(search *s)
{
    sm_tiff_layout *layout = s->layout;
    const uint64_t count = layout->place_count, bytes = page_bytes(&layout->form);
    uint64_t *values;
    SM_TRY(SM_NEW(&s->arena, values, count, s->err));
    layout->place_count = layout->stored_bytes = 0;
    layout->plain = true;
    for (uint64_t i = 0; i < count; i++) {
        const sm_status rc = visit_page(s, layout->places[i], values);
        if (rc != SM_OK && count > 1) sm_error_prefix(s->err, "page %" PRIu64, i);
        SM_TRY(rc);
    }
    if (s->stack.flavour == SM_TIFF_PLAIN) {
        s->stack.ndim = 1;
        s->stack.shape[0] = layout->place_count;
        (void)set_shape(&s->stack, layout);
    }
    if (!layout->plain) return SM_OK;

    memcpy(layout->places, values, layout->place_count * sizeof *values);
    const uint64_t stride = layout->place_count > 1 ? sm_less(values[1], values[0]) : bytes;
    for (uint64_t i = 1; i < layout->place_count; i++)
        if (stride < bytes || values[i] != values[i - 1] + stride) return SM_OK;
    layout->page_stride = stride;
    layout->place_count = 1;
    return SM_OK;
}

static sm_status read_texts(search *s, const sm_tiff_directory *directory, const char *texts[2])
{
    for (int i = 0; i < 2; i++)
        SM_TRY(sm_tiff_read_text(&s->page->stream, directory->descriptions[i], &s->arena, &texts[i],
                                 s->err));
    return SM_OK;
}

static sm_status read_description(search *s)
{
    sm_tiff_page *page = s->page;
    sm_tiff_directory first = {0};
    const char *texts[2];
    SM_TRY(sm_tiff_read_directory(&page->stream, page->stream.first_directory, &first, s->err));
    if (first.foreign)
        return sm_fail(s->err, SM_INVALID,
                       "it is a %s file, which only looks like TIFF; convert it to OME-TIFF",
                       first.foreign);
    SM_TRY(sm_tiff_page_go(page, page->stream.first_directory, s->err));
    SM_TRY(read_texts(s, &first, texts));
    SM_TRY(sm_tiff_stack_parse(texts, &page->form, sm_last_part(page->stream.blob->path), &s->arena,
                               &s->stack, s->err));
    if (first.instrument && first.next && s->stack.flavour == SM_TIFF_PLAIN)
        s->stack.warning = "its instrument's metadata is not read, so its pages are a plain stack";
    return SM_OK;
}

/* After one run of values, tifffile spaces the other directories evenly. So the last that was
 * visited tells whether the file ends with them, without a walk. */
static bool may_hold_more(const search *s)
{
    const sm_tiff_directory *seen = &s->page->directory;
    if (s->stack.flavour != SM_TIFF_SHAPED || !seen->next) return false;
    const uint64_t all = sm_mul(pages_of(s->layout) - 1, sm_less(seen->next, seen->offset));
    return s->stack.truncated || s->page->stream.blob->stat.bytes > sm_add(seen->offset, all);
}

/* Pages after those of tifffile's shape are further images if they state a shape too. If not,
 * another program has added them, and the shape no longer holds. */
static sm_status judge_later_pages(search *s)
{
    uint64_t count;
    const uint64_t *directories = directories_of(s, &count),
                   own = s->stack.truncated && s->layout->page_stride ? 1 : pages_of(s->layout);
    if (own >= count) return SM_OK;
    const char *texts[2];
    SM_TRY(sm_tiff_page_go(s->page, directories[own], s->err));
    SM_TRY(read_texts(s, &s->page->directory, texts));
    if (s->stack.truncated || sm_tiff_is_shaped(texts[0]) || sm_tiff_is_shaped(texts[1])) {
        if (!s->page->reduced) s->stack.warning = SM_TIFF_OTHER_IMAGES;
        return SM_OK;
    }
    s->stack = (sm_tiff_stack){.warning = s->page->reduced ? NULL : SM_TIFF_STALE_DESCRIPTION};
    s->layout->page_stride = 0;
    return SM_OK;
}

static sm_status find(search *s)
{
    sm_tiff_stack *stack = &s->stack;
    SM_TRY(read_description(s));
    const sm_tiff_form first = s->layout->form = s->page->form;
    if ((stack->flavour == SM_TIFF_SHAPED || stack->flavour == SM_TIFF_IMAGEJ) &&
        set_shape(stack, s->layout))
        SM_TRY(find_one_run(s));
    if (s->layout->page_stride && !may_hold_more(s)) return SM_OK;

    SM_TRY(sm_tiff_walk(&s->page->stream, &s->directories, s->err));
    uint64_t count;
    const uint64_t *directories = directories_of(s, &count);
    if (stack->flavour == SM_TIFF_OME && stack->runs->in_file < count) {
        SM_TRY(sm_tiff_page_go(s->page, directories[stack->runs->in_file], s->err));
        s->layout->form = s->page->form;
    }
    if (!set_shape(stack, s->layout)) {
        *stack = (sm_tiff_stack){.warning = SM_TIFF_STALE_DESCRIPTION};
        s->layout->form = first;
    }
    if (stack->flavour == SM_TIFF_SHAPED) SM_TRY(judge_later_pages(s));
    if (s->layout->page_stride) return SM_OK;
    SM_TRY(choose_pages(s));
    return visit_pages(s);
}

sm_status sm_tiff_layout_find(sm_tiff_page *page, sm_tiff_layout **layout, const char **warning,
                              sm_error *err)
{
    search s = {.page = page, .layout = calloc(1, sm_tiff_layout_bytes(1)), .err = err};
    const sm_status rc = s.layout ? find(&s) : sm_fail_memory(err);
    if (rc != SM_OK) free(s.layout);
    *layout = rc == SM_OK ? s.layout : NULL;
    *warning = s.stack.warning;
    sm_text_free(&s.directories);
    sm_arena_free(&s.arena);
    return rc;
}
