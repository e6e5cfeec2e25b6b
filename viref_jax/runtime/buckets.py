"""Local copies of a bucket's folders.

Orbax and tensorboardX each have a cloud client with its own set-up: the latter's needs a Google project. They work on
local copies instead, so that fsspec is the only client and a bucket that opens once keeps working.
"""

import shutil
import tempfile
import weakref

from etils import epath


class Mirror:
    """`local` is the folder itself on a disk. For a bucket it is temporary, and lasts as long as this object."""

    def __init__(self, folder: epath.Path) -> None:
        self.folder = folder
        self.local = epath.Path(tempfile.mkdtemp(prefix="viref-")) if in_bucket(folder) else folder.resolve()
        if in_bucket(folder):
            weakref.finalize(self, shutil.rmtree, self.local, ignore_errors=True)

    def download(self, name: str = "") -> None:
        if in_bucket(self.folder):
            _copy(self.folder / name, self.local / name)

    def upload(self, name: str = "") -> None:
        if in_bucket(self.folder):
            _copy(self.local / name, self.folder / name)


def in_bucket(path: epath.Path) -> bool:
    return "://" in str(path)


def _copy(source: epath.Path, target: epath.Path) -> None:
    """In alphabetical order, so that the last file's presence shows that the copy is complete."""
    if not source.is_dir():
        target.write_bytes(source.read_bytes())
        return
    if not in_bucket(target):
        target.mkdir(exist_ok=True)
    for name in sorted({path.name for path in source.iterdir()}):
        _copy(source / name, target / name)
