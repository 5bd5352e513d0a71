#include "job/origin.h"

#include <stdlib.h>
#include <string.h>

static bool is_blank(unsigned long point)
{
    return point == ' ' || point == '\t' || point == '\n' || point == '\r';
}

static size_t character_bytes(const char *text)
{
    const int length = sm_utf8_length(text);
    return length ? (size_t)length : 1;
}

/* The bytes of the file that give the value's next character, and whether that is a blank. */
static size_t spelling_bytes(const sm_locator *locator, bool *blank)
{
    const char *file = locator->file;
    *blank = is_blank((unsigned char)*file);
    if (locator->style == '\'' && file[0] == '\'' && file[1] == '\'') return 2;
    if (locator->style != '"' || file[0] != '\\' || !file[1]) return character_bytes(file);

    char digits[9] = "";
    const size_t count = strnlen(file + 2, file[1] == 'x' ? 2 : file[1] == 'u' ? 4 : 8);
    if (strchr("xuU", file[1])) memcpy(digits, file + 2, count);
    *blank = *digits ? is_blank(strtoul(digits, NULL, 16)) : strchr("ntr \t\n", file[1]) != NULL;
    return 2 + strlen(digits);
}

static void advance(sm_locator *locator, size_t bytes)
{
    for (; bytes && *locator->file; bytes--) {
        const char c = *locator->file++;
        if ((c & 0xC0) != 0x80) locator->column++;
        if (c != '\n') continue;
        locator->line_start = locator->file;
        locator->line_number++;
        locator->column = 1;
    }
}

/* Stops at a character that is no blank, and gives its bytes. */
static size_t skip_blanks(sm_locator *locator)
{
    for (;;) {
        bool blank;
        const size_t bytes = spelling_bytes(locator, &blank);
        if (!blank) return bytes;
        advance(locator, bytes);
    }
}

sm_locator sm_locator_start(const sm_text_origin *origin, const char *value, sm_arena *arena)
{
    sm_locator locator = {.name = origin->name,
                          .style = origin->style,
                          .value = value,
                          .file = origin->text,
                          .line_start = origin->text,
                          .line_number = 1,
                          .column = 1,
                          .arena = arena};
    advance(&locator, origin->start);
    return locator;
}

sm_status sm_locate(sm_locator *locator, const char *place, sm_position *at, sm_error *err)
{
    for (; locator->value < place; locator->value += character_bytes(locator->value))
        if (!is_blank((unsigned char)*locator->value)) advance(locator, skip_blanks(locator));
    if (*place && !is_blank((unsigned char)*place)) skip_blanks(locator);

    if (!locator->line || locator->line->number != locator->line_number) {
        sm_source_line *line;
        SM_TRY(SM_NEW(locator->arena, line, 1, err));
        line->number = locator->line_number;
        SM_TRY(sm_arena_print(locator->arena, &line->where, err, "%s:%d", locator->name,
                              line->number));
        SM_TRY(sm_arena_print(locator->arena, &line->text, err, "%.*s",
                              (int)strcspn(locator->line_start, "\n"), locator->line_start));
        locator->line = line;
    }
    *at = (sm_position){locator->line, locator->column};
    return SM_OK;
}
