"""An earlier entrant's recipe, rebuilt from its description: two items from FunkSVD and three text neighbours."""

from pyrec.base.ids import Id
from pyrec.contest.protocols import SLATE_SIZE
from pyrec.report.baselines.article_index import ArticleIndex
from pyrec.report.baselines.funk_svd import FunkSVD

FROM_TEXT = 3
_NEIGHBOURS = 32


class Recipe(FunkSVD):
    """The neighbours are the nearest unseen ones of an article that the user has clicked, drawn at random."""

    name = "The entrant's recipe"

    def __init__(self, catalogue: ArticleIndex, seed: int) -> None:
        super().__init__(catalogue, seed)
        self._clicks = {user: list(history) for user, history in catalogue.histories.items()}

    def propose(self, user: Id) -> list[int]:
        rows = []
        if clicks := self._clicks.get(user):
            rows = self.unseen(user, self.catalogue.neighbours(self.random.choice(clicks), _NEIGHBOURS), FROM_TEXT)
        return (rows + [row for row in super().propose(user) if row not in rows])[:SLATE_SIZE]

    def learn(self, user: Id, rows: list[int], clicked: int | None) -> None:
        super().learn(user, rows, clicked)
        if clicked is not None:
            self._clicks.setdefault(user, []).append(clicked)
