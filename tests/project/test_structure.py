"""Rules about the structure of the source that the import contracts cannot express."""

import ast
import subprocess
import sys
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

import slicewise

PACKAGE = Path(slicewise.__file__).parent


def nodes_in(part):
    """Yield each node of the syntax trees of a subpackage or a module, with its file."""
    for file in part.rglob("*.py") if part.is_dir() else [part]:
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            yield file, node


def members_defined_in(nodes):
    """Return the names of the functions that are defined, and of the attributes that are set."""
    names = set()
    for _, node in nodes:
        if isinstance(node, ast.FunctionDef):
            names.add(node.name)
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            names.add(node.attr)
    return names


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def test_no_modules_import_each_other_in_a_circle_at_run_time():
    graph = grimp.build_graph("slicewise", cache_dir=None, exclude_type_checking_imports=True)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}

    assert "slicewise.core.errors" in imports
    TopologicalSorter(imports).prepare()  # raises an error that lists the modules of a circle


def test_only_the_workspace_package_uses_its_private_members_and_its_storage():
    of_workspace = members_defined_in(nodes_in(PACKAGE / "workspace"))
    reaches = defaultdict(list)
    for part in PACKAGE.iterdir():
        # The import contracts keep core and db from knowing of a workspace at all.
        if part.name in ("workspace", "core", "db") or not (part.is_dir() or part.suffix == ".py"):
            continue
        nodes = list(nodes_in(part))
        foreign = of_workspace - members_defined_in(nodes)
        for file, node in nodes:
            if isinstance(node, ast.Attribute) and is_private(node.attr):
                is_reach = node.attr in foreign or "workspace" in ast.unparse(node.value)
            elif isinstance(node, ast.ImportFrom) and node.module.startswith("slicewise.workspace"):
                names = [each.name for each in node.names]
                is_reach = any(is_private(name) or name.lower() == "storage" for name in names)
            else:
                continue
            if is_reach:
                reaches[str(file.relative_to(PACKAGE))].append(ast.unparse(node))

    assert not reaches


def test_every_task_is_found_whichever_was_imported_first():
    program = """
import importlib, pkgutil
from slicewise.core import tasks
for found in pkgutil.iter_modules(tasks.__path__):
    importlib.import_module(f"{tasks.__name__}.{found.name}")
print(tasks.all_tasks.cache_info().misses, "detection" in tasks.all_tasks())
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.split() == ["0", "True"], done.stderr


def test_the_help_lists_every_command_without_importing_the_tasks():
    command = [sys.executable, "-X", "importtime", "-m", "slicewise", "--help"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert "Compare two models, from files or stored runs." in done.stdout
    assert "click" in done.stderr and "numpy" not in done.stderr
