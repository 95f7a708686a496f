"""The `fairsay` command: file commands and the demo start without Django, which gets the rest."""

import argparse
import io
import os
import sys
from importlib import import_module
from importlib.metadata import version

from cohorts.errors import InputError

OWN_COMMANDS = ("demo", "design", "fit", "train", "predict", "audit", "evaluate")

HELP = """\
usage: fairsay COMMAND [options]

Ask the people a predictor affects which fairness they want, and train it to give that.

The web application:
  demo             run the whole loop on synthetic data, then serve it
  serve            run the server and one worker
  worker           run one more worker
  createsuperuser  make an admin
  backup, restore  copy the database and files out, or into an empty installation
  strays           list stored files that nothing refers to

On files alone:
  audit            measure every notion's gaps in a table with a score column
  design           choose the tuples to show
  fit              learn social weights from ratings
  train            train a predictor
  predict          score new rows
  evaluate         compare baseline, FERI and social training over five folds

`fairsay COMMAND --help` gives a command's options; `fairsay help` lists Django's commands."""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the terminal cannot show
    name = sys.argv[1] if len(sys.argv) > 1 else "--help"
    try:
        if name in ("-h", "--help"):
            print(HELP)
        elif name == "--version":
            print(version("fairsay"))
        elif name in OWN_COMMANDS:
            run_own_command(name, sys.argv[2:])
        else:
            run_django_command()
    except InputError as error:
        sys.exit(f"fairsay {name}: {error}")
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}." if error.filename else error
        sys.exit(f"fairsay {name}: {cause}")
    except KeyboardInterrupt:
        sys.exit(130)


def run_own_command(name: str, arguments: list[str]) -> None:
    command = import_module(f"fairsay.commands.{name}")
    parser = argparse.ArgumentParser(prog=f"fairsay {name}", description=command.__doc__)
    command.add_arguments(parser)
    command.run(parser.parse_args(arguments))


def run_django_command() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "fairsay.settings")
    from django.core.management import execute_from_command_line

    execute_from_command_line(["fairsay", *sys.argv[1:]])
