"""Ways to ask a model, which any benchmark can use."""

from table_evals.methods.direct import Direct

__all__ = ["Direct"]
