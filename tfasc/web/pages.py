"""A page and its files, under a policy that lets it fetch nothing from outside and run no inline script."""

from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' data: blob:; "
    "media-src 'self' blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
HEADERS = {
    "Content-Security-Policy": POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}
MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def _route(file: Path) -> Route:
    content = file.read_bytes()

    async def send_file(request: Request) -> Response:
        return Response(content, headers=HEADERS, media_type=MEDIA_TYPES[file.suffix])

    return Route("/" if file.name == "index.html" else f"/{file.name}", send_file, name="page")


def routes(folder: Path) -> list[Route]:
    """`/` for the folder's index.html, and `/NAME` for each script, style sheet and picture beside it."""
    return [_route(file) for file in sorted(folder.iterdir()) if file.suffix in MEDIA_TYPES]
