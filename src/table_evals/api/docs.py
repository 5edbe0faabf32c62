"""A question as lm-eval and its sample logs hold it: a small JSON object, called a doc, with no table in it."""

from dataclasses import MISSING, dataclass, fields
from typing import Any, NamedTuple, get_type_hints

import msgspec

from table_evals.api.questions import LOGGED_AS, AnyQuestion, Question, Turn
from table_evals.files import JsonObject


class Damage(ValueError):
    """A field of a doc or a transcript is missing or wrong."""

    def __init__(self, field: str, detail: object) -> None:
        super().__init__(f"its `{field}` is missing or wrong ({detail})")


class _Field(NamedTuple):
    name: str
    key: str  # in the doc
    kind: Any
    default: Any


@dataclass(frozen=True, slots=True)
class _Common:
    id: str
    cluster: str
    questions: list[str]
    references: list[str]
    facets: dict[str, str | list[str]]
    stratum: str = ""


_TAKEN_KEYS = {"benchmark", *(field.name for field in fields(_Common))}
_OWN_FIELDS: dict[type[Question], list[_Field]] = {}


def own_fields(kind: type[Question]) -> list[_Field]:
    """Return the logged fields that a subclass of `Question` adds."""
    if kind in _OWN_FIELDS:
        return _OWN_FIELDS[kind]
    inherited = {field.name for field in fields(Question)}
    hints = get_type_hints(kind)
    found = []
    for field in fields(kind):
        key = field.metadata.get(LOGGED_AS, field.name)
        if field.name in inherited or key is None:
            continue
        if key in _TAKEN_KEYS:
            raise TypeError(f"the field `{key}` of {kind.__name__} has a name that sample logs use. Rename it")
        default = field.default if field.default_factory is MISSING else field.default_factory()
        found.append(_Field(field.name, key, hints[field.name], default))
    _OWN_FIELDS[kind] = found
    return found


def converted(value: object, kind: Any, name: str) -> Any:
    """Return a JSON value as a typed one, or raise `Damage`. `name` is the value's own."""
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        detail, _, path = str(error).partition(" - at `$")
        lacked = detail.partition("missing required field `")[2]
        inner = path.strip(".`") or lacked.strip("`")
        raise Damage(inner.partition("[")[0].partition(".")[0] or name, error) from None


def to_doc(benchmark: str, question: Question) -> JsonObject:
    """Return a question's doc. A field of a subclass is left out where it has its default."""
    doc: JsonObject = {"benchmark": benchmark, "id": question.id, "cluster": question.cluster}
    if question.stratum:
        doc["stratum"] = question.stratum
    doc["questions"] = [turn.text for turn in question.turns]
    doc["references"] = [turn.gold for turn in question.turns]
    for field in own_fields(type(question)):
        value = getattr(question, field.name)
        if value != field.default:
            doc[field.key] = msgspec.to_builtins(value)
    doc["facets"] = dict(question.facets)
    return doc


def from_doc(kind: type[AnyQuestion], doc: JsonObject) -> AnyQuestion:
    """Return a doc's question, without its tables, or raise `Damage`."""
    common: _Common = converted(doc, _Common, "doc")
    if not common.questions or len(common.questions) != len(common.references):
        raise Damage("references", "there must be one for each turn, and at least one turn")
    own = {}
    for field in own_fields(kind):
        if field.key in doc:
            own[field.name] = converted(doc[field.key], field.kind, field.key)
        elif field.default is MISSING:
            raise Damage(field.key, "it is missing")
    return kind(
        id=common.id,
        cluster=common.cluster,
        turns=tuple(map(Turn, common.questions, common.references)),
        facets=common.facets,
        stratum=common.stratum,
        **own,
    )
