"""The base of every props class: omit for the default, a value to replace it, `False` for off."""

import enum
import inspect
import re
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, Self, TypeVar, get_args, overload

import pydantic
from pydantic_core import CoreSchema, ErrorDetails, PydanticKnownError
from pydantic_core.core_schema import no_info_plain_validator_function

from cdk8s_gpu.model.errors import ConfigError, shown, suggest

T = TypeVar("T")

_CONTAINERS = {dict, list, tuple}


class _Omitted(enum.Enum):
    OMITTED = enum.auto()

    def __bool__(self) -> bool:
        return False

    def __repr__(self) -> str:
        return "<omitted>"

    def __str__(self) -> str:
        raise ConfigError("an omitted prop was used as text. It is falsy, so write `prop or default`.")


OMITTED: Any = _Omitted.OMITTED
"""What a prop holds when it was left out and its default depends on the agent or the platform. It is falsy."""


def given(value: object) -> bool:
    """Returns whether a prop was given at all, even as `False` or empty."""
    return value is not OMITTED


def pick(value: T, default: T) -> T:
    """Returns a prop's value, or `default` if it was omitted."""
    return default if value is OMITTED else value


class ClassNames:
    """Stands for a module in annotations that need only the names of its classes, so that it need not be loaded.

    Type checkers see the real classes. At run time, the annotation holds empty classes of the same names.
    """

    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> type:
        return type(name, (), {"__module__": self._module})


class PropProblem(NamedTuple):
    """One reason for which props were refused."""

    prop: str
    """It is empty if the problem is not that of one prop."""
    detail: str
    """What follows the prop's name in the message, such as `: got 0. ...` or `[1]: got 0. ...`."""

    def text(self, owner: str) -> str:
        return f"{owner}.{self.prop}{self.detail}" if self.prop else f"{owner}{self.detail}"


class PropsError(ConfigError):
    """Props were refused. The message has a line for each of the problems."""

    problems: Sequence[PropProblem] = ()


class _NeedsNoProps(Protocol):
    def __call__(self) -> object: ...


class _Replace(Protocol):
    """To a type checker, `replace` takes what the class takes, unless that would demand the required props again."""

    @overload
    def __get__(self, props: T, cls: _NeedsNoProps) -> type[T]: ...
    @overload
    def __get__(self, props: T, cls: object) -> Callable[..., T]: ...


def _signature(cls: Any) -> inspect.Signature:
    parameters = []
    for name, field in cls.model_fields.items():
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD if field.kw_only is False else inspect.Parameter.KEYWORD_ONLY
        default = inspect.Parameter.empty if field.is_required() else ... if field.default_factory else field.default
        parameters.append(inspect.Parameter(name, kind, default=default))
    return inspect.Signature(sorted(parameters, key=lambda parameter: parameter.kind))


def _documentation(cls: Any) -> str:
    """Returns the class's docstring, and then each of the library's props with the docstring that stands under it."""
    source = "".join(inspect.getsource(base) for base in cls.__mro__[::-1] if base.__module__.startswith("cdk8s_gpu."))
    meanings = dict(re.findall(r'(?ms)^    (\w+): .*?"""(.*?)"""', source))
    entries = (f"{name}\n    {meanings.get(name, '')}" for name in cls.model_fields)
    return "\n".join([inspect.cleandoc(vars(cls)["__doc__"] or ""), "", *entries])


class _SelfDescribing(type(pydantic.BaseModel)):  # type: ignore[misc]
    # These serve `help()` and `inspect.signature()`, and cost nothing until those ask.
    __doc__ = property(_documentation)
    __signature__ = property(_signature, lambda cls, value: None)  # Pydantic assigns one that shows `*args`.


class Props(pydantic.BaseModel, **{"metaclass": _SelfDescribing}):  # Spelt so that mypy sees only pydantic's own.
    """A frozen, validated set of keyword arguments that remembers which of them were given."""

    model_config = pydantic.ConfigDict(
        frozen=True,
        extra="forbid",
        strict=True,
        arbitrary_types_allowed=True,
        defer_build=True,  # An app pays only for the props that it uses.
    )

    if TYPE_CHECKING:  # Type checkers derive each subclass's signature from its fields.
        replace: ClassVar[_Replace]
    else:

        def __init__(self, /, *args: Any, **values: Any) -> None:
            cls = type(self)
            values = _with_positional(cls, args, values)
            problems = list(_misuse(cls, values))
            if not problems:
                try:
                    super().__init__(**{name: value for name, value in values.items() if given(value)})
                except pydantic.ValidationError as error:
                    problems = list(_explain(error.errors()))
                else:
                    problems = list(_coerced(self, values))
            if problems:
                refusal = PropsError("\n".join(problem.text(title(cls)) for problem in problems))
                refusal.problems = problems
                raise refusal

        def replace(self, **changes: Any) -> Self:
            """Returns a validated copy with some props changed. Props that were omitted stay omitted."""
            return type(self)(**{**given_props(self), **changes})

        def __setattr__(self, name: str, value: Any) -> None:
            raise ConfigError(f"{type(self).__name__} is frozen. Use .replace({name}=...) for a changed copy.")

        def __getattribute__(self, name: str) -> Any:
            """Returns a copy of a prop that is a dict or a list, so that a caller cannot change the props."""
            value = object.__getattribute__(self, name)
            return _copy(value) if type(value) in _CONTAINERS and name in type(self).__pydantic_fields__ else value

        def __iter__(self) -> Iterator[tuple[str, Any]]:
            return ((name, _copy(value)) for name, value in super().__iter__())

        def model_dump(self, **options: Any) -> dict[str, Any]:
            return super().model_dump(**{"exclude_unset": True, **options})

        def model_dump_json(self, **options: Any) -> str:
            return super().model_dump_json(**{"exclude_unset": True, **options})

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: pydantic.GetCoreSchemaHandler) -> CoreSchema:
        """Returns the validator. As another class's field, props are valid already, so only their type is checked."""

        def validate(value: object) -> object:
            if not isinstance(value, cls | dict):
                raise PydanticKnownError("model_type", {"class_name": cls.__name__})
            return cls.model_validate(value) if isinstance(value, dict) else value

        return no_info_plain_validator_function(validate) if handler.field_name else handler(source)

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: CoreSchema, handler: pydantic.GetJsonSchemaHandler) -> dict[str, Any]:
        """Returns the JSON schema, which describes the fields even where only the type is checked."""
        cls.model_rebuild()
        return handler(cls.__pydantic_core_schema__ if schema["type"] == "function-plain" else schema)

    def model_post_init(self, context: Any, /) -> None:
        """Turns each list that was given into a tuple."""
        vars(self).update({name: tuple(value) for name, value in given_props(self).items() if isinstance(value, list)})

    def __repr_args__(self) -> Iterator[tuple[str, Any]]:
        return iter(given_props(self).items())


def _copy(value: Any) -> Any:
    if type(value) is dict:
        return {key: _copy(inner) for key, inner in value.items()}
    return type(value)(map(_copy, value)) if type(value) in _CONTAINERS else value


def given_props(props: Props) -> dict[str, Any]:
    """Returns the props that were given, by name, in the order of their declaration."""
    names = props.model_fields_set
    return {name: value for name, value in props.__dict__.items() if name in names}


def title(cls: type[Props]) -> str:
    """Returns the name by which users know this props class."""
    return cls.model_config.get("title") or cls.__name__


def library_class(value: object) -> Any:
    """Returns the library's class that a value has, or that its class extends. It is None if there is none."""
    return next((cls for cls in type(value).__mro__ if cls.__module__.startswith("cdk8s_gpu.")), None)


def _with_positional(cls: type[Props], args: tuple[Any, ...], values: dict[str, Any]) -> dict[str, Any]:
    if not args:
        return values
    names = [name for name, field in cls.model_fields.items() if field.kw_only is False]
    if len(args) > len(names) or values.keys() & names[: len(args)]:
        raise ConfigError(f"{title(cls)}: got {shown(args[-1])} without a name. Pass props by keyword.")
    return {**dict(zip(names, args, strict=False)), **values}


def _misuse(cls: type[Props], values: dict[str, Any]) -> Iterator[PropProblem]:
    fields = cls.model_fields
    for name, value in values.items():
        if name not in fields:
            yield PropProblem("", f" has no prop {name!r}. {suggest(name, fields)}")
        elif value is None:
            takes_false = re.search(r"Literal\[False\]|\bbool\b", str(fields[name].annotation))
            off = ", or pass False to turn it off" if takes_false else ""
            yield PropProblem(name, f": None is not accepted. Omit the prop for its default{off}.")


def _coerced(props: Props, values: dict[str, Any]) -> Iterator[PropProblem]:
    """Yields a problem for what strict pydantic still takes: 0 for False, a dict for props, another agent's props."""
    for name, value in values.items():
        stored = vars(props)[name]
        if type(value) is int and stored is False:
            yield PropProblem(name, ": got 0. Pass False to turn it off.")
        elif given(value) and isinstance(stored, Props):
            annotation = type(props).model_fields[name].annotation
            wanted = [member for member in get_args(annotation) or [annotation] if isinstance(member, type(Props))]
            if wanted and (stored is not value or {library_class(stored), type(stored)}.isdisjoint(wanted)):
                calls = " or ".join(f"{cls.__name__}(...)" for cls in wanted)
                yield PropProblem(name, f": got {shown(value)}. Give {calls}.")


def _explain(errors: list[ErrorDetails]) -> Iterator[PropProblem]:
    """Yields one problem for each bad prop. Of pydantic's errors for a union's members, it keeps the most telling."""
    by_prop: dict[str, list[ErrorDetails]] = {}
    for error in errors:
        if error["type"] != "default_factory_not_called":
            by_prop.setdefault(str(error["loc"][0]) if error["loc"] else "", []).append(error)
    for name, found in by_prop.items():
        best = max(found, key=lambda error: (not _is_wrong_type(error), len(error["loc"])))
        where = _path(best["loc"][1:])
        if best["type"] == "value_error":
            message = str(best["ctx"]["error"])
            separator = "" if message.startswith((".", "[")) else ": "
            yield PropProblem(name, f"{where}{separator}{message}")
        elif best["type"] == "missing":
            yield PropProblem(name, f"{where} is required. Pass {name}=...")
        else:
            rivals = [error for error in found if len(error["loc"]) == len(best["loc"])]
            wanted = dict.fromkeys(map(_wanted, rivals if _is_wrong_type(best) else [best]))
            yield PropProblem(name, f"{where}: got {shown(best['input'])}. Give {' or '.join(wanted)}.")


def _is_wrong_type(error: ErrorDetails) -> bool:
    return error["type"].endswith("_type") or error["type"] in ("literal_error", "is_instance_of", "sequence_str")


def _wanted(error: ErrorDetails) -> str:
    context = error.get("ctx", {})
    if error["type"] == "sequence_str" or context.get("class") == "Sequence":
        return "a list"
    if error["type"] == "too_short":
        return "at least one entry"
    if error["type"] == "model_type":
        return f"{context['class_name']}(...)"
    text = error["msg"].removeprefix("Input should be ").replace("a valid integer", "an integer")
    text = text.replace("a valid ", "a ")
    return f"a number {text}" if text.startswith(("greater", "less")) else text


def _path(location: tuple[int | str, ...]) -> str:
    """Returns the indexes and keys in a pydantic location, without its labels for the members of a union."""
    member = re.compile(r".*[\[\]].*|(constrained-)?(str|int|bool)|[A-Z][a-z]+([A-Z][a-z]+)+")
    return "".join(f"[{part!r}]" for part in location if isinstance(part, int) or not member.fullmatch(part))
