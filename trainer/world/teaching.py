"""The teacher that the retrieval policy imitates before RL. It knows the tools and none of the world's rules."""

from random import Random

from videoevolve.core.generation import ModelCard
from videoevolve.core.memory.records import MACRO_SECONDS
from videoevolve.core.ports import Services
from videoevolve.core.retrieval.actions import Action, Final, Menu
from videoevolve.core.retrieval.answers import Episode, Question
from videoevolve.core.retrieval.episode_state import EpisodeState
from videoevolve.core.retrieval.evidence import ToolCall
from videoevolve.core.retrieval.options import RetrievalOptions
from videoevolve.core.retrieval.teaching import demonstrate
from videoevolve.core.rewards import LETTERS
from videoevolve.trainer.world.scenes import TOPICS

CARD = ModelCard("world", context=4096, max_output=32, sees_images=False, image_tokens=0)
WITNESS_RATE = 0.5
"""How often a search for a disputed subject also names a witness, who is picked by chance."""


def draw_query(subject: str, random: Random) -> str:
    witnesses = TOPICS[subject].witnesses
    return f"{subject} {random.choice(witnesses)}" if witnesses and random.random() < WITNESS_RATE else subject


async def rule_teacher(
    services: Services, version_id: str, question: Question, options: RetrievalOptions, card: ModelCard
) -> Episode:
    """Searches and answers with the first colour that it reads. Failing that, it watches the cue's Macro or guesses."""
    subject = question.text.split()[-1].rstrip("?")
    random = Random(f"{version_id} {subject} {question.memory_only}")

    def choose(state: EpisodeState, menu: Menu) -> Action:
        if not state.steps:
            return ToolCall("search_nodes", query=draw_query(subject, random))
        read = [word for hit in state.ledger.hits for word in hit.text.split() if word in question.options]
        if not read and "view_video" in menu.tools:
            start = state.ledger.hits[0].start // MACRO_SECONDS * MACRO_SECONDS
            frames = options.frames_per_question
            return ToolCall("view_video", start_sec=start, end_sec=start + MACRO_SECONDS, frames=frames)
        colour = read[0] if read else random.choice(question.options)
        return Final(option=LETTERS[question.options.index(colour)], citations=state.ledger.ids[-1:])

    return await demonstrate(services, version_id, question, options, card, choose)
