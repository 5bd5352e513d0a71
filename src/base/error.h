/* Failures: a status to return, and one message for the user. */
#pragma once

#include "slabmill.h"

#define SM_PRINTF(text, first) __attribute__((format(printf, text, first)))
#define SM_COUNT(array) (sizeof(array) / sizeof *(array))

/* Returns a failure to the caller. For functions that hold nothing yet. */
#define SM_TRY(call)                          \
    do {                                      \
        const sm_status sm_try_ = (call);     \
        if (sm_try_ != SM_OK) return sm_try_; \
    } while (0)

/* Records a message (what, where, what to do; lower case, no full stop) and gives `code`. */
#define sm_fail(err, code, ...) (sm_error_set(err, code, __VA_ARGS__), (sm_status)(code))

/* Records "<message>: <strerror(errno)>" and gives SM_FAILED. */
#define sm_fail_errno(err, ...) (sm_error_set_errno(err, __VA_ARGS__), (sm_status)SM_FAILED)

#define sm_fail_memory(err) sm_fail(err, SM_FAILED, "out of memory")

void sm_error_set(sm_error *err, sm_status code, const char *format, ...) SM_PRINTF(3, 4);
void sm_error_set_errno(sm_error *err, const char *format, ...) SM_PRINTF(2, 3);

/* Puts "<context>: " before the recorded message. */
void sm_error_prefix(sm_error *err, const char *format, ...) SM_PRINTF(2, 3);

/* Continues the recorded message. */
void sm_error_append(sm_error *err, const char *format, ...) SM_PRINTF(2, 3);

/* Gives a failure of the system the status of bad input, as is right before a run has begun. */
static inline sm_status sm_as_invalid(sm_status status, sm_error *err)
{
    if (status != SM_FAILED) return status;
    err->code = SM_INVALID;
    return SM_INVALID;
}
