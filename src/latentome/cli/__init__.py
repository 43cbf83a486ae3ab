"""The command line: options in, one workflow call out."""

import logging
import os
import signal
import sys
from collections.abc import Sequence

from latentome.cli.commands import app
from latentome.errors import InputError, TrainingError


def main(arguments: Sequence[str] | None = None) -> None:
    """Exits with 2 on a user's mistake, 1 on another failure, and 130 on Ctrl-C."""
    logger, handler = logging.getLogger("latentome"), logging.StreamHandler(sys.stderr)
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.ERROR)
    # A scheduler's request to stop then cleans up as Ctrl-C does.
    on_termination = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app(arguments, prog_name="latentome")
    except (InputError, TrainingError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except MemoryError:
        sys.exit("Error: the memory ran out. Give fewer samples at once, or use a larger machine.")
    finally:
        signal.signal(signal.SIGTERM, on_termination)
        logger.removeHandler(handler)
        logger.setLevel(level)
