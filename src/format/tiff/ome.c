/* OME-XML: the axes of the first image that has pages, and which pages those are. */
#include "base/checked.h"
#include "format/tiff/stack.h"

#include <expat.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { PAGE_AXES = 3, PART_BYTES = 64 * 1024 };

typedef struct {
    const char *file_name;
    sm_arena *arena;
    sm_tiff_stack *stack;
    sm_error *err;
    sm_status status;

    int depth;
    bool image_found, in_modulo, in_uuid, elsewhere;
    char axes[PAGE_AXES + 1]; /* "TZC", the slowest first */
    sm_phrase own_uuid, uuid, annotation;
    uint64_t folded[PAGE_AXES]; /* the length of a further axis that each holds, or 0 */
    int labelled;               /* the axis whose labels are being counted, or -1 */
} reading;

#define fail_damaged(r, what) sm_fail((r)->err, SM_INVALID, "its OME-XML is damaged: " what)

static const char *value_of(const char **attributes, const char *name, const char *otherwise)
{
    for (; *attributes; attributes += 2)
        if (strcmp(*attributes, name) == 0) return attributes[1];
    return otherwise;
}

/* A negative number becomes one that is too large for anything. */
static uint64_t number_of(const char **attributes, const char *name, uint64_t otherwise)
{
    const char *text = value_of(attributes, name, NULL);
    return text ? strtoull(text, NULL, 10) : otherwise;
}

static sm_phrase phrase_of(const char *text)
{
    sm_phrase phrase = {""};
    sm_phrase_append(&phrase, "%s", text);
    return phrase;
}

/* The axis with this letter, or -1. */
static int axis_of(const reading *r, char letter)
{
    const char *found = letter ? strchr(r->axes, letter) : NULL;
    return found ? (int)(found - r->axes) : -1;
}

static sm_status read_pixels(reading *r, const char **attributes)
{
    const char *order = value_of(attributes, "DimensionOrder", "");
    if (strlen(order) != 5 || strncmp(order, "XY", 2) != 0 || !strchr(order, 'C') ||
        !strchr(order, 'Z') || !strchr(order, 'T'))
        return fail_damaged(r, "its DimensionOrder is unknown");
    *r->stack = (sm_tiff_stack){.ndim = PAGE_AXES,
                                .height = number_of(attributes, "SizeY", 0),
                                .width = number_of(attributes, "SizeX", 0)};
    for (int a = 0; a < PAGE_AXES; a++) {
        char name[] = "Size?";
        name[4] = r->axes[a] = order[4 - a];
        r->stack->shape[a] = number_of(attributes, name, 0);
    }
    return SM_OK;
}

/* SizeC counts the colours of a page too. */
static sm_status read_channel(reading *r, const char **attributes)
{
    sm_tiff_stack *stack = r->stack;
    const uint64_t samples = number_of(attributes, "SamplesPerPixel", 1);
    if (samples == 0 || (stack->samples && samples != stack->samples))
        return sm_fail(r->err, SM_INVALID, "its OME channels differ in SamplesPerPixel");
    if (!stack->samples) stack->shape[axis_of(r, 'C')] /= samples;
    stack->samples = samples;
    return SM_OK;
}

static sm_status read_run(reading *r, const char **attributes)
{
    sm_tiff_stack *stack = r->stack;
    const bool one = value_of(attributes, "IFD", NULL);
    sm_tiff_run run = {
        .in_file = number_of(attributes, "IFD", 0),
        .count = number_of(attributes, "PlaneCount", number_of(attributes, "NumPlanes", one))};
    for (int a = 0; a < PAGE_AXES; a++) {
        char name[] = "First?";
        name[5] = r->axes[a];
        const uint64_t first = number_of(attributes, name, 0);
        if (first >= stack->shape[a]) return SM_OK; /* as ImageJ leaves them when it crops */
        run.in_array = sm_add(sm_mul(run.in_array, stack->shape[a]), first);
    }
    sm_tiff_run *last = stack->run_count ? &stack->runs[stack->run_count - 1] : NULL;
    if (last && last->count && run.count && run.in_file == sm_add(last->in_file, last->count) &&
        run.in_array == sm_add(last->in_array, last->count)) {
        last->count = sm_add(last->count, run.count);
        return SM_OK;
    }
    SM_TRY(SM_PUSH(r->arena, stack->runs, stack->run_count, r->err));
    stack->runs[stack->run_count - 1] = run;
    return SM_OK;
}

static void read_uuid(reading *r, const char **attributes)
{
    r->in_uuid = *r->own_uuid.text;
    r->uuid = phrase_of("");
    if (!r->in_uuid)
        r->elsewhere |= strcasecmp(value_of(attributes, "FileName", ""), r->file_name) != 0;
}

/* A sixth axis and any further are folded into Z, T or C, as an annotation tells. */
static void read_modulo(reading *r, const char *name, const char **attributes)
{
    static const char along[] = "ModuloAlong";
    if (strcmp(name, "Label") == 0 && r->labelled >= 0) r->folded[r->labelled]++;
    if (strncmp(name, along, strlen(along)) != 0) return;
    const int axis = r->labelled = axis_of(r, name[strlen(along)]);
    const char *start = value_of(attributes, "Start", NULL);
    if (axis < 0 || !start) return;
    const double step = strtod(value_of(attributes, "Step", "1"), NULL),
                 end = strtod(value_of(attributes, "End", ""), NULL),
                 count = ceil((end + step - strtod(start, NULL)) / step);
    r->folded[axis] = count >= 1 && count <= SM_TIFF_MAX_PAGES ? (uint64_t)count : UINT64_MAX;
    r->labelled = -1;
}

static sm_status read_element(reading *r, const char *name, const char **attributes)
{
    const bool in_pixels = r->depth == 4 && *r->axes;
    if (r->depth == 1) r->own_uuid = phrase_of(value_of(attributes, "UUID", ""));
    if (r->image_found) {
        if (strcmp(name, "TiffData") == 0) r->stack->warning = SM_TIFF_OTHER_IMAGES;
        if (r->depth == 3) {
            const char *space = value_of(attributes, "Namespace", "");
            r->in_modulo = strcmp(sm_last_part(space), "modulo") == 0 &&
                           strcmp(value_of(attributes, "ID", "-"), r->annotation.text) == 0;
        }
        if (r->in_modulo) read_modulo(r, name, attributes);
        return SM_OK;
    }
    if (r->depth == 2) r->annotation = phrase_of("");
    if (r->depth == 3 && strcmp(name, "AnnotationRef") == 0 && !*r->annotation.text)
        r->annotation = phrase_of(value_of(attributes, "ID", ""));
    if (r->depth == 3 && strcmp(name, "Pixels") == 0) return read_pixels(r, attributes);
    if (in_pixels && strcmp(name, "Channel") == 0) return read_channel(r, attributes);
    if (in_pixels && strcmp(name, "TiffData") == 0) return read_run(r, attributes);
    if (r->depth == 5 && strcmp(name, "UUID") == 0) read_uuid(r, attributes);
    return SM_OK;
}

static void begin_element(void *user, const char *name, const char **attributes)
{
    reading *r = user;
    const char *colon = strchr(name, ':');
    r->depth++;
    if (r->status == SM_OK) r->status = read_element(r, colon ? colon + 1 : name, attributes);
}

static void take_text(void *user, const char *text, int bytes)
{
    reading *r = user;
    if (r->in_uuid) sm_phrase_append(&r->uuid, "%.*s", bytes, text);
}

static void end_element(void *user, const char *name)
{
    (void)name;
    reading *r = user;
    r->elsewhere |= r->in_uuid && !strstr(r->uuid.text, r->own_uuid.text);
    r->in_uuid = false;
    if (r->depth-- == 2) r->image_found = r->stack->run_count > 0;
}

static sm_status unfold(const reading *r)
{
    sm_tiff_stack *stack = r->stack;
    stack->ndim = 2 * PAGE_AXES;
    for (size_t a = PAGE_AXES; a-- > 0;) {
        const uint64_t length = stack->shape[a], inner = sm_max(1, r->folded[a]);
        if (length % inner) return fail_damaged(r, "a modulo does not divide its axis");
        stack->shape[2 * a] = length / inner;
        stack->shape[2 * a + 1] = inner;
    }
    return SM_OK;
}

static sm_status read_all(reading *r, const char *xml)
{
    XML_Parser parser = XML_ParserCreate("UTF-8");
    if (!parser) return sm_fail_memory(r->err);
    XML_SetUserData(parser, r);
    XML_SetElementHandler(parser, begin_element, end_element);
    XML_SetCharacterDataHandler(parser, take_text);
    /* In parts, since the parser copies what it is given. */
    for (size_t left = strlen(xml), part; left && r->status == SM_OK; left -= part, xml += part) {
        part = sm_min(left, PART_BYTES);
        if (XML_Parse(parser, xml, (int)part, part == left) != XML_STATUS_OK)
            r->status = sm_fail(r->err, SM_INVALID, "its OME-XML is damaged: %s",
                                XML_ErrorString(XML_GetErrorCode(parser)));
    }
    XML_ParserFree(parser);
    return r->status;
}

sm_status sm_tiff_ome_parse(const char *xml, const char *file_name, sm_arena *arena,
                            sm_tiff_stack *stack, sm_error *err)
{
    reading r = {
        .file_name = file_name, .arena = arena, .stack = stack, .err = err, .labelled = -1};
    SM_TRY(read_all(&r, xml));
    if (r.image_found && !r.elsewhere) {
        stack->flavour = SM_TIFF_OME;
        stack->samples = sm_max(1, stack->samples);
        return unfold(&r);
    }
    *stack = (sm_tiff_stack){0};
    if (r.elsewhere)
        stack->warning = "it is part of an OME-TIFF image in several files; only its own pages are "
                         "read, as a plain stack";
    return SM_OK;
}
