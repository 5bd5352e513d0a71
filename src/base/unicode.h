/* Text files as editors save them. */
#pragma once

#include "base/text.h"

/* Appends the content of a UTF-8 or UTF-16 file as UTF-8, without its byte-order mark. */
void sm_text_append_decoded(sm_text *text, const void *content, size_t bytes);
