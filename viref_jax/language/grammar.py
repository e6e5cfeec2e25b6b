"""The closed classes of English that questions are built from, and the forms of verbs."""

from functools import lru_cache

from viref_jax.language import lexicon
from viref_jax.language.lexicon import table, terms
from viref_jax.language.query import Superlative

# Words before the subject that only ask.
OPENERS = terms(
    """please show find list get give search look locate tell display identify spot detect fetch return see let_me me us
    for i i_am we you want need would like to know looking searching can could will is are was were do does did has have
    had there when where at_what_time what_time how_long if whether ever time times moment moments clip clips footage
    video videos instance instances case cases occurrence occurrences scene scenes event events of in_which occasion
    occasions total any_time the_time the_moment the_moments any_footage any_clips all_clips a_clip a_video a_moment
    a_time check highlight anywhere , :"""
)
COUNTING = terms(
    """how_many how_many_times how_often count number_of the_number_of what_is_the_number_of count_of the_count_of
    a_count_of number_of_times the_number_of_times the_number_of_occurrences how_much total_number_of
    the_total_number_of"""
)
# Openers that ask for each occurrence, also where one object has several.
EVERY_TIME = terms(
    """how_many_times how_often the_number_of_times number_of_times the_times every_time each_time all_the_times
    all_times all_instances all_cases all_moments all_occurrences every_instance every_occurrence each_occurrence
    every_case every_moment all_occasions every_occasion the_number_of_occurrences"""
)
# Questions that a list of events does not answer.
UNANSWERED = terms("why how how_fast how_far how_close what_colour which_way which_direction in_which_direction")

INDEFINITE = terms("a an another any some every each all all_the all_of_the any_of_the one_of_the either")
DEFINITE = terms("the this these those that his her its their my our")
ASKING = terms("which what which_of_the")
DETERMINERS = INDEFINITE | DEFINITE | ASKING | {"no", "both", "none of the"}
VAGUE_COUNTS = terms("several many multiple few a_few lots_of a_lot_of numerous queue_of line_of row_of convoy_of")
GROUPS = {"group": 3, "cluster": 3, "bunch": 3, "gang": 3, "party": 3, "team": 3, "crowd": 6}  # the fewest members
# Pronouns that name a new object.
SOMEONE = table(
    person="who whom whoever someone somebody anyone anybody everyone everybody nobody",
    object="what whatever something anything everything nothing",
)
PRONOUNS = table(person="he she him her", thing="it", any="they them")
RECIPROCALS = terms("each_other one_another eachother")
RELATIVES = terms("who whom which that")
_UP_TO_NINTH = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth")
ORDINALS = (
    *_UP_TO_NINTH,
    *("tenth", "eleventh", "twelfth", "thirteenth", "fourteenth", "fifteenth", "sixteenth", "seventeenth"),
    *("eighteenth", "nineteenth", "twentieth", *(f"twenty-{word}" for word in _UP_TO_NINTH), "thirtieth"),
)
COUNTED_FROM: dict[str, Superlative] = {"from the left": "leftmost", "from the right": "rightmost"}

BE = terms("is are was were be been being am")
DO = terms("do does did will would can could")
HAVE = terms("has have had")
AUXILIARIES = BE | DO | HAVE
# Words around a verb that change nothing that is checked.
FILLERS = terms(
    """also just very really actually currently still ever either both all each please there here now already seen
    shown visibly clearly quite somewhere anywhere else at_all at_any_time at_any_point at_some_point directly
    simultaneously at_the_same_time at_once too observed detected recorded captured filmed clocked"""
)
NEGATIONS = table(
    now="""not not_yet neither instead_of rather_than except except_when except_for excluding other_than
    unless""",
    ended="no_longer",
    ever="never at_no_time at_no_point without failing_to fails_to fail_to failed_to",
    unsure="""rarely seldom hardly scarcely avoiding avoids avoid avoided refusing_to refuses_to refused_to unable_to
    not_both should_have supposed_to pretending_to pretends_to""",
)
CONNECTIVES = {
    **table(then="then later afterwards afterward after_that subsequently eventually finally before prior_to"),
    **table(after="after once having since", until="until till up_until"),
    **dict.fromkeys(terms("while whilst when whenever as where from_where at_the_same_time_as meanwhile"), "while"),
    **dict.fromkeys(terms("and but yet ,"), "also"),
    **dict.fromkeys(terms("or nor"), "or"),
    "at some time": "and",
}
PREPOSITIONS = terms(
    """on at in inside along down up through across near next to by around round over into under outside of within from
    towards behind beside alongside past between against off out onto with for about below above beyond ahead away
    among amongst opposite than during via underneath beneath upon like besides nearby together apart"""
)
SUPERLATIVES = table(
    fastest="fastest quickest most_quickly",
    slowest="slowest most_slowly",
    first="first earliest",
    last="last latest final most_recent most_recently",
    nearest="nearest closest",
    farthest="farthest furthest most_distant farthest_away furthest_away",
    leftmost="leftmost left-most left_most farthest_left furthest_left farthest_to_the_left furthest_to_the_left",
    rightmost="""rightmost right-most right_most farthest_right furthest_right farthest_to_the_right
        furthest_to_the_right""",
    longest="longest longest_time",
    shortest="shortest shortest_time briefest least_time",
)
TIMES = terms(
    """am pm oclock clock noon midday midnight morning afternoon evening night nighttime daytime dawn dusk dark today
    tonight yesterday day days week weekend hour hours minute minutes second seconds monday tuesday wednesday thursday
    friday saturday sunday beginning twice times ago"""
)

# Verbs that only say that something moves or stays. Next to a wording that says more, they add nothing.
PLAIN_GO = terms(
    """going moving travelling heading coming proceeding advancing continuing passing crossing pulling getting
    entering exiting leaving approaching"""
)
PLAIN_STAY = terms("staying remaining keeping located positioned situated placed spending doing")
# The verbs that GO and STAY stand for in a wording.
GO = PLAIN_GO | terms(
    """walking strolling wandering striding marching stepping pacing running jogging sprinting dashing rushing hurrying
    driving driven cruising riding cycling biking pedalling speeding racing zooming rolling crawling creeping skating
    skateboarding flying sailing reversing backing trotting"""
)
STAY = PLAIN_STAY | terms(
    "standing sitting waiting parked parking stopped stopping idling loitering lingering resting queuing queueing"
)
# Verbs whose only work before another verb is to say that it begins or goes on.
ASPECTS = terms("starting beginning keeping continuing getting")

_IRREGULAR = table(
    running="ran", driving="drove driven", riding="rode ridden", going="went gone", standing="stood", sitting="sat",
    coming="came", getting="got gotten", leaving="left", meeting="met", leading="led", holding="held", making="made",
    overtaking="overtook overtaken", taking="took taken", speeding="sped", keeping="kept", catching="caught",
    beginning="began begun", speaking="spoke spoken", fleeing="fled", flying="flew flown", giving="gave given",
    hanging="hung", spending="spent", striding="strode", creeping="crept", shaking="shook", falling="fell fallen",
    throwing="threw thrown", stealing="stole stolen", breaking="broke", fighting="fought", bringing="brought",
    drawing="drew drawn", wearing="wore worn", striking="struck", doing="done", lying="lay",
    hitting="hit", outrunning="outrun outran",
)  # fmt: skip

FUNCTION_WORDS = frozenset(
    {*PREPOSITIONS, *AUXILIARIES, *RELATIVES, *PRONOUNS, *SOMEONE, *DETERMINERS, *CONNECTIVES, *NEGATIONS, *FILLERS}
    | {"", "(", ")", "#", "'s", "<", ">", "<=", ">=", "wearing", "dressed"}
) - {"still"}
VOCABULARY = frozenset(
    word
    for phrases in (
        FUNCTION_WORDS,
        OPENERS,
        COUNTING,
        EVERY_TIME,
        VAGUE_COUNTS,
        GROUPS,
        SUPERLATIVES,
        TIMES,
        _IRREGULAR,
    )
    for phrase in phrases
    for word in phrase.split()
).union(lexicon.COLOURS, lexicon.SIZES, lexicon.VISIBLE, ORDINALS, ["other", "couple", "pair", "track"])


@lru_cache(lexicon.CACHED_WORDS)
def participle(word: str, verbs: frozenset[str]) -> str:
    """The -ing form of any form of one of `verbs`, or ""."""
    stems = [word, word.removesuffix("s"), word.removesuffix("es"), word.removesuffix("ed")]
    if word.endswith(("ies", "ied")):
        stems.append(word[:-3] + "y")
    spellings = (spelling for stem in stems for spelling in (stem, stem.removesuffix("e"), stem + stem[-1:]))
    forms = [_IRREGULAR.get(word, ""), *(spelling + "ing" for spelling in spellings if len(spelling) > 1), word]
    return next((form for form in forms if form in verbs), "")


def is_past(word: str) -> bool:
    return word in _IRREGULAR or (word.endswith("ed") and not word.endswith("eed") and len(word) > 4)


def looks_like_verb(word: str) -> bool:
    """For a word that no list has."""
    is_other = word in lexicon.COLOURS or word in FUNCTION_WORDS or lexicon.singular(word) in lexicon.NOUNS
    return not is_other and (is_past(word) or (word.endswith("ing") and len(word) > 4))
