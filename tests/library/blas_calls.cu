// Prints, as "name: values", the inputs and the results of cuBLAS calls. test_blas.py knows what
// each should give. With an argument, it makes one call that must stop the program.
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda_bf16.h>
#include <nvml.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cuda/cmath>
#include <string>

#define OK(call) \
  if (const int status = (call)) printf("%s gave %d\n", #call, status), exit(1)

constexpr int kCount = 96, m = 3, n = 4, k = 5, ld = 6, kStride = 36;
constexpr cublasOperation_t N = CUBLAS_OP_N, T = CUBLAS_OP_T;

// Eighths, which every type holds exactly; integers get the numerators.
template <class E>
E* filled(int seed) {
  E* all;
  cudaMallocManaged(&all, kCount * sizeof(E));
  for (int i = 0; i < kCount; ++i) {
    all[i] = E(float((i * i + seed * i + seed) % 23 - 11) / (std::is_integral_v<E> ? 1 : 8));
  }
  return all;
}

template <class E>
void show(const std::string& name, const E* values, int count = kCount) {
  cudaDeviceSynchronize();
  printf("%s:", name.c_str());
  for (int i = 0; i < count; ++i) {
    if constexpr (std::is_arithmetic_v<E>) printf(" %.17g", double(values[i]));
    else printf(" %.17g", double(float(values[i])));
  }
  printf("\n");
}

cublasHandle_t h;
const float alpha = 0.5f, beta = -2, zero = 0;
float *a, *b, *c;
float* fresh() { return c = filled<float>(3); }

template <class In, class Out, class Scalar>
void gemm_ex(const char* name, cudaDataType in, cudaDataType out, cublasComputeType_t compute) {
  const Scalar two = 2, minus_one = -1;
  Out* result = filled<Out>(3);
  OK(cublasGemmStridedBatchedEx(h, T, N, m, n, k, &two, filled<In>(1), in, ld, kStride,
                                filled<In>(2), in, ld, 0, &minus_one, result, out, ld, kStride, 2,
                                compute, CUBLAS_GEMM_DEFAULT));
  show(name, result);
}

void gemms() {
  for (const auto op_a : {N, T}) {
    for (const auto op_b : {N, T}) {
      OK(cublasSgemm(h, op_a, op_b, m, n, k, &alpha, a, ld, b, ld, &beta, fresh(), ld));
      show(std::string("gemm ") + "NT"[op_a == T] + "NT"[op_b == T], c);
    }
  }
  fresh()[0] = NAN;
  OK(cublasSgemm(h, N, N, m, n, k, &alpha, a, ld, b, ld, &zero, c, ld));
  show("beta zero", c);
  OK(cublasSgemm(h, N, N, m, n, k, &zero, nullptr, ld, nullptr, ld, &beta, fresh(), ld));
  show("alpha zero", c);
  OK(cublasSgemm(h, N, N, m, n, 0, &alpha, a, ld, b, ld, &beta, fresh(), ld));
  show("no terms", c);

  float** pointers;
  cudaMallocManaged(&pointers, 6 * sizeof(float*));
  fresh();
  int i = 0;
  for (float* matrix : {a + kStride, a, b, b, c, c + kStride}) pointers[i++] = matrix;
  OK(cublasSgemmBatched(h, N, N, m, n, k, &alpha, pointers, ld, pointers + 2, ld, &beta,
                        pointers + 4, ld, 2));
  show("batched", c);

  gemm_ex<half, half, half>("ex f16", CUDA_R_16F, CUDA_R_16F, CUBLAS_COMPUTE_16F);
  gemm_ex<nv_bfloat16, nv_bfloat16, float>("ex bf16", CUDA_R_16BF, CUDA_R_16BF, CUBLAS_COMPUTE_32F);
  gemm_ex<half, float, float>("ex mixed", CUDA_R_16F, CUDA_R_32F, CUBLAS_COMPUTE_32F);
  gemm_ex<float, float, float>("ex tf32", CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F_FAST_TF32);
  gemm_ex<double, double, double>("ex f64", CUDA_R_64F, CUDA_R_64F, CUBLAS_COMPUTE_64F);
  gemm_ex<int8_t, int, int>("ex int8", CUDA_R_8I, CUDA_R_32I, CUBLAS_COMPUTE_32I);

  const cuComplex factor = {1, 2};
  OK(cublasCgemm(h, CUBLAS_OP_C, N, m, n, k, &factor, (cuComplex*)a, ld, (cuComplex*)b, ld, &factor,
                 (cuComplex*)fresh(), ld));
  show("complex", c);
  OK(cublasSgeam(h, T, N, m, n, &alpha, a, ld, &beta, b, ld, fresh(), ld));
  show("geam", c);
}

void vectors() {
  OK(cublasSgemv(h, T, m, n, &alpha, a, ld, b, 2, &beta, fresh(), -1));
  show("gemv", c);
  OK(cublasSger(h, m, n, &alpha, a, 1, b, 2, fresh(), ld));
  show("ger", c);
  OK(cublasSaxpy(h, 7, &alpha, a, -2, fresh(), 3));
  OK(cublasSscal(h, 4, &beta, c + 30, 2));
  OK(cublasScopy(h, 3, b, 2, c + 40, 1));
  OK(cublasSswap(h, 2, c + 50, 1, c + 60, 1));
  OK(cublasSetVector(2, sizeof(float), b, 3, c + 70, 2));
  show("updates", c);
  float sums[3];
  OK(cublasSdot(h, 9, a, 1, b, 2, sums));
  OK(cublasSnrm2(h, 9, a, 2, sums + 1));
  OK(cublasSasum(h, 9, a, 1, sums + 2));
  show("sums", sums, 3);
  int places[2];
  OK(cublasIsamax(h, kCount, a, 1, places));
  OK(cublasIsamin(h, kCount, a, 1, places + 1));
  show("places", places, 2);
}

// The scalar is on the device, and changes between the capture and the two launches.
void graph() {
  cudaStream_t stream;
  cudaGraph_t captured;
  cudaGraphExec_t executable;
  float* factor = filled<float>(4);
  fresh();
  OK(cudaStreamCreate(&stream));
  OK(cublasSetStream(h, stream));
  OK(cublasSetPointerMode(h, CUBLAS_POINTER_MODE_DEVICE));
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  OK(cublasSaxpy(h, kCount, factor, a, 1, c, 1));
  OK(cudaStreamEndCapture(stream, &captured));
  OK(cudaGraphInstantiate(&executable, captured, nullptr, nullptr, 0));
  *factor = 3;
  for (int i = 0; i < 2; ++i) OK(cudaGraphLaunch(executable, stream));
  show("graph", c);
}

void lt(const std::string& name, cublasLtEpilogue_t epilogue, int batches = 1,
        cublasLtOrder_t order = CUBLASLT_ORDER_COL) {
  cublasLtHandle_t handle;
  cublasLtMatmulDesc_t matmul;
  cublasLtMatrixLayout_t layouts[3];
  cublasLtMatmulPreference_t preference;
  cublasLtMatmulHeuristicResult_t best;
  float *bias = filled<float>(4), *aux = filled<float>(5), *d = filled<float>(6);
  const int64_t aux_leading = 8, stride = kStride;
  const cudaDataType type = CUDA_R_32F, other = CUDA_R_16F;
  OK(cublasLtCreate(&handle));
  OK(cublasLtMatmulDescCreate(&matmul, CUBLAS_COMPUTE_32F, type));
  const auto set = [&](auto attribute, auto value) {
    return cublasLtMatmulDescSetAttribute(matmul, attribute, &value, sizeof value);
  };
  OK(set(CUBLASLT_MATMUL_DESC_SCALE_TYPE, type));
  OK(set(CUBLASLT_MATMUL_DESC_SCALE_TYPE, other) != CUBLAS_STATUS_NOT_SUPPORTED);
  OK(set(CUBLASLT_MATMUL_DESC_TRANSA, T));
  OK(set(CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue));
  OK(set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias));
  OK(set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, aux));
  OK(set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD, aux_leading));
  OK(cublasLtMatrixLayoutCreate(layouts, type, k, m, ld));
  OK(cublasLtMatrixLayoutCreate(layouts + 1, type, k, n, ld));
  OK(cublasLtMatrixLayoutCreate(layouts + 2, type, m, n, ld));
  for (const auto layout : layouts) {
    const auto describe = [&](auto attribute, auto value) {
      return cublasLtMatrixLayoutSetAttribute(layout, attribute, &value, sizeof value);
    };
    OK(describe(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, batches));
    OK(describe(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, stride));
    OK(describe(CUBLASLT_MATRIX_LAYOUT_ORDER, order));
  }
  int found;
  OK(cublasLtMatmulPreferenceCreate(&preference));
  OK(cublasLtMatmulAlgoGetHeuristic(handle, matmul, layouts[0], layouts[1], layouts[2], layouts[2],
                                    preference, 1, &best, &found));
  OK(cublasLtMatmul(handle, matmul, &alpha, a, layouts[0], b, layouts[1], &beta, fresh(),
                    layouts[2], d, layouts[2], &best.algo, nullptr, 0, 0));
  OK(cublasLtMatmulDescDestroy(matmul));
  show("lt " + name, d), show("bias " + name, bias), show("aux " + name, aux);
}

template <class Integer>
__host__ __device__ int wrong_quotients() {
  constexpr Integer most = cuda::std::numeric_limits<Integer>::max();
  const Integer values[] = {1, 2, 3, 7, 64, 641, most / 2, most / 2 + 1, most - 1, most};
  int wrong = 0;
  for (const Integer divisor : values) {
    const cuda::fast_mod_div<Integer> fast(divisor);
    for (const Integer x : values) {
      const auto [quotient, rest] = cuda::div(x, fast);
      wrong += quotient != x / divisor || rest != x % divisor || Integer(0) / fast != 0;
    }
  }
  return wrong;
}

__global__ void divide(int* wrong) {
  *wrong = wrong_quotients<int>() + wrong_quotients<uint64_t>();
}

// libcu++'s fields, in which a captured launch holds it.
static_assert(sizeof(cuda::fast_mod_div<unsigned>) == 16 && sizeof(cuda::fast_mod_div<short>) == 12);

void neighbours() {
  int* wrong = filled<int>(1);
  wrong[1] = wrong_quotients<unsigned>() + wrong_quotients<int64_t>() + wrong_quotients<short>();
  divide<<<1, 1>>>(wrong);
  show("wrong quotients", wrong, 2);

  nvmlDevice_t device;
  nvmlMemory_t memory;
  cudaDeviceProp properties;
  char name[NVML_DEVICE_NAME_BUFFER_SIZE];
  OK(nvmlInit_v2());
  OK(nvmlDeviceGetHandleByIndex(0, &device));
  OK(nvmlDeviceGetName(device, name, sizeof name));
  OK(nvmlDeviceGetMemoryInfo(device, &memory));
  OK(cudaGetDeviceProperties(&properties, 0));
  const int agrees[] = {name == std::string(properties.name),
                        memory.total == properties.totalGlobalMem,
                        nvmlDeviceGetHandleByIndex(1, &device) == NVML_ERROR_INVALID_ARGUMENT};
  show("nvml agrees", agrees, 3);
}

int main(int argc, char** argv) {
  a = filled<float>(1), b = filled<float>(2);
  OK(cublasCreate(&h));
  OK(cublasSetWorkspace(h, filled<float>(7), kCount * sizeof(float)));
  const std::string mistake = argc > 1 ? argv[1] : "";
  if (mistake == "lacking") cublasSrot(h, n, a, 1, b, 1, &alpha, &beta);
  if (mistake == "overrun") cublasSgemm(h, N, N, m, n, k, &alpha, a, ld, b, 32, &beta, fresh(), ld);
  if (mistake == "host") cublasSaxpy(h, 1, &alpha, &beta, 1, b, 1);

  const int refused[] = {
      cublasSgemm(h, T, N, m, n, k, &alpha, a, m, b, ld, &beta, fresh(), ld) ==
          CUBLAS_STATUS_INVALID_VALUE,
      cublasSscal(nullptr, n, &alpha, a, 1) == CUBLAS_STATUS_NOT_INITIALIZED,
      cublasGemmEx(h, N, N, m, n, k, &alpha, a, CUDA_R_16F, ld, b, CUDA_R_32F, ld, &beta, c,
                   CUDA_R_32F, ld, CUBLAS_COMPUTE_32F,
                   CUBLAS_GEMM_DEFAULT) == CUBLAS_STATUS_NOT_SUPPORTED};
  show("refused", refused, 3);
  gemms(), vectors(), graph(), neighbours();
  lt("batches", CUBLASLT_EPILOGUE_DEFAULT, 2);
  lt("rows", CUBLASLT_EPILOGUE_DEFAULT, 1, CUBLASLT_ORDER_ROW);
  lt("relu", CUBLASLT_EPILOGUE_RELU_BIAS);
  lt("gelu", CUBLASLT_EPILOGUE_GELU_AUX_BIAS);
  lt("dgelu", CUBLASLT_EPILOGUE_DGELU_BGRAD);
  lt("bgrada", CUBLASLT_EPILOGUE_BGRADA);
  lt("bgradb", CUBLASLT_EPILOGUE_BGRADB);
}
