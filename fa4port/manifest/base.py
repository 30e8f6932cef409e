"""What all parts of the manifest share."""

from pathlib import PurePosixPath
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, use_attribute_docstrings=True
    )


def _inside_tree(text: str) -> str:
    path = PurePosixPath(text.replace("\\", "/"))
    if path.is_absolute() or ".." in path.parts or not path.parts:
        raise ValueError("must be a relative path that stays inside the folder")
    return str(path)


InnerPath = Annotated[str, AfterValidator(_inside_tree)]
Reason = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
