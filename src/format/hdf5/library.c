#include "format/hdf5/library.h"

#include "base/checked.h"
#include "base/text.h"
#include "storage/storage.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The library opens linked files and virtual sources with locks, whatever the file that leads to
 * them was opened with. Only this variable, which it reads as it starts, reaches them all. */
static void turn_locks_off(void)
{
    setenv("HDF5_USE_FILE_LOCKING", "FALSE", 0);
}

/* The system's error that an entry of the library's stack tells of, or 0. */
static int errno_in(const char *description)
{
    const char *number = strstr(description, "errno = ");
    return number ? (int)strtol(number + strlen("errno = "), NULL, 10) : 0;
}

static herr_t note_failed_read(unsigned depth, const H5E_error2_t *entry, void *user)
{
    (void)depth, (void)user;
    const int code = entry->desc && entry->min_num == H5E_READERROR ? errno_in(entry->desc) : 0;
    if (!sm_is_disk_failure(code)) return H5_ITER_CONT;
    const char *quoted = strstr(entry->desc, "filename = '"),
               *path = quoted ? quoted + strlen("filename = '") : "an HDF5 file";
    sm_error err;
    (void)sm_storage_remember(sm_fail(&err, SM_FAILED, "cannot read %.*s: %s",
                                      (int)strcspn(path, "'"), path, strerror(code)),
                              &err);
    return H5_ITER_STOP;
}

/* Called for each call that fails, in place of printing. */
static herr_t note_failure(hid_t stack, void *user)
{
    return H5Ewalk2(stack, H5E_WALK_UPWARD, note_failed_read, user);
}

void sm_hdf5_start(void)
{
    turn_locks_off();
    H5open();
    H5Eset_auto2(H5E_DEFAULT, note_failure, NULL);
}

void sm_hdf5_start_before_mpi(void)
{
    H5dont_atexit();
    sm_hdf5_start();
}

sm_hdf5_state sm_hdf5_enter(void)
{
    sm_hdf5_state before = {0};
    unsigned current_form = 0;
    turn_locks_off();
    before.known = H5Eauto_is_v2(H5E_DEFAULT, &current_form) >= 0 && current_form &&
                   H5Eget_auto2(H5E_DEFAULT, &before.print, &before.data) >= 0;
    sm_hdf5_start();
    return before;
}

void sm_hdf5_leave(const sm_hdf5_state *before)
{
    if (before->known) H5Eset_auto2(H5E_DEFAULT, before->print, before->data);
}

static const char *in_plain_words(const char *description)
{
    static const char *const causes[][2] = {
        {"truncated file", "the file is cut short"},
        {"addr overflow", "the file is cut short or damaged"},
        {"signature not found", "it is not an HDF5 file"},
        {"metadata checksum", "its metadata fails a checksum"},
        {"bad version number",
         "it is damaged, or in a format too new for HDF5 " H5_PACKAGE_VERSION},
        {"already open for write", SM_HDF5_UNCLOSED},
    };
    const int code = errno_in(description);
    if (code > 0) return strerror(code);
    for (size_t i = 0; i < SM_COUNT(causes); i++)
        if (strstr(description, causes[i][0])) return causes[i][1];
    return NULL;
}

/* Walks outwards. The innermost entry serves unless a later one has a cause that we know. */
static herr_t find_cause(unsigned depth, const H5E_error2_t *entry, void *user)
{
    (void)depth;
    sm_phrase *cause = user;
    if (!entry->desc || entry->maj_num == H5E_PLUGIN) return H5_ITER_CONT;
    const char *plain = in_plain_words(entry->desc);
    const char *text = plain ? plain : entry->desc;
    if (plain || !cause->text[0])
        snprintf(cause->text, sizeof cause->text, "%.*s", (int)strcspn(text, "\n"), text);
    return plain ? H5_ITER_STOP : H5_ITER_CONT;
}

void sm_error_set_hdf5(sm_error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
    err->code = SM_FAILED;

    sm_phrase cause = {{0}};
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, find_cause, &cause);
    if (cause.text[0]) sm_error_append(err, ": %s", cause.text);
}

static hid_t keep_if(bool built, hid_t id)
{
    if (built) return id;
    sm_hdf5_close(id);
    return H5I_INVALID_HID;
}

static hid_t bool_type(void)
{
    const hid_t type = H5Tenum_create(H5T_STD_I8LE);
    const int8_t no = 0, yes = 1;
    return keep_if(
        H5Tenum_insert(type, "FALSE", &no) >= 0 && H5Tenum_insert(type, "TRUE", &yes) >= 0, type);
}

static hid_t half_type(void)
{
    const hid_t type = H5Tcopy(H5T_IEEE_F32LE);
    return keep_if(H5Tset_fields(type, 15, 10, 5, 0, 10) >= 0 && H5Tset_size(type, 2) >= 0 &&
                       H5Tset_ebias(type, 15) >= 0,
                   type);
}

static hid_t complex_type(hid_t part, size_t part_bytes)
{
    const hid_t type = H5Tcreate(H5T_COMPOUND, 2 * part_bytes);
    return keep_if(
        H5Tinsert(type, "r", 0, part) >= 0 && H5Tinsert(type, "i", part_bytes, part) >= 0, type);
}

static hid_t string_type(size_t bytes, H5T_cset_t set, H5T_str_t padding)
{
    const hid_t type = H5Tcopy(H5T_C_S1);
    return keep_if(H5Tset_size(type, bytes) >= 0 && H5Tset_cset(type, set) >= 0 &&
                       H5Tset_strpad(type, padding) >= 0,
                   type);
}

hid_t sm_hdf5_string_type(uint64_t bytes)
{
    return string_type(bytes ? bytes : 1, H5T_CSET_ASCII, H5T_STR_NULLPAD);
}

hid_t sm_hdf5_type(sm_type type)
{
    switch (type) {
    case SM_BOOL: return bool_type();
    case SM_INT8: return H5Tcopy(H5T_STD_I8LE);
    case SM_INT16: return H5Tcopy(H5T_STD_I16LE);
    case SM_INT32: return H5Tcopy(H5T_STD_I32LE);
    case SM_INT64: return H5Tcopy(H5T_STD_I64LE);
    case SM_UINT8: return H5Tcopy(H5T_STD_U8LE);
    case SM_UINT16: return H5Tcopy(H5T_STD_U16LE);
    case SM_UINT32: return H5Tcopy(H5T_STD_U32LE);
    case SM_UINT64: return H5Tcopy(H5T_STD_U64LE);
    case SM_FLOAT16: return half_type();
    case SM_FLOAT32: return H5Tcopy(H5T_IEEE_F32LE);
    case SM_FLOAT64: return H5Tcopy(H5T_IEEE_F64LE);
    case SM_COMPLEX64: return complex_type(H5T_IEEE_F32LE, 4);
    case SM_COMPLEX128: return complex_type(H5T_IEEE_F64LE, 8);
    case SM_CHAR: return sm_hdf5_string_type(1);
    case SM_TEXT: return string_type(H5T_VARIABLE, H5T_CSET_UTF8, H5T_STR_NULLTERM);
    default: return H5I_INVALID_HID;
    }
}

hid_t sm_hdf5_creation(hid_t class_id)
{
    const unsigned order = H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED;
    const hid_t list = H5Pcreate(class_id);
    return keep_if(
        H5Pset_attr_creation_order(list, order) >= 0 && H5Pset_obj_track_times(list, false) >= 0 &&
            (class_id == H5P_DATASET_CREATE || H5Pset_link_creation_order(list, order) >= 0),
        list);
}

hid_t sm_hdf5_access(void)
{
    const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    return keep_if(H5Pset_file_locking(access, false, true) >= 0, access);
}

bool sm_hdf5_limit_caches(hid_t access)
{
    H5AC_cache_config_t cache = {.version = H5AC__CURR_CACHE_CONFIG_VERSION};
    if (H5Pget_mdc_config(access, &cache) < 0) return false;
    cache.set_initial_size = true;
    cache.initial_size = cache.min_size = 256 * SM_KIB;
    cache.max_size = 4 * SM_MIB;
    cache.incr_mode = H5C_incr__off;
    cache.decr_mode = H5C_decr__off;
    return H5Pset_mdc_config(access, &cache) >= 0 && H5Pset_cache(access, 0, 0, 0, 0) >= 0;
}

void sm_hdf5_close(hid_t id)
{
    if (id > 0) H5Idec_ref(id);
}
