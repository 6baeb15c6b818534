"""The user's code behind a run: a trainer's file or a plugin, and the modules of their own that those import.

A *local* module lies beside a trainer's file. It is run from the text that was read, so it travels to other machines,
and two trainers can each have a `model.py`. An *installed* one is a plugin's, or lies elsewhere on Python's path
outside `site-packages`. Python imports it as usual, and here it is only recognised. Libraries and this toolkit do not
count.
"""

import ast
import hashlib
import pkgutil
import re
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.metadata import entry_points
from importlib.util import find_spec, resolve_name, spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from coopetition_gym.files.storage import Files
from coopgym_core import InputError, plugins

INSTALLED = "installed-modules"
"""Their folder in a copy of the code."""
ANY_MODULE = "*"
IMPORTING_FUNCTIONS = ("import_module", "__import__")
STARTED = time.time()

_imported: dict[Any, tuple[dict[str, ModuleType], list[str]]] = {}
"""For each code that this process has run, its local modules and the folders that it has added to Python's path."""
_read_before_import: dict[Path, bytes] = {}


@dataclass(frozen=True)
class Module:
    """`is_outdated` says that this process imported the file before its last change."""

    path: Path
    content: bytes
    is_local: bool
    is_outdated: bool = False

    @property
    def is_package(self) -> bool:
        return self.path.name == "__init__.py"


@dataclass(frozen=True)
class Code:
    """Modules by name, and the folders that the local ones were found in."""

    modules: dict[str, Module] = field(default_factory=dict)
    folders: tuple[Path, ...] = ()

    def __or__(self, other: "Code") -> "Code":
        return Code(other.modules | self.modules, self.folders + other.folders)

    @cached_property
    def digest(self) -> str:
        """It does not depend on where the files are. That of a lone file is its own, and that of no code is empty."""
        digests = {name: digest_of(module.content) for name, module in sorted(self.modules.items())}
        return digest_of(repr(digests).encode()) if len(digests) > 1 else next(iter(digests.values()), "")

    def local_names(self) -> set[str]:
        return {name for name, module in self.modules.items() if module.is_local}

    def files(self) -> Files:
        """A copy in which the modules lie as their names say."""
        files = {}
        for name, module in self.modules.items():
            packages = name.split(".") if module.is_package else name.split(".")[:-1]
            files[Path("" if module.is_local else INSTALLED, *packages, module.path.name).as_posix()] = module.content
        return files

    def moved_to(self, folder: Path) -> "Code":
        """As if the local modules lay in this folder, where the data files that they open are."""
        (now,) = self.folders
        paths = {name: folder / self.modules[name].path.relative_to(now) for name in self.local_names()}
        moved = {name: replace(self.modules[name], path=path) for name, path in paths.items()}
        return Code(self.modules | moved, (folder,))

    def require_in_force(self) -> None:
        """Refuse to go on if this process has other installed modules than these."""
        for name, module in self.modules.items():
            here = None if module.is_local else _find(name, (), {name.partition(".")[0]})
            if here and here.is_outdated:
                raise InputError(f"{here.path} has changed since Python imported it. Start Python again.")
            if here and here.content != module.content:
                raise InputError(f"{here.path} differs from the module {name} with which the sweep began.")

    @contextmanager
    def importable(self) -> Iterator[None]:
        """Within the block, imports find these local modules, and no others of the same names."""
        names = {name.partition(".")[0] for name in self.local_names()}

        def take_out() -> dict[str, ModuleType]:
            return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in names}

        others, usual_path, finder = take_out(), list(sys.path), _Finder(self)
        modules, added = _imported.get((self.digest, self.folders), ({}, list(map(str, self.folders))))
        sys.modules.update(modules)
        sys.path.extend(added)
        sys.meta_path.insert(0, finder)
        try:
            yield
        finally:
            sys.meta_path.remove(finder)
            added = [entry for entry in sys.path if entry not in usual_path]
            sys.path[:] = usual_path + list(filter(is_library, added))
            _imported[self.digest, self.folders] = take_out(), added
            sys.modules.update(others)


@dataclass(frozen=True)
class _Finder:
    code: Code

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        module = self.code.modules.get(name)
        if module is None or not module.is_local:
            return None
        return spec_from_file_location(name, module.path, loader=_Loader(name, module))


class _Loader(SourceFileLoader):
    def __init__(self, name: str, module: Module) -> None:
        super().__init__(name, str(module.path))
        self.content = module.content

    def get_code(self, fullname: str) -> CodeType:
        return compile(self.content, self.path, "exec")


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def code_of_file(name: str, file: Module, folders: Sequence[Path]) -> Code:
    """A file that is run under this name, with what it imports from the folders or from the user's packages."""
    return _with_imports({name: file}, _imports(file.content, package=""), folders, set())


def code_of_plugin(kind: str, name: str) -> Code:
    """The code behind a game, policy, shaping or trainer. What is built in has none."""
    owners = [plugin.name for plugin in plugins.installed() if name in plugin.offers.get(kind, ())]
    wanted = [module for plugin, module in _plugin_modules(built_in=False).items() if plugin in owners]
    if wanted and kind == "trainer" and isinstance(target := plugins.get(kind, name).target, str):
        wanted.append(target.partition(":")[0])
    return _with_imports({}, wanted, (), {module.partition(".")[0] for module in wanted})


def _with_imports(found: dict[str, Module], names: Iterable[str], folders: Sequence[Path], own: set[str]) -> Code:
    """Add these modules, and all that they import in turn. Packages in `own` count even in `site-packages`."""
    waiting, seen, first_paths = list(names), set(), {module.path for module in found.values()}
    while waiting:
        name = waiting.pop()
        if name in seen:
            continue
        seen.add(name)
        package, _, last = name.rpartition(".")
        waiting += [package] if package else []
        if last == ANY_MODULE:
            parent = _find(package, folders, own) if package else None
            places = [parent.path.parent] if parent and parent.is_package else [] if package else folders
            for each in pkgutil.iter_modules(map(str, places), f"{package}." if package else ""):
                if (module := _find(each.name, folders, own)) and module.path not in first_paths:
                    waiting += [each.name, f"{each.name}.{ANY_MODULE}"]
        elif module := _find(name, folders, own):
            found[name] = module
            waiting += _imports(module.content, name if module.is_package else package)
    # A folder without an __init__.py may only hold data or logs, unless one of the modules is in it.
    packages = {name.rpartition(".")[0] for name in found}
    return Code({name: each for name, each in found.items() if each.path.exists() or name in packages}, tuple(folders))


@lru_cache(maxsize=4096)
def _imports(content: bytes, package: str) -> list[str]:
    """The modules that this text may import, wherever in it."""
    try:
        nodes = list(ast.walk(ast.parse(content)))
    except (SyntaxError, ValueError):  # Python says so itself, if the module is ever imported.
        return []
    names = []
    for node in nodes:
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            prefix = "." * node.level + (f"{node.module}." if node.module else "")
            names += [prefix + alias.name for alias in node.names]
        elif isinstance(node, ast.Call) and node.args and ast.unparse(node.func).endswith(IMPORTING_FUNCTIONS):
            names += _named_by(node.args[0], package)
    absolute = []
    for name in names:
        with suppress(ImportError):
            absolute.append(resolve_name(name, package))
    return absolute


def _named_by(argument: ast.expr, package: str) -> list[str]:
    """The modules that an argument of `import_module` may stand for. `f"models.{kind}"` stands for all in `models`."""
    if isinstance(argument, ast.Constant):
        return [str(argument.value)]
    if start := re.match(r"f?'([\w.]*\.)", ast.unparse(argument)):
        return [start[1] + ANY_MODULE]
    return [ANY_MODULE, f"{package.partition('.')[0]}.{ANY_MODULE}"]


def _find(name: str, folders: Sequence[Path], own: set[str]) -> Module | None:
    """The user's module of this name, if there is one. Nothing is imported to find it."""
    top, *parts = name.split(".")
    built_in = ("coopetition_gym", "coopgym_core", *_plugin_modules(built_in=True).values())
    if not top.isidentifier() or top in sys.stdlib_module_names or top in (*built_in, "__main__"):
        return None
    installed = _installed_place(top)
    is_plugin = any(top == module.partition(".")[0] for module in _plugin_modules(built_in=False).values())
    if installed and is_library(installed) and not (is_plugin or top in own):
        return None
    nearby = (folder / top for folder in (() if is_plugin else folders))
    local = next((place for place in nearby if (file := _file_at(place)) and (file.exists() or not installed)), None)
    if not (place := local or installed) or not (file := _file_at(place.joinpath(*parts))):
        return None
    content = file.read_bytes() if file.exists() else b""
    return Module(file, content, bool(local), is_outdated=not local and _is_outdated(name, file, content))


def _installed_place(top: str) -> Path | None:
    """Where Python would find a module or a package, without any suffix."""
    try:
        spec = find_spec(top)
    except (ImportError, ValueError):
        return None
    if spec and spec.submodule_search_locations:
        return Path(next(iter(spec.submodule_search_locations)))
    return Path(spec.origin).with_name(top) if spec and spec.origin else None


def _file_at(place: Path) -> Path | None:
    """A folder is a package even if its `__init__.py` does not exist."""
    package, module = place / "__init__.py", place.with_name(f"{place.name}.py")
    if module.is_file() and not package.is_file():
        return module
    return package if place.is_dir() else None


def _is_outdated(name: str, file: Path, content: bytes) -> bool:
    if name not in sys.modules:
        _read_before_import[file] = content
    if file in _read_before_import:
        return _read_before_import[file] != content
    return file.exists() and STARTED < file.stat().st_mtime <= time.time()


def is_library(path: str | Path) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(Path(path).parts)


@cache
def _plugin_modules(built_in: bool) -> dict[str, str]:
    """The module of each plugin of this distribution, or of each of the others, by the plugin's name."""
    entries = entry_points(group="coopgym")
    return {e.name: e.module for e in entries if built_in == bool(e.dist and e.dist.name == "coopetition-gym")}
