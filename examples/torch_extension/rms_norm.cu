#include <ATen/Dispatch.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/empty_like.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>

#include "kernel.cuh"

at::Tensor rms_norm(const at::Tensor& x, const at::Tensor& weight, double epsilon) {
  TORCH_CHECK(x.is_cuda() && weight.device() == x.device(), "the tensors must be on one GPU");
  TORCH_CHECK(x.is_contiguous() && weight.is_contiguous(), "the tensors must be contiguous");
  TORCH_CHECK(weight.numel() == x.size(-1), "weight must be as long as a row of x");
  const c10::cuda::CUDAGuard guard(x.device());
  const cudaStream_t stream = c10::cuda::getCurrentCUDAStream();
  at::Tensor out = at::empty_like(x);
  if (x.numel() == 0) return out;

  const int width = x.size(-1);
  AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, x.scalar_type(), "rms_norm", [&] {
    rms_norm_kernel<<<x.numel() / width, kThreads, 0, stream>>>(
        x.data_ptr<scalar_t>(), weight.data_ptr<scalar_t>(), out.data_ptr<scalar_t>(), width,
        float(epsilon));
  });
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return out;
}
