"""How each relation is said, and the calls that read and write sentences with these wordings.

`language.patterns` explains the notation.
"""

import functools
from collections.abc import Sequence
from dataclasses import replace

from viref_jax.language import naming, parser, realiser
from viref_jax.language.patterns import Wording, Wordings
from viref_jax.language.query import Clause, Object, Query
from viref_jax.relations.table import RELATIONS

_VIEW = "the (frame|picture|image|screen|scene|view|video|footage|clip|shot|camera view|field of view)"


def _said(
    says: str, patterns: str, converse: str = "", implied_by: str = "", denied_by: str = "", **traits: str | bool
) -> Wording:
    """Patterns are separated by semicolons."""
    lists = (
        [" ".join(pattern.split()) for pattern in text.split(";") if pattern.strip()]
        for text in (patterns, converse, implied_by, denied_by)
    )
    return Wording(says, *lists, **traits)  # type: ignore[arg-type]


WORDINGS = {
    # One object
    "in view": _said(
        "in view",
        f"(in|on) {_VIEW}; in sight; on camera; visible; present; (staying|remaining|spending|doing) [around]",
    ),
    "moving": _said(
        "moving",
        "(moving|going|travelling|heading|coming|proceeding|advancing|continuing|rolling|passing)"
        " [along|by|past|around|about|through];"
        "GO (along|by|past|around|about); in motion; on the move",
        implied_by="crossing; (reversing|backing) [up|out|in]; (slowing|braking) [down]; (accelerating|decelerating);"
        "speeding up; skating; skateboarding; flying; sailing;"
        "GO (forward|forwards|backward|backwards)",
        adjective="moving",
    ),
    "standing": _said(
        "standing",
        "(standing|stopped|resting|idling) [still|around]; (staying|remaining|keeping|holding) (still|put);"
        "stationary; motionless; static; still; idle;"
        "immobile; at rest; at a (standstill|halt|stop)",
        implied_by="sitting [down|still]; lying [down]",
        adjective="standing",
    ),
    "parked": _said("parked", "parked [up]; parking [up]", adjective="parked"),
    "waiting": _said("waiting", "waiting [around]", implied_by="(queuing|queueing) [up]", adjective="waiting"),
    "loitering": _said(
        "loitering",
        "(loitering|lingering|lurking) [around|about]; PERSON (hanging|milling) [around|about|out]",
        adjective="loitering",
    ),
    "walking": _said(
        "walking",
        "(walking|strolling|striding|marching|stepping|ambling); on foot",
        implied_by="wandering; pacing; trotting",
        adjective="walking",
    ),
    "running": _said("running", "(running|jogging|sprinting|dashing)", adjective="running"),
    "driving": _said(
        "driving", "(driving|cruising|driven); VEHICLE (running|riding|cycling|pedalling)", adjective="driving"
    ),
    "fast": _said(
        "going fast",
        "[GO] (fast|quickly|quick|rapidly|swiftly|briskly|speedy); [GO] at [high|full] speed; in a (hurry|rush);"
        "(speeding|rushing|hurrying|racing|zooming)",
        implied_by="[GO] too fast",
        adjective="fast",
    ),
    "slow": _said(
        "going slowly",
        "[GO] (slow|slowly); [GO] at a (low|slow) (speed|pace); (crawling|creeping|dawdling) [along]; barely moving",
        adjective="slow",
    ),
    "stopping": _said(
        "stopping",
        "(stopping|halting|pausing|parking);"
        "(coming|slowing|rolling|braking|pulling) to a [complete|full] (stop|halt|standstill|rest);"
        "(pulling|drawing) (up|over); pulling in; stopping (moving|walking|driving); making a stop",
    ),
    "starting": _said(
        "starting to move",
        "starting [off|up]; (starting|beginning) [to] (moving|walking|driving);"
        "(setting|moving|driving|pulling|taking) off;"
        "pulling (away|out); getting going",
    ),
    "turning": _said(
        "turning",
        "turning [the corner]; (making|taking|doing) a turn; changing (direction|course); GO (round|around) the corner",
        implied_by="(swerving|veering)",
    ),
    "turning left": _said(
        "turning left",
        "turning [off] [to the|to its|to his|to her|to their] left; (making|taking|doing|hanging) a left [hand] [turn]",
        implied_by="(swerving|veering|bearing) [to the] left",
    ),
    "turning right": _said(
        "turning right",
        "turning [off] [to the|to its|to his|to her|to their] right;"
        "(making|taking|doing|hanging) a right [hand] [turn]",
        implied_by="(swerving|veering|bearing) [to the] right",
    ),
    "turning back": _said(
        "turning back",
        "turning (back|around|round); (making|doing|taking|performing|pulling) a (u-turn|u-turns|u turn|uturn);"
        "u-turning;"
        "doubling back; reversing (direction|course); GO back the way (it|he|she|they) came",
    ),
    "going straight": _said(
        "going straight", "GO straight [on|ahead|through]; GO in a straight line; keeping straight [on]"
    ),
    "going left": _said(
        "going left",
        f"GO (left|leftward|leftwards); GO (to|towards) the left [side] [of {_VIEW}];"
        "[GO] [from the] right to the left; GO from the right",
    ),
    "going right": _said(
        "going right",
        f"GO (right|rightward|rightwards); GO (to|towards) the right [side] [of {_VIEW}];"
        "[GO] [from the] left to the right; GO from the left",
    ),
    "going towards the camera": _said(
        "going towards the camera",
        "GO [straight] (towards|to|at|closer to|up to) (the camera|the viewer|us|me);"
        "(approaching|nearing) [the camera|the viewer|us];"
        "(coming|getting) (closer|nearer); oncoming",
    ),
    "going away from the camera": _said(
        "going away from the camera",
        "GO [further|farther] away from (the camera|the viewer|us|me); receding; GO into the distance",
    ),
    "on the left": _said("on the left", f"(on|at|in|to) the [far] left [hand] [side|half|part|edge] [of {_VIEW}]"),
    "on the right": _said("on the right", f"(on|at|in|to) the [far] right [hand] [side|half|part|edge] [of {_VIEW}]"),
    "in the middle": _said("in the middle", f"(in|at) the (middle|centre|center) [of {_VIEW}]"),
    "arriving": _said(
        "arriving",
        f"(arriving|appearing|entering) [{_VIEW}]; (arriving|appearing) (in|on) {_VIEW}; (showing|turning) up;"
        f"GO into {_VIEW}; GO in",
    ),
    "leaving": _said(
        "leaving",
        f"(leaving|exiting|departing|disappearing|vanishing) [[from] {_VIEW}]; GO (away|off|out);"
        f"GO out of ({_VIEW}|sight)",
        implied_by="(fleeing|escaping)",
    ),
    "alone": _said(
        "alone",
        "[all] alone; left (alone|unattended); lone; solitary; solo; isolated; unaccompanied; unattended;"
        "by (himself|herself|itself|themselves|themself);"
        "on (his|her|its|their) own",
        adjective="lone",
    ),
    # Where two are
    "near": _said(
        "near X",
        "(near|nearby|close by) [[to] (X|PLACE)]; close to (X|PLACE); close together;"
        "(by|at|around|beside|next to) PLACE;"
        "(by|at|around|with) X; STAY (by|at|around) (X|PLACE); in a [close] proximity (to|of) (X|PLACE);"
        "in the vicinity of (X|PLACE);"
        "not far from (X|PLACE); STAY close; measuring (of|from|to|away from) (X|PLACE);"
        "measuring (apart|away) [from X]; around [X]",
        implied_by="(talking|speaking|chatting|conversing|arguing|interacting|playing) [(to|with) X];"
        "(carrying|holding|pushing|pulling|dragging|towing) X;"
        "(getting|climbing) (on|onto|off) BIKE; (hugging|kissing|greeting|fighting) [[with] X];"
        "shaking hands [with X]; having a (conversation|chat) [with X];"
        "(crashing|bumping|colliding|smashing) [(into|with) X];"
        "(crushing|ramming|hitting|touching|striking|attacking|punching|kicking|loading|unloading) X;"
        "leaning (on|against|into) X;"
        "breaking into X",
        denied_by="without X",
    ),
    "next to": _said(
        "next to X",
        "[right] (next (to|of)|beside|besides|alongside|along side|adjacent to) X; (alongside|adjacent|beside) [of X];"
        "[at|on|by|to] [the] side of X; aside [of] X;"
        "STAY (side by side|abreast) [(with|to|of) X]; parked together [with X]",
        implied_by="STAY parallel to X",
    ),
    "far from": _said(
        "far from X",
        "far [away|apart] [from (X|PLACE)]; (away|distant) from X; STAY (away|apart) from X;"
        "(further|farther) [away] from X; a long way [away] from X;"
        "nowhere near X; at a distance from X",
    ),
    "left of": _said("to the left of X", "[(to|on|at) the] left [hand] [side] of X; left to X"),
    "right of": _said("to the right of X", "[(to|on|at) the] right [hand] [side] of X; right to X"),
    "in front of": _said(
        "in front of X",
        "[right|far] (in front|ahead) [of X]; (in|at|on) the front of X; (in front|ahead) X; (GO|STAY) before X",
    ),
    "behind": _said(
        "behind X",
        "[right|far|close|closely] behind [[of] X]; (in|at|on) the (back|rear) of X; (parked|stopped) after X;"
        "STAY back of X",
    ),
    "between": _said("between X and X", "[in] between X; in the middle of X"),
    # How two move
    "following": _said(
        "following X",
        "(following|trailing|tailing|shadowing) [[behind|after] X]; GO after X",
        implied_by="(tailgating|stalking) [X]",
        passive="followed by X",
    ),
    "leading": _said("leading X", "(leading|preceding) [X]; leading the way [for X]", passive="led by X"),
    "chasing": _said(
        "chasing X",
        "(chasing|pursuing) [[after] X]; (running|sprinting|racing) after X; in pursuit of X",
        passive="chased by X",
    ),
    "side by side": _said(
        "side by side with X",
        "[GO] (side by side|abreast|shoulder to shoulder) [(with|to|of) X];"
        "GO (beside|besides|alongside|along side|along|parallel to) MOVER",
    ),
    "together": _said(
        "together with X",
        "[GO] together [with X]; GO [along] with X; (accompanying|escorting) X; GO (in|as) a (group|pair) [with X];"
        "PERSON walking X; in the company of X",
        implied_by="holding hands [with X]; (hand in hand|arm in arm) [with X]",
    ),
    "same direction": _said(
        "going in the same direction as X",
        "[GO] [in|on] the same (direction|way) [(as|of|with|to) X]",
    ),
    "opposite direction": _said(
        "going in the opposite direction to X",
        "[GO] [in|on|at|to] the (opposite|opposing|other) (direction|directions|way|ways)"
        " [(to|of|from|as|with|than) X];"
        "GO (opposite [to|of]|against) MOVER; VEHICLE (meeting|crossing with) VEHICLE",
    ),
    "approaching": _said(
        "approaching X",
        "(approaching|nearing) [X|PLACE]; GO [straight] (towards|to|up to|over to|closer to|nearer to) (X|PLACE);"
        "(heading|making) for (X|PLACE);"
        "closing in [on X]; catching up [(with|to) X]; gaining on X;"
        "(coming|getting|drawing) (near|close to) (X|PLACE); towards (X|PLACE)",
        implied_by="(returning|going back|coming back|walking back) to (X|PLACE); reaching (X|PLACE)",
        passive="approached by X",
    ),
    "moving away from": _said(
        "moving away from X",
        "GO [further|farther] away from (X|PLACE); GO (from|off from) (X|PLACE); (leaving|departing [from]) X;"
        "leaving (X behind|behind X);"
        "(retreating|receding) from (X|PLACE)",
        implied_by="(fleeing|escaping) [from] X",
        passive="left behind by X",
    ),
    "passing": _said(
        "passing X",
        "(passing|bypassing) [by] [X|PLACE]; passing in front of X;"
        "passing (beside|near|near to|next to|close to|close by|alongside) (X|PLACE);"
        "GO [right|straight] (past|by) (X|PLACE);"
        "GO (past|by) [X]; past (X|PLACE)",
        passive="being passed by X",
    ),
    "overtaking": _said(
        "overtaking X",
        "(overtaking|outrunning|outpacing) [X]; (getting|pulling) ahead of X; taking over X",
        passive="overtaken by X",
    ),
    "crossing paths": _said(
        "crossing paths with X",
        "crossing (paths|ways) [with X]; crossing [with] X; (crossing|cutting across) the (path|way) of X;"
        "(crossing|cutting) in front of X",
    ),
    "meeting": _said(
        "meeting X",
        "(meeting|joining) [up] [[with] X]; (coming|getting) together [with X]; (gathering|converging) [with X]",
    ),
    "parting": _said(
        "parting from X",
        "(parting|separating|splitting) [up|ways|company] [(from|with) X]; GO (apart|[their] separate ways) [from X];"
        "breaking away from X",
    ),
    "standing together": _said(
        "standing together with X",
        "standing (together [with X]|with X|in a group [with X]);"
        "(waiting|staying|loitering) (together [with X]|with X)",
        implied_by="sitting (together [with X]|with X)",
    ),
    "going round": _said(
        "going round X", "GO (round|around) X; (circling|orbiting) [round|around] X", passive="circled by X"
    ),
    "stopping for": _said(
        "stopping for X",
        "(stopping|halting|pausing|braking) for X; (yielding|giving way) [to X];"
        "(stopping|waiting) to letting X (passing|crossing|going) [by|past];"
        "letting X (passing|crossing|going) [by|past]",
    ),
    "stopping behind": _said(
        "stopping behind X", "(stopping|halting|pulling up|coming to a (stop|halt)) [right] behind X"
    ),
    # People and vehicles
    "getting in": _said(
        "getting into X",
        "(getting|climbing|hopping|jumping) (in|into|in to|inside|on|onto|aboard|back in|back into) [CAR];"
        "PERSON (stepping|going) (into|inside) CAR;"
        "PERSON entering CAR; boarding [CAR]",
        converse="CAR picking (up PERSON|PERSON up)",
    ),
    "getting out": _said(
        "getting out of X",
        "(getting|climbing|hopping|jumping|stepping) (out [(of|from) CAR]|off [[of] CAR]);"
        "PERSON GO out (of|from) CAR; PERSON (exiting|leaving) [from] CAR;"
        "(alighting|disembarking|emerging|dismounting) [from CAR]",
        converse="CAR (dropping|letting) ((off|out) PERSON|PERSON (off|out))",
    ),
    "waiting at": _said("waiting at X", "waiting at (X|PLACE); PERSON waiting (by|beside|next to) VEHICLE"),
    "pulling in beside": _said(
        "pulling in beside X", "(pulling (in|up)|drawing up|parking) (beside|next to|alongside) X"
    ),
    "pulling out beside": _said(
        "pulling out beside X", "(pulling (out|away)|driving off) [from] (beside|next to|alongside) X"
    ),
    "riding": _said(
        "riding X",
        "riding [on] X; PERSON (riding|cycling|biking|pedalling) [[on] BIKE]; PERSON (on|in|driving) BIKE",
        passive="ridden by X",
    ),
    "carrying": _said(
        "carrying X",
        "(carrying|holding|pushing|pulling|dragging|wheeling|hauling|lugging|transporting) LOAD; carrying [LOAD]",
        passive="carried by X",
    ),
    # With a place
    "inside": _said(
        "inside X", "(in|inside|inside of|within|on) PLACE", denied_by="outside [of] PLACE; STAY (out of|off) PLACE"
    ),
    "entering": _said(
        "entering X",
        "entering [into] PLACE; (into|onto|in to) PLACE; GO inside PLACE; GO back (in|into) PLACE;"
        "arriving (in|at) PLACE",
        momentary=True,
    ),
    "exiting": _said(
        "exiting X",
        "(exiting|leaving|departing) [from] PLACE; GO (out from|off) PLACE; [GO] out of PLACE",
        momentary=True,
    ),
    "crossing": _said(
        "crossing X",
        "(crossing|traversing) [over] PLACE; (GO|cutting) (across|over|through) PLACE; (through|via) PLACE;"
        "GO in and out of PLACE",
        momentary=True,
    ),
}


@functools.cache
def _wordings() -> Wordings:
    entries = dict(WORDINGS)
    for name in entries.keys() & RELATIONS.keys():
        relation = RELATIONS[name]
        is_symmetric = relation.symmetric and relation.arity == 2
        entries[name] = replace(entries[name], momentary=relation.momentary, symmetric=is_symmetric)
    return Wordings(entries)


def parse_query(sentence: str, places: Sequence[str] = ()) -> Query:
    """`places` are the names of the user's zones and lines."""
    return parser.parse(sentence, _wordings(), places)


def say(query: Query) -> str:
    """A sentence that `parse_query` reads back into the query."""
    return realiser.sentence_of(query, _wordings())


def say_clause(query: Query, clause: Clause) -> str:
    """One clause without its subject: "following a white car"."""
    return realiser.clause_of(query, clause, _wordings())


def say_object(one: Object) -> str:
    return naming.object_of(one)
