"""`videoevolve coldstart`."""

from videoevolve.cli.output import Json, emit, progress_bar, say
from videoevolve.cli.train import CheckOnly, Config, RayAddress, begin, report_check


def command(config: Config, ray: RayAddress = None, check: CheckOnly = False, json: Json = False) -> None:
    """Teach the retrieval policy to use its tools, from a teacher's trajectories."""
    begin()
    if check:
        report_check("coldstart", config, ray, json)
        return
    from videoevolve.trainer.coldstart.stages import StageSummary, cold_start
    from videoevolve.trainer.launch import launch

    stages = launch("coldstart", config, ray, cold_start, list[StageSummary], progress_bar())
    if json:
        emit({"stages": stages})
    else:
        for stage in stages:
            say(f"{stage.stage}: {stage.trajectories} trajectories, {stage.decisions} decisions; {stage.checkpoint}")
            for reason, count in stage.dropped.items():
                say(f"  dropped, {reason}: {count}")
