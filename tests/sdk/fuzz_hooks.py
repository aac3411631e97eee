"""Teaches schemathesis the one media type of the API that it does not know."""

import io
import zipfile

import schemathesis


@schemathesis.serializer("application/zip")
def as_zip(_: schemathesis.SerializationContext, value: object) -> bytes:
    """Half are zips with the generated text as a file's name, and half are no zips at all."""
    text = ascii(value)
    if len(text) % 2:
        return text.encode()
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        files.writestr(text, text)
    return archive.getvalue()
