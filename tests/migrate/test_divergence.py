import pytest

PRELUDE = """#define FULL 0xffffffffu
__device__ int swap(int v) { return __shfl_xor_sync(FULL, v, 1); }
struct Lock { int held; __device__ void take() { while (atomicExch(&held, 1)) {} } };
"""
LANE = "int lane = threadIdx.x % 32;"
SHUFFLE = "v = __shfl_sync(FULL, v, 0);"
SPIN = "while (atomicCAS(p, 0, 1) != 0) {}"


@pytest.fixture
def blockers(port):
    def of(body, block=64):
        kernel = f"__global__ void k(int* p, int v, Lock* lock) {{ {LANE} {body} }}"
        return port(f"{PRELUDE}{kernel}\nvoid f() {{ k<<<2, {block}>>>(0, 0, 0); }}").blockers

    return of


@pytest.mark.parametrize(
    "body",
    [
        f"if (threadIdx.x % 2) {{ {SHUFFLE} }} else {{ {SHUFFLE} }}",
        "if (lane < 16) { *p = 1; __syncwarp(); } else { __syncwarp(); v = *p; }",
        "int i = blockIdx.x * blockDim.x + threadIdx.x; if (i & 4) v = swap(v); else v = swap(1);",
        f"if (lane == 0) {{ {SHUFFLE} return; }} {SHUFFLE}",
    ],
)
def test_a_collective_that_lanes_reach_apart_is_reported(blockers, body):
    assert blockers(body) == ["warp-divergence"]


@pytest.mark.parametrize(
    "body",
    [
        f"if (threadIdx.x / 32 == 1) {{ {SHUFFLE} }} else {{ {SHUFFLE} }}",
        f"if (threadIdx.x < 32) {{ {SHUFFLE} }} else {{ {SHUFFLE} }}",
        f"if (v) {{ {SHUFFLE} }} else {{ {SHUFFLE} }}",
        "if (lane < 16) v = __shfl_sync(0xffff, v, 0); else v = __shfl_sync(0xffff0000, v, 16);",
        f"if (lane == 0) {SPIN}",
        f"if (threadIdx.x != 0) return; {SPIN}",
        "if (!lane) lock->take();",
        "while (atomicCAS(p, 1, 1) != 1) {}",
        "while (atomicCAS(p, v, v + 1) != v) v = *p;",
        "while (!v) { if (atomicCAS(p, 0, 1) == 0) { v = 1; atomicExch(p, 0); } }",
    ],
)
def test_lanes_that_stay_together_or_act_alone_are_not(blockers, body):
    assert blockers(body) == []


@pytest.mark.parametrize("body", [SPIN, f"if (lane < 2) {SPIN}", "lock->take();"])
def test_a_lock_that_lanes_compete_for_is_reported(blockers, body):
    assert blockers(body) == ["warp-lock"]
    assert blockers(body, block=1) == []
