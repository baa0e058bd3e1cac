"""The program's first lines, which listen for Ctrl-C before the commands are imported."""

from pathotyper.core.interruption import interruptible


def main() -> None:
    with interruptible("Nothing has been changed."):
        from pathotyper import cli
    cli.main(prog_name="pathotyper")


if __name__ == "__main__":
    main()
