"""What has been read of a predicate, and the condition that it comes to."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from viref_jax.language import grammar
from viref_jax.language.conditions import AT_REST, IN_VIEW, SPEED, join, rewrite
from viref_jax.language.matching import NO_VERB, Matcher, Verb
from viref_jax.language.parts import Part, Reading, clauses_for, is_mutual, several
from viref_jax.language.patterns import Pattern
from viref_jax.language.query import Clause, Condition, Range
from viref_jax.language.sentence import Span

# Verbs of motion that say more than that: what a wording does not take of them is unchecked.
_DIRECTED = frozenset({"entering", "exiting", "leaving", "approaching"})


@dataclass
class Draft:
    reading: Reading
    matcher: Matcher
    subjects: Sequence[int]
    partners: Sequence[int] = ()  # objects that a wording without its object can mean
    verb: Verb = NO_VERB  # given beforehand in "turning left or right"
    parts: list[Part] = field(default_factory=list)
    seconds: Range | None = None
    duration: Span = (0, 0)  # the words of `seconds`
    speed: Range | None = None
    is_used: bool = False  # whether a wording has taken the verb
    is_blank: bool = False  # whether the verb's object is scenery, as in "crossing the road"
    is_exact: bool = True  # whether the condition is all that the verb and its objects say

    def fillers(self) -> Sequence[int]:
        """The objects for a slot that is left out."""
        is_plural = self.subjects[0] in self.reading.mentions.plurals
        return self.partners or (self.subjects[1:] if len(self.subjects) == 2 and not is_plural else ())

    def is_about_members(self, pattern: Pattern) -> bool:
        """Whether a wording relates the members of a group to one another: "a crowd gathering"."""
        is_group = self.reading.mentions.objects[self.subjects[0]].group is not None and not self.partners
        return is_group and bool(pattern.missing) and self.reading.sentence.wordings.is_symmetric(pattern.relation)

    def condition(self) -> Condition | None:
        reading, parts = self.reading, self.parts
        if len(parts) > 1 or (self.verb.name and self.verb.name not in grammar.PLAIN_STAY and not self.is_used):
            parts = [part for part in parts if part.pattern.relation != IN_VIEW]  # "walking in the video"
        if self.verb.end > self.verb.start and not self.is_used:
            parts = [*self._verb_parts(parts), *parts]
        if any(part.pattern.is_passive for part in parts):  # in "slowly overtaken", the other one is slow
            for part in [part for part in parts if part.pattern.relation in ("slow", "fast")]:
                parts.remove(part)
                reading.leave(*part.words)
        parts = self._measured(parts)
        self.is_exact = not self.is_blank and all(
            part.pattern.relation and not part.pattern.is_implied for part in parts
        )
        named = [number for part in parts for number in part.others][:1]
        if any(is_mutual(reading.mentions, part, self.subjects, [*named, *self.partners]) for part in parts):
            self.subjects = several(reading.mentions, self.subjects)
        conditions = [clauses_for(reading, part, self.subjects, [*named, *self.partners]) for part in parts]
        relations = [part.pattern.relation for part in parts]
        is_parking = relations[:1] == ["stopping"] and not AT_REST.isdisjoint(relations[1:2])
        if relations[-2:] == ["moving away from", "approaching"]:  # "from the gate to the yard"
            origin = rewrite(conditions.pop(-2), _as_near)
            condition = join("then", [origin, join("while", conditions)])
        else:
            cut = 1 if is_parking else len(parts)
            condition = join("then", [join("while", conditions[:cut]), join("while", conditions[cut:])])
        for how, later in (pair for part in parts for pair in part.later):
            condition = join(how, [condition, later])
        return condition

    def _verb_parts(self, others: Sequence[Part]) -> list[Part]:
        """What the verb says by itself."""
        verb, wordings = self.verb, self.reading.sentence.wordings
        is_said = any(part.pattern.verb == "GO" for part in others) or self.speed
        if verb.name in _DIRECTED and is_said:
            self.reading.leave(verb.start, verb.end)
        if (verb.name in grammar.PLAIN_GO and is_said) or (verb.name in grammar.PLAIN_STAY and (others or self.speed)):
            return []
        patterns = self.matcher.alone(verb, self.subjects, self.fillers()) if verb.name else []
        if verb.name in grammar.PLAIN_GO and (self.is_blank or (others and verb.name not in _DIRECTED)):
            patterns = [Pattern("moving", is_implied=verb.name == "crossing" and not self.is_blank)]
        if patterns and self.is_about_members(patterns[0]):
            self.reading.leave(verb.start, verb.end)
            return []
        patterns.sort(key=lambda pattern: not wordings.is_momentary(pattern.relation))
        return [Part(pattern, (verb.start, verb.end)) for pattern in patterns or [Pattern("")]]

    def _measured(self, parts: list[Part]) -> list[Part]:
        """With the speed, and with the duration on every part that lasts."""
        is_momentary = self.reading.sentence.wordings.is_momentary
        if self.speed:
            parts = [*parts, Part(Pattern(SPEED), (0, 0), speed=self.speed)]
        if self.seconds and [part.pattern.relation for part in parts[:2]] != ["stopping", "parked"]:
            if parts and parts[0].pattern.relation == "stopping":  # "stops for 10 seconds"
                parts[0].pattern = parts[0].pattern._replace(relation="standing")
            elif all(is_momentary(part.pattern.relation) for part in parts):
                parts = [*parts, Part(Pattern("standing" if self.verb.name == "stopping" else IN_VIEW), (0, 0))]
        for part in parts:
            part.seconds = None if is_momentary(part.pattern.relation) else self.seconds
        return parts


def _as_near(clause: Clause) -> Clause:
    return replace(clause, relation="near") if clause.relation == "moving away from" else clause
