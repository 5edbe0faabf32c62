"""A domain: what a family of human-centric tables is about. Reads ours, a user's, and parameter files.

Those are the `PARAM_*.json` files of the published generator that `docs/generators.md` credits.
"""

import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Any

from table_evals.errors import InputError, choose
from table_evals.files import JsonObject
from table_evals.records import read_config

log = logging.getLogger(__name__)

FUNCTIONS = ("sum", "min", "max", "avg")
# Each table draws one value of each knob. A domain's `layout`, or --layout, narrows the choice.
KNOBS = {
    "shuffle": ("none", "rows", "cols", "rowscols", "all"),
    "levels": ("1_1", "1_2", "2_1", "2_2", "3_2"),
    "column_aggregates": ("none", "right"),
    "row_aggregates": ("none", "bottom", "top"),
    "row_format": ("new", "indent"),
    "names": ("hidden", "shown"),
    "balance": ("balanced", "unbalanced"),
    "order": ("declared", "alphabetical"),
    "numbers": ("plain", "thousands", "fixed"),
    "borders": ("grid", "none"),
}
_DOMAIN_KEYS = ("title", "measure", "unit", "range", "decimals", "aggregate", "caption", "rows", "columns", "layout")
_BLOCK_KEYS = ("names", "phrases", "labels", "sample", "keep", "remove", "symmetric")
_NUMBER = re.compile(r"-?[0-9]{1,9}(?:\.[0-9]{1,2})?")

Tree = dict[str, "Tree"]
HeaderLayout = Mapping[str, tuple[str, ...]]


@dataclass(frozen=True, slots=True)
class AttributeGroup:
    """An attribute, or a hierarchy of them, which moves as one."""

    names: tuple[str, ...]
    phrases: tuple[str, ...]  # how a question mentions a label of each level, such as "in {}"
    labels: Tree
    sample: tuple[int, int] | None  # how many consecutive labels to take at each level; None for all
    symmetric: bool  # false draws its labels again under each parent


@dataclass(frozen=True, slots=True, kw_only=True)
class Domain:
    title: str
    measure: str
    unit: str
    low: Decimal
    high: Decimal
    decimals: int
    aggregate: str
    caption: str
    rows: tuple[AttributeGroup, ...]
    columns: tuple[AttributeGroup, ...]
    layout: HeaderLayout = field(default_factory=dict)


def sql_column(name: str) -> str:
    return re.sub(r"[ ./-]", "_", name)


def _mapping(value: Any, place: str, keys: tuple[str, ...], required: tuple[str, ...]) -> JsonObject:
    if not isinstance(value, dict):
        raise InputError(f"{place} must be a mapping with the keys {', '.join(required)}.")
    for key in value:
        choose(f"key in {place}:", key, keys)
    for key in required:
        if not value.get(key):
            raise InputError(f"{place}: the key `{key}` is missing or empty.")
    return value


def _text(value: Any, place: str) -> str:
    if not isinstance(value, str) or not value.strip() or re.search(r"[|{}\n]", value):
        raise InputError(f"{place} must be one line of text without |, {{ or }}, but is {value!r}.")
    return value.strip()


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _tree(value: Any, depth: int, place: str, keep: set[str], remove: set[str]) -> Tree:
    pairs = [pair for entry in _list(value) for pair in (entry.items() if isinstance(entry, dict) else [(entry, None)])]
    labels = [_text(label, place) for label, _ in pairs]
    if not pairs or len(set(labels)) < len(labels) or any(bool(below) != (depth > 1) for _, below in pairs):
        raise InputError(f"{place} must hold different labels, nested as deep as there are `names`.")
    kept = keep & set(labels) or set(labels) - remove
    if not kept:
        raise InputError(f"{place}: `remove` leaves no label.")
    return {
        label: _tree(below, depth - 1, f"{place}.{label}", keep, remove) if below else {}
        for label, (_, below) in zip(labels, pairs, strict=True)
        if label in kept
    }


def _block(value: Any, place: str) -> AttributeGroup:
    block = _mapping(value, place, _BLOCK_KEYS, ("names", "labels"))
    names = tuple(_text(name, f"{place}.names") for name in _list(block["names"]))
    phrases = tuple(map(str, _list(block.get("phrases", ["for {}"] * len(names)))))
    if len(phrases) != len(names) or any(phrase.count("{}") != 1 for phrase in phrases):
        raise InputError(f'{place}.phrases needs one phrase for each name, each with {{}} once, such as "in {{}}".')
    sample = [int(n) if str(n).isdecimal() else -1 for n in _list(block.get("sample", [2, 4]))]
    if sample != [0] and not (len(sample) == 2 and 1 <= sample[0] <= sample[1]):
        raise InputError(f"{place}.sample must be 0, for all labels, or [fewest, most], but is {block['sample']}.")
    keep, remove = (set(map(str, _list(block.get(key, [])))) for key in ("keep", "remove"))
    symmetric = choose(f"value of {place}.symmetric:", str(block.get("symmetric", True)).lower(), ("true", "false"))
    labels = _tree(block["labels"], len(names), f"{place}.labels", keep, remove)
    return AttributeGroup(
        names, phrases, labels, (sample[0], sample[1]) if sample != [0] else None, symmetric == "true"
    )


def read_layout(value: Any, place: str) -> HeaderLayout:
    return {
        knob: tuple(choose(f"value of {place}.{knob}:", option, KNOBS[knob]) for option in _list(options or ""))
        for knob, options in _mapping(value, place, tuple(KNOBS), ()).items()
    }


def _check_labels(domain: Domain, place: str) -> None:
    """A question names labels, not attributes, so a label must belong to one attribute."""
    owners, names = {domain.caption.casefold(): "`caption`"}, ["value", "rowid"]
    for block in (*domain.rows, *domain.columns):
        level = [block.labels]
        for name in block.names:
            if sql_column(name).lower() in names:
                raise InputError(f"{place}: `names` has {name!r} twice, or a name that is reserved (Value, rowid).")
            names.append(sql_column(name).lower())
            for label in (label for tree in level for label in tree):
                if (owner := owners.setdefault(label.casefold(), name)) != name:
                    raise InputError(f"{place}: `labels` has {label!r} under both {owner} and {name}. Rename one.")
            level = [below for tree in level for below in tree.values()]


def _domain(value: Any, place: str) -> Domain:
    given = _mapping(value, place, _DOMAIN_KEYS, ("title", "measure", "range", "rows", "columns"))
    bounds = [Decimal(bound) for bound in map(str, _list(given["range"])) if _NUMBER.fullmatch(bound)]
    if len(bounds) != 2 or len(given["range"]) != 2 or bounds[0] >= bounds[1]:
        raise InputError(f"{place}: `range` must be [lowest, highest], with up to 2 decimals, but is {given['range']}.")
    usual = "2" if "." in str(given["range"]) else "0"
    aggregate = choose(f"`aggregate` in {place}:", given.get("aggregate", "sum"), FUNCTIONS)
    captions = {"sum": "Total", "min": "Minimum", "max": "Maximum", "avg": "Average"}
    rows, columns = (
        tuple(_block(block, f"{place}: {axis}[{index}]") for index, block in enumerate(_list(given[axis])))
        for axis in ("rows", "columns")
    )
    domain = Domain(
        title=_text(given["title"], f"{place}: title"),
        measure=_text(given["measure"], f"{place}: measure"),
        unit=_text(given["unit"], f"{place}: unit") if given.get("unit") else "",
        low=bounds[0],
        high=bounds[1],
        decimals=int(choose(f"`decimals` in {place}:", given.get("decimals", usual), "012")),
        aggregate=aggregate,
        caption=_text(given.get("caption", captions[aggregate]), f"{place}: caption"),
        rows=rows,
        columns=columns,
        layout=read_layout(given.get("layout", {}), f"{place}: layout"),
    )
    _check_labels(domain, place)
    return domain


def _from_parameters(folder: Path) -> list[Domain]:
    """Translate the parameter files of the published generator."""
    semantics, templates = (
        read_config(folder / f"PARAM_{n}.json", typed=False) for n in ("semantics", "tableTemplates")
    )
    wordings = folder / "PARAM_NLquestionTemplates.json"
    try:
        meanings = {}
        if wordings.is_file():
            meanings = {
                e["tableName"]: e["valueMeaning"][0].replace("_", " ") for e in read_config(wordings, typed=False)
            }
            log.warning("Of %s, only valueMeaning is used. Our own wording names every selected label.", wordings)
        codes = {entry["code"]: {"names": entry["names"], "labels": entry["values"]} for entry in semantics["data"]}
        layout = {
            "shuffle": templates["shuffle"],
            "levels": templates["col_row_levels"],
            "row_format": templates["row_format"],
            "names": ["hidden" if place == "none_none" else "shown" for place in templates["col_row_name_pos"]],
            "column_aggregates": [place.split("_")[0] for place in templates["col_row_agg_pos"]],
            "row_aggregates": [place.split("_")[1] for place in templates["col_row_agg_pos"]],
        }
        translated = [
            {
                "title": table["valueName"],
                "measure": meanings.get(table["valueName"], table["valueName"].lower()),
                "unit": table.get("valueUnit"),
                "range": semantics["values"][table["values"]] if isinstance(table["values"], str) else table["values"],
                "aggregate": table["agg_fun1"],
                "caption": table["agg_name1"],
                "layout": layout,
            }
            | {
                axis: [
                    codes[choose(f"code in {folder}, {key}Codes:", code, codes)] | {"sample": sample}
                    for code, sample in zip(table[f"{key}Codes"], table[f"{key}Samples"], strict=True)
                ]
                for axis, key in (("rows", "row"), ("columns", "col"))
            }
            for table in templates["tables"]
        ]
    except KeyError as error:
        raise InputError(f"{folder}: the parameter files lack the key {error}.") from None
    except (TypeError, IndexError, AttributeError) as error:
        raise InputError(f"{folder}: the parameter files are not in the expected shape ({error}).") from None
    return [_domain(entry, f"{folder}, table {entry['title']}") for entry in translated]


def load(path: Path | None = None) -> list[Domain]:
    """Read a domain file, a folder of them, or a folder of parameter files. With no path, read ours."""
    path = path or Path(__file__).with_name("domains")
    if (path / "PARAM_semantics.json").is_file():
        return _from_parameters(path)
    files = sorted(p for p in path.iterdir() if p.suffix in (".yaml", ".yml", ".json")) if path.is_dir() else [path]
    if not files:
        raise InputError(f"{path} holds no domain file (.yaml or .json).")
    return [_domain(entry, str(file)) for file in files for entry in _list(read_config(file, typed=False))]
