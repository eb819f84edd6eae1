"""A site that meets real peers."""

import json
import os
from pathlib import Path
from typing import Any, NamedTuple, Unpack

from colabel._backend import native
from colabel._data import describe
from colabel._options import Options, ReadOptions, checked, choices
from colabel._progress import Watcher
from colabel._result import Result
from colabel._review import Review
from colabel._types import Data, FilePath, Labels


class Peer(NamedTuple):
    """A trusted site."""

    name: str
    #: Its key's fingerprint.
    key: str
    #: Whether it may be sent means of single rows.
    allow_identities: bool


class Meeting(NamedTuple):
    """With whom to hold a session, and how."""

    peer: str
    listen: str | None
    connect: str | None
    relay: str | None
    timeout: float
    sessions_per_day: int | None


class Report(dict[str, Any]):
    """What the command gives as JSON. It prints as the command's text."""

    def __init__(self, text: str, figures: str) -> None:
        super().__init__(json.loads(figures))
        self._text = text

    def __repr__(self) -> str:
        return self._text.rstrip()


def _peer(fields: dict[str, Any]) -> Peer:
    return Peer(fields["name"], fields["key"], fields["allow-identities"])


class Site:
    """One site's home, with its key, peers, ledger, journal and lessons. The command can use the same home.

        site = colabel.Site("north-home")
        print(site.init("north"))            # the card to give to south
        site.trust(card_of_south)
        result = site.run(features, labels, peer="south", listen=":7470")

    Every method takes `data`, `labels` and options as `colabel.label` does.
    """

    def __init__(self, home: FilePath | None = None) -> None:
        """Use the folder `home`: by default COLABEL_HOME, or else `colabel` in the platform's data folder."""
        home = home or os.environ.get("COLABEL_HOME")
        # A notebook may change its folder, and the site must not move with it.
        self._inner = native.Site(Path(home).expanduser().absolute() if home else None)

    @property
    def home(self) -> Path:
        """The home's folder."""
        return self._inner.home()

    def __repr__(self) -> str:
        return f"colabel.Site({str(self.home)!r})"

    def __reduce__(self) -> tuple[type["Site"], tuple[Path]]:
        return Site, (self.home,)

    def init(self, name: str) -> str:
        """Make the home and its key, and give the card for peers to trust. An existing key is never replaced."""
        return self._inner.init(name)

    def card(self) -> str:
        """The one line that a peer needs to trust this site. It is public."""
        return self._inner.card()

    def rotate(self) -> str:
        """Replace the key, and give the new card. Each peer then trusts it with `replace=True`."""
        return self._inner.rotate()

    def trust(self, card: str, *, known_as: str | None = None, allow_identities: bool = False, replace: bool = False) -> Peer:
        """Trust another site's card.

        Args:
            card: What its `Site.card` or `colabel card` gives.
            known_as: What to call it, in place of the name on its card.
            allow_identities: Allow sessions with `identities`, in which a mean is a template of one individual.
            replace: Replace the key that is trusted under this name, and keep its lessons.
        """
        return _peer(json.loads(self._inner.trust(card, known_as, allow_identities, replace)))

    def peers(self) -> list[Peer]:
        """The trusted sites."""
        return [_peer(fields) for fields in json.loads(self._inner.peers())]

    def revoke(self, name: str) -> None:
        """Stop trusting a site, end any session with it, and drop its lessons."""
        self._inner.revoke(name)

    def inspect(self, data: Data, labels: Labels | None = None, *, peer: str | None = None, **options: Unpack[Options]) -> Report:
        """Show what was read, and what `peer` or else a new one could learn. Nothing is sent."""
        given = checked(options, Options)
        with Watcher(given) as watcher:
            return Report(*self._inner.inspect(describe(data, labels, given), choices(given), peer, watcher))

    def check(
        self,
        peer: str,
        connect: str | None = None,
        data: Data = None,
        labels: Labels | None = None,
        *,
        relay: str | None = None,
        **options: Unpack[Options],
    ) -> None:
        """Raise unless `peer` answers at `connect` or `relay`, trusts this site, and has features that fit any `data`."""
        given = checked(options, Options)
        rows = None if data is None else describe(data, labels, given)
        with Watcher(given) as watcher:
            self._inner.check(rows, choices(given), peer, connect, relay, watcher)

    def run(
        self,
        data: Data,
        labels: Labels | None = None,
        *,
        peer: str,
        listen: str | int | None = None,
        connect: str | None = None,
        relay: str | None = None,
        timeout: float = 120,
        sessions_per_day: int | None = None,
        **options: Unpack[Options],
    ) -> Result:
        """Hold a session with a peer, and label the rows with every peer's lesson. If it is cut off, the same call resumes.

        Args:
            data: As for `colabel.label`.
            labels: As for `colabel.label`.
            peer: The trusted site, which may be Python, `colabel run` or a daemon.
            listen: Wait for it on this UDP address. A port alone, as 7470 or ":7470", means every interface.
            connect: Or else dial it at HOST:PORT until it answers.
            relay: Meet it at this relay, as "wss://HOST", unless a direct connection comes first.
            timeout: Give up after this many seconds without progress.
            sessions_per_day: The most sessions with this peer on this data in a day.
            **options: See `Options`.

        Raises:
            NetworkError: The peer never came, or was lost.
            PeerError: It is not the trusted site, declined, or has features or settings that do not fit.
            PrivacyError: The ledger or the peer's grant forbids the session.
        """
        given = checked(options, Options)
        meeting = Meeting(peer, None if listen is None else str(listen), connect, relay, timeout, sessions_per_day)
        with Watcher(given) as watcher:
            inner = self._inner.run(describe(data, labels, given), choices(given), meeting, watcher)
        return Result(inner, given.get("progress", True))

    def label(self, data: Data, labels: Labels | None = None, **options: Unpack[Options]) -> Result:
        """Label the rows from their own labels and the newest lesson of every trusted peer, with no network."""
        given = checked(options, Options)
        with Watcher(given) as watcher:
            inner = self._inner.label(describe(data, labels, given), choices(given), watcher)
        return Result(inner, given.get("progress", True))

    def review(
        self,
        data: Data,
        labels: Labels | None = None,
        *,
        out: FilePath,
        port: int = 0,
        open_browser: bool = True,
        **options: Unpack[Options],
    ) -> Review:
        """Label the rows as `label` does, and serve a page on which to check them and to name new classes.

        Args:
            data: As for `colabel.label`. An array must not change until the review is closed.
            labels: As for `colabel.label`.
            out: The folder for the result. Its corrections.csv gets each answer at once, and can be passed as `corrections`.
            port: The page's port on 127.0.0.1. By default it is a free one.
            open_browser: Whether to show the page in a browser.
            **options: See `Options`.
        """
        given = checked(options, Options)
        with Watcher(given) as watcher:
            inner = self._inner.review(describe(data, labels, given), choices(given), Path(out).absolute(), port, watcher)
            if open_browser:
                inner.open_browser(watcher)
        return Review(inner, given.get("progress", True))

    def audit(self, peer: str | None = None, *, totals: bool = False) -> Report:
        """Every message sent and received, or with `totals` only what each peer has been told in all."""
        with Watcher({}) as watcher:
            return Report(self._inner.audit(peer, totals, False, watcher), self._inner.audit(peer, totals, True, watcher))

    def forget(self, data: Data = None, labels: Labels | None = None, **options: Unpack[ReadOptions]) -> dict[str, Any]:
        """Keep the rows that were deleted from `data`, or from any data set, out of every later session."""
        given = checked(options, ReadOptions)
        rows = None if data is None else describe(data, labels, given)
        with Watcher(given) as watcher:
            return dict(json.loads(self._inner.forget(rows, watcher)))

    def reset_ledger(
        self, data: Data, labels: Labels | None = None, *, yes: bool = False, **options: Unpack[Options]
    ) -> dict[str, Any]:
        """Form new cells for rows that were released before. Without `yes`, a PrivacyError says what that discloses."""
        given = checked(options, Options)
        with Watcher(given) as watcher:
            return dict(json.loads(self._inner.reset_ledger(describe(data, labels, given), choices(given), yes, watcher)))
