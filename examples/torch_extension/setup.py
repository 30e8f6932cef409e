from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

setup(
    name="fused-norm",
    ext_modules=[CUDAExtension("fused_norm", ["bindings.cpp", "rms_norm.cu"])],
    cmdclass={"build_ext": BuildExtension},
)
