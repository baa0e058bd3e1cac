"""Running the checks."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from pathotyper.cli.checks import machine, servers
from pathotyper.errors import PathotyperError
from pathotyper.server.settings import load_settings


class CheckResult(NamedTuple):
    name: str
    sound: bool
    text: str


def run_checks(data: Path | None = None) -> Iterator[CheckResult]:
    """Check this machine, then the servers of the environment or the folder of `serve`."""
    yield _run("kernel cache", machine.check_kernel_cache)
    yield _run("slide readers", machine.check_slide_readers)
    yield _run("models", machine.check_models)
    yield _run("ONNX Runtime", machine.check_runtime)
    try:
        settings = load_settings(data)
    except PathotyperError as error:
        yield CheckResult("settings", False, str(error))
        return
    yield _run("disk", partial(machine.check_disk, settings.data))
    yield _run("database", partial(servers.check_database, settings))
    yield _run("store", partial(servers.check_store, settings))
    yield _run("broker", partial(servers.check_broker, settings))


def _run(name: str, check: Callable[[], str]) -> CheckResult:
    try:
        return CheckResult(name, True, check())
    except PathotyperError as error:
        return CheckResult(name, False, str(error))
    except ImportError as error:
        cause = str(error).partition("\n")[0]
        return CheckResult(
            name, False, f"A library does not load ({cause}). Install Pathotyper again."
        )
    except Exception as error:
        # A library's own words may quote a password.
        remedy = "Mend any fault above; if there is none, install Pathotyper again."
        return CheckResult(name, False, f"The check ended in {type(error).__name__}. {remedy}")
