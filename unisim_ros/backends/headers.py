"""Reads the plain declarations of C++ headers, however they are formatted."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_DIRECTIVE = re.compile(r"^[ \t]*#(.*)", re.MULTILINE)
_TOKEN = re.compile(r"[\w.]+|\S")
_CALL = re.compile(r"(\w+) \( ([\w ,]+) \)")


class Declaration(NamedTuple):
    """A field of a struct."""

    type: str
    name: str
    is_pointer: bool
    length: str  # of an array, as the name of a constant; otherwise empty


def _without_comments(text: str) -> str:
    return _COMMENT.sub(" ", text.replace("\\\n", " "))


def _spaced(code: str) -> str:
    """The code's tokens, with one space between each two."""
    return " ".join(_TOKEN.findall(code))


def includes(text: str) -> list[str]:
    """The paths of the project's own headers that this one includes."""
    return re.findall(r'^\s*#\s*include\s*"(.+?)"', _without_comments(text), re.MULTILINE)


def definitions(text: str) -> Iterator[tuple[str, set[str]]]:
    """The name of each struct, alias and function at the top level, with the words in it."""
    tokens: list[str] = []
    depth = 0
    for token in _TOKEN.findall(_DIRECTIVE.sub("", _without_comments(text)).replace(".", " ")):
        tokens.append(token)
        depth += (token in "{(") - (token in ")}")
        if depth == 0 and token in ";}":
            if named := re.search(r"\b(?:struct|using) (\w+)|(\w+) [(=]", " ".join(tokens)):
                yield named[1] or named[2], set(tokens)
            tokens = []


class Headers:
    """The structs, enums, constants and list macros in the text of some headers.

    A declaration is read only when it is asked for. One that is not plain raises `SyntaxError`,
    since a guess could give Python another layout than the compiler has.
    """

    def __init__(self, text: str) -> None:
        text = _without_comments(text)
        self._code = _spaced(_DIRECTIVE.sub("", text))
        defined = (
            re.fullmatch(r"define (\w+) \( ([\w ,]+) \) ?(.*)", _spaced(directive))
            for directive in _DIRECTIVE.findall(text)
        )
        self._macros = {found[1]: (found[2].split(" , "), found[3]) for found in defined if found}
        self._structs = dict(re.findall(r"\bstruct (\w+) \{ ?([^}]*)\}", self._code))
        self._enums = dict(re.findall(r"\benum (\w+) \{ ([^}]*)\}", self._code))

    def fields(self, struct: str) -> list[Declaration]:
        """The struct's fields, in order."""
        *declarations, rest = self._expanded(self._structs[struct]).split(";")
        fields = []
        for text in map(str.strip, [*declarations, rest] if rest.strip() else declarations):
            found = re.fullmatch(r"(\w+)( \*)? (\w+)(?: \[ (\w+) \])?", text)
            if found is None:
                raise SyntaxError(f"cannot read {text!r} in struct {struct}")
            fields.append(Declaration(found[1], found[3], bool(found[2]), found[4] or ""))
        return fields

    def members(self, enum: str) -> list[str]:
        """The enum's members, whose values count from 0."""
        members = self._enums[enum].strip(" ,").split(" , ")
        for member in members:
            if not member.isidentifier():
                raise SyntaxError(f"cannot read {member!r} in enum {enum}, which takes no values")
        return members

    def constants(self, kind: str) -> dict[str, str]:
        """The literal of each `constexpr` of that type which is a plain decimal number."""
        pattern = rf"constexpr {kind} (\w+) [={{] (-?) ?([\d.]+) (?:\}} )?;"
        return {name: sign + digits for name, sign, digits in re.findall(pattern, self._code)}

    def listed(self, macro: str, place: int = 0) -> list[str]:
        """The names to which a list macro applies its argument at that place."""
        parameters, _ = self._macros[macro]
        arguments = ["LISTED" if k == place else "OTHER" for k in range(len(parameters))]
        expanded = self._expanded(f"{macro} ( {' , '.join(arguments)} )")
        return re.findall(r"LISTED \( (\w+) \)", expanded)

    def _expanded(self, code: str) -> str:
        def expand(call: re.Match[str]) -> str:
            if call[1] not in self._macros:
                return call[0]
            parameters, body = self._macros[call[1]]
            arguments = dict(zip(parameters, call[2].split(" , "), strict=True))
            return self._expanded(" ".join(arguments.get(word, word) for word in body.split()))

        return _CALL.sub(expand, code)
