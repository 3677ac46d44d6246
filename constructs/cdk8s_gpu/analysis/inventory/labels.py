"""A node's labels once agents have run. Some are sure, and others depend on facts that the input does not give."""

import enum
from collections.abc import Callable, Iterable, Mapping

from cdk8s_gpu.analysis.selectors import Requirement, Term
from cdk8s_gpu.model.hardware import UNKNOWN


class Answer(enum.IntEnum):
    """A three-valued answer. It is ordered so that `min` is "and" and `max` is "or"."""

    NO = 0
    MAYBE = 1
    YES = 2


NO, MAYBE, YES = Answer.NO, Answer.MAYBE, Answer.YES


class Labels:
    """The labels that a node is sure to have, and the doubts about those that it lacks."""

    def __init__(self, known: Mapping[str, str] | None = None) -> None:
        self.known = dict(known or {})
        self._doubts: list[Callable[[Requirement], bool]] = []

    def doubt(self, applies: Callable[[Requirement], bool]) -> None:
        """Records that an absent label may turn up after all, for the requirements that `applies` accepts."""
        self._doubts.append(applies)

    def doubt_keys(self, keys: Iterable[str] = (), prefixes: Iterable[str] = ()) -> None:
        exact, starts = frozenset(keys), tuple(prefixes)
        if exact or starts:
            self.doubt(lambda wanted: wanted.key in exact or wanted.key.startswith(starts))

    def add(self, written: "Labels", writer_runs: Answer) -> None:
        self._doubts += written._doubts
        if writer_runs is YES:
            for key, value in written.known.items():
                if value != UNKNOWN or key not in self.known:
                    self.known[key] = value
        elif written.known:
            self.doubt(lambda wanted: wanted.key in written.known and written.meet(wanted) is not Labels().meet(wanted))

    def meet(self, requirement: Requirement) -> Answer:
        value = self.known.get(requirement.key)
        if requirement.is_unknown:
            return MAYBE
        if value is None:
            for applies in self._doubts:
                if applies(requirement):
                    return MAYBE
        elif value == UNKNOWN and requirement.operator not in ("Exists", "DoesNotExist"):
            return MAYBE
        return YES if requirement.met_by(value) else NO

    def meet_any(self, terms: Iterable[Term]) -> Answer:
        best = NO
        for term in terms:
            answer = YES
            for requirement in term:
                answer = min(answer, self.meet(requirement))
                if answer is NO:
                    break
            if answer is YES:
                return YES
            best = max(best, answer)
        return best
