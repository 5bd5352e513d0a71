/* The XML of S3's replies. Pure. */
#pragma once

#include "base/text.h"

/* Calls `visit` at the end of each element, with its path, such as "/Error/Code", and the text
 * after its last child. Gives false unless the document is whole and has no declarations. */
typedef void sm_xml_visit(void *user, const char *path, const char *text);
bool sm_xml_each(const sm_text *document, sm_xml_visit *visit, void *user);
