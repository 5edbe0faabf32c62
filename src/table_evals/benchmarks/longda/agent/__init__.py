"""LongDA's agent: its tools, its document index and its bridge to the runtime."""
