import unicodedata

import numpy as np
import pytest

from coopetition_gym import InputError
from coopetition_gym.scenarios import read_dependencies

AGENTS = ["Aurora", "Célula", "Nord"]
HEADER = "depender,dependee,goal,weight,criticality\n"
CLEAN = f"""{HEADER}Aurora,Célula,cells,0.5,0.8
Aurora,Célula,quota,0.2,0.25
Aurora,Nord,quota,0.2,0.9
Aurora,,brand,0.3,
Célula,Aurora,orders,0.5,0.9
Célula,Aurora,finance,0.3,0.85
Célula,Aurora,data,0.2,0.6
"""
EXPECTED = np.array([[0, 0.45, 0.18], [0.825, 0, 0], [0, 0, 0]])
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
LINES = CLEAN.splitlines()
SAVED_AS = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "semicolons and decimal commas": EUROPEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "a comma in a heading": EUROPEAN.replace("criticality", "criticality;notes, if any"),
    "quoted decimal commas": '"' + EUROPEAN.strip().replace(";", '","').replace("\n", '"\n"') + '"',
    "header case and spaces": CLEAN.replace(HEADER, " Depender , DEPENDEE,Goal\xa0,Weight, Criticality \n"),
    "empty rows": CLEAN.replace("\n", "\n\n,,,,\n"),
    "a title": 'Who needs whom, 2025; "draft\n\n' + EUROPEAN,
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "names in another case": CLEAN.replace("Nord,quota", "NORD ,Quota"),
    "percentages": CLEAN.replace("0.85", "85%").replace("0.5,", "50 %,"),
    "other columns, in another order": "\n".join(",".join(["note", *line.split(",")[::-1], ""]) for line in LINES),
    "weights on another scale": CLEAN.replace(",0.5,", ",5,").replace(",0.3,", ",3,").replace(",0.2,", ",2,"),
    "three decimals": EUROPEAN.replace(";0,5;", ";5,000;").replace(";0,3;", ";3;").replace(";0,2;", ";2;"),
    "all at once": "\ufeffsep=;\r\nTitle;;;;\r\n;;;;\r\n" + EUROPEAN.title().replace("\n", "\r\n"),
}


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "table.csv").write_bytes(text.encode(encoding))
        return read_dependencies(tmp_path / "table.csv", AGENTS)

    return read


@pytest.mark.parametrize("form", SAVED_AS)
def test_every_form_gives_the_same_matrix(form, read):
    assert read(SAVED_AS[form]) == pytest.approx(EXPECTED)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("Nord,Aurora,scrap,0,5,1", "more cells than the header"),
        ("Nord,Aurra,scrap,1,1", "Did you mean 'Aurora'"),
        ("Nord,Aurora,scrap,nan,1", "weight is 'nan'"),
        ("Nord,Aurora,scrap,1e999,1", "weight must be"),
        ("Nord,Aurora,scrap,-1,1", "weight must be"),
        ("Nord,Aurora,scrap,1,85", "criticality must be from 0 to 1"),
        ("Nord,Aurora,scrap,1", "criticality is empty"),
        ("Nord,,scrap,1,0.5", "dependee is empty"),
        (",Aurora,scrap,1,1", "depender is empty"),
        ("Nord,Aurora,scrap,0,1", "weigh 0"),
        ('Nord,Aurora,scrap,"1,250",1', "1,250 is ambiguous"),
        ('Nord,Aurora,"scrap,1,1\nNord,Aurora,more,1,1', "quotes"),
        ("Aurora,Nord,cells,0.4,1", "0.4 here, but 0.5 on line 3"),
        ("Aurora,Nord,quota,0.2,0.9", "same depender, dependee and goal"),
    ],
)
def test_a_bad_row_is_named_with_its_line(row, cause, read):
    with pytest.raises(InputError, match=f"table.csv, line 10: .*{cause}"):
        read(f"Title\n{CLEAN}{row}\n")


def test_a_point_among_decimal_commas_may_mark_thousands(read):
    with pytest.raises(InputError, match=r"line 9: The weight 1\.250 is ambiguous"):
        read(EUROPEAN + "Nord;Aurora;scrap;1.250;1\n")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "header lacks depender"),
        (HEADER, "no rows"),
        ("Title\n" + CLEAN.replace("weight", "importance"), "line 2: The header lacks weight"),
        (CLEAN.replace("criticality", "criticality,Weight"), "weight once"),
        (CLEAN + "\n" * 10_000_000, "10 MB"),
    ],
    ids=range(5),
)
def test_a_bad_file_is_refused(text, cause, read):
    with pytest.raises(InputError, match=cause):
        read(text)


@pytest.mark.parametrize(("encoding", "line"), [("cp1252", 2), ("utf-16", 1)])
def test_another_encoding_is_named(encoding, line, read):
    with pytest.raises(InputError, match=f"line {line}: this is not UTF-8"):
        read(CLEAN, encoding)
