"""The names that people give their columns."""

import re
from collections.abc import Hashable, Sequence
from functools import lru_cache

Names = Sequence[Hashable]
Column = str | int | None  # a name, a position from 0, None for the usual names, False for none

_ID = "(id|ids|idx|key|no|nr|number|code)"
_USER = "user|customer|cust|member|reviewer|rater|person|visitor|viewer|client|account|reader"
_RARER_USER = "player|student|learner|listener|buyer|shopper|subscriber|respondent|participant"
_ITEM = "item|movie|film|product|book|song|track|artist|anime|game|business|article|recipe|joke"
_ACTION = "event|action|interaction|order|invoice|purchase|transaction|click|view|visit|play"
_AVERAGE = "avg|average|mean|median|num|total|min|max|has|content|age|mpaa|imdb"
# For each role, patterns from the most to the least telling.
_USUAL_NAMES = {
    "user": [
        f"user{_ID}|uid",
        "users?",
        f"({_USER}){_ID}",
        f"({_USER})(name)?|u",
        f"({_RARER_USER})(id|name)?",
        "session(id)?",
    ],
    "item": [
        f"item{_ID}|iid",
        "items?",
        f"({_ITEM}|album){_ID}|isbn(10|13)?|asin|sku|stockcode",
        f"({_ITEM}|album)(name|title)?|name|title|i",
    ],
    "rating": [
        "(user|my|your)?ratings?|(my|your)score",
        f"({_ITEM}|star|review|overall)ratings?|stars?|overall|(user|review|overall)score",
        f"(?!.*({_AVERAGE})(of|user)?rating).+ratings?|reviewoverall|score",
        "value|r",
    ],
    "timestamp": [
        "timestamp(ms|s)?|ts|unix(review)?time",
        "datetime|(rated|created|reviewed)(at|on)|(rating|review)(date|time)|daterated|date",
        f"({_ACTION})(date|time|datetime|timestamp|ts)|(purchas|order|play|view|click|watch)ed(at|on)",
        "last(watch|play|view|visit|click|purchase)(ed)?(dt|date|time|at)?|tdat|dt|time",
    ],
    "kind": ["(event|action|interaction|behaviou?r|activity)(type|kind|name)?", "kind"],
    "count": [
        "counts?|quantity|qty|(play|listen|click|view|purchase|visit)counts?|plays",
        "(n|num)?(plays|listens|clicks|views|purchases|visits)|freq(uency)?",
    ],
    "weight": ["(sample)?weights?"],
    "id": ["id"],
}
# Ids of a row, or of something around the user and the item.
_CONTEXT_ID = re.compile(
    f"({_USER}|review|rating|comment|row|record|order|invoice|transaction|purchase|basket|cart"
    "|session|request|impression|device|category|genre|tag|type|brand|country|language)id"
)
_WORD_ID = re.compile(r".*\w[\W_]+(?i:id)|.*[a-z\d](Id|ID)")
_NO_ID = re.compile(".*(val|pa|andro|liqu|hybr|sol|cov|rap|flu|hum|avo)id")  # English words
_RECBOLE_TYPE = re.compile(r":((?:token|float)(?:_seq)?)$")


def split_type(name: Hashable) -> tuple[str, str | None]:
    """A name such as RecBole's ``genre:token_seq`` without its type, and that type."""
    found = _RECBOLE_TYPE.search(str(name))
    return (str(name)[: found.start()], found[1]) if found else (str(name), None)


def plain(name: Hashable) -> str:
    """A name without case, punctuation or type, and with ``id_user`` turned into ``userid``."""
    return _plain(str(name))


@lru_cache(1024)  # a service sees the same few names in every request
def _plain(name: str) -> str:
    text = _id_last(split_type(name)[0].strip())
    return re.sub(r"[\W_]", "", text).casefold()


def _id_last(text: str) -> str:
    return re.sub(r"^(?:(?i:id)[\W_]+|[Ii]d(?=[A-Z]))(.+)", r"\1_id", text)


def usual_tiers(names: Names, role: str) -> list[list[int]]:
    """The positions of the names that suggest a role, from the most to the least telling."""
    texts = list(map(plain, names))
    patterns = map(re.compile, _USUAL_NAMES[role])
    return [[k for k, text in enumerate(texts) if usual.fullmatch(text)] for usual in patterns]


def usual_columns(names: Names, role: str) -> list[int]:
    """The positions of the names that best suggest this role."""
    return next(filter(None, usual_tiers(names, role)), [])


def chosen_columns(names: Names, choice: Hashable) -> list[int]:
    """The positions that a name, spelled exactly or loosely, or a position stands for."""
    return (
        [k for k, name in enumerate(names) if name == choice]
        or [k for k, name in enumerate(names) if plain(name) == plain(choice)]
        or [k for k in range(len(names)) if str(k) == str(choice)]
    )


def has_word_id(name: Hashable) -> bool:
    """Whether a name is like ``wine_id``, ``wineId`` or ``id_wine``."""
    return bool(_WORD_ID.fullmatch(_id_last(split_type(name)[0].strip())))


def is_id_name(name: Hashable) -> bool:
    """The same, but also for ``wineid``."""
    text = plain(name)
    return has_word_id(name) or bool(re.fullmatch(r"\w{3,}id", text) and not _NO_ID.fullmatch(text))


def surely_heads_ids(name: str) -> bool:
    """Whether a text names a column of ids, and is no id itself, as "Film" or "Player" may be."""
    n_sure = 3  # the later patterns of both roles match ordinary words
    tiers = usual_tiers([name], "user")[:n_sure] + usual_tiers([name], "item")[:n_sure]
    return any(tiers) or plain(name) == "id" or (has_word_id(name) and " " not in name)


def subject_ids(names: Names) -> list[int]:
    """The positions of the ids of anything that might be an item."""
    return [
        k
        for k, name in enumerate(names)
        if is_id_name(name) and not _CONTEXT_ID.fullmatch(plain(name))
    ]


def id_columns(names: Names) -> list[int]:
    """The positions of the columns with a usual name for the ids of a feature table."""
    found = {k for role in ("id", "user", "item") for k in usual_columns(names, role)}
    return sorted(k for k in found if plain(names[k]) not in ("name", "title"))


def title_columns(names: Names) -> list[int]:
    """The positions of the columns that may hold items' titles, the likeliest first."""
    ends = ("title", "name", "text", "description")
    return [k for end in ends for k, name in enumerate(names) if plain(name).endswith(end)]


def is_unnamed(name: Hashable) -> bool:
    """Whether this is what pandas, R or Arrow call an index that had no name."""
    return bool(re.fullmatch(r"(unnamed\d+|indexlevel\d+)?", plain(name)))
