// Floating-point arithmetic, comparisons and conversions, in every rounding mode.
#include "probe.cuh"

#define MODES(FORM, op, rest, ...) \
  FORM(op ".rn" rest, __VA_ARGS__) FORM(op ".rz" rest, __VA_ARGS__) \
  FORM(op ".rm" rest, __VA_ARGS__) FORM(op ".rp" rest, __VA_ARGS__)
#define ROUNDED(FORM, op) \
  MODES(FORM, op, ".f32", f, f, in.f) MODES(FORM, op, ".f64", d, d, in.d) \
  FORM(op ".rn.ftz.f32", f, f, in.f)
#define F16(FORM, op) FORM(op ".f16", h, h, in.f16x2) FORM(op ".f16x2", r, r, in.f16x2)
#define BF16(FORM, op) FORM(op ".bf16", h, h, in.bf16x2) FORM(op ".bf16x2", r, r, in.bf16x2)
#define HALVES(FORM, op) F16(FORM, op) BF16(FORM, op)
#define SINGLE(FORM, op) FORM(op ".f32", f, f, in.f)
#define REALS(FORM, op) SINGLE(FORM, op) FORM(op ".f64", d, d, in.d) HALVES(FORM, op)
#define TO_WHOLE(types, ...) \
  UNARY("cvt.rni" types, __VA_ARGS__) UNARY("cvt.rzi" types, __VA_ARGS__) \
  UNARY("cvt.rmi" types, __VA_ARGS__) UNARY("cvt.rpi" types, __VA_ARGS__)
#define COMPARE(relation) BINARY("set." #relation ".u32.f32", r, f, in.f)
#define CLASSIFY(kind) BLOCK("testp." #kind ".f32 p, %1; selp.u32 %0, 1, 0, p;", r, f, in.f)

__global__ void arithmetic(Results* results) {
  Probe probe(results);
  const Inputs in = probe.inputs();
  ROUNDED(BINARY, "add") ROUNDED(BINARY, "sub") ROUNDED(BINARY, "mul") ROUNDED(BINARY, "div")
  ROUNDED(TERNARY, "fma") ROUNDED(UNARY, "sqrt") ROUNDED(UNARY, "rcp")
  REALS(BINARY, "add") REALS(BINARY, "sub") REALS(BINARY, "mul") HALVES(TERNARY, "fma.rn")
  REALS(BINARY, "min") REALS(BINARY, "max") REALS(UNARY, "abs") REALS(UNARY, "neg")
  SINGLE(BINARY, "add.sat") SINGLE(BINARY, "mul.rz.ftz.sat") SINGLE(TERNARY, "mad.rn.sat")
  SINGLE(BINARY, "min.NaN") SINGLE(BINARY, "max.ftz") SINGLE(BINARY, "max.xorsign.abs")
  SINGLE(BINARY, "copysign") SINGLE(UNARY, "neg.ftz") SINGLE(UNARY, "abs.ftz")
  F16(BINARY, "add.ftz") F16(BINARY, "mul.sat") F16(TERNARY, "fma.rn.ftz.sat")
  HALVES(TERNARY, "fma.rn.relu") HALVES(BINARY, "max.NaN") HALVES(BINARY, "min.NaN.xorsign.abs")
}

__global__ void comparisons(Results* results) {
  Probe probe(results);
  const Inputs in = probe.inputs();
  COMPARE(eq) COMPARE(ne) COMPARE(lt) COMPARE(le) COMPARE(gt) COMPARE(ge) COMPARE(num) COMPARE(nan)
  COMPARE(equ) COMPARE(neu) COMPARE(ltu) COMPARE(leu) COMPARE(gtu) COMPARE(geu) COMPARE(eq.ftz)
  CLASSIFY(finite) CLASSIFY(infinite) CLASSIFY(number) CLASSIFY(notanumber) CLASSIFY(normal)
  CLASSIFY(subnormal) SINGLE(TERNARY, "slct.f32") SINGLE(TERNARY, "slct.ftz.f32")
  BINARY("set.gtu.f32.f64", f, d, in.d) BINARY("set.lt.f16.f32", h, f, in.f)
  BINARY("set.le.f16x2.f16x2", r, r, in.f16x2) BINARY("set.gt.u32.f16x2", r, r, in.f16x2)
  BINARY("set.ne.bf16x2.bf16x2", r, r, in.bf16x2) BINARY("set.geu.s16.f16", h, h, in.f16x2)
  BLOCK("setp.lt.f16x2 p|q, %1, %2; selp.u32 %0, 1, 2, p; @q add.u32 %0, %0, 4;", r, r, in.f16x2)
  BLOCK("setp.ge.bf16 p, %1, %2; selp.b16 %0, %1, %3, p;", h, h, in.bf16x2)
  BLOCK("setp.gt.f32 p, %1, -1.5e0; selp.f32 %0, 0fFF800000, 0.1, p;", f, f, in.f)
  BLOCK("add.f64 %0, %1, 0d3FD5555555555555;", d, d, in.d)
}

__global__ void conversions(Results* results) {
  Probe probe(results);
  const Inputs in = probe.inputs();
  TO_WHOLE(".s32.f32", r, f, in.f) TO_WHOLE(".u32.f32", r, f, in.f) TO_WHOLE(".s64.f64", l, d, in.d)
  TO_WHOLE(".f32.f32", f, f, in.f) TO_WHOLE(".f64.f64", d, d, in.d)
  TO_WHOLE(".ftz.s16.f32", h, f, in.f)
  TO_WHOLE(".f16.f16", h, h, in.f16x2) UNARY("cvt.rni.u8.f32", r, f, in.f)
  UNARY("cvt.rzi.u64.f32", l, f, in.f) UNARY("cvt.rni.s32.f64", r, d, in.d)
  UNARY("cvt.rzi.u32.f64", r, d, in.d) UNARY("cvt.rmi.s32.f16", r, h, in.f16x2)
  UNARY("cvt.rpi.u16.bf16", h, h, in.bf16x2) UNARY("cvt.rni.sat.s8.f16", r, h, in.f16x2)
  MODES(UNARY, "cvt", ".f32.s32", f, r, in.r) MODES(UNARY, "cvt", ".f32.u64", f, l, in.l)
  MODES(UNARY, "cvt", ".f64.s64", d, l, in.l) MODES(UNARY, "cvt", ".f16.s32", h, r, in.r)
  MODES(UNARY, "cvt", ".bf16.u32", h, r, in.r) MODES(UNARY, "cvt", ".f32.f64", f, d, in.d)
  MODES(UNARY, "cvt", ".f16.f32", h, f, in.f) MODES(UNARY, "cvt", ".bf16.f32", h, f, in.f)
  MODES(UNARY, "cvt", ".f16.f64", h, d, in.d) UNARY("cvt.rn.f32.s8", f, r, in.r)
  UNARY("cvt.f32.f16", f, h, in.f16x2) UNARY("cvt.f32.bf16", f, h, in.bf16x2)
  UNARY("cvt.f64.f16", d, h, in.f16x2) UNARY("cvt.f64.f32", d, f, in.f)
  UNARY("cvt.ftz.f64.f32", d, f, in.f) UNARY("cvt.sat.f32.f32", f, f, in.f)
  UNARY("cvt.ftz.f32.f32", f, f, in.f) UNARY("cvt.rn.sat.f32.s32", f, r, in.r)
  UNARY("cvt.rn.bf16.f16", h, h, in.f16x2) UNARY("cvt.rn.f16.bf16", h, h, in.bf16x2)
  UNARY("cvt.rn.relu.f16.f32", h, f, in.f) UNARY("cvt.rn.satfinite.f16.f32", h, f, in.f)
  BINARY("cvt.rn.f16x2.f32", r, f, in.f) BINARY("cvt.rz.relu.satfinite.f16x2.f32", r, f, in.f)
  BINARY("cvt.rn.relu.bf16x2.f32", r, f, in.f) BINARY("cvt.rn.satfinite.bf16x2.f32", r, f, in.f)
  UNARY("cvt.rna.tf32.f32", r, f, in.f) UNARY("cvt.rn.tf32.f32", r, f, in.f)
  UNARY("cvt.rz.relu.tf32.f32", r, f, in.f) UNARY("cvt.rna.satfinite.tf32.f32", r, f, in.f)
  BINARY("cvt.rn.satfinite.e4m3x2.f32", h, f, in.f)
  BINARY("cvt.rn.satfinite.e5m2x2.f32", h, f, in.f)
  BINARY("cvt.rn.satfinite.relu.e4m3x2.f32", h, f, in.f)
  UNARY("cvt.rn.satfinite.e5m2x2.f16x2", h, r, in.f16x2)
  UNARY("cvt.rn.f16x2.e4m3x2", r, h, in.r) UNARY("cvt.rn.relu.f16x2.e5m2x2", r, h, in.r)
}

int main(int argc, char**) {
  return RUN_PROBE(arithmetic) || RUN_PROBE(comparisons) || RUN_PROBE(conversions);
}
