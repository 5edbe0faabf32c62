"""A chat as vLLM's own `chat` renders it. lm-eval's rendering differs, and so would the scores."""

from typing import Any

from table_evals.harness.backends.chat_templates import (
    QUESTION,
    Chat,
    as_dicts,
    check_chat,
    template_arguments,
    tokenizer_chat,
)
from table_evals.harness.patches import TEMPLATE_ARGUMENTS
from table_evals.runtime.backend import Prompt
from table_evals.runtime.episode import Messages, offered
from table_evals.runtime.tokens import is_mistrals

_NO_TEMPLATE = "ChatTemplateResolutionError"


def chat_arguments(lm: Any) -> dict[str, object]:
    """Return the user's arguments for the template."""
    given = getattr(lm, TEMPLATE_ARGUMENTS, None) or lm.chat_template_args
    return dict(template_arguments({"chat_template_args": given, "enable_thinking": lm.enable_thinking}))


def vllm_chat(lm: Any) -> Chat | None:
    """Return the model's chat, or None for a base model."""
    arguments = chat_arguments(lm)
    llm = getattr(lm, "model", None)  # under `data_parallel_size` it lives in other processes
    renderer: Any = getattr(getattr(llm, "llm_engine", None), "renderer", None)
    if renderer is None:
        own = {"chat_template": lm.hf_chat_template} if lm.hf_chat_template else {}
        return tokenizer_chat(lm.tokenizer, own | arguments)

    from vllm.renderers import ChatParams

    switches = {"add_generation_prompt": True, "continue_final_message": False, "tokenize": is_mistrals(lm.tokenizer)}
    template = getattr(llm, "chat_template", None)

    def chat(messages: Messages) -> Prompt:
        params = ChatParams(chat_template=template, chat_template_kwargs=arguments | switches | offered(messages))
        _, rendered = renderer.render_messages(as_dicts(messages, for_template=False), params)
        prompt: Prompt = rendered.get("prompt_token_ids") or rendered["prompt"]
        return prompt

    try:
        chat((QUESTION,))
    except Exception as error:  # the module of this class differs between vLLM's releases
        if type(error).__name__ == _NO_TEMPLATE:
            return None
        check_chat(chat)
    return chat
