#define SM_LANES 1
#define SM_WINDOWS sm_windows_plain
#include "kernel/window_body.h"
