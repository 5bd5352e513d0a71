#define SM_LANES 1
#define SM_WINDOWS sm_windows_fma
#include "kernel/window_body.h"
