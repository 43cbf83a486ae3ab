"""The command line: options in, one workflow call out."""

import gc
import io
import logging
import os
import sys
from collections.abc import Sequence

from latentome.cli.commands import app
from latentome.errors import InputError, TrainingError
from latentome.interrupts import stopping_when_asked


def main(arguments: Sequence[str] | None = None) -> None:
    """Exits with 2 on a user's mistake, 1 on another failure, and 130 on Ctrl-C."""
    logger = logging.getLogger("latentome")
    handler = logging.StreamHandler(sys.stderr)
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.ERROR)
    # A Windows console cannot show every letter of a user's names. Errors are already written in this way.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with stopping_when_asked():
            app(arguments, prog_name="latentome")
    except (InputError, TrainingError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except MemoryError:
        sys.exit("Error: the memory ran out. Give fewer samples at once, or use a larger machine.")
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        # A process that ends here need not search for garbage on its way out. A program that goes on needs back what
        # a command hid from the collector.
        if arguments is None:
            gc.freeze()
        else:
            gc.unfreeze()
