// The ways in which programs spell asm statements.
#include "probe.cuh"

#ifdef USE_WRAPPING
#define OVERFLOW ".wrap"
#else
#define OVERFLOW ".clamp"
#endif
#define TEXT_OF(x) #x
#define EXPANDED_TEXT_OF(x) TEXT_OF(x)
#define STEP 12
#define SOURCES(v) "r"(v[0]), "r"(v[1])
#define FOR_EACH_OPERATION(X) X(min) X(max) X(sub)
#define DEFINE_OPERATION(name)                                   \
  __device__ int signed_##name(int a, int b) {                   \
    __asm__ __volatile__(#name ".s32 %0, %0, %1;" : "+r"(a) : "r"(b)); \
    return a;                                                    \
  }
FOR_EACH_OPERATION(DEFINE_OPERATION)
#define DOUBLED(d, x) asm("add.u32 %0, %1, %1;" : "=r"(d) : "r"(x))
#define NEVER_USED(shape) asm volatile("wgmma.mma_async.sync.aligned." shape ";")

// One carry chain through three functions.
__device__ __forceinline__ uint32_t add_first(uint32_t a, uint32_t b) {
  asm volatile("add.cc.u32 %0, %0, %1;" : "+r"(a) : "r"(b));
  return a;
}
__device__ __forceinline__ uint32_t add_next(uint32_t a, uint32_t b) {
  asm volatile("addc.cc.u32 %0, %0, %1;" : "+r"(a) : "r"(b));
  return a;
}

template <int kPending>
__device__ void never_instantiated() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kPending) : "memory");
}

template <int kIndex, class T>
__device__ T element_before(const T* end) {
  T value;
  asm("ld.u32 %0, [%1 + 4 * %2];" : "=r"(value) : "l"(end), "n"(-kIndex) : "memory");
  return value;
}

__global__ void styles(Results* results) {
  Probe probe(results);
  const Inputs in = probe.inputs();
  const uint32_t a = in.r[0], b = in.r[1], c = in.r[2];
  uint32_t x = a, y = b;

  asm("shf.l" OVERFLOW ".b32 %0, %1, %2, %3;" : "=r"(x) : SOURCES(in.r), "r"(c));
  probe.put("template and operands from macros", x);
  asm("shr.u32 %0, %1, " EXPANDED_TEXT_OF(STEP) ";" : "=r"(x) : "r"(a + b));
  probe.put("stringised constant", x);
  probe.put("X macro", uint32_t(signed_min(a, b) ^ signed_sub(signed_max(b, c), a)));
  asm(R"ptx({
        .reg .b32 %%t;  /* a comment; with a semicolon */
        xor.b32 %%t, %1, %2;  // and a } brace
        mul.lo.u32 %0, %%t, 3U;
      })ptx" : "=r"(x) : "r"(a) "r"(b));
  probe.put("raw string, and no comma", x);
  asm(
#if STEP > 20
      "add.u32 %0, %1, %2;"
#else
      "sub.u32 %0, %1, %2;"
#endif
      : "=r"(x) : "r"(a), "r"(b));
  probe.put("#if inside", x);

  uint32_t cells[] = {a, b, c}, next = 0;
  DOUBLED(cells[1], cells[next++]);
  asm("mad.lo.u32 %0, %1, %1, %0;" : "+r"(cells[2]) : "r"(next++ + b));
  probe.put("operands with side effects", cells[0] + 3 * cells[1] + 5 * cells[2] + next);
  x = a, y = b;
  asm("mov.u32 %0, %3; mov.u32 %1, %2;" : "=r"(x), "=r"(y) : "r"(x), "r"(y));
  probe.put("outputs that are inputs too", x - 2 * y);
  if (c & 1)
    asm("not.b32 %0, %0; brev.b32 %0, %0;" : "+r"(x));
  else
    asm("selp.u32 %0, %1, 7, 1;" : "=r"(x) : "r"(a < b ? a : c));
  probe.put("bare arms of an if", x);

  const uint32_t low = add_first(a, b), middle = add_next(c, a), high = add_next(0, 0);
  probe.put("carry across functions", low ^ middle ^ high << 7);
  asm volatile("{\n\t.reg .pred is_less;");
  asm volatile("setp.lt.u32 is_less, %0, %1;" ::"r"(a), "r"(b));
  asm volatile("@is_less mov.u32 %0, 42;" : "+r"(x));
  asm volatile("}");
  probe.put("register across statements", x);

  const uint32_t* end;
  asm("add.u64 %0, %1, 12;" : "=l"(end) : "l"(results->inputs[probe.thread].r));
  probe.put("pointers and negative offsets", element_before<2>(end));
  uint2 pair;
  float real = in.f[0];
  asm("mov.b64 {%0, %1}, %2;" : "=r"(pair.x), "=r"(pair.y) : "d"(in.d[0]));
  asm volatile("" : "+f"(real), "+r"(pair.x)::"memory");
  asm volatile("// only a comment");
  asm("mov.b32 %0, %1;" : "=r"(x) : "f"(real));
  asm("mov.u32 %0, %laneid;" : "=r"(y));
  probe.put("members, fences and casts", pair.x + pair.y + x + y);
  asm("{ table: .branchtargets zero, one; brx.idx %1, table;"
      "zero: mov.u32 %0, 10; bra done; one: { .reg .u32 t; mov.u32 t, 5; add.u32 %0, t, t; }"
      "{ .reg .u32 t; mov.u32 t, %2; add.u32 %0, %0, t; } done: }"
      : "=r"(x) : "r"(a % 2), "r"(b));
  probe.put("jump table and nested blocks", x);
#if 0
  asm volatile("tcgen05.fence::before_thread_sync;");
#endif
}

int main(int argc, char**) {
  asm volatile("nop");
  return RUN_PROBE(styles);
}
