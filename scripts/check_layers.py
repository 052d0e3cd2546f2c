"""Checks that each folder of lib/ depends only on the folders below it.

A folder depends on another if it includes one of its files, or if it declares a function or a
class that the other defines. Run it in the root of the tree.
"""

import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

# docs/architecture.md explains these.
MAY_INCLUDE = {
    "Watch": [],
    "Support": ["Watch"],
    "Target": ["Support"],
    "IrText": ["Support"],
    "Job": ["Target"],
    "Binary": ["Job"],
    "Cache": ["Support"],
    "Codegen": ["Analysis", "IrText"],
    "UsersLlvm": ["Codegen"],
    "MLIR": ["Job"],
    "Isa": ["Target"],
    "Rewrite": ["Binary", "Isa"],
    "Analysis": ["Rewrite"],
    "Emulator": ["Binary", "Isa"],
    "Workers": ["Job"],
    "JobRunner": ["Workers", "Binary", "Cache"],
    "UserFiles": ["JobRunner"],
    "FrontEnd": ["UserFiles"],
    "Compile": ["FrontEnd", "IrText"],
    "Inspect": ["Compile"],
    "Patch": ["Inspect"],
    "Check": ["Patch"],
    "Explain": ["Check"],
    "Session": ["Explain"],
    "Runtime": ["Session"],
    "Launcher": ["Session"],
    "CAPI": ["Runtime"],
}


COMMENT_OR_LITERAL = re.compile(
    r"""//.*|/\*[\s\S]*?\*/|R"(\w*)\([\s\S]*?\)\1"|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\])'"""
    r"|^[ \t]*#(?:.*\\\n)*.*",
    re.MULTILINE,
)
NAMESPACE = re.compile(r"\b(?:namespace\s*([\w:]*)|extern)\s*$")
CLASS = re.compile(r"(?<!enum )\b(?:class|struct) ([\w:]+)\s*(?:final\s*)?(?::[^:].*)?$", re.DOTALL)
FUNCTION = re.compile(r"[^=]*?([\w:~]+)\(\)(.*)", re.DOTALL)


def reachable(folder: str) -> set[str]:
    return {folder}.union(*map(reachable, MAY_INCLUDE[folder]))


def outline(source: str) -> str:
    """The code without comments, literals, directives, or anything inside parentheses."""
    kept, depth = [], 0
    for piece in re.split(r"([()])", COMMENT_OR_LITERAL.sub("", source)):
        depth -= piece == ")"
        if depth == 0:
            kept.append(piece)
        depth += piece == "("
    return "".join(kept)


def symbols(source: str) -> Iterator[tuple[str, bool]]:
    """Each function and class that other files can see: its name, and whether this defines it."""
    # Those of the open braces. None is one whose content is private, such as a function's body.
    scopes: list[str | None] = []
    for head, mark in re.findall(r"([^;{}]*)([;{}])", outline(source)):
        if mark == "}":
            scopes.pop()
            continue
        # A template's arguments may hold parentheses that are no function's.
        head = re.sub(r"<[^<>]*>", " ", head)
        name = scope = None
        defines = mark == "{"
        if match := NAMESPACE.search(head):
            scope = None if match[1] == "" else match[1] or ""
        elif match := FUNCTION.match(head):
            is_local = re.search(r"\bstatic\b", head) and not any(map(is_class, scopes))
            name = None if is_local else match[1] + "()"
            defines = defines or "=" in match[2]
        elif match := CLASS.search(head):
            name = scope = match[1]
        if name and None not in scopes:
            yield "::".join(filter(None, [*scopes, name])).removeprefix("kiln::"), defines
        if mark == "{":
            scopes.append(scope)


def is_class(scope: str | None) -> bool:
    return bool(scope and scope[0].isupper())


def forbidden_includes(sources: dict[Path, str]) -> Iterator[str]:
    for path, source in sources.items():
        for folder in re.findall(r'^#include "([A-Z]\w*)/', source, re.MULTILINE):
            if path.parts[0] == "lib" and folder not in reachable(path.parts[1]):
                yield f"{path}: lib/{path.parts[1]} may not include lib/{folder}"


def misplaced_declarations(sources: dict[Path, str]) -> Iterator[str]:
    declared: dict[tuple[str, Path], list[Path]] = defaultdict(list)
    defined: dict[str, Counter[Path]] = defaultdict(Counter)
    for path, source in sources.items():
        folder = Path(*path.parts[:2])
        for name, defines in symbols(source):
            if not defines and path.parts[0] == "lib":
                declared[name, folder].append(path)
            # A function that a header defines has no other declaration.
            elif defines and (path.suffix == ".cpp" or not name.endswith("()")):
                defined[name][folder] += 1
    for (name, folder), paths in declared.items():
        above = [other for other in defined[name] if other.name not in reachable(folder.name)]
        within_reach = sum(count for other, count in defined[name].items() if other not in above)
        # Overloads share a name, and each needs a definition of its own.
        if above and within_reach < (len(paths) if name.endswith("()") else 1):
            places = " or ".join(map(str, above))
            yield f"{paths[-1]}: {folder} may not declare {name}, which {places} defines"


def main() -> None:
    paths = sorted(path for root in ("lib", "tools") for path in Path(root).glob("*/**/*.*"))
    sources = {path: path.read_text() for path in paths if path.suffix in (".h", ".cpp", ".def")}
    faults = [*forbidden_includes(sources), *misplaced_declarations(sources)]
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
