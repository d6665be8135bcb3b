// Each function here is compiled twice: NAME_right is correct, and NAME_wrong has one mistake.
#include "../../kernels/portable.h"

#define PAIR(name)                                        \
  template <bool right> DEVICE void name(u32 *out);       \
  KERNEL name##_right(u32 *out) { name<true>(out); }      \
  KERNEL name##_wrong(u32 *out) { name<false>(out); }     \
  template <bool right> DEVICE inline __attribute__((always_inline)) void name(u32 *out)

#define T THREAD_X
#define B BLOCK_X
