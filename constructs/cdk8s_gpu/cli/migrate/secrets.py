"""Keeps the secrets in a release's values out of what `migrate` writes and prints."""

import contextlib
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from cdk8s_gpu.charts.files import Layer
from cdk8s_gpu.charts.keys import leaves
from cdk8s_gpu.model import ConfigError, Json, listed
from cdk8s_gpu.model.props import Props, given_props
from cdk8s_gpu.model.secrets import MASK, masked, may_be_secret

_SHORTEST = 4  # A shorter text would be found in ordinary words.


class MovedVariables(NamedTuple):
    """The variables whose values the module reads from a Secret, which the user creates."""

    secret: str
    keys: list[str]


@contextlib.contextmanager
def secrets_hidden(layers: Sequence[Layer]) -> Iterator[None]:
    """Masks these values' secrets in an error, which may quote one without its name, or only its start."""
    try:
        yield
    except ConfigError as error:
        message = str(error)
        for secret in sorted(_secrets_in([layer.data for layer in layers]), key=len, reverse=True):
            quoted = repr(secret)[1:-1]
            starts = [f"{quoted[:length]}..." for length in range(min(len(quoted), 70), _SHORTEST - 1, -1)]
            if len(secret) >= _SHORTEST:
                message = re.sub("|".join(map(re.escape, (secret, quoted, *starts))), MASK, message)
        raise ConfigError(message) from None


def with_secret_references(
    constructs: Mapping[str, Props], secret: str, layers: Sequence[Layer]
) -> tuple[dict[str, Props], MovedVariables]:
    """Returns the constructs with a `secretKeyRef` for each secret variable. A secret anywhere else is refused."""
    values: dict[str, str] = {}
    result = {id: _with_references(props, secret, values) for id, props in constructs.items()}
    for id, props in result.items():
        if found := _secrets_in(_as_data(props)):
            raise _refusal(id, found, layers)
    return result, MovedVariables(secret, list(values))


def _with_references(props: Props, secret: str, values: dict[str, str]) -> Props:
    """Replaces the secret variables of these props and of those within. `values` collects them by their keys."""

    def reference(variable: Json) -> Json:
        value = variable.get("value", "")
        # The kubelet would not expand `$(NAME)` in a Secret, and one key cannot hold two values.
        if not may_be_secret(variable) or "$(" in value or values.setdefault(variable["name"], value) != value:
            return variable
        return {"name": variable["name"], "valueFrom": {"secretKeyRef": {"name": secret, "key": variable["name"]}}}

    changes: Json = {}
    for name, value in given_props(props).items():
        if isinstance(value, Props):
            changes[name] = _with_references(value, secret, values)
        elif name == "extra_env" and value:
            changes[name] = [reference(variable) for variable in value]
        elif name == "init_containers" and value:
            changes[name] = [one | {"env": [*map(reference, one["env"])]} if "env" in one else one for one in value]
    return type(props)(**given_props(props) | changes)


def _refusal(id: str, secrets: set[str], layers: Sequence[Layer]) -> ConfigError:
    paths = {}
    for layer in layers:
        for path, value in leaves(layer.data):
            if any(secret in str(value) or repr(secret)[1:-1] in str(value) for secret in secrets):
                paths[".".join(path)] = layer.source
    if not paths:
        return ConfigError(f"The props of {id} would hold what may be a secret. Move it into a Secret, and try again.")
    options = " ".join(f"--ignore {path!r}" for path in paths)
    return ConfigError(
        f"{listed(sorted(set(paths.values())))}: there may be a secret in {listed(list(paths))}, so nothing was "
        f"written. To leave that out, give {options}. Then put the rest of it into the module yourself, with the "
        "secret in a Secret: a variable can refer to one, and an argument can name that variable as $(NAME)."
    )


def _secrets_in(data: Any) -> set[str]:
    found = set()

    def note(secret: str) -> str:
        found.add(secret)
        return MASK

    masked(data, hide=note)
    return found


def _as_data(value: Any) -> Any:
    if isinstance(value, Props):
        value = given_props(value)
    if isinstance(value, Mapping):
        return {name: _as_data(inner) for name, inner in value.items()}
    return [_as_data(entry) for entry in value] if isinstance(value, list | tuple) else value
