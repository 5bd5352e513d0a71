#include "base/error.h"

#include "base/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void sm_error_set(sm_error *err, sm_status code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
    err->code = code;
}

void sm_error_set_errno(sm_error *err, const char *format, ...)
{
    const int cause = errno;
    va_list args;
    va_start(args, format);
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
    err->code = SM_FAILED;
    sm_error_append(err, ": %s", strerror(cause));
}

void sm_error_prefix(sm_error *err, const char *format, ...)
{
    const sm_error inner = *err;
    va_list args;
    va_start(args, format);
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
    sm_error_append(err, ": %s", inner.message);
}

void sm_error_append(sm_error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    sm_string_append(err->message, sizeof err->message, format, args);
    va_end(args);
}
