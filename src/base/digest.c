#include "base/digest.h"

#include "base/checked.h"

#include <string.h>

typedef uint64_t pair __attribute__((vector_size(16)));

enum { ROW_BYTES = SM_DIGEST_LANES * sizeof(uint64_t), PAIRS = SM_DIGEST_LANES / 2 };

/* Adds rows of words, from the row that digest->bytes lies in. */
static void add_rows(sm_digest *digest, const char *data, size_t rows)
{
    pair sums[PAIRS] = {{0}}, upper_sums[PAIRS] = {{0}}, sums_of_sums[PAIRS] = {{0}};
    for (size_t row = 0; row < rows; row++) {
        for (size_t i = 0; i < PAIRS; i++, data += sizeof(pair)) {
            pair words;
            memcpy(&words, data, sizeof words);
            sums[i] += words;
            upper_sums[i] += words >> 32;
            sums_of_sums[i] += sums[i];
        }
    }
    const uint64_t end = digest->bytes / ROW_BYTES + rows;
    for (size_t lane = 0; lane < SM_DIGEST_LANES; lane++) {
        const size_t i = lane / 2, j = lane % 2;
        digest->sums[lane] += sums[i][j];
        digest->upper_sums[lane] += upper_sums[i][j];
        digest->placed_sums[lane] += end * sums[i][j] - sums_of_sums[i][j];
    }
}

void sm_digest_add(sm_digest *digest, const void *data, size_t bytes)
{
    for (const char *at = data, *const end = at + bytes; at < end;) {
        const size_t skipped = digest->bytes % ROW_BYTES, left = (size_t)(end - at);
        const size_t rows = skipped ? 0 : left / ROW_BYTES,
                     taken = rows ? rows * ROW_BYTES : sm_min(left, ROW_BYTES - skipped);
        char part[ROW_BYTES] = {0};
        if (!rows) memcpy(part + skipped, at, taken);
        add_rows(digest, rows ? at : part, sm_max(rows, 1));
        digest->bytes += taken;
        at += taken;
    }
}
