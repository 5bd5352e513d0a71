/* Who may use a file or folder, and what else the file system keeps about it: its owner, group,
 * mode, ACLs and extended attributes. What replaces it takes these over. Every call is local.
 *
 * What this user may not pass on, such as another's ownership, draws a warning, and nobody else
 * gains access by that. */
#pragma once

#include "base/notes.h"

/* From one file or folder to a new one of ours. The attributes in the namespace `user` are about
 * the content, and come along only with `user_attrs`. */
sm_status sm_access_copy(const char *from, const char *to, bool user_attrs, sm_notes *notes,
                         sm_error *err);

/* From one folder to a new one with all below it. Both hold `file`, whose access stands for that
 * of all their files. */
sm_status sm_access_copy_tree(const char *from, const char *to, const char *file, sm_notes *notes,
                              sm_error *err);
