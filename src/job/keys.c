/* Every key of a job, and what to say about one that is unknown. */
#include "base/checked.h"
#include "job/read.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum { MAX_SECTION_KEYS = 16, MAX_WORD_BYTES = 32 };

typedef struct {
    const char *name;
    const char *variant_of; /* the section whose keys this one narrows, or NULL */
    const char *keys[MAX_SECTION_KEYS];
} section;

static const section sections[] = {
    {"the top level",
     NULL,
     {"input", "inputs", "compute", "steps", "statistics", "output", "resources"}},
    {"input",
     NULL,
     {"files", "files_from", "generate", "dataset", "dims", "decode", "select", "transpose",
      "stack_datasets", "combine", "axis", "raw", "attribute"}},
    {"raw", NULL, {"dtype", "shape", "offset", "order"}},
    {"generate", NULL, {"distribution", "shape", "dtype", "seed", "mean", "std", "low", "high"}},
    {"normal", "generate", {"distribution", "shape", "dtype", "seed", "mean", "std"}},
    {"uniform", "generate", {"distribution", "shape", "dtype", "seed", "low", "high"}},
    {"integers", "generate", {"distribution", "shape", "dtype", "seed", "low", "high"}},
    /* In the order of sm_step_kind. */
    {"steps",
     NULL,
     {"subtract_reference", "center", "standardize", "scale", "clip", "select", "transpose"}},
    {"subtract_reference", NULL, {"index", "axis", "epsilon", "skipna"}},
    {"center", NULL, {"axis", "skipna"}},
    {"standardize", NULL, {"axis", "ddof", "skipna"}},
    {"scale", NULL, {"factor", "offset"}},
    {"clip", NULL, {"min", "max"}},
    /* In the order of sm_stat_kind. */
    {"statistics", NULL, {"mean", "sum", "min", "max", "std", "var", "count", "corrcoef", "cov"}},
    {"a statistic", NULL, {"op", "axis", "skipna", "ddof"}},
    {"mean", "a statistic", {"op", "axis", "skipna"}},
    {"sum", "a statistic", {"op", "axis", "skipna"}},
    {"min", "a statistic", {"op", "axis", "skipna"}},
    {"max", "a statistic", {"op", "axis", "skipna"}},
    {"std", "a statistic", {"op", "axis", "skipna", "ddof"}},
    {"var", "a statistic", {"op", "axis", "skipna", "ddof"}},
    {"count", "a statistic", {"op", "axis", "skipna"}},
    {"corrcoef", "a statistic", {"op", "axis", "skipna"}},
    {"cov", "a statistic", {"op", "axis", "skipna", "ddof"}},
    {"output",
     NULL,
     {"path", "format", "dataset", "array", "arrays", "dtype", "chunks", "shards", "compressor",
      "attrs", "overwrite", "append", "multiscale"}},
    {"multiscale", NULL, {"levels", "axes", "scale", "unit"}},
    {"an array", "output", {"dataset", "dtype", "chunks", "shards", "compressor", "attrs"}},
    {"compressor", NULL, {"name", "cname", "level", "clevel", "shuffle"}},
    {"none", "compressor", {"name"}},
    {"blosc", "compressor", {"name", "cname", "level", "clevel", "shuffle"}},
    {"zstd", "compressor", {"name", "level", "clevel"}},
    {"gzip", "compressor", {"name", "level", "clevel"}},
    {"resources", NULL, {"memory", "threads", "scratch"}},
};

static const section *section_named(const char *name)
{
    size_t i = SM_COUNT(sections) - 1;
    while (i > 0 && strcmp(sections[i].name, name) != 0) i--;
    return &sections[i];
}

const char *const *sm_section_keys(const char *name)
{
    return section_named(name)->keys;
}

int sm_word_find(const char *const *words, const char *word)
{
    for (int i = 0; words[i]; i++)
        if (strcasecmp(words[i], word) == 0) return i;
    return -1;
}

/* The edits that turn `typed` into `word`; swapping two neighbours is one. */
static uint64_t distance(const char *typed, const char *word)
{
    const size_t rows = strnlen(typed, MAX_WORD_BYTES), columns = strnlen(word, MAX_WORD_BYTES);
    uint64_t cost[MAX_WORD_BYTES + 1][MAX_WORD_BYTES + 1] = {{0}};
    for (size_t i = 0; i <= rows; i++) cost[i][0] = i;
    for (size_t j = 0; j <= columns; j++) cost[0][j] = j;
    for (size_t i = 1; i <= rows; i++) {
        const int letter = tolower((unsigned char)typed[i - 1]);
        for (size_t j = 1; j <= columns; j++) {
            cost[i][j] = sm_min(sm_min(cost[i - 1][j], cost[i][j - 1]) + 1,
                                cost[i - 1][j - 1] + (letter != word[j - 1]));
            if (i > 1 && j > 1 && letter == word[j - 2] && typed[i - 2] == word[j - 1])
                cost[i][j] = sm_min(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[rows][columns];
}

/* A word is near with at most one edit in three letters, and if it is only cut short or has another
 * ending. */
sm_phrase sm_show_nearest(const char *const *words, const char *word)
{
    enum { LEAST_ABBREVIATION = 3, STEM = 5 };
    const size_t length = strlen(word), most = sm_max(1, length / 3);
    sm_phrase hint = {""};
    for (uint64_t least = UINT64_MAX; *words; words++) {
        const bool akin =
            length >= LEAST_ABBREVIATION && strncasecmp(*words, word, sm_min(length, STEM)) == 0;
        const uint64_t edits = distance(word, *words);
        if (edits >= least || (edits > most && !akin)) continue;
        least = edits;
        hint = (sm_phrase){""};
        sm_phrase_append(&hint, "; did you mean \"%s\"?", *words);
    }
    return hint;
}

static void extend(sm_phrase *phrase, const char *separator, const char *word)
{
    sm_phrase_append(phrase, "%s%s", *phrase->text ? separator : "", word);
}

sm_phrase sm_show_words(const char *const *words)
{
    sm_phrase phrase = {""};
    for (; *words; words++) extend(&phrase, ", ", *words);
    return phrase;
}

/* The sections that take a key which `here` does not. A variant is compared with its siblings. */
static sm_phrase show_owners(const section *here, const char *key)
{
    sm_phrase owners = {""};
    for (size_t i = 0; i < SM_COUNT(sections); i++)
        if (sm_same_text(sections[i].variant_of, here->variant_of) &&
            sm_word_find(sections[i].keys, key) >= 0)
            extend(&owners, " or ", sections[i].name);
    return owners;
}

/* What YAML's own rules may have made of something that was not meant as this key. */
static const char *explain(const sm_yaml *item)
{
    if (strstr(item->key, "\xC2\xA0")) return "; it holds a no-break space, so retype the line";
    if (!item->null) return "";
    if (!isalpha((unsigned char)*item->key))
        return "; if it is part of the value before it, quote the value";
    return strpbrk(item->key, ":=") ? "; a colon and a space must follow a key" : "";
}

static sm_status refuse_unknown(const sm_parser *in, const section *here, const sm_yaml *item)
{
    const sm_phrase owners = show_owners(here, item->key), valid = sm_show_words(here->keys);
    const sm_phrase hint = sm_show_nearest(here->keys, item->key);
    if (*owners.text)
        return sm_refuse(in, item, "unknown key \"%s\" in %s; it belongs in %s%s (valid keys: %s)",
                         item->key, here->name, owners.text, hint.text, valid.text);
    return sm_refuse(in, item, "unknown key \"%s\" in %s%s%s (valid keys: %s)",
                     sm_show_excerpt(item->key, strlen(item->key)).text, here->name, explain(item),
                     hint.text, valid.text);
}

sm_status sm_read_keys(const sm_parser *in, sm_yaml *map, const char *name)
{
    const section *here = section_named(name);
    if (!sm_yaml_is(map, SM_YAML_MAP))
        return sm_refuse(in, map, "%s must be a mapping, not %s (valid keys: %s)", name,
                         sm_show_yaml(map).text, sm_show_words(here->keys).text);
    map->unordered = true;
    for (size_t i = 0; i < map->count; i++) {
        sm_yaml *item = &map->items[i];
        const int index = sm_word_find(here->keys, item->key);
        if (index < 0) return refuse_unknown(in, here, item);
        item->key = here->keys[index];
        for (size_t j = 0; j < i; j++)
            if (map->items[j].key == item->key)
                return sm_refuse(in, item,
                                 "the key \"%s\" is repeated (first at %s); keep one of them",
                                 item->key, map->items[j].place.where);
    }
    return SM_OK;
}

sm_status sm_require(const sm_parser *in, const sm_yaml *map, const char *key, const char *example,
                     sm_yaml **node)
{
    *node = sm_yaml_find(map, key);
    if (*node) return SM_OK;
    return sm_refuse(in, map, "%s needs the key \"%s\", as in %s: %s",
                     *map->key ? map->key : "the job", key, key, example);
}
