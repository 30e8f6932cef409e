import pytest

from fa4port.errors import BadInput

NAMED = 'asm volatile("bar.sync 1, 64;");'
WAITING = f"__global__ void waits(int* p) {{ p[threadIdx.x] = 1; {NAMED} }}\n"
PLAIN = "__global__ void plain(int* p) { p[threadIdx.x] = 1; __syncthreads(); }\n"


@pytest.mark.parametrize(
    "body",
    [
        NAMED,
        "__shared__ volatile int flag; while (flag == 0) {}",
        "while (*(volatile int*)p == 0) {}",
        "if (threadIdx.x % 32 == 0) while (atomicCAS(p, 0, 1) != 0) {}",
        "while (atomicAdd(p, 0) < 2) {}",
        "int seen; do { seen = atomicExch(p, 1); } while (seen);",
        "for (; *(volatile int*)p == 0;) {}",
        "cuda::atomic_ref<int> flag(*p); flag.wait(0);",
        "int w{threadIdx.x / 32}; for (int i = 0; i < w; i++) __syncthreads(); __syncthreads();",
        "for (;;) { if (__ldcv(p)) break; }",
        "if (threadIdx.x < 32) { __syncthreads(); } else { __syncthreads(); }",
        "int warp = threadIdx.x / 32; if (warp == 0) { __syncthreads(); return; } __syncthreads();",
        "switch (threadIdx.x / 32) { case 0: __syncthreads(); break; default: __syncthreads(); }",
        "__shared__ cuda::barrier<cuda::thread_scope_block> b; b.arrive_and_wait();",
    ],
)
def test_kernels_whose_warps_may_wait_are_spread(port, body):
    ported = port(f"__global__ void k(int* p) {{ {body} }}\n{PLAIN}")
    assert ported.spread == ["k"]
    assert "because of" in ported.found("wavefront-spread")[0].message
    assert ported.text().count("FA4PORT_SPREAD_KERNEL") == 1


@pytest.mark.parametrize(
    "body",
    [
        "*p = __shfl_xor_sync(~0u, *p, 1); __syncthreads();",
        "if (blockIdx.x) { __syncthreads(); } else { __syncthreads(); }",
        "if (threadIdx.x == 0) { *p = 1; } __syncthreads(); __syncthreads();",
        "int old, was; do { was = old; old = atomicCAS(p, was, was + 1); } while (was != old);",
        "volatile int* v = p; for (int i = 0; i < 4; i++) v[i] += v[i + 1];",
    ],
)
def test_other_kernels_are_packed(port, body):
    ported = port(f"__global__ void k(int* p) {{ {body} }}")
    assert ported.spread == []
    assert "two warps a wavefront, since" in ported.found("wavefront")[0].message


@pytest.mark.parametrize(
    ("launch", "expected"),
    [
        ("waits<<<1, 64>>>(p);", "<<<1, fa4port::spread_block(64)>>>"),
        (
            "::waits<< <f<1, 2>(), dim3(8, 8), 0, s>> >(p);",
            ", fa4port::spread_block(dim3(8, 8)), 0",
        ),
        ("waits<<<1, {8, 8}>>>(p);", "fa4port::spread_block(dim3{8, 8})"),
        ("cudaLaunchKernel((void*)waits, 1, n, a, 0, 0);", "1, fa4port::spread_block(n), a"),
        ("cudaLaunchCooperativeKernel((void*)&waits, 1, n, a);", "fa4port::spread_block(n)"),
        ("cudaLaunchKernelEx(&config, waits, p);", "(fa4port::spread_config(&config), waits"),
        ("cudaOccupancyMaxPotentialBlockSize(&a, &b, waits);", ", 0, fa4port::spread_limit(0))"),
        ("auto plain = waits; plain<<<1, n>>>(p);", "fa4port::spread_block(n)"),
        ("\n#define GO(k, n) k<<<1, n>>>(p)\nGO(waits, 64);", "k<<<1, fa4port::spread_block(n)>>>"),
        ("\n#define WITH(n) <<<1, n>>>\nwaits WITH(64)(p);", "<<<1, fa4port::spread_block(n)>>>"),
    ],
)
def test_every_form_of_launch_doubles_the_block(port, launch, expected):
    ported = port(f"{WAITING}{PLAIN}void a() {{ {launch} }}\nvoid b() {{ plain<<<1, 1024>>>(0); }}")
    assert expected in ported.text()
    assert "plain<<<1, 1024>>>" in ported.text()
    assert ported.blockers == []


@pytest.mark.parametrize(
    "tie",
    [
        "__device__ int id() { return threadIdx.x; }\n"
        f"__global__ void waits() {{ id(); {NAMED} }}\n__global__ void plain() {{ id(); }}",
        f"{WAITING}{PLAIN}void f(bool b) {{ (b ? waits : plain)<<<1, 64>>>(0); }}",
        f"{WAITING}{PLAIN}"
        f"struct Op {{ __device__ int operator()() {{ return threadIdx.x; }} }};\nOp op;",
    ],
)
def test_kernels_that_share_code_or_launches_share_a_mode(port, tie):
    assert port(tie).spread == ["plain", "waits"]


def test_only_functions_that_read_the_mode_are_marked(port):
    ported = port(
        "#define TID threadIdx.x\n__device__ int id() { return TID; }\n"
        "__device__ int twice(int a) { return 2 * a; }\n"
        f"__global__ void __launch_bounds__(64, 2) k() {{ twice(id()); {NAMED} }}\n"
        "__global__ void plain() { twice(TID); }"
    )
    assert ported.spread == ["k"]
    assert "int id() { FA4PORT_SPREAD_FUNCTION; return TID; }" in ported.text()
    assert "int twice(int a) { return" in ported.text()
    assert "__launch_bounds__(fa4port::spread_bound(64)) k" in ported.text()


@pytest.mark.parametrize(
    ("launch", "options"),
    [
        ("waits<<<1, 64>>>(0);", {"wavefront": "64"}),
        ("const int n = 32; dim3 block(n, n); waits<<<1, block>>>(0);", {}),
        ("\n#define SHAPE 1, 64\nwaits<<<SHAPE>>>(0);", {}),
        ("cudaKernelNodeParams node; node.func = (void*)waits;", {}),
    ],
)
def test_a_kernel_that_cannot_be_spread_is_reported(port, launch, options):
    assert port(f"{WAITING}void f() {{ {launch} }}", **options).blockers == ["wavefront-conflict"]


def test_wavefront_32_spreads_everything_but_not_on_a_32_lane_gpu(port):
    assert port(PLAIN, wavefront="32").spread == ["plain"]
    native = port(WAITING, target="gfx1100")
    assert native.spread == []
    assert "FA4PORT_NAMED_BARRIERS;" in native.text()
    with pytest.raises(BadInput, match="32 lanes"):
        port(PLAIN, target="gfx1100", wavefront="64")


def test_the_mode_reaches_code_outside_function_bodies(port):
    ported = port(
        "#define TID threadIdx.x\nnamespace cg = cooperative_groups;\n"
        "struct S { __device__ S() : id(TID), block(cg::this_thread_block()) {} };\n"
        f"__global__ void k() {{ S s; {NAMED} }}\n"
        "void f() { dim3 blockDim; apply([=] __device__(int) { return threadIdx.x; }); }"
    )
    assert "#define TID fa4port::spread::threadIdx.x" in ported.text()
    assert "spread_all = true" in ported.text("fa4port/config.h")
    assert "dim3 blockDim; apply([=] __device__(int) { FA4PORT_SPREAD_FUNCTION;" in ported.text()


def test_kernels_that_macros_define_are_spread_too(port):
    ported = port(
        f"#define DEFINE(T) __global__ void k_##T() {{ {NAMED} }}\nDEFINE(int)\n"
        "void f() { k_int<<<1, 64>>>(); }"
    )
    assert "k_##T() { FA4PORT_SPREAD_KERNEL;" in ported.text()
    assert "void f() { k_int<<<1, fa4port::spread_block(64)>>>" in ported.text()
    assert ported.blockers == []
