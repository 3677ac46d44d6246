"""Resource quantities: what they amount to, and how the API server spells them."""

import functools
import math
import re
from fractions import Fraction

QUANTITY = re.compile(r"([+-]?(?:\d+(?:\.\d*)?|\.\d+))(?:[eE]([+-]?\d+)|([KMGTPE]i|[numkMGTPE]))?", re.ASCII)
_BINARY = {unit: 1024**power for power, unit in enumerate(["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"])}
_DECIMAL = {unit: Fraction(1000) ** power for power, unit in enumerate(["n", "u", "m", "", *"kMGTPE"], start=-3)}


class Quantity(str):
    """A quantity as the API server spells it. `1Ki` and `1024` are different spellings with the same `amount`."""

    amount: Fraction


@functools.lru_cache(maxsize=1024)
def amount_of(text: str) -> Fraction | None:
    """Returns the exact amount, or None if the text is no quantity or has too many digits to compute with."""
    found = QUANTITY.fullmatch(text.strip())
    if not found or len(found[1]) > 80 or len((found[2] or "").lstrip("+-")) > 2:
        return None
    return Fraction(f"{found[1]}e{found[2] or 0}") * (_BINARY | _DECIMAL)[found[3] or ""]


def stored_quantity(value: object) -> object:
    """Returns the API server's spelling, such as `500m` for `0.5`. A value that is no quantity is returned as it is."""
    text = f"{value:.9f}" if isinstance(value, float) else str(value).strip()  # A number is sent in plain digits.
    exact = amount_of(text)
    if exact is None:
        return value
    amount = Fraction(math.ceil(exact * 1000), 1000)  # The server rounds up to thousandths.
    units = _BINARY if text.endswith("i") and amount.denominator == 1 and abs(amount) >= 1024 else _DECIMAL
    unit = [unit for unit, size in units.items() if amount % size == 0][-1] if amount else ""
    scientific = unit and re.search(r"[eE][+-]?\d", text)
    quantity = Quantity(f"{amount // units[unit]}{f'e{round(math.log10(units[unit]))}' if scientific else unit}")
    quantity.amount = amount
    return quantity
