"""From a design file to a checked design, and its map."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from cureport.errors import InputError, suggestion
from cureport.geography import Atlas, load_atlas
from cureport.geography.counties import counties, padded
from cureport.places import BUNDLED
from cureport.simulation.design import MAX_FITS, Design
from cureport.simulation.truth import models_for
from cureport.study.loading import read_toml
from cureport.study.mistakes import explain, repeated
from cureport.study.schema import Boundaries

BUNDLED_DESIGNS = ("paper", "generative", "follow-up")

type DesignLike = Mapping[str, Any] | str | Path


def load_design(design: DesignLike, **changes: int | None) -> Design:
    """A bundled design's name, a file, or a mapping shaped like one. `changes` replace its own values."""
    if isinstance(design, Mapping):
        mapping, folder, name = dict(design), Path.cwd(), "The design"
    else:
        path = BUNDLED / "reports" / f"simulation-{design}.toml" if str(design) in BUNDLED_DESIGNS else Path(design)
        if not path.is_file() or path.suffix.lower() != ".toml":
            nearby = [*BUNDLED_DESIGNS, *map(str, sorted(path.parent.glob("*.toml")))]
            raise InputError(f'"{path}" is not a .toml file or a bundled design. {suggestion(str(path), nearby)}')
        mapping, folder, name = read_toml(path), path.parent.absolute(), path.name
    if "data" in mapping:
        raise InputError(f"{name} is a study, for `cureport build`. A design has a [[scenario]] and no [data].")
    mapping |= {key: value for key, value in changes.items() if value is not None}
    try:
        checked = Design.model_validate(mapping, context={"folder": folder})
    except ValidationError as error:
        mistakes = explain(error, mapping)
    else:
        if not (mistakes := list(contradictions(checked))):
            return checked
    if len(mistakes) == 1:
        raise InputError(f"{name}, {mistakes[0]}")
    raise InputError("\n  ".join([f"{name} has {len(mistakes)} mistakes:", *mistakes]))


def contradictions(design: Design) -> Iterator[str]:
    """Mistakes that lie between keys, each of which is valid alone."""
    known = [covariate.name for covariate in design.covariate]

    def of_part(place: str, covariates: list[str], spatial: bool) -> Iterator[str]:
        for name in covariates:
            if name not in known:
                fix = suggestion(name, known) if known else "Add one."
                yield f'{place}: There is no [[covariate]] named "{name}". {fix}'
        for name in repeated(covariates):
            yield f'{place}: The covariate "{name}" is listed twice. List it once.'
        if spatial and not design.geography:
            yield f'{place}: Areas need a map. Add [geography] with states = ["IA"], say, or boundaries and id.'

    for key in ("covariate", "scenario", "model"):
        for name in repeated(each.name for each in getattr(design, key)):
            yield f'{key}: Two are named "{name}". Give each its own name.'
    for scenario in design.scenario:
        for name, truth in scenario.parts.items():
            yield from of_part(f'scenario "{scenario.name}", {name}', list(truth.coefficients), bool(truth.field))
    for model in design.model:
        for name, part in model.parts.items():
            yield from of_part(f'model "{model.name}", {name}', list(part.terms), part.area != "none")
        if model.family == "none" and (model.cure.covariates or model.cure.area != "none"):
            yield f'model "{model.name}", cure: Nobody is cured when family = "none". Remove the cure part.'
    if (fits := design.replicates * len(design.scenario) * max(len(design.model), 1)) > MAX_FITS:
        yield f"replicates: The design asks for {fits:,} fits, and the limit is {MAX_FITS:,}. Ask for fewer."


def atlas_of(design: Design) -> Atlas | None:
    if (geography := design.geography) is None:
        return None
    own = Boundaries(**geography.model_dump(include={"boundaries", "id", "name", "neighbours"}), counties=True)
    atlas = load_atlas(own.but(neighbours=None), [county_in(state) for state in geography.states])
    if len(atlas.areas) < 3:
        raise InputError("geography: The map has fewer than 3 areas, which is too few for a field. Use a larger one.")
    atlas = load_atlas(own, atlas.areas) if own.neighbours else atlas
    effects = {part.area for each in design.scenario for m in models_for(design, each) for part in m.parts.values()}
    if effects - {"none", "iid"} and not len(atlas.pairs):
        raise InputError(
            'geography: No two areas are neighbours. Give neighbours, or a [[model]] whose area effects are "iid".'
        )
    return atlas


def county_in(state: str) -> str:
    """Any county of a state that is given by its postal letters or its FIPS code."""
    table = counties()
    found = table.index[(table["state"] == state.upper()) | (table.index.str[:2] == padded(state))]
    if found.empty:
        raise InputError(f'geography.states: "{state}" is not a state. Give its two letters, as in "IA", or its code.')
    return str(found[0])
