"""Everything public has a docstring that names its parameters, and whose examples run."""

import ast
import doctest
import inspect
import re
import sys
import textwrap
import typing
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import pytest

import dacl
from dacl._core.engine.kdtree import Points
from dacl._core.engine.library import Library
from dacl._core.engine.matches import Found
from dacl.learning.reports import Evaluation, Tuning
from dacl.maintenance.competence import Competence
from dacl.maintenance.pruning import Pruned
from dacl.options import PLACEHOLDER, with_query_options
from dacl.policies import Arrival, Candidate, Growth
from dacl.preferences import Episode
from dacl.results.description import Description
from dacl.stream import Event
from dacl.tables import Cells

PACKAGE = Path(dacl.__file__).parent
MODULES = [
    "dacl",
    "dacl.compiled",
    "dacl.dask",
    "dacl.learning.triplets",
    "dacl.plot",
    "dacl.policies",
    "dacl.preferences",
    "dacl.reading",
    "dacl.river",
    "dacl.serve",
    "dacl.sklearn",
    "dacl.storage",
    "dacl.stream",
]
COMPILED = [Library, Points, Found, Arrival, Candidate, Growth, Cells]
# Users never call these classes, so only their attributes need describing.
ONLY_RETURNED = [Competence, Episode, Pruned]
# Annotations name these in quotes, and their modules import them only for type checkers.
LAZY = {
    kind.__name__: kind
    for kind in [Competence, Description, Evaluation, Event, Pruned, Tuning, dacl.PreferenceLibrary]
}


def is_ours(thing):
    return (getattr(thing, "__module__", None) or "").partition(".")[0] == "dacl"


def is_property(member):
    return isinstance(member, property | cached_property) or inspect.isgetsetdescriptor(member)


def members(cls):
    """The public methods and properties that dacl gives a class, by name."""
    found = {}
    for name in dir(cls):
        owner = next(base for base in cls.__mro__ if name in vars(base))
        if name.startswith("_") or not is_ours(owner):
            continue
        # scikit-learn adds methods of its own to each subclass, such as `set_score_request`.
        member = getattr(cls, name)
        if is_property(member) or (inspect.isroutine(member) and is_ours(member)):
            found[name] = member
    return found


def fields(cls):
    """The public attributes that the class's source declares or assigns, and its bare fields."""
    names = {name for name, member in members(cls).items() if is_bare_field(member)}
    for base in filter(is_ours, cls.__mro__):
        names.update(inspect.get_annotations(base))
        if sys.modules[base.__module__].__file__.endswith(".py"):
            names.update(
                node.attr
                for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(base))))
                if isinstance(node, ast.Attribute)
                and isinstance(node.ctx, ast.Store)
                and ast.unparse(node.value) == "self"
            )
    described_apart = {name for name, member in members(cls).items() if inspect.getdoc(member)}
    return {name for name in names if not name.startswith("_")} - described_apart


def is_bare_field(member):
    """A field of a compiled class has no docstring, so that of the class must describe it."""
    return inspect.isgetsetdescriptor(member) and not member.__doc__


def parameters(thing):
    """The parameters of a function, or of a class whose constructor is dacl's and is for users."""
    if isinstance(thing, type):
        if thing in ONLY_RETURNED or not is_ours(thing.__init__):
            return []
        thing = thing.__init__
    return [p for p in inspect.signature(thing).parameters.values() if p.name != "self"]


def classes_in(annotation):
    if isinstance(annotation, type) and is_ours(annotation):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from classes_in(argument)


def classes_behind(thing):
    """The classes of dacl that a member returns, and the typed dicts that give its keywords."""
    function = getattr(thing, "fget", None) or getattr(thing, "func", thing)
    if not inspect.isfunction(function) and not isinstance(function, type):
        return
    if typing.is_typeddict(function):
        return
    for name, annotation in inspect.get_annotations(function).items():
        is_field = isinstance(function, type) and not name.startswith("_")
        if is_field or name == "return" or typing.get_origin(annotation) is typing.Unpack:
            holder = SimpleNamespace(__annotations__={name: annotation})
            scope = vars(sys.modules[function.__module__]) | LAZY
            scope |= vars(sys.modules["dacl.results.trees"])  # for the recursive Subtree
            yield from classes_in(typing.get_type_hints(holder, scope)[name])


@cache
def public(module_name):
    """A module's exports, their members, and the same for each class that those lead to."""
    module = import_module(module_name)
    exports = [getattr(module, name) for name in module.__all__]
    waiting = [each for each in exports if is_ours(each) and callable(each)]
    found = {}
    for thing in waiting:
        name = f"{thing.__module__}.{thing.__qualname__}"
        if name in found:
            continue
        own = {name: thing}
        if isinstance(thing, type):
            own |= {f"{name}.{member}": value for member, value in members(thing).items()}
        found |= own
        for each in own.values():
            waiting.extend(classes_behind(each))
    return found


def missing_extra(module_name):
    """Why a module cannot be imported, or None if it can."""
    try:
        import_module(module_name)
    except ModuleNotFoundError as error:
        if error.name.startswith("dacl"):
            raise
        return f"{module_name} needs {error.name}"
    return None


MISSING = {name: reason for name in MODULES if (reason := missing_extra(name))}
each_module = pytest.mark.parametrize(
    "module",
    [
        pytest.param(name, marks=pytest.mark.skipif(name in MISSING, reason=MISSING.get(name, "")))
        for name in MODULES
    ],
)


def docstring(thing):
    """A method may inherit its docstring. A class may not, nor keep one that Python made up."""
    if not isinstance(thing, type):
        return inspect.getdoc(thing) or ""
    text = inspect.cleandoc(thing.__doc__ or "")
    return "" if text.startswith(f"{thing.__name__}(") else text


def described(text, *headings):
    """The names that have an entry under these headings. One entry may be for "a, b, c"."""
    names = set()
    for heading in headings:
        for section in re.findall(rf"^{heading}:\n((?:    .*\n?)+)", text, re.M):
            for entry in re.findall(r"^    ([\w*]+(?:, [\w*]+)*): \S", section, re.M):
                names.update(name.lstrip("*") for name in entry.split(", "))
    return names


def faults(thing):
    text = docstring(thing)
    if is_bare_field(thing):
        return
    if not text:
        yield "has no docstring"
    if is_property(thing):
        return
    names = {parameter.name for parameter in parameters(thing)}
    if isinstance(thing, type):
        names |= fields(thing)
    entries = described(text, "Args", "Attributes")
    if undescribed := names - entries:
        yield f"does not describe {sorted(undescribed)}"
    if unknown := entries - names:
        yield f"describes {sorted(unknown)}, which it does not have"


def takes_any_keyword(parameter):
    if parameter.kind is not parameter.VAR_KEYWORD:
        return False
    annotation = parameter.annotation
    is_unpacked = typing.get_origin(annotation) is typing.Unpack
    return not is_unpacked and not isinstance(annotation, typing.ParamSpecKwargs)


@each_module
def test_every_parameter_and_field_is_described(module):
    found = [f"{name} {fault}" for name, thing in public(module).items() for fault in faults(thing)]
    assert not found, "\n".join(found)


@each_module
def test_no_signature_takes_any_keyword(module):
    # Compiled methods have no annotations, so their stubs are checked below.
    assert not [
        name
        for name, thing in public(module).items()
        if (isinstance(thing, type) or inspect.isfunction(thing))
        and any(map(takes_any_keyword, parameters(thing)))
        and not name.endswith("_one")  # river's pipelines pass whatever they were given
    ]


def test_the_walk_reaches_compiled_methods_and_result_types():
    reached = {name.partition(".")[2] for name in public("dacl")}
    assert reached >= {
        "_core.encoding.whole_column.Cells.tolist",
        "attributes.measure.Measure",
        "files.OwnCode",
        "learning.reports.Evaluation.summary",
        "learning.reports.Tuning",
        "libraries.case_library.CaseLibrary.retrieve",
        "libraries.kdtree.KDTree.query",
        "libraries.meta_cases.MetaCase",
        "maintenance.competence.Competence.coverage",
        "maintenance.pruning.Pruned.cases",
        "results.matches.Matches.distances",
        "results.trees.Visits",
        "stream.evaluation.Checkpoint",
        "tables.inference.ColumnType",
    }


def test_gaps_are_noticed():
    def verb(query, k, **options: typing.Any):
        """Find something.

        Args:
            query, radius: Both are described. The k is only mentioned.
        """

    assert list(faults(verb)) == [
        "does not describe ['k', 'options']",
        "describes ['radius'], which it does not have",
    ]
    assert list(faults(lambda: None)) == ["has no docstring"]
    assert [p.name for p in parameters(verb) if takes_any_keyword(p)] == ["options"]
    assert fields(Pruned) == {"ids", "remaining", "spared"}


# Examples.


def sources(text):
    return tuple(example.source for example in doctest.DocTestParser().get_examples(text))


def examples():
    """Each public docstring that has an example, once, under the first name that leads to it."""
    found = {}
    for module in MODULES:
        if module not in MISSING:
            for name, thing in public(module).items():
                if code := sources(docstring(thing)):
                    found.setdefault(code, (name, docstring(thing)))
    return dict(found.values())


EXAMPLES = examples()


@pytest.mark.parametrize("name", EXAMPLES)
def test_example(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if name.startswith("dacl.plot"):
        import_module("matplotlib").use("agg")
    test = doctest.DocTestParser().get_doctest(EXAMPLES[name], {"dacl": dacl}, name, None, None)
    try:
        doctest.DebugRunner(verbose=False).run(test)
    except doctest.DocTestFailure as failure:
        example = failure.example
        pytest.fail(f"{example.source}gave\n{failure.got}and not\n{example.want}", pytrace=False)
    except doctest.UnexpectedException as failure:
        error = failure.exc_info[1]
        if isinstance(error, ModuleNotFoundError) and not error.name.startswith("dacl"):
            pytest.skip(f"the example needs {error.name}")
        raise error from None
    finally:
        if "matplotlib.pyplot" in sys.modules:
            sys.modules["matplotlib.pyplot"].close("all")


def test_enough_examples_run():
    assert len(EXAMPLES) >= 35
    compiled = {"CaseLibrary.retrieve", "CaseLibrary.predict", "CaseLibrary.retain", "KDTree.query"}
    assert compiled <= {".".join(name.split(".")[-2:]) for name in EXAMPLES}


@pytest.mark.skipif(bool(MISSING), reason="; ".join(MISSING.values()))
def test_no_example_in_the_package_is_left_out():
    run = set(map(sources, EXAMPLES.values()))
    assert not [
        (path.name, code[0])
        for path in [*PACKAGE.rglob("*.py"), *PACKAGE.rglob("*.pyi")]
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef)
        and (code := sources(ast.get_docstring(node) or ""))
        and code not in run
    ]


# Stubs. An editor reads these, and `help()` reads the compiled classes.

each_compiled_class = pytest.mark.parametrize("cls", COMPILED, ids=lambda cls: cls.__name__)


def stub_of(cls):
    """The public methods and properties in a compiled class's stub, by name."""
    path = PACKAGE.parent.joinpath(*cls.__module__.split(".")).with_suffix(".pyi")
    body = ast.parse(path.read_text("utf-8")).body
    (node,) = (each for each in body if getattr(each, "name", None) == cls.__name__)
    functions = (each for each in node.body if isinstance(each, ast.FunctionDef))
    return {each.name: each for each in functions if not each.name.startswith("_")}


def expanded(text):
    """A stub's docstring as `with_query_options` leaves it."""
    if PLACEHOLDER not in text:
        return text

    def verb(**options): ...

    verb.__doc__ = text
    return with_query_options(verb).__doc__


@each_compiled_class
def test_a_stub_has_the_docstrings_of_its_class(cls):
    in_stub = {name: expanded(ast.get_docstring(f) or "") for name, f in stub_of(cls).items()}
    assert in_stub == {name: docstring(member) for name, member in members(cls).items()}


@each_compiled_class
def test_no_stub_takes_any_keyword(cls):
    for name, function in stub_of(cls).items():
        if keywords := function.args.kwarg:
            assert ast.unparse(keywords).startswith(f"{keywords.arg}: Unpack["), name


def test_every_compiled_public_class_is_compared_with_its_stub():
    classes = [
        each
        for module in ("dacl", "dacl.policies")
        for each in public(module).values()
        if isinstance(each, type)
    ]
    bases = {base for each in classes for base in each.__mro__}
    assert {base for base in bases if base.__module__.startswith("dacl._core")} == set(COMPILED)
