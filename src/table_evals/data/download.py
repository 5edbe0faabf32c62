"""Downloads one file: checked, retried, atomic, and once even when many processes ask for it."""

import logging
from dataclasses import dataclass
from pathlib import Path

from table_evals.errors import DataError
from table_evals.files import blob_id, replacing

log = logging.getLogger(__name__)

ATTEMPTS = 4
FIRST_WAIT = 1.0  # seconds; it doubles


class _BadTransfer(Exception):
    """A failure that another attempt may not have."""


@dataclass
class _PartialFile:
    path: Path
    etag: str = ""  # the server's name for the version that these bytes are from


def _fetch_rest(url: str, partial: _PartialFile, blob: str | None, title: str) -> None:
    """Add to `partial` the bytes that it lacks, or write it anew if the server sends the whole file."""
    import requests
    from tqdm import tqdm

    # Without a strong ETag, the rest could come from another version of the file.
    received = partial.path.stat().st_size if partial.etag.startswith('"') and partial.path.exists() else 0
    # We hold unpacked bytes, so the range must not count packed ones.
    rest = {"Range": f"bytes={received}-", "If-Range": partial.etag, "Accept-Encoding": "identity"}
    with requests.get(url, headers=rest if received else {}, stream=True, timeout=(10, 60)) as response:
        status = response.status_code
        etag = response.headers.get("ETag", "")
        follows = etag == partial.etag and response.headers.get("Content-Range", "").startswith(f"bytes {received}-")
        if status == 416 or (status == 206 and not follows):
            partial.path.unlink(missing_ok=True)
            raise _BadTransfer("the server did not send the rest of the file")
        if status in (408, 429) or status >= 500:
            raise _BadTransfer(f"HTTP {status}")
        if not response.ok:
            raise DataError(f"HTTP {status}")
        partial.etag = etag
        start = received if status == 206 else 0
        length = int(response.headers.get("Content-Length", 0))
        bar = tqdm(desc=title, initial=start, total=start + length if length else None, unit="B", unit_scale=True)
        with bar, partial.path.open("ab" if start else "wb") as file:
            for chunk in response.iter_content(2**16):
                bar.update(file.write(chunk))
    found = blob_id(partial.path) if blob else None
    if found != blob:
        partial.path.unlink()
        raise _BadTransfer(f"its checksum is {found}, not {blob}")


def download(url: str, path: Path, blob: str | None, advice: str, *, title: str = "") -> None:
    """Make `path` hold the file, whose git blob id is `blob` if that is known. `title` is for the progress bar."""
    import tenacity
    from filelock import FileLock
    from requests import RequestException

    title = title or path.name

    def warn(state: tenacity.RetryCallState) -> None:
        log.warning("Downloading %s failed (%s). Trying again.", title, state.outcome and state.outcome.exception())

    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type((_BadTransfer, RequestException)),
        stop=tenacity.stop_after_attempt(ATTEMPTS),
        wait=tenacity.wait_exponential(multiplier=FIRST_WAIT),
        before_sleep=warn,
        reraise=True,
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(f".{path.name}.lock")):
        if path.is_file() and blob in (None, blob_id(path)):
            return
        try:
            with replacing(path) as partial:
                retrying(_fetch_rest, url, _PartialFile(partial), blob, title)
        except (_BadTransfer, RequestException, DataError) as error:
            raise DataError(f"Could not download {url}: {error}. {advice}") from None
