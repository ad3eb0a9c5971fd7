"""The `videoevolve` command: finds the subcommand, and turns every failure into one line and an exit code."""

import atexit
import gc
import importlib
import importlib.util
import io
import os
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from videoevolve import __version__
from videoevolve.cli.output import emit, notice, one_line
from videoevolve.core.errors import InputError, VideoEvolveError, underlying

COMMANDS = (
    *("add", "ask", "chat", "search", "show", "list", "remove", "export", "import", "rebuild", "reindex", "doctor"),
    *("watch", "sources", "unwatch", "alerts"),
    *("clip", "frames", "transcript", "serve", "mcp", "eval", "convert", "prepare", "coldstart", "train"),
)
BRIEF = ("list", "search", "show")
"""Commands that run without the garbage collector. They end too soon for it to matter, and are a tenth faster."""


def _version(asked: bool) -> None:
    if asked:
        print(f"videoevolve {__version__}")
        raise typer.Exit


def _options(
    config: Annotated[Path | None, typer.Option(help="A TOML file of settings.")] = None,
    home: Annotated[Path | None, typer.Option(help="The data folder.")] = None,
    profile: Annotated[str | None, typer.Option(help="local, endpoint or paper.")] = None,
    model: Annotated[str | None, typer.Option(help="The model's name.")] = None,
    model_url: Annotated[str | None, typer.Option(help="An OpenAI-compatible server that has the model.")] = None,
    url: Annotated[str | None, typer.Option(help="Use this VideoEvolve server.")] = None,
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Print the version.")] = False,
) -> None:
    """Ask questions of long videos."""
    flags = {"config": config, "home": home, "profile": profile, "model": model, "model_url": model_url, "url": url}
    # Flags become environment variables, so that they override earlier ones and reach child processes too.
    os.environ.update({f"VIDEOEVOLVE_{name.upper()}": str(value) for name, value in flags.items() if value is not None})


def _app(arguments: list[str]) -> typer.Typer:
    """The Typer application. If the first argument names a command, only that one is imported, which is faster."""
    app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False, callback=_options)
    names = arguments[:1] if arguments and arguments[0] in COMMANDS else COMMANDS
    for name in names:
        if importlib.util.find_spec(f"videoevolve.cli.{name}"):
            app.command(name)(importlib.import_module(f"videoevolve.cli.{name}").command)
    return app


def _named(error: BaseException) -> VideoEvolveError:
    """The error as one of ours, with a message fit for the user."""
    error = underlying(error)
    if isinstance(error, VideoEvolveError):
        return error
    if isinstance(error, typer.TyperException):
        return InputError(f"{error.format_message()} (see --help)")
    if isinstance(error, UnicodeEncodeError) and error.encoding == "utf-8":
        return InputError("an argument is not valid UTF-8 text")
    if isinstance(error, OSError) and error.filename:
        return InputError(f"{error.filename}: {error.strerror}")
    return VideoEvolveError(f"{type(error).__name__}: {error}")


def run(arguments: list[str]) -> int:
    """Runs a command line, and returns the exit code: 0, or 2 for bad input, 130 for Ctrl-C and 1 for the rest."""
    # No flag has a dot in its name, so `-take2.mp4` can only mean the file.
    arguments = [f"./{word}" if re.match(r"-[^=]*\.", word) and os.path.isfile(word) else word for word in arguments]
    try:
        return int(_app(arguments)(arguments or ["--help"], prog_name="videoevolve", standalone_mode=False) or 0)
    except (KeyboardInterrupt, typer.Abort):
        return 130
    except Exception as caught:
        if os.environ.get("PYTHONDEVMODE"):
            raise
        error = _named(caught)
        notice(f"error: {error}")
        if "--json" in arguments:
            with suppress(OSError):  # the failure may be that of standard output
                emit({"error": {"code": error.code, "message": one_line(str(error))}})
        return 2 if isinstance(error, InputError) else 1


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    if sys.argv[1:] and sys.argv[1] in BRIEF:
        gc.disable()
    code = None

    # This is registered first, so it runs last: after threads have ended and libraries have cleaned up.
    @atexit.register
    def leave() -> None:
        """Exits without tearing the interpreter down, which takes most of a second once torch is loaded."""
        if code is not None:
            with suppress(OSError, ValueError, AttributeError):  # Python's own exit deals with a closed stream
                sys.stdout.flush()
                sys.stderr.flush()
                os._exit(code)

    code = run(sys.argv[1:])
    if code == 130:
        notice("stopped")
        os._exit(code)  # a normal exit would wait for the model call that is in flight
    sys.exit(code)
