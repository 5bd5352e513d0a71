/* The input is a zarr.json or a .zarray. */
#include "format/zarr/reading.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* What was read can be written, and read again. */
static void check_round_trip(const json_t *document)
{
    sm_text text = {0};
    json_t *again = NULL;
    sm_error err;
    sm_json_print(&text, document);
    if (!text.failed && sm_json_parse(text.data, text.size, &again, &err) != SM_OK) abort();
    if (again && !json_equal(document, again)) abort();
    json_decref(again);
    sm_text_free(&text);
}

static void describe(json_t *document, int version)
{
    sm_zarr_array array = {.version = version, .document = document};
    sm_error err;
    if (sm_zarr_meta_parse(document, version, &array.meta, &err) != SM_OK) return;
    sm_zarr_prepare(&array);
    if (sm_product(array.info.ndim, array.info.chunk) == 0) abort();

    /* Version 2 keeps its attributes in another file. */
    sm_arena arena = {0};
    sm_array_labels labels = {0};
    if (version == 3 && sm_zarr_labels(&array, &arena, &labels, &err) != SM_OK) abort();
    sm_arena_free(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    json_t *document;
    sm_error err;
    if (sm_json_parse((const char *)data, size, &document, &err) != SM_OK) return 0;
    check_round_trip(document);
    describe(document, 2);
    describe(document, 3);
    json_decref(document);
    return 0;
}
