"""The engine's facts about a user, as plain data."""

from typing import Any

from pyrec.base.ids import Id


def exported(user: Id, facts: tuple[Any, ...]) -> dict[str, Any]:
    history, clicked, shown, blocked_items, blocked_tags, disliked, events, tastes, last_active = facts
    return {
        "user_id": user if isinstance(user, str) else int(user),
        "history": history,
        "clicked": clicked,
        "shown": shown,
        "blocked": {"items": blocked_items, "tags": blocked_tags},
        "disliked": disliked,
        "events": [_event(*event) for event in events],
        "tastes": [{"vector": vector, "bias": bias, "evidence": evidence} for vector, bias, evidence in tastes],
        "last_active": last_active,
    }


def _event(slate: list[Any], clicked: list[Any], from_outside: bool, weight: float) -> dict[str, Any]:
    if not slate:
        return {"type": "session"}
    if from_outside:
        return {"type": "click", "item": clicked[0], "weight": weight}
    return {"type": "slate", "slate": slate, "clicked": clicked, "weight": weight}
