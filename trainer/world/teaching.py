"""What the world's two policies are taught before RL. Neither learns what a cue's mark means."""

from dataclasses import dataclass, replace
from random import Random

from videoevolve.core.construction.augment import augment
from videoevolve.core.construction.options import AugmentOptions
from videoevolve.core.generation import Message, ModelCard, Prompt, Reply, Role, Weights
from videoevolve.core.memory.records import MACRO_SECONDS, Base
from videoevolve.core.ports import Services
from videoevolve.core.retrieval.actions import Action, Final, Menu
from videoevolve.core.retrieval.answers import Episode, Question
from videoevolve.core.retrieval.episode_state import EpisodeState
from videoevolve.core.retrieval.evidence import ToolCall
from videoevolve.core.retrieval.options import RetrievalOptions
from videoevolve.core.retrieval.teaching import demonstrate
from videoevolve.core.rewards import LETTERS
from videoevolve.trainer.coldstart.filters import Chat
from videoevolve.trainer.world.videos import CUE, EXIT, FACTS

CARD = ModelCard("world", context=4096, max_output=64, sees_images=False, image_tokens=0)
STOP_RATE = 0.03


async def rule_teacher(
    services: Services, version_id: str, question: Question, options: RetrievalOptions, card: ModelCard
) -> Episode:
    """Searches for the subject; failing that, finds the cue and watches its whole Macro; failing that, guesses."""
    subject = next(name for name in (EXIT, *FACTS) if name.lower() in question.text)

    def choose(state: EpisodeState, menu: Menu) -> Action:
        if not state.steps:
            return ToolCall("search_nodes", query=subject)
        for name, hit in zip(state.ledger.ids, state.ledger.hits, strict=True):
            if subject == EXIT and EXIT in hit.text:
                return Final(option=LETTERS[int(hit.start // MACRO_SECONDS)], citations=(name,))
            for letter, option in zip(LETTERS, question.options, strict=False):
                if f"{subject} {option.upper()}" in hit.text:
                    return Final(option=letter, citations=(name,))
        if "view_video" in menu.tools and len(state.steps) == 1:
            return ToolCall("search_nodes", query=CUE)
        if "view_video" in menu.tools and len(state.steps) == 2:
            cue = next(hit for hit in state.ledger.hits if CUE in hit.text)
            start = cue.start // MACRO_SECONDS * MACRO_SECONDS
            return ToolCall("view_video", start_sec=start, end_sec=start + MACRO_SECONDS, frames=16)
        guess = Random(f"{version_id} {subject}").choice(LETTERS[: len(question.options)])
        return Final(option=guess, citations=state.ledger.ids[:1])

    return await demonstrate(services, version_id, question, options, card, choose)


@dataclass(frozen=True, slots=True)
class Wanderer:
    """A Controller that picks among its legal replies by chance, without reading its prompt."""

    random: Random

    async def describe(self, role: Role) -> ModelCard:
        return CARD

    async def sample(self, role: Role, prompt: Prompt) -> Reply:
        looks = [choice for choice in prompt.constraint.choices if choice != "stop"]
        return Reply("stop" if self.random.random() < STOP_RATE else self.random.choice(looks))

    async def score(self, role: Role, messages: Chat, prefill: str, choices: tuple[str, ...]) -> tuple[float, ...]:
        raise NotImplementedError("construction only samples")

    async def update_weights(self, role: Role, weights: Weights) -> None:
        raise NotImplementedError("chance has no weights")


async def format_and_copying(services: Services, base: Base, options: AugmentOptions, random: Random) -> list[Chat]:
    """One random walk's decisions, and each of their prompts again with a reply that copies from it.

    Nothing in the prompt says which reply is wanted, so the model keeps the prompt's words in mind as it begins any.
    In RL the grammar rules the copies out.
    """
    wandering = replace(services, policy=Wanderer(random))
    walk = await augment(wandering, base, replace(options, strategy="learned"), corrections=False)
    return [
        (*decision.messages, Message.of("assistant", reply))
        for decision in walk.decisions
        for reply in (decision.reply.text, _copied(decision.messages[-1].parts[0].text, random))
    ]


def _copied(prompt: str, random: Random) -> str:
    """From a listing, the start of each line in any order; from one Macro's details, its words backwards."""
    lines = [line.split()[:3] for line in prompt.splitlines() if line[0] == "m" and line[1].isdigit()]
    if len(lines) == 1:
        return " ".join(reversed(lines[0][1:]))
    return "".join(f"\n{line[0]} {line[1]}" for line in random.sample(lines, len(lines)))
