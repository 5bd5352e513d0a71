/* A job before it is checked: a tree of text, in which every node knows where it was written.
 * All local. */
#pragma once

#include "base/arena.h"
#include "base/text.h"
#include "job/origin.h"

enum {
    SM_JOB_MAX_BYTES = 1 << 20,
    SM_JOB_MAX_EXPANDED_BYTES = 16 << 20, /* of text, with aliases and variables expanded */
    SM_JOB_MAX_NODES = 200000,
    SM_JOB_MAX_DEPTH = 32,
    SM_JOB_MAX_KEYS = 256, /* in one mapping */
    SM_JOB_MAX_KEY_BYTES = 255,
    SM_JOB_MAX_ANCHORS = 256,
    SM_JOB_MAX_STEPS = 64,
    SM_JOB_MAX_STATS = 64,
    SM_JOB_MAX_ARRAYS = 256,
    SM_JOB_MAX_THREADS = 256
};

typedef struct {
    const char *where; /* "job.yaml:12", or a KEY=VALUE argument */
    const char *line;  /* to quote below a message; "" if there is none */
} sm_yaml_place;

typedef enum { SM_YAML_TEXT, SM_YAML_LIST, SM_YAML_MAP } sm_yaml_kind;

typedef struct sm_yaml {
    sm_yaml_kind kind;
    bool null;        /* text that YAML reads as nothing: "", ~ or null, without quotes */
    bool quoted;      /* text that YAML reads as a string, whatever it spells */
    bool literal;     /* text that reading has rewritten as a JSON number or truth value */
    bool unordered;   /* a mapping that reading has found to hold only keys of ours */
    const char *key;  /* once unpacked, an item of a list has the key of the list */
    const char *text; /* "" unless it is text */
    struct sm_yaml *items;
    size_t count;
    sm_yaml_place place;          /* of the key, if it has one */
    const sm_text_origin *origin; /* of `compute`, if it is in a file */
    uint64_t hash; /* if not 0, what reading has found the text to mean, for the job's identity */
} sm_yaml;

/* Aliases share their items, so the tree is changed only by copying the way to the change. */
struct sm_job {
    sm_arena arena;
    sm_yaml root;
};

/* Records "<where>: <message>" with the line quoted below it, and gives SM_INVALID. */
#define sm_fail_yaml(err, place, ...) (sm_error_set_yaml(err, place, __VA_ARGS__), SM_INVALID)
void sm_error_set_yaml(sm_error *err, sm_yaml_place place, const char *format, ...) SM_PRINTF(3, 4);

/* The start of `bytes` bytes of text, cut to fit in a message and without control characters. */
sm_phrase sm_show_excerpt(const char *text, size_t bytes);

/* A value in a message: quoted text, "a list", "a mapping" or "nothing". */
sm_phrase sm_show_yaml(const sm_yaml *node);

/* The item of a mapping with exactly that key, or NULL. */
sm_yaml *sm_yaml_find(const sm_yaml *map, const char *key);

/* Refuses a tree that is past the limits once its aliases are expanded. */
sm_status sm_yaml_check_size(const sm_yaml *root, sm_error *err);

/* Turns a file's bytes into UTF-8 with plain line ends and no trailing blanks. */
sm_status sm_job_decode(const char *name, const void *data, size_t bytes, sm_text *text,
                        sm_error *err);

/* Parses one YAML document. Places are "<name>:<line>", or all `*fixed` if that is not NULL.
 * The tree borrows `text` and `name`. */
sm_status sm_yaml_parse(const char *text, const char *name, const sm_yaml_place *fixed,
                        sm_arena *arena, sm_yaml *root, sm_error *err);

#define SM_VARIABLE_MISSPELT                                                                 \
    "a variable is written ${NAME}, with letters, digits and _ in the name; write $$ for a " \
    "dollar sign"
#define SM_VARIABLE_UNSET \
    "the environment variable %s is not set; export it, or write $$ for a dollar sign"

/* Whether the "${" at `text` goes on with a name and a "}". */
bool sm_variable_name(const char *text, sm_phrase *name);

/* Appends `bytes` bytes of a value, with $ for each $$. */
void sm_yaml_append_unescaped(sm_text *text, const char *value, size_t bytes);

/* Rebuilds the tree that sm_job_pack wrote. No two nodes share items. What a variable means in
 * `compute` depends on where it stands, so that text is not expanded: it has an item for each
 * variable that it names and that is set. */
sm_status sm_yaml_unpack(const sm_text *packed, sm_arena *arena, sm_yaml *root, sm_error *err);

/* Appends an unpacked tree as JSON that parses and expands to the same tree. */
void sm_yaml_print_json(const sm_yaml *node, sm_text *json);
