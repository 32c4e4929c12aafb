from collections.abc import Callable, Sequence

from .forms import Form

def length_of(leaves: list[str]) -> int: ...
def read_lines(
    starts: list[int],
    marks: bytes,
    subject: str,
    leaves: list[str],
    form_of: Callable[[bytes], Form],
    trace: bytes,
    forms: list[Form],
) -> tuple[Sequence[str], list[Form], bytes]: ...
