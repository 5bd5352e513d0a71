#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool make_room(sm_text *text, size_t bytes)
{
    if (text->failed) return false;
    if (text->capacity - text->size > bytes) return true;
    const size_t capacity = (text->size + bytes) / 2 * 3 + 64;
    char *data = realloc(text->data, capacity);
    text->failed = !data;
    if (!data) return false;
    text->data = data;
    text->capacity = capacity;
    return true;
}

void *sm_text_extend(sm_text *text, size_t bytes)
{
    if (!make_room(text, bytes)) return NULL;
    text->size += bytes;
    text->data[text->size] = '\0';
    return text->data + text->size - bytes;
}

void sm_text_append(sm_text *text, const void *data, size_t bytes)
{
    void *room = sm_text_extend(text, bytes);
    if (room && bytes) memcpy(room, data, bytes);
}

void sm_text_print(sm_text *text, const char *format, ...)
{
    char *printed;
    va_list args;
    va_start(args, format);
    const int bytes = vasprintf(&printed, format, args);
    va_end(args);
    text->failed |= bytes < 0;
    if (bytes < 0) return;
    sm_text_append(text, printed, (size_t)bytes);
    free(printed);
}

void sm_text_append_base64(sm_text *text, const void *data, size_t bytes)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    const unsigned char *from = data;
    for (size_t at = 0; at < bytes; at += 3) {
        uint32_t group = 0;
        for (size_t i = 0; i < 3; i++) group = group << 8 | (at + i < bytes ? from[at + i] : 0u);
        char four[] = "====";
        for (size_t i = 0; i < 4 && at + i <= bytes; i++)
            four[i] = digits[group >> (18 - 6 * i) & 63];
        sm_text_append(text, four, 4);
    }
}

sm_status sm_text_check(sm_text *text, sm_error *err)
{
    sm_text_append(text, "", 0);
    return text->failed ? sm_fail_memory(err) : SM_OK;
}

void sm_text_free(sm_text *text)
{
    free(text->data);
    *text = (sm_text){0};
}

void sm_string_append(char *string, size_t capacity, const char *format, va_list args)
{
    const size_t used = strlen(string);
    vsnprintf(string + used, capacity - used, format, args);
}

void sm_phrase_append(sm_phrase *phrase, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    sm_string_append(phrase->text, sizeof phrase->text, format, args);
    va_end(args);
}

sm_phrase sm_show_bytes(uint64_t bytes)
{
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double amount = (double)bytes;
    size_t unit = 0;
    for (; amount >= 1024; unit++) amount /= 1024;
    const int decimals = amount < 100 && amount != (double)(int)amount;
    sm_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%.*f %s", decimals, amount,
             bytes == 1 ? "byte" : units[unit]);
    return phrase;
}

sm_phrase sm_show_shape(int ndim, const uint64_t *shape)
{
    sm_phrase phrase = {"["};
    int a = 0;
    for (; a < ndim && strlen(phrase.text) < sizeof phrase.text - 32; a++)
        sm_phrase_append(&phrase, "%s%" PRIu64, a ? ", " : "", shape[a]);
    sm_phrase_append(&phrase, "%s]", a < ndim ? ", ..." : "");
    return phrase;
}

int sm_compare_natural(const char *a, const char *b)
{
    static const char digits[] = "0123456789";
    const char *x = a, *y = b;
    while (*x && *y) {
        if (isdigit((unsigned char)*x) && isdigit((unsigned char)*y)) {
            x += strspn(x, "0");
            y += strspn(y, "0");
            const size_t x_length = strspn(x, digits), y_length = strspn(y, digits);
            if (x_length != y_length) return x_length < y_length ? -1 : 1;
            const int order = strncmp(x, y, x_length);
            if (order) return order;
            x += x_length;
            y += y_length;
        } else if (*x == *y) {
            x++, y++;
        } else {
            break;
        }
    }
    return *x == *y ? strcmp(a, b) : (unsigned char)*x - (unsigned char)*y;
}

int sm_compare_strings(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

int sm_compare_words(const void *a, const void *b)
{
    const uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
    return (x > y) - (x < y);
}

static int compare_texts(const void *a, const void *b)
{
    return sm_compare_natural(*(const char *const *)a, *(const char *const *)b);
}

void sm_sort_natural(const char **texts, size_t count)
{
    if (count > 1) qsort(texts, count, sizeof *texts, compare_texts);
}

void sm_text_append_code_point(sm_text *text, uint32_t point)
{
    static const unsigned char leads[] = {0, 0, 0xC0, 0xE0, 0xF0};
    const size_t length = point < 0x80 ? 1 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
    unsigned char bytes[4];
    for (size_t i = length - 1; i > 0; i--, point >>= 6)
        bytes[i] = (unsigned char)(0x80 | (point & 0x3F));
    bytes[0] = (unsigned char)(leads[length] | point);
    sm_text_append(text, bytes, length);
}

int sm_utf8_length(const char *text)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < 0x80) return 1;
    if (bytes[0] < 0xC0 || bytes[0] > 0xF4) return 0;
    const int length = bytes[0] < 0xE0 ? 2 : bytes[0] < 0xF0 ? 3 : 4;
    uint32_t point = bytes[0] & (0x7Fu >> length);
    for (int i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80) return 0;
        point = point << 6 | (bytes[i] & 0x3Fu);
    }
    return point >= least[length] && sm_is_character(point) ? length : 0;
}

void sm_text_append_utf8(sm_text *text, const char *string)
{
    while (*string) {
        const int length = sm_utf8_length(string);
        if (length)
            sm_text_append(text, string, (size_t)length);
        else
            sm_text_append_code_point(text, (unsigned char)*string);
        string += length ? length : 1;
    }
}

bool sm_same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

const char *sm_last_part(const char *name)
{
    const char *slash = strrchr(name, '/');
    return slash ? slash + 1 : name;
}

int sm_compare_groups(const char *a, const char *b)
{
    const size_t x = (size_t)(sm_last_part(a) - a), y = (size_t)(sm_last_part(b) - b);
    const int order = strncmp(a, b, x < y ? x : y);
    return order ? order : (x > y) - (x < y);
}

uint64_t sm_hash(uint64_t hash, const void *data, size_t bytes)
{
    const unsigned char *next = data;
    for (size_t done = 0; done <= bytes; done += 8) {
        uint64_t word = 0;
        if (done < bytes) memcpy(&word, next + done, bytes - done < 8 ? bytes - done : 8);
        hash = ((hash + bytes + 1) ^ word) * UINT64_C(0x9E3779B97F4A7C15);
        hash = (hash ^ hash >> 32) * UINT64_C(0xD6E8FEB86659FD93);
        hash ^= hash >> 29;
    }
    return hash;
}

uint64_t sm_hash_text(uint64_t hash, const char *text)
{
    return sm_hash(hash, text, text ? strlen(text) : 0);
}
