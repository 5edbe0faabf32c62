"""A question as lm-eval and its sample logs hold it: a small JSON object, called a doc, with no table in it."""

from dataclasses import MISSING, dataclass

import msgspec

from table_evals.api.questions import AnyQuestion, Question, Turn, own_fields
from table_evals.errors import DamagedField
from table_evals.files import JsonObject
from table_evals.records import convert_json


@dataclass(frozen=True, slots=True)
class _Common:
    id: str
    cluster: str
    questions: list[str]
    references: list[str]
    facets: dict[str, str | list[str]]
    stratum: str = ""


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
    """Return a doc's question, without its tables, or raise `DamagedField`."""
    common: _Common = convert_json(doc, _Common, "doc")
    if not common.questions or len(common.questions) != len(common.references):
        raise DamagedField("references", "there must be one for each turn, and at least one turn")
    own = {}
    for field in own_fields(kind):
        if field.key in doc:
            own[field.name] = convert_json(doc[field.key], field.kind, field.key)
        elif field.default is MISSING:
            raise DamagedField(field.key, "it is missing")
    return kind(
        id=common.id,
        cluster=common.cluster,
        turns=tuple(map(Turn, common.questions, common.references)),
        facets=common.facets,
        stratum=common.stratum,
        **own,
    )
