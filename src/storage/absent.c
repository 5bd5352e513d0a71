/* Stands in for transport.c and xml.c in a build without object stores. */
#include "storage/request.h"
#include "storage/xml.h"

void sm_request_start(sm_request *request)
{
    request->reason = (sm_phrase){"this slabmill was built without object stores; install libcurl, "
                                  "OpenSSL and Expat, and build it with -Dobject_stores=enabled"};
    request->failed = true;
    request->ended = true;
}

bool sm_request_wait(sm_request *request, double seconds)
{
    (void)seconds;
    return request->ended;
}

bool sm_request_abandon(sm_request *request)
{
    return !request->ended;
}

void sm_requests_end(void)
{
}

bool sm_xml_each(const sm_text *document, sm_xml_visit *visit, void *user)
{
    (void)document, (void)visit, (void)user;
    return false;
}
