"""The lines that `cureport init` leaves for the user to fill in."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cureport.errors import InputError
from cureport.study.loading import MAX_BYTES

MARK = "FILL IN"
BLANK = re.compile(rf"(?P<commented>#\s*)?(?P<key>\w+) = (?P<value>.*?)\s+# {MARK}: (?P<question>.*)")


@contextmanager
def pointing_at_blanks(study: object) -> Iterator[None]:
    """A study file that is refused while it has such lines is refused for them."""
    try:
        yield
    except InputError as error:
        if not isinstance(study, str | Path) or not (blanks := unfilled(Path(study))):
            raise
        # These say nothing that the lines do not.
        others = [line for line in str(error).splitlines() if not re.search("cureport init|needs one condition", line)]
        raise InputError("\n".join([f"{Path(study).name} still has lines marked {MARK}:", *blanks, *others])) from None


def unfilled(path: Path) -> list[str]:
    """A line counts as filled in once its key has a value, there or on another line."""
    try:
        text = path.read_text(encoding="utf-8-sig") if path.stat().st_size <= MAX_BYTES else ""
        data = tomllib.loads(text).get("data")
    except (OSError, ValueError, RecursionError):
        return []
    given = {key for key, value in data.items() if value not in ("", [""])} if isinstance(data, dict) else set()
    found = ((number, BLANK.fullmatch(line.strip())) for number, line in enumerate(text.splitlines(), 1))
    return [
        f"  line {number}, {blank['key']}: {blank['question']}"
        for number, blank in found
        if blank and blank["key"] not in given and (blank["commented"] or blank["value"] in ('""', '[""]'))
    ]
