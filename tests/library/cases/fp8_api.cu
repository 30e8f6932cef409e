// FP8 conversions of all 65,536 fp16 and bf16 values, and of all codes, on device and host.
#include <cuda_fp8.h>

#include "rows.cuh"

template <class Fp8>
__host__ __device__ void convert(Rows& rows, __nv_fp8_interpretation_t format) {
  for (const __nv_saturation_t saturation : {__NV_SATFINITE, __NV_NOSAT}) {
    uint64_t from_half = 0, from_bfloat16 = 0, from_double = 0;
    for (int low = 0; low < 256; low++) {
      const unsigned short bits = 256 * rows.column + low;
      __half_raw raw;
      raw.x = bits;
      from_half = 31 * from_half + __nv_cvt_halfraw_to_fp8(raw, saturation, format);
      from_bfloat16 = 31 * from_bfloat16 + __nv_cvt_bfloat16raw_to_fp8({bits}, saturation, format);
      // Just past a tie, by less than a float can hold.
      const double nudged = __half2float(raw) * (1 + 0x1p-40);
      if (nudged != nudged) continue;
      from_double = 31 * from_double + __nv_cvt_double_to_fp8(nudged, saturation, format);
    }
    put(from_half); put(from_bfloat16); put(from_double);
  }
  Fp8 code;
  code.__x = rows.column;
  put(float(code)); put(double(code)); put(float(__half(code))); put(float(__nv_bfloat16(code)));
  put(int(code)); put(unsigned(code)); put((signed char)code); put((unsigned short)code);
  put((long long)code); put(bool(code));
  put(Fp8(5 * rows.column - 600).__x); put(Fp8(1ull << rows.column % 64).__x);
}

__host__ __device__ void both_formats(Rows rows) {
  convert<__nv_fp8_e4m3>(rows, __NV_E4M3);
  convert<__nv_fp8_e5m2>(rows, __NV_E5M2);
  const __half2 halves = __floats2half2_rn(rows.column * 3.3f, -1.0f / (1 + rows.column));
  put(__nv_fp8x4_e4m3(halves, __hneg2(halves)).__x);
  put(__nv_fp8x2_e5m2(make_double2(rows.column * 1e3, 1e-5)).__x);
}

__global__ void on_device(Table* table) { both_formats({table, int(threadIdx.x)}); }

int main(int argc, char**) {
  is_verbose = argc > 1;
  report("device", [](Table* table) { on_device<<<1, COLUMNS>>>(table); });
  report_on_host("host", both_formats);
}
