"""Model files taken apart and put together as docs/model-files.md describes them."""

import hashlib
import json
import struct

import stagerec as sr


def unpack(content):
    """The header, and the bytes of the arrays."""
    end = 24 + struct.unpack_from("<Q", content, 16)[0]
    return json.loads(content[24:end]), content[end + -end % 64 : -32]


def pack(header, arrays, version=2):
    """A file with a fresh checksum."""
    text = json.dumps(header).encode()
    text += b" " * (-(24 + len(text)) % 64)
    content = b"STAGEREC" + struct.pack("<QQ", version, len(text)) + text + arrays
    return content + hashlib.sha256(content).digest()


def answers(model):
    """What a model says of known, unknown, visiting and folded-in ids."""
    users, items = [0, 1, 2, 3, "new", 4, "new"], [5, 4, 3, 2, 1, "new", "new"]
    news = sr.Ratings(["new", "new", 4], [0, 7, "new"], [5, 1, 4])
    lists = model.recommend([0, "new"], 3)
    return {
        "predictions": model.predict(users, items).tolist(),
        "timed": model.predict(users, items, 1.62e9).tolist(),
        "visitor": model.for_visitors(news).predict(users, items).tolist(),
        "folded": model.fold_in(news).predict(users, items).tolist(),
        "items": lists["item"].tolist(),
        "scores": lists["score"].tolist(),
        "similar": model.similar_items(0, 3)["similar_item"].tolist(),
    }
