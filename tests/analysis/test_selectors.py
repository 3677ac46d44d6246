"""`implies` agrees with trying every node."""

import itertools
import random

from cdk8s_gpu.analysis.selectors import Requirement, implies, selects
from tests.support.checking import daemon_set, expression, findings, required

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


def test_many_terms_on_different_labels_are_not_multiplied_out():
    wide = [(Requirement(f"a{index}", "Exists"), Requirement(f"b{index}", "Exists")) for index in range(200)]
    assert not implies((), *wide)


def test_pods_do_not_meet_through_a_term_that_no_node_can_meet():
    ports = {"ports": [{"containerPort": 80, "hostPort": 80}]}
    either = required(expression("pool", "In", "a"), expression("pool", "In", "c"))
    first = daemon_set("a", container=ports, nodeSelector={"pool": "a"}, affinity=either)
    apart, together = (daemon_set("b", container=ports, nodeSelector={"pool": pool}) for pool in "ba")
    assert (len(findings("host-port", [first, apart])), len(findings("host-port", [first, together]))) == (0, 1)
