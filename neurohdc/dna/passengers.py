"""Which of a fleet's trips their users did not drive."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from ..data.trip import Trip
from ..errors import InputError
from ..storage import State, digest
from .model import DnaModel
from .profile import Profile


class PassengerFilter:
    """The profiles in ``folder``, made with ``embedder``, for `predict` and `predict_fleet`.

    A trip is judged by the profile that is named after its driver, or after ``user`` if it names
    none.
    """

    def __init__(
        self, folder: str | Path, embedder: DnaModel | str | Path, user: str | None = None
    ) -> None:
        self.folder, self.user = Path(folder).absolute(), user
        self.embedder = embedder if isinstance(embedder, DnaModel) else DnaModel.load(embedder)
        self._users = {path.stem for path in self.folder.glob("*.npz")}
        if not self._users or (user and user not in self._users):
            whose = f" of {user!r}" if user else ""
            raise InputError(f"{folder}: holds no profile{whose}; `dna enroll` makes one")

    def roles(self, trips: Sequence[Trip]) -> list[str | None]:
        """For each trip the role in its `Verdict`, or why it has none."""
        roles: list[str | None] = ["no profile"] * len(trips)
        by_user = defaultdict(list)
        for index, trip in enumerate(trips):
            if (user := trip.driver or self.user) in self._users:
                try:
                    by_user[user].append((index, self.embedder.embed([trip])[0]))
                except InputError as error:
                    roles[index] = str(error).removeprefix(f"{trip.name}: ")
        for user, own in by_user.items():
            indices, dna = zip(*own, strict=True)
            profile = Profile(self.folder, str(user), self.embedder)
            verdicts = profile.classify([trips[index] for index in indices], dna=dna)
            for index, verdict in zip(indices, verdicts, strict=True):
                roles[index] = verdict.role
        return roles

    def key(self) -> State:
        files = {user: (self.folder / f"{user}.npz").stat() for user in sorted(self._users)}
        stamps = [(user, each.st_size, each.st_ctime_ns) for user, each in files.items()]
        return {"embedder": self.embedder.name, "user": self.user, "profiles": digest(stamps)}
