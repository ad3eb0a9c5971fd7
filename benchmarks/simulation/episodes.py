"""Episodes that only take time, with the sizes that the paper's run is estimated to have on ten-minute videos.

Their requests go through the tree's own vLLM engine, whose queue and choice of replica are real, to scripted GPUs.
A prompt is made of pictures of `BLOCK` tokens each, which stand for its text too.
"""

import itertools
from random import Random
from types import SimpleNamespace

from benchmarks.simulation.gpu import EMBEDDER, wait
from videoevolve.core.generation import Constraint, Decision, Message, Part, Prompt, Reply, Tokens

BLOCK = 100
PICTURE = Part(jpeg=b"block")

LOOKS, LOOK_PROMPT, LOOK_REPLY = (8, 16), 3700, (200, 600)
CONTROLLER_PROMPT, CONTROLLER_REPLY = 2500, 30
INDEXED_TOKENS = 2000
DECISIONS, FIRST_PROMPT, DECISION_REPLY = (3, 8), 3000, (60, 180)
RESULT_TOKENS = {"memory": 900, "revisit": 3800}
TOOL_SECONDS = {"memory": 0.1, "revisit": 1.0}
FRAMES_SECONDS = 0.5


def user_turn(tokens, text=""):
    return Message("user", (Part(text), *[PICTURE] * (tokens // BLOCK)))


async def serve(gpu, prompt):
    """A request's seed names its conversation, and it replies with exactly `max_tokens`."""
    blocks = sum(len(message.parts) - 1 for message in prompt.messages)
    await gpu.generate(prompt.seed, blocks * BLOCK, prompt.max_tokens)


class ScriptedEpisodes:
    """Stands in for the construction loop, the indexing of a memory, and the retrieval agent."""

    def __init__(self, engines, embedder_gpu, versions):
        self._engines, self._embedder_gpu, self._versions = engines, embedder_gpu, versions
        self._conversations = itertools.count(1)

    async def augment(self, services, base, options, decoding, **_):
        random, decisions = Random(f"{base.id} {decoding.seed}"), []
        for _ in range(random.randint(*LOOKS)):
            for _ in ("where to look", "how to look"):
                number = await self._ask_once("controller", CONTROLLER_PROMPT, CONTROLLER_REPLY)
                decisions.append(self._decision("controller", (number,) * (CONTROLLER_PROMPT // BLOCK)))
            await wait(FRAMES_SECONDS)
            await self._ask_once("writer", LOOK_PROMPT, random.randint(*LOOK_REPLY))
        delta = SimpleNamespace(records=(decoding.seed,))
        frames = random.randint(32, 64)
        return SimpleNamespace(delta=delta, decisions=decisions, valid=True, frames=frames, frame_budget=64, tokens=500)

    async def index_memory(self, services, memory, **_):
        gpu = self._embedder_gpu
        tokens = INDEXED_TOKENS * gpu.speeds.prefill_per_second / EMBEDDER.prefill_per_second
        await gpu.generate(next(self._conversations), int(tokens), 0)
        return SimpleNamespace(id=f"{memory.base.id}/{memory.delta.records[0]}")

    async def answer(self, services, version_id, question, options, decoding):
        random = Random(f"{version_id} {question} {decoding}")
        kind, number = "memory" if question.memory_only else "revisit", next(self._conversations)
        messages, decisions = (user_turn(FIRST_PROMPT, str(number)),), []
        for turn in range(random.randint(*DECISIONS)):
            if turn:
                await wait(TOOL_SECONDS[kind])
                messages += (Message.of("assistant", ""), user_turn(RESULT_TOKENS[kind]))
            prompt = Prompt(messages, max_tokens=random.randint(*DECISION_REPLY), seed=number)
            await self._engines["retrieval"].sample(prompt)
            decisions.append(self._decision("retrieval", (0,) * ((FIRST_PROMPT + turn * RESULT_TOKENS[kind]) // BLOCK)))
        usage = SimpleNamespace(tool_calls=len(decisions) - 1, raw_frames=0 if question.memory_only else 16)
        answer = SimpleNamespace(option=random.choice("AB"), usage=usage)
        return SimpleNamespace(answer=answer, decisions=decisions, valid=True)

    async def _ask_once(self, role, prompt, reply):
        number = next(self._conversations)
        await self._engines[role].sample(Prompt((user_turn(prompt, str(number)),), max_tokens=reply, seed=number))
        return number

    def _decision(self, role, blocks):
        """The learner gets one id for each block. Decisions whose ids extend each other become one row."""
        reply = Reply("", weight_version=self._versions[role], tokens=Tokens(blocks, (), (), "", 0.7))
        return Decision((), Constraint(), reply)
