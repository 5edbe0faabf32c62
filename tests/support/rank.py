"""One rank of an evaluation over gloo. `accelerate` on CPUs would report every process as rank 0 of 1."""

import json
import os
import sys
import zlib
from pathlib import Path

import torch
import torch.distributed as distributed

from support.models import Chat, evaluate
from table_evals.dataset_builders import scitarc
from table_evals.files import blob_id


class Rank(Chat):
    def all_gather(self, tensor):
        parts = [torch.zeros_like(tensor) for _ in range(self.world_size)]
        distributed.all_gather(parts, tensor)
        return torch.stack(parts)

    def gather_object(self, obj, dst=0):
        parts = [None] * self.world_size if self.rank == dst else None
        distributed.gather_object(obj, parts, dst=dst)
        return parts

    def barrier(self):
        distributed.barrier()


def reply(prompt):
    number = zlib.crc32(prompt.encode()) % 200
    return f"```python\nprint({number})\n```" if "Python program" in prompt else f"['ferry', 340, {number}]"


if __name__ == "__main__":
    folder, rank, ranks = Path(sys.argv[1]), int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    scitarc._BLOBS[scitarc.QUESTIONS] = blob_id(folder / "upstream" / scitarc.QUESTIONS)
    model = Rank(reply)
    if ranks > 1:
        distributed.init_process_group("gloo", init_method=(folder / "meeting").as_uri(), rank=rank, world_size=ranks)
        model._rank, model._world_size = rank, ranks
    judge = {"model": "local-chat-completions", "model_args": json.loads(sys.argv[2])}
    results = evaluate(
        "longtablebench_md,scitarc_self_code", model, judge=judge, resume=folder / str(ranks), model_id="m"
    )
    flat = {
        f"{task} {name}": v
        for task, row in (results or {"results": {}})["results"].items()
        for name, v in row.items()
        if "," in name
    }
    (folder / f"{rank}of{ranks}.json").write_text(
        json.dumps({"results": flat, "prompts": model.prompts}), encoding="utf-8"
    )
