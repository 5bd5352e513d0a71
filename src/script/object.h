/* What an expression of `compute` stands for. Objects never change, and are passed by value. What
 * they point to lives in the graph's arena. All local. */
#pragma once

#include "format/unpack.h"
#include "script/variable.h"

typedef enum {
    SM_OBJECT_NONE,
    SM_OBJECT_ELLIPSIS,
    SM_OBJECT_BOOL, /* integer */
    SM_OBJECT_INT,  /* integer */
    SM_OBJECT_FLOAT,
    SM_OBJECT_STRING,
    SM_OBJECT_LIST,
    SM_OBJECT_TUPLE,
    SM_OBJECT_DICT,  /* items: a key, its value, the next key, ... */
    SM_OBJECT_SLICE, /* items: start, stop and step */
    SM_OBJECT_DTYPE,
    SM_OBJECT_MODULE, /* text: what its functions' names begin with, such as "np" */
    SM_OBJECT_FUNCTION,
    SM_OBJECT_INSTANCE, /* what x.groupby(...) and its like give; their methods are in the table */
    SM_OBJECT_ARRAY     /* also one of NumPy's scalars */
} sm_object_kind;

typedef struct sm_object {
    sm_object_kind kind;
    union {
        sm_int128 integer;
        double real;
        const char *text;
        sm_type dtype;
        const sm_variable *array;
        struct {
            const struct sm_object *items;
            size_t count;
        };
        struct {
            const struct sm_function *function;
            const struct sm_object *self; /* of a method, or NULL */
        };
        struct {
            const char *class_name; /* what its methods' names begin with */
            const void *state;
        };
    };
    const char *role; /* what a message calls it, such as "axis"; or NULL */
} sm_object;

static inline sm_object sm_int_object(sm_int128 value)
{
    return (sm_object){SM_OBJECT_INT, .integer = value};
}

static inline sm_object sm_float_object(double value)
{
    return (sm_object){SM_OBJECT_FLOAT, .real = value};
}

static inline sm_object sm_string_object(const char *text)
{
    return (sm_object){SM_OBJECT_STRING, .text = text};
}

/* Borrows the variable. */
static inline sm_object sm_array_object(const sm_variable *x)
{
    return (sm_object){SM_OBJECT_ARRAY, .array = x};
}

static inline bool sm_is_none(sm_object object)
{
    return object.kind == SM_OBJECT_NONE;
}

/* One of Python's own, which takes the type of an array that it meets. */
static inline bool sm_is_number(sm_object object)
{
    return object.kind >= SM_OBJECT_BOOL && object.kind <= SM_OBJECT_FLOAT;
}

static inline bool sm_is_sequence(sm_object object)
{
    return object.kind == SM_OBJECT_LIST || object.kind == SM_OBJECT_TUPLE;
}

static inline bool sm_is_labelled(sm_object object)
{
    return object.kind == SM_OBJECT_ARRAY && object.array->labelled;
}

/* The state of an instance of that class, or NULL if the object is something else. */
static inline const void *sm_instance_of(sm_object object, const char *class_name)
{
    const bool is =
        object.kind == SM_OBJECT_INSTANCE && sm_same_text(object.class_name, class_name);
    return is ? object.state : NULL;
}

static inline double sm_number_value(sm_object number)
{
    return number.kind == SM_OBJECT_FLOAT ? number.real : (double)number.integer;
}

/* The same without rounding, for integers of up to 64 bits. */
static inline long double sm_number_exact(sm_object number)
{
    return number.kind == SM_OBJECT_FLOAT ? number.real : (long double)number.integer;
}

/* These two take an object that is no list or tuple as a list of one. */
static inline size_t sm_item_count(sm_object object)
{
    return sm_is_sequence(object) ? object.count : 1;
}

static inline sm_object sm_item(sm_object object, size_t i)
{
    sm_object item = sm_is_sequence(object) ? object.items[i] : object;
    item.role = object.role;
    return item;
}

/* The value that a dict has for a string or an integer, or NULL. */
const sm_object *sm_dict_find(sm_object dict, sm_object key);

/* "3", "a list of 2", "an ndarray (4, 6) of int16". */
sm_phrase sm_show_object(sm_object object);

/* The first word offered that is near to one which was not found. */
typedef struct {
    const char *typed;
    sm_phrase hint; /* `; did you mean "mean"?`, or empty while none is near */
} sm_suggestion;

void sm_suggest(sm_suggestion *suggestion, const char *word);
