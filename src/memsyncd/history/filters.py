"""Git's conversions (git-crypt, LFS, line ends), which our fast path must never skip."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import PurePosixPath

from memsyncd import git
from memsyncd.errors import GitError, MemsyncdError
from memsyncd.history.repo import Repo

_ALWAYS = {"filter", "ident", "working-tree-encoding"}
_LINE_ENDS = {"text", "eol", "crlf"}


class FilterFailed(MemsyncdError):
    def __init__(self, path: str, name: str, reason: GitError) -> None:
        super().__init__(
            f"{path} was not committed: its git filter `{name}` did not work ({reason}) Install "
            f"or unlock `{name}`, then run `memsyncd service install` so that the service finds it."
        )


def _may_have_attributes(repo: Repo, paths: Sequence[str]) -> bool:
    if repo.is_outside:  # It stores every file byte for byte.
        return False
    if not repo.is_ours():  # Ours reads no global attributes file.
        return True
    parents = set(map(os.path.dirname, paths))
    folders = parents | {str(each) for path in parents for each in PurePosixPath(path).parents}
    files = [f"{repo.vault.root}/{folder}/.gitattributes" for folder in folders]
    return any(map(os.path.exists, [*files, f"{repo.git_dir}/info/attributes"]))


class Filters:
    def __init__(self, repo: Repo, paths: Sequence[str]) -> None:
        self._repo = repo
        self._attributes: dict[str, dict[str, str]] = {}
        if not paths or not _may_have_attributes(repo, paths):
            return
        output = repo.run(
            "check-attr",
            "--all",
            "-z",
            "--stdin",
            stdin=git.join_paths(paths),
            GIT_INDEX_FILE=str(repo.own_dir / "no-index"),  # Reading it would double the cost.
        )
        fields = iter(git.split_fields(output))
        for path, name, value in zip(fields, fields, fields, strict=True):
            if value != "unset" and name in _ALWAYS | _LINE_ENDS:
                self._attributes.setdefault(path, {})[name] = value

    def apply_to(self, path: str, data: bytes) -> bool:
        names = self._attributes.get(path, {}).keys()
        return bool(names & _ALWAYS) or (b"\r\n" in data and (bool(names) or self._autocrlf))

    def hash(self, path: str, data: bytes, *, write: bool) -> str:
        name = self._attributes.get(path, {}).get("filter")
        # Otherwise a missing or failing filter stores the plain text and reports success.
        required = ["-c", f"filter.{name}.required=true"] if name else []
        args = ["hash-object", *["-w"] * write, "--stdin", f"--path={path}"]
        process = self._repo.start("-c", "core.safecrlf=false", *required, *args)
        try:
            return git.finish(process, data, timeout=120).decode().strip()
        except GitError as error:
            if name:
                raise FilterFailed(path, name, error) from None
            raise

    @cached_property
    def _autocrlf(self) -> bool:
        return not self._repo.is_outside and self._repo.flag("core.autocrlf", False)
