"""The file store on a local disk."""

import os
from pathlib import Path

from django.core.files import File
from django.core.files.storage import FileSystemStorage


class LocalStorage(FileSystemStorage):
    """A saved file is whole and on the disk, or is not there at all."""

    def _save(self, name: str, content: File) -> str:
        try:
            name = super()._save(name, content)  # type: ignore[misc]
            # The row that names this file is about to be committed, and would survive a power cut.
            with Path(self.path(name)).open("r+b") as saved:
                os.fsync(saved.fileno())
        except BaseException:
            # On a full disk, the fragment would keep it full.
            self.delete(name)
            raise
        return name
