/* Prints the table of functions: each row's names, a tab, and its parameters if it is called. */
#include "script/function.h"

#include <stdio.h>

int main(void)
{
    for (const sm_function *const *list = sm_function_lists; *list; list++)
        for (const sm_function *row = *list; row->names; row++)
            printf("%s\t%s\n", row->names, row->parameters ? row->parameters : "");
    return 0;
}
