"""The tools and the reward of table-evals, for verl's tool agent. docs/training.md has the command.

Put this folder on PYTHONPATH, since verl_tools.yaml names the class by its module.
"""

import asyncio
import weakref

from verl.tools.base_tool import BaseTool
from verl.tools.schemas import OpenAIFunctionToolSchema, ToolResponse

import table_evals

TASK = "table_evals_custom"  # each row names its own task, so this serves a mixture too

compute_score = table_evals.reward(TASK)
new_environment = table_evals.environment(TASK)
rollouts = weakref.WeakKeyDictionary()  # verl creates a tool for each call, and Python's variables must outlast that
locks = weakref.WeakKeyDictionary()


class TableTool(BaseTool):
    def get_openai_tool_schema(self) -> OpenAIFunctionToolSchema:
        from transformers.utils import get_json_schema

        return OpenAIFunctionToolSchema.model_validate(get_json_schema(getattr(new_environment, self.config["tool"])))

    async def execute(
        self, instance_id: str, parameters: dict, agent_data=None, **_
    ) -> tuple[ToolResponse, None, dict]:
        # verl starts all calls of a reply at once. They must run in their order, as they do in evaluation.
        async with locks.setdefault(agent_data, asyncio.Lock()):
            if agent_data not in rollouts:
                environment = new_environment()
                await asyncio.to_thread(environment.reset, **agent_data.tools_kwargs[self.name]["create_kwargs"])
                rollouts[agent_data] = environment
            text = await asyncio.to_thread(getattr(rollouts[agent_data], self.name), **parameters)
        return ToolResponse(text=text), None, {}
