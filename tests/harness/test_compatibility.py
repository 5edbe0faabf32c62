"""Our tasks refuse a release of lm-eval that lacks an internal which they rely on."""

import pytest
from lm_eval import evaluator_utils
from lm_eval.api.group import Group
from lm_eval.api.task import ConfigurableTask, Task
from lm_eval.models.huggingface import HFLM

from support.models import Chat, evaluate
from table_evals.errors import TableEvalsError


def test_every_missing_internal_is_named_before_the_model_is_asked(monkeypatch):
    monkeypatch.delattr(evaluator_utils, "stderr_for_metric")
    monkeypatch.delattr(Group, "aggregate")
    monkeypatch.delattr(HFLM, "tok_batch_encode")
    monkeypatch.delattr(ConfigurableTask, "download")  # its `__init__` still mentions it
    monkeypatch.delattr(Task, "download")
    model = Chat("7")
    with pytest.raises(TableEvalsError, match="pip install") as refusal:
        evaluate("wikitq", model)
    for name in ("evaluator_utils.stderr_for_metric", "Group.aggregate", "HFLM.tok_batch_encode", "Task.download"):
        assert name in str(refusal.value)
    assert model.prompts == []
