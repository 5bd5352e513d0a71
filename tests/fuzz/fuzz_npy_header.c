/* The input is the text of a .npy header. */
#include "format/backend.h"
#include "format/npy/header.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    sm_dtype dtype;
    sm_array_info info = {0};
    sm_error err;
    if (text && sm_npy_header_parse(text, &dtype, &info, &err) == SM_OK &&
        sm_mul(dtype.item_bytes, sm_product(info.ndim, info.shape)) > SM_MAX_EXTENT)
        abort();
    free(text);
    return 0;
}
