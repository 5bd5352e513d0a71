/* From the types that HDF5 can describe to ours. */
#include "format/hdf5/reading.h"

#include <string.h>
#include <strings.h>

static bool fills_its_bytes(hid_t stored, size_t bytes)
{
    const H5T_order_t order = H5Tget_order(stored);
    return H5Tget_precision(stored) == 8 * bytes &&
           (order == H5T_ORDER_LE || order == H5T_ORDER_BE);
}

static sm_hdf5_form number_form(hid_t stored, sm_type type, bool exact)
{
    const bool swapped = exact && sm_type_bytes(type) > 1 && H5Tget_order(stored) == H5T_ORDER_BE;
    return (sm_hdf5_form){.type = type, .exact = exact, .swapped = swapped};
}

static sm_hdf5_form unreadable(const char *described)
{
    return (sm_hdf5_form){.described = described};
}

static sm_hdf5_form integer_form(hid_t stored, bool is_signed)
{
    const size_t bytes = H5Tget_size(stored);
    size_t wide = 1;
    while (wide < bytes && wide < 8) wide *= 2;
    if (H5Tget_precision(stored) > 8 * wide) return unreadable("integers of more than 64 bits");
    return number_form(stored, sm_type_of(is_signed ? 'i' : 'u', wide),
                       wide == bytes && fills_its_bytes(stored, bytes));
}

static sm_hdf5_form float_form(hid_t stored)
{
    static const struct {
        sm_type type;
        size_t exponent_bits, fraction_bits;
    } standard[] = {{SM_FLOAT16, 5, 10}, {SM_FLOAT32, 8, 23}, {SM_FLOAT64, 11, 52}};
    size_t sign_at = 0, exponent_at = 0, exponent_bits = 0, fraction_at = 0, fraction_bits = 0;
    H5Tget_fields(stored, &sign_at, &exponent_at, &exponent_bits, &fraction_at, &fraction_bits);
    const size_t bytes = H5Tget_size(stored);
    const bool usual = fills_its_bytes(stored, bytes) && sign_at == 8 * bytes - 1 &&
                       exponent_at == fraction_bits && fraction_at == 0 &&
                       H5Tget_norm(stored) == H5T_NORM_IMPLIED;
    for (size_t i = 0; i < SM_COUNT(standard); i++) {
        const size_t most_exponent = standard[i].exponent_bits;
        if (exponent_bits > most_exponent || fraction_bits > standard[i].fraction_bits) continue;
        const bool biased = 2 * (H5Tget_ebias(stored) + 1) == (size_t)1 << exponent_bits;
        const bool exact = usual && biased && exponent_bits == most_exponent &&
                           fraction_bits == standard[i].fraction_bits &&
                           bytes == sm_type_bytes(standard[i].type);
        /* Others are widened to a type that surely holds them. */
        if (exact || standard[i].type == SM_FLOAT64 || (standard[i].type == SM_FLOAT32 && biased))
            return number_form(stored, standard[i].type, exact);
    }
    return unreadable("floats wider than float64");
}

static bool has_member(hid_t stored, const char *name, int8_t value)
{
    int8_t found;
    return H5Tenum_valueof(stored, name, &found) >= 0 && found == value;
}

static sm_hdf5_form enum_form(hid_t stored)
{
    const hid_t base = H5Tget_super(stored);
    sm_hdf5_form form = integer_form(base, H5Tget_sign(base) == H5T_SGN_2);
    sm_hdf5_close(base);
    if (!form.exact || sm_type_bytes(form.type) != H5Tget_size(stored))
        return unreadable("an enumeration of unusual integers");
    if (H5Tget_size(stored) == 1 && H5Tget_nmembers(stored) == 2 &&
        has_member(stored, "FALSE", 0) && has_member(stored, "TRUE", 1))
        form.type = SM_BOOL;
    return form;
}

/* Takes over `part`. */
static sm_hdf5_form pair_form(hid_t stored, hid_t part)
{
    sm_hdf5_form form = H5Tget_class(part) == H5T_FLOAT ? float_form(part) : unreadable(NULL);
    sm_hdf5_close(part);
    const size_t bytes = 2 * sm_type_bytes(form.type);
    form.type = form.exact && H5Tget_size(stored) == bytes ? sm_type_of('c', bytes) : SM_TYPE_NONE;
    return form.type == SM_TYPE_NONE ? unreadable("records") : form;
}

static bool names_complex_parts(hid_t stored)
{
    static const char *const pairs[][2] = {{"r", "i"}, {"re", "im"}, {"real", "imag"}};
    char *first = H5Tget_member_name(stored, 0), *second = H5Tget_member_name(stored, 1);
    bool found = false;
    for (size_t i = 0; first && second && i < SM_COUNT(pairs); i++)
        found |= strcasecmp(first, pairs[i][0]) == 0 && strcasecmp(second, pairs[i][1]) == 0;
    H5free_memory(first);
    H5free_memory(second);
    return found;
}

static sm_hdf5_form compound_form(hid_t stored)
{
    if (H5Tget_nmembers(stored) != 2 || !names_complex_parts(stored) ||
        H5Tget_member_offset(stored, 0) != 0 ||
        2 * H5Tget_member_offset(stored, 1) != H5Tget_size(stored))
        return unreadable("records");
    const hid_t real = H5Tget_member_type(stored, 0), imaginary = H5Tget_member_type(stored, 1);
    const bool alike = H5Tequal(real, imaginary) > 0;
    sm_hdf5_close(imaginary);
    const sm_hdf5_form form = pair_form(stored, real);
    return alike ? form : unreadable("records");
}

static sm_hdf5_form string_form(hid_t stored)
{
    const bool variable = H5Tis_variable_str(stored) > 0;
    if (!variable && H5Tget_size(stored) == 1) return number_form(stored, SM_CHAR, true);
    return (sm_hdf5_form){.type = SM_TEXT,
                          .variable = variable,
                          .space_padded = !variable && H5Tget_strpad(stored) == H5T_STR_SPACEPAD,
                          .described = "strings"};
}

static sm_hdf5_form bitfield_form(hid_t stored)
{
    const sm_hdf5_form form = integer_form(stored, false);
    return form.exact ? form : unreadable("bit fields");
}

static sm_hdf5_form classify(hid_t stored)
{
    switch (H5Tget_class(stored)) {
    case H5T_INTEGER: return integer_form(stored, H5Tget_sign(stored) == H5T_SGN_2);
    case H5T_FLOAT: return float_form(stored);
    case H5T_ENUM: return enum_form(stored);
    case H5T_COMPOUND: return compound_form(stored);
    case H5T_STRING: return string_form(stored);
    case H5T_BITFIELD: return bitfield_form(stored);
#if H5_VERSION_GE(2, 0, 0)
    case H5T_COMPLEX: return pair_form(stored, H5Tget_super(stored));
#endif
    case H5T_REFERENCE: return unreadable("references");
    case H5T_VLEN: return unreadable("lists of varying length");
    case H5T_ARRAY: return unreadable("elements that are themselves arrays");
    default: return unreadable("opaque values");
    }
}

sm_status sm_hdf5_form_of(hid_t stored, sm_hdf5_form *form, sm_error *err)
{
    if (stored < 0) return sm_fail_hdf5(err, "cannot read its type");
    *form = classify(stored);
    form->item_bytes = sm_max(1, H5Tget_size(stored));
    if (!form->described) form->described = sm_type_name(form->type);
    if (form->type == SM_TYPE_NONE) return SM_OK;
    const bool as_stored = form->exact || form->type == SM_TEXT;
    form->memory = as_stored ? H5Tcopy(stored) : sm_hdf5_type(form->type);
    return form->memory < 0 ? sm_fail_hdf5(err, "cannot read its type") : SM_OK;
}

sm_status sm_hdf5_copy_strings(const sm_hdf5_form *form, const void *read, uint64_t count,
                               sm_arena *arena, const char ***texts, sm_error *err)
{
    SM_TRY(SM_NEW(arena, *texts, count, err));
    for (uint64_t i = 0; i < count; i++) {
        const char *text = form->variable ? ((const char *const *)read)[i]
                                          : (const char *)read + i * form->item_bytes;
        if (form->variable && !text) text = "";
        size_t bytes = form->variable ? strlen(text) : strnlen(text, form->item_bytes);
        while (form->space_padded && bytes > 0 && text[bytes - 1] == ' ') bytes--;
        SM_TRY(sm_copy_as_utf8(text, bytes, arena, &(*texts)[i], err));
    }
    return SM_OK;
}
