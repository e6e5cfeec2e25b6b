"""From a `Query` to a sentence that the parser reads back into the same query."""

from collections.abc import Sequence
from dataclasses import replace

from viref_jax.language import grammar, lexicon
from viref_jax.language.conditions import DISTANCE, IN_VIEW, PRECEDENCE, SPEED, affirmed, is_momentary, objects_of
from viref_jax.language.mentions import is_person
from viref_jax.language.patterns import Wordings
from viref_jax.language.quantities import NUMBER_WORDS, say_range
from viref_jax.language.query import Clause, Condition, Join, Not, Object, Query, Range
from viref_jax.language.sentence import needs_mark
from viref_jax.language.words import with_article

_TIES = ("in ", "with ", "wearing ", "carrying ", "holding ", "on ")
_LINKS = {"while": " while ", "and": " and at some time ", "or": " or ", "then": ", then ", "until": " until "}
# Relations that say how an object moves or rests, and so can be the verb of what follows: "walking behind a car".
_GOING, _RESTING = ("walking", "running", "driving", "moving"), ("standing", "parked", "waiting", "loitering")


def sentence_of(query: Query, wordings: Wordings) -> str:
    return _Writer(query, wordings).sentence()


def clause_of(query: Query, clause: Clause, wordings: Wordings) -> str:
    """Without its subject: "following a white car"."""
    writer = _Writer(query, wordings)
    writer.mention(clause.objects[0])
    return writer.predicate([clause])


def object_of(one: Object, states: Sequence[str] = (), article: str = "a", count: int = 1) -> str:
    """`article` is "a", or the words to put in its place."""
    if one.is_place:
        return f"zone {one.noun}" if needs_mark(one.noun) else f"the {one.noun}"
    is_many = count > 1 or one.group or article == "how many"
    before = [*states, *(look for look in one.looks if not look.startswith(_TIES))]
    text = " ".join([*before, lexicon.plural(one.noun) if is_many else one.noun])
    if one.group:
        text = f"group{'s' * (article == 'how many')} of {_members(one.group)} {text}"
    if one.id is not None:
        text += f" {one.id}" if isinstance(one.id, int) and one.id >= 0 else f" #{one.id}"
        article = article if article not in ("a", "another") else "the" if before else ""
    text = with_article(text) if article == "a" else f"{article} {text}".strip()
    after = [look for look in one.looks if look.startswith(_TIES)]
    after += [
        f"without {look[5:]}"
        if look.startswith("with ")
        else f"not {look}"
        if look.startswith(_TIES)
        else f"that is not {look}"
        for look in one.not_looks
    ]
    others = [
        object_of(other, states, "" if article == "how many" else "a", 2 if article == "how many" else 1)
        for other in one.alternatives
    ]
    return " or ".join([f"{text} {' and '.join(after)}".strip(), *others])


def _members(size: Range) -> str:
    low = _number(int(size.low))
    return (
        low
        if size.low == size.high
        else f"{low} or more"
        if size.high == Range().high
        else f"{low} to {_number(int(size.high))}"
    )


def _number(number: int) -> str:
    return NUMBER_WORDS[number] if number < 10 else str(number)


class _Writer:
    def __init__(self, query: Query, wordings: Wordings) -> None:
        self.query, self.wordings = query, wordings
        self.mentioned: list[int] = []
        self.subjects: tuple[int, ...] = (0,)
        self.host: int | None = None  # the object that "it" or "them" now means
        self.named = {0, *(number for clause in affirmed(query.condition) for number in clause.objects)}
        self.states: dict[int, list[str]] = {}  # adjectives for objects that are about to be mentioned

    def sentence(self) -> str:
        query = self.query
        parts = _parts(query.condition, "while")
        unused = [n for n in range(1, len(query.objects)) if n not in objects_of(query.condition)]
        is_measured = query.superlative in ("nearest", "farthest") and unused[:1] == [1]
        if shared := self._said_of_several(parts, is_possible=not query.superlative and not query.counts):
            text = shared
        else:
            while (
                len(parts) > (not query.superlative and not query.counts)
                and self._is_adjective(parts[0], 0)
                and not self._leads(parts)
            ):
                self.states.setdefault(0, []).append(self._adjective(parts.pop(0)))
            if (
                len(parts) == 1
                and self._is_adjective(parts[0], 0)
                and parts[0].relation in ("parked", "moving", "fast", "slow")
            ):  # type: ignore[union-attr]
                self.states.setdefault(0, []).append(self._adjective(parts.pop(0)))
            is_timed = query.superlative in ("longest", "shortest")
            rank = "" if is_measured or is_timed else query.superlative
            if rank and (query.counts or query.objects[0].group):
                self.states.setdefault(0, []).insert(0, rank)
            text = self.mention(
                0,
                "how many"
                if query.counts
                else f"the {rank}"
                if rank and not query.objects[0].group
                else "the"
                if query.superlative
                else "",
            )
            if is_measured:
                text += f" {query.superlative} {'to' if query.superlative == 'nearest' else 'from'} {self.mention(1)}"
            text += f" {'' if parts else 'in view '}for the {query.superlative} time" if is_timed and not parts else ""
            body = (
                self.condition(Join("while", parts) if len(parts) > 1 else parts[0], "", is_first=True) if parts else ""
            )
            text += (
                " are "
                if query.counts and body and not body.startswith(("with", "while"))
                else " that is "
                if body.startswith("not ")
                else " "
            ) + body
            text += f" for the {query.superlative} time" if is_timed and parts else ""
        rest = [self.mention(n) for n in unused if n not in self.mentioned]
        return text.strip() + "".join(f" while {one} is in view" for one in rest)

    def mention(self, number: int, article: str = "") -> str:
        objects = self.query.objects
        one = objects[number]
        alike = [n for n in self.mentioned if objects[n].noun == one.noun and not objects[n].is_place]
        if number not in self.mentioned:
            self.mentioned.append(number)
            is_another = alike and not one.looks and number not in self.states and not one.group
            return object_of(one, self.states.pop(number, ()), article or ("another" if is_another else "a"))
        if one.is_place or one.id is not None:
            return object_of(Object(one.noun, id=one.id, is_place=one.is_place))
        if number == self.host:
            return (
                {"he": "him", "she": "her"}.get(lexicon.GENDERS.get(one.noun, ""), "them") if is_person(one) else "it"
            )
        is_clear = (
            sum(
                lexicon.NOUNS.get(objects[n].noun, n) == lexicon.NOUNS.get(one.noun, number) or self._is_kind(n, one)
                for n in self.mentioned
            )
            == 1
        )
        return f"the {'' if is_clear else grammar.ORDINALS[alike.index(number)] + ' '}{one.noun}"

    def _is_kind(self, number: int, general: Object) -> bool:
        """Whether "the person" or "the vehicle" could also mean this object."""
        noun = lexicon.NOUNS.get(self.query.objects[number].noun)
        return self.query.objects[number].noun == general.noun or (
            noun is not None and (noun.plain == general.noun or general.noun == "vehicle")
        )

    def condition(self, condition: Condition, outer: str, is_first: bool = False) -> str:
        """`outer` is how the join around it joins. `is_first`: it comes straight after the main noun phrase."""
        if not isinstance(condition, Join):
            return self._unit([condition], is_first)
        units = self._units(condition.parts) if condition.how == "while" else [[part] for part in condition.parts]
        if len(units) == 1:
            return self._unit(units[0], is_first)
        is_bracketed = bool(outer) and PRECEDENCE.index(condition.how) <= PRECEDENCE.index(outer)
        subjects, text = self.subjects, ""
        for index, unit in enumerate(units):
            is_last = not outer and index == len(units) - 1
            if is_last and index and condition.how == "while" and (relative := self._relative(unit, text)):
                text += relative
                continue
            opens = is_first and not index and not is_bracketed
            words = self.condition(unit[0], condition.how, opens) if len(unit) == 1 else self._unit(unit, opens)
            if index:
                is_lasting = not any(is_momentary(part, self.wordings) for part in (*units[index - 1], *unit))
                is_plain = all(
                    not isinstance(part, Join) or len(self._units(part.parts)) == 1
                    for part in (*units[index - 1], *unit)
                )
                is_statement = " is " in words or " are " in words
                says_and = (
                    is_plain
                    and condition.how == ("while" if is_lasting else "and")
                    and not (is_statement and is_lasting)
                )
                text += " and " if says_and and not is_statement else _LINKS[condition.how]
            text += words
        self.subjects = subjects if is_bracketed else self.subjects
        return f"({text})" if is_bracketed else text

    def _relative(self, unit: Sequence[Condition], text: str) -> str:
        """ "who is passing a van", if the text has just ended on its subject."""
        first = unit[0]
        if not isinstance(first, Clause) or first.objects[0] != self.mentioned[-1] or first.objects[0] in self.subjects:
            return ""
        one = self.query.objects[first.objects[0]]
        if (
            not text.endswith(object_of(one).partition(" ")[2])
            or one.is_place
            or any(is_momentary(part, self.wordings) for part in unit)
        ):
            return ""
        self.subjects = (first.objects[0],)
        return f" {'who' if is_person(one) else 'that'} {'are' if one.group else 'is'} {self.predicate(unit)}"

    def _units(self, parts: Sequence[Condition]) -> list[list[Condition]]:
        """Groups parts that one predicate can say: a verb, what goes with it, and adjectives for its new objects."""
        units: list[list[Condition]] = []
        seen = set(self.mentioned)
        fresh: set[int] = set()
        for part in parts:
            unit = units[-1] if units and isinstance(units[-1][0], Clause) else []
            if unit and any(self._is_adjective(part, number) for number in fresh):
                unit.append(part)
                continue
            units += [] if unit and self._continues(unit, part) else [[]]
            units[-1].append(part)
            fresh = (
                {n for n in objects_of(part)[-1:] if n not in seen and len(objects_of(part)) > 1}
                if isinstance(part, Clause)
                else set()
            )
            fresh |= {part.objects[0]} - seen if isinstance(part, Clause) and len(part.objects) == 2 else set()
            seen.update(objects_of(part))
        return units

    def _continues(self, unit: Sequence[Condition], part: Condition) -> bool:
        first = unit[0]
        if not (isinstance(first, Clause) and isinstance(part, Clause)) or part.objects[0] != first.objects[0]:
            return False
        says = self._says(part)
        is_timed_alike = (
            part.seconds == first.seconds
            or self.wordings.is_momentary(part.relation)
            or self.wordings.is_momentary(first.relation)
        )
        if (
            not is_timed_alike
            or not part.relation
            or not first.relation
            or first.relation == IN_VIEW
            or part.relation == IN_VIEW
        ):
            return False
        if says.startswith(("going ", "moving ")):
            return first.relation in _GOING[:3]
        is_verbless = not says.split()[0].endswith(("ing", "ed"))
        is_changed = (
            first.relation in _RESTING
            and part.relation in ("together", "near", "fast", "slow")
            and (first.relation == "waiting" or part.relation != "near")
        )
        return (
            is_verbless
            and not is_changed
            and (len(first.objects) == 1 or part.relation == SPEED)
            and (first.relation, part.relation)
            not in (("stopping", "behind"), ("moving", SPEED), ("moving", "fast"), ("moving", "slow"))
        )

    def _leads(self, parts: Sequence[Condition]) -> bool:
        return len(parts) > 1 and self._continues(parts[:1], parts[1])

    def _is_adjective(self, part: Condition, number: int) -> bool:
        is_plain = isinstance(part, Clause) and part == Clause(part.relation, (number,))
        return is_plain and bool(self._adjective(part)) and not self.query.objects[number].group

    def _adjective(self, part: Condition) -> str:
        entry = self.wordings.entries.get(part.relation) if isinstance(part, Clause) else None
        return entry.adjective if entry else ""

    def _unit(self, unit: Sequence[Condition], is_first: bool) -> str:
        """A predicate, after its subject if that changes."""
        first, negation = unit[0], ""
        if isinstance(first, Not):
            negation, inner = "never " if first.ever else "not ", _parts(first.part, "while")
            if len(self._units(inner)) > 1 or not isinstance(inner[0], Clause):
                subjects = self.subjects
                text = f"{negation}({self.condition(first.part, '')})"
                self.subjects = subjects
                return text
            unit, first = inner, inner[0]
        assert isinstance(first, Clause)
        subject, entry = first.objects[0], self.wordings.entries.get(first.relation)
        if (subject,) == self.subjects:
            return negation + self.predicate(unit)
        is_about_subject = first.objects[1:2] == self.subjects or tuple(first.objects[1:2]) == self.subjects
        own = [
            part
            for part in unit
            if (isinstance(part, Clause) and not self._is_adjective(part, subject)) or part is first
        ]
        if is_about_subject and entry and entry.passive and len(own) == 1:
            return negation + self.predicate(unit, is_passive=True)
        self.states |= (
            {subject: [self._adjective(part) for part in unit if part not in own]}
            if len(own) < len(unit) and subject not in self.mentioned
            else {}
        )
        unit = own if subject not in self.mentioned else unit
        is_any = bool(negation) and subject not in self.named
        name = self.mention(subject, "no" if is_any else "")
        negation = negation.replace("not ", "").replace("never", "ever") if is_any else negation
        if is_about_subject and len(unit) == 1 and len(first.objects) == 2 and (is_any or not negation):
            self.host = self.subjects[0]
            text, self.host = f"with {name} {negation}{self.predicate(unit)}", None
            return text
        self.subjects = (subject,)
        return f"{'while ' * is_first}{name} is {negation}{self.predicate(unit)}"

    def predicate(self, unit: Sequence[Condition], is_passive: bool = False) -> str:
        clauses = [part for part in unit if isinstance(part, Clause)]
        subject = clauses[0].objects[is_passive]
        own = [clause for clause in clauses if clause is clauses[0] or clause.objects[0] == subject]
        for clause in clauses:
            self.states.setdefault(clause.objects[0], []).append(self._adjective(clause)) if clause not in own else None
        words = []
        for clause in own:
            text = self.wordings.entries[clause.relation].passive if is_passive else self._says(clause)
            if clause is not own[0]:
                text = text.removeprefix("going ").removeprefix("moving ")
                text = {"slow": "slowly"}.get(text, text)
            for number in clause.objects[:1] if is_passive else clause.objects[1:]:
                text = text.replace("X", "\0", 1).replace("\0", self.mention(number).replace("X", "\1"))
            text = text.replace("\1", "X")
            text += (
                f" at a distance of {say_range('metres', clause.metres)}"
                if clause.metres and clause.relation != DISTANCE
                else ""
            )
            text += (
                f" at {say_range('speed', clause.speed)}".replace("at at ", "at a speed of at ")
                if clause.speed and clause.relation != SPEED
                else ""
            )
            words.append(text)
        seconds = next((clause.seconds for clause in own if clause.seconds), None)
        return " ".join(words) + (f" for {say_range('seconds', seconds)}" if seconds else "")

    def _says(self, clause: Clause) -> str:
        if clause.relation == DISTANCE and clause.metres:
            return f"{say_range('metres', clause.metres)} from X".replace("at most ", "within ").replace(
                " from X", " of X" if clause.metres.low == 0 else " from X"
            )
        if clause.relation == SPEED and clause.speed:
            return f"going {say_range('speed', clause.speed)}"
        if entry := self.wordings.entries.get(clause.relation):
            return entry.says
        return " ".join(
            [(clause.words or clause.relation).replace("X", "x"), *["X"] * (len(clause.objects) > 1)]
        ) + " and X" * (len(clause.objects) - 2)

    def _said_of_several(self, parts: Sequence[Condition], is_possible: bool) -> str:
        """As in "two people walking together", where the parts say the same of each object, or relate the two."""
        objects, clauses = self.query.objects, [part for part in parts if isinstance(part, Clause)]
        tracked = not any(one.is_place or one.group or one.alternatives for one in objects)
        if not is_possible or len(objects) < 2 or len(clauses) < len(parts) or not tracked:
            return ""
        count = len(objects)
        first = clauses[0] if clauses and len(clauses[0].objects) == 1 else None
        each = [replace(first, objects=(n,)) for n in range(count)] if first else []
        mutual = clauses[len(each) :]
        is_mutual = (
            len(mutual) == 1
            and count == 2
            and tuple(mutual[0].objects) == (0, 1)
            and self.wordings.is_symmetric(mutual[0].relation)
        )
        is_alike = all(one == objects[0] for one in objects)
        if (
            clauses[: len(each)] != each
            or (mutual and not (is_mutual and (is_alike or each)))
            or (first and mutual and not self._continues(each[:1], mutual[0]))
        ):
            return ""
        names = (
            [object_of(objects[0], (), _number(count), count)] if is_alike else [self.mention(n) for n in range(count)]
        )
        self.mentioned = list(range(count))
        other = self.mention(1)
        text = self.predicate([*each[:1], *mutual]) if clauses else ""
        text = text.replace(f" with {other}", "").replace(f" as {other}", "").replace(f" {other}", " each other")
        return f"{' and '.join(names)} {text}"


def _parts(condition: Condition | None, how: str) -> list[Condition]:
    if isinstance(condition, Join) and condition.how == how:
        return list(condition.parts)
    return [condition] if condition else []
