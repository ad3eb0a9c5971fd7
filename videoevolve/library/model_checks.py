"""The checks of `doctor` that send real requests to the model servers in the settings."""

from collections.abc import Awaitable, Callable
from functools import partial

from videoevolve.core.ports import Services
from videoevolve.engines.checkup import check_served_model
from videoevolve.settings import Settings


def served_model_checks(services: Services, settings: Settings) -> dict[str, Callable[[], Awaitable[str]]]:
    """A check of each served model, by its subject in the report.

    The checks go through the services, which may reach a server that this process cannot.
    """
    models, checks = settings.models, dict[str, Callable[[], Awaitable[str]]]()
    writer_is_served = bool(models.writer.url) and settings.writer.style != "text"
    if writer_is_served:
        checks["writer's server"] = services.writer.check_model
    if models.retrieval.url and not (writer_is_served and models.retrieval == models.writer):
        checks["retrieval server"] = partial(_check_retrieval, services)
    return checks


async def _check_retrieval(services: Services) -> str:
    card = await services.policy.describe("retrieval")
    return await check_served_model(card, partial(services.policy.sample, "retrieval"), needs_pictures=False)
