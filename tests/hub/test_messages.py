"""A dataset's `messages`, in the real processor of a vision model."""

import pytest

import table_evals
from support import EXAMPLE


@pytest.mark.model
def test_the_messages_of_an_image_task_give_the_model_its_picture():
    from transformers import AutoProcessor

    processor = AutoProcessor.from_pretrained("HuggingFaceTB/SmolVLM-256M-Instruct")
    row = table_evals.load_dataset("question_set", EXAMPLE, format="image", messages=True)[0]
    inputs = processor.apply_chat_template(row["messages"], tokenize=True, return_dict=True, return_tensors="pt")
    prompt = processor.decode(inputs["input_ids"][0])
    assert row["question"] in prompt
    assert "<image>" in prompt
    assert inputs["pixel_values"].std() > 0
