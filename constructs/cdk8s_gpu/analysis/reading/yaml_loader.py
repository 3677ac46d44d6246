"""YAML to plain data. PyYAML parses it, and the loader here makes of it what kubectl does."""

import base64
from collections.abc import Iterator, Set
from typing import Any

import yaml

from cdk8s_gpu.analysis.reading.parsed import MAX_ALIAS_VALUES, MAX_DEPTH, TOO_DEEP, Document, ParseError
from cdk8s_gpu.analysis.reading.scalars import Resolver

_TAG = "tag:yaml.org,2002:"
_UNQUOTED = "unquoted"
_TYPED = {_UNQUOTED, *(_TAG + name for name in ("int", "float", "bool", "null"))}


class Loader(yaml.composer.Composer, yaml.resolver.BaseResolver):
    """Composes documents in Python, since libyaml refuses an anchor that is defined again, and can overflow."""

    def __init__(self, text: str, unneeded: Set[str], resolve: Resolver) -> None:
        super().__init__()
        # kubectl allows \' in double quotes, and PyYAML does not. So each becomes an escape that `_scalar` undoes.
        parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)(text.replace("\\'", "\\U0010FFFF'"))
        self.check_event, self.peek_event, self.get_event = parser.check_event, parser.peek_event, parser.get_event
        self._unneeded, self._resolve, self._alias_values = unneeded, resolve, 0

    def documents(self) -> Iterator[Document]:
        while self.check_node():
            try:
                root: Any = self.get_node()
            except RecursionError:
                raise ParseError(_line(self.peek_event()), TOO_DEEP) from None
            fields = root.value if root.id == "mapping" else []
            # As with kubectl and Helm, the last of two equal keys wins. But that must not swallow a whole object.
            for key in [key for key, _ in fields if key.value == "kind"][1:]:
                raise ParseError(_line(key), "a second `kind` in one document. Put a line of --- between objects.")
            items = next((value for key, value in reversed(fields) if key.value == "items"), root)
            item_lines = [_line(item) for item in items.value] if items.id == "sequence" else []
            yield Document(self._data(root, 0, None), _line(root), item_lines)

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.peek_event()
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors or not self.anchors[event.anchor].end_mark:
                cause = "an alias here refers to no anchor that ends before it. If the * starts a text, quote that."
                raise ParseError(_line(event), cause)
            return _Alias("", super().compose_node(parent, index), event.start_mark, None)  # type: ignore[arg-type]
        self.anchors.pop(event.anchor, None)
        if isinstance(event, yaml.ScalarEvent):
            event.tag = event.tag or (f"{_TAG}str" if event.style else _UNQUOTED)
            return self.compose_scalar_node(event.anchor)  # type: ignore[arg-type]
        node: Any = super().compose_node(parent, index)
        unneeded = node.id == "sequence" and isinstance(index, yaml.ScalarNode) and index.value in self._unneeded
        return yaml.SequenceNode(node.tag, [], node.start_mark) if unneeded else node

    def _data(self, node: Any, depth: int, alias: Any) -> Any:
        """Returns a node's data. What an `alias` reaches is built anew, so that no two places share a value."""
        if node.id == "alias":
            return self._data(node.value, depth, alias or node)
        if alias:
            self._alias_values += 1 + len(node.value) // 100
            if self._alias_values > MAX_ALIAS_VALUES:
                cause = f"aliases expand to more than {MAX_ALIAS_VALUES:,} values, which is the limit."
                raise ParseError(_line(alias), f"{cause} Look for anchors that repeat one another.")
        if node.id == "scalar":
            return _scalar(node, self._resolve)
        if depth >= MAX_DEPTH:
            raise ParseError(_line(alias or node), TOO_DEEP)
        if node.id == "sequence":
            return [self._data(entry, depth + 1, alias) for entry in node.value]
        mapping: dict[str, Any] = {}
        for key_node, value_node in node.value:
            key, value = self._data(key_node, depth + 1, alias), self._data(value_node, depth + 1, alias)
            if key is None or isinstance(key, dict | list):
                raise ParseError(_line(key_node), "a key here is null, a list or a mapping. If it is text, quote it.")
            if key != "<<" or key_node.tag != _UNQUOTED:
                mapping[str(key).lower() if isinstance(key, bool) else str(key)] = value  # As it would be in JSON.
                continue
            for merged in reversed(value) if isinstance(value, list) else [value]:
                if not isinstance(merged, dict):
                    raise ParseError(_line(key_node), "`<<` merges mappings, and this is not one. Quote it.")
                mapping.update(merged)
        return mapping


class _Alias(yaml.Node):
    id = "alias"


def _scalar(node: yaml.ScalarNode, resolve: Resolver) -> Any:
    text = node.value.replace("\U0010ffff'", "'").replace("\\U0010FFFF", "\\")
    try:
        if node.tag in _TYPED:
            return resolve(text)
        return base64.b64decode(text).decode(errors="replace") if node.tag == f"{_TAG}binary" else text
    except ValueError as error:
        raise ParseError(_line(node), str(error)) from None


def _line(marked: Any) -> int:
    return int(marked.start_mark.line) + 1
