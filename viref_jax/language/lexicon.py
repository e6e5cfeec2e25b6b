"""The words that sentences are parsed with: general English, plus what the benchmark's training text shows."""

import re
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from viref_jax.tracks.classes import CLASSES, MOTOR_VEHICLES, TWO_WHEELERS, VEHICLES, class_of

CACHED_WORDS = 4096  # the parser asks about each word of a sentence hundreds of times


def terms(text: str) -> frozenset[str]:
    """Splits on white space; an underscore joins the words of one term."""
    return frozenset(word.replace("_", " ") for word in text.split())


def table(**groups: str) -> dict[str, str]:
    """From each term to the name of its group."""
    return {word: key.replace("_", " ") for key, text in groups.items() for word in terms(text)}


class Kind(Enum):
    ACTOR = auto()  # moves by itself or stands in the way: what a tracker follows
    LOAD = auto()  # usually carried, at times tracked
    LOOKS = auto()  # a garment, a part or a bare colour
    SCENERY = auto()
    UNKNOWN = auto()


class Noun(NamedTuple):
    kind: Kind
    plain: str  # what boxes can tell of it
    classes: frozenset[str]
    narrower: bool = False  # says more than `plain`, as "woman" and "sedan" do


def _nouns(kind: Kind, plain: str, classes: str, same: str = "", narrower: str = "") -> dict[str, Noun]:
    """Without a `plain` word, each of `same` stands for itself."""
    nouns = {word: Noun(kind, plain or word, terms(classes)) for word in terms(same)}
    return nouns | {word: Noun(kind, plain, terms(classes), True) for word in terms(narrower)}


# Data sets disagree on where cars end and trucks begin, so these nouns allow several classes.
NOUNS = {
    **_nouns(
        Kind.ACTOR, "person", "person",
        "person pedestrian ped someone somebody anyone human individual passerby passer-by walker friend",
        """man woman guy lady girl boy male female gentleman child kid toddler baby teenager teen youth adult student
        worker workman officer policeman policewoman cop guard soldier driver passenger customer shopper tourist
        player runner jogger skater skateboarder businessman businesswoman mother father waiter nurse doctor
        visitor intruder suspect stranger thief courier employee commuter bystander onlooker spectator jaywalker
        loiterer trespasser parent dude lad subject offender perpetrator attacker victim witness client guest patient
        occupant cashier clerk staff resident chap bloke fella""",
    ),
    **_nouns(Kind.ACTOR, "cyclist", "person bike", "cyclist bicyclist cycler"),
    **_nouns(Kind.ACTOR, "motorcyclist", "person motorcycle bike", "motorcyclist"),
    **_nouns(Kind.ACTOR, "rider", "person motorcycle bike", "rider biker motorist"),
    **_nouns(
        Kind.ACTOR, "car", "car vehicle", "car automobile auto four_wheeler",
        """sedan saloon hatchback suv jeep taxi cab coupe convertible cabrio wagon crossover limousine mpv hummer
        rover""",
    ),
    **_nouns(Kind.ACTOR, "van", "car truck vehicle", "van", "minivan ambulance camper tempo traveller"),
    **_nouns(Kind.ACTOR, "truck", "truck vehicle car", "truck lorry hgv", "pickup tipper dumper tanker mixer flatbed"),
    **_nouns(Kind.ACTOR, "bus", "bus vehicle", "bus", "coach double-decker double_decker"),
    **_nouns(Kind.ACTOR, "bus", "bus vehicle car", "", "minibus"),
    **_nouns(
        Kind.ACTOR, "vehicle", "vehicle car truck bus", "vehicle veh",
        """loader tractor excavator digger bagger bulldozer backhoe roller steamroller crane forklift jcb machine atv
        golf_cart""",
    ),
    **_nouns(Kind.ACTOR, "", "vehicle truck car", "trailer container"),
    **_nouns(Kind.ACTOR, "", "vehicle", "train tram boat ship helicopter"),
    **_nouns(Kind.ACTOR, "plane", "vehicle", "plane airplane aeroplane aircraft", "jet"),
    **_nouns(Kind.ACTOR, "bike", "bike motorcycle", "bike bicycle cycle", "tricycle unicycle"),
    **_nouns(Kind.ACTOR, "motorcycle", "motorcycle bike", "motorcycle motorbike moto two_wheeler", "scooter moped"),
    **_nouns(Kind.ACTOR, "dog", "animal", "dog", "puppy terrier pug shepherd"),
    **_nouns(
        Kind.ACTOR, "", "animal",
        "animal cat horse cow sheep goat pig deer bird duck elephant bear zebra giraffe lion tiger monkey fox rabbit",
    ),
    **_nouns(Kind.ACTOR, "bin", "object", "bin dustbin trash_can garbage_can"),
    **_nouns(Kind.ACTOR, "", "object", "object cone barrel barrier barricade chair table bench sign pole"),
    **_nouns(Kind.LOAD, "cart", "object vehicle", "cart trolley", "wheelbarrow dolly stroller pram wheelchair"),
    **_nouns(
        Kind.LOAD, "bag", "object", "bag",
        "backpack rucksack knapsack handbag purse clutch satchel briefcase suitcase luggage baggage case pack",
    ),
    **_nouns(
        Kind.LOAD, "", "object",
        """umbrella parasol box package parcel crate folder file paper book envelope bottle cup phone cellphone laptop
        camera ball skateboard board cane stick ladder shovel""",
    ),
    **_nouns(
        Kind.LOOKS, "person", "person", "",
        """shirt t-shirt top blouse sweater jumper pullover cardigan sweatshirt hoodie jersey polo vest jacket coat
        raincoat overcoat parka blazer suit uniform outfit costume clothes clothing dress gown frock skirt pants
        trousers trouser jeans shorts bermudas bermuda leggings legging khakis overalls apron hat cap beanie helmet
        scarf headscarf tie belt glove shoe boot sneaker trainer sandal glasses sunglasses mask hair ponytail beard
        moustache sleeve collar head hand arm shoulder neck""",
    ),
    **_nouns(
        Kind.LOOKS, "object", "", "", "roof sunroof hood bumper window windshield wheel door stripe headlight load logo"
    ),
    **_nouns(
        Kind.SCENERY, "", "",
        """street road roadside roadway highway boulevard avenue sidewalk pavement footpath path walkway crosswalk
        intersection junction crossroad corner parking_lot parking_area parking_space parking_spot parking_garage
        car_park carpark lot area site garage courtyard field grass lawn square plaza campus platform runway stairs
        stair staircase building entrance gate wall fence tree traffic traffic_light signal jam ground floor room
        hallway corridor shop store station bus_stop park steps scene video frame background foreground yard zone
        driveway doorway kerb curb alley bridge tunnel roundabout lobby house warehouse depot dock escalator
        motorway freeway playground garden checkpoint forecourt loading_bay""",
    ),
}  # fmt: skip
PLURALS = {"people": "person", "men": "man", "women": "woman", "ladies": "lady", "children": "child", "buses": "bus"}
PLURALS |= {"persons": "person", "passersby": "passerby", "passers-by": "passer-by", "folks": "person"}
GENDERS = table(he="he him man guy boy male gentleman father", she="she her woman lady girl female mother")
RIDERS = {"bike": "cyclist", "motorcycle": "motorcyclist"}

SPELLINGS = table(
    grey="gray", greyish="grayish", colour="color", coloured="colored", blonde="blond", towards="toward",
    pickup="pick-up pick_up", motorbike="motor_bike motor-bike", minivan="mini_van mini-van", minibus="mini_bus",
    motorcycle="motor_cycle moto_cycle motor-cycle motorcyle motocycle", ponytail="pony_tail", backpack="back_pack",
    handbag="hand_bag", skateboard="skate_board", roadside="road_side", travelling="traveling", riding="ridding",
    side_by_side="side-by-side", in_front="infront", people="peoples ppl", through="thru", nobody="no_one no-one noone",
) | dict.fromkeys(terms("tshirt t_shirt tee_shirt tee-shirt tee"), "t-shirt")  # fmt: skip

COLOURS = terms(
    """black white grey silver red blue green yellow orange brown beige pink purple violet maroon burgundy navy teal
    cyan turquoise olive khaki tan cream ivory gold golden blonde dark light pale bright colour coloured"""
)
SIZES = table(big="big large huge bigger larger", small="small little tiny mini smaller")
# Other adjectives that a picture shows. Those outside these lists ("stolen", "suspicious") are left unchecked.
VISIBLE = terms(
    """tall short long wide narrow thin slim skinny fat heavy old older elderly young younger bald bearded masked hooded
    uniformed barefoot blond striped spotted checked plaid dirty muddy shiny damaged broken rusty vintage classic modern
    luxury sport sports compact medium open empty loaded covered wheeled police school cargo delivery construction dump
    garbage tow fire mail utility repair box concrete cement military security racing mountain electric fighter plastic
    safety reflective hi-vis high-visibility semi articulated city kick balding"""
)
ARTICLES = terms("a an the another this some his her its their my")
COUNTS = terms("two both 2 couple pair")
PORTIONS = terms("couple pair piece sheet bunch stack kind sort")
# Participles that say how an object moves, before its noun or after it: "a parked car", "a car parked".
STATES = terms("parked stopped stationary moving standing sitting waiting walking running passing turning reversing")

# Words that tie looks or a load to an object.
WEARING = terms("in with without wearing dressed has having and")
HANDLING = terms("carrying holding pushing pulling dragging towing riding using on")
# Words that place an object in the scenery.
PLACING = terms("on at in inside along down up through across near close next to by around over into under outside of")
# Words that say nothing about the footage.
FILLERS = terms("is are was were be been who which that whom where there find show me please also just very it does do")

PREPOSITIONS = (PLACING - {"close"}) | terms(
    """within from towards behind beside besides alongside past before after between against off out onto with without
    and or but while whilst when as than for about below above beyond ahead away nearby together apart abreast
    being not then each him them"""
)
# Words of a relation that may follow an article: "the opposite lane", "a halt".
BEARINGS = terms(
    """front back rear left right side sides middle opposite opposing same other different adjacent parallel diagonal
    direction directions way ways lane lanes close closer far further distance proximity place places space spaces slots
    meters metres bit few halt stop turn u-turn reverse forward forwards backward backwards straight still fast faster
    slow slower speed pace line row first last one two three four five both downstairs upstairs alone again"""
)

# Each participle of the corpus, with its other forms and its synonyms.
VERBS = table(
    walking="""walk walks walked stroll strolls strolled strolling wander wanders wandering stride strides striding
    marching marches ambling sauntering hiking""",
    running="run runs ran runing jog jogs jogged jogging sprint sprints sprinting rushing rushes hurrying hurries",
    driving="drive drives drove cruising cruises", moving="move moves moved", riding="ride rides rode",
    going="go goes went heads headed heading", travelling="travel travels travelled traveled",
    cycling="cycles cycled biking pedalling pedaling", standing="stand stands stood loitering lingering",
    sitting="sit sits sat seated", waiting="wait waits waited idling", stopping="stops halts halting pausing pauses",
    parking="parks", turning="turns turned", reversing="reverses reversed backing", coming="come comes came",
    following="follow follows trail trails trailing tails tailing chase chases chasing pursues pursuing tailgating",
    leading="lead leads precedes preceding", passing="pass passes bypasses bypassing",
    overtaking="overtake overtakes overtook outruns outrunning", crossing="cross crosses", facing="faces",
    approaching="approach approaches nears nearing", meeting="meet meets joins joining greets greeting",
    leaving="leave leaves letting departing departs", entering="enter enters entered", exiting="exit exits exited",
    talking="talk talks talked chat chats chatting speaks speaking conversing", getting="get gets got",
    carrying="carry carries", holding="hold holds", pushing="push pushes", pulling="pulls", towing="tows",
    dragging="drags", wearing="wear wears wore", playing="plays", crashing="crash crashes crashed collides colliding",
    accompanying="accompanies escorts escorting", cutting="cuts", catching="catches", circling="circles",
    climbing="climbs", watching="watches", skating="skates", hitting="hits", slowing="slows", speeding="speeds",
)  # fmt: skip
# Past participles, which are passive before "by" and else a past tense: (passive, active).
PASSIVES = {
    word: (passive, active)
    for passive, active, synonyms in [
        ("followed", "following", "trailed tailed chased pursued"),
        ("passed", "passing", "bypassed"),
        ("overtaken", "overtaking", "outrun"),
        ("led", "leading", "preceded"),
        ("approached", "approaching", "neared"),
        ("crossed", "crossing", ""),
        ("met", "meeting", "joined"),
        ("carried", "carrying", ""),
        ("held", "holding", ""),
        ("pushed", "pushing", ""),
        ("pulled", "pulling", "dragged drawn towed"),
        ("ridden", "riding", ""),
        ("driven", "driving", ""),
        ("hit", "hitting", "bumped"),
    ]
    for word in terms(f"{passive} {synonyms}")
}
# Other wordings of a relation, as (pattern, the corpus's wording), applied in this order.
REWORDINGS = (
    (r"(besides|alongside|along side)( of)?", "beside"),
    (r"(in|at) (the )?back of|behind of", "behind"),
    (r"near to|near by(?= \S)|nearby to", "near"),
    (r"by by", "by"),
    (r"(one|two|three)$", ""),
    (r"abreast( of)?", "side by side with"),
    (r"accompanying|(being )?accompanied by", "together with"),
    (r"(on|in|at|over) (his|her|its) back", ""),
    (r"((in|on|at|to) )?(the |an? )?(opposite|opposing|other) directions?", "in the opposite direction"),
    (r"((in|on|at|to) )?(the )?same direction", "in the same direction"),
    (r"(the )?(opposite|other) ways?", "the opposite way"),
    (r"opposite direction (to|from|as|with)", "opposite direction of"),
    (r"in the front of", "in front of"),
)
# What "the car that a man is walking past" says of the car, as (pattern of the man's part, the car's part).
CONVERSES = (
    (r"following", "followed by"),
    (r"leading", "following"),
    (r"overtaking", "being overtaken by"),
    (r"passing( by)?|\w+ past", "being passed by"),
    (r"approaching|\w+ towards", "being approached by"),
    (r"carrying|holding", "carried by"),
    (r"riding", "ridden by"),
    (r"(\w+ )?behind", "in front of"),
    (r"(\w+ )?(in front|ahead) of", "behind"),
    (r"(\w+ )?(beside|near|(next|close) to)", r"\2"),
)


class Meaning(NamedTuple):
    """What a track's class tells of a noun. A class in neither set is a mismatch."""

    surely: frozenset[str]  # the classes that are the noun, or its kind if it `says_more`
    maybe: frozenset[str]  # those that leave it open: no class, or one that data sets confuse with it
    says_more: bool  # whether only pixels tell it from others of its class: "woman", "van", "dog"


# Nouns that say no more than their classes do.
_WHOLE_CLASSES = {
    "object": CLASSES, "vehicle": (*MOTOR_VEHICLES, "motorcycle"), "cyclist": ("bike",), "rider": TWO_WHEELERS,
    "motorcyclist": ("motorcycle",),
}  # fmt: skip


@lru_cache(CACHED_WORDS)
def meaning(noun: str) -> Meaning | None:
    """None for a noun that is unknown, or that names nothing a tracker follows."""
    entry = NOUNS.get(noun)
    if entry is None or entry.kind not in (Kind.ACTOR, Kind.LOAD):
        return None
    if entry.plain in _WHOLE_CLASSES and not entry.narrower:
        surely, says_more = frozenset(_WHOLE_CLASSES[entry.plain]), False
    else:
        named = {class_of(entry.plain)} & entry.classes
        surely = frozenset({"car", "truck"} if entry.plain == "van" else named or entry.classes)
        says_more = entry.narrower or entry.plain not in CLASSES
    maybe = {*entry.classes, "unknown", *(VEHICLES if noun == "vehicle" else ())}
    return Meaning(surely, frozenset(maybe - surely), says_more)


@lru_cache(CACHED_WORDS)
def singular(word: str) -> str:
    """Of a known noun; any other word is returned as it is."""
    if word in NOUNS or word in VERBS:
        return word
    stems = [word.removesuffix("s"), re.sub(r"(?<=[sh])es$", "", word), re.sub(r"ies$", "y", word)]
    stems.append(re.sub(r"men$", "man", word))
    return PLURALS.get(word) or next((stem for stem in stems if stem in NOUNS), word)


def plural(noun: str) -> str:
    irregular = next((many for many, one in PLURALS.items() if one == noun), "")
    if irregular or (noun.endswith("man") and noun != "human"):
        return irregular or noun.removesuffix("man") + "men"
    return re.sub(r"(?<=[^aeiou])y$", "ie", noun) + ("es" if re.search(r"([sx]|[cs]h)$", noun) else "s")
