"""Groups the arms that differ only in the factor being compared, and finds their baselines."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from ecorl_ma.results.factors import ENV, SEPARATOR, Factors, factors_of, varying
from ecorl_ma.results.records import ImportedArm, StudyRecord

FACTORS = ("teacher", "student", "task", "reward", "episodic", "worlds", "lesson_steps")
"""What a study can compare. By default it is the first of these that varies."""


@dataclass(frozen=True)
class Group:
    """Arms that differ only in the factor."""

    name: str
    """What sets it apart from the other groups; empty if it is the only one."""
    arms: dict[str, str]
    """By each arm's name, its value of the factor, such as its teacher."""
    baseline: str | None
    """The arm that the others are judged against, if the group has one."""
    lost: tuple[str, ...] = ()
    """The arms whose runs all failed."""

    @property
    def compared(self) -> list[str]:
        return [arm for arm in self.arms if arm not in self.lost]


class Place(NamedTuple):
    """Where an arm stands in its study."""

    value: str
    """Of the factor that is compared."""
    others: Factors
    """The other factors that vary in the study."""
    score_label: str

    @property
    def group(self) -> tuple[tuple[str, ...], str]:
        return tuple(self.others.values()), self.score_label


class Design:
    """What is compared in a study, and what else varies.

    Attributes:
        factor: What is compared; "arm" if all the arms were imported.
        places: By each arm's name, its value of the factor and of the others.
        baseline: The value of the factor that the others are judged against.
        baseline_choices: The value that each value, and each arm's name, stands for as a baseline.
    """

    def __init__(self, study: StudyRecord) -> None:
        self.factor, trained = _trained_places(study)
        self.places = trained | _imported_places(study, trained)
        values = {arm: place.value for arm, place in self.places.items()}
        self.baseline_choices = values | {value: value for value in values.values()}
        first = next(iter(values.values()))
        self.baseline = self.baseline_choices.get(study.baseline or first, first)

    def groups(self, lost: Collection[str] = ()) -> list[Group]:
        """The groups. If all of a baseline's runs failed (`lost`), the next arm replaces it."""
        members: dict[tuple[tuple[str, ...], str], dict[str, str]] = defaultdict(dict)
        for arm, place in self.places.items():
            members[place.group][arm] = place.value
        scales = Counter(others for others, _ in members)
        groups = []
        for (others, scale), arms in members.items():
            baseline = next((arm for arm, value in arms.items() if value == self.baseline), None)
            if baseline in lost:
                baseline = next((arm for arm in arms if arm not in lost), None)
            name = SEPARATOR.join([*others, scale] if scales[others] > 1 else others)
            groups.append(Group(name, arms, baseline, tuple(arm for arm in arms if arm in lost)))
        return groups

    def unlike(self, arm: str) -> tuple[str, list[str]]:
        """For an arm whose group has no baseline: the most alike baseline, and how it differs."""
        ours = self.places[arm]

        def differences(other: str) -> list[str]:
            _, theirs, score_label = self.places[other]
            found = [
                f"{factor.replace('_', ' ')} ({value} against {theirs.get(factor, 'trained')})"
                for factor, value in ours.others.items()
                if value != theirs.get(factor)
            ]
            return found + ["the kind of score"] * (ours.score_label != score_label)

        baselines = [other for other, place in self.places.items() if place.value == self.baseline]
        nearest = min(baselines, key=lambda other: len(differences(other)))
        return nearest, differences(nearest)


def _trained_places(study: StudyRecord) -> tuple[str, dict[str, Place]]:
    if not study.trained:
        return "arm", {}
    rows = factors_of(study.trained)
    varied = varying(rows)
    factor = study.factor or next((each for each in FACTORS if each in varied), "teacher")
    return factor, {
        arm.name: Place(row[factor], {f: row[f] for f in varied if f != factor}, arm.score_label)
        for arm, row in zip(study.trained, rows, strict=True)
    }


def _imported_places(study: StudyRecord, trained: dict[str, Place]) -> dict[str, Place]:
    """Each is in the group that the user chose, in the study's only one, or in one of its own."""
    hosts = {arm.folder: trained[arm.name] for arm in study.trained}
    free = [arm for arm in study.imported if arm.beside not in hosts]
    split = _split(free, study.baseline)
    one_group = len({p.group for p in hosts.values()}) == len({g for _, g in split.values()}) == 1
    only = next(iter(hosts.values())) if one_group else None
    places: dict[str, Place] = {}
    for arm in study.imported:
        if host := hosts.get(arm.beside or "", only):
            place = host._replace(value=arm.name)
        else:
            value, group = split[arm.name]
            origin = SEPARATOR.join(filter(None, ["imported" * bool(hosts), group]))
            place = Place(value, {"origin": origin}, arm.score_label)
        places[arm.name] = place._replace(value=arm.name) if place in places.values() else place
    return places


def _split(arms: list[ImportedArm], baseline: str | None) -> dict[str, tuple[str, str]]:
    """Each arm's value of the factor that is compared, and the words for the others that vary.

    That is the factor that has the baseline, or else the last that varies. One env is not judged
    against another unless it is the baseline.
    """
    varied = varying(arm.factors for arm in arms)
    chosen = {factor for arm in arms for factor, value in arm.factors.items() if value == baseline}
    alike = len({tuple(arm.factors) for arm in arms}) == 1
    split = {}
    for arm in arms:
        factor = max(reversed(arm.factors), key=lambda f: (f in chosen, f != ENV, f in varied))
        others = [value for f, value in arm.factors.items() if f in varied and f != factor]
        value = arm.factors[factor] if alike or others else arm.name
        split[arm.name] = value, SEPARATOR.join(others)
    return split
