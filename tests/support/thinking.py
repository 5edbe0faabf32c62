"""Replies of reasoning models, under the name of the vLLM parser that reads each. All end in one answer."""

from typing import NamedTuple


class Shape(NamedTuple):
    thinking: str  # up to the closing mark, so this alone is a reply that was cut
    closing: str
    ending: str = ""

    def around(self, answer):
        return self.thinking + self.closing + answer + self.ending


THINK = Shape("<think>maybe 12", "</think>")
_PLAIN = (
    "deepseek_r1 deepseek_v3 deepseek_v4 deepseek_v41 poolside_v1 glm45 glm47 ling3 granite_thinking_parser holo2 "
    "kimi_k2 mimo minicpmv minimax_m2 minimax_m2_append_think nemotron_v3 olmo3 qwen3 step3 step3p5 hy_v3"
)
_COHERE = "<|START_THINKING|>maybe 12"
BY_PARSER = dict.fromkeys(_PLAIN.split(), THINK) | {
    "cohere_command3": Shape(_COHERE, "<|END_THINKING|><|START_RESPONSE|>", "<|END_RESPONSE|>"),
    "cohere_command4": Shape(_COHERE, "<|END_THINKING|><|START_TEXT|>", "<|END_TEXT|>"),
    "ernie45": Shape("<think>maybe 12", "\n</think>\n\n<response>\n", "\n</response>\n"),
    "gemma4": Shape("<|channel>thought\nmaybe 12", "<channel|>"),
    "openai_gptoss": Shape(
        "<|channel|>analysis<|message|>maybe 12", "<|end|><|start|>assistant<|channel|>final<|message|>"
    ),
    "granite": Shape("Here is my thought process: maybe 12", " Here is my response:"),
    "hunyuan_a13b": Shape("<think>\nmaybe 12", "\n</think>\n<answer>\n", "\n</answer>"),
    "hy_v4": Shape("<think:6124c78e>maybe 12", "</think:6124c78e>"),
    "kimi_k3": Shape(
        "<|open|>think<|sep|>maybe 12",
        "<|close|>think<|sep|><|open|>response<|sep|>",
        "<|close|>response<|sep|><|close|>message<|sep|>",
    ),
    "k2_horizon": Shape("<ifm|think>maybe 12", "</ifm|think>"),
    "minimax_m3": Shape("<mm:think>maybe 12", "</mm:think>"),
    "mistral": Shape("[THINK]maybe 12", "[/THINK]"),
    "plamo3": Shape("<|plamo:begin_think:plamo|>maybe 12", "<|plamo:end_think:plamo|>"),
    "muse_glimmer": Shape(" to=self<|message|>maybe 12", "<|eom|><|start|>assistant to=user<|message|>", "<|eot|>"),
    "seed_oss": Shape("<seed:think>maybe 12", "</seed:think>"),
    "inkling": Shape(
        "<|message_model|><|content_thinking|>maybe 12",
        "<|end_message|><|message_model|><|content_text|>",
        "<|end_message|>",
    ),
}
# The parsers that vLLM 0.36 adds to those of the build that the tests run. `beam` reads its marks from the checkpoint.
BY_NEWER_PARSER = dict.fromkeys(("qwen4", "ripple", "step5", "zaya"), THINK) | {
    "ergo": Shape("<ctrl1>maybe 12", "<ctrl2>", "<ctrl100>"),
    "muse": BY_PARSER["muse_glimmer"],
    "musespark": Shape("<|message|>maybe 12", "<|eom|><|start|>assistant to=commentary<|message|>", "<|eom|>"),
}
# And those that no parser of vLLM's reads.
SHAPES = {shape: name for name, shape in (BY_NEWER_PARSER | BY_PARSER).items()} | {
    Shape("analysismaybe 12", "assistantfinal"): "gpt-oss without special tokens",
    Shape("◁think▷maybe 12", "◁/think▷"): "kimi-vl",
    Shape("<ifm|think_fast>maybe 12", "</ifm|think_fast>"): "k2_horizon, medium effort",
    Shape(
        "<|channel|>analysis<|message|>maybe 12", "<|end|><|channel|>final<|message|>", "<|return|>"
    ): "gpt-oss, ended",
}
