"""Downloads one file: checked, retried, atomic, and once even when many processes ask for it."""

import logging
import time
from pathlib import Path

from table_evals.errors import DataError
from table_evals.files import blob_id, replacing

log = logging.getLogger(__name__)

ATTEMPTS = 4
FIRST_WAIT = 1.0  # seconds; it doubles


class _Retry(Exception):
    pass


def _attempt(url: str, path: Path, blob: str | None, title: str) -> None:
    import requests
    from tqdm import tqdm

    try:
        with requests.get(url, stream=True, timeout=(10, 60)) as response, replacing(path) as partial:
            if not response.ok:
                passing = response.status_code in (408, 429) or response.status_code >= 500
                raise (_Retry if passing else DataError)(f"HTTP {response.status_code}")
            size = int(response.headers.get("Content-Length", 0)) or None
            with partial.open("wb") as file, tqdm(desc=title, total=size, unit="B", unit_scale=True) as bar:
                for chunk in response.iter_content(2**16):
                    bar.update(file.write(chunk))
            if blob and (found := blob_id(partial)) != blob:
                raise _Retry(f"its checksum is {found}, not {blob}")
    except requests.RequestException as error:
        raise _Retry(str(error)) from None


def download(url: str, path: Path, blob: str | None, advice: str, *, title: str = "") -> None:
    """Make `path` hold the file, whose git blob id is `blob` if that is known. `title` is for the progress bar."""
    from filelock import FileLock

    title = title or path.name
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(f".{path.name}.lock")):
        if path.is_file() and blob in (None, blob_id(path)):
            return
        for attempt in range(1, ATTEMPTS + 1):
            try:
                return _attempt(url, path, blob, title)
            except (_Retry, DataError) as error:
                if attempt == ATTEMPTS or isinstance(error, DataError):
                    raise DataError(f"Could not download {url}: {error}. {advice}") from None
                log.warning("Downloading %s failed (%s). Trying again.", title, error)
                time.sleep(FIRST_WAIT * 2 ** (attempt - 1))
