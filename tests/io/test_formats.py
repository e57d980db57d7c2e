import contextlib
import gzip
import json
import random
import uuid
import zipfile

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import stagerec as sr
from stagerec import cli
from stagerec.core.checks import NoRatingsError
from stagerec.io.flat_json import parse_flat_records

COLUMNS = {"user": [2**60 + 1, 2**60 + 2], "item": ["007", "8"], "rating": [3.5, 4]}
FRAME = pd.DataFrame(COLUMNS)
WRITERS = {
    "r.jsonl.gz": lambda path: FRAME.to_json(path, orient="records", lines=True),
    **{
        f"{orient}.json": lambda path, orient=orient: FRAME.to_json(path, orient=orient, indent=1)
        for orient in ("records", "columns", "index", "split", "table", "values")
    },
    "lists.json": lambda path: path.write_text(json.dumps(COLUMNS)),
    "r.feather": FRAME.to_feather,
    "indexed.parquet": FRAME.set_index("user").to_parquet,
    "categories.parquet": FRAME.astype("category").to_parquet,
    "no suffix": FRAME.to_parquet,
    "partitioned": lambda path: FRAME.to_parquet(path, partition_cols=["item"]),
}


def read(path, **options):
    return sr.read_ratings(path, **options).to_frame().to_dict("list")


def workbook(path, rows, change=None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    if change:
        change(book)
    book.save(path / "r.xlsx")
    return path / "r.xlsx"


@pytest.mark.parametrize("name", WRITERS)
def test_formats_keep_every_digit_and_zero(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert read(tmp_path / name) == COLUMNS
    assert sr.read_interactions(tmp_path / name).to_frame().to_dict("list") == COLUMNS
    assert sr.read_pairs(tmp_path / name)["item"].tolist() == COLUMNS["item"]


def test_nested_json(write):
    lines = (
        '{"id": 1, "tags": ["a", "b"], "size": {"cm": 3}}\n\n{"id": "2", "size": {"cm": null}}\n'
    )
    table = sr.read_features(write(lines, "f.json"))
    assert table.astype(object).fillna(0).to_dict("list") == {"tags": ["a|b", 0], "size.cm": [3, 0]}
    assert table.index.tolist() == [1, 2]
    with pytest.raises(ValueError, match="line 4: this is not JSON"):
        sr.read_features(write(lines + "{oops\n", "f.json"))
    by_user = write('{"ann": {"a": 5}, "bob": {"b": 3}}', "r.json")
    assert read(by_user, wide=True) == {
        "user": ["ann", "bob"],
        "item": ["a", "b"],
        "rating": [5, 3],
    }


def test_a_null_category_is_no_other_rows_value(tmp_path):
    frame = FRAME.assign(item=pd.Categorical(["a", None]))
    frame.to_parquet(tmp_path / "r.parquet")
    for reader in (
        lambda: read(tmp_path / "r.parquet"),
        lambda: sr.Ratings.from_frame(pa.table(frame)),
    ):
        with pytest.raises(ValueError, match="the item id is missing"):
            reader()
    assert sr.read_features(tmp_path / "r.parquet")["item"].isna().tolist() == [False, True]


def test_binary_uuids_are_their_text(tmp_path):
    ids = [uuid.UUID(int=2**127 + 5), uuid.UUID(int=1)]
    table = pa.table(COLUMNS | {"user": pa.array([x.bytes for x in ids], pa.binary(16))})
    pq.write_table(table, tmp_path / "r.parquet")
    assert read(tmp_path / "r.parquet")["user"] == list(map(str, ids))
    assert sr.Ratings.from_frame(table).users.lookup([ids[0], str(ids[1])]).tolist() == [1, 0]


def test_a_zip_made_on_a_mac(tmp_path):
    with zipfile.ZipFile(tmp_path / "r.zip", "w") as archive:
        for name in ("data/r.csv", "data/.DS_Store", "__MACOSX/data/._r.csv"):
            archive.writestr(name, FRAME.to_csv())
    assert read(tmp_path / "r.zip") == COLUMNS


def test_a_hidden_sheet_is_passed_over(tmp_path):
    def add_hidden(book):
        sheet = book.create_sheet()
        sheet.sheet_state = "hidden"
        for k in range(9):
            sheet.append([k, k, 1])

    assert read(workbook(tmp_path, [[1, 2, 3]], add_hidden))["rating"] == [3]


@pytest.mark.parametrize(
    ("row", "options", "message"),
    [
        ([2**60 + 1, 2, 3], {}, "was rounded by a spreadsheet"),
        ([1, "#N/A", 3], {}, "is a spreadsheet's error"),
        ([1, "#N/A", 3], {"wide": True}, "the rating '#N/A!'"),
        ([1, "#DIV/0!", 3], {"wide": True}, "the rating '#DIV/0!'"),
    ],
)
def test_what_a_workbook_has_lost_is_refused(tmp_path, row, options, message):
    with pytest.raises(ValueError, match=f"line 2: .*{message}"):
        read(workbook(tmp_path, [["user", "item", "rating"], row]), **options)


def test_arff_with_a_text_id_and_comments(write):
    lines = ["@relation r", "@attribute u string", "@attribute 'a %' real % first"]
    lines += ["@attribute b numeric % last", "@data", "{0 ann, 1 5, 2 3} % a row"]
    assert read(write("\n".join(lines))) == {"user": ["ann"] * 2, "item": [1, 2], "rating": [5, 3]}


def test_a_backslash_before_a_closing_quote_escapes_nothing(write):
    assert read(write('"1","C:\\data\\","3"\n"2","a\\\\b","4"\n'))["item"] == [
        "C:\\data\\",
        "a\\\\b",
    ]


@pytest.mark.parametrize(
    ("words", "encoding"),
    [
        ("Солярис Сталкер Зеркало", "cp1251"),
        ("Człowiek Żółć Pokłosie Wesołych Świąt", "cp1250"),
        ("霸王别姬 活着 英雄", "gbk"),
        ("七人の侍 東京物語 羅生門", "shift_jis"),
    ],
)
def test_other_encodings_are_refused_until_named(write, words, encoding):
    path = write("".join(f"1,{word},3\n" for word in words.split()).encode(encoding))
    with pytest.raises(ValueError, match="encoding="):
        read(path)
    assert read(path, encoding=encoding)["item"] == words.split()


def test_joined_files_repeat_no_header(write):
    events = sr.read_interactions(write("\ufeffuser,item\n1,2\n" * 2))
    assert events.to_frame().to_dict("list") == {"user": [1, 1], "item": [2, 2]}


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("0,1,2\n0,5,3\n", {}, "line 1: .*header="),
        ("u1,5,3,4\nu2,,4,2\n", {"wide": True}, "line 1: .*header="),
        ("5,3,4\n5,,2\n", {"wide": True, "header": False}, "line 2: .*user=False"),
        ("".join(f"{k // 5},{k},{k % 5}\n" for k in range(20)), {}, "timestamp=, count= or"),
    ],
)
def test_unclear_tables_without_names_are_refused(write, text, options, message):
    with pytest.raises(ValueError, match=message):
        sr.read_interactions(write(text), **options)


def test_a_column_of_ones_is_no_ratings(write):
    path = write("".join(f"{k} 1 1\n" for k in range(20)))
    with pytest.raises(NoRatingsError):
        read(path)
    assert sr.read_interactions(path).ratings is None


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("item,tag_id,year\n1,7,1990\n1,8,1990\n2,7,2000\n", {1: [[7, 8], 1990], 2: [[7], 2000]}),
        ("item_id:token\tclass:token_seq\n1\tRed Blue\n", {1: [["Red", "Blue"]]}),
        ("id,title,artist_id\n1,a,7\n2,b,7\n", {1: ["a", 7], 2: ["b", 7]}),
        ("movieId,imdbId\n1,70\n2,80\n", {1: [70], 2: [80]}),
        ("tt01,red\ntt02,blue\n", {"tt01": ["red"], "tt02": ["blue"]}),
    ],
)
def test_feature_files(write, text, expected):
    table = sr.read_features(write(text))
    rows = table.map(lambda cell: list(cell) if pd.api.types.is_list_like(cell) else cell)
    assert dict(zip(table.index, rows.to_numpy().tolist(), strict=True)) == expected


def test_the_command_names_and_takes_unrated(write, capsys, tmp_path):
    path = write("".join(f"{k % 5},{k},{k % 5 + 1 if k else 99}\n" for k in range(30)))
    command = ["fit", str(path), "-o", str(tmp_path / "m"), "--model", "ItemAverage"]
    assert cli.main(command) == cli.FAILED
    assert "pass --unrated=99 if it is one, or --scale if" in capsys.readouterr().err
    assert cli.main([*command, "--unrated=99"]) == 0


@pytest.mark.parametrize(
    "name", ["split.json", "r.jsonl.gz", "r.feather", "indexed.parquet", "r.xlsx"]
)
def test_a_damaged_file_is_read_or_refused(tmp_path, name):
    path, rng = tmp_path / name, random.Random(0)
    WRITERS.get(name, FRAME.to_excel)(path)
    pack, unpack = (gzip.compress, gzip.decompress) if name.endswith(".gz") else (bytes, bytes)
    sound, outcomes = unpack(path.read_bytes()), []
    for _ in range(30):
        damaged = bytearray(sound)
        damaged[rng.randrange(len(sound))] = rng.choice(b'\0\xff{["1')
        path.write_bytes(pack(damaged))
        with contextlib.suppress(ValueError):
            outcomes.append(read(path))
    assert len(outcomes) < 30


@pytest.mark.parametrize(
    ("cell", "is_flat"),
    [
        ('"x": 4.5', True),
        ('"x": null', True),
        ('"y": "\\u00e9"', True),
        ('"z": false', True),
        ('"x": 12345678901234567890', False),
        ('"x": "007"', False),
        ('"x": [1, 2]', False),
        ('"y": 7', False),
        ('"new": 1', False),
        ('"x": 1, "x": 2', False),
    ],
)
def test_flat_json_lines_read_as_the_general_reader_reads_them(write, cell, is_flat):
    lines = [f'{{"id": {k}, "x": {k}.25, "y": "2024-01-31", "z": true}}\n' for k in range(1000)]
    text = "".join(lines) + f'{{"id": 1000, {cell}}}\n'
    assert (parse_flat_records(text.encode()) is not None) == is_flat
    general = sr.read_features(write("\n" + text, "general.jsonl"))
    pd.testing.assert_frame_equal(sr.read_features(write(text, "flat.jsonl")), general)
