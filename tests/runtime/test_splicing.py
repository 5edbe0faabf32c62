"""A prompt's ids are built around its table's. They must equal the ids of the whole prompt, for any tokenizer."""

from functools import cache, partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support import CASES, SMALL_MODEL
from table_evals.options import TABLE_FORMATS
from table_evals.runtime.splicing import Splicer
from table_evals.runtime.tokens import load_pretrained
from table_evals.tables import lossless
from table_evals.tables.read.files import read_tables

pytestmark = pytest.mark.model
KINDS = ["byte-level BPE", "BPE with digits in threes", "BPE over spaces", "Unigram", "WordPiece"]


@cache
def tables():
    paths = sorted((CASES / "longtablebench" / "mini").rglob("*.csv"), key=lambda path: path.stat().st_size)
    (table,) = read_tables(paths[-1])
    return [lossless.render(table, name)[:6000] for name in TABLE_FORMATS]


def trained_bpe(normalizer, pre_tokenizer):
    """Llama's two tokenizers cannot be downloaded freely, so these are built as they are. Both add a BOS token."""
    from tokenizers import Tokenizer, models, processors, trainers
    from transformers import PreTrainedTokenizerFast

    tokenizer = Tokenizer(models.BPE(unk_token="<unk>"))
    tokenizer.normalizer = normalizer
    tokenizer.pre_tokenizer = pre_tokenizer
    lines = [line for table in tables() for line in table.splitlines(keepends=True)]
    trainer = trainers.BpeTrainer(
        vocab_size=500, special_tokens=["<s>", "<unk>", "<|im_end|>"], max_token_length=8, show_progress=False
    )
    tokenizer.train_from_iterator(lines, trainer)
    tokenizer.post_processor = processors.TemplateProcessing(single="<s> $A", special_tokens=[("<s>", 0)])
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer)


@cache
def tokenizer_of(kind):
    from tokenizers import Regex, normalizers, pre_tokenizers

    if kind == "BPE with digits in threes":
        words = pre_tokenizers.Split(Regex(r" ?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+\n*|\s*\n+|\s+"), "isolated")
        return trained_bpe(None, pre_tokenizers.Sequence([words, pre_tokenizers.ByteLevel(False, use_regex=False)]))
    if kind == "BPE over spaces":  # it marks the start of a text, and a token can span several words
        return trained_bpe(normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]), None)
    names = {"byte-level BPE": SMALL_MODEL, "Unigram": "google-t5/t5-small", "WordPiece": "google-bert/bert-base-cased"}
    return load_pretrained(names[kind])


def splicer_of(tokenizer, read):
    """`read` gets every text that is tokenised."""

    def encode(text, special):
        read.append(text)
        return tokenizer(text, add_special_tokens=special, verbose=False)["input_ids"]

    bare = partial(encode, special=False)
    return Splicer(encode_prompt=partial(encode, special=True), encode_text=bare, encode_table=bare)


def whole(tokenizer, prompt):
    return tokenizer(prompt, verbose=False)["input_ids"]


@pytest.mark.parametrize("kind", KINDS)
def test_every_format_is_tokenised_once_and_the_ids_are_the_whole_prompts(kind):
    tokenizer = tokenizer_of(kind)
    read = []
    splicer = splicer_of(tokenizer, read)
    for table in tables():
        for question in ("How many?", "12 or 13?", "Which?<|im_end|>\nThose.<|im_end|>\nAnd then?"):
            prompt = f"Read this.<|im_end|>\n{table}{question}"
            assert splicer.encode(prompt, table) == whole(tokenizer, prompt)
    assert len([text for text in read if len(text) > 1000]) == len(tables()) + 1  # and the first prompt, as a check


PIECES = st.sampled_from(
    ["1", "23", " ", "\n", "-", "|", "é", "\u0301", "日本", "😀", "a", "the", "<|im_end|>", "<", "\r\n"]
)
TEXTS = st.lists(st.tuples(PIECES, st.sampled_from([1, 1, 1, 2, 3, 100, 301])), max_size=6).map(
    lambda runs: "".join(piece * times for piece, times in runs)
)


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=60)
@given(before=TEXTS, opening=TEXTS, closing=TEXTS, after=TEXTS)
def test_no_joint_changes_a_token(kind, before, opening, closing, after):
    tokenizer = tokenizer_of(kind)
    splicer = splicer_of(tokenizer, [])
    plain = tables()[0][:1100]
    splicer.encode(plain, plain)  # the first prompt is checked, which would hide a fault
    table = opening + plain + closing
    assert splicer.encode(before + table + after, table) == whole(tokenizer, before + table + after)


@pytest.mark.parametrize("prompt", ["{trimmed}", "{table}{table}", "No table."])
def test_a_template_may_trim_repeat_or_drop_the_table(prompt):
    tokenizer = tokenizer_of("byte-level BPE")
    table = tables()[0] + "\n\n"
    prompt = prompt.format(table=table, trimmed=table.strip())
    splicer = splicer_of(tokenizer, [])
    assert [splicer.encode(prompt, table) for _ in range(2)] == [whole(tokenizer, prompt)] * 2


def test_a_tokenizer_that_looks_far_ahead_is_noticed(caplog):
    def encode(text):
        return [ord(letter) + (letter == "§" and text.endswith("?")) for letter in text]

    splicer = Splicer(encode_prompt=encode, encode_text=encode, encode_table=encode)
    table = tables()[0][:1000] + "§" + tables()[0][:1000]
    for prompt in (f"{table}Why?", f"{table}How?"):
        assert splicer.encode(prompt, table) == encode(prompt)
    assert "each prompt is tokenised whole" in caplog.text
