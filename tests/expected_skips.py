"""A pytest plugin that fails every skip which is not listed here. `.ci/run` turns it on.

Without it, a program that CI failed to install would turn its tests into skips, and the run would still pass.
"""

from typing import NamedTuple

import pytest


class ExpectedSkip(NamedTuple):
    file: str
    reason: str
    """Words of the reason that the test gives for skipping."""


EXPECTED = (
    # These need a running vLLM server, and so a GPU.
    ExpectedSkip("tests/engines/served/test_vllm_contract.py", "VLLM_TEST_URL"),
    ExpectedSkip("tests/trainer/learner/test_learner.py", "VLLM_TEST_URL"),
    # This starts vLLM servers, from an environment of their own.
    ExpectedSkip("tests/trainer/test_vllm_run.py", "VLLM_TEST_PYTHON"),
    # This loads the real models in every service, which is done by hand on a clip of one's own.
    ExpectedSkip("tests/deploy/test_stack.py", "TEST_STACK_VIDEO"),
    # These read real recordings and annotations, which are not part of the repository.
    ExpectedSkip("tests/evaluation/test_questions.py", "../shared/media"),
    ExpectedSkip("tests/services/frames/subtitles/test_tracks.py", "../shared/media"),
    ExpectedSkip("tests/services/frames/test_probe.py", "../shared/media"),
    ExpectedSkip("tests/services/writer/test_speech.py", "../shared/media"),
    # These need privileges that a container or an ordinary user may lack.
    ExpectedSkip("tests/cli/test_data_folder.py", "may not mount"),
    ExpectedSkip("tests/deploy/test_full_disk.py", "may not mount"),
    ExpectedSkip("tests/cli/test_data_folder.py", "only root"),
)


def fail_unexpected_skip(report):
    if not report.skipped or hasattr(report, "wasxfail"):
        return report
    file = report.nodeid.partition("::")[0]
    _, _, reason = report.longrepr
    if not any(file == skip.file and skip.reason in reason for skip in EXPECTED):
        report.outcome = "failed"
        report.longrepr = f"{reason}. This skip is not listed in tests/expected_skips.py."
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return fail_unexpected_skip((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    """This sees a whole module that skips itself as it is imported."""
    return fail_unexpected_skip((yield))
