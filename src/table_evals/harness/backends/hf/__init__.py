"""`hf` and `hf-multimodal`: a transformers model in this process."""
