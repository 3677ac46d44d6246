"""JSON data as the key of a cache. Most of what a fleet's clusters hold is alike, so work on it is done once."""

import json
import marshal
from typing import Any

from cdk8s_gpu.model.manifests import copied

_WITHOUT_REFERENCES = 2  # Later formats give other bytes for equal data, depending on which of its parts are shared.


class CacheKey(bytes):
    """Two keys are equal only if their data is written as the same JSON. So 1 is not 1.0, and key order counts."""

    data: Any

    def copy_of_data(self) -> Any:
        return copied(self.data)


def cache_key(data: Any) -> CacheKey:
    try:
        key = CacheKey(marshal.dumps(data, _WITHOUT_REFERENCES))  # This takes less than half as long as writing JSON.
    except ValueError:  # It holds a subclass of one of JSON's types, such as a StrEnum.
        key = CacheKey(json.dumps(data).encode())
    key.data = data
    return key
