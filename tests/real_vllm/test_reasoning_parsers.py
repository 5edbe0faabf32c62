"""Our table of reasoning formats, against the parsers of the installed vLLM."""

import pytest

from support import SMALL_MODEL
from support.thinking import BY_PARSER
from table_evals.answers.thinking import after_thinking

# `hf` reads its marks from each checkpoint. The others have no method that takes a reply as text, or need a package
# of their maker's, so only their marks are checked.
NO_TEXT = {"openai_gptoss", "cohere_command3", "cohere_command4", "minimax_m2_append_think"}
MARKS = """<think> </think> <response> </response> <|channel> <channel|> <think:6124c78e> </think:6124c78e> <ifm|think>
</ifm|think> <mm:think> </mm:think> [THINK] [/THINK] <seed:think> </seed:think> <assistant> <|open|> <|close|> <|sep|>
<|message_model|> <|content_thinking|> <|content_text|> <|end_message|> <|START_THINKING|> <|END_THINKING|>
[TOOL_CALLS]"""


def test_every_parser_of_vllm_has_a_sample():
    from vllm.reasoning import ReasoningParserManager

    assert set(ReasoningParserManager.list_registered()) == {*BY_PARSER, "hf"}


@pytest.mark.parametrize("name", sorted(BY_PARSER.keys() - NO_TEXT))
def test_vllm_finds_the_answer_that_we_find(name):
    from transformers import AutoTokenizer
    from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
    from vllm.reasoning import ReasoningParserManager

    reply = BY_PARSER[name].around("Oslo")
    tokenizer = AutoTokenizer.from_pretrained(SMALL_MODEL)
    tokenizer.add_tokens([mark for mark in MARKS.split() if mark in reply or mark in ("<assistant>", "[TOOL_CALLS]")])
    switches = {"thinking": True, "enable_thinking": True, "reasoning_effort": "high"}
    parser = ReasoningParserManager.get_reasoning_parser(name)(tokenizer, chat_template_kwargs=switches)
    request = ChatCompletionRequest(model="m", messages=[], chat_template_kwargs=switches)
    thinking, answer = parser.extract_reasoning(reply, request)
    assert "maybe 12" in thinking
    assert answer.strip() == after_thinking(reply).strip() == "Oslo"
