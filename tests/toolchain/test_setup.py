import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from commands import REPOSITORY, fa4port
from recorded_programs import check_port

from fa4port.errors import Missing
from fa4port.files import cached_folder, finished_folder
from fa4port.targets import get_target
from fa4port.toolchain import conda, debian, ensure_toolchain, find_toolchain
from fa4port.toolchain.compiler import CompileError, compile_object
from fa4port.toolchain.discovery import LLVM_FOLDER, rocm_problem


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FA4PORT_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("ROCM_PATH", str(tmp_path / "rocm"))
    return tmp_path


def lay_out_rocm(root, major, minor):
    for name in ("lib/llvm/bin/clang++", "amdgcn/bitcode/ocml.bc", "include/hip/hip_version.h"):
        (root / name).parent.mkdir(parents=True)
        (root / name).write_text(
            f"#define HIP_VERSION_MAJOR {major}\n#define HIP_VERSION_MINOR {minor}\n"
        )


def test_an_interrupted_install_starts_afresh(empty_cache):
    def interrupted(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached_folder("part", interrupted)
    assert finished_folder("part") is None
    folder = cached_folder("part", lambda folder: (folder / "whole").touch())
    assert [path.name for path in folder.glob("[!.]*")] == ["whole"]


def test_installs_started_together_fill_the_folder_once(empty_cache):
    fills = []

    def fill(folder):
        time.sleep(0.1)
        fills.append(folder)

    with ThreadPoolExecutor(4) as pool:
        folders = set(pool.map(lambda _: cached_folder("part", fill), range(4)))
    assert list(folders) == fills


@pytest.mark.parametrize("version", [(6, 2), (7, 11)])
def test_an_installed_rocm_is_used(empty_cache, version):
    lay_out_rocm(empty_cache / "rocm", *version)
    found = find_toolchain()
    assert (found.hip_version, found.clang) == (version, empty_cache / "rocm/lib/llvm/bin/clang++")


@pytest.mark.parametrize("version", [(5, 7), (6, 1), (8, 0)])
def test_a_rocm_out_of_range_is_passed_over_with_the_reason(empty_cache, version):
    lay_out_rocm(empty_cache / "rocm", *version)
    assert find_toolchain() is None
    assert "outside 6.2 to 7.x" in rocm_problem(empty_cache / "rocm")


def test_doctor_says_how_to_get_the_toolchain_and_installs_nothing(empty_cache):
    assert "`fa4port setup` installs it" in fa4port("doctor", cwd=empty_cache, expect=3).said
    assert not (empty_cache / "cache").exists()


def test_the_users_conda_mirror_is_asked_and_its_failure_explained(tmp_path, monkeypatch):
    mirror = tmp_path / "empty-mirror"
    (tmp_path / "condarc").write_text(f"channel_alias: {mirror.as_uri()}\n")
    monkeypatch.delenv("CONDA_CHANNEL_ALIAS", raising=False)
    monkeypatch.setenv("CONDARC", str(tmp_path / "condarc"))
    with pytest.raises(Missing, match=r"(?s)empty-mirror.*CONDA_CHANNEL_ALIAS"):
        conda.install(["lld"], tmp_path)


def test_objects_are_cached_by_content_with_the_headers_of_both_passes(toolchain, tmp_path):
    def build(name, header):
        folder = tmp_path / name
        folder.mkdir()
        (folder / "device é.h").write_text(header)
        (folder / "unit.hip").write_text(
            f'// {tmp_path}\n#ifdef __HIP_DEVICE_COMPILE__\n#include "device é.h"\n#endif\n'
        )
        return compile_object(toolchain, folder / "unit.hip", get_target("gfx942"), ["-nogpuinc"])

    assert not build("first", "").cached
    assert build("copy", "").cached
    with pytest.raises(CompileError, match="planted"):
        build("changed", "#error planted")


@pytest.mark.heavy
def test_the_recipe_for_other_distributions_runs_ports(toolchain, tmp_path, monkeypatch):
    monkeypatch.setattr(debian, "find_mirror", lambda: None)
    monkeypatch.setenv("FA4PORT_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("ROCM_PATH", str(tmp_path / "no rocm"))
    cached_folder(LLVM_FOLDER, lambda folder: (folder / "bin").symlink_to(toolchain.llvm_bin))
    assert ensure_toolchain().hip_version == (6, 2)
    for name in ("host_memcpy2d_pitch", "attn_flash_mma_causal"):
        (tmp_path / name).mkdir()
        check_port(REPOSITORY / f"tests/conformance/cases/{name}.cu", tmp_path / name)
