#include "storage/xml.h"

#include <expat.h>
#include <string.h>

typedef struct {
    XML_Parser parser;
    sm_xml_visit *visit;
    void *user;
    sm_text path, text;
} walk;

static void on_start(void *user, const char *name, const char **attributes)
{
    (void)attributes;
    walk *w = user;
    sm_text_print(&w->path, "/%s", name);
    w->text.size = 0;
}

static void on_text(void *user, const char *text, int bytes)
{
    sm_text_append(&((walk *)user)->text, text, (size_t)bytes);
}

static void on_end(void *user, const char *name)
{
    walk *w = user;
    if (w->path.failed || w->text.failed) return;
    w->visit(w->user, w->path.data, w->text.size ? w->text.data : "");
    w->path.size -= strlen(name) + 1;
    w->path.data[w->path.size] = '\0';
    w->text.size = 0;
}

/* Entities could make a small reply huge. */
static void on_doctype(void *user, const char *name, const char *system, const char *public,
                       int has_subset)
{
    (void)name, (void)system, (void)public, (void)has_subset;
    XML_StopParser(((walk *)user)->parser, XML_FALSE);
}

/* A slow reply is kept alive by blanks, which may come before the declaration. */
bool sm_xml_each(const sm_text *document, sm_xml_visit *visit, void *user)
{
    walk w = {document->size ? XML_ParserCreate(NULL) : NULL, visit, .user = user};
    if (!w.parser) return false;
    XML_SetUserData(w.parser, &w);
    XML_SetElementHandler(w.parser, on_start, on_end);
    XML_SetCharacterDataHandler(w.parser, on_text);
    XML_SetStartDoctypeDeclHandler(w.parser, on_doctype);
    const size_t blanks = strspn(document->data, " \r\n");
    const bool whole = XML_Parse(w.parser, document->data + blanks, (int)(document->size - blanks),
                                 true) == XML_STATUS_OK &&
                       !w.path.failed && !w.text.failed;
    XML_ParserFree(w.parser);
    sm_text_free(&w.path);
    sm_text_free(&w.text);
    return whole;
}
