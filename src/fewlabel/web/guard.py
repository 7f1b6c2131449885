"""Who may talk to the server: only the page that the start-up link opened."""

import re
from secrets import compare_digest

from fastapi import Request
from fastapi.responses import JSONResponse

from fewlabel.io.file_names import legible
from fewlabel.io.limits import MAX_REQUEST_BYTES

# Any port, so that a forwarded one works. Another name may be a site that points itself here.
OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")

HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def refusal(request: Request, token: str) -> JSONResponse | None:
    """The answer to a request that must not be served."""
    headers = request.headers
    host = headers.get("host", "")
    if not OWN_HOST.fullmatch(host) or headers.get("origin") not in (None, f"http://{host}"):
        return failure(403, "Only this machine's own labelling page is served.")
    # A cookie would be sent to every other server on this machine too, whatever its port.
    if not compare_digest(request.query_params.get("token", "").encode(), token.encode()):
        return failure(403, "Open the link that `fewlabel label` printed when it last started.")
    if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MAX_REQUEST_BYTES:
        return failure(
            413, f"A request must state a length of at most {MAX_REQUEST_BYTES:,} bytes."
        )
    return None


def failure(status: int, message: str) -> JSONResponse:
    return JSONResponse({"detail": legible(message)}, status)
