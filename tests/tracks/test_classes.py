import numpy as np
import pytest

from viref_jax.errors import InputError
from viref_jax.index.phrase_bank import BANK, classify
from viref_jax.tracks.class_lists import read_class_names
from viref_jax.tracks.classes import class_of


def test_a_remark_in_brackets_counts_last():
    assert [class_of(name) for name in ("bus_(vehicle)", "bat_(animal)")] == ["bus", "animal"]


def test_a_van_has_one_class_from_a_file_and_from_pixels():
    assert classify(np.array([20.0 * (phrase == "a van") for phrase in BANK])) == class_of("Van") == "car"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffperson\r\n\r\ntraffic light\r\n",
        "Class name\nperson\ntraffic light\n",
        '"person",\n"traffic light",\n',
        "My classes\n1 traffic light\n0 person  # on foot\n",
        '"id";"name"\n"0";"person"\n"1";"traffic light"\n',
        "id\tname\n0.0\tperson\n1.0\ttraffic light\n",
        "name,id\ntraffic light,1\nperson,0\n",
        "nc: 2\nnames:\n  0: 'person'\n  1: 'traffic light'\n",
    ],
)
def test_class_files_as_people_save_them(write, text):
    assert read_class_names(str(write("names.txt", text))) == {0: "person", 1: "traffic light"}


@pytest.mark.parametrize("text", ["", "name\n", "person,car\n", "id\n0\n1\n", "nc: 2\nnames: [person, car]\n"])
def test_an_unclear_class_file_is_refused(write, text):
    with pytest.raises(InputError, match="one class name a line"):
        read_class_names(str(write("names.txt", text)))


def test_utf_16_is_named(write):
    with pytest.raises(InputError, match=r"UTF-16.*save it as UTF-8"):
        read_class_names(str(write("names.txt", "person\n".encode("utf-16"))))
