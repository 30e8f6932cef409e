"""The statements that turn an entry point's arguments into a problem and run it."""

import re
from collections.abc import Iterable, Iterator, Mapping

from fa4port import templates
from fa4port.findings import Finding
from fa4port.manifest.attention import AttentionEntry, Dtype, DtypeSwitch, Roles, Strides
from fa4port.routes.kernels import KernelSet
from fa4port.routes.problem import MEMBERS
from fa4port.syntax.source import SourceFile

CALL = "fa4port_call"
_CUDA_NAME = re.compile(r"(?<![\w.])(?<!->)(cuda[A-Z]|(__)?nv_)\w+")


Renames = Mapping[str, tuple[str, tuple[str, ...]]]
"""What each CUDA name becomes, and the helper headers that provide it."""


def renames_in(findings: Iterable[Finding], sources: Mapping[str, SourceFile]) -> Renames:
    """The rules' own renames, which the manifest's expressions need as the sources do."""
    renames = {}
    for finding in findings:
        for edit in finding.edits:
            old = sources[finding.span.path].text[edit.start : edit.end]
            if _CUDA_NAME.fullmatch(old):
                renames[old] = edit.text, finding.helpers
    return renames


def render_adapter(
    entry: AttentionEntry, kernels: KernelSet, renames: Renames
) -> tuple[str, tuple[str, ...]]:
    """The statements, starting with a line end, and the helper headers that they need."""
    roles = entry.roles
    text = templates.render(
        "attention/adapter.j2",
        entry=entry,
        set=kernels,
        call=CALL,
        assignments=[*_plain_members(entry), *_dtypes(roles), *_strides(roles)],
        failures=entry.returns.model_dump(exclude={"ok", "error"}, exclude_none=True),
    )
    helpers: set[str] = set()

    def port_name(match: re.Match[str]) -> str:
        # Error codes and default streams need not occur in the sources.
        name, headers = renames.get(match[0], (match[0].replace("cuda", "hip", 1), ()))
        helpers.update(headers)
        return name

    return _CUDA_NAME.sub(port_name, text.rstrip("\n")), tuple(sorted(helpers))


def _plain_members(entry: AttentionEntry) -> Iterator[tuple[str, str]]:
    roles = entry.roles
    defaults = {
        "heads_kv": f"{CALL}.heads_q",
        "window_left": "-1",
        "window_right": "-1",
        "softmax_scale": f"1.0f / std::sqrt(float({CALL}.head_dim))",
    }
    if roles.block_table:
        defaults["page_size"] = str(entry.tuning.page_size)
    if roles.q_descale or roles.k_descale or roles.v_descale:
        defaults |= {"descale_batch_stride": f"{CALL}.heads_kv", "descale_head_stride": "1"}
    for member in MEMBERS:
        if member.name.endswith(("dtype", "_strides")):
            continue
        value = getattr(roles, member.name) or defaults.get(member.name)
        if value is None:
            continue
        # A cast admits a void pointer, and still refuses a pointer to another type.
        is_typed_pointer = member.c_type.endswith("*") and "void" not in member.c_type
        yield member.name, f"static_cast<{member.c_type}>({value})" if is_typed_pointer else value


def _dtypes(roles: Roles) -> Iterator[tuple[str, str]]:
    yield "dtype", _dtype(roles.dtype)
    yield "kv_dtype", _dtype(roles.kv_dtype) if roles.kv_dtype else f"{CALL}.dtype"
    yield "out_dtype", _dtype(roles.out_dtype) if roles.out_dtype else f"{CALL}.dtype"


def _dtype(role: Dtype | DtypeSwitch) -> str:
    if not isinstance(role, DtypeSwitch):
        return f"FA4PORT_DTYPE_{role.upper()}"
    choices = [
        f"{_operand(role.switch)} == {_operand(value)} ? {_dtype(dtype)}"
        for value, dtype in role.cases.items()
    ]
    return "\n        : ".join([*choices, "FA4PORT_DTYPE_NONE"])


def _operand(expression: str) -> str:
    return expression if re.fullmatch(r"(\w|\.|->|::)+", expression) else f"({expression})"


def _strides(roles: Roles) -> Iterator[tuple[str, str]]:
    keys = f"{CALL}.seqlen_k"
    if roles.block_table:
        keys = f"{CALL}.block_table ? {CALL}.page_size : {keys}"
    query_axes = (f"{CALL}.batch", f"{CALL}.seqlen_q", f"{CALL}.heads_q")
    key_axes = (f"{CALL}.batch", keys, f"{CALL}.heads_kv")
    width = f"{CALL}.head_dim"
    yield "q_strides", _layout(roles.q_layout, *query_axes, width)
    yield "k_strides", _layout(roles.k_layout, *key_axes, width)
    for name, layout, like, axes in (
        ("v_strides", roles.v_layout, "k_strides", key_axes),
        ("out_strides", roles.out_layout, "q_strides", query_axes),
    ):
        yield name, _layout(layout, *axes, width) if layout else f"{CALL}.{like}"
    if roles.lse:
        batch, tokens, heads = query_axes
        if roles.cu_seqlens_q and roles.total_q:
            tokens = f"{CALL}.cu_seqlens_q ? {_operand(roles.total_q)} : {tokens}"
        lse = roles.lse_layout
        dense = lse if isinstance(lse, Strides) else f"{lse}d"
        yield "lse_strides", _layout(dense, batch, tokens, heads, "1")


def _layout(layout: str | Strides, batch: str, tokens: str, heads: str, width: str) -> str:
    if isinstance(layout, Strides):
        strides = (f"int64_t({stride})" for stride in (layout.batch, layout.token, layout.head))
        return "{\n        " + ",\n        ".join(strides) + "}"
    return f"fa4port::attention::{layout}(\n        {batch}, {tokens},\n        {heads}, {width})"
