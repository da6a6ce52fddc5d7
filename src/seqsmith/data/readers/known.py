"""What a run remembers of its training data, so that later inputs are read and put to it in the same way."""

from pydantic import Field

from seqsmith.data.pairs import REVERSE, SYSTEM, Pair
from seqsmith.data.readers.templates import Template
from seqsmith.data.roles import ASSISTANT, USER, role_of
from seqsmith.data.tokenizers.tokenizer import tidy_source
from seqsmith.findings import UserError
from seqsmith.settings.schema import Columns

# The first release took every cell as it stood. From edition 2 on, variants and alternatives become references,
# and phones lose their stray spaces.
EDITION = 2


class KnownColumns(Columns):
    edition: int = 1
    format: str | None = None
    names: list[str] = Field(default_factory=list)
    kinds: list[str] = Field(default_factory=list)
    speakers: list[str] = Field(default_factory=list)  # of its chats; the one who asks comes first
    tags: list[str] = Field(default_factory=list)  # of its data sets; each input needs one
    reversible: bool = False
    case_folds: dict[str, str] = Field(default_factory=dict)  # letters that training saw only in the other case

    @property
    def own_tags(self) -> list[str]:
        """The features that seqsmith added."""
        return [*self.tags, *[REVERSE] * self.reversible]

    @property
    def takes_features(self) -> bool:
        return bool(self.features or self.own_tags)

    def folded(self, pair: Pair) -> Pair:
        """With the letters that training saw only in the other case turned into that."""
        if not self.case_folds or self.case_folds.keys().isdisjoint(source := tidy_source(pair.source)):
            return pair
        table = str.maketrans(self.case_folds)
        turns = tuple((speaker, text.translate(table)) for speaker, text in pair.turns)
        return pair._replace(source=source.translate(table), turns=turns)

    def framed(self, pair: Pair) -> Pair:
        """As a training row would have it."""
        if not pair.source.strip():
            return pair
        if self.template:
            pair = pair._replace(source=Template(self.template).around(pair.source))
        if any(self.speakers) and not pair.turns and pair.source.partition(": ")[0] not in self.speakers:
            pair = pair.with_turns(((self.speakers[0], pair.source),))
        elif self.speakers and pair.turns:
            pair = pair.with_turns(tuple((self._own_name(speaker), text) for speaker, text in pair.turns))
        if not self.own_tags:
            return pair
        own = [tag for tag in self.own_tags if tag in pair.features]
        if self.tags and sum(tag != REVERSE for tag in own) != 1:
            message = f"Each input of this run needs the tag of one of its data sets: {', '.join(self.tags)}."
            raise UserError("missing-features", message, f"Put it among the features, as in --features {self.tags[0]}.")
        others = [tag for tag in pair.features if tag not in own]
        return pair._replace(features=(*own, *others), data_set=" ".join(own) or "forward")

    def _own_name(self, speaker: str) -> str:
        """What the training chats call one who has this role. If they had no roles, the first two speakers do."""
        role, by_role = role_of(speaker), {role_of(each): each for each in reversed(self.speakers)}
        people = [each for each in self.speakers if role_of(each) != SYSTEM]
        if people and by_role.keys().isdisjoint((USER, ASSISTANT)):
            by_role |= {USER: people[0], ASSISTANT: people[:2][-1]}
        return speaker if speaker in self.speakers else by_role.get(role, speaker)


def no_features(
    name: str, fix: str = "Follow each source with a tab and its tags, such as V;PST; --features only names a column."
) -> UserError:
    return UserError("missing-features", f"This run was trained with features, but {name} has none.", fix)
