#include "cli/fields.h"

#include "base/box.h"
#include "base/checked.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

const char *const sm_phases[SM_PHASE_COUNT] = {"scan",  "read", "compute",
                                               "write", "wait", "publish"};

sm_status sm_fields_parse(const char *text, json_t **json, sm_error *err)
{
    json_error_t problem;
    *json = json_loads(text, 0, &problem);
    return *json ? SM_OK : sm_fail(err, SM_FAILED, "cannot describe the job: %s", problem.text);
}

const char *sm_field_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

const char *sm_item_text(const json_t *list, size_t index)
{
    const char *text = json_string_value(json_array_get(list, index));
    return text ? text : "";
}

double sm_field_number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

uint64_t sm_field_count(const json_t *object, const char *key)
{
    const double number = sm_field_number(object, key);
    return number <= 0 ? 0 : number < 0x1p64 ? (uint64_t)number : UINT64_MAX;
}

sm_phrase sm_field_bytes(const json_t *object, const char *key)
{
    return sm_show_bytes(sm_field_count(object, key));
}

sm_phrase sm_field_shape(const json_t *object, const char *key, const char *otherwise)
{
    const json_t *list = json_object_get(object, key);
    if (!json_is_array(list)) {
        sm_phrase phrase;
        snprintf(phrase.text, sizeof phrase.text, "%s", otherwise);
        return phrase;
    }
    uint64_t shape[SM_MAX_DIMS];
    const size_t ndim = sm_min(json_array_size(list), SM_MAX_DIMS);
    for (size_t a = 0; a < ndim; a++)
        shape[a] = (uint64_t)json_integer_value(json_array_get(list, a));
    return sm_show_shape((int)ndim, shape);
}

json_t *sm_leading_arrays(const json_t *plan, size_t most)
{
    static const char *const roles[] = {"array", "statistic", "coordinate"};
    const json_t *arrays = json_object_get(plan, "arrays");
    json_t *found = json_array();
    for (size_t r = 0; r < SM_COUNT(roles); r++)
        for (size_t i = 0; i < json_array_size(arrays) && json_array_size(found) < most; i++)
            if (strcmp(sm_field_text(json_array_get(arrays, i), "role"), roles[r]) == 0)
                json_array_append(found, json_array_get(arrays, i));
    return found;
}

void sm_describe_place(sm_text *out, const json_t *array, sm_quoter *escape)
{
    const char *dataset = sm_field_text(array, "dataset");
    escape(out, sm_field_text(array, "path"));
    sm_text_print(out, ": ");
    escape(out, *dataset ? dataset : "/");
}

bool sm_has_dims(const json_t *array)
{
    const json_t *dims = json_object_get(array, "dims");
    for (size_t a = 0; a < json_array_size(dims); a++)
        if (*sm_item_text(dims, a)) return true;
    return false;
}

void sm_describe_dims(sm_text *out, const json_t *array, sm_quoter *escape)
{
    const json_t *dims = json_object_get(array, "dims");
    for (size_t a = 0; a < json_array_size(dims); a++) {
        if (a) sm_text_print(out, ", ");
        escape(out, *sm_item_text(dims, a) ? sm_item_text(dims, a) : "-");
    }
}

void sm_describe_axes(sm_text *out, const json_t *array, sm_quoter *escape)
{
    const json_t *dims = json_object_get(array, "dims"), *shape = json_object_get(array, "shape");
    if (!sm_has_dims(array)) {
        sm_text_print(out, "%s", sm_field_shape(array, "shape", "").text);
        return;
    }
    for (size_t a = 0; a < json_array_size(shape); a++) {
        sm_text_print(out, "%s", a ? ", " : "(");
        escape(out, sm_item_text(dims, a));
        sm_text_print(out, "%s%" JSON_INTEGER_FORMAT, *sm_item_text(dims, a) ? ": " : "",
                      json_integer_value(json_array_get(shape, a)));
    }
    sm_text_print(out, ")");
}

void sm_describe_ranges(sm_text *out, const json_t *plan, const char *indent, sm_quoter *escape)
{
    const json_t *coordinates = json_object_get(plan, "coordinates");
    for (size_t i = 0; i < json_array_size(coordinates); i++) {
        const json_t *range = json_array_get(coordinates, i);
        sm_text_print(out, "%s", indent);
        escape(out, sm_field_text(range, "name"));
        sm_text_print(out, ": ");
        escape(out, sm_field_text(range, "first"));
        if (strcmp(sm_field_text(range, "first"), sm_field_text(range, "last")) != 0) {
            sm_text_print(out, " to ");
            escape(out, sm_field_text(range, "last"));
        }
        if (*sm_field_text(range, "units")) sm_text_print(out, " ");
        escape(out, sm_field_text(range, "units"));
        sm_text_print(out, "\n");
    }
}

sm_phrase sm_show_seconds(double seconds)
{
    sm_phrase phrase;
    const long whole = seconds < 1e12 ? (long)(seconds + 0.5) : 0;
    if (seconds < 59.5)
        snprintf(phrase.text, sizeof phrase.text, "%.*f s", (seconds < 1) + (seconds < 10),
                 seconds);
    else if (whole < 3600)
        snprintf(phrase.text, sizeof phrase.text, "%ld min %ld s", whole / 60, whole % 60);
    else
        snprintf(phrase.text, sizeof phrase.text, "%ld h %ld min", whole / 3600, whole / 60 % 60);
    return phrase;
}

sm_phrase sm_show_count(uint64_t count, const char *noun)
{
    const char *plural = noun[strlen(noun) - 1] == 's' ? "es" : "s";
    sm_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%" PRIu64 " %s%s", count, noun,
             count == 1 ? "" : plural);
    return phrase;
}

uint64_t sm_ranks_total(const json_t *report, const char *key)
{
    const json_t *ranks = json_object_get(report, "ranks");
    uint64_t total = 0;
    for (size_t r = 0; r < json_array_size(ranks); r++)
        total = sm_add(total, sm_field_count(json_array_get(ranks, r), key));
    return total;
}

uint64_t sm_ranks_most(const json_t *report, const char *key)
{
    const json_t *ranks = json_object_get(report, "ranks");
    uint64_t most = 0;
    for (size_t r = 0; r < json_array_size(ranks); r++)
        most = sm_max(most, sm_field_count(json_array_get(ranks, r), key));
    return most;
}
