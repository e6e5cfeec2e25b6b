"""Generation by the paper's protocol: one description per ordered pair, against all of that pair's references."""

import warnings
from collections.abc import Sequence
from functools import cache
from itertools import zip_longest
from statistics import fmean
from types import SimpleNamespace

from nltk.stem.porter import PorterStemmer
from nltk.translate.bleu_score import sentence_bleu
from nltk.translate.meteor_score import meteor_score
from sacrebleu.metrics import BLEU

from viref_jax.evaluation.wordnet import find_wordnet


def generation_measures(descriptions: Sequence[str], references: Sequence[Sequence[str]]) -> dict[str, float | None]:
    """Mean BLEU-4 and METEOR (0 to 1), sacreBLEU's corpus score (0 to 100), and the number of different words used.

    METEOR is None where the machine has no WordNet: without synonyms it would be another, lower number.
    """
    if not descriptions or len(descriptions) != len(references) or not all(references):
        raise ValueError("the measures need at least one description, and at least one reference for each")
    # sacreBLEU takes every pair's first reference, then every second one, with None where a pair has no more.
    columns = list(zip_longest(*references))
    return {
        "bleu4": fmean(map(bleu4, descriptions, references)),
        "meteor": _mean_meteor(descriptions, references),
        "sacrebleu": BLEU(force=True).corpus_score(descriptions, columns).score,
        "distinct_words": len({word for description in descriptions for word in description.split()}),
    }


def bleu4(description: str, references: Sequence[str]) -> float:
    """NLTK's unsmoothed sentence BLEU, which is near 0 unless four words in a row match a reference."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"\s*The hypothesis contains 0 counts")
        return float(sentence_bleu([reference.split() for reference in references], description.split()))


def _mean_meteor(descriptions: Sequence[str], references: Sequence[Sequence[str]]) -> float | None:
    wordnet = find_wordnet()
    if wordnet is None:
        return None
    # The same few hundred words recur in every sentence, so each is stemmed and looked up once.
    stemmer = SimpleNamespace(stem=cache(PorterStemmer().stem))
    synonyms = SimpleNamespace(synsets=cache(wordnet.synsets))
    return fmean(
        meteor_score([text.split() for text in texts], description.split(), stemmer=stemmer, wordnet=synonyms)
        for description, texts in zip(descriptions, references, strict=True)
    )
