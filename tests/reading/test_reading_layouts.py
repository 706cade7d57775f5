"""No data row is dropped, merged or invented in silence, and each refusal names its remedy."""

import csv
import io
import random
import warnings

import pytest
from test_reading import as_lists

from dacl.reading import TableWarning, arrow, read_table

pytest.importorskip("pyarrow")
pytest.importorskip("charset_normalizer")
pytestmark = pytest.mark.filterwarnings("error")

BODY = "Elm,12,0.5\nOak,30,1.5\nAsh,7,2.5\nFir,9,3.5\n"
TEXT = "tree,age,girth\n" + BODY
TREES = {"tree": ["Elm", "Oak", "Ash", "Fir"], "age": [12, 30, 7, 9], "girth": [0.5, 1.5, 2.5, 3.5]}
SONGS = 'song\tyear\n"Rain\t1966\nHelp\t1965\nMix 7"\t1981\n'


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "table.csv").write_bytes(content.encode())
        return as_lists(read_table(tmp_path / "table.csv", **options))

    return read


@pytest.mark.parametrize(
    "content",
    [
        "# by a logger\n# columns: tree, age, girth\n" + TEXT,
        "# Park 4, east gate, autumn\n" + TEXT,
        '#version 2\n##\n#\n# a 5" tape, "or so\n' + TEXT,
        "# a note; another; a third\n" * 300 + TEXT,
        TEXT.replace("Ash", "# tape changed\nAsh") + "#end\n",
        "Trees of the park\n" + TEXT,
        "Trees,,\n,,\n" + TEXT,
        '"tree" , "age","girth" \n' + BODY,
    ],
)
def test_comments_and_titles_are_left_out(read, content):
    assert read(content) == TREES


@pytest.mark.parametrize(
    ("content", "named", "options"),
    [
        (TEXT + "\nSource: the park\n", "footer=1", {"footer": 1}),
        (TEXT + ",,\nCounted in May,,\nby Ann,,\n", "footer=2", {"footer": 2}),
        (TEXT + "Note: rounded,,\n# the end\n", "footer=1", {"footer": 1}),
        (TEXT + "Total,58,8\n\nCounted in May\n", "footer=2", {"footer": 2}),
        (TEXT + "Counted in May\n", "footer=", {"footer": 1}),
        ("tree,age,girth\n,years,metres\n" + BODY, "header= and skip=", {"header": 1, "skip": 2}),
        ("tree,Size,Size\n,age,girth\n" + BODY, "header=", {"skip": 2, "names": list(TREES)}),
        ("age,girth\n" + BODY, "names=|header=", {"header": 1, "names": list(TREES)}),
        ('"Trees" of the park\n' + TEXT, "quote=", {"skip": 1}),
        (TEXT.replace("Ash", "# rain, wind, hail\nAsh"), 'comment="#"', {"comment": "#"}),
        (TEXT.replace("Ash", "% rain\nAsh"), "comment=", {"comment": "%"}),
        (" " + TEXT.replace(",", "   ").replace("\n", " \n"), 'separator=" "', {"separator": " "}),
        (
            TEXT.replace("Elm", "'Elm'").replace("Oak,", "'Oak',").replace("0.5", "'0.5'"),
            "text=",
            {"quote": "'"},
        ),
    ],
)
def test_a_refusal_names_the_option_that_settles_it(read, content, named, options):
    with pytest.raises(ValueError, match=named):
        read(content)
    assert read(content, **options) == TREES


@pytest.mark.parametrize(
    ("content", "first"),
    [
        ("origin,hits\n(unknown),\nmail,4\nweb,5\n", ["(unknown)", "mail", "web"]),
        ("unit,n\nkg,\nm,4\ns,5\n", ["kg", "m", "s"]),
        ("colour,n\n#ff0000,1\n#00ff00,2\n", ["#ff0000", "#00ff00"]),
        ("colour\n#ff0000\n#00ff00\n", ["#ff0000", "#00ff00"]),
        ("#,n\n#a,1\n#b,2\n", ["#a", "#b"]),
        ("# of legs,n\n2,1\n4,2\n", [2, 4]),
        ('a,n\n"# quoted",1\nb,\n', ["# quoted", "b"]),
        ('a,n\n"1 High St, Flat 2\nYork",1\n', ["1 High St, Flat 2\nYork"]),
    ],
)
def test_odd_rows_are_still_rows(read, content, first):
    assert next(iter(read(content).values())) == first


def test_a_first_row_of_words_never_replaces_the_header(read):
    rows = "".join(f"p{i},{i},{i}\n" for i in range(12))
    with pytest.raises(ValueError, match=r"column 'tall'.*'unknown' in data row 1"):
        read(",tall,heavy\nbo,unknown,secret\n" + rows)


def test_many_words_among_measurements_get_the_error_that_one_gets(read):
    cells = [*range(10, 22), "trace", "lost", "none found", "spilt", "late"]
    with pytest.raises(ValueError, match="except for 'trace' in data row 13"):
        read("site,ppm\n" + "".join(f"s,{cell}\n" for cell in cells))


@pytest.mark.parametrize("separator", "\t,")
def test_a_stray_quote_never_merges_rows(read, separator):
    content = SONGS.replace("\t", separator)
    with pytest.raises(ValueError, match=r'line 2 has a quote that joins 3 lines.*quote=""'):
        read(content)
    assert read(content, quote="")["song"] == ['"Rain', "Help", 'Mix 7"']
    assert read(content, quote='"')["year"] == [1981]


def test_escaped_quotes(read):
    content = 'size,n\n"a 7\\" single",1\nb\\,c\\n,2\n'
    with pytest.raises(ValueError, match=r"line 2.*escape="):
        read(content)
    assert read(content, escape="\\")["size"] == ['a 7" single', "b,c\\n"]


def test_repeated_names_get_numbers(read):
    with pytest.warns(TableWarning, match="'ok_3': it was another column named 'ok'"):
        assert list(read("ok,ok,ok_2\n1,2,3\n")) == ["ok", "ok_3", "ok_2"]


def test_row_names_without_a_name_of_their_own(read):
    content = '"age"\t"tree"\n"1"\t12\t"Elm"\n"2"\t30\t"Oak"\n'
    with pytest.raises(ValueError, match="names="):
        read(content)
    assert read(content, header=1, names=["n", "age", "tree"]) == {
        "n": [1, 2],
        "age": [12, 30],
        "tree": ["Elm", "Oak"],
    }


def test_only_an_unnamed_column_can_be_row_numbers(read):
    assert read("column_1,b\n0,x\n1,y\n")["column_1"] == [0, 1]
    assert read(",b\n5,x\n6,y\n")["column_1"] == [5, 6]


def test_a_guess_about_the_header_is_never_silent(read):
    with pytest.warns(TableWarning, match="line 1 is read as data: pass header=1"):
        assert len(read(BODY)["column_1"]) == 4
    with pytest.warns(TableWarning, match="all above line 3 is left out"):
        assert read("Exported by,Ann\n\n" + TEXT) == TREES
    assert read(BODY, names=list(TREES)) == TREES


@pytest.mark.parametrize(
    "content",
    [
        "a,lost,1.5\nb,2,2.5\nc,3,1\n",
        "a,,\nb,2,2.5\nc,3,1\n",
        "a,,\nb,c,d\ne,f,g\n",
        "# of legs,pet\ntwo,hen\n",
        "On,2024-01-31\n\nname,price\na,1\nb,2\nc,3\n",
    ],
)
def test_a_first_line_with_two_readings_is_a_question(read, content):
    with pytest.raises(ValueError, match=r"line 1 may be .*header="):
        read(content)


@pytest.mark.parametrize(
    ("kind", "cells", "expected"),
    [
        ("numeric", ["001", "366", "12E3"], [1, 366, 12_000]),
        ("nominal", ["1.10", "1.1"], ["1.10", "1.1"]),
        ("nominal", ["7", "07"], ["7", "07"]),
        ("nominal", ["7", "8"], [7, 8]),
        ("nominal", ["abc", "ABC"], ["abc", "ABC"]),
        ("tags", ["a, b", '["c, d"]'], [["a", "b"], ["c, d"]]),
        ("text", ["[1]", "[2]"], ["[1]", "[2]"]),
    ],
)
def test_a_kind_overrules_every_guess(read, kind, cells, expected):
    assert (
        read("n;x\n" + "".join(f"1;{cell}\n" for cell in cells), kinds={"X": kind})["x"] == expected
    )


def test_fuzz_what_the_csv_module_writes_is_read_back(read):
    rng = random.Random(0)
    for _ in range(400):
        separator, quote = rng.choice(",;\t|:§ "), rng.choice('"~')
        escape = rng.choice([None, "\\"])
        letters = f'ab é\n,;#{separator}{quote}"\\'
        rows = [
            [f"w{''.join(rng.choices(letters, k=rng.randrange(5)))}z" for _ in range(3)]
            for _ in range(rng.randrange(1, 6))
        ]
        file, quoting = io.StringIO(), rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        marks = {"delimiter": separator, "quotechar": quote, "escapechar": escape}
        csv.writer(file, quoting=quoting, doublequote=not escape, **marks).writerows(["pqr", *rows])
        table = read(
            file.getvalue(),
            separator=separator,
            quote=quote,
            escape=escape,
            footer=0,
            text=[*"pqr"],
        )
        assert list(map(list, zip(*table.values(), strict=True))) == rows, file.getvalue()


def test_fuzz_every_line_of_a_table_is_a_row_or_is_reported(read):
    rng, whole = random.Random(1), 0
    values = ["1", "2.5", "", "NA"]
    words = ["x", "y z", '"', '"q', 'q"', '"q"', "(n)", "#1", "m", ""]
    for _ in range(1500):
        p, q = (rng.choice([values, words]) for _ in "pq")
        lines = [f"r{n},{rng.choice(p)},{rng.choice(q)}" for n in range(rng.randrange(1, 5))]
        with warnings.catch_warnings(record=True) as doubts:
            warnings.simplefilter("always")
            try:
                table = read("\n".join(["key,p,q", *lines]))
            except ValueError:
                continue
        if not doubts:
            whole += 1
            assert table["key"] == [line[:2] for line in lines], lines
    assert whole > 200


def test_fuzz_any_text_gives_a_table_or_a_value_error(read):
    rng, whole = random.Random(2), 0
    pieces = [
        *'\n\n\n,,,;\t""\'# \\\0\r.-:/ae1905',
        "2024-01",
        "PT9",
        "S",
        "[",
        "]",
        "{",
        "é",
        "\xa0",
    ]
    choices = {"header": [0, 1, 2, True], "skip": [1, 2], "footer": [0, 1], "names": [["a", "b"]]}
    choices |= {
        "comment": ["", "#", ","],
        "separator": [*' ,"^]-'],
        "quote": ["", *"',]"],
        "escape": [*'\\"^'],
    }
    for _ in range(3000):
        options = {
            key: rng.choice(values) for key, values in choices.items() if rng.random() < 0.15
        }
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", TableWarning)
            try:
                table = read("".join(rng.choices(pieces, k=rng.randrange(25))), **options)
            except ValueError as error:
                if "CSV parse error" in str(error):
                    raise
                continue
        whole += 1
        assert len(set(map(len, table.values()))) == 1
    assert whole > 300


def test_fuzz_long_columns_are_read_as_short_ones_are(read, monkeypatch):
    rng = random.Random(3)
    usual = [["1", "-20", "0"], ["1.5", "2", "1.234"], ["1,5", "1,234", "3"], ["2024-01-31 10:00"]]
    odd = [
        "",
        "NA",
        " 7 ",
        "007",
        "-0",
        "1e5",
        "12E3",
        "1e-5",
        "-999.0",
        "x",
        "2024-02-30 10:00",
        "2024-02-01",
        "9" * 19,
        "9" * 16,
        "1.234,5",
        "2024-01-31 24:00",
    ]
    for _ in range(400):
        cells = rng.choices(rng.choice(usual), k=4) + rng.choices(odd, k=rng.randrange(3))
        content, outcomes = "k\tx\n" + "".join(f"r\t{cell}\n" for cell in cells), []
        options = {
            "missing": rng.choice([(), -999, "1,5"]),
            "decimal": rng.choice([None, ".", ","]),
        }
        for rows in (2, 1000):
            monkeypatch.setattr(arrow, "SAMPLE_ROWS", rows)
            try:
                outcomes.append([(type(v), v) for v in read(content, **options)["x"]])
            except (ValueError, TableWarning) as error:
                outcomes.append(str(error))
        assert outcomes[0] == outcomes[1], (cells, options)


def test_a_quoted_empty_cell_is_a_row_of_a_single_column(read):
    assert read('x\n1\n""\n\n3\n""\n') == {"x": [1, None, 3, None]}
    assert read("x\n''\na\n", quote="'") == {"x": [None, "a"]}
    assert read('x,y\n1,2\n"",""\n""\n') == {"x": [1], "y": [2]}
