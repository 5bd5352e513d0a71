#include "format/classic/header.h"

#include "format/backend.h"
#include "kernel/cast.h"

#include <inttypes.h>

enum { DIMENSIONS = 10, VARIABLES = 11, ATTRIBUTES = 12 }; /* the tags of lists */
enum { ALIGNMENT = 4, LEAST_ITEM_BYTES = 12, MOST_ATTRIBUTES = 65536 };

typedef struct {
    const unsigned char *data;
    uint64_t at, bytes;
    int version;
    bool ran_out;
    sm_arena *arena;
    sm_error *err;
} parser;

#define fail_damaged(p, what) sm_fail((p)->err, SM_INVALID, "its netCDF header is damaged: " what)

static sm_status expect(parser *p, uint64_t bytes)
{
    p->ran_out = bytes > p->bytes - p->at;
    if (!p->ran_out) return SM_OK;
    return sm_fail(p->err, SM_INVALID, "its netCDF header is cut short or damaged");
}

/* Takes some bytes, and the padding after them. */
static sm_status take(parser *p, uint64_t bytes, const unsigned char **data)
{
    SM_TRY(expect(p, sm_round_up(bytes, ALIGNMENT)));
    *data = p->data + p->at;
    p->at += sm_round_up(bytes, ALIGNMENT);
    return SM_OK;
}

static sm_status take_number(parser *p, uint64_t bytes, uint64_t *number)
{
    const unsigned char *data;
    SM_TRY(take(p, bytes, &data));
    *number = 0;
    for (uint64_t i = 0; i < bytes; i++) *number = *number << 8 | data[i];
    return SM_OK;
}

static sm_status take_count(parser *p, uint64_t *count)
{
    return take_number(p, p->version == 5 ? 8 : 4, count);
}

static sm_status take_name(parser *p, const char **name)
{
    uint64_t bytes;
    const unsigned char *text;
    SM_TRY(take_count(p, &bytes));
    SM_TRY(take(p, bytes, &text));
    if (bytes == 0 || !*text) return fail_damaged(p, "a name is empty");
    return sm_copy_as_utf8((const char *)text, bytes, p->arena, name, p->err);
}

static sm_status take_type(parser *p, sm_type *type)
{
    static const sm_type types[] = {SM_INT8,    SM_CHAR,    SM_INT16, SM_INT32,
                                    SM_FLOAT32, SM_FLOAT64, SM_UINT8, SM_UINT16,
                                    SM_UINT32,  SM_INT64,   SM_UINT64};
    uint64_t code;
    SM_TRY(take_number(p, 4, &code));
    if (code - 1 >= SM_COUNT(types)) return fail_damaged(p, "a type is unknown");
    *type = types[code - 1];
    return SM_OK;
}

/* An empty list may have no tag. */
static sm_status begin_list(parser *p, uint64_t tag, uint64_t *count)
{
    uint64_t found;
    SM_TRY(take_number(p, 4, &found));
    SM_TRY(take_count(p, count));
    if (found != tag && (found || *count)) return fail_damaged(p, "a list has the wrong tag");
    return expect(p, sm_mul(*count, LEAST_ITEM_BYTES));
}

static sm_status take_attr(parser *p, sm_attr *attr)
{
    sm_type type;
    uint64_t count;
    const unsigned char *data;
    SM_TRY(take_name(p, &attr->name));
    SM_TRY(take_type(p, &type));
    SM_TRY(take_count(p, &count));
    const uint64_t bytes = sm_mul(count, sm_type_bytes(type));
    SM_TRY(take(p, bytes, &data));
    if (bytes > SM_ATTR_BYTES) return SM_OK;

    attr->type = type == SM_CHAR ? SM_TEXT : type;
    attr->count = type == SM_CHAR ? 1 : count;
    attr->scalar = attr->count == 1;
    void *values = sm_arena_alloc(p->arena, attr->count, sm_type_bytes(attr->type));
    if (!values) return sm_fail_memory(p->err);
    attr->values = values;
    if (type == SM_CHAR)
        return sm_copy_as_utf8((const char *)data, bytes, p->arena, values, p->err);
    sm_swap_bytes(values, data, count, type);
    return SM_OK;
}

static sm_status take_attrs(parser *p, sm_attrs *attrs)
{
    uint64_t count;
    SM_TRY(begin_list(p, ATTRIBUTES, &count));
    if (count > MOST_ATTRIBUTES) return fail_damaged(p, "a list of attributes is too long");
    for (uint64_t i = 0; i < count; i++) {
        sm_attr attr = {0};
        SM_TRY(take_attr(p, &attr));
        SM_TRY(sm_attrs_put(attrs, p->arena, &attr, p->err));
    }
    return SM_OK;
}

static sm_status take_dims(parser *p, sm_classic_header *header)
{
    SM_TRY(begin_list(p, DIMENSIONS, &header->dim_count));
    SM_TRY(SM_NEW(p->arena, header->dims, header->dim_count, p->err));
    for (sm_classic_dim *dim = header->dims; dim < header->dims + header->dim_count; dim++) {
        SM_TRY(take_name(p, &dim->name));
        SM_TRY(take_count(p, &dim->length));
        dim->unlimited = dim->length == 0;
    }
    return SM_OK;
}

static sm_status take_variable(parser *p, const sm_classic_header *header, sm_classic_variable *v)
{
    SM_TRY(take_name(p, &v->name));
    SM_TRY(take_count(p, &v->ndim));
    SM_TRY(expect(p, sm_mul(v->ndim, 4)));
    SM_TRY(SM_NEW(p->arena, v->dims, v->ndim, p->err));
    uint64_t values = 1, id, stated_bytes;
    for (uint64_t a = 0; a < v->ndim; a++) {
        SM_TRY(take_count(p, &id));
        if (id >= header->dim_count || (a > 0 && header->dims[id].unlimited))
            return fail_damaged(p, "a variable has a dimension that it cannot have");
        v->dims[a] = &header->dims[id];
        v->in_records |= v->dims[a]->unlimited;
        values = sm_mul(values, sm_max(1, v->dims[a]->length));
    }
    SM_TRY(take_attrs(p, &v->attrs));
    SM_TRY(take_type(p, &v->type));
    SM_TRY(take_count(p, &stated_bytes)); /* which cannot hold a size of 4 GiB */
    SM_TRY(take_number(p, p->version == 1 ? 4 : 8, &v->offset));
    v->bytes = sm_mul(values, sm_type_bytes(v->type));
    return sm_attrs_settle_fill(&v->attrs, p->arena, v->type, p->err);
}

/* Sets the size and the number of records, and gives where they begin. */
static uint64_t lay_out_records(const parser *p, uint64_t file_bytes, sm_classic_header *header)
{
    uint64_t start = UINT64_MAX, padded_bytes = 0;
    for (uint64_t i = 0; i < header->variable_count; i++) {
        const sm_classic_variable *v = &header->variables[i];
        if (!v->in_records) continue;
        start = sm_min(start, v->offset);
        /* The records of a single variable have no padding. */
        const bool first = padded_bytes == 0;
        padded_bytes = sm_add(padded_bytes, sm_round_up(v->bytes, ALIGNMENT));
        header->record_bytes = first ? v->bytes : padded_bytes;
    }
    /* A writer that cannot go back leaves the number to the file's size. */
    if (header->records == (p->version == 5 ? UINT64_MAX : UINT32_MAX))
        header->records = sm_ceil_div(sm_less(file_bytes, start), sm_max(1, header->record_bytes));
    for (uint64_t i = 0; i < header->dim_count; i++)
        if (header->dims[i].unlimited) header->dims[i].length = header->records;
    return start;
}

/* Variables of each kind lie in the order of the header. */
static sm_status check_places(const parser *p, uint64_t file_bytes, sm_classic_header *header)
{
    const uint64_t start = lay_out_records(p, file_bytes, header),
                   beyond = sm_add(start, sm_mul(header->records, header->record_bytes));
    uint64_t ends[2] = {p->at, p->at}, needed = 0;
    for (uint64_t i = 0; i < header->variable_count; i++) {
        const sm_classic_variable *v = &header->variables[i];
        if (v->in_records && header->records == 0) continue;
        const uint64_t end = sm_add(v->offset, v->bytes);
        const bool clashes = v->in_records ? end - start > header->record_bytes
                                           : header->records && v->offset < beyond && end > start;
        if (clashes || v->offset < ends[v->in_records])
            return fail_damaged(p, "its variables overlap");
        ends[v->in_records] = end;
        const uint64_t later = v->in_records ? header->records - 1 : 0;
        needed = sm_max(needed, sm_add(end, sm_mul(later, header->record_bytes)));
    }
    if (needed <= file_bytes) return SM_OK;
    return sm_fail(p->err, SM_INVALID,
                   "it is cut short: it has %" PRIu64 " bytes, and its variables need %" PRIu64,
                   file_bytes, needed);
}

static sm_status take_header(parser *p, uint64_t file_bytes, sm_classic_header *header)
{
    const unsigned char *magic;
    SM_TRY(take(p, 4, &magic));
    p->version = magic[3];
    SM_TRY(take_count(p, &header->records));
    SM_TRY(take_dims(p, header));
    SM_TRY(take_attrs(p, &header->attrs));
    SM_TRY(begin_list(p, VARIABLES, &header->variable_count));
    SM_TRY(SM_NEW(p->arena, header->variables, header->variable_count, p->err));
    for (uint64_t i = 0; i < header->variable_count; i++)
        SM_TRY(take_variable(p, header, &header->variables[i]));
    return check_places(p, file_bytes, header);
}

sm_status sm_classic_header_parse(const void *data, uint64_t bytes, uint64_t file_bytes,
                                  sm_arena *arena, sm_classic_header *header, bool *wants_more,
                                  sm_error *err)
{
    parser p = {.data = data, .bytes = bytes, .arena = arena, .err = err};
    *header = (sm_classic_header){0};
    const sm_status rc = take_header(&p, file_bytes, header);
    *wants_more = p.ran_out;
    return rc;
}
