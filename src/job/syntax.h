/* The lines of `compute` as a tree: the part of Python's grammar that slabmill knows. Names mean
 * nothing here yet. All local. */
#pragma once

#include "base/arena.h"
#include "base/text.h"

enum {
    SM_SYNTAX_MAX_BYTES = 1 << 20, /* with variables expanded */
    SM_SYNTAX_MAX_TOKENS = 100000,
    SM_SYNTAX_MAX_STATEMENTS = 1000,
    SM_SYNTAX_MAX_DEPTH = 100, /* of an expression's tree, so that a walk of it may recurse */
    SM_SYNTAX_MAX_NAME_BYTES = 100
};

/* A line as the user wrote it. */
typedef struct {
    const char *where; /* "job.yaml:12", or "compute:2" for lines that are in no file */
    int number;        /* the 12 */
    const char *text;
} sm_source_line;

typedef struct {
    const sm_source_line *line;
    int column; /* in characters, from 1 */
} sm_position;

/* Records "job.yaml:12:7: <message>", with the line quoted below it and a mark under the column,
 * and gives SM_INVALID. */
#define sm_fail_syntax(err, at, ...) \
    (sm_error_set(err, SM_INVALID, __VA_ARGS__), sm_error_locate(err, at), SM_INVALID)

/* Puts the position and the quoted line around the recorded message. */
void sm_error_locate(sm_error *err, sm_position at);

sm_phrase sm_show_position(sm_position at); /* job.yaml:12:7 */

typedef enum {
    SM_OPERATOR_NONE,
    SM_OPERATOR_ADD,
    SM_OPERATOR_SUBTRACT,
    SM_OPERATOR_MULTIPLY,
    SM_OPERATOR_DIVIDE,
    SM_OPERATOR_FLOOR_DIVIDE,
    SM_OPERATOR_REMAINDER,
    SM_OPERATOR_POWER,
    SM_OPERATOR_MATMUL,
    SM_OPERATOR_AND, /* &; the words and, or and not are refused */
    SM_OPERATOR_OR,
    SM_OPERATOR_XOR,
    SM_OPERATOR_LEFT_SHIFT,
    SM_OPERATOR_RIGHT_SHIFT,
    SM_OPERATOR_LESS, /* a chain of comparisons, a < b < c, is refused */
    SM_OPERATOR_LESS_EQUAL,
    SM_OPERATOR_GREATER,
    SM_OPERATOR_GREATER_EQUAL,
    SM_OPERATOR_EQUAL,
    SM_OPERATOR_NOT_EQUAL,
    SM_OPERATOR_NEGATIVE, /* the unary ones */
    SM_OPERATOR_POSITIVE,
    SM_OPERATOR_INVERT,
    SM_OPERATOR_COUNT
} sm_operator;

const char *sm_operator_symbol(sm_operator op); /* "//" */

typedef enum {
    SM_EXPR_NAME,    /* text */
    SM_EXPR_INTEGER, /* integer; -1 is SM_OPERATOR_NEGATIVE of 1 */
    SM_EXPR_FLOAT,   /* real */
    SM_EXPR_STRING,  /* text: UTF-8, with escapes read */
    SM_EXPR_BOOL,    /* integer: 0 or 1 */
    SM_EXPR_NONE,
    SM_EXPR_ELLIPSIS,
    SM_EXPR_LIST,      /* items */
    SM_EXPR_TUPLE,     /* items */
    SM_EXPR_DICT,      /* items: a key, its value, the next key, ... */
    SM_EXPR_SLICE,     /* items: start, stop and step, each SM_EXPR_NONE if left out */
    SM_EXPR_SUBSCRIPT, /* items[0][items[1]]; several indices are a tuple */
    SM_EXPR_ATTRIBUTE, /* items[0].text */
    SM_EXPR_CALL,      /* items[0](items[1], ...); those with a keyword, no two alike, come last */
    SM_EXPR_UNARY,     /* op items[0] */
    SM_EXPR_BINARY /* two or more items, taken from the left: (items[0] + items[1]) - items[2] */
} sm_expr_kind;

typedef struct sm_expr sm_expr;

typedef struct {
    const sm_expr *value;
    const char *keyword; /* of an argument, or NULL */
    sm_operator op;      /* in SM_EXPR_BINARY, what joins the item to those before it */
    sm_position at;      /* of the keyword or operator, or else of the value */
} sm_expr_item;

struct sm_expr {
    sm_expr_kind kind;
    sm_position at; /* an attribute's name, a call's function, a subscript's [, else its start */
    const char *text;
    uint64_t integer;
    double real;
    sm_operator op;
    sm_expr_item *items;
    size_t count;
    int depth; /* 1 without items */
};

typedef enum {
    SM_STATEMENT_IMPORT,   /* name = the module */
    SM_STATEMENT_ASSIGN,   /* targets[0] = targets[1] = ... = value */
    SM_STATEMENT_AUGMENTED /* targets[0] op= value */
} sm_statement_kind;

/* A target is a name, a subscript of a name, or, unless augmented, a tuple of one or more names. */
typedef struct {
    sm_statement_kind kind;
    sm_position at; /* of the (last) = or op=; of an import, the module's name */
    sm_expr_item *targets;
    size_t target_count;
    sm_operator op;
    const sm_expr *value;

    /* An import line gives one statement for each name that it binds. `module` is one of "numpy",
     * "dask.array", "xarray", "scipy", "scipy.signal" and "scipy.ndimage". `import scipy.signal`
     * binds "scipy" to "scipy", as in Python. */
    const char *name, *module;
} sm_statement;

typedef struct {
    sm_statement *statements; /* at least one assignment */
    size_t count;
    const char *where; /* of the key; NULL if the job has no `compute` */
} sm_syntax;

/* The same for lines that differ only in comments, blanks and the spelling of their values. */
uint64_t sm_syntax_hash(const sm_syntax *syntax);

/* Parses lines that are in no job, and so have no variables. The tree lives in `arena`. */
sm_status sm_syntax_parse(const char *text, sm_arena *arena, sm_syntax *syntax, sm_error *err);

/* Whether a line could assign to that name. */
bool sm_is_identifier(const char *text);
