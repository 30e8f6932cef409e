// Warp collectives, barriers, memory accesses and atomics.
#include "probe.cuh"

#define WORDS(text) BLOCK(text, r, r, in.r)
#define SHUFFLE(mode, bounds) \
  WORDS("shfl.sync." #mode ".b32 %0|p, %1, %2, " #bounds ", -1; @p not.b32 %0, %0;")
#define VOTE(kind) \
  WORDS("setp.gt.u32 q, %2, 31; vote.sync." #kind ".pred p, !q, -1; selp.u32 %0, 1, 0, p;")

__global__ void warps(Results* results) {
  Probe probe(results);
  const Inputs in = probe.inputs();
  SHUFFLE(up, 0) SHUFFLE(up, 0x1800) SHUFFLE(down, 31) SHUFFLE(down, 0x101f) SHUFFLE(down, 20)
  SHUFFLE(bfly, 31) SHUFFLE(bfly, 0x1c1f) SHUFFLE(idx, 31) SHUFFLE(idx, 0x181f) SHUFFLE(idx, 9)
  VOTE(all) VOTE(any) VOTE(uni)
  WORDS("match.any.sync.b32 %0, %2, -1;")
  WORDS("shr.u32 %0, %2, 4; match.all.sync.b32 %0|p, %0, -1; @p add.u32 %0, %0, 5;")
  WORDS("redux.sync.add.u32 %0, %1, -1;") WORDS("redux.sync.min.s32 %0, %3, -1;")
  WORDS("redux.sync.max.u32 %0, %2, -1;") WORDS("redux.sync.xor.b32 %0, %3, -1;")
  WORDS("elect.sync %0|p, -1; @p add.u32 %0, %0, 100;")
  WORDS("bar.warp.sync -1; activemask.b32 %0;")
  WORDS("mov.u32 %0, %%tid.x; add.u32 %0, %0, WARP_SZ;") WORDS("mov.u32 %0, %%nctaid.x;")
  WORDS("mov.u32 %0, %%dynamic_smem_size;")
  WORDS("setp.lt.u32 p, %1, %2; bar.red.popc.u32 %0, 0, p;")
  WORDS("setp.ne.u32 p, %2, 33; barrier.red.and.pred q, 0, p; selp.u32 %0, 1, 0, q;")
}

__global__ void barriers(Results* results) {
  __shared__ uint64_t barrier;
  __shared__ uint32_t board[kBlock];
  Probe probe(results);
  const Inputs in = probe.inputs();
  const uint32_t t = threadIdx.x, address = __cvta_generic_to_shared(&barrier);
  uint32_t votes;
  asm volatile("{ .reg .pred p; setp.lt.u32 p, %1, %2; bar.red.popc.u32 %0, %3, 64, p; }"
               : "=r"(votes) : "r"(in.r[0]), "r"(in.r[1]), "r"(1 + t / 32 % 2));
  probe.put("bar.red of alternate warps", votes);
  if (t == 0) asm volatile("mbarrier.init.shared::cta.b64 [%0], 33;" ::"r"(address) : "memory");
  asm volatile("fence.proxy.async; barrier.sync 7;" ::: "memory");
  // Warp 1 copies and then signals warp 0, its neighbour in a wavefront.
  if (t / 32 == 1) {
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;"
                 "cp.async.mbarrier.arrive.noinc.shared.b64 [%2];"
                 ::"l"(__cvta_generic_to_shared(&board[t])),
                 "l"(&results->inputs[probe.thread].r[2]), "r"(address) : "memory");
  }
  if (t == 64) asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(address) : "memory");
  if (t < 32) {
    asm volatile("{ .reg .pred p; WAIT%=: mbarrier.try_wait.parity.acquire.cta.b64 p, [%0], 0;"
                 "@!p bra.uni WAIT%=; }" ::"l"(&barrier) : "memory");
  }
  probe.put("mbarrier after cp.async", t < 32 ? board[63 - t] : 0);
}

// Each thread updates a cell of its own, and records the old and the new value together.
#define ATOMIC(op, kind, v)                                                             \
  {                                                                                     \
    type_##kind* cell = reinterpret_cast<type_##kind*>(&cells[threadIdx.x]);            \
    type_##kind old, value = v[1];                                                      \
    *cell = v[0];                                                                       \
    asm volatile(op " %0, [%1], %2;" : "=" #kind(old) : "l"(cell), #kind(value) : "memory"); \
    probe.put(op, old);                                                                 \
    probe.put("  leaves", *cell);                                                       \
  }

__global__ void memory(Results* results) {
  __shared__ uint64_t cells[kBlock];
  Probe probe(results);
  const Inputs in = probe.inputs();
  ATOMIC("atom.add.u64", l, in.l) ATOMIC("atom.inc.u32", r, in.r) ATOMIC("atom.dec.u32", r, in.r)
  ATOMIC("atom.min.s32", r, in.r) ATOMIC("atom.max.u32", r, in.r) ATOMIC("atom.max.s64", l, in.l)
  ATOMIC("atom.acquire.cta.and.b64", l, in.l) ATOMIC("atom.release.sys.or.b32", r, in.r)
  ATOMIC("atom.exch.b64", l, in.l) ATOMIC("atom.add.f64", d, in.d)
  ATOMIC("atom.add.noftz.f16", h, in.f16x2) ATOMIC("atom.add.noftz.f16x2", r, in.f16x2)
  ATOMIC("atom.add.noftz.bf16x2", r, in.bf16x2)

  uint64_t* own = &results->values[kMaxRows - 1][probe.thread];
  const uint64_t pointer[] = {reinterpret_cast<uint64_t>(own), in.l[0], in.l[1]};
#define ACCESS(text)                                                                       \
  {                                                                                        \
    uint64_t loaded;                                                                       \
    asm volatile("{ .reg .pred p; .reg .b64 t; .reg .b32 x, y; st.u64 [%1], %2; " text " }" \
                 : "=l"(loaded) : "l"(pointer[0]), "l"(pointer[1]), "l"(pointer[2]) : "memory"); \
    probe.put(text, loaded);                                                               \
  }
  ACCESS("ld.global.s16 %0, [%1+2];")
  ACCESS("add.u64 t, %1, 8; ld.volatile.global.u8 %0, [t+-3];")
  ACCESS("st.release.gpu.global.u8 [%1+1], %3; membar.gl; ld.acquire.sys.u64 %0, [%1];")
  ACCESS("ld.global.cv.v2.u32 {x, _}, [%1]; fence.sc.cta; mov.b64 %0, {x, x};")
  ACCESS("ld.v4.s8 {x, _, _, y}, [%1+4]; mov.b64 %0, {x, y};")
  ACCESS("createpolicy.fractional.L2::evict_last.b64 t, 1.0;"
         "ld.global.L2::cache_hint.b64 %0, [%1], t;")
  ACCESS("atom.cas.b64 t, [%1], %2, %3; ld.u64 %0, [%1];")
  ACCESS("st.v2.f32 [%1], {1.5, 2.5}; membar.gl; red.global.add.v2.f32 [%1], {4.0, 8.0};"
         "membar.gl; ld.volatile.u64 %0, [%1];")
  ACCESS("isspacep.global p, %1; selp.u64 %0, 1, 0, p; isspacep.shared p, %1; @p mov.u64 %0, 2;")
  ACCESS(".local .align 8 .b8 a[16]; st.local.u64 [a+8], %3;"
         "cvta.local.u64 t, a; ld.u32 %0, [t+12];")
}

int main(int argc, char**) { return RUN_PROBE(warps) || RUN_PROBE(barriers) || RUN_PROBE(memory); }
