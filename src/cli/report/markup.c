#include "cli/report/markup.h"

#include "cli/console.h"

#include <string.h>

void sm_html_escape(sm_text *out, const char *string)
{
    sm_text plain = {0};
    sm_console_append(&plain, string);
    for (size_t i = 0; i < plain.size; i++) {
        if (strchr("&<>\"'", plain.data[i]))
            sm_text_print(out, "&#%d;", plain.data[i]);
        else
            sm_text_append(out, plain.data + i, 1);
    }
    out->failed |= plain.failed;
    sm_text_free(&plain);
}

void sm_html_element(sm_text *out, const char *tag, const char *string)
{
    sm_text_print(out, "<%s>", tag);
    sm_html_escape(out, string);
    sm_text_print(out, "</%s>", tag);
}

void sm_html_open_table(sm_text *out, const char *const *headings)
{
    sm_text_print(out, "<div class=\"table\"><table>\n<tr>");
    for (; *headings; headings++) sm_html_element(out, "th", *headings);
    sm_text_print(out, "</tr>\n");
}

void sm_html_close_table(sm_text *out)
{
    sm_text_print(out, "</table></div>\n");
}
