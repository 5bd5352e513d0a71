/* How the files of a pattern differ from the first. */
#include "cli/listing.h"
#include "labels/attributes.h"

#include <string.h>

typedef struct {
    json_t *differences;
    const json_t *file;
    const char *dataset; /* NULL for the file itself */
} comparison;

/* Each kind of difference keeps its first example. That of a range keeps its last, which is where
 * the files end. */
static void note(const comparison *c, const char *property, const char *attribute, json_t *value)
{
    sm_text key = {0};
    sm_text_print(&key, "%s\n%s\n%s", c->dataset ? c->dataset : "\n", property,
                  attribute ? attribute : "");
    json_t *known = key.failed ? NULL : json_object_get(c->differences, key.data);
    if (!known && !key.failed)
        json_object_set_new(c->differences, key.data,
                            known = json_pack("{ss? ss ss*}", "dataset", c->dataset, "property",
                                              property, "attribute", attribute));
    sm_text_free(&key);
    const uint64_t before = sm_field_count(known, "count");
    json_object_set_new(known, "count", json_integer((json_int_t)before + 1));
    if (before && strcmp(property, "range") != 0) return;
    json_object_set(known, "path", json_object_get(c->file, "path"));
    json_object_set(known, "value", value ? value : json_null());
}

static void compare_fields(const comparison *c, const json_t *first, const json_t *other,
                           const char *const *keys)
{
    for (; *keys; keys++) {
        json_t *was = json_object_get(first, *keys), *is = json_object_get(other, *keys);
        if (was != is && !json_equal(was, is)) note(c, *keys, NULL, is);
    }
    json_t *both[] = {json_object_get(first, "attrs"), json_object_get(other, "attrs")};
    for (int i = 0; i < 2; i++) {
        for (void *at = json_object_iter(both[i]); at; at = json_object_iter_next(both[i], at)) {
            const char *name = json_object_iter_key(at);
            json_t *was = json_object_get(both[0], name), *is = json_object_get(both[1], name);
            if (!(i && was) && !json_equal(was, is) && !sm_attr_is_bookkeeping(name))
                note(c, "attribute", name, is);
        }
    }
}

/* Both lists are in natural order. */
void sm_listing_compare(const json_t *first, const json_t *other, json_t *differences)
{
    static const char *const of_files[] = {"format", NULL};
    static const char *const of_arrays[] = {
        "shape", "dtype", "dims", "chunks", "shards", "compression", "range", "unreadable", NULL};
    comparison c = {differences, other, NULL};
    if (json_object_get(other, "unreadable")) {
        note(&c, "unreadable", NULL, json_object_get(other, "unreadable"));
        return;
    }
    compare_fields(&c, first, other, of_files);
    const json_t *ours = json_object_get(first, "arrays"),
                 *theirs = json_object_get(other, "arrays");
    for (size_t i = 0, j = 0; i < json_array_size(ours) || j < json_array_size(theirs);) {
        const json_t *was = json_array_get(ours, i), *is = json_array_get(theirs, j);
        const int order =
            !was  ? 1
            : !is ? -1
                  : sm_compare_natural(sm_field_text(was, "dataset"), sm_field_text(is, "dataset"));
        c.dataset = sm_field_text(order > 0 ? is : was, "dataset");
        if (order)
            note(&c, order < 0 ? "missing" : "extra", NULL, NULL);
        else
            compare_fields(&c, was, is, of_arrays);
        i += order <= 0;
        j += order >= 0;
    }
}
