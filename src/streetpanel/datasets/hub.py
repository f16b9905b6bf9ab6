"""Single files of a data set on the Hugging Face hub, through the hub's own cache."""

from pathlib import Path

from streetpanel.errors import StreetpanelError

_SECONDS_TO_ANSWER = 8


class HubDataset:
    def __init__(self, name: str, remedy: str) -> None:
        self.name = name
        self._remedy = remedy
        self._has_answered = False

    def cached(self, file: str) -> Path | None:
        from huggingface_hub import try_to_load_from_cache

        found = try_to_load_from_cache(self.name, file, repo_type="dataset")
        return Path(found) if isinstance(found, str) else None

    def fetch(self, file: str) -> Path:
        """The cached file, downloaded first if need be."""
        if cached := self.cached(file):
            return cached
        import huggingface_hub as hub

        try:
            if not self._has_answered:
                # A download retries for long when there is no network; one request fails at once.
                url = hub.hf_hub_url(self.name, file, repo_type="dataset")
                hub.get_hf_file_metadata(url, timeout=_SECONDS_TO_ANSWER)
                self._has_answered = True
            return Path(hub.hf_hub_download(self.name, file, repo_type="dataset"))
        # The errors of the hub's HTTP and Xet clients have no narrower base in common.
        except Exception as error:
            cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
            raise StreetpanelError(
                f"Cannot get {file} of {self.name} from the Hugging Face hub ({cause}). "
                f"{self._remedy}"
            ) from error
