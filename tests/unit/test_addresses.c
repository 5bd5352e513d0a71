/* Where requests go. The addresses are only compared as text. */
#include "storage/settings.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static void assert_url(const sm_store_settings *settings, const char *address, const char *region,
                       const char *expected)
{
    sm_text url = {0};
    sm_store_url(settings, address, region, &url);
    assert_string_equal(url.data, expected);
    sm_text_free(&url);
}

static void addresses_become_urls(void **state)
{
    (void)state;
    const sm_store_settings usual = {0}, own = {.endpoint = "https://store.test:9000/",
                                                .google_endpoint = "gs.test"};
    assert_url(&usual, "s3://b-1/a b+c=%/~", "eu-west-3",
               "https://b-1.s3.eu-west-3.amazonaws.com/a%20b%2Bc%3D%25/~");
    assert_url(&usual, "s3://b.c/k", "us-east-1", "https://s3.us-east-1.amazonaws.com/b.c/k");
    assert_url(&usual, "s3://b", "cn-north-1", "https://b.s3.cn-north-1.amazonaws.com.cn/");
    assert_url(&usual, "gs://b/k?", "", "https://storage.googleapis.com/b/k%3F");
    assert_url(&own, "s3://b/k", "us-east-1", "https://store.test:9000/b/k");
    assert_url(&own, "gs://b/k", "", "http://gs.test/b/k");
    assert_url(&own, "http://h.test/a b%20+%#?x=1+2", "", "http://h.test/a%20b%20%2B%25%23?x=1+2");
    assert_false(sm_is_region("evil.test/"));
}

static void profiles_have_sections_and_nested_settings(void **state)
{
    (void)state;
    static const char text[] = "[default]\nregion = a\n; [profile lab]\n[ profile lab ]\r\n"
                               "s3 =\n  endpoint_url = nested\n# region = b\n"
                               "Endpoint_URL=http://h.test:1/?a=b \r\n[other]\nregion = c";
    sm_arena arena = {0};
    bool found = false;
    assert_null(sm_profile_value(text, "lab", "region", &found, &arena));
    assert_false(found);
    assert_null(sm_profile_value(text, "profile lab", "region", &found, &arena));
    assert_true(found);
    assert_string_equal(sm_profile_value(text, "profile lab", "endpoint_url", &found, &arena),
                        "http://h.test:1/?a=b");
    assert_string_equal(sm_profile_value(text, "other", "region", &found, &arena), "c");
    sm_arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(addresses_become_urls),
        cmocka_unit_test(profiles_have_sections_and_nested_settings)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
