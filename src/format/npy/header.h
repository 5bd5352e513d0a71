/* The header of a .npy file. All local. */
#pragma once

#include "format/dtype.h"

/* Parses the header's Python literal into the type, shape and order of `info`. */
sm_status sm_npy_header_parse(const char *text, sm_dtype *dtype, sm_array_info *info,
                              sm_error *err);
