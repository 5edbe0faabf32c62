"""A run's identity: the weights, the model's arguments, and the signature, which holds all the rest."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from table_evals.files import JsonObject, check_version
from table_evals.redaction import redact_arguments
from table_evals.results import signature

FORMAT_VERSION = 1

# The fields of a signature that go with the model, so that two models on one test often differ in them.
MODEL_SETTINGS = (
    "template", "system", "window", "reasoning", "reasoning_reserved", "generation", "dropped", "sampling_seed",
    "check_cuts", "tool_calls", "variant", "price",
)  # fmt: skip
_OLD_WEIGHTS = ("pretrained", "revision", "peft", "delta", "lora_local_path")
_LONGEST_SHOWN = 60  # characters of a value


@dataclass(frozen=True, slots=True, kw_only=True)
class Identity:
    weights: Mapping[str, str] = field(default_factory=dict)
    arguments: Mapping[str, str] = field(default_factory=dict)  # the model's others that can change a reply
    signature: str = ""  # data, prompts, options, settings and the scorers' versions
    recorded: bool = False  # false for a run from before identities, whose weights are known only by name

    def to_metadata(self) -> JsonObject:
        """Return the keys that hold it in lm-eval's results, and in a plan."""
        model = {"format": FORMAT_VERSION, "weights": dict(self.weights), "arguments": dict(self.arguments)}
        return {"signature": self.signature, "identity": model}

    @classmethod
    def from_metadata(cls, metadata: JsonObject, where: object) -> "Identity":
        metadata = redact_arguments(metadata)  # a file of an earlier release may hold a key
        signed = str(metadata.get("signature", ""))
        if model := metadata.get("identity"):
            check_version(model.get("format"), FORMAT_VERSION, where)
            return cls(weights=model["weights"], arguments=model["arguments"], signature=signed, recorded=True)
        names = {"model": metadata.get("model_name"), "model_id": (metadata.get("table_evals") or {}).get("model_id")}
        names |= {name: metadata.get(name) for name in _OLD_WEIGHTS}
        return cls(weights={name: str(value) for name, value in names.items() if value}, signature=signed)

    def fields(self, without: Collection[str] = ()) -> dict[str, str]:
        """Return all of it, by name. The price is left out: it changes no reply and no score."""
        everything = {**self.arguments, **self.weights, **signature.read(self.signature)}
        return {name: value for name, value in everything.items() if name not in (*without, "price")}

    def may_share_weights(self, other: "Identity") -> bool:
        return self.weights == other.weights or not (self.recorded and other.recorded)


def differences(*sides: Mapping[str, str]) -> dict[str, str]:
    """Return each field in which the sides differ, with words such as `format (md against csv)`."""
    found = {}
    for name in dict.fromkeys(name for side in sides for name in side):
        values = dict.fromkeys(side.get(name, "not set") for side in sides)
        if len(values) > 1:
            found[name] = f"{name} ({' against '.join(map(_short, values))})"
    return found


def _short(value: str) -> str:
    half = _LONGEST_SHOWN // 2
    return value if len(value) <= _LONGEST_SHOWN else f"{value[:half]}...{value[-half:]}"
