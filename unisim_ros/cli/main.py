"""The `unisim` command: its subcommands, and what becomes of their errors."""

from __future__ import annotations

import argparse
import os
import sys
import warnings
from collections.abc import Sequence

from unisim_ros import __version__
from unisim_ros.cli import check, drive, export, plot, replay, run, samples, serve, sweep
from unisim_ros.cli.output import BAD_INPUT, BROKEN_PIPE, INTERRUPTED, error, warn

# Each module is named for its subcommand, and the first line of its docstring is its help.
# It has `add_arguments(parser)`, and `execute(arguments)`, which returns the exit status.
COMMANDS = (run, samples, replay, check, plot, export, drive, sweep, serve)


def build_parser() -> argparse.ArgumentParser:
    # No abbreviations, since a later option could make one that scripts rely on ambiguous.
    parser = argparse.ArgumentParser(
        prog="unisim", description="Simulates fleets of mobile robots.", allow_abbrev=False
    )
    parser.add_argument("--version", action="version", version=f"unisim {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in COMMANDS:
        name, summary = module.__name__.rpartition(".")[2], (module.__doc__ or "").split("\n")[0]
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        module.add_arguments(command)
        command.set_defaults(execute=module.execute)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    parser = build_parser()
    if not (sys.argv[1:] if argv is None else argv):
        parser.print_help(sys.stderr)
        return BAD_INPUT
    arguments = parser.parse_args(argv)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: warn(str(message))
            status: int = arguments.execute(arguments)
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        error("interrupted")
        return INTERRUPTED
    except BrokenPipeError:
        # Python flushes standard output again as it exits, and would complain then.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BROKEN_PIPE
    except OSError as failure:
        error(f"{failure.filename}: {failure.strerror}" if failure.filename else str(failure))
    except (ValueError, ImportError) as failure:
        error(str(failure))
    except MemoryError:
        error("this needs more memory than the machine has")
    return BAD_INPUT
