"""Values such as `${NAME}`, which Flux or `envsubst` fills in before a file is applied. They count as not known."""

import re

_PLACEHOLDER = re.compile(r"\$\{[A-Za-z_#]")


def has_placeholder(text: str) -> bool:
    """Returns whether a part of the text is still to be filled in."""
    return _PLACEHOLDER.search(text) is not None
