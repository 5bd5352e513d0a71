#define SM_LANES 4
#define SM_WINDOWS sm_windows_avx2
#include "kernel/window_body.h"
