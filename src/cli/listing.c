/* A listing in words: a line for each array, in columns. */
#include "cli/listing.h"

#include "base/checked.h"
#include "cli/console.h"

#include <stdlib.h>
#include <string.h>

enum { NAME, TYPE, AXES, MEANING, STORAGE, COLUMNS };
enum { WIDEST_COLUMN = 44, LONGEST_VALUE = 200 };

static void add_name(sm_text *out, const char *dataset)
{
    sm_console_append(out, *dataset ? dataset : "/");
}

static void add_range(sm_text *out, const json_t *range)
{
    const char *first = sm_field_text(range, "first"), *last = sm_field_text(range, "last");
    sm_console_append(out, first);
    if (strcmp(first, last) == 0) return;
    sm_text_print(out, " to ");
    sm_console_append(out, last);
}

static void add_after(sm_text *out, const char *separator, const char *text)
{
    if (*text && out->size) sm_text_print(out, "%s", separator);
    sm_console_append(out, text);
}

static void add_storage(sm_text *out, const json_t *array)
{
    const char *compression = sm_field_text(array, "compression");
    if (json_is_integer(json_object_get(array, "stored_bytes")))
        sm_text_print(out, "%s", sm_field_bytes(array, "stored_bytes").text);
    for (const char *const *key = (const char *const[]){"chunks", "shards", NULL}; *key; key++)
        if (json_is_array(json_object_get(array, *key)))
            sm_text_print(out, "%s%s %s", out->size ? ", " : "", *key,
                          sm_field_shape(array, *key, "").text);
    add_after(out, ", ", strcmp(compression, "none") ? compression : "");
}

/* The caller frees the cells. */
static void fill_row(const json_t *array, sm_text cells[COLUMNS])
{
    const json_t *range = json_object_get(array, "range");
    memset(cells, 0, COLUMNS * sizeof *cells);
    add_name(&cells[NAME], sm_field_text(array, "dataset"));
    sm_console_append(&cells[TYPE], sm_field_text(array, "dtype"));
    sm_describe_axes(&cells[AXES], array, sm_console_append);
    if (range) add_range(&cells[MEANING], range);
    add_after(&cells[MEANING], " ", sm_field_text(range ? range : array, "units"));
    add_after(&cells[MEANING], ", ", sm_field_text(array, "calendar"));
    if (!json_object_get(array, "coordinate")) add_storage(&cells[STORAGE], array);
}

static size_t width_of(const sm_text *cell)
{
    size_t width = 0;
    for (size_t i = 0; i < cell->size; i++) width += (cell->data[i] & 0xC0) != 0x80;
    return width;
}

static void add_value(sm_text *out, const json_t *value)
{
    char *dumped = json_is_string(value)
                       ? strdup(json_string_value(value))
                       : json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    out->failed |= !dumped;
    if (!dumped) return;
    size_t end = strlen(dumped);
    const bool cut = end > LONGEST_VALUE;
    if (cut)
        for (end = LONGEST_VALUE; (dumped[end] & 0xC0) == 0x80;) end--;
    dumped[end] = '\0';
    sm_console_append(out, dumped);
    sm_text_print(out, "%s", cut ? "..." : "");
    free(dumped);
}

static void add_attrs(sm_text *out, const json_t *owner, const char *indent)
{
    json_t *attrs = json_object_get(owner, "attrs");
    for (void *at = json_object_iter(attrs); at; at = json_object_iter_next(attrs, at)) {
        sm_text_print(out, "%s", indent);
        sm_console_append(out, json_object_iter_key(at));
        sm_text_print(out, ": ");
        add_value(out, json_object_iter_value(at));
        sm_text_print(out, "\n");
    }
}

static void add_row(sm_text *out, const json_t *array, const sm_text *cells, const size_t *widths)
{
    size_t gap = 2;
    for (int c = 0; c < COLUMNS; c++) {
        if (cells[c].size) sm_text_print(out, "%*s%s", (int)gap, "", cells[c].data);
        if (cells[c].size) gap = 0;
        if (cells[c].size || widths[c]) gap += 2 + sm_less(widths[c], width_of(&cells[c]));
        out->failed |= cells[c].failed;
    }
    if (json_object_get(array, "unreadable")) {
        sm_text_print(out, "\n      cannot be read: ");
        sm_console_append(out, sm_field_text(array, "unreadable"));
    }
    sm_text_print(out, "\n");
    add_attrs(out, array, "      ");
}

/* The rows are made twice: to be measured, and to be shown. */
static void add_section(sm_text *out, const json_t *arrays, bool coordinates)
{
    size_t widths[COLUMNS] = {0}, count = 0;
    for (int shown = 0; shown < 2; shown++) {
        if (shown && count) sm_text_print(out, "%s\n", coordinates ? "Coordinates" : "Arrays");
        for (size_t i = 0; i < json_array_size(arrays); i++) {
            const json_t *array = json_array_get(arrays, i);
            if (json_is_true(json_object_get(array, "coordinate")) != coordinates) continue;
            sm_text cells[COLUMNS];
            fill_row(array, cells);
            count++;
            if (shown) add_row(out, array, cells, widths);
            for (int c = 0; c < COLUMNS; c++) {
                if (width_of(&cells[c]) <= WIDEST_COLUMN)
                    widths[c] = sm_max(widths[c], width_of(&cells[c]));
                sm_text_free(&cells[c]);
            }
        }
    }
}

static void add_difference(sm_text *out, const json_t *difference)
{
    const char *property = sm_field_text(difference, "property");
    const json_t *value = json_object_get(difference, "value");
    const sm_phrase files = sm_show_count(sm_field_count(difference, "count"), "file");
    const bool absent = strcmp(property, "missing") == 0, extra = strcmp(property, "extra") == 0,
               unreadable = strcmp(property, "unreadable") == 0 && json_is_string(value);
    sm_text_print(out, "  ");
    if (json_is_string(json_object_get(difference, "dataset"))) {
        add_name(out, sm_field_text(difference, "dataset"));
        sm_text_print(out, ": ");
    }
    if (unreadable) {
        sm_text_print(out, "%s cannot be read; ", files.text);
    } else if (absent || extra) {
        sm_text_print(out, "%s in %s, first in ", absent ? "missing" : "only", files.text);
        sm_console_append(out, sm_field_text(difference, "path"));
    } else {
        const char *attribute = sm_field_text(difference, "attribute");
        sm_text_print(out, "the %s%s", property, *attribute ? " '" : "");
        sm_console_append(out, attribute);
        sm_text_print(out, "%s differ%s in %s; ", *attribute ? "'" : "",
                      property[strlen(property) - 1] == 's' ? "" : "s", files.text);
        sm_console_append(out, sm_field_text(difference, "path"));
        sm_text_print(out, " has %s", json_is_null(value) ? "none" : "");
    }
    if (strcmp(property, "range") == 0)
        add_range(out, value);
    else if (!json_is_null(value))
        add_value(out, value);
    sm_text_print(out, "\n");
}

static void add_differences(sm_text *out, const json_t *listing)
{
    const json_t *files = json_object_get(listing, "files"),
                 *differences = json_object_get(listing, "differences");
    if (json_array_size(files) < 2) return;
    sm_text_print(out, "\n%zu files, from ", json_array_size(files));
    sm_console_append(out, sm_item_text(files, 0));
    sm_text_print(out, " to ");
    sm_console_append(out, sm_item_text(files, json_array_size(files) - 1));
    sm_text_print(out, json_array_size(differences)
                           ? ", which differ from the one above in this:\n"
                           : ", with the same arrays, attributes and ends of coordinates\n");
    for (size_t i = 0; i < json_array_size(differences); i++)
        add_difference(out, json_array_get(differences, i));
}

void sm_listing_describe(sm_text *out, const json_t *listing)
{
    const json_t *arrays = json_object_get(listing, "arrays");
    sm_console_append(out, sm_field_text(listing, "path"));
    sm_text_print(out, ": %s, %s\n", sm_field_text(listing, "format"),
                  sm_show_count(json_array_size(arrays), "array").text);
    add_section(out, arrays, true);
    add_section(out, arrays, false);
    if (json_object_size(json_object_get(listing, "attrs"))) sm_text_print(out, "Attributes\n");
    add_attrs(out, listing, "  ");
    add_differences(out, listing);
}
