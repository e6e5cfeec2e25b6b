"""The table of questions on staged scenes."""

from tools.accuracy import questions


def test_nearly_all_questions_get_their_known_answer():
    given = questions.answers()
    wrong = {question.text: answer for question, answer in given.items() if answer != question.answer}
    assert len(given) >= 200
    assert len(wrong) <= 0.02 * len(given), wrong
