/* From the bytes that files hold to UTF-8. */
#pragma once

#include "base/arena.h"
#include "base/text.h"

/* Appends the content of a UTF-8 or UTF-16 file as UTF-8, without its byte-order mark. */
void sm_text_append_decoded(sm_text *text, const void *content, size_t bytes);

/* Copies at most `bytes` bytes, up to a NUL, as UTF-8. Stray bytes count as Latin-1. */
sm_status sm_copy_as_utf8(const char *text, size_t bytes, sm_arena *arena, const char **copy,
                          sm_error *err);
