"""The manifest as a whole."""

from collections import Counter
from typing import Annotated, Any

from pydantic import Field, field_validator, model_validator

from fa4port.manifest.attention import AttentionEntry
from fa4port.manifest.base import Reason, Section
from fa4port.manifest.cases import Case
from fa4port.manifest.placeholders import filled_size
from fa4port.manifest.yaml_text import MAX_VALUES

MANIFEST_VERSION = 1
Share = Annotated[float, Field(ge=0, le=1)]


class Waiver(Section):
    rule: str
    """A rule code, as `fa4port rules` lists them."""
    reason: Reason
    file: str = "*"
    """A pattern for the source's path."""
    line: int | None = Field(default=None, gt=0)


class Thresholds(Section):
    """Limits that `profile` and `gate` enforce. Those left out are not checked."""

    coalescing: Share | None = None
    """The least share of the bytes in the 128-byte lines touched that a kernel asks for."""
    spills: int | None = Field(default=None, ge=0)
    """The most spilled registers in a kernel."""
    peak_memory: Share | None = None
    """The largest share of the target's memory in use."""
    gpu_use: Share | None = None
    """The least share of time that the GPU is busy. It needs hardware."""
    baseline_speed: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    """The least speed as a share of Composable Kernel's FlashAttention-2."""
    kernel_coverage: Share | None = None
    """The least share of the port's kernels that the cases launch. Only `gate` checks it."""

    @property
    def of_cost(self) -> dict[str, float]:
        """The limits that need a profile."""
        return self.model_dump(exclude={"kernel_coverage"}, exclude_none=True)


class Manifest(Section):
    version: int = Field(default=MANIFEST_VERSION, ge=1, le=MANIFEST_VERSION)
    only: list[str] = Field(default_factory=list)
    """Patterns for the sources or folders that `migrate` ports, with what they include."""
    include_dirs: list[str] = Field(default_factory=list)
    defines: list[str] = Field(default_factory=list)
    """NAME or NAME=VALUE."""
    nvcc_flags: list[str] = Field(default_factory=list)
    """`record` passes them to nvcc, and `migrate` translates them."""
    attention: list[AttentionEntry] = Field(default_factory=list)
    waivers: list[Waiver] = Field(default_factory=list)
    thresholds: Thresholds = Thresholds()
    cases: list[Case] = Field(default_factory=list)

    @model_validator(mode="before")
    @classmethod
    def _drop_anchors_and_blanks(cls, data: Any) -> Any:
        """`x-` keys are places to put YAML anchors, and an empty section is an absent one."""
        if not isinstance(data, dict):
            return data
        return {
            key: value
            for key, value in data.items()
            if not str(key).startswith("x-") and (value is not None or key not in cls.model_fields)
        }

    @field_validator("cases", mode="before")
    @classmethod
    def _placeholders_stay_within_the_limit(cls, cases: Any) -> Any:
        if isinstance(cases, list) and sum(map(filled_size, cases)) > MAX_VALUES:
            raise ValueError(f"`let` expands to more than the limit of {MAX_VALUES} values")
        return cases

    @field_validator("cases")
    @classmethod
    def _names_differ(cls, cases: list[Case]) -> list[Case]:
        # Goldens are named after cases, and some file systems ignore case.
        for name, count in Counter(case.name.lower() for case in cases).items():
            if count > 1:
                raise ValueError(f"{count} cases are named {name!r}")
        return cases
