import pytest

from viref_jax.errors import InputError
from viref_jax.language.vocabulary import Vocabulary


def test_rare_words_and_typed_special_tokens_are_unknown():
    vocabulary = Vocabulary.count([["a", "red", "car"], ["a", "car", "<end>", "<end>"], ["a"]], least=2)
    assert vocabulary.words == ("<nil>", "<unk>", "<start>", "<end>", "a", "car")
    assert vocabulary.encode(["a", "red", "<end>", "car"]) == (2, 4, 1, 1, 5, 3)


def test_the_published_dictionary_gives_1024_words(benchmark_root):
    assert len(Vocabulary.read(benchmark_root / "dict.txt")) == 1024


def test_glove_vectors_follow_the_vocabulary(tmp_path):
    (tmp_path / "glove.txt").write_bytes(b"\xef\xbb\xbfcar 1 2 3\r\n\r\nthe 0 0 0\r\na 4 5 6\r\n")
    vectors = Vocabulary(["a", "car", "segway"]).read_vectors(tmp_path / "glove.txt")
    assert vectors.tolist() == [[0, 0, 0], [1, 1, 1], [1, 0, 0], [0, 1, 0], [4, 5, 6], [1, 2, 3], [1, 1, 1]]


def test_a_cut_off_glove_line_is_reported_by_number(tmp_path):
    (tmp_path / "glove.txt").write_text("a 4 5 6\ncar 1 2")
    with pytest.raises(InputError, match=r"glove\.txt:2"):
        Vocabulary(["a", "car"]).read_vectors(tmp_path / "glove.txt")
