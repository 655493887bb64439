"""Parse the C-like formulas of GeNIe, Hugin and Netica. `equations` works them out."""

import re
from typing import NamedTuple

from oddsmith import limits
from oddsmith.errors import ModelError, Place
from oddsmith.formats.files import too_deep
from oddsmith.formats.scanner import C_COMMENT, STRING, unquote

_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_TOKEN = re.compile(rf"{C_COMMENT}|({STRING}|{_NUMBER}|\w+|[=!<>]=|<>|&&|\|\||\S)")
_LEVELS = ("||", "&&", "== = != <>", "< <= > >=", "+ -", "* / %")
_BINDING = {sign: level for level, signs in enumerate(_LEVELS, 1) for sign in signs.split()}
_TIGHTEST = len(_LEVELS) + 1


class Term(NamedTuple):
    """A leaf (`#` for a number, `"` for a string, `$` for a name), or a call in lower case."""

    head: str
    arguments: tuple["Term", ...] = ()
    text: str = ""


def parse_formulas(text: str, place: Place | None) -> list[Term]:
    """The formulas in a list that commas separate."""
    parser = _Parser(text, place)
    terms = parser.terms(0)
    parser.expect("")
    return terms


def parse_formula(text: str, place: Place | None) -> Term:
    parser = _Parser(text, place)
    term = parser.term(0)
    parser.expect("")
    return term


class _Parser:
    def __init__(self, text: str, place: Place | None) -> None:
        self.tokens = ["", *reversed([token for token in _TOKEN.findall(text) if token])]
        self.place = place

    def accept(self, token: str) -> bool:
        if (found := self.tokens[-1] == token) and token:
            self.tokens.pop()
        return found

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise self.unexpected()

    def unexpected(self) -> ModelError:
        token = self.tokens[-1]
        fault = f"has an unexpected `{token[:40]}`" if token else "ends too soon"
        return ModelError(f"this formula {fault}", self.place)

    def terms(self, depth: int) -> list[Term]:
        terms = [self.term(depth)]
        while self.accept(","):
            terms.append(self.term(depth))
        return terms

    def term(self, depth: int) -> Term:
        """A chain of `test ? value : ...` is one flat `if`, so that it can be long."""
        parts = [self.operation(depth, 1)]
        while self.accept("?"):
            parts.append(self.term(depth + 1))
            self.expect(":")
            parts.append(self.operation(depth, 1))
        return Term("if", tuple(parts), "?") if len(parts) > 1 else parts[0]

    def operation(self, depth: int, level: int) -> Term:
        """Operators that bind at least as tightly as `level`. A run is one flat term, `~`."""
        if level == _TIGHTEST:
            return self.signed(depth)
        parts = [self.operation(depth, level + 1)]
        while _BINDING.get(self.tokens[-1]) == level:
            parts += [Term(self.tokens.pop()), self.operation(depth, level + 1)]
        return Term("~", tuple(parts)) if len(parts) > 1 else parts[0]

    def signed(self, depth: int) -> Term:
        if depth > limits.NESTING:
            raise too_deep(self.place)
        for sign, head in (("-", "neg"), ("+", "plus"), ("!", "not")):
            if self.accept(sign):
                return Term(head, (self.signed(depth + 1),), sign)
        base = self.atom(depth)
        return Term("pow", (base, self.signed(depth + 1)), "^") if self.accept("^") else base

    def atom(self, depth: int) -> Term:
        token = self.tokens[-1]
        if self.accept("("):
            term = self.term(depth + 1)
            self.expect(")")
            return term
        if re.fullmatch(_NUMBER, token):
            return Term("#", text=self.tokens.pop())
        if len(token) > 1 and token[0] == '"':
            return Term('"', text=unquote(self.tokens.pop()))
        if not token.isidentifier():
            raise self.unexpected()
        self.tokens.pop()
        if not self.accept("("):
            return Term("$", text=token)
        arguments = self.terms(depth + 1)
        self.expect(")")
        return Term(token.lower(), tuple(arguments), token)
