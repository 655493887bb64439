"""Names inside a scalar: quoting, and the keys of rows, such as `yes, dry | wet, _`."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

from oddsmith.errors import ArgumentError, ModelError, Place
from oddsmith.model.names import Names, fold, listed, names_of
from oddsmith.model.nodes import Node
from oddsmith.model.rows import Key

_QUOTED = r'"(?:[^"\\]|\\.)*"'
_WIDE = {",": "\uff0c", "|": "\uff5c", "=": "\uff1d"}
_SEPARATORS = {mark: re.compile(f"{_QUOTED}|([{mark}{wide}])") for mark, wide in _WIDE.items()}
_AWKWARD = re.compile(f'["{"".join([*_WIDE, *_WIDE.values()])}]')
_RESERVED = ("else", "rest", "_", "")


@lru_cache(maxsize=4096)
def quote(name: str) -> str:
    """A name as part of a key, where commas, bars and some words have a meaning."""
    awkward = _AWKWARD.search(name) or fold(name) in _RESERVED
    return _quoted(name) if awkward else quote_whole(name)


def quote_whole(name: str) -> str:
    """A name that is a scalar of its own."""
    plain = name and name.isprintable() and name == name.strip() and not name.startswith('"')
    return name if plain else _quoted(name)


def quote_list(names: Sequence[str]) -> list[str]:
    """A list of names. Alone in a list, one with a full-width comma would be read as several."""
    if len(names) == 1 and _WIDE[","] in names[0]:
        return [_quoted(names[0])]
    return [quote_whole(name) for name in names]


def _quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=not name.isprintable())


def unquote(text: str) -> str:
    if text.startswith('"'):
        with suppress(ValueError):
            name: str = json.loads(text, strict=False)
            return name
    return text


def split(text: str, mark: str, place: Place) -> list[tuple[str, Place]]:
    """The parts between the marks that are outside quotes, each with its own place."""
    cuts = [found.start() for found in _SEPARATORS[mark].finditer(text) if found[1]]
    if not cuts:
        return [(text.strip(), place)]
    parts = []
    for start, end in zip([0, *(cut + 1 for cut in cuts)], [*cuts, len(text)]):
        part = text[start:end].strip()
        parts.append((part, _within(place, text, text.find(part, start), len(part))))
    return parts


def _within(place: Place, text: str, offset: int, width: int) -> Place:
    quotes = place.width - len(text)  # anything but 0 or 2 means escapes, or several lines
    if not place.column or quotes not in (0, 2):
        return place
    return Place(place.source, place.line, place.column + quotes // 2 + offset, width)


def find_state(node: Node, text: str, place: Place) -> int:
    """The position of a state by its name alone: in a table, a number does not stand for a bin."""
    what = "option" if node.kind == "decision" else "state"
    return names_of(node.states).find(unquote(text), f"`{node.name}`", what, place)


def find_states(node: Node, text: str, place: Place) -> tuple[int, ...]:
    """The positions of the states in `a | b`."""
    return tuple(dict.fromkeys(find_state(node, *part) for part in split(text, "|", place)))


def split_assignment(text: str, names: Names, place: Place) -> tuple[str, Place, str | None, Place]:
    """The node and the state in `node=state`, with their places. Either may hold an `=`."""
    cuts = [found.start() for found in _SEPARATORS["="].finditer(text) if found[1]]
    known = (cut for cut in cuts if names.candidates(unquote(text[:cut].strip())))
    cut = next(known, None if not cuts or names.candidates(unquote(text)) else cuts[0])
    if cut is None:
        return unquote(text), place, None, place
    node, state = text[:cut].strip(), text[cut + 1 :].strip()
    state_place = _within(place, text, text.find(state, cut + 1), len(state))
    return unquote(node), _within(place, text, 0, len(node)), state, state_place


@lru_cache(maxsize=4096)
def plain_states(states: tuple[str, ...]) -> dict[str, tuple[int]]:
    """The states that need no quotes, each as its part of a key."""
    return {state: (position,) for position, state in enumerate(states) if quote(state) == state}


class KeyReader:
    """Reads the keys of one node's rows."""

    def __init__(self, parents: Sequence[Node]) -> None:
        self.parents = parents
        self.names = Names(parent.name for parent in parents)
        self.states = [names_of(parent.states) for parent in parents]
        self.plain = [plain_states(parent.states) for parent in parents]

    def read(self, text: str, place: Place) -> Key | None:
        parts = text.split(", ")
        key = tuple(map(dict.get, self.plain, parts))
        if len(parts) == len(self.plain) and None not in key:
            return key  # the quick way, for one state of each parent, exactly spelt
        if text == "else" or (fold(text) == "else" and not self._is_state(text)):
            return None
        try:
            return self._general(text, place)
        except (ModelError, ArgumentError):
            if self._is_state(text):  # an awkward name, which needs no quotes when it is alone
                return ((find_state(self.parents[0], text, place),),)
            raise

    def _is_state(self, text: str) -> bool:
        return len(self.parents) == 1 and text in self.states[0].exact

    def _general(self, text: str, place: Place) -> Key:
        parts = split(text, ",", place)
        if len(parts) != len(self.parents):
            wanted = f"one state for each of {listed(self.names.exact)}"
            remedy = "join the states with commas, and write `_` for any state"
            if fold(text) in ("_", "otherwise", "default", "other", "rest"):
                remedy = "write `else` for all the settings that have no other row"
            raise ModelError(f"the row `{text}` needs {wanted}", place, remedy)
        return tuple(self._part(axis, *part) for axis, part in enumerate(parts))

    def _part(self, axis: int, text: str, place: Place) -> tuple[int, ...] | None:
        parent, states = self.parents[axis], self.states[axis]
        name, name_place, state, state_place = split_assignment(text, self.names, place)
        if state is not None and not states.candidates(text) and self.names.candidates(name):
            if self.names.get(name) != axis:
                message = f"this position in the key is for `{parent.name}`, not `{name}`"
                remedy = f"follow the order of `given`: {listed(self.names.exact)}"
                raise ModelError(message, name_place, remedy)
            text, place = state, state_place
        if text in ("*", "any", "-") and not states.candidates(text):
            raise ModelError(f"`{parent.name}` has no state `{text}`", place, "write `_` for any")
        return None if text == "_" else find_states(parent, text, place)


def write_key(key: Key | None, parents: Sequence[Node]) -> str:
    if key is None:
        return "else"
    return ", ".join([write_states(parent, states) for parent, states in zip(parents, key)])


def write_states(node: Node, states: tuple[int, ...] | None) -> str:
    return "_" if states is None else " | ".join([quote(node.states[state]) for state in states])
