"""`implies` agrees with trying every node."""

import itertools
import random

from cdk8s_gpu.analysis.selectors import Requirement, implies, selects

VALUES = (None, "a", "b", "unnamed", *"01234567")
NODES = [{"x": x, "y": y} for x, y in itertools.product(VALUES, repeat=2)]


def any_term(rng):
    term = []
    for _ in range(rng.randrange(3)):
        operator = rng.choice(["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"])
        values = rng.sample("ab24", 2) if "In" in operator else [] if "Exist" in operator else [rng.choice("0245")]
        term.append(Requirement(rng.choice("xy"), operator, tuple(values)))
    return tuple(term)


def test_a_term_implies_others_if_no_node_meets_it_and_none_of_them():
    rng, answers = random.Random(0), set()
    for _ in range(1500):
        narrow, wide = any_term(rng), [any_term(rng) for _ in range(rng.randrange(5))]
        expected = all(any(selects(term, node) for term in wide) for node in NODES if selects(narrow, node))
        assert implies(narrow, *wide) == expected, (narrow, wide)
        answers.add(expected)
    assert answers == {True, False}
