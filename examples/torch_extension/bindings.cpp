#include <torch/extension.h>

at::Tensor rms_norm(const at::Tensor& x, const at::Tensor& weight, double epsilon);

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) {
  module.def("rms_norm", &rms_norm, "RMS normalisation over the last axis");
}
