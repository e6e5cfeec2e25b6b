"""A stand-in for Google Cloud Storage that several processes share, with the habits that set it apart from a disk."""

import io
import uuid
from urllib.parse import quote, unquote

import fsspec
from etils import epath


class Bucket(fsspec.AbstractFileSystem):
    """A folder exists only while it holds an object, an object appears whole, and listings are cached as gcsfs's."""

    protocol = ("gs", "gcs")
    objects = None  # a local folder, with a file for each

    def ls(self, path, detail=True, **_):
        path = self._strip_protocol(path)
        if (listing := self.dircache.get(path)) is None:
            keys = [unquote(file.name) for file in self.objects.glob("[!.]*")]
            inside = (key.removeprefix(f"{path}/").partition("/") for key in keys if key.startswith(f"{path}/"))
            kinds = {f"{path}/{name}": "directory" if slash else "file" for name, slash, _ in inside}
            listing = [{"name": name, "type": kind, "size": 0} for name, kind in kinds.items()]
            if not listing:
                raise FileNotFoundError(path)
            self.dircache[path] = listing
        return listing if detail else [entry["name"] for entry in listing]

    def info(self, path, **_):
        path = self._strip_protocol(path)
        if self._file(path).exists():
            return {"name": path, "type": "file", "size": self._file(path).stat().st_size}
        self.ls(path)
        return {"name": path, "type": "directory", "size": 0}

    def pipe_file(self, path, value, **_):
        scratch = self.objects / f".{uuid.uuid4().hex}"
        scratch.write_bytes(value)
        scratch.replace(self._file(path))
        self.dircache.clear()

    def cp_file(self, source, target, **_):
        self.pipe_file(target, self._file(source).read_bytes())

    def rm_file(self, path):
        self._file(path).unlink(missing_ok=True)
        self.dircache.clear()

    def _open(self, path, mode="rb", **_):
        return self._file(path).open("rb") if mode == "rb" else _Upload(self, path)

    def _file(self, path):
        return self.objects / quote(self._strip_protocol(path), safe="")


class _Upload(io.BytesIO):
    def __init__(self, bucket, path):
        self._bucket, self._path = bucket, path

    def close(self):
        if not self.closed:
            self._bucket.pipe_file(self._path, self.getvalue())
        super().close()


def stand_in(objects):
    """For the rest of this process, gs:// is kept in this local folder."""
    objects.mkdir(exist_ok=True)
    Bucket.objects = objects
    for protocol in Bucket.protocol:
        fsspec.register_implementation(protocol, Bucket, clobber=True)
    epath.gpath._is_tf_installed = lambda: False


def download(objects, prefix, folder):
    for file in objects.iterdir():
        if (key := unquote(file.name)).startswith(f"{prefix}/"):
            target = folder / key.removeprefix(f"{prefix}/")
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(file.read_bytes())
    return folder
