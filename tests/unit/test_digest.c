/* The checksum by which the journal vouches for Zarr files. */
#include "base/digest.h"
#include "draw.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <string.h>

#include <cmocka.h>

enum { BYTES = 3 * 4096 + 13 };

static uint8_t data[BYTES];

static sm_digest digest_in_pieces(size_t most)
{
    sm_digest digest = {0};
    for (size_t at = 0, bytes; at < BYTES; at += bytes) {
        bytes = below(most + 1) % (BYTES - at + 1);
        sm_digest_add(&digest, data + at, bytes);
    }
    return digest;
}

static bool has_digest(const sm_digest *wanted, size_t most)
{
    const sm_digest found = digest_in_pieces(most);
    return memcmp(&found, wanted, sizeof found) == 0;
}

static void any_cuts_give_one_digest_and_any_changed_bit_another(void **state)
{
    (void)state;
    for (size_t i = 0; i < BYTES; i++) data[i] = (uint8_t)draw();
    const sm_digest whole = digest_in_pieces(BYTES);
    for (size_t most = 1; most < 300; most++) {
        assert_true(has_digest(&whole, most));
        const size_t at = below(BYTES);
        data[at] ^= (uint8_t)(1 << most % 8);
        assert_false(has_digest(&whole, most));
        data[at] ^= (uint8_t)(1 << most % 8);
    }
}

/* These words add up to a multiple of 2^64. */
static void a_lost_or_moved_page_of_round_numbers_is_noticed(void **state)
{
    (void)state;
    for (size_t i = 0; i < 4096; i += 8) memcpy(data + i, &(double){2}, 8);
    const sm_digest whole = digest_in_pieces(BYTES);
    uint8_t page[4096];
    memcpy(page, data, sizeof page);
    memset(data, 0, sizeof page);
    assert_false(has_digest(&whole, BYTES));
    memcpy(data, data + sizeof page, sizeof page);
    memcpy(data + sizeof page, page, sizeof page);
    assert_false(has_digest(&whole, BYTES));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_cuts_give_one_digest_and_any_changed_bit_another),
        cmocka_unit_test(a_lost_or_moved_page_of_round_numbers_is_noticed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
