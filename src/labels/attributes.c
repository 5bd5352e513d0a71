#include "labels/attributes.h"

#include "labels/calendar.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

/* Sets of operations. */
enum {
    MOVES = 1 << SM_MOVED | 1 << SM_SELECTED,
    /* Every value is still one of the input's, or missing. */
    SAME_VALUES = MOVES | 1 << SM_UNPACKED | 1 << SM_CAST,
    SAME_QUANTITY = SAME_VALUES | 1 << SM_MASKED | 1 << SM_AVERAGED | 1 << SM_EXTREME,
    SAME_UNITS =
        SAME_QUANTITY | 1 << SM_ADDED | 1 << SM_SUBTRACTED | 1 << SM_SUMMED | 1 << SM_DEVIATION,
    /* Each value stays in its place. */
    ELEMENTWISE = 1 << SM_UNPACKED | 1 << SM_CAST | 1 << SM_MASKED | 1 << SM_SHIFTED |
                  1 << SM_SCALED | 1 << SM_ADDED | 1 << SM_SUBTRACTED,
    ALWAYS = (2 << SM_REDUCED) - 1
};

/* What follows if joined files disagree. */
typedef enum {
    WARN,    /* the first file's is carried, with a warning */
    DOUBT,   /* the same, but it is dropped if both have it */
    REFUSE,  /* their values mean different things; a warning if one only does not say */
    FLAGS,   /* the same, if a code or a name occurs in both with another partner */
    CONVERT, /* the scan deals with it: see conventions.h and missing.h */
    DROP,    /* it describes one file's values */
    IGNORE   /* bookkeeping */
} joining;

typedef struct {
    const char *names; /* with spaces between; one that ends in '*' is a prefix */
    unsigned survives; /* and a copy, unless it survives nothing */
    joining joining;
    bool calibrates; /* stored numbers become a quantity by all such attributes together */
    bool any_case;
    bool defaults; /* to `otherwise` */
    double otherwise;

    /* Common words have this meaning only where these hold. */
    const char *beside; /* the array also has one of these attributes */
    const char *text;   /* a pattern for its value, which is "" for a number */
} meaning;

/* The first row that fits an attribute counts. */
static const meaning table[] = {
    /* CF and the netCDF user guide */
    {"units", SAME_UNITS, CONVERT, .calibrates = true},
    {"calendar", SAME_QUANTITY, .joining = CONVERT},
    {"month_lengths leap_year leap_month", SAME_QUANTITY, .joining = REFUSE},
    {"units_metadata", SAME_QUANTITY, .joining = WARN},
    {"standard_name", SAME_QUANTITY, .joining = DOUBT},
    {"positive", SAME_QUANTITY | 1 << SM_SUBTRACTED | 1 << SM_SUMMED, REFUSE, .any_case = true},
    {"scale_factor add_offset _Unsigned _FillValue missing_value", MOVES, .joining = CONVERT},
    {"valid_range", SAME_VALUES & ~(1 << SM_UNPACKED), .joining = DROP},
    {"valid_min", SAME_VALUES & ~(1 << SM_UNPACKED), .joining = DROP},
    {"valid_max", SAME_VALUES & ~(1 << SM_UNPACKED), .joining = DROP},
    {"actual_range", 1 << SM_MOVED | 1 << SM_CAST, .joining = DROP},
    {"unpacked_valid_range", SAME_VALUES, .joining = DROP},
    {"cell_methods", (MOVES | ELEMENTWISE) & ~(1 << SM_SCALED), .joining = DOUBT},
    {"cell_measures", MOVES | ELEMENTWISE, .joining = WARN},
    {"ancillary_variables", SAME_VALUES | 1 << SM_MASKED, .joining = WARN},
    {"coordinates bounds climatology", ALWAYS, .joining = CONVERT},
    {"least_significant_digit quantization* _Quantize*", SAME_VALUES, .joining = DROP},
    /* The members of an HDF5 enumeration are read as these too. */
    {"flag_values flag_masks flag_meanings", SAME_VALUES | 1 << SM_EXTREME, .joining = FLAGS},

    /* xarray's marks for types that netCDF lacks */
    {"dtype", MOVES, DROP, .text = "bool"},
    {"dtype", SAME_UNITS, IGNORE, .text = "timedelta64*"},

    /* NWB: a value in `unit` is the stored one times `conversion`, plus `offset` */
    {"unit", SAME_UNITS, REFUSE, .calibrates = true},
    {"conversion", SAME_UNITS, REFUSE, .calibrates = true, .defaults = true, .otherwise = 1,
     .text = ""},
    {"offset", SAME_QUANTITY, REFUSE, .calibrates = true, .defaults = true,
     .beside = "conversion unit", .text = ""},
    {"offset", SAME_QUANTITY, .joining = WARN},
    {"resolution", SAME_VALUES | 1 << SM_MASKED | 1 << SM_EXTREME, WARN, .beside = "conversion"},

    /* OME-Zarr, which names other arrays; labels/pyramid.h writes it anew where it can */
    {"ome multiscales omero image-label plate well", 0, WARN, .text = "[[{]*"},
    {"bioformats2raw.layout", 0, .joining = IGNORE},

    /* Where the values lie: Fiji and ilastik, GDAL, and the discovery attributes of ACDD */
    {"element_size_um axistags", ELEMENTWISE, .joining = WARN},
    {"GeoTransform", ALWAYS & ~(1 << SM_SELECTED), .joining = DROP},
    {"geospatial_* time_coverage_*", 1 << SM_MOVED | ELEMENTWISE, .joining = DROP},

    /* Bookkeeping */
    {"_ChunkSizes .specloc", 0, .joining = IGNORE},
    {"history history_of_appended_files NCO CDO CDI nco_* date_created date_modified date_issued "
     "date_metadata_modified creation_date tracking_id uuid timeStamp TimeStamp file_name "
     "object_id slabmill_job slabmill_version",
     ALWAYS, .joining = IGNORE},
};

static const meaning unknown = {"", ALWAYS, .joining = WARN};

_Static_assert(SM_COUNT(table) <= 64, "sm_disputes has a bit for each row");

static bool is_among(const char *name, const char *names)
{
    for (size_t length; *names; names += length + (names[length] == ' ')) {
        length = strcspn(names, " ");
        const bool prefix = names[length - 1] == '*';
        if (strncmp(name, names, length - prefix) == 0 && (prefix || !name[length])) return true;
    }
    return false;
}

static bool has_any(const sm_attrs *attrs, const char *names)
{
    for (size_t i = 0; i < attrs->count; i++)
        if (is_among(attrs->items[i].name, names)) return true;
    return false;
}

static const char *text_of(const sm_attr *attr)
{
    return attr->type == SM_TEXT && attr->count == 1 ? *(const char *const *)attr->values : "";
}

static const meaning *meaning_of(const sm_attr *attr, const sm_attrs *attrs)
{
    for (const meaning *row = table; row < table + SM_COUNT(table); row++)
        if (is_among(attr->name, row->names) && (!row->beside || has_any(attrs, row->beside)) &&
            (!row->text || fnmatch(row->text, text_of(attr), 0) == 0))
            return row;
    return &unknown;
}

static joining joining_of(const char *name)
{
    return meaning_of(&(sm_attr){.name = name}, &(sm_attrs){0})->joining;
}

bool sm_attr_is_bookkeeping(const char *name)
{
    return joining_of(name) == IGNORE;
}

/* Whether it is absent, or that number. */
static bool is_only(const sm_attr *attr, double wanted)
{
    long double number;
    return !attr || (attr->count == 1 && sm_attr_number(attr, 0, &number) && number == wanted);
}

static bool is_duration_mark(const sm_attr *attr)
{
    return strcmp(attr->name, "dtype") == 0 &&
           strncmp(text_of(attr), "timedelta64", strlen("timedelta64")) == 0;
}

/* Whether `attr` says what its namesake does, which may be NULL. */
static bool agrees(const meaning *row, const sm_attr *attr, const sm_attr *namesake)
{
    if (!namesake) return row->defaults && is_only(attr, row->otherwise);
    if (strcmp(attr->name, "calendar") == 0)
        return sm_calendars_meet(text_of(attr), text_of(namesake));
    if (is_duration_mark(attr)) return is_duration_mark(namesake); /* of any resolution */
    if (row->any_case) return strcasecmp(text_of(attr), text_of(namesake)) == 0;
    return sm_attr_equal(attr, namesake) ||
           (row->joining == REFUSE && sm_attr_near(attr, namesake));
}

static bool calibration_holds_for(const sm_attrs *attrs, const sm_attrs *other)
{
    for (size_t at = 0; at < attrs->count; at++) {
        const sm_attr *attr = &attrs->items[at];
        const meaning *row = meaning_of(attr, attrs);
        if (row->calibrates && !agrees(row, attr, sm_attrs_find(other, attr->name))) return false;
    }
    return true;
}

/* Whether the attributes that make a quantity of the numbers fail as a whole. */
static bool loses_calibration(const sm_attrs *attrs, sm_operation operation, const sm_attrs *other)
{
    if (other && !(calibration_holds_for(attrs, other) && calibration_holds_for(other, attrs)))
        return true;
    /* The units of packed values hold only beside their packing. */
    if (operation > SM_UNPACKED && !(is_only(sm_attrs_find(attrs, "scale_factor"), 1) &&
                                     is_only(sm_attrs_find(attrs, "add_offset"), 0)))
        return true;
    /* A sum counts an epoch or an offset more than once. */
    return (operation == SM_ADDED || operation == SM_SUMMED) &&
           (sm_units_are_time(sm_attrs_text(attrs, "units")) ||
            (has_any(attrs, "conversion unit") && !is_only(sm_attrs_find(attrs, "offset"), 0)));
}

sm_status sm_attrs_after(const sm_attrs *attrs, sm_operation operation, const sm_attrs *other,
                         sm_arena *arena, sm_attrs *result, sm_error *err)
{
    const bool uncalibrated = loses_calibration(attrs, operation, other);
    sm_attrs kept = {0};
    for (size_t i = 0; i < attrs->count; i++) {
        const sm_attr *attr = &attrs->items[i];
        const meaning *row = meaning_of(attr, attrs);
        const unsigned survives = row->survives ? row->survives | 1 << SM_COPIED : 0;
        if (!(survives >> operation & 1) || (row->calibrates && uncalibrated) ||
            (other && !agrees(row, attr, sm_attrs_find(other, attr->name))))
            continue;
        SM_TRY(SM_PUSH(arena, kept.items, kept.count, err));
        kept.items[kept.count - 1] = *attr;
    }
    *result = kept;

    /* Between two times lies a span, which has no epoch. */
    const char *units = sm_attrs_text(result, "units");
    if ((operation != SM_SUBTRACTED && operation != SM_DEVIATION) || !sm_units_are_time(units))
        return SM_OK;
    SM_TRY(sm_arena_print(arena, &units, err, "%.*s", (int)(strcasestr(units, " since ") - units),
                          units));
    return sm_attrs_put_text(result, arena, "units", units, err);
}

static void name_in(sm_disputes *disputes, const char *name)
{
    char cut[sizeof *disputes->names];
    snprintf(cut, sizeof cut, "%s", name);
    if (disputes->count > SM_DISPUTES_NAMED) return;
    for (uint64_t i = 0; i < disputes->count; i++)
        if (strcmp(disputes->names[i], cut) == 0) return;
    if (disputes->count < SM_DISPUTES_NAMED)
        memcpy(disputes->names[disputes->count], cut, strlen(cut) + 1);
    disputes->count++;
}

void sm_disputes_add(sm_disputes *disputes, const char *name)
{
    const joining rule = joining_of(name);
    if (rule != IGNORE && rule != DROP) name_in(disputes, name);
}

void sm_disputes_append(sm_disputes *disputes, const sm_disputes *later)
{
    disputes->untrue |= later->untrue;
    for (uint64_t i = 0; i < later->count && i < SM_DISPUTES_NAMED; i++)
        name_in(disputes, later->names[i]);
    if (later->count > SM_DISPUTES_NAMED) disputes->count = later->count;
}

void sm_disputes_settle(const sm_disputes *disputes, sm_attrs *attrs)
{
    for (size_t i = attrs->count; disputes->untrue && i-- > 0;) {
        const meaning *row = meaning_of(&attrs->items[i], attrs);
        if (row != &unknown && disputes->untrue >> (row - table) & 1)
            sm_attrs_remove(attrs, attrs->items[i].name);
    }
}

void sm_disputes_print(sm_text *text, const sm_disputes *disputes)
{
    for (uint64_t i = 0; i < disputes->count && i < SM_DISPUTES_NAMED; i++)
        sm_text_print(text, "%s'%s'", i ? ", " : "", disputes->names[i]);
    if (disputes->count > SM_DISPUTES_NAMED) sm_text_print(text, " and more");
}

/* Steps through the codes of an array and their names. */
typedef struct {
    const sm_attr *codes;
    const char *name;
    size_t length;
    uint64_t count;
    long double code;
} flag;

static flag before_flags(const sm_attrs *attrs)
{
    const sm_attr *values = sm_attrs_find(attrs, "flag_values");
    return (flag){.codes = values ? values : sm_attrs_find(attrs, "flag_masks"),
                  .name = sm_attrs_text(attrs, "flag_meanings")};
}

static bool next_flag(flag *f)
{
    if (!f->codes || !f->name || f->count == f->codes->count) return false;
    f->name += f->length;
    f->name += strspn(f->name, " \t\n");
    f->length = strcspn(f->name, " \t\n");
    return sm_attr_number(f->codes, f->count++, &f->code);
}

static sm_status match_flags(const sm_attrs *attrs, const sm_attrs *first, sm_error *err)
{
    for (flag a = before_flags(attrs); next_flag(&a);) {
        flag clash = {0};
        bool shared = false;
        for (flag b = before_flags(first); !shared && next_flag(&b);) {
            const bool same_name = a.length == b.length && memcmp(a.name, b.name, a.length) == 0;
            shared = same_name && a.code == b.code;
            if (same_name || a.code == b.code) clash = b;
        }
        if (!shared && clash.codes)
            return sm_fail(err, SM_INVALID,
                           "its enumeration or flag_meanings has %.*s = %.0Lf, but the first "
                           "file's has %.*s = %.0Lf; give them the same codes first",
                           (int)a.length, a.name, a.code, (int)clash.length, clash.name,
                           clash.code);
    }
    return SM_OK;
}

static sm_phrase show_value(const meaning *row, const sm_attr *attr)
{
    sm_phrase phrase = {""};
    long double number;
    if (!attr) sm_phrase_append(&phrase, "%g by default", row->otherwise);
    for (uint64_t i = 0; attr && i < attr->count && i < 12; i++) {
        if (attr->type == SM_TEXT)
            sm_phrase_append(&phrase, "%s'%s'", i ? ", " : "",
                             ((const char *const *)attr->values)[i]);
        else if (sm_attr_number(attr, i, &number))
            sm_phrase_append(&phrase, "%s%.7Lg", i ? ", " : "", number);
    }
    return phrase;
}

/* `attr` is one of `attrs`, or else one that only `first` has. */
static sm_status match_attr(const sm_attr *attr, const sm_attrs *attrs, const sm_attrs *first,
                            sm_disputes *disputes, sm_error *err)
{
    const sm_attr *found = sm_attrs_find(attrs, attr->name),
                  *wanted = sm_attrs_find(first, attr->name);
    if (sm_attr_equal(found, wanted)) return SM_OK;
    const meaning *row = wanted ? meaning_of(wanted, first) : meaning_of(found, attrs);
    if (agrees(row, attr, found ? wanted : NULL)) return SM_OK;
    if (row->joining == REFUSE && ((found && wanted) || row->defaults))
        return sm_fail(err, SM_INVALID,
                       "its %s is %s, but the first file's is %s, so their values mean different "
                       "things; convert one of them",
                       attr->name, show_value(row, found).text, show_value(row, wanted).text);
    if (row->joining == FLAGS) SM_TRY(match_flags(attrs, first, err));
    if (row->joining == DROP || (row->joining == DOUBT && found && wanted))
        disputes->untrue |= UINT64_C(1) << (row - table);
    if (row->joining != DROP && row->joining != CONVERT && row->joining != IGNORE)
        name_in(disputes, attr->name);
    return SM_OK;
}

sm_status sm_attrs_match(const sm_attrs *attrs, const sm_attrs *first, sm_disputes *disputes,
                         sm_error *err)
{
    for (const sm_attr *attr = attrs->items; attr < attrs->items + attrs->count; attr++)
        SM_TRY(match_attr(attr, attrs, first, disputes, err));
    for (const sm_attr *attr = first->items; attr < first->items + first->count; attr++)
        if (!sm_attrs_find(attrs, attr->name))
            SM_TRY(match_attr(attr, attrs, first, disputes, err));
    return SM_OK;
}
