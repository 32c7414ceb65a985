"""Nested lists, tuples and dicts."""

import copy
from collections.abc import Callable, Iterable, Iterator
from typing import Any

Builder = Callable[[Iterator[Any]], Any]


def _maker_of(container: Any) -> Callable[[list[Any]], Any]:
    """Makes another of its type from other items. It keeps none of the present ones alive."""
    if not isinstance(container, dict):
        return getattr(container, "_make", type(container))
    keys, blank = [*container], copy.copy(container)
    blank.clear()

    def make(items: list[Any]) -> Any:
        made = copy.copy(blank)
        for key, item in zip(keys, items, strict=True):
            made[key] = item
        return made

    return make


def _outline(node: Any, is_taken: Callable[[Any], bool], leaves: list[Any]) -> Builder:
    if isinstance(node, dict | list | tuple):
        before = len(leaves)
        items = node.values() if isinstance(node, dict) else node
        parts = [_outline(item, is_taken, leaves) for item in items]
        if len(leaves) > before:
            make = _maker_of(node)
            return lambda others: make([part(others) for part in parts])
    elif is_taken(node):
        leaves.append(node)
        return next
    return lambda _: node


def flatten(
    tree: Any, is_taken: Callable[[Any], bool]
) -> tuple[list[Any], Callable[[Iterable[Any]], Any]]:
    """Some leaves, and a function that replaces them. It copies only what holds one of them."""
    leaves: list[Any] = []
    build = _outline(tree, is_taken, leaves)
    return leaves, lambda others: build(iter(others))
