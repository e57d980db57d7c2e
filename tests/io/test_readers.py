import gzip
import json
import logging
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import stagerec as sr
from stagerec.io.fields import MAX_LINE_BYTES
from stagerec.io.id_lists import read_id_list

INPUTS = Path(__file__).parent / "dialects"
EXPECTED = json.loads((INPUTS / "expected.json").read_text("utf-8"))
ROWS = [[1, 10, 3.5], [2, 20, 4]]
JANUARY_31 = 1_706_659_200
seeded = settings(
    derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)


def read(path, **options):
    return sr.read_ratings(path, **options).to_frame().to_numpy(object).tolist()


@pytest.mark.parametrize("name", EXPECTED)
def test_sample_files(name):
    if EXPECTED[name] == "refuse":
        with pytest.raises(ValueError, match=rf"{name}, line \d+: expected 4 fields, found 5"):
            read(INPUTS / name)
    else:
        assert [[str(u), str(i), r] for u, i, r, *_ in read(INPUTS / name)] == EXPECTED[name]


@pytest.mark.parametrize(
    "text",
    [
        "1 10 3,5\r2 20 4",
        "1.0,10,3.5,\n2.0,20,4,\n",
        " 1   10  3.5 \n  \n 2   20  4\n",
        "# item user rating\n10 1 3.5\n20 2 4\n",
        "```\n1,10,3.5\n# note\n2,20,4\n```\n",
        "sep=;\nExported;2024-01-31;\n;;\nRating;Item;User\n3,5;10;1\n4;20;2\n",
        ',user,item,rating,date\n0, "1", 10, 3.5,\n1, "2", 20, 4,\n',
        'user,"long\nnote",item,rating\n1,"a,\n""b""",10,3.5\n2,,20,4\n',
        'user\tnote\titem\trating\n1\t"open\t10\t3.5\n2\tsaid "no" twice\t20\t4\n',
    ],
)
def test_layouts(write, text):
    assert read(write(text)) == ROWS


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("Note,Wer,Was\n3.5,1,10\n4,2,20", {"user": "wer", "item": "Was", "rating": "Note"}),
        ("3.5,1,10\n4,2,20", {"rating": 0}),
        ("0,1,10,3.5\n1,2,20,4", {"user": 1, "item": "2", "rating": 3}),
        ("7,8,9\n1,10,3.5\n2,20,4", {"header": True, "user": 0, "item": 1, "rating": 2}),
        ("user,item,rating,date\n1,10,3.5,?\n2,20,4,", {"timestamp": False}),
        (",10,20,30\n1,3.5,,\n2,NA,4,", {"wide": True}),
        ("Sum of rating,Column Labels,\nRow Labels,10,20\n1,3.5,\n2,,4", {"wide": True}),
        ("1,10,3.5\n2,20,4".encode("utf-32-le"), {"encoding": "utf-32-le"}),
    ],
)
def test_options(write, text, options):
    assert read(write(text), **options) == ROWS


@pytest.mark.parametrize("time", ["2024-01-31", "31/01/2024", "20240131", "45322", "1706659200000"])
def test_times(write, time):
    assert read(write(f"user,item,rating,date\n1,2,3,{time}")) == [[1, 2, 3, JANUARY_31]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "it is empty"),
        ("user,item,rating\n", "no rows"),
        ("user,item\n1,2\n", "found no rating column"),
        ("a,b,c\n1,2,3\n", "found no user column"),
        ("0,1,10,3\n1,2,20,4\n", "cannot tell the 4 columns"),
        ("1,2\n1,3,4\n1,4,5\n", "line 1: expected 3 fields, found 2"),
        ("1,,\n1,3,4\n1,4,5\n", "line 1: the item id is missing"),
        ("user,item,rating\n1,2,3,5\n1,3,4,5\n", "line 2: 4 fields, but the header has 3"),
        ('Title\n\nuser,item,rating\n1,"a\nb",3\n\n# c\n2,d,x\n', "line 8: the rating 'x'"),
        ("user,item,rating\n1,2,3\n,2,3\n", "line 3: the user id is missing"),
        ("user,item,rating\n1,2,3\nTotal,2,3\n", "line 3: this 'Total' row"),
        ("user,item,rating\n1,9.78031E+12,3\n", "line 2: the id .* was rounded"),
        ("user,item,rating\n1,2,3\n1,3,6\n", "line 3: the rating 6.0 is outside"),
        ("user,item,rating,date\n1,2,3,01/02/2024\n", "line 2: the date .* is ambiguous"),
        ("user,item,rating,note\n" + "1,2,3,\n" * 300 + '1,3,3,"a\n1,4,3,\n', "line 302: a quote"),
        pytest.param("1," * MAX_LINE_BYTES, "line 1: the line is longer", id="long line"),
        (b"1,2,\x81\x8d", "encoding="),
        ("1:\n5,3,2005-01-01\n6,3\n", "line 3: expected a movie id"),
        ("@relation r\n@data\n1,2,3\n", "line 3: expected a sparse ARFF row"),
    ],
)
def test_refusals_name_the_file_line_and_cause(write, text, message):
    with pytest.raises(ValueError, match=rf"r\.csv.*{message}"):
        read(write(text), scale=(1, 5))


def test_containers(write, tmp_path):
    frame = pd.DataFrame(ROWS, columns=["user", "item", "rating"])
    for name in ("r.csv.gz", "r.bz2", "r.xz", "r.zip"):
        frame.to_csv(tmp_path / name, index=False)
    frame.to_parquet(tmp_path / "r.parquet")
    frame.to_excel(tmp_path / "r.xlsx", startrow=2)
    assert [read(path) for path in tmp_path.iterdir()] == [ROWS] * 6
    for path in list(tmp_path.iterdir()):
        with pytest.raises(ValueError, match=path.name):
            read(write(path.read_bytes()[:30], path.name))
    with zipfile.ZipFile(tmp_path / "two.zip", "w") as archive:
        archive.writestr("a.csv", "1,2,3")
        archive.writestr("b.csv", "1,2,3")
    with pytest.raises(ValueError, match="must hold one file"):
        read(tmp_path / "two.zip")


def test_text_beyond_memory_is_refused(write, monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=10_000))
    with pytest.raises(ValueError, match="but this machine has"):
        read(write(gzip.compress(b"1,2,3\n" * 10_000), "r.gz"))


def test_choices_are_reported(write, caplog):
    with caplog.at_level(logging.INFO, "stagerec"):
        read(write("My export\nuserId,isbn,stars\n1,2,3\n\n1,2,4\n"))
    for part in ("lines [1]", "1 blank", "isbn (as item)", "1 repeated"):
        assert part in caplog.text


def test_netflix_files(write, tmp_path):
    path = write("1:\n7,3,2024-01-31\n2:\n3:\r\n8,5,2024-01-31\n", "combined_data_1.txt")
    assert read(path) == [[7, 1, 3, JANUARY_31], [8, 3, 5, JANUARY_31]]
    write("4:\n7,1,2024-01-31\n", "mv_0000004.txt")
    assert read(tmp_path) == [*read(path), [7, 4, 1, JANUARY_31]]
    assert sr.read_pairs(write("1:\n7\n8\n2:\n7\n")).to_numpy().tolist() == [[7, 1], [8, 1], [7, 2]]


def test_prea_files(write):
    kinds = ["UserId NUMERIC", "'Rate a' NUMERIC", "'Rate b' NUMERIC", "c STRING", "d STRING"]
    head = "% note\n@RELATION r\n" + "".join(f"@ATTRIBUTE {kind}\n" for kind in kinds)
    path = write(head + "@DATA\n{0 1, 1 5, 2 3, 3 100, 4 200}\n{0 2, 2 4, 4 300}\n")
    assert read(path) == [[1, 1, 5, 100], [1, 2, 3, 200], [2, 2, 4, 300]]
    train, test = sr.read_split(write("1\t2\n", "split"), sr.read_ratings(path))
    assert (train.values.tolist(), test.values.tolist()) == ([5, 4], [3])
    with pytest.raises(ValueError, match="pair 2: the ratings do not have"):
        sr.read_split(write("1\t2\n2\t1\n", "split"), sr.read_ratings(path))


def test_pairs_keep_every_row(write):
    assert sr.read_pairs(write("ann,007\nann,007\n")).to_numpy().tolist() == [["ann", "007"]] * 2
    assert sr.read_pairs(write("1 2 3 1706659200")).to_numpy().tolist() == [[1, 2, JANUARY_31]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("genres,movieId\nA|B,1\nB|C,2\n", {"genres": {1: "A|B", 2: "B|C"}}),
        ("kind,title,item_id\nx,A,1\n", {"kind": {1: "x"}, "title": {1: "A"}}),
        ("who,job\nann,cook\nbob,user\n", {"job": {"ann": "cook", "bob": "user"}}),
        ("1|user\n2|book\n", {"1": {1: "user", 2: "book"}}),
        ('1::"A" B, C\n2::D\n', {"1": {1: '"A" B, C', 2: "D"}}),
        (",0\n5,0.5\n6,2\n", {"0": {5: 0.5, 6: 2}}),
    ],
)
def test_features(write, text, expected):
    assert sr.read_features(write(text)).to_dict() == expected


def test_saved_row_numbers_are_ids_only_if_named(write):
    with pytest.raises(ValueError, match=r"row numbers.*id="):
        sr.read_features(write(",genre\n1,a\n0,b\n"))
    assert sr.read_features(write(",genre\n1,a\n0,b\n"), id=0).index.tolist() == [1, 0]


def test_repeated_feature_ids_are_refused(write):
    with pytest.raises(ValueError, match=r"line 3: the feature table repeats the id 7.*id="):
        sr.read_features(write("id,age\n7,1\n7,2\n"))


names = st.text("ab7é#,;| \t\"'\n", max_size=6).map("x{}y".format)


@seeded
@given(
    st.dictionaries(st.tuples(names, names), st.integers(-9, 9).map(lambda x: x / 2), min_size=1),
    st.permutations(["user", "item", "rating"]),
    st.sampled_from(",;\t| "),
    st.sampled_from(".,"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_what_pandas_writes_is_read_back(write, cells, order, separator, decimal, encoding):
    rows = [[*pair, rating] for pair, rating in cells.items()]
    frame = pd.DataFrame(rows, columns=["user", "item", "rating"])[order]
    text = frame.to_csv(sep=separator, decimal=decimal, index=False)
    assert read(write(text.encode(encoding))) == rows


STARTS = ["", "user,item,rating,date\n", "1,2,3\n", "1:\n", "@relation\n@attribute u real\n@data\n"]
PIECES = [
    *'\n\n\r,,;\t |"#{}\0\x1f\ufeffé',
    "::",
    "0",
    "1",
    "2.5",
    "1e999",
    "id",
    "1/2/2024",
    "1:\n",
]


@seeded
@given(
    st.sampled_from(STARTS), st.lists(st.sampled_from(PIECES), max_size=30), st.binary(max_size=2)
)
def test_any_file_is_read_or_refused_by_name(write, start, pieces, end):
    path = write("".join([start, *pieces]).encode() + end)
    for reader in (sr.read_ratings, sr.read_pairs, sr.read_features, lambda x: read(x, wide=True)):
        message = str(path)
        try:
            reader(path)
        except ValueError as error:
            message = str(error)
        assert message.startswith(str(path))


@pytest.mark.parametrize(
    ("name", "size"),
    [
        ("ml-100k/u.data", 100_000),
        ("prea/movieLens_100K.arff", 100_000),
        ("ml-1m/ratings.csv.gz", 1_000_209),
        ("ml-latest-small/ratings.csv", 100_004),
        ("filmtrust/ratings.txt", 35_494),
    ],
)
def test_real_ratings(real_data, name, size):
    assert len(sr.read_ratings(real_data / name)) == size


def test_real_features(real_data):
    items = sr.read_features(real_data / "ml-100k/u.item")
    assert items.shape == (1682, 23)
    assert items.loc[543, "1"] == "Misérables, Les (1995)"


def test_arrow_is_never_lent_python_bytes(write, monkeypatch):
    # Its threads would need the GIL to drop them, which aborts a process that is exiting.
    lent, reader = [], pa.BufferReader
    monkeypatch.setattr(pa, "BufferReader", lambda data: lent.append(data) or reader(data))
    assert len(sr.read_ratings(write("user,item,rating\n1,2,3\n"))) == 1
    assert [type(data) for data in lent] == [pa.Buffer]


@pytest.mark.parametrize("size", [1, 7, 20])
def test_blocks_of_any_size_give_the_same_rows_and_lines(write, monkeypatch, size):
    monkeypatch.setattr("stagerec.io.fields._BLOCK_BYTES", size)
    text = 'user,item,rating\n1,"a",1\n# note\n\n2, b ,2\n3,"c\n""d",3\n4,e,4\n'
    assert read(write(text)) == [[1, "a", 1], [2, "b", 2], [3, 'c\n"d', 3], [4, "e", 4]]
    with pytest.raises(ValueError, match="line 9: expected 3 fields"):
        read(write(text + "5,f\n"))


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("7\n8\n", ["7", "8"]),
        ("7, 8 9", ["7", "8", "9"]),
        ("user_id\n7\n8\n", ["7", "8"]),
        ('"wineId"\n"7"\n', ["7"]),
        ("Film\nPlayer\n", ["Film", "Player"]),
        ("My export\n\nuser\n# note\n#7\n", ["#7"]),
        ("user_id\n", []),
        ("ann\nuser\n", ["ann", "user"]),
        ("id-abc\n", ["id-abc"]),
        ("id_123\n", ["id_123"]),
        ("ID-4711\nID-4712\n", ["ID-4711", "ID-4712"]),
        ("id-abc\nid-def\n", ["id-abc", "id-def"]),
        ("user_id\nid-abc\nid-def\n", ["id-abc", "id-def"]),
        ("User ID\n7\n", ["7"]),
        ("item\nToy Story\nUp\n", ["Toy Story", "Up"]),
        ("Toy Story\nUp\n", ["Toy Story", "Up"]),
        ("title,movieId\nUp,7\n", [7]),
    ],
)
def test_a_list_of_ids_may_have_a_header(write, text, ids):
    assert read_id_list(write(text)) == ids
