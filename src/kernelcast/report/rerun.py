"""The settings of a run, as a command and as Python. Files stand as placeholders, never as paths."""

import shlex
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from kernelcast.forecast.settings import Settings, several
from kernelcast.report.page import Code, Part, Section

Arguments = Mapping[str, Any]

_FLAGS = {"random_state": "seed", "signs": "sign"}
_WITH_COMMAS = ("level", "season", "models")
_LINE = 76


class File(str):
    """A plain list that the run was given, such as the measures, by a name for it."""

    def __repr__(self) -> str:
        return f'kc.read_table("{self}", cases=True)'


def arguments_of(settings: Settings) -> dict[str, Any]:
    """The settings that differ from the defaults, and the seed, each in its shortest form."""
    values = settings.get_params()
    defaults = {field.name: field.default for field in fields(Settings)} | {"random_state": None}
    kept = {name: value for name, value in values.items() if repr(value) != repr(defaults[name])}
    kept.pop("n_jobs", None)
    kept |= {name: str(kept[name]) for name in ("as_of", "since") if name in kept}
    lists = list(kept["drivers"].values()) if isinstance(kept.get("drivers"), Mapping) else []
    if len(lists) == len(several(settings.target)) and lists and all(own == lists[0] for own in lists):
        kept["drivers"] = lists[0]
    for name in ("target", "id"):
        if len(names := several(kept.pop(name, None))):
            kept[name] = names if len(names) > 1 else names[0]
    return {name: kept[name] for name in values if name in kept}


def call(function: str, *tables: object, **arguments: Any) -> str:
    """A call in Python, without the arguments that are None."""
    items = [
        *map(str, tables),
        *(f"{name}={value!r}" for name, value in arguments.items() if value is not None),
    ]
    line = f"{function}({', '.join(items)})"
    return (
        line if len(line) <= _LINE else f"{function}(\n" + "".join(f"    {item},\n" for item in items) + ")"
    )


def command(verb: str, arguments: Arguments) -> str:
    """The command for a POSIX shell."""
    lines = [f"kernelcast {verb} data.csv"]
    for option in (text for name, value in arguments.items() for text in _options(name, value)):
        if len(lines[-1]) + len(option) < _LINE:
            lines[-1] += f" {option}"
        else:
            lines.append(f"  {option}")
    return " \\\n".join(lines)


def rerun_section(verb: str, arguments: Arguments, python: list[str], advice: str = "") -> Section:
    """Both forms, or only Python for a model that the command cannot name."""
    parts: list[Part] = [
        f"These are the settings of this run. Put your own files in place of the names. {advice}"
    ]
    if all(
        isinstance(model, str) for model in [arguments.get("model", ""), *several(arguments.get("models"))]
    ):
        parts.append(Code("As a command", command(verb, {**arguments, "report": "report.html"})))
    return Section(
        "Run it again", [*parts, Code("In Python", "\n".join(["import kernelcast as kc\n", *python]))]
    )


def series_table(name: str, settings: Settings) -> str:
    """The call that reads a table of series with its ids spelled as given."""
    return call("kc.read_table", f'"{name}"', text=several(settings.id) or None)


def _options(name: str, value: Any) -> list[str]:
    flag = "--" + _FLAGS.get(name, name).replace("_", "-")
    if value is None or isinstance(value, bool):
        return [flag] if value else []
    if name == "signs":
        texts = [f"{driver}={'+' if sign > 0 else '-'}" for driver, sign in value.items()]
    elif isinstance(value, Mapping):
        texts = [f"{target}={','.join(map(str, several(own)))}" for target, own in value.items()]
    else:
        texts = [f"{item:.15g}" if isinstance(item, float) else str(item) for item in several(value)]
    if name == "drivers" and not texts:
        texts = ["none"]
    elif texts and name in (*_WITH_COMMAS, "drivers") and not any(set(text) & set(",=") for text in texts):
        texts = [",".join(texts)]
    return [f"{flag} {shlex.quote(text)}" for text in texts]
