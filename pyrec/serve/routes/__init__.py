"""What each route does. A handler's docstring is its summary in OpenAPI."""

from pyrec.serve.feed import Feed
from pyrec.serve.metrics import Metrics
from pyrec.serve.router import Router
from pyrec.serve.routes.dashboard import DashboardRoutes
from pyrec.serve.routes.events import EventRoutes
from pyrec.serve.routes.items import ItemRoutes
from pyrec.serve.routes.operation import Operation
from pyrec.serve.routes.slates import SlateRoutes
from pyrec.serve.routes.upkeep import UpkeepRoutes
from pyrec.serve.routes.users import UserRoutes
from pyrec.serve.texts import Texts


def all_operations(router: Router, feed: Feed, metrics: Metrics, texts: Texts) -> list[Operation]:
    return [
        *SlateRoutes(router, feed, metrics, texts).operations(),
        *EventRoutes(router, feed.log).operations(),
        *UserRoutes(router).operations(),
        *ItemRoutes(router, texts).operations(),
        *UpkeepRoutes(router, metrics).operations(),
        *DashboardRoutes(router, feed, metrics).operations(),
    ]
