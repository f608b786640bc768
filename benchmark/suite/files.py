"""A suite's YAML file, as plain text values."""

from pathlib import Path
from typing import Any

import yaml

from benchmark.errors import InputError

MAX_SUITE_BYTES = 100_000


class _Loader(yaml.BaseLoader):
    """A loader that leaves every value as text, like a flag's, and refuses a repeated key."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            raise yaml.YAMLError(f"aliases (*name) are not supported, line {self.line + 1}")
        return super().compose_node(parent, index)

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if key.value in seen[:index]:
                raise yaml.YAMLError(f"{key.value!r} is repeated on line {key.start_mark.line + 1}")
        return super().construct_mapping(node, deep)


def read_keys(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_SUITE_BYTES:
            raise InputError(f"{path} is over {MAX_SUITE_BYTES:,} bytes, too large for a suite.")
        with path.open("rb") as file:
            content = yaml.load(file, _Loader)
    except OSError as error:
        raise InputError(
            f"cannot read the suite {path}: {error.strerror}. Check the path."
        ) from None
    except (yaml.YAMLError, RecursionError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"{path} is not valid YAML: {cause}. Correct it and run again.") from None
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold `key: value` lines, such as `methods: [m2, adgm]`.")
    return content
