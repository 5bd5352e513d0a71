/* Pieces of HTML. Text from a user's files enters the page through these alone. All local. */
#pragma once

#include "base/text.h"

/* Appends text that is safe both between tags and inside quotes. */
void sm_html_escape(sm_text *out, const char *string);

/* Appends <tag>string</tag>. */
void sm_html_element(sm_text *out, const char *tag, const char *string);

/* Opens a table with a row of headings, the last of which is followed by NULL. */
void sm_html_open_table(sm_text *out, const char *const *headings);
void sm_html_close_table(sm_text *out);
