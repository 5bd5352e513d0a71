/* Text for people, who cannot trust the names in their files to leave a terminal alone.
 * All local. */
#pragma once

#include "base/text.h"

/* Appends `string` as valid UTF-8 on one line, with control characters spelt out: \x1b. */
void sm_console_append(sm_text *out, const char *string);

/* Writes "slabmill: <label><message>" to standard error in one piece. The message's later lines
 * are indented, so that none can pass for a message of its own. */
void sm_console_say(const char *label, const char *message);

/* Writes to standard output, and fails if the text did not get there. */
sm_status sm_console_answer(sm_text *text, sm_error *err);
