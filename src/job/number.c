#include "job/number.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_DIGITS = 400, MAX_EXPONENT = 100000 };

/* digits * 10^exponent. With no decimal point, strtod reads it alike in every locale. */
typedef struct {
    char digits[MAX_DIGITS + 1];
    int count, exponent;
} decimal;

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static const char *scan_digits(const char *text, bool fraction, decimal *number)
{
    for (; is_digit(*text) && number->count < MAX_DIGITS; text++) {
        number->digits[number->count++] = *text;
        number->exponent -= fraction;
        if (text[1] == '_' && is_digit(text[2])) text++;
    }
    return text;
}

static const char *scan_exponent(const char *text, decimal *number)
{
    if (*text != 'e' && *text != 'E') return text;
    const char *next = text + 1 + (text[1] == '+' || text[1] == '-');
    if (!is_digit(*next)) return text;
    int exponent = 0;
    for (; is_digit(*next); next++)
        if (exponent < MAX_EXPONENT) exponent = exponent * 10 + (*next - '0');
    number->exponent += text[1] == '-' ? -exponent : exponent;
    return next;
}

static bool is_whole(const decimal *number)
{
    for (int i = number->count - 1; i >= 0 && i >= number->count + number->exponent; i--)
        if (number->digits[i] != '0') return false;
    return true;
}

const char *sm_number_scan(const char *text, sm_number *number)
{
    decimal parts = {0};
    text += strspn(text, " \t");
    const bool negative = *text == '-';
    if (negative || *text == '+') text++;
    text = scan_digits(text, false, &parts);
    if (*text == '.') text = scan_digits(text + 1, true, &parts);
    if (parts.count == 0 || is_digit(*text)) return NULL;
    text = scan_exponent(text, &parts);

    char plain[MAX_DIGITS + 16];
    snprintf(plain, sizeof plain, "%s%se%d", negative ? "-" : "", parts.digits, parts.exponent);
    *number = (sm_number){strtold(plain, NULL), strtod(plain, NULL), is_whole(&parts)};
    return text + strspn(text, " \t");
}

bool sm_number_parse(const char *text, sm_number *number)
{
    const char *rest = sm_number_scan(text, number);
    return rest && !*rest;
}

int64_t sm_number_clamp(const sm_number *number)
{
    if (number->wide >= (long double)INT64_MAX) return INT64_MAX;
    return number->wide <= -(long double)INT64_MAX ? -INT64_MAX : (int64_t)number->wide;
}

sm_phrase sm_show_number(double value)
{
    sm_phrase phrase;
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(phrase.text, sizeof phrase.text, "%.*g", digits, value);
        if (strtod(phrase.text, NULL) == value) break;
    }
    char *comma = strchr(phrase.text, ',');
    if (comma) *comma = '.';
    return phrase;
}
