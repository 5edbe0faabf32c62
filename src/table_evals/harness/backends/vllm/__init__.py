"""`vllm` and `vllm-vlm`: vLLM's engine in this process."""
