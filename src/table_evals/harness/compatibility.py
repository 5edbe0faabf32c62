"""The internals of lm-eval that we patch, override or read, and the one check that they are there."""

import dis
import inspect
import sys
from collections.abc import Iterator, Mapping
from functools import cache
from importlib import import_module
from importlib.metadata import version
from types import FunctionType

from table_evals.errors import TableEvalsError

TESTED = "0.4.13"

# By a module, or by `module:Class`. A class's list also has the attributes that its `__init__` sets.
_NEEDED = {
    "lm_eval._cli.harness:HarnessCLI": "parse_args",
    "lm_eval._cli.run:Run": "create",
    "lm_eval.api.group:Group": "aggregate aggregate_metric_list get_all_tasks",
    "lm_eval.api.model:LM": "cache_hook create_from_arg_obj rank world_size",
    "lm_eval.api.registry": "get_model register_filter",
    "lm_eval.api.task:ConfigurableTask": "_aggregation_list _higher_is_better _instances _metric_fn_list aggregation "
    "apply_filters build_all_requests doc_iterator download eval_docs fewshot_docs process_results set_config",
    "lm_eval.config.evaluate_config:EvaluatorConfig": "_configure from_cli process_tasks",
    "lm_eval.evaluator": "evaluate get_git_commit_hash simple_evaluate",
    "lm_eval.evaluator_utils": "get_sample_size stderr_for_metric",
    "lm_eval.loggers.evaluation_tracker:EvaluationTracker": "output_path save_results_aggregated save_results_samples",
    "lm_eval.loggers.utils": "get_commit_from_path",
    "lm_eval.models.api_models": "JsonChatStr",
    "lm_eval.models.api_models:TemplateAPI": "_concurrent _create_payload _eos_string _header _seed auth_token "
    "base_url ca_cert_path create_message header max_length max_retries model model_call parse_generations timeout "
    "tok_encode tokenized_requests tokenizer verify_certificate",
    "lm_eval.models.utils": "postprocess_generated_text resize_image resolve_max_length",
    "lm_eval.tasks.manager:TaskManager": "load",
    "lm_eval.utils": "setup_logging simple_parse_args_string",
}
# These import torch, vLLM or LiteLLM, so each is checked only in a run that has imported it.
_NEEDED_BY_BACKENDS = {
    "lm_eval.models.huggingface:HFLM": "_detect_batch_size _max_length _model_generate backend batch_size "
    "chat_template_args config device eot_token_id max_batch_size max_length mixed_precision_dtype model "
    "think_end_token tok_batch_encode tok_decode tok_encode tokenizer",
    "lm_eval.models.litellm_llms:LiteLLMChatCompletion": "_litellm",
    "lm_eval.models.vllm_causallms:VLLM": "batch_size chat_template_args data_parallel_size enable_thinking "
    "eot_token_id hf_chat_template lora_request model model_args modify_gen_kwargs think_end_token tokenizer",
    "lm_eval.models.vllm_vlms:VLLM_VLM": "tok_batch_multimodal_encode",
}


@cache  # each task of a run asks again
def _attributes_set_by(function: FunctionType) -> frozenset[str]:
    return frozenset(step.argval for step in dis.get_instructions(function) if step.opname == "STORE_ATTR")


def _names_of(owner: object) -> set[str]:
    names = set(dir(owner))
    for base in getattr(owner, "__mro__", ()):
        initialiser = inspect.unwrap(base.__init__)
        if inspect.isfunction(initialiser):
            names |= _attributes_set_by(initialiser)
    return names


def _missing(needed: Mapping[str, str]) -> Iterator[str]:
    for path, names in needed.items():
        module, _, class_name = path.partition(":")
        dotted = path.replace(":", ".")
        try:
            owner = getattr(import_module(module), class_name) if class_name else import_module(module)
        except (ImportError, AttributeError):
            yield dotted
            continue
        present = _names_of(owner)
        yield from (f"{dotted}.{name}" for name in names.split() if name not in present)


def check_lm_eval() -> None:
    """Refuse a release of lm-eval that lacks any of them. A patch that missed its place could give a wrong score."""
    in_use = {path: names for path, names in _NEEDED_BY_BACKENDS.items() if path.partition(":")[0] in sys.modules}
    missing = list(_missing(_NEEDED | in_use))
    if missing:
        raise TableEvalsError(
            f"table-evals cannot run on lm-eval {version('lm-eval')}, which lacks {', '.join(missing)}. "
            f'Upgrade table-evals, or run: pip install "lm-eval=={TESTED}"'
        )
