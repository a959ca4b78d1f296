"""What Blender's color nodes compute, as terms. Tests hold each against Cycles."""

from collections.abc import Callable

from .terms import Term, Terms, call, clamp, divide, less, maximum, minimum, mix, select


def fraction(a: Term) -> Term:
    return call("repeat", a)


def absolute(a: Term) -> Term:
    return call("absolute", a)


def to_hsv(rgb: Terms) -> Terms:
    red, green, blue = rgb
    high = maximum(maximum(red, green), blue)
    spread = high - minimum(minimum(red, green), blue)
    not_red = select(less(green, high), 4 + divide(red - green, spread), 2 + divide(blue - red, spread))
    sixths = select(less(red, high), not_red, divide(green - blue, spread))
    return fraction(sixths * (1 / 6)), divide(spread, high), high


def from_hsv(hsv: Terms) -> Terms:
    hue, saturation, value = hsv
    sixths = hue * 6
    pure = (absolute(sixths - 3) - 1, 2 - absolute(sixths - 2), 2 - absolute(sixths - 4))
    return tuple(mix(1.0, clamp(part), saturation) * value for part in pure)


def hue_saturation(rgb: Terms, hue: Term, saturation: Term, value: Term, factor: Term) -> Terms:
    if hue == 0.5 and saturation == 1:
        changed = tuple(part * value for part in rgb)
    else:
        h, s, v = to_hsv(rgb)
        changed = from_hsv((fraction(h + hue + 0.5), clamp(s * saturation), v * value))
    return tuple(maximum(mix(old, new, factor), 0.0) for old, new in zip(rgb, changed))


def gamma(part: Term, exponent: Term) -> Term:
    if exponent == 1:
        return part
    return 1.0 if exponent == 0 else call("power", maximum(part, 0.0), exponent) + minimum(part, 0.0)


def bright_contrast(part: Term, bright: Term, contrast: Term) -> Term:
    return maximum((1 + contrast) * part + (bright - contrast * 0.5), 0.0)


def _dodge(a: Term, b: Term, t: Term) -> Term:
    rest = 1 - t * b
    return select(a, select(less(0.0, rest), minimum(divide(a, rest), 1.0), 1.0), 0.0)


def _burn(a: Term, b: Term, t: Term) -> Term:
    rest = 1 - t + t * b
    return select(less(0.0, rest), clamp(1 - divide(1 - a, rest)), 0.0)


_CHANNEL_BLENDS: dict[str, Callable[[Term, Term, Term], Term]] = {
    "MIX": mix,
    "ADD": lambda a, b, t: a + b * t,
    "SUBTRACT": lambda a, b, t: a - b * t,
    "MULTIPLY": lambda a, b, t: a * mix(1.0, b, t),
    "DIVIDE": lambda a, b, t: select(b, mix(a, divide(a, b), t), a),
    "DIFFERENCE": lambda a, b, t: mix(a, absolute(a - b), t),
    "EXCLUSION": lambda a, b, t: maximum(mix(a, a + b - 2 * a * b, t), 0.0),
    "DARKEN": lambda a, b, t: mix(a, minimum(a, b), t),
    "LIGHTEN": lambda a, b, t: mix(a, maximum(a, b), t),
    "SCREEN": lambda a, b, t: 1 - (1 - t + t * (1 - b)) * (1 - a),
    "OVERLAY": lambda a, b, t: select(less(a, 0.5), a * (1 - t + 2 * t * b), 1 - (1 - t + 2 * t * (1 - b)) * (1 - a)),
    "DODGE": _dodge,
    "BURN": _burn,
    "SOFT_LIGHT": lambda a, b, t: mix(a, (1 - a) * b * a + a * (1 - (1 - b) * (1 - a)), t),
    "LINEAR_LIGHT": lambda a, b, t: a + t * (2 * b - 1),
}


def blend(mode: str, first: Terms, second: Terms, factor: Term) -> Terms:
    if mode in _CHANNEL_BLENDS:
        return tuple(_CHANNEL_BLENDS[mode](a, b, factor) for a, b in zip(first, second))
    (h, s, v), (other_h, other_s, other_v) = to_hsv(first), to_hsv(second)
    if mode == "VALUE":
        return from_hsv((h, s, mix(v, other_v, factor)))
    if mode == "SATURATION":
        return tuple(select(s, new, old) for old, new in zip(first, from_hsv((h, mix(s, other_s, factor), v))))
    changed = from_hsv((other_h, s if mode == "HUE" else other_s, v))
    return tuple(select(other_s, mix(old, new, factor), old) for old, new in zip(first, changed))
