"""The files that the user declared to be no results, which a scan counts and does not read."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import PurePosixPath

from pathspec import GitIgnoreSpec

from hermes_nb.adapter import Tree, join
from hermes_nb.formats.file_names import unpacked
from hermes_nb.model import Reading, Remark
from hermes_nb.scan.walk import Listing
from hermes_nb.settings import IgnoredGlob


class Ignores:
    """Globs as `.gitignore` has them, from the project's folder. The last that matches decides."""

    def __init__(self, globs: Sequence[IgnoredGlob]) -> None:
        self.globs = globs
        self._spec = GitIgnoreSpec.from_lines(entry.glob for entry in globs)

    def deciding(self, path: str) -> IgnoredGlob | None:
        """The last glob that matches. A compressed file also answers to its plain name."""
        if self.globs:
            for spelling in dict.fromkeys((path, unpacked(path))):
                if (index := self._spec.check_file(spelling).index) is not None:
                    return self.globs[index]
        return None

    def covers(self, path: str) -> bool:
        entry = self.deciding(path)
        return entry is not None and not entry.glob.startswith("!")

    def remove_from(self, listing: Listing) -> None:
        """Move the files that are covered to `listing.ignored`."""
        if not self.globs:
            return
        gone = set(filter(self.covers, paths_in(listing)))
        for folder, names in listing.folders.items():
            listing.folders[folder] = [name for name in names if join(folder, name) not in gone]
        for path in gone:
            listing.unreachable.pop(path, None)
        listing.ignored = sorted(gone)


def paths_in(listing: Listing) -> list[str]:
    """Every file that a walk met, and whatever else it had a problem with."""
    problems = (remark.path for remark in listing.remarks if remark.is_problem and remark.path)
    return sorted({*Tree("", listing.folders).files(), *problems})


def less_ignored(found: Reading, listing: Listing) -> Reading:
    """Without what plug-ins, which find their own files, made of ignored ones; and with a count."""
    if not (count := len(listing.ignored)):
        return found
    tree = Tree("", listing.folders)
    above = {str(f) for path in listing.ignored for f in PurePosixPath(path).parents[:-1]}
    gone = {*listing.ignored, *(folder for folder in above if not any(tree.under(folder)))}
    told = f"{count:,} {'file is' if count == 1 else 'files are'} ignored: see %runs ignore"
    return Reading(
        [run for run in found.runs if run.source_path not in gone],
        [*(r for r in found.remarks if r.path not in gone), Remark("", told, is_problem=False)],
    )
