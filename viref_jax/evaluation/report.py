"""The results as a table for people."""

from collections.abc import Mapping
from typing import Any

from viref_jax.errors import some_of

_PROTOCOLS = {
    "comprehension": "Among the described pairs (the paper's protocol)",
    "all_pairs": "Among all pairs",
    "search": "`viref search`, among the described pairs",
    "round_trip": "What `describe` prints, among the described pairs",
}


def report(results: Mapping[str, Any]) -> str:
    lines = [f"{results['expressions']:,} expressions in {results['videos']} videos"]
    if absent := results.get("without_tracks"):
        lines.append(
            f"{sum(absent.values()):,} more were left out, as these videos have no tracks: {some_of(list(absent), 5)}"
        )
    for key, title in _PROTOCOLS.items():
        if key in results:
            lines += ["", f"{title:<50}{'mAP':>7}{'rank-1':>8}{'rank-2':>8}{'rank-3':>8}"]
            for mean in ("per_video", "per_query"):
                for name, row in (
                    (mean.replace("_", " "), results[key][mean]),
                    ("  chance", results[key]["chance"][mean]),
                ):
                    lines.append(f"  {name:<47}" + "".join(f"{value:8.3f}" for value in row.values()))
    wording = results["generation"]
    meteor = "unavailable (no WordNet)" if wording["meteor"] is None else f"{wording['meteor']:.4f}"
    lines += [
        "",
        "Generation by the raw decoder, which guesses whatever its streams do not show",
        f"  BLEU-4 {wording['bleu4']:.4f}, METEOR {meteor}, sacreBLEU {wording['sacrebleu']:.1f}, "
        f"{wording['distinct_words']} distinct words",
    ]
    return "\n".join(lines)
