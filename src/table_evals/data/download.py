"""Downloads one file: checked, retried, atomic, and once even when many processes ask for it."""

import logging
from pathlib import Path

from table_evals.errors import DataError
from table_evals.files import blob_id, replacing

log = logging.getLogger(__name__)

ATTEMPTS = 4
FIRST_WAIT = 1.0  # seconds; it doubles


class _BadTransfer(Exception):
    """A failure that another attempt may not have."""


def _fetch_rest(url: str, partial: Path, blob: str | None, title: str) -> None:
    """Add to `partial` the bytes that it lacks, or write it anew if the server sends the whole file."""
    import requests
    from tqdm import tqdm

    received = partial.stat().st_size if partial.exists() else 0
    # We hold unpacked bytes, so the range must not count packed ones.
    headers = {"Range": f"bytes={received}-", "Accept-Encoding": "identity"} if received else {}
    with requests.get(url, headers=headers, stream=True, timeout=(10, 60)) as response:
        status = response.status_code
        if status == 416:  # the server refuses the range
            partial.unlink(missing_ok=True)
        if status in (408, 416, 429) or status >= 500:
            raise _BadTransfer(f"HTTP {status}")
        if not response.ok:
            raise DataError(f"HTTP {status}")
        start = received if status == 206 else 0
        length = int(response.headers.get("Content-Length", 0))
        bar = tqdm(desc=title, initial=start, total=start + length if length else None, unit="B", unit_scale=True)
        with bar, partial.open("ab" if start else "wb") as file:
            for chunk in response.iter_content(2**16):
                bar.update(file.write(chunk))
    found = blob_id(partial) if blob else None
    if found != blob:
        partial.unlink()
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
                retrying(_fetch_rest, url, partial, blob, title)
        except (_BadTransfer, RequestException, DataError) as error:
            raise DataError(f"Could not download {url}: {error}. {advice}") from None
