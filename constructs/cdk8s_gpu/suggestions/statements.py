"""The statements that a suggestion adds to a cluster's class."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cdk8s_gpu.suggestions.source import WIDTH, Call, Code, source


class PoolList(NamedTuple):
    """Assigns some of the cluster's pools to a variable. Unlike a list of names, it takes in a pool added later."""

    name: str
    condition: str
    """Python that tests `pool`. Like the other texts here, it never comes from the input."""
    comment: str


class If(NamedTuple):
    condition: str
    body: Call


Statement = Call | PoolList | If


def lines_of(statements: Iterable[Statement], depth: int) -> Iterator[str]:
    for statement in statements:
        match statement:
            case Call():
                yield source(statement, depth)
            case PoolList(name, condition, comment):
                yield source(Code(f"# {comment}"), depth)
                yield from _comprehension(name, ["pool", "for pool in self.node_pools", f"if {condition}"], depth)
            case If(condition, body):
                yield source(Code(f"if {condition}:"), depth)
                yield source(body, depth + 1)


def calls_in(statements: Iterable[Statement]) -> Iterator[Call]:
    for statement in statements:
        if isinstance(statement, If):
            yield statement.body
        elif isinstance(statement, Call):
            yield statement


def _comprehension(name: str, clauses: list[str], depth: int) -> list[str]:
    """Returns the lines of an assignment, broken as a formatter would break them."""
    whole = source(Code(f"{name} = [{' '.join(clauses)}]"), depth)
    if len(whole) <= WIDTH:
        return [whole]
    inner = [source(Code(" ".join(clauses)), depth + 1)]
    if len(inner[0]) > WIDTH:
        inner = [source(Code(clause), depth + 1) for clause in clauses]
    return [source(Code(f"{name} = ["), depth), *inner, source(Code("]"), depth)]
