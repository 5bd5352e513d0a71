/* What can be told of paths from their text. */
#include "base/file.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static void a_folder_holds_itself_and_what_is_below(void **state)
{
    (void)state;
    assert_true(sm_path_within("/a", "/a"));
    assert_true(sm_path_within("/a/b", "/a"));
    assert_false(sm_path_within("/ab", "/a"));
    assert_false(sm_path_within("/", "/a"));
    assert_false(sm_path_within("a", ""));
}

static void the_root_holds_every_absolute_path(void **state)
{
    (void)state;
    assert_true(sm_path_within("/", "/"));
    assert_true(sm_path_within("/a/b", "/"));
    assert_false(sm_path_within("a", "/"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_folder_holds_itself_and_what_is_below),
                                       cmocka_unit_test(the_root_holds_every_absolute_path)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
