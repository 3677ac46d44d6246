"""Work on equal data is done once, so data that is written differently must never count as equal."""

import enum
import itertools
import json

import pytest

from cdk8s_gpu.model.cache_key import cache_key


def test_values_that_python_takes_as_equal_have_different_keys_if_their_json_differs():
    values = [1, 1.0, True, "1", 0, 0.0, -0.0, False, None, "", [], {}, {"a": 1, "b": 2}, {"b": 2, "a": 1}]
    for one, other in itertools.combinations(values, 2):
        assert cache_key({"field": one}) != cache_key({"field": other})


def test_equal_data_has_one_key_whichever_of_its_parts_are_shared():
    part = {"name": "a b"}
    assert cache_key([part, part]) == cache_key(json.loads(json.dumps([part, part])))


def test_a_subclass_of_one_of_jsons_types_is_copied_as_its_value():
    class Team(enum.StrEnum):
        ML = "ml"
        WEB = "web"

    assert cache_key({"team": Team.ML}) != cache_key({"team": Team.WEB})
    (copy,) = cache_key((Team.ML,)).copy_of_data()
    assert (type(copy), copy) == (str, "ml")


def test_what_json_cannot_hold_is_refused():
    with pytest.raises(TypeError, match="not JSON serializable"):
        cache_key({"a": {1}}).copy_of_data()
