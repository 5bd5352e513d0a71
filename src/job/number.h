/* Numbers as people write them: 12, -0.5, 1_000, 1e3. The locale has no say. All local. */
#pragma once

#include "base/text.h"

typedef struct {
    long double wide; /* exact for whole numbers up to 2^64 */
    double value;     /* the nearest double, or an infinity */
    bool whole;
} sm_number;

/* Reads the number at `text`, with any spaces around it. Gives what follows, or NULL if no number
 * is there. */
const char *sm_number_scan(const char *text, sm_number *number);

/* Whether all of `text` is one number. */
bool sm_number_parse(const char *text, sm_number *number);

/* A whole number, held to -INT64_MAX..INT64_MAX. */
int64_t sm_number_clamp(const sm_number *number);

/* A finite value as a JSON number that reads back to the same bits. */
sm_phrase sm_show_number(double value);
