"""Scripts for maintainers, run from the repository root as `python -m tools.FOLDER.NAME`."""
