"""Real transformers architectures at a toy size, with random weights."""

from functools import cache

from support import SMALL_MODEL
from table_evals.runtime.tokens import load_pretrained

SIZES = {
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "max_position_embeddings": 4096,
    "initializer_range": 0.3,  # with the usual 0.02, a reply hardly depends on its prompt
    "tie_word_embeddings": False,
}


@cache
def small_tokenizer():
    """The small model's kind of tokenizer and its template, with few enough tokens for a quick last layer."""
    from support import EXAMPLE, ROOT

    files = [*(EXAMPLE / "tables").iterdir(), EXAMPLE / "questions.jsonl", *(ROOT / "prompts").rglob("*.jinja")]
    texts = [path.read_text(encoding="utf-8") for path in sorted(files)]
    return load_pretrained(SMALL_MODEL).train_new_from_iterator(texts, vocab_size=1000, show_progress=False)


def tiny_hflm(kind="llama", config=None, **arguments):
    import torch
    from lm_eval.models.huggingface import HFLM
    from transformers import AutoConfig, AutoModelForCausalLM

    tokenizer = small_tokenizer()
    ends = dict.fromkeys(("bos_token_id", "eos_token_id", "pad_token_id"), tokenizer.eos_token_id)
    torch.manual_seed(0)
    settings = AutoConfig.for_model(kind, vocab_size=len(tokenizer), **ends, **SIZES | (config or {}))
    model = AutoModelForCausalLM.from_config(settings).eval()
    return HFLM(model, tokenizer=tokenizer, backend="causal", max_length=4096, **arguments)


def watch(lm):
    """Return a list that gets the shape, rows by tokens, of each forward pass."""
    shapes = []
    lm.model.get_input_embeddings().register_forward_hook(lambda _, inputs, __: shapes.append(tuple(inputs[0].shape)))
    return shapes


def save_tiny_model(folder, seed):
    import torch
    from transformers import LlamaConfig, LlamaForCausalLM

    torch.manual_seed(seed)
    tokenizer = load_pretrained(SMALL_MODEL)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    LlamaForCausalLM(LlamaConfig(vocab_size=len(tokenizer), max_position_embeddings=4096, **sizes)).save_pretrained(
        folder
    )
    tokenizer.save_pretrained(folder)
    return str(folder)


def save_engine_model(folder, vocabulary):
    """Save the least model that vLLM's CPU build runs, without a tokenizer."""
    import torch
    from transformers import LlamaConfig, LlamaForCausalLM

    torch.manual_seed(0)
    sizes = SIZES | {"hidden_size": 64, "num_hidden_layers": 1}
    LlamaForCausalLM(LlamaConfig(vocab_size=vocabulary, **sizes)).save_pretrained(folder)
