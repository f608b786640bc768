"""The methods, datasets and suites that there are."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from benchmark.data.registered import registered_datasets
from benchmark.suite.model import load_suite, shipped_suites
from benchmark.util.names import look_up


def check_method(method: str, plugin: Iterable[str | Path] = ()) -> dict[str, str | None]:
    """Runs the contract that every method must meet. Gives each clause's fault, or None."""
    from benchmark.contract.clauses import faults
    from benchmark.plugins.loading import load_plugins
    from methods.registry import registered

    load_plugins(plugin)
    return faults(look_up(method, registered(), "method"))


def list_methods(plugin: Iterable[str | Path] = ()) -> list[dict[str, Any]]:
    """The methods, as `bench list --format json` prints them."""
    from benchmark.plugins.loading import load_plugins
    from benchmark.recipes.catalogue import entry
    from methods.registry import registered

    load_plugins(plugin)
    return [entry(method) for method in registered().values()]


def describe(method: str, plugin: Iterable[str | Path] = ()) -> dict[str, Any]:
    """A method's citation, objective, departures, and settings with their sources."""
    from benchmark.plugins.loading import load_plugins
    from benchmark.recipes.catalogue import description
    from methods.registry import registered

    load_plugins(plugin)
    return description(registered()[look_up(method, registered(), "method")])


def list_datasets(plugin: Iterable[str | Path] = ()) -> list[dict[str, Any]]:
    """The built-in datasets, and then those of plugins, of which nothing is read."""
    from benchmark.data.sources import SOURCES
    from benchmark.plugins.loading import load_plugins

    load_plugins(plugin)
    unknown = dict.fromkeys(("task", "classes", "download", "augmentation"))
    registered = [
        {"name": name, **unknown, "summary": (load.__doc__ or "").strip().partition("\n")[0]}
        for name, load, _ in registered_datasets()
    ]
    built_in = [
        {
            "name": name,
            "task": source.task,
            "classes": source.classes,
            "download": bool(source.files),
            "augmentation": source.augmentation,
            "summary": source.summary,
        }
        for name, source in SOURCES.items()
    ]
    return built_in + registered


def list_suites() -> list[dict[str, Any]]:
    """The name and description of each suite that ships with semibench."""
    return [
        {"name": name, "description": load_suite(path).description}
        for name, path in shipped_suites().items()
    ]
