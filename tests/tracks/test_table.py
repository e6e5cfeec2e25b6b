import pytest

from viref_jax.errors import InputError
from viref_jax.tracks import table
from viref_jax.tracks.scene import parse_track_id

ROWS = "1,7,10.5,20,30,40\n2,7,11.5,20,30,40\n2,8,100,200,30,40\n"
TRACKS = {7: {0: [10.5, 20, 40.5, 60], 1: [11.5, 20, 41.5, 60]}, 8: {1: [100, 200, 130, 240]}}

SAVED = {
    "plain": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "old mac": lambda text: text.replace("\n", "\r"),
    "semicolons and decimal commas": lambda text: "sep=;\n" + text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "aligned": lambda text: text.replace(",", "   "),
    "spaces after commas": lambda text: text.replace(",", ", "),
    "quoted": lambda text: "".join('"' + line.replace(",", '","') + '"\n' for line in text.splitlines()),
    "titles": lambda text: "Gate camera, 3 May,,,,\n,,,,,\n" + text,
    "comments": lambda text: "# columns: frame, id, x, y, w, h\n" + text + "# done\n",
    "empty rows": lambda text: text.replace("\n", "\n\n,,,,,\n"),
    "trailing separators": lambda text: text.replace("\n", ",\n"),
    "upper case": str.upper,
    "ids as floats": lambda text: text.replace(",7,", ",7.0,", 1),
    "saved twice": lambda text: text + text,
}


@pytest.mark.parametrize("header", ["", "frame,id,x,y,w,h\n"])
@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_files_as_people_save_them(write, read, listed, save, header):
    assert listed(read(write("Café 1/vidéo a.csv", save(header + ROWS)))) == TRACKS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (ROWS + "\n3,7,abc,20,30,40\n", r"a\.csv:5: 'abc' in column 3"),
        (ROWS + "3,7,12", r"a\.csv:4: this row has 3 values"),
        (ROWS + "3,7,12,5,20,30,40\n", r"a\.csv:4: this row has 7 values"),
        (ROWS.replace("\n", ",1,-1,-1,-1\n") + "3,7,20,30,40,1,-1,-1,-1\n", r"a\.csv:4: this row has 9 values"),
        ("0,7,12\n" + ROWS, r"a\.csv:1: this row is unlike those below"),
        (ROWS + '3,"7,12,20,30,40\n' + ROWS, r"a\.csv:4: .* check the quotes"),
        ("1;7;1,234;20;30;40\n", r"a\.csv:1: '1,234'"),
        ("1;7;1.234;20,5;30;40\n", r"a\.csv:1: '1.234'"),
        ("Title\n" + ROWS + "2.5,7,1,1,9,9\n", r"a\.csv:5: frame 2.5 is no whole number"),
        (ROWS.encode("utf-16"), "save it as UTF-8"),
        (("Caf\xe9\n" + ROWS).encode("latin-1"), "save it as UTF-8"),
        ("", "it is empty"),
    ],
)
def test_a_fault_is_named_with_its_line(write, read, content, message):
    with pytest.raises(InputError, match=message):
        read(write("a.csv", content))


def test_a_file_past_the_limit_is_refused(write, read, monkeypatch):
    monkeypatch.setattr(table, "MAX_FILE_BYTES", 20)
    with pytest.raises(InputError, match="past the limit of 20"):
        read(write("a.csv", ROWS))


def test_ids_are_whole_numbers_where_they_can_be():
    texts = ["7", " 007 ", "7.0", "7,0", "7.000e+00", "-1", "9007199254740993", "7.5", "1e-1", "car_7"]
    assert list(map(parse_track_id, texts)) == [7, 7, 7, 7, 7, -1, 2**53 + 1, "7.5", "1e-1", "car_7"]
