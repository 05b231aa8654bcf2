"""The audio file that a request carries, as its body or in a form. Its name is only ever repeated."""

import io
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from tempfile import TemporaryFile
from typing import IO, NamedTuple

from starlette.datastructures import UploadFile
from starlette.requests import Request

from tfasc import audio
from tfasc.errors import UserError

MEMORY_BYTES = 4 << 20  # A larger upload waits in a nameless temporary file.


class Upload(NamedTuple):
    file: IO[bytes]
    name: str | None

    def sound(self, max_seconds: float) -> audio.OpenFile:
        return audio.OpenFile(self.file, self.name or "The upload", max_seconds=max_seconds)


@asynccontextmanager
async def received(request: Request) -> AsyncIterator[Upload]:
    if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        async with request.form(max_files=1, max_fields=1) as form:
            parts = [part for _, part in form.multi_items()]
            if len(parts) != 1 or not isinstance(parts[0], UploadFile):
                raise UserError("A form must hold one file and no more: curl -F file=@FILE. Options go in the address.")
            yield Upload(parts[0].file, parts[0].filename)
    elif "transfer-encoding" in request.headers or int(request.headers.get("content-length", 0)) > MEMORY_BYTES:
        with TemporaryFile() as file:
            async for content in request.stream():
                file.write(content)
            file.seek(0)
            yield Upload(file, None)
    elif content := await request.body():
        yield Upload(io.BytesIO(content), None)
    else:
        raise UserError("The request has no body. Send an audio file: curl --data-binary @FILE")
