#define SM_LANES 8
#define SM_WINDOWS sm_windows_avx512
#include "kernel/window_body.h"
