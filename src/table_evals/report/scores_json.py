"""What `table-evals score --json` prints."""

import json
from dataclasses import asdict

from table_evals.files import JsonObject
from table_evals.report import findings
from table_evals.report.scores import Scores
from table_evals.results.summary import Summary, paper_table


def _drop_and_cost(scores: Scores, summary: Summary) -> JsonObject:
    found: JsonObject = {}
    drop = scores.drops.get(summary.result)
    if drop:
        found["drop"] = {"value": drop.value, "ci_low": drop.low, "ci_high": drop.high, "p_value": drop.p_value}
    if summary.dollars is not None:
        found["dollars"] = summary.dollars
    return found


def _beyond_the_scores(scores: Scores, summary: Summary) -> JsonObject:
    result = summary.result
    found: JsonObject = {}
    rescoring = result.definition.rescoring
    if rescoring and rescoring.option in result.signed:
        found[rescoring.option] = float(result.signed[rescoring.option])
    own = [findings.as_json(finding) for finding in scores.findings if result in finding.about]
    if own:
        found["analyses"] = own
    published = findings.published_json(scores.headline_of(summary))
    if published:
        found["published"] = published
    return found


def to_json(scores: Scores) -> str:
    lines = []
    for summary in scores.tasks:
        result = summary.result
        headline = scores.headline_of(summary)
        line: JsonObject = {
            "source": result.source,
            "benchmark": result.benchmark,
            "task": result.task,
            "model": result.model,
        }
        line |= summary.overall.to_json() | {"clusters": summary.clusters, "step": result.step}
        line |= {
            "signature": result.signature,
            "judge": result.signed.get("judge"),
            "notes": result.notes,
            "weights": dict(result.identity.weights),
            "mark": result.marks,
            "partial": bool(result.gaps),
            "estimate": bool(result.estimates),
            "missing_tasks": result.absent,
            "not_comparable": scores.not_comparable(headline.result),
        }
        line |= {
            "breakdowns": {
                facet: {k: f.to_json() for k, f in parts.items()} for facet, parts in summary.breakdowns.items()
            }
        }
        line["causes"] = scores.causes[result]
        line |= _drop_and_cost(scores, summary) | _beyond_the_scores(scores, summary)
        if result.stops:
            line["early_stop"] = result.stops[0].to_json()
        if result.ids:
            line["ids"] = asdict(result.ids)
        table = paper_table(headline)
        if table:
            line["paper_table"] = table
        if any(summary.tokens):
            line |= {
                "tokens": dict(
                    zip(("prompt", "reply", "estimated"), (*summary.tokens, result.estimated_tokens), strict=True)
                )
            }
        lines.append(json.dumps(line) + "\n")
    return "".join(lines)
