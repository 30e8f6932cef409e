import pytest

KERNEL = "__global__ void k() { extern __shared__ char s[]; }\n"
OPT_IN = "cudaFuncSetAttribute(k, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);"


@pytest.mark.parametrize(
    "source",
    [
        "__global__ void k() { __shared__ float a[@][256]; }",
        "__global__ void k() { __shared__ __align__(16) __half a[@][256], b[256 * @]; }",
        "__shared__ int4 g[64 * @];\n__global__ void k() { g[0].x = 1; }",
        "struct S { double a[64 * @]; short b[@][256]; };\n__global__ void k() { __shared__ S s; }",
        "template <class T, int N = 128> __global__ void k() { __shared__ T a[N][@]; }\n"
        "void f() { k<char><<<1, 1>>>(); k<double><<<1, 1>>>(); }",
        KERNEL + "void f() { k<<<1, 1, @ << 10>>>(); }",
        KERNEL + "#define KIB 1024\nvoid f() { size_t n = (size_t)@ * KIB; k<<<1, 1, n>>>(); }",
        KERNEL + f"constexpr int rows = @;\nvoid f() {{ int bytes = rows * 1024; {OPT_IN} }}",
        KERNEL
        + f"void f(int bytes) {{ {OPT_IN} }}\nvoid g() {{ f(1); f(@ * 256 * sizeof(int)); }}",
        KERNEL + "template <class T, int N> struct Tiles { T a[N][128], b[N * 128]; };\n"
        "template <int N> struct Run { void f() { k<<<1, 1, sizeof(Tiles<int, N>)>>>(); } };\n"
        "void g() { Run<@>().f(); }",
        KERNEL + "#define GO(n) k<<<1, 1, n * 1024>>>()\nvoid f() { GO(@); }",
        KERNEL + "void f() { cudaLaunchKernel((void*)k, 1, 1, 0, std::max(1, @ * 1024), 0); }",
        KERNEL + "template <int N> struct Tile { static constexpr int bytes = N * 1024; };\n"
        "using Chosen = Tile<@>;\nvoid f() { k<<<1, 1, Chosen::bytes>>>(); }",
        KERNEL
        + "constexpr int size(int n) { return n * 1024; }\nvoid f() { k<<<1, 1, size(@)>>>(); }",
        "__global__ void k() { __shared__ char a[40 * 1024]; }\n"
        "void f() { k<<<1, 1, (@ - 40) * 1024>>>(); }",
    ],
)
def test_the_limit_is_the_targets_lds(port, source):
    assert port(source.replace("@", "64")).blockers == []
    too_large = source.replace("@", "65")
    (finding,) = port(too_large).found("shared-memory")
    assert finding.blocks
    assert "66560 bytes" in finding.message
    assert port(too_large, target="gfx950").blockers == []


def test_a_size_that_only_the_run_decides_is_checked_then(port):
    ported = port(KERNEL + f"void f() {{ int bytes = 99999; bytes = rand(); {OPT_IN} }}")
    assert ported.blockers == []
    assert len(ported.found("shared-memory-unknown")) == 1
    assert "fa4port::checked_shared_bytes(bytes)" in ported.text()


def test_a_ceiling_that_no_launch_reaches_is_lowered(port):
    source = KERNEL + f"void f(int n) {{ const int bytes = 98304; {OPT_IN} k<<<1, 1, @>>>(); }}"
    ported = port(source.replace("@", "50000"))
    assert ported.blockers == []
    assert "std::min<long long>(bytes, 50000)" in ported.text()
    assert port(source.replace("@", "n")).blockers == ["shared-memory"]
