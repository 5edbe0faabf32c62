"""`table-evals judge`: adds verdicts to finished SciTaRC runs, and to the authors' generation files."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from table_evals.benchmarks.judge import Case, JudgePrompt, Verdict, scores
from table_evals.benchmarks.scitarc.definition import SciTaRC
from table_evals.data.files import write_json, write_text
from table_evals.data.records import read_json
from table_evals.errors import InputError
from table_evals.report.upstream import scitarc as upstream
from table_evals.runs import logs as runs
from table_evals.runs import seals, signature
from table_evals.scoring import verdicts as reading
from table_evals.scoring.statistics import Sample, estimate


@dataclass(frozen=True, slots=True)
class Target:
    cases: list[Case]
    save: Callable[[Sequence[Verdict]], Path]  # returns the file to score


def _update_results(
    found: runs.Log, samples: Sequence[Mapping[str, Any]], verdict: Verdict, names: Sequence[str]
) -> None:
    if found.results_path is None:
        return
    document = read_json(found.results_path)
    for name in names:
        figure = estimate(Sample.of([s[name] for s in samples], [s["doc"]["cluster"] for s in samples]))
        error = "N/A" if figure.error is None else figure.error
        document["results"][found.task] |= {f"{name},answers": figure.value, f"{name}_stderr,answers": error}
    fields: dict[str, str] = {}
    for name, value in signature.read(found.signature).items():
        if name != "judge_prompt":
            fields |= (
                {"judge": verdict["judge"], "judge_prompt": verdict["prompt"]} if name == "judge" else {name: value}
            )
    document["configs"][found.task]["metadata"]["signature"] = signature.write(fields)
    write_json(found.results_path, document)


def _save_log(found: runs.Log, pairs: Sequence[tuple[Any, Any]], verdicts: Sequence[Verdict]) -> Path:
    for (sample, transcript), verdict in zip(pairs, verdicts, strict=True):
        is_intact = seals.is_intact(sample["doc"], transcript)
        transcript["outcome"]["verdict"] = verdict
        # A sample that was changed keeps its old checksum, so that it is still marked.
        logged = seals.sealed(sample["doc"], transcript) if is_intact else json.dumps(transcript, ensure_ascii=False)
        judged = scores(SciTaRC.case(sample["doc"], transcript), verdict)
        sample |= judged | {
            "resps": [[logged]],
            "metrics": list(dict.fromkeys([*sample["metrics"], *judged])),
        }
    write_text(found.path, "".join(json.dumps(sample, ensure_ascii=False) + "\n" for sample, _ in pairs))
    _update_results(found, [sample for sample, _ in pairs], verdicts[0], list(judged))
    return found.path


def _save_evaluation(
    path: Path, metadata: Any, records: Sequence[Any], cases: Sequence[Case], verdicts: Sequence[Verdict]
) -> Path:
    """Write the authors' evaluation format, and two more keys that the corrected rules need."""
    items = []
    for number, (record, case, verdict) in enumerate(zip(records, cases, verdicts, strict=True)):
        said = verdict["replies"][0].partition(reading.END)[0].strip() if case.paper else ""
        items.append(
            {"row_id": record.get("row_id", number), "question": case.question, "ground_truth": case.reference}
            | {
                "prediction": case.paper,
                "llm_score": reading.paper(said),
                "reasoning": "",
                "evaluation_raw_response": said,
            }
            | {"corrected_prediction": case.corrected, "judge_replies": verdict["replies"]}
        )
    correct = sum(item["llm_score"] == 1 for item in items)
    summary = {"total_questions": len(items), "correct_answers": correct, "accuracy": correct / len(items)}
    metadata = (
        {"total_questions": len(items)}
        | metadata
        | {"evaluator_model": verdicts[0]["judge"], "judge_prompt": verdicts[0]["prompt"]}
    )
    write_json(path, {"metadata": metadata, "individual_results": items, "summary": summary})
    return path


def _file_target(path: Path, out: Path | None) -> Target | None:
    document = read_json(path)
    if not (records := upstream.records_of(document)):
        return None
    metadata = document.get("metadata") or {} if isinstance(document, dict) else {}
    cases = [upstream.to_case(record, metadata, f"{path}, item {n}") for n, record in enumerate(records, 1)]
    return Target(
        cases, partial(_save_evaluation, (out or path.parent) / f"{path.stem}_eval.json", metadata, records, cases)
    )


def _targets(path: Path, out: Path | None) -> Iterator[Target | None]:
    if logs := runs.find_logs(path):
        for found in logs:
            if (pairs := list(found.samples())) and pairs[0][0]["doc"]["benchmark"] == "scitarc":
                yield Target(
                    [SciTaRC.case(sample["doc"], transcript) for sample, transcript in pairs],
                    partial(_save_log, found, pairs),
                )
    elif path.is_dir():
        yield from (_file_target(file, out) for file in sorted(path.glob("*.json")) if not file.stem.endswith("_eval"))
    else:
        yield _file_target(path, out)


def judge_paths(
    paths: Sequence[Path], config: Mapping[str, Any], prompt: JudgePrompt, out: Path | None = None
) -> list[Path]:
    """Judge everything in one batch, with the judge loaded once. Returns the files that now hold verdicts."""
    from table_evals.harness.judges import HarnessJudge

    targets = []
    for path in paths:
        if not (found := list(filter(None, _targets(path, out)))):
            raise InputError(f"{path} holds no SciTaRC run or generation file. lm_eval needs --log_samples.")
        targets += found
    judge = HarnessJudge(config, resume=out or (paths[0] if paths[0].is_dir() else paths[0].parent))
    verdicts = iter(prompt.judge([case for target in targets for case in target.cases], judge, judge.name))
    return [target.save([next(verdicts) for _ in target.cases]) for target in targets]
