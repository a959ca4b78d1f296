"""Keep apart what a model format could not tell apart in one material, and bring values into its range."""

from dataclasses import replace

from ..maps.ranges import range_of
from ..paint.sampling import Window
from ..shading.grids import fit_grid
from ..shading.split_material import COLOR, EXPORT_ONLY, FACTOR, NUMBER, OCCLUSION, ONE_VALUE, InputKey, SplitMaterial
from ..shading.terms import Terms, bounds, clamp, is_constant, samplers_of, with_samplers
from ..target import Target
from ..tolerances import UNSEEN_EXCESS
from .model_formats import USUAL_IOR, ModelFormat, is_usual_ior

# The Principled BSDF of a converted material is the first node after the output.
SPECULAR, IOR, SHEEN = (InputKey(1, socket, NUMBER) for socket in ("Specular IOR Level", "IOR", "Sheen Weight"))
TRANSMISSION = InputKey(1, "Transmission Weight", FACTOR)
SHEEN_TINT, _BASE_COLOR, _EMISSION, _SPECULAR_TINT = (
    InputKey(1, socket, COLOR) for socket in ("Sheen Tint", "Base Color", "Emission Color", "Specular Tint")
)
_BLACK = (0.0, 0.0, 0.0)


def within_format(split: SplitMaterial, target: Target, is_forced: bool = False) -> SplitMaterial:
    """`is_forced` if all materials have to become one."""
    if not (model := target.model):
        return split
    split = replace(split, inputs=dict(split.inputs), traits=dict(split.traits), lost=[])
    if [node.kind for node in split.shell[1:2]] == ["BsdfPrincipled"]:
        _settle_ior(split, model, target.keeps_look)
        _settle_values(split, model)
        if target.output == "FILE":  # No format states it.
            split.traits.pop((1, "distribution"), None)
        if not model.scales_emission_map:
            _settle_emission(split, is_forced)
    elif target.keeps_look:
        return split
    _settle_ranges(split, model, target.keeps_look)
    return split


def _settle_ior(split: SplitMaterial, model: ModelFormat, keeps_look: bool) -> None:
    inputs, is_glass = split.inputs, split.inputs.get(TRANSMISSION) != (0.0,)
    # Engines draw glass in a pass of its own, in which other glass cannot be seen.
    split.traits["is_glass"] = is_glass
    if IOR not in inputs:
        return
    (ior,) = inputs[IOR]
    if not is_glass and inputs.get(SPECULAR) == (0.0,):
        del inputs[IOR]
    elif not is_glass and is_usual_ior(ior):
        split.traits[IOR, ONE_VALUE] = USUAL_IOR
        inputs[IOR] = (ior if keeps_look else USUAL_IOR,)
    elif model.is_gltf and not is_glass and inputs.get(SPECULAR) == (0.5,):
        inputs[SPECULAR] = (0.4999,)  # The exporter writes an IOR only beside a specular level that is not the default.


def _settle_values(split: SplitMaterial, model: ModelFormat) -> None:
    inputs = split.inputs
    if "Sheen Tint" in model.mapped and inputs.get(SHEEN) == (0.0,):  # In glTF, no sheen is a black one.
        del inputs[SHEEN]
        inputs[SHEEN_TINT] = _BLACK
    for key, terms in inputs.items():
        has_no_map = key.socket in model.valued if key.node == 1 else key.node == EXPORT_ONLY and key != OCCLUSION
        if has_no_map:
            split.traits.setdefault((key, ONE_VALUE), round(terms[0], 5) if isinstance(terms[0], float) else "textured")
    # Beside lit materials, a lamp would need maps that it and they have no use for.
    is_unlit = (inputs.get(_BASE_COLOR), inputs.get(SPECULAR)) == (_BLACK, (0.0,))
    split.traits["only_glows"] = is_unlit and inputs.get(_EMISSION) != _BLACK


def _settle_emission(split: SplitMaterial, is_forced: bool) -> None:
    """A map reaches only 1, so whatever is brighter needs a material of its own."""
    terms = split.inputs[_EMISSION]
    peak = _peak(_EMISSION, terms)
    is_bright = peak > UNSEEN_EXCESS
    if is_bright and (is_forced or not is_constant(terms)):
        split.lost.append(f"an emission strength of {peak:.3g} under a texture")
    if is_bright and not is_forced:
        split.traits[_EMISSION, ONE_VALUE] = repr(terms) if is_constant(terms) else f"{peak:.3g}"
    else:
        split.traits[_EMISSION, ONE_VALUE] = "up to 1"
        split.inputs[_EMISSION] = tuple(term * (1 / max(peak, 1)) for term in terms)


def _settle_ranges(split: SplitMaterial, model: ModelFormat, keeps_look: bool) -> None:
    """One value past 1 would scale a whole map down, and the format could not scale it back."""
    split.traits["is_too_bright"] = False
    for key, terms in split.inputs.items():
        is_held = key.role == COLOR or (key.role == NUMBER and key.socket in model.mapped)
        if not is_held or key == _EMISSION or all(0 <= low <= high <= 1 for low, high in map(bounds, terms)):
            continue
        if model.is_gltf and key in (SPECULAR, _SPECULAR_TINT):  # Its specular color has no upper limit.
            split.inputs[key] = tuple(clamp(term, 0.0, 1e6) for term in terms)
            continue
        is_too_bright = _peak(key, terms) > UNSEEN_EXCESS
        if is_too_bright:
            split.lost.append(f"a {key.socket} above 1")
        if is_too_bright and keeps_look:
            split.traits["is_too_bright"] = True
        else:
            split.inputs[key] = tuple(map(clamp, terms))


def _peak(key: InputKey, terms: Terms) -> float:
    if not (samplers := samplers_of(terms)):
        return range_of(key, terms, None, [])[1]
    grid, _, changed = fit_grid(samplers, keeps_tangents=False)
    return range_of(key, with_samplers(terms, changed), grid, [Window(0, 0, *grid.size)])[1]
