// Integer, logic, bit-field, comparison and video instructions.
#include "probe.cuh"

#define WIDTHS(FORM, op) \
  FORM(op "16", h, h, in.r) FORM(op "32", r, r, in.r) FORM(op "64", l, l, in.l)
#define SIGNS(FORM, op) WIDTHS(FORM, op ".u") WIDTHS(FORM, op ".s")
#define WORD1(op) UNARY(op, r, r, in.r)
#define WORD2(op) BINARY(op, r, r, in.r)
#define WORD3(op) TERNARY(op, r, r, in.r)
#define WORDS(text) BLOCK(text, r, r, in.r)
#define LONGS(text) PROBE(text, "{ .reg .b32 x, y; mov.b64 {x, y}, %3; " text " }", l, l, in.l)

__global__ void arithmetic(Results* results) {
  Probe probe(results);
  const Inputs in = probe.inputs();
  SIGNS(BINARY, "add") SIGNS(BINARY, "sub") SIGNS(BINARY, "mul.lo") SIGNS(BINARY, "mul.hi")
  SIGNS(TERNARY, "mad.lo") SIGNS(TERNARY, "mad.hi") SIGNS(BINARY, "min") SIGNS(BINARY, "max")
  SIGNS(TERNARY, "sad") WIDTHS(UNARY, "abs.s") WIDTHS(UNARY, "neg.s")
  const uint32_t divisible[] = {in.r[0], in.r[1] | 2, 0};
  const uint64_t long_divisible[] = {in.l[0], in.l[1] | 2, 0};
  BINARY("div.s32", r, r, divisible) BINARY("rem.u32", r, r, divisible)
  BINARY("div.u16", h, h, divisible) BINARY("rem.s16", h, h, divisible)
  BINARY("div.u64", l, l, long_divisible) BINARY("rem.s64", l, l, long_divisible)
  BINARY("mul.wide.s32", l, r, in.r) BINARY("mul.wide.u32", l, r, in.r)
  BINARY("mul.wide.s16", r, h, in.r) BINARY("mul.wide.u16", r, h, in.r)
  LONGS("mad.wide.s32 %0, x, y, %1;") LONGS("mad.wide.u32 %0, x, y, %1;")
  WORD2("add.sat.s32") WORD2("sub.sat.s32") WORD3("mad.hi.sat.s32")
  WORD2("mul24.lo.s32") WORD2("mul24.hi.s32") WORD2("mul24.lo.u32") WORD2("mul24.hi.u32")
  WORD3("mad24.lo.s32") WORD3("mad24.hi.u32") WORD3("mad24.hi.sat.s32")
  WORD2("add.s16x2") WORD2("min.u16x2") WORD2("max.s16x2") WORD2("min.relu.s16x2")
  WORD2("max.relu.s32") WORD3("dp4a.u32.s32") WORD3("dp4a.s32.s32") WORD3("dp4a.s32.u32")
  WORD3("dp2a.lo.s32.u32") WORD3("dp2a.hi.u32.s32")
  WORDS("add.cc.u32 %0, %1, %2; addc.cc.u32 %0, %0, %3; addc.u32 %0, %0, 0;")
  WORDS("sub.cc.u32 %0, %1, %2; subc.cc.u32 %0, %0, %3; subc.u32 %0, %0, 0;")
  WORDS("sub.cc.u32 %0, %1, %2; addc.u32 %0, 0, 0;")
  WORDS("add.cc.u32 %0, %1, %2; subc.u32 %0, 0, 0;")
  WORDS("add.cc.s32 %0, %1, %2; addc.s32 %0, 0, 0;")
  WORDS("mad.lo.cc.u32 %0, %1, %2, %3; madc.hi.cc.u32 %0, %1, %2, %0; addc.u32 %0, %0, 0;")
  WORDS("mad.hi.cc.s32 %0, %1, %2, %3; madc.lo.s32 %0, %1, %2, %0;")
  LONGS("mad.lo.cc.u64 %0, %1, %2, %3; madc.hi.u64 %0, %1, %2, %0;")
  LONGS("sub.cc.u64 %0, %1, %2; subc.u64 %0, %3, %0;")
}

__global__ void bits(Results* results) {
  Probe probe(results);
  const Inputs in = probe.inputs();
  WIDTHS(BINARY, "and.b") WIDTHS(BINARY, "or.b") WIDTHS(BINARY, "xor.b") WIDTHS(UNARY, "not.b")
  WIDTHS(UNARY, "cnot.b") WORD1("popc.b32") WORD1("clz.b32") WORD1("brev.b32")
  UNARY("popc.b64", r, l, in.l) UNARY("clz.b64", r, l, in.l) UNARY("brev.b64", l, l, in.l)
  WORD1("bfind.u32") WORD1("bfind.s32") WORD1("bfind.shiftamt.s32")
  UNARY("bfind.s64", r, l, in.l) UNARY("bfind.shiftamt.u64", r, l, in.l)
  WORD2("shl.b32") WORD2("shr.u32") WORD2("shr.s32") WORDS("shr.s32 %0, %1, 40;")
  BLOCK("shr.s16 %0, %1, 3;", h, h, in.r) BLOCK("shl.b16 %0, %1, 17;", h, h, in.r)
  LONGS("shl.b64 %0, %1, x;") LONGS("shr.s64 %0, %1, x;") LONGS("shr.u64 %0, %1, 63;")
  WORD3("shf.l.wrap.b32") WORD3("shf.r.wrap.b32") WORD3("shf.l.clamp.b32") WORD3("shf.r.clamp.b32")
  WORD3("prmt.b32") WORD3("prmt.b32.f4e") WORD3("prmt.b32.b4e") WORD3("prmt.b32.rc8")
  WORD3("prmt.b32.ecl") WORD3("prmt.b32.ecr") WORD3("prmt.b32.rc16")
  WORD3("bfe.u32") WORD3("bfe.s32") WORDS("bfi.b32 %0, %1, 0x5a5a5a5a, %2, %3;")
  LONGS("and.b32 x, x, 127; and.b32 y, y, 127; bfe.s64 %0, %1, x, y;")
  LONGS("and.b32 x, x, 127; and.b32 y, y, 127; bfi.b64 %0, %1, %2, x, y;")
  WORD2("bmsk.wrap.b32") WORD2("bmsk.clamp.b32") WORD2("szext.wrap.s32") WORD2("szext.clamp.u32")
  WORD2("szext.clamp.s32") WORDS("and.b32 %0, %2, 31; fns.b32 %0, %1, %0, -2;")
  WORDS("lop3.b32 %0, %1, %2, %3, (0xf0 & 0xcc) ^ 0xaa;") WORDS("lop3.b32 %0, %1, %2, %3, 0351;")
  WORDS("setp.lt.u32 q, %1, %2; lop3.or.b32 %0|p, %1, %2, %3, 0x80, q; @p add.u32 %0, %0, 9;")
  WORDS(".reg .b8 b<4>; mov.b32 {b0, b1, b2, b3}, %1; mov.b32 %0, {b2, b0, b3, b1};")
  WORDS(".reg .b16 x; mov.b32 {_, x}, %1; mov.b32 %0, {x, 0x1234};")
  WORDS(".reg .v2 .u32 v; mov.v2.u32 v, {%1, %2}; sub.u32 %0, v.y, v.x;")
  LONGS(".reg .b16 h<4>; mov.b64 {h0, h1, h2, h3}, %1; mov.b64 %0, {h3, h2, h0, h1};")
  LONGS("cvt.s64.s16 %0, x;") LONGS("cvt.u64.s32 %0, x;") LONGS("cvt.s64.u8 %0, %1;")
  WORD1("cvt.sat.u8.s32") WORD1("cvt.sat.s16.u32") WORD1("cvt.sat.s8.s32") WORD1("cvt.s8.s32")
  WORD1("cvt.sat.u32.s32") WORD1("cvt.u16.s8") UNARY("cvt.sat.s32.s64", r, l, in.l)
  UNARY("cvt.sat.s64.u64", l, l, in.l) WORD2("cvt.pack.sat.s16.s32") WORD2("cvt.pack.sat.u16.s32")
  WORD3("cvt.pack.sat.u8.s32.b32") WORD3("cvt.pack.sat.s4.s32.b32") WORD3("cvt.pack.sat.s2.s32.b32")
}

__global__ void comparisons(Results* results) {
  Probe probe(results);
  const Inputs in = probe.inputs();
  WORD2("set.lt.u32.s32") WORD2("set.hs.s32.u32") WORD2("set.ne.u32.b32") WORD2("set.le.u32.u32")
  BINARY("set.gt.f32.s64", f, l, in.l) BINARY("set.ge.u32.s16", r, h, in.r) WORD3("slct.u32.s32")
  WORDS("setp.lo.u32 p|q, %1, %2; selp.b32 %0, %3, 5, p; @q neg.s32 %0, %0;")
  WORDS("setp.eq.s32 q, %3, 0; setp.gt.xor.s32 p|q, %1, %2, !q; selp.u32 %0, 1, 2, p;"
        "@q not.b32 %0, %0;")
  WORDS("setp.lt.s32 p, %1, -1; setp.hi.u32 q, %2, -9; or.pred p, p, q; not.pred p, p;"
        "selp.s32 %0, -1, 3, p;")
  WORD2("vadd.s32.u32.s32.sat") WORD2("vsub.u32.u32.u32.sat") WORD3("vabsdiff.u32.s32.s32.add")
  WORD3("vmin.s32.s32.s32.max") WORD2("vmax.u32.u32.u32") WORD2("vset.s32.u32.lt")
  WORD3("vshl.u32.u32.u32.clamp.add") WORD2("vshr.s32.s32.u32.wrap")
  WORDS("vadd.s32.s32.u32 %0, %1.b2, %2.h1;")
  WORD3("vadd4.u32.u32.u32.sat") WORD3("vsub4.s32.s32.s32.sat") WORD3("vabsdiff4.u32.u32.u32.add")
  WORD3("vavrg4.s32.s32.s32") WORD3("vavrg2.u32.u32.u32") WORD3("vmin2.s32.s32.s32")
  WORD3("vset4.u32.u32.ge") WORD3("vset2.s32.s32.eq.add")
  WORDS("vmax4.s32.s32.u32 %0.b20, %1.b0145, %2.b7362, %3;")
  WORDS("vadd2.s32.s32.s32 %0.h1, %1.h21, %2.h03, %3;")
}

int main(int argc, char**) {
  return RUN_PROBE(arithmetic) || RUN_PROBE(bits) || RUN_PROBE(comparisons);
}
